"""What kind of table it is, which decides its features and the scalings that make sense."""

from collections import Counter

import numpy as np

from pcabench.arrays import Floats, Matrix, is_sparse
from pcabench.checks.signs import Sign, with_means
from pcabench.messages import quoted
from pcabench.schema.dataset import Dataset
from pcabench.schema.lookup import spelling
from pcabench.schema.roles import Roles
from pcabench.settings.data import Columns
from pcabench.settings.presets import Fact, TableKind
from pcabench.tables.table import Table

_ROWS_TO_JUDGE, _COLUMNS_TO_JUDGE = 1000, 1000
_MOST_SPREAD_RATIO = 3
_MODEST_WIDTH, _MODEST_CELLS = 256, 2_000_000
_LEAST_COLUMNS_OF_A_PROFILE, _LEAST_COLUMNS_OF_COUNTS = 4, 30
_MOST_COUNTS_IN_FULL = 2000
_LEAST_COLUMNS_OF_SPECTRA = 12
_LEAST_ITEMS, _MOST_ITEMS, _SHORTEST_SCALE = 5, 500, 4


def kind_of(dataset: Dataset, *, as_is: bool) -> TableKind:
    """Units are seldom written down, so this goes by the columns' spreads and ranges."""
    if are_spectra(dataset):
        return "spectra"
    if not (as_is or dataset.schema.levels) and _are_counts(dataset.training):
        return "wide-counts" if len(dataset.feature_names) > _MOST_COUNTS_IN_FULL else "counts"
    if dataset.is_sparse:
        return "sparse"
    if dataset.schema.levels:
        return "levels"
    rows, columns = dataset.training.shape
    some = dataset.training[:: 1 + rows // _ROWS_TO_JUDGE, :: 1 + columns // _COLUMNS_TO_JUDGE]
    if not (as_is or dataset.task) and len(_items(some, dataset.feature_names)) == columns:
        return "questionnaire"
    lows, highs = np.fmin.reduce(some), np.fmax.reduce(some)
    if not (varying := highs > lows).any():
        return "numbers"
    lows, highs = lows[varying], highs[varying]
    if (highs - lows).max() > _MOST_SPREAD_RATIO * np.median(highs - lows):
        return "numbers"
    low, high = np.median(lows), np.median(highs)
    overlap = np.minimum(highs, high) - np.maximum(lows, low)
    shared = overlap >= (np.maximum(highs, high) - np.minimum(lows, low)) / 2
    # A row's sum means something only for amounts on one scale, as pixels and counts are.
    are_amounts = lows.min() >= 0 and len(lows) >= _LEAST_COLUMNS_OF_A_PROFILE
    return "one-unit" if are_amounts and shared.mean() >= 0.7 else "alike"


def are_spectra(dataset: Dataset) -> bool:
    """Whether the names form an axis. Names that only count the columns need smooth rows too."""
    if dataset.axis is None or len(dataset.axis) < _LEAST_COLUMNS_OF_SPECTRA or dataset.is_sparse:
        return False
    if dataset.axis[0] not in (0, 1) or np.any(np.diff(dataset.axis) != 1):
        return True
    some = with_means(dataset.training[:: 1 + dataset.train_rows // 100])
    centred = some - some.mean(axis=0)
    return bool(np.square(np.diff(centred)).sum() < 0.2 * np.square(centred).sum())


def _are_counts(training: Matrix) -> bool:
    """Many columns of whole numbers from 0, a few of them huge, in rows of unequal totals."""
    some = training[:: 1 + training.shape[0] // 100]
    cells = some.data if is_sparse(some) else some[(some != 0) & ~np.isnan(some)]
    if training.shape[1] < _LEAST_COLUMNS_OF_COUNTS or cells.max(initial=0) < 10:
        return False
    if cells.min() < 0 or np.any(cells % 1) or cells.max() > 1e15:
        return False
    totals = some.sum(axis=1) if is_sparse(some) else np.nansum(some, 1)
    centred = cells - cells.mean()
    is_skewed = np.mean(centred**3) > 2 * centred.std() ** 3
    return bool(is_skewed and totals.max() > 1.1 * totals.min())


def questionnaire(table: Table, roles: Roles, options: Columns) -> Sign | None:
    """A block of items among other numbers, such as age, which then only describe the people."""
    has_target = roles.target is not None and options.classify
    if has_target or options.features or options.image or table.matrix_columns or roles.categories:
        return None
    names = [table.names[at] for at in roles.features]
    if len(names) > _MOST_ITEMS:
        return None
    found = _items(table.values[:: 1 + table.rows // _ROWS_TO_JUDGE, roles.features], names)
    if not 0 < len(found) < len(names):
        return None
    items = [spelling(table, roles.features[at]) for at in found]
    seen = f"{len(items)} columns, {quoted(items[0])} to {quoted(items[-1])}, share a short scale"
    done = "they are taken as a questionnaire's items, and the others only describe the rows"
    return Sign("questionnaire", seen, {"features": tuple(items)}, done)


def _items(cells: Floats, names: list[str]) -> list[int]:
    """The columns on one short scale of whole numbers, if they are half of all or more."""
    if len(names) > _MOST_ITEMS or len(cells) <= len(names):
        return []
    lows, highs = np.fmin.reduce(cells), np.fmax.reduce(cells)
    is_whole = ~(cells % 1 > 0).any(axis=0) & (highs > lows)
    ends = Counter(zip(lows[is_whole], highs[is_whole], strict=True))
    low, high = ends.most_common(1)[0][0] if ends else (0, 0)
    if not _SHORTEST_SCALE <= high - low + 1 <= 11:
        return []
    # Few people may have used the ends of an item's scale.
    exact = np.flatnonzero(is_whole & (lows == low) & (highs == high))
    within = is_whole & (lows >= low) & (highs <= high) & (highs - lows >= (high - low) / 2)
    is_numbered = np.array([any(map(str.isdigit, name)) for name in names])
    if is_numbered[exact].mean() >= 0.8:
        found = np.flatnonzero(within & is_numbered)
    else:
        found = exact[0] + np.flatnonzero(within[exact[0] : exact[-1] + 1])
    return found.tolist() if len(found) >= max(_LEAST_ITEMS, len(names) / 2) else []


def facts_of(dataset: Dataset) -> set[Fact]:
    """What holds of the table, for the `when` of a preset's models."""
    facts: set[Fact] = {dataset.task or "classify", "sparse" if dataset.is_sparse else "dense"}
    rows, width = dataset.train_rows, min(dataset.train_rows, len(dataset.feature_names))
    is_large = width > _MODEST_WIDTH and rows * width > _MODEST_CELLS and not dataset.is_sparse
    facts.add("large" if is_large else "modest")
    return facts | {"spectra"} if are_spectra(dataset) else facts
