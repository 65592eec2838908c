"""The work of a search: each recipe's basis for each split, and the fits on those."""

import platform
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from pcabench.arrays import Cells, Floats, Matrix, rows_of
from pcabench.messages import InputError
from pcabench.models.base import Fit, Model, Resources, Trial
from pcabench.pca.basis import Basis, fit_basis, refusals_explained
from pcabench.schema.dataset import Dataset
from pcabench.search.resampling import Resampling
from pcabench.search.results import Candidate
from pcabench.settings.study import DEFAULT_FOLDS
from pcabench.steps.recipe import FittedRecipe, Recipe
from pcabench.threads import Pool
from pcabench.version import __version__

_MOST_BYTES = 8 * 2**30
_MOST_CELLS_FOR_ALL_COMPONENTS, _MOST_CELLS_TO_KEEP = 2e7, 2**19


class Fold(NamedTuple):
    """The coordinates of one split's rows under one recipe. Any k is a slice of them."""

    recipe: FittedRecipe
    train: Floats
    test: Floats
    eigenvalues: Floats
    test_errors: Floats
    """Of rebuilding the held-out rows, for each k."""
    is_whole: bool = False
    """Whether every component is there, so that some models need no fit on the columns."""
    basis: Basis | None = None
    """Kept for the first few splits of a narrow table, so that the choice need not refit it."""


def fit_folds(
    dataset: Dataset,
    resampling: Resampling,
    bases: Mapping[str, Basis],
    widths: Mapping[str, int],
    pool: Pool,
    *,
    wants_all: bool,
) -> dict[str, list[Fold]]:
    """Each scaling's folds. `bases` are of all training rows, and `widths` their largest k."""
    splits = resampling.splits
    rows = sum(len(resampling.training_rows(at)) + len(each.test) for at, each in enumerate(splits))
    if (size := 8 * rows * sum(widths.values())) > _MOST_BYTES and len(splits) > 1:
        raise InputError(
            f"The components of all splits would take {size / 2**30:,.0f} GiB, and the limit is "
            f"{_MOST_BYTES // 2**30}. Give fewer --folds, --repeats or --scaling."
        )

    def fit(name: str, at: int) -> Fold:
        basis, (train, test), seen = bases[name], splits[at], resampling.training_rows(at)
        recipe = basis.recipe.recipe
        if dataset.test_rows:
            scaled = basis.recipe.transform(rows_of(dataset.features, seen))
        else:
            basis, scaled = fit_basis(recipe, dataset, train, basis.pca.rank)
            scaled = scaled[np.searchsorted(train, seen)] if len(seen) < len(train) else scaled
        with refusals_explained(recipe, dataset, test):
            held_out = recipe.transform_held_out(basis.recipe, rows_of(dataset.features, test))
        pca, cells_per_component = basis.pca, dataset.rows**2 / len(test)
        is_affordable = cells_per_component * pca.rank <= _MOST_CELLS_FOR_ALL_COMPONENTS
        is_whole = wants_all and is_affordable and not dataset.is_sparse
        k = pca.rank if is_whole else min(widths[name], pca.rank)
        points = pca.project(scaled, k), pca.project(held_out, k)
        errors = pca.held_out_errors(held_out, points[1])
        is_kept = at < DEFAULT_FOLDS and pca.components.size <= _MOST_CELLS_TO_KEEP
        kept = basis if is_kept else None
        return Fold(basis.recipe, *points, pca.eigenvalues, errors, is_whole, kept)

    pending = {name: [pool.submit(fit, name, at) for at in range(len(splits))] for name in bases}
    return {name: [future.result() for future in futures] for name, futures in pending.items()}


def folds_without_pca(dataset: Dataset, resampling: Resampling, recipe: Recipe) -> list[Fold]:
    tables = (rows_of(dataset.features, split.train) for split in resampling.splits)
    fits, none = (recipe.fit_transform(table)[0] for table in tables), np.empty(0)
    return [Fold(fitted, none, none, none, none) for fitted in fits]


class Workload(NamedTuple):
    """All that the tasks share. A cluster receives it once."""

    features: Matrix
    targets: Cells
    resampling: Resampling
    folds: Mapping[str, list[Fold]]
    models: Mapping[str, Model]
    wants_margins: bool


class Task(NamedTuple):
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
    if model.finds_components and fold.is_whole and len(rows) == len(seen):
        # All the components are the columns, rotated, which changes nothing that it predicts.
        train, test = fold.train, fold.test
    elif not ks or model.finds_components:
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
