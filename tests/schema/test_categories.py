"""--categories, and what an option that was not typed comes to mean."""

import io
import json
import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
from reading import from_memory, new_rows, notes_of, read
from sklearn.preprocessing import OneHotEncoder
from support import run_quick

import pcabench
from pcabench.messages import InputError

pytestmark = pytest.mark.usefixtures("no_figures")
QUICK = {"scaling": "column", "sweep": "3", "folds": 3, "repeats": 1, "baselines": False}


def mixed(rows=90, seed=0):
    random = np.random.default_rng(seed)
    label = np.arange(rows) % 2
    return pd.DataFrame(
        {
            "mass": random.normal(label, 1).round(3),
            "colour": random.choice(np.array(["red", "green", "None", None]), rows),
            "refill": np.where(random.random(rows) < 0.2 + 0.5 * label, ">=3", "<3"),
            "tame": random.random(rows) < 0.5,
            "ward": pd.Categorical(random.choice([2019, 2020, 2021], rows)),
            "size": random.normal(label, 1).round(3),
            "class": np.array(["ill", "well"])[label],
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_columns_are_those_of_a_one_hot_encoder(seed):
    table = mixed(seed=seed)
    dataset = from_memory(table, categories="encode")
    words = table[["colour", "refill", "tame", "ward"]].astype(object).fillna("").astype(str)
    expected = OneHotEncoder(sparse_output=False).fit_transform(words)
    assert np.array_equal(dataset.features[:, 1:-1], expected)
    assert {"colour=(missing)", "refill=>=3", "tame=True", "ward=2019"} < {*dataset.feature_names}


def test_names_dates_and_free_text_stay_out():
    rows = np.arange(90)
    table = mixed().assign(
        patient=[f"p{at // 9}" for at in rows],
        tag=[f"t{at}" for at in rows],
        seen=[f"2024-01-0{at % 5 + 1}" for at in rows],
        paid=[f"{at % 5 + 1} Jan 2024" for at in rows],
        remark=[f"the vet came by on visit number {at % 20}" for at in rows],
    )
    left_out = from_memory(table, categories="encode").left_out_columns
    assert left_out == ["patient", "tag", "seen", "paid", "remark"]
    note = notes_of(from_memory(table, ignore="refill", classify=False))["left-out-columns"]
    assert "--categories encode uses 'colour' and 'tame'." in note


@pytest.mark.parametrize(
    "header",
    [
        "@relation r\n@attribute a real\n@attribute b {1,2,3}\n@attribute class {x,y}\n@data",
        "a,b,class\nc,d,d\n,,class",
        "C#a,D#b,cD#class",
    ],
)
def test_declared_numbers_are_encoded_unless_drop_is_typed(header, saved):
    path = saved(header + "".join(f"\n{at / 7},{at**2 % 3 + 1},{'xy'[at % 2]}" for at in range(20)))
    assert read(path, categories="drop").feature_names == ["a", "b"]
    assert read(path).feature_names == ["a", "b=1", "b=2"]


def test_rare_levels_are_pooled_and_new_ones_get_the_training_shares():
    towns = [f"big{at % 3}" for at in range(140)] + [f"small{at}" for at in range(60)]
    table = mixed(200).assign(town=towns)[["mass", "town", "class"]]
    new = table[:3].assign(town=["big1", "small7", "Atlantis"])
    dataset = from_memory(table, test=new, categories="encode")
    assert dataset.feature_names[1:] == ["town=big0", "town=big1", "town=big2", "town=(rare)"]
    shares = [47 / 200, 47 / 200, 46 / 200, 60 / 200]
    for holder in (dataset, new_rows(dataset, new)):
        assert holder.features[-3:, 1:].tolist() == [[0, 1, 0, 0], [0, 0, 0, 1], shares]
        assert "'town=Atlantis', in 1 row" in notes_of(holder)["unseen-levels"]


@pytest.mark.parametrize("typo", ["North", "north.", "\uff4eorth", "north"])
def test_a_level_that_is_spelled_two_ways_gets_a_warning(saved, typo):
    table = pd.DataFrame(
        {"x": np.sqrt(range(30)) % 1, "site": [typo, "south"] + ["north", "south"] * 14}
    )
    notes = notes_of(read(saved(table), categories="encode", classify=False))
    assert ("similar-labels" in notes) == (typo != "north")


def test_a_level_of_rows_that_were_left_out_gets_no_column():
    table = mixed()
    table.loc[0, ["mass", "colour"]] = np.nan, "blue"
    assert "colour=blue" not in from_memory(table, categories="encode").feature_names


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_every_export_takes_the_raw_table(missing, tmp_path):
    table, new = mixed(), mixed(30, seed=1).drop(columns="class").assign(tame="TRUE")
    table.loc[:4, "mass"], new.loc[0, "colour"] = np.nan, "blue"
    result = run_quick(table, categories="encode", missing=missing, out=tmp_path, **QUICK)
    script = runpy.run_path(tmp_path / "pipeline.py")
    assert script["score"](table) == pytest.approx(result.choice.score)
    as_read = pd.read_csv(io.StringIO(table.to_csv()), keep_default_na=False, na_values="")
    assert script["score"](as_read) == pytest.approx(result.choice.score)

    expected, usable = pcabench.load_model(tmp_path).predict(new), script["usable_rows"](table)
    stored = pickle.loads(pickle.dumps(pcabench.load(tmp_path).pipeline()))
    for pipeline in (script["pipeline"], stored):
        pipeline.fit(usable.drop(columns="class"), usable["class"])
        assert pipeline.predict(new).tolist() == expected["prediction"].tolist()
    # The copy of the table is encoded already, and its levels must still be only centred.
    rerun = pcabench.run(tmp_path / "experiment.toml", out=tmp_path / "again")
    assert rerun.choice == result.choice
    copy = np.load(tmp_path / "input.npz")
    fitted = rerun.pipeline().fit(copy["X"], copy["y"])
    predicted = pcabench.load_model(tmp_path / "again").predict(copy["X"])["prediction"]
    assert fitted.predict(copy["X"]).tolist() == predicted.tolist()
    np.testing.assert_allclose(fitted["scale"].scale_, script["pipeline"]["scale"].scale_)
    assert json.loads(np.load(tmp_path / "model.npz")["description"].tobytes())["format"] == 3


def test_a_flag_that_features_names_is_one_column(tmp_path):
    run_quick(mixed(), features="mass,size,tame", categories="drop", out=tmp_path, **QUICK)
    description = json.loads(np.load(tmp_path / "model.npz")["description"].tobytes())
    assert description["schema"]["feature_names"] == ["mass", "size", "tame=True"]


def test_a_table_of_categories_is_encoded_unless_drop_was_typed():
    table = mixed()[["colour", "tame", "class"]]
    result = run_quick(table, **QUICK)
    assert "encoded-categories" in notes_of(result)
    decided = result.to_dict()["experiment"]
    assert (decided["categories"], decided["missing"]) == ("encode", "impute")
    with pytest.raises(InputError, match="no numeric column"):
        run_quick(table, categories="drop", **QUICK)


@pytest.mark.parametrize("complete", [[], [0, 2, 4], [0, 1, 2, 3]])
def test_too_few_complete_rows_are_imputed_unless_drop_was_typed(complete):
    table = mixed()[["mass", "size", "class"]]
    table.loc[table.index.difference(complete)[::2], "mass"] = np.nan
    table.loc[table.index.difference(complete)[1::2], "size"] = np.nan
    options = QUICK | {"sweep": "2"}
    result = run_quick(table, **options)
    assert "imputed" in notes_of(result)
    assert result.to_dict()["experiment"]["missing"] == "impute"
    assert result.choice == run_quick(table, missing="impute", **options).choice
    with pytest.raises(InputError):
        run_quick(table, missing="drop", **options)


def test_only_a_category_that_tells_every_class_is_a_leak():
    random = np.random.default_rng(0)
    labels = np.sort(random.integers(0, 3, 300))
    table = pd.DataFrame(random.choice(list("abc"), (300, 4)), columns=list("pqrs"))
    table["spots"], options = np.where(labels == 0, "yes", "no"), QUICK | {"categories": "encode"}
    assert not [n for n in run_quick(table, labels, **options).notes if n.level == "warning"]
    table["copy"] = np.array(["x", "y", "z"])[labels]
    assert "'copy' is a copy" in notes_of(run_quick(table, labels, **options))["target-in-features"]


def test_a_column_of_mostly_gaps_is_no_leak():
    table = mixed()[["mass", "size", "class"]]
    table.loc[30:, "mass"] = np.nan
    result = run_quick(table, missing="impute", **QUICK | {"sweep": "2"})
    assert "target-in-features" not in notes_of(result)
