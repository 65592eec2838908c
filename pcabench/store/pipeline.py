"""The choice as scikit-learn steps, from the spec that each step and model gives."""

import math
from typing import Any

import numpy as np

from pcabench.messages import InputError, quoted
from pcabench.models.base import Model
from pcabench.schema.labels import MISSING_AMONG_WORDS
from pcabench.steps.base import ESTIMATORS, SklearnSpec, Step, function_spec
from pcabench.steps.columns import Impute
from pcabench.study.record import Record
from pcabench.tables.cells import any_number

# scikit-learn takes a spread below about 1e-15 for none. This leaves a margin.
_SMALL = 1e-10


def chosen_model(record: Record) -> Model | None:
    """The built-in model of the choice. None without a target, or for a user's own."""
    found = record.selection
    return found.built_in(found.chosen.model) if found else None


def missing_codes(record: Record) -> list[float]:
    codes = map(any_number, record.settings.na)
    return [code for code in codes if code is not None and not math.isnan(code)]


def own_codes(record: Record) -> dict[str, list[str]]:
    """By column, the values that --na makes missing in it alone."""
    every = record.data.columns.names if record.data.columns else []
    names = {str(at): name for at, name in enumerate(every, start=1)}
    names |= {name.casefold(): name for name in every}
    found: dict[str, list[str]] = {}
    for name, _, cell in (each.rpartition("=") for each in record.settings.na):
        if name.strip().casefold() in names:
            found.setdefault(names[name.strip().casefold()], []).append(cell.strip())
    return found


def _codes_by_feature(record: Record) -> dict[int, list[float]]:
    names = record.data.feature_names
    codes = ((name, map(any_number, cells)) for name, cells in own_codes(record).items())
    return {names.index(n): [x for x in own if x is not None] for n, own in codes if n in names}


def named_specs(record: Record) -> dict[str, SklearnSpec]:
    """The steps in order. A user's own estimator is not among them."""
    # Without a model, the pipeline gives the coordinates of scores.csv, which are not whitened.
    whiten, k = record.selection is not None and record.selection.chosen.whiten, record.choice.k
    recipe = record.recipe(record.choice.scaling)
    steps, codes = recipe.steps, missing_codes(record)
    is_chain = sum(not isinstance(step, Impute) for step in steps) > 1
    own = {"own": found} if (found := _codes_by_feature(record)) else {}
    gaps = function_spec(f"{ESTIMATORS}.as_gaps", codes=codes, **own)
    specs = [("gaps", gaps)] if codes or own else []
    if levels := record.data.levels:
        missing = sorted(MISSING_AMONG_WORDS.union(record.settings.na))
        encoder = function_spec(
            f"{ESTIMATORS}.one_hot", levels=levels, gaps=missing, shares=record.data.level_shares
        )
        specs.insert(0, ("encode", encoder))
    magnifier = _magnifier(record.data.smallest_spread or 0)
    dense = [("dense", function_spec(f"{ESTIMATORS}.made_dense"))]
    sparse_steps = recipe.sparse_steps if record.data.is_sparse else -1
    specs = dense + specs if record.data.came_sparse and not record.data.is_sparse else specs
    for at, step in enumerate(steps, start=1):
        specs += dense if at == sparse_steps + 1 else []
        if magnifier and at > sparse_steps and _ignores_size(step, record.data.features):
            specs, magnifier = specs + magnifier, []
        spec = step.proportional_spec() if whiten and at == len(steps) else step.sklearn_spec()
        spec = step.sparse_spec() if at <= sparse_steps else spec
        specs.append((step.name if is_chain or isinstance(step, Impute) else "scale", spec))
    specs += _magnifier(math.sqrt(record.pca.eigenvalues[k - 1])) if whiten else []
    pca = {"n_components": k, "whiten": whiten, "svd_solver": "full"}
    pca |= {"svd_solver": "arpack", "random_state": 0} if sparse_steps == len(steps) else {}
    # A model is fitted on the unrotated coordinates.
    if record.selection is None and record.loadings and (rotation := record.loadings.rotation):
        rotated = {"n_components": k, "rotation": rotation}
        specs.append(("pca", SklearnSpec("pcabench.pca.estimators.RotatedPCA", rotated)))
    elif record.choice.uses_pca and not record.own_components:
        specs.append(("pca", SklearnSpec("sklearn.decomposition.PCA", pca)))
    if record.selection and (model := chosen_model(record)):
        given = record.selection.chosen.params
        params = {name: given[name] for name in (*model.options, *given) if name in given}
        params |= {"n_components": k} if model.finds_components else {}
        specs.append((model.name, model.sklearn_spec(params)))
    if recipe.regresses and record.data.filled_cells:
        named = dict(specs)
        parts = {name: named.get(name) for name in ("scale", "pca")}
        specs = [each for each in specs if each[0] not in ("impute", "magnify", *parts)]
        specs.append(("pca", SklearnSpec(f"{ESTIMATORS}.FromKnownCells", parts)))
    named = {}
    for at, (name, spec) in enumerate(specs, start=1):
        named[f"{name}-{at}" if name in named else name] = spec
    return named


def _magnifier(spread: float) -> list[tuple[str, SklearnSpec]]:
    """Brings a tiny spread near 1, by a power of two so that nothing is rounded."""
    spec = function_spec(f"{ESTIMATORS}.magnified", power=-math.frexp(spread)[1])
    return [("magnify", spec)] if 0 < spread < _SMALL else []


def _ignores_size(step: Step, width: int) -> bool:
    """Whether its result is the same for rows that are all multiplied by one factor."""
    rows = np.random.default_rng(0).uniform(1, 2, (4, width))
    small, large = (step.transform(each, step.fit(each)) for each in (rows, 16 * rows))
    return np.allclose(small, large)


def build_pipeline(record: Record, models: dict[str, Model]) -> Any:
    """An unfitted Pipeline. `models` holds the user's own estimators, if they are at hand."""
    from sklearn.pipeline import Pipeline  # Slow to import, and --out has no need of it.

    steps = [(name, spec.build()) for name, spec in named_specs(record).items()]
    if record.selection and chosen_model(record) is None:
        chosen = record.selection.chosen
        if chosen.model not in models:
            raise InputError(
                f"The choice is your own estimator {quoted(chosen.model)}, which a saved result "
                "does not hold. Append it to the pipeline in pipeline.py."
            )
        steps.append(("model", models[chosen.model].estimator(chosen.params)))
    return Pipeline(steps)
