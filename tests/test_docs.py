"""The manual says what the product does."""

import re
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy
import typer.main
from sklearn.datasets import dump_svmlight_file
from support import IRIS, QUICK, ROOT, cli, cli_json, spectra, survey

import pcabench
from pcabench.cli.commands import app
from pcabench.models.forest import Forest
from pcabench.settings.experiment import Experiment

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
# Their keys are the user's names, or settings.
OPEN_MAPPINGS = {"experiment", "versions", "criteria", "undefined", "params"}
OPEN_MAPPINGS |= {"scaled", "unscaled", "becomes", "rebuilt", "variables", "k", "ks"}


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE
    )


def outputs(page):
    pattern = r"<!-- output: (.*?) -->\n```text\n(.*?)```"
    return re.findall(pattern, PAGES[page].read_text(), re.DOTALL)


def spectra_table(seed=0):
    curves, octane = spectra(20, seed=seed)
    table = pd.DataFrame(curves, columns=900 + 2 * np.arange(40))
    table.insert(0, "octane", octane)
    table.insert(0, "sample", [f"G{number:02}" for number in range(1, 21)])
    return table


def loans_table(rows=600):
    """Made-up loans, with numbers, categories and gaps."""
    random = np.random.default_rng(0)
    age, job = random.integers(20, 70, rows), random.choice(["fixed", "casual", "none"], rows)
    income = (random.lognormal(3, 0.3, rows) * (1 + age / 50)).round(1)
    debt = random.lognormal(2.5, 0.5, rows).round(1)
    home = random.choice(["owns", "rents"], rows)
    odds = income / 8 - debt / 3 + 3 * (job == "fixed") - 1.5 + random.logistic(size=rows)
    table = pd.DataFrame({"age": age, "income": income, "debt": debt, "job": job, "home": home})
    table = table.mask(random.random(table.shape) < 0.02)
    return table.assign(repaid=np.where(odds > 0, "yes", "no"))


def write_examples():
    loans_table().to_csv("loans.csv", index=False)
    names = ["sepal length", "sepal width", "petal length", "petal width", "species"]
    IRIS.set_axis(names, axis=1).to_csv("measurements.csv", index=False)
    IRIS.set_axis(names, axis=1).iloc[::30, :4].to_csv("new.csv", index=False)
    spectra_table().to_csv("spectra.csv", index=False)
    spectra_table(seed=1)[:10].to_csv("later.csv", index=False)
    np.save("vectors.npy", spectra(100)[0])
    np.save("queries.npy", spectra(20, seed=1)[0])
    survey().to_csv("survey.csv", index=False)
    random, samples = np.random.default_rng(0), [f"s{number}" for number in range(1, 13)]
    rates = random.lognormal(4, 1, (300, 1)) * random.lognormal(0, 0.5, (300, 2)).repeat(6, axis=1)
    counts = scipy.sparse.coo_array(random.poisson(rates[:80] / 200).T.repeat(4, axis=0))
    scipy.io.mmwrite("cells.mtx", counts)
    dump_svmlight_file(counts.toarray(), np.arange(48) // 24, "documents.svm")
    genes = pd.Index([f"g{number}" for number in range(1, 301)], name="gene")
    depths = random.uniform(0.5, 2, 12)
    pd.DataFrame(random.poisson(rates * depths), genes, samples).to_csv("counts.csv")
    sheet = {"sample": samples, "condition": np.repeat(["treated", "control"], 6)}
    pd.DataFrame(sheet | {"batch": list("AB") * 6}).to_csv("samples.csv", index=False)


@pytest.fixture(scope="module")
def written_examples(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("examples"))
        write_examples()
    return folder


@pytest.fixture
def among_examples(written_examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(written_examples, tmp_path, dirs_exist_ok=True))


@pytest.fixture
def few_fits(monkeypatch):
    """Trees and repeats take most of the time, and only the printed outputs depend on them."""
    spec, preset = Forest.sklearn_spec, Experiment.defaults.fget
    once = property(lambda own: replace(preset(own), repeats_below=0))
    monkeypatch.setattr(Experiment, "defaults", once)
    monkeypatch.setattr(Forest, "sklearn_spec", lambda own, x: spec(own, {**x, "n_estimators": 2}))


@pytest.mark.usefixtures("among_examples", "no_figures", "few_fits")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|python)")])
def test_documented_commands_run(page, tmp_path, fit_cache):
    (tmp_path / "study.toml").write_text("".join(blocks(page, "toml")))
    for line in "".join(blocks(page, "sh")).splitlines():
        words, stdin = shlex.split(line.partition(" > ")[0], comments=True), None
        if not words:
            continue
        if words[0] == "open":
            assert (tmp_path / words[1]).is_file()
            continue
        if words[0] == "cat":
            words, stdin = words[3:], (tmp_path / words[1]).read_text()
        assert words[0] == "pcabench"
        if words[1:] == ["reproduce"]:  # It is slow, and test_published.py runs it.
            continue
        if " ".join(words[1:]) in dict(outputs(page)):  # The next test runs it.
            continue
        shared = ["--cache", fit_cache] if words[1] == "digits" else []
        result = cli(*words[1:], *shared, stdin=stdin)
        assert result.exit_code == 0, (line, result.stderr)
    for program in blocks(page, "python"):
        exec(program, {})


