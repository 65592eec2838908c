"""The first components of a sparse table, without centring it."""

from functools import partial

import numpy as np

from pcabench.arrays import Cells, Floats, Matrix, row_blocks
from pcabench.threads import Mapper

_BLOCK = 16
# Fixed, so that the rounding does not depend on the number of cores.
_VALUES_PER_PART, _MOST_PARTS, _AXES_PER_PART = 2**19, 4, 128
# An eigenvalue's error is about the square of this residual, and at most the residual itself.
_RESIDUAL = 3e-4
# The basis may drift this far from orthogonal, so smaller shares of the top eigenvalue are noise.
_MOST_DRIFT, _UNRESOLVED = 1e-10, 1e-9
# Rounding leaves about this share of the largest eigenvalue in every other.
NULL = 1e-13


def leading_axes(
    rows: Matrix, mean: Floats, count: int, mapper: Mapper = map, *, rough: bool = False
) -> tuple[Floats, Floats]:
    """The largest squared singular values of the centred rows, and their right vectors as rows.

    Block Lanczos (Golub and Underwood 1977) with partial reorthogonalisation (Simon 1984), on
    the shorter side. It is several times as fast as ARPACK, which goes a vector at a time.
    `rough` stops at twice `count` directions, which place new rows almost as well in half the time.
    """
    is_wide, side = rows.shape[0] < rows.shape[1], min(rows.shape)
    tall = rows.T.tocsr() if is_wide else rows
    size = -(-tall.shape[0] // min(1 + rows.nnz // _VALUES_PER_PART, _MOST_PARTS))
    parts = [part for _, part in row_blocks(tall, size)]

    def product(vectors: Floats, part: Matrix) -> Floats:
        """The centred scatter matrix of a part of the longer side, times the vectors."""
        if is_wide:
            return _centred(part.T @ (part @ _centred(vectors)))
        scores = part @ vectors - mean @ vectors
        return np.asarray(part.T @ scores - np.outer(mean, scores.sum(axis=0)))

    random = np.random.default_rng(0)
    basis, size, due = np.empty((min(8 * count + 200, side), side)), 0, 2 * (count + _BLOCK)
    # A side that the search would nearly exhaust is quicker taken whole, with one look at the end.
    due = side if side <= 6 * count and not rough else due
    block, projected = np.linalg.qr(random.normal(size=(side, min(_BLOCK, side))))[0], []
    mixtures, has_drifted = np.zeros((4, side)), False
    while True:
        start, size = size, size + block.shape[1]
        if size > len(basis):
            basis = np.resize(basis, (min(2 * size, side), side))
        basis[start:size], recent = block.T, basis[max(start - _BLOCK, 0) : size]
        image = np.asarray(sum(mapper(partial(product, block), parts)))
        projected.append(along := recent @ image)
        image -= recent.T @ along
        # Where the image has fewer directions than the block, new ones take their place.
        image += NULL * max(np.abs(each).max() for each in projected) * random.random(image.shape)
        following, coupling = _orthonormal(image)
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
            block, shrunk = _orthonormal(_outside(basis[:size], block, mapper))
            if np.abs(shrunk.diagonal()).min() > 0.5:
                break
        block = np.ascontiguousarray(block)

    def axes_of(weights: Floats) -> Floats:
        axes = basis[:size].T @ weights.T
        axes = tall @ _centred(axes) if is_wide else axes
        return np.asarray(axes / np.linalg.norm(axes, axis=0))

    real = squares > _UNRESOLVED * max(squares[0], 0)
    found = mapper(axes_of, (some for _, some in row_blocks(vectors.T[real], 2 * _BLOCK)))
    # By columns, as a product with a sparse matrix wants them.
    return squares[real], np.hstack([np.empty((len(mean), 0)), *found]).T


def _centred(vectors: Floats) -> Floats:
    return np.asarray(vectors - np.ones(len(vectors)) @ vectors / len(vectors))


def _orthonormal(block: Floats) -> tuple[Cells, Cells]:
    """Q and R. Where the block is far from singular, Cholesky gives them ten times as fast."""
    squares = np.linalg.eigvalsh(scatter := block.T @ block)
    if squares[0] <= 1e-3 * squares[-1]:
        return np.linalg.qr(block)
    factor = np.linalg.cholesky(scatter).T
    return block @ np.linalg.inv(factor), factor


def _outside(basis: Floats, block: Floats, mapper: Mapper) -> Floats:
    """The block, less its parts along the rows of the basis."""
    pieces = (piece for _, piece in row_blocks(basis, _AXES_PER_PART))
    return np.asarray(block - sum(mapper(lambda piece: piece.T @ (piece @ block), pieces)))


def _ritz_pairs(projected: list[Floats], size: int, count: int) -> tuple[Floats, Floats]:
    """`projected` has each block's column of the block tridiagonal matrix, down to its diagonal."""
    matrix, end = np.zeros((size, size)), 0
    for parts in projected:
        end += parts.shape[1]
        matrix[end - len(parts) : end, end - parts.shape[1] : end] = parts
    values, vectors = np.linalg.eigh(matrix, "U")
    return values[::-1][:count], vectors[:, ::-1][:, :count]
