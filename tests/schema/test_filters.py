"""--where and --exclude, and the pipeline.py that repeats them."""

import runpy
import shlex

import numpy as np
import pandas as pd
import pytest
from reading import Checked
from support import IRIS, cli_json, notes_of, run_quick

from pcabench.messages import InputError
from pcabench.settings.experiment import Experiment
from pcabench.store.save import _settings_for_copies
from pcabench.store.script import pipeline_source

FAST = {"scaling": "column", "sweep": 2, "folds": 3, "repeats": 1, "baselines": False, "jobs": 1}
ROWS = np.arange(1, 151)
TABLE = IRIS.assign(
    name=[f"s{row}" for row in ROWS], site=["A", "b", "c,d"] * 50, dose=[1.0, 2.5] * 75
)


def load(table=TABLE, test=None, **options):
    settings = Experiment().with_settings({"target": "species"} | options)
    return Checked(settings, data=table, test=test)


@pytest.mark.parametrize(
    ("options", "query"),
    [
        ({"where": "site=a,B"}, "site != 'c,d'"),
        ({"where": 'SITE!="c,d"'}, "site != 'c,d'"),
        ({"where": ["dose=1", "site!=A"]}, "dose == 1 and site != 'A'"),
        ({"exclude": ["S3", 7]}, "name not in ['s3', 's7']"),
        ({"exclude": "s2,5", "where": "dose=2.50"}, "dose == 2.5 and name != 's2'"),
    ],
)
def test_the_rows_are_those_of_pandas_and_keep_their_numbers(options, query):
    dataset, expected = load(**options), TABLE.query(query)
    assert dataset.row_numbers.tolist() == (expected.index + 1).tolist()
    assert dataset.left_out_rows == dataset.filters.rows == 150 - len(expected)
    assert ("dose" in dataset.feature_names) == (expected.dose.nunique() > 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "species=Iris-setose"}, "Did you mean 'Iris-setosa'"),
        ({"where": "sight=A"}, "no column 'sight'"),
        ({"where": "dose>1"}, "expected COL=A,B"),
        ({"where": "site=A", "test": TABLE.drop(columns="site")}, "test data has no column"),
        ({"where": ["site=A", "site=b"]}, "leave 0 rows"),
        ({"where": "species=Iris-setosa"}, "only one class.* leave 50 rows"),
        ({"exclude": "s1500"}, "Did you mean 's150'"),
        ({"exclude": 151}, "from 1 to 150"),
    ],
)
def test_bad_filters_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        load(**options)


def test_a_name_comes_before_a_number():
    table = IRIS.assign(id=ROWS[::-1])
    assert set(ROWS) - set(load(table, exclude="1,#2").row_numbers) == {150, 2}


def test_a_test_table_loses_rows_by_name_only():
    dataset = load(TABLE[::2], TABLE[1::2], exclude="s2,2", where="site!=b")
    assert set(TABLE.query("site != 'b'").name) - set(dataset.ids) == {"s3"}
    assert set(TABLE.name) - set(load(TABLE[::2], TABLE[1::2], exclude="s2").ids) == {"s2"}


def test_what_the_whole_table_shows_still_holds():
    firsts = IRIS.species.where(ROWS % 50 == 1, "")
    table = TABLE.assign(species=firsts, sl=IRIS.sl.astype(object).where(ROWS != 51, "1..2"))
    dataset = load(table.assign(tick=ROWS), exclude=51, where="site!=b")
    assert dataset.labels.tolist() == ((dataset.row_numbers - 1) // 50).tolist()
    assert "tick" not in dataset.feature_names
    assert not any(
        map(
            _settings_for_copies(dataset.data, ["input.npz"], False).__getitem__,
            ["where", "exclude"],
        )
    )


def test_samples_in_columns_are_filtered_by_their_labels(tmp_path):
    TABLE.set_index("name").iloc[:, :4].T.to_csv(wide := tmp_path / "wide.csv")
    TABLE[["name", "species", "site"]].to_csv(labels := tmp_path / "labels.csv", index=False)
    options = {"data": wide, "labels": labels, "transpose": True}
    dataset = load(None, where="site=A", exclude="s4", **options)
    assert dataset.ids == [f"s{row}" for row in ROWS[::3] if row != 4]


def test_the_script_gives_the_same_rows_and_score(tmp_path):
    table = TABLE.assign(Plot=ROWS % 11, ok=ROWS % 7 > 0).rename(columns={"sl": " sl "})
    table.to_csv(path := tmp_path / "table.csv", index=False)
    options = {"where": ["site=A,b", "ok=true"], "exclude": "s2,4", "group": "plot"}
    record = run_quick(path, target="species", **options, **FAST)._record
    (tmp_path / "pipeline.py").write_text(pipeline_source(record))
    script = runpy.run_path(tmp_path / "pipeline.py")
    usable = script["usable_rows"](pd.read_csv(path))
    assert (usable.index + 1).tolist() == record.rows.rows
    assert script["score"](usable) == pytest.approx(record.selection.chosen.score)


@pytest.mark.parametrize("names", ["s{}", "{}0", "it's {}"])
def test_the_flag_of_the_outlier_note_can_be_pasted(tmp_path, names):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(60, 2)), columns=["a", "b"])
    table["y"] = table.a + random.normal(0, 0.1, 60) + 3 * (table.index == 9)
    table.assign(id=[names.format(row) for row in ROWS[:60]]).to_csv(
        tmp_path / "t.csv", index=False
    )
    run = [
        "run",
        tmp_path / "t.csv",
        "--model=linear",
        "--scaling=none",
        "--no-baselines",
        "--repeats=1",
    ]
    [note] = [n for n in cli_json(*run, "--exclude", "#3")["notes"] if n["code"] == "outliers"]
    assert "prediction in row 10 (" in note["message"]
    assert not note["routine"]
    again = cli_json(*run, *shlex.split(note["message"].partition("faulty, give ")[2]))
    assert set(ROWS[:60]) - set(again["scores"]["rows"]) == {3, 10}
    assert "held-out prediction" not in str(again["notes"])


@pytest.mark.parametrize(
    ("options", "task"),
    [
        ({"fail_under": 0.0}, "classify"),
        ({"model": "lda"}, "classify"),
        ({"metric": "balanced"}, "classify"),
        ({"keep_labels": "NA"}, "classify"),
        ({"model": "knn"}, "regress"),
    ],
)
def test_an_option_that_only_classes_have_settles_the_task(options, task):
    table = IRIS.assign(species=np.append(np.arange(149) % 24, 24))
    result = run_quick(table, target="species", **options, **FAST)
    assert result.to_dict()["evaluation"]["task"] == task
    assert "task-guessed" in notes_of(result)
