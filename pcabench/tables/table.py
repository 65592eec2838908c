"""A table as it was read, dense or sparse, before its columns have roles; and hints to read it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import scipy

from pcabench.arrays import Bools, Cells, Floats, Ints, Matrix, dense, extremes
from pcabench.messages import InputError, Note, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import (
    Parsed,
    any_number,
    distinct_cells,
    name_key,
    parse_columns,
    stripped,
)

_PLAIN = Parsed(np.empty(0, np.int64))


@dataclass
class SparseValues:
    """Stands in for a Table's array. Indexing gives dense cells, so ask for few."""

    matrix: Matrix
    columns: dict[int, Floats] = field(default_factory=dict)
    """By position. The matrix is empty there."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def __getitem__(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if isinstance(columns, int | np.integer):
            whole = self.columns.get(int(columns))
            return (dense(self.matrix[:, [columns]])[:, 0] if whole is None else whole)[rows]
        return dense(self.with_rows(rows).take(np.arange(self.shape[1])[columns]))

    def __setitem__(self, key: tuple[slice, int], cells: Floats) -> None:
        self.columns[key[1]] = np.array(cells)

    def with_rows(self, rows: Bools | slice) -> "SparseValues":
        return SparseValues(self.matrix[rows], {at: own[rows] for at, own in self.columns.items()})

    def widened(self, count: int) -> "SparseValues":
        rows, width = self.shape
        parts = self.matrix.data, self.matrix.indices, self.matrix.indptr
        return SparseValues(scipy.sparse.csr_array(parts, (rows, width + count)), {**self.columns})

    def take(self, columns: Ints) -> Matrix:
        taken = self.matrix[:, columns]
        for place in np.flatnonzero(np.isin(columns, list(self.columns))):
            cells = self.columns[columns[place]]
            rows = np.flatnonzero(cells)
            places = rows, np.full(len(rows), place)
            taken = taken + scipy.sparse.csr_array((cells[rows], places), taken.shape)
        return taken


@dataclass(frozen=True)
class Hints:
    """What the settings, or the training table, already say about a table."""

    target: str | None = None
    aside: tuple[str | None, ...] = ()
    """Other columns that hold no measurements, by name or position."""
    ignored: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    is_label: Callable[[str], bool] = lambda heading: False
    """Whether a column of this name must be kept as written, even if it holds numbers."""
    known: tuple[str, ...] = ()
    """The names of the training table's feature columns."""
    decimal: str | None = None
    """The training table's mark, for cells that could have either."""
    sideways_features: int = 0
    """Their number, if the training table had its samples in columns: this one may have too."""
    every_row: bool = False
    """No row is a total: each needs an answer."""
    jobs: int | None = None

    @cached_property
    def typed(self) -> frozenset[str]:
        names = self.target, *self.aside, *self.ignored, *self.features
        return frozenset(name.casefold() for name in names if name)

    @cached_property
    def _known_keys(self) -> frozenset[str]:
        return frozenset(map(name_key, self.known))

    def recognises(self, cells: Iterable[str]) -> bool:
        """Whether these are the training table's names. Data can equal some numeric names."""
        shared = self._known_keys.intersection(map(name_key, cells)) if self.known else ()
        worded = any(any_number(key) is None for key in shared)
        return len(shared) > len(self._known_keys) * (0.5 if worded else 0.8)

    def is_transposed(self, top_rows: Iterable[list[str]], rows: int) -> bool:
        """Whether this table has its samples in columns, as the training table had."""
        return 0 < self.sideways_features <= rows and not any(map(self.recognises, top_rows))


