"""The rows that a record carries, so that it can be drawn again without the data."""

import numpy as np

from pcabench.analysis.scaling import Scaler
from pcabench.arrays import Floats
from pcabench.data.dataset import Dataset
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.record import Choice, Sample, Scores
from pcabench.study.spectra import Spectrum

_REBUILT_FROM = (1, 2, 5, 10, 20, 50)
_ROWS_PER_BLOCK = 8192


def project_rows(dataset: Dataset, spectrum: Spectrum, k: int) -> Scores:
    # Two components at the least, for the scatter plot.
    width = min(max(k, 2), spectrum.pca.rank)
    blocks = [
        spectrum.pca.project(
            spectrum.scaler.apply(dataset.features[at : at + _ROWS_PER_BLOCK]), width
        )
        for at in range(0, len(dataset.features), _ROWS_PER_BLOCK)
    ]
    return Scores(
        complete=True,
        rows=dataset.row_numbers.tolist(),
        in_test_file=[False] * dataset.train_rows + [True] * dataset.test_rows,
        labels=None if dataset.labels is None else dataset.labels.tolist(),
        coordinates=np.concatenate(blocks),
    )


def find_sample(dataset: Dataset, experiment: Experiment) -> int | None:
    """The index of the row to show. Images have one by default, for the figures."""
    if experiment.show_sample is None:
        return None if experiment.image is None else 0
    numbers = dataset.row_numbers[: dataset.train_rows]
    found = np.flatnonzero(numbers == experiment.show_sample)
    if not len(found):
        reason = (
            f"the last usable row is {numbers[-1]:,}"
            if experiment.show_sample > numbers[-1]
            else "that row was left out for a missing cell"
        )
        raise InputError(f"--show-sample {experiment.show_sample}: {reason}. Choose another.")
    return int(found[0])


def describe_sample(
    dataset: Dataset, index: int, spectra: dict[str, Spectrum], choice: Choice, *, is_image: bool
) -> Sample:
    chosen = spectra[choice.scaling]
    row = Scaler("none", chosen.scaler.medians).apply(dataset.features[index : index + 1])
    scaled = {name: each.scaler.apply(row)[0] for name, each in spectra.items()}
    values, counts = np.unique(row, return_counts=True)
    commonest = values[counts.argmax()]
    ks = sorted(k for k in {*_REBUILT_FROM, choice.k} if k <= chosen.pca.rank and is_image)
    return Sample(
        row=int(dataset.row_numbers[index]),
        label=None if dataset.labels is None else dataset.class_names[dataset.labels[index]],
        values=row[0].tolist(),
        scaled={name: each.tolist() for name, each in scaled.items()},
        commonest_value=float(commonest),
        becomes={
            name: len({f"{value + 0.0:.10g}" for value in each[row[0] == commonest]})
            for name, each in scaled.items()
        },
        rebuilt={k: _rebuild(chosen, scaled[choice.scaling], k).tolist() for k in ks},
    )


def _rebuild(spectrum: Spectrum, scaled: Floats, k: int) -> Floats:
    pca, scaler = spectrum.pca, spectrum.scaler
    rebuilt: Floats = pca.mean + pca.project(scaled[None], k)[0] @ pca.components[:k]
    if scaler.means is None or scaler.inverse_deviations is None:
        return rebuilt
    # Column scaling distorts the picture, so undo it. A row scaling only changes its brightness.
    inverse = scaler.inverse_deviations
    return scaler.means + rebuilt / np.where(inverse > 0, inverse, np.inf)
