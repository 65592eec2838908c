"""--where and --exclude: leaves rows out before their cells are judged."""

import re
from dataclasses import replace
from itertools import product

import numpy as np

from pcabench.arrays import Bools, Cells
from pcabench.messages import InputError, Note, counted, listed, quoted, suggestion
from pcabench.schema.dataset import Filters
from pcabench.schema.labels import filled_down, ids_in, labels_in, one_spelling
from pcabench.schema.lookup import find, spelling
from pcabench.schema.roles import assign_roles, is_identifier
from pcabench.settings.data import Inputs
from pcabench.settings.values import condition
from pcabench.tables.table import Table

_LEAST_ROWS = 3


def filter_rows(tables: list[Table], inputs: Inputs) -> tuple[list[Table], Inputs, Filters]:
    """The tables with fewer rows, the settings with the columns to ignore, and what was done."""
    train, any_columns = tables[0], replace(inputs, categories="encode")
    roles = assign_roles(train, any_columns)
    # A counter that has lost rows would pass for a measurement.
    numeric = (at for at in roles.left_out if not train.parsed(at).is_text)
    train.counters = {at for at in numeric if is_identifier(train, at)}
    # The first row of a block may be the only one that holds its label.
    for table, role in product(tables, (roles.target, roles.group)):
        if (at := _place(table, train, role)) is not None and at in table.written:
            table.written[at], filling = filled_down(table, at, table.text(at))
            table.notes += filling

    kept, conditions = [np.ones(table.rows, bool) for table in tables], []
    for name, keep, values in map(condition, inputs.where):
        at = find(train, name, "--where")
        hits, cells = _where(tables, at, values)
        kept = [rows & (hit == keep) for rows, hit in zip(kept, hits, strict=True)]
        conditions.append((train.names[at], keep, cells))
        is_target = at == roles.target and (inputs.target or "target" in train.declared)
        if len(set(labels_in(train, at)[kept[0]])) == 1 and not (is_target or inputs.features):
            inputs = replace(inputs, ignore=(*inputs.ignore, spelling(train, at)))

    named = roles.id
    if inputs.exclude and inputs.where:
        # Names that repeat in the whole table may be the rows' own in a part of it.
        named = assign_roles(_with_rows(train, kept[0], _LEAST_ROWS), any_columns).id
    fewer, excluded = [], []
    for table, rows, gone in zip(tables, kept, _excluded(tables, named, inputs), strict=True):
        fewer.append(_with_rows(table, rows & ~gone, _LEAST_ROWS if table is train else 1))
        places = table.row_numbers[gone] - 1 if table.rows_in_file else np.flatnonzero(gone)
        excluded.append((table.rows_in_file or table.rows, places.tolist()))
        numbers = listed(map(str, table.row_numbers[gone]), most=12)
        by = [f"{count:,} by --where"] if (count := np.sum(~rows & ~gone)) else []
        by += [f"row {numbers} by --exclude"] if numbers else []
        read = f"{table.rows:,} {'sampled rows' if table.rows_in_file else 'rows'}"
        message = f"Of the {read} of {table.source}, left out {', and '.join(by)}."
        fewer[-1].notes = table.notes + ([Note("filtered-rows", message)] if by else [])
    lost = sum(table.rows for table in tables) - sum(table.rows for table in fewer)
    return fewer, inputs, Filters(lost, conditions, excluded)


def _place(table: Table, train: Table, at: int | None) -> int | None:
    if at is None or table is train or (not table.has_header and table.width == train.width):
        return at
    return next(iter(table.matches(train.names[at])), None)


def _matching(columns: list[Cells], wanted: str) -> list[Bools]:
    """Empty if no cell matches. Case counts only where some cell is spelled just so."""
    found = [cells == wanted for cells in columns]
    if not any(map(np.any, found)):
        found = [np.array([c.casefold() == wanted.casefold() for c in each]) for each in columns]
    return found if wanted and any(map(np.any, found)) else []


def _where(tables: list[Table], at: int, values: list[str]) -> tuple[list[Bools], list[str]]:
    """Each table's rows that hold one of the values, and how those cells are written."""
    labels, written, train = [], [], tables[0]
    for table in tables:
        if (place := _place(table, train, at)) is None:
            raise InputError(f"--where: {table.source} has no column {train.label(at)}. Add it.")
        labels.append(labels_in(table, place, values))
        written.append(table.cells(place))
    hits = [np.zeros(table.rows, bool) for table in tables]
    for value in values:
        if not (found := _matching(labels, one_spelling(value, "."))):
            known = sorted(set(labels[0]) - {""})
            where = " in the sample; a larger --max-rows may find it" if train.rows_in_file else ""
            raise InputError(
                f"--where: column {train.label(at)} never holds {quoted(value)}{where}."
                f"{suggestion(value, known[:2000])} It holds {listed(map(quoted, known), most=8)}."
            )
        hits = list(map(np.logical_or, hits, found))
    return hits, sorted(set(map(str, np.concatenate(written)[np.concatenate(hits)])))


def _excluded(tables: list[Table], named: int | None, inputs: Inputs) -> list[Bools]:
    train, excluded = tables[0], [np.zeros(table.rows, bool) for table in tables]
    found_in = ((table, _place(table, train, named)) for table in tables if inputs.exclude)
    names = [ids_in(table, at) for table, at in found_in]
    for item in inputs.exclude:
        found = _matching(names, item) or _matching(names, f"{item}.0")
        if not found and train.rows_in_file and named is not None and not item.startswith("#"):
            # The name may stand outside the sample, so it must not pass for a row's number.
            raise InputError(
                f"--exclude: no row of the sample of {train.source} is called {quoted(item)}. "
                "Give the row's number, such as #7."
            )
        if not found and re.fullmatch(r"#?[0-9]{1,15}", item):
            found = [train.row_numbers == int(item.lstrip("#"))]
        if not any(map(np.any, found)):
            raise InputError(
                f"--exclude: {train.source} has no row {quoted(item)}."
                f"{suggestion(item, names[0][:2000])} Give a number from 1 to "
                f"{train.row_numbers[-1]:,}, or a name from the column of --id."
            )
        excluded[: len(found)] = map(np.logical_or, excluded, found)
    return excluded


def _with_rows(table: Table, kept: Bools, least: int) -> Table:
    if kept.sum() < least:
        rows = f"{counted(int(kept.sum()), 'row')} of {table.source}"
        raise InputError(f"--where and --exclude leave {rows}, which is too few. Leave out fewer.")
    return table.with_rows(kept)
