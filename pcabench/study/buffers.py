"""Kernel buffers made while scikit-learn is still being imported. Needs numpy alone."""

import numpy as np

from pcabench.analysis.memory import kernel_cells
from pcabench.arrays import Floats
from pcabench.data.dataset import Dataset
from pcabench.experiment.settings import DEFAULT_FOLDS, Experiment
from pcabench.threads import available_cores

# The import hides about this much work.
_MOST_BYTES = 300e6


def early_buffers(dataset: Dataset, experiment: Experiment) -> list[Floats]:
    """The first write to new memory can take longer than several fits, in a virtual machine."""
    if not experiment.classify or dataset.labels is None:
        return []
    if experiment.scheduler or experiment.cache or (experiment.jobs or available_cores()) == 1:
        return []
    # The splits are not made yet. If this guess is too small, the fits make their own buffers.
    share = 1 if dataset.test_rows else 1 - 1 / (experiment.folds or DEFAULT_FOLDS)
    share = min(share, experiment.max_train_rows / dataset.train_rows or 1)
    sizes = np.ceil(share * np.bincount(dataset.labels[: dataset.train_rows]))
    cells = kernel_cells(sizes.astype(np.int64))
    if 2 * 8 * cells > min(_MOST_BYTES, experiment.kernel_memory * 2**20):
        return []
    return [np.ones(cells), np.ones(cells)]
