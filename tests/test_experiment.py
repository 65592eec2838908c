import pytest
from support import cli_json

from pcabench import InputError, api, bundled
from pcabench.experiment.files import open_experiment, read_experiment
from pcabench.experiment.settings import SPECS, Experiment


def test_flags_override_the_file_which_overrides_the_defaults(saved, iris_csv):
    config = saved(
        'data = "iris.csv"\nscaling = ["row"]\nwhiten = false\nseed = 3\nfolds = 2', "a.toml"
    )
    settings = cli_json(
        "run", config, "--seed", 0, "--whiten", "--scaling", "L2", "--scaling", "none,snv"
    )["experiment"]
    assert settings["data"] == str(iris_csv.resolve())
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
    ],
)
def test_a_flag_displaces_a_setting_that_it_contradicts(earlier, later, cleared):
    assert (
        getattr(Experiment().with_settings(earlier).with_settings(later).resolved(), cleared)
        is None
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
        ("schema = 2", "Upgrade pcabench"),
        ("fail_under = 0.1\nfail-under = 0.2", "twice"),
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
    assert bundled.locate(open_experiment(name).resolved().data).is_file()


def test_the_api_has_every_option():
    assert set(api.Options.__annotations__) == set(SPECS) - {"data", "quirks"}
