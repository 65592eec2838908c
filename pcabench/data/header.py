"""Finds the row of column names, whether it holds words or numbers."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Bools, Floats
from pcabench.data.cells import Kind, any_number, kind_of
from pcabench.data.profile import COMMENT_MARKS, Profile
from pcabench.data.records import Records
from pcabench.errors import InputError

_ROWS_TO_COMPARE = 40
_UNIT = re.compile(
    r"[\[(].*[\])]|.{0,6}[/%\u00b0\u00b5\u00b2\u00b3].{0,6}|[-=:_ ]+|units?|"
    r"[kcmnu]?[mgsl][23]?|in|ft|lbs?|min|hz|pp[mb]|k?pa|deg ?[cf]?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    index: int
    cells: list[str]
    numeric: bool = False


def find_header(
    records: Records, profile: Profile, first_data: int, wanted: Collection[str], *, required: bool
) -> Header | None:
    """`first_data` is the first row of numbers; `wanted` holds the names that the user typed."""
    worded = _worded_header(records, profile, first_data, wanted)
    if worded and not _is_comment(records.cells(worded.index)):
        return worded
    if first_data > 0 and profile.is_broken_data(above := records.cells(first_data - 1)):
        if profile.is_one_short(above) and (required or _is_ordered(_values(above))):
            return Header(first_data - 1, above, numeric=True)
    elif (required and not worded) or _is_numeric_header(records, profile, first_data, wanted):
        return Header(first_data, records.cells(first_data), numeric=True)
    if not worded:
        _refuse_misfit_header(records, profile, first_data)
    return worded


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(COMMENT_MARKS) and cells[0] != "#"


def _uncommented(cells: list[str], profile: Profile) -> list[str]:
    """numpy.savetxt writes its header behind a comment mark."""
    if cells[0] in COMMENT_MARKS:
        return cells if profile.fits(cells) else cells[1:]
    return [cells[0].lstrip("# "), *cells[1:]] if cells[0].startswith("#") else cells


def _worded_header(
    records: Records, profile: Profile, first_data: int, wanted: Collection[str]
) -> Header | None:
    ranked = []
    for index in range(first_data):
        written = records.cells(index)
        cells = _uncommented(written, profile)
        filled = [cell for cell in cells if cell]
        commented = cells != written or _is_comment(written)
        if (
            not (profile.fits(cells) or (profile.is_one_short(cells) and not commented))
            or len(filled) < max(profile.filled_width / 2, min(2, profile.filled_width))
            or profile.is_data(cells)
            or profile.is_broken_data(cells)
        ):
            continue
        blank_lines_below = records.line_numbers[first_data] - records.line_numbers[index] + index
        rank = (
            any(cell.casefold() in wanted for cell in filled),
            sum(bool(_UNIT.fullmatch(cell)) for cell in filled) < len(filled) / 2,
            not commented,
            -blank_lines_below,
            len(set(filled)) > len(filled) / 2,
            len(filled) >= profile.filled_width - 1,
            # A title can split into as many cells as the header, but its cells are phrases.
            not any(cell.endswith(":") or ": " in cell for cell in filled),
            profile.fits(cells),
            -index,
        )
        ranked.append((rank, Header(index, cells)))
    return max(ranked, key=lambda each: each[0])[1] if ranked else None


def _values(cells: list[str]) -> Floats:
    return np.array([any_number(cell) for cell in cells], dtype=np.float64)


def _is_ordered(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return len(steps) >= 2 and bool((steps > 0).all() or (steps < 0).all())


def _is_evenly_spaced(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return _is_ordered(values) and bool(np.allclose(steps, steps[0], rtol=0.02, atol=0))


def _is_numeric_header(
    records: Records, profile: Profile, index: int, wanted: Collection[str]
) -> bool:
    """Whether a first row of numbers, such as wavelengths, names the columns."""
    cells = records.cells(index)
    tally = profile.tally(cells)
    rows = profile.rows[:: max(1, len(profile.rows) // _ROWS_TO_COMPARE)]
    others = [row for row in rows if row != cells and profile.is_solid(row)]
    if tally.familiar or not others:
        return False
    words = [cell for cell in cells if kind_of(cell) is Kind.TEXT]
    if tally.texts > 1 or any(word.casefold() in wanted for word in words):
        return True

    looked_at = profile.numeric[:200]
    values = _values([cells[at] for at in looked_at])
    body = np.array([_values([row[at] for at in looked_at]) for row in others])
    ordered = _is_ordered(values) and np.mean([_is_ordered(row) for row in body]) < 0.1
    even = _is_evenly_spaced(values) and np.mean([_is_evenly_spaced(row) for row in body]) < 0.1
    out_of_place = _out_of_place(values, body).mean() > 0.5
    # A word that no other row has, where the other rows hold labels, numbers or nothing.
    odd_word = tally.texts > 0 or any(
        cells[at] and all(row[at] in seen for row in others[:20])
        for at, seen in profile.recurring.items()
        if at < len(cells) and seen
    )
    if (ordered and len(values) >= 8) or (out_of_place and (_is_ordered(values) or odd_word)):
        return True
    if even and odd_word:
        return True
    if even and values[0] in (0, 1) and values[1] == values[0] + 1:
        raise InputError(
            f"{records.place(index)} counts up from {values[0]:g}, so it could be a header or "
            "data. Give --header or --no-header."
        )
    return False


def _out_of_place(values: Floats, body: Floats) -> Bools:
    """For each column: is the value far outside its range, or whole among fractions?"""
    low, high = np.fmin.reduce(body), np.fmax.reduce(body)
    with np.errstate(invalid="ignore"):
        far = (values < low - (high - low) / 2) | (values > high + (high - low) / 2)
        whole_among_fractions = (values % 1 == 0) & (np.mean(body % 1 == 0, axis=0) < 0.25)
    return np.asarray((far | whole_among_fractions) & (len(body) >= 5))


def _refuse_misfit_header(records: Records, profile: Profile, first_data: int) -> None:
    """A header of another width hints at a wrong separator, so it is not skipped as a title."""
    if first_data == 0 or records.origin != "delimited":
        return
    cells = records.cells(first_data - 1)
    names = sum(map(bool, cells))
    if profile.fits(cells) or profile.is_comment(cells) or profile.is_broken_data(cells):
        return
    if names >= max(3, profile.filled_width / 2):
        raise InputError(
            f"{records.place(first_data - 1)} looks like a header of {names} names, but the rows "
            f"have {profile.filled_width} cells. Mend the header, quote numbers that hold commas, "
            "set --sep, or skip the line with --no-header."
        )
