"""What qualifies the choice and its score, as notes."""

from collections.abc import Iterator

import numpy as np

from pcabench.messages import Caveat, Note, counted, listed, quoted
from pcabench.pca.basis import Basis
from pcabench.pca.fitted import FittedPCA
from pcabench.schema.dataset import Dataset
from pcabench.search.metrics import fairer_metric
from pcabench.search.selection import Selection
from pcabench.settings.study import HIDDEN_CELLS
from pcabench.steps.recipe import NO_STEPS

_DOMINANT_SHARE = 0.9
_SWAYED_LESS = "; if they are right, --metric mae is swayed less"
_LEAST_GROUPS, _LEAST_ROWS = 5, 20


def singular_cells(pca: FittedPCA, basis: Basis, categories: int, criterion: str) -> Iterator[Note]:
    """A note if hidden cells can be worked out exactly from the rest of their row."""
    if pca.held_out and pca.rank < min(basis.pca.varying_columns - categories, basis.pca.rows - 1):
        message = (
            "Some columns follow exactly from others, as after row scaling, so the "
            "last components give their hidden cells away."
        )
        yield Note("cells-given-away", message, routine=criterion != HIDDEN_CELLS)


def dominant_column(unscaled: Basis | None, dataset: Dataset, chosen: str) -> Iterator[Note]:
    """A note if one column makes the unscaled PCA, which is a warning where that is chosen."""
    if unscaled is None or unscaled.pca.varying_columns < 2:
        return
    shares = np.square(unscaled.pca.components[0])
    if shares.max() > _DOMINANT_SHARE and unscaled.pca.cumulative_variance()[0] > 0.5:
        message = (
            f"Unscaled, column {quoted(dataset.feature_names[int(shares.argmax())])} makes up "
            "nearly all of the first component, only because its numbers spread widest. "
            "--scaling column evens that out."
        )
        yield Note("dominant-column", message, "warning" if chosen == NO_STEPS else "note", True)


def choice_notes(
    selection: Selection, dataset: Dataset, ids: list[str], earlier: list[Note]
) -> Iterator[Note]:
    """Warnings of a score that means less than it seems to. `earlier` notes may explain it."""
    held_out = selection.cv.held_out
    if not selection.beats_guessing:
        metric, guessing = selection.metric, selection.cv.scoring.guessing_score
        message = f"No setting clearly beats always guessing {metric.guess_words}"
        yield Note("no-better-than-guessing", f"{message} ({metric.show(guessing)}).", "warning")
    if dataset.task == "classify":
        yield from _missed_classes(selection, dataset, {note.caveat for note in earlier})
    else:
        yield from _dominant_row(selection, dataset, ids)
    if held_out.grouped and (groups := int(held_out.units.max()) + 1) < _LEAST_GROUPS:
        message = (
            f"Only {counted(groups, 'group')} could be held out, which is too few to judge a score "
            "or a difference by. Add groups, or give --group a finer column."
        )
        yield Note("few-groups", message, "warning", caveat="few-groups")


def _missed_classes(
    selection: Selection, dataset: Dataset, caveats: set[Caveat | None]
) -> Iterator[Note]:
    assert dataset.labels is not None
    confusion = np.array(selection.confusion)
    sizes = np.bincount(dataset.labels[: dataset.train_rows], minlength=len(confusion))
    missed = (np.diag(confusion) == 0) & (confusion.sum(axis=1) >= 2) & (sizes >= 3)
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
        yield Note("class-never-found", message, "warning", caveat="missed-class")


def _dominant_row(selection: Selection, dataset: Dataset, ids: list[str]) -> Iterator[Note]:
    cv = selection.cv
    totals = np.bincount(cv.held_out.rows, cv.losses(selection.chosen))
    worst = int(totals.argmax())
    if cv.scoring.held_out_rows >= _LEAST_ROWS and totals[worst] > totals.sum() / 2:
        # A test file's rows come last, and so replace the training rows of the same number.
        named = dict(zip(dataset.row_numbers.tolist(), ids, strict=False)).get(worst)
        name = f" {quoted(named)}" if named else ""
        message = (
            f"Row {worst:,}{name}{' of the test file' if dataset.test_rows else ''} alone makes "
            f"{totals[worst] / totals.sum():.0%} of the loss. Check its target and its features "
            f"for a typo{'' if cv.metric.name == 'mae' else _SWAYED_LESS}."
        )
        yield Note("dominant-row", message, "warning", caveat="one-row")
