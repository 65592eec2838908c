"""No gate passes wrongly, no file is lost, and nothing private is written."""

import io
import runpy

import numpy as np
import pandas as pd
import pytest
from support import IRIS, QUICK, cli, cli_json, notes_of, one_line, run_quick

import pcabench
from pcabench.tables import blocks, limits

pytestmark = pytest.mark.usefixtures("no_figures")
FLAGS = "--model", "lda", "--scaling", "column", "--folds", 3, "--repeats", 1, "--no-baselines"
SMALL = {"model": "lda", "scaling": "column", "baselines": False, **QUICK}
RANDOM, UNITS = np.random.default_rng(0), np.arange(200) // 5
NOISE = pd.DataFrame(RANDOM.normal(size=(200, 30))).add_prefix("x")
SUBJECTS = (NOISE.iloc[UNITS].reset_index(drop=True) + NOISE[::-1].to_numpy() / 2).assign(
    patient_id=UNITS, y=UNITS % 2
)
LOST = IRIS.assign(sw=IRIS["sw"].mask(IRIS["species"] == "Iris-virginica"))


@pytest.mark.parametrize(
    ("table", "flags", "reason"),
    [
        (IRIS, ["--fail-under", 0.9], ""),
        (IRIS, ["--fail-under", 0.995], "is below --fail-under 0.995"),
        (SUBJECTS.sample(frac=1, random_state=0), ["--fail-under", 0.8], "is below"),
        (NOISE.assign(y=1 * (UNITS % 20 == 0)), ["--fail-under", 0.9], "beat guessing"),
        (LOST, ["--fail-under", 0.9, "--missing", "drop"], "leaves out a whole class"),
        (IRIS, ["--fail-under", 0.9, "--validate", 0.25], ""),
    ],
    ids=["sound", "low", "subjects", "rare-class", "lost-class", "validated"],
)
def test_a_gate_names_the_figure_that_it_tested(table, flags, reason, saved):
    result = cli("run", saved(table), "--target", table.columns[-1], *FLAGS, *flags, "-q")
    assert result.exit_code == bool(reason)
    assert reason in one_line(result.stderr)
    assert ("Failed: the accuracy to expect on new data, " in result.stderr) == bool(reason)


def test_a_gate_tests_the_score_to_expect_and_not_the_lucky_one():
    table = NOISE.assign(y=np.random.default_rng(1).integers(2, size=200))
    options = {"test": table[170:], "target": "y", "sweep": "1-30", "baselines": False}
    choice = run_quick(table[:170], **options).choice
    assert choice.score > choice.corrected_score + 0.03
    assert not run_quick(table[:170], fail_under=choice.score - 0.01, **options).passed
    error = run_quick(IRIS, target="pw", **QUICK).choice.corrected_score
    gated = (run_quick(IRIS, target="pw", fail_over=error * x, **QUICK) for x in (0.999, 1.001))
    assert [each.passed for each in gated] == [False, True]


@pytest.fixture
def study(iris_csv, tmp_path, no_report):
    run_quick(iris_csv, out=tmp_path / "out", **SMALL)
    return tmp_path / "out"


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npy"])
@pytest.mark.parametrize("commands", [("predict", "transform"), ("transform", "predict")])
def test_output_replaces_only_its_own_kind_of_file(commands, suffix, study, saved, tmp_path):
    (own, other), new, file = commands, saved(IRIS[::9], "new.csv"), tmp_path / f"kept{suffix}"
    writers = {".csv": IRIS.to_csv, ".parquet": IRIS.to_parquet}
    writers.get(suffix, lambda path: np.save(path, NOISE))(file)
    for command in (own, other):
        before, refused = file.read_bytes(), cli(command, study, new, "-o", file)
        assert (refused.exit_code, "--force" in refused.stderr) == (2, True)
        assert file.read_bytes() == before
        assert cli(command, study, new, "-o", file, "--force").exit_code == 0
        assert cli(command, study, new, "-o", file).exit_code == 0
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".npy": np.load}
    assert len(readers[suffix](file)) == 17


