"""Each kind of leak is mended and said, and a table that only looks like one is left alone."""

import runpy

import numpy as np
import pandas as pd
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import planned
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from support import IRIS, notes_of, run_quick

import pcabench

pytestmark = pytest.mark.usefixtures("no_report")
ROWS = 150
SMALL = {"scaling": "column", "components": 6, "sweep": 6, "baselines": False, "target": "y"}
UNITS, DAYS = np.arange(ROWS) // 5, pd.date_range("2024-01-01", periods=ROWS).strftime("%F")


def noise(rows=ROWS, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 6))).add_prefix("x")


def shuffled(table):
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def visits(blur=0.6, **columns):
    """Five rows for each subject, whose class has nothing to do with its features."""
    table = noise(30).iloc[UNITS].reset_index(drop=True) + blur * noise(seed=1)
    return shuffled(table.assign(y=np.array(["ill", "well"])[UNITS % 2]).assign(**columns))


def walks(**columns):
    return noise().cumsum().assign(y=noise(seed=1)["x0"].cumsum(), **columns)


def signal(**columns):
    return noise().assign(y=lambda x: x["x0"] + x["x1"] + noise(seed=1)["x0"] / 3).assign(**columns)


CLASSES = signal(y=lambda x: np.where(x["y"] > 0, "ill", "well"))
CHANGING = np.array(["ill", "well"])[(UNITS + (np.arange(ROWS) % 23 == 0)) % 2]
NAMES = [f"S{unit:02}_{at % 5}" for at, unit in enumerate(UNITS)]
CODED = signal(x0=lambda x: x["x0"].mask(x.index % 15 == 0, -999))
RARE = signal(y=lambda x: np.where(x["y"].rank() > 140, "ill", "well"))
COPIES, NEARLY = {"group": "(copies)"}, "identical or nearly identical"
# The table, the note's code, the settings that mend it, and words of the methods paragraph.
LEAKS = {
    "id": (visits(patient_id=UNITS + 100), "repeated-id", {"group": "patient_id"}, "'patient_id'"),
    "changing": (visits(subject=UNITS, y=CHANGING), "repeated-id", {"group": "subject"}, "subject"),
    "name": (visits(name=NAMES), "repeated-id", {"group": "name[0:1]"}, "name[0:1]"),
    "copies": (visits(0), "duplicates", COPIES, NEARLY),
    "copies-in-a-row": (noise(30).iloc[UNITS].assign(y=UNITS % 2), "duplicates", COPIES, NEARLY),
    "near-copies": (visits(0.01), "near-duplicates", COPIES, NEARLY),
    "date": (shuffled(walks(day=DAYS)), "drift", {"time": "day"}, "'day'"),
    "file-order": (walks(), "drift", {"time": "row"}, "earlier"),
    "recoded": (
        CLASSES.assign(flag=1 * (CLASSES["y"] == "ill")),
        "target-in-features",
        {"ignore": ["flag"]},
        "a copy of the target",
    ),
    "renamed": (
        CLASSES.assign(state=CLASSES["y"].map({"ill": "bed", "well": "home"})),
        "target-in-features",
        {"ignore": ["state"]},
        "a copy of the target",
    ),
    "unit": (signal(z=lambda x: 2.2 * x["y"]), "target-in-features", {"ignore": ["z"]}, "'z'"),
    "code": (CODED, "missing-code", {"na": ["x0=-999"]}, "x0=-999"),
    "rare": (
        RARE,
        "metric-assumed",
        {"metric": "balanced", "class_weight": "balanced"},
        "balanced",
    ),
}
MENDS = ("group", "time", "ignore", "na", "class_weight", "features")


def mends(result):
    used = result.to_dict()["experiment"]
    return {name: used[name] for name in MENDS if used[name]}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_mended_said_and_kept_for_reruns(kind, saved, tmp_path):
    table, code, mend, words = LEAKS[kind]
    path, out, options = saved(table), tmp_path / "out", SMALL | {"folds": 3}
    result = run_quick(path, out=out, **options)
    stored = result.to_dict()
    assert {name: stored["experiment"][name] for name in mend} == mend
    assert "(not with --" in notes_of(result)[code]
    assert "(not with --" in " ".join(str(result).split())
    assert not any(note.doubt for note in result.notes)
    assert words in stored["methods"]
    assert not (out / "input.npz").exists()
    assert pcabench.run(out / "experiment.toml").choice == result.choice
    script = runpy.run_path(out / "pipeline.py")
    assert script["score"](pd.read_csv(path)) == pytest.approx(result.choice.score)
    assert len(result.model.predict(path).dropna(subset="prediction")) == ROWS

    as_is = run_quick(path, as_is=True, **options)
    assert mends(as_is) == {}
    assert kind == "rare" or code in {x.code for x in as_is.notes if x.level == "warning"}
    if mend.keys() & {"group", "ignore"} and kind != "unit":
        assert result.choice.score < as_is.choice.score - 0.05


