"""The forest as plain arrays, against scikit-learn's."""

import io
import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_predict
from support import IRIS, X, Y, cli, draw_only, patients

import pcabench
from pcabench.models.base import Resources
from pcabench.models.forest import Forest
from pcabench.store.model_npz import checksum

ONCE = {"folds": 2, "repeats": 1}


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(2, 40), st.integers(1, 4), st.sampled_from([1e-4, 1, 1e30]))
def test_the_arrays_answer_as_the_trees_do_even_on_a_threshold(seed, rows, classes, unit):
    random = np.random.default_rng(seed)
    points, labels = random.integers(4, size=(rows, 3)) * unit, random.integers(classes, size=rows)
    new, params = random.integers(-2, 9, (600, 3)) / 2 * unit, {"seed": seed, "n_estimators": 4}
    for task, response, plain, method in [
        ("classify", "labels", RandomForestClassifier, "predict"),
        ("classify", "probabilities", RandomForestClassifier, "predict_proba"),
        ("regress", "labels", RandomForestRegressor, "predict"),
    ]:
        model, resources = Forest(task), Resources("auto", 0, response=response)
        predict = model.predictor(model.fit(points, 2 * labels, params, resources), {}, resources)
        expected = getattr(plain(4, random_state=seed).fit(points, 2 * labels), method)(new)
        np.testing.assert_allclose(predict(new), expected, atol=1e-12)


@pytest.fixture(scope="module")
def flowers(tmp_path_factory):
    out = tmp_path_factory.mktemp("forest")
    with pytest.MonkeyPatch.context() as patch:
        draw_only(patch, "accuracy", "mse", "models")
        pcabench.run(IRIS, model="forest", scaling="none", seed=3, out=out, **ONCE)
    return out


def test_a_saved_forest_classifies_as_scikit_learn(flowers):
    new = IRIS.iloc[:, :4] + np.random.default_rng(0).normal(0, 0.5, X.shape).round(3)
    printed = cli("predict", flowers, "-", "--probabilities", stdin=new.to_csv(index=False)).stdout
    found = pd.read_csv(io.StringIO(printed))
    plain = RandomForestClassifier(random_state=3).fit(X, Y)
    np.testing.assert_allclose(found.filter(like="p_"), plain.predict_proba(new.to_numpy()))
    assert found["prediction"].tolist() == plain.predict(new.to_numpy()).tolist()
    result = pcabench.load(flowers)
    assert result.verdict.startswith("Use a random forest without PCA")
    script = runpy.run_path(flowers / "pipeline.py")
    assert script["score"](IRIS) == pytest.approx(result.choice.score)
    assert list(flowers.rglob("*.png"))


@pytest.mark.usefixtures("no_report")
def test_a_saved_forest_regresses_as_scikit_learn(tmp_path):
    rows, target = np.split(np.random.default_rng(0).normal(size=(80, 4)), [3], axis=1)
    target, plain = target[:, 0] + rows[:, 0] ** 2, RandomForestRegressor(random_state=0)
    result = pcabench.run(rows, target, model="forest", scaling="none", cv=KFold(2), out=tmp_path)
    errors = cross_val_predict(plain, rows, target, cv=KFold(2)) - target
    assert result.choice.score == pytest.approx(np.sqrt(np.mean(errors**2)))
    found = pcabench.load_model(tmp_path).predict(rows + 0.1)["prediction"]
    np.testing.assert_allclose(found, plain.fit(rows, target).predict(rows + 0.1))


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("k", [None, 2])
def test_a_forest_of_a_mixed_table_has_pca_only_where_k_is_typed(k, tmp_path, monkeypatch):
    spec = Forest.sklearn_spec
    monkeypatch.setattr(Forest, "sklearn_spec", lambda own, x: spec(own, {**x, "n_estimators": 5}))
    table, new = patients(60).drop(columns="days"), patients(seed=1)
    options = {"model": "forest", "components": k, "sweep": k, "out": tmp_path, **ONCE}
    assert pcabench.run(table, target="ill", **options).choice.uses_pca == bool(k)
    plain = runpy.run_path(tmp_path / "pipeline.py")["pipeline"].fit(table, table["ill"])
    found = pcabench.load_model(tmp_path).predict(new, probabilities=True)
    np.testing.assert_allclose(found.filter(like="p_"), plain.predict_proba(new))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("children", "itself"),
        ("children", 10**6),
        ("children", -(10**6)),
        ("roots", 10**6),
        ("columns", 4),
        ("columns", -1),
        ("classes", 3),
    ],
)
def test_a_damaged_tree_is_refused_on_opening(flowers, name, value, tmp_path):
    with np.load(flowers / "model.npz") as archive:
        arrays = {key: archive[key] for key in archive if key != "checksum"}
    # The last is far from the branch that a row of zeros takes.
    damaged = arrays[f"model.{name}"]
    damaged.flat[-1] = len(damaged) - 1 if value == "itself" else value
    np.savez(tmp_path / "model.npz", **arrays, checksum=np.array(checksum(arrays)))
    with pytest.raises(pcabench.InputError, match="not a whole pcabench model"):
        pcabench.load_model(tmp_path)
