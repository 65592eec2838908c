"""The flaws of the published digits protocols, applied only when an experiment file asks."""

from dataclasses import replace

import numpy as np

from pcabench.arrays import Matrix
from pcabench.messages import InputError, Note
from pcabench.schema.dataset import Dataset
from pcabench.settings import values
from pcabench.steps.recipe import FittedRecipe, Recipe
from pcabench.study.space import SearchSpace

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


def with_quirks(dataset: Dataset, space: SearchSpace) -> tuple[Dataset, SearchSpace]:
    try:
        quirks = list(map(values.one_of(list(DESCRIPTIONS)), space.settings.quirks))
    except ValueError as error:
        raise InputError(f"The key 'quirks': {error}") from None
    if "self-scaled-test" in quirks:
        recipes = ((name, SelfScaledRecipe(name, r.steps)) for name, r in space.recipes.items())
        space = replace(space, recipes=dict(recipes))
    if "edited-first-image" in quirks:
        dataset = _with_edited_image(dataset, space.settings.image_shape)
    notes = [Note("quirk", DESCRIPTIONS[quirk], "warning") for quirk in quirks]
    return replace(dataset, notes=dataset.notes + notes), space


def _with_edited_image(dataset: Dataset, shape: tuple[int, int] | None) -> Dataset:
    if shape is None:
        raise InputError('The quirk edited-first-image needs the key image, as in image = "8x8".')
    edited = dataset.with_rows(np.r_[0, : dataset.train_rows])
    edited.features[:2, -shape[1] :] = edited.features[:2, : shape[1]]
    return edited
