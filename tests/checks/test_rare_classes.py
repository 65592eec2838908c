"""AUC, class weights, probabilities, and what the verdict says of a rare class."""

import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from support import IRIS, QUICK, ROOT, cli, cli_json, run_quick

import pcabench
from pcabench.models import models_for
from pcabench.models.base import Resources, Trial
from pcabench.models.svm.solvers import resolve_solver
from pcabench.search.held_out import HeldOut
from pcabench.search.metrics import METRICS
from pcabench.search.resampling import Split
from pcabench.search.results import Chooser
from pcabench.settings.experiment import Experiment
from pcabench.steps.estimators import BalancedLda

pytestmark = pytest.mark.usefixtures("few_trees")
FOLDS = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0)
SMALL = {"scaling": "column", "sweep": "2", "baselines": False, **QUICK}
SOLVERS = sorted({"sklearn", resolve_solver("auto")})


def rare(rows=300, apart=1.0, names=("no", "yes")):
    random = np.random.default_rng(0)
    codes = (np.arange(rows) % 15 == 0).astype(int)
    points = random.normal(size=(rows, 3)) + random.normal(size=(rows, 1)) + apart * codes[:, None]
    return points, np.array(names)[codes]


X, Y = rare()
TABLE = pd.DataFrame(X, columns=[*"abc"]).assign(label=Y)


@pytest.mark.parametrize("seed", range(5))
def test_the_losses_give_the_auc_with_ties_and_delongs_error(seed):
    random = np.random.default_rng(seed)
    truth = (random.random(200) < 0.2).astype(int)
    margins, rows = (random.normal(size=200) + truth).round(1), np.arange(200)
    held_out = HeldOut.of([Split(rows[:0], rows)], truth, None, METRICS["auc"])
    assert held_out.score(margins) == pytest.approx(roc_auc_score(truth, margins))
    wins = (1 + np.sign(margins[truth == 1, None] - margins[truth == 0])) / 2
    delong = np.sqrt(sum(wins.mean(axis).var() / len(wins.mean(axis)) for axis in (0, 1)))
    assert held_out.standard_error(held_out.losses(margins)) == pytest.approx(delong)


def test_a_draw_whose_losses_are_below_zero_still_picks_the_lowest():
    chooser = Chooser(np.array([1, 2]), np.ones(2, bool), np.zeros(2))
    assert chooser.pick(np.array([[0.1, -0.01]])) == [1]


@pytest.mark.parametrize("weight", [None, "balanced"])
@pytest.mark.parametrize("name", models_for("classify"))
def test_margins_equal_scikit_learns(name, weight):
    model, codes = models_for("classify")[name], (Y == "yes").astype(int)
    grid = model.grid(
        Experiment(C=(0.3, 3.0), gamma=("scale",), neighbors=(9,), class_weight=weight)
    )
    for solver in SOLVERS if name == "svc" else SOLVERS[:1]:
        resources = Resources(solver, 2**20, response="margins")
        [fits] = model.predict_path(Trial(X[:200], codes[:200], X[200:]), [3], grid, resources)
        for params, fit in zip(grid, fits, strict=True):
            own = {"n_components": 3} if model.finds_components else {}
            plain = model.estimator(params | own).fit(X[:200], codes[:200])
            expected = model.ask(plain, X[200:], "margins")
            np.testing.assert_allclose(fit.predictions, expected, atol=5e-3)
            state = model.fit(X[:200], codes[:200], params, resources)
            saved = model.predictor(state, params, resources)(X[200:])
            np.testing.assert_allclose(saved, expected, atol=5e-3)


