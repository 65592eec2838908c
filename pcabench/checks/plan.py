"""The checking stage: roles, groups, metric, splits and candidates, settled before any fit."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcabench.checks import misreads, options
from pcabench.checks.classes import check_classes, with_metric
from pcabench.checks.kinds import facts_of, kind_of
from pcabench.checks.leaks import mended
from pcabench.checks.quirks import with_quirks
from pcabench.messages import InputError, Note, listed
from pcabench.models import rivals_for
from pcabench.models.base import Model
from pcabench.schema.building import Prepared
from pcabench.schema.dataset import Dataset
from pcabench.schema.loading import Tables
from pcabench.search.metrics import METRICS
from pcabench.search.resampling import Resampling, held_back_rows, plan_resampling
from pcabench.search.space import SearchSpace
from pcabench.settings import values
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.steps.recipe import parse_recipes


class Plan(NamedTuple):
    """What to fit, on which rows, and what there is to say before that."""

    data: Prepared
    """The rows that the choice may see."""
    whole: Prepared
    """Those, and after them any that --validate holds back."""
    space: SearchSpace
    resampling: Resampling
    notes: list[Note]


def check(tables: Tables, experiment: Experiment, given: Supplied) -> Plan:
    """The plan of a study, or an error that says why the tables allow none."""
    validates = bool(experiment.validate) or given.validate is not None
    own = None
    if given.cv is not None:
        from pcabench.search.splitters import own_splits  # This imports scikit-learn.

        own = partial(own_splits, cv=given.cv, seed=experiment.seed)
    whole, experiment, mends = mended(tables, experiment, own, validates=validates)
    data = whole
    if validates:
        if whole.dataset.task is None:
            raise InputError("--validate needs a column to predict. Name it with --target.")
        if share := experiment.held_back_share:
            whole = whole.holding_back(held_back_rows(whole.dataset, share, experiment.seed))
        data = whole.among(np.arange(whole.dataset.train_rows))
    splits = own(data) if own else []
    experiment, notes = with_metric(experiment, data.dataset, given.estimators)
    kind = kind_of(data.dataset, as_is=experiment.as_is)
    space = _space(options.decided(experiment, data.dataset, kind), data.dataset, given)
    if not experiment.scaling and (first := next(iter(space.recipes))).startswith("counts"):
        message = f"The table holds counts, so it gets --scaling {first}"
        notes.append(Note("scaling-assumed", f"{message} (not with --scaling column)."))
    data = replace(data, summary=replace(data.summary, kind=kind))
    misreads.refuse_second_logarithm(tables.parts[0], space.recipes.values(), experiment.as_is)
    data, space = with_quirks(data, space)
    dataset, settings = data.dataset, space.settings
    _check_shown_row(data, settings.show_sample)
    notes += options.unused_options(settings, space.models)
    notes += misreads.constant_columns(dataset)
    notes += _sparse_notes(space) if space.is_sparse else []

    resampling = plan_resampling(dataset, settings, space.models, splits)
    if dataset.task and dataset.labels is not None:
        notes += check_classes(dataset.labels, dataset, resampling)
    rows, typed = resampling.slow_rows, [*experiment.model, *map(values.word, experiment.model)]
    models, more = options.usable_models(space.models, typed, settings, resampling.fewest_rows)
    space = replace(space, models=models, settings=replace(settings, model=tuple(models)))
    notes += more
    if slow := listed(model.words for rival, model in space.rivals if rows > rival.most_rows):
        message = f"The second opinion skips the {slow}, as {rows:,} rows make it slow."
        notes.append(Note("sweep-capped", f"{message} Lower --max-train-rows to get it."))
    space = replace(space, rivals=[each for each in space.rivals if rows <= each[0].most_rows])
    return Plan(data, whole, space, resampling, mends + data.notes + notes)


def _space(settings: Experiment, dataset: Dataset, given: Supplied) -> SearchSpace:
    recipes = parse_recipes(settings.scaling, impute=dataset.has_missing)
    recipes = {name: each.along(dataset.schema) for name, each in recipes.items()}
    if (task := dataset.task) is None:
        return SearchSpace(replace(settings, model=()), recipes, {}, None, [], dataset.is_sparse)
    own: dict[str, Model] = {}
    for name, estimator in given.estimators.items():
        from pcabench.models.custom import Custom  # This imports scikit-learn.

        own[name] = Custom(name, estimator, settings.seed, dataset.class_names)
    models = options.named_models(settings.model, task, own, dataset.is_sparse)
    kind = facts_of(dataset)
    wanted = (each for each in settings.defaults.rivals if settings.baselines and each.when <= kind)
    rivals = [(each, rivals_for(task)[each.model]) for each in wanted]
    settings, metric = replace(settings, model=tuple(models)), METRICS[settings.metric or ""]
    return SearchSpace(settings, recipes, models, metric, rivals, dataset.is_sparse)


def _check_shown_row(data: Prepared, shown: int | None) -> None:
    numbers = data.dataset.row_numbers[: data.dataset.train_rows]
    if shown is not None and shown not in numbers:
        reason = "that row was left out, or held back"
        if shown > numbers[-1]:
            reason = f"the last usable row is {numbers[-1]:,}"
        raise InputError(f"--show-sample {shown}: {reason}. Choose another.")


def _sparse_notes(space: SearchSpace) -> list[Note]:
    message = (
        f"The table stays sparse, so only the first {space.most_components:,} components are "
        "computed (see --sweep), and rules that need the whole spectrum are skipped."
    )
    message += " So are PLS and the sweep without PCA." if space.models else ""
    if made := [n for n, each in space.recipes.items() if each.sparse_steps < len(each.steps)]:
        message += f" Only {listed(made)} makes it dense, and gets every component."
    return [Note("sparse", message)]
