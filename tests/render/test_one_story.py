"""The verdict, the methods and the tables of a report agree. test_methods.py adds more runs."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from quoting import figures_in_no_table, page_of
from scipy.special import stdtrit
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import IRIS, QUICK, X, Y, patients, spectra, survey

from pcabench.messages import Observer
from pcabench.render.methods import methods_paragraph
from pcabench.render.tables import result_tables
from pcabench.render.verdict import verdict_lines
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import Output
from pcabench.store.result_json import read_record, to_json
from pcabench.study.run import run_study

PATIENTS = patients(90)
CURVES, OCTANE = spectra(40, 12)
# The class '-' is no missing cell, `days` copies the target, and a site goes with a species.
SIGNED = PATIENTS.replace({"ill": {"no": "-", "yes": "+"}}).assign(days=PATIENTS["ill"] == "yes")
SITES = IRIS.assign(site=["north"] * 40 + ["south"] * 110).set_axis(range(150))
SITES.loc[7, "sw"] = 40
RUNS = {
    "default": (SIGNED, {"target": "ill", "sweep": "2-4"}),
    "auto": (IRIS, {"auto": True, "model": "lda,knn", "scaling": "none,column", "tolerance": 0.3}),
    "regression": (
        pd.DataFrame(CURVES).assign(octane=OCTANE),
        {"target": "octane", "model": "pls", "scaling": "snv", "sweep": "2,3", "validate": "25%"},
    ),
    "rotation": (survey(100), {"classify": False, "rotate": "promax", "components": 3}),
    "logistic": (
        SITES,
        {"target": "species", "categories": "drop", "model": "logistic", "scaling": "column"}
        | {"components": 3, "whiten": False},
    ),
}


@pytest.fixture(scope="module")
def run(few_trees):
    records = {}

    def record_of(name):
        if name not in records:
            table, options = RUNS[name]
            options = options if name == "rotation" else options | QUICK
            experiment = Experiment().with_settings(options)
            records[name] = run_study(experiment, Observer(), Supplied(table)).record
        return records[name]

    return record_of


def rows_of(record, title):
    """The table of this title, as a dict of texts with their marks for each row."""
    grids = result_tables(record, Output(loadings=True))
    [grid] = (each for each in grids if each.title.startswith(title))
    headings = [f"{each.group} {each.heading}".strip() for each in grid.columns]
    return [dict(zip(headings, (x.text + x.mark for x in row), strict=True)) for row in grid.rows]


def starred(rows):
    [row] = (row for row in rows if "*" in "".join(row.values()))
    return row


@pytest.mark.parametrize("name", RUNS)
def test_every_quoted_figure_is_in_a_table(run, name, saved):
    record = run(name)
    assert figures_in_no_table(record) == []
    stored = read_record(saved(to_json(record), "result.json"))
    view = Output(loadings=True, confusion=True)
    assert result_tables(stored, view) == result_tables(record, view)


def test_a_figure_that_no_table_holds_is_noticed(run):
    record = run("regression")
    other = replace(record, validation=replace(record.validation, score=0.777))
    assert set(figures_in_no_table(other, page_of(record))) == {"0.777"}


def test_each_star_is_on_the_choice_though_another_setting_scores_better(run):
    record = run("auto")
    chosen = record.selection.chosen
    score, swept = f"{chosen.score:.2%}", record.selection.choosable
    assert chosen != swept.where(model=chosen.model).top()
    assert starred(rows_of(record, "Accuracy"))[f"{chosen.scaling} accuracy"] == f"{score}*"
    row = starred(rows_of(record, "Each model"))
    assert (row["with PCA accuracy"], row["with PCA k"]) == (score, str(chosen.k))
    row = starred(rows_of(record, "What each rule"))
    assert (row["scaling"], row["k"], row["accuracy"]) == (chosen.scaling, str(chosen.k), score)

    rival = swept.where(scaling=chosen.scaling, k=chosen.k, model="knn").top()
    better = [replace(x, score=0.999) if x == rival else x for x in record.selection.cv]
    beaten = replace(record.selection, cv=record.selection.cv.among(better))
    rows = rows_of(replace(record, selection=beaten), "Accuracy")
    assert rows[chosen.k - 1][f"{chosen.scaling} accuracy"] == "99.90%"
    assert starred(rows)[f"{chosen.scaling} accuracy"] == f"{score}*"


def test_the_share_of_a_models_own_components_is_not_given_as_pcas(run):
    record = run("regression")
    row, k = starred(rows_of(record, "What each rule")), record.choice.k
    assert row["PLS variance"] == f"{sum(record.own_components.shares[:k]):.1%}"
    assert row["PCA variance"] == f"{sum(record.pca.shares[:k]):.1%}"
    assert f"retaining {row['PLS variance']}" in methods_paragraph(record)
    assert "as they are the model&#39;s own" in page_of(record)


def test_no_model_is_called_unbeaten_above_a_row_without_pca_that_beats_it(run):
    record = run("logistic")
    found, test = record.selection, record.selection.strongest("without-pca")
    behind = replace(test, difference=-0.01)
    ahead = replace(test, a=replace(test.a, role="left-out", score=1.0), difference=0.04)

    def says_unbeaten(*tests):
        opinion = replace(found.second_opinion, pca="unclear")
        other = replace(record, selection=replace(found, comparisons=tests, second_opinion=opinion))
        return "No model without PCA" in str(
            verdict_lines(other) + verdict_lines(other, details=True)
        )

    assert says_unbeaten(behind)
    assert not says_unbeaten(behind, ahead)


def test_a_component_tracks_what_leads_its_column_of_the_table(run):
    record = run("logistic")
    shares = {row["variable"]: row["PC1"] for row in rows_of(record, "What each component tracks")}
    assert 0.25 < float(shares["site"]) < float(shares["species"])
    lines = verdict_lines(record) + verdict_lines(record, details=True)
    [line] = (each for each in lines if " tracks " in each)
    assert line.startswith(f"PC1 tracks species (R2 {shares['species']})")


def test_the_explorer_gives_an_outlier_the_distances_of_the_table(run):
    record = run("logistic")
    data = json.loads(BeautifulSoup(page_of(record), "html.parser").find(id="explorer-data").string)
    values, row = (
        {each["name"]: each["values"] for each in data["axes"]},
        rows_of(record, "Outl")[0],
    )
    at = data["numbers"].index(int(row["row"]))
    assert values["T²"][at] == pytest.approx(float(row["T2"]), rel=2e-5)
    assert values["Q"][at] == pytest.approx(float(row["Q"]), rel=2e-5, abs=1e-4)


def test_the_outlier_limit_follows_from_the_methods(run):
    record = run("logistic")
    roots = np.cbrt(record.rows.t2)
    middle = np.median(roots)
    wild = np.sum(roots > middle + 6 * (np.quantile(roots, 0.85) - middle) / 1.04)
    n = len(roots := np.sort(roots)[: len(roots) - min(wild, 3)])
    spread = max(roots.std(ddof=1), np.sqrt(np.mean((roots[roots >= middle] - middle) ** 2)))
    fitted = roots.mean() + stdtrit(n - 1, 0.995) * spread * np.sqrt(1 + 1 / n)
    limit = max(fitted, np.quantile(roots, min(0.995, 1 - 2 / n))) ** 3
    assert wild
    assert f"either limit ({limit:.6g} and" in methods_paragraph(record)


def test_a_target_without_a_name_has_one_name_throughout(run):
    record = run("logistic")
    names = [replace(x, variable="column 5") for x in record.associations[:1]]
    record = replace(record, data=replace(record.data, target="column 5"), associations=names)
    page = page_of(record)
    assert '"title":"column 5"' in page
    assert "(label: column 5)" in page
    assert methods_paragraph(record).count("'column 5'") == 2


def test_a_linear_classifier_shows_the_coefficients_of_scikit_learns_pipeline(run):
    table = SITES.iloc[:, :4].to_numpy()
    steps = StandardScaler(), PCA(3), LogisticRegression(tol=1e-10, max_iter=1000)
    plain = make_pipeline(*steps).fit(table, Y)
    # The table's `column` divides by the deviation with n - 1.
    plain[0].scale_ = table.std(axis=0, ddof=1)
    plain[1:].fit(plain[0].transform(table), Y)
    shown = pd.DataFrame(rows_of(run("logistic"), "The linear")).set_index("feature").astype(float)
    assert list(shown.index) == [*IRIS.columns[:4], "(intercept)"]
    scaled, as_read = (shown[[f"{x} {y}" for y in plain.classes_]] for x in ("scaled", "as read"))
    np.testing.assert_allclose(scaled[:4].T, plain[2].coef_ @ plain[1].components_, atol=5e-3)
    sums = np.c_[X, np.ones(150)] @ as_read.to_numpy()
    np.testing.assert_allclose(sums, plain.decision_function(X), atol=0.03)


def test_a_category_counts_once_and_keeps_its_levels_together(run):
    record = run("default")
    names, parts = record.data.feature_names, rows_of(record, "What each component is made")
    wards = [at for at, name in enumerate(names) if name.startswith("ward=")]
    shares = np.square(record.pca.components[: len(parts), wards]).sum(axis=1)
    [said] = re.findall(r"ward \(\w+ [-+]\) ([\d.]+)%", parts[shares.argmax()]["top features"])
    assert float(said) == pytest.approx(100 * shares.max(), abs=0.5)
    columns = [row["feature"].partition("=")[0] for row in rows_of(record, "Loadings")]
    assert columns == sorted(columns, key=columns.index)
    assert columns.count("ward") == 3


def test_weights_are_unit_vectors_and_loadings_are_correlations(run):
    record = run("logistic")
    weights = [float(row["PC1"]) for row in rows_of(record, "Weights")]
    assert np.linalg.norm(weights) == pytest.approx(1, abs=1e-3)
    [shown] = (row["PC1"] for row in rows_of(record, "Loadings") if row["feature"] == "pl")
    correlation = np.corrcoef(SITES["pl"], record.rows.coordinates[:, 0])[0, 1]
    assert shown.startswith(f"{correlation:.2f}")


def test_what_was_mended_what_matters_and_what_is_firm_are_not_folded_away(run):
    record = run("default")
    page = BeautifulSoup(page_of(record), "html.parser")
    for each in page("details"):
        each.decompose()
    [mend] = (each.get_text() for each in page("li") if each.get_text().startswith("Mended:"))
    assert "'days'" in mend
    assert page.find(id="importance").td.get_text() == "dose"
    assert page.find(id="firmness").td.get_text() == "PC1"
    missing = {row["column"]: row["missing"] for row in rows_of(record, "What was read")}
    assert missing["ill"] == "0"
