"""Loadings, communalities, each feature's KMO, and --rotate."""

import io
import json
import re
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.optimize import minimize
from support import QUICK, cli, notes_of, one_line, run_quick, survey

import pcabench
from pcabench.pca.rotation import rotation_matrix
from pcabench.store.frames import correlations_frame
from pcabench.store.result_json import read_record

SURVEY = survey(120)
ALONE = {"classify": False, "scaling": "column", "components": 3}
PCS = ["PC1", "PC2", "PC3"]


def correlations(a, b):
    return np.corrcoef(a, b, rowvar=False)[: a.shape[1], a.shape[1] :]


def arranged(loadings):
    loadings = loadings * np.sign(loadings[np.abs(loadings).argmax(axis=0), range(3)])
    return loadings[:, np.argsort(-np.square(loadings).sum(axis=0))]


def searched_varimax(loadings):
    """Kaiser's criterion, by a general optimiser."""

    def turned(angles):
        return loadings @ expm(np.cross(np.eye(3), angles))

    def loss(angles):
        squares = np.square(turned(angles))
        return -(squares / squares.sum(axis=1, keepdims=True)).var(axis=0).sum()

    return arranged(turned(minimize(loss, [0.1, 0.2, 0.3], tol=1e-12).x))


@pytest.mark.parametrize("scaling", ["column", "none", "top:9+pareto"])
def test_loadings_and_rotations_meet_their_definitions(scaling):
    table = (SURVEY * np.linspace(1, 2, 12)).assign(same=0.1)
    used = table.columns.isin(table.var().nlargest(9 if "top" in scaling else 12).index)
    plain, varimax, promax = (
        run_quick(table, **ALONE | {"scaling": scaling}, rotate=each)
        for each in (None, "varimax", "promax")
    )
    columns, found = table.loc[:, used], plain.to_dict()["loadings"]
    expected = correlations(columns, plain.scores[PCS])
    np.testing.assert_allclose(np.array(found["correlations"])[used], expected, atol=1e-10)
    assert not np.array(found["correlations"])[~used].any()
    kept = np.array(found["communalities"], float)
    np.testing.assert_allclose(kept[used], np.square(expected).sum(axis=1))
    assert np.isnan(kept[~used]).all()

    simple = searched_varimax(expected)
    slant = np.linalg.solve(simple.T @ simple, simple.T @ (simple * np.abs(simple) ** 3))
    pattern = arranged(simple @ slant * np.sqrt(np.diag(np.linalg.inv(slant.T @ slant))))
    for result, wanted in ((varimax, simple), (promax, pattern)):
        found, scores = result.to_dict()["loadings"], result.scores[PCS]
        np.testing.assert_allclose(np.array(found["rotated"])[used], wanted, atol=1e-5)
        between = found["component_correlations"]
        np.testing.assert_allclose(scores.corr(), between, atol=1e-10)
        np.testing.assert_allclose(correlations(columns, scores), wanted @ between, atol=1e-5)
        pd.testing.assert_frame_equal(result.scores[["t2", "q"]], plain.scores[["t2", "q"]])
        pd.testing.assert_frame_equal(result.loadings, plain.loadings)
        np.testing.assert_allclose(result.model.transform(table)[PCS], scores, atol=1e-10)
        np.testing.assert_allclose(result.pipeline().fit_transform(table), scores, atol=1e-7)
    shares = varimax.to_dict()["loadings"]["shares"]
    assert sum(shares) == pytest.approx(plain.choice.cumulative_variance)


@pytest.mark.parametrize("angle", [0, 0.3, np.pi / 4])
def test_varimax_finds_two_clean_clusters_from_any_start(angle):
    simple = np.array([[0.9, 0], [0.8, 0], [0, 0.7], [0, 0.6]])
    mixed = simple @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    matrix, settled = rotation_matrix(mixed, "varimax")
    np.testing.assert_allclose(mixed @ matrix, simple, atol=1e-8)
    assert settled


def test_each_features_kmo_is_that_of_its_partial_correlations():
    def partial(a, b):
        others = SURVEY.drop(columns=[a, b]).assign(one=1).to_numpy(float)
        pair = SURVEY[[a, b]].to_numpy()
        return np.corrcoef((pair - others @ np.linalg.lstsq(others, pair, None)[0]).T)[0, 1]

    shared = np.square(SURVEY.corr()["calm2"].drop("calm2")).sum()
    unique = sum(partial("calm2", other) ** 2 for other in SURVEY if other != "calm2")
    table = pd.concat([pd.Series(7, SURVEY.index, name="same"), SURVEY], axis=1)
    found = run_quick(table, as_is=True, **ALONE).to_dict()["adequacy"]["kmo_by_feature"]
    assert (found[0], found[2]) == (None, pytest.approx(shared / (shared + unique)))


