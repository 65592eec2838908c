"""`compare`."""

import json

import numpy as np
import pytest
from scipy import stats
from support import IRIS, ROOT, cli, run_quick

import pcabench

RELEASED = ROOT / "tests/stored/schema-1"


@pytest.fixture
def stored(saved):
    names = iter("abcd")

    def run(table=IRIS, **options):
        settings = {"scaling": "column", "target": "species", "baselines": False} | options
        return saved(json.dumps(run_quick(table, **settings).to_dict()), f"{next(names)}.json")

    return run


def compared(old, new):
    result = cli("compare", old, new, "--format", "json", "--no-strict")
    found = json.loads(result.stdout)
    assert result.exit_code == (found["verdict"] == "worse")
    return found


def test_the_same_result_has_not_changed(stored):
    path = stored()
    found = compared(path, path)
    assert (found["verdict"], found["method"], found["difference"]) == ("equivalent", "paired", 0)
    assert "No change in the data, the settings or the choice" in cli("compare", path, path).stdout


def test_a_real_loss_exits_1_and_the_changes_are_listed(stored):
    old, new = stored(components=3), stored(IRIS[["sw", "species"]], components=1)
    found = compared(old, new)
    assert (found["verdict"], found["method"]) == ("worse", "paired")
    assert found["difference"] == pytest.approx(found["new"]["score"] - found["old"]["score"])
    assert {"name": "feature_names", "old": ["sl", "pl", "pw"], "new": []} in found["data"]
    assert {"name": "components", "old": 3, "new": 1} in found["settings"]
    assert {"name": "k", "old": 3, "new": 1} in found["choice"]
    assert compared(new, old)["verdict"] == "better"
    for format in ("table", "markdown"):
        result = cli("compare", old, new, "--format", format)
        assert result.exit_code == 1
        assert "NEW is really worse than OLD" in result.stdout.splitlines()[0]
    assert "| choice | k | 3 | 1 |" in result.stdout


def test_a_loss_within_chance_passes(stored):
    found = compared(stored(components=3), stored(components=4, C=0.3))
    assert found["difference"] < 0
    assert found["verdict"] == "unclear"


def test_on_a_test_file_the_test_is_mcnemars_whatever_the_class_codes(stored):
    train, test = IRIS[::2], IRIS[1::2]
    more = train.assign(species=["A new class"] * 2 + train["species"].tolist()[2:])
    paths = stored(train, test=test, components=3), stored(more, test=test, components=2)
    old, new = (
        np.equal(slots["actual"], slots["predicted"])
        for slots in (json.loads(path.read_text())["held_out"] for path in paths)
    )
    expected = stats.binomtest(int(np.sum(old & ~new)), int(np.sum(old != new))).pvalue
    assert compared(*paths)["p"] == pytest.approx(expected)


def test_a_larger_error_is_worse(stored):
    old, new = stored(target="pw", components=3), stored(target="pw", features="sw")
    found = compared(old, new)
    assert (found["verdict"], found["method"], found["difference"] > 0) == ("worse", "paired", True)
    assert compared(old, stored(target="pw", features="sw", seed=1))["verdict"] == "worse"


def test_other_rows_are_judged_from_the_intervals_and_it_says_so(stored):
    old, reseeded = stored(), stored(seed=1)
    assert compared(old, reseeded)["verdict"] == "unclear"
    assert "from the two 95% intervals" in cli("compare", old, reseeded).stdout
    found = compared(old, stored(IRIS[5:], features="sw"))
    assert (found["verdict"], found["method"], found["p"]) == ("worse", "intervals", None)
    assert {"name": "rows", "old": 150, "new": 145} in found["data"]


def test_a_released_result_has_the_settings_of_its_rerun(saved):
    rerun = saved(json.dumps(pcabench.run(RELEASED / "experiment.toml").to_dict()), "result.json")
    found = compared(RELEASED, rerun)
    assert (found["method"], found["reason"]) == ("intervals", "not-stored")
    assert found["data"] == found["settings"] == found["choice"] == []


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ({}, {"classify": False}, "no-target"),
        ({}, {"target": "pw"}, "task"),
        ({"target": "pw"}, {"target": "sl"}, "target"),
        ({}, {"metric": "balanced", "features": "sw"}, "metric"),
    ],
)
def test_different_questions_get_no_verdict(stored, old, new, reason):
    paths = stored(repeats=1, **old), stored(repeats=1, **new)
    found = compared(*paths)
    assert (found["verdict"], found["reason"]) == ("incomparable", reason)
    assert "can't be compared" in cli("compare", *paths).stdout


def test_users_text_stays_text_in_markdown(stored):
    renamed = IRIS.rename(columns={"sl": "<b>|@me"})
    text = cli("compare", stored(), stored(renamed), "--format", "markdown").stdout
    assert r"&lt;b&gt;\|\@me" in text


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (IRIS[1:], {"components": 2}, "more than the tolerance"),
        (IRIS.rename(columns={"species": "kind"}), {"target": "kind"}, "can't be compared"),
        (IRIS.assign(leak=np.arange(150) // 50 * 0.3), {"as_is": True}, "doubts the score"),
    ],
)
def test_it_is_strict_by_default_and_says_why(stored, table, options, reason):
    old, new = stored(repeats=1), stored(table, repeats=1, **options)
    assert cli("compare", old, new, "--no-strict").exit_code == 0
    assert cli("compare", old, old, "--strict").exit_code == 0
    for format in ("table", "json", "csv", "markdown"):
        result = cli("compare", old, new, "--format", format)
        assert result.exit_code == 1
        assert reason in result.stdout.replace("\\", "")


def test_a_validation_that_falls_or_goes_fails(stored):
    train, new = IRIS[::2], IRIS[1::2]
    old = stored(train, validate=new, repeats=1)
    for other, reason in (
        (stored(train, validate=new.assign(pw=new["pw"] + 2), repeats=1), "validation score got"),
        (stored(train, repeats=1), "NEW has no validation"),
    ):
        result = cli("compare", old, other)
        assert (result.exit_code, reason in " ".join(result.stdout.split())) == (1, True)
        assert cli("compare", old, other, "--no-strict").exit_code == 0
        assert cli("compare", other, old).exit_code == 0
