"""What changed between two results, and whether the change in the score is real."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from pcabench.messages import Note
from pcabench.search.inference import Interval, Verdict, compare
from pcabench.search.selection import Selection
from pcabench.study.record import NOT_THE_METHOD, Record

Obstacle = Literal["no-target", "task", "target", "metric"]
Unpaired = Literal["not-stored", "other-rows"]


@dataclass(frozen=True)
class Change:
    """One thing that differs."""

    name: str
    old: Any
    new: Any


@dataclass(frozen=True)
class Estimate:
    """A choice's score, and the interval to expect on new data."""

    metric: str
    score: float
    interval: Interval


@dataclass(frozen=True)
class Changes:
    """What `compare` found. Its fields are the keys of that command's JSON."""

    data: list[Change]
    settings: list[Change]
    choice: list[Change]
    versions: list[Change]
    old: Estimate | None
    new: Estimate | None
    verdict: Verdict | Literal["incomparable"] = "incomparable"
    """Of the new score against the old."""
    method: Literal["paired", "intervals"] | None = None
    reason: Obstacle | Unpaired | None = None
    """Why there is no paired test."""
    difference: float | None = None
    interval: Interval | None = None
    p: float | None = None
    changed_predictions: int | None = None
    new_warnings: list[Note] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Why it fails, unless --no-strict was given."""


def judged_strictly(changes: Changes, old: Record, new: Record) -> Changes:
    """The changes, with the reasons for which a strict comparison fails."""

    def fell(was: float, now: float) -> bool:
        assert new.selection is not None
        metric = new.selection.metric
        allowed = metric.negligible(new.settings.tolerance or 0, was) + 1e-12 * was
        return metric.sign * (was - now) > allowed

    before, after = old.validation, new.validation
    was, by = changes.old.score if changes.old else 0, changes.difference
    reasons = {
        "NEW is really worse": changes.verdict == "worse",
        "the scores can't be compared": changes.verdict == "incomparable",
        "the score got worse by more than the tolerance": by is not None and fell(was, was + by),
        "the validation score got worse by more than the tolerance": (
            by is not None and before and after and fell(before.score, after.score)
        ),
        "NEW has no validation, and OLD had one": before and not after,
        "a new warning doubts the score": any(note.doubt for note in changes.new_warnings),
    }
    return replace(changes, failures=[reason for reason in reasons if reasons[reason]])


def changes_between(old: Record, new: Record) -> Changes:
    # Another release may have given the same warning under another code.
    warned = {x for each in old.notes if each.level == "warning" for x in (each.code, each.message)}
    warnings = (each for each in new.notes if each.level == "warning")
    changes = Changes(
        _data_changes(old, new),
        _differing(_settings(old), _settings(new)),
        _differing(_choice(old), _choice(new)),
        [each for each in _differing(old.versions, new.versions) if each.old and each.new],
        _estimate(old.selection),
        _estimate(new.selection),
        new_warnings=[each for each in warnings if warned.isdisjoint([each.code, each.message])],
    )
    before, after = old.selection, new.selection
    if before is None or after is None:
        return replace(changes, reason="no-target")
    if before.metric.task != after.metric.task:
        return replace(changes, reason="task")
    if old.data.target != new.data.target:
        return replace(changes, reason="target")
    if before.metric != after.metric:
        return replace(changes, reason="metric")

    metric = after.metric
    negligible = metric.negligible(new.settings.tolerance or 0, before.chosen.score)
    was, now = before.cv.held_out, after.cv.held_out
    if not (len(was.rows) and len(now.rows)):
        return _from_intervals(replace(changes, reason="not-stored"), before, after, negligible)
    truth, predictions = was.truth, before.chosen.predictions
    if names := old.data.class_names:
        codes = {name: at for at, name in enumerate(dict.fromkeys(new.data.class_names + names))}
        recoded = np.array([codes[name] for name in names])
        if metric.response == "margins":
            predictions = predictions if recoded[0] < recoded[1] else -predictions
        else:
            predictions = recoded[predictions]
        truth = recoded[truth]
    pairs = [(was.sizes, now.sizes), (was.rows, now.rows), (truth, now.truth)]
    pairs += [(was.units, now.units)] if was.grouped and now.grouped else []
    if not all(np.array_equal(*pair) for pair in pairs):
        return _from_intervals(replace(changes, reason="other-rows"), before, after, negligible)

    held_out = now if now.grouped else replace(was, truth=truth)
    pair = after.chosen, replace(before.chosen, predictions=predictions)
    [found] = compare(held_out, [pair], negligible)
    changed = int(np.sum(after.chosen.predictions != predictions))
    return replace(
        changes,
        verdict=found.verdict if changed else "equivalent",
        method="paired",
        difference=found.difference,
        interval=found.adjusted_interval if changed else (0.0, 0.0),
        p=found.p,
        changed_predictions=changed,
    )


def _from_intervals(changes: Changes, old: Selection, new: Selection, negligible: float) -> Changes:
    """With a verdict that counts only intervals which do not overlap, for want of a paired test."""
    low, high = new.interval[0] - old.interval[1], new.interval[1] - old.interval[0]
    difference = new.chosen.score - old.chosen.score
    verdict: Verdict = "equivalent" if -negligible <= low and high <= negligible else "unclear"
    if (low > 0 and difference > 0) or (high < 0 and difference < 0):
        verdict = "better" if (difference > 0) == new.metric.higher_is_better else "worse"
    changes = replace(changes, verdict=verdict, method="intervals")
    return replace(changes, difference=difference, interval=(low, high))


def _estimate(found: Selection | None) -> Estimate | None:
    return Estimate(found.metric.name, found.chosen.score, found.interval) if found else None


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Change]:
    pairs = (Change(name, old.get(name), new.get(name)) for name in {**old, **new})
    return [each for each in pairs if each.old != each.new]


def _data_changes(old: Record, new: Record) -> list[Change]:
    changes = _differing(_data(old), _data(new))
    for name in ("feature_names", "class_names", "left_out_columns"):
        before, after = getattr(old.data, name), getattr(new.data, name)
        if shared := set(before) & set(after):
            before, after = ([x for x in each if x not in shared] for each in (before, after))
        changes += [Change(name, before, after)] if before or after else []
    return changes


def _data(record: Record) -> dict[str, Any]:
    data = record.data
    has_test = data.test_rows or (record.validation and not record.settings.held_back_share)
    roles = ["table", "test_table", "labels_table"] if has_test else ["table", "labels_table"]
    hashes = {f"{role}_sha256": each.sha256 for role, each in zip(roles, data.inputs, strict=False)}
    sizes = ("rows", "test_rows", "left_out_rows", "features", "classes", "target")
    return hashes | {name: getattr(data, name) for name in sizes}


def _settings(record: Record) -> dict[str, Any]:
    # The oldest stored results name none of these three.
    settings = replace(record.settings, categories=record.settings.categories or "drop")
    if selection := record.selection:
        settings = replace(settings, task=selection.metric.task, model=tuple(selection.models))
    recorded = settings.recorded()
    return {name: recorded[name] for name in recorded if name not in (*NOT_THE_METHOD, "preset")}


def _choice(record: Record) -> dict[str, Any]:
    choice: dict[str, Any] = {"scaling": record.choice.scaling, "k": record.choice.k}
    choice |= {} if record.choice.uses_pca else {"k": "no PCA"}
    if record.validation:
        choice["validation_score"] = round(record.validation.score, 10)
    if record.selection:
        choice |= {"model": record.selection.chosen.model, **record.selection.chosen.params}
    return choice
