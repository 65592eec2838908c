"""Writes the table of `predict` or `transform` as it comes: as CSV, .npy or Parquet."""

import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow.parquet

from pcabench.arrays import Cells
from pcabench.messages import InputError, Observer
from pcabench.predict.new_rows import OutputTable, Request
from pcabench.render.csv import csv_blocks
from pcabench.tables.cells import any_number


def write_output(stream: IO[bytes], suffix: str, output: OutputTable, observer: Observer) -> None:
    """Write the blocks of `output` as they come, in the format that the suffix names."""
    tables = output.blocks(observer)
    if suffix == ".npy" and output.request.probabilities:
        raise InputError("A .npy file holds only the predictions. Name a .csv or a .parquet file.")
    if suffix == ".parquet":
        return _write_parquet(stream, tables)
    for at, table in enumerate(tables):
        if suffix != ".npy":
            stream.writelines(csv_blocks(table, header=not at))
            continue
        array = np.ascontiguousarray(_bare(table, output.request))
        if not at:
            header = np.lib.format.header_data_from_array_1_0(array)
            text = repr(header | {"shape": (output.rows, *array.shape[1:])})
            start = _npy_start(output.request.predict)
            stream.write(
                start + text.ljust(int.from_bytes(start[-2:], "little") - 1).encode() + b"\n"
            )
        stream.write(array.data)
    return None


def _npy_start(predict: bool) -> bytes:
    """The format has no room for a mark, so the header's padding tells our two kinds of file."""
    return np.lib.format.magic(1, 0) + ((320 if predict else 256) - 10).to_bytes(2, "little")


def is_own_output(path: Path, *, predict: bool) -> bool:
    """Whether the same command wrote this file, or it is empty, so that nothing would be lost."""
    with path.open("rb") as file:
        start = file.readline(2**20)
    # A quoted name may hold commas.
    names = re.findall(r'(?:"[^"]*")+|[^,\r\n]+', start.decode(errors="replace"))
    if start.startswith(b"PAR1"):
        with suppress(OSError, pyarrow.ArrowException):
            names = pyarrow.parquet.read_schema(path).names
    if "outlier" not in names:
        return not start or start.startswith(_npy_start(predict))
    own, more = names[: (end := names.index("outlier"))], names[end + 1 :]
    is_ours = own[:1] == ["row"] and own[-2:] == ["t2", "q"]
    has_more = any(not re.match('"?p_|margin$', name) for name in more)
    return is_ours and ("prediction" if predict else "PC1") in own[1:3] and not has_more


def _bare(table: pd.DataFrame, request: Request) -> Cells:
    """The scores, or the predictions. A row without any is NaN, or empty text."""
    if not request.predict:
        return table.iloc[:, -3 - request.fitted.basis.pca.rank : -3].to_numpy()
    if not (classes := request.fitted.schema.class_names):
        return table["prediction"].to_numpy()
    numbers = list(map(any_number, classes))
    are_numbers = [x is not None and f"{x:.15g}" for x in numbers] == classes
    values = np.array([*numbers, np.nan] if are_numbers else [*classes, ""])
    return np.asarray(values[pd.Index(classes).get_indexer(pd.Index(table["prediction"]))])


def _write_parquet(stream: IO[bytes], tables: Iterable[pd.DataFrame]) -> None:
    with ExitStack() as stack:
        writer = None
        for table in tables:
            # A block of only missing cells would give its column no type.
            texts = {name: "string" for name, kind in table.dtypes.items() if kind.kind == "O"}
            columns = pyarrow.Table.from_pandas(table.astype(texts), preserve_index=False)
            writer = writer or stack.enter_context(
                pyarrow.parquet.ParquetWriter(stream, columns.schema, use_dictionary=[*texts])
            )
            writer.write_table(columns)
