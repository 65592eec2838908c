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
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import IRIS, QUICK, ROOT, X, Y, cli, notes_of
from threadpoolctl import threadpool_info

import pcabench

SMALL = {"scaling": "column", "components": 2, "baselines": False, **QUICK}


def test_the_api_takes_a_path_a_frame_or_arrays(iris_csv):
    inputs = [
        (iris_csv,),
        (IRIS,),
        (X, Y),
        (X.tolist(), list(Y)),
        (IRIS.iloc[:, :4], IRIS["species"]),
    ]
    results = [
        pcabench.run(*each, scaling=["column"], sweep=range(1, 4), baselines=False, **QUICK)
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
    pcabench.run("iris", out=tmp_path, cache=tmp_path / "cache", jobs=2, **QUICK)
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
    ],
)
def test_the_api_refuses_bad_input(arguments, options, message):
    with pytest.raises(pcabench.InputError, match=message):
        pcabench.run(*arguments, **options)


def test_the_new_tables_agree_with_the_choice():
    result = pcabench.run(IRIS, target="pw", scaling="column", fail_over=0.01, **QUICK)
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
    result = pcabench.run(X, Y, model=model, sweep=2, **SMALL)
    assert list(result.candidates["model"].unique()) == names


@pytest.mark.usefixtures("no_figures")
def test_your_own_estimator_predicts_but_is_not_saved(iris_csv, tmp_path):
    folder, own = tmp_path / "out", SVC(kernel="sigmoid")
    pcabench.run(iris_csv, out=folder, **SMALL)
    result = pcabench.run(iris_csv, model=own, out=folder, **SMALL)
    expected = result.pipeline().fit(X, Y).predict(X).tolist()
    assert result.pipeline()[-1].kernel == "sigmoid"
    assert result.model.predict(IRIS)["prediction"].tolist() == expected
    assert pickle.loads(pickle.dumps(result)).model.predict(IRIS)["prediction"].tolist() == expected
    assert not hasattr(own, "support_")

    assert "not saved" in notes_of(result)["own-estimator"]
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
    model = pcabench.run(X, Y, **SMALL).model
    table = model.predict([[5, 3, 1.5, -1], [5, 3, 1.5, 0.2]], na=-1)
    assert table["prediction"].isna().tolist() == [True, False]
    assert "Could not score 1 of 2 rows" in " ".join(table.attrs["notes"])
    with pytest.raises(pcabench.InputError, match="Unknown option 'scaling'"):
        model.predict(X, scaling="row")