@pytest.mark.parametrize("name", ["svc", "lda", "logistic"])
def test_class_weights_equal_scikit_learns_on_three_classes(name):
    codes = np.digitize(X[:, 0] + np.sin(9 * X[:, 1]), [1, 2.2])
    model, resources = models_for("classify")[name], Resources(resolve_solver("auto"), 2**20)
    grid = model.grid(Experiment(C=(0.1, 1.0, 30.0), gamma=("scale",), class_weight="balanced"))
    fits = model.predict_grid(Trial(X, codes, X), grid, resources)
    for params, fit in zip(grid, fits, strict=True):
        assert np.sum(fit.predictions != model.estimator(params).fit(X, codes).predict(X)) <= 1
    equal = LinearDiscriminantAnalysis(priors=[1 / 3] * 3).fit(X, codes)
    np.testing.assert_allclose(BalancedLda().fit(X, codes).coef_, equal.coef_)


# The codes of 9 and 10 are in another order than an estimator gives these words.
@pytest.mark.parametrize("names", [("no", "yes"), ("c9", "c10")])
@pytest.mark.parametrize("model", ["svc", "pls", GaussianNB(), RidgeClassifier()], ids=str)
def test_a_run_gives_scikit_learns_auc(model, names):
    X, y = rare(names=names)
    # Unweighted, this SVC is nearly flat, and ranks rows by where its solver happens to stop.
    weight = "balanced" if model == "svc" else None
    result = run_quick(X, y, metric="auc", model=model, class_weight=weight, **SMALL)
    expected = cross_val_score(result.pipeline(), X, y, cv=FOLDS, scoring="roc_auc").mean()
    assert result.choice.score == pytest.approx(expected, abs=5e-3 if model == "svc" else 1e-9)
    assert f"{result.choice.score:.3f} AUC" in result.verdict


def test_leave_one_out_pools_the_margins():
    options = SMALL | {"folds": "loo", "metric": "auc", "model": "lda"}
    result = run_quick(X[:46], Y[:46], **options)
    splits = [(np.delete(np.arange(46), at), [at]) for at in range(46)]
    ask = {"cv": splits, "method": "decision_function"}
    margins = cross_val_predict(result.pipeline(), X[:46], Y[:46], **ask)
    assert result.choice.score == pytest.approx(roc_auc_score(Y[:46], margins))
    assert result.to_dict()["evaluation"]["guessing_score"] == 0.5


@pytest.mark.usefixtures("no_report")
def test_a_weighted_auc_result_and_its_model_are_saved_and_cached(tmp_path):
    options = SMALL | {"metric": "auc", "class_weight": "balanced", "cache": tmp_path / "cache"}
    options |= {"target": "label", "baselines": True}
    result = run_quick(TABLE, out=tmp_path / "out", **options)
    stored = result.to_dict()
    assert all(each["params"]["class_weight"] == "balanced" for each in stored["baselines"])
    assert pcabench.load(tmp_path / "out").to_dict() == stored
    assert run_quick(TABLE, **options).to_dict() == stored
    model = pcabench.load_model(tmp_path / "out")
    table = model.predict(TABLE, probabilities=True)
    expected = result.pipeline().fit(X, Y).decision_function(X)
    np.testing.assert_allclose(table["margin"], expected, atol=5e-3)
    assert f"{roc_auc_score(Y, table['margin']):.3f} AUC" in table.attrs["notes"][-1]
    assert "No AUC" in model.predict(TABLE[Y == "no"]).attrs["notes"][-1]


@pytest.mark.parametrize("model", ["lda", "logistic", "knn", GaussianNB()], ids=str)
def test_probabilities_equal_scikit_learns(model):
    result, rows = run_quick(IRIS, model=model, missing="drop", **SMALL), IRIS.iloc[:, :4]
    table = result.model.predict(rows.mask(rows.index.to_series() == 0, axis=0), probabilities=True)
    fitted = result.pipeline().fit(rows, IRIS["species"])
    assert list(table)[-3:] == [f"p_{name}" for name in fitted.classes_]
    np.testing.assert_allclose(table.iloc[1:, -3:], fitted.predict_proba(rows)[1:], atol=1e-3)
    assert table.iloc[0, -3:].isna().all()


