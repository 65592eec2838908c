"""The rows that a record carries, so that they can be drawn again without the data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Floats, dense
from pcabench.pca.basis import Basis
from pcabench.schema.dataset import Dataset
from pcabench.settings.experiment import Experiment
from pcabench.steps.columns import Impute
from pcabench.steps.recipe import FittedRecipe

_REBUILT_FROM = (1, 2, 5, 10, 20, 50)
_MOST_CURVES, _MOST_CURVE_CELLS = 20, 40_000


@dataclass(frozen=True)
class Sample:
    """One row, as read and under each scaling."""

    row: int
    label: str | None
    values: list[float]
    scaled: dict[str, list[float]]
    commonest_value: float
    becomes: dict[str, int]
    """Into how many different values each scaling turns the commonest one."""
    rebuilt: dict[int, list[float]]
    """For images: the row from k components. In the input's units if the recipe `can_undo`."""


@dataclass(frozen=True)
class Curves:
    """Where the feature names are a numeric axis: some rows, before and after the recipe."""

    axis: list[float]
    rows: list[int]
    before: Floats
    after: Floats


def describe_sample(
    dataset: Dataset, settings: Experiment, bases: Mapping[str, Basis], scaling: str, k: int
) -> Sample | None:
    """The row of --show-sample under each scaling. Images have one by default, for the figures."""
    wanted, is_image, chosen = settings.show_sample, bool(settings.image), bases[scaling]
    if wanted is None and not is_image:
        return None
    index = 0 if wanted is None else int(np.argmax(dataset.row_numbers == wanted))
    row = _filled(dense(dataset.features[index : index + 1]), chosen.recipe)
    recipes = {name: each.recipe for name, each in bases.items()}
    scaled = {name: each.widened(each.transform(row))[0] for name, each in recipes.items()}
    values, counts = np.unique(row, return_counts=True)
    commonest = values[counts.argmax()]
    ks = sorted(at for at in {*_REBUILT_FROM, k} if at <= chosen.pca.rank and is_image)
    return Sample(
        row=int(dataset.row_numbers[index]),
        label=None if dataset.labels is None else dataset.class_names[dataset.labels[index]],
        values=row[0].tolist(),
        scaled={name: each.tolist() for name, each in scaled.items()},
        commonest_value=float(commonest),
        becomes={
            name: len({f"{value + 0.0:.10g}" for value in each[row[0] == commonest]})
            for name, each in scaled.items()
        },
        rebuilt={at: _rebuilt(chosen, row, at).tolist() for at in ks},
    )


def describe_curves(dataset: Dataset, recipe: FittedRecipe) -> Curves | None:
    if dataset.axis is None:
        return None
    count = min(dataset.train_rows, _MOST_CURVES, max(3, _MOST_CURVE_CELLS // len(dataset.axis)))
    rows = np.linspace(0, dataset.train_rows - 1, count).round().astype(int)
    before = _filled(dense(dataset.features[rows]), recipe)
    after = recipe.widened(recipe.transform(before))
    return Curves(dataset.axis.tolist(), dataset.row_numbers[rows].tolist(), before, after)


def _filled(rows: Floats, fitted: FittedRecipe) -> Floats:
    for step, state in zip(fitted.recipe.steps, fitted.states, strict=True):
        if isinstance(step, Impute):
            return np.asarray(step.transform(rows, state))
    return rows


def _rebuilt(basis: Basis, row: Floats, k: int) -> Floats:
    pca, recipe = basis.pca, basis.recipe
    rebuilt = pca.mean + basis.project(row, k) @ pca.loadings[:k]
    # Column scaling distorts the picture, so undo it. A row scaling only changes its brightness.
    return np.asarray(recipe.widened(recipe.undo(rebuilt))[0])
