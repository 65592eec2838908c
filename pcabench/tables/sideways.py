"""Transposes a table whose samples are in columns.

Text is transposed as records, since its header and its types can be told only afterwards.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pcabench.arrays import row_blocks
from pcabench.messages import InputError, Note, listed, quoted
from pcabench.tables import limits
from pcabench.tables.cells import Kind, count_numbers
from pcabench.tables.matrices import typed_table
from pcabench.tables.profile import Profile, is_total
from pcabench.tables.records import Records, join_cells, records_of, split_cells
from pcabench.tables.table import Hints, SparseValues, Table

_CELLS_PER_BLOCK, _LONGEST_NAME = 1_000_000, 10_000
Choice = tuple[list[int], set[str], list[Note]]
"""The columns to keep, the typed names that chose them, and a note on the rest."""


def transposed_records(
    records: Records, profile: Profile, hints: Hints
) -> tuple[Records, set[str], list[Note]]:
    """The records with a sample in each, the typed names that chose those, and notes."""
    width = profile.filled_width
    sep = records.sep
    is_row = records.widths == profile.width
    doubtful = records.irregular(profile.width)
    doubtful[:50] = doubtful[-50:] = True
    for index in np.flatnonzero(doubtful).tolist():
        cells = records.cells(index)
        at_the_top = index < 2000 and not is_row[:index].any()
        # A full row behind a #, such as #OTU ID, is the header if data comes next.
        is_full = at_the_top and profile.fits(cells) and any(cells[1:]) and not count_numbers(cells)
        if is_full and index + 1 < len(records) and profile.is_solid(records.cells(index + 1)):
            records.rewrite(index, cells := [cells[0].lstrip("# "), *cells[1:]])
        # R leaves out the name above the row names.
        short = at_the_top and profile.is_one_short(cells) and not profile.is_comment(cells)
        titled = not any(cells[1:]) and (at_the_top or " " in cells[0])
        aside = titled or is_total(cells[0]) or (profile.is_comment(cells) and not short)
        is_row[index] = short or (profile.fits(cells) and not aside)
        if short:
            records.rewrite(index, ["", *cells])
        elif not (is_row[index] or aside or at_the_top) and count_numbers(cells) > 1:
            raise records.wrong_length(index, width)
    rows = np.flatnonzero(is_row).tolist()
    if not rows:
        raise InputError(f"{records.source} has no rows to transpose. Check --sep.")
    limits.check_shape(records.source, width, len(rows))
    # In blocks, so that the cells are never all in memory as strings.
    pieces = []
    for _, block in row_blocks(np.array(rows), _CELLS_PER_BLOCK // width):
        cells = [cell for at in block for cell in split_cells(records.lines[at], sep)[:width]]
        pieces.append([join_cells(cells[column::width], sep) for column in range(width)])
    lines = list(map(sep.join, zip(*pieces, strict=True)))
    filled = [at for at, line in enumerate(lines) if line.strip(f'{sep} "')]
    if not filled:
        raise InputError(f"{records.source} is empty. It needs one column for each sample.")
    kept, sample_names, notes = _kept_lines(lines, filled, sep, profile, hints)
    numbers = [at + 1 for at in kept]
    found = records_of(records.source, [lines[at] for at in kept], numbers, len(rows), "transposed")
    skipped = records.skipped_notes(np.flatnonzero(~is_row).tolist())
    return replace(found, sep=sep), sample_names, skipped + notes


def _kept_lines(
    lines: list[str], filled: list[int], sep: str, profile: Profile, hints: Hints
) -> Choice:
    """Of the file's columns, which `lines` hold: any counter, the names, then the samples."""
    # The features' names come first, or after a counter.
    first = 1 + int(filled[0] in profile.numeric and not set(filled[1:2]) & set(profile.numeric))
    # Judged by the rows of numbers, since rows of labels put words in every column.
    solid = filter(profile.is_solid, profile.rows)
    words = ((at, row[at]) for row in solid for at in profile.recurring)
    texts = {at for at, cell in words if cell[:1] != "<" and profile.kind(cell) is Kind.TEXT}
    texts.add(filled[first - 1])
    columns = {at: split_cells(lines[at], sep) for at in filled[first - 1 :] if at in texts}
    # Of several columns of names, such as genes' IDs and symbols, the one that is asked for.
    asked = hints.typed | {name.casefold() for name in hints.known}
    known = {at: asked & {x.strip().casefold() for x in columns[at][1:]} for at in columns}
    naming = max(known, key=lambda at: len(known[at]))
    others = (at for at in filled[first - 1 :] if at != naming)
    names = {at: split_cells(lines[at][:_LONGEST_NAME], sep)[0].strip() for at in others}
    samples, sample_names, notes = _choose(names, texts, columns[naming], hints)
    return [*filled[: first - 1], naming, *samples], sample_names, notes


