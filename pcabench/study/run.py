"""The whole method, from a Dataset to a Record."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcabench.arrays import Floats
from pcabench.messages import Note, Observer, listed
from pcabench.models import models_for
from pcabench.models.base import LinearRule, Resources
from pcabench.pca.adequacy import judge_adequacy
from pcabench.pca.basis import Basis
from pcabench.pca.fitted import FittedPCA, fit_bases
from pcabench.schema.dataset import Dataset
from pcabench.search.evaluate import Evaluator
from pcabench.search.execution import Executor, map_on_workers, open_executor, versions
from pcabench.search.folds import Fold, fit_folds, folds_without_pca
from pcabench.search.resampling import Resampling, plan_resampling
from pcabench.search.results import CVResults
from pcabench.search.selection import Selection, select
from pcabench.settings.files import is_file_path
from pcabench.steps.recipe import NO_STEPS, parse_recipe
from pcabench.study import diagnostics, second_opinion
from pcabench.study.all_rows import on_all_rows
from pcabench.study.associations import associations
from pcabench.study.components import ChosenBasis
from pcabench.study.examples import describe_curves, describe_sample
from pcabench.study.leaks import find_leaks
from pcabench.study.left_out import left_out_rivals
from pcabench.study.loadings import find_loadings
from pcabench.study.outliers import RowDiagnostics, diagnose_rows, outlier_notes
from pcabench.study.profiles import describe_profiles
from pcabench.study.record import Choice, Record
from pcabench.study.space import SearchSpace
from pcabench.study.unsupervised import with_evidence

# About ten seconds of libsvm, in fits times training rows squared.
_LONG_RUN = 3e8


@dataclass(frozen=True)
class Study:
    """A Record, with what it takes to refit its choice."""

    record: Record
    dataset: Dataset
    space: SearchSpace
    basis: Basis


def run_study(dataset: Dataset, space: SearchSpace, observer: Observer) -> Study:
    settings, models = space.settings, space.models
    notes = dataset.notes + diagnostics.check_input(dataset, space)
    resampling = plan_resampling(dataset, settings, models)
    with open_executor(settings, observer, fits=bool(models)) as executor:
        pool = executor.pool
        # Rows of one run in time are never split, as those of a group are not.
        in_units = replace(dataset, groups=resampling.groups)
        leaks = pool.submit(find_leaks, in_units)
        # PCA once for each recipe, and once more in each split. Every k is a slice of those.
        bases, pcas, about_bases = fit_bases(
            dataset, space.recipes, settings, space.most_components, pool
        )
        suitability = pool.submit(judge_adequacy, dataset.training, bases)
        pcas, about_evidence = with_evidence(dataset, resampling, space, bases, pcas, pool)
        widths = {name: space.widest(pca, resampling.slow_rows) for name, pca in pcas.items()}
        wants_all = any(model.is_least_squares for model in models.values())
        folds = fit_folds(dataset, resampling, bases, widths, pool, wants_all=wants_all)
        space, about_ks = space.with_ks(pcas, folds, len(dataset.feature_names))
        bases, folds = {n: bases[n] for n in space.ks}, {n: folds[n] for n in space.ks}

        if space.metric is None:
            selection, (scaling, k, about_choice) = None, _choose_by_rule(space.fixed_ks or {})
        else:
            selection, about_choice = _search(dataset, space, resampling, pcas, folds, executor)
            scaling, k = selection.chosen.scaling, selection.chosen.k or 0
        if dataset.population:
            observer.stage("Reading every row")
            mapper = partial(map_on_workers, settings, observer)
            bases[scaling], pcas[scaling], note = on_all_rows(
                dataset, bases[scaling], pcas[scaling], mapper
            )
            notes.append(note)
        model = models[selection.chosen.model] if selection else None
        chosen = ChosenBasis(dataset, bases[scaling], k, model)
        rows, outliers, odd_columns = diagnose_rows(
            dataset, resampling, chosen, settings.seed, pool
        )
        is_image = bool(settings.image)
        profiles = pool.submit(describe_profiles, chosen, rows, selection, odd_columns, is_image)
        loadings, about_rotation = find_loadings(chosen, rows, settings.rotate, pool)
        axes = chosen.own_axes()
        kept = min(sum(axes.shares[:k]), 1.0) if axes else pcas[scaling].variance_kept(k)

        blind = _blind_coordinates(chosen, pcas[scaling]) if selection else None
        points = rows.coordinates[:, :k]
        tracked = associations(in_units, points, loadings.score_matrix, blind, settings.seed)
        adequacy, about_adequacy = suitability.result()
        notes += [*leaks.result(), *diagnostics.sampling_notes(dataset, space, resampling)]
        about_bases += diagnostics.dominant_column(bases.get(NO_STEPS), dataset, scaling)
        notes += [*about_adequacy, *about_bases, *resampling.notes, *about_ks, *about_choice]
        notes += [*outlier_notes(outliers, dataset, selection, settings.exclude), *about_evidence]
        notes += diagnostics.singular_cells(pcas[scaling], bases[scaling], space.criterion)
        notes += about_rotation
        record = Record(
            choice=Choice(scaling, k, space.criterion, kept),
            selection=selection,
            data=replace(
                dataset.summary(), all_rows=chosen.pca.pca.rows if dataset.population else None
            ),
            experiment=_decided_settings(dataset, space, resampling),
            versions=dict(versions(executor.solver)),
            notes=list(dict.fromkeys(notes)),
            adequacy=adequacy,
            scalings={
                name: pcas[name].swept(bases[name], ks, [fold.test_errors for fold in folds[name]])
                for name, ks in space.ks.items()
            },
            sample=describe_sample(dataset, settings, bases, scaling, k),
            rows=loadings.turned(rows),
            outliers=outliers,
            curves=describe_curves(dataset, bases[scaling].recipe),
            coefficients=_coefficients(selection, space, chosen.whole, rows),
            own_components=axes,
            associations=tracked,
            loadings=loadings,
            profiles=profiles.result(),
        )
    return Study(record, dataset, space, chosen.whole)


def _choose_by_rule(ks: Mapping[str, int]) -> tuple[str, int, list[Note]]:
    name = "column" if "column" in ks else next(iter(ks))
    message = f"With no score to choose a scaling by, took {name}; --scaling picks another."
    return name, ks[name], [Note("scaling-assumed", message)] if len(ks) > 1 else []


def _search(
    dataset: Dataset,
    space: SearchSpace,
    resampling: Resampling,
    pcas: Mapping[str, FittedPCA],
    folds: dict[str, list[Fold]],
    executor: Executor,
) -> tuple[Selection, list[Note]]:
    """Sweep, choose, get a second opinion, and score the rules. All goes into one table."""
    assert space.metric is not None
    settings, slow_rows, swept = space.settings, resampling.slow_rows, space.swept
    name = second_opinion.UNIT_LENGTH if space.is_sparse else second_opinion.STANDARDISED
    if settings.baselines and (space.is_sparse or not settings.auto) and name not in folds:
        recipe = parse_recipe(name, impute=settings.missing == "impute")
        folds = folds | {name: folds_without_pca(dataset, resampling, recipe)}
    models = models_for(space.metric.task) | space.models
    models |= second_opinion.sparse_rival(space.metric.task) if space.is_sparse else {}
    evaluator = Evaluator(dataset, resampling, folds, models, space.metric, executor)
    executor.observer.stage("Fitting")
    work = len(resampling.splits) * len(swept) * max(slow_rows, 500) ** 2
    lacks_native = (settings.solver, executor.solver) == ("auto", "sklearn")
    if lacks_native and "svc" in space.models and work > _LONG_RUN:
        executor.observer.status(
            "This run uses scikit-learn's SVC. For a much faster solver, install a C++ compiler, "
            "and then pcabench again."
        )

    cv = evaluator.evaluate(swept)
    notes = diagnostics.check_fits(cv, space)
    selection = select(cv, space.criterion, space.fixed_ks, settings.tolerance or 0, settings.seed)
    notes += diagnostics.selection_notes(selection, space)
    if settings.baselines:
        rivals = evaluator.evaluate(second_opinion.rivals(selection, settings, models, slow_rows))
        selection = second_opinion.with_second_opinion(selection, rivals)
        fuller = left_out_rivals(dataset, resampling, space, selection, executor)
        selection = second_opinion.with_rivals(selection, cv.among(fuller))
        notes += () if settings.auto else second_opinion.skipped_rivals(selection, slow_rows)
    selection, unscored = _with_rules(selection, space, pcas, evaluator, slow_rows)
    if evaluator.cache:
        evaluator.cache.report(executor.observer)
    predictions, classes = selection.chosen.predictions, len(dataset.class_names)
    confusion = cv.held_out.confusion(predictions, classes).tolist() if classes else None
    r2 = None if classes else cv.held_out.r2(predictions)
    selection = replace(selection, confusion=confusion, r2=r2)
    notes += [*diagnostics.choice_notes(selection, dataset, resampling), *unscored]
    # A record has no dataset, so it names the held-out rows by their numbers in the file.
    held_out = replace(cv.held_out, rows=dataset.row_numbers[cv.held_out.rows])
    return replace(selection, cv=CVResults(list(selection.cv), held_out, cv.scoring)), notes


def _with_rules(
    selection: Selection,
    space: SearchSpace,
    pcas: Mapping[str, FittedPCA],
    evaluator: Evaluator,
    slow_rows: int,
) -> tuple[Selection, list[Note]]:
    """With the best candidate at each label-free rule's k, under the chosen scaling."""
    name, notes = selection.chosen.scaling, []
    answers = {rule: max(k, 1) for rule, k in pcas[name].criteria.items() if k is not None}
    ks = {k for k in answers.values() if k <= space.ranks[name]}
    if (outside := sorted(ks - set(space.ks[name]))) and not space.scores_every_rule(slow_rows):
        message = (
            f"The rules' k = {listed(map(str, outside))} lie outside --sweep, and are not "
            "scored: fits are slow at this size. Add them to --sweep."
        )
        ks, notes = ks - set(outside), [Note("rules-unscored", message)]
    scored = evaluator.evaluate(space.candidates(name, sorted(ks), "rule"))
    tops = scored.best_by("k")
    picks = selection.picks | {rule: tops[k] for rule, k in answers.items() if k in tops}
    return replace(selection, cv=selection.cv + scored, picks=picks), notes


