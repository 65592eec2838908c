"""Scores the choice with the categories and the incomplete rows that it left out."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pcabench.arrays import Ints
from pcabench.messages import InputError
from pcabench.pca.basis import fit_basis
from pcabench.schema.dataset import Dataset
from pcabench.search.evaluate import Evaluator
from pcabench.search.execution import Executor
from pcabench.search.folds import fit_folds, folds_without_pca
from pcabench.search.resampling import Resampling, Split, with_samples
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.steps.recipe import parse_recipe
from pcabench.study.second_opinion import STANDARDISED
from pcabench.study.space import SearchSpace


def left_out_rivals(
    dataset: Dataset, resampling: Resampling, space: SearchSpace, found: Selection, run: Executor
) -> list[Candidate]:
    """They predict the same held-out rows, so that they can be tested against the choice."""
    fuller, has_margins = dataset.fuller, found.metric.response == "margins"
    # Margins lean to one of two classes, so these must be the same two.
    if fuller is None or (has_margins and fuller.class_names != dataset.class_names):
        return []
    chosen, impute = replace(found.chosen, role="left-out"), fuller.schema.impute
    models = {chosen.model: space.models[chosen.model]}
    plan = replace(resampling, splits=_splits(dataset, fuller, resampling), groups=fuller.groups)
    plan = with_samples(plan, fuller.labels, space.settings, models)
    # More columns may need more components, or another scaling, so PCA is also done without.
    plain = Candidate.without_pca(STANDARDISED, chosen.model, chosen.params)
    candidates = [replace(plain, role="left-out")]
    standardise = parse_recipe(STANDARDISED, impute=impute)
    folds = {STANDARDISED: folds_without_pca(fuller, plan, standardise)}
    # A step such as log may refuse the new columns.
    with suppress(InputError):
        recipe = parse_recipe(chosen.scaling, impute=impute).along(fuller.schema.stretches)
        k = chosen.k or 0
        bases = {chosen.scaling: fit_basis(recipe, fuller, np.arange(fuller.train_rows), k)[0]}
        own = fit_folds(fuller, plan, bases, {chosen.scaling: k}, run.pool, wants_all=False)
        if all(len(fold.eigenvalues) >= k for fold in own[chosen.scaling]):
            candidates, folds = [chosen, *candidates], folds | own
    scored = Evaluator(fuller, plan, folds, models, found.metric, run).evaluate(candidates)
    if dataset.labels is None or has_margins:
        return list(scored)
    # A class that the choice never saw is a wrong answer for every one of these rows.
    codes = {name: at for at, name in enumerate(dataset.class_names)}
    recoded = np.array([codes.get(name, -1) for name in fuller.class_names])
    return [replace(each, predictions=recoded[each.predictions]) for each in scored]


def _splits(dataset: Dataset, fuller: Dataset, resampling: Resampling) -> list[Split]:
    """The same splits of the fuller table. Its extra rows train, if group and time allow."""
    places, training = _places(dataset, fuller), np.arange(fuller.train_rows)
    extra, splits = np.setdiff1d(training, places), []
    units = np.arange(fuller.rows) if fuller.groups is None else fuller.groups
    for train, test in resampling.splits:
        added = extra[~np.isin(units[extra], units[places[test]])]
        if fuller.times is not None:
            added = added[fuller.times[added] < fuller.times[places[test]].min()]
        splits.append(Split(np.union1d(places[train], added), places[test]))
    return splits


def _places(dataset: Dataset, fuller: Dataset) -> Ints:
    """Where each row of the dataset stands in the fuller one."""
    (train, test), (all_train, all_test) = (
        np.split(each.row_numbers, [each.train_rows]) for each in (dataset, fuller)
    )
    in_test = fuller.train_rows + np.searchsorted(all_test, test)
    return np.concatenate([np.searchsorted(all_train, train), in_test])
