"""Tells a table's ordinary rows from comments, totals and other statistics."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from pcabench.arrays import Bools, Floats
from pcabench.settings.data import Reading
from pcabench.tables.cells import Kind, distinct_cells, has_digit, kind_of
from pcabench.tables.records import COMMENT_MARKS, usual_width
from pcabench.tables.table import Table

_EDGE_COLUMNS = 200
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")
_NOT_DETECTED = re.compile(r"< ?[a-z.]{2,6}|n\.?d\.?|b[dq]l", re.IGNORECASE)
_MEASURED = re.compile(r"[<>]=? ?[\d.,]+|-?\d*[.,]\d+")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{3,}")
_TOTAL = (
    r"(sub)?totals?|totale|totaal|sums?|summe|somme|gesamt\w*"
    r"|means?|averages?|avg|mittelwert|moyenne"
)
_STEMS = ("tota", "sum", "somme", "gesamt", "mean", "average", "avg", "mittelwert", "moyenne")
_ONLY_A_TOTAL = re.compile(
    rf"((grand|sub|column|overall)[ -]?)?({_TOTAL})\.?( ?[:(].*)?", re.IGNORECASE
)
_MENTIONS_A_TOTAL = re.compile(rf"\b({_TOTAL})\b", re.IGNORECASE)
# These are also names of people and classes, so one alone does not count.
_STATISTIC = re.compile(
    r"((min|max)(imum)?|median|mode|range|count|n|sd|sem?|[cr]s?[vd]|iqr|q[13]|var(iance)?"
    r"|st(an)?d\w*\.? ?\w*|st\.? ?dev\w*)\.? ?\(?%?\)?:?",
    re.IGNORECASE,
)
_COLUMNS_TO_CHECK = 10
_MOST_SUSPECTS = 1000


class Tally(NamedTuple):
    """One row's cells, counted over the numeric columns."""

    numbers: int
    texts: int
    marked_missing: int
    familiar: bool
    """Whether one of its text cells, such as its label, recurs in other rows."""


class Profile:
    """What an ordinary row looks like, judged from a sample."""

    def __init__(self, sample: list[list[str]], reading: Reading) -> None:
        self._reading = reading
        self.width = usual_width(sample)
        self.rows = [cells for cells in sample if len(cells) == self.width]
        # Distinct rows, or a repeated header would make its own words look like labels.
        rows = list({"\0".join(cells): cells for cells in self.rows}.values())
        filled = np.full(self.width, len(rows))
        for cells in rows:
            filled -= np.array(cells, object) == "" if "" in cells else False
        self.busy_columns = int(np.sum(filled > len(rows) / 2))
        # Beyond this width there are only trailing separators.
        self.filled_width = int(np.flatnonzero(filled).max(initial=0)) + 1
        every = range(self.width)
        self.columns = sorted({*every[:_EDGE_COLUMNS], *every[-_EDGE_COLUMNS:]})
        """Those that rows are judged by."""
        self.numeric: list[int] = []
        self.coded: list[int] = []
        """Numeric columns whose cells a float would not keep, such as 007."""
        self.recurring: dict[int, set[str]] = {}
        for at in self.columns:
            counts, kinds = Counter(row[at] for row in rows), Counter[Kind]()
            for cell, count in counts.items():
                kinds[self.kind(cell)] += count
            if kinds[Kind.NUMBER] >= max(kinds[Kind.TEXT], 1):
                self.numeric.append(at)
                self.coded += [at] if any(map(_CODE.fullmatch, counts)) else []
            else:
                self.recurring[at] = {cell for cell in counts if cell and counts[cell] > 1}

    def kind(self, cell: str) -> Kind:
        kind = kind_of(cell if self._reading.below_limit == "error" else cell.lstrip("< "))
        is_absent = cell in self._reading.na or _NOT_DETECTED.fullmatch(cell)
        return Kind.MISSING if kind is Kind.TEXT and is_absent else kind

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.filled_width and not any(cells[self.width :])

    def is_one_short(self, cells: list[str]) -> bool:
        filled = next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)
        return filled == self.filled_width - 1 > 1 and len(cells) in (filled, self.width - 1)

    def tally(self, cells: list[str]) -> Tally:
        """How many of a row's cells in the numeric columns are numbers, text or missing."""
        kinds = [self.kind(cells[at]) for at in self.numeric if at < len(cells) and cells[at]]
        familiar = any(at < len(cells) and cells[at] in seen for at, seen in self.recurring.items())
        numbers, texts, missing = map(kinds.count, (Kind.NUMBER, Kind.TEXT, Kind.MISSING))
        return Tally(numbers, texts, missing, familiar)

    def is_comment(self, cells: list[str]) -> bool:
        if not cells[0].startswith(COMMENT_MARKS) or kind_of(cells[0]) is Kind.MISSING:
            return False
        if _SPREADSHEET_ERROR.fullmatch(cells[0]) and self.tally(cells).numbers:
            return False
        # "#12" in a column of names is a name.
        return 0 in self.numeric or not (self.fits(cells) and self.tally(cells).numbers)

    def is_data(self, cells: list[str]) -> bool:
        if not self.fits(cells) or self.is_comment(cells):
            return False
        tally = self.tally(cells)
        if tally.texts == 0:
            return bool(tally.numbers or tally.marked_missing or tally.familiar)
        return tally.numbers > tally.texts or (tally.numbers > 0 and tally.familiar)

    def could_be_row(self, cells: list[str]) -> bool:
        """Whether it is data, even if most cells are bad. That is never skipped as prose."""
        if not self.fits(cells) or self.is_comment(cells):
            return False
        tally = self.tally(cells)
        full = tally.numbers + tally.texts + tally.marked_missing >= max(len(self.numeric) * 0.7, 3)
        judged = [cells[at] for at in self.numeric if at < len(cells)]
        has_digits = tally.numbers > 0 and all(map(has_digit, judged))
        measured = has_digits or any(map(_MEASURED.fullmatch, judged))
        return self.is_data(cells) or tally.familiar or (full and measured)

    def is_solid(self, cells: list[str]) -> bool:
        """Whether it is surely data, unlike a preamble line such as "Samples,150,,,"."""
        return self.is_data(cells) and self.tally(cells).numbers > len(self.numeric) / 2

    def is_broken_data(self, cells: list[str]) -> bool:
        """Whether it is a data row of the wrong length. That is never skipped as prose."""
        if self.fits(cells) or self.is_comment(cells):
            return False
        kinds = [kind_of(cell) for cell in cells[: 2 * _EDGE_COLUMNS]]
        numbers = kinds.count(Kind.NUMBER)
        return numbers > kinds.count(Kind.TEXT) or (numbers > 0 and self.tally(cells).familiar)


