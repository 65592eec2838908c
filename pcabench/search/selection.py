"""Chooses a candidate, corrects its score for having been chosen, and tests it against others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy

from pcabench.arrays import Bools, Floats, Ints
from pcabench.search.held_out import HeldOut
from pcabench.search.inference import ALPHA, Comparison, Interval, compare, wilson
from pcabench.search.metrics import Metric
from pcabench.search.results import Candidate, Chooser, CVResults, Role

PcaEffect = Literal["helps", "costs-nothing", "unclear", "hurts", "model-matters", "untested"]

DRAWS = 1000
_CELLS_PER_BATCH = 100_000
_LEAST_DRAWS_PER_BATCH = 25
# A sample that lacks the rare large errors also understates their spread. With this factor on its
# standard error, and this floor on the gamma's shape, a log-normal target gets 95% coverage.
_TAIL_ALLOWANCE, _LEAST_SHAPE = 1.75, 3.0


@dataclass(frozen=True)
class Stability:
    """The range that holds the chosen k in 90% of resamples, and how often each scaling wins."""

    k: tuple[int, int]
    scalings: dict[str, float]


@dataclass(frozen=True)
class Ranking:
    """The top one with those that cannot be told from it, and those that are really worse."""

    level: list[str]
    worse: list[str]


@dataclass(frozen=True)
class SecondOpinion:
    """What PCA does to the score, and how the scalings rank with whitening switched over."""

    pca: PcaEffect
    other_whitening: Ranking | None


@dataclass(frozen=True)
class Selection:
    """The choice from a table of results, and the evidence for it."""

    cv: CVResults
    chosen: Candidate
    best: Candidate
    picks: dict[str, Candidate]
    """By criterion, where what it would take has a score."""
    negligible: float
    """The tolerance, in the score's unit."""
    corrected_score: float
    interval: Interval
    stability: Stability | None
    beats_guessing: bool
    """Whether any swept candidate clearly does."""
    choice_beats_guessing: bool
    comparisons: list[Comparison]
    second_opinion: SecondOpinion | None = None
    r2: float | None = None
    confusion: list[list[int]] | None = None
    """True by predicted class, summed over the repeats."""

    @property
    def metric(self) -> Metric:
        return self.cv.metric

    @cached_property
    def swept(self) -> CVResults:
        """With PCA and without."""
        return self.cv.where(role="swept")

    @cached_property
    def plain(self) -> CVResults:
        """Those without PCA. A k among them counts the model's own components."""
        return self.swept.where(k=None) + self.cv.where(role="without-pca")

    @cached_property
    def models(self) -> list[str]:
        return list(self.swept.split_by("model"))

    @property
    def rivals(self) -> list[Comparison]:
        """Each candidate of the second opinion, against the choice."""
        return [each for each in self.comparisons if each.a.role != "swept"]

    @property
    def swept_tests(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.a.role == "swept"]

    def with_pca(self, **values: Any) -> CVResults:
        return self.swept.where(has_k=True, **values)

    def without_pca(self, **values: Any) -> Candidate | None:
        """A sparse table has none."""
        tried = self.swept.where(k=None, **values)
        return tried.top() if tried else None

    def curve(self, scaling: str) -> dict[int, Candidate]:
        """Each swept k, ascending, with its top candidate."""
        return {k: part.top() for k, part in self.with_pca(scaling=scaling).split_by("k").items()}

    def comparison(self, a: Candidate, b: Candidate) -> Comparison | None:
        return next((each for each in self.swept_tests if (each.a, each.b) == (a, b)), None)

    def is_negligible(self, comparison: Comparison) -> bool:
        return abs(comparison.difference) <= self.negligible * (1 + 1e-9)

    def strongest(self, role: Role, *, needs_k: bool = False) -> Comparison | None:
        """The best of the rivals that are really better, or else of all. The first wins a tie."""
        rivals = [each for each in self.rivals if each.a.role == role and each.a.converged]
        return max(
            (each for each in rivals if each.a.k or not needs_k),
            key=lambda c: (c.verdict == "better", float(f"{self.metric.sign * c.a.score:.11g}")),
            default=None,
        )

    def ranking(self, by: str) -> Ranking:
        """How each scaling, or each model, at its best stands to the best candidate."""
        tops, leader = self.with_pca().best_by(by), getattr(self.best, by)
        beaten = [c.a for c in self.swept_tests if c.b == self.best and c.verdict == "worse"]
        others = sorted(
            tops.keys() - {leader}, key=lambda n: (-self.metric.sign * tops[n].score, n)
        )
        worse = [name for name in others if tops[name] in beaten]
        return Ranking([leader, *(name for name in others if name not in worse)], worse)


