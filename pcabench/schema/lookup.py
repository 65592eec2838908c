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
        taken, points = _find_range(table, ends, flag), _points(table.headings)
        low, high = sorted(map(float, ends.groups()))
        inside = np.flatnonzero((points >= low) & (points <= high)).tolist()
        if inside and inside != list(taken) and _is_axis(points[~np.isnan(points)]):
            message = (
                f"{flag} {ends[0]} was taken as positions: the columns {table.label(taken[0])} to "
                f"{table.label(taken[-1])}. For that part of the axis, give {low:.2f}-{high:.2f}."
            )
            yield Note("by-position", message, "warning")


def _find_range(table: Table, ends: re.Match[str], flag: str) -> Sequence[int]:
    first, last = (_columns_called(table, end) for end in ends.groups())
    if len(first) == len(last) == 1 and first <= last:
        return range(first[0], last[0] + 1)
    points = _points(table.headings)
    axis = points[~np.isnan(points)]
    if not _is_axis(axis):
        # The last of these fails, unless one of the ends does.
        return [find(table, name, flag) for name in (ends[1], ends[2], ends[0])]
    low, high = sorted(map(float, ends.groups()))
    if not (inside := np.flatnonzero((points >= low) & (points <= high)).tolist()):
        raise InputError(
            f"{flag}: no column of {table.source} lies in {quoted(ends[0])}. Give a range "
            f"within {axis.min():g}-{axis.max():g}."
        )
    return list(inside)


def spelling(table: Table, column: int) -> str:
    """What to type for this column."""
    name, position = table.names[column], str(column + 1)
    by_name = table.headings[column] and table.matches(name) == [column]
    return name if by_name or table.matches(position) else position


def axis_of(names: list[str]) -> Floats | None:
    """The names as numbers, where they form an axis such as wavelengths."""
    return points if _is_axis(points := _points(names)) else None


def segments_of(names: list[str]) -> Segments:
    """The unbroken runs of an axis among the names. Empty if there is none, or it is whole."""
    if _point(names[len(names) // 3]) is None and _point(names[-len(names) // 3]) is None:
        return ()
    places = np.flatnonzero(~np.isnan(points := _points(names)))
    if not _is_axis(points[places]):
        return ()
    steps = np.pad(np.abs(np.diff(points[places])), 1, constant_values=np.inf)
    is_break = steps[1:-1] > _BREAK_IN_STEPS * np.minimum(steps[:-2], steps[2:])
    # An axis that is uneven throughout, as a list of peaks is, has no breaks to speak of.
    cuts = (np.diff(places) > 1) | (is_break & (is_break.sum() <= _MOST_BREAKS))
    parts = np.split(places, np.flatnonzero(cuts) + 1)
    runs = tuple((int(run[0]), int(run[-1]) + 1) for run in parts)
    return () if runs == ((0, len(names)),) else runs


def _points(names: list[str]) -> Floats:
    return np.array([_point(name) for name in names], np.float64)


def _point(name: str) -> float | None:
    found = _AXIS_NAME.fullmatch(name)
    return any_number(found[1]) if found else None


def _is_axis(points: Floats) -> bool:
    if len(points) < _SHORTEST_AXIS or not np.isfinite(points).all():
        return False
    return bool(np.all(points[1:] > points[:-1]) or np.all(points[1:] < points[:-1]))
