"""--scheduler, against a real scheduler and worker processes on loopback."""

import json
import math
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import venv
from contextlib import ExitStack
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest
from support import PCABENCH, QUICK, cli, cli_json, run_quick, spectra

from pcabench.predict.new_rows import Summary
from pcabench.search import cluster as cluster_module
from pcabench.search.tasks import versions
from pcabench.store.model_npz import model_bytes
from pcabench.tables.blocks import Part

DASK = ["-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard"]
# Dask's profiler would sample every process a hundred times a second.
QUIET = os.environ | {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False"}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers = folder, stack, []
        about = folder / "scheduler.json"
        self.scheduler = self.start(
            sys.executable,
            *DASK,
            "scheduler",
            *LOOPBACK,
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            about,
        )
        wait_for(lambda: about.exists() and about.read_text().rstrip().endswith("}"))
        self.address = json.loads(about.read_text())["address"]

    def start(self, *command, output=subprocess.DEVNULL):
        running = self.stack.enter_context(
            subprocess.Popen(command, cwd=self.folder, env=QUIET, stdout=output, stderr=output)
        )
        self.stack.callback(running.kill)
        return running

    def add_workers(self, count, python=sys.executable):
        options = [*LOOPBACK, "--no-nanny", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0"]
        workers = [
            self.start(python, *DASK, "worker", self.address, *options) for _ in range(count)
        ]
        with distributed.Client(self.address) as client:
            client.wait_for_workers(count, timeout=60)
        self.workers += workers
        return workers

    def kill_workers(self):
        while self.workers:
            self.workers.pop().kill()

    def start_run(self, *arguments):
        """Returns once the first fits have come back."""
        cache = self.folder / "cache"
        command = [*PCABENCH, *arguments, "--scheduler", self.address, "--cache", cache]
        running = self.start(*command, output=subprocess.PIPE)
        wait_for(lambda: any(cache.rglob("*.fit")) or running.poll() is not None)
        assert running.poll() is None, running.stderr.read()
        return running


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.mark.usefixtures("all_draws")
def test_the_life_of_a_cluster(cluster):
    """Each process takes seconds to start, so each stage has those that the last one left."""
    for stage in (
        no_workers_and_then_one_without_pcabench,
        workers_read_their_own_blocks_and_a_lost_one_costs_nothing,
        workers_are_checked_and_give_the_same_results,
        a_run_survives_the_loss_of_all_the_data_but_not_of_the_scheduler,
    ):
        with pytest.MonkeyPatch.context() as patch:
            stage(cluster, patch)
    assert cluster.scheduler.wait(timeout=60)


def workers_are_checked_and_give_the_same_results(cluster, monkeypatch):
    table, target = spectra()
    options = {"scaling": "snv", "sweep": "1-3", "model": "all", "folds": 2, "repeats": 1}
    remote = run_quick(table, target, scheduler=cluster.address, **options)
    assert remote.to_dict() == run_quick(table, target, **options).to_dict()

    # Each check in turn fails, as it would against a worker of another kind.
    ours = versions("native")
    for change, message in [
        ({"python": "2.7.18"}, "has Python .* needs Python 2.7"),
        ({"scikit-learn": "0.1"}, "has scikit-learn"),
    ]:
        monkeypatch.setattr(cluster_module, "versions", lambda _, change=change: ours | change)
        assert re.search(message, cli("iris", "--scheduler", cluster.address).stderr)
    monkeypatch.undo()
    monkeypatch.setattr(cluster_module, "resolve_solver", math.sqrt)
    assert "lacks the solver" in cli("iris", "--scheduler", cluster.address).stderr


def a_run_survives_the_loss_of_all_the_data_but_not_of_the_scheduler(cluster, _):
    running = cluster.start_run("iris", "--repeats", "5", "--no-baselines", "--format", "json")
    cluster.kill_workers()
    assert len(list(cluster.folder.rglob("*.fit"))) < 125
    cluster.add_workers(1)
    output, errors = running.communicate(timeout=120)
    assert (running.returncode, errors) == (0, b"Cache: reused 0 fits, computed 125.\n")
    assert json.loads(output) == cli_json("iris", "--repeats", 5, "--no-baselines")

    shutil.rmtree(cluster.folder / "cache")
    running = cluster.start_run("iris", "--repeats", "20")
    cluster.scheduler.kill()
    _, errors = running.communicate(timeout=120)
    assert running.returncode == 2
    assert errors.startswith(b"Error: Lost the scheduler")


def workers_read_their_own_blocks_and_a_lost_one_costs_nothing(cluster, monkeypatch):
    workers = cluster.add_workers(2)
    rows = np.random.default_rng(0).normal(size=(4000, 5)) @ np.tri(5)
    table = pd.DataFrame(rows).add_prefix("x").assign(kind=np.where(rows[:, 0] > 0, "up", "down"))
    table.to_parquet(path := cluster.folder / "rows.parquet", row_group_size=250)
    options = {"max_rows": 300, "model": "lda", "components": 2, "scaling": "column", **QUICK}
    local = run_quick(path, **options)
    (model := cluster.folder / "model.npz").write_bytes(model_bytes(local.model._fitted))
    expected = {command: cli(command, model, path).stdout for command in ("predict", "transform")}

    read_here, blocks_of, add = [], Part.blocks, Summary.add
    monkeypatch.setattr(Part, "blocks", lambda part: read_here.append(part) or blocks_of(part))
    monkeypatch.setattr(Summary, "add", lambda *both: workers[0].kill() or add(*both))
    assert run_quick(path, scheduler=cluster.address, **options).to_dict() == local.to_dict()
    for command, output in expected.items():
        assert cli(command, model, path, "--scheduler", cluster.address).stdout == output
    assert workers[0].poll() is not None
    # The client only looks at the first rows, for the table's width.
    assert {(part.start, part.block_rows) for part in read_here} == {(0, 16)}

    # To each process, this path names a folder of its own.
    (elsewhere := cluster.folder / "client").mkdir()
    np.save(elsewhere / "rows.npy", rows)
    monkeypatch.chdir(elsewhere)
    if (own := Path("/proc/self/cwd/rows.npy")).exists():
        result = cli("run", own, "--max-rows", 300, "--scheduler", cluster.address)
        assert (result.exit_code, "a worker cannot see it" in result.stderr) == (2, True)


def no_workers_and_then_one_without_pcabench(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "_FIRST_WORKER_SECONDS", 0.3)
    result = cli("iris", "--scheduler", cluster.address)
    assert result.exit_code == 2
    assert "has no workers" in result.stderr

    # An environment with all of our packages except pcabench.
    venv.create(cluster.folder / "bare", symlinks=True)
    [packages] = (cluster.folder / "bare").glob("lib/python*/site-packages")
    for each in Path(distributed.__file__).parent.parent.iterdir():
        if "pcabench" not in each.name:
            (packages / each.name).symlink_to(each)
    cluster.add_workers(1, python=cluster.folder / "bare/bin/python")
    result = cli("iris", "--scheduler", cluster.address)
    assert result.exit_code == 2
    assert "lacks pcabench" in result.stderr
    cluster.kill_workers()
    with distributed.Client(cluster.address) as client:
        wait_for(lambda: not client.nthreads())


def test_an_unreachable_scheduler_gets_a_message(monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = cli("iris", "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert result.exit_code == 2
    assert "No Dask scheduler answers" in result.stderr


def test_without_dask_the_message_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install" in cli("iris", "--scheduler", "tcp://127.0.0.1:1").stderr
