"""Varimax (Kaiser 1958), promax (Hendrickson and White 1964) and oblimin, as R defines them.

pipeline.py gets a copy of this source, so it needs numpy alone.
"""

import numpy as np

from pcabench.arrays import Floats

_MOST_TURNS = 1000
_PROMAX_POWER = 4


def varimax(loadings: Floats, tolerance: float) -> tuple[Floats, bool]:
    """The orthogonal matrix that rotates features x components, and whether it settled."""
    lengths = np.linalg.norm(loadings, axis=1)
    # Kaiser's normalisation would blow a row of rounding errors up to the size of the others.
    unit = loadings[lengths > 1e-8] / lengths[lengths > 1e-8, None]
    features, k = unit.shape
    # A symmetric table starts on the worst rotation, where there is no slope to follow.
    matrix = np.linalg.qr(np.eye(k) + 1e-3 * np.tri(k))[0]
    for _ in range(_MOST_TURNS):
        rotated = unit @ matrix
        squares = np.square(rotated)
        slope = unit.T @ (rotated * (squares - squares.mean(axis=0)))
        # Without the second term, two clean clusters of one size swing to and fro for ever.
        left, _, right = np.linalg.svd(slope + features / k**2 * matrix)
        before, matrix = matrix, left @ right
        if (change := np.abs(matrix - before).max()) < tolerance:
            break
    return matrix, bool(change < max(tolerance, 1e-5))


def oblimin(loadings: Floats, start: Floats, tolerance: float) -> tuple[Floats, bool]:
    """Direct quartimin by gradient projection (Jennrich 2002), without Kaiser's normalisation."""

    def judged(axes: Floats) -> tuple[float, Floats]:
        pattern = loadings @ (inverse := np.linalg.inv(axes)).T
        squares = np.square(pattern)
        others = squares.sum(axis=1, keepdims=True) - squares
        slope = -(pattern.T @ (pattern * others) @ inverse).T
        return float(np.vdot(squares, others)) / 4, slope - axes * np.vecdot(axes.T, slope.T)

    axes, step, (value, slope) = start, 1.0, judged(start)
    for _ in range(_MOST_TURNS):
        if (size := np.linalg.norm(slope)) < max(10 * tolerance, 1e-6):
            break
        step *= 4
        for _ in range(30):
            step /= 2
            tried = (axes - step * slope) / np.linalg.norm(axes - step * slope, axis=0)
            if value - (found := judged(tried))[0] > step * size**2 / 2:
                break
        axes, (value, slope) = tried, found
    return np.linalg.inv(axes).T.astype(float), bool(size < max(10 * tolerance, 1e-4))


def rotation_matrix(loadings: Floats, method: str, tolerance: float = 1e-10) -> tuple[Floats, bool]:
    """The rotation, and whether it settled. Components go by size, largest loading positive."""
    matrix, settled = varimax(loadings, tolerance)
    if method == "oblimin":
        matrix, settled = oblimin(loadings, matrix, tolerance)
    if method == "promax":
        simple = loadings @ matrix
        target = np.sign(simple) * (np.abs(simple) / np.abs(simple).max(axis=0)) ** _PROMAX_POWER
        slant = np.linalg.lstsq(simple, target, rcond=None)[0]
        matrix = matrix @ slant * np.linalg.norm(np.linalg.inv(slant), axis=1)
    rotated = loadings @ matrix
    sizes = np.abs(rotated)
    leaders = np.argmax(sizes >= sizes.max(axis=0) - 1e-7, axis=0)
    signs = np.sign(rotated[leaders, np.arange(len(matrix))])
    order = np.lexsort((leaders, -np.square(rotated).sum(axis=0).round(7)))
    return (matrix * signs)[:, order], settled


def score_matrix(matrix: Floats, variances: Floats, patterns: Floats) -> Floats:
    """The matrix that rotates coordinates. Each gets the variance that it explains alone."""
    weights, deviations = np.linalg.inv(matrix).T, np.sqrt(variances)
    spreads = np.linalg.norm(patterns.T * deviations @ weights, axis=0)
    return np.asarray(weights * spreads / deviations[:, None])
