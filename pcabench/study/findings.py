"""What the verdict says, as data: each claim, its evidence and its advice, in order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pcabench.messages import EFFECTS, Caveat
from pcabench.models import models_for
from pcabench.models.base import Model, flags_for
from pcabench.search.inference import Comparison
from pcabench.search.metrics import METRICS
from pcabench.search.results import Candidate
from pcabench.search.selection import SecondOpinion, Selection
from pcabench.settings.study import SCORE_CRITERIA
from pcabench.study.record import Record

MOST_FINDINGS = 8
# A sweep that reaches this k is wide enough to stand for doing without PCA.
_AMPLE_SWEEP = 32


@dataclass(frozen=True, eq=False)
class Finding:
    """One claim of the verdict."""

    claim: str
    rank: float = 0
    """Where there are too many findings, the highest ranks go."""
    test: Comparison | None = None
    """How sure it is. One side is the choice, and the other what the claim is about."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    advice: str = ""
    """The flags to try."""
    overrules: bool = False
    """What it names is so far ahead that the choice is no advice."""
    is_tolerated: bool = False
    """What it names is really better, but by less than the tolerance."""


def findings(record: Record) -> list[Finding]:
    k, selection = record.pca.criteria.get(record.choice.criterion), record.selection
    rule = [] if k is None else [Finding("rule", 1, facts={"k": k})]
    if selection is None:
        ks = [k for k in record.pca.criteria.values() if k is not None]
        found = [*rule, Finding("variance-kept")]
        if len(set(ks)) > 1:
            found.append(Finding("rules-differ", facts={"ks": (min(ks), max(ks))}))
        return found

    caveats = {note.effect.caveat for note in record.notes}
    warned = {note.code for note in record.notes if note.level == "warning"}
    doubts = [effect.doubt for code, effect in EFFECTS.items() if effect.doubt and code in warned]
    is_fixed = record.choice.criterion not in SCORE_CRITERIA
    opinions = list(_opinions(record, selection))
    leads = sorted((each for each in opinions if each.advice), key=lambda each: not each.overrules)
    is_advice = selection.choice_beats_guessing and not any(each.overrules for each in leads)
    is_advice &= not (is_fixed or doubts or caveats & {"few-groups", "one-row"})
    found = [
        *_guessing(selection, caveats),
        *rule,
        Finding("use" if is_advice else "with"),
        *(Finding("expect-at-best", facts={"doubt": doubt}) for doubt in doubts[:1]),
        *leads,
        *(_more_components(selection) if is_fixed else []),
        *_against_best(selection, record.choice.criterion),
        *(each for each in opinions if not each.advice),
        *(_rankings(selection, caveats, is_fixed) if selection.beats_guessing else []),
        *([] if doubts else [_expectation(record, selection, caveats)]),
    ]
    could_vary = len(record.scalings) > 1 or not (is_fixed or len(record.pca.reconstruction) == 1)
    found += [Finding("stability", 7)] if selection.stability and could_vary else []
    kept = sorted(found, key=lambda each: each.rank)[:MOST_FINDINGS]
    shown = [each for each in found if each in kept]
    first_to_advise = {each.advice: each for each in reversed(shown) if each in leads}.values()
    return [replace(f, advice="") if f in leads and f not in first_to_advise else f for f in shown]


def _guessing(selection: Selection, caveats: set[Caveat | None]) -> list[Finding]:
    claim = "choice-may-guess" if selection.beats_guessing else "sweep-may-guess"
    claim = "groups-may-guess" if "few-groups" in caveats else claim
    return [] if selection.choice_beats_guessing else [Finding(claim)]


def _more_components(selection: Selection) -> list[Finding]:
    """What one more component, and all of them, would score: the cost of obeying a rule."""
    curve, k = selection.curve(selection.chosen.scaling), selection.chosen.k or 0
    larger = [each for at, each in curve.items() if at > k and each.converged]
    ends = list(dict.fromkeys(larger[:1] + larger[-1:]))
    return [Finding("more-components", 5, facts={"candidates": ends})] if ends else []


