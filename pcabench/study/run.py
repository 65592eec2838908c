"""The whole method: read, check, search, explain."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pcabench.checks.options import check_settings, for_reading, wants_dense
from pcabench.checks.plan import Plan, check
from pcabench.explain.caveats import choice_notes
from pcabench.explain.run import Explanation, explain
from pcabench.messages import Note, Observer
from pcabench.models.base import known_warnings_silenced
from pcabench.models.svm.solvers import resolve_solver
from pcabench.pca.basis import Basis
from pcabench.predict.components import ChosenBasis
from pcabench.predict.model import FittedPipeline
from pcabench.predict.refit import Refitter
from pcabench.predict.validation import validate
from pcabench.schema.dataset import DataSummary
from pcabench.schema.loading import read_tables
from pcabench.search.execution import open_executor
from pcabench.search.run import Search, on_all_rows, run_search
from pcabench.search.tasks import versions
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.settings.files import is_file_path
from pcabench.study.record import Choice, Record


@dataclass(frozen=True)
class Study:
    """A Record, with what it takes to refit its choice."""

    record: Record
    plan: Plan
    basis: Basis
    refitter: Refitter | None

    @cached_property
    def model(self) -> FittedPipeline:
        """The choice, fitted on the training rows."""
        record, dataset = self.record, self.plan.data.dataset
        estimator, schema = self.refitter.estimator if self.refitter else None, dataset.schema
        basis, outliers = self.basis.first(record.choice.k).imputing(dataset), record.outliers
        limits = (outliers.t2_limit, outliers.q_limit) if outliers else None
        rotation = record.loadings.score_matrix if record.loadings else None
        return FittedPipeline(schema, basis, limits, estimator, record.fingerprint, rotation)


def run_study(
    experiment: Experiment,
    observer: Observer,
    given: Supplied | None = None,
    approve: Callable[[DataSummary], None] | None = None,
) -> Study:
    """Run an experiment. Each stage runs once, and gives a value to the next.

    `approve` sees the data before any fit, and may raise.
    """
    given = given or Supplied()
    reading = for_reading(check_settings(experiment, given.estimators), given.estimators)
    with open_executor(experiment, observer) as executor, known_warnings_silenced():
        pool, mapper = executor.pool, executor.mapper
        tables = read_tables(
            reading,
            given,
            experiment.jobs,
            experiment.seed,
            mapper,
            wants_dense=wants_dense(reading),
        )
        observer.stage("Checking")
        plan = check(tables, reading, given)
        del tables  # The plan has a copy of all that it needs, and a large table fills the memory.
        data, dataset = plan.data, plan.data.dataset

        if approve:
            approve(data.summary)
        search = run_search(dataset, plan.space, plan.resampling, executor)
        basis, selection = search.bases[search.scaling], search.selection
        if data.population:
            observer.stage("Reading every row")
            basis, search = on_all_rows(dataset, data.population, search, mapper)
        observer.stage("Explaining")
        model = plan.space.models[selection.chosen.model] if selection else None
        chosen = ChosenBasis(dataset, basis, search.k, model, search.fold_bases)

        refitter = _refitter(plan, search, chosen)
        # A user's own estimator would repeat the warnings that the search has noted.
        is_own = selection and not selection.built_in(selection.chosen.model)
        with warnings.catch_warnings(action="ignore" if is_own else None):
            explanation, notes = explain(chosen, search, data, plan.resampling, pool, refitter)
        record = _record(plan, search, chosen, explanation, notes)
        record = record.moved_to(Path(experiment.out)) if experiment.out else record
        study = Study(record, plan, chosen.whole, refitter)
    return _validated(study) if plan.whole.dataset.test_rows > dataset.test_rows else study


def _refitter(plan: Plan, search: Search, chosen: ChosenBasis) -> Refitter | None:
    if search.selection is None or chosen.model is None:
        return None
    return Refitter(chosen, plan.resampling, chosen.model, search.selection, search.space.settings)


def _record(
    plan: Plan, search: Search, chosen: ChosenBasis, found: Explanation, more: list[Note]
) -> Record:
    data, axes, k, notes = plan.data, found.own_components, search.k, plan.notes + search.notes
    if search.selection:
        notes += choice_notes(search.selection, data.dataset, data.annotations.ids, plan.notes)
    kept = min(sum(axes.shares[:k]), 1.0) if axes else search.pcas[search.scaling].variance_kept(k)
    uses_pca = not search.selection or bool(search.selection.chosen.k)
    return Record(
        choice=Choice(
            search.scaling, k, search.space.criterion, kept if uses_pca else 1.0, uses_pca
        ),
        is_sweep_given=bool(search.space.settings.sweep),
        selection=search.selection,
        data=replace(data.summary, all_rows=chosen.pca.pca.rows if data.population else None),
        experiment=_recorded_settings(plan, search),
        versions=dict(versions(resolve_solver(search.space.settings.solver))),
        notes=list(dict.fromkeys(notes + more)),
        scalings=search.pcas,
        **vars(found),
    )


def _recorded_settings(plan: Plan, search: Search) -> dict[str, Any]:
    settings, resampling = search.space.settings, plan.resampling
    decided = replace(
        settings,
        sweep=search.space.sweep,
        folds=resampling.folds or settings.folds,
        repeats=resampling.repeats or settings.repeats,
        target=settings.target or plan.data.summary.target,
    ).recorded()
    paths = (key for key in ("data", "test", "validate", "labels") if is_file_path(decided[key]))
    return decided | {key: str(Path(decided[key]).resolve()) for key in paths}


def _validated(study: Study) -> Study:
    validation, more = validate(study.model, study.plan.whole.dataset)
    record = replace(study.record, validation=validation, notes=study.record.notes + more)
    return replace(study, record=record)
