"""The work that kNN, LDA and logistic regression share across k changes no prediction."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from pcabench.models import MODELS
from pcabench.models.base import Resources, Stopped, Trial
from pcabench.models.logistic import Logistic
from pcabench.pca.neighbours import nearest_rows
from pcabench.settings.study import Models

RESOURCES = Resources("sklearn", 2**20)
SHARING = [each for each in MODELS if each.name in ("lda", "knn", "logistic")]
each_model = pytest.mark.parametrize("model", SHARING, ids=lambda each: f"{each.name}-{each.task}")
CLOUDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "ties": lambda random, shape: random.integers(3, size=shape).astype(float),
    "one point": lambda random, shape: np.zeros(shape),
    "wild": lambda random, shape: random.standard_cauchy(shape) ** 5,
    "huge": lambda random, shape: random.normal(size=shape) * 1e100,
    "tiny": lambda random, shape: random.normal(size=shape) * 1e-100,
    "far apart": lambda random, shape: random.random(shape) + 1e5 * random.integers(2, size=shape),
}


def correlated(rows, columns, classes):
    random = np.random.default_rng(0)
    labels = np.arange(rows + 100) % classes
    points = (
        random.normal(size=(rows + 100, columns)) + random.normal(size=(9, columns))[labels] / 2
    )
    points = 3 + points + points[:, :1]
    return Trial(points[:rows], labels[:rows], points[rows:])


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize(("rows", "queries", "count"), [(7, 5, 7), (301, 40, 1), (3000, 170, 5)])
def test_the_neighbours_are_the_first_of_a_stable_sort(cloud, rows, queries, count):
    table, ks = CLOUDS[cloud](np.random.default_rng(rows), (rows + queries, 9)), [1, 2, 8]
    points, asked = table[:rows], table[rows:]
    found = np.concatenate([each for _, each in nearest_rows(points, asked, ks, count)], axis=1)
    for k, ours in zip(ks, found, strict=True):
        distances = cdist(asked[::4, :k], points[:, :k], "sqeuclidean")
        np.testing.assert_array_equal(ours[::4], distances.argsort(kind="stable")[:, :count])


@each_model
def test_a_path_over_correlated_columns_equals_scikit_learn(model):
    trial, ks, grid = (
        correlated(150, 9, 4),
        [1, 2, 5, 9],
        model.grid(Models(C=(10.0, 0.1), neighbors=(5,))),
    )
    if model.task == "regress":
        trial = trial._replace(targets=trial.targets.astype(float))
    for k, fits in zip(ks, model.predict_path(trial, ks, grid, RESOURCES), strict=True):
        for params, fit in zip(grid, fits, strict=True):
            plain = model.estimator(params).fit(trial.train[:, :k], trial.targets)
            np.testing.assert_allclose(fit.predictions, plain.predict(trial.test[:, :k]))


@pytest.mark.filterwarnings("ignore:Variables are collinear")
@pytest.mark.parametrize("rows", [12, 150])
def test_the_path_of_lda_goes_on_where_the_classes_spread_in_fewer_directions(rows):
    trial, model = correlated(rows, 14, 3), SHARING[0]
    trial.train[:, 11] = trial.train[:, 0] + 1e-6 * trial.train[:, 11]
    ks = range(1, 15)
    for k, [fit] in zip(ks, model.predict_path(trial, ks, [{}], RESOURCES), strict=True):
        plain = model.estimator({}).fit(trial.train[:, :k], trial.targets)
        np.testing.assert_array_equal(fit.predictions, plain.predict(trial.test[:, :k]))


@pytest.mark.parametrize("unit", [1e-4, 1, 1e3, 1e30])
def test_a_logistic_fit_does_not_depend_on_the_fits_before_it(unit):
    X, y = load_wine(return_X_y=True)
    pca, model = PCA().fit(X[::2]), Logistic()
    trial = Trial(pca.transform(X[::2]) * unit, y[::2], pca.transform(X[1::2]) * unit)
    ks, grid = [1, 2, 6, 13], [{"C": cost} for cost in (1, 100, 1e5, 0.001)]
    for k, fits in zip(ks, model.predict_path(trial, ks, grid, RESOURCES), strict=True):
        for params, fit in zip(grid, fits, strict=True):
            [[alone]] = model.predict_path(trial, [k], [params], RESOURCES)
            assert fit.converged
            np.testing.assert_array_equal(fit.predictions, alone.predictions)


@pytest.mark.parametrize(("columns", "classes"), [(6, 2), (6, 5), (140, 3)])
def test_logistic_weights_are_those_of_scikit_learn(columns, classes):
    train, targets, _ = correlated(200, columns, classes)
    state = Logistic().fit(train, targets, {"C": 3.0}, RESOURCES)
    expected = LogisticRegression(C=3.0, solver="newton-cg", tol=1e-10).fit(train, targets).coef_
    weights = np.diff(state["weights"]) if classes == 2 else state["weights"]
    np.testing.assert_allclose(weights.T, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("model", [each for each in SHARING if each.is_slow])
def test_a_slow_path_can_be_stopped(model):
    stopped = Resources("sklearn", 2**20, bytearray([1]))
    with pytest.raises(Stopped):
        model.predict_path(
            correlated(30, 3, 2), [1, 3], model.grid(Models(C=(1.0,), neighbors=(5,))), stopped
        )
