"""Single-cell data: Matrix Market files, with 10x's names beside them, and .h5ad."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy

from pcabench.messages import InputError, Note, listed, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import as_text
from pcabench.tables.files import TEN_X_MATRIX, Source, open_source
from pcabench.tables.isolation import isolated
from pcabench.tables.matrices import cells_of, table_from_array
from pcabench.tables.table import Table

_TOO_LARGE = "Store its matrix as a sparse one, or keep fewer cells or genes."


def read_matrix_market(source: Source, reading: Reading) -> Table:
    rows, columns, stored, kind, *_ = scipy.io.mminfo(io.BytesIO(source.content))
    barcodes, genes = _beside(source.path, "barcodes"), _beside(source.path, "features|genes")
    # 10x writes a row for each gene.
    is_transposed = bool(barcodes or genes) or reading.transpose
    shape = (columns, rows) if is_transposed else (rows, columns)
    limits.check_shape(source.name, *shape, stored if kind == "coordinate" else None)
    limits.check_declared(source.name, max(stored, *shape), len(source.content))
    if len(barcodes or range(columns)) != columns or len(genes or range(rows)) != rows:
        raise InputError(
            f"{source.name} has {rows:,} rows and {columns:,} columns, but the files beside it "
            f"name {len(genes):,} features and {len(barcodes):,} barcodes. Use those of this "
            "matrix, which needs a row for each feature."
        )
    matrix = isolated(scipy.io.mmread, io.BytesIO(source.content))
    # Antibodies and guides stand among the genes, on scales of their own.
    assays, notes = [line[2] for line in genes if line[2:]], []
    if len(assays) == len(genes) and (len(set(assays)) > 1 or reading.sheet):
        kinds = sorted(set(assays), key=lambda kind: (kind != "Gene Expression", kind))
        kept = np.flatnonzero(np.equal(assays, assay := _one_of(source.name, reading.sheet, kinds)))
        matrix, genes = scipy.sparse.csr_array(matrix)[kept], [genes[at] for at in kept]
        message = f"Took the assay {quoted(assay)} of {listed(map(quoted, kinds))}; see --sheet."
        notes.append(Note("header", message, cleans=True))
    # A gene's symbol stands after its identifier.
    names = [line[:2][-1] for line in genes] or None
    table = table_from_array(source.name, matrix.T if is_transposed else matrix, reading, names)
    table.sideways, table.notes = is_transposed, notes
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


def _one_of(source: str, asked: str | None, names: list[str]) -> str:
    """The name that --sheet means, or else the first."""
    if found := [name for name in names if asked is None or name.casefold() == asked.casefold()]:
        return found[0]
    raise InputError(
        f"--sheet: {source} has no {quoted(asked)}. It has {listed(map(quoted, names))}."
    )


def read_h5ad(source: Source, reading: Reading) -> Table:
    """The table of X's features, or a layer's, with the names and the sample variables of obs."""
    parts = isolated(_h5ad_parts, source.name, source.content, reading.sheet)
    matrix, genes, cells, variables, layers, is_logged = parts
    table = table_from_array(source.name, matrix, reading, list(map(str, genes)))
    table = table.with_columns({name: cells_of(source.name, x) for name, x in variables.items()})
    table.row_names, table.layers, table.is_logged = cells_of(source.name, cells), layers, is_logged
    table.metadata.update(range(table.own_width, table.width))
    described = enumerate(variables.values(), table.own_width)
    table.categorical = {at for at, column in described if column.dtype == "category"}
    if layers and not reading.sheet:
        others = listed(map(quoted, layers), joiner="or")
        message = f"Took X of {source.name}; --sheet takes the layer {others}."
        table.notes.append(Note("header", message))
    return table


def _h5ad_parts(source: str, content: bytes, layer: str | None) -> Any:
    """A matrix and its names, by anndata's specification. That library would hold pandas back."""
    import h5py

    file = h5py.File(io.BytesIO(content))
    matrices = {"X": file["X"]} if "X" in file else {}
    matrices |= dict(file.get("layers", {}))
    if not (matrices and "obs" in file and "var" in file):
        raise InputError(
            f"{source} is an HDF5 file of {listed(map(repr, file))}, and no .h5ad. Write it with "
            "write_h5ad of anndata, or give its Matrix Market folder."
        )

    def whole(dataset: Any) -> Any:
        limits.check_declared(source, dataset.size, len(content))
        limits.check_bytes(source, dataset.nbytes)
        return dataset[:]

    if isinstance(stored := matrices[taken := _one_of(source, layer, [*matrices])], h5py.Group):
        about = {key.removeprefix("h5sparse_"): each for key, each in stored.attrs.items()}
        rows, columns = shape = tuple(about["shape"].tolist())
        limits.check_shape(source, rows, columns, stored["data"].size)
        limits.check_declared(source, rows, len(content))
        layout = np.asarray(about.get("format") or about["encoding-type"]).astype("U3")
        kind = getattr(scipy.sparse, f"{layout}_array")
        matrix = kind(tuple(whole(stored[name]) for name in ("data", "indices", "indptr")), shape)
        matrix.check_format(full_check=True)
    else:
        limits.check_shape(source, len(stored), stored.shape[1], fix=_TOO_LARGE)
        matrix = whole(stored)

    def column(found: Any, levels: Any = None) -> "pd.Series[Any]":
        """One column in any layout: since anndata 0.8, in 0.7, or as a field of a record."""
        if isinstance(found, h5py.Group):
            if "codes" in found:
                return column(found["codes"], found["categories"])
            return column(found["values"]).astype(object).mask(whole(found["mask"]))
        if isinstance(found, h5py.Dataset):
            levels = file[found.attrs["categories"]] if "categories" in found.attrs else levels
            found = whole(found)
        if levels is not None:
            return pd.Series(pd.Categorical.from_codes(found, pd.Index(column(levels))))
        return pd.Series([*map(as_text, found)] if found.dtype.kind in "OS" else found)

    def columns_of(name: str) -> list[tuple[str, "pd.Series[Any]"]]:
        """The rows' names, and then the other columns."""
        if isinstance(frame := file[name], h5py.Dataset):
            fields, records = frame.dtype.names, whole(frame)
            return [(x, column(records[x], file.get(f"uns/{x}_categories"))) for x in fields]
        others: Any = column(frame.attrs["column-order"]) if name == "obs" else []
        return [(x, column(frame[x])) for x in (frame.attrs["_index"], *others)]

    ((_, genes), *_), ((_, cells), *variables) = columns_of("var"), columns_of("obs")
    layers, is_logged = [x for x in matrices if x != taken], taken == "X" and "uns/log1p" in file
    return matrix, genes, cells, dict(variables), layers, is_logged
