"""Signs that a table which reads well does not mean what it seems to."""

import re

import numpy as np

from pcabench.arrays import Floats
from pcabench.messages import Note, listed, quoted
from pcabench.schema.dataset import Schema
from pcabench.schema.roles import Roles, counts_rows
from pcabench.settings.data import Columns
from pcabench.tables.cells import UNIT, any_number, spelled
from pcabench.tables.table import Table

_NINES = [99, 999, 9999, 99_999, 999_999, 999.9, 9999.9, 999.99]
_MISSING_CODES = [*_NINES, *(-code for code in _NINES), -99.9, -99.99, -200, -888, -32_768]
_BOOKKEEPING = re.compile(
    r"(.*[ _.])?(year|yr)|month|batch|fold|rep(licate)?|plate|run|(zip|post)[ _.]?(code)?",
    re.IGNORECASE,
)
_AXIS = re.compile(r"(?i).*(wave ?(length|number)|raman shift|cm-1|1/cm).*|\W*(nm|ppm|m/z)\W*")
_ANNOTATION = re.compile(r"(?i)(gene[ _.]?)?(start|end|length|id)|mass|m/?z|rt|retention.time")
_EDGE_COLUMNS = 50
_MOST_SUSPECTS = 200


def doubts_about_features(
    schema: Schema, table: Table, roles: Roles, training: Floats, options: Columns
) -> list[Note]:
    notes = _missing_codes(schema, table, roles, training)
    samples = table.text(roles.id) if table.sideways and roles.id is not None else ()
    if odd := [quoted(name) for name in samples if _ANNOTATION.fullmatch(name)]:
        message = f"Column {listed(odd, most=4)} is probably no sample"
        notes.append(Note("not-sample", f"{message}. Remove it, or give --labels.", "warning"))
    if options.features or options.image:
        return notes
    edges = dict.fromkeys(roles.features[:_EDGE_COLUMNS] + roles.features[-_EDGE_COLUMNS:])
    numeric = (at for at in edges if at not in roles.categories)
    if suspects := [table.label(at) for at in numeric if _is_bookkeeping(table, at)]:
        message = f"Column {listed(suspects, most=4)} is probably not a measurement"
        notes.append(Note("not-measurement", f"{message}; --ignore leaves it out.", "warning"))
    return notes


def _is_bookkeeping(table: Table, column: int) -> bool:
    values = table.values[:2000, column]
    values = values[~np.isnan(values)]
    if not len(values) or np.any(values % 1) or np.ptp(values) == 0:
        return False
    named = _BOOKKEEPING.fullmatch(table.headings[column])
    return bool(named or (len(values) >= 20 and np.ptp(values) >= 4 and counts_rows(values)))


def _missing_codes(schema: Schema, table: Table, roles: Roles, training: Floats) -> list[Note]:
    coded = np.isin(schema.lows, _MISSING_CODES) | np.isin(schema.highs, _MISSING_CODES)
    suspects = np.flatnonzero(coded)[:_MOST_SUSPECTS].tolist()
    columns = {schema.feature_names[at]: training[:, at] for at in suspects}
    if roles.target is not None and schema.task == "regress":
        columns[table.names[roles.target]] = table.values[:, roles.target]
    found: dict[float, list[str]] = {}
    for name, values in columns.items():
        distinct = np.unique(values[~np.isnan(values)])
        for code, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
            if code in _MISSING_CODES and len(rest) > 1:
                # Among thousands of columns of counts, some peak at 99 by chance.
                telling = code < 0 or (len(values) >= 20 and len(coded) <= 1000)
                far = np.abs(rest - code).min() > (1 if code < 0 else 3) * np.ptp(rest)
                if telling and (far or code < 0 <= rest[0]):
                    found.setdefault(code, []).append(quoted(name))
    if not found:
        return []
    names = dict.fromkeys(name for each in found.values() for name in each)
    codes = list(map(spelled, found))
    message = (
        f"{listed(codes)} in column {listed(names, most=4)} looks like a code for a missing value. "
        f"If so, give --na={','.join(codes)}."
    )
    return [Note("missing-code", message, "warning")]


def sideways_advice(table: Table, *, has_target: bool) -> str | None:
    sign = _sign_of_sideways(table, has_target)
    advice = "If the samples are in columns, give --transpose."
    return sign and f"{table.source} looks sideways: {sign}. {advice}"


def _sign_of_sideways(table: Table, has_target: bool) -> str | None:
    if table.sideways or table.own_width < 4:
        return None
    rows = [table.headings, *table.subheadings]
    if worded := [table.parsed(at).bad_rows for at in range(1, min(table.width, 50))]:
        top = [row for row in range(min(table.rows, 5)) if all(row in bad for bad in worded)]
        rows += [["", *(table.written[at + 1][row] for at in range(len(worded)))] for row in top]
    if not has_target and any(map(_holds_classes, rows)):
        return "a row holds what look like classes"
    first = table.values[:, 0]
    if table.rows >= 20 and _AXIS.fullmatch(table.headings[0]) and np.isfinite(first).all():
        steps = np.sign(np.diff(first))
        if abs(steps.sum()) == len(steps):
            return f"column {table.label(0)} looks like the axis of a spectrum"
    if not has_target and _is_like_a_count_table(table):
        return f"it has {table.rows:,} named rows under {table.own_width - 1} like columns"
    return None


def _holds_classes(row: list[str]) -> bool:
    words = [str(cell).strip() for cell in row[1:]]
    if not 2 <= len(set(words)) <= len(words) / 2:
        return False
    return all(word and any_number(word) is None and not UNIT.fullmatch(word) for word in words)


def _is_like_a_count_table(table: Table) -> bool:
    named = table.parsed(0).is_text or table.row_names is not None
    if not (named and table.has_header and table.rows >= max(1000, 20 * table.own_width)):
        return False
    names = table.written[0] if table.row_names is None else table.row_names
    sizes = np.nansum(np.abs(table.values[:5000, 1 : table.own_width]) / 5000, axis=0)
    sizes = sizes[sizes > 0]
    alike = len(sizes) >= 3 and np.mean(sizes / 3 < np.sort(sizes)[len(sizes) // 4]) > 0.7
    return bool(alike and len(set(names[:1000])) > 900)
