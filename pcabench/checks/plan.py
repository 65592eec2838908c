"""The checking stage: roles, groups, metric, splits and candidates, settled before any fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcabench.checks import misreads, options
from pcabench.checks.classes import check_classes, with_metric
from pcabench.checks.kinds import facts_of
from pcabench.checks.leaks import find_leaks, identifier_codes, shared_across_splits
from pcabench.checks.quirks import with_quirks
from pcabench.messages import InputError, Note, listed
from pcabench.models import rivals_for
from pcabench.models.base import Model
from pcabench.schema.building import Prepared, prepare
from pcabench.schema.dataset import Dataset
from pcabench.schema.loading import Tables
from pcabench.schema.roles import Roles, assign_roles
from pcabench.search.metrics import METRICS
from pcabench.search.resampling import Resampling, Split, plan_resampling
from pcabench.search.space import SearchSpace
from pcabench.settings import values
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.steps.recipe import parse_recipes
from pcabench.threads import Pool


class Plan(NamedTuple):
    """What to fit, on which rows, and what there is to say before that."""

    data: Prepared
    """The rows that the choice may see."""
    whole: Prepared
    """Those, and after them any that --validate holds back."""
    space: SearchSpace
    resampling: Resampling
    notes: list[Note]


def check(tables: Tables, experiment: Experiment, given: Supplied, pool: Pool) -> Plan:
    """The plan of a study, or an error that says why the tables allow none."""
    whole, roles = checked_rows(tables, blank_is_level=experiment.defaults.is_schema_1)
    data, held_back = whole, list[Note]()
    if experiment.validate or given.validate is not None:
        if whole.dataset.task is None:
            raise InputError("--validate needs a column to predict. Name it with --target.")
        data = whole.among(np.arange(whole.dataset.train_rows))
        held_back = shared_across_splits(whole.dataset)
    identifiers, splits = identifier_codes(tables.parts[0], roles, data), list[Split]()
    if given.cv is not None:
        from pcabench.search.splitters import own_splits  # This imports scikit-learn.

        splits = own_splits(data, given.cv, experiment.seed)
    experiment, notes = with_metric(experiment, data.dataset)
    space = _space(options.decided(experiment, data.dataset), data.dataset, given)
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
    # Rows of one run in time are never split, as those of a group are not.
    notes += find_leaks(replace(dataset, groups=resampling.groups), identifiers, splits, pool)
    return Plan(data, whole, space, resampling, data.notes + notes + held_back)


# Guesses look at cells such as 1e308 and inf before those are refused by name.
@np.errstate(all="ignore")
def checked_rows(tables: Tables, *, blank_is_level: bool = False) -> tuple[Prepared, Roles]:
    """The usable rows, with warnings of a layout or a column that is not what it seems."""
    train, settings = tables.parts[0], tables.options
    try:
        if train.rows < 2:
            raise InputError(f"{train.source} has only 1 row of numbers. PCA needs one per sample.")
        roles = assign_roles(train, settings)._replace(blank_is_level=blank_is_level)
        if not (settings.features or train.matrix_columns):
            misreads.refuse_square_matrix(train, roles)
        data = prepare(tables, roles)
    except InputError as error:
        # Such a table fails in many ways, and its layout is the likeliest cause of each.
        causes = [note.message for note in misreads.layout_notes(train, has_target=False)]
        causes += [f"--where and --exclude leave {train.rows:,} rows."] if tables.filters else []
        raise InputError(" ".join([str(error), *causes[:1]])) from None
    # A column of small counts can pass for classes, so a target guessed from one proves nothing.
    is_sure = settings.target or train.declared or not settings.classify
    has_target = roles.target is not None and (is_sure or train.parsed(roles.target).is_text)
    notes = misreads.layout_notes(train, has_target=bool(has_target)) + data.notes
    schema, training = data.dataset.schema, data.dataset.training
    if not train.sparse:
        notes += misreads.doubtful_columns(schema, train, roles, training, settings)
    return replace(data, notes=notes), roles


def _space(settings: Experiment, dataset: Dataset, given: Supplied) -> SearchSpace:
    schema, recipes = dataset.schema, parse_recipes(settings.scaling, impute=dataset.has_missing)
    recipes = {n: each.along(schema.segments, schema.level_features) for n, each in recipes.items()}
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
        reason = "that row was left out for a missing cell"
        reason += ", or by --where or --exclude" if data.summary.filters else ""
        if shown > numbers[-1]:
            reason = f"the last usable row is {numbers[-1]:,}"
        raise InputError(f"--show-sample {shown}: {reason}. Choose another.")


def _sparse_notes(space: SearchSpace) -> list[Note]:
    message = (
        f"The table stays sparse, so only the first {space.most_components:,} components are "
        "computed (see --sweep), and rules that need the whole spectrum are skipped."
    )
    if space.models:
        message += " So are PLS, the sweep without PCA, and the search for a feature that "
        message += "gives the target away."
    if made := [n for n, each in space.recipes.items() if each.sparse_steps < len(each.steps)]:
        message += f" Only {listed(made)} makes it dense, and gets every component."
    return [Note("sparse", message)]
