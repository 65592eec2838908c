"""What the verdict says, as data: each claim, its evidence and its advice, in order."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pcabench import bundled
from pcabench.explain.associations import Association
from pcabench.explain.loadings import MOST_COMPONENTS
from pcabench.messages import Caveat
from pcabench.models import models_for
from pcabench.predict.validation import Validation
from pcabench.search.inference import ALPHA, Comparison
from pcabench.search.metrics import DOMINANT_CLASS, fairer_metric
from pcabench.search.results import Role
from pcabench.search.selection import Selection
from pcabench.settings.study import HIDDEN_CELLS, NEIGHBOURS, SCORE_CRITERIA
from pcabench.study.record import Record

MOST_FINDINGS = 7
DOUBT, DETAIL = -1, math.inf
"""The rank that is shown besides those, and the one that waits for --details."""

_MOST_DRIVEN, _LEAST_R2 = 5, 0.25
_LEAST_ROWS_TO_BE_SURE = 20
_BORDERLINE = 0.2
_RIVALS: tuple[Role, ...] = ("without-pca", "on-components")


@dataclass(frozen=True, eq=False)
class Finding:
    """One claim of the verdict."""

    claim: str
    rank: float = 0
    """Where there are too many findings, the highest ranks become details."""
    test: Comparison | None = None
    """How sure it is. One side is the choice, and the other what the claim is about."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    advice: str = ""
    """The flag to try."""
    overrules: bool = False
    """A rival is so far ahead, or new rows so far behind, that the choice is no advice."""


def findings(record: Record) -> list[Finding]:
    """All that the verdict has to say, in its order. Those of rank DETAIL wait for --details."""
    selection, caveats = record.selection, {note.caveat for note in record.notes}
    found = list(_with_target(record, selection, caveats) if selection else _without_target(record))
    if "few-rows" in caveats:
        can_fill = record.settings.missing != "impute"
        found.insert(0, Finding("few-rows", DOUBT, advice="--missing impute" if can_fill else ""))
    crowded_out = sorted((f for f in found if f.rank >= 0), key=lambda f: f.rank)[MOST_FINDINGS:]
    return [replace(each, rank=DETAIL) if each in crowded_out else each for each in found]


def _without_target(record: Record) -> Iterator[Finding]:
    if record.choice.criterion != NEIGHBOURS:
        yield from _headline(record, "rule-alone", "variance-kept")
    yield from _recall(record)
    yield from _firmness(record, 0.3)
    yield from _hidden_cells(record)
    yield from _tracked(record, 1)
    ks = [k for k in record.pca.criteria.values() if k is not None]
    if len(set(ks)) > 1:
        yield Finding("rules-differ", 2, facts={"least": min(ks), "most": max(ks)})


def _firmness(record: Record, rank: float) -> Iterator[Finding]:
    if (found := record.firmness) is None:
        return
    driven = [(at, rows[0]) for at, rows in enumerate(found.driving_rows[:_MOST_DRIVEN]) if rows]
    for at, row in driven[:1]:
        yield Finding("driven", min(rank, 0.2) if at < 2 else rank, facts={"driven": (at, row)})
    yield Finding("firm" if any(found.firm) else "none-firm", rank, facts={"firmness": found})
    if record.choice.criterion not in SCORE_CRITERIA and len(found.k) > 1:
        taken = record.pca.criteria.get(record.choice.criterion)
        others = {int(k): share for k, share in found.k.items() if int(k) != taken}
        if others[other := max(others, key=lambda k: others[k])] >= _BORDERLINE:
            yield Finding("borderline", rank + 0.05, facts={"other": other, "often": others[other]})


def _recall(record: Record) -> Iterator[Finding]:
    for point in (each for each in record.pca.recall or () if each.k == record.choice.k):
        claim = "recall" if record.pca.criteria[NEIGHBOURS] else "recall-short"
        yield Finding("recall-too" if record.selection else claim, facts={"recall": point})
        if not record.selection:
            yield Finding("recall-interval", facts={"recall": point})
            yield Finding("size-saved" if point.k < record.data.features else "no-size-saved")


def _hidden_cells(record: Record) -> Iterator[Finding]:
    """What the chosen k costs against the best."""
    curve = {each.k: each.explained for each in record.pca.held_out or ()}
    enough, k = record.pca.criteria.get(HIDDEN_CELLS), record.choice.k
    # It weighs all that repeats, however slight, so it often asks for far more than a rule does.
    is_news = record.choice.criterion == HIDDEN_CELLS or (enough or 0) < k
    rank = 0.5 if is_news and record.choice.criterion != NEIGHBOURS else DETAIL
    if enough == 0:
        yield Finding("cells-unpredictable", rank)
    elif enough and k in curve:
        more = "cells-more" if record.data.rows >= _LEAST_ROWS_TO_BE_SURE else "cells-perhaps-more"
        claim = more if enough > k else "cells-level"
        claim = "cells-fewer" if enough < k and curve[enough] > curve[k] else claim
        yield Finding(claim, rank, facts={"enough": enough})


