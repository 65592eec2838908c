"""The Dataset that a study runs on, and the Schema that holds other tables to its columns."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pcabench.arrays import (
    Cells,
    Floats,
    Ints,
    Matrix,
    Stretches,
    extremes,
    is_sparse,
    rows_of,
    varies,
)
from pcabench.messages import Note

if TYPE_CHECKING:
    from pcabench.schema.sampling import Population

Task = Literal["classify", "regress"]
UNLABELLED = "(no label)"
_LEAST_COLUMNS_OF_A_SPECTRUM = 12
MOST_LEVELS = 50


@dataclass(frozen=True)
class Schema:
    """Plain values only, since saved models store it as JSON."""

    feature_names: list[str]
    columns: list[str]
    """The training table's own columns, in order."""
    inputs: list[int]
    """Which of them give the features, from 0."""
    named: bool
    """False where the columns had no names of their own, and so match by position."""
    had_header: bool = True
    """False where any names were typed, and not in the table."""
    target: str | None = None
    task: Task | None = None
    class_names: list[str] = field(default_factory=list)
    id_name: str | None = None
    levels: dict[str, list[str]] = field(default_factory=dict)
    """The values of each text column. `indicators` says which features they give."""
    dates: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    lows: list[float] = field(default_factory=list)
    highs: list[float] = field(default_factory=list)
    """Each feature's range in training."""
    impute: bool = False
    missing_words: list[str] = field(default_factory=list)
    below_limit: Literal["error", "half", "zero", "missing"] = "error"
    decimal: Literal[".", ","] = "."
    transpose: bool = False
    encode: bool = False
    """The levels are those of --categories encode: "" is a gap, and a new level is no fault."""
    pooled: dict[str, list[str]] = field(default_factory=dict)
    """The rare values of a column with very many, which share its last feature."""

    pivot: list[str] = field(default_factory=list)
    """Of a long table: the column of names, that of values, and those that tell samples apart."""
    scale: list[str] = field(default_factory=list)
    scale_columns: list[str] = field(default_factory=list)
    """The words of --levels, and the columns that hold them."""
    stretches: Stretches = ()

    def __post_init__(self) -> None:
        """msgspec reports this error for a damaged file."""
        if not 0 <= min(self.inputs, default=-1) <= max(self.inputs) < len(self.columns):
            raise ValueError("the schema's inputs are not among its columns")
        names = set(self.input_names)
        if len(names) < len(self.inputs) or not names.issuperset([*self.levels, *self.dates]):
            raise ValueError("the schema's inputs repeat, or lack a column of text")
        count = len(self.inputs) + sum(len(self.indicators(name)) - 1 for name in self.levels)
        if count != len(self.feature_names) or {len(self.lows), len(self.highs)} - {0, count}:
            raise ValueError("the schema's columns do not give its features")

    @property
    def input_names(self) -> list[str]:
        return [self.columns[at] for at in self.inputs]

    def indicators(self, column: str) -> list[list[str]]:
        return indicators(self.levels.get(column, []), self.pooled.get(column, []), self.encode)


def indicators(levels: list[str], pooled: list[str], encode: bool) -> list[list[str]]:
    """For each of a column's features of 0 and 1, the values that make it 1."""
    own = levels[1:] if len(levels) == 2 and not encode else levels
    return [[level] for level in own] + ([pooled] if pooled else [])


@dataclass(frozen=True)
class Input:
    """A table that was read."""

    name: str
    sha256: str


@dataclass(frozen=True)
class Filters:
    """What --where and --exclude left out. These `rows` count among `left_out_rows`."""

    rows: int
    where: list[tuple[str, bool, list[str]]]
    """Each one's column, whether it keeps the rows that match, and the cells that matched."""
    excluded: list[tuple[int, list[int]]]
    """For each table: how many rows it had, and the positions of the excluded ones."""


@dataclass(frozen=True)
class Overview:
    """Every column of the training table. Text has no range."""

    names: list[str]
    roles: list[str]
    lows: list[float | None]
    highs: list[float | None]
    gaps: list[int]


@dataclass(frozen=True)
class DataSummary:
    """What a result keeps of its Dataset."""

    rows: int
    test_rows: int | None
    features: int
    classes: int | None
    target: str | None
    feature_names: list[str]
    class_names: list[str]
    inputs: list[Input]
    """The training table, then the test table and the --labels file, if any."""
    left_out_rows: int
    left_out_columns: list[str]
    id_name: str | None = None
    color_name: str | None = None
    smallest_spread: float | None = None
    """The smallest range of any feature that varies."""
    could_add: dict[str, int] = field(default_factory=dict)
    """How many of each, "column" and "row", encoding and imputing would bring in."""
    time_column: tuple[str, str | None] | None = None
    levels: dict[str, list[list[str]]] = field(default_factory=dict)
    """If categories were encoded: the `indicators` of every column that gives features."""
    filters: Filters | None = None
    group_name: str | None = None
    columns: Overview | None = None
    stretches: Stretches = ()
    scale_columns: list[str] = field(default_factory=list)
    came_sparse: bool = False
    is_sparse: bool = False
    """It was not made dense, so only the first components are known, and no fit without PCA."""
    stores_all: bool = True
    """False for the tables whose result.json is kept small."""
    all_rows: int | None = None
    """Where `rows` are a sample: how many gave the chosen scaling's components."""


