"""The sweep against plain scikit-learn pipelines."""

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler, scale
from sklearn.svm import SVC
from support import QUICK, X, Y, notes_of

import pcabench
from pcabench.analysis.kernel import Kernel
from pcabench.analysis.splits import fitting_rows

WINE = load_wine(return_X_y=True)
FOLDS = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0)
SCALERS = {
    "none": "passthrough",
    "column": StandardScaler(),
    "row": Normalizer("l1"),
    "l2": Normalizer("l2"),
    "snv": FunctionTransformer(scale, kw_args={"axis": 1}),
}


def oracle(data, *steps, cv=FOLDS, scoring=None):
    return pytest.approx(
        cross_val_score(make_pipeline(*steps), *data, cv=cv, scoring=scoring).mean(), abs=1e-9
    )


def whitened(k):
    return PCA(k, whiten=True, svd_solver="full")


@pytest.mark.parametrize("scaling", SCALERS)
def test_each_scaling_matches_a_refitted_pipeline(scaling):
    result = pcabench.run(*WINE, scaling=scaling, sweep="1,3,8", C="1,10", **QUICK)
    for row in result.sweep.itertuples():
        assert row.accuracy == oracle(
            WINE, SCALERS[scaling], whitened(row.k), SVC(C=row.C, gamma="auto")
        )
    no_pca = result.to_dict()["scalings"][scaling]["no_pca"]
    assert no_pca["accuracy"] == oracle(WINE, SCALERS[scaling], SVC(C=no_pca["C"]))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("whiten", [True, False])
@pytest.mark.parametrize("gamma", ["auto", "scale", 0.3])
def test_classifier_options_have_scikit_learns_meanings(kernel, whiten, gamma):
    result = pcabench.run(
        X, Y, scaling="none", sweep=3, kernel=kernel, whiten=whiten, gamma=gamma, **QUICK
    )
    assert result.choice.accuracy == oracle(
        (X, Y), PCA(3, whiten=whiten), SVC(kernel=kernel, gamma=gamma)
    )


def test_default_evaluation_is_three_repeats_of_five_folds():
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=7)
    result = pcabench.run(X, Y, scaling="column", sweep=2, seed=7)
    assert result.choice.accuracy == oracle(
        (X, Y), StandardScaler(), whitened(2), SVC(gamma="auto"), cv=folds
    )


@pytest.mark.parametrize(
    ("rows", "method", "splits"), [(1000, "cross-validation", 5), (10_001, "holdout", 1)]
)
def test_larger_tables_get_fewer_splits(rows, method, splits):
    data = make_classification(rows, 4, random_state=0)
    result = pcabench.run(*data, scaling="none", sweep=2, max_train_rows=200)
    evaluation = result.to_dict()["evaluation"]
    assert (evaluation["method"], evaluation["splits"]) == (method, splits)
    assert "sample of 200 of the" in notes_of(result)["subsampled"]
    expected = PCA().fit(data[0]).explained_variance_[:2]
    np.testing.assert_allclose(result.spectrum["eigenvalue"], expected)


def test_balanced_metric():
    data = make_classification(200, 6, weights=[0.85], random_state=0)
    result = pcabench.run(*data, scaling="none", sweep=3, metric="balanced", **QUICK)
    assert result.choice.accuracy == oracle(
        data, whitened(3), SVC(gamma="auto"), scoring="balanced_accuracy"
    )
    assert result.to_dict()["evaluation"]["guessing_accuracy"] == pytest.approx(0.5)


def test_imputation_uses_each_splits_training_median():
    holes = np.where(np.random.default_rng(0).random(WINE[0].shape) < 0.2, np.nan, WINE[0])
    result = pcabench.run(holes, WINE[1], scaling="column", sweep=4, missing="impute", **QUICK)
    steps = SimpleImputer(strategy="median"), StandardScaler(), whitened(4), SVC(gamma="auto")
    assert result.choice.accuracy == oracle((holes, WINE[1]), *steps)


def test_errors_are_those_of_a_reconstruction():
    train, test = X[::2], X[1::2] + 1
    result = pcabench.run(train, Y[::2], test=(test, Y[1::2]), scaling="none")
    for row in result.sweep.itertuples():
        pca = PCA(row.k).fit(train)
        errors = [
            np.mean((each - pca.inverse_transform(pca.transform(each))) ** 2)
            for each in (train, test)
        ]
        assert [row.mse, row.test_mse] == pytest.approx(errors)


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_the_path_beyond_the_memory_budget_gives_the_same_result(classes, kernel):
    data = make_classification(700, 24, n_informative=12, n_classes=classes, random_state=0)
    options = {"scaling": "column", "sweep": "2,20", "C": "1,10", "kernel": kernel, **QUICK}
    assert (
        pcabench.run(*data, kernel_memory=0, **options).to_dict()
        == pcabench.run(*data, **options).to_dict()
    )


@pytest.mark.parametrize("size", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("width", [3, 20, 120])
def test_the_kernel_is_accurate_at_any_size(size, width):
    random = np.random.default_rng(0)
    points = size * random.normal(size=(2, width)).repeat(200, axis=0) + random.normal(
        size=(400, width)
    )
    gram = np.empty((400, 400))
    Kernel("rbf", 1 / width, points).fill(gram)
    exact = np.exp(-np.square(points[:, None] - points).mean(axis=2))
    np.testing.assert_allclose(gram, exact, atol=1e-12)


def test_one_kernel_serves_every_value_of_c(monkeypatch):
    fills, fill = [], Kernel.fill
    monkeypatch.setattr(Kernel, "fill", lambda *arguments: fills.append(fill(*arguments)))
    pcabench.run(X, Y, scaling="column", C="1,10,100", **QUICK)
    assert len(fills) == (4 + 1) * 3


def test_the_training_sample_is_stratified_seeded_and_keeps_rare_classes():
    labels = np.repeat([0, 1, 2], [900, 99, 1])
    rows = fitting_rows(np.arange(1000), labels, 100, seed=0)
    assert np.bincount(labels[rows]).tolist() == [88, 11, 1]
    assert len(set(rows)) == 100
    assert rows.tolist() == fitting_rows(np.arange(1000), labels, 100, seed=0).tolist()
    assert rows.tolist() != fitting_rows(np.arange(1000), labels, 100, seed=1).tolist()


def test_default_sweep_is_every_k_to_16_then_growing_steps():
    table = np.random.default_rng(0).normal(size=(280, 300))
    result = pcabench.run(table, classify=False, scaling="none", components=17)
    ks = result.sweep["k"].tolist()
    assert ks[:17] == list(range(1, 18))
    assert (len(ks), ks[-1]) == (33, 256)
    assert "sweep-capped" in notes_of(result)
