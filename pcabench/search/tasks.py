"""The unit of work: some candidates, fitted on one split."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version

import numpy as np

from pcabench.arrays import Cells, Matrix
from pcabench.models.base import Fit, Model, Resources, Trial
from pcabench.search.folds import Fold
from pcabench.search.resampling import Resampling
from pcabench.search.results import Candidate
from pcabench.version import __version__


@dataclass(frozen=True)
class Workload:
    """All that the tasks share. A cluster receives it once."""

    features: Matrix
    targets: Cells
    resampling: Resampling
    folds: Mapping[str, list[Fold]]
    models: Mapping[str, Model]
    wants_margins: bool


@dataclass(frozen=True)
class Task:
    """Candidates for one split that differ only in their parameters, and perhaps in k."""

    split: int
    candidates: tuple[Candidate, ...]


def run_task(workload: Workload, task: Task, resources: Resources) -> list[Fit]:
    """A fit for each of the task's candidates."""
    at, candidates, first = task.split, task.candidates, task.candidates[0]
    resampling = workload.resampling
    model, fold = workload.models[first.model], workload.folds[first.scaling][at]
    rows, seen = resampling.training_rows(at, is_slow=model.is_slow), resampling.training_rows(at)
    ks = sorted({each.k for each in candidates if each.k})
    if not ks and model.is_least_squares and fold.is_whole:
        ks = [len(fold.eigenvalues)]
    if not ks or model.finds_components:
        train = fold.recipe.transform(workload.features[rows])
        test = workload.features[resampling.splits[at].test]
        test = fold.recipe.recipe.transform_held_out(fold.recipe, test)
    else:
        train, test = fold.train[:, : ks[-1]], fold.test[:, : ks[-1]]
        train = train[np.searchsorted(seen, rows)] if len(rows) < len(seen) else train
        spreads = np.sqrt(fold.eigenvalues[: ks[-1]]) if first.whiten else 1.0
        train, test = train / spreads, test / spreads

    trial = Trial(train, workload.targets[rows], test)
    resources = replace(resources, response="margins") if workload.wants_margins else resources
    grid = list({repr(each.params): each.params for each in candidates}.values())
    if not ks:
        return model.predict_grid(trial, grid, resources)
    path = model.predict_path
    if model.is_least_squares and len(rows) < len(resampling.splits[at].train):
        # The coordinates of a sample are correlated.
        path = partial(Model.predict_path, model)
    fits = dict(zip(ks, path(trial, ks, grid, resources), strict=True))
    return [fits[each.k or ks[0]][grid.index(each.params)] for each in candidates]


@cache
def versions(solver: str) -> Mapping[str, str]:
    """The versions that a result depends on, without the slow import of scikit-learn."""
    libraries = {name: version(name) for name in ("numpy", "scikit-learn", "scipy", "pandas")}
    own = {"pcabench": __version__, "python": platform.python_version()}
    return own | libraries | {"solver": solver}
