"""A chain of steps: how it is spelled, fitted and applied."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Protocol

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, Matrix, Segments, State, dense, is_sparse
from pcabench.messages import InputError, listed, quoted, suggestion
from pcabench.steps import ALIASES, SHORTHANDS, STEPS
from pcabench.steps.base import Refusal, Step
from pcabench.steps.columns import ColumnScaling, Impute, Regress, Standardise, Top
from pcabench.tables import limits

NO_STEPS = "none"
_MOST_STEPS = 12
_ROWS_FOR_MEDIANS = 20_000


class FeatureLayout(Protocol):
    """What a recipe needs to know of the columns. A Schema and a DataSummary both have it."""

    @property
    def segments(self) -> Segments: ...
    @property
    def level_spans(self) -> tuple[range, ...]: ...
    @property
    def by_regression(self) -> bool: ...


@dataclass(frozen=True)
class Recipe:
    """A chain of steps: one value of --scaling."""

    name: str
    steps: tuple[Step, ...]

    @property
    def words(self) -> str:
        shown = [step.words for step in self.steps if not isinstance(step, Impute)]
        return ", then ".join(shown) or "values as they are"

    @property
    def can_undo(self) -> bool:
        return all(isinstance(step, ColumnScaling | Impute) for step in self.steps)

    def along(self, layout: FeatureLayout) -> "Recipe":
        """A copy that knows which columns are spectra and which levels, until one is dropped."""
        steps, segments = list[Step](), layout.segments
        levels = tuple(chain.from_iterable(layout.level_spans))
        for step in self.steps:
            segments, levels = ((), ()) if isinstance(step, Top) else (segments, levels)
            if isinstance(step, Impute):
                steps.append(self.filler(layout))
            elif isinstance(step, Standardise):
                steps.append(replace(step, levels=levels))
            else:
                steps.append(replace(step, segments=segments) if step.is_spectral else step)
        return replace(self, steps=tuple(steps))

    def filler(self, layout: FeatureLayout) -> Impute:
        """The step for missing cells. Only a plain scaling of the columns keeps a covariance."""
        is_plain = self.can_undo and len(self.steps) - self.imputes <= 1
        return Regress() if layout.by_regression and is_plain else Impute()

    @property
    def regresses(self) -> bool:
        return any(isinstance(step, Regress) for step in self.steps)

    @property
    def imputes(self) -> bool:
        return any(isinstance(step, Impute) for step in self.steps)

    @property
    def sparse_steps(self) -> int:
        """How many of the first steps keep a sparse matrix sparse."""
        for at, step in enumerate(self.steps):
            # Such a scaling does not centre, which a later step on the rows would notice.
            is_uncentred = isinstance(step, ColumnScaling) and not all(
                isinstance(later, ColumnScaling | Top) for later in self.steps[at:]
            )
            if is_uncentred or not step.takes_sparse:
                return at
        return len(self.steps)

    def fit_transform(self, rows: Matrix) -> tuple["FittedRecipe", Matrix]:
        width = rows.shape[1]
        states: list[State] = []
        for at, step in enumerate(self.steps):
            rows = _made_dense(rows, step) if at == self.sparse_steps else rows
            FittedRecipe(self, tuple(states), width).check(step, rows)
            states.append(step.fit(rows))
            rows = step.transform_training(rows, states[-1])
        return FittedRecipe(self, tuple(states), width), rows

    def transform_held_out(self, fitted: "FittedRecipe", rows: Matrix) -> Matrix:
        """The rows under the training rows' fit. Only a published quirk does otherwise."""
        return fitted.transform(rows)


