import os

import pytest
from support import cli, cli_json

from pcabench import InputError, api, bundled
from pcabench.settings.experiment import SPECS, Experiment
from pcabench.settings.files import open_experiment, read_experiment
from pcabench.settings.spec import WORDS

pytestmark = pytest.mark.usefixtures("few_trees")


def test_flags_override_the_file_which_overrides_the_defaults(saved, iris_csv, monkeypatch):
    monkeypatch.chdir(iris_csv.parents[1])
    config = saved(
        'data = "iris.csv"\nscaling = ["row"]\nwhiten = false\nseed = 3\nfolds = 2\nrepeats = 1',
        "a.toml",
    )
    settings = cli_json(
        "run", config, "--seed", 0, "--whiten", "--scaling", "L2", "--scaling", "none,snv"
    )["experiment"]
    assert settings["data"] == os.path.relpath(iris_csv.resolve())
    assert settings["scaling"] == ["l2", "none", "snv"]
    assert [settings[key] for key in ("seed", "whiten", "folds", "kernel")] == [0, True, 2, "rbf"]


@pytest.mark.parametrize(
    ("earlier", "later", "cleared"),
    [
        ({"test": "t.csv"}, {"folds": 3}, "test"),
        ({"folds": 3}, {"test": "t.csv"}, "folds"),
        ({"components": 3}, {"criterion": "kaiser"}, "components"),
        ({"criterion": "kaiser", "threshold": 0.7}, {"criterion": "best"}, "threshold"),
        ({"criterion": "kaiser"}, {"components": 3}, "criterion"),
        ({"fail_under": 0.9}, {"classify": False}, "fail_under"),
    ],
)
def test_a_flag_displaces_a_setting_that_it_contradicts(earlier, later, cleared):
    assert (
        getattr(Experiment().with_settings(earlier).with_settings(later).checked(), cleared) is None
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('scalling = "row"', "unknown key 'scalling'. Did you mean 'scaling'"),
        ("sweep = 1-32", "not valid TOML"),
        ("[components]\nsweep = 2", "no sections"),
        ('whiten = "no"', "key 'whiten': expected true or false"),
        ("folds = 2.5", "whole number"),
        ("folds = true", "whole number"),
        ("C = [1, nan]", "above 0"),
        ("scaling = []", "at least one"),
        ("data = 3", "a path"),
        ("schema = 3", "Upgrade pcabench"),
        ("fail_under = 0.1\nfail-under = 0.2", "twice"),
        pytest.param("C = " + "[" * 5000 + "]" * 5000, "nests too deeply", id="deep"),
        ("C = [[1]]", "a flat list"),
        pytest.param("seed = " + "9" * 5000, "too long a number", id="digits"),
        pytest.param("schema = 0x" + "f" * 5000, "too long a value", id="hex"),
        pytest.param(f'ignore = "{"a" * 200_000}"', "too long a value", id="text"),
    ],
)
def test_bad_experiment_files(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_experiment(saved(text, "a.toml"))


def test_a_file_from_windows_opens_and_takes_dashes_and_percents(saved):
    path = saved(
        'fail-under = "95%"\r\nC = 10\r\nsweep = [1, "4-8:2"]\r\n'.encode("utf-8-sig"), "a.toml"
    )
    experiment = read_experiment(path)
    assert (experiment.fail_under, experiment.C, experiment.sweep) == (0.95, (10.0,), "1,4-8:2")


@pytest.mark.parametrize("name", bundled.experiments())
def test_bundled_experiments_open_by_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert bundled.locate(open_experiment(name).data).is_file()


def test_paths_are_relative_to_the_file(saved, tmp_path):
    experiment = read_experiment(saved('data = "a"\ntest = "b"\nlabels = "c"', "a.toml"))
    paths = [experiment.data, experiment.test, experiment.labels]
    assert paths == [str(tmp_path / name) for name in "abc"]


@pytest.mark.parametrize(
    ("line", "flags", "task"),
    [
        ("", [], "regress"),
        ('metric = "accuracy"', [], "classify"),
        ('metric = "balanced"', [], "classify"),
        ("fail_under = 0", [], "classify"),
        ('metric = "accuracy"', ["--task", "regress"], "regress"),
    ],
)
def test_a_file_that_names_no_task_but_speaks_of_classes_classifies(saved, line, flags, task):
    saved("a,b,dose\n" + "".join(f"{n % 25}.1,{n % 7}.5,{n % 25}.5\n" for n in range(75)))
    text = 'schema = 1\ndata = "table.csv"\ntarget = "dose"\nscaling = "none"\nfolds = 2\n'
    text += f"repeats = 1\n{line}"
    assert cli_json("run", saved(text, "a.toml"), *flags)["evaluation"]["task"] == task


def test_a_label_free_file_may_name_a_metric(saved, iris_csv):
    config = saved('data = "iris.csv"\nclassify = false\nmetric = "accuracy"', "a.toml")
    assert cli("run", config).exit_code == 0


def test_the_api_has_every_option():
    assert set(api.Options.__annotations__) == {*SPECS, "no_target"} - {"data", "preset", "quirks"}


def test_every_option_has_its_words_and_a_foreign_name_finds_its_option(saved):
    assert WORDS.keys() == SPECS.keys()
    with pytest.raises(InputError, match=r"'random_state'\. Did you mean 'seed'"):
        read_experiment(saved("random_state = 1", "experiment.toml"))
