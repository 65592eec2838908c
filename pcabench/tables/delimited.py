"""Records, to a Table: finds the layout, then parses the data rows."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow
from pyarrow import csv

from pcabench.arrays import Cells, Floats, Ints, row_blocks
from pcabench.messages import InputError, Note, quoted
from pcabench.settings.data import Reading
from pcabench.tables.cells import MISSING, detect_decimal, unclear_decimal
from pcabench.tables.layout import Layout, check_for_second_table, find_layout
from pcabench.tables.lines import Lines
from pcabench.tables.profile import Profile, computed_rows
from pcabench.tables.records import Records, join_cells, spread
from pcabench.tables.sideways import transposed_records
from pcabench.tables.table import Hints, Table
from pcabench.threads import thread_pool

_MOST_LABELS = 20
# A chunk stays in the processor's cache, unless it is so wide that its columns cost the most.
_CELLS_PER_CHUNK, _LEAST_ROWS_PER_CHUNK = 2**17, 128
_NUMBER_TYPES = pyarrow.int64().id, pyarrow.float64().id
_CELLS_TO_SPELL = 50
# Only a shortcut: a column with any other spelling of a missing cell is read cell by cell.
_COMMON_MISSING = ["", "?", "NA", "N/A", "NaN", "nan", "#N/A"]

Parts = tuple[Floats, dict[int, Cells]]
"""The numbers, and the cells of the columns that hold anything else."""


def table_from_records(
    records: Records, reading: Reading, hints: Hints, decimal: str | None = None
) -> Table:
    """The table among the records. `decimal` is their mark, if that is known."""
    profile, notes, sample_names = Profile(records.sample(), reading), list[Note](), set[str]()
    top_rows = map(records.cells, range(len(records))[:50])
    if reading.transpose or hints.is_transposed(top_rows, len(records)):
        records, sample_names, notes = transposed_records(records, profile, hints)
        profile = Profile(records.sample(), reading)
        hints = replace(hints, features=tuple(set(hints.features) - sample_names))
    layout = find_layout(records, profile, reading.header, hints)
    headings, guesses = _headings(records, profile, layout)
    notes += guesses
    names = reading.names if len(reading.names) == len(headings) else headings
    target = columns_named(names, [hints.target])
    aside = columns_named(names, [*hints.aside, *hints.ignored])
    decimal = decimal or reading.decimal
    if decimal is None:
        # A label such as 1.1, or a date such as 01.2024, says nothing about the measurements.
        labels = {at for at in target if len({row[at] for row in profile.rows}) <= _MOST_LABELS}
        voters = [at for at in profile.numeric if at not in aside | labels]
        decimal = _detect_decimal(records, voters, layout.body, hints.decimal)

    # As numbers, 1.1 and 1.10, or 01 and 1, would merge unnoticed.
    as_text = {*profile.recurring, *profile.coded, *target, *aside}
    as_text |= {at for at in profile.columns if hints.is_label(names[at])}
    values, written = parse_body(records, profile.width, layout.body, decimal, as_text, hints.jobs)
    lines, word = records.line_numbers[layout.body], records.line_word
    table = Table(records.source, headings, values, written, reading, lines, word, decimal, notes)
    table.sideways, table.sample_names = records.origin == "transposed", sample_names
    table.missing_spellings = _missing_spellings(records, layout.body, table, profile.numeric)
    table.subheadings = list(map(records.cells, layout.subheadings))
    notes += check_for_second_table(records, profile, layout, table, hints)
    computed = np.zeros(table.rows, bool) if hints.every_row else computed_rows(table, profile)
    if computed.any():
        table = table.with_rows(~computed)
        table.row_numbers = np.arange(1, table.rows + 1)
    if records.line_word == "line":
        _refuse_stray_cells(table)
    notes += records.skipped_notes(sorted([*layout.skipped, *layout.body[computed].tolist()]))
    if decimal == "," and not reading.decimal:
        message = "Read commas as decimal marks (see --decimal)."
        notes.append(Note("text-format", message, cleans=True))
    return table


def _missing_spellings(records: Records, body: Ints, table: Table, numeric: list[int]) -> set[str]:
    """From the first rows that lack a number."""
    columns = [at for at in numeric[:_CELLS_TO_SPELL] if table.headings[at] or at < table.width - 1]
    # NaN spreads into a sum, which spares a clean table a slow look down each column.
    sums = np.ones(table.rows) @ table.values
    columns = [at for at in columns if np.isnan(sums[at])]
    places = ((row, at) for at in columns for row in np.isnan(table.values[:, at]).nonzero()[0][:5])
    cells = (records.cells(body[row])[at : at + 1] for row, at in islice(places, _CELLS_TO_SPELL))
    return {cell for each in cells for cell in each if cell.lower() in MISSING}


def columns_named(headings: Sequence[str], typed: Iterable[str | None]) -> set[int]:
    """The columns that these names, or else positions, stand for."""
    wanted = {name.strip().casefold() for name in typed if name}
    found = {at for at, name in enumerate(headings if wanted else ()) if name.casefold() in wanted}
    others = wanted - {headings[at].casefold() for at in found}
    positions = (int(name) - 1 for name in others if re.fullmatch(r"[0-9]{1,9}", name))
    return found | {at for at in positions if 0 <= at < len(headings)}


def _detect_decimal(records: Records, columns: list[int], body: Ints, usual: str | None) -> str:
    """The decimal mark of these columns. `usual` is the training table's."""

    def decide(indices: Iterable[int]) -> tuple[str | None, str | None]:
        rows = map(records.cells, indices)
        cells = (row[at] for row in rows for at in columns if at < len(row))
        point_is_usual = records.sep == "," or (records.sep != ";" and usual != ",")
        return detect_decimal(cells, point_is_usual=point_is_usual)

    mark, doubt = decide(body[spread(len(body), len(columns))])
    if mark is None:
        # The sample does not say, so ask every row that has a mark in a number.
        comma = '"' if records.sep == "," else ","
        marked = re.compile(r'\.\d|"[^",]*\d,\d[^"]*"' if records.sep == "," else r"[.,]\d")
        rows = body[(records.lines.counts(".") + records.lines.counts(comma))[body] > 0]
        mark, doubt = decide(at for at in rows.tolist() if marked.search(records.lines[at]))
    if doubt and usual is None:
        raise unclear_decimal(records.source, doubt)
    return mark or (doubt and usual) or "."