def eligible(cv: CVResults, fixed_ks: Mapping[str, int] | None = None) -> Bools:
    """`fixed_ks` gives each scaling's only k, where no score may choose it."""
    is_allowed = [c.k and (fixed_ks is None or fixed_ks.get(c.scaling) == c.k) for c in cv]
    return np.asarray(np.array(is_allowed, bool) & cv.column("converged"))


def select(
    cv: CVResults, criterion: str, fixed_ks: Mapping[str, int] | None, tolerance: float, seed: int
) -> Selection:
    """Some candidate must be eligible."""
    held_out, metric, losses = cv.held_out, cv.metric, np.array([cv.losses(each) for each in cv])
    (factor, slack), usable = metric.allowance(tolerance), eligible(cv)
    choosers = {
        "accuracy": cv.chooser(usable, slack, factor),
        "best": cv.chooser(usable),
        "one-se": cv.chooser(usable, np.array([held_out.standard_error(each) for each in losses])),
    }
    both = [choosers.get(criterion) or cv.chooser(eligible(cv, fixed_ks)), choosers["best"]]
    chosen, best = map(cv.pick, both)

    picks, left_out = bootstrap_choices(held_out, losses, both, seed)
    (corrected, interval), (_, best_interval) = (
        bias_corrected(held_out, cv.losses(each), redrawn, was_picked=chooser.eligible.sum() > 1)
        for each, chooser, redrawn in zip((chosen, best), both, left_out, strict=True)
    )
    guessing = cv.scoring.guessing_score
    choice_beats, best_beats = (
        low > guessing + 1e-12 if metric.higher_is_better else high < guessing
        for low, high in (interval, best_interval)
    )
    negligible = metric.negligible(tolerance, best.score)
    # Where nothing beats guessing, a leader is only the luckiest of the sweep.
    picked_from = 1 if best_beats or choice_beats else len(cv)
    return Selection(
        cv=cv,
        chosen=chosen,
        best=best,
        picks={name: cv.pick(chooser) for name, chooser in choosers.items()},
        negligible=negligible,
        corrected_score=corrected,
        interval=_for_next_block(cv, chosen, interval) if held_out.serial else interval,
        stability=_stability(cv, picks[0]) if len(picks[0]) else None,
        beats_guessing=best_beats or choice_beats,
        choice_beats_guessing=choice_beats,
        comparisons=compare(held_out, _pairs(cv, chosen, best), negligible, picked_from),
    )


def _for_next_block(cv: CVResults, chosen: Candidate, usual: Interval) -> Interval:
    """The usual interval is of the mean, and under drift each block strays from that too."""
    held_out, metric = cv.held_out, cv.metric
    losses = np.array([cv.losses(each) for each in (chosen, *cv.where(has_k=True, converged=True))])
    own, *others = metric.score(held_out.split_losses(losses)).std(axis=1, ddof=1)
    # The choice may have been steady by luck, so it counts as no steadier than most.
    reach = scipy.special.stdtrit(held_out.splits - 1, 1 - ALPHA / 2) * max(own, np.median(others))
    low, high = np.clip([usual[0] - reach, usual[1] + reach], *metric.bounds)
    return float(low), float(high)


def interval_of_one(held_out: HeldOut, losses: Floats) -> Interval:
    """For one split and a candidate that was not picked on it, so a plain bootstrap will do."""
    classes = held_out.truth if held_out.metric.balanced else None
    draws = (
        _mean_losses(each, losses[:, None], classes)
        for each in _bootstrap_counts(held_out.units, 0)
    )
    redrawn = np.concatenate(list(draws))[:, 0]
    return bias_corrected(held_out, losses, redrawn, was_picked=False)[1]


