"""One exact decomposition, cut at its numerical rank, from which every k is a slice."""

from dataclasses import dataclass

import numpy as np

from pcabench.analysis.scaling import EPSILON, varies
from pcabench.arrays import Bools, Floats

# Above this many multiplications, a tall table tries its covariance matrix before an SVD.
_LARGE = 1e9
# The covariance squares the condition number; this floor leaves every eigenvalue six digits.
_WELL_CONDITIONED = 1e-10
_ROWS_PER_BLOCK = 16_384
_COMPONENTS_PER_BLOCK = 32


@dataclass(frozen=True)
class Decomposition:
    rows: int
    mean: Floats
    varying: Bools
    eigenvalues: Floats
    components: Floats

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def varying_columns(self) -> int:
        return int(self.varying.sum())

    def cumulative_variance(self) -> Floats:
        running = np.cumsum(self.eigenvalues)
        return np.asarray(running / running[-1])

    def training_errors(self) -> Floats:
        """Reconstruction error per cell of the decomposed rows; entry k - 1 is for k components."""
        return _sums_beyond(self.eigenvalues) * (self.rows - 1) / (self.rows * len(self.mean))

    def project(self, scaled: Floats, k: int) -> Floats:
        # Fixed blocks round the same for any k, so a wider sweep can reuse cached fits.
        centred = scaled - self.mean
        blocks = [
            centred @ self.components[start : start + _COMPONENTS_PER_BLOCK].T
            for start in range(0, k, _COMPONENTS_PER_BLOCK)
        ]
        return np.hstack(blocks)[:, :k]

    def held_out_errors(self, scaled: Floats, scores: Floats) -> Floats:
        """Reconstruction error per cell of new rows, for each k up to the width of `scores`."""
        residual = scaled - self.mean - scores @ self.components[: scores.shape[1]]
        dropped = _sums_beyond(np.square(scores).sum(axis=0))
        return np.asarray((np.vdot(residual, residual) + dropped) / scaled.size)


def decompose(scaled: Floats, removed_offsets: Floats | float = 0.0) -> Decomposition:
    rows, columns = scaled.shape
    mean = scaled.mean(axis=0)
    varying = varies(scaled)
    if not varying.any():
        return Decomposition(rows, mean, varying, np.empty(0), np.empty((0, columns)))
    centred = scaled.compress(varying, axis=1)
    centred -= mean[varying]
    # The first pass leaves the rounding error of a large mean, which would pass for variance.
    leftover = centred.mean(axis=0)
    centred -= leftover
    mean[varying] += leftover
    deviations, axes = _principal_axes(centred)

    # A component is null if the solver's error, or the rounding of the input, explains it.
    sizes = np.maximum(scaled.max(axis=0), -scaled.min(axis=0)) + removed_offsets
    input_error = 4 * EPSILON * (np.abs(axes) @ sizes[varying])
    real = deviations > np.maximum(input_error, deviations[0] * max(rows, columns) * EPSILON)
    real[rows - 1 :] = False

    components = np.zeros((int(real.sum()), columns))
    components[:, varying] = _with_fixed_signs(axes[real])
    return Decomposition(rows, mean, varying, deviations[real] ** 2, components)


def _principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """Standard deviations, descending, and the axes as rows."""
    rows, columns = centred.shape
    if rows > columns and rows * columns**2 > _LARGE:
        variances, vectors = np.linalg.eigh(centred.T @ centred / (rows - 1))
        if variances[0] > _WELL_CONDITIONED * variances[-1]:
            return np.sqrt(variances[::-1]), vectors.T[::-1]
    if rows > columns:
        # R of a QR has the same singular values and axes, and blocks keep the copies small.
        centred = np.vstack(
            [
                np.linalg.qr(centred[start : start + _ROWS_PER_BLOCK], mode="r")
                for start in range(0, rows, _ROWS_PER_BLOCK)
            ]
        )
        _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
    else:
        # LAPACK is several times faster on the tall transpose of a wide table.
        tall_axes, singular_values, _ = np.linalg.svd(centred.T, full_matrices=False)
        axes = tall_axes.T
    return singular_values / np.sqrt(rows - 1), axes


def _with_fixed_signs(axes: Floats) -> Floats:
    """Make the first of the largest loadings positive, so that ties survive a row shuffle."""
    sizes = np.abs(axes)
    leaders = np.argmax(sizes >= sizes.max(axis=1, keepdims=True) - 1e-9, axis=1)
    return np.asarray(axes * np.sign(axes[np.arange(len(axes)), leaders])[:, None])


def _sums_beyond(values: Floats) -> Floats:
    # Summed from the small end: subtracting from the total would lose the tail's digits.
    return np.append(np.cumsum(values[:0:-1])[::-1], 0.0)
