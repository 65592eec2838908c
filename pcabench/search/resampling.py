"""Which rows train and which are held out. A test file is one split."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from pcabench.arrays import Ints
from pcabench.messages import InputError
from pcabench.models.base import Model
from pcabench.schema.dataset import Dataset
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import DEFAULT_FOLDS, LEAVE_ONE_OUT, OWN_SPLITS, Evaluation
from pcabench.steps.base import SklearnSpec

Method = Literal["test-file", "cross-validation", "holdout", "time"]

_HOLD_OUT_ABOVE_ROWS = 10_000
_MOST_LEFT_OUT = 2000
RUNS_PER_BLOCK = 4
# Two repeats whose folds agree more than this (adjusted Rand index) are nearly the same splits.
_MOST_AGREEMENT = 0.5


class Split(NamedTuple):
    """Positions among the dataset's rows, ascending."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class Resampling:
    """The splits that all candidates share. Without a target, only a test file makes one."""

    method: Method
    splits: list[Split]
    groups: Ints | None
    """Each row's independent unit, unless every row is its own."""
    folds: int | str | None = None
    repeats: int | None = None
    samples: tuple[Ints, ...] = ()
    """For each split, the rows that slow models train on."""
    is_sample_for_all: bool = False
    """Every swept model is slow, so its quick rivals get no more rows than it does."""

    @property
    def slow_rows(self) -> int:
        return max(map(len, self.samples), default=0)

    @property
    def fewest_rows(self) -> int:
        """The fewest that any model trains on."""
        return min(map(len, self.samples), default=0)

    def training_rows(self, split: int, *, is_slow: bool = False) -> Ints:
        takes_sample = is_slow or self.is_sample_for_all
        return self.samples[split] if takes_sample else self.splits[split].train

    def unit_splits(
        self, rows: int, seed: int, folds: int = DEFAULT_FOLDS, repeats: int = 1, fewest: int = 0
    ) -> list[Split]:
        """Folds of the first rows, whatever their target. By group, given `fewest` of those."""
        units = np.arange(rows)
        if self.groups is not None and len(np.unique(self.groups[:rows])) >= (fewest or folds):
            units = np.unique(self.groups[:rows], return_inverse=True)[1]
        count = int(units.max()) + 1
        dealt = assign_folds(count, None, min(folds, count), repeats, seed)
        return splits_of([each[units] for each in dealt])


def plan_resampling(
    dataset: Dataset, settings: Experiment, models: Mapping[str, Model], own: list[Split]
) -> Resampling:
    """The splits that the settings ask for, or that suit the table. `own` are the user's."""
    rows, cut, labels = np.arange(dataset.rows), dataset.train_rows, dataset.labels
    splits = [Split(rows[:cut], rows[cut:])] if dataset.test_rows else []
    plan = Resampling("test-file", splits, dataset.groups)
    if settings.folds == OWN_SPLITS:
        if not own:
            raise InputError(
                "This experiment used your own splits, which are not saved. Rerun it in Python "
                "with cv=, or give --folds 5 for the usual ones."
            )
        plan = Resampling("cross-validation", own, dataset.groups, OWN_SPLITS)
    elif dataset.times is not None:
        plan = _in_time_order(dataset.times, dataset.groups, settings)
    if not models:
        samples = (rows[:0],) * max(len(plan.splits), 1)
        return replace(plan, samples=samples, is_sample_for_all=True)
    if not plan.splits:
        plan = _cross_validation(len(rows), labels, dataset.groups, settings)
    if labels is None and min(len(split.train) for split in plan.splits) < 2:
        raise InputError("A training fold would hold a single row. Add rows, or raise --folds.")
    return _with_samples(plan, labels, settings, models)