@dataclass(frozen=True)
class FittedRecipe:
    """A recipe with what each step learned from the training rows."""

    recipe: Recipe
    states: tuple[State, ...]
    width: int
    """The number of columns that it takes."""

    def transform(self, rows: Matrix, *, checked: bool = True) -> Matrix:
        """The scaled rows. Unchecked, one that a step cannot take comes out as not finite."""
        for done, (step, state) in enumerate(self._fitted_steps()):
            rows = _made_dense(rows, step) if done == self.recipe.sparse_steps else rows
            if checked:
                FittedRecipe(self.recipe, self.states[:done], self.width).check(step, rows)
            with np.errstate(all=None if checked else "ignore"):
                rows = step.transform(rows, state)
        return rows

    def imputing(self, training: Matrix, layout: FeatureLayout) -> "FittedRecipe":
        """A copy that fills missing cells, though none of the `training` rows lacked one."""
        if self.recipe.imputes:
            return self
        step = self.recipe.filler(layout)
        state = step.fit(training[:: 1 + training.shape[0] // _ROWS_FOR_MEDIANS])
        recipe = replace(self.recipe, steps=(step, *self.recipe.steps))
        return FittedRecipe(recipe, (state, *self.states), self.width)

    def check(self, next_step: Step, rows: Floats) -> None:
        try:
            next_step.check(rows)
        except Refusal as refusal:
            if refusal.cell:
                refusal.cell = refusal.cell[0], int(self.columns[refusal.cell[1]])
            raise

    @property
    def columns(self) -> Ints:
        """Which of the input's columns the output's are."""
        columns = np.arange(self.width)
        for step, state in self._fitted_steps():
            columns = columns[step.kept_columns(state)]
        return columns

    def widened(self, rows: Cells) -> Floats:
        """Output rows under the input's columns, with 0 in those that were dropped."""
        full = np.zeros((len(rows), self.width))
        full[:, self.columns] = rows
        return full

    @property
    def removed_offsets(self) -> Floats:
        """The size of what the steps subtracted from each column, which bounds its rounding."""
        offsets = np.zeros(self.width)
        for step, state in self._fitted_steps():
            offsets = offsets[step.kept_columns(state)]
            if isinstance(step, ColumnScaling):
                offsets = (offsets + np.abs(state["centres"])) * state["factors"]
        return offsets

    def undo(self, rows: Floats) -> Floats:
        """The rows in the input's units, where the recipe can be undone."""
        for step, state in reversed(self._fitted_steps()):
            if self.recipe.can_undo and isinstance(step, ColumnScaling):
                factors = np.where(state["factors"] > 0, state["factors"], np.inf)
                rows = state["centres"] + rows / factors
        return rows

    def unscaled(self, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """Linear functions of the output, as those of the input. The recipe must `can_undo`."""
        for step, state in reversed(self._fitted_steps()):
            if isinstance(step, ColumnScaling):
                slopes = slopes * state["factors"]
                intercepts = intercepts - slopes @ state["centres"]
        return slopes, intercepts

    def _fitted_steps(self) -> list[tuple[Step, State]]:
        return list(zip(self.recipe.steps, self.states, strict=False))


def _made_dense(rows: Matrix, step: Step) -> Floats:
    if is_sparse(rows) and (cells := math.prod(rows.shape)) > limits.MAX_CELLS:
        kept = listed((name for name, kind in STEPS.items() if kind.takes_sparse), most=9)
        raise Refusal(
            f"{step.name} would make the sparse table dense, with {cells:,} cells against a limit "
            f"of {limits.MAX_CELLS:,}. Put top:2000 before it, or use {kept}, with a column "
            "scaling last."
        )
    return dense(rows)


def spellings() -> list[str]:
    named = [f"{name}:{kind.argument_name}".rstrip(":") for name, kind in STEPS.items()]
    return [NO_STEPS, *named, *SHORTHANDS]


def parse_recipes(texts: Iterable[str], *, impute: bool = False) -> dict[str, Recipe]:
    """The recipes by name. Two spellings of one chain count once."""
    recipes: dict[tuple[Step, ...], Recipe] = {}
    for text in texts:
        for each in SHORTHANDS.get(text, [text]):
            recipe = parse_recipe(each, impute=impute)
            recipes.setdefault(recipe.steps, recipe)
    return {recipe.name: recipe for recipe in recipes.values()}


def parse_recipe(text: str, *, impute: bool = False) -> Recipe:
    # The plus of 1e+6 joins no steps.
    parts = re.split(r"(?<![0-9.]e)\+", text.replace(" ", ""))
    parts = [ALIASES.get(part, part) for part in parts if part != NO_STEPS]
    try:
        if len(parts) > _MOST_STEPS:
            raise Refusal(f"a chain has at most {_MOST_STEPS} steps.")
        steps = tuple(map(_parse_step, parts))
    except Refusal as refusal:
        raise InputError(f"--scaling {quoted(text)}: {refusal}") from None
    return Recipe("+".join(parts) or NO_STEPS, (Impute(), *steps) if impute else steps)


def _parse_step(text: str) -> Step:
    name, colon, argument = text.partition(":")
    if name in SHORTHANDS:
        raise Refusal(f"{name} is a list, {','.join(SHORTHANDS[name])}. Chain one of those.")
    if name not in STEPS:
        known = listed(spellings(), most=len(spellings()), joiner="or")
        hint = suggestion(name[:100], [NO_STEPS, *STEPS, *ALIASES, *SHORTHANDS])
        raise Refusal(f"expected {known}, not {quoted(name)}.{hint}")
    kind = STEPS[name]
    if not colon and not (kind.argument_name and kind.argument is None):
        return kind()
    if not kind.argument_name:
        raise Refusal(f"{name} takes no argument. Write {name} alone.")
    if not re.fullmatch(r"[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?", argument) or not (
        1e-30 <= float(argument) <= 1e30
    ):
        raise Refusal(f"{name}:{kind.argument_name} needs a number above 0, as in {name}:11.")
    return kind(float(argument))
