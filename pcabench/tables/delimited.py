"""Records, to a Table: finds the layout, then parses the data rows."""

import io
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, pd, row_blocks
from pcabench.messages import InputError, Note, quoted
from pcabench.settings.data import Reading
from pcabench.tables.cells import detect_decimal, plain_numbers
from pcabench.tables.layout import Layout, check_for_second_table, find_layout
from pcabench.tables.profile import Profile, computed_rows
from pcabench.tables.records import Records, join_cells, split_cells, spread
from pcabench.tables.table import Hints, Table
from pcabench.threads import thread_pool

_MOST_LABELS = 20
_CELLS_PER_CHUNK = 2_500_000
_CELLS_TO_REPAY_PANDAS = 1_000_000
# Only a shortcut: a column with any other spelling of a gap is read cell by cell.
_COMMON_GAPS = frozenset(["", "?", "NA", "N/A", "NaN", "nan", "#N/A"])

Parts = tuple[Floats, dict[int, Cells]]
"""The numbers, and the cells of the columns that hold anything else."""


def table_from_records(
    records: Records, reading: Reading, hints: Hints, decimal: str | None = None
) -> Table:
    """`decimal` is the mark that the records are known to be written with."""
    profile, notes, spent = Profile(records.sample(), reading), list[Note](), set[str]()
    top_rows = map(records.cells, range(len(records))[:50])
    if reading.transpose or hints.is_turned(top_rows, len(records)):
        from pcabench.tables.sideways import turn_records

        records, spent, notes = turn_records(records, profile, hints)
        profile = Profile(records.sample(), reading)
        hints = replace(hints, features=tuple(set(hints.features) - spent))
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
    table.sideways, table.spent = records.origin == "turned", spent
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
        notes.append(Note("decimal-comma", "Read commas as decimal marks (see --decimal)."))
    return table


def columns_named(headings: Sequence[str], typed: Iterable[str | None]) -> set[int]:
    """By name, or else by position."""
    wanted = {name.strip().casefold() for name in typed if name}
    found = {at for at, name in enumerate(headings if wanted else ()) if name.casefold() in wanted}
    others = wanted - {headings[at].casefold() for at in found}
    positions = (int(name) - 1 for name in others if re.fullmatch(r"[0-9]{1,9}", name))
    return found | {at for at in positions if 0 <= at < len(headings)}


def _detect_decimal(records: Records, columns: list[int], body: Ints, usual: str | None) -> str:
    def decide(indices: Iterable[int]) -> str | None:
        rows = map(records.cells, indices)
        cells = (row[at] for row in rows for at in columns if at < len(row))
        point_is_usual = records.sep == "," or (records.sep != ";" and usual != ",")
        return detect_decimal(records.source, cells, point_is_usual=point_is_usual)

    with suppress(InputError):
        if mark := decide(body[spread(len(body), len(columns))]):
            return mark
    # The sample does not say, so ask every row that has a mark in a number.
    comma = '"' if records.sep == "," else ","
    marked = re.compile(r'\.\d|"[^",]*\d,\d[^"]*"' if records.sep == "," else r"[.,]\d")
    lines = ((at, records.lines[at]) for at in body.tolist())
    rows = (at for at, line in lines if ("." in line or comma in line) and marked.search(line))
    try:
        return decide(rows) or "."
    except InputError:
        if usual is None:
            raise
        return usual


def _headings(records: Records, profile: Profile, layout: Layout) -> tuple[list[str], list[Note]]:
    header, notes = layout.header, []
    cells = header.cells if header else []
    if header and header.numeric:
        message = f"Took the numbers in {records.place(header.index)} as column names"
        message += ". If they are data, give --no-header."
        notes.append(Note("numeric-header", message, routine=header.is_axis))
    corner = records.cells(layout.body[0])[0]
    if records.origin == "turned" and not header and corner.replace(" ", "").isalpha():
        message = f"Took the first column, {quoted(corner)}, as a sample."
        advice = "If it names the features, give --header."
        notes.append(Note("names-column", f"{message} {advice}", "warning"))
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
        notes.append(Note("short-header", message))
    return (cells + [""] * profile.width)[: profile.width], notes


def _refuse_stray_cells(table: Table) -> None:
    """Among rows that end in a separator, a row with one cell too many has the usual width."""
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
    records: Records,
    width: int,
    body: Ints,
    decimal: str,
    as_text: Collection[int],
    jobs: int | None = None,
) -> Parts:
    step = max(1, _CELLS_PER_CHUNK // width)
    values = np.empty((len(body), width))
    # pandas spends as long on each column as on some hundreds of cells.
    is_tall = width <= min(step, len(body)) and values.size > _CELLS_TO_REPAY_PANDAS
    parse = parse_by_column if is_tall else parse_by_row

    def parse_chunk(place: slice, rows: Ints) -> dict[int, Cells]:
        lines = [records.lines[row] for row in rows.tolist()]
        for at in np.flatnonzero(records.widths[rows] != width).tolist():
            lines[at] = join_cells((records.cells(rows[at]) + [""] * width)[:width], records.sep)
        try:
            values[place], written = parse(lines, records.sep, width, decimal, as_text)
        except ValueError:
            raise InputError(
                f"{records.place(rows[0])} or a later one has quotes that do not pair up. "
                'Put a whole cell in quotes, and double any quote inside it ("").'
            ) from None
        return written

    places, blocks = zip(*row_blocks(body, step), strict=True)
    with thread_pool(jobs) as pool:
        chunks = list(pool.map(parse_chunk, places, blocks))
    written = {at: np.empty(len(body), object) for at in sorted(set().union(*chunks))}
    for place, chunk in zip(places, chunks, strict=True):
        for at, cells in written.items():
            cells[place] = chunk.get(at, values[place, at])
    return values, written


def parse_by_column(
    lines: list[str], sep: str, width: int, decimal: str, as_text: Collection[int]
) -> Parts:
    text = "\n".join([*lines, ""]).encode(errors="replace")
    # Gaps are looked for among numbers only, so that a class named NA survives.
    gaps: Any = {at: sorted(_COMMON_GAPS) for at in range(width) if at not in as_text}
    frame = pd.read_csv(
        io.BytesIO(text),
        sep=sep,
        header=None,
        decimal=decimal if decimal != sep else "\x01",
        keep_default_na=False,
        na_values=gaps,
        dtype=dict.fromkeys(as_text, object),
        skipinitialspace=b'"' in text and b' "' in text,
        skip_blank_lines=False,
        low_memory=False,
    )
    if frame.shape != (len(lines), width):
        raise ValueError("pandas split the lines differently")
    written = {}
    for at in [at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]:
        column = frame[at] if at in as_text else frame[at].map(str, na_action="ignore")
        written[at], frame[at] = column.to_numpy(object, copy=True), np.nan
    return frame.to_numpy(np.float64), written


def parse_by_row(
    lines: list[str], sep: str, width: int, decimal: str, as_text: Collection[int]
) -> Parts:
    cells = [cell for line in lines for cell in split_cells(line, sep)]
    written = {at: np.array(cells[at::width], object) for at in as_text}
    for at in as_text:
        cells[at::width] = ["0"] * len(lines)
    values = plain_numbers(cells, decimal).reshape(len(lines), width)
    unread = np.flatnonzero(np.isnan(values)).tolist()
    odd = {at % width for at in unread if cells[at] not in _COMMON_GAPS}
    return values, written | {at: np.array(cells[at::width], object) for at in odd}
