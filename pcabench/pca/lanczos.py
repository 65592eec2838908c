"""The first components of a sparse matrix, which is centred only inside each product."""

import numpy as np

from pcabench.arrays import Floats, Matrix

_BLOCK = 16
# An eigenvalue's error is about the square of this residual, and at most the residual itself.
_RESIDUAL = 3e-4
# Rounding leaves about this share of the largest eigenvalue in every other.
NULL = 1e-13


def leading_axes(
    rows: Matrix, mean: Floats, count: int, *, rough: bool = False
) -> tuple[Floats, Floats]:
    """The largest squared singular values of the centred rows, and their right vectors as rows.

    Block Lanczos with full reorthogonalisation (Golub and Underwood 1977), on the shorter side.
    Its matrix products make it several times as fast as ARPACK, which goes a vector at a time.
    `rough` stops at twice `count` directions, which place new rows almost as well in half the time.
    """
    columns, is_wide = rows.T.tocsr(), rows.shape[0] < rows.shape[1]

    def forward(vectors: Floats) -> Floats:
        return np.asarray(rows @ vectors - mean @ vectors)

    def back(vectors: Floats) -> Floats:
        return np.asarray(columns @ vectors - np.outer(mean, vectors.sum(axis=0)))

    side, random = min(rows.shape), np.random.default_rng(0)
    basis, size, due = np.empty((min(5 * count + 200, side), side)), 0, 2 * (count + _BLOCK)
    block, projected = np.linalg.qr(random.normal(size=(side, min(_BLOCK, side))))[0], []
    while True:
        start, size = size, size + block.shape[1]
        if size > len(basis):
            basis = np.resize(basis, (min(2 * size, side), side))
        basis[start:size], recent = block.T, basis[max(start - _BLOCK, 0) : size]
        image = forward(back(block)) if is_wide else back(forward(block))
        projected.append(parts := recent @ image)
        image -= recent.T @ parts
        if size >= min(due, side):
            squares, vectors = _ritz_pairs(projected, size, count)
            residuals = np.linalg.norm(image @ vectors[start:], axis=0)
            if (
                rough
                or size == side
                or (residuals <= _RESIDUAL * squares + NULL * squares[0]).all()
            ):
                break
            due = size + max(size // 6, _BLOCK)
        # Where the image has fewer directions than the block, new ones take their place.
        image += NULL * np.abs(parts).max() * random.normal(size=image.shape)
        block = np.linalg.qr(image)[0][:, : side - size]
        for _ in range(2):
            block, shrunk = np.linalg.qr(block - basis[:size].T @ (basis[:size] @ block))
            if np.abs(shrunk.diagonal()).min() > 0.5:
                break
        block = np.ascontiguousarray(block)

    real = squares > 100 * NULL * max(squares[0], 0)
    found = basis[:size].T @ vectors[:, real]
    axes = back(found) if is_wide else found
    return squares[real], (axes / np.linalg.norm(axes, axis=0)).T


def _ritz_pairs(projected: list[Floats], size: int, count: int) -> tuple[Floats, Floats]:
    """`projected` has each block's column of the block tridiagonal matrix, down to its diagonal."""
    matrix, end = np.zeros((size, size)), 0
    for parts in projected:
        end += parts.shape[1]
        matrix[end - len(parts) : end, end - parts.shape[1] : end] = parts
    values, vectors = np.linalg.eigh(matrix, "U")
    return values[::-1][:count], vectors[:, ::-1][:, :count]
