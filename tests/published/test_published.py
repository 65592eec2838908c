import hashlib
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import IRIS, IRIS_EIGENVALUES, QUICK, ROOT, cli, cli_json, one_line, reference

import pcabench
from pcabench.cli import commands
from pcabench.messages import Observer
from pcabench.published.reproduce import PUBLISHED
from pcabench.study.run import run_study

SHA256 = {
    "optdigits.tra": "e1b683cc211604fe8fd8c4417e6a69f31380e0c61d4af22e93cc21e9257ffedd",
    "optdigits.tes": "6ebb3d2fee246a4e99363262ddf8a00a3c41bee6014c373ed9d9216ba7f651b8",
    "iris.data": "596ffd580471ca4d4880f8e439c7281f3b50d8249a5960353cb200b1490f63a0",
}


@pytest.mark.parametrize("name", SHA256)
def test_bundled_data_is_intact(name):
    assert hashlib.sha256((ROOT / "data" / name).read_bytes()).hexdigest() == SHA256[name]


def test_iris_eigenvalues_match_to_8_decimals():
    ours = cli_json("iris")["scalings"]["column"]["eigenvalues"]
    assert [round(value, 8) for value in ours] == IRIS_EIGENVALUES


@pytest.mark.parametrize("scaling", ["none", "column", "row"])
def test_digits_match_scikit_learn_at_every_k(digits, scaling):
    expected, ours = reference("digits_sweep")[scaling], digits["scalings"][scaling]
    assert [row["k"] for row in ours["sweep"]] == list(range(1, 33))
    correct = [round(row["accuracy"] * 1797) for row in ours["sweep"]]
    np.testing.assert_allclose(correct, expected["correct"], atol=2, rtol=0)
    np.testing.assert_allclose([row["mse"] for row in ours["sweep"]], expected["mse"], rtol=1e-6)
    assert abs(round(ours["no_pca"]["accuracy"] * 1797) - expected["no_pca_correct"]) <= 2


def test_digits_verdict_is_short_and_tells_the_scalings_apart(digits, digits_folder):
    lines = cli("report", digits_folder).stdout.split("\n\n")[0].splitlines()
    assert len(lines) <= 7
    assert max(map(len, lines)) <= 80
    assert "Best by scaling: row 98.7%, none 98.6%, column 96.7%; column is really worse." in lines
    assert (digits["choice"]["scaling"], digits["choice"]["k"]) == ("row", 16)


def test_show_sample_draws_the_image_and_counts_values(digits, digits_folder):
    shown = cli("report", digits_folder, "--show-sample", 1).stdout
    assert shown.count("+----------------+") == 8
    train = np.loadtxt(ROOT / "data/optdigits.tra", delimiter=",")[:, :64]
    scaled = (train[0] - train.mean(axis=0)) / np.maximum(train.std(axis=0), 1e-300)
    distinct = len(set(scaled[train[0] == 0].round(9)))
    assert f"{distinct} different values under column and 1 value under row" in one_line(shown)


def test_digits_takes_the_users_own_copies(saved):
    lines = (ROOT / "data/optdigits.tra").read_text().splitlines()
    train, test = saved("\n".join(lines[:300]), "a.tra"), saved("\n".join(lines[300:400]), "a.tes")
    data = cli_json("digits", "--train", train, "--test", test, "--sweep", 5)["data"]
    assert (data["rows"], data["test_rows"], data["features"]) == (300, 100, 64)


def test_reproduce_agrees_or_exits_1_and_names_each_mismatch(fit_cache, monkeypatch):
    # The second run differs only in what was published, so it may reuse the studies.
    study_of = cache(lambda experiment: run_study(experiment, Observer()))
    monkeypatch.setattr(
        commands, "run_study", lambda each, _: study_of(replace(each, format="table"))
    )
    result = cli("reproduce", "--cache", fit_cache)
    assert result.exit_code == 0
    assert "agrees with all" in result.stdout
    assert "three quirks" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80

    wrong = PUBLISHED["digits"]["row"] | {"best_percent": 99.2, "mse": 0.0863}
    monkeypatch.setitem(PUBLISHED["digits"], "row", wrong)
    monkeypatch.setitem(PUBLISHED["iris"]["rules"], "kaiser", 2)
    result = cli("reproduce", "--cache", fit_cache, "--format", "json")
    assert result.exit_code == 1
    failed = [each["figure"] for each in json.loads(result.stdout)["checks"] if not each["agrees"]]
    assert failed == ["k by the kaiser rule", "row: accuracy at k = 24", 'row: "MSE"']


def test_the_image_that_a_quirk_repeats_keeps_its_name_label_and_colour():
    table = IRIS.assign(name=[f"plant {at}" for at in range(150)], plot=np.arange(150) % 10)
    options = {"image": "2x2", "id": "name", "group": "plot", "color": "species", **QUICK}
    result = pcabench.run(table, target="species", quirks="edited-first-image", **options)
    rows = result.to_dict()["scores"]
    assert (rows["rows"][:3], rows["ids"][:3]) == ([1, 1, 2], ["plant 0", "plant 0", "plant 1"])
    assert (rows["groups"][:3], rows["labels"][50:52]) == (["0", "0", "1"], [0, 1])
    assert rows["colors"][50:52] == ["Iris-setosa", "Iris-versicolor"]
