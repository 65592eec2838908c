"""Finds the columns that a flag names: by name, by position, or by a range."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from pcabench.arrays import Floats, Segments
from pcabench.messages import InputError, Note, counted, listed, quoted, suggestion
from pcabench.tables.cells import any_number
from pcabench.tables.table import Table

_RANGE = re.compile(r"([0-9]+(?:\.[0-9]+)?)-([0-9]+(?:\.[0-9]+)?)")
# R puts an X before a name that is a number; X1, X2, ... are no axis.
_AXIS_NAME = re.compile(r"(?:X(?=\d{3}))?(-?\d[\d.,eE+-]*?) ?(?:nm|cm-1|ppm|Hz)?")
_SHORTEST_AXIS = 8
_BREAK_IN_STEPS, _MOST_BREAKS = 2.5, 10


def find(table: Table, name: str, flag: str) -> int:
    """Look up a name, or else a position from 1."""
    found = _columns_called(table, name)
    if len(found) > 1:
        positions = listed((str(at + 1) for at in found), joiner="or")
        raise InputError(
            f"{flag}: {table.source} has {len(found)} columns named {quoted(name)}. "
            f"Give the position instead: {positions}."
        )
    if found:
        return found[0]
    hint, known = "", f"It has {counted(table.width, 'column')} and no header; give a position."
    if any(table.headings):
        hint = suggestion(name, table.names[:2000])
        known = f"Its columns are {listed(map(quoted, table.names), most=12)}."
    raise InputError(f"{flag}: {table.source} has no column {quoted(name)}.{hint} {known}")


def _columns_called(table: Table, name: str) -> list[int]:
    is_position = name.isascii() and name.isdigit() and 1 <= float(name) <= table.width
    return table.matches(name) or ([int(float(name)) - 1] if is_position else [])


def find_all(table: Table, names: Sequence[str], flag: str) -> list[int]:
    """Like `find`, but also takes ranges: of positions such as 2-5, or of an axis."""
    found: list[int] = []
    for name in names:
        ends = None if table.matches(name) else _RANGE.fullmatch(name)
        found += _find_range(table, ends, flag) if ends else _find_names(table, name, flag)
    return list(dict.fromkeys(found))


def _find_names(table: Table, typed: str, flag: str) -> Sequence[int]:
    """One name, or a range such as A1-O5. A name may hold hyphens of its own."""
    for cut in () if table.matches(typed) else re.finditer("-", typed):
        ends = typed[: cut.start()], typed[cut.end() :]
        if all(map(table.matches, ends)):
            first, last = sorted(find(table, end, flag) for end in ends)
            return range(first, last + 1)
    return [find(table, typed, flag)]


def range_notes(table: Table, names: Sequence[str], flag: str) -> Iterator[Note]:
    """Warnings of a range that was taken as positions, and would mean others on the axis."""
    for ends in filter(None, (_RANGE.fullmatch(name) for name in names if not table.matches(name))):
        taken, points = _find_range(table, ends, flag), _axis_among(table.headings)
        low, high = sorted(map(float, ends.groups()))
        if [at for at in points if low <= points[at] <= high] not in ([], list(taken)):
            message = (
                f"{flag} {ends[0]} was taken as positions: the columns {table.label(taken[0])} to "
                f"{table.label(taken[-1])}. For that part of the axis, give {low:.2f}-{high:.2f}."
            )
            yield Note("by-position", message, "warning")


def _find_range(table: Table, ends: re.Match[str], flag: str) -> Sequence[int]:
    first, last = (_columns_called(table, end) for end in ends.groups())
    if len(first) == len(last) == 1 and first <= last:
        return range(first[0], last[0] + 1)
    if not (points := _axis_among(table.headings)):
        # The last of these fails, unless one of the ends does.
        return [find(table, name, flag) for name in (ends[1], ends[2], ends[0])]
    low, high = sorted(map(float, ends.groups()))
    if not (inside := [at for at in points if low <= points[at] <= high]):
        raise InputError(
            f"{flag}: no column of {table.source} lies in {quoted(ends[0])}. Give a range "
            f"within {min(points.values()):g}-{max(points.values()):g}."
        )
    return inside


def spelling(table: Table, column: int) -> str:
    """What to type for this column."""
    name, position = table.names[column], str(column + 1)
    by_name = table.headings[column] and table.matches(name) == [column]
    return name if by_name or table.matches(position) else position


def axis_of(names: list[str]) -> Floats | None:
    """The names as numbers, where they form an axis such as wavelengths."""
    points = _axis_among(names)
    return np.array([*points.values()]) if points and len(points) == len(names) else None


def segments_of(names: list[str]) -> Segments:
    """The unbroken runs of an axis among the names. Empty if there is none, or it is whole."""
    if _point(names[len(names) // 3]) is None and _point(names[-len(names) // 3]) is None:
        return ()
    if not (points := _axis_among(names)):
        return ()
    places = np.array(list(points))
    steps = np.pad(np.abs(np.diff([*points.values()])), 1, constant_values=np.inf)
    is_break = steps[1:-1] > _BREAK_IN_STEPS * np.minimum(steps[:-2], steps[2:])
    # An axis that is uneven throughout, as a list of peaks is, has no breaks to speak of.
    cuts = (np.diff(places) > 1) | (is_break & (is_break.sum() <= _MOST_BREAKS))
    parts = np.split(places, np.flatnonzero(cuts) + 1)
    runs = tuple((int(run[0]), int(run[-1]) + 1) for run in parts)
    return () if runs == ((0, len(names)),) else runs


def _point(name: str) -> float | None:
    found = _AXIS_NAME.fullmatch(name)
    return any_number(found[1]) if found else None


def _axis_among(names: list[str]) -> dict[int, float]:
    """By position, the names that are numbers. Empty unless those only rise, or only fall."""
    points = {at: x for at, x in enumerate(map(_point, names)) if x is not None}
    values = np.array([*points.values()])
    is_ordered = np.all(values[1:] > values[:-1]) or np.all(values[1:] < values[:-1])
    is_axis = len(values) >= _SHORTEST_AXIS and np.isfinite(values).all() and is_ordered
    return points if is_axis else {}
