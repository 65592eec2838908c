"""Separates a table's rows from the titles, units, totals and other tables around them."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcabench.arrays import Ints
from pcabench.messages import InputError, Note
from pcabench.tables.cells import UNIT, Kind, count_numbers, kind_of
from pcabench.tables.header import Header, find_header, is_second_axis, known_header
from pcabench.tables.profile import Profile, summary_word
from pcabench.tables.records import Records
from pcabench.tables.table import Hints, Table

_LONGEST_PREAMBLE = 2000
_PREAMBLE_ROWS_WITH_NUMBERS = 10
_MOST_SUSPECTS = 20
_ROWS_TO_JUDGE = 50


class Layout(NamedTuple):
    """Which records are the header and the data, by index."""

    header: Header | None
    body: Ints
    skipped: list[int]
    subheadings: list[int]
    """The skipped rows next to the header that are as wide as the table."""


def find_layout(
    records: Records, profile: Profile, has_header: bool | None, hints: Hints
) -> Layout:
    header = None if has_header is False else known_header(records, profile, hints)
    if profile.numeric:
        header, start = _find_top(records, profile, has_header, hints, header)
    else:
        start = header.index if header else int(np.argmax(records.widths == profile.width))
        # Numbers with units are no header.
        cells = records.cells(start)
        is_worded = has_header is None and count_numbers(cells) <= len(cells) / 2
        if header or has_header or (is_worded and not _recurs_below(records, start)):
            header, start = header or Header(start, cells), start + 1
    if hints.every_row:
        start, end = _all_but_prose(records, profile, header, start)
    else:
        end = _find_bottom(records, profile, start) if profile.numeric else len(records)

    in_body = np.zeros(len(records), dtype=bool)
    in_body[start:end] = True
    # Joined files repeat their header. A data row can equal a short one of numbers, such as 1,2,3.
    if header and (not header.numeric or len(header.cells) >= 8):
        in_body &= ~records.lines.equal_to(header.index)
    for index in np.flatnonzero(in_body & records.irregular(profile.width)).tolist():
        cells = records.cells(index)
        if profile.is_comment(cells):
            in_body[index] = False
        elif not profile.fits(cells):
            raise records.wrong_length(index, profile.filled_width)
    if not in_body.any():
        raise InputError(f"{records.source} has a header but no data rows. Add a row per sample.")
    skipped = [at for at in np.flatnonzero(~in_body).tolist() if not header or at != header.index]
    near = [at for at in skipped if header and header.index < at < start][:10]
    subheadings = [at for at in near if profile.fits(records.cells(at))]
    return Layout(header, np.flatnonzero(in_body), skipped, subheadings)


def _recurs_below(records: Records, index: int) -> bool:
    """Whether most of its cells come again in their own columns, as levels do and names do not."""
    cells, below = records.cells(index), range(index + 1, min(len(records), index + _ROWS_TO_JUDGE))
    # Joined files repeat their header whole.
    others = (records.cells(at) for at in below if records.lines[at] != records.lines[index])
    seen = {place for row in others for place in enumerate(row) if place[1]}
    return len(seen.intersection(enumerate(cells))) > len(cells) / 2


def _all_but_prose(
    records: Records, profile: Profile, header: Header | None, usual_start: int
) -> tuple[int, int]:
    """The start and end of the rows, where each needs an answer, even one without a number."""

    def is_prose(index: int) -> bool:
        cells = records.cells(index)
        if profile.is_comment(cells) or not profile.fits(cells):
            return not profile.is_broken_data(cells)
        filled = [cell for cell in cells if cell]
        return len(cells) > 2 and len(filled) == 1 and filled[0].count(" ") > 1

    def is_subheading(index: int) -> bool:
        cells = records.cells(index)
        if count_numbers(cells):
            return index < usual_start and profile.is_solid(cells)
        words = [cell for cell in cells[:200] if kind_of(cell) is Kind.TEXT]
        if header is None or index > header.index + 2 or index + 1 == len(records):
            return False
        units = sum(bool(UNIT.fullmatch(word)) for word in words)
        numbers_below = count_numbers(records.cells(index + 1))
        return units >= max(len(words) / 2, 1) and numbers_below >= units / 2

    rows = range(header.index + 1 if header else 0, len(records))
    start = next((at for at in rows if not (is_prose(at) or is_subheading(at))), len(records))
    return start, next((at + 1 for at in reversed(rows) if not is_prose(at)), start)


def _find_top(
    records: Records, profile: Profile, has_header: bool | None, hints: Hints, header: Header | None
) -> tuple[Header | None, int]:
    """The header, unless it is given, and the first row of data."""
    top = range(min(len(records), _LONGEST_PREAMBLE))
    solid = (at for at in top if profile.is_solid(records.cells(at)))
    first = next(chain(solid, (at for at in top if profile.is_data(records.cells(at)))), 0)
    if header is None and has_header is not False:
        first = _past_numeric_preamble(records, profile, first, hints.typed)
        header = find_header(records, profile, first, hints, required=has_header is True)

    def belongs(index: int) -> bool:
        cells = records.cells(index)
        is_near = bool(header) or len(cells) >= profile.filled_width / 2 or index == first - 1 == 0
        return profile.could_be_row(cells) or (is_near and profile.is_broken_data(cells))

    if header is None:
        while first > 0 and belongs(first - 1):
            first -= 1
        return None, first
    # A row of wavelengths below a row of names is skipped, as a row of units is.
    first = max(first, header.index + 1)
    is_axis = first < len(records) and profile.is_solid(records.cells(first))
    is_axis = is_axis and is_second_axis(records, profile, first)
    below = first + 1 if is_axis else header.index + 1
    return header, next(filter(belongs, range(below, len(records))), len(records))


def _past_numeric_preamble(
    records: Records, profile: Profile, first: int, wanted: Collection[str]
) -> int:
    """A line such as "Batch,7,Temp,21" passes for data, unless a header follows it."""
    for at in range(first + 1, min(first + _PREAMBLE_ROWS_WITH_NUMBERS, len(records) - 1)):
        if profile.tally(records.cells(at)).texts < len(profile.numeric):
            continue
        names = [cell.casefold() for cell in records.cells(at) if cell]
        set_apart = records.line_numbers[at] > records.line_numbers[at - 1] + 1
        if (
            len(set(names)) == len(names)
            and (set_apart or any(name in wanted for name in names))
            and all(records.lines[at] != records.lines[above] for above in range(first))
            and not any(profile.tally(records.cells(row)).familiar for row in range(first, at + 1))
        ):
            return at + 1
    return first


def _find_bottom(records: Records, profile: Profile, start: int) -> int:
    end, words = len(records), []
    upwards = range(len(records) - 1, start, -1)
    for index in upwards:
        cells = records.cells(index)
        if marked := summary_word(cells, profile):
            word, certain = marked
            if word in words:
                # It is a class, so only prose follows the table.
                rows = (at for at in upwards if profile.could_be_row(records.cells(at)))
                return next(rows, start) + 1
            words.append(word)
            end = index if certain or len(words) > 1 else end
        elif profile.could_be_row(cells) or profile.is_broken_data(cells):
            break
        elif end == index + 1:
            end = index
    return end


def check_for_second_table(
    records: Records, profile: Profile, layout: Layout, table: Table, hints: Hints
) -> list[Note]:
    """Refuses another header among the rows, and warns where it cannot be sure."""
    body = layout.body
    bad_rows = {row for at in profile.numeric[:3] for row in table.parsed(at).bad_rows[:50]}
    for index in (int(body[row]) for row in sorted(bad_rows) if 0 < row < len(body) - 1):
        cells = records.cells(index)
        tally, names = profile.tally(cells), [cell for cell in cells if cell]
        worded = not (tally.numbers or tally.familiar) and len(set(names)) == len(names)
        if hints.recognises(cells) if hints.every_row else worded and tally.texts > 1:
            raise _second_table(records, index)
    after_blanks = np.flatnonzero(np.diff(records.line_numbers) > 1) + 1
    after_blanks = after_blanks[(after_blanks > body[0]) & (after_blanks < body[-1])]
    notes = []
    for index in after_blanks.tolist() if len(after_blanks) <= _MOST_SUSPECTS else []:
        if layout.header and records.lines[index] == records.lines[layout.header.index]:
            message = (
                f"{records.place(index)} repeats the header, and the rows below it were joined to "
                "those above. If they are a second table, save it to its own file."
            )
            notes = [Note("second-table", message, "warning", cleans=True)]
        elif index in body and is_second_axis(records, profile, index):
            raise _second_table(records, index)

    rows = ((at, records.cells(at)) for at in layout.skipped[:2000] if at < body[0])
    block = [at for at, cells in rows if profile.is_broken_data(cells) and count_numbers(cells) > 2]
    if len(block) >= 5:
        message = f"Skipped what looks like another table, from {records.place(block[0])}"
        message += ". Save each to its own file."
        notes.append(Note("second-table", message, "warning", cleans=True))
    return notes


def _second_table(records: Records, index: int) -> InputError:
    return InputError(
        f"{records.place(index)} looks like the header of a second table. Save each table to its "
        "own file, or remove the line."
    )
