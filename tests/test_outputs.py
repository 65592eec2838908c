"""--out, `report`, and the Python API."""

import json
import pickle
import runpy
import subprocess
import sys
import warnings
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import confusion_matrix
from sklearn.preprocessing import StandardScaler
from support import IRIS, QUICK, ROOT, X, Y, cli, cli_json
from threadpoolctl import threadpool_info

import pcabench
from pcabench.render import save

STORED = ROOT / "tests/stored"
NASTY = ["<script>alert(1)</script>", "=1+1", "$x^$", "a\"'\nb\\", "_花 |`[x](y)"]


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes seconds, and most tests are about the other files."""
    monkeypatch.setattr(save, "draw_figures", lambda *_: [])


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
    expected = "result.json experiment.toml report.html pipeline.py "
    expected += "spectrum.csv sweep.csv loadings.csv scores.csv"
    assert set(written) == {".pcabench.json", *expected.split()} | {
        f"figures/{name}.{kind}" for name in figures.split() for kind in ("png", "svg")
    }
    assert json.loads(written["result.json"]) == digits
    assert pd.read_csv(digits_folder / "scores.csv").shape == (5620, 2 + 16 + 1)


def test_report_redoes_every_file_without_the_data(iris_csv, tmp_path):
    first = cli("run", iris_csv, "--repeats", 1, "--loadings", "--out", tmp_path / "a")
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
        ["--group", "plot", "--repeats", 1],
    )
    if source == "frame":
        pcabench.run(frame, group="plot", repeats=1).save(out)
    else:
        cli("run", saved(text) if source == "file" else "-", *flags, "--out", out, stdin=text)
    stored = json.loads((out / "result.json").read_text())
    assert numbers(cli_json("run", out / "experiment.toml", "--out", out)) == numbers(stored)
    assert cli("run", out / "experiment.toml").exit_code == 0


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("scaling", ["none", "column", "row", "l2", "snv"])
@pytest.mark.parametrize(
    "options", [{}, {"whiten": False, "gamma": 5, "C": 3, "missing": "impute"}]
)
def test_pipeline_py_predicts_as_the_choice_did(scaling, options, tmp_path):
    table = IRIS.copy()
    table.loc[:3, "sw"] = np.nan if options else 3.0
    train, test = table[::4], table[1::2]
    result = pcabench.run(train, test=test, scaling=scaling, out=tmp_path, **options)
    assert "import pcabench" not in (source := (tmp_path / "pipeline.py").read_text())
    assert "from pcabench" not in source
    script = runpy.run_path(tmp_path / "pipeline.py")
    for pipeline in (script["pipeline"], pickle.loads(pickle.dumps(result.pipeline()))):
        pipeline.fit(train[script["FEATURES"]], train[script["TARGET"]])
        predicted = pipeline.predict(test[script["FEATURES"]])
        assert (
            confusion_matrix(test["species"], predicted).tolist()
            == result.confusion.to_numpy().tolist()
        )


def test_the_digits_pipeline_runs_on_its_own(digits, digits_folder):
    program = (
        "import sys; sys.modules['pcabench'] = None; import numpy; from pipeline import pipeline;"
        "a, b = (numpy.loadtxt(path, delimiter=',') for path in sys.argv[1:]);"
        "print(pipeline.fit(a[:, :64], a[:, 64]).score(b[:, :64], b[:, 64]))"
    )
    files = [ROOT / "data/optdigits.tra", ROOT / "data/optdigits.tes"]
    score = subprocess.check_output(
        [sys.executable, "-B", "-c", program, *files], cwd=digits_folder
    )
    assert float(score) == pytest.approx(digits["choice"]["accuracy"])


def test_users_text_stays_text_everywhere(tmp_path):
    frame = IRIS.set_axis(NASTY, axis=1)
    frame[NASTY[4]] = np.repeat(NASTY, 30)
    result = pcabench.run(
        frame, target=5, scaling="column", format="markdown", loadings=True, confusion=True, **QUICK
    )
    result.save(tmp_path)

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text() + result._repr_html_())
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert all(each["src"].startswith("data:") for tag, each in tags if tag == "img")
    assert NASTY[0] in texts

    assert {NASTY[0], "$x^$"} <= set(
        ElementTree.parse(tmp_path / "figures/scatter.svg").getroot().itertext()
    )
    assert pd.read_csv(tmp_path / "loadings.csv")["feature"].tolist() == [
        NASTY[0],
        "'=1+1",
        *NASTY[2:4],
    ]
    assert "=1+1" not in set(pd.read_csv(tmp_path / "scores.csv")["label"])
    script = runpy.run_path(tmp_path / "pipeline.py")
    assert [*script["FEATURES"], script["TARGET"]] == NASTY
    assert "<script>" not in str(result)
    assert r"\_花 \|\`\[x\](y)" in str(result)


@pytest.mark.parametrize(
    ("shape", "classes", "options"),
    [((130, 600), 26, {"sweep": "1,9,80"}), ((40, 1), 2, {}), ((40, 3), 2, {"classify": False})],
)
def test_figures_draw_cleanly_at_the_extremes(shape, classes, options, tmp_path):
    labels = [f"a very long class name that ends in {n % classes}" for n in range(shape[0])]
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        pcabench.run(
            np.random.default_rng(0).normal(size=shape),
            labels,
            scaling="column",
            out=tmp_path,
            **QUICK,
            **options,
        )
    assert len(list(tmp_path.glob("figures/*.png"))) == (4 if "classify" in options else 6)


@pytest.mark.usefixtures("no_figures")
class TestNothingIsLost:
    def test_an_unwritable_folder_fails_before_the_data_is_read(self, saved):
        result = cli("run", "nowhere.csv", "--out", saved("a file") / "out")
        assert result.exit_code == 2
        assert "--out: cannot write" in result.stderr

    def test_a_file_of_the_users_is_never_replaced(self, saved, tmp_path):
        saved("mine", "pipeline.py")
        assert "did not write" in cli("iris", "--out", tmp_path).stderr
        assert contents(tmp_path) == {"pipeline.py": b"mine"}

    def test_a_rerun_keeps_other_files_and_edits(self, saved, tmp_path):
        cli("iris", "--out", tmp_path)
        saved("notes", "figures/mine.png")
        saved("edited", "pipeline.py")
        assert cli("iris", "--components", 1, "--out", tmp_path).exit_code == 0
        assert {b"notes", b"edited"} <= set(contents(tmp_path).values())
        assert "n_components=1," in (tmp_path / "pipeline.py").read_text()

    def test_the_input_is_never_replaced(self, tmp_path):
        cli("iris", "--out", tmp_path)
        assert "which is the input" in cli("run", tmp_path / "scores.csv", "--out", tmp_path).stderr

    def test_a_copy_of_other_data_does_not_linger(self, tmp_path):
        pcabench.run(X, Y, out=tmp_path, **QUICK)
        cli("iris", "--out", tmp_path)
        assert "input.npz" not in contents(tmp_path)

    def test_a_failed_write_leaves_the_old_results_whole(self, tmp_path, monkeypatch):
        cli("iris", "--out", tmp_path)
        before, write = contents(tmp_path), Path.write_bytes

        def fill_the_disk(path, content):
            if path.name == "result.json":
                raise OSError(28, "No space left on device")
            return write(path, content)

        monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
        assert "No space left" in cli("iris", "--components", 1, "--out", tmp_path).stderr
        assert contents(tmp_path) == before

    def test_report_into_its_own_folder_keeps_the_scores_of_a_large_result(self, tmp_path):
        table = np.random.default_rng(0).normal(size=(20_000, 8))
        pcabench.run(table, classify=False, scaling="none", components=8, out=tmp_path)
        before = contents(tmp_path)
        assert not json.loads(before["result.json"])["scores"]["complete"]
        assert cli("report", tmp_path, "--out", tmp_path).exit_code == 0
        for name in ("scores.csv", "experiment.toml", "input.npz", "result.json"):
            assert contents(tmp_path)[name] == before[name]


def test_a_stored_schema_1_result_opens_whole(tmp_path):
    stored = json.loads((STORED / "schema-1/result.json").read_text())
    result = pcabench.load(STORED / "schema-1")
    assert result.to_dict() == stored
    result.save(tmp_path)
    assert len(list(tmp_path.glob("figures/*.svg"))) == 9


def test_a_stored_schema_1_experiment_reruns():
    stored = json.loads((STORED / "schema-1/result.json").read_text())
    rerun = cli_json("run", STORED / "schema-1/experiment.toml")
    assert rerun["experiment"].items() >= stored["experiment"].items()
    assert rerun["best"] == pytest.approx(stored["best"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema": 2}, "newer pcabench"),
        ({"scalings": {}}, "not a whole pcabench result"),
        ({"choice": None}, "not a whole pcabench result"),
        ({"confusion": [[1]]}, "`confusion` does not fit"),
        ({"experiment": {"kernel": "__import__('os')"}}, "kernel"),
    ],
)
def test_a_newer_or_damaged_result_is_refused(saved, change, message):
    stored = json.loads((STORED / "schema-1/result.json").read_text())
    result = cli("report", saved(json.dumps(stored | change), "result.json"))
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_api_takes_a_path_a_frame_or_arrays(iris_csv):
    inputs = [
        (iris_csv,),
        (IRIS,),
        (X, Y),
        (X.tolist(), list(Y)),
        (IRIS.iloc[:, :4], IRIS["species"]),
    ]
    results = [
        pcabench.run(*each, scaling=["column"], sweep=range(1, 4), **QUICK) for each in inputs
    ]
    assert all(result.sweep.equals(results[0].sweep) for result in results)
    scores = (
        StandardScaler().fit_transform(X)
        * np.sqrt(149 / 150)
        @ results[0].loadings["PC1"].to_numpy()
    )
    np.testing.assert_allclose(results[0].scores["PC1"], scores)


def test_the_api_prints_nothing_and_changes_no_global_setting(tmp_path, capfd):
    def state():
        rc = {key: repr(dict.get(matplotlib.rcParams, key)) for key in matplotlib.rcParams}
        threads = [each["num_threads"] for each in threadpool_info()]
        return (
            rc,
            threads,
            sklearn.get_config(),
            np.geterr(),
            list(warnings.filters),
            np.random.get_state()[2],
        )

    before = state()
    pcabench.run("iris", out=tmp_path, cache=tmp_path / "cache", **QUICK)
    assert state() == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y), {"scalling": "row"}, "Did you mean 'scaling'"),
        ((X, Y[:5]), {}, "150 rows, but y"),
        ((X[:, 0], Y), {}, "rows x columns"),
        ((IRIS, "species"), {}, "target="),
        ((IRIS[["sl", "sw"]], IRIS["species"][::-1]), {}, r"y.loc\[X.index\]"),
        ((IRIS,), {"group": (IRIS.index.to_series() % 9)[::-1]}, "different orders"),
        ((IRIS.set_axis(range(5), axis=1),), {"target": 4}, "ambiguous"),
    ],
)
def test_the_api_refuses_bad_input(arguments, options, message):
    with pytest.raises(pcabench.InputError, match=message):
        pcabench.run(*arguments, **options)