def _tracked(record: Record, rank: float) -> Iterator[Finding]:
    """Each variable with the first component that it explains better than any other does."""
    every, firsts = record.associations, dict[str, tuple[int, Association]]()
    for at in range(min(record.choice.k, MOST_COMPONENTS) if every else 0):
        top = every[int(np.argmax([each.r2[at] for each in every]))]
        if top.r2[at] >= _LEAST_R2 and top.p_adjusted < ALPHA:
            firsts.setdefault(top.variable, (at, top))
    # That the components track what they were chosen to predict is no news.
    known = {record.data.target} if record.selection else set()
    if any(each.variable not in known for each in every):
        most = max(x for each in every for x in each.r2[:MOST_COMPONENTS])
        facts = {"tracked": list(firsts.values()), "most": most}
        claim = "tracks" if firsts else "tracks-little"
        yield Finding(claim, rank if firsts.keys() - known else DETAIL, facts=facts)


def _classes_differ(record: Record, selection: Selection) -> Iterator[Finding]:
    """A finding if a test of the means sees what the score misses, as with a rare class."""
    own = (each for each in record.associations if each.variable == record.data.target)
    # The scores chose the scaling, so p allows for all of them.
    p = min((each.p for each in own), default=1) * len(record.scalings)
    if p < ALPHA and record.data.class_names:
        # Where a rare class has a line of its own, that line names the metric.
        advice = "" if any(_rare_class(record, selection)) else _fairer_metric(selection)
        yield Finding("classes-differ", facts={"p": p}, advice=advice)


def _fairer_metric(selection: Selection) -> str:
    sizes = [size for row in selection.confusion or () if (size := sum(row))]
    # Among classes of one size, weighing them alike changes nothing.
    if len(sizes) > 2 and max(sizes) < 1.5 * min(sizes):
        return ""
    fairer = fairer_metric(len(selection.confusion or ()))
    return "" if selection.metric.balanced else f"--metric {fairer}"


def _headline(record: Record, by_rule: str, otherwise: str) -> Iterator[Finding]:
    k = record.pca.criteria.get(record.choice.criterion)
    if k is not None and k != record.choice.k:
        yield Finding("rule-overridden" if k else "no-structure", facts={"k": k})
    yield Finding(by_rule if k == record.choice.k else otherwise)
    # Everyone learns Kaiser's rule as "above 1", which holds for standardised columns alone.
    if record.choice.criterion == "kaiser" and not math.isclose(record.pca.kaiser_line, 1):
        yield Finding("kaiser-line", 0.5, facts={"line": record.pca.kaiser_line})


def _with_target(
    record: Record, selection: Selection, caveats: set[Caveat | None]
) -> Iterator[Finding]:
    doubts = list(dict.fromkeys(note.doubt for note in record.notes if note.doubt))
    is_fixed = record.choice.criterion not in SCORE_CRITERIA
    leads = _leads(record, selection)
    is_advice = selection.choice_beats_guessing and not any(each.overrules for each in leads)
    is_advice &= not (is_fixed or doubts or caveats & {"few-groups", "one-row", "few-rows"})
    if record.validation:
        yield Finding("validated" if record.validation.interval[1] < 1e300 else "validated-unsure")
        yield (against := _against_validation(record.validation, selection))
        is_advice &= not against.overrules
    if not selection.choice_beats_guessing:
        claim = "choice-may-guess" if selection.beats_guessing else "sweep-may-guess"
        yield Finding("groups-may-guess" if "few-groups" in caveats else claim)
        yield from _classes_differ(record, selection)
    names_model = len(selection.models) > 1 or not record.choice.uses_pca
    headline = ("use" if is_advice else "with") + ("-model" if names_model else "")
    yield from (said := list(_headline(record, "rule", headline)))
    if len(selection.choosable.where(scaling=record.choice.scaling, k=selection.chosen.k)) > 1:
        yield Finding("model", DETAIL if said[-1].claim.endswith("-model") else 0.5)
    yield from _recall(record)
    effect, best = _effect_of_pca(record, selection), _against_best(record, selection)
    if not any(each.test and each.test.a.role == "without-pca" for each in leads):
        yield effect
    # The line on PCA may have given the best score already.
    sides = (effect.test.a, effect.test.b) if effect.test and effect.rank < DETAIL else ()
    is_said = any(math.isclose(each.score, selection.best.score) for each in sides)
    yield replace(best, rank=DETAIL) if is_said and not best.advice else best
    yield from _more_components(selection) if is_fixed else ()
    yield from leads
    yield from _rankings(record, selection) if selection.beats_guessing else ()
    yield from _tracked(record, 1.8)
    if "missed-class" in caveats:
        yield from _missed_classes(record, selection, caveats)
    elif selection.confusion:
        yield from _rare_class(record, selection)
    yield from (Finding("doubt", DOUBT, facts={"doubt": each}) for each in doubts)
    if record.validation is None:
        yield Finding("expect-at-best") if doubts else _expectation(selection, caveats)
    elif record.validation.sep is not None:
        yield Finding("calibration", 0.4)
        if (p := record.validation.bias_p) is not None and p < ALPHA:
            yield Finding("biased", 0.2, facts={"bias_p": max(p, 0.001)})
    yield from _firmness(record, 1.6 if record.choice.uses_pca else DETAIL)
    if selection.block_scores:
        yield Finding("blocks", 0.2)
    if record.importance and selection.choice_beats_guessing:
        clear = [each for each in record.importance if each.interval[0] > 0]
        yield Finding("matters", 0.9, facts={"matters": clear}) if clear else Finding("shared", 3)
    could_vary = len(record.scalings) > 1 or not (is_fixed or len(record.pca.reconstruction) == 1)
    if selection.stability and could_vary:
        yield Finding("stability", DETAIL)


