"""The Python API: `run`, `load` and `load_model`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

# A study's thread limit reaches only a BLAS that is loaded by then, and this loads scipy's.
import scipy.special  # noqa: F401
from numpy.typing import ArrayLike

from pcabench.api.options import Data, Options, Splits, StrPath, plain_values, settled
from pcabench.api.result import FittedModel, Result
from pcabench.messages import Observer
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.settings.files import open_experiment
from pcabench.settings.study import Output
from pcabench.store.folder import check_destination
from pcabench.store.model_npz import model_file, read_model
from pcabench.store.result_json import read_record, result_file
from pcabench.study.run import run_study

__all__ = ["FittedModel", "Options", "Result", "load", "load_model", "run"]


def run(
    data: Data, y: ArrayLike | None = None, *, cv: Splits | None = None, **options: Unpack[Options]
) -> Result:
    """Study a table: a path, an experiment, a DataFrame, a list of dicts, or the arrays X and y.

    The options are those of `pcabench run`. `test` and `validate` may also be a DataFrame or a
    pair (X, y), `group` an array, and `model` a scikit-learn estimator or a dict of them by name.
    `cv` gives your own splits, as in scikit-learn. Raises InputError on bad input.
    """
    given = plain_values(options)
    groups = None if isinstance(given.get("group"), str | int) else given.pop("group", None)
    seconds = {name: given.get(name) for name in ("test", "validate")}
    tables = {
        name: x
        for name, x in seconds.items()
        if not isinstance(x, str | os.PathLike | float | None)
    }
    # Stand-ins, so that these tables clear or clash with other options as files would.
    given |= dict.fromkeys(tables, "data in memory")

    table = None if isinstance(data, str | os.PathLike) else data
    base = open_experiment(os.fspath(data)) if isinstance(data, str | os.PathLike) else Experiment()
    experiment, estimators, cv = settled(base, given, cv)
    in_no_file: dict[str, Any] = dict.fromkeys(tables)
    experiment = replace(experiment, **in_no_file)
    in_memory = table is not None or groups is not None or bool(tables)
    approve = check_destination(experiment, in_memory=in_memory) if experiment.out else None
    supplied = Supplied(table, y, groups=groups, cv=cv, estimators=estimators, **tables)
    study = run_study(experiment, Observer(), supplied, approve)
    result = Result(study.record, experiment, study)
    if experiment.out:
        result.save(experiment.out, force=experiment.force)
    return result


def load(path: StrPath) -> Result:
    """Open a result.json, or the folder that holds it."""
    file = result_file(Path(path).expanduser())
    return Result(read_record(file), Output(), file.absolute())


def load_model(path: StrPath) -> FittedModel:
    """Open a model.npz, or the folder that holds it."""
    return FittedModel(read_model(model_file(Path(path).expanduser())))
