"""Typed inputs, to a Table: DataFrames, arrays, Parquet and NumPy archives."""

import datetime
import io
import math
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcabench.arrays import Cells
from pcabench.data import limits
from pcabench.data.source import Source
from pcabench.data.table import Table
from pcabench.errors import InputError
from pcabench.notes import listed, quoted


def table_from_frame(source: str, frame: pd.DataFrame) -> Table:
    limits.check_shape(source, *frame.shape)
    # A named index is a column that was set aside; it may be the label or the group.
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = pd.concat([frame.reset_index(drop=True), frame.index.to_frame(index=False)], axis=1)
    # Default names count from 0, and would shadow positions, which count from 1.
    unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    headings = ["" if unnamed else str(name) for name in frame.columns]
    return _table(source, headings, [_cells(source, column) for _, column in frame.items()])


def table_from_arrays(source: str, features: Any, names: Sequence[str] | None = None) -> Table:
    try:
        matrix = np.asarray(features)
    except ValueError:
        raise InputError(f"{source}: the rows of X differ in length. Make them equal.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"{source}: X must be a dense table of rows x columns, but its shape is "
            f"{matrix.shape}. Reshape it to one row per sample."
        )
    limits.check_shape(source, *matrix.shape)
    if names is not None and len(names) != matrix.shape[1]:
        raise InputError(f"{source}: give one of feature_names for each column of X.")
    if matrix.dtype.kind in "biuf":
        columns = list(
            matrix.T.astype(np.uint8 if matrix.dtype == bool else matrix.dtype, order="C")
        )
    else:
        columns = [_cells(source, pd.Series(column)) for column in matrix.T]
    return _table(source, [""] * len(columns) if names is None else list(names), columns)


def check_row_order(data: Any, values: Any, name: str) -> None:
    """pandas would pair these by index and scikit-learn by position, so the two must agree."""
    if not isinstance(data, pd.DataFrame) or not isinstance(values, pd.Series | pd.DataFrame):
        return
    rows, others = data.index, values.index
    if len(rows) == len(others) and not rows.equals(others) and set(rows) == set(others):
        raise InputError(
            f"X and {name} have the same index in different orders. Give {name}.loc[X.index] to "
            f"pair them by index, or {name}.to_numpy() to pair them by position."
        )


def append_column(table: Table, name: str, values: Any) -> int:
    """Add labels or groups that came apart from the features. Returns the column's index."""
    array = values if isinstance(values, pd.Series) else np.asarray(values)
    if array.shape not in ((table.rows,), (table.rows, 1)):
        raise InputError(
            f"{table.source}: X has {table.rows:,} rows, but {name} has the shape {array.shape}. "
            "Give one value per row."
        )
    series = array if isinstance(array, pd.Series) else pd.Series(array.ravel())
    while table.matches(name):
        name += "_"
    table.columns.append(_cells(table.source, series))
    table.rename([*table.headings, name])
    return len(table.columns) - 1


def read_parquet(source: Source) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{source.name} is a Parquet file, which needs the extra pcabench[parquet]. "
            "Install it with: pip install pyarrow"
        ) from None
    parquet = pyarrow.parquet.ParquetFile(io.BytesIO(source.content))
    about = parquet.metadata
    limits.check_shape(source.name, about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    limits.check_bytes(source.name, sum(group.total_byte_size for group in groups))
    return table_from_frame(source.name, parquet.read().to_pandas())


def read_npz(source: Source, archive: zipfile.ZipFile) -> Table:
    members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    keys = {key.lower(): key for key in members}
    if "x" not in keys:
        raise InputError(
            f"{source.name} has no array X; it holds {listed(map(quoted, members))}. "
            "Save it with numpy.savez(path, X=features, y=labels)."
        )
    arrays = {
        key: _read_array(source.name, archive, members[keys[key]])
        for key in ("x", "y", "groups", "feature_names")
        if key in keys
    }
    names = (
        arrays["feature_names"].astype(str).ravel().tolist() if "feature_names" in arrays else None
    )
    table = table_from_arrays(source.name, arrays["x"], names)
    if "y" in arrays:
        table.label_column = append_column(table, "y", arrays["y"])
    if "groups" in arrays:
        append_column(table, "groups", arrays["groups"].astype(str))
    return table


def _read_array(source: str, archive: zipfile.ZipFile, member: str) -> Cells:
    npy = np.lib.format
    with archive.open(member) as stream:
        first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise InputError(
                f"{source}: {member} holds Python objects, and pcabench never loads pickles. "
                "Save numbers or strings, as in y=labels.astype(str)."
            )
        limits.check_shape(source, math.prod(shape[:1]), math.prod(shape[1:]))
        limits.check_bytes(source, math.prod(shape) * dtype.itemsize)
        stream.seek(0)
        array = npy.read_array(stream, allow_pickle=False)
    if dtype.kind == "S":
        return np.char.decode(array, "utf-8", "backslashreplace")
    return array.astype(dtype.newbyteorder("="), copy=False)


def _table(source: str, headings: list[str], columns: list[Cells]) -> Table:
    if not columns or not len(columns[0]):
        raise InputError(f"{source} is empty. It needs one row for each sample.")
    return Table(source, headings, columns, np.arange(1, len(columns[0]) + 1))


def _cells(source: str, column: "pd.Series[Any]") -> Cells:
    if column.dtype.kind == "c":
        raise InputError(f"{source} holds complex numbers. Use their real part or their size.")
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return np.array([None if absent else _spelled(cell) for cell, absent in pairs], dtype=object)


def _spelled(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
