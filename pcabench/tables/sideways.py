"""Turns a table whose samples are in columns.

Text is turned as records, since its header and its types can be told only afterwards.
"""

from dataclasses import replace
from itertools import chain

import numpy as np

from pcabench.arrays import Cells, row_blocks
from pcabench.messages import InputError, Note, counted
from pcabench.tables import limits
from pcabench.tables.cells import count_numbers
from pcabench.tables.frames import typed_table
from pcabench.tables.profile import Profile, is_total
from pcabench.tables.records import Records, join_cells, records_of
from pcabench.tables.table import Table

_CELLS_PER_BLOCK = 1_000_000


def turned_records(records: Records, profile: Profile) -> tuple[Records, list[int]]:
    """Also returns the rows that were skipped as titles, comments or totals."""
    width = profile.filled_width
    is_row = records.widths == profile.width
    doubtful = ~is_row | records.marked_as_comments()
    doubtful[:50] = doubtful[-50:] = True
    for index in np.flatnonzero(doubtful).tolist():
        cells = records.cells(index)
        at_the_top = index < 2000 and not is_row[:index].any()
        # R leaves out the name above the row names.
        short = at_the_top and profile.is_one_short(cells) and not profile.is_comment(cells)
        titled = not any(cells[1:]) and (at_the_top or " " in cells[0])
        aside = titled or is_total(cells[0]) or (profile.is_comment(cells) and not short)
        is_row[index] = short or (profile.fits(cells) and not aside)
        if short:
            records.rewrite(index, ["", *cells])
        elif not (is_row[index] or aside or at_the_top) and count_numbers(cells) > 1:
            raise InputError(
                f"{records.place(index)} has {counted(len(cells), 'cell')}, but the other rows "
                f"have {width:,}. Complete the row, or remove it."
            )
    rows = np.flatnonzero(is_row).tolist()
    if not rows:
        raise InputError(f"{records.source} has no rows to transpose. Check --sep.")
    limits.check_shape(records.source, width, len(rows))
    # In blocks, so that the cells are never all in memory as strings.
    pieces = []
    for _, block in row_blocks(np.array(rows), _CELLS_PER_BLOCK // width):
        cells = list(chain.from_iterable(records.split(at)[:width] for at in block))
        pieces.append([join_cells(cells[column::width], records.sep) for column in range(width)])
    lines = list(map(records.sep.join, zip(*pieces, strict=True)))
    filled = [at for at, line in enumerate(lines) if line.strip(f'{records.sep} "')]
    if not filled:
        raise InputError(f"{records.source} is empty. It needs one column for each sample.")
    numbers = [at + 1 for at in filled]
    turned = records_of(records.source, [lines[at] for at in filled], numbers, len(rows), "turned")
    return replace(turned, sep=records.sep), np.flatnonzero(~is_row).tolist()


def turned_table(table: Table) -> Table:
    """For typed data."""
    if table.declared:
        raise InputError(f"{table.source} has a label for each row. Leave out --transpose.")
    limits.check_shape(table.source, table.width, table.rows)
    names = _column_of_names(table) if table.row_names is None else None
    samples = [at for at in range(table.width) if at != names]
    headings = table.row_names if names is None else table.text(names)
    written: dict[int, Cells] = {}
    for row in {row for at in samples for row in table.parsed(at).bad_rows.tolist()}:
        cells = [table.cells(at)[row] for at in samples]
        written[row] = np.array(cells, object)
    values = np.ascontiguousarray(table.values[:, samples].T)
    heads = [""] * table.rows if headings is None else list(headings)
    turned = typed_table(table.source, heads, values, written, table.reading)
    if table.has_header:
        turned.row_names = np.array([table.names[at] for at in samples], object)
    if names is not None and names != table.index_column:
        message = f"Took column {table.label(names)} of {table.source} as the features' names."
        turned.notes.append(Note("names-column", message))
    turned.sideways = True
    return turned


def _column_of_names(table: Table) -> int | None:
    """The index, a column of text, or a first column that alone is in order, as wavelengths are."""
    if table.index_column is not None:
        return table.index_column
    if worded := [at for at in table.written if table.parsed(at).is_text]:
        return worded[0]
    in_order = np.abs(np.sign(np.diff(table.values[:, :3], axis=0)).sum(axis=0)) == table.rows - 1
    is_axis = table.rows >= 8 and table.width > 1 and in_order[0] and in_order.sum() == 1
    return 0 if is_axis else None
