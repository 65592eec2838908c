"""pipeline.py and Result.pipeline(), against plain scikit-learn."""

import builtins
import importlib
import pickle
import runpy
import subprocess
import symtable
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from support import IRIS, QUICK, ROOT, run_quick

from pcabench.store.script import SourceWriter

pytestmark = pytest.mark.usefixtures("no_report")

NOISY = IRIS.copy()
NOISY.iloc[:, :4] += np.random.default_rng(0).uniform(0, 1.5, (150, 4))


def exported(folder, *data, **options):
    result = run_quick(*data, out=folder, **{"scaling": "column", "baselines": False} | options)
    return result, runpy.run_path(folder / "pipeline.py")


TUNED = {"whiten": False, "gamma": 5, "C": 3, "missing": "impute"}


@pytest.mark.parametrize(
    ("scaling", "options"),
    [("none", {}), ("column", {}), ("column", TUNED), ("row", TUNED), ("l2", {}), ("snv", TUNED)],
)
def test_pipeline_py_predicts_as_the_choice_did(scaling, options, tmp_path):
    table = IRIS.copy()
    table.loc[:3, "sw"] = np.nan if options else 3.0
    train, test = table[::4], table[1::2]
    result = run_quick(train, test=test, scaling=scaling, out=tmp_path, **options)
    assert "import pcabench" not in (source := (tmp_path / "pipeline.py").read_text())
    assert "from pcabench" not in source
    script = runpy.run_path(tmp_path / "pipeline.py")
    for pipeline in (script["pipeline"], pickle.loads(pickle.dumps(result.pipeline()))):
        pipeline.fit(train[script["FEATURES"]], train[script["TARGET"]])
        predicted = pipeline.predict(test[script["FEATURES"]])
        assert (
            confusion_matrix(test["species"], predicted).tolist()
            == result.confusion.to_numpy().tolist()
        )


def test_the_digits_pipeline_runs_on_its_own(digits, digits_folder):
    program = (
        "import sys; sys.modules['pcabench'] = None; import numpy; from pipeline import pipeline;"
        "a, b = (numpy.loadtxt(path, delimiter=',') for path in sys.argv[1:]);"
        "print(pipeline.fit(a[:, :64], a[:, 64]).score(b[:, :64], b[:, 64]))"
    )
    files = [ROOT / "data/optdigits.tra", ROOT / "data/optdigits.tes"]
    score = subprocess.check_output(
        [sys.executable, "-B", "-c", program, *files], cwd=digits_folder
    )
    assert float(score) == pytest.approx(digits["choice"]["accuracy"])


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3, "folds": 4, "repeats": 2},
        {"metric": "balanced", "model": "lda", **QUICK},
        {"group": "plot", "model": "knn", "folds": 3, "repeats": 2},
        {"group": "plot", "folds": "loo", "model": "logistic", "whiten": False},
        {"target": "pw", "scaling": "log+pareto+top:2", "folds": 4, "repeats": 2},
        {"target": "pw", "metric": "mae", "group": "plot", "model": "knn", **QUICK},
        {"target": "pw", "scaling": "smooth:3+smooth:3", "folds": "loo"},
    ],
    ids=str,
)
def test_the_script_gives_the_reported_score(options, tmp_path):
    table = NOISY.assign(plot=np.arange(150) % 9)[:: 5 if options["folds"] == "loo" else 1][:-7]
    features = ["sl", "sw", "pl"]
    result, script = exported(tmp_path, table, features=features, **{"target": "species"} | options)
    assert script["score"](table) == pytest.approx(result.choice.score, rel=1e-9)
    assert "leaves out" not in script["__doc__"]


def test_a_test_file_and_a_holdout_give_the_reported_score_too(tmp_path):
    result, script = exported(tmp_path, NOISY[::2], test=NOISY[1::2], target="pw")
    assert script["score"](NOISY[::2], NOISY[1::2]) == pytest.approx(result.choice.score)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(10_001, 3)), columns=[*"abc"])
    result, script = exported(tmp_path, table, target="c", force=True)
    assert result.to_dict()["evaluation"]["method"] == "holdout"
    assert script["score"](table) == pytest.approx(result.choice.score)