@pytest.mark.parametrize("name", ["sample", "name, in full", "outlier"])
def test_predictions_are_ours_until_the_user_adds_to_them(name, saved, tmp_path):
    path, file = saved(IRIS.assign(**{name: [f"s{n}" for n in range(150)]})), tmp_path / "p.csv"
    run_quick(path, target="species", id=name, out=tmp_path / "out", **SMALL)
    command = "predict", tmp_path / "out", path, "-o", file, "--probabilities"
    assert [cli(*command).exit_code, cli(*command).exit_code] == [0, 0]
    pd.read_csv(file).assign(checked="yes").to_csv(file, index=False)
    assert cli(*command).exit_code == 2


def test_out_replaces_only_the_same_study(study, iris_csv, saved):
    before = (study / "result.json").read_bytes()
    for other in ([saved(IRIS[::2])], [iris_csv, "--target", "pw"], [iris_csv, "--no-target"]):
        refused = cli("run", *other, "-o", study)
        assert (refused.exit_code, "--force" in refused.stderr) == (2, True)
    with pytest.raises(pcabench.InputError, match="holds another study"):
        run_quick(NOISE, no_target=True).save(study)
    assert (study / "result.json").read_bytes() == before
    saved(IRIS[5:], "iris.csv")
    assert cli("run", iris_csv, *FLAGS, "--seed", 1, "-o", study).exit_code == 0
    assert cli("run", iris_csv, "--no-target", "-o", study, "--force").exit_code == 0
    assert pcabench.load(study).best is None
    assert "force" not in (study / "experiment.toml").read_text()


def written_texts(folder):
    for path in (each for each in folder.rglob("*") if each.is_file()):
        if path.suffix == ".npz":
            with np.load(path) as arrays:
                yield path.name, " ".join(f"{x.tolist()} {x.tobytes()}" for x in arrays.values())
        else:
            yield path.name, path.read_text()


@pytest.mark.parametrize("source", ["file", "memory", "no-target", "repeats"])
def test_no_ignored_cell_and_no_absolute_path_is_written(source, saved, tmp_path):
    table = SUBJECTS.drop(columns="patient_id") if source == "repeats" else IRIS
    numbers = UNITS if source == "repeats" else np.arange(150)
    table = table.assign(
        name=[f"Zelda{n}_{at}" for at, n in enumerate(numbers)],
        hiv=np.where(numbers % 3, "seronegative", "seropositive"),
        salary=7654321 + (numbers * 7 % 40 if source == "repeats" else numbers % 7),
    )
    target = SMALL | {"target": table.columns[-4]}
    options = {"no_target": True} if source == "no-target" else target
    data = table if source == "memory" else saved(table)
    result = run_quick(data, ignore="name,hiv,salary", out=tmp_path / "out", **options)
    assert (tmp_path / "out/input.npz").exists() == (source == "memory")
    shown = [("json", str(result.to_dict())), ("text", str(result))]
    shown += [("predict", result.model.transform(table).to_csv())]
    for name, text in [*written_texts(tmp_path / "out"), *shown]:
        found = [x for x in ("Zelda", "seropositive", "765432", str(tmp_path)) if x in text]
        assert not found, name


def test_the_saved_line_names_the_columns_and_no_second_file_shows_its_path(saved, tmp_path):
    table = IRIS.assign(sample=[f"s{n}" for n in range(150)])
    flags = "--validate", saved(table[1::2], "new.csv"), "--cache", tmp_path / "cache", *FLAGS
    flags += "--target", "species", "--format", "json"
    result = cli("run", saved(table[::2]), *flags, "-o", tmp_path / "out")
    assert "each row's scores, features, 'sample' and 'species'" in one_line(result.stderr)
    for name, text in [*written_texts(tmp_path / "out"), ("json", result.stdout)]:
        assert str(tmp_path) not in text, name
    assert str(tmp_path) not in cli("run", tmp_path / "table.csv", *flags).stdout


