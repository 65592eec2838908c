"""The default output. Everything goes through rich's Text, so nothing is read as markup."""

import io
import textwrap
from collections.abc import Iterator
from itertools import chain

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from pcabench.messages import printable
from pcabench.render.grid import Cell, Grid
from pcabench.render.tables import result_tables, sample_view
from pcabench.render.verdict import MORE, verdict_lines
from pcabench.render.words import what_was_read
from pcabench.settings.study import Output
from pcabench.study.record import Record

_PLAIN_BOX = box.Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)
_SHORTEST_BAR, _LONGEST_BAR = 5, 16
_NARROWEST = 14
SCREEN_LINES = 40
# For the spectrum and for the sweep, longest first.
_TABLE_ROWS = (10, 40), (6, 14), (4, 11), (4, 8), (3, 6), (2, 4), (1, 3)


def print_result(console: Console, record: Record, view: Output) -> None:
    """Print the answer on one screen, if shorter tables can make it fit and none was asked for."""
    rows, longest = _TABLE_ROWS[0], _TABLE_ROWS[0][1]
    is_asked = view.details or view.loadings or view.confusion or view.show_sample
    is_long = record.is_sweep_given and len(record.pca.reconstruction) > SCREEN_LINES / 2
    if not (is_asked or is_long or record.data.kind == "questionnaire"):
        trial = Console(file=(text := io.StringIO()), width=console.width, force_terminal=True)
        _print_result(trial, record, view, rows)
        # Laying a table out is slow, so the shorter ones are only counted.
        others = text.getvalue().count("\n") - _table_lines(record, view, rows, console.width)
        for spectrum, sweep in _TABLE_ROWS:
            rows = spectrum, longest if record.is_sweep_given else sweep
            if others + _table_lines(record, view, rows, console.width) <= SCREEN_LINES:
                break
    _print_result(console, record, view, rows)


def _table_lines(record: Record, view: Output, rows: tuple[int, int], width: int) -> int:
    """The lines of the tables' rows and captions."""
    grids = result_tables(record, view, details=False, rows=rows)
    captions = (" ".join([*each.captions, each.bar_caption]) for each in grids)
    wrapped = sum(
        len(textwrap.wrap(each, max(width, 20), break_on_hyphens=False)) for each in captions
    )
    return wrapped + sum(len(each.rows) for each in grids)


def _print_result(console: Console, record: Record, view: Output, rows: tuple[int, int]) -> None:
    print_sentences(console, verdict_lines(record))
    if view.details and (more := verdict_lines(record, details=True)):
        console.print()
        print_sentences(console, [MORE, *more])
    console.print()
    print_context(console, record, details=view.details)
    sample = sample_view(record, view, console.width, unicode=is_fancy(console))
    for grid in sample + result_tables(record, view, details=view.details, rows=rows):
        print_grid(console, grid)


def print_sentences(console: Console, lines: list[str]) -> None:
    for number, line in enumerate(lines):
        if console.is_terminal:
            print_paragraph(console, line, "bold" if number == 0 else "", indent="  ")
        else:
            # A pipe gets one sentence per line.
            console.print(Text(line), soft_wrap=True)


def print_context(console: Console, record: Record, *, details: bool = True) -> None:
    print_paragraph(console, what_was_read(record))
    for note in sorted(record.notes, key=lambda note: note.level != "warning"):
        if details or not note.waits_for_details:
            style = "yellow" if note.level == "warning" else ""
            print_paragraph(console, f"{note.level.title()}: {note.message}", style, indent="  ")


def print_paragraph(console: Console, text: str, style: str = "", indent: str = "") -> None:
    lines = textwrap.wrap(
        printable(text), max(console.width, 20), subsequent_indent=indent, break_on_hyphens=False
    )
    console.print(Text("\n".join(lines), style), soft_wrap=True)


def print_grid(console: Console, grid: Grid) -> None:
    console.print()
    print_paragraph(console, grid.title, "bold")
    places = range(len(grid.columns))
    widths = [max(grid.width(at), cell_len(_group_heading(grid, at))) for at in places]
    # Words wrap, and numbers never do.
    needs = [min(w, _NARROWEST) if grid.columns[at].is_text else w for at, w in enumerate(widths)]
    has_bars = False
    for number, panel in enumerate(grid.panels(needs, console.width)):
        if number:
            console.print()
        table = _table(grid, panel, widths, needs, console)
        has_bars |= len(table.columns) > len(panel)
        for segments in console.render_lines(table, pad=False):
            line = Text.assemble(*((each.text, each.style or "") for each in segments))
            line.rstrip()
            console.print(line, soft_wrap=True)
    if captions := " ".join([*grid.captions, grid.bar_caption if has_bars else ""]).strip():
        print_paragraph(console, captions, "dim")


def is_fancy(console: Console) -> bool:
    return console.is_terminal and console.encoding.startswith("utf")


def _group_heading(grid: Grid, at: int) -> str:
    group = grid.columns[at].group
    return group if at == 0 or grid.columns[at - 1].group != group else ""


def _table(
    grid: Grid, panel: list[int], widths: list[int], needs: list[int], console: Console
) -> Table:
    fancy = is_fancy(console)
    groups = [at for at in panel if _group_heading(grid, at)]
    spare = console.width - sum(widths[at] + 1 for at in panel) + 1 - len(groups)
    wrappable = sum(widths[at] - needs[at] for at in panel)
    space = int(spare + wrappable // 2 >= len(panel))
    barred = [at for at in panel if fancy and any(row[at].bar is not None for row in grid.rows)]
    bar = min(_LONGEST_BAR, (spare - space * len(panel)) // max(len(barred), 1) - 1 - space)
    barred = barred if bar >= _SHORTEST_BAR else []

    rules, padding = box.SIMPLE_HEAD if fancy else _PLAIN_BOX, (0, 0, 0, space)
    table = Table(box=rules, show_edge=False, pad_edge=False, padding=padding, border_style="dim")
    # Numbers come aligned, with their marks hanging to the right so that digits stay in line.
    sizes = {at: 0 if grid.columns[at].is_text else widths[at] + (at in groups) for at in panel}
    marks = {at: grid.mark_width(at) for at in panel}
    for at in panel:
        lines = [*([_group_heading(grid, at)] if groups else []), grid.columns[at].heading]
        heading = Text("\n".join(_aligned(line, sizes[at]) for line in lines))
        table.add_column(heading, overflow="fold", no_wrap=bool(sizes[at]), width=sizes[at] or None)
        if at in barred:
            table.add_column(width=bar)
    for row in grid.rows:
        if len(panel) == len(row) or any(row[at].text for at in panel[1:]):
            parts = (_parts(row[at], sizes[at] - marks[at], at in barred) for at in panel)
            table.add_row(*chain.from_iterable(parts))
    return table


def _aligned(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _parts(cell: Cell, width: int, with_bar: bool) -> Iterator[RenderableType]:
    style = "bold green" if "*" in cell.mark else "bold" if "+" in cell.mark else ""
    yield Text(_aligned(cell.text, width) + cell.mark, style)
    if with_bar:
        bar = ProgressBar(1, cell.bar or 0, complete_style="cyan", finished_style="cyan")
        yield "" if cell.bar is None else bar
