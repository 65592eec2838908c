"""The memory that precomputed kernels take. Needs numpy alone."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from pcabench.arrays import Floats, Ints

# One SVC for each pair of classes takes a fraction of the memory and a little more work. That
# pays once the whole kernel is large, and each fit dwarfs scikit-learn's fixed cost per call.
_PAIRWISE_LEAST_ROWS = 5000
_PAIRWISE_LEAST_ROWS_PER_CLASS = 500


def goes_by_pairs(class_sizes: Ints) -> bool:
    rows, classes = int(class_sizes.sum()), np.count_nonzero(class_sizes)
    least_rows = max(_PAIRWISE_LEAST_ROWS, _PAIRWISE_LEAST_ROWS_PER_CLASS * int(classes))
    return rows >= least_rows and _pairwise_cells(class_sizes) <= 0.6 * rows**2


def kernel_cells(class_sizes: Ints) -> int:
    """How many kernel values one fit holds at a time."""
    if goes_by_pairs(class_sizes):
        return _pairwise_cells(class_sizes)
    return int(class_sizes.sum()) ** 2


def _pairwise_cells(class_sizes: Ints) -> int:
    """Each class's own kernel, and that of the largest pair."""
    return int(np.square(class_sizes).sum() + np.sort(class_sizes)[-2:].sum() ** 2)


class KernelMemory:
    """Lends reusable kernel buffers to threads, within a budget."""

    def __init__(self, budget_bytes: int, cells: int, spare: Sequence[Floats] = ()) -> None:
        self._budget_bytes, self._cells = budget_bytes, cells
        buffers = budget_bytes // (8 * cells)
        # The path depends on the budget alone, never on the thread count, and a single buffer
        # would keep every other core idle.
        self.precomputes = buffers >= 2
        self._slots = threading.Semaphore(buffers)
        self._idle = [buffer for buffer in spare if len(buffer) >= cells]

    def __reduce__(self) -> tuple[type["KernelMemory"], tuple[int, int]]:
        # A cluster worker gets the budget, not our buffers.
        return KernelMemory, (self._budget_bytes, self._cells)

    @contextmanager
    def borrow(self) -> Iterator[Floats]:
        with self._slots:
            try:
                buffer = self._idle.pop()
            except IndexError:
                buffer = np.empty(self._cells)
            try:
                yield buffer
            finally:
                self._idle.append(buffer)
