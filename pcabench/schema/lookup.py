"""Finds the columns that a flag names: by name, by position, or by a range."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pcabench.arrays import Floats
from pcabench.messages import InputError, counted, listed, quoted, suggestion
from pcabench.tables.cells import any_number
from pcabench.tables.table import Table

_RANGE = re.compile(r"([0-9]+(?:\.[0-9]+)?)-([0-9]+(?:\.[0-9]+)?)")
# R puts an X before a name that is a number; X1, X2, ... are no axis.
_AXIS_NAME = re.compile(r"(?:X(?=\d{3}))?(-?\d[\d.,eE+-]*?) ?(?:nm|cm-1|ppm|Hz)?")
_SHORTEST_AXIS = 8


def find(table: Table, name: str, flag: str) -> int:
    """Look up a name, or else a position from 1."""
    found = table.matches(name)
    if len(found) > 1:
        positions = listed((str(at + 1) for at in found), joiner="or")
        raise InputError(
            f"{flag}: {table.source} has {len(found)} columns named {quoted(name)}. "
            f"Give the position instead: {positions}."
        )
    if found:
        return found[0]
    if name.isascii() and name.isdigit() and 1 <= float(name) <= table.width:
        return int(float(name)) - 1
    hint, known = "", f"It has {counted(table.width, 'column')} and no header; give a position."
    if any(table.headings):
        hint = suggestion(name, table.names[:2000])
        known = f"Its columns are {listed(map(quoted, table.names), most=12)}."
    raise InputError(f"{flag}: {table.source} has no column {quoted(name)}.{hint} {known}")


def find_all(table: Table, names: Sequence[str], flag: str) -> list[int]:
    """Like `find`, but also takes ranges: of positions such as 2-5, or of an axis."""
    found: list[int] = []
    for name in names:
        ends = None if table.matches(name) else _RANGE.fullmatch(name)
        found += _find_range(table, ends, flag) if ends else [find(table, name, flag)]
    return list(dict.fromkeys(found))


def _find_range(table: Table, ends: re.Match[str], flag: str) -> Sequence[int]:
    with suppress(InputError):
        if span := range(find(table, ends[1], flag), find(table, ends[2], flag) + 1):
            return span
    points = np.array([_point(heading) for heading in table.headings], np.float64)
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
    if _point(names[0]) is None:
        return None
    points = np.array([_point(name) for name in names], np.float64)
    return points if _is_axis(points) else None


def _point(name: str) -> float | None:
    found = _AXIS_NAME.fullmatch(name)
    return any_number(found[1]) if found else None


def _is_axis(points: Floats) -> bool:
    if len(points) < _SHORTEST_AXIS or not np.isfinite(points).all():
        return False
    return bool(np.all(points[1:] > points[:-1]) or np.all(points[1:] < points[:-1]))
