"""Files of typed arrays: NumPy's, scipy's, MATLAB's, Parquet, SPSS, Stata and single-cell data."""

import io
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow.parquet
import scipy

from pcabench.arrays import Cells
from pcabench.messages import InputError, Note, listed, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.files import TEN_X_MATRIX, Source, open_source
from pcabench.tables.frames import table_from_arrow, table_from_data
from pcabench.tables.isolation import isolated
from pcabench.tables.matrices import cells_of, table_from_array, with_column
from pcabench.tables.table import Table

_ROLES = {"y": "target", "groups": None, "times": None, "ids": "id", "colors": "color"}
ARRAY_NAMES = ("x", "feature_names", "level_names", *_ROLES)


def read_npy(source: Source, reading: Reading) -> Table:
    array = _read_array(source.name, io.BytesIO(source.content))
    return table_from_data(source.name, array, reading)


def read_npz(source: str, archive: zipfile.ZipFile, reading: Reading) -> Table:
    members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}

    def array(key: str) -> Cells:
        with archive.open(members[key]) as stream:
            return _read_array(source, stream)

    arrays = {key: array(key) for key in ARRAY_NAMES if key in members}
    if {"format", "shape", "data"} <= set(members):
        rows, columns = array("shape").tolist()
        limits.check_shape(source, rows, columns, stored=0)
        arrays["x"] = _sparse({key: array(key) for key in members if key not in arrays})
    if "x" not in arrays:
        held = listed(quoted(name.removesuffix(".npy")) for name in members.values())
        raise InputError(
            f"{source} has no array X; it holds {held}. "
            "Save it with numpy.savez(path, X=features, y=labels)."
        )
    return table_from_named_arrays(source, arrays, reading)


def table_from_named_arrays(source: str, arrays: Mapping[str, Any], reading: Reading) -> Table:
    names = arrays.get("feature_names")
    names = None if names is None else names.astype(str).ravel().tolist()
    features = np.transpose(arrays["x"]) if reading.transpose else arrays["x"]
    table = table_from_array(source, features, reading, names)
    table.sideways = reading.transpose
    table.level_names = frozenset(np.ravel(arrays.get("level_names", ())).astype(str).tolist())
    for key, role in _ROLES.items():
        if key in arrays:
            table = with_column(table, key, arrays[key], role)
            table.metadata.update([table.width - 1] if key in ("ids", "colors") else [])
    return table


def _sparse(parts: Mapping[str, Cells]) -> Any:
    """The checked matrix. scipy.sparse.load_npz would write wherever its indices point."""
    kind, shape, data = str(parts["format"]), tuple(parts["shape"].tolist()), parts["data"]
    if kind == "coo":
        places = parts["coords"] if "coords" in parts else (parts["row"], parts["col"])
        return scipy.sparse.coo_array((data, tuple(places)), shape=shape)
    if kind == "dia":
        return scipy.sparse.dia_array((data, parts["offsets"]), shape=shape)
    arrays = data, parts["indices"], parts["indptr"]
    matrix = getattr(scipy.sparse, f"{kind}_array")(arrays, shape)
    matrix.check_format(full_check=True)
    return matrix


def _read_array(source: str, stream: IO[bytes]) -> Cells:
    npy = np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{source} holds Python objects, and pcabench never loads pickles. "
            "Save numbers or strings, as in y=labels.astype(str)."
        )
    limits.check_shape(source, math.prod(shape[:1]), math.prod(shape[1:]))
    limits.check_bytes(source, math.prod(shape) * dtype.itemsize)
    stream.seek(0)
    array = npy.read_array(stream, allow_pickle=False)
    if dtype.kind == "S":
        return np.char.decode(array, "utf-8", "backslashreplace")
    return array.astype(dtype.newbyteorder("="), copy=False)


def read_mat(source: Source, reading: Reading) -> Table:
    arrays = isolated(_mat_arrays, source.name, source.content)
    return table_from_named_arrays(source.name, arrays, reading)


