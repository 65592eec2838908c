"""The search stage: every row of the space is scored on the same splits, and one is chosen."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from pcabench.messages import InputError, Note, counted, listed, printable
from pcabench.models.base import known_warnings_silenced
from pcabench.pca.basis import Basis, decomposed
from pcabench.pca.fitted import FittedPCA, fit_bases
from pcabench.pca.rules import kaiser_line
from pcabench.pca.scatter import Pass, Scatter
from pcabench.schema.dataset import Dataset
from pcabench.schema.sampling import Population
from pcabench.search.evidence import Evidence, with_evidence
from pcabench.search.execution import Executor, evaluate
from pcabench.search.resampling import Resampling
from pcabench.search.results import Candidate, CVResults
from pcabench.search.selection import Selection, eligible, select
from pcabench.search.space import SearchSpace
from pcabench.search.tasks import Fold, Workload, fit_folds, folds_without_pca
from pcabench.steps.base import Refusal
from pcabench.steps.columns import Impute
from pcabench.steps.recipe import parse_recipe
from pcabench.tables.blocks import BlockFile, Part
from pcabench.threads import Mapper

# About ten seconds of libsvm, in fits times training rows squared.
_LONG_RUN = 3e8
MOST_DESCRIBED = 256
"""Where no PCA is chosen, scores and loadings are given for all components, up to this many."""


@dataclass(frozen=True)
class Search:
    """What was tried, and what was chosen."""

    space: SearchSpace
    bases: dict[str, Basis]
    pcas: dict[str, FittedPCA]
    """Both by scaling, and of all training rows."""
    selection: Selection | None
    """None without a target: a rule then chooses."""
    scaling: str
    k: int
    notes: list[Note]
    fold_bases: dict[bytes, Basis] = field(default_factory=dict)
    """Some of the chosen scaling's, by the bytes of their training rows."""


def run_search(
    dataset: Dataset, space: SearchSpace, resampling: Resampling, executor: Executor
) -> Search:
    """Decompose once for each recipe and split, score every k as a slice of that, and choose."""
    settings, pool = space.settings, executor.pool
    executor.observer.stage("Decomposing")
    bases, pcas, notes = fit_bases(dataset, space.recipes, settings, space.most_components, pool)
    pcas, about_evidence = with_evidence(Evidence(dataset, resampling, space, pool), bases, pcas)
    top = max(pca.rank for pca in pcas.values())
    widths = {name: space.widest(pca, resampling.slow_rows, top) for name, pca in pcas.items()}
    wants_all = any(model.is_least_squares for model in space.models.values())
    folds = fit_folds(dataset, resampling, bases, widths, pool, wants_all=wants_all)
    space, about_ks = space.with_ks(pcas, folds, len(dataset.feature_names))
    bases, notes = {name: bases[name] for name in space.ks}, notes + about_ks + about_evidence
    errors = {name: _test_errors(folds[name], ks) for name, ks in space.ks.items()}
    pcas = {name: pcas[name].swept(bases[name], errors[name], 0) for name in space.ks}
    if space.metric is None:
        ks = space.fixed_ks or {}
        name = "column" if "column" in ks else next(iter(ks))
        message = f"No score can choose a scaling. Took {name}; --scaling picks another."
        notes += [Note("scaling-assumed", message)] if len(ks) > 1 else []
        return Search(space, bases, pcas, None, name, ks[name], notes)

    assert dataset.targets is not None
    candidates = space.candidates(pcas, resampling.slow_rows)
    for name in {each.scaling for each in candidates} - space.ks.keys():
        recipe = parse_recipe(name, impute=dataset.has_missing)
        recipe = recipe.along(dataset.schema)
        folds[name] = folds_without_pca(dataset, resampling, recipe)
    models = space.models | {model.name: model for _, model in space.rivals}
    margins = space.metric.response == "margins"
    workload = Workload(dataset.features, dataset.targets, resampling, folds, models, margins)
    table, about_fits = _table_of_results(candidates, workload, space, executor)
    notes += [*about_fits, *_check_convergence(table, space)]
    selection, more = _selected(table, space, pcas, dataset, resampling.slow_rows)
    name = selection.chosen.scaling
    k = selection.chosen.k or min(pcas[name].rank, MOST_DESCRIBED)
    pcas[name] = pcas[name].swept(bases[name], errors[name], k)
    fitted = zip(resampling.splits, folds[name], strict=True)
    kept = {split.train.tobytes(): fold.basis for split, fold in fitted if fold.basis}
    return Search(space, bases, pcas, selection, name, k, notes + more, kept)


