"""DataFrames as CSV that a spreadsheet will not execute."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pcabench.arrays import Cells, row_blocks
from pcabench.messages import printable

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CELLS_PER_BLOCK = 2**17
# Text that needs neither quotes nor a guard. Signs alone, a usual label, make no formula.
_PLAIN = re.compile(r"\w[\w ./:#()+-]*|[-+]+")


def to_csv(frame: pd.DataFrame) -> str:
    """The whole table. Unlike in `csv_blocks`, a flag is True or False, and a dict is JSON."""
    others = [name for name, kind in frame.dtypes.items() if kind not in (np.int64, np.float64)]
    texts = frame[others].astype(object).map(_as_text, na_action="ignore").astype(object)
    return b"".join(csv_blocks(frame.assign(**texts))).decode()


def _as_text(cell: object) -> str:
    return json.dumps(cell) if isinstance(cell, dict) else str(cell)


def csv_blocks(table: pd.DataFrame, *, header: bool = True) -> Iterator[bytes]:
    """The table as CSV, some rows at a time. pandas takes ten times as long."""
    if header:
        yield b",".join(map(_text_cell, table.columns)) + b"\n"
    columns = [_cell_values(table[name]) for name in table.columns]
    for rows, _ in row_blocks(columns[0], _CELLS_PER_BLOCK // len(columns)):
        cells = (_spelled(column[rows]) for column in columns)
        yield b"\n".join(map(b",".join, zip(*cells, strict=True))) + b"\n"


def _cell_values(column: "pd.Series[Any]") -> Cells:
    """Numbers as they are, and anything else as the bytes of its cell."""
    if column.dtype.kind in "if":
        return column.to_numpy()
    codes, distinct = pd.factorize(column)
    words = [str(each).lower() if column.dtype.kind == "b" else each for each in distinct]
    # The code of a missing cell is -1.
    return np.array([*map(_text_cell, words), b""], object)[codes]


def _spelled(values: Cells) -> list[bytes]:
    if values.dtype.kind == "O":
        return list(values)
    return msgspec.json.encode(values.tolist())[1:-1].replace(b"null", b"").split(b",")


def _text_cell(text: str) -> bytes:
    if _PLAIN.fullmatch(text):
        return text.encode()
    text = "\n".join(map(printable, text.split("\n")))
    if text.lstrip().startswith(("=", "+", "-", "@")) and not _PLAIN_NUMBER.fullmatch(text):
        text = f"'{text}"
    return ('"' + text.replace('"', '""') + '"' if re.search('[,"\n]', text) else text).encode()
