"""The keywords of the Python API, and how they become settings."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, Protocol, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pcabench.checks.options import check_settings
from pcabench.messages import InputError, quoted
from pcabench.models import MODELS
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import OWN_SPLITS
from pcabench.settings.values import split_commas

StrPath = str | os.PathLike[str]
Data = StrPath | pd.DataFrame | ArrayLike | Sequence[Mapping[str, Any]]
Column = str | int
Columns = Column | Sequence[Column]


class Estimator(Protocol):
    """A scikit-learn classifier or regressor."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...


class Splitter(Protocol):
    """A scikit-learn cross-validator."""

    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[tuple[Any, Any]]: ...


Splits = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]


class ReadingOptions(TypedDict, total=False):
    """The options of `pcabench predict`, with underscores for dashes."""

    na: str | float | Sequence[str | float]
    below_limit: str
    transpose: bool
    sheet: str | int
    sep: str
    decimal: str
    encoding: str
    header: bool
    names: str | Sequence[str]


class Options(ReadingOptions, total=False):
    """The options of `pcabench run`, with underscores for dashes."""

    scaling: str | Sequence[str]
    sweep: str | int | Iterable[int]
    criterion: str
    threshold: float | str
    components: int
    tolerance: float | str
    whiten: bool
    rotate: str
    task: str
    auto: bool
    model: str | Estimator | Mapping[str, Estimator] | Sequence[str | Estimator]
    kernel: str
    C: float | str | Iterable[float]
    gamma: float | str | Iterable[float | str]
    neighbors: int | str | Iterable[int]
    class_weight: str
    baselines: bool
    classify: bool
    no_target: bool
    max_train_rows: int
    test: Data | tuple[Data, ArrayLike]
    validate: Data | tuple[Data, ArrayLike] | float
    time: Column
    folds: int | str
    repeats: int
    group: Column | ArrayLike
    metric: str
    seed: int
    target: Column
    id: Column
    color: Column
    labels: StrPath
    ignore: Columns
    features: Columns
    exclude: Columns
    where: str | Sequence[str]
    max_rows: int
    categories: str
    categorical: Columns
    missing: str
    keep_labels: str | Sequence[str]
    levels: str | Sequence[str]
    pivot: Columns
    image: str
    as_is: bool
    format: str
    out: StrPath
    force: bool
    details: bool
    loadings: bool
    confusion: bool
    show_sample: int
    fail_under: float | str
    fail_over: float | str
    quiet: bool
    solver: str
    jobs: int
    cache: StrPath
    scheduler: str
    kernel_memory: int


def plain_values(options: Mapping[str, object]) -> dict[str, Any]:
    """The options, with Python's numbers in place of numpy's."""
    return {name: x.item() if isinstance(x, np.generic) else x for name, x in options.items()}


def settled(
    base: Experiment, given: dict[str, Any], cv: Any
) -> tuple[Experiment, dict[str, Any], Any]:
    """The settings, the user's own estimators by name, and a `cv` that lasts."""
    _refuse_foreign_keywords(given)
    estimators: dict[str, Any] = {}
    if given.get("model") is not None:
        given["model"], estimators = named_models(given["model"])
    if cv is not None:
        if clash := [x for x in ("test", "time", "folds", "repeats") if given.get(x) is not None]:
            raise InputError(f"cv and {clash[0]} both say which rows to hold out. Give only one.")
        given["folds"] = OWN_SPLITS
        cv = list(cv) if isinstance(cv, Iterable) and not hasattr(cv, "split") else cv
    return check_settings(base.with_settings(given), estimators), estimators, cv


def _refuse_foreign_keywords(given: Mapping[str, object]) -> None:
    for name in ("components", "n_components"):
        if isinstance(share := given.get(name), float) and 0 < share < 1:
            raise InputError(
                f"{name}={share} is no number of components. To keep that share of the variance, "
                f'give criterion="variance", threshold={share}.'
            )
    if hasattr(given.get("folds"), "get_n_splits"):
        raise InputError("folds takes a number. Give a splitter as cv=.")


def named_models(given: Any) -> tuple[list[str], dict[str, Any]]:
    """From `model=`, all the names in order, and the user's own estimators by name."""
    # An ensemble is iterable too.
    is_one = isinstance(given, str | Mapping) or hasattr(given, "fit")
    names: list[str] = []
    estimators = {}
    for item in [given] if is_one or not isinstance(given, Iterable) else given:
        if isinstance(item, str):
            names += split_commas(item)
            continue
        named = item if isinstance(item, Mapping) else {_free_name(item, names): item}
        for key, estimator in named.items():
            names.append(_checked_name(key, names))
            estimators[names[-1]] = estimator
    return names, estimators


def _free_name(estimator: object, taken: list[str]) -> str:
    name = (estimator if isinstance(estimator, type) else type(estimator)).__name__
    numbered = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(each for each in numbered if not _is_taken(each, taken))


def _checked_name(key: object, taken: list[str]) -> str:
    if not isinstance(key, str) or not key.strip():
        raise InputError(f"model: expected a name for each estimator, not {quoted(key)}.")
    if _is_taken(name := key.strip(), taken):
        raise InputError(
            f"model: {quoted(name)} is the name of a built-in model, or is given twice. "
            f"Call your estimator something else, such as {quoted('my ' + name)}."
        )
    return name


def _is_taken(name: str, taken: list[str]) -> bool:
    # "forest" is the obvious name for a user's own, and then stands for that.
    return name in ("all", *taken, *(model.name for model in MODELS if model.name != "forest"))
