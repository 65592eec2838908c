"""Roles, missing cells, labels and the test file."""

import numpy as np
import pandas as pd
import pytest
from reading import IRIS, X, Y, labels_of, notes_of, read

from pcabench import InputError


def with_cells(column, rows, value):
    frame = IRIS.astype(object)
    frame.loc[rows, column] = value
    return frame


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "?", "#N/A", "NaN", "null", "-", "#DIV/0!"])
def test_rows_with_gaps_are_left_out_and_counted(saved, gap):
    dataset = read(saved(with_cells("sw", [0, 149], gap)))
    np.testing.assert_array_equal(dataset.features, X[1:149])
    assert dataset.row_numbers.tolist() == list(range(2, 150))
    assert "Left out 2 of 150 rows" in notes_of(dataset)["missing-rows"]


def test_many_gaps_raise_a_warning_and_the_other_policies_work(saved):
    path = saved(with_cells("sw", range(3, 43), ""))
    assert [note.level for note in read(path).notes if note.code == "missing-rows"] == ["warning"]
    assert len(read(path, missing="impute").features) == 150
    assert len(read(path, ignore="sw").features) == 150
    with pytest.raises(InputError, match="line 5, column 'sw'"):
        read(path, missing="error")


def test_na_adds_spellings_of_missing(saved):
    frame = with_cells("sw", [3], -999)
    frame.loc[4, "pl"] = "<LOD"
    assert len(read(saved(frame), na="-999,<lod").features) == 148


@pytest.mark.parametrize("name", ["NA", "None", "-"])
def test_a_class_named_like_a_gap_is_kept_with_a_note(saved, name):
    path = saved(with_cells("species", range(50), name))
    path.write_text(path.read_text() + ",3,4,1,Iris-virginica\n")
    assert labels_of(read(path))[:50] == [name] * 50
    assert "as a class" in notes_of(read(path))["doubtful-label"]
    assert len(read(path, na=name).features) == 100


def test_a_label_spelled_as_the_files_gaps_is_one_until_kept(saved):
    path = saved(with_cells("species", [3, 4], "NA"))
    path.write_text(path.read_text() + "NA,3,4,1,Iris-virginica\n")
    assert "--keep-labels" in notes_of(read(path))["doubtful-label"]
    assert [len(read(path, keep_labels=each).features) for each in (None, "NA")] == [148, 150]


@pytest.mark.parametrize("target", [None, "Species", 5])
@pytest.mark.parametrize("twin", ["1.10", "01.1"])
def test_labels_that_are_the_same_number_get_a_warning(saved, target, twin):
    dataset = read(saved(IRIS.assign(species=np.repeat(["1.1", twin, "2"], 50))), target=target)
    assert dataset.class_names == ["1.1", "2"]
    assert f"'1.1' / '{twin}'" in notes_of(dataset)["similar-labels"]


def test_whole_labels_that_differ_in_leading_zeros_get_a_warning(saved):
    dataset = read(saved(IRIS.assign(species=np.repeat(["1", "01", "2"], 50))))
    assert "'1' / '01'" in notes_of(dataset)["similar-labels"]


def test_labels_that_differ_in_case_or_spaces_get_a_note(saved):
    frame = with_cells("species", [1], "iris-Setosa")
    frame.loc[2, "species"] = " Iris-setosa"
    dataset = read(saved(frame))
    assert len(dataset.class_names) == 4
    assert "'Iris-setosa' / 'iris-Setosa'" in notes_of(dataset)["similar-labels"]
    assert "similar-labels" in notes_of(dataset)


