"""The changes between two results, in every format."""

import json
from dataclasses import asdict

import pandas as pd
from rich.console import Console
from rich.text import Text

from pcabench.messages import counted, listed, printable, shortened
from pcabench.render.csv import to_csv
from pcabench.render.grid import Column, Grid, plain_row
from pcabench.render.markdown import escape, grid_markdown
from pcabench.render.terminal import print_grid
from pcabench.render.words import p_value
from pcabench.search.metrics import METRICS
from pcabench.study.changes import Change, Changes, Estimate

_SCHEMA = 1
_PARTS = ("data", "settings", "choice", "versions")
_VERDICTS = {
    "better": "NEW is really better than OLD",
    "worse": "NEW is really worse than OLD",
    "equivalent": "NEW is as good as OLD",
    "unclear": "NEW and OLD can't be told apart",
}
_REASONS = {
    "no-target": "a run with --no-target has no score",
    "task": "one predicts classes and the other a number",
    "target": "they predict different targets",
    "metric": "they use different metrics",
    "not-stored": "one result is too old to hold its held-out predictions",
    "other-rows": "the two did not hold out the same rows with the same true values",
}


def print_changes(console: Console, changes: Changes) -> None:
    for number, line in enumerate(_sentences(changes)):
        console.print(Text(line, "bold" if number == 0 else ""), soft_wrap=True)
    if (grid := _grid(changes)).rows:
        console.print()
        print_grid(console, grid)


def changes_text(changes: Changes, format: str) -> str:
    if format == "json":
        return json.dumps({"schema": _SCHEMA} | asdict(changes), indent=2) + "\n"
    if format == "csv":
        failed = [["strict", "failed", "-", reason] for reason in changes.failures]
        return to_csv(pd.DataFrame(_rows(changes) + failed, columns=["part", "name", "old", "new"]))
    first, *others = map(escape, _sentences(changes))
    blocks = [f"**{first}**", "\n".join(f"- {line}" for line in others)]
    if (grid := _grid(changes)).rows:
        blocks.append(grid_markdown(grid))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _sentences(changes: Changes) -> list[str]:
    same = [f"the {part}" for part in _PARTS[:3] if not getattr(changes, part)]
    others = [f"Failed --strict: {listed(changes.failures)}."] if changes.failures else []
    others += [f"New warning: {printable(each.message)}" for each in changes.new_warnings]
    others += [f"No change in {listed(same, joiner='or')}."] if same else []
    old, new, reason = changes.old, changes.new, _REASONS.get(changes.reason or "")
    if not (old and new and changes.interval and changes.difference is not None):
        return [f"The scores can't be compared: {reason}.", *others]
    metric = METRICS[new.metric]
    scores = f"{metric.words} {metric.show(new.score)} against {metric.show(old.score)}"
    if changes.p is None:
        method = (
            f"Judged from the two 95% intervals, {_range(new)} against {_range(old)}, and not by "
            f"a paired test: {reason}. This can miss a small change."
        )
    elif changes.changed_predictions:
        value, low, high = (_signed(x, new) for x in (changes.difference, *changes.interval))
        p = p_value(changes.p)
        method = (
            f"A paired test on the same held-out rows gives {value} (95% interval {low} to {high}, "
            f"p {p.replace('<', '< ') if '<' in p else '= ' + p}). "
            f"{counted(changes.changed_predictions, 'held-out prediction')} changed."
        )
    else:
        method = "Paired on the same held-out rows, every prediction is the same."
    return [f"{_VERDICTS[changes.verdict]}: {scores}.", method, *others]


def _signed(difference: float, beside: Estimate) -> str:
    size = METRICS[beside.metric].show(abs(difference), like=beside.score)
    return ("-" if difference < 0 else "+") + size


def _range(estimate: Estimate) -> str:
    metric = METRICS[estimate.metric]
    return " to ".join(metric.show(end, like=estimate.score) for end in estimate.interval)


def _grid(changes: Changes) -> Grid:
    columns = [Column(heading, is_text=True) for heading in ("Part", "What", "OLD", "NEW")]
    has_names = any(isinstance(each.old, list) for each in changes.data)
    key = ["A list of names shows only those that the other result lacks."] if has_names else []
    return Grid("What changed", columns, [plain_row(*row) for row in _rows(changes)], key)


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
    return "-" if value is None else shortened(printable(str(value)), 40)
