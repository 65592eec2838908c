"""Categories, counts and questionnaires get the first answer that suits them."""

import re
import runpy

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.decomposition import PCA
from support import cli, draw_only, eigenvalues, notes_of, one_line, patients, run_quick, survey

import pcabench

MIXED = patients()[["dose", "weight", "ward", "sex", "ill"]]
ENCODED = {"no_target": True, "categories": "encode"}
# From prince 0.23.0: FAMD of MIXED, and MCA of its three categories.
FAMD = [1.89551324, 1.18048164, 0.96262708, 0.93381918, 0.80952569, 0.21803317]
MCA = [0.45086882, 0.3574877, 0.30477499, 0.22020181]


@pytest.mark.usefixtures("no_report")
def test_famd_is_the_default_for_categories_and_equals_princes(saved, tmp_path):
    result = run_quick(saved(MIXED), components=2, out=tmp_path / "out", **ENCODED)
    np.testing.assert_allclose(eigenvalues(result, "famd"), FAMD, atol=1e-6)
    only = run_quick(MIXED.iloc[:, 2:], no_target=True)
    np.testing.assert_allclose(eigenvalues(only, "famd") / 3, MCA, atol=1e-6)
    pipeline = runpy.run_path(tmp_path / "out/pipeline.py")["pipeline"]
    np.testing.assert_allclose(pipeline.fit_transform(MIXED), result.scores[["PC1", "PC2"]])


@pytest.mark.usefixtures("all_draws")
def test_independent_categories_keep_nothing_and_related_ones_do():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.choice(["red", "green", "blue"], (200, 8))).add_prefix("q")
    result = run_quick(table, no_target=True)
    found = result.to_dict()["scalings"]["famd"]
    assert (found["criteria"]["parallel"], found["criteria"]["held-out"]) == (0, 0)
    assert "100.0%" not in result.verdict
    related = run_quick(table.assign(q1=table["q0"], q2=table["q0"]), no_target=True)
    assert related.to_dict()["scalings"]["famd"]["criteria"]["parallel"] == 2


def test_ordered_items_stay_numbers_beside_categories():
    words, items = np.array(["never", "seldom", "sometimes", "often", "always"]), survey(150)
    worded = items.apply(lambda answers: words[answers - 1]).assign(ward=MIXED["ward"])
    result = run_quick(worded, levels=",".join(words), **ENCODED)
    plain = run_quick(items.assign(ward=MIXED["ward"]), **ENCODED)
    assert result.to_dict()["data"]["features"] == 15
    np.testing.assert_allclose(eigenvalues(result, "famd"), eigenvalues(plain, "famd"))


def counts(genes=60):
    """Samples of unequal depth. The first ten genes respond in every other one."""
    random = np.random.default_rng(0)
    means = random.lognormal(1, 2, genes) * random.uniform(1, 4, (40, 1))
    means[::2, :10] *= 8
    return random.poisson(means)


def logged(table):
    totals = table.sum(axis=1, keepdims=True)
    return np.log1p(table / totals * np.median(totals))


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_counts_are_scaled_to_one_total_and_logged(form, monkeypatch):
    monkeypatch.setattr("pcabench.schema.sampling._QUICK_WHEN_DENSE", 0)
    table = np.hstack([counts(), np.zeros((40, 600), int)])
    result = run_quick(form(table), no_target=True, components=2)
    assert ("sparse" in notes_of(result)) == (form is not np.array)
    assert "(not with --scaling column)" in one_line(str(result))
    plain = PCA(2, svd_solver="full").fit(logged(table))
    np.testing.assert_allclose(eigenvalues(result, "counts")[:2], plain.explained_variance_)
    scores = result.scores[["PC1", "PC2"]]
    np.testing.assert_allclose(result.pipeline().fit_transform(form(table)), scores, atol=1e-6)
    np.testing.assert_allclose(result.model.transform(form(3 * table))["PC1"], scores["PC1"])


