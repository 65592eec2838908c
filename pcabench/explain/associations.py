"""What each component tracks: how much of its variance a sample variable explains."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy

from pcabench.arrays import Cells, Floats, Ints, row_blocks
from pcabench.schema.dataset import UNLABELLED, Dataset
from pcabench.schema.labels import encode
from pcabench.search.inference import holm

SHUFFLES = 999
# A test of a sample is as valid, and a clear answer needs no more rows than the first number.
_ROWS_TO_TEST = (500, 5000)
# Once so many shuffles do as well, p is known to be large (Besag and Clifford 1991).
_ENOUGH_HIGHER = 50
_CELLS_PER_BLOCK, _MOST_DENSE_LEVELS = 2**18, 20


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
) -> list[Association]:
    """Each variable's association. A target that chose k is tested on `unsupervised` points."""
    cut, found = dataset.train_rows, []
    for name, cells in {**_target(dataset), **variables}.items():
        rows, values = _known(cells[:cut])
        # With a level for each row, anything is explained in full.
        is_an_id = cells.dtype == object and len(np.unique(values)) == len(values)
        if len(rows) < 3 or is_an_id or not np.ptp(values):
            continue
        points = coordinates[rows] - coordinates[rows].mean(axis=0)
        explained, totals = _explained(values[None], points)[0], np.square(points).sum(axis=0)
        if totals.all():
            tested = coordinates if unsupervised is None or name in variables else unsupervised
            groups = None if dataset.groups is None else dataset.groups[rows]
            p = _permutation_p(values, tested[rows], groups, seed)
            share = min(explained.sum() / totals.sum(), 1)
            # Rotated components may overlap, so only `r2` is of those.
            rotated = points if rotation is None else points @ rotation
            r2 = (_explained(values[None], rotated)[0] / np.square(rotated).sum(axis=0)).clip(max=1)
            found.append(Association(name, r2.tolist(), float(share), p))
    adjusted = holm([each.p for each in found], [1] * len(found)) if found else []
    return [replace(each, p_adjusted=min(p, 1.0)) for each, p in zip(found, adjusted, strict=True)]


def _known(cells: Cells) -> tuple[Ints, Cells]:
    """The rows that have a value, and their numbers or the codes of their words."""
    if cells.dtype != object:
        return (rows := np.flatnonzero(~np.isnan(cells))), cells[rows]
    rows = np.flatnonzero(cells != "")
    return rows, encode(cells[rows], sorted(set(cells[rows])))


def _target(dataset: Dataset) -> dict[str, Cells]:
    """The target as a sample variable, if there is one."""
    if dataset.schema.target is None or (cells := dataset.targets) is None:
        return {}
    names = ["" if name == UNLABELLED else name for name in dataset.class_names]
    return {dataset.schema.target: np.array(names, object)[cells] if names else cells}


def _explained(draws: Cells, centred: Floats) -> Floats:
    """Draws x components: the sum of squares that each draw of the variable explains."""
    if draws.dtype.kind == "f":
        lines = draws / np.abs(draws).max()
        lines -= lines.mean(axis=1, keepdims=True)
        return np.asarray(np.square(lines @ centred) / np.vecdot(lines, lines)[:, None])
    levels, rows = int(draws.max()) + 1, len(centred)
    if levels <= _MOST_DENSE_LEVELS:
        sums = np.stack([(draws == level) @ centred for level in range(levels)], axis=1)
    else:
        places = (draws.T + levels * np.arange(len(draws))).ravel()
        members = np.ones(draws.size), places, np.arange(rows + 1) * len(draws)
        sums = np.asarray(scipy.sparse.csc_array(members, (len(draws) * levels, rows)) @ centred)
    sizes = np.array([np.bincount(draw, minlength=levels) for draw in draws]).clip(1)
    sums = sums.reshape(len(draws), levels, -1)
    return np.asarray(np.einsum("dlk,dlk,dl->dk", sums, sums, 1 / sizes))


def _permutation_p(values: Cells, points: Floats, groups: Ints | None, seed: int) -> float:
    """PERMANOVA on the coordinates (Anderson 2001)."""
    random = np.random.default_rng(seed)
    order, p = random.permutation(len(values)), 1.0
    for most in _ROWS_TO_TEST:
        rows, higher, done = order[:most], 0, 0
        centred, own = points[rows] - points[rows].mean(axis=0), values[rows]
        if not np.ptp(own):
            continue
        seen = _explained(own[None], centred).sum() * (1 - 1e-9)
        for _, draws in row_blocks(np.arange(SHUFFLES), _CELLS_PER_BLOCK // len(rows)):
            shuffled = _shuffled(own, None if groups is None else groups[rows], len(draws), random)
            higher += int(np.sum(_explained(shuffled, centred).sum(axis=1) >= seen))
            done += len(draws)
            if higher >= _ENOUGH_HIGHER:
                break
        p = (1 + higher) / (1 + done)
        if not higher or len(rows) == len(values):
            break
    return p


def _shuffled(values: Cells, groups: Ints | None, draws: int, random: np.random.Generator) -> Cells:
    """Whole groups trade their values. A variable that varies within them is shuffled there."""
    if groups is None:
        return random.permuted(np.tile(values, (draws, 1)), axis=1)
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    if np.array_equal(values[firsts][codes], values):
        return random.permuted(np.tile(values[firsts], (draws, 1)), axis=1)[:, codes]
    shuffled = np.empty((draws, len(values)), values.dtype)
    within = np.argsort(codes + random.random(shuffled.shape), axis=1)
    shuffled[:, np.argsort(codes, kind="stable")] = values[within]
    return shuffled
