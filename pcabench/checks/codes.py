"""Numbers such as -999 that stand for a missing cell."""

import re
from itertools import product

import numpy as np

from pcabench.arrays import Floats, dense
from pcabench.checks.signs import Sign, for_shell
from pcabench.messages import listed, quoted
from pcabench.schema.dataset import Dataset
from pcabench.schema.labels import labels_in
from pcabench.schema.lookup import spelling
from pcabench.schema.roles import Roles
from pcabench.tables.cells import spelled
from pcabench.tables.table import Table

_CODES = [7, 8, 9, 77, 88, 97, 98, 99, 997, 998, 999, 9999, 99_999, 999_999, 999.9, 9999.9, 999.99]
_MISSING_CODES = [*_CODES, *(-code for code in _CODES), -99.9, -99.99, -200, -888, -32_768]
_MOST_SUSPECTS = 200
_NON_ANSWER = re.compile(
    r"(?i)refus(ed|al)|declined? to|prefer not|do(n.?| no)t know|can.?t (say|choose)|inapplicable|"
    r"no (answer|response|opinion)|not (applicable|answered|ascertained|asked|stated)|"
    r"^\W*(dk|n/?a|iap)\b|^\W*(refuse|declined|missing( data| values?)?)\W*$|"
    r"wei(ss|\xdf) nicht|keine angabe|ne sait pas|no (sabe|contesta)"
)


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
    codes = listed(map(spelled, sorted({code for _, code in pairs})))
    names = {at: spelling(table, at) if table.headings[at] else table.names[at] for at, _ in pairs}
    seen = f"{codes} in column {listed(map(table.label, names), most=4)}"
    seen += " lies apart from the other values"
    na = (*table.reading.na, *(f"{names[at]}={spelled(code)}" for at, code in pairs))
    mend = {} if all(0 < code < 10 for _, code in pairs) else {"na": na}
    fix = f"If it stands for a missing cell, give --na={for_shell(na)}"
    return Sign("missing-code", seen, mend, "it is taken as missing", fix)


def non_answers(table: Table) -> Sign | None:
    """Codes whose value label says that there was no answer."""
    na, found = table.reading.na, []
    for at, labels in table.value_labels.items():
        codes = [code for code, word in labels.items() if _NON_ANSWER.search(word)]
        used = {*labels_in(table, at)} - {""} if codes else set()
        # Beside "Granted" alone, "Refused" is an answer.
        if len(used) > 2 or not used <= {*labels.values()} or len(labels) - len(codes) > 1:
            # New rows may hold a code that these do not.
            na += tuple(f"{table.names[at]}={code}" for code in codes)
            found += [(at, labels[code]) for code in codes if labels[code] in used]
    words = listed(dict.fromkeys(quoted(word) for _, word in found), most=4)
    columns = listed(dict.fromkeys(table.label(at) for at, _ in found), most=4)
    seen = f"{words} in column {columns} is no answer"
    fix = "List its code under --na."
    return Sign("missing-code", seen, {"na": na}, "it is taken as missing", fix) if found else None


def far_zeros(dataset: Dataset, table: Table) -> Sign | None:
    """Zeros far from all else in their column, as a blood pressure of 0 is. They may be true."""
    schema, names = dataset.schema, []
    if dataset.is_sparse or len(schema.lows) > _MOST_SUSPECTS:
        return None
    for at in np.flatnonzero(np.equal(schema.lows, 0) | np.equal(schema.highs, 0)):
        cells = np.abs(dataset.training[:: 1 + dataset.train_rows // 5000, at])
        if len(np.unique(rest := cells[cells > 0])) >= 10 and len(rest) > np.sum(cells == 0) > 1:
            low, first, third = np.quantile(rest, [0.05, 0.25, 0.75])
            is_far = low > 1.5 * (third - first) > 0 and rest.min() > first / 4
            names += [schema.feature_names[at]] if is_far else []
    flag = for_shell([*table.reading.na, *(f"{name}=0" for name in names)])
    seen = f"The zeros of column {listed(map(quoted, names), most=4)} lie far from its other values"
    fix = f"If they stand for missing cells, give --na {flag}"
    return Sign("missing-code", seen, fix=fix) if names else None


def _codes_apart(values: Floats) -> list[float]:
    """Up to three codes at either end of a column, set apart from the rest."""
    found, distinct = list[float](), np.unique(values)
    for ordered, count in product((distinct, distinct[::-1]), (1, 2, 3)):
        codes, rest = ordered[:count], ordered[count:]
        if len(rest) > 1 and np.isin(codes, _MISSING_CODES).all():
            step, code, span = abs(codes[-1] - rest[0]), codes[-1], np.ptp(rest)
            far = step > (1 if code < 0 else 3) * span or code < 0 <= rest.min()
            past_scale = step > 1 and span == len(rest) - 1 and rest.min() in (0, 1)
            # A scale's top is in common use, where a count's thins out before a stray large one.
            is_in_use = np.mean(values == rest[0]) > 0.04 and np.isin(values, codes).sum() > 1
            past_scale = past_scale and (is_in_use or code < 0)
            found += codes.tolist() if (past_scale if abs(code) < 10 else far) else []
    return found
