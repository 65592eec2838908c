"""The names and colours of the rows that plots show. The explorer and the figures share them."""

import math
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


class Amounts(NamedTuple):
    """A column of numbers."""

    title: str
    values: list[float | None]


def colourings(record: Record) -> list[Levels | Amounts]:
    """The ways to colour the rows, the default first: --color, the target, or what is tracked."""
    rows, data = record.shown_rows, record.data
    found: list[Levels | Amounts] = []
    if rows.colors:
        found.append(by_content(data.color_name or "Colour", rows.colors))
    elif record.associations and not record.selection:
        tracked = max(record.associations, key=lambda each: each.share).variable
        found += [by_variable(rows, tracked)] if tracked in rows.variables else []
    if rows.labels:
        found.append(Levels(data.target or "target", data.class_names, rows.labels))
    elif rows.values and any(each is not None for each in rows.values):
        found.append(Amounts(data.target or "target", rows.values))
    if rows.groups:
        title = named(data.group_name or record.settings.group, "Group")
        found.append(by_content(title, rows.groups, amounts=False))
    # The --color column may be the target or the group.
    return list({each.title: each for each in found}.values())


def total_rows(record: Record) -> int:
    """The rows of both files, of which the shown ones may be a sample."""
    return record.data.rows + (record.data.test_rows or 0)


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
