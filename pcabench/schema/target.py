"""Finds the target column, and tells classes from measurements."""

import re

import numpy as np

from pcabench.arrays import Floats, Ints
from pcabench.messages import Caveat, InputError, Note, counted
from pcabench.schema.labels import labels_in
from pcabench.settings.data import CLASSES_IF_POSSIBLE, Columns
from pcabench.tables import limits
from pcabench.tables.table import Table

_LABEL_NAMES = re.compile(
    r"(class|label|target|species|category|type|outcome|diagnosis|variety|cultivar|y)"
    r"(s|es|[ _.]?(name|label))?",
    re.IGNORECASE,
)
_MOST_INTEGER_CLASSES = 30
_MOST_EVIDENT_CLASSES, _MOST_SPACED_CLASSES = 20, 10


def is_label_name(heading: str) -> bool:
    return bool(_LABEL_NAMES.fullmatch(heading))


def is_measured(table: Table, column: int | None, options: Columns) -> tuple[bool, list[Note]]:
    """Whether the target is a measurement, and not classes."""
    if column is None or options.task not in (None, CLASSES_IF_POSSIBLE):
        return column is not None and options.task == "regress", []
    values = table.values[:, column]
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if table.parsed(column).is_text or not len(distinct):
        return False, []
    many = len(distinct) > _MOST_EVIDENT_CLASSES
    is_measure = np.any(distinct % 1 != 0) or counts.min() == 1
    # Codes of classes count up, where the values of a short table's measurement leave gaps.
    are_codes = not np.any(distinct % 1) and np.ptp(distinct) <= 1.5 * len(distinct)
    has_gaps = len(distinct) > _MOST_SPACED_CLASSES and not are_codes
    measured = is_measure and (many or has_gaps or why_not_classes(len(distinct), counts.sum()))
    measured = measured or column in table.continuous
    if options.task and not why_not_classes(len(distinct), counts.sum()):
        measured = False
    if not options.classify:
        # It only colours the plots, so a bad cell is no reason to stop.
        is_clean = np.isfinite(distinct).all() and not len(table.parsed(column).bad_rows)
        return bool(measured and is_clean), []
    took = f"Took {table.label(column) if table.headings[column] else 'the target'}"
    message = f"{took} as {counted(len(distinct), 'class')}; --task regress predicts a number."
    if measured:
        message = f"{took} as a number to predict; --task classify makes classes of it."
    caveat: Caveat | None = "other-task" if many else None
    return bool(measured), [Note("task-guessed", message, routine=not many, caveat=caveat)]


def why_not_classes(classes: int, rows: int) -> str | None:
    """Why a column with so many values is no class label, or None if it can be one."""
    if classes > max(2, 0.7 * rows):
        return f"has {classes:,} different values in {rows:,} rows, so it is not a class label"
    if classes > limits.MAX_CLASSES:
        return f"has {classes:,} classes, and the limit is {limits.MAX_CLASSES}"
    return None


def guess_target(table: Table, columns: list[int], options: Columns) -> int | None:
    """The position of the column that its name or place marks as the target, if any."""
    named = [at for at in columns if is_label_name(table.headings[at])]
    numeric = [at for at in named if not table.parsed(at).is_text]
    usual = table.usual_target if table.usual_target in columns else None
    usual_number = [usual] if usual is not None and not table.parsed(usual).is_text else []
    if options.task == "regress":
        if len(numeric := numeric or usual_number) != 1:
            raise InputError(
                f"Which column of {table.source} is the number to predict? Name it with --target."
            )
        return numeric[0]
    plausible = [at for at in named if _could_be_label(table, at)]
    if len(plausible) == 1 or not options.classify:
        return plausible[0] if len(plausible) == 1 else None

    worded = [at for at in columns if table.parsed(at).is_text and _could_be_label(table, at, 2)]
    candidates = sorted([*worded, *_few_whole_numbers(table, columns)])
    if candidates and (usual in candidates or (usual_number and not options.task)):
        return usual
    first, last = (
        next((at for at in order if at in worded or not np.isnan(table.values[:, at]).all()), None)
        for order in (columns, columns[::-1])
    )
    if len(worded) == 1 and (worded[0] == last or last not in candidates):
        return worded[0]
    if len(candidates) == 1 and candidates[0] in (first, last):
        return candidates[0]
    # Beside an x, a y is a coordinate.
    if not candidates and len(numeric) == 1 and not table.matches("x"):
        return numeric[0]
    if not candidates:
        return None
    candidates.sort(key=lambda at: (at not in worded, at != last, at != first))
    raise _unclear_target(table, candidates)


def _unclear_target(table: Table, candidates: list[int]) -> InputError:
    described = (
        f"{table.label(at)} ({counted(len(set(labels_in(table, at)) - {''}), 'value')})"
        for at in candidates[:8]
    )
    more = f", and {len(candidates) - 8:,} more" if len(candidates) > 8 else ""
    return InputError(
        f"Which column of {table.source} is the label? Give --target with one of these, or "
        f"--no-target: {', '.join(described)}{more}."
    )


def _could_be_label(table: Table, column: int, fewest: int = 1) -> bool:
    classes = len(set(labels_in(table, column)) - {""})
    most = min(limits.MAX_CLASSES, table.rows / 2)
    if table.parsed(column).is_text:
        return fewest <= classes <= max(most, 2)
    whole = not np.any(np.nan_to_num(table.values[:, column], posinf=0, neginf=0) % 1)
    return classes <= (most if whole else min(most, 10))


def _few_whole_numbers(table: Table, columns: list[int]) -> list[int]:
    most = min(_MOST_INTEGER_CLASSES, table.rows / 3)
    kept = np.array([at for at in columns if not table.parsed(at).is_text], np.int64)
    # The first rows rule out nearly every column.
    kept = kept[_count_whole(table.values[:500, kept]) <= most]
    counts = _count_whole(table.values[:, kept])
    return list(kept[(counts >= 2) & (counts <= most)].tolist())


def _count_whole(values: Floats) -> Ints:
    """Each column's number of distinct values, or a huge number if one is a fraction."""
    ordered = np.sort(np.where(np.isfinite(values), values, np.nan), axis=0)
    counts = (ordered[1:] > ordered[:-1]).sum(axis=0) + 1
    return np.where((ordered > np.floor(ordered)).any(axis=0), limits.MAX_CELLS, counts)
