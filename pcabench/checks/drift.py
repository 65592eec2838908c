"""Rows that drift in time, so that shuffled folds would put a row's neighbours in training."""

from contextlib import suppress

import numpy as np

from pcabench.arrays import Ints
from pcabench.checks.signs import Sign, classes_of, with_means
from pcabench.messages import InputError, quoted
from pcabench.schema.dataset import Dataset
from pcabench.schema.lookup import spelling
from pcabench.schema.roles import holds_times
from pcabench.settings.data import FILE_ORDER
from pcabench.settings.study import DEFAULT_FOLDS
from pcabench.tables.cells import distinct_cells
from pcabench.tables.table import Table

# A date says that the order means something, so a weaker drift will do than in a file's order.
_MOST_RATIO, _MOST_RATIO_BY_DATE = 1 / 3, 0.8
_MOST_DRIFT_ROWS, _MOST_DRIFT_COLUMNS = 20_000, 100
_LEAST_RUN, _LEAST_RATIO_IN_A_RUN = 20, 0.7
_DOUBT = "the rows drift, which flatters shuffled folds; --time splits them in order"
_DONE = "each block is predicted from earlier rows"


def drift_by_date(numbers: Dataset, table: Table, unused: list[int]) -> Sign | None:
    """Drift along a date among the `unused` columns, in any order of the file."""
    for at in [at for at in unused[:1000] if holds_times(table, at)][:3]:
        from pcabench.schema.times import time_order  # This imports pandas.

        with suppress(InputError):
            times, _ = time_order(table, at, np.isin(table.row_numbers, numbers.row_numbers))
            ordered = numbers.among(np.argsort(times, kind="stable"))
            if _drifts(ordered, _MOST_RATIO_BY_DATE if _has_spells(ordered) else _MOST_RATIO):
                name, seen = spelling(table, at), f"The rows drift along {table.label(at)}"
                mend = {"time": name} if _can_split(numbers, times) else {}
                return Sign("drift", seen, mend, _DONE, f"Give --time {quoted(name)}.", _DOUBT)
    return None


def drift_in_file(numbers: Dataset, table: Table, spacing: int) -> Sign | None:
    """Drift from row to row. With a `spacing`, it must outlast runs of so many replicates."""
    spaced = numbers.among(np.arange(0, numbers.rows, spacing))
    if not _drifts(spaced, _MOST_RATIO) or _is_sorted_by_kind(numbers, table):
        return None
    mend = {"time": FILE_ORDER} if _can_split(numbers, np.arange(numbers.rows)) else {}
    fix = "Give --time a column of dates, or --group a column that names each series."
    return Sign("drift", "The rows drift in file order", mend, _DONE, fix, _DOUBT)


def _is_sorted_by_kind(numbers: Dataset, table: Table) -> bool:
    """Whether the rows only step from one long run of a word, such as a species, to the next."""
    kept = np.isin(table.row_numbers, numbers.row_numbers)
    for at in table.text_columns[:_MOST_DRIFT_COLUMNS]:
        codes, words = distinct_cells(table.text(at)[kept])
        starts = np.flatnonzero(np.diff(codes)) + 1
        if 1 < len(words) == len(starts) + 1 <= len(codes) / _LEAST_RUN:
            runs = map(numbers.among, np.split(np.arange(len(codes)), starts))
            if np.median([drift_ratio(run) for run in runs]) > _LEAST_RATIO_IN_A_RUN:
                return True
    return False


def _drifts(ordered: Dataset, most: float) -> bool:
    # Among independent rows the ratio is 1, give or take 1 / sqrt(rows).
    independent = max(ordered.rows - len(ordered.class_names), 1)
    most = min(most, 1 - 4.5 / np.sqrt(independent))
    return bool(ordered.features.size and most > 0 and drift_ratio(ordered) <= most)


def _has_spells(ordered: Dataset) -> bool:
    """Whether a row's class tends to be the last row's. A number must drift in any case."""
    if (labels := ordered.labels) is None:
        return True
    by_chance = 1 - np.square(np.bincount(labels) / len(labels)).sum()
    return bool(np.mean(labels[1:] != labels[:-1]) < 0.7 * by_chance)


def _can_split(dataset: Dataset, times: Ints) -> bool:
    """Whether blocks in this order have something to learn from. Sorted classes do not."""
    count, labels = int(times.max()) + 1, dataset.labels
    if count <= DEFAULT_FOLDS or labels is None:
        return count > DEFAULT_FOLDS
    first = labels[times < count - DEFAULT_FOLDS * (count // (DEFAULT_FOLDS + 1))]
    return bool(np.ptp(first) and np.isin(labels, labels[times < count / 2]).mean() > 0.9)


def drift_ratio(dataset: Dataset) -> float:
    """Von Neumann's ratio: how much consecutive rows of a class differ, against any two.

    It is the lower quartile over the columns, since a few that drift are enough to flatter.
    """
    rows = np.argsort(classes_of(dataset)[:_MOST_DRIFT_ROWS], kind="stable")
    step = -(-dataset.features.shape[1] // _MOST_DRIFT_COLUMNS)
    table = with_means(dataset.features[rows, ::step])
    if dataset.values is not None:
        table = np.column_stack([dataset.values[rows], table])
    starts = np.flatnonzero(np.diff(classes_of(dataset)[rows])) + 1
    parts = [part - part.mean(axis=0) for part in np.split(table, starts)]
    spread, moves = np.vstack(parts), np.vstack([np.diff(part, axis=0) for part in parts])
    totals = np.square(spread).sum(axis=0)
    usable = totals > (1e-14 * np.abs(table).max(axis=0)) ** 2 * len(table)
    if not usable.any() or (dataset.values is not None and moves[:, 0] @ moves[:, 0] > totals[0]):
        return 1.0

    # A table that was sorted by a column is no time series: take that column's part out.
    is_sorted = usable & ((moves >= 0).all(axis=0) | (moves <= 0).all(axis=0))
    if is_sorted.any():
        key = int(is_sorted.argmax())
        slopes = spread[:, key] @ spread / totals[key]
        spread, moves = (each - np.outer(each[:, key], slopes) for each in (spread, moves))
        usable &= ~is_sorted & (np.square(spread).sum(axis=0) > 1e-12 * totals)
    ratios = np.square(moves[:, usable]).mean(axis=0) / np.square(spread[:, usable]).mean(axis=0)
    return float(np.quantile(ratios / 2, 0.25)) if usable.any() else 1.0