@pytest.mark.parametrize(
    ("table", "options", "scaling"),
    [
        (counts(2100), {}, "counts+top:500"),
        (counts(), {"as_is": True}, "column"),
        (counts(), {"scaling": "column"}, "column"),
        (counts(12), {}, "column"),
        (np.random.default_rng(0).integers(17, size=(40, 64)), {}, "column"),
    ],
    ids=["wide", "as-is", "typed", "few-columns", "pixels"],
)
def test_only_counts_are_taken_for_counts(table, options, scaling):
    result = run_quick(table, no_target=True, **options)
    assert result.choice.scaling == scaling
    assert ("holds counts" in str(result.notes)) == (scaling != "column")


@pytest.mark.usefixtures("same_process")
@pytest.mark.parametrize("is_logged", [False, True])
def test_a_logged_h5ad_is_not_logged_again(is_logged, tmp_path, same_process):
    with h5py.File(tmp_path / "cells.h5ad", "w") as file:
        file["X"] = logged(counts()) if is_logged else counts()
        for name, size in (("obs", 40), ("var", 60)):
            file[f"{name}/names"] = np.array([f"{name}{n}" for n in range(size)], object)
            file[name].attrs.update({"_index": "names", "column-order": []})
        file.create_group("uns/log1p" if is_logged else "uns")
    result = run_quick(tmp_path / "cells.h5ad", no_target=True)
    assert (result.choice.scaling == "counts") != is_logged


def people():
    random = np.random.default_rng(1)
    others = {"gender": random.integers(1, 3, 300), "age": random.integers(18, 80, 300)}
    return survey().mask(random.random((300, 12)) < 0.01).assign(**others)


def test_a_questionnaire_keeps_its_people_and_shows_its_traits_first(saved, tmp_path, monkeypatch):
    draw_only(monkeypatch, "loadings")
    table, out = people(), tmp_path / "out"
    result = run_quick(saved(table), no_target=True, rotate="varimax", out=out)
    stored, text = result.to_dict(), str(result)
    assert (stored["data"]["rows"], stored["data"]["features"], result.choice.k) == (300, 12, 3)
    assert {each["variable"] for each in stored["associations"]} == {"gender", "age"}
    assert "--as-is" in notes_of(result)["questionnaire"]
    assert text.index("Each component's items") < text.index("Loadings") < text.index("Eigenval")
    lines = re.findall(r"^RC(\d) +(0\.\d\d) +(\w+)1, \w+2, \w+3, \w+4 +(.*?) *$", text, re.M)
    assert len(lines) == 3
    for at, shown, trait, reversed_items in lines:
        covariance = (table.filter(like=trait) * [1, 1, 1, -1]).cov().to_numpy()
        alpha = 4 / 3 * (1 - covariance.trace() / covariance.sum())
        assert stored["loadings"]["alpha"][int(at) - 1] == pytest.approx(alpha, abs=1e-3)
        assert float(shown) == pytest.approx(alpha, abs=0.006)
        assert reversed_items == f"{trait}4"
    assert "RC1" in (out / "figures/loadings.svg").read_text()
    assert {"PC1", "PC3"} <= {*pd.read_csv(out / "scores.csv")}
    assert pcabench.run(out / "experiment.toml").to_dict()["loadings"] == stored["loadings"]
    assert str(pcabench.load(out)) == text


@pytest.mark.parametrize("options", [{"as_is": True}, {"features": "1-14"}])
def test_a_questionnaire_is_not_guessed_against_what_is_typed(options):
    assert run_quick(people(), no_target=True, **options).to_dict()["data"]["features"] == 14


@pytest.mark.parametrize(
    "table",
    [MIXED, MIXED.iloc[:, 2:], pd.DataFrame(counts()).add_prefix("g"), people() * 1.5],
    ids=["mixed", "categories", "counts", "blanks"],
)
def test_the_answer_without_a_target_fits_40_lines(table, saved):
    assert 10 < len(cli("run", saved(table), "--no-target").output.splitlines()) <= 40
