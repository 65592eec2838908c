"""What each component tracks: how much of its variance a sample variable explains."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy

from pcabench.arrays import Cells, Floats, Ints, Matrix, row_blocks, rows_of
from pcabench.schema.dataset import UNLABELLED, Dataset
from pcabench.search.inference import holm
from pcabench.tables.cells import distinct_cells
from pcabench.threads import Mapper

SHUFFLES = 999
# A test of a sample is as valid, and a clear answer needs no more rows than the first number.
_FIRST_ROWS, _MOST_ROWS = 500, 5000
# Once so many shuffles do as well, p is known to be large (Besag and Clifford 1991).
_ENOUGH_HIGHER = 50
_CELLS_PER_BLOCK, _MOST_DENSE_LEVELS = 2**17, 20


@dataclass(frozen=True)
class Association:
    """Of one sample variable with the chosen components."""

    variable: str
    r2: list[float]
    """For each component, the share of its variance: by group means, or by a line for numbers."""
    share: float
    """Of all of them together."""
    p: float
    p_adjusted: float = 1.0


def associations(
    dataset: Dataset,
    variables: Mapping[str, Cells],
    coordinates: Floats,
    rotation: Floats | None,
    unsupervised: Floats | None,
    seed: int,
    mapper: Mapper = map,
) -> list[Association]:
    """Each variable's association. A target that chose k is tested on `unsupervised` points."""

    def association(name: str, cells: Cells) -> Association | None:
        rows, values = _known(cells[: dataset.train_rows])
        # With a level for each row, anything is explained in full.
        is_an_id = cells.dtype == object and np.bincount(values).max(initial=0) == 1
        if len(rows) < 3 or is_an_id or not np.ptp(values):
            return None
        points = rows_of(coordinates, rows) - rows_of(coordinates, rows).mean(axis=0)
        fitted, scatter = _design(values) @ points, points.T @ points
        if not scatter.diagonal().all():
            return None
        tested = coordinates if unsupervised is None or name in variables else unsupervised
        groups = None if dataset.groups is None else dataset.groups[rows]
        p = _permutation_p(values, rows_of(tested, rows), groups, seed)
        share = min(np.square(fitted).sum() / scatter.trace(), 1)
        # Rotated components may overlap, so only `r2` is of those.
        axes = np.eye(len(scatter)) if rotation is None else rotation
        r2 = np.square(fitted @ axes).sum(axis=0) / (axes.T @ scatter @ axes).diagonal()
        return Association(name, r2.clip(max=1).tolist(), float(share), p)

    every = {**_target(dataset), **variables}
    found = list(filter(None, mapper(association, every, every.values())))
    adjusted = holm([each.p for each in found], [1] * len(found)) if found else []
    return [replace(each, p_adjusted=min(p, 1.0)) for each, p in zip(found, adjusted, strict=True)]


def _known(cells: Cells) -> tuple[Ints, Cells]:
    """The rows that have a value, and their numbers or the codes of their words."""
    if cells.dtype != object:
        return (rows := np.flatnonzero(~np.isnan(cells))), cells[rows]
    codes, words = distinct_cells(cells)
    return (rows := np.flatnonzero(np.array(list(map(bool, words)))[codes])), codes[rows]


def _target(dataset: Dataset) -> dict[str, Cells]:
    """The target as a sample variable, if there is one."""
    if dataset.schema.target is None or (cells := dataset.targets) is None:
        return {}
    names = ["" if name == UNLABELLED else name for name in dataset.class_names]
    return {dataset.schema.target: np.array(names, object)[cells] if names else cells}


def _design(values: Cells) -> Matrix:
    """Orthonormal rows that span the variable. Times centred points, they give what it explains."""
    if values.dtype.kind == "f":
        line = values / np.abs(values).max()
        line -= line.mean()
        return line[None] / np.linalg.norm(line)
    sizes = np.bincount(values)
    codes, weights = (np.cumsum(sizes > 0) - 1)[values], sizes[values] ** -0.5
    if codes.max() < _MOST_DENSE_LEVELS and len(values) <= _MOST_ROWS:
        return (codes == np.arange(codes.max() + 1)[:, None]) * weights
    return scipy.sparse.csc_array((weights, codes, np.arange(len(values) + 1)))


def _permutation_p(values: Cells, points: Floats, groups: Ints | None, seed: int) -> float:
    """PERMANOVA on the coordinates (Anderson 2001)."""
    random, p = np.random.default_rng(seed), 1.0
    if groups is not None:
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        if np.array_equal(values[firsts][groups], values):
            # A variable of whole groups is tested on their means.
            sums = np.column_stack([np.bincount(groups, each) for each in points.T])
            values, points, groups = values[firsts], sums / np.bincount(groups)[:, None], None
    for most in _FIRST_ROWS, _MOST_ROWS:
        rows, higher, done = random.choice(len(values), min(most, len(values)), replace=False), 0, 0
        if not np.ptp(values[rows]):
            continue
        design, centred = _design(values[rows]), points[rows] - points[rows].mean(axis=0)
        seen = np.square(design @ centred).sum() * (1 - 1e-9)
        size = max(_CELLS_PER_BLOCK // centred.size, 1)
        for orders in _shuffles(len(rows), None if groups is None else groups[rows], size, random):
            fitted = design @ centred.take(orders.T, axis=0, mode="wrap").reshape(len(rows), -1)
            explained = np.einsum("ij,ij->j", fitted, fitted).reshape(len(orders), -1).sum(axis=1)
            higher, done = higher + int(np.sum(explained >= seen)), done + len(orders)
            # Any doubt sends the test on to more rows, if there are more.
            if higher >= (_ENOUGH_HIGHER if len(rows) >= min(len(values), _MOST_ROWS) else 1):
                break
        p = (1 + higher) / (1 + done)
        if not higher or len(rows) == len(values):
            break
    return p


def _shuffles(
    rows: int, groups: Ints | None, size: int, random: np.random.Generator
) -> Iterator[Ints]:
    """Batches of new orders, modulo `rows`, for rows in random order. Each keeps its group."""
    for _, steps in row_blocks(np.resize(1 + random.permutation(rows - 1), SHUFFLES), size):
        if groups is not None:
            within = np.argsort(groups + random.random((len(steps), rows)), axis=1)
            yield within[:, np.argsort(np.argsort(groups, kind="stable"))]
        elif rows > SHUFFLES:
            # Rotations make as exact a test (Hemerik and Goeman 2018), and cost far less to draw.
            yield (np.arange(rows)[:, None] + steps).T
        else:
            yield random.permuted(np.tile(np.arange(rows), (len(steps), 1)), axis=1)