def _cross_validation(
    rows: int, labels: Ints | None, groups: Ints | None, settings: Experiment
) -> Resampling:
    if isinstance(settings.folds, str):
        return _leave_one_out(rows, groups)
    most, limit = rows, "rows"
    if labels is not None:
        most, limit = int(np.bincount(labels).max()), "rows in the largest class"
    if groups is not None and groups.max() + 1 < most:
        most, limit = int(groups.max()) + 1, "groups"
    folds = settings.folds or max(min(DEFAULT_FOLDS, most), 2)
    if folds > most:
        fix = f"Give --folds {most} or fewer." if most > 1 else "Add rows, or give --test."
        raise InputError(f"{folds} folds need {folds} {limit}, and the table has {most}. {fix}")

    repeats = settings.repeats or (3 if rows < settings.defaults.repeats_below else 1)
    if groups is None:
        assignments = assign_folds(rows, labels, folds, repeats, settings.seed)
    else:
        assignments = assign_group_folds(groups, labels, folds, repeats, settings.seed)
    splits = splits_of(assignments)
    if rows > _HOLD_OUT_ABOVE_ROWS and not (settings.folds or settings.repeats):
        return Resampling("holdout", splits[:1], groups)
    return Resampling("cross-validation", splits, groups, folds, len(assignments))


def _in_time_order(times: Ints, groups: Ints | None, settings: Evaluation) -> Resampling:
    """TimeSeriesSplit over the distinct times. Training loses the groups that are held out."""
    count, folds = int(times.max()) + 1, int(settings.folds or DEFAULT_FOLDS)
    if count <= folds:
        fix = f"Give --folds {count - 1}" if count > 2 else "Give --time a finer column"
        raise InputError(
            f"{folds} folds need {folds + 1} different times, and there are {count}. {fix}."
        )
    size, splits = count // (folds + 1), []
    for start in range(count - folds * size, count, size):
        is_earlier, is_next = times < start, (times >= start) & (times < start + size)
        if groups is not None:
            is_earlier &= ~np.isin(groups, groups[is_next])
        if groups is not None and is_earlier.sum() < 2:
            raise InputError(
                "Under --time, the groups of a held-out block have all the earlier rows too, so "
                "none are left to train on. Leave out --group to predict the same groups later."
            )
        splits.append(Split(np.flatnonzero(is_earlier), np.flatnonzero(is_next)))
    # Neighbours in time are alike, so the independent units are runs of them.
    runs = (count - 1 - times) * RUNS_PER_BLOCK // size
    return Resampling("time", splits, np.unique(-runs, return_inverse=True)[1], folds)


def _leave_one_out(rows: int, groups: Ints | None) -> Resampling:
    units = np.arange(rows) if groups is None else groups
    count = int(units.max()) + 1
    if not 2 <= count <= _MOST_LEFT_OUT:
        raise InputError(
            f"--folds loo takes 2 to {_MOST_LEFT_OUT:,} rows or groups, and the table has "
            f"{count:,}. Give {'--folds 10' if count > 1 else '--test'} instead."
        )
    return Resampling("cross-validation", splits_of([units]), groups, LEAVE_ONE_OUT, 1)


def _with_samples(
    plan: Resampling, labels: Ints | None, settings: Experiment, models: Mapping[str, Model]
) -> Resampling:
    most, classes = settings.max_train_rows, 2 if labels is None else len(np.unique(labels))
    if 0 < most < classes:
        reason = "" if labels is None else ": one row for each class"
        raise InputError(f"--max-train-rows must be at least {classes}{reason}.")
    samples = tuple(sample_rows(split.train, labels, most, settings.seed) for split in plan.splits)
    all_slow = all(model.is_slow for model in models.values())
    return replace(plan, samples=samples, is_sample_for_all=all_slow)


def held_back_rows(dataset: Dataset, share: float, seed: int) -> Ints:
    """The rows of --validate with a share: the latest, whole groups, or a stratified sample."""
    count, units = round(share * dataset.rows), dataset.times
    if units is None and dataset.groups is not None:
        units = np.random.default_rng(seed).permutation(dataset.groups.max() + 1)[dataset.groups]
    if not max(2, len(dataset.class_names)) <= count <= dataset.rows - 4:
        raise InputError(
            f"--validate {share:g} would hold back {count:,} of {dataset.rows:,} rows, which "
            "leaves too few on one side. Give another share."
        )
    if units is None:
        return sample_rows(np.arange(dataset.rows), dataset.labels, count, seed)
    if (is_held := units >= np.sort(units)[-count]).all():
        raise InputError("--validate would hold back every row, as they are one group or time.")
    return np.flatnonzero(is_held)


