"""The array types in signatures, and small helpers for dense and sparse arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Cells = NDArray[Any]
Matrix = Any
"""Rows by columns: Floats, or a scipy.sparse.csr_array of them."""
State = dict[str, Cells]
"""What a fit learned, as plain arrays that can be saved."""
Segments = tuple[tuple[int, int], ...]
"""Where the columns are an axis with breaks or strangers: the start and stop of each run."""

EPSILON = float(np.finfo(np.float64).eps)


def varies(values: Floats, axis: int = 0) -> Bools:
    """Whether each column (or row) varies by more than the rounding error of its own values."""
    low, high = values.min(axis=axis), values.max(axis=axis)
    return np.asarray(high - low > 64 * EPSILON * np.maximum(np.abs(low), np.abs(high)))


def is_sparse(rows: Matrix) -> bool:
    return not isinstance(rows, np.ndarray)


def dense(rows: Matrix) -> Floats:
    return np.asarray(rows.toarray() if is_sparse(rows) else rows)


def extremes(rows: Matrix) -> Floats:
    """Each column's lowest and highest value, missing cells aside."""
    if is_sparse(rows):
        by_column = rows.tocsc()
        ends = by_column.nanmin(axis=0), by_column.nanmax(axis=0)
        return np.array([dense(each).ravel() for each in ends])
    return np.array([np.fmin.reduce(rows), np.fmax.reduce(rows)])


def sparse_moments(rows: Matrix) -> tuple[Floats, Floats]:
    """Each column's mean, and its sample variance."""
    (count, width), columns = rows.shape, rows.indices
    means = np.bincount(columns, rows.data, width) / count
    squares = np.bincount(columns, np.square(rows.data - means[columns]), width)
    of_zeros = (count - np.bincount(columns, minlength=width)) * np.square(means)
    return means, (squares + of_zeros) / max(count - 1, 1)


def buffers(rows: Matrix) -> list[Cells]:
    """The arrays that a hash of the matrix must cover."""
    parts = (rows.data, rows.indices, rows.indptr) if is_sparse(rows) else (rows,)
    return list(map(np.ascontiguousarray, parts))


def row_blocks(matrix: Any, size: int) -> Iterator[tuple[slice, Any]]:
    """Consecutive rows, `size` or one at a time, with their place. Rounding can depend on `size`.

    The matrix needs only a shape and slices, as a mapped file and a sparse matrix have.
    """
    size = max(size, 1)
    for start in range(0, matrix.shape[0], size):
        yield slice(start, start + size), matrix[start : start + size]


def rows_of(table: Matrix, rows: Ints) -> Matrix:
    """For reading only: consecutive rows, such as those of one file, are not copied."""
    is_run = len(rows) and (np.diff(rows) == 1).all()
    return table[rows[0] : rows[-1] + 1] if is_run else table[rows]
