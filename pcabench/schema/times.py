"""The column of --time, as the order of the rows."""

import warnings

import numpy as np
import pandas as pd

from pcabench.arrays import Bools, Cells, Ints
from pcabench.messages import InputError, quoted
from pcabench.schema.labels import names_in
from pcabench.tables.table import Table

_ISO = "ISO8601"


def time_order(table: Table, column: int, kept: Bools) -> tuple[Ints, str | None]:
    """For each kept row, which of the distinct times it has; and the format of any dates."""
    cells, readings = names_in(table, column)[kept], dict[str | None, Cells]()
    if table.parsed(column).is_text:
        for form in _formats(cells[0]):
            dates = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
            readings[form] = np.where(dates.notna(), dates.as_unit("us").astype("int64"), np.nan)
    else:
        readings[None] = table.values[kept, column]
    orders = {
        form: np.unique(times, return_inverse=True)[1]
        for form, times in readings.items()
        if np.isfinite(times).all()
    }
    if not orders:
        bad = min((np.flatnonzero(~np.isfinite(times)) for times in readings.values()), key=len)[0]
        problem = (
            f"{quoted(cells[bad])} is no date or number" if cells[bad] else "the time is missing"
        )
        raise InputError(
            f"--time: {table.place(np.flatnonzero(kept)[bad], column)}: {problem}. Write it as "
            "2024-01-31 17:30, or give --time row if the file is in order."
        )
    found, order = next(iter(orders.items()))
    if found != _ISO and any((order != other).any() for other in orders.values()):
        raise InputError(
            f"--time: in column {table.label(column)}, {quoted(cells[0])} may have the day or the "
            "month first. Write it as 2024-01-31, or give --time row if the file is in order."
        )
    return order, found


def _formats(example: str) -> list[str]:
    # pandas warns where a date leaves it no choice of the day's place.
    with warnings.catch_warnings(action="ignore"):
        guess = pd.tseries.api.guess_datetime_format
        return [_ISO, *filter(None, (guess(example, dayfirst) for dayfirst in (False, True)))]
