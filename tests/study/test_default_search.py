"""The first command: one search over a linear model, the SVM and a forest, on one screen."""

import json
import re
import runpy

import numpy as np
import pandas as pd
import pytest
from reading import planned
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from support import (
    DIGITS,
    IRIS,
    cli,
    cli_json,
    draw_only,
    notes_of,
    patients,
    run_quick,
    spectra,
    survey,
)

import pcabench

pytestmark = pytest.mark.usefixtures("few_trees")
ILL, DAYS = patients().drop(columns="days"), patients().drop(columns="ill")
CURVES, FAT = spectra()
SPECTRA = pd.DataFrame(CURVES, columns=900 + 2 * np.arange(40)).assign(fat=FAT)
ONCE = {"folds": 2, "repeats": 1}
FLAGS = "--folds", 2, "--repeats", 1


def tried(result):
    return pd.DataFrame(result.to_dict()["candidates"])


def assert_fits_a_screen(printed):
    lines = str(printed).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 80
    assert "Eigenvalues and variance" in str(printed)
    assert "hidden cell" not in str(printed)


def test_the_search_of_a_mixed_table_scores_as_scikit_learn_does():
    splits = KFold(2)
    result = pcabench.run(ILL, target="ill", cv=splits)
    rows, data = tried(result), result.to_dict()["data"]
    assert (data["rows"], data["features"], data["filled_cells"]) == (150, 8, 9)
    assert set(rows["scaling"]) == {"column"}
    assert set(rows["model"]) == {"logistic", "svc", "forest"}
    assert rows.query("model == 'forest'")["k"].isna().tolist() == [True]
    # The sample deviation of 75 training rows.
    sample = FunctionTransformer(lambda cells: cells * np.sqrt(74 / 75))
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), sample), [0, 1, 2]),
        (make_pipeline(OneHotEncoder(sparse_output=False), StandardScaler(with_std=False)), [3, 4]),
    )
    for row in rows[rows["k"].isna() | (rows["k"] == 3)].itertuples():
        cost = row.params.get("C", 1)
        models = {"logistic": LogisticRegression(C=cost, tol=1e-8), "svc": SVC(C=cost)}
        model = models.get(row.model, RandomForestClassifier(10, random_state=0))
        plain = make_pipeline(encoder, PCA(3) if row.k == 3 else "passthrough", model)
        expected = cross_val_score(plain, ILL.iloc[:, :5], ILL["ill"], cv=splits).mean()
        assert row.score == pytest.approx(expected), row
    assert result.verdict.splitlines() == result.to_dict()["verdict"]
    assert str(result).startswith(result.verdict)
    assert "Encoded 2 columns of categories and filled 9 missing" in " ".join(str(result).split())
    assert_fits_a_screen(result)


def test_the_simplest_model_within_the_tolerance_is_chosen():
    result = pcabench.run(ILL, target="ill", tolerance=0.2, **ONCE)
    near = tried(result).query("model == 'logistic' and score >= @result.best.score - 0.2")
    assert (result.choice.model, result.choice.k) == ("logistic", near["k"].min())
    assert result.choice.uses_pca


@pytest.mark.parametrize(
    ("table", "scalings"),
    [
        (ILL.drop(columns=["ward", "sex"]), {"column"}),
        (ILL, {"column"}),
        (survey(90).assign(ill=ILL["ill"]), {"none", "column", "row"}),
        (survey(90).assign(ward=ILL["ward"], ill=ILL["ill"]), {"column"}),
        ((survey(90) - 3).assign(ill=ILL["ill"]), {"none", "column"}),
    ],
    ids=["unlike units", "mixed", "one unit", "one unit and a category", "signed"],
)
@pytest.mark.parametrize("auto", [False, True])
def test_only_the_scalings_that_suit_the_table_are_tried(table, scalings, auto):
    options = {"model": "lda", "sweep": 2, "preset": "auto" if auto else "default", **ONCE}
    assert set(pcabench.run(table, target="ill", **options).to_dict()["scalings"]) == scalings