@pytest.mark.parametrize("kind", ["name", "copies", "date", "recoded", "code"])
def test_a_mended_table_from_memory_reruns_from_its_copy(kind, tmp_path):
    result = run_quick(LEAKS[kind][0], out=tmp_path, folds=3, **SMALL)
    assert pcabench.run(tmp_path / "experiment.toml").choice == result.choice


@pytest.mark.parametrize(
    ("table", "name", "method"),
    [
        (visits(groups=UNITS), "groups", "cross-validation"),
        (shuffled(walks(times=range(ROWS))), "times", "time"),
    ],
)
def test_a_declared_array_is_used(table, name, method, tmp_path):
    arrays = {"X": table.iloc[:, :6], "y": table["y"].tolist(), name: table[name]}
    np.savez(tmp_path / "t.npz", **arrays)
    result = run_quick(tmp_path / "t.npz", out=tmp_path / "out", folds=3, **SMALL)
    assert list(mends(result).values()) == [name]
    assert result.to_dict()["evaluation"]["method"] == method
    assert pcabench.run(tmp_path / "out/experiment.toml").choice == result.choice


@pytest.mark.parametrize("kind", ["copies", "near-copies", "file-order", "recoded", "code"])
def test_a_sparse_table_is_mended_too(kind, monkeypatch):
    monkeypatch.setattr("pcabench.schema.sampling._QUICK_WHEN_DENSE", 0)
    table, code, mend, _ = LEAKS[kind]
    cells = np.hstack([table.drop(columns="y"), np.zeros((ROWS, 200))])
    options = SMALL | {"target": None, "folds": 3, "components": 3, "sweep": 3}
    result = run_quick(scipy.sparse.csr_array(cells), table["y"], **options)
    assert {"sparse", code} <= notes_of(result).keys()
    assert mends(result).keys() == mend.keys()
    assert "gives the target away" not in notes_of(result)["sparse"]


LOOK_ALIKES = {
    "category": signal(make=[f"make {chr(65 + n % 15)}" for n in range(ROWS)]),
    "names-without-subjects": signal(name=NAMES),
    "dates-without-drift": signal(day=DAYS),
    "sorted-by-target": signal().sort_values("y"),
    "sorted-by-class": CLASSES.sort_values(["y", "x0"]),
    "sorted-by-kind": IRIS.rename(columns={"pw": "y"}),
    "code-in-a-sorted-table": CLASSES.sort_values("y").assign(
        lot=[f"L{n % 7}" for n in range(ROWS)]
    ),
    "strong-column": signal(near=lambda x: x["y"] + noise(seed=2)["x0"] / 10),
    "99-on-its-scale": signal(age=np.random.default_rng(0).permutation(ROWS) % 70 + 30),
    "few-values": (noise() > 0).astype(int).assign(y=CLASSES["y"]),
    "uneven-classes": signal(y=lambda x: np.where(x["y"].rank() > 120, "ill", "well")),
}


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_a_look_alike_is_untouched(kind):
    result = run_quick(LOOK_ALIKES[kind], folds=3, **SMALL | {"components": 2, "sweep": 2})
    assert mends(result) == {}
    assert not any(note.doubt for note in result.notes)


@settings(max_examples=5)
@given(st.integers(0, 10**6), st.integers(2, 4))
def test_no_copy_falls_on_the_other_side_of_a_split(seed, copies):
    units = np.random.default_rng(seed).permutation(np.arange(40).repeat(copies))
    table = noise(40, seed).iloc[units].assign(y=units % 2).reset_index(drop=True)
    slots = run_quick(table, folds=3, repeats=1, **SMALL).to_dict()["held_out"]
    folds = pd.Series(np.arange(3).repeat(slots["split_sizes"]))
    assert set(folds.groupby(units[np.array(slots["rows"]) - 1]).nunique()) == {1}


