import json
import re
import subprocess
import time

import pytest
from sklearn.neighbors import KNeighborsClassifier
from support import IRIS, PCABENCH, QUICK, cli, cli_json, run_quick, spectra

from pcabench.models.svm.solvers import resolve_solver

pytestmark = pytest.mark.usefixtures("few_trees")
SMALL = ["--model", "svc", "--scaling", "column", "--folds", 2, "--repeats", 1, "--no-baselines"]
LONG = ["iris", "--repeats", "6", "--no-baselines", "--format", "json"]


@pytest.fixture
def cached(iris_csv, tmp_path):
    """Runs with a cache, and returns the output and the counts of reused and computed fits."""

    def run(*flags):
        result = cli(
            "run", iris_csv, *SMALL, "--format", "json", "--cache", tmp_path / "cache", *flags
        )
        counts = re.search(r"reused (\d+) fits, computed (\d+)", result.stderr)
        return result.stdout, (int(counts[1]), int(counts[2]))

    return run


def test_a_second_run_computes_nothing_and_a_wider_one_only_what_is_new(cached, iris_csv):
    first, counts = cached("--sweep", "1-3")
    assert counts == (0, 8)
    assert cached("--sweep", "1-3") == (first, (8, 0))
    wider, counts = cached("--C", "1,10")
    assert counts == (8, 12)
    assert json.loads(wider) == cli_json("run", iris_csv, *SMALL, "--C", "1,10")


@pytest.mark.parametrize(
    "flags",
    [
        "--seed 1",
        "--kernel poly",
        "--gamma 2",
        "--no-whiten",
        "--max-train-rows 30",
        "--ignore sl",
        "--class-weight balanced",
    ],
)
def test_the_key_covers_the_settings(cached, iris_csv, flags):
    cached()
    output, (reused, _) = cached(*flags.split())
    # A fit without PCA takes neither the typed gamma nor the whitening.
    assert reused == (2 if flags in ("--gamma 2", "--no-whiten") else 0)
    assert json.loads(output) == cli_json("run", iris_csv, *SMALL, *flags.split())


def test_another_model_shares_no_fit_and_a_forest_is_reused(cached):
    cached()
    assert cached("--model", "knn")[1] == (10, 10)
    first, counts = cached("--model", "forest")
    assert (counts, cached("--model", "forest")) == ((10, 2), (first, (12, 0)))


def test_the_key_covers_the_content_and_the_versions(cached, iris_csv, monkeypatch):
    cached()
    iris_csv.write_text(IRIS.replace(5.1, 5.2).to_csv(index=False))
    assert cached()[1][0] == 0
    monkeypatch.setattr("pcabench.search.cache.versions", lambda _: {"scikit-learn": "99"})
    assert cached()[1][0] == 0
    monkeypatch.setattr("pcabench.search.cache.solver_description", lambda: "another vector width")
    assert cached()[1][0] == 0


def test_damaged_entries_are_recomputed(cached, tmp_path):
    first, _ = cached()
    entries = sorted(tmp_path.rglob("*.fit"))
    entries[0].write_bytes(b"")
    entries[1].write_bytes(entries[1].read_bytes()[:-2] + b"\x07\x00")
    entries[2].write_bytes(entries[3].read_bytes())
    assert cached() == (first, (7, 3))


def test_an_unwritable_cache_is_refused(saved):
    assert "--cache: cannot write" in cli("iris", "--cache", saved("a file")).stderr


@pytest.mark.usefixtures("all_draws")
def test_two_runs_sharing_the_folder_resume_after_kill_9(tmp_path):
    command = [*PCABENCH, *LONG, "--cache", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as killed:
        while killed.poll() is None and not any(tmp_path.rglob("*.fit")):
            time.sleep(0.01)
        killed.kill()
        assert killed.communicate(timeout=60)[0] == b""
    pair = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)
    ]
    expected = json.loads(cli(*LONG).stdout)
    for output, status in (each.communicate(timeout=120) for each in pair):
        assert json.loads(output) == expected
        assert b"reused 0 " not in status


def test_the_key_covers_the_solver(cached):
    cached("--solver", "sklearn")
    assert (cached()[1][0] == 0) == (resolve_solver("auto") == "native")


def test_numbers_come_back_to_the_last_bit_from_a_narrower_sweep(tmp_path):
    options = {"scaling": "snv,column", "model": "all", **QUICK}
    run_quick(*spectra(), sweep="2-3", cache=tmp_path, **options)
    wider = [run_quick(*spectra(), sweep="1-3,35", cache=at, **options) for at in (tmp_path, None)]
    assert wider[0].to_dict() == wider[1].to_dict()


def test_the_key_covers_a_users_estimator(tmp_path):
    def score(neighbours, **options):
        model = KNeighborsClassifier(neighbours)
        return run_quick(IRIS, model=model, sweep=2, **QUICK, **options).choice.score

    assert score(1, cache=tmp_path) != score(60, cache=tmp_path) == score(60)
