"""The vote, and the shortcuts for large fits, which must predict exactly as SVC does."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from pcabench.analysis.classifier import fit_and_predict
from pcabench.analysis.kernel import Kernel
from pcabench.analysis.memory import KernelMemory, goes_by_pairs, kernel_cells
from pcabench.analysis.voting import deciding_votes, winners


@given(st.lists(st.sampled_from([-1.0, 1.0, -1.0, 1.0, -0.01, 0.01]), min_size=10, max_size=10))
def test_only_deciding_votes_can_change_the_winner(values):
    margins = np.array(values)[:, None]
    close = np.flatnonzero(np.abs(values) < 0.1)
    deciding = deciding_votes(margins, 5, 0.1)
    truths = margins.repeat(2 ** len(close), axis=1)
    truths[close] = np.array(list(product([-1, 1], repeat=len(close)))).T
    settled = np.where(deciding, truths, margins)
    assert winners(settled, 5).tolist() == winners(truths, 5).tolist()


def test_a_close_vote_between_losers_decides_nothing():
    assert not deciding_votes(np.array([[1.0], [1.0], [0.01]]), 3, 0.1).any()


@pytest.mark.parametrize(("width", "size", "rough"), [(1, 1, True), (6, 1, True), (6, 50, False)])
def test_large_fits_predict_exactly_as_svc_does(monkeypatch, width, size, rough):
    X, y = make_classification(4500, 8, n_informative=6, n_classes=10, random_state=0)
    X, y = size * X[:, :width], 3 * y + 1
    train, labels, test = X[:2000], y[:2000], X[2000:]
    test[:20] *= 1e39  # Beyond single precision.
    fills, fill = [], Kernel.fill
    monkeypatch.setattr(Kernel, "fill", lambda k, gram: (fills.append(k.rough), fill(k, gram)))
    memory = KernelMemory(2**30, len(train) ** 2)
    fits = fit_and_predict(
        train, labels, test, kernel_name="rbf", gamma="auto", costs=[0.1, 3], memory=memory
    )
    assert fills[0] == rough
    for cost, fit in zip([0.1, 3], fits, strict=True):
        expected = SVC(C=cost, gamma="auto").fit(train, labels).predict(test)
        np.testing.assert_array_equal(fit.predictions, expected)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_fits_by_pairs_predict_exactly_as_svc_does(kernel):
    shares = [0.3, 0.002, 0.2, 0.25, 0.1]
    X, y = make_classification(
        6000, 8, n_informative=6, n_classes=6, weights=shares, class_sep=3, random_state=0
    )
    train, labels, test = X[:5000], 2 * y[:5000], X[5000:]
    sizes = np.bincount(labels)
    assert goes_by_pairs(sizes)
    memory = KernelMemory(2**30, kernel_cells(sizes))
    fits = fit_and_predict(
        train, labels, test, kernel_name=kernel, gamma="scale", costs=[0.1, 3], memory=memory
    )
    for cost, fit in zip([0.1, 3], fits, strict=True):
        expected = SVC(C=cost, kernel=kernel).fit(train, labels).predict(test)
        np.testing.assert_array_equal(fit.predictions, expected)


@pytest.mark.parametrize(
    ("sizes", "megabytes"), [([1000] * 10, 112), ([5000] * 2, 800), ([100] * 100, 800)]
)
def test_memory_for_ten_thousand_rows(sizes, megabytes):
    assert 8 * kernel_cells(np.array(sizes)) == megabytes * 10**6


def test_a_spare_buffer_is_used_only_if_it_is_large_enough():
    fitting, small = np.empty(100), np.empty(99)
    memory = KernelMemory(2**20, 100, [fitting, small])
    with memory.borrow() as first, memory.borrow() as second:
        assert first is fitting
        assert len(second) == 100


def test_rows_on_the_boundary_are_redone_in_double_precision():
    X, y = make_classification(1000, 4, n_redundant=0, flip_y=0.5, random_state=0)
    model = SVC(gamma=0.25).fit(X, y)
    below, above = (X[model.predict(X) == side][:100] for side in (0, 1))
    for _ in range(28):
        middle = (below + above) / 2
        is_above = model.predict(middle)[:, None] == 1
        below, above = np.where(is_above, below, middle), np.where(is_above, middle, above)
    test = np.vstack([below, above, 1e39 * X[:20], X, X, X])
    (fit,) = fit_and_predict(
        X, y, test, kernel_name="rbf", gamma=0.25, costs=[1], memory=KernelMemory(0, 1)
    )
    np.testing.assert_array_equal(fit.predictions, model.predict(test))
