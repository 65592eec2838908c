"""Separates a table's rows from the titles, units, comments and totals around them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Ints
from pcabench.data.header import Header, find_header
from pcabench.data.profile import Profile
from pcabench.data.records import Records
from pcabench.errors import InputError
from pcabench.notes import counted

_LONGEST_PREAMBLE = 2000
_TOTAL = re.compile(
    r"((grand|sub|column) ?)?(totals?|totale|totaal|sums?|summe|somme|gesamt|means?|averages?|avg"
    r"|mittelwert|moyenne)\b.{0,20}",
    re.IGNORECASE,
)
# These are also names of people and classes, so they count only beside a total.
_STATISTIC = re.compile(
    r"(min|max)(imum)?|median|count|n|sd|se|std\w*|st\.? ?dev\w*|var(iance)?", re.I
)


@dataclass(frozen=True)
class Layout:
    header: Header | None
    body: Ints
    skipped: list[int]


def find_layout(
    records: Records, profile: Profile, has_header: bool | None, wanted: Collection[str]
) -> Layout:
    if profile.numeric:
        header, start = _find_top(records, profile, has_header, wanted)
        end = _find_bottom(records, profile, start)
    else:
        start, end, header = int(np.argmax(records.widths == profile.width)), len(records), None
        if has_header is not False:
            header, start = Header(start, records.cells(start)), start + 1

    in_body = np.zeros(len(records), dtype=bool)
    in_body[start:end] = True
    # Only these rows can be comments, misfits or a header that joined files repeat.
    doubtful = (records.widths != profile.width) | np.isin(records.first_bytes(), list(b"#%/"))
    repeated = records.raw(header.index) if header and not header.numeric else b""
    doubtful |= records.ends - records.starts == len(repeated)
    for index in np.flatnonzero(in_body & doubtful).tolist():
        cells = records.cells(index)
        if profile.is_comment(cells) or records.raw(index) == repeated:
            in_body[index] = False
        elif not profile.fits(cells):
            raise _wrong_length(records, index, len(cells), profile.filled_width)
    if not in_body.any():
        raise InputError(f"{records.source} has a header but no data rows. Add a row per sample.")
    skipped = [at for at in np.flatnonzero(~in_body).tolist() if not header or at != header.index]
    return Layout(header, np.flatnonzero(in_body), skipped)


def _wrong_length(records: Records, index: int, found: int, expected: int) -> InputError:
    fix = (
        "Complete the row (write NA for a missing cell), or remove it."
        if found < expected
        else "Quote any cell that holds the separator, or set --sep."
    )
    return InputError(
        f"{records.place(index)} has {counted(found, 'cell')}, but the other rows have "
        f"{expected:,}. {fix}"
    )


def _find_top(
    records: Records, profile: Profile, has_header: bool | None, wanted: Collection[str]
) -> tuple[Header | None, int]:
    top = range(min(len(records), _LONGEST_PREAMBLE))
    first = next((at for at in top if profile.is_solid(records.cells(at))), None)
    if first is None:
        first = next((at for at in top if profile.is_data(records.cells(at))), 0)
    header = None
    if has_header is not False:
        header = find_header(records, profile, first, wanted, required=has_header is True)

    def belongs(index: int) -> bool:
        cells = records.cells(index)
        broken = profile.is_broken_data(cells)
        return profile.is_data(cells) or (
            broken
            and (
                header is not None
                or len(cells) >= profile.filled_width / 2
                or index == first - 1 == 0
            )
        )

    if header is None:
        while first > 0 and belongs(first - 1):
            first -= 1
        return None, first
    return header, next(filter(belongs, range(header.index + 1, len(records))), len(records))


def _find_bottom(records: Records, profile: Profile, start: int) -> int:
    end, beside_total = len(records), False
    for index in range(len(records) - 1, start, -1):
        cells = records.cells(index)
        words = [cell for at, cell in enumerate(cells) if cell not in profile.recurring.get(at, ())]
        if any(map(_TOTAL.fullmatch, words)) and not profile.tally(cells).familiar:
            end, beside_total = index, True
        elif any(map(_STATISTIC.fullmatch, words)) and not profile.tally(cells).familiar:
            end = index if beside_total else end
        elif profile.is_data(cells) or profile.is_broken_data(cells):
            break
        elif end == index + 1:
            end = index
    return end
