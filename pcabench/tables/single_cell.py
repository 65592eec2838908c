"""The formats of single-cell data: Matrix Market with 10x's files beside it, and .h5ad."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy

from pcabench.messages import InputError, Note, listed
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.files import TEN_X_MATRIX, Source, open_source
from pcabench.tables.isolation import isolated
from pcabench.tables.matrices import cells_of, table_from_array
from pcabench.tables.table import Table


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
