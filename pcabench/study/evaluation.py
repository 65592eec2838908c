"""Decides how accuracy is measured, and makes the splits."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pcabench.analysis.splits import Split, stratified_folds
from pcabench.arrays import Ints
from pcabench.data.dataset import Dataset
from pcabench.errors import InputError
from pcabench.experiment.settings import DEFAULT_FOLDS, Experiment
from pcabench.notes import Note, counted, listed, quoted

_REPEAT_BELOW_ROWS = 1000
_HOLD_OUT_ABOVE_ROWS = 10_000


@dataclass(frozen=True)
class Plan:
    method: Literal["test-file", "cross-validation", "holdout"]
    splits: list[Split]
    folds: int | None = None
    repeats: int | None = None


def plan_evaluation(dataset: Dataset, experiment: Experiment, notes: list[Note]) -> Plan:
    rows = np.arange(len(dataset.features))
    given = (
        [Split(rows[: dataset.train_rows], rows[dataset.train_rows :])] if dataset.test_rows else []
    )
    if not experiment.classify or dataset.labels is None:
        return Plan("test-file", given)
    plan = (
        Plan("test-file", given)
        if given
        else _resample(dataset.labels, dataset.groups, experiment, notes)
    )
    _check_classes(dataset.labels, dataset, plan, notes)
    _check_sample_size(dataset.labels, plan, experiment.max_train_rows, notes)
    return plan


def _resample(labels: Ints, groups: Ints | None, experiment: Experiment, notes: list[Note]) -> Plan:
    most, limit = int(np.bincount(labels).max()), "rows in the largest class"
    if groups is not None and groups.max() + 1 < most:
        most, limit = int(groups.max()) + 1, "groups"
    folds = experiment.folds or max(min(DEFAULT_FOLDS, most), 2)
    if folds > most:
        fix = f"Give --folds {most} or fewer." if most > 1 else "Add rows, or give --test."
        raise InputError(f"{folds} folds need {folds} {limit}, and the table has {most}. {fix}")
    if not experiment.folds and folds < DEFAULT_FOLDS:
        notes.append(Note("fewer-folds", f"Used {folds} folds, as there are only {most} {limit}."))
    repeats = experiment.repeats or (3 if len(labels) < _REPEAT_BELOW_ROWS else 1)
    splits = stratified_folds(labels, groups, folds, repeats, experiment.seed)
    if len(labels) > _HOLD_OUT_ABOVE_ROWS and not (experiment.folds or experiment.repeats):
        return Plan("holdout", splits[:1])
    return Plan("cross-validation", splits, folds, repeats)


def _check_classes(labels: Ints, dataset: Dataset, plan: Plan, notes: list[Note]) -> None:
    sizes = np.bincount(labels[: dataset.train_rows])

    def described(classes: Ints) -> str:
        return listed(
            f"{quoted(dataset.class_names[at])} ({counted(sizes[at], 'row')})" for at in classes
        )

    for split in plan.splits:
        present = np.unique(labels[split.train])
        if len(present) < 2:
            lost = np.setdiff1d(np.arange(len(sizes)), present)
            fix = "Add rows to it" if dataset.groups is None else "It needs rows in several groups"
            raise InputError(
                f"A training fold would hold one class only: all of {described(lost)} would be "
                f"held out. {fix}, or give --no-classify."
            )
    small = np.flatnonzero(sizes < (plan.folds or 3))
    if len(small):
        message = f"Very small classes are kept, but can hardly be learned: {described(small)}."
        notes.append(Note("small-classes", f"{message} Check them for typos.", "warning"))


def _check_sample_size(labels: Ints, plan: Plan, most: int, notes: list[Note]) -> None:
    rows = max(len(split.train) for split in plan.splits)
    if not 0 < most < rows:
        return
    classes = len(np.unique(labels))
    if most < classes:
        raise InputError(f"--max-train-rows must be at least {classes}: one row for each class.")
    message = (
        f"The SVC trained on a stratified sample of {most:,} of the {rows:,} training rows; PCA "
        "used them all. --max-train-rows 0 trains on every row."
    )
    notes.append(Note("subsampled", message))
