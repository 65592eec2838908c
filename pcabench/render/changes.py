"""The changes between two results, in every format."""

from dataclasses import asdict

import pandas as pd

from pcabench.messages import counted, listed, printable
from pcabench.render import CAPTIONS
from pcabench.render.brief import Brief
from pcabench.render.grid import table
from pcabench.render.words import p_relation, short_name
from pcabench.search.metrics import METRICS
from pcabench.study.changes import Change, Changes

_SCHEMA = 1
_TEXT = CAPTIONS["compare"]
_PARTS = ("data", "settings", "choice", "versions")


def changes_brief(changes: Changes) -> Brief:
    """What `compare` says."""
    rows, failed = _rows(changes), [["strict", "failed", "-", why] for why in changes.failures]
    has_names = any(isinstance(each.old, list) for each in changes.data)
    key = "A list of names shows only those that the other result lacks." * has_names
    frame = pd.DataFrame(rows + failed, columns=["part", "name", "old", "new"])
    keys = {"schema": _SCHEMA} | asdict(changes)
    return Brief(
        _sentences(changes), [table("changes", rows, names=key)] if rows else [], keys, frame
    )


def _sentences(changes: Changes) -> list[str]:
    same = [f"the {part}" for part in _PARTS[:3] if not getattr(changes, part)]
    others = [f"Failed: {listed(changes.failures)}."] if changes.failures else []
    others += [f"New warning: {printable(each.message)}" for each in changes.new_warnings]
    others += [f"No change in {listed(same, joiner='or')}."] if same else []
    old, new, reason = changes.old, changes.new, _TEXT["reasons"].get(changes.reason or "")
    if not (old and new and changes.interval and changes.difference is not None):
        return [f"The scores can't be compared: {reason}.", *others]
    metric = METRICS[new.metric]
    scores = f"{metric.words} {metric.show(new.score)} against {metric.show(old.score)}"
    if changes.p is None:
        ranges = (" to ".join(metric.show(x, like=e.score) for x in e.interval) for e in (new, old))
        method = (
            f"Judged from the two 95% intervals, {' against '.join(ranges)}, and not by "
            f"a paired test: {reason}. This can miss a small change."
        )
    elif changes.changed_predictions:
        sizes = changes.difference, *changes.interval
        value, low, high = ("+-"[x < 0] + metric.show(abs(x), like=new.score) for x in sizes)
        method = (
            f"A paired test on the same held-out rows gives {value} (95% interval {low} to {high}, "
            f"p {p_relation(changes.p)}). "
            f"{counted(changes.changed_predictions, 'held-out prediction')} changed."
        )
    else:
        method = "Paired on the same held-out rows, every prediction is the same."
    return [f"{_TEXT['verdicts'][changes.verdict]}: {scores}.", method, *others]


def _rows(changes: Changes) -> list[list[str]]:
    rows = [[part, *_cells(each)] for part in _PARTS for each in getattr(changes, part)]
    scores = [
        f"{METRICS[each.metric].show(each.score)} {METRICS[each.metric].words}" if each else "-"
        for each in (changes.old, changes.new)
    ]
    return rows if scores[0] == scores[1] else [*rows, ["choice", "score", *scores]]


def _cells(change: Change) -> list[str]:
    sides = [_spelled(change.old), _spelled(change.new)]
    if change.name.endswith("_sha256"):
        sides = [side[:10] for side in sides]
    return [printable(change.name.replace("_", " ")), *sides]


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return listed(map(_spelled, value)) or "-"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.10g}"
    return "-" if value is None else short_name(str(value), 40)
