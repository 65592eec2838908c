"""A table as it was read: named columns that have no role yet."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pcabench.arrays import Cells, Floats, Ints
from pcabench.data.cells import MISSING, any_number, parse_number
from pcabench.errors import InputError
from pcabench.notes import Note, counted, listed, quoted, suggestion


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. NaN stands for gaps and for cells that are no number."""

    values: Floats
    bad_rows: Ints
    is_text: bool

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

    def use_missing_words(self, words: Collection[str]) -> None:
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
        if cells.dtype != object:
            values, bad_rows, is_text = (
                cells.astype(np.float64, copy=False),
                np.empty(0, int),
                False,
            )
        else:
            codes, distinct = distinct_cells(cells)
            missing = MISSING | {word.lower() for word in self.extra_missing}
            parsed = [
                parse_number(cell.strip(), self.decimal) if isinstance(cell, str) else float(cell)
                for cell in distinct
            ]
            bad = np.array(
                [
                    number is None and cell.strip().lower() not in missing
                    for cell, number in zip(distinct, parsed, strict=True)
                ]
            )
            # "<0.05", or a number with the other decimal mark, is a bad number rather than a word.
            wordy = np.array(
                [
                    flawed and any_number(cell.strip("<>=~ ")) is None
                    for cell, flawed in zip(distinct, bad, strict=True)
                ]
            )
            values, bad_rows = np.array(parsed, dtype=np.float64)[codes], np.flatnonzero(bad[codes])
            is_text = bool(wordy[codes].sum() > (np.sum(~np.isnan(values)) + len(bad_rows)) / 2)
        codes_for_missing = [any_number(word) for word in self.extra_missing]
        if codes_for_missing:
            values = np.where(np.isin(values, np.array(codes_for_missing, float)), np.nan, values)
        return Numbers(values, bad_rows, is_text)


def distinct_cells(cells: Cells) -> tuple[Ints, list[Any]]:
    """Each row's index into the distinct values. An absent value becomes ""."""
    codes, distinct = pd.factorize(cells)
    values = [str(each) if isinstance(each, bool) else each for each in distinct.tolist()]
    return np.where(codes < 0, len(values), codes), [*values, ""]
