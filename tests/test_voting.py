"""The vote, and the single-precision kernel that relies on redoing its close votes."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from pcabench.analysis.classifier import fit_and_predict
from pcabench.analysis.kernel import Kernel, KernelMemory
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
    fills, fill = [], Kernel.fill
    monkeypatch.setattr(Kernel, "fill", lambda k, gram: (fills.append(k.rough), fill(k, gram)))
    memory = KernelMemory(2**30, len(train))
    fits = fit_and_predict(
        train, labels, test, kernel_name="rbf", gamma="auto", costs=[0.1, 3], memory=memory
    )
    assert fills[0] == rough
    for cost, fit in zip([0.1, 3], fits, strict=True):
        expected = SVC(C=cost, gamma="auto").fit(train, labels).predict(test)
        np.testing.assert_array_equal(fit.predictions, expected)
