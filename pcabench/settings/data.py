"""The settings that turn files into a Dataset. None means "decide from the data"."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pcabench.settings import values
from pcabench.settings.spec import choice, name_list, path, setting, switch, text

FILE_ORDER = "row"
CLASSES_IF_POSSIBLE = "classes-if-possible"
"""The `task` to read a table with, where none was given but other options need classes."""


@dataclass(frozen=True)
class Reading:
    """How bytes become a table."""

    na: tuple[str, ...] = name_list("LIST", "More cell values that mean missing, such as -999.")
    below_limit: str = choice(
        "error",
        "error half zero missing",
        "What a cell such as <0.01 becomes: error (default), half, zero or missing.",
        "HOW",
    )
    transpose: bool = switch(False, "The samples are in columns.")
    sheet: str | None = text("SHEET", "Excel sheet: a name, else a position from 1.")
    sep: str | None = setting(
        None, values.separator, "CHAR", "Separator: a character, tab or space."
    )
    decimal: str | None = setting(None, values.decimal_mark, "CHAR", "Decimal mark: '.' or ','.")
    encoding: str | None = setting(
        None, values.encoding, "NAME", "Text encoding, if not UTF-8, UTF-16 or Windows-1252."
    )
    header: bool | None = switch(None, "Whether the table has a row of column names.")
    names: tuple[str, ...] = name_list("LIST", "Names for the columns, in order.", distinct=False)


@dataclass(frozen=True)
class Columns:
    """What each column is for."""

    target: str | None = text("COL", "The column to predict: a name, else a position from 1.")
    task: str | None = choice(
        None, "classify regress", "classify or regress (default: guessed from the target)."
    )
    classify: bool = switch(True, "--no-target runs PCA alone. So does --no-classify.")
    group: str | None = text(
        "COL", "Keep rows that share this column's value on one side of each split."
    )
    time: str | None = text(
        "COL", "Train on earlier rows and score on later ones. row means the file's order."
    )
    id: str | None = text("COL", "The column that names the rows.")
    color: str | None = text("COL", "The column that colours the plots.")
    ignore: tuple[str, ...] = name_list("COLS", "Columns to leave out.")
    features: tuple[str, ...] = name_list("COLS", "Use exactly these columns, even ids and text.")
    exclude: tuple[str, ...] = name_list("LIST", "Rows to leave out, by name, else by number.")
    where: tuple[str, ...] = setting(
        (), values.conditions, "COL=A,B", "Keep only these rows; COL!=A,B drops them.", "repeated"
    )
    max_rows: int | None = setting(
        None,
        values.whole_number(10),
        "N",
        "Study a sample of N rows (default: all, or 200000 past the limits). The PCA uses all.",
    )
    categories: str | None = choice(
        None,
        "drop encode",
        "Text and boolean columns: drop (default), or encode each level as 0 and 1.",
        "HOW",
    )
    missing: str | None = choice(
        None,
        "drop impute error",
        "Rows with missing cells: drop (default), impute or error.",
        "HOW",
    )
    keep_labels: tuple[str, ...] = name_list("LIST", "Labels such as NA that are real classes.")
    levels: tuple[str, ...] = name_list(
        "LIST", "Ordered words, lowest first. Columns of only these become 1, 2, 3."
    )
    pivot: tuple[str, ...] = name_list(
        "NAME,VALUE", "A long table: NAME's values become columns, filled from VALUE."
    )
    image: str | None = setting(
        None, values.image_shape, "HxW", "Each row is an image of this shape: 8x8."
    )

    @property
    def time_column(self) -> str | None:
        return None if (self.time or "").lower() == FILE_ORDER else self.time

    @property
    def image_shape(self) -> tuple[int, int] | None:
        if self.image is None:
            return None
        height, width = self.image.split("x")
        return int(height), int(width)


@dataclass(frozen=True)
class Inputs(Reading, Columns):
    """The files, and how to read them."""

    data: str | None = path("FILE", "The table.")
    test: str | None = path("FILE", "Choose and score on this file, not on folds.")
    validate: str | None = path(
        "FILE", "Choose without this file, then score the choice on it once."
    )
    labels: str | None = path("FILE", "A second table with a row for each sample, joined by name.")


@dataclass(frozen=True)
class Supplied:
    """What the Python API gives in place of files and names. A table may be a pair (X, y)."""

    data: Any = None
    y: Any = None
    test: Any = None
    validate: Any = None
    groups: Any = None
    cv: Any = None
    estimators: Mapping[str, Any] = field(default_factory=dict)
