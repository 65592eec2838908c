"""Data and small helpers that the tests share."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import typer.testing

import pcabench
from pcabench.cli.commands import app

# The runner would build all the options again for each of hundreds of calls.
typer.testing._get_command = cache(typer.main.get_command)

ROOT = Path(__file__).parent.parent
PCABENCH = [sys.executable, "-m", "pcabench"]
IRIS = pd.read_csv(ROOT / "data/iris.data", names=["sl", "sw", "pl", "pw", "species"])
X, Y = IRIS.iloc[:, :4].to_numpy(), IRIS["species"].to_numpy(dtype=str)
DIGITS = np.loadtxt(ROOT / "data/optdigits.tra", delimiter=",")
IRIS_EIGENVALUES = [2.91081808, 0.92122093, 0.14735328, 0.02060771]
QUICK = {"folds": 3, "repeats": 1}


def reference(name):
    return json.loads((ROOT / "tests/reference" / f"{name}.json").read_text())


def run_quick(*data, **options):
    """`pcabench.run` with the SVC or least squares, where the default search would grow forests."""
    return pcabench.run(*data, **({} if options.get("auto") else {"preset": "named"}) | options)


def draw_only(patch, *names):
    """Saving draws just these figures, since each takes a while."""
    from pcabench.render.figures import draw_figures

    patch.setattr("pcabench.store.save.draw_figures", lambda *both: draw_figures(*both[:2], names))


def cli(*arguments, stdin=None):
    """Run a command in this process."""
    arguments = [str(each) for each in arguments]
    return typer.testing.CliRunner().invoke(
        app, arguments, stdin, {"COLUMNS": "80"}, catch_exceptions=False
    )


def cli_json(*arguments, stdin=None):
    result = cli(*arguments, "--format", "json", stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def process(*arguments, **options):
    """Run a command as a user would."""
    command = [*PCABENCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=120, check=False, **options)


def notes_of(holder):
    """By code, the messages of all its notes."""
    found = {}
    for note in holder.notes:
        found[note.code] = f"{found.get(note.code, '')} {note.message}".lstrip()
    return found


def eigenvalues(result, scaling="column"):
    return np.array(result.to_dict()["scalings"][scaling]["eigenvalues"])


def one_line(text):
    return " ".join(text.split())


def survey(rows=300, seed=0):
    """Answers from 1 to 5: four items for each of three related traits. The fourth is reversed."""
    random = np.random.default_rng(seed)
    traits = random.normal(size=(rows, 3)) + random.normal(0, 0.6, (rows, 1))
    answers = traits.repeat(4, axis=1) * np.tile([0.9, 0.8, 0.7, -0.7], 3)
    answers = np.rint(3 + answers + random.normal(0, 0.7, answers.shape)).clip(1, 5).astype(int)
    names = [f"{trait}{item}" for trait in ("calm", "social", "tidy") for item in range(1, 5)]
    return pd.DataFrame(answers, columns=names)


def spectra(rows=60, columns=40, seed=0):
    """Three overlapping peaks with scatter and noise, and a target that follows their heights."""
    random = np.random.default_rng(seed)
    heights, axis = random.uniform(1, 2, (rows, 3)), np.linspace(0, 1, columns)
    peaks = np.exp(-(((axis - np.array([[0.25], [0.5], [0.7]])) / 0.12) ** 2))
    curves = heights @ peaks * random.uniform(0.9, 1.1, (rows, 1)) + random.uniform(1, 2, (rows, 1))
    target = 80 + heights @ [4, -3, 2] + random.normal(0, 0.1, rows)
    return curves + random.normal(0, 0.01, curves.shape), target


def patients(rows=150, seed=0):
    """Numbers in unlike units, categories and gaps. `dose` and `ward` decide `ill` and `days`."""
    random = np.random.default_rng(seed)
    dose, ward = random.normal(size=rows), random.choice(["east", "north", "west"], rows)
    risk = 2 * dose + 1.5 * (ward == "east") - 0.5 + random.normal(0, 0.5, rows)
    columns = {
        "dose": (5 + dose).round(2),
        "pulse": np.where(random.random(rows) < 0.1, np.nan, random.normal(70, 9, rows).round(1)),
        "weight": random.normal(7000, 900, rows).round(),
        "ward": ward,
        "sex": random.choice(["f", "m"], rows),
    }
    return pd.DataFrame(columns).assign(ill=np.where(risk > 0, "yes", "no"), days=10 + risk)
