"""Data and small helpers that the tests share."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from pcabench.cli.commands import app
from pcabench.experiment.settings import Experiment
from pcabench.study.run import load_dataset

ROOT = Path(__file__).parent.parent
PCABENCH = [sys.executable, "-m", "pcabench"]
IRIS = pd.read_csv(ROOT / "data/iris.data", names=["sl", "sw", "pl", "pw", "species"])
X, Y = IRIS.iloc[:, :4].to_numpy(), IRIS["species"].to_numpy(dtype=str)
IRIS_EIGENVALUES = [2.91081808, 0.92122093, 0.14735328, 0.02060771]
QUICK = {"folds": 3, "repeats": 1}


def reference(name):
    return json.loads((ROOT / "tests/reference" / f"{name}.json").read_text())


def cli(*arguments, stdin=None):
    """Run a command in this process."""
    arguments = [str(each) for each in arguments]
    return CliRunner().invoke(app, arguments, stdin, {"COLUMNS": "80"}, catch_exceptions=False)


def cli_json(*arguments, stdin=None):
    result = cli(*arguments, "--format", "json", stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def process(*arguments, **options):
    """Run a command as a user would."""
    command = [*PCABENCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=120, check=False, **options)


def read(path, **options):
    return load_dataset(Experiment().with_settings({"data": path, **options}).resolved())


def labels_of(dataset):
    return [dataset.class_names[label] for label in dataset.labels]


def notes_of(holder):
    return {note.code: note.message for note in holder.notes}


def eigenvalues(result, scaling="column"):
    return np.array(result.to_dict()["scalings"][scaling]["eigenvalues"])


def one_line(text):
    return " ".join(text.split())
