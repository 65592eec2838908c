"""One decomposition of a dense or a sparse table, from which every k is a slice."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pcabench import arrays
from pcabench.arrays import EPSILON, Bools, Floats, Matrix, dense, is_sparse, row_blocks, varies
from pcabench.pca.lanczos import leading_axes
from pcabench.threads import Mapper

# A scatter matrix squares the condition number; above this floor an eigenvalue keeps ten digits.
_TRUSTED = 1e-6
_FIRST_BLOCK = 32
# Pythagoras loses digits where the components leave less than this share of a row.
_LEAST_RESIDUAL = 1e-3
_ROWS_PER_BLOCK, _CELLS_PER_PART = 1024, 2**22


@dataclass(frozen=True)
class Decomposition:
    """The PCA of some scaled rows. Each row of `components` is an eigenvector."""

    rows: int
    mean: Floats
    varying: Bools
    eigenvalues: Floats
    components: Floats
    patterns: Floats | None = None
    """Set where the components are PLS's, which are not orthogonal: the rows' parts along them."""
    variances: Floats | None = None
    """Each column's, where the rows were not at hand as one dense matrix."""
    remainder: float | None = None
    """Set where only the first components were computed: the variance of all the others."""

    @property
    def total_variance(self) -> float:
        return float(self.eigenvalues.sum()) + (self.remainder or 0)

    @property
    def column_variances(self) -> Floats:
        """Each column's. Unless they are known, this takes all the components."""
        known = self.variances
        return self.eigenvalues @ np.square(self.components) if known is None else known

    @property
    def loadings(self) -> Floats:
        """The vectors that rebuild the centred rows from their coordinates."""
        return self.components if self.patterns is None else self.patterns

    def first(self, k: int) -> "Decomposition":
        patterns = None if self.patterns is None else self.patterns[:k]
        values, vectors = self.eigenvalues[:k], self.components[:k]
        return replace(self, eigenvalues=values, components=vectors, patterns=patterns)

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def varying_columns(self) -> int:
        return int(self.varying.sum())

    def cumulative_variance(self) -> Floats:
        running = np.cumsum(self.eigenvalues)
        return np.asarray(running / (running[-1] + (self.remainder or 0)))

    def training_errors(self) -> Floats:
        """Reconstruction error per cell of the decomposed rows; entry k - 1 is for k components."""
        left = _sums_beyond(self.eigenvalues) + (self.remainder or 0)
        return left * (self.rows - 1) / (self.rows * len(self.mean))

    def standardised(self) -> "Decomposition | None":
        """The PCA of the same rows, standardised. None if this one's rounding would blur it."""
        is_full = 0 < self.rank == self.varying_columns
        if not is_full or self.eigenvalues[-1] <= _TRUSTED**2 * self.eigenvalues[0]:
            return None
        factor = np.sqrt(self.eigenvalues)[:, None] * self.components[:, self.varying]
        deviations, axes = singular_axes(factor / np.linalg.norm(factor, axis=0))
        components = np.zeros_like(self.components)
        components[:, self.varying] = with_fixed_signs(axes)
        centre = np.zeros_like(self.mean)
        return Decomposition(self.rows, centre, self.varying, deviations**2, components)

    def project(self, scaled: Matrix, k: int) -> Floats:
        if is_sparse(scaled):
            # A few components at a time stay in the processor's cache.
            parts = row_blocks(self.components[:k], _FIRST_BLOCK)
            return np.hstack([scaled @ some.T - some @ self.mean for _, some in parts])
        # Fixed blocks round the same for any k, so a wider sweep can reuse cached fits.
        edges = [0, _FIRST_BLOCK]
        while edges[-1] < k:
            edges.append(2 * edges[-1])
        coordinates = np.empty((len(scaled), min(k, self.rank)))
        for rows, block in row_blocks(scaled, _ROWS_PER_BLOCK):
            centred = block - self.mean
            blocks = [centred @ self.components[start:end].T for start, end in pairwise(edges)]
            coordinates[rows] = np.hstack(blocks)[:, :k]
        return coordinates

    def residuals(self, scaled: Matrix, coordinates: Floats) -> Floats:
        """Each row's squared distance from the components that have `coordinates`."""
        along = np.vecdot(coordinates, coordinates)
        if is_sparse(scaled) and self.patterns is None:
            lengths = scaled.power(2).sum(axis=1) - 2 * (scaled @ self.mean) + self.mean @ self.mean
            return np.asarray(lengths - along).clip(0)
        found, loadings = np.empty(len(along)), self.loadings[: coordinates.shape[1]]
        for rows, block in row_blocks(scaled, _ROWS_PER_BLOCK):
            centred = dense(block) - self.mean
            found[rows] = own = np.vecdot(centred, centred) - along[rows]
            unsure = (own < _LEAST_RESIDUAL * along[rows]) | (self.patterns is not None)
            if unsure.any():
                # The whole block, since BLAS would round a lone row in another way.
                centred -= coordinates[rows] @ loadings
                found[rows] = np.where(unsure, np.vecdot(centred, centred), own)
        return found

    def held_out_errors(self, scaled: Matrix, coordinates: Floats) -> Floats:
        """Reconstruction error per cell of new rows, for each k that has `coordinates`."""
        errors = _sums_beyond(np.square(coordinates).sum(axis=0))
        errors += self.residuals(scaled, coordinates).sum()
        return errors / (len(coordinates) * len(self.mean))


