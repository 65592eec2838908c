"""Joins the columns of a labels file to a table, by the samples' names."""

import re
from dataclasses import replace

import numpy as np

from pcabench.arrays import Cells, Ints
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.schema.labels import groups_in
from pcabench.schema.lookup import find
from pcabench.schema.roles import is_id_name, is_identifier, is_measurement
from pcabench.settings.data import Inputs, Reading
from pcabench.tables.reader import read_table
from pcabench.tables.table import Hints, Table

_COLUMNS_TO_TRY = 20
_Columns = dict[str, Cells]


def join_labels(location: str, tables: list[Table], inputs: Inputs) -> tuple[list[Table], Table]:
    """Each table with the file's columns, and the file's own table."""
    reading = Reading(na=inputs.na, encoding=inputs.encoding)
    hints = Hints(is_label=lambda heading: True, decimal=inputs.decimal, every_row=True)
    labels = read_table(location, reading, hints)
    lengths = [table.rows_in_file or table.rows for table in tables]
    named = _holds_names(labels, tables[0])
    _, names, key = _best_pair(tables[0], labels, inputs) if named else (None, labels.text(0), None)
    top, is_short = labels.headings[key or 0], not named and labels.rows < lengths[0] - 1
    unmatched = set(names) - {"", *(labels.text(key) if key is not None else ())}
    if is_short or {top, _r_name(top)} & unmatched:
        # What passed for a header is the first sample.
        labels = read_table(location, replace(reading, header=False), hints)
    keys = labels.row_numbers.astype(str) if key is None else groups_in(labels, key)
    columns = _others(labels, key, tables)
    first_rows = {name: row for row, name in reversed(list(enumerate(keys))) if name}
    firsts = np.array([first_rows.get(name, row) for row, name in enumerate(keys)])
    if len(twice := keys[np.any([x != x[firsts] for x in columns.values()], axis=0)]):
        raise InputError(
            f"--labels: {labels.source} has different rows for the sample {quoted(twice[0])}. "
            "Keep one row for each sample."
        )

    if key is not None:
        pairs = [_best_pair(table, labels, inputs, key) for table in tables]
    elif [labels.rows] == lengths:
        pairs = [(None, keys[tables[0].row_numbers - 1], 0)]
        labels.notes.append(Note("labels-file", f"Joined {labels.source} by row order."))
    else:
        raise InputError(
            f"--labels: {labels.source} names no samples, so it can label only one table, with as "
            "many rows. Name the rows in all the files, or put the target in each table."
        )
    joined = []
    for table, (own, names, _) in zip(tables, pairs, strict=True):
        rows = np.array([first_rows.get(name, -1) for name in names])
        joined.append(_joined(table, names, rows, columns, labels.source))
        joined[-1].declared = ({} if own is None else {"id": own}) | table.declared
    joined[0].notes += labels.notes
    unused = set(first_rows).difference(*(names for _, names, _ in pairs))
    if unused and not any(table.rows_in_file for table in tables):
        joined[0].notes.append(_unmatched(sorted(unused), labels.source, tables[0].source))
    return joined, labels


def _unmatched(names: list[str], source: str, other: str) -> Note:
    message = f"Left out {counted(len(names), 'sample')} of {source} that {other} lacks"
    return Note("labels-file", f"{message}: {listed(map(quoted, names), most=4)}.", "warning")


def _holds_names(labels: Table, table: Table) -> bool:
    """Whether the labels share words with the table, or have a column of mostly new values."""
    own = {cell for at in table.text_columns for cell in table.text(at)}
    columns = range(labels.width if labels.width > 1 or labels.parsed(0).is_text else 0)
    sets = (set(labels.text(at)) - {""} for at in columns if not is_measurement(labels, at))
    is_keyed = any(table.matches(heading) for heading in labels.headings if heading)
    return is_keyed or any(cells & own or len(cells) > labels.rows / 2 for cells in sets)


def _r_name(name: str) -> str:
    return re.sub(r"^(?=\d)", "X", re.sub(r"\W", ".", name))  # R turns 12-b into X12.b.


def _joined(table: Table, names: Cells, rows: Ints, columns: _Columns, source: str) -> Table:
    """The table with these `rows` of the columns. Where that is -1, its own row is left out."""
    notes = []
    if lacking := names[rows < 0].tolist():
        table, notes = table.with_rows(rows >= 0), [_unmatched(lacking, table.source, source)]
    joined = table.with_columns({name: cells[rows[rows >= 0]] for name, cells in columns.items()})
    joined.notes = table.notes + notes
    joined.metadata = table.metadata.union(range(table.width, joined.width))
    return joined


def _best_pair(
    table: Table, labels: Table, inputs: Inputs, key: int | None = None
) -> tuple[int | None, Cells, int]:
    """The table's column of names, those names, and the labels' column that shares most of them."""
    edge = range(min(table.width, _COLUMNS_TO_TRY))
    offered: dict[int | None, Cells] = {}
    for at in dict.fromkeys([*edge, *list(table.written)[:_COLUMNS_TO_TRY]]):
        is_worded = table.parsed(at).is_text or is_id_name(table.headings[at])
        if at not in table.matrix_columns and (at == 0 or is_worded or is_identifier(table, at)):
            offered[at] = groups_in(table, at)
    if table.row_names is not None:
        offered[None] = table.row_names
    if inputs.id is not None and (table.matches(inputs.id) or not labels.matches(inputs.id)):
        at = find(table, inputs.id, "--id")
        offered = {at: groups_in(table, at)}
    tried = range(min(labels.width, _COLUMNS_TO_TRY)) if key is None else [key]
    keys = {at: set(groups_in(labels, at)) - {""} for at in tried}
    spelled = {at: {f(k): k for f in (_r_name, str) for k in sorted(keys[at])} for at in keys}

    def merit(pair: tuple[int | None, int]) -> tuple[bool, bool, int]:
        mine, theirs = pair
        shared = len(spelled[theirs].keys() & set(offered[mine]))
        # Two row counters agree fully and mean nothing, so words and like names come first.
        count = len(keys[theirs])
        real = shared > min(count, table.rows) / 2 and count > labels.rows / 2
        heading = "" if mine is None else table.headings[mine].casefold()
        alike = bool(heading) and heading == labels.headings[theirs].casefold()
        return real and labels.parsed(theirs).is_text, real and alike, shared

    best = max(((mine, theirs) for mine in offered for theirs in keys), key=merit)
    if not merit(best)[-1]:
        examples = [listed(map(quoted, names[:3])) for names in (offered[best[0]], labels.text(0))]
        raise InputError(
            f"--labels: {table.source} ({examples[0]}) and {labels.source} ({examples[1]}) share "
            "no sample name. Spell them alike, name the column with --id, or give --transpose if "
            "the samples are in columns."
        )
    names = [spelled[best[1]].get(name, name) for name in offered[best[0]]]
    return best[0], np.array(names, object), best[1]


def _others(labels: Table, key: int | None, data: list[Table]) -> _Columns:
    columns, as_written = {}, all(table.decimal == labels.decimal for table in data)
    for at in range(labels.width):
        if at != key and (labels.headings[at] or not labels.is_blank(at)):
            cells = labels.text(at)
            if not as_written and not labels.parsed(at).is_text:
                cells = np.where(np.isnan(labels.values[:, at]), cells, labels.values[:, at])
            columns[labels.names[at] if labels.headings[at] else f"label {at + 1}"] = cells
    if not columns:
        raise InputError(f"--labels: {labels.source} holds only names. Add a column of labels.")
    return columns