@dataclass(frozen=True)
class Dataset:
    """The training rows, then the test file's. NaN remains only where it will be imputed."""

    features: Matrix
    feature_names: list[str]
    train_rows: int
    row_numbers: Ints
    """Each row's position among the data rows of its file, from 1."""
    target: str | None
    task: Task | None
    labels: Ints | None
    class_names: list[str]
    """The training classes, then any that only the test file has."""
    values: Floats | None
    """A target that is a measurement. It can have gaps only where there is no task."""
    groups: Ints | None
    group_names: list[str]
    axis: Floats | None
    """The feature names as numbers, where they are wavelengths or the like."""
    schema: Schema
    inputs: list[Input]
    notes: list[Note]
    id_name: str | None = None
    ids: list[str] | None = None
    color_name: str | None = None
    colors: list[str] | None = None
    identifiers: dict[str, Ints] = field(default_factory=dict)
    """For columns that could name a group: each training row's code, or -1 for a gap."""
    left_out_columns: list[str] = field(default_factory=list)
    left_out_rows: int = 0
    variables: dict[str, Cells] = field(default_factory=dict)
    """What describes the rows, but for the target: words with "" for a gap, or numbers."""
    times: Ints | None = None
    """Under --time: which of the distinct times each training row has, from 0."""
    time_column: tuple[str, str | None] | None = None
    """Its name, and the format of its dates."""
    validates: bool = False
    """The rows after the training rows are those of --validate, which no choice may see."""
    filters: Filters | None = None
    group_name: str | None = None
    columns: Overview | None = None
    left_out_levels: int = 0
    """About how many features --categories encode would add."""
    incomplete_rows: int = 0
    """The rows that were left out with a gap in a feature."""
    fuller: "Dataset | None" = None
    """The same tables, with the categories and rows that were left out."""
    imputed: "Callable[[], Dataset] | None" = None
    """Builds the dataset to use if the rows that were left out by default cannot be spared."""
    splits: tuple[tuple[Ints, Ints], ...] = ()
    """The user's own: the training and the held-out positions of each, ascending."""
    came_sparse: bool = False
    stores_all: bool = True
    population: "Population | None" = None
    """Set where the training rows are a sample."""

    @property
    def rows(self) -> int:
        return len(self.row_numbers)

    @property
    def test_rows(self) -> int:
        return self.rows - self.train_rows

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.features)

    @cached_property
    def training(self) -> Matrix:
        return self.features[: self.train_rows] if self.test_rows else self.features

    @property
    def has_curves(self) -> bool:
        """Whether the rows may be spectra, wide enough for the spectral steps."""
        return self.axis is not None and len(self.axis) >= _LEAST_COLUMNS_OF_A_SPECTRUM

    @property
    def targets(self) -> Ints | Floats | None:
        return self.values if self.labels is None else self.labels

    def with_rows(self, training: Ints, *, keeps_test: bool = True) -> "Dataset":
        """With these of the training rows, in their order."""
        kept = np.r_[training, self.train_rows : self.rows if keeps_test else 0].astype(np.int64)

        def among(cells: Any, rows: Ints = kept) -> Any:
            if isinstance(cells, dict):
                return {name: own[rows] for name, own in cells.items()}
            if isinstance(cells, list):
                return [cells[at] for at in rows]
            return None if cells is None else rows_of(cells, rows)

        per_row = ("features", "row_numbers", "labels", "values", "groups", "ids", "colors")
        own = {name: among(getattr(self, name)) for name in (*per_row, "variables")}
        own |= {name: among(getattr(self, name), training) for name in ("identifiers", "times")}
        if self.groups is not None:
            used, own["groups"] = np.unique(own["groups"], return_inverse=True)
            own["group_names"] = [self.group_names[at] for at in used]
        return replace(self, train_rows=len(training), **own)

    def without_test_rows(self) -> "Dataset":
        fuller = self.fuller and self.fuller.without_test_rows()
        adds = fuller and fuller.features.shape != self.training.shape
        alone = self.with_rows(np.arange(self.train_rows), keeps_test=False)
        return replace(alone, fuller=fuller if adds else None)

    def summary(self) -> DataSummary:
        labels, ends = self.labels if self.task else None, extremes(self.training)
        encoded = self.schema.input_names if self.schema.encode else []
        more = self.fuller or self
        more_columns = len(more.schema.inputs) - len(self.schema.inputs)
        # Fields of one name mean the same, but that a summary only counts the features.
        shared = {each.name for each in fields(DataSummary) if each.name in vars(self)}
        return DataSummary(
            rows=self.train_rows,
            test_rows=self.test_rows or None,
            features=len(self.feature_names),
            classes=None if labels is None else len(np.unique(labels[: self.train_rows])),
            smallest_spread=float(np.ptp(ends[:, varies(ends)], axis=0).min()),
            levels={name: self.schema.indicators(name) for name in encoded},
            could_add={"column": more_columns, "row": more.train_rows - self.train_rows},
            is_sparse=self.is_sparse,
            stretches=self.schema.stretches,
            scale_columns=self.schema.scale_columns,
            **{name: getattr(self, name) for name in shared - {"features"}},
        )
