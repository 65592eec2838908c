"""The flaws of the published digits protocols, applied only when an experiment file asks."""

from dataclasses import replace

import numpy as np

from pcabench.data.dataset import Dataset
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note

DESCRIPTIONS = {
    "self-scaled-test": "The test rows are standardised by their own mean and deviation.",
    "edited-first-image": (
        "The first training image stands twice, with its bottom pixel row replaced by its top one."
    ),
}


def with_quirks(dataset: Dataset, experiment: Experiment) -> Dataset:
    notes = [Note("quirk", DESCRIPTIONS[quirk], "warning") for quirk in experiment.quirks]
    dataset = replace(dataset, notes=dataset.notes + notes)
    if "edited-first-image" not in experiment.quirks:
        return dataset
    if experiment.image_shape is None:
        raise InputError('The quirk edited-first-image needs the key image, as in image = "8x8".')
    width = experiment.image_shape[1]
    order = np.append(0, np.arange(len(dataset.features)))
    features = dataset.features[order]
    features[:2, -width:] = features[:2, :width]
    return replace(
        dataset,
        features=features,
        train_rows=dataset.train_rows + 1,
        row_numbers=dataset.row_numbers[order],
        labels=None if dataset.labels is None else dataset.labels[order],
        groups=None if dataset.groups is None else dataset.groups[order],
    )