def test_spectra_get_their_recipes_and_pls_and_importance_by_runs():
    # The derivatives leave fewer components than the other recipes' largest k.
    result = pcabench.run(SPECTRA, target="fat", folds=3, repeats=1)
    assert {"snv", "msc", "deriv2", "column"} <= set(tried(result)["scaling"])
    assert {"pls", "ridge"} <= set(tried(result)["model"])
    assert result.choice.r2 > 0.9
    runs = {f"{start} to {start + 2}" for start in range(900, 980, 4)}
    assert set(result.importance["column"]) == runs
    assert_fits_a_screen(result)


@pytest.mark.parametrize(("shape", "linear"), [((8000, 257), "lda"), ((300, 7000), "logistic")])
def test_many_rows_of_many_columns_get_the_linear_model_that_needs_no_steps(shape, linear):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix("x_")
    plan = planned(table.assign(y=np.arange(len(table)) % 2), target="y", as_is=True)
    assert list(plan.space.models) == [linear, "svc", "forest"]


def test_a_choice_of_no_pca_is_said_saved_and_rerun(saved, tmp_path, monkeypatch):
    draw_only(monkeypatch, "scree", "scatter", "error", "models")
    path, out = saved(DAYS), tmp_path / "out"
    printed = cli("run", path, "--target", "days", "--task", "regress", *FLAGS, "-o", out).stdout
    found, result = json.loads((out / "result.json").read_text()), pcabench.load(out)
    choice, rank = found["choice"], len(found["scalings"]["column"]["eigenvalues"])
    assert (choice["model"], choice["uses_pca"], choice["k"], rank) == ("ridge", False, 6, 6)
    assert printed.startswith("Use ridge regression without PCA")
    with_pca = tried(result).dropna(subset="k")["score"].min()
    assert re.match(f"The best with PCA.* {with_pca:.3f}", found["verdict"][1])
    assert_fits_a_screen(printed)
    assert cli("report", out).stdout == printed
    assert {"scree", "scatter", "error", "models"} == {each.stem for each in out.rglob("*.png")}
    draw_only(monkeypatch)
    assert result.to_dict() == found == cli_json("run", out / "experiment.toml", "-o", out)

    assert "Which columns matter" in (out / "report.html").read_text()
    assert "Which columns matter" in cli("report", out, "--details").stdout
    for style in ("markdown", "csv"):
        assert cli("report", out, "--format", style).exit_code == 0

    script = runpy.run_path(out / "pipeline.py")
    assert "pca" not in script["pipeline"].named_steps
    assert script["score"](DAYS) == pytest.approx(choice["score"])
    plain = script["pipeline"].fit(DAYS, DAYS["days"])
    np.testing.assert_allclose(result.model.predict(DAYS)["prediction"], plain.predict(DAYS))
    scores = result.model.transform(DAYS).filter(like="PC")
    np.testing.assert_allclose(scores, result.scores.filter(like="PC"), atol=1e-9)
    np.testing.assert_allclose(
        scores.var(), PCA(6).fit(plain[:-1].transform(DAYS)).explained_variance_
    )

    other = run_quick(path, target="days", components=2, scaling="column", **ONCE).to_dict()
    assert "no PCA" in cli("compare", saved(json.dumps(other), "other.json"), out).stdout
    assert cli("compare", out, out, "--strict").exit_code == 0


@pytest.mark.parametrize(
    "typed", [{"sweep": "1-2"}, {"components": 2}, {"criterion": "kaiser"}, {"model": "ridge"}]
)
def test_a_typed_k_or_model_keeps_pca(typed):
    result = pcabench.run(DAYS[:60], target="days", scaling="column", **ONCE, **typed)
    assert (result.choice.uses_pca, result.best.uses_pca) == (True, True)
    assert "pca" in result.pipeline().named_steps


@pytest.mark.parametrize("auto", [False, True])
@pytest.mark.parametrize("target", ["ill", "days"])
def test_six_rows_run_without_the_models_that_need_more(target, auto):
    table = (ILL if target == "ill" else DAYS)[:6]
    result = pcabench.run(table, target=target, auto=auto, repeats=1)
    assert "knn" not in set(tried(result)["model"])
    assert ("model-skipped" in notes_of(result)) == auto
    assert result.model.predict(table)["prediction"].notna().all()


