"""Arrays and sparse matrices, to a Table."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from pcabench.arrays import Bools, Cells, Floats, buffers
from pcabench.messages import InputError
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import as_text
from pcabench.tables.table import SparseValues, Table


def table_from_array(
    source: str, features: Any, reading: Reading, names: Sequence[str] | None = None
) -> Table:
    is_sparse = hasattr(features, "toarray") and features.ndim == 2
    try:
        matrix: Any = features if is_sparse else np.asarray(features)
    except ValueError:
        raise InputError(f"{source}: the rows of X differ in length. Make them equal.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"{source}: X must be a table of rows x columns, but its shape is {matrix.shape}. "
            "Reshape it to one row per sample."
        )
    if matrix.dtype.kind == "c":
        raise _complex_numbers(source)
    rows, width = matrix.shape
    limits.check_shape(source, rows, width, matrix.nnz if is_sparse else None)
    if names is not None and len(names) != width:
        raise InputError(f"{source}: give one of feature_names for each column of X.")
    if is_sparse:
        values: Any = SparseValues(scipy.sparse.csr_array(matrix, dtype=np.float64, copy=True))
        values.matrix.sum_duplicates()
        worded = np.arange(0)
    elif matrix.dtype.kind in "biuf":
        values = np.array(matrix, np.float64, order="C")
        if np.ma.is_masked(features):
            values[features.mask] = np.nan
        worded = np.flatnonzero(too_long(values, np.full(width, matrix.dtype.kind in "iu")))
    else:
        values, worded = np.empty(matrix.shape), np.arange(width)
    written = {at: cells_of(source, matrix[:, at]) for at in worded.tolist()}
    headings = [""] * width if names is None else list(names)
    return typed_table(source, headings, values, written, reading)


def too_long(values: Floats, is_whole: Bools) -> Bools:
    """Which columns of whole numbers are identifiers too long to survive as float64."""
    return is_whole & (np.abs(values[: 1000 * is_whole.any()]) >= 2**53).any(axis=0)


def typed_table(
    source: str, headings: list[str], values: Floats, written: dict[int, Cells], reading: Reading
) -> Table:
    rows = np.arange(1, values.shape[0] + 1)
    return Table(source, headings, values, written, reading, rows, decimal=reading.decimal or ".")


def with_column(table: Table, name: str, values: Any, role: str | None = None) -> Table:
    """The table with a last column of labels or groups, which came apart from it."""
    array = values if hasattr(values, "isna") and values.ndim == 1 else np.asarray(values)
    if array.shape not in ((table.rows,), (table.rows, 1)):
        raise InputError(
            f"{table.source}: X has {table.rows:,} rows, but {name} has the shape {array.shape}. "
            "Give one value per row."
        )
    while table.matches(name):
        name += "_"
    cells = cells_of(table.source, array if array.ndim == 1 else array.ravel())
    wider = table.with_columns({name: cells})
    wider.declared = table.declared | ({role: table.width} if role else {})
    return wider


def cells_of(source: str, column: Any) -> Cells:
    """An array or a Series as floats and text, with None for a missing cell."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuU":
        return column.astype(str).astype(object)
    import pandas as pd  # Slow to import, and the usual labels have no need of it.

    column = pd.Series(column)
    if column.dtype.kind == "c":
        raise _complex_numbers(source)
    if column.dtype.kind == "f":
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    cells = [None if absent else c if isinstance(c, float) else as_text(c) for c, absent in pairs]
    return np.array(cells, dtype=object)


def _complex_numbers(source: str) -> InputError:
    return InputError(f"{source} holds complex numbers. Use their real part or their size.")


def fingerprint(table: Table) -> str:
    """A hash of the names and the cells, for a table that came from no file."""
    digest = hashlib.sha256(repr(table.headings).encode())
    for part in buffers(table.sparse.matrix if table.sparse else table.values):
        digest.update(part.data)
    for cells in table.written.values():
        digest.update(repr(cells.tolist()).encode())
    return digest.hexdigest()
