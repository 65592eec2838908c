"""Which components another sample would give again, and the rows that drive one."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from support import IRIS, QUICK, cli, draw_only, one_line, run_quick, survey

import pcabench
from pcabench.pca.rotation import rotation_matrix

pytestmark = pytest.mark.usefixtures("all_draws")
WINE = load_wine(as_frame=True).data


def planted(deviations, rows=200, columns=12, seed=0):
    """Components of just these deviations, in unit noise."""
    random = np.random.default_rng(seed)
    scores, axes = (
        np.linalg.qr(random.normal(size=(n, len(deviations))))[0] for n in (rows, columns)
    )
    return scores * np.sqrt(rows) * deviations @ axes.T + random.normal(size=(rows, columns))


def study(table, **options):
    return run_quick(table, **{"no_target": True, "scaling": "none"} | options)


def brute_force(table, k, scaling, rotation):
    """The congruences, shares and loadings of refits on resampled rows."""

    def fitted(rows):
        rows = scale(rows) if scaling == "column" else rows
        pca, spreads = PCA(k, svd_solver="full").fit(rows), rows.std(axis=0, ddof=1)[:, None]
        loadings = pca.components_.T * np.sqrt(pca.explained_variance_) / spreads
        loadings = loadings @ rotation_matrix(loadings, rotation, 1e-4)[0] if rotation else loadings
        vectors = loadings * spreads
        sizes = np.linalg.norm(vectors, axis=0)
        return vectors / sizes, sizes**2 / np.square(spreads).sum(), loadings

    ours, found = fitted(table)[0], []
    for rows in np.random.default_rng(1).integers(len(table), size=(150, len(table))):
        vectors, shares, loadings = fitted(table[rows])
        own = linear_sum_assignment(-np.abs(congruences := ours.T @ vectors))
        signed = congruences[own]
        found.append((np.abs(signed), shares[own[1]], loadings[:, own[1]] * np.sign(signed)))
    return map(np.array, zip(*found, strict=True))


@pytest.mark.parametrize(
    ("table", "k", "scaling", "rotation", "firm"),
    [
        (WINE.to_numpy(), 5, "column", None, 3),
        (survey(200).to_numpy(float), 3, "column", "varimax", 3),
        (planted([12, 7, 1], 60, 90), 3, "none", None, 2),
    ],
    ids=["wine", "rotated", "wide"],
)
def test_it_agrees_with_a_plain_bootstrap(table, k, scaling, rotation, firm):
    found = study(table, scaling=scaling, components=k, rotate=rotation).to_dict()["firmness"]
    congruences, shares, loadings = brute_force(table, k, scaling, rotation)
    least = np.quantile(congruences, 0.1, axis=0)
    assert found["firm"] == (least >= 0.9).tolist() == [at < firm for at in range(k)]
    assert found["congruence"][:firm] == pytest.approx(least[:firm], abs=0.03)
    for ours, draws in ((found["shares"], shares), (found["loadings"], loadings)):
        widths = np.ptp(np.quantile(draws, [0.025, 0.975], axis=0), axis=0)
        assert 0.85 < np.median((np.ptp(ours, axis=-1) / widths)[..., :firm]) < 1.45


@pytest.mark.parametrize("rotation", ["promax", "oblimin"])
def test_oblique_components_are_firm_until_there_are_too_many(rotation):
    right, more = (study(survey(), components=k, rotate=rotation) for k in (3, 5))
    assert "RC1 to RC3 are firm" in right.verdict
    assert not all(more.to_dict()["firmness"]["firm"])
    stored = right.to_dict()
    for name, estimate in (("shares", "shares"), ("loadings", "rotated")):
        ends = np.array(stored["firmness"][name])
        np.testing.assert_allclose(ends.mean(axis=-1), stored["loadings"][estimate], atol=1e-3)
        assert np.ptp(ends, axis=-1).max() < 0.45


@pytest.mark.parametrize("shape", [(200, 12), (40, 300), (3000, 8)])
def test_noise_has_no_firm_component(shape):
    result = study(np.random.default_rng(0).normal(size=shape), components=3)
    assert result.to_dict()["firmness"]["firm"] == [False] * 3
    assert result.to_dict()["firmness"]["driving_rows"] == [[]] * 3
    assert "No component is firm" in result.verdict


def test_tied_components_trade_places():
    result = study(planted([12, 5, 5]), components=3)
    assert "PC1 is firm (another sample would agree); PC2 and PC3 trade places." in result.verdict


def test_whole_groups_are_resampled():
    units = np.arange(15).repeat(20)
    table = np.random.default_rng(0).normal(size=(15, 12))[units] + planted([0.1], 300) / 10
    by_row, by_group = (
        study(table, components=2, group=each).to_dict()["firmness"] for each in (None, units)
    )
    assert np.ptp(by_group["shares"][0]) > 2 * np.ptp(by_row["shares"][0])
    assert by_group["firm"] == [False, False]
    assert study(table, components=2, group=units // 3).to_dict()["firmness"] is None


def test_a_sparse_table_is_judged_as_the_dense_one(monkeypatch):
    monkeypatch.setattr("pcabench.schema.sampling._QUICK_WHEN_DENSE", 0)
    table = np.hstack([planted([9, 5], columns=20), np.zeros((200, 400))])
    dense, sparse = (
        study(each, components=3, sweep=15).to_dict()
        for each in (table, scipy.sparse.csr_array(table))
    )
    assert "sparse" in {note["code"] for note in sparse["notes"]}
    assert sparse["firmness"]["firm"] == dense["firmness"]["firm"] == [True, True, False]
    np.testing.assert_allclose(sparse["firmness"]["shares"], dense["firmness"]["shares"], atol=0.01)


def test_a_k_near_the_line_is_called_borderline():
    sure = study(planted([9, 8]), criterion="variance", threshold=0.8)
    assert (sure.to_dict()["firmness"]["k"], "borderline" in sure.verdict) == ({"2": 1}, False)
    unsure = study(planted([9, 3]), criterion="variance", threshold=0.805)
    assert sum(unsure.to_dict()["firmness"]["k"].values()) == pytest.approx(1)
    assert "The count is borderline" in unsure.verdict


def test_with_a_target_it_is_judged_too_but_not_for_pls():
    options = {"scaling": "column", "components": 2, "baselines": False, **QUICK}
    assert run_quick(IRIS, **options).to_dict()["firmness"]["firm"] == [True, True]
    assert run_quick(IRIS, model="pls", **options).to_dict()["firmness"] is None


@pytest.mark.parametrize("named", [True, False])
def test_a_row_that_drives_a_component_is_named_with_a_flag_that_works(named):
    table = pd.DataFrame(planted([4], 30)).add_prefix("x")
    table.iloc[7] += 15 * (-1) ** np.arange(12)
    table = table.assign(sample=[f"s{n}" for n in range(30)]) if named else table
    result = study(table, components=2)
    assert result.to_dict()["firmness"]["driving_rows"] == [[8], []]
    [line] = [each for each in result.verdict.splitlines() if "alone drives PC1" in each]
    assert line.startswith("Row 's7'" if named else "Row 8")
    assert "drives" not in study(table, components=2, exclude=line.split()[-1]).verdict


def test_it_is_stored_shown_and_drawn(tmp_path, monkeypatch, saved):
    draw_only(monkeypatch, "scree", "loadings")
    result = study(WINE, scaling="column", components=5, loadings=True, out=tmp_path / "out")
    stored = result.to_dict()
    assert pcabench.load(tmp_path / "out").to_dict() == stored
    assert "?: its sign is unsure." in str(result)
    assert "var %, 95% sure" in one_line(str(result))
    assert "200 bootstrap samples" in stored["methods"]
    assert "How firm the components are" in (tmp_path / "out/report.html").read_text()
    assert "95% interval" in (tmp_path / "out/figures/scree.svg").read_text()
    assert "? marks an unsure sign" in (tmp_path / "out/figures/loadings.svg").read_text()
    assert "+/-0." in cli("report", tmp_path / "out", "--details", "--loadings").stdout
    stored["firmness"]["shares"].pop()
    assert "`firmness` does not fit" in cli("report", saved(json.dumps(stored), "r.json")).stderr
