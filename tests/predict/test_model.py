"""A saved model answers as plain scikit-learn does, for every registered step and model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsRegressor
from support import IRIS, QUICK, run_quick

import pcabench
from pcabench.models import MODELS
from pcabench.steps import STEPS

pytestmark = pytest.mark.usefixtures("no_report", "few_trees")

_RANDOM = np.random.default_rng(0)
_PEAKS = _RANDOM.uniform(1, 3, (120, 3))
CURVES = _PEAKS @ _RANDOM.uniform(0.5, 2, (3, 12)) + _RANDOM.uniform(0, 0.2, (120, 12))
TARGETS = {"regress": _PEAKS[:, 0] * 3, "classify": np.array([*"abc"])[_PEAKS.argmax(axis=1)]}
TRAIN, NEW = CURVES[:80], CURVES[80:]
SMALL = {"components": 3, "sweep": 3, "baselines": False, **QUICK}


@pytest.mark.parametrize(
    ("model", "whiten"),
    [(m, x) for m in MODELS for x in (True, False) if x or m.name in ("svc", "knn", "ridge")],
    ids=lambda m: f"{m.task}-{m.name}" if m in MODELS else None,
)
def test_every_model_is_saved_and_predicts_as_its_pipeline(model, whiten, tmp_path):
    y = TARGETS[model.task][:80]
    options = {"model": model.name, "whiten": whiten, "scaling": "column", **SMALL}
    result = run_quick(TRAIN, y, out=tmp_path, **options)
    table = pcabench.load_model(tmp_path / "model.npz").predict(NEW)
    expected = result.pipeline().fit(TRAIN, y).predict(NEW).tolist()
    if model.task == "regress":
        # Each SVR stops within the solver's tolerance.
        expected = pytest.approx(expected, rel=5e-3 if model.name == "svr" else 1e-9)
    assert table["prediction"].tolist() == expected
    pd.testing.assert_frame_equal(table, result.model.predict(NEW))
    pd.testing.assert_frame_equal(table, pcabench.load(tmp_path).model.predict(NEW))


@pytest.mark.parametrize("name", ["none", *STEPS, "row:1e6+log1p+top:6+pareto"])
def test_every_step_is_saved_and_transforms_as_its_pipeline(name, tmp_path):
    scaling = name + ":5" * bool(name in STEPS and STEPS[name].argument_name)
    train, new = TRAIN.copy(), NEW.copy()
    train[3, 2] = new[0, 5] = np.nan
    options = {"scaling": scaling, "missing": "impute", "components": 2, "classify": False}
    result = run_quick(train, out=tmp_path, **options)
    table = pcabench.load_model(tmp_path).transform(new)
    expected = result.pipeline().fit(train).transform(new)
    assert list(table) == ["row", "PC1", "PC2", "t2", "q", "outlier"]
    np.testing.assert_allclose(table[["PC1", "PC2"]], expected, atol=1e-9)


def test_t2_and_q_are_as_defined_and_flag_by_the_results_limits():
    result = run_quick(TRAIN, classify=False, scaling="none", components=3)
    new = NEW.copy()
    new[0, 4] += 5
    new[1] *= 4
    table, pca = result.model.transform(new), PCA(3).fit(TRAIN)
    scores, limits = pca.transform(new), result.to_dict()["outliers"]
    t2 = (scores**2 / pca.explained_variance_).sum(axis=1)
    q = ((new - pca.inverse_transform(scores)) ** 2).sum(axis=1)
    np.testing.assert_allclose(table[["t2", "q"]], np.column_stack([t2, q]))
    flagged = (t2 > limits["t2_limit"]) | (q > limits["q_limit"])
    assert table["outlier"].tolist() == flagged.tolist()
    assert flagged[:2].all()
    assert flagged.sum() <= 3


def test_a_tiny_table_flags_nothing():
    model = run_quick(TRAIN[:5], classify=False, scaling="none", components=1).model
    assert not model.transform(NEW * 100)["outlier"].any()


@pytest.mark.parametrize(("scaling", "cell"), [("log", 0), ("log1p", -3), ("top:3", np.nan)])
def test_a_row_that_cannot_be_scored_is_empty_and_harms_no_other(scaling, cell):
    options = {"scaling": scaling, "missing": "drop", **SMALL}
    model = run_quick(TRAIN, TARGETS["classify"][:80], **options).model
    new = NEW[:14].copy()
    new[np.arange(12), np.arange(12)] = cell
    table = model.predict(new)
    assert table.drop(columns="row")[:12].isna().all(axis=None)
    assert table["prediction"][12:].tolist() == model.predict(NEW[12:14])["prediction"].tolist()
    assert model.predict(new[:1])["prediction"].isna().all()
    assert "Could not score 12 of 14 rows" in " ".join(table.attrs["notes"])


def test_blocks_do_not_change_an_answer():
    model = run_quick(IRIS, scaling="column", model="lda", **SMALL).model
    table, once = model.predict(pd.concat([IRIS] * 250)), model.predict(IRIS)
    assert table["prediction"].tolist() == once["prediction"].tolist() * 250
    np.testing.assert_allclose(table["q"], np.tile(once["q"], 250))


def test_a_slow_model_trains_on_a_sample_and_a_fast_one_on_all():
    y, options = TARGETS["regress"][:80], {"scaling": "none", "max_train_rows": 30, **SMALL}
    for model in ("knn", KNeighborsRegressor(1)):
        slow = run_quick(TRAIN, y, model=model, neighbors=1, **options)
        assert (slow.model.predict(TRAIN)["prediction"] == y).sum() == 30
    fast = run_quick(TRAIN, y, **options)
    expected = fast.pipeline().fit(TRAIN, y).predict(NEW)
    np.testing.assert_allclose(fast.model.predict(NEW)["prediction"], expected)
