"""A fitted support vector machine as plain arrays, and its prediction in numpy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, State
from pcabench.models.base import Resources

KERNELS = ("rbf", "linear", "poly")

# The type and the number of dimensions of each saved array.
_LAYOUT: dict[str, tuple[type[np.generic], int]] = {
    "kernel": (np.str_, 0),
    "gamma": (np.float64, 0),
    "centre": (np.float64, 1),
    "classes": (np.int64, 1),
    "support_vectors": (np.float64, 2),
    "support_rows": (np.int64, 1),
    "starts": (np.int64, 1),
    "members": (np.int64, 1),
    "coefficients": (np.float64, 1),
    "intercepts": (np.float64, 1),
    "converged": (np.bool_, 0),
}
_BLOCK_CELLS = 1 << 18


def most_iterations(rows: int) -> int:
    # Far more than a well-scaled problem needs; an unscaled linear one could run for hours.
    return max(100_000, 100 * rows)


class Kernel(NamedTuple):
    """A kernel between points less ``centre``. Poly has degree 3 and no constant, as in SVC."""

    name: str
    gamma: float
    centre: Floats


class Terms(NamedTuple):
    """The margin of each pair of classes, in the order (0, 1), (0, 2) ... (1, 2) ...

    Pair p owns the terms ``starts[p]:starts[p + 1]``. A term is a coefficient times the kernel
    with the point that ``members`` names. A positive margin is a vote for the first class.
    """

    starts: Ints
    members: Ints
    coefficients: Floats
    intercepts: Floats


@dataclass(frozen=True, eq=False)
class Machine:
    """A fitted classifier: its kernel, its training points and each pair's terms."""

    kernel: Kernel
    classes: Ints
    points: Floats
    """Those that the terms name, and maybe more: the machines of one fit share its rows."""
    terms: Terms
    converged: bool

    def arrays(self) -> State:
        rows, members = np.unique(self.terms.members, return_inverse=True)
        terms = self.terms._replace(members=members)
        parts = (*self.kernel, self.classes, self.points[rows], rows, *terms, self.converged)
        return dict(zip(_LAYOUT, map(np.asarray, parts), strict=True))

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        """The inverse of ``arrays``. Raises ValueError unless they make a whole machine."""
        name, gamma, centre, classes, points, rows, *parts, converged = (
            _read(arrays, name) for name in _LAYOUT
        )
        starts, members, coefficients, intercepts = terms = Terms(*parts)
        pairs = math.comb(len(classes), 2)
        checks = {
            "kernel": name in KERNELS,
            "gamma": gamma >= 0,
            "centre": len(centre) == points.shape[1],
            "classes": len(classes) > 0 and (classes[1:] > classes[:-1]).all(),
            "support_rows": len(rows) == len(points) and (rows[1:] > rows[:-1]).all(),
            "starts": len(starts) == pairs + 1
            and (starts[0], starts[-1]) == (0, len(members))
            and (starts[1:] >= starts[:-1]).all(),
            "members": ((members >= 0) & (members < len(points))).all(),
            "coefficients": len(coefficients) == len(members),
            "intercepts": len(intercepts) == pairs,
        }
        for part, holds in checks.items():
            if not holds:
                raise ValueError(f"the SVM's {part!r} does not fit the rest of it")
        return cls(Kernel(name, gamma, centre), classes, points, terms, converged)


def _read(arrays: State, name: str) -> Any:
    if name not in arrays:
        raise ValueError(f"the SVM has no {name!r}")
    array, (kind, dimensions) = np.asarray(arrays[name]), _LAYOUT[name]
    if array.dtype.kind != np.dtype(kind).kind or array.ndim != dimensions:
        raise ValueError(f"the SVM's {name!r} must be {kind.__name__} in {dimensions} dimensions")
    if kind is np.float64 and not np.isfinite(array).all():
        raise ValueError(f"the SVM's {name!r} must be finite")
    return np.array(array, dtype=kind, order="C") if dimensions else array.item()


@np.errstate(all="ignore")
def respond(machines: Sequence[Machine], test: Floats, resources: Resources) -> list[Cells]:
    """Each machine's response for each row. They must share their kernel, classes and points."""
    kernel, classes, points = machines[0].kernel, machines[0].classes, machines[0].points
    first, second = np.triu_indices(count := len(classes), 1)

    def response(margins: Floats) -> Cells:
        if resources.response == "margins":
            return -margins[:, 0]
        if resources.response == "evidence":
            # Each class's margin in its hardest duel. Above 0, it wins them all.
            duels = np.full((len(margins), count, count), np.inf)
            duels[:, first, second], duels[:, second, first] = margins, -margins
            return np.asarray(duels.min(axis=2))
        votes = np.where(margins > 0, first, second)
        return classes[[np.bincount(row, minlength=count).argmax() for row in votes]]

    widest = max(len(points), count**2, *(len(each.terms.members) for each in machines))
    step, centred, blocks = max(_BLOCK_CELLS // widest, 1), points - kernel.centre, []
    for block in np.split(test, range(step, len(test), step)):
        resources.check_stop()
        values = _kernel_values(kernel, block - kernel.centre, centred)
        blocks.append([response(_margins(each.terms, values)) for each in machines])
    return list(np.concatenate(blocks, axis=1))


def _kernel_values(kernel: Kernel, rows: Floats, points: Floats) -> Floats:
    """Pair by pair: a matrix product would round a row differently in a different block."""
    if kernel.name == "rbf":
        from scipy.spatial.distance import cdist  # Slow to import, and a study has no need of it.

        squares = cdist(rows, points, "sqeuclidean")
        return np.asarray(np.exp(-kernel.gamma * squares))
    sums = np.asarray(np.vecdot(rows[:, None], points))
    return (kernel.gamma * sums) ** 3 if kernel.name == "poly" else sums


def _margins(terms: Terms, values: Floats) -> Floats:
    margins = np.tile(terms.intercepts, (len(values), 1))
    filled = np.flatnonzero(np.diff(terms.starts))
    products = values.take(terms.members, axis=1) * terms.coefficients
    margins[:, filled] += np.add.reduceat(products, terms.starts[filled], axis=1)
    return margins