@dataclass
class Table:
    """Named columns of numbers and text, with where each row stood in its source."""

    source: str
    headings: list[str]
    """As written; empty where a column has no name."""
    values: Floats
    """Rows by columns. NaN stands for a cell that is missing, or is no number.

    A sparse table has SparseValues here, which `sparse` gives under their own type.
    """
    written: dict[int, Cells]
    """The cells themselves, for the columns that `values` does not do justice to."""
    reading: Reading
    line_numbers: Ints
    line_word: str = "row"
    decimal: str = "."
    notes: list[Note] = field(default_factory=list)
    declared: dict[str, int] = field(default_factory=dict)
    """The "target", "id" or "color" column, where the format itself says which it is."""
    metadata: set[int] = field(default_factory=set)
    """Columns that describe the samples, and are no features unless asked for."""
    categorical: set[int] = field(default_factory=set)
    """Columns that the format declares to hold categories, even if they are written as numbers."""
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)
    """By column, the names of its numbers. One that is `categorical` too is no scale."""
    is_logged: bool = False
    layers: list[str] = field(default_factory=list)
    """What an .h5ad says of its matrix, and the others that it holds."""
    continuous: set[int] = field(default_factory=set)
    """Targets that the format declares to be measurements, however few their values."""
    usual_target: int | None = None
    """Where the format's custom puts the target."""
    counters: set[int] = field(default_factory=set)
    """Columns that were seen to identify the rows, before some were left out."""
    subheadings: list[list[str]] = field(default_factory=list)
    """Skipped rows next to the header, such as units."""
    missing_spellings: set[str] | None = None
    """How a table of text spells the missing cells among its numbers."""
    row_names: Cells | None = None
    index_column: int | None = None
    """Where a DataFrame's named index went."""
    sideways: bool = False
    sample_names: set[str] = field(default_factory=set)
    """The names in --ignore and --features that chose samples, as the table was transposed."""
    sha256: str = ""
    level_names: frozenset[str] = frozenset()
    """The columns that are a category's levels already, as in the copy that --out makes."""
    has_only_features: bool = False
    """Its own columns of numbers are features by the caller's word, whatever they look like."""

    def __post_init__(self) -> None:
        if 0 in self.values.shape:
            raise InputError(f"{self.source} is empty. It needs one row for each sample.")
        self.own_width = self.width
        """The columns from here on came apart from the table, as y does."""
        self.had_header = any(self.headings)
        """Before --names."""
        self.row_numbers: Ints = np.arange(1, self.rows + 1)
        self.rows_in_file: int | None = None
        """Set if it is a sample of a file in blocks."""
        self.came_sparse = bool(self.sparse)
        self._parsed: dict[int, Parsed] = {}
        self.rewrite(self.written)
        self.rename(self.headings)

    def rewrite(self, columns: dict[int, Cells]) -> None:
        """Set the cells of these columns, and read their numbers."""
        # New dicts, since a copy of the table shares the old ones.
        self.written, self._parsed = self.written | columns, dict(self._parsed)
        for at, values, parsed in parse_columns(columns, self.decimal, self.reading):
            self.values[:, at], self._parsed[at] = values, parsed
        for code in map(any_number, self.reading.na):
            if code is not None:
                self.make_dense()
                self.values[self.values == code] = np.nan

    @property
    def sparse(self) -> SparseValues | None:
        return self.values if isinstance(self.values, SparseValues) else None

    @property
    def matrix_columns(self) -> set[int]:
        """The columns that are features unjudged, as a sparse matrix has too many to judge."""
        if self.sparse:
            return set(range(self.width)) - self.sparse.columns.keys()
        return set(range(self.own_width if self.has_only_features else 0)) - self.written.keys()

    def extremes(self) -> Floats:
        if not self.sparse:
            return extremes(self.values)
        ends = extremes(self.sparse.matrix)
        for at, column in self.sparse.columns.items():
            ends[:, at] = extremes(column)
        return ends

    def make_dense(self) -> None:
        if self.sparse:
            limits.check_shape(f"{self.source}, made dense,", self.rows, self.width)
            self.values = self.sparse[:]

    def rename(self, headings: Sequence[str]) -> None:
        """Give every column a distinct name."""
        self.headings = [heading.strip() for heading in headings]
        self.names = [name or f"column {at + 1}" for at, name in enumerate(self.headings)]
        self._renamed = len(set(self.names)) < self.width
        if self._renamed:
            taken = set(self.headings)
            seen: Counter[str] = Counter()
            for at, base in enumerate(self.names):
                name = base
                while name in seen or (name != self.headings[at] and name in taken):
                    seen[base] = max(seen[base], 1) + 1
                    name = f"{base} ({seen[base]})"
                seen[name] += 1
                self.names[at] = name
        self._positions: dict[str, int] = {}

    def with_columns(self, columns: dict[str, Cells]) -> "Table":
        """A copy with these columns of text at the end, which came apart from the table."""
        wider = copy(self)
        if self.sparse:
            wider.values = cast(Floats, self.sparse.widened(len(columns)))
        else:
            wider.values = np.hstack([self.values, np.empty((self.rows, len(columns)))])
        wider.rewrite(dict(enumerate(columns.values(), self.width)))
        wider.rename([*self.headings, *columns])
        return wider

    def blank(self, column: int, cell: str) -> None:
        """Make missing every cell of the column that is this number, or this word."""
        values = self.values[:, column]
        is_hit = values == (np.nan if (number := any_number(cell)) is None else number)
        if column in self.written:
            is_hit |= self.mapped(column, lambda x: stripped(x).casefold()) == cell.casefold()
        if is_hit.any() and column in self.written:
            self.rewrite({column: np.where(is_hit, np.array("", object), self.written[column])})
        elif is_hit.any():
            self.values[:, column] = np.where(is_hit, np.nan, values)

    def with_rows(self, kept: Bools) -> "Table":
        fewer, sparse = copy(self), self.sparse
        fewer.values = cast(Floats, sparse.with_rows(kept)) if sparse else self.values[kept]
        fewer.line_numbers, fewer.row_numbers = self.line_numbers[kept], self.row_numbers[kept]
        fewer.row_names = None if self.row_names is None else self.row_names[kept]
        fewer.rewrite({at: column[kept] for at, column in self.written.items()})
        return fewer

    @property
    def rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def has_header(self) -> bool:
        return any(self.headings[: self.own_width])

    @property
    def text_columns(self) -> list[int]:
        return [at for at in self.written if self.parsed(at).is_text]

    def parsed(self, column: int) -> Parsed:
        return self._parsed.get(column, _PLAIN)

    def is_blank(self, column: int) -> bool:
        is_clean = not len(self.parsed(column).bad_rows)
        return is_clean and bool(np.isnan(self.values[:, column]).all())

    def cells(self, column: int) -> Cells:
        """The column's cells: text where there was text, and otherwise floats."""
        return self.written.get(column, self.values[:, column])

    def text(self, column: int) -> Cells:
        """Each cell as written, without outer spaces."""
        return self.mapped(column, stripped)

    def mapped(self, column: int, word_for: Callable[[Any], str]) -> Cells:
        """Each row's word. The function sees each distinct cell once, and "" for a missing one."""
        codes, distinct = self.parsed(column).distinct or distinct_cells(self.cells(column))
        return np.array(list(map(word_for, distinct)), object)[codes]

    def place(self, row: int, column: int) -> str:
        line, across = ("column", "row") if self.sideways else (self.line_word, "column")
        return f"{self.source}, {line} {self.line_numbers[row]:,}, {across} {self.label(column)}"

    def label(self, column: int) -> str:
        """How a message refers to a column: by its name, or else by its position."""
        return quoted(self.names[column]) if self.headings[column] else str(column + 1)

    def matches(self, name: str) -> list[int]:
        """The columns of this name. Case counts only where it tells two of them apart."""
        wanted = name.strip().casefold()
        if not self._positions:
            self._positions = {each.casefold(): at for at, each in enumerate(self.names)}
        found = [self._positions[wanted]] if wanted in self._positions else []
        if found and (self._renamed or len(self._positions) < self.width):
            pairs = enumerate(zip(self.headings, self.names, strict=True))
            found = [at for at, pair in pairs if wanted in map(str.casefold, pair)]
        return [at for at in found if name.strip() in (self.headings[at], self.names[at])] or found
