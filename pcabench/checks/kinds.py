"""What kind of table it is, which decides the scalings that make sense."""

import numpy as np

from pcabench.schema.dataset import Dataset
from pcabench.settings.presets import Fact, TableKind

_ROWS_TO_JUDGE, _COLUMNS_TO_JUDGE = 1000, 1000
_MOST_SPREAD_RATIO = 3
_LEAST_COLUMNS_OF_A_PROFILE = 4


def kind_of(dataset: Dataset) -> TableKind:
    """Units are seldom written down, so this goes by the columns' spreads and ranges."""
    if dataset.is_sparse:
        return "sparse"
    if dataset.has_curves:
        return "spectra"
    if dataset.schema.levels:
        return "levels"
    rows, columns = dataset.training.shape
    some = dataset.training[:: 1 + rows // _ROWS_TO_JUDGE, :: 1 + columns // _COLUMNS_TO_JUDGE]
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


def facts_of(dataset: Dataset) -> set[Fact]:
    """What holds of the table, for the `when` of a preset's models."""
    facts: set[Fact] = {dataset.task or "classify", "sparse" if dataset.is_sparse else "dense"}
    return facts | {"spectra"} if dataset.has_curves and not dataset.is_sparse else facts
