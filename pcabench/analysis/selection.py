"""Choosing a setting by its score, and correcting that score for the choice."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcabench.analysis.scoring import HeldOut
from pcabench.arrays import Bools, Floats, Ints

DRAWS = 1000
_TIE = 1e-12
_CELLS_PER_BATCH = 100_000
_LEAST_DRAWS_PER_BATCH = 25


@dataclass(frozen=True)
class Chooser:
    """Picks the fewest components within a margin of the top score, then the higher score.

    Every criterion has this form: `best` has no margin, and a label-free rule narrows `eligible`.
    """

    ks: Ints
    eligible: Bools
    margins: Floats
    """The margin that applies when each setting is the top one."""

    def pick(self, scores: Floats) -> Ints:
        """The chosen setting for each row of `scores`."""
        scores = np.where(self.eligible, scores, -np.inf)
        top = self._simplest_within(scores, 0.0)
        return self._simplest_within(scores, self.margins[top][:, None])

    def _simplest_within(self, scores: Floats, margin: Floats | float) -> Ints:
        close = scores >= scores.max(axis=1, keepdims=True) - margin - _TIE
        ks = np.where(close, self.ks, np.inf)
        finalists = np.where(ks == ks.min(axis=1, keepdims=True), scores, -np.inf)
        return np.asarray(
            np.argmax(finalists >= finalists.max(axis=1, keepdims=True) - _TIE, axis=1)
        )


@dataclass(frozen=True)
class Redraws:
    """For each bootstrap draw: the setting that it chose, and its score on the rows left out."""

    picks: Ints
    scores: Floats


def redraw_choices(
    held_out: HeldOut, correct: Bools, choosers: list[Chooser], seed: int
) -> list[Redraws]:
    """Bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018) for each chooser.

    With a single held-out unit no draw leaves anything out, and the results are empty.
    """
    rows = len(np.unique(held_out.rows))
    # Each repeat holds every row out once, and a row's repeats are drawn together.
    slots = np.argsort(held_out.rows, kind="stable").reshape(rows, -1).T
    repeats = [correct[:, each].T.astype(np.float64) for each in slots]
    averaged = np.mean(repeats, axis=0)
    classes = held_out.truth[slots[0]] if held_out.balanced else None

    picks: list[list[Ints]] = [[] for _ in choosers]
    scores: list[list[Floats]] = [[] for _ in choosers]
    for drawn in _bootstrap_counts(held_out.units[slots[0]], seed):
        inside = _mean_scores(drawn, averaged, classes)
        outside = _mean_scores((drawn == 0).astype(np.float64), averaged, classes)
        # Rows inside and outside a draw trained each other's models, so they share some luck, and
        # averaging the repeats sharpens it. Choosing on one repeat halves that bias on noise.
        on_one_repeat = inside.copy()
        for number, repeat in enumerate(repeats if len(repeats) > 1 else ()):
            turn = slice(number, None, len(repeats))
            on_one_repeat[turn] = _mean_scores(drawn[turn], repeat, classes)
        for index, chooser in enumerate(choosers):
            picks[index].append(chooser.pick(inside))
            scores[index].append(outside[np.arange(len(drawn)), chooser.pick(on_one_repeat)])
    return [
        Redraws(np.concatenate(picked), np.concatenate(scored).clip(0, 1))
        for picked, scored in zip(picks, scores, strict=True)
    ]


def _bootstrap_counts(row_units: Ints, seed: int) -> Iterator[Floats]:
    """Batches of draws x rows: how often each draw took each row's unit."""
    random = np.random.default_rng(seed)
    units = int(row_units.max()) + 1
    batch = max(_LEAST_DRAWS_PER_BATCH, _CELLS_PER_BATCH // len(row_units))
    for start in range(0, DRAWS, batch):
        taken = random.integers(units, size=(min(batch, DRAWS - start), units))
        counts = np.array([np.bincount(draw, minlength=units) for draw in taken], dtype=np.float64)
        yield counts[(counts == 0).any(axis=1)].take(row_units, axis=1)


def _mean_scores(counts: Floats, row_scores: Floats, classes: Ints | None) -> Floats:
    """Each draw's score for each setting; with `classes`, balanced over them all."""
    if classes is not None and len(counts):
        totals = np.array([np.bincount(classes, draw) for draw in counts])
        # A draw that misses a small class would look too good, so all of its rows stand in.
        totals = totals[:, classes]
        counts = np.where(
            totals > 0, counts / np.maximum(totals, 1), 1 / np.bincount(classes)[classes]
        )
    return np.asarray(counts @ row_scores / counts.sum(axis=1, keepdims=True))
