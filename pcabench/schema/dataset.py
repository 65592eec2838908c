"""What a study keeps of its tables: the numbers to fit, and what describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, Matrix, Segments, is_sparse, rows_of
from pcabench.schema.lookup import axis_of

Task = Literal["classify", "regress"]
UNLABELLED = "(no label)"
MOST_LEVELS = 50


@dataclass(frozen=True)
class Schema:
    """How a table's columns become features. Saved models store it, so it holds plain values."""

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
    by_regression: bool = False
    """Whether a missing cell is filled from the rest of its row, and not by a median."""
    missing_words: list[str] = field(default_factory=list)
    below_limit: Literal["error", "half", "zero", "missing"] = "error"
    decimal: Literal[".", ","] = "."
    transpose: bool = False
    layer: str | None = None
    encode: bool = False
    """The levels are those of --categories encode, for which a new level is no fault."""
    shares: dict[str, list[float]] = field(default_factory=dict)
    """The training mean of each encoded column's features, which a blank or a new level gets.

    Before format 3 there were none: a blank was a level, and a new one all zeros.
    """
    pooled: dict[str, list[str]] = field(default_factory=dict)
    """The rare values of a column with very many, which share its last feature."""

    pivot: list[str] = field(default_factory=list)
    """Of a long table: the column of names, that of values, and those that tell samples apart."""
    scale: list[str] = field(default_factory=list)
    scale_columns: list[str] = field(default_factory=list)
    """The words of --levels, and the columns that hold them."""
    segments: Segments = ()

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
        if any(len(x) != (len(self.indicators(name)) or 1) for name, x in self.shares.items()):
            raise ValueError("the schema's shares do not fit its levels")

    @property
    def input_names(self) -> list[str]:
        return [self.columns[at] for at in self.inputs]

    @property
    def places(self) -> dict[str, range]:
        """The positions of the features that each of the table's columns gives."""
        return feature_places({name: len(self.indicators(name)) for name in self.input_names})

    @property
    def level_spans(self) -> tuple[range, ...]:
        """The features of 0 and 1 that each encoded category gives."""
        places = self.places if self.shares else {}
        return tuple(places[name] for name in self.shares)

    def indicators(self, column: str) -> list[list[str]]:
        return indicators(self.levels.get(column, []), self.pooled.get(column, []), self.encode)


def feature_places(widths: Mapping[str, int]) -> dict[str, range]:
    """The positions of each column's features, from how many levels each has. Numbers have 0."""
    ends = accumulate((width or 1 for width in widths.values()), initial=0)
    return {name: range(*span) for name, span in zip(widths, pairwise(ends), strict=True)}


def column_owners(level_spans: Sequence[range], features: int) -> Ints:
    """For each feature, a number that only the levels of one category share."""
    owners = np.arange(features)
    for span in level_spans:
        owners[span] = span[0]
    return owners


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
    """How many cells are missing, under the name that results store."""


@dataclass(frozen=True)
class DataSummary:
    """What a result says of its tables: the JSON key `data`."""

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
    level_shares: dict[str, list[float]] = field(default_factory=dict)
    """The Schema's `shares`."""
    filled_cells: int = 0
    by_regression: bool = False
    kind: str = "numbers"
    """What the table was recognised as, such as "counts" or "questionnaire"."""
    filters: Filters | None = None
    group_name: str | None = None
    columns: Overview | None = None
    stretches: Segments = ()
    """The Schema's `segments`, under the name that results store."""
    scale_columns: list[str] = field(default_factory=list)
    came_sparse: bool = False
    is_sparse: bool = False
    """It was not made dense, so only the first components are known, and no fit without PCA."""
    stores_all: bool = True
    """False for a table that is sparse or sampled, whose result.json may be cut short."""
    all_rows: int | None = None
    """Where `rows` are a sample: how many gave the chosen scaling's components."""

    @property
    def level_spans(self) -> tuple[range, ...]:
        widths = {name: len(each) for name, each in self.levels.items()}
        places = feature_places(widths or dict.fromkeys(self.feature_names, 0))
        return tuple(places[name] for name in self.level_shares)

    @property
    def segments(self) -> Segments:
        return self.stretches


@dataclass(frozen=True)
class Dataset:
    """The training rows, then those of a second table. NaN remains only where it is imputed."""

    schema: Schema
    features: Matrix
    targets: Cells | None
    """Indices into the class names, or numbers. Numbers may be missing if there is no task."""
    train_rows: int
    row_numbers: Ints
    """Each row's position among the data rows of its file, from 1."""
    sources: list[str]
    """The names of the tables, for messages."""
    groups: Ints | None = None
    times: Ints | None = None
    """Under --time: which of the distinct times each training row has, from 0."""
    is_sample: bool = False
    """The training rows are drawn from a longer table."""

    @property
    def feature_names(self) -> list[str]:
        return self.schema.feature_names

    @property
    def class_names(self) -> list[str]:
        """The training classes, then any that only the second table has."""
        return self.schema.class_names

    @property
    def task(self) -> Task | None:
        return self.schema.task

    @property
    def labels(self) -> Ints | None:
        """The targets, if they are classes."""
        return self.targets if self.class_names else None

    @property
    def values(self) -> Floats | None:
        """The targets, if they are measurements."""
        return None if self.class_names else self.targets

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

    @cached_property
    def has_missing(self) -> bool:
        # NaN spreads into the sum, which is quicker to take than a mask.
        return bool(np.isnan(self.features.sum()))

    @cached_property
    def axis(self) -> Floats | None:
        """The feature names as numbers, where they are wavelengths or the like."""
        return axis_of(self.feature_names)

    def among(self, rows: Ints) -> "Dataset":
        """Only the rows at these positions. Those for training must come first."""
        training, groups = rows[rows < self.train_rows], self.groups
        return replace(
            self,
            features=rows_of(self.features, rows),
            targets=None if self.targets is None else self.targets[rows],
            train_rows=len(training),
            row_numbers=self.row_numbers[rows],
            groups=None if groups is None else np.unique(groups[rows], return_inverse=True)[1],
            times=None
            if self.times is None
            else np.unique(self.times[training], return_inverse=True)[1],
        )


@dataclass(frozen=True)
class Annotations:
    """What describes the rows of a Dataset, and takes no part in a fit."""

    labels: dict[str, Cells]
    """Each row's name, group and colour, as `ids`, `groups` and `colors`, where it has them."""
    variables: dict[str, Cells]
    """The sample variables, but for the target: words with "" for a missing one, or numbers."""

    @cached_property
    def ids(self) -> list[str]:
        """The rows' names. Empty where they have none."""
        return list(self.labels.get("ids", ()))

    def among(self, rows: Ints) -> "Annotations":
        """Only the rows at these positions."""
        parts = self.labels, self.variables
        return Annotations(*({name: part[name][rows] for name in part} for part in parts))
