"""libsvm's one-against-one vote, as matrix products. Margins are class pairs x rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pcabench.analysis.kernel import Kernel
from pcabench.arrays import Bools, Floats, Ints

_CELLS_PER_BLOCK = 80_000
_MOST_MARGINS = 4_000_000


@dataclass(frozen=True)
class Machine:
    """A trained SVC."""

    classes: Ints
    supports: list[Ints]
    """For each class, which training rows are its support vectors."""
    weights: list[Floats]
    """For each class, its support vectors x its rivals."""
    intercepts: Floats
    converged: bool


@lru_cache(maxsize=4)
def class_pairs(classes: int) -> tuple[Ints, Ints]:
    return np.triu_indices(classes, 1)


def margin_blocks(machine: Machine, kernel: Kernel, test: Floats) -> Iterator[Floats]:
    """The margins of some rows at a time. A positive one votes for its pair's first class."""
    classes, groups, intercepts = len(machine.classes), machine.supports, machine.intercepts
    first, second = class_pairs(classes)
    step = max(
        1, min(max(_CELLS_PER_BLOCK // max(map(len, groups)), 128), _MOST_MARGINS // classes**2)
    )
    # pulls[a, row, b]: class a's support vectors against its b-th rival.
    for pulls in kernel.weighted_sums(test, groups, machine.weights, step):
        yield pulls[first, :, second - 1] + pulls[second, :, first] + intercepts[:, None]


def winners(margins: Floats, classes: int) -> Ints:
    """Each row's class with the most votes; a tie goes to the first."""
    first, second = class_pairs(classes)
    votes = np.where(margins > 0, first[:, None], second[:, None])
    return np.asarray(_tally(votes, classes).argmax(axis=1))


def deciding_votes(margins: Floats, classes: int, doubt: float) -> Bools:
    """The margins within `doubt` of zero whose sign could change their row's winner."""
    first, second = (side[:, None] for side in class_pairs(classes))
    # A huge value overflows single precision into NaN, which counts as close.
    close = ~(np.abs(margins) > doubt)
    rows = np.flatnonzero(close.any(axis=0))
    clear_votes = np.where(margins[:, rows] > 0, first, second)
    # A close vote is lost to both classes at worst, and won by either at best.
    fewest, *gains = (
        _tally(np.where(close[:, rows], if_close, otherwise), classes)
        for if_close, otherwise in ((classes, clear_votes), (first, classes), (second, classes))
    )
    contends = (fewest + sum(gains) >= fewest.max(axis=1, keepdims=True)).T
    close[:, rows] &= (contends.sum(axis=0) > 1) & (contends[first[:, 0]] | contends[second[:, 0]])
    return np.asarray(close)


def _tally(votes: Ints, classes: int) -> Ints:
    """Rows x classes. A vote for `classes` is an abstention."""
    rows, bins = votes.shape[1], classes + 1
    counts = np.bincount((votes + bins * np.arange(rows)).ravel(), minlength=bins * rows)
    return counts.reshape(rows, bins)[:, :classes]
