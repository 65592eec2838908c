"""The files of --out, and `report`."""

import json
import os
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import IRIS, QUICK, ROOT, X, Y, cli, cli_json, run_quick

import pcabench

pytestmark = pytest.mark.usefixtures("few_trees")
SHORT_RUN = ["iris", "--folds=2", "--repeats=1", "--no-baselines", "--format=csv"]
NASTY = ["<script>alert(1)</script>", "=1+1", "$x^$", "a\"'\nb\\", "_花 |`[x](y)"]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def numbers(stored):
    return [stored[key] for key in ("scalings", "choice", "comparisons", "confusion")]


def test_out_writes_every_file(digits, digits_folder):
    written = contents(digits_folder)
    figures = "scree scatter accuracy mse confusion loadings sample components reconstruction"
    figures += " outliers models circle associations importance"
    expected = "result.json experiment.toml report.html pipeline.py methods.md "
    expected += "spectrum.csv sweep.csv loadings.csv scores.csv predictions.csv model.npz"
    expected += " correlations.csv"
    assert set(written) == {".pcabench.json", *expected.split()} | {
        f"figures/{name}.{kind}" for name in figures.split() for kind in ("png", "svg")
    }
    assert json.loads(written["result.json"]) == digits
    scores = pd.read_csv(digits_folder / "scores.csv")
    assert len(scores) == 5620
    assert list(scores)[:19] == ["file", "row", *(f"PC{k}" for k in range(1, 17)), "label"]


@pytest.mark.usefixtures("no_figures")
def test_report_redoes_every_file_without_the_data(iris_csv, tmp_path):
    first = cli(
        "run", iris_csv, "--folds", 2, "--repeats", 1, "--loadings", "--out", tmp_path / "a"
    )
    iris_csv.unlink()
    second = cli("report", tmp_path / "a/result.json", "--loadings", "--out", tmp_path / "b")
    assert second.stdout == first.stdout
    assert contents(tmp_path / "b") == contents(tmp_path / "a")


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("source", ["file", "stdin", "frame"])
def test_experiment_toml_reruns_to_the_same_numbers(source, saved, tmp_path):
    frame = IRIS.assign(
        id=range(150),
        plot=np.arange(150) % 12,
        species=IRIS["species"].replace("Iris-setosa", "NA"),
    )
    frame.loc[3, "sw"] = np.nan
    text, out, flags = (
        frame.to_csv(index=False),
        tmp_path / "out",
        ["--model", "svc", "--group", "plot", "--folds", 3, "--repeats", 1, "--no-baselines"],
    )
    if source == "frame":
        run_quick(frame, group="plot", baselines=False, **QUICK).save(out)
    else:
        cli("run", saved(text) if source == "file" else "-", *flags, "--out", out, stdin=text)
    stored = json.loads((out / "result.json").read_text())
    assert numbers(cli_json("run", out / "experiment.toml", "--out", out)) == numbers(stored)
    assert cli("run", out / "experiment.toml").exit_code == 0


@pytest.mark.usefixtures("no_figures")
def test_a_copy_keeps_numbers_names_and_colours_and_is_not_cleaned_again(saved, tmp_path):
    names = [f"s{n}" for n in range(150)]
    table = IRIS.iloc[:, :3].set_axis(names).astype(object)
    table.iloc[4, 1], table.iloc[5, 0] = "<0.2", -999
    sheet = pd.DataFrame({"sample": names, "width": IRIS["pw"], "kind": IRIS["species"]})
    flags = "--transpose --target width --color kind --below-limit half --na=-999 --repeats 1"
    flags += " --model linear --missing drop"
    arguments = ["run", "-", *flags.split(), "--labels", saved(sheet.to_csv(index=False))]
    first = cli_json(*arguments, "--out", tmp_path / "out", stdin=table.T.to_csv())
    second = cli_json("run", tmp_path / "out/experiment.toml")
    assert first["evaluation"]["task"] == "regress"
    assert numbers(second) == numbers(first)
    assert first["scores"]["ids"] == names[:5] + names[6:]
    for key in ("ids", "colors", "values"):
        assert second["scores"][key] == first["scores"][key]


@pytest.mark.usefixtures("no_figures")
def test_groups_that_come_apart_from_a_file_are_kept_for_reruns(iris_csv, tmp_path):
    result = run_quick(iris_csv, group=np.arange(150) % 11, out=tmp_path / "out", **QUICK)
    assert numbers(cli_json("run", tmp_path / "out/experiment.toml")) == numbers(result.to_dict())


@pytest.mark.usefixtures("no_figures")
def test_a_file_name_that_is_not_utf8_reruns(saved, tmp_path):
    path = saved(IRIS.to_csv(index=False), os.fsdecode(b"caf\xe9 5%41.csv"))
    first = cli_json("run", path, "--no-classify", "--out", tmp_path / "out")
    rerun = cli_json("run", tmp_path / "out/experiment.toml")
    assert (rerun["data"], numbers(rerun)) == (first["data"], numbers(first))
    assert cli_json("report", tmp_path / "out") == first