def _against_best(selection: Selection, criterion: str) -> list[Finding]:
    if (test := selection.comparison(selection.chosen, selection.best)) is None:
        return [Finding("none-better", 6)] if len(selection.with_pca()) > 1 else []
    if test.verdict != "worse":
        return [Finding("best", 3, test)]
    if selection.is_negligible(test) and criterion in SCORE_CRITERIA:
        return [Finding("best", 1, test), Finding("tolerated", 1, advice=_best_k_flag(criterion))]
    return [Finding("best-is-better", 1, test, advice=_best_k_flag(criterion))]


def _best_k_flag(criterion: str) -> str:
    return "--criterion best" + (" in place of --components" if criterion == "components" else "")


def _rankings(selection: Selection, caveats: set[Caveat | None], is_fixed: bool) -> list[Finding]:
    found, opinion = [], selection.second_opinion
    option = _regulariser(selection, selection.best) if "ranking" in caveats else ""
    for by, rank in (("model", 1), ("scaling", 2)):
        ranking = selection.ranking(by)
        # The choice may come from a side that loses at its best k, by needing fewer components.
        at_best_k = is_fixed or getattr(selection.chosen, by) in ranking.worse
        facts = {"ranking": ranking, "at_best_k": at_best_k, "depends_on": option}
        found += [Finding(f"{by}s", rank, facts=facts)] if ranking.level[1:] + ranking.worse else []
    other = opinion.other_whitening if opinion else None
    if other and (test := selection.strongest("whitening")):
        agrees = set(other.worse) == set(ranking.worse)
        claim, place = ("whitening-agrees", 4) if agrees else ("whitening-differs", 2.5)
        found.append(Finding(claim, place, test, {"ranking": other}))
    return found


def _regulariser(selection: Selection, candidate: Candidate) -> str:
    return models_for(selection.metric.task).get(candidate.model, Model).regulariser


def _expectation(record: Record, selection: Selection, caveats: set[Caveat | None]) -> Finding:
    if "untrained-class" in caveats:
        return Finding("expect-or-more")
    if "few-groups" in caveats or selection.interval[1] >= 1e300:
        units = "groups" if "few-groups" in caveats else "rows"
        return Finding("expect-unsure", facts={"units": units})
    if "one-row" in caveats:
        return Finding("expect-from-one-row")
    if "missed-class" not in caveats:
        return Finding("expect")
    counts = selection.confusion or []
    sizes = {at: sum(row) for at, row in enumerate(counts) if sum(row) and not row[at]}
    missed = [record.data.class_names[at] for at in sorted(sizes, key=lambda at: -sizes[at])]
    fairer = next(name for name, metric in METRICS.items() if metric.balanced)
    advice = "" if selection.metric.balanced else f"--metric {fairer}"
    advice = "--task regress" if "other-task" in caveats else advice
    return Finding("expect-missed-class", facts={"classes": missed}, advice=advice)


def _opinions(record: Record, selection: Selection) -> Iterator[Finding]:
    """On doing without PCA, on other models, and on whitening."""
    if (opinion := selection.second_opinion) is None:
        pair = selection.chosen, selection.without_pca(scaling=record.choice.scaling)
        models = {(each.model, each.params.get(_regulariser(selection, each))) for each in pair}
        test, facts = selection.comparison(*pair), {"is_other_model": len(models) > 1}
        yield Finding("same-model-without-pca" if test else "same-model-failed", 1, test, facts)
        return
    plain, other = selection.strongest("without-pca"), selection.strongest("on-components")
    yield (on_pca := _effect_of_pca(record, selection, opinion))
    own = selection.strongest("without-pca", needs_k=True)
    if own and not (own is plain and on_pca.advice):
        is_ahead = selection.metric.sign * own.difference > 0 and own.verdict != "equivalent"
        claim = "own-components-may-be-better" if is_ahead else "own-components-no-better"
        claim = "own-components-better" if own.verdict == "better" else claim
        yield replace(_on_rival(claim, own, record, selection), facts={"is_said": own is plain})
    if other and _is_worth_a_try(other, selection):
        yield _on_rival("other-model", other, record, selection)
    elif other and len(selection.models) == 1:
        usual = next(iter(models_for(selection.metric.task).values()))
        yield Finding("no-other-model", 4, facts={"option": usual.regulariser})
    if (switched := selection.strongest("whitening")) and switched.verdict == "better":
        # Its gain may come from its k alone, which another finding offers with as good a score.
        beaten = selection.comparison(selection.chosen, selection.best)
        offered = [beaten.b.score] if beaten and beaten.verdict == "worse" else []
        offered += [plain.a.score] if plain and plain.verdict == "better" else []
        if all(selection.metric.sign * (score - switched.a.score) < -1e-12 for score in offered):
            yield _on_rival("other-whitening", switched, record, selection)


