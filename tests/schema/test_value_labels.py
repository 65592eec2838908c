"""SPSS and Stata's value labels, and --categorical."""

import io
import runpy

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from reading import labels_of, new_rows, notes_of, planned, read
from support import cli, cli_json

pytestmark = pytest.mark.usefixtures("same_process", "no_report")
ROWS = 60
SIZES = pd.DataFrame(np.random.default_rng(0).normal(9, 1, (ROWS, 2)), columns=["yield_", "rain"])
SHORT = ["--model=logistic", "--sweep=4", "--folds=2", "--repeats=1", "--scaling=column"]
SOILS, CROPS = {1: "Clay", 2: "Loam", 3: "Sand"}, {1: "Barley", 2: "Oats", 9: "Don't know"}


def drawn(codes, seed=0):
    return np.random.default_rng([seed, *map(abs, codes)]).permutation(np.resize([*codes], ROWS))


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    """Writes two measurements, and a column for each set of labels."""

    def write(cells=(), name="farms", **labels):
        codes = {each: drawn(own, at) for at, (each, own) in enumerate(labels.items())}
        path, frame = tmp_path / f"{name}.{request.param}", SIZES.assign(**codes | dict(cells))
        getattr(pyreadstat, f"write_{request.param}")(frame, path, variable_value_labels=labels)
        return path

    return write


def test_labels_name_the_classes_and_the_levels(labelled):
    dataset = planned(labelled(soil=SOILS, crop=CROPS), target="crop").data.dataset
    assert (dataset.class_names, dataset.rows) == (["Barley", "Oats"], 40)
    assert dataset.schema.levels == {"soil": ["Clay", "Loam", "Sand"]}


@pytest.mark.parametrize("where", ["soil=Loam,Sand", "soil=2,3", "soil!=Clay"])
def test_where_takes_a_label_or_its_code(labelled, where):
    dataset = read(labelled(soil=SOILS), target="soil", where=[where])
    assert sorted(labels_of(dataset)) == ["Loam"] * 20 + ["Sand"] * 20


@pytest.mark.parametrize(
    "labels",
    [
        {0: "No pain", 1: "Mild", 2: "Moderate", 3: "Severe", 6: "Not applicable"},
        {1: "Never", 2: "Sometimes", 3: "Often", -1: "Refused", -2: "Don't know", -3: "Not asked"},
        {1: "Poor", 2: "Fair", 3: "Good", 5: "Prefer not to say"},
    ],
)
def test_a_scale_stays_a_number_without_its_non_answers(labelled, labels):
    dataset = planned(labelled(item=labels, soil=SOILS), target="soil").data.dataset
    assert dataset.feature_names == [*SIZES, "item"]
    codes = drawn(labels)
    expected = np.where((codes >= 0) & (codes <= 3), codes, np.nan)
    np.testing.assert_array_equal(dataset.features[:, 2], expected)


@pytest.mark.parametrize(
    "labels",
    [
        {1: "Growing", 2: "Stable", 3: "Declining"},
        {1: "Refuse collection", 2: "Parks", 3: "Roads"},
        {1: "Granted", 2: "Refused"},
        {1: "Present", 2: "Filled", 3: "Missing tooth"},
    ],
)
def test_an_answer_that_sounds_like_none_is_kept(labelled, labels):
    plan = planned(labelled(state=labels), target="state")
    assert sorted(plan.data.dataset.class_names) == sorted(labels.values())


def test_a_measurement_with_a_few_labels_stays_one(labelled):
    ages = np.r_[np.random.default_rng(0).integers(20, 89, ROWS - 4), 90, 90, 98, 98]
    path = labelled({"age": ages}, age={90: "90 or older", 98: "No answer"}, soil=SOILS)
    dataset = planned(path, target="soil").data.dataset
    np.testing.assert_array_equal(dataset.features[:, 2], np.where(ages == 98, np.nan, ages))


def test_a_model_of_a_labelled_file_predicts_names(labelled, tmp_path):
    path = labelled(soil=SOILS, crop=CROPS)
    cli_json("run", path, "--target=crop", *SHORT, "--out", tmp_path / "out")
    printed = cli("predict", tmp_path / "out", path)
    predicted = pd.read_csv(io.StringIO(printed.stdout))["prediction"]
    assert (len(predicted), set(predicted)) == (ROWS, {"Barley", "Oats"})
    assert "Warning" not in printed.stderr


def test_new_rows_may_hold_a_non_answer_that_training_did_not(labelled):
    labels = {1: "Low", 2: "Medium", 3: "High", 8: "Refused", 9: "Don't know"}
    path = labelled({"risk": drawn([1, 2, 3, 9])}, risk=labels, soil=SOILS)
    dataset = planned(path, target="soil").data.dataset
    found = new_rows(dataset, labelled(name="later", risk=labels, soil=SOILS))
    assert np.nanmax(found.features[:, 2]) == 3


def test_a_model_of_codes_reads_a_labelled_file_by_its_codes(labelled):
    frame = SIZES.assign(soil=drawn(SOILS), crop=drawn([1, 2], 1))
    dataset = planned(frame, target="crop", categorical="soil").data.dataset
    found = new_rows(dataset, labelled({"crop": frame["crop"]}, soil=SOILS, crop=CROPS))
    np.testing.assert_array_equal(found.features, dataset.features)
    assert found.labels == labels_of(dataset)


@pytest.mark.parametrize("codes", [(11, 23, 47), (250.1, 401.9, 428.0), (-1, 0, 1)])
def test_categorical_turns_codes_into_levels(saved, codes):
    path = saved(SIZES.assign(unit=np.resize(codes, ROWS), crop=drawn([1, 2])))
    assert len(read(path, target="crop").feature_names) == 3
    dataset = read(path, target="crop", categorical="unit")
    np.testing.assert_array_equal(np.sort(dataset.features[:, 2:]), [[0, 0, 1]] * ROWS)
    np.testing.assert_array_equal(new_rows(dataset, path).features, dataset.features)
    alone = read(path, classify=False, categorical="unit", ignore="crop")
    assert "--categories encode" in notes_of(alone)["left-out-columns"]


@pytest.mark.parametrize("source", ["file", "stdin"])
def test_categorical_lasts_through_a_rerun_predict_and_the_script(saved, tmp_path, source):
    frame = SIZES.assign(unit=(units := drawn([11, 23, 47])), crop=np.where(units == 23, "a", "b"))
    path, out = saved(frame), tmp_path / "out"
    flags = ["--target=crop", "--categorical=unit", *SHORT]
    data = path if source == "file" else "-"
    first = cli_json("run", data, *flags, "--out", out, stdin=path.read_text())
    again = cli_json("run", out / "experiment.toml")
    assert len(first["data"]["feature_names"]) == 5
    assert again["scalings"]["column"]["eigenvalues"] == first["scalings"]["column"]["eigenvalues"]
    assert again["choice"] == first["choice"]
    predicted = pd.read_csv(io.StringIO(cli("predict", out, path).stdout))["prediction"]
    assert predicted.tolist() == frame["crop"].tolist()
    if source == "file":
        script = runpy.run_path(out / "pipeline.py")
        fitted = script["pipeline"].fit(frame[script["FEATURES"]], frame["crop"])
        assert fitted.score(frame[script["FEATURES"]], frame["crop"]) == 1
