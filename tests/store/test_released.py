"""What each release printed and stored, by its commit. These files are never made again."""

import gzip
import io
import json
import pickle
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support import ROOT, cli, cli_json

import pcabench

STORED = ROOT / "tests/stored"
FIRST, SECOND = STORED / "runs-d91de11", STORED / "runs-e10782f"
RUNS = {
    # `all` means every model, and these were all that the release had for classes.
    (folder, number): command.replace("--model all", "--model svc,lda,knn,logistic").split()
    for folder in (FIRST, SECOND)
    for number, command in enumerate((folder / "commands.txt").read_text().splitlines(), start=1)
}
every_run = pytest.mark.parametrize(
    ("folder", "number"), RUNS, ids=[f"{folder.name}-{number}" for folder, number in RUNS]
)
every_saved_model = pytest.mark.parametrize("number", [n for folder, n in RUNS if folder == SECOND])
TESTS = re.compile(
    r"\.(comparisons|baselines)\.(p|p_adjusted|verdict|(adjusted_)?interval)"
    r"|\.evaluation\.test|\.second_opinion\.(pca|other_whitening\.(level|worse))"
)
SCHEMA_1 = json.loads((STORED / "schema-1/result.json").read_text())


def unzipped(path):
    return gzip.decompress(path.read_bytes()).decode()


def released(folder, number):
    name = f"{number:02}.json.gz" if folder == FIRST else f"{number:02}/result.json.gz"
    return json.loads(unzipped(folder / name))


def is_like(was, now):
    return type(was) is type(now) and now != "absent"


def figures(printed):
    """The words of the verdict and the captions may improve, but no number of a table may go."""
    tables = printed[printed.index("Eigenvalues and variance") :]
    return Counter(re.findall(r"-?\d+\.\d+\S*", tables))


def differences(old, new, close, where=""):
    """Where `new` lacks a key of `old`, or has another value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "absent"), close, f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from differences(*pair, close, where)
    elif new != (close(old) if isinstance(old, float) else old) or type(old) is not type(new):
        yield where, old, new


@every_run
def test_a_run_still_has_every_key_and_value(folder, number, monkeypatch):
    monkeypatch.chdir(folder)
    # The first release fitted with libsvm, and among so many digits the two solvers differ on one.
    is_digits = (folder, number) == (FIRST, 13)
    flags = ["--solver", "sklearn", "--no-baselines"] if is_digits else []
    old, new = released(folder, number), cli_json(*RUNS[folder, number], *flags)
    assert {each["code"] for each in old.pop("notes")} <= {each["code"] for each in new["notes"]}
    assert old.pop("versions").keys() <= new["versions"].keys()
    for key in ("data", "test"):
        name = str(old["experiment"].pop(key)).removeprefix("..")
        assert str(new["experiment"][key]).endswith(name)
    if new["rules"][-1]["criterion"] == "held-out":
        new["rules"].pop()
    if old.get("baselines"):
        count = len(old["baselines"])
        assert {each["role"] for each in new["baselines"][count:]} <= {"left-out"}
        del new["baselines"][count:]
    found = list(differences(old, new, lambda value: pytest.approx(value, 1e-6, 1e-9)))
    # The paired tests may improve. Their keys and types stay, and so do the differences tested.
    found = [
        (at, was, now) for at, was, now in found if not (TESTS.fullmatch(at) and is_like(was, now))
    ]
    if is_digits and found:
        # Rounding moves one digit at one rule's k. No interval or p-value rests on that score.
        where, was, now = found.pop()
        assert (where, now) == (".rules.accuracy", pytest.approx(was, abs=1.01 / 1797))
    assert found == []


@every_saved_model
@pytest.mark.usefixtures("no_figures")
def test_a_stored_model_and_a_new_one_give_the_released_answers(number, tmp_path, monkeypatch):
    monkeypatch.chdir(SECOND)
    words, stored = RUNS[SECOND, number], SECOND / f"{number:02}"
    assert cli(*words, "--out", tmp_path).exit_code == 0
    command = "transform" if "--no-classify" in words else "predict"
    expected = pd.read_csv(stored / "new-rows.csv.gz")
    for model in (stored, tmp_path):
        printed = cli(command, model, words[1] if words[0] == "run" else "flowers.csv").stdout
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected, rtol=1e-6)


@every_saved_model
def test_a_stored_result_prints_the_tables_that_it_did_and_finds_its_model(number, saved):
    stored = SECOND / f"{number:02}"
    saved((stored / "model.npz").read_bytes(), "model.npz")
    path = saved(unzipped(stored / "result.json.gz"), "result.json")
    printed = figures(cli("report", path, "--details").stdout)
    assert not figures(unzipped(stored / "printed.txt.gz")) - printed
    assert repr(pcabench.load(path).model) == repr(pcabench.load_model(stored))


@every_run
def test_a_stored_result_opens_whole_and_saves_again(folder, number, saved):
    old = released(folder, number)
    result = pcabench.load(saved(json.dumps(old), "result.json"))
    assert list(differences(old, result.to_dict(), float)) == []
    again = pcabench.load(saved(json.dumps(result.to_dict()), "result.json"))
    assert (again.to_dict(), str(again)) == (result.to_dict(), str(result))
    assert (result.choice.k, result.choice.accuracy) == (
        old["choice"]["k"],
        old["choice"]["accuracy"],
    )


@pytest.mark.usefixtures("no_figures")
def test_the_stored_schema_1_result_opens_whole_and_exports(tmp_path):
    result = pcabench.load(STORED / "schema-1")
    assert list(differences(SCHEMA_1, result.to_dict(), float)) == []
    result.save(tmp_path)
    assert pcabench.load(tmp_path).to_dict() == result.to_dict()


def test_the_comparison_sees_a_lost_key_and_a_changed_value():
    changed = SCHEMA_1 | {"best": {}, "confusion": [[0]]}
    assert len(list(differences(SCHEMA_1, changed, float))) == 5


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


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("release", ["d91de11", "e10782f"])
def test_pickled_pipelines_still_transform_and_refit(release):
    stored = pickle.loads((STORED / f"pickles/{release}.pickle").read_bytes())
    assert len(stored) >= 2
    for pipeline, rows, expected in stored:
        np.testing.assert_allclose(pipeline.transform(rows), expected, atol=1e-9)
        assert pipeline.fit_transform(rows).shape == np.shape(expected)
