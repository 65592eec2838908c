"""Records, to a Table: finds the layout, then lets pandas parse the body."""

import re
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import suppress

import numpy as np
import pandas as pd

from pcabench.arrays import Ints
from pcabench.data.body import parse_body
from pcabench.data.cells import detect_decimal
from pcabench.data.layout import Layout, find_layout
from pcabench.data.profile import Profile
from pcabench.data.records import Records, spread
from pcabench.data.table import Table
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, counted, listed, quoted


def table_from_records(
    records: Records, options: Experiment, decimal: str | None, pool: Executor
) -> Table:
    profile = Profile(records.sample())
    typed = [options.target, options.group, *options.ignore, *options.features]
    layout = find_layout(records, profile, options.header, {n.casefold() for n in typed if n})
    decimal = decimal or _detect_decimal(records, profile, layout.body)
    headings, notes = _headings(records, profile, layout)

    table = Table(
        records.source,
        headings,
        parse_body(records, profile, layout.body, decimal, pool),
        records.line_numbers[layout.body],
        records.line_word,
        decimal,
        notes,
    )
    skipped = layout.skipped
    if _ends_in_totals(table, profile):
        skipped = sorted([*skipped, int(layout.body[-1])])
        columns = [column[:-1] for column in table.columns]
        table = Table(
            table.source,
            headings,
            columns,
            table.line_numbers[:-1],
            table.line_word,
            decimal,
            notes,
        )
    if records.origin != "sheet":
        _refuse_stray_cells(table)
    if skipped:
        table.notes.append(_skipped_note(records, skipped))
    if decimal == "," and not options.decimal:
        table.notes.append(Note("decimal-comma", "Read commas as decimal marks (see --decimal)."))
    return table


def _detect_decimal(records: Records, profile: Profile, body: Ints) -> str:
    def decide(indices: Iterable[int]) -> str | None:
        rows = map(records.cells, indices)
        cells = (row[at] for row in rows for at in profile.numeric if at < len(row))
        return detect_decimal(records.source, cells, point_is_usual=records.sep != ";")

    with suppress(InputError):
        if mark := decide(body[spread(len(body), profile.width)]):
            return mark
    # The sample does not say, so ask every row that has a mark in a number.
    marked = re.compile(rb'\.\d|"[^",]*\d,\d[^"]*"' if records.sep == "," else rb"[.,]\d")
    if (
        b"." not in records.content
        and (b'"' if records.sep == "," else b",") not in records.content
    ):
        return "."
    return decide(at for at in body if marked.search(records.raw(at))) or "."


def _headings(records: Records, profile: Profile, layout: Layout) -> tuple[list[str], list[Note]]:
    header, notes = layout.header, []
    cells = header.cells if header else []
    if header and header.numeric:
        message = f"Took the numbers in {records.place(header.index)} as column names"
        notes.append(Note("numeric-header", f"{message}. If they are data, give --no-header."))
    if header and profile.is_one_short(cells):
        # Row names and labels are never fractions, so then it is the last name that is absent.
        first_cells = [records.cells(index)[0] for index in layout.body[:50]]
        fractional = 0 in profile.numeric and any(
            "." in each or "," in each for each in first_cells
        )
        side = "last" if fractional else "first"
        cells = cells if fractional else ["", *cells]
        message = f"The header is one name short; took the {side} column as the unnamed one."
        notes.append(Note("short-header", message))
    return (cells + [""] * profile.width)[: profile.width], notes


def _ends_in_totals(table: Table, profile: Profile) -> bool:
    """Recognise a totals row that does not say what it is."""
    columns = [table.numbers(at).present for at in profile.numeric[:10]]
    with np.errstate(all="ignore"):
        ratios = [
            each[:-1].sum() / each[-1] for each in columns if len(each) == table.rows and each[-1]
        ]
    matches = sum(abs(ratio - 1) <= 1e-3 for ratio in ratios)
    return table.rows > 5 and matches >= max(2, 0.7 * len(ratios))


def _refuse_stray_cells(table: Table) -> None:
    """Among rows that end in a separator, a row with one cell too many has the usual width."""
    last = len(table.columns) - 1
    if table.headings[last] or last == 0:
        return
    filled = np.flatnonzero(pd.notna(table.columns[last]) & (table.columns[last] != ""))
    if 0 < len(filled) < table.rows / 20 and str(table.columns[last][filled[0]]).strip():
        raise InputError(
            f"{table.place(filled[0], last)}: {quoted(table.columns[last][filled[0]])} stands "
            "where the other rows have ended. Remove the extra cell, or name the column."
        )


def _skipped_note(records: Records, skipped: list[int]) -> Note:
    examples = (
        f"{records.line_numbers[index]:,} ({quoted(' '.join(records.cells(index)).strip()[:30])})"
        for index in skipped
    )
    return Note(
        "skipped-lines",
        f"Skipped {counted(len(skipped), records.line_word)} of titles, units, notes or totals "
        f"in {records.source}: {listed(examples, most=4)}.",
    )
