"""The sweep against plain scikit-learn pipelines."""

import os
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler, scale
from sklearn.svm import SVC
from support import QUICK, X, Y, notes_of, process, run_quick

import pcabench
from pcabench.messages import Observer
from pcabench.models.svm import solvers
from pcabench.settings.files import bundled_experiment
from pcabench.study.run import run_study

pytestmark = pytest.mark.usefixtures("few_trees")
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
    result = run_quick(*WINE, scaling=scaling, sweep="1,3,8", C="1,10", **QUICK)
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
    result = run_quick(
        X, Y, scaling="none", sweep=3, kernel=kernel, whiten=whiten, gamma=gamma, **QUICK
    )
    assert result.choice.accuracy == oracle(
        (X, Y), PCA(3, whiten=whiten), SVC(kernel=kernel, gamma=gamma)
    )


def test_default_evaluation_is_three_repeats_of_five_folds():
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=7)
    result = run_quick(X, Y, scaling="column", sweep=2, seed=7)
    assert result.choice.accuracy == oracle(
        (X, Y), StandardScaler(), whitened(2), SVC(gamma="auto"), cv=folds
    )


@pytest.mark.parametrize(
    ("rows", "method", "splits"), [(1000, "cross-validation", 5), (10_001, "holdout", 1)]
)
def test_larger_tables_get_fewer_splits(rows, method, splits):
    data = make_classification(rows, 4, random_state=0)
    result = run_quick(*data, scaling="none", sweep=2, max_train_rows=200)
    evaluation = result.to_dict()["evaluation"]
    assert (evaluation["method"], evaluation["splits"]) == (method, splits)
    assert "sample of 200 of the" in notes_of(result)["sampled"]
    expected = PCA().fit(data[0]).explained_variance_[:2]
    np.testing.assert_allclose(result.spectrum["eigenvalue"], expected)


def test_balanced_metric():
    data = make_classification(200, 6, weights=[0.85], random_state=0)
    result = run_quick(*data, scaling="none", sweep=3, metric="balanced", **QUICK)
    assert result.choice.accuracy == oracle(
        data, whitened(3), SVC(gamma="auto"), scoring="balanced_accuracy"
    )
    assert result.to_dict()["evaluation"]["guessing_accuracy"] == pytest.approx(0.5)


def test_imputation_uses_each_splits_training_median():
    holes = np.where(np.random.default_rng(0).random(WINE[0].shape) < 0.2, np.nan, WINE[0])
    result = run_quick(holes, WINE[1], scaling="column", sweep=4, missing="impute", **QUICK)
    steps = SimpleImputer(strategy="median"), StandardScaler(), whitened(4), SVC(gamma="auto")
    assert result.choice.accuracy == oracle((holes, WINE[1]), *steps)


def test_errors_are_those_of_a_reconstruction():
    train, test = X[::2], X[1::2] + 1
    result = run_quick(train, Y[::2], test=(test, Y[1::2]), scaling="none")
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
    data = make_classification(350, 24, n_informative=12, n_classes=classes, random_state=0)
    options = {"scaling": "column", "sweep": "2,20", "C": "1,10", "kernel": kernel, **QUICK}
    assert (
        run_quick(*data, kernel_memory=0, **options).to_dict()
        == run_quick(*data, **options).to_dict()
    )


def test_one_kernel_serves_every_value_of_c_and_nothing_is_fitted_twice(monkeypatch):
    calls, fit = [], solvers.fit_and_predict

    def counted(*arguments):
        calls.append(arguments[3])
        return fit(*arguments)

    monkeypatch.setattr(solvers, "fit_and_predict", counted)
    run_quick(X, Y, scaling="column", C="1,10,100", **QUICK)
    # Four counts and no PCA, in three folds. The second opinion's SVCs are among them.
    assert sorted(map(len, calls)) == [3] * (4 + 1) * 3


def test_both_solvers_agree_and_are_named():
    native, plain = (run_quick(*WINE, solver=each, **QUICK) for each in ("auto", "sklearn"))
    np.testing.assert_allclose(native.candidates["score"], plain.candidates["score"], atol=2 / 178)
    assert plain.to_dict()["versions"]["solver"] == "sklearn"
    assert native.to_dict()["versions"]["solver"] == solvers.resolve_solver("auto")


@pytest.mark.parametrize(
    ("settings", "is_told"),
    [({"repeats": 50}, True), ({"repeats": 50, "solver": "sklearn"}, False), ({}, False)],
)
def test_a_long_run_without_the_native_solver_says_how_to_get_it(monkeypatch, settings, is_told):
    said = []

    class UntilTheFirstFit(Observer):
        status = said.append

        def progress(self, done, total, unit):
            raise KeyboardInterrupt

    monkeypatch.setattr(solvers, "WIDTHS", [])
    with pytest.raises(KeyboardInterrupt):
        run_study(bundled_experiment("iris").with_settings(settings), UntilTheFirstFit())
    assert ["C++ compiler" in each for each in said] == ([True] if is_told else [])


