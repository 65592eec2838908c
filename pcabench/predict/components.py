"""The components of the choice: PCA's, or those that its model finds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcabench.arrays import Floats, Ints
from pcabench.models.base import Model
from pcabench.pca.basis import Basis, decomposed, fit_recipe
from pcabench.schema.dataset import Dataset

# However few are chosen, figures and tables show this many.
_LEAST_SHOWN = 4


@dataclass(frozen=True)
class Axes:
    """The directions along which a result gives its rows' coordinates."""

    method: str
    """PCA, or the words for a model that finds components."""
    shares: list[float]
    """Of the scaled columns' variance."""
    components: Floats
    """Components x all features. A centred row times these gives its coordinates.

    After a rotation they are the rotated loadings, which only describe the coordinates.
    """


@dataclass(frozen=True)
class ChosenBasis:
    """Fits the kind of components that was chosen, on any rows."""

    dataset: Dataset
    pca: Basis
    """Of all training rows, under the chosen recipe."""
    k: int
    model: Model | None
    fold_bases: Mapping[bytes, Basis]
    """The PCAs that the search has fitted already, by the bytes of their rows."""

    @property
    def total_variance(self) -> float:
        return self.pca.pca.total_variance

    @cached_property
    def whole(self) -> Basis:
        """The chosen kind of basis, of all training rows. It has k components at the least."""
        is_own = self.model and self.model.finds_components
        return self.fit(np.arange(self.dataset.train_rows)) if is_own else self.pca

    def fit(self, rows: Ints) -> Basis:
        """A basis of these rows that is good enough to measure others by."""
        is_own, targets = self.model and self.model.finds_components, self.dataset.targets
        if not is_own and (known := self.fold_bases.get(rows.tobytes())):
            return known
        fitted, scaled = fit_recipe(self.pca.recipe.recipe, self.dataset, rows)
        if not (is_own and self.model) or targets is None:
            return decomposed(fitted, scaled, self.k, rough=True)
        count = min(max(self.k, _LEAST_SHOWN), self.pca.pca.rank, len(rows) - 1)
        return Basis(fitted, self.model.decomposition(scaled, targets[rows], count))

    def own_axes(self) -> Axes | None:
        """The model's own components. None for PCA's, which a result holds already."""
        if self.model is None or self.whole is self.pca:
            return None
        found, recipe = self.whole.pca, self.whole.recipe
        shares = found.eigenvalues * np.vecdot(found.loadings, found.loadings) / self.total_variance
        return Axes(self.model.words, shares.tolist(), recipe.widened(found.components))
