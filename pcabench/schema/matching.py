"""Holds another table to a schema: its columns by name or position, their units and sizes."""

import re
from collections.abc import Sequence

import numpy as np

from pcabench.arrays import Matrix, is_sparse
from pcabench.messages import InputError, Note, listed, quoted
from pcabench.schema.dataset import Schema
from pcabench.tables.cells import UNIT, name_key, unit_of
from pcabench.tables.table import Table

Places = dict[str, int]
"""Where each column of the training table stands, by its name there."""
_Names = Sequence[str | None]
_ROWS_TO_JUDGE = 1000


def match_columns(
    schema: Schema, table: Table, training: str, required: _Names = (), optional: _Names = ()
) -> tuple[Places, list[Note]]:
    """Where the schema's columns stand in the table. The features and `required` must be there."""
    needed = [name for name in (*schema.input_names, *required) if name is not None]
    wanted = [*needed, *filter(None, (schema.target, schema.id_name, *optional))]
    by_name = schema.named and table.has_header
    places = _by_name(table, wanted, 0 if by_name else table.own_width)
    if schema.target is not None and "target" in table.declared:
        from_elsewhere = schema.target not in schema.columns
        if from_elsewhere or schema.target not in places:
            places[schema.target] = table.declared["target"]
    if not by_name:
        order, notes = _by_position(schema, table, training, set(needed) - set(places))
        return {name: at for at, name in enumerate(order)} | places, notes

    known = set(map(name_key, schema.columns)) if table.width > len(places) else set()
    others = sorted(set(range(table.own_width)) - set(places.values()))
    extra = [at for at in others if table.headings[at] and name_key(table.names[at]) not in known]
    if absent := [quoted(name) for name in needed if name not in places]:
        instead = f" It has {listed(map(table.label, extra))} instead." if extra else ""
        fix = ", or --ignore the column" if required else ""
        raise InputError(
            f"{table.source} lacks the column {listed(absent)} of {training}.{instead} Give both "
            f"tables the same names{fix}."
        )
    message = f"Left out of {table.source}, since {training} lacks them"
    note = Note("left-out-columns", f"{message}: {listed(map(table.label, extra))}.")
    # New rows to predict, of which nothing is required, may well bring columns of their own.
    return places, [note] if extra and required else []


def _by_name(table: Table, names: list[str], first: int) -> Places:
    exact = {name: at for at, name in enumerate(table.names) if at >= first}
    places = {name: exact[name] for name in names if name in exact}
    if len(places) < len(set(names)):
        spare = (name for name in reversed(exact) if name not in places)
        alike = {name_key(name): exact[name] for name in spare}
        for name in names:
            if name not in places and (at := alike.pop(name_key(name), None)) is not None:
                places[name] = at
        # Where every vector of a column is missing, nothing says how many features it gives.
        for name in set(names) - set(places):
            if (at := exact.get(name.rpartition("_")[0])) is not None and table.is_blank(at):
                places[name] = at
    return places


def _by_position(
    schema: Schema, table: Table, training: str, needed: set[str]
) -> tuple[list[str], list[Note]]:
    own = schema.columns
    inputs = [own[at] for at in sorted(schema.inputs)]
    orders = [own, [name for name in own if name != schema.target], inputs]
    if schema.target is not None and schema.target not in own:
        orders.append([*own, schema.target])
    # An empty last column is a trailing separator, or else a missing cell.
    widths = (unpadded_width(table), table.own_width)
    fitting = [order for width in widths for order in orders if len(order) == width]
    order = next((order for order in fitting if needed <= set(order)), None)
    if order is None:
        raise InputError(
            f"{table.source} has {widths[0]:,} columns and {training} has {len(own):,}. "
            "Without a header in both they are matched by position, so make them alike."
        )
    if order != own and len(order) > len(inputs) and schema.target not in order:
        message = f"{table.source} has one column less than {training}; took it to lack the target."
    elif (schema.had_header or table.had_header) and table.reading.header is not False:
        message = "Only one of the two tables has a header, so columns are matched by position."
    else:
        return order, []
    return order, [Note("by-position", message, "warning", cleans=True)]


def unpadded_width(table: Table) -> int:
    last = table.own_width - 1
    padded = table.line_word == "line" and not table.headings[last] and table.is_blank(last)
    return table.own_width - padded


def units_in(table: Table) -> dict[int, str]:
    """By column: the unit behind the numbers, or else in a row under the header."""
    rows = [row for row in table.subheadings if any(map(UNIT.fullmatch, row))]
    row = max(rows, key=lambda row: sum(bool(UNIT.fullmatch(cell)) for cell in row), default=[])
    units = {at: cell.strip("[]()-=:_ ") for at, cell in enumerate(row[: table.own_width])}
    units |= {at: table.parsed(at).unit for at in table.written if table.parsed(at).unit}
    return {at: unit for at, unit in units.items() if unit}


def check_units(schema: Schema, table: Table, places: dict[str, int]) -> None:
    """Refuse new rows whose columns are in another unit than the training rows'."""
    units = units_in(table)
    for name, expected in schema.units.items():
        if (at := places.get(name)) is None:
            continue
        strays = table.parsed(at).bad_rows[:_ROWS_TO_JUDGE]
        found = [(f"Column {table.label(at)} of {table.source}", units.get(at, ""))]
        for row, cell in zip(strays, table.text(at)[strays], strict=True):
            found.append((f"{table.place(row, at)}: {quoted(cell)}", unit_of(cell)))
        for subject, unit in found:
            if unit and _plain(unit) != _plain(expected):
                raise InputError(
                    f"{subject} is in {quoted(unit)}, but the training rows are in "
                    f"{quoted(expected)}. Convert it."
                )


def _plain(unit: str) -> str:
    return re.sub("[\u00b5\u03bc]", "u", "".join(unit.split())).replace("L", "l")


def scale_notes(schema: Schema, source: str, features: Matrix) -> list[Note]:
    """A warning if the size of the numbers shows a change of unit that is written nowhere."""
    if not schema.lows or is_sparse(features):
        return []
    sample = np.sort(np.abs(features[:: max(1, len(features) // _ROWS_TO_JUDGE)]), axis=0)
    counts = np.sum(~np.isnan(sample), axis=0)
    typical = sample[np.maximum(counts - 1, 0) // 2, np.arange(len(counts))]
    lows, highs = np.array(schema.lows), np.array(schema.highs)
    largest = np.maximum(highs, -lows)
    smallest = np.maximum(np.maximum(lows, -highs), 0)
    apart = (typical > 2 * largest) & (largest > 0) | (typical < smallest / 2) & (typical > 0)
    # Where values differ tenfold anyway, a few odd ones prove nothing.
    apart &= (counts >= 5) | (largest < 10 * smallest)
    # No scaling can weigh a column that was constant in training, so T2 and Q may miss it.
    apart |= (lows == highs) & (counts > 0) & (typical != largest)
    found = [
        f"{quoted(schema.feature_names[at])} (about {typical[at]:.3g}, against "
        f"{lows[at]:.3g} to {highs[at]:.3g})"
        for at in np.flatnonzero(apart).tolist()
        # A level has no unit.
        if not schema.encode or schema.feature_names[at] in schema.columns
    ]
    message = f"The scale of {source} is not that of training in {listed(found, most=3)}."
    return [Note("other-scale", f"{message} Check the unit.", "warning")] if found else []