def _selected(
    table: CVResults, space: SearchSpace, pcas: dict[str, FittedPCA], dataset: Dataset, rows: int
) -> tuple[Selection, list[Note]]:
    """The choice, with the score at each rule's k. Slow models trained on so many `rows`."""
    selection, notes = select(table, space), []
    chosen, classes = selection.chosen, len(dataset.class_names)
    rule_ks, own = pcas[chosen.scaling].rule_ks, table.where(scaling=chosen.scaling)
    tops = (own.where(role="swept") + own.where(role="rule")).best_by("k")
    outside = listed(map(str, sorted({*rule_ks.values()}.difference(space.ks[chosen.scaling]))))
    if outside and not space.scores_every_rule(rows):
        message = f"The rules' k = {outside} lie outside --sweep, and are not scored: fits are slow"
        notes.append(Note("sweep-capped", f"{message} at this size. Add them to --sweep."))
    # A record has no dataset, so it names the held-out rows by their numbers in the file.
    held_out = replace(table.held_out, rows=dataset.row_numbers[table.held_out.rows])
    selection = replace(
        selection,
        cv=CVResults(list(selection.cv), held_out, table.scoring),
        picks=selection.picks | {rule: tops[k] for rule, k in rule_ks.items() if k in tops},
        confusion=held_out.confusion(chosen.predictions, classes).tolist() if classes else None,
        r2=None if classes else held_out.r2(chosen.predictions),
    )
    return selection, notes


def _test_errors(folds: list[Fold], ks: list[int]) -> dict[int, float | None]:
    """For each k, the error of rebuilding the held-out rows, if there are any."""
    means = np.mean([fold.test_errors[: ks[-1]] for fold in folds], axis=0) if folds else None
    return {k: None if means is None else float(means[k - 1]) for k in ks}


def _table_of_results(
    candidates: list[Candidate], workload: Workload, space: SearchSpace, executor: Executor
) -> tuple[CVResults, list[Note]]:
    assert space.metric is not None
    resampling, slow_rows, notes = workload.resampling, workload.resampling.slow_rows, []
    executor.observer.stage("Fitting")
    work = len(resampling.splits) * len(candidates) * max(slow_rows, 500) ** 2
    lacks_native = (space.settings.solver, executor.solver) == ("auto", "sklearn")
    if lacks_native and "svc" in space.models and work > _LONG_RUN:
        executor.observer.status(
            "This run uses scikit-learn's SVC. For a much faster solver, install a C++ compiler, "
            "and then pcabench again."
        )
    # A user's own estimator would repeat its warning for each of hundreds of fits.
    with warnings.catch_warnings(record=True, action="always") as caught, known_warnings_silenced():
        table = evaluate(candidates, workload, space.metric, executor)
    if caught:
        text = printable(min(" ".join(str(each.message).split()) for each in caught)[:200])
        notes.append(Note("estimator-warning", f"A model warned: {text}", "warning"))

    rows = max(len(split.train) for split in resampling.splits)
    models = workload.models.values()
    slow = (each.words for each in models if each.is_slow or resampling.is_sample_for_all)
    if slow_rows < rows and (sampled := listed(slow)):
        kind = "stratified sample" if space.metric.task == "classify" else "sample"
        message = (
            f"Trained {sampled} on a {kind} of {slow_rows:,} of the {rows:,} training rows; "
            "PCA used them all. --max-train-rows 0 trains on every row."
        )
        notes.append(Note("sampled", message))
    return table, notes


