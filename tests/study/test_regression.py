"""Numbers as targets, against plain scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import QUICK, notes_of, run_quick, spectra

import pcabench

pytestmark = pytest.mark.usefixtures("few_trees")
TABLE, TARGET = spectra()


def pcr(k):
    return make_pipeline(StandardScaler(), PCA(k, svd_solver="full"), LinearRegression())


def fold_errors(estimator, splitter):
    return [
        estimator.fit(TABLE[train], TARGET[train]).predict(TABLE[test]) - TARGET[test]
        for train, test in splitter.split(TABLE)
    ]


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_errors_pool_all_held_out_rows(metric):
    result = run_quick(TABLE, TARGET, scaling="column", sweep="1,4,9", metric=metric, folds=7)
    for row in result.sweep.itertuples():
        errors = np.concatenate(
            fold_errors(pcr(row.k), RepeatedKFold(n_splits=7, n_repeats=3, random_state=0))
        )
        expected = np.sqrt(np.mean(errors**2)) if metric == "rmse" else np.abs(errors).mean()
        assert row.score == pytest.approx(expected)
    stored = result.to_dict()
    assert (stored["evaluation"]["task"], stored["evaluation"]["metric"]) == ("regress", metric)
    assert stored["choice"]["accuracy"] is stored["confusion"] is stored["data"]["classes"] is None


def test_leave_one_out_with_r2_guessing_and_pls():
    result = run_quick(TABLE, TARGET, scaling="none", components=4, folds="loo")
    model = make_pipeline(PCA(4, svd_solver="full"), LinearRegression())
    predicted = cross_val_predict(model, TABLE, TARGET, cv=LeaveOneOut())
    np.testing.assert_allclose(result.predictions["prediction"], predicted)
    assert result.choice.r2 == pytest.approx(r2_score(TARGET, predicted))
    guessing = result.to_dict()["evaluation"]["guessing_score"]
    assert guessing == pytest.approx(TARGET.std() * 60 / 59)
    pls = result.baselines.query("model == 'pls'")
    assert pls["k"].tolist() == [1, 2, 3, 4]
    for row in pls.itertuples():
        errors = fold_errors(PLSRegression(row.k, scale=False), LeaveOneOut())
        assert row.score == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert f"errs by {pls['score'].min():.3g}" in result.verdict


def jackknifed_log_ratio(a, b):
    """The log of the ratio of two mean losses, and its standard error."""
    whole = np.log(a.sum() / b.sum())
    return whole, np.linalg.norm(np.log((a.sum() - a) / (b.sum() - b)) - whole)


def test_the_paired_test_works_on_each_rows_loss():
    result = run_quick(TABLE, TARGET, scaling="column", components=2, sweep="2,5", repeats=1)
    row, folds = result.comparisons.iloc[0], KFold(5, shuffle=True, random_state=0)
    a, b = (np.square(fold_errors(pcr(k), folds)).ravel() for k in (2, 5))
    gap, error = jackknifed_log_ratio(a, b)
    # One repeat doubles the variance, and skewed errors halve the degrees of freedom.
    assert row.p == pytest.approx(2 * stats.t.sf(gap / error / np.sqrt(2), 59 / 2))
    assert row.difference == pytest.approx(np.sqrt(a.mean()) - np.sqrt(b.mean()))
    assert row.verdict == "worse"


def test_a_test_file_gets_the_log_ratio_t():
    new, truth = spectra(25, seed=1)
    result = run_quick(
        TABLE, TARGET, test=(new, truth), scaling="column", components=2, sweep="2,5"
    )
    a, b = ((pcr(k).fit(TABLE, TARGET).predict(new) - truth) ** 2 for k in (2, 5))
    gap, error = jackknifed_log_ratio(a, b)
    assert result.comparisons["p"][0] == pytest.approx(2 * stats.t.sf(gap / error, 24 / 2))


@pytest.mark.parametrize("tolerance", [None, "60%"])
def test_the_tolerance_is_relative_to_the_best_error(tolerance):
    result = run_quick(TABLE, TARGET, scaling="none", tolerance=tolerance, **QUICK)
    within = result.sweep["score"] <= result.best.score * (1.6 if tolerance else 1.05)
    assert result.best.score == result.sweep["score"].min()
    assert result.choice.k == result.sweep["k"][within].min()


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_the_targets_unit_changes_nothing_but_the_unit(unit):
    plain, scaled = (
        run_quick(TABLE, TARGET * each, task="regress", sweep="1-6", **QUICK) for each in (1, unit)
    )
    assert (scaled.choice.k, scaled.choice.r2) == (plain.choice.k, pytest.approx(plain.choice.r2))
    assert np.divide(scaled.choice.interval, unit) == pytest.approx(plain.choice.interval)
    assert scaled.baselines["verdict"].equals(plain.baselines["verdict"])


def test_an_exact_fit_ranks_no_rounding_errors():
    result = run_quick(TABLE[:, ::10], TABLE[:, ::10] @ [1, 2, 3, 4], scaling="none,column")
    assert (result.choice.k, result.choice.score, result.choice.r2) == (4, 0, 1)
    assert "really" not in result.verdict


def test_groups_keep_replicates_from_lifting_r2():
    random = np.random.default_rng(0)
    table = random.normal(size=(30, 40)).repeat(3, axis=0) + random.normal(0, 0.01, (90, 40))
    target, groups = random.normal(size=30).repeat(3), np.arange(30).repeat(3)
    leaky, grouped = (
        run_quick(table, target, scaling="none", **each)
        for each in ({"as_is": True}, {"group": groups})
    )
    assert leaky.choice.r2 > 0.6 > 0.2 > grouped.choice.r2
    assert "near-duplicates" in notes_of(leaky).keys() - notes_of(grouped).keys()
    assert "guessing the mean" in grouped.verdict


def test_any_regressor_works():
    result = run_quick(TABLE, TARGET, model=Ridge(3), scaling="none", sweep=4, repeats=1)
    model = make_pipeline(PCA(4, whiten=True), Ridge(3))
    errors = fold_errors(model, KFold(5, shuffle=True, random_state=0))
    assert result.choice.score == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_an_axis_gives_curves_and_coefficients():
    frame = pd.DataFrame(TABLE, columns=900 + 2 * np.arange(40)).assign(octane=TARGET)
    result = run_quick(frame, target="octane", scaling="none", sweep=3, **QUICK)
    pca = PCA(3).fit(TABLE)
    expected = LinearRegression().fit(pca.transform(TABLE), TARGET).coef_ @ pca.components_
    np.testing.assert_allclose(result.to_dict()["coefficients"], expected)
    assert result.to_dict()["curves"]["axis"][:2] == [900, 902]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "accuracy"}, "for classes.*--metric rmse.*--task classify"),
        ({"model": "svc"}, "for classes.*--model linear, svr, knn, ridge, pls or forest"),
        ({"fail_under": 0.9}, "--fail-over"),
        ({"confusion": True}, "for classes"),
        ({"fail_over": "5%"}, "target's own unit"),
        ({"model": PCA()}, "no scikit-learn classifier or regressor"),
    ],
)
def test_what_does_not_suit_numbers_is_refused(options, message):
    with pytest.raises(pcabench.InputError, match=message):
        run_quick(TABLE, TARGET, **options)


@pytest.mark.parametrize("rows", [30, 60])
def test_no_pca_is_least_squares_on_the_columns(rows):
    table, target = TABLE[:rows], TARGET[:rows]
    result = run_quick(table, target, scaling="none", sweep=2, repeats=1)
    predicted = cross_val_predict(
        LinearRegression(), table, target, cv=KFold(5, shuffle=True, random_state=0)
    )
    expected = np.sqrt(np.mean((predicted - target) ** 2))
    assert result.to_dict()["scalings"]["none"]["no_pca"]["score"] == pytest.approx(expected)


@pytest.mark.parametrize("most_rows", [0, 25])
def test_least_squares_is_the_second_opinion_on_another_models_components(most_rows):
    options = {"scaling": "column", "components": 6, "sweep": 6, "max_train_rows": most_rows}
    result = run_quick(TABLE, TARGET, model="knn", **options)
    linear = result.baselines.query("role == 'on-components'")["score"].item()
    exact = run_quick(TABLE, TARGET, **options).choice.score
    assert linear == pytest.approx(exact, rel=0.3 if most_rows else 1e-9)
    assert "Try --model pls" in result.verdict


def test_under_mae_guessing_is_the_median():
    result = run_quick(TABLE[:31], np.exp(TARGET[:31] - 80), metric="mae", folds="loo", sweep=1)
    truth = np.exp(TARGET[:31] - 80)
    errors = [abs(np.median(np.delete(truth, at)) - truth[at]) for at in range(31)]
    assert result.to_dict()["evaluation"]["guessing_score"] == pytest.approx(np.mean(errors))
