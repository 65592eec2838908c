"""Tries the choice against other models, with and without PCA. It never changes the choice."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pcabench.messages import Note
from pcabench.models.base import Model, for_any_spread
from pcabench.models.linear import Lda, SparseRidge
from pcabench.models.svm import Svc
from pcabench.search.inference import compare
from pcabench.search.results import Candidate, CVResults
from pcabench.search.selection import PcaEffect, Ranking, SecondOpinion, Selection
from pcabench.settings.experiment import Experiment

STANDARDISED = "column"
"""The second opinion tries this scaling, whether or not it is swept."""
UNIT_LENGTH = "l2"
"""And this one in its place, for a sparse table."""
_COSTS = (1.0, 10.0, 100.0)
_MOST_ROWS_FOR_SVCS = 20_000


def sparse_rival(task: str) -> dict[str, Model]:
    return {SparseRidge.name: SparseRidge(task)}


def rivals(
    selection: Selection, settings: Experiment, models: Mapping[str, Model], slow_rows: int
) -> list[Candidate]:
    chosen, scalings = selection.chosen, (STANDARDISED, selection.chosen.scaling)
    swept = selection.swept.where(k=None).best()
    sparse = []
    if SparseRidge.name in models:
        weights = {"class_weight": settings.class_weight} if settings.class_weight else {}
        sparse = [Candidate.without_pca(UNIT_LENGTH, SparseRidge.name, weights)]
    if settings.auto:
        # The sweep has tried all the others.
        return [replace(each, role="without-pca") for each in filter(None, [swept, *sparse])]
    if selection.metric.task == "classify":
        gamma = chosen.params.get("gamma", "auto" if chosen.whiten else "scale")
        svcs = Svc().grid(replace(settings, C=_COSTS, gamma=(gamma,)))
        others = [("svc", params) for params in svcs if slow_rows <= _MOST_ROWS_FOR_SVCS]
        others += [("lda", params) for params in Lda().grid(settings)]
        plain = [Candidate.without_pca(name, *other) for name in scalings for other in others]
    else:
        others = [("linear", {})]
        counts = () if "pls" in selection.models else range(1, (chosen.k or 0) + 1)
        plain = [Candidate.without_pca(name, "ridge", {}) for name in scalings]
        plain += [Candidate(chosen.scaling, k, "pls", {}, whiten=False) for k in counts]
    plain += filter(None, [swept])
    found = [replace(each, role="without-pca") for each in sparse or plain]
    for model, params in others:
        other = replace(chosen, model=model, params=dict(params), role="on-components")
        other = replace(other, whiten=bool(settings.whiten))
        # What the sweep has tried has been judged already.
        found += [] if other in selection.swept else [other]
    tops = selection.with_pca().best_by("scaling").values()
    if any(models[top.model].minds_whitening for top in tops):
        found += [
            replace(top, params=for_any_spread(top.params), whiten=not top.whiten, role="whitening")
            for top in tops
            if not models[top.model].finds_components
        ]
    return list(dict.fromkeys(found))


def skipped_rivals(selection: Selection, slow_rows: int) -> Iterator[Note]:
    if selection.metric.task == "classify" and slow_rows > _MOST_ROWS_FOR_SVCS:
        message = f"The second opinion skips other SVCs, as {slow_rows:,} rows make them slow."
        yield Note("baselines-skipped", f"{message} Lower --max-train-rows to get them.")


def with_rivals(selection: Selection, rivals: CVResults) -> Selection:
    # Where nothing beats guessing, the choice is only the luckiest of the sweep.
    picked_from = 1 if selection.beats_guessing else len(selection.swept)
    # These allow for the sweep's comparisons too, which keep their verdicts.
    earlier = [(each.a, each.b) for each in selection.swept_tests]
    pairs = earlier + [(each, selection.chosen) for each in rivals]
    tested = compare(rivals.held_out, pairs, selection.negligible, picked_from)[len(earlier) :]
    return replace(selection, cv=selection.cv + rivals, comparisons=selection.comparisons + tested)


def with_second_opinion(selection: Selection, rivals: CVResults) -> Selection:
    wider = with_rivals(selection, rivals)
    ranking = _other_whitening(selection, rivals)
    return replace(wider, second_opinion=SecondOpinion(_effect_of_pca(wider), ranking))


def _effect_of_pca(selection: Selection) -> PcaEffect:
    sign, negligible = selection.metric.sign, selection.negligible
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


def _other_whitening(selection: Selection, cv: CVResults) -> Ranking | None:
    switched = cv.where(role="whitening").best_by("scaling")
    # A tie goes to the choice's scaling.
    names = dict.fromkeys(each.scaling for each in (selection.chosen, *cv))
    if len(tops := [switched[name] for name in names if name in switched]) < 2:
        return None
    leader, *others = sorted(tops, key=lambda top: float(cv.held_out.mean_loss(cv.losses(top))))
    tested = compare(cv.held_out, [(each, leader) for each in others], selection.negligible)
    level = [each.a.scaling for each in tested if each.verdict != "worse"]
    worse = [each.a.scaling for each in tested if each.verdict == "worse"]
    return Ranking([leader.scaling, *level], worse)
