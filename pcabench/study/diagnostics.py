"""What a user should know of the rows, of the fits and of the choice, as notes."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pcabench.arrays import extremes, is_sparse, varies
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.models import MODELS
from pcabench.pca.basis import Basis
from pcabench.pca.fitted import FittedPCA
from pcabench.schema.dataset import Dataset
from pcabench.search.metrics import fairer_metric
from pcabench.search.resampling import Resampling
from pcabench.search.results import CVResults
from pcabench.search.selection import Selection, eligible
from pcabench.settings.experiment import Experiment
from pcabench.settings.spec import flag
from pcabench.settings.study import (
    DEFAULT_C,
    DEFAULT_NEIGHBORS,
    DEFAULT_SCALINGS,
    HIDDEN_CELLS,
    LEAVE_ONE_OUT,
    NEIGHBOURS,
)
from pcabench.steps.columns import Impute
from pcabench.steps.recipe import NO_STEPS, Recipe
from pcabench.study.space import SearchSpace

_DOMINANT_SHARE = 0.9
_LEAST_GROUPS = 5
_SWAYED_LESS = "; if they are right, --metric mae is swayed less"
# What C, neighbors and gamma become when they are not given.
_DECIDED = (DEFAULT_C,), (DEFAULT_NEIGHBORS,), ("auto",), ("scale",)
_LEAST_ROWS_FOR_ONE_TO_STAND_OUT = 20


def check_input(dataset: Dataset, space: SearchSpace) -> list[Note]:
    """Whatever can be said, or refused, before any work."""
    numbers, shown = dataset.row_numbers[: dataset.train_rows], space.settings.show_sample
    if shown is not None and shown not in numbers:
        reason = "that row was left out for a missing cell"
        reason += ", or by --where or --exclude" if dataset.filters else ""
        if shown > numbers[-1]:
            reason = f"the last usable row is {numbers[-1]:,}"
        raise InputError(f"--show-sample {shown}: {reason}. Choose another.")
    notes = [*_unused_options(space), *_constant_columns(dataset)]
    unweighted = [each.words for each in space.models.values() if not each.weighs_classes]
    if space.settings.class_weight and unweighted:
        message = f"--class-weight had no effect on {listed(unweighted)}."
        notes.append(Note("option-unused", message))
    notes += [note for recipe in space.recipes.values() for note in _flat_rows(recipe, dataset)]
    if any(step.stretches for recipe in space.recipes.values() for step in recipe.steps):
        names = dataset.feature_names
        runs = listed(
            f"{quoted(names[a])} to {quoted(names[b - 1])}" for a, b in dataset.schema.stretches
        )
        message = f"The spectral steps take only the columns {runs}, and no window spans a gap."
        notes.append(Note("stretches", message))
    if dataset.is_sparse:
        message = (
            f"The table stays sparse, so only the first {space.most_components:,} components are "
            "computed (see --sweep), and rules that need the whole spectrum are skipped."
        )
        if space.models:
            message += " So are PLS, the sweep without PCA, and the search for a feature that "
            message += "gives the target away."
        if made := [n for n, each in space.recipes.items() if each.sparse_steps < len(each.steps)]:
            message += f" Only {listed(made)} makes it dense, and gets every component."
        notes.append(Note("sparse", message))
    if dataset.has_curves and tuple(space.recipes) == DEFAULT_SCALINGS:
        message = "The column names form an axis. If the rows are spectra, try --scaling spectra."
        notes.append(Note("try-spectra", message))
    return notes


def _unused_options(space: SearchSpace) -> Iterator[Note]:
    taken = {option for model in space.models.values() for option in model.options}
    taken |= {"class_weight", "neighbors"} if space.criterion == NEIGHBOURS else {"class_weight"}
    idle = [
        flag(option)
        for option in dict.fromkeys(option for model in MODELS for option in model.options)
        if option not in taken
        and getattr(space.settings, option) not in (getattr(Experiment, option), *_DECIDED)
    ]
    if idle and space.models and not space.settings.auto:
        message = f"{listed(idle)} had no effect, as no model of --model takes it."
        yield Note("option-unused", message)


def _constant_columns(dataset: Dataset) -> list[Note]:
    varying = varies(extremes(dataset.training))
    if not varying.any():
        raise InputError(
            f"Every feature of {dataset.inputs[0].name} is constant, so PCA has no variance to "
            "find. Check the file, and --features or --ignore."
        )
    names = [quoted(dataset.feature_names[at]) for at in np.flatnonzero(~varying)]
    message = f"{counted(len(names), 'constant column')}, kept but of no use: {listed(names)}."
    return [Note("constant-columns", message)] if names else []


def _flat_rows(recipe: Recipe, dataset: Dataset) -> Iterator[Note]:
    features = dataset.features
    step = next((each for each in recipe.steps if not isinstance(each, Impute)), None)
    if step is None or (is_sparse(features) and not step.takes_sparse):
        return
    if features.shape[1] < 2 or (found := step.flat_rows(features)) is None:
        return
    if flat := [row for row in np.flatnonzero(found) if not np.isnan(features[row].sum())]:
        first = dataset.row_numbers[flat[0]]
        yield Note("zero-rows", f"Rows {step.flattening}: {len(flat):,}, first data row {first:,}.")


def singular_cells(pca: FittedPCA, basis: Basis, criterion: str) -> Iterator[Note]:
    if pca.held_out and pca.rank < min(basis.pca.varying_columns, basis.pca.rows - 1):
        message = (
            "Some columns follow exactly from others, as after row scaling or encoding, so the "
            "last components give their hidden cells away."
        )
        yield Note("cells-given-away", message, routine=criterion != HIDDEN_CELLS)


def dominant_column(unscaled: Basis | None, dataset: Dataset, chosen: str) -> Iterator[Note]:
    """A warning only where the unscaled PCA is the chosen one."""
    if unscaled is None or unscaled.pca.varying_columns < 2:
        return
    shares = np.square(unscaled.pca.components[0])
    if shares.max() > _DOMINANT_SHARE and unscaled.pca.cumulative_variance()[0] > 0.5:
        message = (
            f"Unscaled, column {quoted(dataset.feature_names[int(shares.argmax())])} makes up "
            "nearly all of the first component, only because its numbers spread widest. "
            "--scaling column evens that out."
        )
        yield Note("dominant-column", message, "warning" if chosen == NO_STEPS else "note")


def sampling_notes(dataset: Dataset, space: SearchSpace, resampling: Resampling) -> Iterator[Note]:
    slow = [model.words for model in space.models.values() if model.is_slow]
    has_classes = dataset.task == "classify"
    has_rivals = space.settings.baselines and not space.settings.auto
    if space.models and has_rivals and resampling.is_sample_for_all:
        slow.append("the second opinion")
    elif has_rivals and has_classes:
        slow.append("the second opinion's SVC")
    rows = max((len(split.train) for split in resampling.splits), default=0)
    if slow and resampling.slow_rows < rows:
        message = (
            f"Trained {listed(slow)} on a {'stratified ' if has_classes else ''}sample of "
            f"{resampling.slow_rows:,} of the {rows:,} training rows; PCA used them all. "
            "--max-train-rows 0 trains on every row."
        )
        yield Note("subsampled", message)


def check_fits(cv: CVResults, space: SearchSpace) -> list[Note]:
    """Refuses a sweep in which nothing that could be chosen converged."""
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
    if space.settings.auto:
        return [Note("not-converged", message, routine=True)]
    return [Note("not-converged", f"{message} {advice}", "warning")]


def selection_notes(selection: Selection, space: SearchSpace) -> Iterator[Note]:
    if "C" in selection.best.params and not space.settings.auto:
        yield from _unstable_ranking(selection.with_pca(model=selection.best.model))
    if not selection.beats_guessing:
        metric, guessing = selection.metric, selection.cv.scoring.guessing_score
        message = f"No setting with PCA clearly beats always guessing {metric.guess_words}"
        yield Note("no-better-than-guessing", f"{message} ({metric.show(guessing)}).", "warning")
    if selection.comparisons:
        message = "The settings were picked on the rows that test them, so p-values are approximate"
        yield Note("approximate-p", f"{message}.")


def _unstable_ranking(cv: CVResults) -> Iterator[Note]:
    tops = {
        value: {
            name: float(f"{cv.metric.mean_loss(best.score):.11g}")
            for name, best in part.best_by("scaling").items()
        }
        for value, part in cv.split_by("C").items()
    }
    if any(
        one[a] != one[b] and other[a] != other[b] and (one[a] < one[b]) != (other[a] < other[b])
        for one, other in combinations(tops.values(), 2)
        for a, b in combinations(one.keys() & other.keys(), 2)
    ):
        orders = "; ".join(
            f"at C = {value:g}, {', '.join(sorted(top, key=top.__getitem__))}"
            for value, top in tops.items()
        )
        message = f"The ranking of the scalings depends on C. Best first: {orders}."
        yield Note("ranking-depends-on-C", message, "warning")


def choice_notes(selection: Selection, dataset: Dataset, resampling: Resampling) -> Iterator[Note]:
    held_out = selection.cv.held_out
    if dataset.task == "classify":
        yield from _missed_classes(selection, dataset, resampling)
        if held_out.pooled and resampling.folds != LEAVE_ONE_OUT:
            message = "The folds differ much in size or in classes, so scores pool all held-out"
            yield Note("pooled-scores", f"{message} rows.")
    else:
        yield from _dominant_row(selection, dataset)
    if held_out.grouped and (groups := int(held_out.units.max()) + 1) < _LEAST_GROUPS:
        message = (
            f"Only {counted(groups, 'group')} could be held out, which is too few to judge a score "
            "or a difference by. Add groups, or give --group a finer column."
        )
        yield Note("few-groups", message, "warning")


def _missed_classes(selection: Selection, dataset: Dataset, plan: Resampling) -> Iterator[Note]:
    assert dataset.labels is not None
    confusion = np.array(selection.confusion)
    sizes = np.bincount(dataset.labels[: dataset.train_rows], minlength=len(confusion))
    missed = (np.diag(confusion) == 0) & (confusion.sum(axis=1) >= 2) & (sizes >= 3)
    caveats = {note.effect.caveat for note in (*dataset.notes, *plan.notes)}
    # Classes that nothing could learn have warnings of their own.
    if missed.any() and "untrained-class" not in caveats:
        names = listed((quoted(dataset.class_names[at]) for at in np.flatnonzero(missed)), 4, "or")
        fairer = fairer_metric(len(confusion))
        fix = f"If that matters, give --metric {fairer}, which weighs all classes alike"
        if "other-task" in caveats:
            fix = "If the target is a measurement, give --task regress"
        elif selection.metric.balanced:
            fix = "It may need more rows, or features that set it apart"
        message = f"The choice never finds the class {names}. {fix}."
        yield Note("class-never-found", message, "warning")


def _dominant_row(selection: Selection, dataset: Dataset) -> Iterator[Note]:
    cv = selection.cv
    totals = np.bincount(cv.held_out.rows, cv.losses(selection.chosen))
    worst, has_rows = totals.argmax(), cv.scoring.held_out_rows >= _LEAST_ROWS_FOR_ONE_TO_STAND_OUT
    if has_rows and totals[worst] > totals.sum() / 2:
        name = f" {quoted(dataset.ids[worst])}" if dataset.ids and dataset.ids[worst] else ""
        message = (
            f"Row {dataset.row_numbers[worst]:,}{name}"
            f"{' of the test file' if dataset.test_rows else ''} alone makes "
            f"{totals[worst] / totals.sum():.0%} of the loss. Check its target and its features "
            f"for a typo{'' if cv.metric.name == 'mae' else _SWAYED_LESS}."
        )
        yield Note("dominant-row", message, "warning")
