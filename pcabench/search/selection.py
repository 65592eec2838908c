"""Chooses a candidate from the table of results, and tests it against the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from pcabench.arrays import Bools, Floats, Ints
from pcabench.models import models_for
from pcabench.models.base import Model
from pcabench.search.correction import bias_corrected, bootstrap_choices, for_next_block
from pcabench.search.inference import ALPHA, Comparison, Interval, compare, mcnemar_p
from pcabench.search.metrics import Metric
from pcabench.search.results import Candidate, Chooser, CVResults, Role
from pcabench.search.space import SearchSpace

_LEAST_UNITS_TO_PAIR = 10

PcaEffect = Literal["helps", "costs-nothing", "unclear", "hurts", "model-matters", "untested"]


@dataclass(frozen=True)
class Stability:
    """The range of the chosen k in 90% of resamples, and how often each scaling and k wins."""

    k: tuple[int, int]
    scalings: dict[str, float]
    ks: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Ranking:
    """The top one with those that cannot be told from it, and those that are really worse."""

    level: list[str]
    worse: list[str]


@dataclass(frozen=True)
class SecondOpinion:
    """What PCA does to the score."""

    pca: PcaEffect
    other_whitening: Ranking | None = None
    """Only in stored results: how the scalings rank with whitening switched over."""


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
    block_scores: list[float] | None = None
    """Of the choice on each block, where the splits follow time."""
    confusion: list[list[int]] | None = None
    """True by predicted class, summed over the repeats."""

    @property
    def metric(self) -> Metric:
        return self.cv.metric

    @cached_property
    def swept(self) -> CVResults:
        """The sweep's models, with PCA and without."""
        return self.cv.where(is_of_sweep=True)

    @cached_property
    def plain(self) -> CVResults:
        """The rows without PCA. A k among them counts the model's own components."""
        return self.swept.where(has_k=False) + self.cv.where(role="without-pca")

    @cached_property
    def models(self) -> list[str]:
        return list(self.swept.split_by("model"))

    @property
    def rivals(self) -> list[Comparison]:
        """Each candidate of the second opinion, against the choice."""
        return [each for each in self.comparisons if not each.a.is_of_sweep]

    @property
    def swept_tests(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.a.is_of_sweep]

    @property
    def choosable(self) -> CVResults:
        return self.cv.where(role="swept")

    def built_in(self, name: str) -> Model | None:
        """The model of this name. None for a user's own, which has no parameters, by any name."""
        model, tried = models_for(self.metric.task).get(name), self.cv.where(model=name)
        needs_params = model and model.required_options
        return None if needs_params and not any(each.params for each in tried) else model

    def with_pca(self, **values: Any) -> CVResults:
        return self.choosable.where(has_k=True, **values)

    def without_pca(self, **values: Any) -> Candidate | None:
        """The sweep's top model without PCA. A sparse table has none."""
        tried = self.swept.where(has_k=False, **values)
        return tried.top() if tried else None

    def curve(self, scaling: str) -> dict[int, Candidate]:
        """Each swept k, ascending, with its top candidate."""
        return {k: part.top() for k, part in self.with_pca(scaling=scaling).split_by("k").items()}

    def comparison(self, a: Candidate, b: Candidate) -> Comparison | None:
        return next((each for each in self.swept_tests if (each.a, each.b) == (a, b)), None)

    @property
    def against_pca(self) -> Comparison | None:
        """A choice without PCA, against the best that PCA can do."""
        top = None if self.chosen.k else self.with_pca().best()
        return self.comparison(self.chosen, top) if top else None

    def is_negligible(self, comparison: Comparison) -> bool:
        return abs(comparison.difference) <= self.negligible * (1 + 1e-9)

    def strongest(self, role: Role) -> Comparison | None:
        """The best of the rivals that are really better, or else of all. The first wins a tie."""
        rivals = [each for each in self.rivals if each.a.role == role and each.a.converged]
        return max(rivals, key=self.strength, default=None)

    def strength(self, rival: Comparison) -> tuple[bool, float]:
        """A key that ranks rivals: those that are really better first, then by score."""
        return rival.verdict == "better", float(f"{self.metric.sign * rival.a.score:.11g}")

    def ranking(self, by: str) -> Ranking:
        """How each scaling, or each model, at its best stands to the best candidate."""
        tops, leader = self.choosable.best_by(by), getattr(self.best, by)
        beaten = [c.a for c in self.swept_tests if c.b == self.best and c.verdict == "worse"]
        sign = self.metric.sign
        others = sorted(tops.keys() - {leader}, key=lambda name: (-sign * tops[name].score, name))
        worse = [name for name in others if tops[name] in beaten]
        return Ranking([leader, *(name for name in others if name not in worse)], worse)


