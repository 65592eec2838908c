"""Writes the table of `predict` or `transform` as it comes: as CSV, .npy or Parquet."""

from collections.abc import Iterable
from contextlib import ExitStack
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
            shape = {"shape": (output.rows, *array.shape[1:])}
            np.lib.format.write_array_header_1_0(stream, header | shape)
        stream.write(array.data)
    return None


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