def _choose(names: dict[int, str], texts: set[int], features: list[str], hints: Hints) -> Choice:
    """The samples among the file's columns. A feature's name or a position chooses none."""
    own = {name.casefold() for name in names.values() if name.strip("0123456789-")}
    own -= {name.strip().casefold() for name in features}
    ignored, chosen = (own & set(map(str.casefold, x)) for x in (hints.ignored, hints.features))
    wanted = (chosen or set(map(str.casefold, names.values()))) - ignored
    kept = {at for at, name in names.items() if name.casefold() in wanted} - texts
    left = listed(quoted(name) for at, name in names.items() if at not in kept)
    note = Note("not-sample", f"Left out column {left} before transposing.", cleans=True)
    sample_names = {name for name in (*hints.ignored, *hints.features) if name.casefold() in own}
    return sorted(kept), sample_names, [note] if left else []


def transposed_table(table: Table, hints: Hints) -> Table:
    """A table of typed data, with its columns as rows."""
    if table.declared:
        raise InputError(f"{table.source} has a label for each row. Leave out --transpose.")
    limits.check_shape(table.source, table.width, table.rows, 0 if table.sparse else None)
    names = _column_of_names(table) if table.row_names is None else None
    headings = table.row_names if names is None else table.text(names)
    heads = [""] * table.rows if headings is None else list(headings)
    others = {at: table.names[at] for at in range(table.width) if at != names}
    counts = np.isfinite(table.values[: 1 if table.sparse else None]).sum(axis=0)
    texts = {at for at in others if table.parsed(at).is_text and counts[at] < counts.max() / 2}
    samples, sample_names, notes = _choose(others, texts, heads, hints)
    worded = {row for at in samples for row in table.parsed(at).bad_rows.tolist()}
    written = {row: np.array([table.cells(at)[row] for at in samples], object) for row in worded}
    if table.sparse:
        values: Any = SparseValues(table.sparse.take(np.array(samples)).T.tocsr())
    else:
        values = np.ascontiguousarray(table.values[:, samples].T)
    found = typed_table(table.source, heads, values, written, table.reading)
    if table.has_header:
        found.row_names = np.array([table.names[at] for at in samples], object)
    if names is not None and names != table.index_column:
        message = f"Took column {table.label(names)} of {table.source} as the features' names."
        found.notes.append(Note("header", message, cleans=True))
    found.sideways, found.sample_names, found.notes = True, sample_names, found.notes + notes
    return found


def _column_of_names(table: Table) -> int | None:
    """The index, a column of text, or a first column that alone is in order, as wavelengths are."""
    if table.index_column is not None:
        return table.index_column
    if table.text_columns:
        return table.text_columns[0]
    in_order = np.abs(np.sign(np.diff(table.values[:, :3], axis=0)).sum(axis=0)) == table.rows - 1
    is_axis = table.rows >= 8 and table.width > 1 and in_order[0] and in_order.sum() == 1
    return 0 if is_axis else None
