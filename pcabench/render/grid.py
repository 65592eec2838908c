"""A table that no format owns. Its text is printable, but not yet escaped for any markup."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cell:
    text: str
    mark: str = ""
    """Signs after the text, which the caption explains."""
    bar: float | None = None
    """From 0 to 1."""


@dataclass(frozen=True)
class Column:
    heading: str
    group: str = ""
    """Stands above the heading. A narrow terminal keeps a group's columns together."""
    is_text: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    captions: list[str] = field(default_factory=list)
    bar_caption: str = ""
    """For the formats that draw bars."""


def plain_row(*texts: object) -> list[Cell]:
    return [Cell(str(text)) for text in texts]
