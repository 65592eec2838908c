"""The rows that plots show, with their names and colours. The explorer and the figures share it."""

import math
from collections import Counter
from typing import NamedTuple

from pcabench.explain.outliers import RowDiagnostics
from pcabench.study.record import Record
from pcabench.tables.cells import plain_number

# Okabe and Ito's colours, and Paul Tol's muted set: both safe for colour-blind readers.
FEW_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
MANY_COLOURS: tuple[str, ...] = ("#332288", "#DDCC77", "#117733", "#CC6677", "#88CCEE")
MANY_COLOURS += ("#882255", "#44AA99", "#999933", "#AA4499", "#555555")
MOST_LEGEND_LEVELS = 30


def palette(count: int) -> list[str]:
    colours = FEW_COLOURS if count <= len(FEW_COLOURS) else MANY_COLOURS
    return [colours[at % len(colours)] for at in range(count)]


class Levels(NamedTuple):
    """A column of categories."""

    title: str
    names: list[str]
    codes: list[int]
    """For each row, an index into the names."""

    def commonest(self) -> list[int]:
        """The codes that a legend has room for, in their order."""
        return sorted(code for code, _ in Counter(self.codes).most_common(MOST_LEGEND_LEVELS))


class Amounts(NamedTuple):
    """A column of numbers."""

    title: str
    values: list[float | None]


class Points(NamedTuple):
    """The rows that are plotted, which may be a sample, and the ways to colour them."""

    rows: RowDiagnostics
    total: int
    """The rows of which these may be a sample."""
    colourings: list[Levels | Amounts]
    """The default comes first: --color, the target, or the variable that the components track."""

    @classmethod
    def of(cls, record: Record) -> "Points":
        rows, data = record.shown_rows, record.data
        colourings: list[Levels | Amounts] = []
        if rows.colors:
            colourings.append(by_content(data.color_name or "Colour", rows.colors))
        elif record.associations and not record.selection:
            tracked = max(record.associations, key=lambda each: each.share).variable
            colourings += [by_variable(rows, tracked)] if tracked in rows.variables else []
        if rows.labels:
            colourings.append(Levels(data.target or "target", data.class_names, rows.labels))
        elif rows.values and any(each is not None for each in rows.values):
            colourings.append(Amounts(data.target or "target", rows.values))
        if rows.groups:
            title = named(data.group_name or record.settings.group, "Group")
            colourings.append(by_content(title, rows.groups, amounts=False))
        # The --color column may be the target or the group.
        distinct = {each.title: each for each in colourings}
        return cls(rows, data.rows + (data.test_rows or 0), list(distinct.values()))

    @property
    def is_sample(self) -> bool:
        return len(self.rows.rows) < self.total

    def place(self, at: int) -> str:
        """Where the row stands in the user's files."""
        return row_words(self.rows.rows[at], in_test_file=self.rows.in_test_file[at])

    def positions(self, *, in_test_file: bool) -> dict[int, int]:
        """Each shown row of one file: from its number there to its index here."""
        files = self.rows.in_test_file
        return {row: at for at, row in enumerate(self.rows.rows) if files[at] == in_test_file}


def row_words(number: int, *, in_test_file: bool) -> str:
    return f"test row {number:,}" if in_test_file else f"row {number:,}"


def named(column: str | None, otherwise: str) -> str:
    """The column's name, or `otherwise` if it is known only by its position."""
    return column if column and not column.removeprefix("column ").isdecimal() else otherwise


def by_variable(rows: RowDiagnostics, name: str) -> Levels | Amounts:
    cells = rows.variables[name]
    return by_content(name, [f"{x:.15g}" if isinstance(x, float) else x or "" for x in cells])


def by_content(title: str, cells: list[str], *, amounts: bool = True) -> Levels | Amounts:
    """The cells as amounts if they are numbers, and more than codes would be; else as levels."""
    numbers = {x: number for x in set(cells) if math.isfinite(number := plain_number(x, "."))}
    names = sorted(set(cells), key=lambda cell: (numbers.get(cell, math.inf), cell))
    # One word among the numbers stands for the missing cells.
    if amounts and len(numbers) > len(MANY_COLOURS) and len(names) - len(numbers) <= 1:
        return Amounts(title, list(map(numbers.get, cells)))
    codes = {name: code for code, name in enumerate(names)}
    return Levels(title, [name or "(empty)" for name in names], [codes[cell] for cell in cells])
