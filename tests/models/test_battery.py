"""Every registered model, against its scikit-learn equivalent."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from pcabench.models import MODELS
from pcabench.models.base import Resources, Trial
from pcabench.models.svm.solvers import resolve_solver
from pcabench.settings.experiment import Experiment

RESOURCES = Resources(resolve_solver("auto"), 2**20)
SETTINGS = Experiment(C=(0.1, 10.0), gamma=("scale",), neighbors=(1, 6))
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda each: f"{each.name}-{each.task}")


def grid_of(model):
    """A few trees show as much as a hundred."""
    few = {"n_estimators": 5} if model.name == "forest" else {}
    return [params | few for params in model.grid(SETTINGS)]


def table(model, seed, rows, columns, classes=3):
    """Training rows and targets, then 60 test rows. Class 0 is absent."""
    random = np.random.default_rng(seed)
    labels = 1 + np.arange(rows + 60) ** 2 // 3 % classes
    points = random.normal(size=(rows + 60, columns)) + random.normal(size=(9, columns))[labels]
    numbers = 50 + points[:, 0] + np.sin(points[:, 1]) + random.normal(0, 0.3, len(points))
    targets = labels if model.task == "classify" else numbers
    return 3 + points[:rows], targets[:rows], 3 + points[rows:]


def assert_agrees(model, ours, expected):
    if model.task == "classify":
        assert np.sum(ours != expected) <= 2
    else:
        # libsvm stops within 0.001 of its optimum.
        np.testing.assert_allclose(ours, expected, atol=2e-2 if model.name == "svr" else 1e-6)


@each_model
@settings(max_examples=6)
@given(seed=st.integers(0, 1000), classes=st.integers(2, 6), whiten=st.booleans())
def test_the_path_over_k_equals_scikit_learn(model, seed, classes, whiten):
    train, targets, test = table(model, seed, 70, 8, classes)
    pca = PCA(whiten=whiten and not model.finds_components).fit(train)
    train, test, grid, ks = (
        pca.transform(train),
        pca.transform(test),
        grid_of(model),
        [1, 3, 8],
    )
    for k, fits in zip(
        ks, model.predict_path(Trial(train, targets, test), ks, grid, RESOURCES), strict=True
    ):
        for params, fit in zip(grid, fits, strict=True):
            width, own = (8, {"n_components": k}) if model.finds_components else (k, {})
            plain = model.estimator(params | own).fit(train[:, :width], targets)
            assert fit.converged
            assert_agrees(model, fit.predictions, plain.predict(test[:, :width]))


@each_model
@pytest.mark.parametrize(("rows", "columns"), [(70, 5), (24, 90)])
def test_a_fit_is_plain_arrays_and_equals_scikit_learn_without_pca(model, rows, columns):
    train, targets, test = table(model, 0, rows, columns)
    train[:, -1] = 1.0
    for params in grid_of(model):
        # Without PCA, a model with components of its own has all of them.
        own = {"n_components": min(rows, columns) - 1} if model.finds_components else {}
        expected = model.estimator(params | own).fit(train, targets).predict(test)
        state = model.fit(train, targets, params, RESOURCES)
        assert not any(np.asarray(each).dtype.hasobject for each in state.values())
        assert_agrees(model, model.predictor(state, params, RESOURCES)(test), expected)
        [fit] = model.predict_grid(Trial(train, targets, test), [params], RESOURCES)
        assert_agrees(model, fit.predictions, expected)


@each_model
def test_a_model_that_claims_to_ignore_whitening_does(model):
    train, targets, test = table(model, 0, 70, 3)
    plain, stretched = (
        model.predict_grid(Trial(train * each, targets, test * each), grid_of(model), RESOURCES)[-1]
        for each in (1, [0.01, 0.1, 30])
    )
    assert np.allclose(plain.predictions, stretched.predictions) != model.minds_whitening


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_svr_takes_the_other_kernels(kernel):
    [model] = [each for each in MODELS if each.name == "svr"]
    train, targets, test = table(model, 0, 70, 3)
    params = {"kernel": kernel, "C": 1.0, "gamma": 0.05}
    [fit] = model.predict_grid(Trial(train, targets, test), [params], RESOURCES)
    assert_agrees(model, fit.predictions, model.estimator(params).fit(train, targets).predict(test))
