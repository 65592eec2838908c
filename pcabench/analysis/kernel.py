"""Kernel matrices by BLAS, which is several times faster than libsvm's own loops."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.spatial.distance import cdist

from pcabench.arrays import Floats, Ints

# |a|^2 + |b|^2 - 2ab loses about this factor of precision; beyond it, subtract first.
_SAFE_EXPONENT = 1e5
# A tile stays in the processor's cache. Wide or rough kernels do better with larger ones.
_TILE = 128
_WIDE = 100


class Kernel:
    """One of SVC's kernels, between any rows and fixed training points."""

    def __init__(self, name: str, gamma: float, points: Floats, *, rough: bool = False) -> None:
        """A `rough` RBF kernel uses single precision, whose exponential is far faster."""
        self.name = name
        self.gamma = gamma
        self.points = points
        self.rough = rough
        self.largest_exponent = gamma * float(np.square(points).sum(axis=1).max())
        self._subtract_first = name == "rbf" and self.largest_exponent > _SAFE_EXPONENT
        self._dtype = np.float32 if rough else np.float64

    def fill(self, gram: Floats) -> None:
        """Write the kernel between all training points into `gram`: one half, mirrored."""
        left, right = self._left(self.points), self._right(self.points)
        size, width = self.points.shape
        step = 3 * _TILE if self.rough or width > _WIDE else _TILE
        for side in range(0, size, step):
            span = slice(side, side + step)
            columns = np.ascontiguousarray(right[span].T)
            for top in range(0, side + 1, step):
                rows = slice(top, top + step)
                tile = self._finish(self._exponents(left[rows], columns), gram[rows, span])
                if top != side:
                    gram[span, rows] = tile.T

    def weighted_sums(
        self, rows: Floats, groups: list[Ints], weights: list[Floats], step: int
    ) -> Iterator[Floats]:
        """Each group's kernel times its weights, as group x row x sum, `step` rows at a time."""
        rights = [np.ascontiguousarray(self._right(self.points[group]).T) for group in groups]
        weights = [np.ascontiguousarray(weight, self._dtype) for weight in weights]
        for top in range(0, len(rows), step):
            left = self._left(rows[top : top + step])
            sums = np.empty((len(groups), len(left), weights[0].shape[1]), self._dtype)
            for columns, weight, out in zip(rights, weights, sums, strict=True):
                block = self._exponents(left, columns)
                np.matmul(self._finish(block, block), weight, out=out)
            yield sums

    # For RBF, two extra columns make one matrix product give -gamma |a - b|^2 outright.
    def _left(self, rows: Floats) -> Floats:
        if self.name != "rbf" or self._subtract_first:
            return rows
        norms = self.gamma * np.square(rows).sum(axis=1)
        return np.column_stack([2 * self.gamma * rows, -norms, np.ones(len(rows))]).astype(
            self._dtype, copy=False
        )

    def _right(self, rows: Floats) -> Floats:
        if self.name != "rbf" or self._subtract_first:
            return rows
        norms = self.gamma * np.square(rows).sum(axis=1)
        return np.column_stack([rows, np.ones(len(rows)), -norms]).astype(self._dtype, copy=False)

    def _exponents(self, left: Floats, columns: Floats) -> Floats:
        """The exponents for RBF, and plain inner products for the other kernels."""
        if self._subtract_first:
            return -self.gamma * cdist(left, columns.T, "sqeuclidean")
        return left @ columns

    def _finish(self, block: Floats, out: Floats) -> Floats:
        if self.name == "rbf":
            return np.exp(block, out=out)
        if self.name == "poly":
            block *= self.gamma
            block *= block * block
        np.copyto(out, block)
        return out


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