@pytest.mark.parametrize("flag", ["--transpose", "--pivot"])
def test_a_sideways_or_long_table_stops_and_names_the_flag(flag, saved):
    random = np.random.default_rng(0)
    genes = pd.DataFrame(random.poisson(random.lognormal(3, 1.5, (200, 1)), (200, 6)))
    table = genes.add_prefix("s").rename(index="gene{}".format).reset_index(names="gene")
    if flag == "--pivot":
        table = table[:8].melt("gene", var_name="sample")[["sample", "gene", "value"]]
    stopped = cli("run", path := saved(table), "--no-target")
    assert (stopped.exit_code, flag in stopped.stderr, stopped.stdout) == (2, True, "")
    assert flag in notes_of(run_quick(path, no_target=True, as_is=True))["layout"]
    mend = [flag] if flag == "--transpose" else [flag, "gene,value"]
    assert cli_json("run", path, "--no-target", *mend)["data"]["rows"] == 6


@pytest.mark.parametrize("form", ["csv", "parquet", "blocks"])
def test_max_rows_samples_after_where(form, tmp_path, monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=[*"abc"])
    table["site"] = np.where(np.arange(3000) % 10, "south", "north")
    path = tmp_path / f"t.{'csv' if form == 'csv' else 'parquet'}"
    table.to_csv(path, index=False) if form == "csv" else table.to_parquet(path)
    if form == "blocks":
        monkeypatch.setattr(limits, "MAX_CELLS", 11_000)
        monkeypatch.setattr(blocks, "CELLS_PER_BLOCK", 4000)
    stored = run_quick(path, no_target=True, where="site=north", max_rows=200).to_dict()
    assert (stored["data"]["rows"], stored["data"]["all_rows"]) == (200, 300)
    assert {number % 10 for number in stored["scores"]["rows"]} == {1}


@pytest.mark.parametrize(
    ("gap", "options", "classes"),
    [
        ("", {}, 3),
        ("?", {}, 3),
        ("NA", {}, 2),
        ("5", {}, None),
        ("5", {"na": "NA"}, 2),
        ("5", {"keep_labels": "NA"}, 3),
    ],
)
def test_a_label_na_is_a_class_where_gaps_are_spelled_otherwise(gap, options, classes, saved):
    table = IRIS.astype(str).assign(species=np.repeat(["EU", "NA", "SA"], 50))
    table.loc[3, "sw"] = gap
    if classes:
        assert run_quick(saved(table), **SMALL, **options).to_dict()["data"]["classes"] == classes
    else:
        with pytest.raises(pcabench.InputError, match="--keep-labels=NA or --na=NA"):
            run_quick(saved(table), **SMALL)


def test_quiet_hides_no_warning_of_wrong_predictions(study, saved):
    assert cli("predict", study, saved(IRIS), "-q").stderr == ""
    for table, words in (
        (IRIS.assign(pl=IRIS["pl"] * 100), "'pl'"),
        (IRIS.assign(sw=IRIS["sw"] + 2), "unlike the training rows"),
        (IRIS.assign(pl=np.nan), "150 rows"),
    ):
        assert words in one_line(cli("predict", study, saved(table), "-q").stderr)
    for format in ("table", "csv", "markdown"):
        flags = "--missing", "drop", "-q", "--format", format
        assert "the class is gone" in one_line(cli("run", saved(LOST), *FLAGS, *flags).output)


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(("column", "missing"), [("SW", "impute"), ("2", "drop")])
def test_a_value_is_missing_in_the_named_column_alone(column, missing, saved, tmp_path):
    table = IRIS.assign(sw=IRIS["sw"].mask(IRIS.index % 10 == 0, 0), pw=IRIS["pw"] - 0.2)
    blank = table.assign(sw=table["sw"].replace(0, np.nan))
    options = SMALL | {"missing": missing}
    result = run_quick(path := saved(table), na=f"{column}=0", out=tmp_path / "out", **options)
    plain = run_quick(blank, **options)
    assert result.choice == plain.choice
    predicted = pd.read_csv(io.StringIO(cli("predict", tmp_path / "out", path).stdout))
    np.testing.assert_allclose(predicted["t2"], plain.model.predict(blank)["t2"])
    script = runpy.run_path(tmp_path / "out/pipeline.py")
    assert script["score"](table) == pytest.approx(result.choice.score)
    assert script["usable_rows"](table)["sw"].min() > 0
    with pytest.raises(pcabench.InputError, match=r"--na.*'petal'"):
        run_quick(table, na="petal=0")
