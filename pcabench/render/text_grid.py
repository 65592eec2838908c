"""Lays a Grid out in a terminal, with inline bars, in as many panels as its width needs."""

import textwrap
from collections.abc import Iterator
from itertools import groupby, pairwise

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from pcabench.notes import printable
from pcabench.render.grid import Cell, Column, Grid

_EIGHTHS = " \u258f\u258e\u258d\u258c\u258b\u258a\u2589"
_SHORTEST_BAR, _LONGEST_BAR = 3, 16


def print_paragraph(console: Console, text: str, style: str = "", indent: str = "") -> None:
    lines = textwrap.wrap(
        printable(text), max(console.width, 20), subsequent_indent=indent, break_on_hyphens=False
    )
    console.print(Text("\n".join(lines), style), soft_wrap=True)


def print_grid(console: Console, grid: Grid) -> None:
    print_paragraph(console, grid.title, "bold")
    for number, panel in enumerate(_panels(grid, console.width)):
        if number:
            console.print()
        console.print(Text("\n").join(_Panel(grid, panel, console).lines()), soft_wrap=True)
    captions = [" ".join([*grid.captions[:1], grid.bar_caption]), *grid.captions[1:]]
    for caption in filter(str.strip, captions):
        print_paragraph(console, caption, "dim")


def is_fancy(console: Console) -> bool:
    return console.is_terminal and console.encoding.startswith("utf")


class _Extent:
    """The room that one column needs. Marks hang to the right, so that digits stay aligned."""

    def __init__(self, grid: Grid, at: int) -> None:
        cells = [row[at] for row in grid.rows]
        self.column = grid.columns[at]
        self.has_bars = any(cell.bar is not None for cell in cells)
        self.marks = max((len(cell.mark) for cell in cells), default=0)
        self.text = max((cell_len(cell.text) for cell in cells), default=0)
        # A heading may reach over the marks and the bar.
        overhang = self.marks + (_SHORTEST_BAR + 1) * self.has_bars
        self.text = max(self.text, cell_len(self.column.heading) - overhang)
        self.width = self.text + overhang


def _panels(grid: Grid, width: int) -> Iterator[list[int]]:
    """Split a table that is too wide into several, each with the first column."""
    panel, used = [0], _Extent(grid, 0).width
    numbers = range(1, len(grid.columns))
    for _, grouped in groupby(numbers, lambda at: grid.columns[at].group or at):
        group = list(grouped)
        needed = sum(_Extent(grid, at).width + 1 for at in group) + 1
        if len(panel) > 1 and used + needed > width:
            yield panel
            panel, used = [0], _Extent(grid, 0).width
        panel, used = panel + group, used + needed
    yield panel


class _Panel:
    def __init__(self, grid: Grid, numbers: list[int], console: Console) -> None:
        self.rows = [[row[at] for at in numbers] for row in grid.rows]
        self.extents = [_Extent(grid, at) for at in numbers]
        self.fancy = is_fancy(console)
        columns = [extent.column for extent in self.extents]
        self.gaps = [0] + [1 if _same_group(a, b) else 2 for a, b in pairwise(columns)]
        spare = console.width - sum(self.gaps) - sum(extent.width for extent in self.extents)
        bars = sum(extent.has_bars for extent in self.extents)
        inner_gaps = self.gaps.count(1)
        if spare >= inner_gaps + 3 * bars:
            self.gaps, spare = [2 if gap else 0 for gap in self.gaps], spare - inner_gaps
        self.bar = min(_LONGEST_BAR, _SHORTEST_BAR + max(spare, 0) // max(bars, 1))
        self.widths = [
            each.width + (self.bar - _SHORTEST_BAR) * each.has_bars for each in self.extents
        ]

    def lines(self) -> Iterator[Text]:
        rule = "\u2500" if self.fancy else "-"
        if any(extent.column.group for extent in self.extents):
            yield Text(self._group_line(rule), "bold")
        yield self._joined([self._heading(extent) for extent in self.extents])
        yield Text(rule * (sum(self.gaps) + sum(self.widths)), "dim")
        for row in self.rows:
            yield self._joined([self._cell(*pair) for pair in zip(row, self.extents, strict=True)])

    def _group_line(self, rule: str) -> str:
        line = ""
        for group, run in groupby(
            range(len(self.extents)), lambda at: self.extents[at].column.group
        ):
            first, *rest = run
            span = self.widths[first] + sum(self.gaps[at] + self.widths[at] for at in rest)
            line += " " * self.gaps[first] + (
                f" {group} ".center(span, rule) if group else " " * span
            )
        return line

    def _joined(self, cells: list[Text]) -> Text:
        line = Text()
        for cell, gap, width in zip(cells, self.gaps, self.widths, strict=True):
            line.append(" " * gap).append(cell).append(" " * (width - cell.cell_len))
        line.rstrip()
        return line

    def _heading(self, extent: _Extent) -> Text:
        heading = extent.column.heading
        padding = 0 if extent.column.is_text else extent.text - cell_len(heading)
        return Text(" " * padding + heading, "bold")

    def _cell(self, cell: Cell, extent: _Extent) -> Text:
        padding = 0 if extent.column.is_text else extent.text - cell_len(cell.text)
        style = "bold green" if "*" in cell.mark else "bold" if "+" in cell.mark else ""
        text = Text(" " * padding).append(cell.text + cell.mark, style)
        if cell.bar is not None:
            text.append(" " * (extent.marks - len(cell.mark) + 1)).append(
                self._bar(cell.bar), "cyan"
            )
        return text

    def _bar(self, share: float) -> str:
        steps, full, parts = (8, "\u2588", _EIGHTHS) if self.fancy else (3, "#", " .:")
        whole, part = divmod(round(min(max(share, 0), 1) * self.bar * steps), steps)
        return (full * whole + parts[part]).rstrip()


def _same_group(a: Column, b: Column) -> bool:
    return bool(a.group) and a.group == b.group