def eligible(cv: CVResults, fixed_ks: Mapping[str, int] | None = None) -> Bools:
    """Which rows may be chosen. `fixed_ks` gives each scaling's only k, if a rule dictates it."""
    is_allowed = [fixed_ks is None or fixed_ks.get(c.scaling) == c.k for c in cv]
    return np.asarray((cv.column("role") == "swept") & cv.column("converged") & is_allowed)


def select(table: CVResults, space: SearchSpace) -> Selection:
    """The choice from the table, tested against the yardsticks. Some row must be eligible."""
    cv = table.where(is_of_sweep=True)
    settings, tolerance = space.settings, space.settings.tolerance or 0
    held_out, metric, losses = cv.held_out, cv.metric, np.array([cv.losses(each) for each in cv])
    (factor, slack), usable = metric.allowance(tolerance), eligible(cv)
    tiers = np.array([space.models[each.model].complexity for each in cv], float)
    chooser = partial(cv.chooser, tiers=tiers * settings.defaults.chooses_model)
    choosers = {
        "accuracy": chooser(usable, slack, factor),
        "best": chooser(usable),
        "one-se": chooser(usable, np.array([held_out.standard_error(each) for each in losses])),
    }
    # At a k that is given, the model is still the simplest that will do.
    reach = (slack, factor) if settings.defaults.chooses_model else (0, 1)
    asked = choosers.get(space.criterion) or chooser(eligible(cv, space.fixed_ks), *reach)
    both = [asked, choosers["best"]]
    chosen, best = map(cv.pick, both)

    guess = np.full(len(held_out.truth), metric.guess(held_out.truth, held_out.truth))
    picks, left_out, of_guess = bootstrap_choices(held_out, losses, both, settings.seed, guess)

    def judged(candidate: Candidate, by: Chooser, redrawn: Floats) -> tuple[float, Interval, bool]:
        """Its corrected score, the interval, and whether it beats guessing."""
        own = cv.losses(candidate)
        score, ends = bias_corrected(held_out, own, redrawn, was_picked=by.eligible.sum() > 1)
        gains = held_out.losses(guess) - own
        return score, ends, _beats_guessing(cv, ends, of_guess - redrawn, gains)

    corrected, interval, choice_beats = judged(chosen, asked, left_out[0])
    _, _, best_beats = judged(best, choosers["best"], left_out[1])
    negligible = metric.negligible(tolerance, best.score)
    # Where nothing beats guessing, a leader is only the luckiest of the sweep.
    picked_from = 1 if best_beats or choice_beats else len(cv)
    pairs, rivals = _pairs(cv, chosen, best), _rivals(table, chosen) if settings.baselines else []
    tests = compare(held_out, pairs, negligible, picked_from)
    if against := [(each, chosen) for each in rivals]:
        # These allow for the sweep's comparisons too, which keep their verdicts.
        unlike = replace(held_out, across_models=True)
        tests += compare(unlike, pairs + against, negligible, picked_from)[len(pairs) :]
    found = Selection(
        cv=cv + table.among(rivals),
        chosen=chosen,
        best=best,
        picks={name: cv.pick(own) for name, own in choosers.items()},
        negligible=negligible,
        corrected_score=corrected,
        interval=for_next_block(cv, chosen, interval) if held_out.serial else interval,
        stability=_stability(cv, picks[0], space.ranks) if len(picks[0]) else None,
        beats_guessing=best_beats or choice_beats,
        choice_beats_guessing=choice_beats,
        comparisons=tests,
        block_scores=held_out.split_scores(chosen.predictions) if held_out.serial else None,
    )
    opinion = SecondOpinion(_effect_of_pca(found)) if settings.baselines else None
    return replace(found, second_opinion=opinion)


