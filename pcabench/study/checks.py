"""Things about the rows that would mislead, found before any fit. Needs numpy alone."""

import numpy as np

from pcabench.analysis.scaling import ROW_SCALINGS, flat_rows, varies
from pcabench.data.dataset import Dataset
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, counted, listed, quoted


def check_rows(dataset: Dataset, experiment: Experiment) -> list[Note]:
    notes = _constant_columns(dataset)
    for scaling in experiment.scaling:
        if scaling in ROW_SCALINGS and dataset.features.shape[1] > 1:
            notes += _flat_rows(scaling, dataset)
    if experiment.classify:
        notes += _duplicates(dataset) + _shared_groups(dataset)
    return list(dict.fromkeys(notes))


def _constant_columns(dataset: Dataset) -> list[Note]:
    training = dataset.training
    varying = varies(np.array([np.fmin.reduce(training), np.fmax.reduce(training)]))
    if not varying.any():
        raise InputError(
            f"Every feature of {dataset.sources[0][0]} is constant, so PCA has no variance to "
            "find. Check the file, and --features or --ignore."
        )
    names = [quoted(dataset.feature_names[at]) for at in np.flatnonzero(~varying)]
    message = f"{counted(len(names), 'constant column')}, kept but of no use: {listed(names)}."
    return [Note("constant-columns", message)] if names else []


def _flat_rows(scaling: str, dataset: Dataset) -> list[Note]:
    features = dataset.features
    flat = np.flatnonzero(flat_rows(scaling, features) & ~np.isnan(features.sum(axis=1)))
    if not len(flat):
        return []
    what = (
        "of one repeated value become zeros under snv"
        if scaling == "snv"
        else "of zeros stay zero when rows are scaled"
    )
    message = f"Rows {what}: {len(flat):,}, first data row {dataset.row_numbers[flat[0]]:,}."
    return [Note("zero-rows", message)]


def _duplicates(dataset: Dataset) -> list[Note]:
    """Copies on both sides of a split reward memory, so they lift the score."""
    # Adding 0.0 makes -0.0 equal to 0.0.
    keys = [hash((row + 0.0).tobytes()) for row in dataset.features]
    training = set(keys[: dataset.train_rows])
    if dataset.test_rows:
        copies, among = (
            sum(key in training for key in keys[dataset.train_rows :]),
            dataset.test_rows,
        )
        message = (
            f"{copies:,} of the test rows also stand in the training file, which lifts scores."
        )
    else:
        owners = keys if dataset.groups is None else zip(keys, dataset.groups.tolist(), strict=True)
        copies = (len(keys) if dataset.groups is None else len(set(owners))) - len(training)
        among = len(keys)
        advice = " If they are replicates, name their specimen's column with --group."
        message = (
            f"Exact duplicates of other rows: {copies:,} of {among:,}. Copies in different folds "
            f"lift scores.{advice if dataset.groups is None else ''}"
        )
    many = copies > among / 10
    return [Note("duplicates", message, "warning" if many else "note")] if copies else []


def _shared_groups(dataset: Dataset) -> list[Note]:
    if dataset.groups is None:
        return []
    shared = np.intersect1d(
        dataset.groups[: dataset.train_rows], dataset.groups[dataset.train_rows :]
    )
    message = f"The test file shares {counted(len(shared), 'group')} with the training file"
    return (
        [Note("shared-groups", f"{message}, which lifts scores.", "warning")] if len(shared) else []
    )