@pytest.mark.parametrize(
    ("name", "values", "is_identifier"),
    [
        ("n", np.arange(150) + 1001, True),
        ("n", np.arange(150) * 3 // 2, True),
        ("ID", np.arange(150) ** 2 % 97, True),
        ("patient_id", np.arange(150) // 3, True),
        ("Sample No.", np.arange(150) ** 2, True),
        ("no", np.where(np.arange(150) == 70, 69, np.arange(150)), True),
        ("Specimen", np.arange(150) ** 2, True),
        ("index", np.arange(150) % 25 + 1, True),
        ("sample", np.arange(150) // 10 + 1, True),
        ("dose", np.arange(150) % 3, False),
        ("class code", np.arange(150) // 50 + 1, False),
        ("acid", np.arange(150) ** 2 % 97, False),
        ("area", np.arange(150) ** 2, False),
        ("refractive index", np.sqrt(np.arange(150)), False),
    ],
)
def test_identifiers_are_left_out_unless_asked_for(saved, name, values, is_identifier):
    path = saved(IRIS.assign(**{name: values}))
    assert (name not in read(path).feature_names) == is_identifier
    assert read(path, features=["sl", name]).feature_names == ["sl", name]


def test_features_can_take_text_and_dates(saved):
    path = saved(
        IRIS.assign(site=["n", "s", "w"] * 50, day=pd.date_range("1970-01-03", periods=150))
    )
    assert read(path, categories="drop").left_out_columns == ["site", "day"]
    dataset = read(path, features="1-2,site,day")
    assert dataset.feature_names == ["sl", "sw", "site=n", "site=s", "site=w", "day"]
    assert dataset.features[1].tolist() == [4.9, 3.0, 0, 1, 0, 3]


def test_a_repeated_name_keeps_both_columns(saved):
    path = saved(IRIS.set_axis(["a", "a", "b", "c", "species"], axis=1))
    assert read(path).feature_names == ["a", "a (2)", "b", "c"]
    with pytest.raises(InputError, match="position instead: 1 or 2"):
        read(path, ignore="a")


def test_an_unclear_label_lists_the_candidates(saved):
    frame = IRIS.rename(columns={"species": "kind"}).assign(grade=np.arange(150) % 4)
    with pytest.raises(InputError, match=r"--target.*'kind' \(3 values\), 'grade' \(4 values\)"):
        read(saved(frame))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "specis"}, "Did you mean 'species'"),
        ({"target": 6}, "no column '6'"),
        ({"target": "species", "features": "sl,species"}, "one role"),
        ({"ignore": "1-4"}, "no numeric column"),
        ({"image": "8x8"}, "needs 64 feature columns"),
    ],
)
def test_wrong_columns_are_refused(iris_csv, options, message):
    with pytest.raises(InputError, match=message):
        read(iris_csv, **options)


def test_without_classifying_no_label_is_needed_or_used_as_a_feature(saved):
    assert read(saved(IRIS.iloc[:, :4]), classify=False).labels is None
    numbered = IRIS.assign(species=np.arange(150) // 50)
    assert read(saved(numbered), classify=False).feature_names == ["sl", "sw", "pl", "pw"]


def test_the_test_file_is_matched_by_name(saved, iris_csv):
    test = saved(IRIS.iloc[::-1, ::-1].rename(columns=str.upper).assign(extra=1.5), "test.csv")
    dataset = read(iris_csv, test=test)
    np.testing.assert_array_equal(dataset.features[150:], X[::-1])
    assert labels_of(dataset)[150:] == Y[::-1].tolist()
    assert "'extra'" in notes_of(dataset)["left-out-columns"]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (IRIS.rename(columns={"sw": "width"}), "lacks the column 'sw'.*has 'width'"),
        (IRIS.assign(species=np.arange(150) // 50), "labels.*do not match"),
        (IRIS.assign(sw="wide"), "test.csv, line 2, column 'sw': 'wide'"),
    ],
)
def test_a_mismatched_test_file_is_named(saved, iris_csv, frame, message):
    with pytest.raises(InputError, match=message):
        read(iris_csv, test=saved(frame, "test.csv"))


def test_a_class_that_only_the_test_file_has_is_kept(saved, iris_csv):
    dataset = read(saved(IRIS[:100]), test=iris_csv)
    assert dataset.test_rows == 150
    assert "'Iris-virginica'" in notes_of(dataset)["unseen-classes"]
