"""Worded scales, long tables, square matrices, ranges, and what is shown of the columns."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter
from sklearn.preprocessing import scale
from support import IRIS, QUICK, ROOT, cli, eigenvalues, notes_of, one_line, run_quick, spectra

import pcabench

pytestmark = pytest.mark.usefixtures("no_report", "few_trees")
CASES = ROOT / "tests/cases"
RUNS = [
    (case["file"], run)
    for case in json.loads((CASES / "manifest.json").read_text())
    for run in case["runs"]
]
WORDS = ["None", "A little", "Some, at times", "A lot"]
CURVES, TARGET = spectra()
ONE = {"scaling": "column", "components": 2, "sweep": 2, "baselines": False, **QUICK}


@pytest.mark.parametrize(("name", "run"), RUNS, ids=[name for name, _ in RUNS])
def test_each_case_gives_its_answer(name, run, saved):
    quick = "--scaling", "column", "--sweep", 1, "--no-baselines", "--format", "json"
    # The known answers are of the complete rows' numbers. A case's own flags come later, and win.
    plain = saved(f'data = "{CASES / name}"\npreset = "named"\nmissing = "drop"', "case.toml")
    result = cli(
        "run", plain, *["--categories", "drop"] * name.endswith(".arff"), *run["flags"], *quick
    )
    found = json.loads(result.stdout) if result.exit_code == 0 else {"notes": []}
    urgent = (n for n in found["notes"] if n["level"] == "warning" or "--as-is" in n["message"])
    said = result.stderr + " ".join(note["message"] for note in urgent)
    assert run.get("not_says", "\0") not in said
    if "says" in run or run.get("or_says", "\0") in said:
        assert run.get("says", "") in said
        return
    read = {key: found["data"][key] for key in ("rows", "features", "classes")}
    top = pytest.approx(found["scalings"]["column"]["eigenvalues"][:3])
    assert read | {"eigenvalues": top} == run["reads"]


def survey():
    ranks = np.random.default_rng(0).integers(4, size=(60, 4))
    table = pd.DataFrame(np.array(WORDS, object)[ranks], columns=[*"pqrs"])
    table.loc[::2, "q"] = " " + table["q"].str.upper()
    return table.assign(label=np.where(ranks.sum(axis=1) > 5, "high", "low")), ranks + 1.0


def test_words_become_ranks_in_the_run_the_model_and_the_script(saved, tmp_path):
    table, ranks = survey()
    result = run_quick(
        path := saved(table), levels=WORDS, missing="drop", out=tmp_path / "out", **ONE
    )
    plain = run_quick(ranks, table["label"], **ONE)
    assert result.choice == plain.choice
    new = table[:3].assign(p=[table["p"][0], "Perhaps", table["p"][2]])
    predicted = pcabench.load_model(tmp_path / "out").predict(saved(new, "new.csv"))["prediction"]
    assert predicted.isna().tolist() == [False, True, False]
    assert predicted[::2].equals(plain.model.predict(ranks[:3])["prediction"][::2])
    raw = pd.read_csv(path, keep_default_na=False)
    assert runpy.run_path(tmp_path / "out/pipeline.py")["score"](raw) == pytest.approx(
        plain.choice.score
    )


def test_a_shared_set_of_words_is_shown_and_so_is_a_stray_one():
    table = survey()[0].assign(age=np.linspace(20, 70, 60), mass=TARGET, q=lambda t: t["p"])
    assert "'A little', 'A lot'" in notes_of(run_quick(table, **ONE))["worded-scale"]
    table.loc[5, "r"] = "Unsure"
    warning = notes_of(run_quick(table, levels=WORDS, **ONE))["worded-scale"]
    assert warning.startswith("Column 'r' holds")
    assert "'Unsure'" in warning
    assert run_quick(table, levels=WORDS, na="Unsure", **ONE).to_dict()["data"]["features"] == 6
    with pytest.raises(pcabench.InputError, match=r"no column .* holds only these"):
        run_quick(table, levels="no,yes")


def long_iris():
    wide = IRIS.assign(plant=[f"p{at}" for at in range(150)])
    long = wide.melt(["plant", "species"], var_name="trait")
    return long.assign(unit=long["trait"] + " in cm").sort_values("plant", kind="stable")


def test_a_long_table_is_named_and_pivots_to_the_wide_one(saved, tmp_path):
    path = saved(long_iris().reset_index(drop=True).rename_axis("line").reset_index())
    assert "--pivot 'trait,value'" in one_line(
        cli("run", path, "--target", "species", "--sweep", 1).stderr
    )
    result = run_quick(path, pivot="trait,value", target="species", out=tmp_path / "out", **ONE)
    np.testing.assert_allclose(eigenvalues(result), eigenvalues(run_quick(IRIS, **ONE)))
    model = pcabench.load_model(tmp_path / "out")
    assert model.predict(long_iris()[:4])["prediction"].equals(
        model.predict(IRIS[:1])["prediction"]
    )
    assert pcabench.run(tmp_path / "out/experiment.toml").choice == result.choice


def test_a_missing_pair_is_a_gap_and_a_repeated_one_an_error():
    options = {"pivot": ["trait", "value"], "target": "species", **ONE}
    data = run_quick(long_iris()[1:], **options).to_dict()["data"]
    assert (data["rows"], data["filled_cells"]) == (150, 1)
    with pytest.raises(pcabench.InputError, match="stands twice for one sample"):
        run_quick(pd.concat([long_iris(), long_iris()[:1]]), **options)
    with pytest.raises(pcabench.InputError, match="takes two columns"):
        run_quick(long_iris(), pivot="trait")


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize("kind", ["correlation", "covariance"])
def test_a_square_matrix_is_called_that(kind, half):
    matrix = IRIS.corr(numeric_only=True) if kind == "correlation" else IRIS.cov(numeric_only=True)
    top = np.linalg.eigvalsh(matrix)[-1]
    with pytest.raises(pcabench.InputError, match=f"is a {kind} matrix.* are {top:.5g}"):
        run_quick(matrix.where(np.tri(4, dtype=bool) | (not half)), no_target=True)
    assert run_quick(matrix, features="sl-pw").to_dict()["data"]["features"] == 4


def test_a_range_that_could_be_positions_or_the_axis_gives_the_other_spelling():
    table = pd.DataFrame(CURVES, columns=np.arange(40) * 0.75 + 10.25)
    result = run_quick(table, TARGET, features="20-30", **ONE)
    assert "11 features ('24.5' to '32.0')" in one_line(str(result))
    assert "give 20.00-30.00" in notes_of(result)["by-position"]
    other = run_quick(table, TARGET, features="20.00-30.00", **ONE)
    assert "by-position" not in notes_of(other)
    assert "('20.0' to '29.75')" in one_line(str(other))


def test_a_range_of_names_may_hold_hyphens():
    table = IRIS.set_axis(["a-1", "b-1", "c-1", "d-1", "species"], axis=1)
    names = run_quick(table, features="b-1-d-1", **ONE).to_dict()["data"]["feature_names"]
    assert names == ["b-1", "c-1", "d-1"]


def test_details_lists_every_column_with_its_role_range_and_gaps():
    table = IRIS.assign(sw=IRIS["sw"].mask(IRIS.index < 3), remark="fine")
    printed = one_line(str(run_quick(table, target="species", details=True, **ONE)))
    assert "sw feature 2 to 4.4 3 pl feature 1 to 6.9 0" in printed
    assert "species target 0 remark left out 0" in printed


@pytest.mark.parametrize("scaling", ["deriv1", "snv+deriv2:7", "msc+smooth:5"])
def test_spectral_steps_keep_to_each_segment_of_the_axis(scaling, tmp_path):
    axis = np.r_[900:940:2, 1100:1128:2, 1300:1312:2]
    table = pd.DataFrame(CURVES, columns=map(str, axis))
    table.insert(0, "water", np.random.default_rng(0).normal(0, 0.01, 60))
    table["fat"] = TARGET
    result = run_quick(table, target="fat", as_is=True, out=tmp_path, **ONE | {"scaling": scaling})
    if scaling != "msc+smooth:5":
        rows, window, order = (
            (CURVES, 11, 1)
            if scaling == "deriv1"
            else (scale(CURVES, axis=1) * np.sqrt(39 / 40), 7, 2)
        )
        parts = [
            savgol_filter(part, window if part.shape[1] > 6 else 5, 2, order)
            for part in np.hsplit(rows, [20, 34])
        ]
        plain = np.linalg.eigvalsh(np.cov(np.column_stack([table["water"], *parts]).T))[::-1]
        np.testing.assert_allclose(eigenvalues(result, scaling)[:5], plain[:5])
    assert runpy.run_path(tmp_path / "pipeline.py")["score"](table) == pytest.approx(
        result.choice.score
    )
    features = table.drop(columns="fat")
    expected = pcabench.load(tmp_path).pipeline().fit(features, TARGET).predict(features)
    np.testing.assert_allclose(pcabench.load_model(tmp_path).predict(table)["prediction"], expected)