def decompose(
    scaled: Floats, removed_offsets: Floats | float = 0.0, mapper: Mapper = map
) -> Decomposition:
    """The exact PCA of the scaled rows, without components that are only rounding."""
    rows, columns = scaled.shape
    mean = scaled.mean(axis=0)
    ends = arrays.extremes(scaled)
    varying = varies(ends)
    if not varying.any():
        return Decomposition(rows, mean, varying, np.empty(0), np.empty((0, columns)))
    centred = scaled.compress(varying, axis=1)
    centred -= mean[varying]
    # The first pass leaves the rounding error of a large mean, which would pass for variance.
    leftover = centred.mean(axis=0)
    centred -= leftover
    mean[varying] += leftover
    singular_values, axes = singular_axes(centred, mapper)
    deviations = singular_values / np.sqrt(rows - 1)

    # A component is null if the solver's error, or the rounding of the input, explains it.
    sizes = np.abs(ends).max(axis=0) + removed_offsets
    input_error = 4 * EPSILON * (np.abs(axes) @ sizes[varying])
    real = deviations > np.maximum(input_error, deviations[0] * max(rows, columns) * EPSILON)
    real[rows - 1 :] = False

    components = np.zeros((int(real.sum()), columns))
    components[:, varying] = with_fixed_signs(axes[real])
    return Decomposition(rows, mean, varying, deviations[real] ** 2, components)


def decompose_sparse(
    scaled: Matrix, count: int, mapper: Mapper = map, *, rough: bool = False
) -> Decomposition:
    """The PCA of a sparse matrix, with only its first `count` components."""
    (rows, columns), (mean, variances) = scaled.shape, arrays.sparse_moments(scaled)
    if not (varying := varies(arrays.extremes(scaled))).any():
        return Decomposition(rows, mean, varying, np.empty(0), np.empty((0, columns)))
    squares, axes = leading_axes(scaled, mean, min(count, rows - 1), mapper, rough=rough)
    axes[:, ~varying] = 0
    values, axes = squares / (rows - 1), with_fixed_signs(axes)
    remainder = max(float(variances.sum() - values.sum()), 0.0)
    return Decomposition(rows, mean, varying, values, axes, None, variances, remainder)


def singular_axes(matrix: Floats, mapper: Mapper = map) -> tuple[Floats, Floats]:
    """The singular values, descending, and the right vectors as rows, in a third of SVD's time."""
    if len(matrix) >= matrix.shape[1]:
        values, vectors = _tall_axes(matrix, mapper)
        axes = vectors.T
    else:
        values, vectors = _tall_axes(matrix.T, mapper)
        axes = vectors.T @ matrix
        lengths = np.linalg.norm(axes, axis=1, keepdims=True)
        axes /= np.where(lengths > 0, lengths, 1)
    order = np.argsort(-values, kind="stable")
    return values[order], axes[order]


def _tall_axes(matrix: Floats, mapper: Mapper = map) -> tuple[Floats, Floats]:
    """By the scatter matrix. Directions too small for it are decomposed again on their own."""
    width = max(matrix.shape[1], 1)
    parts = (part for _, part in row_blocks(matrix, max(_CELLS_PER_PART // width, 10 * width)))
    squares, vectors = np.linalg.eigh(sum(mapper(lambda part: part.T @ part, parts)))
    small = int(np.sum(squares <= _TRUSTED * squares[-1]))
    if small in (0, len(squares)):
        return np.sqrt(squares.clip(0)), vectors
    rest, large = vectors[:, :small], vectors[:, small:]
    # The small directions carry a trace of the large ones, which would outweigh them.
    rest = rest - large @ (large.T @ (matrix.T @ (matrix @ rest)) / squares[small:, None])
    values, turn = _tall_axes(matrix @ rest)
    return np.append(values, np.sqrt(squares[small:])), np.hstack([rest @ turn, large])


def with_fixed_signs(axes: Floats) -> Floats:
    """Make the first of the largest loadings positive, so that ties survive a row shuffle."""
    sizes = np.abs(axes)
    leaders = np.argmax(sizes >= sizes.max(axis=1, keepdims=True) - 1e-9, axis=1)
    signs = np.sign(axes[np.arange(len(axes)), leaders])
    return np.asarray(np.multiply(axes, signs[:, None], out=sizes))


def _sums_beyond(values: Floats) -> Floats:
    # Summed from the small end: subtracting from the total would lose the tail's digits.
    return np.append(np.cumsum(values[:0:-1])[::-1], 0.0)
