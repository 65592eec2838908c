"""New rows, and test tables, are held to the training table's schema."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from reading import CLEAN, IRIS, X, Y, from_memory, labels_of, new_rows, notes_of, read, workbook

from pcabench import InputError

NAMED = IRIS.assign(name=[f"n{n}" for n in range(150)])
TRAINED = from_memory(IRIS)
HEADER, *ROWS = CLEAN.splitlines()
FIRST = [[5.1, 3.5, 1.4, 0.2]]


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\n{ROWS[0]}",
        ROWS[0],
        "5.1,3.5,1.4,0.2",
        "5.1,3.5,1.4,0.2,\n",
        "5.1 3.5 1.4 0.2",
        "5.1 cm,3.5 cm,1.4 cm,0.2 cm",
        "PW;pl;other;sw;sl\n0,2;1,4;9;3,5;5,1",
        "New plants\n\nsl,sw,pl,pw\ncm,cm,cm,cm\n5.1,3.5,1.4,0.2\n# end",
        workbook(data=[["sl", "sw", "pl", "pw"], *FIRST]),
    ],
    ids=range(9),
)
def test_a_single_row_in_any_form(saved, content):
    assert new_rows(TRAINED, saved(content)).features.tolist() == FIRST


def test_rows_from_memory_and_from_a_pipe(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    before = X.copy()
    for data in ("-", X, X.tolist(), IRIS.iloc[:, ::-1], IRIS.to_numpy()):
        np.testing.assert_array_equal(new_rows(TRAINED, data).features, before)


def test_every_row_is_kept_in_order(saved):
    text = (
        "name,sl,sw,pl,pw,species\nfirst,?,?,?,?,\nb,5,oops,1,inf,NA\n,,,,,\n"
        "Mean,5,3,1,0.2,Iris-setosa\nTotal,10,6,2,0.4,other\nlast,x,y,z,w,\n"
    )
    rows = new_rows(from_memory(NAMED), saved(text))
    assert rows.ids == ["first", "b", "", "Mean", "Total", "last"]
    assert np.isnan(rows.features).sum(axis=1).tolist() == [4, 2, 4, 0, 0, 4]
    assert rows.unreadable.tolist() == [False, True, False, False, False, True]
    assert rows.labels == ["", "", "", "Iris-setosa", "other", ""]
    assert "line 3, column 'sw': 'oops'" in notes_of(rows)["unscored-rows"]


def test_a_first_row_that_counts_up_is_data_where_training_had_no_header(saved):
    rows = new_rows(from_memory(X, Y), saved("1,2,3,4\n" + "5.1,3.5,1.4,0.2\n" * 9))
    assert (len(rows.features), rows.notes) == (10, [])


def test_a_gap_in_a_single_column_is_a_row(saved):
    rows = new_rows(from_memory(IRIS, features="sl"), saved('sl\n5.1\n""\n4.9\n'))
    np.testing.assert_array_equal(rows.features.ravel(), [5.1, np.nan, 4.9])


def test_a_line_break_in_a_cell_makes_no_row(saved):
    path = saved(IRIS[:3].assign(remark=["a\nb,c,d,e,f,g\nh", "", "i"]))
    np.testing.assert_array_equal(new_rows(TRAINED, path).features, X[:3])


def test_which_column_is_absent_is_said_where_it_could_be_another(saved):
    dataset = read(saved(NAMED.to_csv(index=False, header=False)))
    rows = new_rows(dataset, saved("5.1,3.5,1.4,0.2,n7\n"))
    assert (rows.ids, rows.features.tolist()) == (["n7"], FIRST)
    assert "lack the target" in notes_of(rows)["by-position"]


def test_a_numeric_target_comes_back_as_values():
    frame = IRIS.iloc[:, :4]
    rows = new_rows(from_memory(frame, target="sl"), frame)
    np.testing.assert_array_equal(rows.values, X[:, 0])
    assert rows.labels is None


def test_the_way_training_was_read_applies(saved):
    train = saved("a;b;class\n" + "1.200,5;-9;x\n2,5;<4;y\n3,5;7;x\n4,5;8;y\n")
    dataset = read(train, na="-9", below_limit="half", missing="impute")
    path = saved("a;b\n1.234;<3\n2;-9\n")
    np.testing.assert_array_equal(new_rows(dataset, path).features, [[1234, 1.5], [2, np.nan]])
    assert new_rows(dataset, path, decimal=".", below_limit="zero").features[0].tolist() == [
        1.234,
        0,
    ]


def test_levels_and_dates_are_those_of_training(saved):
    frame = IRIS.assign(site=["n", "s", "w"] * 50, sex=["f", "m"] * 75, day="1970-01-03")
    options = {"target": "species", "features": "site,sex,day", "categories": "drop"}
    path = saved("day,sex,site\n1970-01-05,m,w\n1970-01-05,x,n\nsoon,f,\n")
    rows = new_rows(from_memory(frame, **options), path)
    nan = np.nan
    expected = [[0, 0, 1, 1, 4], [1, 0, 0, nan, 4], [nan, nan, nan, 0, nan]]
    np.testing.assert_array_equal(rows.features, expected)
    assert rows.unreadable.tolist() == [False, True, True]
    with pytest.raises(InputError, match="'x' is none of the values in training"):
        from_memory(frame, test=frame.assign(sex="x"), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sl,sw,pl\n1,2,3\n", "lacks the column 'pw'"),
        ("a,b,c,d\n1.5,2,3,4\n", "lacks the column 'sl'"),
        ("1.5,2,3\n", "has 3 columns and the training table has 5"),
        ("sl,sw,pl,pw\n", "no data rows"),
        ("sl,sw,pl,pw\n1,2,3,4\n1,2,3\n5,6,7,8\n", "line 3 has 3 cells"),
        ("sl,sw,pl,pw\n1,2,3,4\npw,pl,sw,sl\n5,6,7,8\n", "line 3.*second table"),
    ],
)
def test_tables_that_do_not_fit_are_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        new_rows(TRAINED, saved(content))


def in_cells(unit):
    return IRIS.assign(sw=[f"{value} {unit}" for value in X[:, 1]]).to_csv(index=False)


def in_a_row(unit):
    return "\n".join([HEADER, f"[cm],[{unit}],[cm],[cm],", *ROWS])


@pytest.mark.parametrize("training", [in_cells, in_a_row])
@pytest.mark.parametrize("other", [in_cells, in_a_row])
def test_another_unit_is_an_error(saved, training, other):
    train = saved(training("cm"), "train.csv")
    np.testing.assert_array_equal(new_rows(read(train), saved(other("cm"))).features, X)
    with pytest.raises(InputError, match=r"'sw'.*'mm'.*'cm'"):
        new_rows(read(train), saved(other("mm")))
    with pytest.raises(InputError, match=r"'sw'.*'mm'.*'cm'"):
        read(train, test=saved(other("mm")))


@pytest.mark.parametrize("factor", [10, 0.1])
def test_another_scale_gets_a_warning(factor):
    scaled = IRIS.assign(sl=X[:, 0] * factor)
    for holder in (
        from_memory(IRIS, test=scaled),
        new_rows(TRAINED, scaled),
        new_rows(TRAINED, scaled[:1]),
    ):
        assert "'sl'" in notes_of(holder)["other-scale"]


def test_ordinary_rows_get_no_warning_of_scale():
    counts = np.random.default_rng(0).lognormal(2, 1.5, (41, 3000)).round()
    dataset = from_memory(counts[:30], np.arange(30) % 2)
    assert new_rows(dataset, counts[30:]).notes == new_rows(dataset, counts[40:]).notes == []
    assert new_rows(TRAINED, IRIS[:50]).notes == []


def test_numeric_names_match_however_they_are_spelled(saved):
    train, test = (
        IRIS.set_axis([*names, "species"], axis=1)
        for names in (["1000", "1002", "1004", "1006"], ["1000.0", "1002.0", "1004.0", "1006.0"])
    )
    dataset = read(saved(train), test=saved(test.iloc[:1, ::-1], "test.csv"))
    assert dataset.features[150:].tolist() == FIRST


def test_a_test_pair_goes_with_a_frame_and_may_lack_the_names():
    dataset = from_memory(NAMED, test=(pd.DataFrame(X, columns=IRIS.columns[:4]), Y))
    assert labels_of(dataset)[150:] == Y.tolist()
    assert dataset.ids[149:151] == ["n149", ""]