@pytest.mark.usefixtures("no_report")
def test_pipeline_py_gives_the_auc_and_compare_pairs_the_margins(tmp_path):
    options, scores = SMALL | {"target": "label", "metric": "auc"}, []
    for model in ("knn", "lda"):
        out = tmp_path / model
        weight = "balanced" if model == "lda" else None
        result = run_quick(TABLE, model=model, class_weight=weight, out=out, **options)
        scores.append(runpy.run_path(out / "pipeline.py")["score"](TABLE))
        assert scores[-1] == pytest.approx(result.choice.score)
    found = cli_json("compare", tmp_path / "knn", tmp_path / "lda")
    assert (found["method"], found["difference"]) == ("paired", pytest.approx(np.diff(scores)[0]))


def test_what_has_no_answer_is_refused():
    with pytest.raises(pcabench.InputError, match="for two classes, and the target has 3"):
        run_quick(IRIS, metric="auc")
    with pytest.raises(pcabench.InputError, match="both classes among the held-out"):
        run_quick(TABLE, target="label", test=TABLE[Y == "no"], metric="auc", as_is=True)
    with pytest.raises(pcabench.InputError, match="class-weight is for classes"):
        run_quick(X, X[:, 0], class_weight="balanced", task="regress")
    stored = ROOT / "tests/stored/model-1"
    found = cli("predict", stored, stored / "new.csv", "--probabilities")
    assert (found.exit_code, "did not calibrate" in found.stderr) == (2, True)


def test_the_verdict_says_how_the_rare_class_fares(tmp_path):
    X, y = rare(apart=2)
    plain = run_quick(X, y, model="lda", metric="accuracy", confusion=True, **SMALL)
    found = recall_score(y, plain.predictions["prediction"], pos_label="yes")
    assert f"finds {20 * found:.0f} of 20 'yes' rows. Accuracy hides" in plain.verdict
    assert "--metric auc" in plain.verdict
    kept = recall_score(y, plain.predictions["prediction"], pos_label="no")
    [line] = [each for each in str(plain).splitlines() if each.startswith("yes ")]
    assert line.split()[-2:] == [f"{found:.1%}", f"{kept:.1%}"]
    ranked = run_quick(X, y, model="lda", metric="auc", as_is=True, **SMALL)
    assert "--class-weight balanced would find more" in ranked.verdict
    unweighted = run_quick(X, y, model="knn", metric="auc", **SMALL)
    assert "predict --probabilities" in unweighted.verdict


@pytest.mark.parametrize(
    ("options", "classes", "metric"),
    [
        ({}, 2, "balanced"),
        ({}, 3, "balanced"),
        ({"metric": "accuracy"}, 2, "accuracy"),
        ({"fail_under": 0.9}, 2, "accuracy"),
    ],
)
def test_the_metric_sees_a_rare_class_unless_one_is_typed_or_gated(options, classes, metric):
    y = np.where(np.arange(300) % 50 == 1, "odd", Y) if classes == 3 else Y
    result = run_quick(X, y, model="lda", **SMALL, **options)
    assert result.to_dict()["evaluation"]["metric"] == metric
    assert ("% of the rows are 'no'" in " ".join(str(result).split())) == (not options)
    assert options or "Try --metric" not in result.verdict


@pytest.mark.parametrize(("hidden", "passes"), [(9, True), (12, False)])
def test_a_gate_fails_where_a_class_of_ten_rows_is_never_found(hidden, passes):
    labels = np.repeat(["a", "b", "hidden"], [60, 60, hidden])
    table = np.random.default_rng(0).normal(size=(len(labels), 2)) + 9 * (labels == "a")[:, None]
    options = {"model": "lda", "components": 1, "scaling": "none", "baselines": False}
    result = run_quick(table, labels, metric="accuracy", fail_under=0.8, repeats=1, **options)
    assert result.passed == passes
