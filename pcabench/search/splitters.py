"""The splits of `cv=`: whatever scikit-learn takes there, as positions among a dataset's rows."""

import warnings
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from pcabench.arrays import Ints
from pcabench.messages import InputError, quoted
from pcabench.schema.dataset import Dataset


def with_own_splits(dataset: Dataset, cv: Any, seed: int) -> Dataset:
    try:
        # scikit-learn warns of small classes and of unused groups. Both are reported here.
        with warnings.catch_warnings(action="ignore"):
            splits = _splits(dataset, cv, seed)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"cv cannot split these rows: {str(error).rstrip('.')}. Give a scikit-learn splitter "
            "(with group= if it needs groups), a number of folds, or pairs of row positions."
        ) from error
    if not (splits := [(train, test) for train, test in splits if len(test)]):
        raise InputError("cv holds no row out. Give splits that do; a generator lasts one run.")
    for number, (train, test) in enumerate(splits, start=1):
        if fault := _fault(dataset, train, test):
            raise InputError(f"cv: split {number} {fault}")
    # No split says on which side a row that was left out belongs, so no rival can train on it.
    fuller = None if dataset.incomplete_rows else dataset.fuller
    return replace(dataset, splits=tuple(splits), fuller=fuller)


def _splits(dataset: Dataset, cv: Any, seed: int) -> list[tuple[Ints, Ints]]:
    targets = dataset.targets if dataset.task else None
    splitter = copy(check_cv(cv, targets, classifier=dataset.task == "classify"))
    if getattr(splitter, "random_state", seed) is None:
        splitter.random_state = seed
    places = np.arange(dataset.train_rows)
    if isinstance(cv, list | PredefinedSplit):
        # These count the rows as they were given, of which some may have been left out.
        places = np.full(max(len(places) + dataset.left_out_rows, dataset.row_numbers[-1]), -1)
        places[dataset.row_numbers - 1] = np.arange(dataset.train_rows)

    def placed(positions: Any) -> Ints:
        found: Ints = np.sort(places[list(positions)])
        return found[found >= 0]

    pairs = splitter.split(dataset.features, dataset.targets, dataset.groups)
    return [(placed(train), placed(test)) for train, test in pairs]


def _fault(dataset: Dataset, train: Ints, test: Ints) -> str | None:
    if len(train) < 2:
        return "trains on fewer than 2 rows. Give it more."
    if (uses := np.bincount(np.append(train, test))).max() > 1:
        row = dataset.row_numbers[uses.argmax()] - 1
        return f"names the position {row:,} twice. A row trains or is held out, once in a split."
    groups = dataset.groups
    if groups is not None and len(shared := np.intersect1d(groups[train], groups[test])):
        return (
            f"has the group {quoted(dataset.group_names[shared[0]])} on both sides. Give a "
            "splitter that keeps groups together, such as GroupKFold, or leave out the groups."
        )
    return None
