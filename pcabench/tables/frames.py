"""What comes through a DataFrame, to a Table: also Parquet, JSON lines, SPSS and Stata."""

import io
import json
import re
from collections import Counter
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from pcabench.messages import InputError, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import spelled
from pcabench.tables.files import Source
from pcabench.tables.isolation import isolated
from pcabench.tables.matrices import cells_of, table_from_array, too_long, typed_table
from pcabench.tables.table import Table

_DEGREE = re.compile(
    r"(?i)\d|agree|satisf|likely|\b(very|somewhat|fairly|slightly|extremely|never|rarely|seldom|"
    r"sometimes|often|always|low|medium|high|poor|fair|good|mild|moderate|severe|little|much)\b"
)


def table_from_data(source: str, data: Any, reading: Reading) -> Table:
    """The table of any data in memory: a pandas or Polars frame, a list of rows, or an array."""
    if type(data).__module__.startswith("polars") and hasattr(data, "lazy"):
        return table_from_arrow(source, data.lazy().collect().to_arrow(), reading)
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        data = pd.DataFrame(data)
    elif isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        data = pd.DataFrame(map(dict, data))
    if isinstance(data, pd.DataFrame):
        return table_from_frame(source, data, reading)
    return table_from_array(source, data, reading)


def table_from_arrow(source: str, columns: Any, reading: Reading) -> Table:
    # As floats, long identifiers in a column with a missing cell would merge.
    frame = columns.to_pandas(integer_object_nulls=True)
    return table_from_data(source, spread_vectors(source, frame), reading)


def read_parquet(source: Source, reading: Reading) -> Table:
    parquet = pyarrow.parquet.ParquetFile(io.BytesIO(source.content))
    about = parquet.metadata
    limits.check_shape(source.name, about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    limits.check_bytes(source.name, sum(group.total_byte_size for group in groups))
    return table_from_arrow(source.name, parquet.read(), reading)


def read_json_lines(source: str, lines: list[str], reading: Reading) -> Table:
    # As floats, which a null beside them would make them, long identifiers would merge.
    decoder = json.JSONDecoder(parse_int=lambda x: x if len(x) > 15 else int(x))
    rows = [decoder.decode(line) for line in lines if line.strip()]
    limits.check_shape(source, len(rows), len(set().union(*rows)))
    return table_from_frame(source, spread_vectors(source, pd.json_normalize(rows)), reading)


def spread_vectors(source: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Vectors of numbers become columns, if they have one length."""
    parts: list[Any] = [column for _, column in frame.items()]
    for at in np.flatnonzero(frame.dtypes == "object"):
        sizes = pd.Series([len(x) if isinstance(x, list | np.ndarray) else -1 for x in parts[at]])
        # An empty vector is a missing one.
        parts[at] = column = parts[at].mask(sizes.to_numpy() == 0)
        cells, sizes = column.dropna().tolist(), sizes[sizes > 0]
        are_vectors = 0 < len(cells) == len(sizes)
        if not (are_vectors and all(isinstance(x[0], Real | None) for x in cells)):
            continue
        if (share := (sizes == (size := sizes.mode()[0])).mean()) == 1:
            limits.check_shape(source, len(column), size)
            values = np.full((len(column), size), np.nan)
            values[column.notna()] = cells
            names = [f"{column.name}_{place + 1}" for place in range(size)]
            parts[at] = pd.DataFrame(values, frame.index, names)
        elif share > 0.8:
            problem = f"most vectors of {quoted(column.name)} have {size} numbers, but not all"
            raise InputError(f"{source}: {problem}. Give them one length.")
    return pd.concat(parts, axis=1) if (frame.dtypes == "object").any() else frame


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
    as_text = ~numeric | too_long(values, np.isin(kinds, list("iu")))
    written = {at: cells_of(source, frame.iloc[:, at]) for at in np.flatnonzero(as_text).tolist()}
    table = typed_table(source, headings, values, written, reading)
    table.row_names, table.index_column = row_names, width if table.width > width else None
    table.categorical = {at for at in written if frame.iloc[:, at].dtype == "category"}
    return table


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