def _blind_coordinates(chosen: ChosenBasis, pca: FittedPCA) -> Floats:
    """Those of parallel analysis, which never saw the target."""
    return chosen.pca.project(chosen.dataset.training, max(pca.criteria["parallel"] or 0, 1))


def _decided_settings(dataset: Dataset, space: SearchSpace, plan: Resampling) -> dict[str, Any]:
    decided = replace(
        space.settings,
        sweep=space.sweep,
        folds=plan.folds or space.settings.folds,
        repeats=plan.repeats or space.settings.repeats,
        target=space.settings.target or dataset.target,
    ).recorded()
    paths = (key for key in ("data", "test", "validate", "labels") if is_file_path(decided[key]))
    return decided | {key: str(Path(decided[key]).resolve()) for key in paths}


def _coefficients(
    selection: Selection | None, space: SearchSpace, basis: Basis, rows: RowDiagnostics
) -> list[float] | None:
    """Of a linear regression, on the features after the recipe."""
    model = space.models[selection.chosen.model] if selection else None
    if not (selection and rows.values and isinstance(model, LinearRule)):
        return None
    chosen, pca = selection.chosen, basis.first(selection.chosen.k or 0).pca
    spreads = np.sqrt(pca.eigenvalues) if chosen.whiten else 1.0
    cut = rows.in_test_file.count(False)
    points, targets = rows.coordinates[:cut, : pca.rank], np.array(rows.values[:cut])
    state = model.fit(points / spreads, targets, chosen.params, Resources("sklearn", 0))
    slopes = (state["weights"] / spreads)[None] @ pca.components
    return list(basis.recipe.widened(slopes)[0].tolist())