@pytest.mark.usefixtures("among_examples", "all_draws")
@pytest.mark.parametrize("page", [page for page in PAGES if outputs(page)])
def test_documented_output_is_real(page, fit_cache):
    for command, shown in outputs(page):
        result = cli(*command.split(), "--cache", fit_cache)
        assert (result.exit_code, result.stdout[: len(shown)]) == (0, shown), command


def test_the_cli_reference_matches_help():
    rows = re.findall(r"^\| (`--.*?) \| (.*) \|$", PAGES["cli.md"].read_text(), re.MULTILINE)
    documented = {
        flag: meaning for flags, meaning in rows for flag in re.findall(r"--[\w-]+", flags)
    }
    offered = {}
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`pcabench {name}" in PAGES["cli.md"].read_text()
        shown = cli(name, "--help").stdout
        for option in command.params:
            for flag in option.opts + option.secondary_opts:
                if flag.startswith("--"):
                    assert flag in shown
                    offered[flag] = option.help
    assert documented == offered


def test_help_starts_with_the_common_options():
    flags = re.findall(r"^│ (--[\w-]+)", cli("run", "--help").stdout, re.MULTILINE)
    assert flags[1:5] == ["--target", "--classify", "--auto", "--scaling"]


def keys(value, parent=""):
    if isinstance(value, list):
        return keys(value[0]) if value else set()
    if not isinstance(value, dict) or parent in OPEN_MAPPINGS:
        return set()
    own = set() if parent == "scalings" else set(value)
    return own.union(*(keys(each, key) for key, each in value.items()))


@pytest.mark.usefixtures("few_fits")
def test_every_json_key_is_documented(fit_cache):
    digits = cli_json("digits", "--cache", fit_cache)
    numbers = pcabench.run(
        spectra_table(), target="octane", validate=spectra_table(1), sweep=2, **QUICK
    ).to_dict()
    documented = set(re.findall(r"`(\w+)`", PAGES["json.md"].read_text()))
    alone = pcabench.run(IRIS, no_target=True, criterion="neighbours").to_dict()
    assert keys(digits) | keys(numbers) | keys(alone) <= documented
    assert {"other_whitening", "before", "columns"} <= keys(digits) | keys(numbers)


def test_every_public_name_is_documented():
    members = [*dir(pcabench.Result), *dir(pcabench.FittedModel)]
    public = [*pcabench.__all__, *(name for name in members if name[0] != "_")]
    assert set(public) <= set(re.findall(r"`(\w+)", PAGES["api.md"].read_text()))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", PAGES[page].read_text())
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []
