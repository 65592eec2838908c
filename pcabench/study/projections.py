"""One decomposition per scaling and split, fitted on that split's training rows alone."""

from dataclasses import dataclass

import numpy as np

from pcabench.analysis.pca import decompose
from pcabench.analysis.scaling import fit_scaler
from pcabench.analysis.splits import Split, fitting_rows
from pcabench.arrays import Floats
from pcabench.data.dataset import Dataset
from pcabench.execution.tasks import Projection
from pcabench.experiment.settings import Experiment
from pcabench.study.spectra import Spectrum


@dataclass(frozen=True)
class Prepared:
    rank: int
    test_errors: Floats
    projection: Projection | None
    """None where nothing is classified, or nothing varies."""


def prepare_split(
    dataset: Dataset, split: Split, spectrum: Spectrum, most_components: int, experiment: Experiment
) -> Prepared:
    scaler, pca, impute = spectrum.scaler, spectrum.pca, experiment.missing == "impute"
    # With a test file, the spectrum already is this split's decomposition.
    if not dataset.test_rows:
        training = dataset.features[split.train]
        scaler = fit_scaler(scaler.name, training, impute=impute)
        training = scaler.apply(training)
        pca = decompose(training, scaler.removed_offsets)
        del training
    if pca.rank == 0:
        return Prepared(0, np.empty(0), None)

    held_out, test_scaler = dataset.features[split.test], scaler
    if "self-scaled-test" in experiment.quirks and len(held_out) > 1:
        test_scaler = fit_scaler(scaler.name, held_out, impute=impute)
    held_out = test_scaler.apply(held_out)
    k = min(most_components, pca.rank)
    test_scores = pca.project(held_out, k)
    errors = pca.held_out_errors(held_out, test_scores)
    if not experiment.classify or dataset.labels is None:
        return Prepared(pca.rank, errors, None)

    rows = fitting_rows(split.train, dataset.labels, experiment.max_train_rows, experiment.seed)
    scores = pca.project(scaler.apply(dataset.features[rows]), k)
    if experiment.whiten:
        deviations = np.sqrt(pca.eigenvalues[:k])
        scores, test_scores = scores / deviations, test_scores / deviations
    projection = Projection(scaler, test_scaler, split.train, rows, split.test, scores, test_scores)
    return Prepared(pca.rank, errors, projection)