@pytest.mark.parametrize("model", ["linear", "knn", "pls"])
def test_a_rotation_changes_no_prediction(model):
    table = SURVEY.assign(y=SURVEY.sum(axis=1) + np.sin(np.arange(120)))
    options = {"target": "y", "scaling": "column", "components": 3, "sweep": 3, "baselines": False}
    plain, rotated = (
        run_quick(table, **options, **QUICK, model=model, rotate=each) for each in (None, "promax")
    )
    pd.testing.assert_frame_equal(rotated.model.predict(table), plain.model.predict(table))
    old, new = plain.to_dict(), rotated.to_dict()
    assert all(old[key] == new[key] for key in ("choice", "held_out", "coefficients", "outliers"))
    structure = np.array(new["loadings"]["rotated"]) @ new["loadings"]["component_correlations"]
    scores = rotated.model.transform(table)[PCS]
    np.testing.assert_allclose(correlations(SURVEY, scores), structure, atol=1e-10)


@pytest.mark.usefixtures("no_figures")
def test_the_saved_files_follow_the_rotation(saved, tmp_path):
    table = SURVEY.assign(site=["a", "b", "c"] * 40, same=1)
    path, folder = saved(table), tmp_path / "out"
    result = run_quick(path, **ALONE, rotate="promax", categories="encode")
    result.save(folder)
    scores = pd.read_csv(folder / "scores.csv")[PCS]
    moved = pd.read_csv(io.StringIO(cli("transform", folder, path).stdout))
    np.testing.assert_allclose(moved[PCS], scores, atol=1e-10)
    script = runpy.run_path(folder / "pipeline.py")
    placed = script["pipeline"].fit_transform(table[script["FEATURES"]])
    np.testing.assert_allclose(placed, scores, atol=1e-7)
    assert str(pcabench.load(folder)) == str(result)
    frame, stored = correlations_frame(read_record(folder / "result.json")), result.to_dict()
    assert frame.loc["calm1", PCS].tolist() == stored["loadings"]["rotated"][0]
    assert frame.loc["same"].isna().all()

    stored["loadings"]["shares"].pop()
    assert "`loadings` does not fit" in cli("report", saved(json.dumps(stored), "r.json")).stderr


def test_one_component_is_not_rotated():
    with pytest.raises(pcabench.InputError, match="One component cannot be rotated"):
        run_quick(SURVEY, classify=False, components=1, rotate="varimax")
    result = run_quick(SURVEY.iloc[:, :4], classify=False, scaling="column", rotate="varimax")
    assert "--components 2 or more" in notes_of(result)["option-unused"]
    assert result.to_dict()["loadings"]["rotation"] is None


def test_a_rotation_prints_each_item_under_its_trait():
    text = str(run_quick(SURVEY, **ALONE, rotate="promax"))
    lines = re.findall(r"^([a-z]+)(\d)( +-?)\d\.\d\d +\d\.\d\d +\d\.\d\d$", text, re.MULTILINE)
    assert len(lines) == 12
    for trait in (lines[:4], lines[4:8], lines[8:]):
        assert len({(name, len(name + gap)) for name, _, gap in trait}) == 1
    assert "Correlations between the components" in text


def test_a_wide_table_shows_a_lone_negative_driver_and_no_dropped_feature():
    random = np.random.default_rng(0)
    table = random.normal(0, 0.2, (40, 400))
    table[:, :151] += random.normal(size=(40, 1)) * np.append(np.ones(150), -0.45)
    table[:, 300:] /= 100
    text = str(run_quick(table, classify=False, scaling="top:300", components=2, loadings=True))
    assert "column 151 (-)" in one_line(text)
    assert re.search(r"^column 151 +-0\.\d\d", text, re.MULTILINE)
    assert max(map(int, re.findall(r"column (\d+)", text.partition("Eigenvalues")[2]))) <= 300
    assert "Left out 100 features" in one_line(text)


def test_oblimin_equals_gparotations():
    """The figures are from R's GPArotation 2026.8.2, with its second component turned round."""
    pattern = [
        [0.84171, 0.04938, -0.01455],
        [-0.82104, -0.01582, -0.00927],
        [0.07847, 0.87048, -0.05711],
        [0.00909, -0.76934, -0.04401],
        [0.08144, -0.18641, 0.79572],
        [0.07134, -0.10073, -0.79652],
    ]
    between = [[1, 0.26032, 0.23516], [0.26032, 1, 0.21950], [0.23516, 0.21950, 1]]
    result = run_quick(SURVEY, **ALONE, rotate="oblimin")
    found = np.array(result.to_dict()["loadings"]["rotated"])
    # R leaves them in the order that it found them in.
    np.testing.assert_allclose(found[np.ix_([0, 3, 4, 7, 8, 11], [1, 0, 2])], pattern, atol=2e-5)
    np.testing.assert_allclose(result.scores[["PC2", "PC1", "PC3"]].corr(), between, atol=2e-5)
