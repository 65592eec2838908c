"""Targets that are numbers, the special columns, and the warnings about a table's meaning."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from reading import IRIS, ROOT, X, Y, from_memory, labels_of, notes_of, read

from pcabench import InputError
from pcabench.schema.dataset import Schema

PRICES = np.random.default_rng(0).normal(20, 3, 150).round(2)
NAMES = [f"plant {n}" for n in range(150)]


@pytest.mark.parametrize(
    ("target", "task", "code"),
    [
        (PRICES, "regress", "task-guessed"),
        (np.arange(150) ** 2 % 211, "regress", "task-guessed"),
        (np.arange(150) % 30, "classify", "task-guessed"),
        (np.arange(150) % 6 + 3, "classify", "task-guessed"),
        (np.arange(150) % 2 + 0.5, "classify", "task-guessed"),
    ],
)
def test_the_task_is_guessed_and_said(saved, target, task, code):
    path = saved(IRIS.assign(species=target))
    dataset = read(path, target="species")
    assert (dataset.task, dataset.schema.task) == (task, task)
    assert "--task" in notes_of(dataset)[code]
    assert (dataset.labels is None) == (dataset.class_names == []) == (task == "regress")
    told = read(path, target="species", task="regress")
    np.testing.assert_array_equal(told.targets, target)
    assert told.notes == []


def test_a_measurement_only_colours_a_run_without_a_task():
    dataset = from_memory(X, np.where(np.arange(150) == 3, np.nan, PRICES), classify=False)
    assert (dataset.task, dataset.labels, len(dataset.values)) == (None, None, 150)


def test_rows_without_a_value_are_left_out(saved):
    frame = IRIS.iloc[:, :4].assign(y=[f"{price} kg" for price in PRICES])
    frame.loc[3, "y"] = "n/a"
    np.testing.assert_array_equal(read(saved(frame)).values, np.delete(PRICES, 3))


def test_a_measured_target_alone_can_show_the_decimal_mark(saved):
    frame = pd.DataFrame({"a": np.arange(150) ** 2 % 7, "price": PRICES})
    dataset = read(saved(frame.to_csv(sep=";", decimal=",", index=False)), target="price")
    np.testing.assert_array_equal(dataset.values, PRICES)


@pytest.mark.parametrize(
    ("target", "task", "message"),
    [
        (2.5, "regress", "is 2.5 in every row"),
        (2.5, None, "nothing to predict"),
        ([*PRICES[1:], "high"], None, "line 151, column 'species': 'high' is not a number"),
        ([*PRICES[1:], np.inf], None, "is infinite"),
        (Y, "regress", "'Iris-setosa' is not a number.*--task classify"),
        (PRICES, "classify", "not a class label.*--task regress"),
    ],
)
def test_bad_targets_are_refused(saved, target, task, message):
    with pytest.raises(InputError, match=message):
        read(saved(IRIS.assign(species=target)), target="species", task=task)


def test_rows_are_named_by_a_unique_column_as_written(saved):
    frame = IRIS.assign(patient_id=np.arange(150) // 3, code=[f"{n:04}" for n in range(150)])
    dataset = read(
        saved(frame.assign(site=["n", "s", ""] * 50)), target="species", categories="drop"
    )
    assert (dataset.id_name, dataset.ids[7]) == ("code", "0007")
    assert {"patient_id", "site"} <= {*dataset.identifiers}
    assert read(saved(frame), id="patient_id").ids[:4] == ["0", "0", "0", "1"]
    assert read(saved(IRIS.assign(site=["n", "s"] * 75))).ids == []
    assert from_memory(IRIS.set_axis(NAMES)).ids == NAMES


def test_identifiers_are_keyed_as_group_takes_them(saved):
    path = saved(IRIS.assign(a=np.arange(150) % 7).to_csv(index=False, header=False))
    (key,) = read(path, target=5, ignore=6).identifiers
    assert read(path, target=5, group=key).group_names[:8] == list("01234560")


def test_id_and_color_are_no_features_unless_asked_for(iris_csv):
    dataset = read(iris_csv, id="sl", color="sw")
    assert (dataset.feature_names, dataset.colors[:2]) == (["pl", "pw"], ["3.5", "3.0"])
    assert read(iris_csv, color="sw", features="sl,sw").feature_names == ["sl", "sw"]
    dataset = read(iris_csv, color="species")
    assert dataset.colors == labels_of(dataset)


@pytest.mark.parametrize(
    "names", [[str(10**17 + n) for n in range(10)], [f"1.{n + 1}" for n in range(10)]]
)
def test_groups_stay_apart_as_written(saved, names):
    dataset = read(saved(IRIS.assign(plot=["", *(names * 15)[1:]])), group="plot")
    assert dataset.group_names == (names * 15)[1:]
    assert len(set(dataset.groups)) == 10


def test_long_whole_groups_in_a_frame_stay_apart():
    plots = pd.array([None, *(10**17 + n % 10 for n in range(149))], "Int64")
    assert len(set(from_memory(IRIS.assign(plot=plots), group="plot").groups)) == 10


@pytest.mark.parametrize("axis", [np.arange(1100, 1140, 4), np.arange(1136, 1096, -4)])
def test_a_range_of_an_axis_selects_features(saved, axis):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 10)), columns=axis)
    path = saved(frame.assign(kind=["a", "b"] * 10))
    np.testing.assert_array_equal(read(path).axis, axis)
    for typed in ("1104-1112", "1101.5-1115"):
        assert sorted(read(path, features=typed).feature_names) == ["1104", "1108", "1112"]
    assert read(path, features="2-3").feature_names == [str(each) for each in axis[1:3]]
    with pytest.raises(InputError, match="within 1100-1136"):
        read(path, features="400-500")


@pytest.mark.parametrize("code", [-200, -999, 9999])
def test_a_likely_code_for_missing_is_seen(saved, code):
    path = saved(IRIS.assign(sw=np.where(np.arange(150) % 40, X[:, 1], code)))
    assert read(path).signs()["missing-code"].mend == {"na": (f"sw={code}",)}
    assert "missing-code" not in read(path, na=code).signs()


@pytest.mark.parametrize(
    ("name", "values"), [("year", np.arange(150) ** 2 % 3 + 2007), ("n", np.arange(150) % 10)]
)
def test_bookkeeping_stays_a_feature_with_a_warning(saved, name, values):
    dataset = read(saved(IRIS.assign(**{name: values})))
    assert name in dataset.feature_names
    assert f"'{name}'" in notes_of(dataset)["not-measurement"]


def test_a_class_that_goes_with_its_incomplete_rows_is_named(saved):
    dataset = read(saved(IRIS.assign(sw=np.where(Y[0] == Y, np.nan, X[:, 1]))))
    assert "'Iris-setosa'" in notes_of(dataset)["missing-rows"]


def test_a_label_on_the_first_row_of_each_block_is_filled_or_pointed_out(saved):
    dataset = read(saved(IRIS.assign(species=np.where(np.arange(150) % 50, "", Y))))
    assert labels_of(dataset) == Y.tolist()
    assert "first row" in notes_of(dataset)["filled-down"]
    sparse = np.where(np.isin(np.arange(150), [0, 9, 50, 70, 100, 133]), Y, "")
    dataset = read(saved(IRIS.assign(species=sparse)))
    assert len(dataset.features) == 6
    assert "first row" in notes_of(dataset)["filled-down"]


@pytest.mark.parametrize("name", ["iris.data", "optdigits.tra", "optdigits.tes"])
def test_clean_data_gets_no_remark(name):
    dataset = read(ROOT / "data" / name, target=5 if name == "iris.data" else 65)
    assert set(notes_of(dataset)) <= {"task-guessed"}


def test_the_schema_survives_json_and_a_damaged_one_is_refused():
    frame = IRIS.assign(site=["n", "s", "w"] * 50, day=pd.date_range("2020-01-01", periods=150))
    schema = from_memory(frame, target="species", features="sl,site,day", na="-9").schema
    assert msgspec.json.decode(msgspec.json.encode(schema), type=Schema) == schema
    for damage in ({"inputs": [99]}, {"lows": [1.0]}, {"levels": {"other": ["a", "b", "c"]}}):
        with pytest.raises(msgspec.ValidationError):
            msgspec.convert(msgspec.to_builtins(schema) | damage, Schema)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": None}, "names no table"),
        ({"data": IRIS, "y": "species"}, "give target= alone"),
        ({"data": X, "y": Y, "groups": Y, "test": (X, Y)}, "group must name a column"),
        ({"data": pd.DataFrame(X), "target": 1}, "count from 0"),
        ({"data": IRIS.iloc[:, :4], "y": IRIS["species"][::-1]}, "different orders"),
        ({"data": X[0], "y": Y}, "rows x columns"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        from_memory(**arguments)


def test_an_empty_label_column_is_named(saved):
    with pytest.raises(InputError, match=r"label column 'species' of .* is empty"):
        read(saved(IRIS.assign(species="")), target="species")


@pytest.mark.parametrize("column", ["species", "sl"])
def test_imputing_is_advised_only_where_it_would_keep_rows(saved, column):
    table = IRIS.assign(**{column: IRIS[column].where(np.arange(150) % 3 > 0)})
    note = notes_of(read(saved(table), target="species", missing="drop"))["missing-rows"]
    assert ("--missing impute" in note) == (column == "sl")
