"""A fitted recipe with its components: the way from features to coordinates."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pcabench.arrays import Floats, Ints, Matrix, dense, is_sparse, row_blocks, rows_of
from pcabench.messages import InputError, quoted
from pcabench.pca.decomposition import Decomposition, decompose, decompose_sparse
from pcabench.schema.dataset import Dataset
from pcabench.steps.base import Refusal
from pcabench.steps.recipe import FittedRecipe, Recipe
from pcabench.threads import Mapper

# A block stays in the processor's cache through every step.
_CELLS_PER_BLOCK, _LEAST_ROWS_PER_BLOCK, _SPARSE_ROWS_PER_BLOCK = 2**17, 16, 2**14


@dataclass(frozen=True)
class Basis:
    """A recipe and its components, or only the first few, fitted on the same rows."""

    recipe: FittedRecipe
    pca: Decomposition

    def first(self, k: int) -> "Basis":
        return replace(self, pca=self.pca.first(k))

    def imputing(self, dataset: Dataset) -> "Basis":
        """A copy that fills the missing cells of new rows, unless --missing says otherwise."""
        if not dataset.schema.impute:
            return self
        return replace(self, recipe=self.recipe.imputing(dataset.training, dataset.schema))

    def project(self, features: Matrix, k: int) -> Floats:
        return self.pca.project(self.recipe.transform(features), k)

    def place(self, features: Matrix, *, checked: bool = True) -> tuple[Floats, Floats, Floats]:
        """Each row's coordinates, and its distance along (T2) and from (Q) the components."""
        scaled, pca = self.recipe.transform(features, checked=checked), self.pca
        coordinates = pca.project(scaled, pca.rank)
        t2 = np.square(coordinates) @ (1 / pca.eigenvalues)
        return coordinates, t2, pca.residuals(scaled, coordinates)

    def place_new(self, features: Matrix, mapper: Mapper = map) -> tuple[Floats, Floats, Floats]:
        """As `place`, for any number of rows. Not finite where a step cannot take the row."""
        size = max(_LEAST_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // self.recipe.width)
        if is_sparse(self.recipe.transform(features[:1], checked=False)):
            size = _SPARSE_ROWS_PER_BLOCK
        place = np.errstate(all="ignore")(partial(self.place, checked=False))
        blocks = mapper(place, (block for _, block in row_blocks(features, size)))
        coordinates, t2, q = map(np.concatenate, zip(*blocks, strict=True))
        return coordinates, t2, q

    def contributions(self, features: Matrix) -> tuple[Floats, Floats]:
        """Each scaled column's part of each row's T2, and of its Q."""
        centred = dense(self.recipe.transform(features)) - self.pca.mean
        vectors = self.pca.components
        coordinates = centred @ vectors.T
        t2 = centred * (coordinates / self.pca.eigenvalues @ vectors)
        return t2, np.square(centred - coordinates @ self.pca.loadings)


def fit_basis(recipe: Recipe, dataset: Dataset, rows: Ints, count: int) -> tuple[Basis, Matrix]:
    """The basis of these rows, and the rows as its recipe scales them."""
    fitted, scaled = fit_recipe(recipe, dataset, rows)
    return decomposed(fitted, scaled, count), scaled


def decomposed(
    fitted: FittedRecipe, scaled: Matrix, count: int, *, rough: bool = False, mapper: Mapper = map
) -> Basis:
    """The basis of scaled rows: every component of dense ones, and `count` of sparse ones."""
    if is_sparse(scaled):
        return Basis(fitted, decompose_sparse(scaled, count, mapper, rough=rough))
    pca = decompose(scaled, fitted.removed_offsets, mapper)
    # Filled rows vary less than those that it learned from, so loadings must not come from them.
    variances = scaled.var(axis=0, ddof=1) if fitted.recipe.regresses else None
    return Basis(fitted, replace(pca, variances=variances))


def fit_recipe(recipe: Recipe, dataset: Dataset, rows: Ints) -> tuple[FittedRecipe, Matrix]:
    with refusals_explained(recipe, dataset, rows):
        return recipe.fit_transform(rows_of(dataset.features, rows))


@contextmanager
def refusals_explained(recipe: Recipe, dataset: Dataset, rows: Ints) -> Iterator[None]:
    """Turn a step's refusal of these rows of the dataset into an error that names the cell."""
    try:
        yield
    except Refusal as refusal:
        where = ""
        if refusal.cell:
            row, column = rows[refusal.cell[0]], quoted(dataset.feature_names[refusal.cell[1]])
            source = dataset.sources[int(row >= dataset.train_rows)]
            where = f" ({source}, data row {dataset.row_numbers[row]:,}, column {column})"
        raise InputError(f"--scaling {recipe.name} cannot apply{where}: {refusal}") from None