def _pairs(cv: CVResults, chosen: Candidate, best: Candidate) -> list[tuple[Candidate, Candidate]]:
    plain, with_pca = cv.where(k=None, scaling=chosen.scaling).best(), cv.where(has_k=True)
    tops = [*with_pca.best_by("scaling").values(), *with_pca.best_by("model").values()]
    wanted = [(chosen, best), (chosen, plain), *((top, best) for top in tops)]
    return [(a, b) for a, b in dict.fromkeys(wanted) if b is not None and a != b]


def _stability(cv: CVResults, picks: Ints) -> Stability:
    ks, names = cv.column("k")[picks].astype(int), cv.column("scaling")[picks]
    return Stability(
        (int(np.quantile(ks, 0.05, method="lower")), int(np.quantile(ks, 0.95, method="higher"))),
        {name: float(np.mean(names == name)) for name in cv.split_by("scaling")},
    )


def bias_corrected(
    held_out: HeldOut, losses: Floats, redrawn: Floats, *, was_picked: bool
) -> tuple[float, Interval]:
    """The score on new data, from a candidate's `losses` and each bootstrap draw's mean loss."""
    metric, own = held_out.metric, float(held_out.mean_loss(losses))
    if not len(redrawn):
        # One held-out unit says nothing about the spread. JSON has no infinity.
        return float(metric.score(own)), (metric.bounds[0], min(metric.bounds[1], 1e300))
    mean_loss = float(redrawn.mean()) if was_picked else own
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
    held_out: HeldOut, losses: Floats, choosers: list[Chooser], seed: int
) -> tuple[list[Ints], list[Floats]]:
    """Bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018) for each chooser.

    Gives each draw's pick, and its loss on the rows left out. A single unit gives no draws.
    """
    # A row's repeats are drawn together. As in the score, it weighs by how often it is held out.
    slots, is_held = held_out.by_repeat
    weights = is_held.sum(axis=0) / is_held.sum(axis=0).min()
    repeats = [losses[:, each].T for each in slots]
    averaged = np.mean(repeats, axis=0, where=is_held[..., None])
    classes = held_out.truth[slots[0]] if held_out.metric.balanced else None

    picks: list[list[Ints]] = [[] for _ in choosers]
    left_out: list[list[Floats]] = [[] for _ in choosers]
    for drawn in _bootstrap_counts(held_out.units[slots[0]], seed):
        drawn *= weights
        inside = _mean_losses(drawn, averaged, classes)
        outside = _mean_losses((drawn == 0) * weights, averaged, classes)
        # Rows inside and outside a draw trained each other's models, so they share some luck, and
        # averaging the repeats sharpens it. Choosing on one repeat halves that bias on noise.
        on_one_repeat = inside.copy()
        for number, repeat in enumerate(repeats if len(repeats) > 1 else ()):
            turn = slice(number, None, len(repeats))
            on_one_repeat[turn] = _mean_losses(drawn[turn], repeat, classes)
        for index, chooser in enumerate(choosers):
            picks[index].append(chooser.pick(inside))
            left_out[index].append(outside[np.arange(len(drawn)), chooser.pick(on_one_repeat)])
    return list(map(np.concatenate, picks)), list(map(np.concatenate, left_out))


def _bootstrap_counts(row_units: Ints, seed: int) -> Iterator[Floats]:
    """Batches of draws x rows: how often each draw took each row's unit."""
    random = np.random.default_rng(seed)
    units = int(row_units.max()) + 1
    batch = max(_LEAST_DRAWS_PER_BATCH, _CELLS_PER_BATCH // len(row_units))
    for start in range(0, DRAWS, batch):
        taken = random.integers(units, size=(min(batch, DRAWS - start), units))
        counts = np.array([np.bincount(draw, minlength=units) for draw in taken], dtype=np.float64)
        yield counts[(counts == 0).any(axis=1)].take(row_units, axis=1)


def _mean_losses(counts: Floats, row_losses: Floats, classes: Ints | None) -> Floats:
    """Each draw's mean loss for each candidate; with `classes`, balanced over them all."""
    if classes is not None and len(counts):
        totals = np.array([np.bincount(classes, draw) for draw in counts])
        # A draw that misses a small class would look too good, so all of its rows stand in.
        totals = totals[:, classes]
        stand_ins = 1 / np.bincount(classes)[classes]
        counts = np.where(totals > 0, counts / np.maximum(totals, 1), stand_ins)
    return np.asarray(counts @ row_losses / counts.sum(axis=1, keepdims=True))
