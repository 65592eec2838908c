"""Trains scikit-learn's SVC for several values of C on one kernel. Rows come sorted by class."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations, pairwise

import numpy as np
from sklearn.svm import SVC

from pcabench.analysis.kernel import Kernel
from pcabench.analysis.memory import KernelMemory, goes_by_pairs
from pcabench.analysis.voting import Machine
from pcabench.arrays import Floats, Ints

# SVC draws a seed that it does not use here, by default from numpy's global generator.
_UNUSED_SEEDS = np.random.RandomState(0)


def solve(
    kernel: Kernel, labels: Ints, costs: Sequence[float], memory: KernelMemory
) -> list[Machine | None]:
    """A machine for each cost, or None where the kernel's values overflow the solver."""
    if not memory.precomputes:
        return [_machine(_fit(kernel, None, labels, cost)) for cost in costs]
    with memory.borrow() as buffer:
        if goes_by_pairs(np.bincount(labels)):
            pairs = [
                [_fit(kernel, gram, labels[rows], cost) for cost in costs]
                for rows, gram in _pair_kernels(kernel, labels, buffer)
            ]
            return [_joined(models, labels) for models in zip(*pairs, strict=True)]
        gram = _square(buffer, len(labels))
        kernel.fill(gram)
        return [_machine(_fit(kernel, gram, labels, cost)) for cost in costs]


def _fit(kernel: Kernel, gram: Floats | None, labels: Ints, cost: float) -> SVC | None:
    model = SVC(
        C=cost,
        kernel=kernel.name if gram is None else "precomputed",
        gamma=kernel.gamma,
        # Far more than a well-scaled problem needs; an unscaled linear one could run for hours.
        max_iter=max(100_000, 100 * len(kernel.points)),
        random_state=_UNUSED_SEEDS,
    )
    try:
        return model.fit(kernel.points if gram is None else gram, labels)
    except ValueError as error:
        if "not finite" not in str(error):
            raise
        return None


def _machine(model: SVC | None) -> Machine | None:
    if model is None:
        return None
    # scikit-learn flips the signs of a two-class model.
    sign = -1.0 if len(model.classes_) == 2 else 1.0
    coefficients, spans = sign * model.dual_coef_.T, _spans(model.n_support_)
    return Machine(
        model.classes_,
        [model.support_[span] for span in spans],
        [coefficients[span] for span in spans],
        sign * model.intercept_,
        converged=model.fit_status_ == 0,
    )


def _pair_kernels(kernel: Kernel, labels: Ints, buffer: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The rows and the kernel of each pair of classes. Each kernel overwrites the last."""
    sizes = np.unique_counts(labels).counts
    classes = []
    for span, size in zip(_spans(sizes), sizes, strict=True):
        own, buffer = _square(buffer, size), buffer[size**2 :]
        kernel.fill(own, span)
        classes.append((span, own))
    for (first, first_own), (second, second_own) in combinations(classes, 2):
        middle = len(first_own)
        gram = _square(buffer, middle + len(second_own))
        gram[:middle, :middle], gram[middle:, middle:] = first_own, second_own
        kernel.fill_across(gram[:middle, middle:], gram[middle:, :middle], first, second)
        yield np.r_[first, second], gram


def _joined(models: Sequence[SVC | None], labels: Ints) -> Machine | None:
    """What one SVC on all classes gives, since libsvm solves each pair on its own."""
    pairs = [machine for model in models if (machine := _machine(model))]
    if len(pairs) < len(models):
        return None
    classes, sizes = np.unique_counts(labels)
    spans = _spans(sizes)
    weights = np.zeros((len(labels), len(classes) - 1))
    for (first, second), pair in zip(combinations(range(len(classes)), 2), pairs, strict=True):
        rows = np.r_[spans[first], spans[second]]
        for side, rival in enumerate((second - 1, first)):
            weights[rows[pair.supports[side]], rival] = pair.weights[side][:, 0]
    supports = [span.start + np.flatnonzero(weights[span].any(axis=1)) for span in spans]
    return Machine(
        classes,
        supports,
        [weights[rows] for rows in supports],
        np.concatenate([pair.intercepts for pair in pairs]),
        converged=all(pair.converged for pair in pairs),
    )


def _spans(sizes: Ints) -> list[slice]:
    return [slice(start, end) for start, end in pairwise([0, *accumulate(sizes.tolist())])]


def _square(buffer: Floats, side: int) -> Floats:
    return buffer[: side * side].reshape(side, side)
