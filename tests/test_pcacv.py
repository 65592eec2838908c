"""PCACV, the scikit-learn transformer."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import IRIS, X, Y, notes_of, patients

import pcabench
from pcabench import PCACV
from pcabench.api import Options
from pcabench.settings.data import Reading
from pcabench.settings.experiment import names_in
from pcabench.settings.study import Execution, Output

pytestmark = pytest.mark.usefixtures("few_trees")
QUICK = {"scaling": "none", "sweep": 2, "folds": 2, "repeats": 1, "baselines": False, "jobs": 1}
QUICK |= {"model": "knn"}
# These say what a table's rows and columns are for, which X, y and groups have settled.
ROLES = {"target", "classify", "group", "id", "color", "ignore", "features", "categories"}
ROLES |= {"keep_labels", "image", "labels", "test", "exclude", "where"}


def test_it_passes_the_checks_of_scikit_learn():
    checks = check_estimator(
        PCACV(**QUICK | {"sweep": None, "model": "knn", "neighbors": 1}), on_skip=None
    )
    assert [each["status"] for each in checks].count("passed") > 40


def test_it_takes_every_option_that_decides_numbers():
    deciding = set(Options.__annotations__) - {*names_in(Reading, Output, Execution), *ROLES}
    assert set(PCACV().get_params()) == deciding - {
        "seed",
        "no_target",
        "time",
        "validate",
        "levels",
        "categorical",
        "pivot",
        "max_rows",
    } | {
        "cv",
        "random_state",
        "jobs",
    }


def test_only_pcacv_imports_scikit_learn():
    script = "import sys, pcabench; pcabench.run; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("y", [Y, np.sin(np.arange(150)) + X[:, 2]])
def test_it_chooses_as_run_does(y):
    options = {"sweep": "1-3", "cv": GroupKFold(2), "baselines": False}
    groups = np.arange(150) % 11
    fitted = PCACV(random_state=3, **options).fit(X, y, groups)
    result = pcabench.run(X, y, group=groups, seed=3, **options)
    assert fitted.result_.choice == result.choice
    np.testing.assert_allclose(fitted.transform(X), result.scores.filter(like="PC"), atol=1e-12)


@pytest.mark.parametrize("whiten", [None, False, True])
def test_it_agrees_with_pca(whiten):
    ours = PCACV(scaling="none", components=2, whiten=whiten).fit(X[::2])
    theirs = PCA(2, whiten=bool(whiten)).fit(X[::2])
    scores = theirs.transform(X)
    assert ours.n_components_ == 2
    np.testing.assert_allclose(ours.components_, theirs.components_)
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    np.testing.assert_allclose(ours.transform(X), scores)
    np.testing.assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))


def test_the_components_of_pls_rebuild_rows_as_its_own_do():
    rows, y = X[:, :3], X[:, 3]
    ours = PCACV(**QUICK | {"model": "pls", "scaling": "standard"}).fit(rows, y)
    theirs = PLSRegression(2).fit(rows, y)
    np.testing.assert_allclose(np.abs(ours.transform(rows)), np.abs(theirs.transform(rows)))
    rebuilt = theirs.inverse_transform(theirs.transform(rows))
    np.testing.assert_allclose(ours.inverse_transform(ours.transform(rows)), rebuilt)


def test_a_scaling_that_cannot_be_undone_has_no_inverse():
    fitted = PCACV(scaling="log+top:3", components=2).fit(X)
    assert fitted.components_.shape == (2, 4)
    assert not hasattr(fitted, "inverse_transform")
    with pytest.raises(ValueError, match=r"X\[1\] holds a value"):
        fitted.transform([X[0], -X[1]])


def test_it_guesses_nothing():
    table = pd.DataFrame({"id": range(150), "class": np.arange(150) % 3, "1": X[:, 0]})
    labels = np.repeat(["NA", "", "None"], 50)
    for y in (None, labels):
        data = PCACV(**QUICK).fit(table, y).result_.to_dict()["data"]
        assert (data["rows"], data["feature_names"]) == (150, ["id", "class", "1"])
    assert data["class_names"] == ["(empty)", "NA", "None"]
    for task, expected in [(None, "classify"), ("regress", "regress")]:
        result = PCACV(task=task, **QUICK).fit(X, np.arange(150) % 25).result_
        assert result.to_dict()["evaluation"]["task"] == expected
        assert ("task-guessed" in notes_of(result)) == (task is None)


def test_gaps_are_filled_unless_they_are_an_error():
    gappy = np.where(np.arange(600).reshape(150, 4) == 5, np.nan, X)
    filled = np.where(np.isnan(gappy), np.nanmedian(gappy, axis=0), gappy)
    scores = PCACV(**QUICK).fit_transform(gappy, Y)
    np.testing.assert_allclose(scores, PCACV(**QUICK).fit_transform(filled, Y))


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"missing": "drop"}, (X,), "drops no rows"),
        ({"missing": "error"}, (np.where(X == 5, np.nan, X),), "NaN"),
        ({"components": 0.9}, (X,), 'criterion="variance"'),
        ({"criterion": "best"}, (X,), "needs y"),
        ({}, (X * 1e200,), "too extreme"),
        ({"task": "classify"}, (X, np.arange(150)), "not a class label"),
        ({}, (X, np.ones(150)), "only one class"),
        ({}, (X, Y, [1, 2]), "inconsistent numbers"),
    ],
)
def test_it_refuses_bad_input(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        PCACV(**options).fit(*arguments)


def test_it_works_in_a_search_with_frames_and_pickles():
    table = IRIS.iloc[:, :4].set_axis(range(150, 0, -1))
    pipeline = make_pipeline(PCACV(**QUICK), LogisticRegression()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"pcacv__sweep": [1, 3]}, cv=2).fit(table, Y)
    plain = [cross_val_score(make_pipeline(PCA(k), pipeline[1]), X, Y, cv=2).mean() for k in (1, 3)]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], plain)
    scores = pickle.loads(pickle.dumps(search.best_estimator_))[0].transform(table)
    assert list(scores) == ["pcacv0", "pcacv1", "pcacv2"]
    assert scores.index.equals(table.index)


@pytest.mark.usefixtures("no_figures")
def test_its_result_saves_and_reruns(tmp_path):
    fitted = PCACV(**QUICK).fit(IRIS.iloc[:, :4], Y)
    fitted.result_.save(tmp_path)
    assert pcabench.run(tmp_path / "experiment.toml").choice == fitted.result_.choice
    scores = pcabench.load_model(tmp_path).transform(IRIS.iloc[:, ::-1]).filter(like="PC")
    np.testing.assert_allclose(scores, fitted.transform(IRIS.iloc[:, :4]))


@pytest.mark.parametrize("rotate", ["varimax", "promax"])
def test_its_scores_and_attributes_follow_a_rotation(rotate):
    table = np.random.default_rng(0).normal(size=(80, 3)).repeat(2, axis=1) * np.arange(1, 7)
    table += np.random.default_rng(1).normal(0, 0.3, table.shape)
    plain, turned = (
        PCACV(scaling="none", components=3, rotate=r).fit(table) for r in (None, rotate)
    )
    scores = turned.transform(table)
    np.testing.assert_allclose(scores, turned.result_.scores[["PC1", "PC2", "PC3"]], atol=1e-9)
    np.testing.assert_allclose(scores, (table - table.mean(0)) @ turned.components_.T, atol=1e-9)
    np.testing.assert_allclose(scores.var(axis=0, ddof=1), turned.explained_variance_)
    rebuilt = plain.inverse_transform(plain.transform(table))
    np.testing.assert_allclose(turned.inverse_transform(scores), rebuilt, atol=1e-9)


def test_a_pickle_carries_neither_the_rows_nor_the_study():
    rows = np.random.default_rng(0).normal(size=(2000, 4))
    fitted = PCACV(**QUICK | {"model": "lda"}).fit(rows, rows[:, 0] > 0)
    pickled = pickle.dumps(fitted)
    assert len(pickled) < 5000
    assert not any(value.tobytes() in pickled for value in rows[:50].ravel())
    np.testing.assert_array_equal(pickle.loads(pickled).transform(rows), fitted.transform(rows))
    assert (hasattr(fitted, "result_"), hasattr(pickle.loads(pickled), "result_")) == (True, False)


def test_it_takes_a_frame_with_text_and_gaps():
    table, new = patients().iloc[:, :5], patients(seed=1).iloc[:, :5]
    fitted = PCACV(**QUICK | {"components": 3, "sweep": 3, "scaling": "column"}).fit(
        table.set_axis(range(300, 0, -2)), patients()["ill"]
    )
    sample = FunctionTransformer(lambda cells: cells * np.sqrt(149 / 150))
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), sample)
    encoder = make_column_transformer((numbers, [0, 1, 2]), (OneHotEncoder(), [3, 4]))
    plain = make_pipeline(encoder, PCA(3)).fit(table)
    new.loc[:5, "dose"] = np.nan
    for each in (fitted, pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_allclose(each.transform(new), plain.transform(new), atol=1e-9)
    blank, unseen = (fitted.transform(new[:1].assign(ward=each)) for each in (None, "south"))
    np.testing.assert_array_equal(blank, unseen)
    with pytest.raises(ValueError, match="ward"):
        fitted.transform(new.drop(columns="ward"))


@pytest.mark.parametrize("kind", [object, "category", "string"])
def test_a_frame_with_text_works_in_a_pipeline(kind):
    table, y = patients().iloc[:, :5].assign(smokes=np.arange(150) % 3 == 0), patients()["ill"]
    table = table.assign(sex=table["sex"].where(table.index % 9 > 0).astype(kind))
    ours = PCACV(**QUICK | {"scaling": "column", "sweep": 5, "model": "lda"})
    assert cross_val_score(make_pipeline(ours, LogisticRegression()), table, y, cv=2).mean() > 0.75


def test_where_no_pca_is_best_it_gives_every_component():
    table, y = patients().iloc[:, :5], patients()["days"]
    fitted = PCACV(folds=2, repeats=1).fit(table, y)
    assert fitted.result_.choice == pcabench.run(table, y, folds=2, repeats=1).choice
    assert (fitted.result_.choice.uses_pca, fitted.transform(table).shape) == (False, (150, 6))


def test_it_keeps_the_columns_and_cells_that_a_run_would_mend():
    labels = np.arange(150) // 50
    table = np.column_stack([np.where(np.arange(150) % 30, X[:, 0], -999), X[:, 1:], labels + 0.5])
    fitted = PCACV(components=2, **QUICK).fit(table, labels)
    warned = {note.code for note in fitted.result_.notes if note.level == "warning"}
    assert {"missing-code", "target-in-features"} <= warned
    np.testing.assert_allclose(fitted.transform(table), fitted.result_.scores[["PC1", "PC2"]])