def test_a_typed_model_that_needs_more_rows_is_refused():
    with pytest.raises(pcabench.InputError, match="knn needs 5 training rows"):
        pcabench.run(DAYS[:6], target="days", model="knn")


def test_a_few_numbers_with_a_word_are_a_category_and_tickets_are_left_out(saved):
    random = np.random.default_rng(0)
    numbers = random.integers(1000, 99999, 150)
    tickets = [f"PC {each}" if at % 4 == 0 else str(each) for at, each in enumerate(numbers)]
    table = ILL.assign(doors=random.choice(["2", "3", "4", "5more"], 150), ticket=tickets)
    result = run_quick(saved(table), target="ill", sweep=2, baselines=False, **ONCE)
    data = result.to_dict()["data"]
    assert (data["rows"], data["levels"]["doors"]) == (150, [["2"], ["3"], ["4"], ["5more"]])
    assert "ticket" not in data["levels"]
    assert "'ticket'" in " ".join(notes_of(result).values())


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("flags", [["--target", 9, "--model", "lda", *FLAGS], ["--no-target"]])
@pytest.mark.parametrize("words", ["yn", ["low", "med", "high"]])
def test_a_table_of_only_categories_is_not_sideways(saved, has_header, flags, words):
    cells = np.random.default_rng(0).choice([*words], (40, 9))
    table = pd.DataFrame(cells, columns=[f"vote_{each}" for each in "abcdefghi"])
    path = saved(table.to_csv(index=False, header=has_header))
    found = cli_json("run", path, *flags, "--sweep", 2)
    assert found["data"]["rows"] == 40
    assert "layout" not in {note["code"] for note in found["notes"]}


def test_importance_finds_the_planted_columns_as_a_plain_shuffle_does():
    table, splits = patients(400).drop(columns="days"), KFold(2)
    result = run_quick(table, target="ill", model="lda", components=6, scaling="column", cv=splits)
    found = result.importance.set_index("column")
    assert sorted(found.index) == sorted(table.columns[:5])
    assert list(found.index[:2]) == list(found.query("low > 0").index) == ["dose", "ward"]
    assert "What matters most: dose (" in result.verdict
    assert list(result.to_dict()["importance"][0]) == ["column", "drop", "interval"]
    rows, labels, drops = table.iloc[:, :5], table["ill"], []
    for train, test in splits.split(rows):
        fitted = result.pipeline().fit(rows.iloc[train], labels[train])
        asked = fitted, rows.iloc[test], labels[test]
        drops.append(permutation_importance(*asked, random_state=0).importances_mean)
    np.testing.assert_allclose(found["drop"][rows.columns], np.mean(drops, axis=0), atol=0.03)


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        (IRIS, []),
        (pd.DataFrame(DIGITS[:120]).add_prefix("p"), ["--target", "p64"]),
        (ILL.assign(visit=range(150), kind="same"), ["--target", "ill", "--auto"]),
        (survey(), ["--no-target", "--as-is"]),
        (ILL, ["--no-target"]),
    ],
    ids=["flowers", "pixels", "auto", "survey", "mixed without a target"],
)
def test_the_answer_fits_one_screen(saved, table, flags):
    assert_fits_a_screen(
        cli("run", saved(table), *flags, *FLAGS * ("--no-target" not in flags)).stdout
    )


def test_the_headline_commands_keep_their_svc_and_every_k(digits, digits_folder):
    assert {each["model"] for each in digits["candidates"]} == {"svc"}
    assert cli_json("iris")["choice"]["model"] == "svc"
    for printed, last in [(cli("iris").stdout, 4), (cli("report", digits_folder).stdout, 32)]:
        spectrum, sweep = printed.split("Accuracy and reconstruction error")
        assert "Eigenvalues and variance" in spectrum
        ks = re.findall(r"^ *(\d+|no PCA) +\d+\.\d\d%", sweep, re.MULTILINE)
        assert ks == [*map(str, range(1, last + 1)), "no PCA"]
