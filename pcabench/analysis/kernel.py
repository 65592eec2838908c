"""Kernel matrices by BLAS, which is several times faster than libsvm's own loops."""

from collections.abc import Iterator
from copy import copy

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

    def __init__(self, name: str, gamma: float, points: Floats) -> None:
        self.name = name
        self.gamma = gamma
        self.points = points
        self.rough = False
        self.largest_exponent = gamma * float(np.vecdot(points, points).max())
        self._subtract_first = name == "rbf" and self.largest_exponent > _SAFE_EXPONENT

    def roughened(self) -> "Kernel":
        """The same RBF kernel in single precision, whose exponential is far faster."""
        rough = copy(self)
        rough.rough = True
        return rough

    def fill(self, gram: Floats, among: slice = slice(None)) -> None:
        """Write the kernel among some training points into `gram`."""
        self.fill_across(gram, gram, among, among)

    def fill_across(self, upper: Floats, lower: Floats, first: slice, second: slice) -> None:
        """Write the kernel between two runs of training points, and its mirror image."""
        left, right = self._left(self.points[first]), self._right(self.points[second])
        symmetric = first == second
        step = 3 * _TILE if self.rough or self.points.shape[1] > _WIDE else _TILE
        for side in range(0, len(right), step):
            span = slice(side, side + step)
            columns = np.ascontiguousarray(right[span].T)
            for top in range(0, side + 1 if symmetric else len(left), step):
                rows = slice(top, top + step)
                tile = self._finish(self._exponents(left[rows], columns), upper[rows, span])
                if top != side or not symmetric:
                    lower[span, rows] = tile.T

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

    @property
    def _dtype(self) -> type[np.floating]:
        return np.float32 if self.rough else np.float64

    # For RBF, two extra columns make one matrix product give -gamma |a - b|^2 outright.
    def _left(self, rows: Floats) -> Floats:
        if self.name != "rbf" or self._subtract_first:
            return rows
        norms = self.gamma * np.vecdot(rows, rows)
        return np.column_stack([2 * self.gamma * rows, -norms, np.ones(len(rows))]).astype(
            self._dtype, copy=False
        )

    def _right(self, rows: Floats) -> Floats:
        if self.name != "rbf" or self._subtract_first:
            return rows
        norms = self.gamma * np.vecdot(rows, rows)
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
