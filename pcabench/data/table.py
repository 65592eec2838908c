"""A table as it was read: named columns that have no role yet."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from pcabench.arrays import Bools, Cells, Floats, Ints
from pcabench.data.cells import MISSING, any_number, detect_decimal, parse_number, shared_unit
from pcabench.errors import InputError
from pcabench.notes import Note, counted, listed, quoted, suggestion


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. NaN stands for gaps and for cells that are no number."""

    values: Floats
    bad_rows: Ints
    is_text: bool
    unit: str = ""
    """Dropped from the end of the cells."""

    @cached_property
    def present(self) -> Floats:
        # NaN spreads into the maximum, which is quicker to take than a mask.
        return self.values[~np.isnan(self.values)] if np.isnan(self.values.max()) else self.values


@dataclass
class Table:
    source: str
    headings: list[str]
    """As written; empty where a column has no name."""
    columns: list[Cells]
    """Numeric arrays, or object arrays of text and numbers."""
    line_numbers: Ints
    line_word: str = "row"
    decimal: str = "."
    notes: list[Note] = field(default_factory=list)
    label_column: int | None = None
    """Set where the format itself says which column is the label."""
    sha256: str = ""
    extra_missing: Collection[str] = ()
    _numbers: dict[int, Numbers] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rename(self.headings)

    def rename(self, headings: Sequence[str]) -> None:
        """Give every column a distinct name."""
        self.headings = [heading.strip() for heading in headings]
        self.names: list[str] = []
        self._positions: dict[str, list[int]] = {}
        taken = set(self.headings)
        seen: Counter[str] = Counter()
        for index, heading in enumerate(self.headings):
            name = base = heading or f"column {index + 1}"
            while name in seen or (name != heading and name in taken):
                seen[base] = max(seen[base], 1) + 1
                name = f"{base} ({seen[base]})"
            seen[name] += 1
            self.names.append(name)
            for spelling in {name.casefold(), (heading or name).casefold()}:
                self._positions.setdefault(spelling, []).append(index)

    def keep_rows(self, kept: Bools) -> None:
        self.columns = [column[kept] for column in self.columns]
        self.line_numbers = self.line_numbers[kept]
        self._numbers.clear()

    def use_missing_words(self, words: Collection[str]) -> None:
        if words:
            self.extra_missing = words
            self._numbers.clear()

    @property
    def has_header(self) -> bool:
        return any(self.headings)

    @property
    def rows(self) -> int:
        return len(self.line_numbers)

    def place(self, row: int, column: int) -> str:
        line = f"{self.line_word} {self.line_numbers[row]:,}"
        return f"{self.source}, {line}, column {self.label(column)}"

    def label(self, column: int) -> str:
        """How a message refers to a column: by its name, or else by its position."""
        return quoted(self.names[column]) if self.headings[column] else str(column + 1)

    def matches(self, name: str) -> list[int]:
        """The columns of this name. Case counts only where it tells two of them apart."""
        found = self._positions.get(name.strip().casefold(), [])
        return [at for at in found if name.strip() in (self.headings[at], self.names[at])] or found

    def find(self, name: str, flag: str) -> int:
        """Look up a name, or else a position from 1."""
        found = self.matches(name)
        if len(found) > 1:
            positions = listed((str(at + 1) for at in found), joiner="or")
            raise InputError(
                f"{flag}: {self.source} has {len(found)} columns named {quoted(name)}. "
                f"Give the position instead: {positions}."
            )
        if found:
            return found[0]
        if name.isascii() and name.isdigit() and 1 <= float(name) <= len(self.names):
            return int(name) - 1
        known = (
            f"Its columns are {listed(map(quoted, self.names), most=12)}."
            if self.has_header
            else f"It has {counted(len(self.names), 'column')} and no header; give a position."
        )
        hint = suggestion(name, self.names[:2000]) if self.has_header else ""
        raise InputError(f"{flag}: {self.source} has no column {quoted(name)}.{hint} {known}")

    def find_all(self, names: Sequence[str], flag: str) -> list[int]:
        """Like `find`, but also takes ranges of positions such as 2-5."""
        found: list[int] = []
        for name in names:
            first, dash, last = name.partition("-")
            is_range = dash and name.isascii() and first.isdigit() and last.isdigit()
            if (
                is_range
                and not self.matches(name)
                and self.find(first, flag) <= self.find(last, flag)
            ):
                found += range(self.find(first, flag), self.find(last, flag) + 1)
            else:
                found.append(self.find(name, flag))
        return list(dict.fromkeys(found))

    def numbers(self, column: int) -> Numbers:
        if column not in self._numbers:
            self._numbers[column] = self._read_numbers(self.columns[column])
        return self._numbers[column]

    def _read_numbers(self, cells: Cells) -> Numbers:
        if cells.dtype == object:
            numbers = self._parse_cells(cells)
        else:
            numbers = Numbers(cells.astype(np.float64, copy=False), np.empty(0, int), is_text=False)
        if not self.extra_missing:
            return numbers
        codes = np.array([any_number(word) for word in self.extra_missing], float)
        return replace(
            numbers, values=np.where(np.isin(numbers.values, codes), np.nan, numbers.values)
        )

    def _parse_cells(self, cells: Cells) -> Numbers:
        codes, distinct = distinct_cells(cells)
        missing = MISSING | {word.lower() for word in self.extra_missing}
        values = np.array([np.nan if isinstance(cell, str) else cell for cell in distinct], float)
        texts = {
            at: cell.strip()
            for at, cell in enumerate(distinct)
            if isinstance(cell, str) and cell.strip().lower() not in missing
        }
        decimal = self.decimal
        if unit := shared_unit(list(islice(texts.values(), 200))) if np.isnan(values).all() else "":
            texts = {at: text.removesuffix(unit).strip() for at, text in texts.items()}
            # These cells looked like words, so they had no say in the table's decimal mark.
            with suppress(InputError):
                decimal = detect_decimal("", texts.values(), point_is_usual=False) or decimal

        bad, wordy = np.zeros((2, len(distinct)), dtype=bool)
        for at, text in texts.items():
            if (number := parse_number(text, decimal)) is not None:
                values[at] = number
            else:
                # "<0.05", or a number with the other decimal mark, is a bad number, not a word.
                bad[at], wordy[at] = True, any_number(text.strip("<>=~ ")) is None
        filled = np.sum((bad | ~np.isnan(values))[codes])
        return Numbers(
            values[codes], np.flatnonzero(bad[codes]), bool(wordy[codes].sum() > filled / 2), unit
        )


def distinct_cells(cells: Cells) -> tuple[Ints, list[Any]]:
    """Each row's index into the distinct values. An absent value becomes ""."""
    codes, distinct = pd.factorize(cells)
    values = [str(each) if isinstance(each, bool) else each for each in distinct.tolist()]
    return np.where(codes < 0, len(values), codes), [*values, ""]
