"""The Python API."""

import os
import pickle
import runpy
import subprocess
import sys
import warnings

import matplotlib
import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import IRIS, QUICK, ROOT, X, Y, cli, notes_of, one_line, run_quick
from threadpoolctl import threadpool_info

import pcabench
from pcabench.search.held_out import HeldOut
from pcabench.search.inference import paired_test
from pcabench.search.metrics import METRICS
from pcabench.search.resampling import Split

pytestmark = pytest.mark.usefixtures("few_trees")
SMALL = {"scaling": "column", "components": 2, "baselines": False, **QUICK}
FIXED = {"scaling": "column", "components": 2, "sweep": 2, "baselines": False}
ROWS = np.arange(150)


def test_the_api_takes_a_path_a_frame_or_arrays(iris_csv):
    inputs = [
        (iris_csv,),
        (IRIS,),
        (IRIS.to_dict("records"),),
        (X, Y),
        (X.tolist(), list(Y)),
        (IRIS.iloc[:, :4], IRIS["species"]),
    ]
    results = [
        run_quick(*each, scaling=["column"], sweep=range(1, 4), baselines=False, **QUICK)
        for each in inputs
    ]
    assert all(result.sweep.equals(results[0].sweep) for result in results)
    scores = (
        StandardScaler().fit_transform(X)
        * np.sqrt(149 / 150)
        @ results[0].loadings["PC1"].to_numpy()
    )
    np.testing.assert_allclose(results[0].scores["PC1"], scores)


def test_the_thread_limit_reaches_the_blas_that_a_fit_loads():
    script = """
import pcabench, threadpoolctl
from pcabench.models.logistic import Logistic

def path(*arguments, path=Logistic.predict_path):
    import scipy.linalg
    print(max(each["num_threads"] for each in threadpoolctl.threadpool_info()))
    return path(*arguments)

Logistic.predict_path = path
pcabench.run("iris", model="logistic", sweep=2, repeats=1, baselines=False, jobs=1)
"""
    threads = {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | threads)
    assert set(output.split()) == {b"1"}


def test_the_api_prints_nothing_and_changes_no_global_setting(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("pcabench.render.figures.FIGURES", {"scatter": "The rows."})

    def state():
        rc = {key: repr(dict.get(matplotlib.rcParams, key)) for key in matplotlib.rcParams}
        threads = [each["num_threads"] for each in threadpool_info()]
        return (
            rc,
            threads,
            sklearn.get_config(),
            np.geterr(),
            list(warnings.filters),
            np.random.get_state()[2],
        )

    before = state()
    run_quick("iris", out=tmp_path, cache=tmp_path / "cache", jobs=2, **QUICK)
    assert state() == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y), {"scalling": "row"}, "Did you mean 'scaling'"),
        ((X, Y[:5]), {}, "150 rows, but y"),
        ((X[:, 0], Y), {}, "rows x columns"),
        ((IRIS, "species"), {}, "target="),
        ((IRIS[["sl", "sw"]], IRIS["species"][::-1]), {}, r"y.loc\[X.index\]"),
        ((IRIS,), {"group": (IRIS.index.to_series() % 9)[::-1]}, "different orders"),
        ((IRIS.set_axis(range(5), axis=1),), {"target": 4}, "ambiguous"),
        ((X, Y), {"model": {"svc": SVC()}}, "name of a built-in"),
        ((X, Y), {"model": {1: SVC()}}, "a name for each"),
        ((X, Y), {"model": StandardScaler()}, "no scikit-learn classifier"),
        ((X, Y), {"model": SVC}, "an instance"),
        ((X, Y), {"model": Ridge()}, "is for numbers"),
        ((X, Y), {"test": (X, Y), "folds": 3}, "replaces cross-validation"),
        ((X, Y), {"random_state": 1}, "Did you mean 'seed'"),
        ((X, Y), {"scoring": "accuracy"}, "Did you mean 'metric'"),
        ((X, Y), {"n_components": 2}, "Did you mean 'components'"),
        ((X, Y), {"components": 0.95}, 'criterion="variance", threshold=0.95'),
        ((X, Y), {"max_train_rows": "--x"}, "^--max-train-rows: expected .* not '--x'"),
        (
            (X, Y),
            {"classify": False, "task": "regress"},
            "Leave out --no-target",
        ),
        ((X, Y), {"folds": KFold()}, "as cv="),
        ((X, Y), {"cv": 3, "folds": 3}, "cv and folds"),
        ((X, Y), {"cv": 3, "repeats": 2}, "cv and repeats"),
        ((X, Y), {"cv": 3, "test": (X, Y)}, "cv and test"),
        ((X, Y), {"cv": 1.5}, "cannot split"),
        ((X, Y), {"cv": GroupKFold()}, "with group="),
        ((X, Y), {"cv": KFold(), "group": ROWS % 9}, "on both sides"),
        ((X, Y), {"cv": iter([])}, "holds no row out"),
        ((X, Y), {"cv": [(ROWS, [7])]}, "position 7 twice"),
        ((X, Y), {"cv": [(ROWS[1:], [150])]}, "out of bounds"),
        ((X, Y), {"cv": [([], [1])]}, "fewer than 2 rows"),
    ],
)
def test_the_api_refuses_bad_input(arguments, options, message):
    with pytest.raises(pcabench.InputError, match=message):
        run_quick(*arguments, **options)


