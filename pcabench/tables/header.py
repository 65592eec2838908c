"""Finds the row of column names, whether it holds words or numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Bools, Floats
from pcabench.messages import InputError
from pcabench.tables.cells import UNIT, Kind, any_number, has_digit, kind_of
from pcabench.tables.profile import Profile
from pcabench.tables.records import COMMENT_MARKS, Records
from pcabench.tables.table import Hints

_ROWS_TO_COMPARE = 40
_LEAST_POINTS_OF_AN_AXIS = 12
_CELLS_TO_SEARCH = 20_000


@dataclass(frozen=True)
class Header:
    """The record that names the columns."""

    index: int
    cells: list[str]
    numeric: bool = False

    @property
    def is_axis(self) -> bool:
        """Whether it holds so many numbers in order, as wavelengths are, that no doubt is left."""
        values = _values(self.cells[:200])
        return bool(np.isfinite(values).sum() >= _LEAST_POINTS_OF_AN_AXIS and _direction(values))


def find_header(
    records: Records, profile: Profile, first_data: int, hints: Hints, *, required: bool
) -> Header | None:
    """The header above or at `first_data`, which is the first row of numbers."""
    wanted = hints.typed
    worded = _worded_header(records, profile, first_data, wanted)
    if hints.every_row and not hints.known and not required:
        return worded
    if worded and not _is_comment(records.cells(worded.index)):
        cells = records.cells(first_data)
        typed_here = _holds_name(cells, wanted) and not _holds_name(worded.cells, wanted)
        is_header = typed_here and not profile.tally(cells).familiar
        return Header(first_data, cells, numeric=True) if is_header else worded
    if first_data > 0 and profile.is_broken_data(above := records.cells(first_data - 1)):
        if profile.is_one_short(above) and (required or _direction(_values(above[:200]))):
            return Header(first_data - 1, above, numeric=True)
    elif (required and not worded) or _is_numeric_header(records, profile, first_data, hints):
        return Header(first_data, records.cells(first_data), numeric=True)
    if not worded:
        _refuse_misfit_header(records, profile, first_data)
    return worded


def known_header(records: Records, profile: Profile, hints: Hints) -> Header | None:
    """The row that has the training table's names."""
    within = _CELLS_TO_SEARCH // profile.width + 10
    for index in range(min(len(records), within) if hints.known else 0):
        if hints.recognises(cells := _uncommented(records.cells(index), profile)):
            fits = profile.fits(cells) or profile.is_one_short(cells)
            return Header(index, cells) if fits else None
    return None


def _holds_name(cells: list[str], wanted: frozenset[str]) -> bool:
    named = (cell for cell in cells if cell.casefold() in wanted)
    return bool(wanted) and any(kind_of(cell) is Kind.TEXT for cell in named)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(COMMENT_MARKS) and cells[0] != "#"


def _uncommented(cells: list[str], profile: Profile) -> list[str]:
    """The cells without the comment mark that numpy.savetxt puts before a header."""
    if cells[0] in COMMENT_MARKS:
        return cells if profile.fits(cells) else cells[1:]
    return [cells[0].lstrip("# "), *cells[1:]] if cells[0].startswith("#") else cells


def _worded_header(
    records: Records, profile: Profile, first_data: int, wanted: frozenset[str]
) -> Header | None:
    ranked = []
    for index in range(first_data):
        written = records.cells(index)
        cells = _uncommented(written, profile)
        filled = [cell for cell in cells if cell]
        commented = cells != written or _is_comment(written)
        if (
            not (profile.fits(cells) or (profile.is_one_short(cells) and not commented))
            or len(filled) < max(profile.busy_columns / 2, min(2, profile.busy_columns))
            or profile.is_data(cells)
            or profile.is_broken_data(cells)
        ):
            continue
        blank_lines_below = records.line_numbers[first_data] - records.line_numbers[index] + index
        rank = (
            not wanted.isdisjoint(map(str.casefold, filled)),
            sum(bool(UNIT.fullmatch(cell)) for cell in filled[:200]) < len(filled[:200]) / 2,
            not commented,
            -blank_lines_below,
            len(set(filled)) > len(filled) / 2,
            len(filled) >= profile.busy_columns - 1,
            # A title can split into as many cells as the header, but its cells are phrases.
            not any(cell.endswith(":") or ": " in cell for cell in filled[:200]),
            profile.fits(cells),
            -index,
        )
        ranked.append((rank, Header(index, cells)))
    return max(ranked, key=lambda each: each[0])[1] if ranked else None


def _values(cells: list[str]) -> Floats:
    return np.array([any_number(cell) for cell in cells], dtype=np.float64)


def _direction(values: Floats) -> int:
    """1 if the values only rise, -1 if they only fall, else 0."""
    steps = np.diff(values[np.isfinite(values)])
    return int((steps > 0).all()) - int((steps < 0).all()) if len(steps) >= 2 else 0


