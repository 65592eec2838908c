"""Numbers such as -999 that stand for a missing cell."""

from itertools import product

import numpy as np

from pcabench.arrays import Floats, dense
from pcabench.checks.signs import Sign
from pcabench.messages import listed
from pcabench.schema.dataset import Dataset
from pcabench.schema.roles import Roles
from pcabench.tables.cells import spelled
from pcabench.tables.table import Table

_CODES = [7, 8, 9, 77, 88, 97, 98, 99, 997, 998, 999, 9999, 99_999, 999_999, 999.9, 9999.9, 999.99]
_MISSING_CODES = [*_CODES, *(-code for code in _CODES), -99.9, -99.99, -200, -888, -32_768]
_MOST_SUSPECTS = 200


def missing_codes(dataset: Dataset, table: Table, roles: Roles) -> Sign | None:
    """The codes that lie far from the rest of their columns. A 9 past a scale may be an answer."""
    schema, found = dataset.schema, dict[int, list[float]]()
    coded = np.isin(schema.lows, _MISSING_CODES) | np.isin(schema.highs, _MISSING_CODES)
    widths = [len(each) for each in schema.places.values()] if schema.levels else 1
    origins = np.repeat(schema.inputs, widths)
    suspects = np.flatnonzero(coded)[:_MOST_SUSPECTS]
    cells = dense(dataset.training[:, suspects]).T
    columns = {int(origins[at]): own for at, own in zip(suspects, cells, strict=True)}
    if roles.target is not None and schema.task == "regress":
        columns[roles.target] = table.values[:, roles.target]
    for at, values in columns.items():
        for code in _codes_apart(values[~np.isnan(values)]):
            # Among thousands of columns of counts, some peak at 99 by chance.
            if code < -9 or (len(values) >= 20 and len(coded) <= 1000):
                found.setdefault(at, []).append(code)
    # A stray 8 or 9 is common among counts, so these must stand in many of the columns.
    is_widespread = len(found) >= max(2, len(coded) / 5)
    pairs = [(at, x) for at in found for x in found[at] if is_widespread or abs(x) > 9]
    if not pairs:
        return None
    sure = [(at, code) for at, code in pairs if not 0 < code < 10]
    codes = listed(map(spelled, sorted({code for _, code in pairs})))
    seen = f"{codes} in column {listed(dict.fromkeys(table.label(at) for at, _ in pairs), most=4)}"
    words = dict.fromkeys([*table.reading.na, *(spelled(code) for _, code in pairs)])
    mend = {"na": (*table.reading.na, *(f"{table.names[at]}={spelled(x)}" for at, x in pairs))}
    fix = f"If it stands for a missing cell, give --na={','.join(words)}"
    seen += " lies apart from the other values"
    return Sign("missing-code", seen, mend if sure else {}, "it is taken as missing", fix)


def _codes_apart(values: Floats) -> list[float]:
    """Up to three codes at either end of a column, set apart from the rest."""
    found, distinct = list[float](), np.unique(values)
    for ordered, count in product((distinct, distinct[::-1]), (1, 2, 3)):
        codes, rest = ordered[:count], ordered[count:]
        if len(rest) > 1 and np.isin(codes, _MISSING_CODES).all():
            step, code, span = abs(codes[-1] - rest[0]), codes[-1], np.ptp(rest)
            far = step > (1 if code < 0 else 3) * span or code < 0 <= rest.min()
            past_scale = step > 1 and span == len(rest) - 1 and rest.min() in (0, 1)
            found += codes.tolist() if (past_scale if abs(code) < 10 else far) else []
    return found
