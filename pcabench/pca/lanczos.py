"""The first components of a sparse matrix, which is centred only inside each product."""

import numpy as np

from pcabench.arrays import Floats, Matrix, row_blocks

_BLOCK = 16
# An eigenvalue's error is about the square of this residual, and at most the residual itself.
_RESIDUAL = 3e-4
# The basis may drift this far from orthogonal, so smaller shares of the top eigenvalue are noise.
_MOST_DRIFT, _UNRESOLVED = 1e-10, 1e-9
# Rounding leaves about this share of the largest eigenvalue in every other.
NULL = 1e-13


def leading_axes(
    rows: Matrix, mean: Floats, count: int, *, rough: bool = False
) -> tuple[Floats, Floats]:
    """The largest squared singular values of the centred rows, and their right vectors as rows.

    Block Lanczos (Golub and Underwood 1977) with partial reorthogonalisation (Simon 1984), on
    the shorter side. It is several times as fast as ARPACK, which goes a vector at a time.
    `rough` stops at twice `count` directions, which place new rows almost as well in half the time.
    """
    is_wide = rows.shape[0] < rows.shape[1]

    def forward(vectors: Floats) -> Floats:
        return np.asarray(rows @ vectors - mean @ vectors)

    def back(vectors: Floats) -> Floats:
        return np.asarray(rows.T @ vectors - np.outer(mean, vectors.sum(axis=0)))

    side, random = min(rows.shape), np.random.default_rng(0)
    basis, size, due = np.empty((min(5 * count + 200, side), side)), 0, 2 * (count + _BLOCK)
    block, projected = np.linalg.qr(random.normal(size=(side, min(_BLOCK, side))))[0], []
    mixtures, has_drifted = np.zeros((4, side)), False
    while True:
        start, size = size, size + block.shape[1]
        if size > len(basis):
            basis = np.resize(basis, (min(2 * size, side), side))
        basis[start:size], recent = block.T, basis[max(start - _BLOCK, 0) : size]
        image = forward(back(block)) if is_wide else back(forward(block))
        projected.append(parts := recent @ image)
        image -= (parts.T @ recent).T
        # Where the image has fewer directions than the block, new ones take their place.
        image += NULL * max(np.abs(each).max() for each in projected) * random.random(image.shape)
        following, coupling = np.linalg.qr(image)
        if size >= min(due, side):
            squares, vectors = _ritz_pairs(projected, size, count)
            residuals = np.linalg.norm(coupling @ vectors[start:], axis=0)
            is_close = residuals <= _RESIDUAL * squares + _MOST_DRIFT * squares[0]
            if rough or size == side or is_close.all():
                break
            due = size + max(size // 6, _BLOCK)
        mixtures += random.normal(size=(4, block.shape[1])) @ block.T
        block = following[:, : side - size]
        # Random mixtures of the basis show when a block is no longer orthogonal to it. The next
        # block inherits that fault, so it is mended too.
        inherits, has_drifted = has_drifted, np.abs(mixtures @ block).max() > _MOST_DRIFT
        for _ in range(2 if inherits or has_drifted else 0):
            block, shrunk = np.linalg.qr(block - (block.T @ basis[:size].T @ basis[:size]).T)
            if np.abs(shrunk.diagonal()).min() > 0.5:
                break
        block = np.ascontiguousarray(block)

    real = squares > _UNRESOLVED * max(squares[0], 0)
    axes = vectors[:, real].T @ basis[:size]
    if is_wide and len(axes):
        axes = np.vstack([back(some.T).T for _, some in row_blocks(axes, _BLOCK)])
    axes /= np.sqrt(np.vecdot(axes, axes))[:, None]
    return squares[real], axes.reshape(-1, len(mean))


def _ritz_pairs(projected: list[Floats], size: int, count: int) -> tuple[Floats, Floats]:
    """`projected` has each block's column of the block tridiagonal matrix, down to its diagonal."""
    matrix, end = np.zeros((size, size)), 0
    for parts in projected:
        end += parts.shape[1]
        matrix[end - len(parts) : end, end - parts.shape[1] : end] = parts
    values, vectors = np.linalg.eigh(matrix, "U")
    return values[::-1][:count], vectors[:, ::-1][:, :count]