def _headings(records: Records, profile: Profile, layout: Layout) -> tuple[list[str], list[Note]]:
    header, notes = layout.header, []
    cells = header.cells if header else []
    if header and header.numeric:
        message = f"Took the numbers in {records.place(header.index)} as column names"
        message += ". If they are data, give --no-header."
        notes.append(Note("header", message, routine=header.is_axis))
    corner = records.cells(layout.body[0])[0]
    if records.origin == "transposed" and not header and corner.replace(" ", "").isalpha():
        message = f"Took the first column, {quoted(corner)}, as a sample."
        advice = "If it names the features, give --header."
        notes.append(Note("header", f"{message} {advice}", "warning", cleans=True))
    if header and profile.is_one_short(cells):
        # Fractions, or repeated numbers beside a last column of words, are measurements. Then it
        # is the last name that is absent.
        firsts = [records.cells(index)[0] for index in layout.body[:200]]
        whole = all(each.lstrip("-").isdigit() for each in firsts)
        worded_end = profile.filled_width - 1 not in profile.numeric
        names_or_labels = whole and (not worded_end or len(set(firsts)) == len(firsts))
        side = "last" if 0 in profile.numeric and not names_or_labels else "first"
        cells = cells if side == "last" else ["", *cells]
        message = f"The header is one name short; took the {side} column as the unnamed one."
        notes.append(Note("header", message, cleans=True))
    return (cells + [""] * profile.width)[: profile.width], notes


