"""The flaws of the published digits protocols, applied only when an experiment file asks."""

from dataclasses import replace

import numpy as np

from pcabench.arrays import Matrix
from pcabench.messages import InputError, Note
from pcabench.schema.building import Prepared
from pcabench.search.space import SearchSpace
from pcabench.steps.recipe import FittedRecipe, Recipe

DESCRIPTIONS = {
    "self-scaled-test": "The test rows are standardised by their own mean and deviation.",
    "edited-first-image": (
        "The first training image stands twice, with its bottom pixel row replaced by its top one."
    ),
}


class SelfScaledRecipe(Recipe):
    """Scales held-out rows by their own mean and deviation, which is a flaw."""

    def transform_held_out(self, fitted: FittedRecipe, rows: Matrix) -> Matrix:
        is_refitted = len(rows) > 1 and self.can_undo
        return self.fit_transform(rows)[1] if is_refitted else fitted.transform(rows)


def with_quirks(data: Prepared, space: SearchSpace) -> tuple[Prepared, SearchSpace]:
    """The rows and the recipes, with the flaws that the experiment names."""
    quirks = space.settings.quirks
    if "self-scaled-test" in quirks:
        recipes = ((name, SelfScaledRecipe(name, r.steps)) for name, r in space.recipes.items())
        space = replace(space, recipes=dict(recipes))
    if "edited-first-image" in quirks:
        if (shape := space.settings.image_shape) is None:
            raise InputError('The quirk edited-first-image needs a key such as image = "8x8".')
        data = data.among(np.r_[0, : data.dataset.rows])
        data.dataset.features[:2, -shape[1] :] = data.dataset.features[:2, : shape[1]]
    notes = [Note("quirk", DESCRIPTIONS[quirk], "warning", cleans=True) for quirk in quirks]
    return replace(data, notes=data.notes + notes), space
