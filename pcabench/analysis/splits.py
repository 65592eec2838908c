"""Which rows train and which are held out. A test file is a list of one split."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedGroupKFold

from pcabench.arrays import Ints


@dataclass(frozen=True)
class Split:
    train: Ints
    test: Ints


def stratified_folds(
    labels: Ints, groups: Ints | None, folds: int, repeats: int, seed: int
) -> list[Split]:
    if groups is None:
        splitters = [RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)]
    else:
        splitters = [
            StratifiedGroupKFold(folds, shuffle=True, random_state=seed + repeat)
            for repeat in range(repeats)
        ]
    with warnings.catch_warnings():
        # A class with fewer rows than folds gets a note of our own.
        warnings.filterwarnings("ignore", "The least populated class")
        return [
            Split(train, test)
            for splitter in splitters
            for train, test in splitter.split(labels, labels, groups)
            if len(test)  # Very uneven groups can leave a fold empty.
        ]


def fitting_rows(train: Ints, labels: Ints, most: int, seed: int) -> Ints:
    """The rows that the SVC trains on: all, or a stratified sample that keeps every class.

    They are sorted by class, as libsvm sorts them, so that it reads its kernel in long runs.
    """
    by_class = train[np.argsort(labels[train], kind="stable")]
    if most == 0 or len(train) <= most:
        return by_class
    sizes = np.unique(labels[train], return_counts=True)[1]
    # One row for each class, then the rest in proportion, by largest remainder.
    exact = 1 + (sizes - 1) * (most - len(sizes)) / (len(train) - len(sizes))
    quotas = exact.astype(np.int64)
    quotas[np.argsort(quotas - exact, kind="stable")[: most - quotas.sum()]] += 1
    random = np.random.default_rng(seed)
    classes = np.split(by_class, np.cumsum(sizes)[:-1])
    return np.concatenate(
        [
            np.sort(random.choice(rows, quota, replace=False))
            for rows, quota in zip(classes, quotas, strict=True)
        ]
    )