@pytest.mark.usefixtures("no_figures")
def test_users_text_stays_text_in_tables_source_and_markdown(tmp_path):
    frame = IRIS.set_axis(NASTY, axis=1)
    frame[NASTY[4]] = np.repeat(NASTY, 30)
    result = run_quick(
        frame, target=5, scaling="column", format="markdown", loadings=True, confusion=True, **QUICK
    )
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "loadings.csv")["feature"].tolist() == [
        NASTY[0],
        "'=1+1",
        *NASTY[2:4],
    ]
    assert "=1+1" not in set(pd.read_csv(tmp_path / "scores.csv")["label"])
    assert "'=1+1" in pd.read_csv(tmp_path / "predictions.csv").to_numpy()
    script = runpy.run_path(tmp_path / "pipeline.py")
    assert [*script["FEATURES"], script["TARGET"]] == NASTY
    assert "<script>" not in str(result)
    assert r"\_花 \|\`\[x\](y)" in str(result)


@pytest.mark.usefixtures("no_figures")
class TestNothingIsLost:
    def test_an_unwritable_folder_fails_before_the_data_is_read(self, saved):
        result = cli("run", "nowhere.csv", "--out", saved("a file") / "out")
        assert result.exit_code == 2
        assert "--out: cannot write" in result.stderr

    def test_a_file_of_the_users_is_never_replaced(self, saved, tmp_path):
        saved("mine", "pipeline.py")
        assert "did not write" in cli(*SHORT_RUN, "--out", tmp_path).stderr
        assert contents(tmp_path) == {"pipeline.py": b"mine"}

    def test_a_rerun_keeps_other_files_and_edits(self, saved, tmp_path):
        cli(*SHORT_RUN, "--out", tmp_path)
        saved("notes", "figures/mine.png")
        saved("edited", "pipeline.py")
        assert cli(*SHORT_RUN, "--components", 1, "--out", tmp_path).exit_code == 0
        assert {b"notes", b"edited"} <= set(contents(tmp_path).values())
        assert "n_components=1," in (tmp_path / "pipeline.py").read_text()

    def test_the_input_is_never_replaced(self, tmp_path):
        cli(*SHORT_RUN, "--out", tmp_path)
        assert "which is the input" in cli("run", tmp_path / "scores.csv", "--out", tmp_path).stderr

    def test_a_copy_of_other_data_does_not_linger(self, tmp_path):
        run_quick(X, Y, out=tmp_path, **QUICK)
        cli(*SHORT_RUN, "--out", tmp_path, "--force")
        assert "input.npz" not in contents(tmp_path)

    def test_a_failed_write_leaves_the_old_results_whole(self, tmp_path, monkeypatch):
        cli(*SHORT_RUN, "--out", tmp_path)
        before, write = contents(tmp_path), Path.write_bytes

        def fill_the_disk(path, content):
            if path.name == "result.json":
                raise OSError(28, "No space left on device")
            return write(path, content)

        monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
        assert "No space left" in cli(*SHORT_RUN, "--components", 1, "--out", tmp_path).stderr
        assert contents(tmp_path) == before

    def test_report_into_its_own_folder_keeps_the_scores_of_a_large_result(self, tmp_path):
        table = np.random.default_rng(0).normal(size=(20_000, 8))
        run_quick(table, classify=False, scaling="none", components=8, out=tmp_path)
        before = contents(tmp_path)
        assert not json.loads(before["result.json"])["scores"]["complete"]
        assert cli("report", tmp_path, "--out", tmp_path).exit_code == 0
        for name in ("scores.csv", "experiment.toml", "input.npz", "result.json"):
            assert contents(tmp_path)[name] == before[name]

    def test_a_foreign_manifest_is_never_replaced(self, saved, tmp_path):
        saved('{"result.json": "mine"}', ".pcabench.json")
        assert "holds .pcabench.json" in cli(*SHORT_RUN, "--out", tmp_path).stderr
        assert contents(tmp_path) == {".pcabench.json": b'{"result.json": "mine"}'}

    def test_a_symlink_loop_gets_a_message(self, tmp_path):
        (tmp_path / "loop").symlink_to("loop")
        for command in (["iris"], ["report", ROOT / "tests/stored/schema-1"]):
            result = cli(*command, "--out", tmp_path / "loop")
            assert result.exit_code == 2
            assert "--out: cannot write" in result.stderr

    def test_report_into_its_own_folder_leaves_the_model_and_the_predictions(self, tmp_path):
        cli(*SHORT_RUN, "--out", tmp_path)
        (tmp_path / "predictions.csv").write_text("with my remarks")
        before = contents(tmp_path)
        assert cli("report", tmp_path, "--out", tmp_path).exit_code == 0
        assert contents(tmp_path) == before

    def test_the_model_of_another_result_is_neither_carried_along_nor_left(self, tmp_path):
        one, other = tmp_path / "one", tmp_path / "other"
        cli(*SHORT_RUN, "--out", one)
        cli(*SHORT_RUN, "--seed", 1, "--out", other)
        (one / "model.npz").write_bytes((other / "model.npz").read_bytes())
        with pytest.raises(pcabench.InputError, match="from another run"):
            _ = pcabench.load(one).model
        assert "No model.npz" in cli("report", one, "--out", other).stderr
        assert "model.npz" not in contents(other)


@pytest.mark.usefixtures("no_figures")
def test_the_methods_are_saved_unless_the_folder_has_its_own(tmp_path):
    quick = ["iris", "--no-target", "--out"]
    paragraph = cli_json(*quick, tmp_path / "new")["methods"]
    assert paragraph[:60] in (tmp_path / "new/methods.md").read_text()
    (tmp_path / "methods.md").write_text("Mine.")
    assert "Left your own methods.md" in cli(*quick, tmp_path).stderr
    assert (tmp_path / "methods.md").read_text() == "Mine."
    assert (tmp_path / "report.html").is_file()
