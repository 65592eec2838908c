"""Horn's parallel analysis: the eigenvalues that uncorrelated columns would give."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator, default_rng

from pcabench.arrays import Cells, Floats, Ints, Matrix, row_blocks
from pcabench.pca.decomposition import Decomposition
from pcabench.pca.lanczos import leading_axes
from pcabench.threads import Mapper

FULL_DRAWS = 100
# The eigenvalues of a large table barely move between draws, so fewer of them do.
FEW_DRAWS, FEWEST_DRAWS = 20, 5
_COSTLY_DRAW = 2.5e8
_TOO_COSTLY_DRAW = 1e10
_CELLS_TO_SHUFFLE_EVERY_DRAW = 10_000
_DRAWS_PER_SHUFFLE = 50
_MOST_EIGENVALUES_WITH_GIL = 500


class NullPlan(NamedTuple):
    """How the eigenvalues of uncorrelated columns are drawn, and whether unasked."""

    method: Literal["shuffle", "wishart", "sparse"]
    draws: int
    affordable: bool


def plan_null(pca: Decomposition, *, is_asked: bool, has_levels: bool = False) -> NullPlan:
    """Choose the draws by the multiplications that one of them takes."""
    if pca.remainder is not None:
        return NullPlan("sparse", FEWEST_DRAWS, affordable=False)
    rows, columns = pca.rows, pca.varying_columns
    side = min(rows, columns)
    eigenvalue_cost = 2.5 * side**3
    cost = rows * columns * side + eigenvalue_cost
    wishart = cost > _COSTLY_DRAW and rows > columns and not has_levels
    if wishart:
        cost = side**3 + eigenvalue_cost
    few = FEW_DRAWS if is_asked else FEWEST_DRAWS
    # Of a table that gets Wishart draws, only a narrow one has eigenvalues that move much.
    draws = FULL_DRAWS if cost <= _COSTLY_DRAW / (5 if wishart else 1) else few
    return NullPlan("wishart" if wishart else "shuffle", draws, affordable=cost <= _TOO_COSTLY_DRAW)


def null_eigenvalues(
    pca: Decomposition,
    scaled: Callable[[], Matrix],
    plan: NullPlan,
    seed: int,
    mapper: Mapper,
    owners: Ints,
) -> Floats:
    """The 95th percentile of each eigenvalue. `scaled` gives the rows that `pca` decomposed.

    Varying columns with one of the `owners` are levels of one category, and are shuffled as one.
    """
    random = default_rng(seed)
    if plan.method == "sparse":
        draw = partial(_sparse_draw, scaled(), pca)
        return np.asarray(np.quantile(list(mapper(draw, random.spawn(plan.draws))), 0.95, axis=0))
    draws = _wishart_draws(pca, plan.draws, random)
    if plan.method == "shuffle":
        columns = scaled().compress(pca.varying, axis=1)
        centred = np.ascontiguousarray((columns - columns.mean(axis=0)).T)
        draws = _shuffled_draws(centred, plan.draws, random, mapper)
        if len({*owners}) < len(owners):
            draws = _whole_column_draws(centred, owners, plan.draws, random)
    spectra = np.vstack(list(mapper(np.linalg.eigvalsh, _batched(draws))))
    return np.asarray(np.quantile(spectra, 0.95, axis=0)[::-1][: pca.rank] / (pca.rows - 1))


def _sparse_draw(scaled: Matrix, pca: Decomposition, random: Generator) -> Floats:
    """Each column's rows move by i -> a i + b, which is one to one if a and n share no factor."""
    (rows, width), cells = scaled.shape, scaled.tocoo()
    factors = random.choice(np.flatnonzero(np.gcd(np.arange(rows), rows) == 1), width)
    moved = random.permutation(rows)[cells.row] * factors[cells.col]
    places = (moved + random.integers(rows, size=width)[cells.col]) % rows, cells.col
    shuffled = type(scaled)((cells.data, places), scaled.shape)
    squares, _ = leading_axes(shuffled, pca.mean, pca.rank)
    return np.pad(squares / (pca.rows - 1), (0, pca.rank - len(squares)))


def _batched(draws: Iterator[Floats]) -> Iterator[Floats]:
    """Just enough at a time for numpy to release the GIL while it finds their eigenvalues."""
    for first in draws:
        yield np.array([first, *islice(draws, _MOST_EIGENVALUES_WITH_GIL // len(first))])


def _whole_column_draws(
    centred: Floats, owners: Ints, draws: int, random: Generator
) -> Iterator[Floats]:
    parts = np.split(centred, np.flatnonzero(np.diff(owners)) + 1)
    for _ in range(draws):
        yield _scatter(np.vstack([random.permutation(part, axis=1) for part in parts]))


def _shuffled_draws(
    centred: Floats, draws: int, random: Generator, mapper: Mapper
) -> Iterator[Floats]:
    """The scatter matrices of columns x rows, with each column shuffled on its own."""
    (width, rows), lengths = centred.shape, np.linalg.norm(centred, axis=1)
    is_large = centred.size > _CELLS_TO_SHUFFLE_EVERY_DRAW
    # A shuffle changes only the correlations, and single precision gives those twice as fast.
    if is_single := is_large and width <= rows:
        centred = (centred / lengths[:, None]).astype(np.float32)

    def draw(rotations: Cells, steps: Ints) -> Floats:
        scatter = _scatter(rotations[np.arange(width), steps])
        if is_single:
            np.fill_diagonal(scatter, 1)
        return scatter * np.outer(lengths, lengths) if is_single else scatter

    # Rotating each shuffled column by a random step is again a uniform shuffle, at the cost of a
    # copy. Small tables have too few rotations for this.
    for _, some in row_blocks(np.arange(draws), _DRAWS_PER_SHUFFLE if is_large else 1):
        rotations = sliding_window_view(np.tile(random.permuted(centred, axis=1), 2), rows, axis=1)
        steps = [random.integers(rows, size=width) for _ in some]
        yield from (mapper if is_large else map)(partial(draw, rotations), steps)


def _scatter(table: Cells) -> Floats:
    return np.asarray(table @ table.T if len(table) <= table.shape[1] else table.T @ table)


def _wishart_draws(pca: Decomposition, draws: int, random: Generator) -> Iterator[Floats]:
    """Scatter matrices of independent normal columns, by Bartlett's decomposition."""
    rows, width = pca.rows, pca.varying_columns
    deviations = np.sqrt(pca.column_variances[pca.varying])
    factor, below = np.zeros((width, width)), np.tri(width, k=-1, dtype=bool)
    for _ in range(draws):
        factor[below] = random.standard_normal(width * (width - 1) // 2)
        np.fill_diagonal(factor, np.sqrt(random.chisquare(rows - 1 - np.arange(width))))
        # A shuffle keeps each column's variance exactly, so this draw does too.
        factor *= (deviations * np.sqrt(rows - 1) / np.linalg.norm(factor, axis=1))[:, None]
        yield factor @ factor.T