def _refuse_stray_cells(table: Table) -> None:
    """Refuse a cell too many, which has the usual width among rows that end in a separator."""
    last = table.width - 1
    if table.headings[last] or last == 0 or np.isnan(table.values[:, last]).mean() < 0.95:
        return
    cells = table.text(last)
    if 0 < len(filled := np.flatnonzero(cells != "")) < table.rows / 20:
        raise InputError(
            f"{table.place(filled[0], last)}: {quoted(cells[filled[0]])} stands where the other "
            "rows have ended. Remove the extra cell, or name the column."
        )


def parse_body(
    records: Records, width: int, body: Ints, decimal: str, as_text: set[int], jobs: int | None
) -> Parts:
    """The cells of the `body`'s rows. The columns `as_text` are also kept as written."""
    step = max(_LEAST_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // width)
    values = np.empty((len(body), width))

    def parse_chunk(place: slice, rows: Ints) -> dict[int, Cells]:
        content = records.lines.select(rows).joined()
        # pyarrow takes a quote after a space for part of the cell.
        if (records.widths[rows] != width).any() or (b'"' in content and b' "' in content):
            padded = ((records.cells(row) + [""] * width)[:width] for row in rows)
            content = Lines.of(join_cells(cells, records.sep) for cells in padded).joined()
        try:
            return _parse_into(values[place], content, records.sep, decimal, as_text)
        except ValueError:
            raise InputError(
                f"{records.place(rows[0])} or a later one has quotes that do not pair up. "
                'Put a whole cell in quotes, and double any quote inside it ("").'
            ) from None

    places, blocks = zip(*row_blocks(body, step), strict=True)
    with thread_pool(jobs) as pool:
        chunks = list(pool.map(parse_chunk, places, blocks))
    written = {at: np.empty(len(body), object) for at in sorted(set().union(*chunks))}
    for place, chunk in zip(places, chunks, strict=True):
        for at, cells in written.items():
            cells[place] = chunk.get(at, values[place, at])
    return values, written


def _parse_into(
    values: Floats, content: bytes, sep: str, decimal: str, as_text: Collection[int]
) -> dict[int, Cells]:
    """Fills in the numbers, and returns the other columns. Raises ValueError on another shape."""
    if values.shape[1] > 100 * len(values) and b'"' not in content:
        # pyarrow spends as long on a column as on a hundred cells, so try them all as one.
        every = np.array(content.decode()[:-1].replace("\n", sep).split(sep), object)
        written = {at: every[at :: values.shape[1]].copy() for at in as_text}
        every.reshape(values.shape)[:, list(as_text)] = ""
        if not _parse_into(
            values.reshape(-1, 1), "\n".join([*every, ""]).encode(), sep, decimal, ()
        ):
            return written
    names = list(map(str, range(values.shape[1])))
    reading = csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names)
    splitting = csv.ParseOptions(delimiter=sep, newlines_in_values=True, ignore_empty_lines=False)

    def read(kinds: dict[str, Any]) -> Any:
        kinds |= {names[at]: pyarrow.string() for at in as_text}
        words = {"null_values": _COMMON_MISSING, "true_values": [], "false_values": []}
        converting = csv.ConvertOptions(column_types=kinds, decimal_point=decimal, **words)
        return csv.read_csv(
            pyarrow.py_buffer(content), reading, splitting, converting
        ).to_batches()[0]

    # Finding each column's type takes as long again, and most tables are clean.
    try:
        batch = read(dict.fromkeys(names, pyarrow.float64()))
    except pyarrow.ArrowInvalid:
        batch = read({})
    columns, written = batch.columns, {}
    for at, kind in enumerate(batch.schema.types):
        if kind.id not in _NUMBER_TYPES:
            cells = batch[at] if at in as_text else batch[at].cast(pyarrow.string())
            written[at] = np.array(cells.to_pylist(), object)
            columns[at] = pyarrow.nulls(len(batch), pyarrow.float64())
    numbers = pyarrow.record_batch(columns, names).to_tensor(null_to_nan=True)
    values[:] = numbers.to_numpy().reshape(values.shape)
    return written
