"""The Python API: `run`, `load` and `load_model`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack

# A study's thread limit reaches only a BLAS that is loaded by then, and this loads scipy's.
import scipy.special  # noqa: F401
from numpy.typing import ArrayLike

from pcabench.api.options import Data, Options, Splits, StrPath, plain_values, settled
from pcabench.api.result import FittedModel, Result
from pcabench.launch import conduct
from pcabench.messages import Observer
from pcabench.settings.experiment import Experiment
from pcabench.settings.files import open_experiment
from pcabench.settings.study import Output
from pcabench.store.folder import check_destination
from pcabench.store.model_npz import model_file, read_model
from pcabench.store.result_json import read_record, result_file

__all__ = ["FittedModel", "Options", "Result", "load", "load_model", "run"]


def run(
    data: Data, y: ArrayLike | None = None, *, cv: Splits | None = None, **options: Unpack[Options]
) -> Result:
    """Study a table: a path, an experiment, a DataFrame, a list of dicts, or the arrays X and y.

    The options are those of `pcabench run`. `test` may also be a DataFrame or a pair (X, y),
    `group` an array, and `model` a scikit-learn estimator or a dict of them by name. `cv` gives
    your own splits, as in scikit-learn. Raises InputError on bad input.
    """
    given = plain_values(options)
    test = None if isinstance(given.get("test"), str | os.PathLike) else given.pop("test", None)
    groups = None if isinstance(given.get("group"), str | int) else given.pop("group", None)
    if test is not None:
        # A stand-in, so that the test table clears or clashes with folds as a test file would.
        given["test"] = "test data"

    if isinstance(data, str | os.PathLike):
        base, table = open_experiment(os.fspath(data)), None
    else:
        base, table = Experiment(), data
    experiment, estimators, cv = settled(base, given, cv)
    if test is not None:
        experiment = replace(experiment, test=None)
    if experiment.out:
        in_memory = any(each is not None for each in (table, test, groups))
        check_destination(Path(experiment.out), experiment, in_memory=in_memory)

    study = conduct(
        experiment, Observer(), estimators, cv, data=table, y=y, test=test, groups=groups
    )
    result = Result(study.record, experiment, study)
    if experiment.out:
        result.save(experiment.out)
    return result


def load(path: StrPath) -> Result:
    """Open a result.json, or the folder that holds it."""
    file = result_file(Path(path).expanduser())
    return Result(read_record(file), Output(), file.absolute())


def load_model(path: StrPath) -> FittedModel:
    """Open a model.npz, or the folder that holds it."""
    return FittedModel(read_model(model_file(Path(path).expanduser())))