def _check_convergence(table: CVResults, space: SearchSpace) -> list[Note]:
    """A note on the swept fits that failed, or an error if none that could be chosen is left."""
    cv = table.among([each for each in table if each.is_of_sweep])
    if not (failed := cv.where(converged=False)):
        return []
    grid = [each.params for each in failed]
    helps = {
        "--whiten": failed.where(has_k=True, whiten=False),
        "--scaling column": not cv.where(scaling="column"),
        "--kernel rbf": any(params.get("kernel", "rbf") != "rbf" for params in grid),
        "--gamma scale": any(not isinstance(params.get("gamma", ""), str) for params in grid),
        "a lower --C": any("C" in params for params in grid),
    }
    fixes = [fix for fix in helps if helps[fix]] or ["another --model"]
    advice = f"Try {listed(fixes, joiner='or')}."
    if not eligible(cv, space.fixed_ks).any():
        raise InputError(f"The fit did not converge for any setting that could be chosen. {advice}")
    message = (
        f"The fit did not converge for {counted(len(failed), 'setting')} under the scaling "
        f"{listed(failed.split_by('scaling'))}. Those are marked, and never chosen."
    )
    # Among several models, some always fail on the scalings that do not suit them.
    if len(space.models) > 1:
        return [Note("not-converged", message, routine=True)]
    return [Note("not-converged", f"{message} {advice}", "warning")]


def on_all_rows(
    dataset: Dataset, population: Population, search: Search, mapper: Mapper
) -> tuple[Basis, Search]:
    """The chosen basis of all rows, and the search with its eigenvalues. The rules keep their k."""
    sampled, found = search.bases[search.scaling].imputing(dataset), search.pcas[search.scaling]
    recipe, learned = sampled.recipe.recipe, list[str]()
    try:
        if isinstance(population.table, BlockFile):
            plan = Pass.of(sampled.recipe, dataset.training[:: dataset.train_rows // 2000 + 1])
            parts = mapper(partial(_scatter, population, plan), population.table.parts)
            basis = plan.basis(sum(parts, Scatter()), sampled.pca.rank)
            fits = zip(recipe.steps, plan.early.states, strict=False)
            learned = [step.name for step, state in fits if state and step.name != Impute.name]
        else:
            fitted, scaled = recipe.fit_transform(population.features(population.table))
            basis = decomposed(fitted, scaled, sampled.pca.rank)
    except Refusal as refusal:
        problem = f"--scaling {recipe.name} cannot apply to a row outside the sample"
        raise InputError(f"{problem}: {refusal}") from None
    pca = basis.pca
    growth = kaiser_line(pca, 1) / kaiser_line(sampled.pca, 1)
    exact = replace(
        found,
        eigenvalues=pca.eigenvalues.tolist(),
        remaining_variance=pca.remainder,
        criteria={rule: k and min(k, pca.rank) for rule, k in found.criteria.items()},
        kaiser_line=found.kaiser_line * growth,
        parallel_line=found.parallel_line if pca.rank == found.rank else None,
    ).swept(basis, {each.k: each.test_mse for each in found.reconstruction}, search.k)
    message = (
        f"Under the scaling {recipe.name}, the eigenvalues and components are those of all "
        f"{pca.rows:,} usable rows. All else is from the sample"
        + (f", and so is what {listed(learned)} learned." if learned else ".")
    )
    pcas, notes = search.pcas | {search.scaling: exact}, [*search.notes, Note("sampled", message)]
    return basis, replace(search, pcas=pcas, notes=notes)


def _scatter(population: Population, plan: Pass, part: Part) -> Scatter:
    return plan.scatter(map(population.features, part.blocks()))
