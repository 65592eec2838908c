"""A linear model as sums of the table's own features, whatever components it was fitted on."""

from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Floats
from pcabench.explain.loadings import MOST_COMPONENTS
from pcabench.models.base import LinearRule
from pcabench.predict.refit import Refitter

_MOST_FEATURES = 100


@dataclass(frozen=True)
class Coefficients:
    """The largest coefficients, by what each sum speaks for. The intercept comes last."""

    features: list[str]
    scaled: dict[str, list[float]]
    unscaled: dict[str, list[float]] | None
    """For the features as they were read. None where the recipe mixes them."""


def find_terms(refitter: Refitter) -> Coefficients | None:
    """The terms of the model to keep. None if it is not linear, which takes no fit to tell."""
    kernel, schema = refitter.selection.chosen.params.get("kernel"), refitter.dataset.schema
    is_linear = isinstance(refitter.model, LinearRule) or kernel == "linear"
    if not (is_linear and (found := refitter.estimator.on_columns(refitter.whole))):
        return None
    recipe, slopes = refitter.whole.recipe, found.weights.T
    names = [" against ".join(schema.class_names[at] for at in each) for each in found.classes]
    # By rank, so that each sum that is shown keeps its own largest.
    ranks = np.argsort(-np.abs(scaled := recipe.widened(slopes)), kind="stable").argsort()
    kept = np.sort(ranks[:MOST_COMPONENTS].min(axis=0).argsort(kind="stable")[:_MOST_FEATURES])

    def sums(slopes: Floats, intercepts: Floats) -> dict[str, list[float]]:
        rows = np.column_stack([slopes[:, kept], intercepts]).tolist()
        return dict(zip(names or [schema.target or "target"], rows, strict=True))

    features = [*(schema.feature_names[at] for at in kept), "(intercept)"]
    as_read = recipe.unscaled(slopes, found.intercepts) if recipe.recipe.can_undo else None
    # In a tiny unit a coefficient can overflow, which JSON cannot hold.
    unscaled = sums(*as_read) if as_read and np.isfinite(as_read[1]).all() else None
    return Coefficients(features, sums(scaled, found.intercepts), unscaled)
