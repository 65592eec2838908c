"""The values of a sparse table: a matrix, and a few whole columns such as the labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from pcabench.arrays import Bools, Floats, Ints, Matrix, dense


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
