"""Files of typed arrays: NumPy's, scipy's and MATLAB's."""

import io
import math
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import scipy

from pcabench.arrays import Cells
from pcabench.messages import InputError, listed, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.files import Source
from pcabench.tables.isolation import isolated
from pcabench.tables.matrices import table_from_array, with_column
from pcabench.tables.table import Table

_ROLES = {"y": "target", "groups": None, "times": None, "ids": "id", "colors": "color"}
ARRAY_NAMES = ("x", "feature_names", "level_names", *_ROLES)


def read_npy(source: Source, reading: Reading) -> Table:
    array = _read_array(source.name, io.BytesIO(source.content), len(source.content))
    if not array.dtype.names:
        return table_from_array(source.name, array, reading)
    from pcabench.tables.frames import table_from_data  # This imports pandas.

    return table_from_data(source.name, array, reading)


def read_npz(source: str, archive: zipfile.ZipFile, reading: Reading) -> Table:
    members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}

    def array(key: str) -> Cells:
        with archive.open(members[key]) as stream:
            return _read_array(source, stream, archive.getinfo(members[key]).compress_size)

    arrays = {key: array(key) for key in ARRAY_NAMES if key in members}
    if {"format", "shape", "data"} <= set(members):
        rows, columns = array("shape").tolist()
        limits.check_shape(source, rows, columns, stored=0)
        limits.check_declared(source, rows, sum(each.compress_size for each in archive.infolist()))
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


def _read_array(source: str, stream: IO[bytes], size: int) -> Cells:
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
    limits.check_declared(source, math.prod(shape), size)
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
        limits.check_declared(source, shape[0], len(content))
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
