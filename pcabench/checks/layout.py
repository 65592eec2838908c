"""Signs that a table's rows are no samples: it is sideways, long, or a matrix of correlations."""

import re
from itertools import combinations

import numpy as np

from pcabench.messages import InputError, Note, listed, quoted
from pcabench.schema.reshaping import count_distinct
from pcabench.schema.roles import Roles
from pcabench.tables.cells import UNIT, any_number
from pcabench.tables.table import Table

_AXIS = re.compile(r"(?i).*(wave ?(length|number)|raman shift|cm-1|1/cm).*|\W*(nm|ppm|m/z)\W*")
_WIDEST_LONG_TABLE = 8


def layout_notes(table: Table, *, has_target: bool) -> list[Note]:
    """Warnings that the table is sideways or long. A sure target rules out most signs."""
    notes = []
    if sign := _sign_of_sideways(table, has_target):
        advice = "If the samples are in columns, give --transpose."
        message = f"{table.source} looks sideways: {sign}. {advice}"
        notes.append(Note("sideways", message, "warning"))
    if advice := _pivot_advice(table):
        notes.append(Note("long-table", advice, "warning"))
    return notes


def _sign_of_sideways(table: Table, has_target: bool) -> str | None:
    if table.sideways or table.sparse or table.own_width < 4:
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
    if not (named and table.has_header and table.rows >= max(100, 20 * table.own_width)):
        return False
    names = table.written[0] if table.row_names is None else table.row_names
    values = np.nan_to_num(table.values[:1000, int(table.row_names is None) : table.own_width])
    values = values[:, np.ptp(values, axis=0) > 0][:, -50:]
    if values.shape[1] < 3 or len(set(names[:1000])) < 0.9 * len(values):
        return False
    small, large = np.quantile(np.abs(values).mean(axis=0), [0.25, 0.7])
    # A gene keeps its level from sample to sample, and the levels differ more than ratings do.
    agreement = np.median(np.corrcoef(np.arcsinh(values).T)[np.triu_indices(values.shape[1], 1)])
    is_skewed = values.min() >= 0 and np.quantile(values, 0.99) > 4 * np.median(values) + 5
    return bool(large < 3 * small and agreement > (0.3 if is_skewed else 0.9))


def _pivot_advice(table: Table) -> str:
    """Advice to pivot, if one column of measurements stands by a grid of samples and names."""
    numbers = [at for at in range(table.width) if not table.parsed(at).is_text]
    if table.width > _WIDEST_LONG_TABLE or not 0 < len(numbers) < 4:
        return ""
    *whole, value = numbers
    for sample, name in combinations(sorted({*range(table.width)} - {value}), 2):
        if {*whole} <= {0, sample, name} and not np.any(table.values[:200, whole] % 1 > 0):
            sizes = count_distinct(table, sample), count_distinct(table, name)
            is_grid = min(sizes) > 2 and sizes[0] * sizes[1] <= 1.25 * table.rows
            if is_grid and count_distinct(table, sample, name) == table.rows:
                flag = quoted(f"{table.names[name]},{table.names[value]}")
                problem = f"{table.source} has a row for each {table.label(name)} of a sample"
                return f"{problem}. To make columns of those, give --pivot {flag}."
    return ""


def refuse_square_matrix(table: Table, roles: Roles) -> None:
    """Refuse correlations or covariances, of which one half may be blank. Distances pass."""
    if not 2 < len(roles.features) == table.rows:
        return
    written = table.values[:, roles.features]
    whole, diagonal = np.fmax(written, written.T), np.diag(written)
    is_symmetric = np.allclose(whole, np.fmin(written, written.T), rtol=1e-3)
    is_bounded = (whole**2 <= 1.001 * np.outer(diagonal, diagonal)).all() and diagonal.min() > 0
    if is_symmetric and is_bounded and np.triu(whole, 1).any():
        kind = "correlation" if np.allclose(diagonal, 1) else "covariance"
        top = listed(f"{each:.5g}" for each in np.linalg.eigvalsh(whole)[:-4:-1])
        raise InputError(
            f"{table.source} is a {kind} matrix, whose largest eigenvalues are {top}. Give the "
            "samples that it came from; if its rows are samples, name its columns in --features."
        )
