"""Exact nearest neighbours among the first k coordinates, for many values of k in one pass."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pcabench.arrays import Floats, Ints, row_blocks
from pcabench.threads import Mapper

# A block of distances stays in the processor's cache. But BLAS copies the points for each block,
# so the more columns a step adds, the more queries must share that copy.
_CELLS_PER_BLOCK, _LEAST_QUERIES = 500_000, (16, 256)
# Points are ruled out a bundle at a time, and groups of bundles say how far to look.
_POINTS_PER_BUNDLE, _GROUPS_PER_NEIGHBOUR = 8, 12


def nearest_rows(
    points: Floats, queries: Floats, ks: Sequence[int], count: int, mapper: Mapper = map
) -> Iterator[tuple[slice, Ints]]:
    """For each block of queries, its place and ks x queries x the nearest points, in order.

    `ks` ascend. A running sum in single precision only rules points out. The rest are measured
    afresh, so the answer for one k never depends on the others. A tie goes to the earlier point.
    """
    centre = points[:, : ks[-1]].mean(axis=0)
    # In this unit, no square is too large for single precision.
    unit = max(points.max(), -points.min(), np.abs(queries).max(initial=0)) or 1.0
    steps = list(pairwise([0, *ks]))
    terms = [np.empty((len(points), k - start + 1), np.float32) for start, k in steps]

    def fill_terms(place: tuple[slice, Floats]) -> None:
        """|p|^2 - 2pq ranks as the distance does, and is one matrix product."""
        rows, centred = place[0], (place[1][:, : ks[-1]] - centre) * (-2 / unit)
        for own, (start, k) in zip(terms, steps, strict=True):
            own[rows, :-1] = part = centred[:, start:k]
            own[rows, -1] = np.vecdot(part, part) / 4

    list(mapper(fill_terms, row_blocks(points, _CELLS_PER_BLOCK // ks[-1])))
    groups = min(len(points), _GROUPS_PER_NEIGHBOUR * count)
    padded = len(points) + -len(points) % (groups * _POINTS_PER_BUNDLE)

    def search(place: tuple[slice, Floats]) -> tuple[slice, Ints]:
        rows, block = place
        centred, ones = (block[:, : ks[-1]] - centre).T / unit, np.ones(len(block))
        squares = np.square(centred).cumsum(axis=0)
        ranks = np.empty((padded, len(block)), np.float32)
        ranks[len(points) :] = np.inf
        bundles, real = ranks.reshape(_POINTS_PER_BUNDLE, -1), ranks[: len(points)]
        found = np.empty((len(ks), len(block), count), np.int64)
        for at, (start, k) in enumerate(steps):
            factors = np.vstack([centred[start:k], ones], dtype=np.float32)
            least = np.full((padded // _POINTS_PER_BUNDLE, len(block)), np.inf, np.float32)
            # One point of each bundle at a time, so that the minimum finds its ranks in the cache.
            for some, own in row_blocks(terms[at], len(least)):
                part = real[some]
                if start:
                    part += own @ factors
                else:
                    np.matmul(own, factors, out=part)
                np.minimum(least[: len(part)], part, out=least[: len(part)])
            # `count` groups each have a point within this reach, so no nearer one lies beyond it.
            leaders = least.reshape(-1, groups, len(block)).min(axis=0)
            reach = np.partition(leaders, count - 1, axis=0)[count - 1]
            # Twice the most that rounding can move such a point, and what underflow can lose.
            reach += (k + 4) * 1e-6 * (reach + 3 * squares[k - 1]) + 1e-36
            near = np.flatnonzero(least <= reach)
            is_near = bundles.take(near, axis=1) <= reach[near % len(block)]
            cells = (near + least.size * np.arange(len(bundles))[:, None])[is_near]
            point, query = np.divmod(cells, len(block))
            found[at] = _nearest_of_pairs(points[:, :k], block[:, :k], point, query, count)
        return rows, found

    least = int(np.clip(ks[-1] // len(ks), *_LEAST_QUERIES))
    yield from mapper(search, row_blocks(queries, max(least, _CELLS_PER_BLOCK // padded)))


def _nearest_of_pairs(
    points: Floats, queries: Floats, point: Ints, query: Ints, count: int
) -> Ints:
    distances = np.empty(len(point))
    for pairs, some in row_blocks(point, _CELLS_PER_BLOCK // points.shape[1]):
        offsets = points[some] - queries[query[pairs]]
        distances[pairs] = np.einsum("ij,ij->i", offsets, offsets)
    order = np.lexsort((distances, query))
    starts = np.searchsorted(query[order], np.arange(len(queries)))
    return np.asarray(point[order[starts[:, None] + np.arange(count)]])
