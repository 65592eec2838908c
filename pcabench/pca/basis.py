"""A fitted recipe with its components: the way from features to coordinates."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from pcabench.arrays import Floats, Ints, rows_of
from pcabench.messages import InputError, quoted
from pcabench.pca.decomposition import Decomposition, decompose
from pcabench.schema.dataset import Dataset
from pcabench.steps.base import Refusal
from pcabench.steps.recipe import FittedRecipe, Recipe


@dataclass(frozen=True)
class Basis:
    """A recipe and its components, or only the first few, fitted on the same rows."""

    recipe: FittedRecipe
    pca: Decomposition

    def first(self, k: int) -> "Basis":
        return replace(self, pca=self.pca.first(k))

    def project(self, features: Floats, k: int) -> Floats:
        return self.pca.project(self.recipe.transform(features), k)

    def place(self, features: Floats, *, checked: bool = True) -> tuple[Floats, Floats, Floats]:
        """Each row's coordinates, and its distance along (T2) and from (Q) the components."""
        residuals = self.recipe.transform(features, checked=checked) - self.pca.mean
        coordinates = residuals @ self.pca.components.T
        residuals -= coordinates @ self.pca.loadings
        t2 = np.square(coordinates) @ (1 / self.pca.eigenvalues)
        return coordinates, t2, np.vecdot(residuals, residuals)

    def contributions(self, features: Floats) -> tuple[Floats, Floats]:
        """Each scaled column's part of each row's T2, and of its Q."""
        centred, vectors = self.recipe.transform(features) - self.pca.mean, self.pca.components
        coordinates = centred @ vectors.T
        t2 = centred * (coordinates / self.pca.eigenvalues @ vectors)
        return t2, np.square(centred - coordinates @ self.pca.loadings)


def fit_basis(recipe: Recipe, dataset: Dataset, rows: Ints) -> tuple[Basis, Floats]:
    """Also returns those rows, scaled."""
    fitted, scaled = fit_recipe(recipe, dataset, rows)
    return Basis(fitted, decompose(scaled, fitted.removed_offsets)), scaled


def fit_recipe(recipe: Recipe, dataset: Dataset, rows: Ints) -> tuple[FittedRecipe, Floats]:
    with refusals_explained(recipe, dataset, rows):
        return recipe.fit_transform(rows_of(dataset.features, rows))


@contextmanager
def refusals_explained(recipe: Recipe, dataset: Dataset, rows: Ints) -> Iterator[None]:
    """`rows` says which of the dataset's rows the recipe is given."""
    try:
        yield
    except Refusal as refusal:
        where = ""
        if refusal.cell:
            row, column = rows[refusal.cell[0]], quoted(dataset.feature_names[refusal.cell[1]])
            source = dataset.inputs[int(row >= dataset.train_rows)].name
            where = f" ({source}, data row {dataset.row_numbers[row]:,}, column {column})"
        raise InputError(f"--scaling {recipe.name} cannot apply{where}: {refusal}") from None
