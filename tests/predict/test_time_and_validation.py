"""--time and --validate, against scikit-learn's splitter and plain pipelines."""

import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from support import IRIS, QUICK, cli, cli_json, notes_of, one_line, run_quick, spectra

import pcabench

pytestmark = pytest.mark.usefixtures("no_report", "few_trees")
ONE = {"scaling": "column", "components": 2, "sweep": 2, "baselines": False}
CURVES, TARGET = spectra()


def series(rows=120, seed=0):
    random, labels = np.random.default_rng(seed), np.arange(rows) // 3 % 2
    table = 0.5 * random.normal(size=(rows, 3)).cumsum(axis=0) + labels[:, None]
    days = pd.date_range("2024-01-01", periods=rows)
    return pd.DataFrame(table, columns=[*"abc"]).assign(day=days, label=labels)


def held_out(result):
    slots = result.to_dict()["held_out"]
    return np.split(np.array(slots["rows"]) - 1, np.cumsum(slots["split_sizes"])[:-1])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y %H:%M", "%m/%d/%Y", "%j"])
def test_shuffled_rows_are_split_as_time_series_split_does(spelling, saved, tmp_path):
    table = series()
    path = saved(
        table.assign(day=table["day"].dt.strftime(spelling)).sample(frac=1, random_state=0)
    )
    result = run_quick(path, time="DAY", out=tmp_path / "out", **ONE)
    X, y, stored = table[[*"abc"]], table["label"], result.to_dict()
    plain = cross_val_score(result.pipeline(), X, y, cv=TimeSeriesSplit(5)).mean()
    assert (stored["evaluation"]["method"], stored["data"]["features"]) == ("time", 3)
    assert result.choice.score == pytest.approx(plain)
    script = runpy.run_path(str(tmp_path / "out/pipeline.py"))
    assert script["score"](pd.read_csv(path)) == pytest.approx(plain)
    assert cli_json("run", tmp_path / "out/experiment.toml")["choice"] == stored["choice"]
    assert str(pcabench.load(tmp_path / "out")) == str(result)
    whole = result.pipeline().fit(X, y).predict(X)
    assert result.model.predict(X)["prediction"].astype(int).tolist() == whole.tolist()


def test_the_drift_warning_names_time_which_ends_it(tmp_path):
    assert "--time 'day'" in notes_of(run_quick(series(), as_is=True, **ONE))["drift"]
    result = run_quick(series(), time="row", out=tmp_path, **ONE)
    assert "drift" not in notes_of(result)
    assert result.choice == run_quick(series(), time="day", **ONE).choice
    assert pcabench.run(tmp_path / "experiment.toml").choice == result.choice


@settings(max_examples=6)
@given(st.integers(0, 1000), st.integers(2, 5))
def test_no_time_and_no_group_is_on_both_sides(seed, folds):
    random, table = np.random.default_rng(seed), series(seed=seed)
    table["day"] = np.sort(random.integers(0, 40, len(table)))
    table["site"] = (table["day"] + random.integers(0, 2, len(table))) // 2
    table = table.sample(frac=1, random_state=seed).reset_index(drop=True)
    options = ONE | {"target": "a", "task": "regress", "ignore": "label", "folds": folds}
    result = run_quick(table, time="day", group="site", **options)
    errors, X = [], table[["b", "c"]]
    for test in held_out(result):
        block = table.iloc[test]
        assert table["day"].isin(block["day"]).sum() == len(block)
        train = (table["day"] < block["day"].min()) & ~table["site"].isin(block["site"])
        errors += list(
            result.pipeline().fit(X[train], table["a"][train]).predict(X.iloc[test]) - block["a"]
        )
    assert result.choice.score == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_the_interval_allows_for_the_spread_between_blocks():
    result = run_quick(series(600), time="day", **ONE)
    right = result.predictions["correct"].to_numpy().reshape(5, -1).mean(axis=1)
    reach = stats.t.ppf(0.975, 4) * right.std(ddof=1) * np.sqrt(1.2)
    assert result.choice.interval[0] <= max(right.mean() - reach, 0) + 1e-9


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda day: day.mask(day.index == 7), {}, "row 8.*the time is missing"),
        (lambda day: day.astype(str).mask(day.index == 7, "soon"), {}, "'soon' is no date"),
        (lambda day: np.where(day.index % 2, "am", "pm"), {}, "'pm' is no date"),
        (lambda day: day.index // 30, {}, "6 different times, and there are 4. Give --folds 3"),
        (
            lambda day: [f"{1 + n % 12}/{1 + n // 12}/2024" for n in day.index],
            {},
            "day or the month",
        ),
        (None, {"repeats": 2}, "one way only"),
        (None, {"folds": "loo"}, "one way only"),
        (None, {"group": np.arange(120) % 3}, "none are left to train on"),
        (None, {"test": series()}, "as --validate instead"),
        (None, {"time": "label", "target": "label"}, "is the target"),
        (None, {"time": None, "test": series(), "validate": series()}, "Give one of them"),
        (None, {"validate": series().drop(columns="label")}, "lacks the column 'label'"),
        (None, {"validate": series(), "no_target": True}, "needs a target"),
    ],
)
def test_bad_input_is_refused(change, options, message):
    table = series()
    table["day"] = change(table["day"]) if change else table["day"]
    with pytest.raises(pcabench.InputError, match=message):
        run_quick(table, **{"time": "day"} | ONE | options)