def sklearn_splitters(
    decided: Evaluation, groups: Sized | None, *, stratified: bool
) -> list[SklearnSpec]:
    """The splitters that give a finished study's splits in turn. A holdout is the first split."""
    module, kind, seed = "sklearn.model_selection", "Stratified" if stratified else "", decided.seed
    folds, repeats = decided.folds or DEFAULT_FOLDS, decided.repeats or 1
    if folds == LEAVE_ONE_OUT:
        return [SklearnSpec(f"{module}.LeaveOne{'' if groups is None else 'Group'}Out")]
    if groups is None:
        arguments = {"n_splits": folds, "n_repeats": repeats, "random_state": seed}
        return [SklearnSpec(f"{module}.Repeated{kind}KFold", arguments)]
    folds = decided.folds or min(DEFAULT_FOLDS, len(groups) or DEFAULT_FOLDS)
    each = ({"n_splits": folds, "shuffle": True, "random_state": seed + n} for n in range(repeats))
    return [SklearnSpec(f"{module}.{kind}GroupKFold", arguments) for arguments in each]


def splits_of(assignments: list[Ints]) -> list[Split]:
    """The splits of all repeats, each of which assigns every row its fold."""
    return [
        Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for folds in assignments
        for fold in np.unique(folds)
    ]


def assign_folds(rows: int, labels: Ints | None, folds: int, repeats: int, seed: int) -> list[Ints]:
    """The folds of RepeatedStratifiedKFold, or without labels of RepeatedKFold."""
    random = np.random.RandomState(seed)
    assignments = [np.empty(rows, np.int64) for _ in range(repeats)]
    dealt = np.arange(rows) % folds
    if labels is None:
        for assignment in assignments:
            assignment[random.permutation(rows)] = np.sort(dealt)
        return assignments
    # Rows are dealt out in turn, class by class in order of appearance, then shuffled within it.
    classes = labels[np.sort(np.unique(labels, return_index=True)[1])]
    members = [np.flatnonzero(labels == label) for label in classes]
    shares = np.split(dealt, np.cumsum([len(each) for each in members])[:-1])
    for assignment in assignments:
        for own_rows, share in zip(members, shares, strict=True):
            assignment[own_rows] = random.permutation(np.sort(share))
    return assignments


def assign_group_folds(
    groups: Ints, labels: Ints | None, folds: int, repeats: int, seed: int
) -> list[Ints]:
    """Each row's fold in each repeat, or in one alone if the groups make them nearly the same."""
    # Slow to import, and only grouped runs need it.
    from sklearn.metrics import adjusted_rand_score
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    kind = GroupKFold if labels is None else StratifiedGroupKFold
    assignments = [np.empty(len(groups), np.int64) for _ in range(repeats)]
    for repeat, assignment in enumerate(assignments):
        splitter = kind(folds, shuffle=True, random_state=seed + repeat)
        for fold, (_, test) in enumerate(splitter.split(groups, labels, groups)):
            assignment[test] = fold
    agreements = [adjusted_rand_score(*pair) for pair in combinations(assignments[:10], 2)]
    return assignments[:1] if agreements and np.mean(agreements) > _MOST_AGREEMENT else assignments


def sample_rows(train: Ints, labels: Ints | None, most: int, seed: int) -> Ints:
    """The rows that a slow model trains on: all, or a stratified sample that keeps every class."""
    if most == 0 or len(train) <= most:
        return train
    if labels is None:
        return np.sort(np.random.default_rng(seed).choice(train, most, replace=False))
    by_class = train[np.argsort(labels[train], kind="stable")]
    sizes = np.unique(labels[train], return_counts=True)[1]
    # One row for each class, then the rest in proportion, by largest remainder.
    exact = 1 + (sizes - 1) * (most - len(sizes)) / (len(train) - len(sizes))
    quotas = exact.astype(np.int64)
    quotas[np.argsort(quotas - exact, kind="stable")[: most - quotas.sum()]] += 1
    random = np.random.default_rng(seed)
    classes = np.split(by_class, np.cumsum(sizes)[:-1])
    drawn = [random.choice(*each, replace=False) for each in zip(classes, quotas, strict=True)]
    return np.sort(np.concatenate(drawn))