def _beats_guessing(cv: CVResults, interval: Interval, drawn: Floats, gains: Floats) -> bool:
    """By the interval, or by the gains over guessing: of each draw's left-out rows, or each row."""
    held_out, guessing = cv.held_out, cv.scoring.guessing_score
    if len(drawn) and drawn.mean() > 0 and held_out.effective_units >= _LEAST_UNITS_TO_PAIR:
        # A few large values make both errors unsure together, which pairing takes out.
        if not cv.metric.is_share and np.quantile(drawn, ALPHA) > 0:
            return True
        # In a quiet spell guessing is right too, so only the runs in which the two differ count.
        runs = held_out.unit_totals(gains)[0]
        wins, defeats = int(np.sum(runs > 0)), int(np.sum(runs < 0))
        if held_out.serial and wins > defeats and mcnemar_p(wins, defeats) < 2 * ALPHA:
            return True
    return interval[0] > guessing + 1e-12 if cv.metric.higher_is_better else interval[1] < guessing


def _rivals(table: CVResults, chosen: Candidate) -> list[Candidate]:
    """The rivals without components, and under its scaling those with as few as the choice."""
    plain = [
        each
        for each in table.where(role="without-pca")
        if each.k is None or (each.scaling == chosen.scaling and each.k <= (chosen.k or 0))
    ]
    if chosen.k and (top := table.where(is_of_sweep=True, k=None).best()):
        plain.append(replace(top, role="without-pca"))
    alike = table.where(role="on-components", scaling=chosen.scaling, k=chosen.k)
    return [*dict.fromkeys(plain), *alike]


def _effect_of_pca(selection: Selection) -> PcaEffect:
    sign, negligible = selection.metric.sign, selection.negligible
    if not selection.chosen.k and (test := selection.against_pca):
        return "hurts" if test.verdict == "better" else "unclear"
    if (plain := selection.strongest("without-pca")) is None:
        return "untested"
    if plain.verdict == "worse":
        return "helps"
    if plain.verdict == "better":
        other = selection.strongest("on-components")
        is_matched = other and sign * (plain.a.score - other.a.score) <= negligible
        return "model-matters" if is_matched and sign * plain.difference > negligible else "hurts"
    largest_gain = max(sign * end for end in plain.adjusted_interval or plain.interval)
    return "costs-nothing" if largest_gain <= negligible else "unclear"


def _pairs(cv: CVResults, chosen: Candidate, best: Candidate) -> list[tuple[Candidate, Candidate]]:
    # Across the line between PCA and none.
    other = cv.where(k=None, scaling=chosen.scaling) if chosen.k else cv.where(has_k=True)
    swept = cv.where(role="swept")
    tops = [*swept.best_by("scaling").values(), *swept.best_by("model").values()]
    wanted = [(chosen, best), (chosen, other.best()), *((top, best) for top in tops)]
    return [(a, b) for a, b in dict.fromkeys(wanted) if b is not None and a != b]


def _stability(cv: CVResults, picks: Ints, ranks: Mapping[str, int]) -> Stability:
    ks = np.array([each.k or ranks[each.scaling] for each in cv])[picks]
    names = cv.column("scaling")[picks]
    return Stability(
        (int(np.quantile(ks, 0.05, method="lower")), int(np.quantile(ks, 0.95, method="higher"))),
        {name: float(np.mean(names == name)) for name in cv.split_by("scaling")},
        {str(k): float(np.mean(ks == k)) for k in np.unique(ks)},
    )
