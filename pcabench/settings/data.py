"""The settings that turn files into a Dataset. None means "decide from the data"."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pcabench.settings import values
from pcabench.settings.spec import choice, name_list, setting, switch

FILE_ORDER = "row"
COPIES = "(copies)"
"""The `group` that keeps each row with its copies."""
CLASSES_IF_POSSIBLE = "classes-if-possible"
"""The `task` to read a table with, where none was given but other options need classes."""


@dataclass(frozen=True)
class Reading:
    """How bytes become a table."""

    na: tuple[str, ...] = name_list()
    below_limit: str = choice("error", "error half zero missing")
    transpose: bool = switch(False)
    sheet: str | None = setting(None, values.text)
    sep: str | None = setting(None, values.separator)
    decimal: str | None = setting(None, values.decimal_mark)
    encoding: str | None = setting(None, values.encoding)
    header: bool | None = switch(None)
    names: tuple[str, ...] = name_list(distinct=False)


@dataclass(frozen=True)
class Columns:
    """What each column is for."""

    target: str | None = setting(None, values.text)
    task: str | None = choice(None, "classify regress")
    classify: bool = switch(True)
    group: str | None = setting(None, values.text)
    time: str | None = setting(None, values.text)
    id: str | None = setting(None, values.text)
    color: str | None = setting(None, values.text)
    ignore: tuple[str, ...] = name_list()
    features: tuple[str, ...] = name_list()
    exclude: tuple[str, ...] = name_list()
    where: tuple[str, ...] = setting((), values.conditions, "repeated")
    max_rows: int | None = setting(None, values.whole_number(10))
    categories: str | None = choice(None, "drop encode")
    categorical: tuple[str, ...] = name_list()
    missing: str | None = choice(None, "drop impute error")
    keep_labels: tuple[str, ...] = name_list()
    levels: tuple[str, ...] = name_list()
    pivot: tuple[str, ...] = name_list()
    image: str | None = setting(None, values.image_shape)
    as_is: bool = switch(False)

    @property
    def group_column(self) -> str | None:
        """The column that names the groups, by all of each cell or by some of its parts."""
        return (
            None if self.group in (None, COPIES) else values.column_and_parts(self.group or "")[0]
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

    data: str | None = setting(None, values.path, "path")
    test: str | None = setting(None, values.path, "path")
    validate: str | None = setting(None, values.path_or_share, "path")
    labels: str | None = setting(None, values.path, "path")

    @property
    def held_back_share(self) -> float | None:
        return values.held_back_share(self.validate)

    @property
    def second_file(self) -> str | None:
        return self.test or (None if self.held_back_share else self.validate)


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
