"""Tables from Python: DataFrames and arrays, with labels and groups that come apart from them."""

from typing import Any

import pandas as pd

from pcabench.messages import InputError
from pcabench.settings.data import Inputs
from pcabench.tables.matrices import fingerprint, with_column
from pcabench.tables.reader import read_memory
from pcabench.tables.table import Hints, Table


def from_memory(source: str, data: Any, y: Any, inputs: Inputs, hints: Hints) -> Table:
    """The table of `data`, with any `y` as its target."""
    numbered = isinstance(data, pd.DataFrame) and data.columns.equals(pd.RangeIndex(data.shape[1]))
    typed = (inputs.target, inputs.group, inputs.id, inputs.color, *inputs.ignore, *inputs.features)
    if numbered and any(typed) and not (inputs.names or hints.known):
        raise InputError(
            "The DataFrame's columns count from 0 and positions count from 1, so a number is "
            "ambiguous. Name the columns, or pass the labels as y."
        )
    table = read_memory(source, data, inputs, hints)
    if y is not None:
        check_row_order(data, y, "y")
        table = with_column(table, "y", y, "target")
    table.sha256 = fingerprint(table)
    return table


def check_row_order(data: Any, values: Any, name: str) -> None:
    """Refuse values that pandas would pair by index otherwise than scikit-learn by position."""
    if not isinstance(data, pd.DataFrame) or not isinstance(values, pd.Series | pd.DataFrame):
        return
    others = values.index
    for rows, axis in ((data.index, "index"), (data.columns, "columns")):
        if len(rows) == len(others) and not rows.equals(others) and set(rows) == set(others):
            raise InputError(
                f"X and {name} have the same index in different orders. Give {name}.loc[X.{axis}] "
                f"to pair them by index, or {name}.to_numpy() to pair them by position."
            )
        if rows.equals(others):
            return