def is_total(cell: str) -> bool:
    return bool(_ONLY_A_TOTAL.fullmatch(cell))


def summary_word(cells: list[str], profile: Profile) -> tuple[str, bool] | None:
    """The word that marks a row as a summary, and whether it does so beyond doubt."""
    if profile.tally(cells).familiar:
        return None
    judged = {at: cells[at] for at in profile.columns if at < len(cells)}
    for at, cell in judged.items():
        among_numbers = at not in profile.recurring
        if is_total(cell) or (among_numbers and _MENTIONS_A_TOTAL.search(cell)):
            return cell, True
    return next(((cell, False) for cell in judged.values() if _STATISTIC.fullmatch(cell)), None)


def computed_rows(table: Table, profile: Profile) -> Bools:
    """Rows that sum or average others: subtotals anywhere, and a last row with no label."""
    named = np.zeros(table.rows, dtype=bool)
    for at in (at for at in table.written if len(table.parsed(at).bad_rows)):
        codes, distinct = table.parsed(at).distinct or distinct_cells(table.written[at])
        # Far quicker than the pattern, on a long column of names.
        everything = " ".join(map(str, distinct)).lower()
        if any(stem in everything for stem in _STEMS):
            mentions = [bool(_MENTIONS_A_TOTAL.search(str(each))) for each in distinct]
            named |= np.array(mentions)[codes]
    if named.sum() > min(_MOST_SUSPECTS, table.rows / 3):
        named[:] = False
    found = np.zeros(table.rows, dtype=bool)
    columns = [table.values[:, at] for at in profile.numeric[:_COLUMNS_TO_CHECK]]
    if not columns or table.rows < 6:
        return found

    if named.any():
        values = np.column_stack(columns)
        plain, run_start = values[~named], 0
        for row in np.flatnonzero(named).tolist():
            parts = values[run_start:row], plain
            found[row] = any(_summarises(values[row], rows, means=True) for rows in parts)
            run_start = row + 1
    # A centre point of a designed experiment is a mean too, so a mean needs its label left blank.
    labels = [table.written[at] for at in profile.recurring if at < profile.filled_width]
    blank = [not str(each[-1]).strip() and str(each[0]).strip() for each in labels]
    last = np.array([column[-1] for column in columns])
    # A sum exceeds its parts, which spares most tables the pass over every row.
    stands_out = sum(abs(each[-1]) > np.fmax.reduce(each[:-1][:1000]) for each in columns)
    if not named[-1] and (any(blank) or stands_out):
        others = np.array([column[:-1] for column in columns]).T
        others = others[~named[:-1]] if named.any() else others
        found[-1] = _summarises(last, others, means=any(blank))
    return found


def _summarises(row: Floats, rows: Floats, *, means: bool) -> bool:
    usable = np.isfinite(row) & (row != 0)
    if len(rows) < 2 or not usable.any():
        return False
    with np.errstate(all="ignore"):
        totals = np.nansum(rows, axis=0)
        # In a column of 0 and 1, a plain 1 can equal the sum of the rest.
        agree = (np.abs(totals / row - 1) <= 1e-3) & (np.abs(row) > np.fmax.reduce(rows))
        if means:
            spread = np.fmax.reduce(rows) - np.fmin.reduce(rows)
            agree |= np.abs(totals / np.isfinite(rows).sum(axis=0) - row) <= 0.015 * spread
    return bool(agree[usable].sum() >= max(min(2, len(row)), 0.7 * usable.sum()))
