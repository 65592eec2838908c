"""An exact PCA from one pass over blocks of rows, whose scatter matrices add up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from pcabench.arrays import EPSILON, Floats
from pcabench.pca.basis import Basis
from pcabench.pca.decomposition import Decomposition, with_fixed_signs
from pcabench.pca.lanczos import NULL
from pcabench.steps.columns import ByDeviation
from pcabench.steps.recipe import FittedRecipe


@dataclass(frozen=True)
class Scatter:
    """Some rows' count, their sums and the sums of their products, about an origin."""

    rows: int = 0
    sums: Floats | float = 0.0
    products: Floats | float = 0.0

    def __add__(self, other: "Scatter") -> "Scatter":
        sums, products = self.sums + other.sums, self.products + other.products
        return Scatter(self.rows + other.rows, sums, products)


@dataclass(frozen=True)
class Pass:
    """One pass over all rows, which refits a last scaling by deviations and no other step."""

    rough: FittedRecipe
    early: FittedRecipe
    """All the steps but for that scaling."""
    origin: Floats
    """Near the mean, so that a large offset costs no digits."""

    @classmethod
    def of(cls, rough: FittedRecipe, some_rows: Floats) -> "Pass":
        """A pass that learns a last scaling by deviation anew, and keeps the earlier steps."""
        early, steps = rough, rough.recipe.steps
        if steps and isinstance(steps[-1], ByDeviation):
            early = replace(rough, states=rough.states[:-1])
        return cls(rough, early, early.transform(some_rows).mean(axis=0))

    @property
    def is_exact(self) -> bool:
        return not any(self.early.states)

    def scatter(self, blocks: Iterable[Floats]) -> Scatter:
        total = Scatter()
        for block in filter(len, blocks):
            moved = self.early.transform(block) - self.origin
            total += Scatter(len(moved), np.ones(len(moved)) @ moved, moved.T @ moved)
        return total

    def basis(self, total: Scatter, least_rank: int = 0) -> Basis:
        """The recipe and components of all rows, from their summed scatter."""
        offset, recipe = np.asarray(total.sums) / total.rows, self.rough
        covariance = (total.products - total.rows * np.outer(offset, offset)) / (total.rows - 1)
        mean, deviations = self.origin + offset, np.sqrt(covariance.diagonal().clip(0))
        varying = deviations > 64 * EPSILON * np.abs(mean)
        if self.early is not recipe and isinstance(last := recipe.recipe.steps[-1], ByDeviation):
            state = last.state_for(mean, deviations, varying)
            recipe, mean = replace(recipe, states=(*self.early.states, state)), np.zeros(len(mean))
            covariance *= np.outer(state["factors"], state["factors"])
        values, vectors = np.linalg.eigh(covariance[np.ix_(varying, varying)])
        floor = NULL * values.max(initial=0)
        rank = max(int(np.sum(values > floor)), least_rank)
        components = np.zeros((rank, len(mean)))
        if rank:
            components[:, varying] = with_fixed_signs(vectors.T[::-1][:rank])
        values, variances = values[::-1][:rank].clip(floor), covariance.diagonal().copy()
        found = Decomposition(total.rows, mean, varying, values, components, variances=variances)
        return Basis(recipe, found)