def _against_validation(found: Validation, selection: Selection) -> Finding:
    (low, high), sign = selection.interval, selection.metric.sign
    if low <= found.score <= high:
        return Finding("validated-within", 0.3)
    facts = {"how": "worse" if sign * (found.score - selection.corrected_score) < 0 else "better"}
    # A small file can fall outside by luck of its own.
    if found.interval[0] <= selection.corrected_score <= found.interval[1]:
        return Finding("validated-by-luck", facts=facts)
    return Finding("validated-outside", facts=facts, overrules=facts["how"] == "worse")


def _more_components(selection: Selection) -> Iterator[Finding]:
    """What one more component, and all of them, would score: the cost of obeying a rule."""
    curve, k = selection.curve(selection.chosen.scaling), selection.chosen.k or 0
    larger = [each for at, each in curve.items() if at > k and each.converged]
    if ends := list(dict.fromkeys(larger[:1] + larger[-1:])):
        yield Finding("more-components", DETAIL, facts={"candidates": ends})


def _against_best(record: Record, selection: Selection) -> Finding:
    test = selection.comparison(selection.chosen, selection.best)
    criterion = record.choice.criterion
    if test is None or not test.difference:
        return Finding("none-better", DETAIL)
    if criterion == "accuracy":
        return Finding("simplest" if record.settings.defaults.chooses_model else "fewest", 1, test)
    is_real = test.verdict == "worse" and not selection.is_negligible(test)
    instead = " instead" if criterion == "components" else ""
    return Finding("best", 1, test, advice=f"--criterion best{instead}" if is_real else "")


def _leads(record: Record, selection: Selection) -> list[Finding]:
    """The rivals that are worth a try. One is enough, and the others are details."""
    found = []
    tests = [t for role in _RIVALS if (t := selection.strongest(role))]
    tests = [each for each in tests if _is_worth_a_try(each, selection)]
    for at, test in enumerate(sorted(tests, key=selection.strength, reverse=True)):
        rank, advice = (DETAIL, "") if at else (0.7, _advice(test, record, selection))
        is_far = test.verdict == "better" or abs(test.difference) > 2 * (test.b.standard_error or 0)
        overrules = is_far and not selection.is_negligible(test)
        found.append(Finding("rival", rank, test, advice=advice, overrules=overrules))
    return found


def _is_worth_a_try(test: Comparison, selection: Selection) -> bool:
    """Really better, or ahead by more than both the tolerance and the choice's standard error."""
    sign, guessing = selection.metric.sign, selection.cv.scoring.guessing_score
    is_ahead = sign * test.difference > (test.b.standard_error or 0)
    is_ahead &= sign * (test.a.score - guessing) > 0 and not selection.is_negligible(test)
    return test.verdict == "better" or is_ahead


def _advice(test: Comparison, record: Record, selection: Selection) -> str:
    model, settings = selection.built_in(test.a.model), record.settings
    if model is None or not (wider := settings.defaults.wider):
        return ""
    if model.finds_components:
        return f"--model {model.name}"
    # --model narrows that search, and would keep the rival out. A bundled experiment's gives way.
    usual = list(models_for(selection.metric.task))[:1]
    is_narrowed = selection.models != usual or {*settings.gamma} - {"auto", "scale"}
    is_bundled = (settings.data or "").startswith(bundled.PREFIX)
    return wider if is_bundled and not is_narrowed else f"{wider} alone"