def _mat_arrays(source: str, content: bytes) -> dict[str, Any]:
    # Each variable is read apart, since whosmat fails on any object, such as a string.
    parts: list[Any] = scipy.io.matlab.varmats_from_mat(io.BytesIO(content))
    arrays, held = {}, []
    for name, part in sorted(parts, key=lambda named: named[0]):
        if is_object := name == "None":
            name = scipy.io.matlab.loadmat(part)[name][0][0].decode()
        held += [quoted(name)] if name else []
        if (key := name.lower()) not in ARRAY_NAMES or key in arrays:
            continue
        if is_object:
            raise InputError(
                f"{source}: {name} is a MATLAB object, such as a string or a table. Convert it "
                "with cellstr, double or table2array, and save it again."
            )
        _, shape, kind = scipy.io.matlab.whosmat(part)[0]
        columns = math.prod(shape[1:]) if key == "x" else 1
        stored = 0 if kind == "sparse" and key == "x" else None
        limits.check_shape(source, math.prod(shape) // max(columns, 1), columns, stored)
        array = scipy.io.matlab.loadmat(part)[name]
        if hasattr(array, "check_format"):
            array.check_format(full_check=True)
        arrays[key] = array if key == "x" else _vector(array)
    if "x" not in arrays:
        raise InputError(
            f"{source} has no matrix X; it holds {listed(held) or 'nothing'}. "
            "Save it with save('table.mat', 'X', 'y')."
        )
    return arrays


def _vector(array: Any) -> Any:
    """A flat array, from one of MATLAB's matrices or cell arrays of text."""
    array = array.toarray() if hasattr(array, "toarray") else array
    if array.dtype == object:
        return np.array([cell.item() if cell.size else "" for cell in array.ravel()], object)
    return array.ravel() if 1 in array.shape else array


def read_parquet(source: Source, reading: Reading) -> Table:
    parquet = pyarrow.parquet.ParquetFile(io.BytesIO(source.content))
    about = parquet.metadata
    limits.check_shape(source.name, about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    limits.check_bytes(source.name, sum(group.total_byte_size for group in groups))
    return table_from_arrow(source.name, parquet.read(), reading)


def read_survey(source: Source, reading: Reading) -> Table:
    """The table of an SPSS or Stata file. The values that it declares missing become NaN."""
    from pyreadstat import read_dta, read_sav

    read = read_sav if source.content.startswith(b"$FL") else read_dta
    frame, labels = isolated(_survey_frame, source.name, source.content, read)
    table = table_from_data(source.name, frame, reading)
    # An age with one label, for "90 or more", is still a measurement.
    shares = (frame[name].dropna().isin(labels.get(name, [])).mean() for name in frame)
    table.categorical = {at for at, share in enumerate(shares) if share > 0.5}
    return table


def _survey_frame(source: str, content: bytes, read: Any) -> Any:
    _, about = read(io.BytesIO(content), metadataonly=True)
    limits.check_shape(source, about.number_rows or 0, about.number_columns)
    return read(io.BytesIO(content))[0], about.variable_value_labels


def read_matrix_market(source: Source, reading: Reading) -> Table:
    rows, columns, stored, kind, *_ = scipy.io.mminfo(io.BytesIO(source.content))
    barcodes, genes = _beside(source.path, "barcodes"), _beside(source.path, "features|genes")
    # 10x writes a row for each gene.
    is_transposed = bool(barcodes or genes) or reading.transpose
    shape = (columns, rows) if is_transposed else (rows, columns)
    limits.check_shape(source.name, *shape, stored if kind == "coordinate" else None)
    if len(barcodes or range(columns)) != columns or len(genes or range(rows)) != rows:
        raise InputError(
            f"{source.name} has {rows:,} rows and {columns:,} columns, but the files beside it "
            f"name {len(genes):,} features and {len(barcodes):,} barcodes. Use those of this "
            "matrix, which needs a row for each feature."
        )
    matrix = isolated(scipy.io.mmread, io.BytesIO(source.content))
    # A gene's symbol stands after its identifier.
    names = [line[:2][-1] for line in genes] or None
    table = table_from_array(source.name, matrix.T if is_transposed else matrix, reading, names)
    table.sideways = is_transposed
    if barcodes or genes:
        table.row_names = np.array([line[0] for line in barcodes], object) if barcodes else None
        message = f"Took the columns of {source.name} as the samples, as 10x's files beside it say."
        table.notes.append(Note("header", message, cleans=True))
    return table


def _beside(matrix: Path | None, kind: str) -> list[list[str]]:
    if matrix is None or not (found := TEN_X_MATRIX.fullmatch(matrix.name)):
        return []
    for path in sorted(matrix.parent.iterdir()):
        if re.fullmatch(rf"{re.escape(found[1])}({kind})\.tsv(\.gz)?", path.name):
            (source := open_source(str(path))).decompress()
            return [line.split("\t") for line in source.take_lines("utf-8")[0] if line]
    return []


def read_h5ad(source: Source, reading: Reading) -> Table:
    """The table of X's features, with the names and the sample variables of obs."""
    matrix, genes, cells, variables = isolated(_h5ad_parts, source.name, source.content)
    table = table_from_array(source.name, matrix, reading, list(map(str, genes)))
    table = table.with_columns({name: cells_of(source.name, x) for name, x in variables.items()})
    table.row_names = cells_of(source.name, cells)
    table.metadata.update(range(table.own_width, table.width))
    described = enumerate(variables.values(), table.own_width)
    table.categorical = {at for at, column in described if column.dtype == "category"}
    return table


def _h5ad_parts(source: str, content: bytes) -> Any:
    """X and its names, by anndata's specification. That library would hold pandas back."""
    import h5py

    file = h5py.File(io.BytesIO(content))
    if "X" not in file or not all(isinstance(file.get(x), h5py.Group) for x in ("obs", "var")):
        raise InputError(
            f"{source} is an HDF5 file of {listed(map(repr, file))}, and no .h5ad with a matrix X. "
            "Write it with write_h5ad of anndata 0.8 or later, or give its Matrix Market folder."
        )
    if isinstance(stored := file["X"], h5py.Group):
        rows, columns = shape = tuple(stored.attrs["shape"].tolist())
        parts = [stored[name] for name in ("data", "indices", "indptr")]
        limits.check_shape(source, rows, columns, max(each.size for each in parts))
        kind = getattr(scipy.sparse, stored.attrs["encoding-type"].replace("matrix", "array"))
        (matrix := kind(tuple(each[:] for each in parts), shape)).check_format(full_check=True)
    else:
        limits.check_shape(source, *stored.shape)
        matrix = stored[:]

    def column(group: Any, name: str) -> "pd.Series[Any]":
        if "codes" in (found := group[name] if isinstance(group[name], h5py.Group) else {}):
            levels = pd.Index(column(found, "categories"))
            return pd.Series(pd.Categorical.from_codes(found["codes"], levels))
        if found:
            return column(found, "values").astype(object).mask(found["mask"][:])
        limits.check_shape(source, group[name].size, 1)
        return pd.Series((group[name].asstr() if group[name].dtype == object else group[name])[:])

    genes, cells = (column(file[name], file[name].attrs["_index"]) for name in ("var", "obs"))
    variables = {name: column(file["obs"], name) for name in file["obs"].attrs["column-order"]}
    return matrix, genes, cells, variables