@pytest.mark.parametrize("missing", ["impute", "drop"])
def test_a_code_for_missing_values_becomes_a_gap(missing, saved, tmp_path):
    table = NOISY.copy()
    table.loc[::9, "pl"], table.loc[5, "species"] = -999, "unknown"
    path = saved(table.to_csv(index=False))
    result, script = exported(tmp_path / "out", path, na="-999,unknown", missing=missing, **QUICK)
    assert script["score"](pd.read_csv(path)) == pytest.approx(result.choice.score)
    if missing == "impute":
        fitted = script["pipeline"].fit(table.iloc[:, :4].drop(5), table["species"].drop(5))
        expected = result.model.predict(path)["prediction"].tolist()
        assert fitted.predict(table.iloc[:, :4]).tolist() == expected


@pytest.mark.parametrize("scaling", ["none", "row", "range", "pareto", "log1p+robust"])
def test_tiny_values_give_the_reported_score(scaling, tmp_path):
    table = NOISY.copy()
    table.iloc[:, :4] *= 1e-40
    result, script = exported(tmp_path, table, scaling=scaling, components=3, **QUICK)
    assert script["score"](table) == pytest.approx(result.choice.score)


def test_classes_that_are_fractions_give_the_reported_score(tmp_path):
    table = NOISY.assign(species=np.repeat([0.5, 1.5, 2.5], 50))
    result, script = exported(tmp_path, table, target="species", **QUICK)
    assert script["score"](table) == pytest.approx(result.choice.score)
    assert "astype(str)" in script["__doc__"]


def test_without_a_target_it_gives_the_scores_that_pcabench_shows(tmp_path):
    result, script = exported(tmp_path, IRIS, classify=False, components=2)
    scores = script["pipeline"].fit_transform(IRIS[script["FEATURES"]])
    np.testing.assert_allclose(scores, result.scores[["PC1", "PC2"]], atol=1e-9)
    assert "Not whitened" in script["__doc__"]


def test_the_steps_keep_their_names_and_another_process_unpickles_them():
    options = {"scaling": "snv", "missing": "impute", "baselines": False, **QUICK}
    assert list(run_quick(IRIS, **options).pipeline().named_steps) == [
        "impute",
        "scale",
        "pca",
        "svc",
    ]
    stored = pickle.dumps(run_quick(IRIS, na=-1, **options).pipeline()["gaps"].func)
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([[-1, 2]], [-1]))"
    assert b"nan" in subprocess.check_output([sys.executable, "-c", program], input=stored)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (IRIS.to_csv(index=False, sep=";", decimal=","), {}, "commas as decimal marks"),
        (IRIS.to_csv(index=False, header=False), {}, "give them those names"),
        (IRIS.to_csv(index=False), {"max_train_rows": 60}, "sample of at most 60 rows"),
        (IRIS.to_csv(index=False), {"encoding": "ascii"}, "with --encoding"),
        (IRIS.rename(columns={"sw": "sl"}).to_csv(index=False), {}, "repeats the column name"),
        (
            IRIS.assign(pw=IRIS["pw"].map("{} cm".format)).to_csv(index=False),
            {},
            "without their unit",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_it_leaves_out_is_at_its_top(text, options, words, saved, tmp_path):
    _, script = exported(tmp_path / "out", saved(text), **options, **QUICK)
    assert words in " ".join(script["__doc__"].split())


@pytest.mark.usefixtures("no_report")
def test_a_note_that_changes_no_data_is_no_caveat(tmp_path):
    result = run_quick(IRIS, C="0.1,1000", sweep=2, out=tmp_path)
    assert "outliers" in {note.code for note in result.notes}
    assert "What this file leaves out" not in (tmp_path / "pipeline.py").read_text()


@pytest.mark.usefixtures("no_report")
def test_a_name_that_a_note_quotes_stays_inside_the_docstring(saved, tmp_path):
    name = '"""+str(1/0)+"""\\N'
    table = IRIS.set_axis([name, name, "pl", "pw", "species"], axis=1)
    _, script = exported(tmp_path / "out", saved(table), **QUICK)
    assert name in script["__doc__"]


def globals_used(scope):
    used = {each.get_name() for each in scope.get_symbols() if each.is_global()}
    return used.union(*map(globals_used, scope.get_children()))


@pytest.mark.parametrize("module", ["pcabench.steps.estimators", "pcabench.pca.estimators"])
def test_a_copied_estimator_comes_with_every_name_that_it_uses(module):
    members = vars(importlib.import_module(module)).items()
    own = [name for name, each in members if getattr(each, "__module__", "") == module]
    assert own
    for name in own:
        (writer := SourceWriter()).named(f"{module}.{name}")
        source = "\n".join([*writer.imports, *writer.definitions.values()])
        exec(source, defined := dict(vars(builtins)))
        assert globals_used(symtable.symtable(source, name, "exec")) <= defined.keys(), name
