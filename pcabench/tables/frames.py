"""Typed data, to a Table: DataFrames, arrays and sparse matrices."""

from __future__ import annotations

import datetime
import hashlib
import json
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import scipy

from pcabench.arrays import Cells, Floats, buffers, pd
from pcabench.messages import InputError
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import spelled
from pcabench.tables.sparse import SparseValues
from pcabench.tables.table import Table

# Longer whole numbers, which are identifiers, do not survive as float64.
_EXACT = 2**53


def table_from_data(source: str, data: Any, reading: Reading) -> Table:
    if type(data).__module__.startswith("polars") and hasattr(data, "lazy"):
        data = _from_polars(source, data.lazy().collect())
    elif isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        data = pd.DataFrame(data)
    elif isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        data = pd.DataFrame(map(dict, data))
    if isinstance(data, pd.DataFrame):
        return table_from_frame(source, data, reading)
    return table_from_array(source, data, reading)


def _from_polars(source: str, frame: Any) -> pd.DataFrame:
    """Polars' own to_pandas needs pyarrow."""
    limits.check_shape(source, *frame.shape)

    def converted(column: Any) -> Any:
        if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
            return column.to_numpy()
        return pd.Series(column.to_list(), dtype=object)

    return pd.DataFrame({column.name: converted(column) for column in frame.get_columns()})


def table_from_arrow(source: str, columns: Any, reading: Reading) -> Table:
    # As floats, long identifiers in a column with a gap would merge.
    frame = columns.to_pandas(integer_object_nulls=True)
    return table_from_data(source, spread_vectors(source, frame), reading)


def read_json_lines(source: str, lines: list[str], reading: Reading) -> Table:
    rows = [json.loads(line) for line in lines if line.strip()]
    limits.check_shape(source, len(rows), len(set().union(*rows)))
    return table_from_frame(source, spread_vectors(source, pd.json_normalize(rows)), reading)


def spread_vectors(source: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Vectors of numbers become columns, if they have one length."""
    parts: list[Any] = [column for _, column in frame.items()]
    for at in np.flatnonzero(frame.dtypes == "object"):
        column, cells = parts[at], parts[at].dropna().tolist()
        sizes = {len(cell) if isinstance(cell, list | np.ndarray) else 0 for cell in cells}
        if len(sizes) == 1 and all(sizes) and all(isinstance(x[0], Real | None) for x in cells):
            limits.check_shape(source, len(column), size := sizes.pop())
            values = np.full((len(column), size), np.nan)
            values[column.notna()] = cells
            names = [f"{column.name}_{place + 1}" for place in range(size)]
            parts[at] = pd.DataFrame(values, frame.index, names)
    return pd.concat(parts, axis=1) if any(part.ndim > 1 for part in parts) else frame


def table_from_frame(source: str, frame: pd.DataFrame, reading: Reading) -> Table:
    limits.check_shape(source, *frame.shape)
    index, row_names, width = frame.index, None, frame.shape[1]
    # A named index is a column that was set aside; it may be the label or the group.
    if any(name is not None and name not in frame.columns for name in index.names):
        frame = pd.concat([frame.reset_index(drop=True), index.to_frame(index=False)], axis=1)
    elif index.inferred_type == "string":
        row_names = index.fillna("").to_numpy(object)
    # Default names count from 0, and would shadow positions, which count from 1.
    unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    headings = ["" if unnamed else str(name) for name in frame.columns]

    kinds = np.array([dtype.kind for dtype in frame.dtypes], str)
    numeric = np.isin(kinds, list("iuf"))
    values = np.empty(frame.shape)
    values[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
    as_text = ~numeric | _too_long(values, np.isin(kinds, list("iu")))
    written = {at: cells_of(source, frame.iloc[:, at]) for at in np.flatnonzero(as_text).tolist()}
    table = typed_table(source, headings, values, written, reading)
    table.row_names, table.index_column = row_names, width if table.width > width else None
    table.categorical = {at for at in written if frame.iloc[:, at].dtype == "category"}
    return table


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
    rows, width = matrix.shape
    limits.check_shape(source, rows, width, matrix.nnz if is_sparse else None)
    if names is not None and len(names) != width:
        raise InputError(f"{source}: give one of feature_names for each column of X.")
    if is_sparse:
        cells_of(source, np.empty(0, matrix.dtype))  # Refuses complex numbers.
        values: Any = SparseValues(scipy.sparse.csr_array(matrix, dtype=np.float64, copy=True))
        values.matrix.sum_duplicates()
        as_text = np.arange(0)
    elif matrix.dtype.kind in "biuf":
        values = np.array(matrix, np.float64, order="C")
        if np.ma.is_masked(features):
            values[features.mask] = np.nan
        as_text = np.flatnonzero(_too_long(values, np.full(width, matrix.dtype.kind in "iu")))
    else:
        values, as_text = np.empty(matrix.shape), np.arange(width)
    written = {at: cells_of(source, matrix[:, at]) for at in as_text.tolist()}
    return typed_table(source, list(names or [""] * width), values, written, reading)


def _too_long(values: Floats, whole: Cells) -> Cells:
    return whole & (np.abs(values[:1000]) >= _EXACT).any(axis=0)


def typed_table(
    source: str, headings: list[str], values: Floats, written: dict[int, Cells], reading: Reading
) -> Table:
    rows = np.arange(1, values.shape[0] + 1)
    return Table(source, headings, values, written, reading, rows, decimal=reading.decimal or ".")


def with_column(table: Table, name: str, values: Any, role: str | None = None) -> Table:
    """With labels or groups that came apart from the features, as its last column."""
    is_series = not isinstance(values, np.ndarray) and isinstance(values, pd.Series)
    array = values if is_series else np.asarray(values)
    if array.shape not in ((table.rows,), (table.rows, 1)):
        raise InputError(
            f"{table.source}: X has {table.rows:,} rows, but {name} has the shape {array.shape}. "
            "Give one value per row."
        )
    while table.matches(name):
        name += "_"
    cells = cells_of(table.source, array if is_series else array.ravel())
    wider = table.with_columns({name: cells})
    wider.declared = table.declared | ({role: table.width} if role else {})
    return wider


def cells_of(source: str, column: pd.Series[Any] | Cells) -> Cells:
    if isinstance(column, np.ndarray):
        # These kinds have no gaps, so the usual labels need no pandas.
        if column.dtype.kind in "iuU":
            return column.astype(str).astype(object)
        column = pd.Series(column)
    if column.dtype.kind == "c":
        raise InputError(f"{source} holds complex numbers. Use their real part or their size.")
    if column.dtype.kind == "f":
        return column.to_numpy(np.float64, na_value=np.nan)
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    cells = [None if gap else c if isinstance(c, float) else as_text(c) for c, gap in pairs]
    return np.array(cells, dtype=object)


def as_text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, float):
        return spelled(cell)
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def fingerprint(table: Table) -> str:
    digest = hashlib.sha256(repr(table.headings).encode())
    for part in buffers(table.sparse.matrix if table.sparse else table.values):
        digest.update(part.data)
    for cells in table.written.values():
        digest.update(repr(cells.tolist()).encode())
    return digest.hexdigest()
