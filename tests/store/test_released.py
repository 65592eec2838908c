"""What each release stored, by its commit, still opens. These files are never made again."""

import gzip
import io
import json
import re
from collections import Counter

import pandas as pd
import pytest
from support import ROOT, cli, cli_json, one_line, patients

import pcabench
from pcabench.render.grid import Grid
from pcabench.settings.files import read_experiment

pytestmark = pytest.mark.usefixtures("few_trees")
STORED = ROOT / "tests/stored"
SCHEMA_1 = json.loads((STORED / "schema-1/result.json").read_text())


def every(pattern):
    found = sorted(STORED.glob(pattern))
    ids = [path.relative_to(STORED).as_posix() for path in found]
    return pytest.mark.parametrize("path", found, ids=ids)


def unzipped(path):
    return gzip.decompress(path.read_bytes()).decode()


def command_of(folder):
    return (folder.parent / "commands.txt").read_text().splitlines()[int(folder.name) - 1].split()


def figures(printed):
    """The words of the verdict and the captions may improve, but no number of a table may go."""
    tables = printed[printed.index("Eigenvalues and variance") :]
    # This caption repeated a score of the second opinion's table.
    tables = re.sub(r"best other model without PCA has \S+", "", one_line(tables))
    return Counter(re.findall(r"-?\d+\.\d+\S*", tables))


def differences(old, new, where=""):
    """Where `new` lacks a key of `old`, or has another value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "absent"), f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from differences(*pair, where)
    elif new != old or type(old) is not type(new):
        yield where, old, new


def grids_in(calls):
    """Empties the list."""
    return [repr(each) for _ in range(len(calls)) for each in calls.pop() if isinstance(each, Grid)]


@every("runs-*/**/*.json.gz")
def test_a_stored_result_opens_whole_and_saves_again(path, saved, monkeypatch):
    old = json.loads(unzipped(path))
    result = pcabench.load(saved(json.dumps(old), "result.json"))
    new = result.to_dict()
    assert list(differences(old, new)) == []
    again = pcabench.load(saved(json.dumps(new), "result.json"))
    # Laying out the tables would take most of the time, and the next test does that.
    drawn = []
    monkeypatch.setattr("pcabench.render.terminal.print_grid", lambda *given: drawn.append(given))
    shown = [(str(each), grids_in(drawn)) for each in (result, again)]
    assert (again.to_dict(), shown[1]) == (new, shown[0])
    assert shown[0][1]
    choice = old["choice"]
    assert (result.choice.k, result.choice.accuracy) == (choice["k"], choice["accuracy"])


@every("runs-*/*/printed.txt.gz")
def test_a_stored_result_prints_the_tables_that_it_did_and_finds_its_model(path, saved):
    saved(path.with_name("model.npz").read_bytes(), "model.npz")
    result = saved(unzipped(path.with_name("result.json.gz")), "result.json")
    assert not figures(unzipped(path)) - figures(cli("report", result, "--details").stdout)
    assert repr(pcabench.load(result).model) == repr(pcabench.load_model(path.parent))


@every("runs-*/*/model.npz")
def test_a_stored_model_answers_as_it_did(path):
    words, expected = command_of(path.parent), pd.read_csv(path.with_name("new-rows.csv.gz"))
    table = path.parents[1] / words[1] if words[0] == "run" else STORED / "runs-e10782f/flowers.csv"
    printed = cli("predict" if "prediction" in expected else "transform", path, table).stdout
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected, rtol=1e-6)


@every("runs-*/*/experiment.toml")
def test_a_stored_experiment_reruns_to_its_numbers(path):
    old = json.loads(unzipped(path.with_name("result.json.gz")))
    new = cli_json("run", path)
    for key in ("scaling", "k", "model", "params"):
        assert new["choice"][key] == old["choice"][key]
    assert new["choice"]["score"] == pytest.approx(old["choice"]["score"])
    for key in ("rows", "feature_names"):
        assert new["data"][key] == old["data"][key]
    for name, scaling in old["scalings"].items():
        assert new["scalings"][name]["eigenvalues"] == pytest.approx(scaling["eigenvalues"])
    assert scores_of(new) == pytest.approx(scores_of(old))


def scores_of(result):
    keys = "scaling", "k", "model", "params", "whiten"
    tried = result.get("candidates") or ()
    return {str([each.get(key) for key in keys]): each["score"] for each in tried}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("schema = 1", ("drop", "drop", ["svc"])),
        ("schema = 2", ("encode", "impute", ["logistic", "svc", "forest"])),
        ("", ("encode", "impute", ["logistic", "svc", "forest"])),
    ],
)
def test_only_a_file_of_schema_1_gets_the_old_defaults(saved, line, expected):
    saved(patients(40).drop(columns="days"))
    text = f'{line}\ndata = "table.csv"\ntarget = "ill"\nfolds = 2\nrepeats = 1'
    used = cli_json("run", saved(text, "a.toml"))["experiment"]
    assert (used["categories"], used["missing"], used["model"]) == expected


def test_the_first_experiment_file_opens_with_the_settings_of_its_result():
    settings = read_experiment(STORED / "schema-1/experiment.toml").recorded()
    assert {where for where, _, _ in differences(SCHEMA_1["experiment"], settings)} <= {".data"}
    assert settings["task"] == "classify"


def test_a_stored_warning_still_doubts_the_score(saved):
    leak = {"code": "target-in-features", "message": "It leaks.", "level": "warning"}
    result = pcabench.load(saved(json.dumps(SCHEMA_1 | {"notes": [leak]}), "result.json"))
    assert "A feature gives the target away" in result.verdict
    assert "at best." in result.verdict


@pytest.mark.usefixtures("no_figures")
def test_the_stored_schema_1_result_opens_whole_and_exports(tmp_path):
    result = pcabench.load(STORED / "schema-1")
    assert list(differences(SCHEMA_1, result.to_dict())) == []
    result.save(tmp_path)
    assert pcabench.load(tmp_path).to_dict() == result.to_dict()


def test_the_comparison_sees_a_lost_key_and_a_changed_value():
    changed = SCHEMA_1 | {"best": {}, "confusion": [[0]]}
    assert len(list(differences(SCHEMA_1, changed))) == 5


def without_cost(stored):
    row = stored["scalings"]["row"]
    return {"scalings": stored["scalings"] | {"row": row | {"no_pca": row["no_pca"] | {"C": None}}}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema": 2}, "newer pcabench"),
        ({"scalings": {}}, "not a whole pcabench result"),
        ({"choice": None}, "not a whole pcabench result"),
        ({"confusion": [[1]]}, "`confusion` does not fit"),
        ({"experiment": SCHEMA_1["experiment"] | {"kernel": "__import__('os')"}}, "kernel"),
        (without_cost(SCHEMA_1), "not a whole pcabench result"),
    ],
)
def test_a_newer_or_damaged_result_is_refused(saved, change, message):
    result = cli("report", saved(json.dumps(SCHEMA_1 | change), "result.json"))
    assert result.exit_code == 2
    assert message in result.stderr