def test_the_new_tables_agree_with_the_choice():
    result = run_quick(IRIS, target="pw", scaling="column", fail_over=0.01, **QUICK)
    assert (result.choice.model, result.choice.accuracy, result.passed) == ("linear", None, False)
    assert result.best.score == result.candidates.dropna(subset="k")["score"].min()
    assert set(result.baselines["model"]) >= {"ridge", "pls"}
    assert sorted(result.predictions["row"]) == list(range(1, 151))


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (RandomForestClassifier(2), ["RandomForestClassifier"]),
        ({"bayes": GaussianNB(), "wide, too": SVC(gamma=0.1)}, ["bayes", "wide, too"]),
        (
            ["lda,svc", SVC(), SVC(C=2), {"bayes": GaussianNB()}],
            ["lda", "svc", "SVC", "SVC 2", "bayes"],
        ),
    ],
)
def test_model_takes_names_estimators_and_dicts(model, names):
    result = run_quick(X, Y, model=model, sweep=2, **SMALL)
    assert list(result.candidates["model"].unique()) == names


def test_all_models_leave_your_own_forest_in_its_place():
    own = {"forest": DummyClassifier()}
    found = run_quick(X, Y, model=[own, "all"], sweep=2, **SMALL).candidates.set_index("model")
    assert found.loc[["forest"], "score"].max() < 0.35


@pytest.mark.usefixtures("no_figures")
def test_your_own_estimator_predicts_but_is_not_saved(iris_csv, tmp_path):
    folder, own = tmp_path / "out", SVC(kernel="sigmoid")
    run_quick(iris_csv, out=folder, **SMALL)
    result = run_quick(iris_csv, model=own, out=folder, **SMALL)
    expected = result.pipeline().fit(X, Y).predict(X).tolist()
    assert result.pipeline()[-1].kernel == "sigmoid"
    assert result.model.predict(IRIS)["prediction"].tolist() == expected
    assert pickle.loads(pickle.dumps(result)).model.predict(IRIS)["prediction"].tolist() == expected
    assert not hasattr(own, "support_")

    assert not (folder / "model.npz").exists()
    assert "your own estimator" in runpy.run_path(folder / "pipeline.py")["__doc__"]
    rerun = cli("run", folder / "experiment.toml")
    assert (rerun.exit_code, "your own estimator" in rerun.stderr) == (2, True)
    assert pcabench.run(folder / "experiment.toml", model=own).choice == result.choice
    for use in (lambda loaded: loaded.model, lambda loaded: loaded.pipeline()):
        with pytest.raises(pcabench.InputError, match="your own estimator"):
            use(pcabench.load(folder))


def test_a_result_without_a_model_says_so():
    with pytest.raises(pcabench.InputError, match="saved no model"):
        _ = pcabench.load(ROOT / "tests/stored/schema-1").model


def test_a_model_takes_only_the_options_for_reading():
    model = run_quick(X, Y, missing="drop", **SMALL).model
    table = model.predict([[5, 3, 1.5, -1], [5, 3, 1.5, 0.2]], na=-1)
    assert table["prediction"].isna().tolist() == [True, False]
    assert "Could not score 1 of 2 rows" in " ".join(table.attrs["notes"])
    with pytest.raises(pcabench.InputError, match="Unknown option 'scaling'"):
        model.predict(X, scaling="row")


def test_test_rows_and_new_rows_may_be_dicts():
    train, test = IRIS[::2], IRIS[1::2]
    from_frames = run_quick(train, test=test, **FIXED)
    result = run_quick(train.to_dict("records"), test=test.to_dict("records"), **FIXED)
    assert result.choice == from_frames.choice
    shuffled = test.iloc[:, ::-1].to_dict("records")
    assert result.model.predict(shuffled).equals(from_frames.model.predict(test))