def _is_evenly_spaced(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    return bool(_direction(values) and np.allclose(steps, steps[0], rtol=0.02, atol=0))


def _is_numeric_header(records: Records, profile: Profile, index: int, hints: Hints) -> bool:
    """Whether a first row of numbers, such as wavelengths or years, names the columns."""
    cells = records.cells(index)
    if not (others := _other_rows(profile, cells)):
        return False
    texts = profile.tally(cells).texts
    if texts > 1 or _holds_name(cells, hints.typed):
        return True
    # A word that no other row has, where the other rows hold labels or numbers.
    odd_word = texts > 0 or any(
        cells[at] and all(row[at] in seen for row in others[:20])
        for at, seen in profile.recurring.items()
        if at < len(cells) and seen
    )
    values, body = _looked_at(profile, cells, others)
    out_of_place = np.mean(_far_outside(values, body) | _whole_among_fractions(values, body)) > 0.5
    consecutive = len(values) > 1 and np.all(np.diff(values) == 1)
    even = _alone(_is_evenly_spaced, values, body)
    stands_out = out_of_place and (_direction(values) or consecutive or odd_word)
    if (_alone(_direction, values, body) and len(values) >= 8) or stands_out or (even and odd_word):
        return True
    if consecutive and even and np.all(values % 1 == 0):
        sign = f"counts up from {values[0]:g}"
    elif _could_number_samples(values, body, _has_odd_name(profile, cells, others)):
        sign = "holds whole numbers unlike the rows below"
    else:
        return False
    doubt = "so it could be a header or data. Give --header or --no-header."
    raise InputError(f"{records.place(index)} {sign}, {doubt}")


def is_second_axis(records: Records, profile: Profile, index: int) -> bool:
    """Whether a row of numbers below the first is, beyond doubt, no row of data."""
    cells = records.cells(index)
    if not (others := _other_rows(profile, cells, records.cells(index - 1))):
        return False
    values, body = _looked_at(profile, cells, others)
    is_far = _alone(_direction, values, body) and _far_outside(values, body).mean() > 0.5
    return bool(is_far or (_alone(_is_evenly_spaced, values, body) and len(values) >= 8))


def _alone(trait: Callable[[Floats], int], values: Floats, body: Floats) -> bool:
    """Whether the values have this trait, and hardly any row of the body has it alike."""
    own = trait(values)
    return bool(own and np.mean([trait(row) == own for row in body]) < 0.1)


def _could_number_samples(values: Floats, body: Floats, odd_name: bool) -> bool:
    """Whether these are serial numbers out of order: distinct, whole, and close together."""
    if len(values) < (4 if odd_name else 8) or len(body) < 5:
        return False
    rows = np.sort(np.nan_to_num(np.vstack([values, body]), nan=0.5, posinf=0.5, neginf=0.5))
    serial = (rows == np.floor(rows)).all(axis=1) & (rows[:, 1:] > rows[:, :-1]).all(axis=1)
    spans = rows[:, -1] / 2 - rows[:, 0] / 2
    unbroken = serial & (spans == (len(values) - 1) / 2)
    if not serial[0] or unbroken[1:].any():
        return False
    stands_out = spans[0] < spans[1:].min() / 5 or not serial[1:].any()
    return bool(unbroken[0] or (odd_name and stands_out))


def _has_odd_name(profile: Profile, cells: list[str], others: list[list[str]]) -> bool:
    """Whether it has a plain word, where every other row has a name with a digit in it."""
    plain = (at for at in profile.recurring if at < len(cells) and not has_digit(cells[at]))
    return any(all(has_digit(row[at]) for row in others) for at in plain)


def _other_rows(profile: Profile, cells: list[str], *beside: list[str]) -> list[list[str]]:
    """Rows of data to compare `cells` with; empty if it shares a label with them."""
    rows = profile.rows[:: max(1, len(profile.rows) // _ROWS_TO_COMPARE)]
    rows = [] if profile.tally(cells).familiar else rows
    return [row for row in rows if row not in (cells, *beside) and profile.is_solid(row)]


def _looked_at(
    profile: Profile, cells: list[str], others: list[list[str]]
) -> tuple[Floats, Floats]:
    columns = [at for at in profile.numeric[:200] if at < len(cells)]
    values, *body = (_values([row[at] for at in columns]) for row in [cells, *others])
    return values, np.array(body)


def _far_outside(values: Floats, body: Floats) -> Bools:
    low, high = np.fmin.reduce(body), np.fmax.reduce(body)
    far = (values < low - (high - low) / 2) | (values > high + (high - low) / 2)
    return np.asarray(far & (len(body) >= 5))


def _whole_among_fractions(values: Floats, body: Floats) -> Bools:
    are_fractions = np.mean(body % 1 == 0, axis=0) < 0.25
    return np.asarray((values % 1 == 0) & are_fractions & (len(body) >= 5))


def _refuse_misfit_header(records: Records, profile: Profile, first_data: int) -> None:
    """Refuse a header of another width, which hints at a wrong separator and is no title."""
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
