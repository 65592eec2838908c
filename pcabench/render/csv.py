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
_CELLS_PER_BLOCK, _MOST_CELLS_FOR_PANDAS = 2**17, 2**21
# Text that needs neither quotes nor a guard.
_PLAIN = re.compile(r"\w[\w ./:#()+-]*")


def to_csv(frame: pd.DataFrame) -> str:
    if frame.size > _MOST_CELLS_FOR_PANDAS:
        flags = {name: str for name, kind in frame.dtypes.items() if kind.kind == "b"}
        return b"".join(csv_blocks(frame.astype(flags))).decode()
    texts = [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]
    guarded = frame.assign(**{str(name): frame[name].map(_inert) for name in texts})
    return guarded.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(text: Any) -> Any:
    if not isinstance(text, str):
        return json.dumps(text) if isinstance(text, dict) else text
    text = "\n".join(map(printable, text.split("\n")))
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not _PLAIN_NUMBER.fullmatch(text) else text


def csv_blocks(table: pd.DataFrame, *, header: bool = True) -> Iterator[bytes]:
    """For a long table, which pandas takes ten times as long to write."""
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
    words = distinct.tolist()
    if column.dtype.kind == "b":
        words = [str(each).lower() for each in words]
    # The code of a missing cell is -1.
    return np.array([*map(_text_cell, words), b""], object)[codes]


def _spelled(values: Cells) -> list[bytes]:
    if values.dtype.kind == "O":
        return list(values)
    return msgspec.json.encode(values.tolist())[1:-1].replace(b"null", b"").split(b",")


def _text_cell(text: str) -> bytes:
    if _PLAIN.fullmatch(text):
        return text.encode()
    guarded: str = _inert(text)
    if re.search('[,"\n]', guarded):
        guarded = '"' + guarded.replace('"', '""') + '"'
    return guarded.encode()
