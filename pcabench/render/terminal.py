"""The default output. Everything goes through rich's Text, so nothing is read as markup."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from pcabench.messages import printable
from pcabench.render.grid import Grid
from pcabench.render.tables import result_tables, sample_view
from pcabench.render.verdict import MORE, verdict_lines
from pcabench.render.words import what_was_read
from pcabench.settings.study import Output
from pcabench.study.record import Record

_BAR, _HALF_BAR, _RULE = "\u2501", "\u2578", "\u2500"
_SHORTEST_BAR, _LONGEST_BAR = 5, 16
_NARROWEST = 14
SCREEN_LINES = 40
# For the spectrum and for the sweep, longest first.
_TABLE_ROWS = (10, 40), (6, 14), (4, 11), (4, 8), (3, 6), (2, 4), (1, 3)
_Wrapped = tuple[list[str], str]
"""A cell's lines, and its style."""


def print_result(console: Console, record: Record, view: Output) -> None:
    """Print the answer on one screen, if shorter tables can make it fit and none was asked for."""
    lines = sentence_lines(console, verdict_lines(record))
    if view.details and (more := verdict_lines(record, details=True)):
        lines += [Text(), *sentence_lines(console, [MORE, *more])]
    lines += [Text(), *_paragraph(console, what_was_read(record))]
    for note in sorted(record.notes, key=lambda note: note.level != "warning"):
        if view.details or not note.waits_for_details:
            style = "yellow" if note.level == "warning" else ""
            lines += _paragraph(console, f"{note.level.title()}: {note.message}", style, "  ")
    is_asked = view.details or view.loadings or view.confusion or view.show_sample
    is_long = record.is_sweep_given and len(record.pca.reconstruction) > SCREEN_LINES / 2
    is_whole = is_asked or is_long or record.data.kind == "questionnaire"
    # A pipe's sentence may take two lines of the screen.
    room = SCREEN_LINES - sum(1 + (len(line) > console.width) for line in lines)
    for spectrum, sweep in _TABLE_ROWS:
        rows = spectrum, _TABLE_ROWS[0][1] if record.is_sweep_given else sweep
        grids = result_tables(record, view, details=view.details, rows=rows)
        # A pipe gets the rows that a terminal would.
        if is_whole or sum(len(_grid_lines(console, each, fancy=True)) for each in grids) <= room:
            break
    sample = sample_view(record, view, console.width, unicode=_is_fancy(console))
    print_answer(console, lines, sample + grids)


def print_answer(console: Console, lines: list[Text], grids: list[Grid]) -> None:
    console.print(*lines, sep="\n", soft_wrap=True)
    for grid in grids:
        print_grid(console, grid)


def print_grid(console: Console, grid: Grid) -> None:
    console.print(*_grid_lines(console, grid, fancy=_is_fancy(console)), sep="\n", soft_wrap=True)


def sentence_lines(console: Console, sentences: list[str]) -> list[Text]:
    """The sentences, the first in bold. A pipe gets one sentence per line."""
    if not console.is_terminal:
        return list(map(Text, sentences))
    styled = zip_longest(sentences, ["bold"], fillvalue="")
    return [line for text, style in styled for line in _paragraph(console, text, style, "  ")]


def _paragraph(console: Console, text: str, style: str = "", indent: str = "") -> list[Text]:
    lines = textwrap.wrap(
        printable(text), max(console.width, 20), subsequent_indent=indent, break_on_hyphens=False
    )
    return [Text(line, style) for line in lines]


def _is_fancy(console: Console) -> bool:
    return console.is_terminal and console.encoding.startswith("utf")