def _effect_of_pca(record: Record, selection: Selection, opinion: SecondOpinion) -> Finding:
    plain, other = selection.strongest("without-pca"), selection.strongest("on-components")
    if plain is None:
        return Finding("pca-untested", 1)
    sign, effect = selection.metric.sign, str(opinion.pca)
    if effect == "unclear" and _is_worth_a_try(plain, selection):
        if other and sign * (other.a.score - plain.a.score) > 0:
            # The gain is the model's, and the finding on that model advises it.
            return Finding("pca-unclear", 1, plain)
        effect = "no-gain"
    elif not selection.beats_guessing and plain.verdict != "better":
        effect = "unclear"
    elif effect == "unclear" and sign * plain.difference < 0 and not selection.is_negligible(plain):
        effect = "may-help"
    return _on_rival(f"pca-{effect}", plain, record, selection)


def _is_worth_a_try(test: Comparison, selection: Selection) -> bool:
    """Really better, or ahead by more than both the tolerance and the choice's standard error."""
    sign, guessing = selection.metric.sign, selection.cv.scoring.guessing_score
    is_ahead = sign * test.difference > (test.b.standard_error or 0)
    is_ahead &= sign * (test.a.score - guessing) > 0 and not selection.is_negligible(test)
    return test.verdict == "better" or is_ahead


def _on_rival(claim: str, test: Comparison, record: Record, selection: Selection) -> Finding:
    is_real, leads = test.verdict == "better", _is_worth_a_try(test, selection)
    is_far = leads and abs(test.difference) > 2 * (test.b.standard_error or 0)
    advice = _advice(test.a, record, selection) if leads else ""
    overrules = (is_real or is_far) and not selection.is_negligible(test)
    rank = 0 if is_real or test.a.role == "without-pca" else 2
    is_tolerated = is_real and selection.is_negligible(test)
    return Finding(claim, rank, test, advice=advice, overrules=overrules, is_tolerated=is_tolerated)


def _advice(rival: Candidate, record: Record, selection: Selection) -> str:
    """The flags that would put the rival among the swept candidates."""
    chosen, criterion = selection.chosen, record.choice.criterion
    model = models_for(selection.metric.task).get(rival.model)
    if model and model.elsewhere:
        return f"scikit-learn's {model.elsewhere.format(k=rival.k)}"
    flags = [f"--model {rival.model}"] if rival.model != chosen.model else []
    flags += [] if rival.scaling in record.scalings else [f"--scaling {rival.scaling}"]
    flags += flags_for(rival.params, record.settings)
    if rival.whiten != chosen.whiten and (model is None or model.minds_whitening):
        flags.append("--whiten" if rival.whiten else "--no-whiten")
    # All components are only a rotation of the columns, so they stand for no PCA.
    pca = record.scalings.get(rival.scaling, record.pca)
    rank, top = len(pca.eigenvalues), pca.reconstruction[-1].k
    if rival.k is None and not flags:
        return f"--scaling {rival.scaling} --components {rank}"
    # A wide table's folds have a lower rank than it has, so there half of the rank counts as all.
    everything = rank if rank < record.data.rows / 2 else rank / 2
    if rival.k is None and top < min(everything, _AMPLE_SWEEP):
        flags.append(f"--sweep 1-{rank}")
    if not flags or (rival.k != chosen.k and criterion not in SCORE_CRITERIA):
        flags.append(_best_k_flag(criterion))
    return " ".join(flags)
