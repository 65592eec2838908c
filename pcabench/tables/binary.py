"""Files of typed arrays: NumPy's, scipy's, MATLAB's, Parquet, SPSS and Stata."""

import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import pyarrow.parquet
import scipy

from pcabench.arrays import Cells
from pcabench.messages import InputError, listed, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import spelled
from pcabench.tables.files import Source
from pcabench.tables.frames import table_from_arrow, table_from_data
from pcabench.tables.isolation import isolated
from pcabench.tables.matrices import table_from_array, with_column
from pcabench.tables.table import Table

_ROLES = {"y": "target", "groups": None, "times": None, "ids": "id", "colors": "color"}
_DEGREE = re.compile(
    r"(?i)\d|agree|satisf|likely|\b(very|somewhat|fairly|slightly|extremely|never|rarely|seldom|"
    r"sometimes|often|always|low|medium|high|poor|fair|good|mild|moderate|severe|little|much)\b"
)
ARRAY_NAMES = ("x", "feature_names", "level_names", *_ROLES)


def read_npy(source: Source, reading: Reading) -> Table:
    array = _read_array(source.name, io.BytesIO(source.content), len(source.content))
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
    frame, labels, measures = isolated(_survey_frame, source.name, source.content, read)
    table = table_from_data(source.name, frame, reading)
    # SPSS calls any column of few values nominal, unless someone says otherwise.
    times_used = Counter(tuple(each.items()) for each in labels.values())
    for at, name in enumerate(frame):
        if name in labels:
            own, cells = labels[name], frame[name].dropna()
            named = {x if isinstance(x, str) else spelled(x): str(own[x]).strip() for x in own}
            table.value_labels[at] = {code: word for code, word in named.items() if word}
            is_scale = measures.get(name) == "ordinal" or _is_scale(own, times_used)
            # An age with one label, for "90 or more", is still a measurement.
            table.categorical.update([at] if cells.isin(own).mean() > 0.9 and not is_scale else [])
    return table


def _is_scale(labels: dict[Any, str], times_used: Counter[Any]) -> bool:
    """Whether these value labels are degrees: by their words, or as several items share them."""
    # The codes of non-answers lie below 0, or past a gap.
    words = [labels[x] for x in labels if x in range(len(labels) + 1)] or [*labels.values()]
    graded = sum(bool(_DEGREE.search(str(word))) for word in words)
    is_shared = times_used[tuple(labels.items())] > 2 and len(words) > 3
    return len(words) > 2 and (is_shared or graded > len(words) / 2)


def _survey_frame(source: str, content: bytes, read: Any) -> Any:
    _, about = read(io.BytesIO(content), metadataonly=True)
    limits.check_shape(source, about.number_rows or 0, about.number_columns)
    limits.check_declared(source, (about.number_rows or 0) * about.number_columns, len(content))
    return read(io.BytesIO(content))[0], about.variable_value_labels, about.variable_measure
