"""The splits of `cv=`: whatever scikit-learn takes there, as positions among a dataset's rows."""

import warnings
from copy import copy
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from pcabench.arrays import Ints
from pcabench.messages import InputError, quoted
from pcabench.schema.building import Prepared
from pcabench.schema.dataset import Dataset
from pcabench.search.resampling import Split


def own_splits(data: Prepared, cv: Any, seed: int) -> list[Split]:
    """The splits that `cv` gives, once they are known to be sound."""
    if data.population and isinstance(cv, list):
        raise InputError(
            "cv lists positions in the whole table, and the study runs on a sample of it. Give a "
            "splitter, or raise max_rows."
        )
    try:
        # scikit-learn warns of small classes and of unused groups. Both are reported here.
        with warnings.catch_warnings(action="ignore"):
            splits = _splits(data.dataset, data.summary.left_out_rows, cv, seed)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"cv cannot split these rows: {str(error).rstrip('.')}. Give a scikit-learn splitter "
            "(with group= if it needs groups), a number of folds, or pairs of row positions."
        ) from error
    if not (splits := [Split(train, test) for train, test in splits if len(test)]):
        raise InputError("cv holds no row out. Give splits that do; a generator lasts one run.")
    for number, (train, test) in enumerate(splits, start=1):
        if fault := _fault(data, train, test):
            raise InputError(f"cv: split {number} {fault}")
    return splits


def _splits(dataset: Dataset, left_out: int, cv: Any, seed: int) -> list[tuple[Ints, Ints]]:
    targets = dataset.targets if dataset.task else None
    splitter = copy(check_cv(cv, targets, classifier=dataset.task == "classify"))
    if getattr(splitter, "random_state", seed) is None:
        splitter.random_state = seed
    places = np.arange(dataset.train_rows)
    if isinstance(cv, list | PredefinedSplit):
        # These count the rows as they were given, of which some may have been left out.
        places = np.full(max(len(places) + left_out, dataset.row_numbers[-1]), -1)
        places[dataset.row_numbers - 1] = np.arange(dataset.train_rows)

    def placed(positions: Any) -> Ints:
        found: Ints = np.sort(places[list(positions)])
        return found[found >= 0]

    pairs = splitter.split(dataset.features, dataset.targets, dataset.groups)
    return [(placed(train), placed(test)) for train, test in pairs]


def _fault(data: Prepared, train: Ints, test: Ints) -> str | None:
    if len(train) < 2:
        return "trains on fewer than 2 rows. Give it more."
    if (uses := np.bincount(np.append(train, test))).max() > 1:
        row = data.dataset.row_numbers[uses.argmax()] - 1
        return f"names the position {row:,} twice. A row trains or is held out, once in a split."
    groups = data.annotations.labels.get("groups")
    if groups is not None and len(shared := np.intersect1d(groups[train], groups[test])):
        return (
            f"has the group {quoted(shared[0])} on both sides. Give a "
            "splitter that keeps groups together, such as GroupKFold, or leave out the groups."
        )
    return None
