"""Kernel matrices by BLAS, which is several times faster than libsvm's own loops."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.spatial.distance import cdist

from pcabench.arrays import Floats, Ints

# |a|^2 + |b|^2 - 2ab loses about this factor of precision; beyond it, subtract first.
_SAFE_EXPONENT = 1e5
_TILE = 256
# Narrow points make the product so cheap that mirroring half the matrix would cost more.
_NARROW = 12
_CACHE_CELLS = 64_000


class Kernel:
    """One of SVC's kernels, between any rows and fixed training points."""

    def __init__(self, name: str, gamma: float, points: Floats) -> None:
        self.name = name
        self.gamma = gamma
        self.points = points
        self._subtract_first = (
            name == "rbf" and gamma * np.square(points).sum(axis=1).max() > _SAFE_EXPONENT
        )

    def fill(self, gram: Floats) -> None:
        """Write the kernel between all training points into `gram`."""
        left, right = self._left(self.points), self._right(self.points)
        size = len(gram)
        if self.points.shape[1] <= _NARROW:
            step = max(8, _CACHE_CELLS // size)
            right = np.asfortranarray(right)
            for start in range(0, size, step):
                self._between(left[start : start + step], right, gram[start : start + step])
            return
        for top in range(0, size, _TILE):
            rows = slice(top, top + _TILE)
            for side in range(top, size, _TILE):
                columns = slice(side, side + _TILE)
                tile = self._between(left[rows], right[columns])
                gram[columns, rows] = tile.T
                gram[rows, columns] = tile

    def blocks(self, rows: Floats, support: Ints, step: int) -> Iterator[Floats]:
        """The kernel between `rows` and the support vectors, `step` rows at a time."""
        right = self._right(self.points[support])
        for start in range(0, len(rows), step):
            yield self._between(self._left(rows[start : start + step]), right)

    # For RBF, two extra columns make one matrix product give -gamma |a - b|^2 outright.
    def _left(self, rows: Floats) -> Floats:
        if self.name != "rbf" or self._subtract_first:
            return rows
        norms = self.gamma * np.square(rows).sum(axis=1)
        return np.column_stack([2 * self.gamma * rows, -norms, np.ones(len(rows))])

    def _right(self, rows: Floats) -> Floats:
        if self.name != "rbf" or self._subtract_first:
            return rows
        norms = self.gamma * np.square(rows).sum(axis=1)
        return np.column_stack([rows, np.ones(len(rows)), -norms])

    def _between(self, left: Floats, right: Floats, out: Floats | None = None) -> Floats:
        block: Floats
        if self._subtract_first:
            block = np.multiply(cdist(left, right, "sqeuclidean"), -self.gamma, out=out)
        else:
            block = np.matmul(left, right.T, out=out)
        if self.name == "rbf":
            np.exp(block, out=block)
        elif self.name == "poly":
            block *= self.gamma
            block *= block * block
        return block


class KernelMemory:
    """Lends reusable kernel buffers to threads, within a budget."""

    def __init__(self, budget_bytes: int, most_rows: int) -> None:
        self._arguments = (budget_bytes, most_rows)
        buffers = budget_bytes // (8 * most_rows**2)
        # The path depends on the budget alone, never on the thread count, and a single buffer
        # would keep every other core idle.
        self.precomputes = buffers >= 2
        self._slots = threading.Semaphore(buffers)
        self._idle: list[Floats] = []

    def __reduce__(self) -> tuple[type["KernelMemory"], tuple[int, int]]:
        # A cluster worker gets the budget, not our buffers.
        return KernelMemory, self._arguments

    @contextmanager
    def borrow(self, rows: int) -> Iterator[Floats | None]:
        """Yield a rows x rows buffer, or None where libsvm must compute the kernel itself."""
        if not self.precomputes:
            yield None
            return
        with self._slots:
            try:
                buffer = self._idle.pop()
            except IndexError:
                buffer = np.empty(self._arguments[1] ** 2)
            try:
                yield buffer[: rows * rows].reshape(rows, rows)
            finally:
                self._idle.append(buffer)
