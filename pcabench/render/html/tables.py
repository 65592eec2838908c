"""A Grid, and any text of the user's, as HTML."""

import html
from itertools import compress, groupby

from pcabench.messages import printable
from pcabench.render.grid import Cell, Column, Grid

_LONGEST_UNWRAPPED_CELL = 32
_PAGE_CHARACTERS = 84


def escaped(text: str) -> str:
    return html.escape(printable(text))


def table_html(grid: Grid) -> str:
    parts = "".join(map(_table_part, _page_wide_parts(grid)))
    caption = escaped(" ".join(grid.captions))
    return f'<div class="scroll">{parts}</div><p class="caption">{caption}</p>'


def _page_wide_parts(grid: Grid) -> list[Grid]:
    """Split between groups of columns. Those in no group, such as k, stand in every part."""

    def width(columns: list[int]) -> int:
        texts = ([grid.columns[at].heading, *(row[at].text for row in grid.rows)] for at in columns)
        return sum(max(map(len, column)) + 2 for column in texts)

    groups: dict[str, list[int]] = {}
    for at, column in enumerate(grid.columns):
        groups.setdefault(column.group, []).append(at)
    shared = groups.pop("", [])
    parts: list[list[int]] = [[]]
    for group in groups.values():
        if parts[-1] and width(shared + parts[-1] + group) > _PAGE_CHARACTERS:
            parts.append([])
        parts[-1] += group
    shown = [sorted(shared + part) for part in parts]
    return [
        Grid("", [grid.columns[at] for at in kept], [[r[at] for at in kept] for r in grid.rows])
        for kept in shown
    ]


def _table_part(grid: Grid) -> str:
    head = ""
    if any(column.group for column in grid.columns):
        runs = groupby(each.group for each in grid.columns)
        groups = [(name, len(list(run))) for name, run in runs]
        spans = (
            f'<th colspan="{size}">{_breakable(name)}</th>' if name else "<th></th>" * size
            for name, size in groups
        )
        head = f"<tr>{''.join(spans)}</tr>"
    mark_widths = list(map(grid.mark_width, range(len(grid.columns))))

    def line(tag: str, cells: list[Cell]) -> str:
        parts = zip(cells, grid.columns, mark_widths, strict=True)
        return f"<tr>{''.join(_cell(tag, *each) for each in parts)}</tr>"

    head += line("th", [Cell(each.heading) for each in grid.columns])
    body = "\n".join(line("td", row) for row in grid.rows)
    return f"<table><thead>{head}</thead><tbody>\n{body}</tbody></table>"


def _breakable(recipe: str) -> str:
    """A browser would not wrap a chain between its steps."""
    return escaped(recipe).replace("+", "+<wbr>")


def _cell(tag: str, cell: Cell, column: Column, mark_width: int) -> str:
    is_long, is_marked = len(cell.text) > _LONGEST_UNWRAPPED_CELL, cell.mark not in ("", "!")
    applies = column.is_text, is_long, is_marked, "*" in cell.mark
    classes = " ".join(compress(("text", "long", "marked", "chosen"), applies))
    attribute = f' class="{classes}"' if classes else ""
    # Every number leaves room for its column's widest mark, so that the digits line up.
    signs = cell.mark if column.is_text else cell.mark.ljust(mark_width)
    mark = f'<span class="mark">{escaped(signs)}</span>' if signs else ""
    return f"<{tag}{attribute}>{escaped(cell.text)}{mark}</{tag}>"
