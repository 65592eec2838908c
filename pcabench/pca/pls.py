"""Partial least squares (Wold et al. 2001): components that follow the target, in one pass."""

import numpy as np

from pcabench.arrays import Floats, varies
from pcabench.pca.decomposition import Decomposition, decompose


def pls_vectors(centred: Floats, wanted: Floats, k: int) -> tuple[Floats, Floats]:
    """The directions that give the scores, and the loadings that rebuild the rows from them.

    `wanted` has a column for each target. There are fewer than k once it is explained in full.
    """
    left = (wanted - wanted.mean(axis=0)).T
    # Each direction gives its component straight from the rows, so they need no deflating.
    directions, loadings = np.zeros((2, k, centred.shape[1]))
    first_pull = np.abs(left @ centred).max()
    for done in range(k):
        pulls = left @ centred
        if (pull := np.abs(pulls).max()) <= 1e-13 * first_pull:
            return directions[:done], loadings[:done]
        pulls /= pull
        weights = np.linalg.eigh(pulls @ pulls.T)[1][:, -1] @ pulls
        weights /= np.linalg.norm(weights) * np.sign(weights[np.abs(weights).argmax()])
        directions[done] = weights - (loadings[:done] @ weights) @ directions[:done]
        latent = centred @ directions[done]
        scaled = latent / (latent @ latent)
        loadings[done] = scaled @ centred
        left = left - np.outer(left @ scaled, latent)
    return directions, loadings


def pls_decomposition(scaled: Floats, wanted: Floats, k: int) -> Decomposition:
    """Its eigenvalues are the variances of the scores, which are uncorrelated as PCA's are."""
    mean = scaled.mean(axis=0)
    centred = scaled - mean
    directions, loadings = pls_vectors(centred, wanted, k)
    if lacking := k - len(directions):
        # With nothing left to predict, the components go on as PCA's of the rest.
        rest = decompose(centred - centred @ directions.T @ loadings, np.abs(scaled).max(axis=0))
        more = rest.components[:lacking]
        directions = np.vstack([directions, more - more @ loadings.T @ directions])
        loadings = np.vstack([loadings, more])
    variances = (centred @ directions.T).var(axis=0, ddof=1)
    return Decomposition(len(scaled), mean, varies(scaled), variances, directions, loadings)