@pytest.mark.parametrize("typed", [{"repeats": 2}, {"folds": "loo"}])
def test_shuffled_folds_of_drifting_rows_are_refused(typed):
    table = LEAKS["file-order"][0]
    with pytest.raises(pcabench.InputError, match=r"drift.*--repeats.*--as-is"):
        planned(table, **SMALL | typed)
    plan = planned(table, as_is=True, **SMALL | typed)
    assert [note.code for note in plan.notes if note.doubt] == ["drift"]


@pytest.mark.parametrize("keeps_together", [False, True])
def test_own_splits_are_doubted_only_if_they_part_related_rows(keeps_together):
    units = np.random.default_rng(0).permutation(np.arange(40).repeat(3))
    table = noise(40, 0).iloc[units].assign(y=units % 2).reset_index(drop=True)
    folds = (units if keeps_together else np.arange(120)) % 3
    splits = [(np.flatnonzero(folds != at), np.flatnonzero(folds == at)) for at in range(3)]
    result = run_quick(table, cv=splits, **SMALL)
    assert any(note.doubt for note in result.notes) != keeps_together


def test_what_is_typed_wins_and_the_doubt_fails_a_gate():
    table, code, mend, _ = LEAKS["unit"]
    options = SMALL | {"folds": 3, "fail_over": 100, "features": "x0-x5,z"}
    result = run_quick(table, **options)
    assert not mends(result).keys() & mend.keys()
    assert [note.code for note in result.notes if note.doubt] == [code]
    assert (result.passed, run_quick(table, as_is=True, **options).passed) == (False, True)


@pytest.mark.parametrize("second", ["test", "validate"])
@pytest.mark.parametrize("kind", ["id", "name", "copies"])
def test_held_out_rows_that_training_has_seen_do_not_count(kind, second):
    table = LEAKS[kind][0]
    units = shuffled(pd.Series(UNITS))
    is_seen = (units < 10) & ~units.duplicated()
    train, new = table[(units < 20) & ~is_seen], table[(units >= 20) | is_seen]
    for as_is, rows in ((False, 50), (True, 60)):
        result = run_quick(train, **{second: new}, as_is=as_is, **SMALL)
        assert (result.validation.rows if result.validation else len(result.predictions)) == rows
        assert "10 of the 60 rows" in " ".join(notes_of(result).values())
    with pytest.raises(pcabench.InputError, match=r"10 of the 10 rows.*--as-is"):
        run_quick(train, **{second: table[is_seen]}, **SMALL)


def test_each_block_in_time_has_its_score():
    table = walks()
    result = run_quick(table, **SMALL)
    ask = {"cv": TimeSeriesSplit(5), "scoring": "neg_root_mean_squared_error"}
    errors = -cross_val_score(result.pipeline(), table.iloc[:, :6], table["y"], **ask)
    assert result.to_dict()["evaluation"]["block_scores"] == pytest.approx(errors)
    [line] = [each for each in result.verdict.splitlines() if each.startswith("Block by block")]
    shown = line.partition(": ")[2].rstrip(".").split(", ")
    assert list(map(float, shown)) == pytest.approx(errors, rel=0.01)


def visits():
    """Six rows for each of 30 patients, who are unlike each other."""
    patients = np.arange(180) // 6
    table = noise(30, 1).loc[patients].reset_index(drop=True) + noise(180) / 2
    return table.assign(patient=[f"P{n}" for n in patients], y=np.array(["u", "v"])[patients % 2])


@pytest.mark.parametrize("header", [True, False])
def test_subjects_of_a_test_file_are_found_as_its_features_are(saved, header):
    test = saved(visits()[1::2].to_csv(index=False, header=header), "test.csv")
    with pytest.raises(pcabench.InputError, match=r"90 of the 90 rows.*share a group"):
        planned(saved(visits()[::2]), target="y", test=test)


def test_a_test_file_may_lack_the_column_of_subjects(saved):
    train, test = visits()[:120], visits()[120:].drop(columns="patient")
    plan = planned(saved(train), target="y", test=saved(test, "test.csv"), categories="drop")
    assert plan.data.dataset.test_rows == 60