def test_standard_is_the_scaling_column():
    result = run_quick(X, classify=False, scaling="standard,column,log+standard")
    assert list(result.to_dict()["scalings"]) == ["column", "log+column"]


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (4, None),
        (ShuffleSplit(6, test_size=0.3, random_state=1), None),
        (StratifiedShuffleSplit(1, test_size=0.3, random_state=1), None),
        (TimeSeriesSplit(3, gap=5), None),
        (PredefinedSplit(ROWS % 4 - 1), None),
        (GroupShuffleSplit(4, random_state=1), [f"g{row % 15}" for row in ROWS]),
        ([(ROWS % 3 > 0, ROWS % 3 == 0)] * 2 + [(ROWS[50:], ROWS[:50])], None),
    ],
)
def test_own_splits_score_as_in_cross_val_score(cv, groups):
    order = np.random.default_rng(0).permutation(150)
    rows, labels = X[order], Y[order]
    result = run_quick(rows, labels, cv=cv, group=groups, **FIXED)
    expected = cross_val_score(result.pipeline(), rows, labels, cv=cv, groups=groups)
    assert result.choice.score == pytest.approx(expected.mean(), abs=1e-12)
    assert result.choice.interval[0] < result.choice.score < result.choice.interval[1]


def test_the_usual_splits_given_as_cv_change_no_number():
    options = {"scaling": "column,none", "sweep": "1-2", "baselines": False}
    usual = run_quick(X, Y, folds=3, repeats=2, seed=4, **options)
    own = run_quick(X, Y, cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=2), seed=4, **options)
    assert own.choice == usual.choice
    assert own.comparisons.equals(usual.comparisons)


@pytest.mark.parametrize("metric", ["accuracy", "mae"])
def test_a_split_that_is_repeated_adds_weight_and_no_evidence(metric):
    folds = [Split(*pair) for pair in KFold(3).split(X)]
    held_out = HeldOut.of(folds * 2 + folds[:2] * 3, ROWS, None, METRICS[metric])
    weights = np.repeat([5, 5, 2], 50) / 600
    a, b = np.random.default_rng(0).random((2, 150)) < [[0.4], [0.3]]
    a, b, df = a.astype(float), b.astype(float), round(1 / (weights @ weights)) - 1
    if metric == "accuracy":
        gap, pulls = weights @ (a - b), weights * (a - b)
    else:
        gap, df = np.log(weights @ a / (weights @ b)), df / 2
        pulls = np.log((weights @ a - weights * a) / (weights @ b - weights * b)) - gap
    expected = 2 * stats.t.sf(abs(gap) / np.linalg.norm(pulls), df)
    p = paired_test(held_out, a[held_out.rows], b[held_out.rows])[1]
    assert p == pytest.approx(expected)


def test_positions_count_the_rows_that_are_left_out():
    gappy = IRIS.assign(sl=IRIS["sl"].mask(ROWS == 0))
    pairs = iter([(ROWS[ROWS % 5 > 0], ROWS[::5])])
    for cv in (pairs, PredefinedSplit(np.where(ROWS % 5, -1, 0))):
        result = run_quick(gappy, cv=cv, missing="drop", **FIXED)
        assert result.predictions["row"].tolist() == [*ROWS[5::5] + 1]


def test_own_splits_are_neither_blamed_nor_replaced():
    walk = np.random.default_rng(0).normal(size=(150, 4)).cumsum(axis=0)
    drifting = {"data": walk[:, :3], "y": walk[:, 3]}
    named = {"data": IRIS.assign(patient=[f"p{row // 5}" for row in ROWS]), "target": "species"}
    for code, table, cv in [
        ("drift", drifting, TimeSeriesSplit(3)),
        ("repeated-id", named, PredefinedSplit(ROWS // 5 % 3)),
    ]:
        assert code in notes_of(run_quick(**table, as_is=True, **FIXED))
        assert code not in notes_of(run_quick(**table, cv=cv, **FIXED))


@pytest.mark.usefixtures("no_figures")
def test_saved_files_say_that_the_splits_were_your_own(iris_csv, tmp_path):
    folder, cv = tmp_path / "out", ShuffleSplit(3, test_size=0.2, random_state=0)
    result = run_quick(iris_csv, cv=cv, out=folder, **FIXED)
    loaded, rows = pcabench.load(folder), len({row for _, test in cv.split(X) for row in test})
    assert loaded.choice == result.choice
    assert f"on 3 splits of your own, holding out {rows} of the rows" in one_line(str(loaded))
    score = runpy.run_path(folder / "pipeline.py")["score"]
    assert score(IRIS, cv.split(X)) == pytest.approx(result.choice.score)

    experiment = folder / "experiment.toml"
    rerun = cli("run", experiment)
    assert (rerun.exit_code, "your own splits" in rerun.stderr) == (2, True)
    assert "cv=..." in experiment.read_text()
    assert run_quick(experiment, cv=cv).choice == result.choice
    assert run_quick(experiment, folds=3).to_dict()["evaluation"]["splits"] == 9
