"""A table that no format owns. Its text is printable, but not yet escaped for any markup."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    """One entry of a Grid."""

    text: str
    mark: str = ""
    """Signs after the text, which the caption explains."""
    bar: float | None = None
    """From 0 to 1."""


@dataclass(frozen=True)
class Column:
    """What stands above one column of a Grid."""

    heading: str
    group: str = ""
    """Stands above the heading. A narrow terminal keeps a group's columns together."""
    is_text: bool = False


@dataclass(frozen=True)
class Grid:
    """A titled table with its captions."""

    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    captions: list[str] = field(default_factory=list)
    bar_caption: str = ""
    """For the formats that draw bars."""
    topic: str = ""
    """Its place in the report: the name of the figure that it stands beside, if there is one."""

    def mark_width(self, column: int) -> int:
        return max((len(row[column].mark) for row in self.rows), default=0)


@dataclass(frozen=True)
class Picture:
    """Lines of characters that must not be wrapped."""

    title: str
    lines: list[str]
    caption: str


def plain_row(*texts: object) -> list[Cell]:
    return [Cell(str(text)) for text in texts]