def test_a_table_sorted_by_class_cannot_be_split_in_time():
    with pytest.raises(pcabench.InputError, match="first 25 rows hold one class only"):
        run_quick(IRIS, time="row")


def test_a_calibration_is_validated_once_and_never_chooses(saved, tmp_path):
    table = pd.DataFrame(CURVES).add_prefix("w").assign(fat=TARGET)
    train, new, out = saved(table[:40], "train.csv"), saved(table[40:], "new.csv"), tmp_path / "out"
    flags = (
        "--task",
        "regress",
        "--target",
        "fat",
        "--model",
        "pls",
        "--scaling",
        "none",
        "--sweep",
        "1-6",
        "--repeats",
        1,
    )
    found, alone = (
        cli_json("run", train, "--validate", new, "-o", out, *flags),
        cli_json("run", train, *flags),
    )
    assert all(found[key] == alone[key] for key in ("choice", "candidates", "baselines", "scores"))
    plain = PLSRegression(found["choice"]["k"], scale=False).fit(CURVES[:40], TARGET[:40])
    truth, predicted = TARGET[40:], plain.predict(CURVES[40:])
    sep = np.std(predicted - truth, ddof=1)
    expected = {
        "rows": 20,
        "score": root_mean_squared_error(truth, predicted),
        "r2": r2_score(truth, predicted),
        "bias": np.mean(predicted - truth),
        "slope": stats.linregress(truth, predicted).slope,
        "sep": sep,
        "rpd": truth.std(ddof=1) / sep,
    }
    assert {key: found["validation"][key] for key in expected} == pytest.approx(expected)
    assert (
        found["validation"]["interval"][0] < expected["score"] < found["validation"]["interval"][1]
    )
    assert cli("report", out).stdout.startswith(
        f"On the 20 rows held back for validation: {expected['score']:.3f}"
    )
    assert cli_json("run", out / "experiment.toml", "-o", out) == found
    assert pcabench.load(out).to_dict() == found
    assert f"RPD is {expected['rpd']:.1f}" in cli("predict", out, new).stderr


def test_a_validation_that_falls_short_is_said_and_fails_the_gate(tmp_path):
    shuffled = IRIS.sample(frac=1, random_state=0)
    train, new = shuffled[:100], shuffled[100:]
    options = {"scaling": "column", "fail_under": 0.85, **QUICK}
    sound = run_quick(train, validate=new, out=tmp_path, **options)
    assert (sound.passed, sound.verdict.splitlines()[1][:14]) == (True, "That is within")
    assert pcabench.run(tmp_path / "experiment.toml").validation == sound.validation
    shifted = run_quick(train, validate=new.assign(pw=new["pw"] + 2.5), **options)
    assert (shifted.choice, shifted.passed) == (sound.choice, False)
    assert "That is worse than the" in shifted.verdict
    assert "Use " not in shifted.verdict
    assert "rows of the validation data are outliers" in one_line(str(shifted))
    assert max(map(len, shifted.verdict.splitlines())) <= 80


def test_validation_rows_that_stand_in_training_are_a_doubt():
    result = run_quick(IRIS, validate=IRIS[::3], as_is=True, scaling="column", **QUICK)
    assert "50 of the 50 rows of the validation data copy a training row" in one_line(str(result))
    assert "duplicate" in result.verdict


def test_a_column_called_test_rows_keeps_its_name_under_validation():
    table = IRIS.rename(columns={"sl": "test rows"})
    later = table[::3].assign(**{"test rows": 100 * IRIS["sl"]})
    result = run_quick(table, validate=later, scaling="column", **QUICK)
    assert "in 'test rows' (about" in notes_of(result)["other-scale"]
