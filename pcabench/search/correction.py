"""The score to expect on new data, corrected for having been chosen, and its interval."""

from collections.abc import Iterator

import numpy as np
import scipy

from pcabench.arrays import Cells, Floats, Ints
from pcabench.search.held_out import HeldOut
from pcabench.search.inference import ALPHA, Interval, wilson
from pcabench.search.results import Candidate, Chooser, CVResults

DRAWS = 1000
# A pair that AUC ranks may have one row inside a draw and one outside, and the folds trained each
# other's models. On noise, that leaves this much again of the luck that the draws take off.
_LUCK_LEFT_IN_AUC = 0.25
# Five blocks seldom include the worst kind, so their spread is too small. This gives about 95%.
_BLOCK_ALLOWANCE = 1.3
_CELLS_PER_BATCH = 100_000
_LEAST_DRAWS_PER_BATCH = 25
# A sample that lacks the rare large errors also understates their spread. With this factor on its
# standard error, and this floor on the gamma's shape, a log-normal target gets 95% coverage.
_TAIL_ALLOWANCE, _LEAST_SHAPE = 1.75, 3.0


def for_next_block(cv: CVResults, chosen: Candidate, usual: Interval) -> Interval:
    """The interval for one more block in time, which strays from the mean that `usual` is for."""
    held_out, metric = cv.held_out, cv.metric
    swept = cv.where(role="swept", converged=True)
    losses = np.array([cv.losses(each) for each in (chosen, *swept)])
    own, *others = metric.score(held_out.split_losses(losses)).std(axis=1, ddof=1)
    # The choice may have been steady by luck, so it counts as no steadier than most.
    reach = scipy.special.stdtrit(held_out.splits - 1, 1 - ALPHA / 2) * max(own, np.median(others))
    reach *= _BLOCK_ALLOWANCE
    low, high = np.clip([usual[0] - reach, usual[1] + reach], *metric.bounds)
    return float(low), float(high)


def interval_of_one(held_out: HeldOut, losses: Floats) -> Interval:
    """The interval on one split that did not pick the candidate, so a plain bootstrap will do."""
    classes = held_out.truth if held_out.metric.balanced else None
    counts = _bootstrap_counts(held_out.units, 0)
    redrawn = np.concatenate([_mean_losses(_balanced(each, classes), losses) for each in counts])
    return bias_corrected(held_out, losses, redrawn, was_picked=False)[1]


def bias_corrected(
    held_out: HeldOut, losses: Floats, redrawn: Floats, *, was_picked: bool
) -> tuple[float, Interval]:
    """The score on new data, from a candidate's `losses` and each bootstrap draw's mean loss."""
    metric, own = held_out.metric, float(held_out.mean_loss(losses))
    if not len(redrawn):
        # One held-out unit says nothing about the spread. JSON has no infinity.
        return float(metric.score(own)), (metric.bounds[0], min(metric.bounds[1], 1e300))
    mean_loss = float(redrawn.mean()) if was_picked else own
    if metric.response == "margins" and held_out.splits > 1:
        mean_loss += _LUCK_LEFT_IN_AUC * max(mean_loss - own, 0)
    expected = float(metric.score(mean_loss))
    units = len(held_out.rows) if held_out.serial else held_out.effective_units
    drawn = np.quantile(metric.score(redrawn), [ALPHA / 2, 1 - ALPHA / 2])
    if metric.is_share:
        # Near 100% every draw agrees and the bootstrap's interval collapses. Wilson's does not.
        plain = wilson(round(expected * units), units)
    else:
        # No bootstrap can draw the large errors that a sample lacks, so add a gamma bound.
        error = _TAIL_ALLOWANCE * held_out.clustered_error(losses)
        shape = max((own / error) ** 2 if error else 1e12, _LEAST_SHAPE)
        highest = mean_loss * shape / scipy.special.gammaincinv(shape, ALPHA / 2)
        plain = expected, float(metric.score(highest))
    return expected, (float(min(drawn[0], plain[0])), float(max(drawn[1], plain[1])))


def bootstrap_choices(
    held_out: HeldOut, losses: Floats, choosers: list[Chooser], seed: int, guess: Cells
) -> tuple[list[Ints], list[Floats], Floats]:
    """Bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018) for each chooser.

    Gives each draw's pick, its loss on the rows left out, and there the loss of the `guess`. A
    single unit gives no draws.
    """
    # A row's repeats are drawn together. As in the score, it weighs by how often it is held out.
    positions, is_held = held_out.by_repeat
    weights = is_held.sum(axis=0) / is_held.sum(axis=0).min()
    repeats = [losses[:, each].T for each in positions]
    averaged = np.mean(repeats, axis=0, where=is_held[..., None])
    classes = held_out.truth[positions[0]] if held_out.metric.balanced else None

    picks: list[list[Ints]] = [[] for _ in choosers]
    left_out: list[list[Floats]] = [[] for _ in choosers]
    guessing, guessed = held_out.losses(guess)[positions[0]], []
    by_candidate = np.ascontiguousarray(averaged.T)
    for drawn in _bootstrap_counts(held_out.units[positions[0]], seed):
        counts, rest = (_balanced(each * weights, classes) for each in (drawn, drawn == 0))
        inside = _mean_losses(counts, averaged)
        guessed.append(_mean_losses(rest, guessing))
        # Rows inside and outside a draw trained each other's models, so they share some luck, and
        # averaging the repeats sharpens it. Choosing on one repeat halves that bias on noise.
        on_one_repeat = inside.copy()
        for number, repeat in enumerate(repeats if len(repeats) > 1 else ()):
            turn = slice(number, None, len(repeats))
            on_one_repeat[turn] = _mean_losses(counts[turn], repeat)
        for index, chooser in enumerate(choosers):
            picks[index].append(chooser.pick(inside))
            own = by_candidate[chooser.pick(on_one_repeat) if repeats[1:] else picks[index][-1]]
            left_out[index].append(np.vecdot(rest, own) / rest.sum(axis=1))
    return [*map(np.concatenate, picks)], [*map(np.concatenate, left_out)], np.concatenate(guessed)


def _bootstrap_counts(row_units: Ints, seed: int) -> Iterator[Floats]:
    """Batches of draws x rows: how often each draw took each row's unit."""
    random = np.random.default_rng(seed)
    units = int(row_units.max()) + 1
    batch = max(_LEAST_DRAWS_PER_BATCH, _CELLS_PER_BATCH // len(row_units))
    for start in range(0, DRAWS, batch):
        taken = random.integers(units, size=(min(batch, DRAWS - start), units))
        counts = np.array([np.bincount(draw, minlength=units) for draw in taken], dtype=np.float64)
        yield counts[(counts == 0).any(axis=1)].take(row_units, axis=1)


def _balanced(counts: Floats, classes: Ints | None) -> Floats:
    """Draws x rows, where with `classes` each class weighs the same."""
    if classes is None or not len(counts):
        return counts
    totals = np.array([np.bincount(classes, draw) for draw in counts])[:, classes]
    # A draw that misses a small class would look too good, so all of its rows stand in.
    return np.where(totals > 0, counts / np.maximum(totals, 1), 1 / np.bincount(classes)[classes])


def _mean_losses(counts: Floats, row_losses: Floats) -> Floats:
    """Each draw's mean loss, for one candidate or for a column of each."""
    return np.asarray(((counts @ row_losses).T / counts.sum(axis=1)).T)