def _grid_lines(console: Console, grid: Grid, *, fancy: bool) -> list[Text]:
    """A blank line, the title, each part of the table, and the captions."""
    places, lines = range(len(grid.columns)), []
    widths = [max(grid.width(at), cell_len(_group_heading(grid, at))) for at in places]
    # Words wrap, and numbers never do.
    needs = [min(w, _NARROWEST) if grid.columns[at].is_text else w for at, w in enumerate(widths)]
    for panel in grid.panels(needs, console.width):
        sizes = {at: widths[at] + bool(_group_heading(grid, at)) for at in panel}
        wrappable = sum(widths[at] - needs[at] for at in panel)
        lines += [Text(), *_panel_lines(console, grid, sizes, wrappable, fancy)]
    lines[1:1] = _paragraph(console, grid.title, "bold")
    bars = grid.bar_caption if any(_BAR in line.plain for line in lines) else ""
    return lines + _paragraph(console, " ".join([*grid.captions, bars]), "dim")


def _group_heading(grid: Grid, at: int) -> str:
    group = grid.columns[at].group
    return group if at == 0 or grid.columns[at - 1].group != group else ""


def _panel_lines(
    console: Console, grid: Grid, sizes: dict[int, int], wrappable: int, fancy: bool
) -> list[Text]:
    """The columns of these `sizes`. Words wrap where room is short, and bars fill what is spare."""
    spare = console.width - sum(sizes.values()) - len(sizes) + 1
    space = int(spare + wrappable // 2 >= len(sizes))
    words = [at for at in reversed(sizes) if grid.columns[at].is_text]
    for _ in range(space * (len(sizes) - 1) - spare if words else 0):
        sizes[max(words, key=sizes.__getitem__)] -= 1
    barred = [at for at in sizes if fancy and any(row[at].bar is not None for row in grid.rows)]
    bar = min(_LONGEST_BAR, (spare - space * len(sizes)) // max(len(barred), 1) - 1 - space)

    columns, steps = [], []
    for at, size in sizes.items():
        columns.append(_column(console, grid, at, max(size, 1)))
        steps.append(max(size, 1) + 1 + space)
        if at in barred and bar >= _SHORTEST_BAR:
            halves = [0, 0, *(int(2 * bar * max(0, row[at].bar or 0)) for row in grid.rows)]
            columns.append([([_BAR * (x // 2) + _HALF_BAR * (x % 2)], "cyan") for x in halves])
            steps.append(bar + 1 + space)
    groups, headings, *rows = zip(*columns, strict=True)
    # One part of a table leaves out the rows that have only their name in it.
    is_part = len(sizes) < len(grid.columns)
    rows = [row for row in rows if any(lines[0].strip() for lines, _ in row[is_part:])]
    head = [groups, headings] if any(grid.columns[at].group for at in sizes) else [headings]
    rule = Text((_RULE if fancy else "-") * (sum(steps) - 1 - space), "dim")
    return [*_side_by_side(head, steps), rule, *_side_by_side(rows, steps)]


def _side_by_side(rows: list[tuple[_Wrapped, ...]], widths: list[int]) -> Iterator[Text]:
    for row in rows:
        cells, styles = zip(*row, strict=True)
        for parts in zip_longest(*cells, fillvalue=""):
            line = Text.assemble(*zip(map(set_cell_size, parts, widths), styles, strict=True))
            line.rstrip()
            yield line


def _column(console: Console, grid: Grid, at: int, size: int) -> list[_Wrapped]:
    """A column's group, its heading, and each of its cells."""
    column, cells = grid.columns[at], [row[at] for row in grid.rows]
    styles = ["bold green" if "*" in x.mark else "bold" if "+" in x.mark else "" for x in cells]
    # Marks hang to the right, so that digits stay in line.
    marks = 0 if column.is_text else grid.mark_width(at)
    texts = [_group_heading(grid, at), column.heading]
    texts += (each.text + each.mark.ljust(marks) for each in cells)
    if column.is_text:
        lines = [[line.plain for line in Text(x).wrap(console, size)] for x in texts]
    else:
        lines = [[" " * (size - cell_len(x)) + x] for x in texts]
    return list(zip(lines, ["bold", "bold", *styles], strict=True))
