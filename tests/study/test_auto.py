"""--auto, PLS and ridge as the choice, and the second opinion on what was left out."""

import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_wine
from support import QUICK, X, Y, cli, cli_json, run_quick, spectra

import pcabench

pytestmark = pytest.mark.usefixtures("no_figures", "few_trees")
CURVES, TARGET = spectra()
WINE = load_wine(as_frame=True).frame


def mixed(rows=150, gaps=0.1):
    """The class follows a category far more than the numbers."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=rows)
    table = pd.DataFrame(random.normal(size=(rows, 3)) + 0.4 * labels[:, None], columns=[*"abc"])
    table.loc[random.random(rows) < gaps, "a"] = np.nan
    kinds = np.where(random.random(rows) < 0.95, labels, 1 - labels)
    return table.assign(colour=np.array(["red", "blue"])[kinds], y=np.array(["p", "q"])[labels])


def test_auto_tries_everything_and_reruns_to_the_same_numbers(saved, tmp_path):
    table, out = saved(mixed()), tmp_path / "out"
    found = cli_json(
        "run", table, "--auto", "--target", "y", "--folds", 3, "--repeats", 1, "--out", out
    )
    tried = pd.DataFrame(found["candidates"]).dropna(subset="k")
    assert set(tried["model"]) == {"svc", "lda", "knn", "logistic", "pls"}
    assert "forest" in {each["model"] for each in found["candidates"]}
    svc = tried.query("model == 'svc' and scaling == 'column'")
    assert (set(svc["whiten"]), {each["C"] for each in svc["params"]}) == ({0, 1}, {1, 10, 100})
    assert svc["k"].max() + 1 == len(found["scalings"]["column"]["eigenvalues"])
    assert (found["data"]["rows"], found["data"]["features"]) == (150, 5)
    assert found["choice"]["score"] > 0.9
    assert cli_json("run", out / "experiment.toml", "-o", out) == found
    assert pcabench.load(out).to_dict() == found
    script = runpy.run_path(str(out / "pipeline.py"))
    assert script["score"](pd.read_csv(table)) == pytest.approx(found["choice"]["score"], abs=0.01)
    assert "Try" not in cli("report", out, "--details").stdout


def test_an_option_that_is_given_narrows_auto():
    options = {"model": "svc", "C": 3, "whiten": False, "scaling": "row", "sweep": 2, **QUICK}
    result = run_quick(mixed(), auto=True, missing="drop", categories="drop", **options)
    [row] = result.candidates.dropna(subset="k").itertuples()
    assert (row.scaling, row.k, row.params["C"], row.whiten) == ("row", 2, 3, False)
    assert result.to_dict()["data"]["features"] == 3
    assert "--auto" not in result.verdict


def test_auto_on_top_of_an_experiment_file_opens_its_grid_again():
    found = cli_json("iris", "--auto", "--model", "lda", "--repeats", 1)
    assert list(found["scalings"]) == ["none", "column"]


def test_auto_tries_the_recipes_for_spectra_and_all_components_of_a_wide_table():
    named = pd.DataFrame(CURVES, columns=900 + 2 * np.arange(40))
    result = run_quick(named, TARGET, auto=True, model="linear", **QUICK)
    assert {"snv", "msc", "deriv2"} <= set(result.candidates["scaling"])
    wide = np.random.default_rng(0).normal(size=(420, 270))
    options = {"auto": True, "model": "linear", "scaling": "none", **QUICK}
    result = run_quick(wide, wide.sum(axis=1), **options)
    assert (result.choice.k, result.choice.uses_pca) == (270, False)
    assert "sweep stops" not in str(result)


def test_pls_as_the_choice_equals_scikit_learn(tmp_path):
    train, new = CURVES[:50], CURVES[50:]
    result = run_quick(train, TARGET[:50], model="pls", scaling="none", components=3, **QUICK)
    result.save(tmp_path)
    model, plain = pcabench.load_model(tmp_path), PLSRegression(3, scale=False)
    plain.fit(train, TARGET[:50])
    np.testing.assert_allclose(model.predict(new)["prediction"], plain.predict(new))
    placed = model.transform(new)
    np.testing.assert_allclose(placed[["PC1", "PC2", "PC3"]], plain.transform(new), atol=1e-9)
    left = new - plain.inverse_transform(plain.transform(new))
    np.testing.assert_allclose(placed["q"], np.square(left).sum(axis=1))
    rebuilt = plain.inverse_transform(plain.x_scores_)
    assert result.choice.cumulative_variance == pytest.approx(
        rebuilt.var(0).sum() / train.var(0).sum()
    )
    np.testing.assert_allclose(result.to_dict()["coefficients"], plain.coef_[0])
    np.testing.assert_allclose(
        result.pipeline().fit(train, TARGET[:50]).predict(new), plain.predict(new)
    )
    assert "3 PLS components" in result.verdict == pcabench.load(tmp_path).verdict


def test_pls_goes_on_where_one_component_explains_everything():
    design = np.tile([[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0.0, 1)], (5, 1))
    target = design @ [1.5, 2.25, 3.125]
    result = run_quick(design, target, task="regress", model="pls", components=3, scaling="none")
    np.testing.assert_allclose(result.model.predict(design)["prediction"], target, atol=1e-9)
    assert result.choice.cumulative_variance == pytest.approx(1)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("alcohol", {"model": "linear"}),
        ("alcohol", {"model": "ridge", "whiten": False}),
        ("alcohol", {"model": "pls"}),
        ("alcohol", {"model": "svr", "kernel": "linear"}),
        ("target", {"model": "lda"}),
        ("target", {"model": "logistic"}),
        ("target", {"model": "pls"}),
        ("target", {"model": "svc", "kernel": "linear"}),
        ("two", {"model": "lda"}),
    ],
)
def test_the_coefficients_give_the_saved_models_predictions(target, options, tmp_path):
    table = WINE.rename(columns={"target": "two"}).query("two < 2") if target == "two" else WINE
    options |= {"scaling": "column", "components": 3, "sweep": 3, "baselines": False, **QUICK}
    result = run_quick(table, target=target, out=tmp_path, **options)
    terms, rows = pd.read_csv(tmp_path / "coefficients.csv"), table.assign(**{"(intercept)": 1})
    weights = terms["unscaled"].to_numpy().reshape(-1, 14)
    values = rows[terms["feature"][:14]].to_numpy() @ weights.T
    sides, predicted = terms[::14], result.model.predict(table)["prediction"].astype(float)
    if "against" in sides:
        votes = np.where(values > 0, sides["class"], sides["against"])
        values = np.array([np.bincount(each).argmax() for each in votes])
    elif "class" in sides:
        values = values.argmax(axis=1)
    np.testing.assert_allclose(values.ravel(), predicted)
    script = runpy.run_path(str(tmp_path / "pipeline.py"))
    assert script["score"](table) == pytest.approx(result.choice.score, rel=1e-2)


def test_a_curved_model_has_no_coefficients(tmp_path):
    run_quick(X, Y, scaling="column", sweep=2, out=tmp_path, **QUICK)
    assert not (tmp_path / "coefficients.csv").exists()


def test_the_verdict_leads_with_the_loss_of_most_rows():
    table = mixed(gaps=0.8)
    lines = run_quick(table, target="y", missing="drop", **QUICK).verdict.splitlines()
    assert lines[0].startswith(f"Only {len(table.dropna())} of 150 rows were used")


def test_alarms_wait_for_details_unless_there_is_something_to_do():
    def printed(table, **options):
        return str(run_quick(table, target="target", sweep=3, **QUICK, **options))

    assert "Unscaled" in printed(WINE, scaling="none")
    assert "Unscaled" not in printed(WINE, scaling="none,column", whiten=False)
    assert "Unscaled" in printed(WINE, scaling="none,column", whiten=False, details=True)
    assert "outlier" not in printed(WINE, scaling="column")
    typo = WINE.assign(ash=WINE["ash"].where(WINE.index != 9, 24.0))
    assert "row 10 is odd in column 'ash'" in " ".join(printed(typo, scaling="column").split())


def test_a_header_of_wavelengths_needs_no_note(saved):
    table = pd.DataFrame(CURVES, columns=900 + 2 * np.arange(40)).assign(fat=TARGET)
    arguments = "run", saved(table), "--target", "fat", "--task", "regress", "--sweep", 3
    arguments += "--model", "linear", "--repeats", 1
    assert "Note:" not in cli(*arguments).stdout
    assert "as column names" in cli(*arguments, "--details").stdout