def _effect_of_pca(record: Record, selection: Selection) -> Finding:
    # A model with components of its own says nothing of PCA.
    is_asked = record.settings.defaults.chooses_model
    rank = DETAIL if record.own_components else 0.6 if is_asked else 2
    if not record.choice.uses_pca:
        test = selection.against_pca
        return Finding("with-pca", 0.6, test) if test else Finding("pca-untried", DETAIL)
    if selection.second_opinion is None:
        if (plain := selection.without_pca(scaling=record.choice.scaling)) is None:
            return Finding("pca-unrivalled", DETAIL)
        test = selection.comparison(selection.chosen, plain)
        return Finding("without-pca", rank, test) if test else Finding("pca-untested", DETAIL)
    if (test := selection.strongest("without-pca")) is None:
        return Finding("pca-untested", DETAIL)
    effect = selection.second_opinion.pca
    if record.own_components or not selection.beats_guessing:
        return Finding("without-pca", DETAIL, test)
    if record.data.is_sparse:
        # One rival is too few to speak for all models.
        return Finding("without-pca", rank, test)
    if effect in ("helps", "costs-nothing"):
        return Finding(f"pca-{effect}", rank, test)
    # A stored result may also have a rival with what was left out.
    rivals = [test, *(each for each in selection.rivals if each.a.k is None)]
    is_ahead = any(selection.metric.sign * each.difference > 0 for each in rivals)
    claim = "without-pca" if is_ahead else "pca-unbeaten"
    return Finding(claim, rank if is_asked else 3 + is_ahead, test)


def _rankings(record: Record, selection: Selection) -> Iterator[Finding]:
    # Models matter more to a user who named them than where a preset did.
    of_models = 3.5 if record.settings.defaults.chooses_model else 0.8
    for by, rank in ("model", of_models), ("scaling", 1.5):
        ranking, tops = selection.ranking(by), selection.choosable.best_by(by)
        # A forest is fitted under one scaling, so its lead says nothing of scalings.
        known = (selection.built_in(top.model) for top in tops.values())
        if by == "scaling" and selection.models[1:] and any(x and not x.wants_pca for x in known):
            continue
        # The table has a column for each model, unless it has one for each scaling.
        if len(tops) > 1 and (rank < 3 or len(record.scalings) > 1):
            scores = {name: top.score for name, top in tops.items()}
            are_alike = max(scores.values()) - min(scores.values()) <= selection.negligible
            claim = "scalings-alike" if are_alike and by == "scaling" else f"{by}s"
            facts = {"ranking": ranking, "scores": scores}
            yield Finding(claim, rank if ranking.worse else rank + 1, facts=facts)


def _missed_classes(
    record: Record, selection: Selection, caveats: set[Caveat | None]
) -> Iterator[Finding]:
    counts = selection.confusion or []
    sizes = {at: sum(row) for at, row in enumerate(counts) if sum(row) and not row[at]}
    missed = [record.data.class_names[at] for at in sorted(sizes, key=lambda at: -sizes[at])]
    advice = "--task regress" if "other-task" in caveats else _for_rare_class(record, selection)
    yield Finding("missed-classes", 0.1, facts={"class_names": missed}, advice=advice)


def _for_rare_class(record: Record, selection: Selection) -> str:
    model = selection.built_in(selection.chosen.model)
    can_weigh = model and model.weighs_classes and not record.settings.class_weight
    return _fairer_metric(selection) or ("--class-weight balanced" if can_weigh else "")


def _rare_class(record: Record, selection: Selection) -> Iterator[Finding]:
    """A finding if accuracy hides a rare class, or a good ranking still seldom predicts it."""
    counts, repeats = record.confusion_counts()
    sizes, found = counts.sum(axis=1) // repeats, counts.diagonal() // repeats
    if len(rare := np.flatnonzero((sizes > 0) & (3 * sizes < sizes.max()))):
        at = rare[np.argmin(found[rare] / sizes[rare])]
        is_lopsided = sizes.max() > DOMINANT_CLASS * sizes.sum()
        is_seldom = found[at] < sizes[at] * (0.5 if is_lopsided else 0.1) and sizes[at] >= 3
        facts = {
            "found": found[at],
            "size": sizes[at],
            "class_names": [record.data.class_names[at]],
        }
        facts["fix"] = _for_rare_class(record, selection) or None
        if not selection.metric.balanced and (is_lopsided or is_seldom):
            yield Finding("rare-class", 0.1, facts=facts)
        elif is_seldom:
            yield Finding("seldom-found", 0.1, facts=facts)


def _expectation(selection: Selection, caveats: set[Caveat | None]) -> Finding:
    if "untrained-class" in caveats:
        return Finding("expect-or-more")
    if "few-groups" in caveats or selection.interval[1] >= 1e300:
        units = "groups" if "few-groups" in caveats else "rows"
        return Finding("expect-unsure", facts={"units": units})
    return Finding("expect-from-one-row" if "one-row" in caveats else "expect")
