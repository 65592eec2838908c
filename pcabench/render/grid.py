"""A table that no format owns. Its text is printable, but not yet escaped for any markup."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from rich.cells import cell_len

from pcabench.render import CAPTIONS, said, wordings

_TABLES = wordings("tables")


class Cell(NamedTuple):
    """One entry of a Grid."""

    text: str
    mark: str = ""
    """Signs after the text, which the caption explains."""
    bar: float | None = None
    """From 0 to 1."""


class Column(NamedTuple):
    """What stands above one column of a Grid."""

    heading: str
    group: str
    """Stands above the heading. A narrow terminal keeps a group's columns together."""
    is_text: bool


@dataclass(frozen=True)
class Grid:
    """A titled table with its captions."""

    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    captions: list[str]
    bar_caption: str
    """For the formats that draw bars."""
    topic: str
    """Its place in the report: the name of the figure that it stands beside, if there is one."""

    def mark_width(self, column: int) -> int:
        return max((len(row[column].mark) for row in self.rows), default=0)

    def width(self, column: int) -> int:
        """The characters that a column's heading and cells need."""
        cells = max((cell_len(row[column].text) for row in self.rows), default=0)
        return max(cells + self.mark_width(column), cell_len(self.columns[column].heading))

    def panels(self, needs: list[int], room: int) -> Iterator[list[int]]:
        """The columns of each part of a table that is too wide. All parts have the first."""
        panel, used = [0], needs[0]
        for _, grouped in groupby(range(1, len(needs)), lambda at: self.columns[at].group or at):
            group = list(grouped)
            needed = sum(needs[at] + 1 for at in group) + bool(self.columns[group[0]].group)
            if len(panel) > 1 and used + needed > room:
                yield panel
                panel, used = [0], needs[0]
            panel, used = panel + group, used + needed
        yield panel


def table(name: str, rows: Iterable[Any], /, **facts: object) -> Grid:
    """The table that tables.toml has under this name, with the captions whose facts are known.

    A row has a cell for each of the `columns` there, or else maps headings, or (heading, group)
    pairs, to cells. A column of None is left out.
    """
    own, every = _TABLES[name], list(rows)
    headings = [each.format_map(facts) for each in own.get("columns", ())]
    rows = every[: own.get("most")]
    rows = [dict(zip(headings, row, strict=False)) for row in rows] if headings else rows
    keys = dict.fromkeys(key for row in rows for key, cell in row.items() if cell is not None)
    pairs = [(key, "") if isinstance(key, str) else key for key in keys]
    is_grouped = len({group for _, group in pairs} - {""}) > 1
    columns = [Column(x, group * is_grouped, x in own.get("text", ())) for x, group in pairs]
    given = ([row.get(key, "") for key in keys] for row in rows)
    cells = [[x if isinstance(x, Cell) else Cell(str(x)) for x in row] for row in given]
    facts = {"shown": len(rows), "total": beyond(len(every), len(rows))} | facts
    texts = said(
        [CAPTIONS["tables"].get(own.get("key", name), ""), *own.get("captions", ())], facts
    )
    title, bars = own["title"].format_map(facts), "".join(said(own.get("bars", ()), facts))
    return Grid(title, columns, cells, list(filter(None, texts)), bars, own["topic"])


def beyond(total: int, shown: int) -> int | None:
    """The total, for a caption that is needed only if fewer are shown."""
    return total if total > shown else None