def test_the_default_path_imports_no_slow_library_and_no_module_for_other_jobs():
    imports = process("iris", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    assert "scipy.special" in imports
    slow = {"matplotlib", "python_calamine", "polars", "bs4", "distributed"}
    others = """api store published predict.new_rows study.changes
    render.html render.figures render.markdown render.csv tables.binary tables.workbook
    tables.frames schema.joining models.custom steps.estimators"""
    slow |= {f"pcabench.{name}" for name in others.split()}
    if solvers.resolve_solver("auto") == "native":
        slow |= {"sklearn", "pandas", "scipy.stats", "scipy.optimize"}
    assert not any(re.search(rf"\| +{name}\b", imports) for name in slow)


def test_models_compete_and_each_matches_its_estimator():
    result = run_quick(
        *WINE,
        scaling="column",
        sweep="2,7",
        model="svc,lda,knn,logistic",
        neighbors="1,7",
        gamma="auto,0.5",
        **QUICK,
    )
    estimators = {
        "svc": lambda params: SVC(**params),
        "lda": lambda _: LinearDiscriminantAnalysis(),
        "knn": lambda params: KNeighborsClassifier(params["neighbors"]),
        "logistic": lambda params: LogisticRegression(**params, tol=1e-8, max_iter=5000),
    }
    assert len(result.candidates) == 2 * 6 + 5
    for row in result.candidates.itertuples():
        middle = "passthrough" if pd.isna(row.k) else whitened(int(row.k))
        assert row.score == oracle(
            WINE, StandardScaler(), middle, estimators[row.model](row.params)
        )
    assert result.best.score == result.candidates.dropna(subset="k")["score"].max()
    assert "Best by model" in result.verdict


def test_any_classifier_competes_and_is_seeded():
    models = {"forest": RandomForestClassifier(3), "bayes": GaussianNB()}
    first, second = (
        run_quick(X, Y, scaling="none", sweep=2, model=models, **QUICK) for _ in range(2)
    )
    assert first.to_dict() == second.to_dict()
    bayes = first.sweep.set_index("model").loc["bayes", "accuracy"]
    assert bayes == oracle((X, Y), whitened(2), GaussianNB())


def test_only_slow_models_train_on_the_sample():
    options = {"scaling": "column", "sweep": 3, "max_train_rows": 30, **QUICK}
    mixed, alone = (run_quick(*WINE, model=each, **options) for each in ("svc,lda", "svc"))
    steps = StandardScaler(), whitened(3), LinearDiscriminantAnalysis()
    assert mixed.sweep["accuracy"].tolist() == [alone.choice.accuracy, oracle(WINE, *steps)]


def test_leave_one_out_for_rows_and_for_groups():
    rows, steps = (X[::5], Y[::5]), (whitened(2), SVC(gamma="auto"))
    result = run_quick(*rows, scaling="none", sweep=2, folds="loo")
    assert result.choice.accuracy == oracle(rows, *steps, cv=LeaveOneOut())
    groups = np.arange(30) % 6
    result = run_quick(*rows, scaling="none", sweep=2, folds="loo", group=groups)
    splits = list(LeaveOneGroupOut().split(*rows, groups))
    assert result.choice.accuracy == oracle(rows, *steps, cv=splits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "logistc"}, "Did you mean 'logistic'"),
        ({"model": "ridge"}, "for numbers"),
        ({"model": "knn", "neighbors": 500}, "Lower --neighbors to 120"),
        ({"model": "linear"}, "for numbers.*--task regress"),
        ({"metric": "rmse"}, "for numbers.*--metric accuracy"),
        ({"fail_over": 1}, "--fail-under"),
        ({"folds": "loo", "repeats": 2}, "Leave out --repeats"),
    ],
)
def test_what_does_not_suit_classes_is_refused(options, message):
    with pytest.raises(pcabench.InputError, match=message):
        run_quick(X, Y, **options)


def test_default_sweep_is_every_k_to_16_then_growing_steps():
    table = np.random.default_rng(0).normal(size=(280, 300))
    result = run_quick(table, classify=False, scaling="none", components=17)
    ks = result.sweep["k"].tolist()
    assert ks[:17] == list(range(1, 18))
    assert (len(ks), ks[-1]) == (33, 256)
    assert "sweep-capped" in notes_of(result)


@pytest.mark.parametrize("labels", [Y, np.arange(150) // 50 + 1, np.arange(150) < 50])
def test_a_users_estimator_sees_the_users_labels(labels):
    model = DummyClassifier(
        strategy="constant", constant=labels[0].item() if labels.dtype != bool else 1
    )
    result = run_quick(X, labels, model=model, scaling="none", sweep=1, **QUICK)
    assert set(result.predictions["prediction"]) == {str(labels[0])}
    assert set(result.model.predict(X)["prediction"]) == {str(labels[0])}


def test_a_users_estimator_warns_once_in_a_note():
    result = run_quick(X, Y, model=LogisticRegression(max_iter=1), scaling="none", **QUICK)
    assert "failed to converge" in notes_of(result)["estimator-warning"]


def test_an_option_that_no_model_takes_gets_a_note():
    result = run_quick(X, Y, model="lda", C=10, scaling="none", sweep=1, **QUICK)
    assert notes_of(result)["option-unused"].startswith("--C had no effect")


def test_a_large_table_scores_the_chosen_rule_and_no_other_beyond_the_sweep():
    features, labels = make_classification(8000, 12, n_informative=8, random_state=0)
    train, test = (features[:5500], labels[:5500]), (features[5500:], labels[5500:])
    options = {"model": "lda", "scaling": "none", "sweep": 1, "baselines": False}
    result = run_quick(*train, test=test, criterion="variance", threshold=0.6, **options)

    pca = PCA(0.6).fit(train[0])
    twin = make_pipeline(pca, LinearDiscriminantAnalysis()).fit(*train)
    errors = test[0] - pca.inverse_transform(pca.transform(test[0]))
    assert result.sweep["k"].tolist() == [1, pca.n_components_]
    assert result.sweep["score"].iloc[-1] == pytest.approx(twin.score(*test))
    assert result.sweep["test_mse"].iloc[-1] == pytest.approx(np.mean(errors**2))
    assert "lie outside --sweep" in notes_of(result)["sweep-capped"]
