"""The flaws of the published digits protocols, applied only when an experiment file asks."""

from dataclasses import replace
from typing import Any

import numpy as np

from pcabench.arrays import Floats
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

    def transform_held_out(self, fitted: FittedRecipe, rows: Floats) -> Floats:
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
    edited = replace(dataset, train_rows=dataset.train_rows + 1, **_first_row_twice(dataset))
    edited.features[:2, -shape[1] :] = edited.features[:2, : shape[1]]
    return edited


def _first_row_twice(dataset: Dataset) -> dict[str, Any]:
    def repeated(cells: Any) -> Any:
        return [cells[0], *cells] if isinstance(cells, list) else np.concatenate([cells[:1], cells])

    per_row = ("features", "row_numbers", "labels", "values", "groups", "ids", "colors")
    columns = {name: each for name in per_row if (each := getattr(dataset, name)) is not None}
    by_name = {
        field: {name: repeated(cells) for name, cells in getattr(dataset, field).items()}
        for field in ("identifiers", "variables")
    }
    return {name: repeated(each) for name, each in columns.items()} | by_name
