"""The findings in plain words, a line each."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pcabench.explain.associations import Association
from pcabench.explain.firmness import Firmness
from pcabench.explain.importance import Importance
from pcabench.explain.outliers import exclude_names
from pcabench.messages import counted, listed, quoted
from pcabench.predict.validation import calibration
from pcabench.render import wordings, words
from pcabench.render.words import components, model_name, plain_model, scaling_phrase
from pcabench.search.inference import Comparison
from pcabench.search.results import Candidate
from pcabench.search.selection import Ranking, Selection
from pcabench.study.findings import DETAIL, Finding, findings
from pcabench.study.record import Record

WIDTH = 80
MORE = "More findings"
_TEXT = wordings("verdict")

Phrases = dict[str, str | None]
"""None rules out every wording that needs the phrase."""


def verdict_lines(record: Record, *, details: bool = False) -> list[str]:
    """The short verdict, or with `details` what it leaves out."""
    wanted = (each for each in findings(record) if (each.rank == DETAIL) == details)
    return [_sentence(finding, record) for finding in wanted]


def _sentence(finding: Finding, record: Record) -> str:
    phrases = _of_the_components(record) | {"try": finding.advice and f" Try {finding.advice}."}
    phrases |= _of_the_tracked(record, finding.facts.get("tracked", []))
    phrases |= _of_firmness(record, record.firmness, finding) if record.firmness else {}
    if selection := record.selection:
        phrases |= _of_the_score(record, selection) | _of_the_facts(finding, record, selection)
        phrases |= _of_a_test(finding, finding.test, record, selection) if finding.test else {}
    known = {name: each for name, each in {**phrases, **finding.facts}.items() if each is not None}
    sentences = []
    for wording in _TEXT["claims"][finding.claim]:
        with suppress(KeyError):
            sentences.append(wording.format_map(known))
    fitting = next((each for each in sentences if len(each) <= WIDTH), sentences[-1])
    return words.sentence_case(fitting)


def _of_the_components(record: Record) -> Phrases:
    choice, data, cut = record.choice, record.data, record.settings.threshold or 0
    used = data.rows + (data.test_rows or 0)
    filtered = data.filters.rows if data.filters else 0
    neighbours = record.settings.neighbors[0] if record.pca.recall else 0
    rule = _TEXT["rules"].get(choice.criterion, "").format(percent=100 * cut)
    return {
        "rule": rule,
        "count": (count := words.components_of(record)),
        "on": f"on {components(choice.k) if record.own_components else count}"
        if choice.uses_pca
        else "without PCA",
        "scaling": scaling_phrase(choice.scaling),
        "under": f" under {scaling_phrase(choice.scaling)}" if len(record.scalings) > 1 else "",
        "share": words.variance_share(choice.cumulative_variance),
        "keep": "keeps" if choice.k == 1 else "keep",
        "they": "It" if choice.k == 1 else "They",
        "they_lower": "it" if choice.k == 1 else "they",
        "explain": "explains" if choice.k == 1 else "explain",
        "nearest": counted(neighbours, "nearest neighbour"),
        "columns": f"{data.features:,}",
        "k": f"{choice.k:,}",
        "saved": words.variance_share(1 - choice.k / data.features),
        "of_rank": "" if record.pca.remaining_variance else f" of {record.pca.rank:,}",
        "average": f"{'' if cut == 1 else f'{cut:g} times '}their average",
        "line": f"{record.pca.kaiser_line:.3g}",
        "used": f"{used:,} of {used + data.left_out_rows - filtered:,}",
    }


def _of_the_tracked(record: Record, pairs: list[tuple[int, Association]]) -> Phrases:
    """The tracked variables in lists of several lengths, for the wordings to choose from."""
    parts = [
        f"{words.component_name(record, at)}{'' if number else ' tracks'} "
        f"{words.short_name(each.variable)} ({'' if number else 'R2 '}{each.r2[at]:.2f})"
        for number, (at, each) in enumerate(pairs)
    ]
    return {f"tracks{most}": listed(parts[:most]) for most in (1, 2, 3, 5)}


def _of_firmness(record: Record, found: Firmness, finding: Finding) -> Phrases:
    name, count = partial(words.component_name, record), len(found.firm)

    def names(places: list[int]) -> str:
        is_run = len(places) > 2 and places[-1] - places[0] + 1 == len(places)
        return (
            f"{name(places[0])} to {name(places[-1])}" if is_run else listed(map(name, places), 9)
        )

    firm = [at for at in range(count) if found.firm[at]]
    pair = [at for first in found.trading[:1] for at in (first - 1, first)]
    loose = [at for at in range(count) if at not in firm + pair]
    parts = [f"; {names(pair)} trade places"] if pair else []
    parts += [f"; {names(loose)} {'are' if loose[1:] else 'is'} not"] if loose and firm else []
    phrases: Phrases = {
        "firm": f"{names(firm)} {'are' if firm[1:] else 'is'} firm",
        "firm_count": f"{len(firm)} of the {'first ' * (count < record.choice.k)}{count}",
        "loose": "".join(parts[::-1]),
        "trade": parts[0] if pair else "",
    }
    if driven := finding.facts.get("driven"):
        rows = record.rows
        places = [at for at, number in enumerate(rows.rows) if number == driven[1]][:1]
        called = exclude_names(rows, places)[0] if places else f"#{driven[1]}"
        phrases |= {"component": name(driven[0]), "exclude": shlex.quote(called or str(driven[1]))}
        phrases["row"] = quoted(rows.ids[places[0]]) if rows.ids and places else f"{driven[1]:,}"
    return phrases


def _shown(selection: Selection, score: float) -> str:
    return selection.metric.show(score, like=selection.chosen.score)


def _of_the_score(record: Record, selection: Selection) -> Phrases:
    chosen, metric, tolerance = selection.chosen, selection.metric, record.settings.tolerance or 0
    expected, score = _shown(selection, selection.corrected_score), metric.show(chosen.score)
    guessing = _shown(selection, selection.cv.scoring.guessing_score)
    promised = " to ".join(_shown(selection, end) for end in selection.interval)
    settings = listed(words.varied_params(selection, chosen))
    model = selection.built_in(chosen.model)
    phrases: Phrases = {
        "guessing": f"guessing {metric.guess_words} ({guessing})",
        "promised": promised,
        "interval": f"(95% sure: {promised})",
        "model": plain_model(selection, chosen.model, named=True),
        "settings": settings and f", with {settings}",
        "blocks": ", ".join(_shown(selection, each) for each in selection.block_scores or ()),
        "plain_model": plain_model(selection, chosen.model),
        "short_model": model_name(selection, chosen.model),
        "recipe": "" if model and not model.wants_pca else f" ({scaling_phrase(chosen.scaling)})",
        "terse_model": words.model_phrase(selection, chosen),
    }
    if found := record.validation:
        ends = " to ".join(_shown(selection, end) for end in found.interval)
        sureness = f"(95% sure: {ends})" if found.interval[1] < 1e300 else "(too few to be sure)"
        named = calibration(found, metric).items()
        phrases |= {
            "new_rows": counted(found.rows, "row"),
            "validated": f"{_shown(selection, found.score)} {metric.words}",
            "validated_interval": sureness,
            "bias": dict(named).get("bias"),
            "calibration": ", ".join(map(" ".join, named)),
        }
    if metric.task == "classify":
        points = f"{100 * tolerance:g} point{'' if tolerance == 0.01 else 's'}"
        points = points if metric.in_percent else f"{tolerance:g}"
        kept = f"{words.variance_share(record.choice.cumulative_variance)} of variance kept"
        result = f"{score} {metric.words}"
        phrases |= {"result": result, "full_result": result, "also": kept}
        return phrases | {"expected": expected, "reach": points}
    r2, result = selection.r2, f"error {score} ({metric.words})"
    also = None if r2 is None else "R2 " + (">0.999" if 0.9995 <= r2 < 1 else f"{r2:z.3f}")
    return phrases | {
        "result": result,
        "full_result": f"{metric.words} {score}, {also}" if also else result,
        "also": also,
        "expected": f"an error of {expected}",
        "target": words.target_name(record),
        "reach": f"{100 * tolerance:g}%",
    }


def _of_the_facts(finding: Finding, record: Record, selection: Selection) -> Phrases:
    facts, more, phrases = finding.facts, list[str](), Phrases()
    for each in facts.get("candidates", ()):
        is_all = each.k == record.pca.rank and not record.pca.remaining_variance
        count = f"all {each.k}" if is_all else each.k
        would = "would score" if selection.metric.higher_is_better else "would give"
        more += [f"{count if more else components(each.k)} {would} {_shown(selection, each.score)}"]
    if classes := facts.get("classes"):
        phrases["missed"] = listed(map(quoted, classes), most=len(classes), joiner="or")
        phrases["how_many"] = f"{len(classes)} of the {len(record.data.class_names)} classes"
    if matters := facts.get("matters"):
        phrases |= _of_what_matters(matters, selection)
    if ranking := facts.get("ranking"):
        is_of_models = finding.claim == "models"
        spell = (lambda name: model_name(selection, name)) if is_of_models else str
        scores = {name: _shown(selection, score) for name, score in facts["scores"].items()}
        phrases |= _of_a_ranking(ranking, spell, scores)
    if stability := selection.stability:
        (low, high), share = stability.k, stability.scalings.get(record.choice.scaling, 0)
        picked = components(low) if low == high else f"{low} to {high} components"
        scaling = f"; {share:.0%} pick {scaling_phrase(record.choice.scaling)}"
        phrases["picked"] = picked + (scaling if len(record.scalings) > 1 else "")
    return phrases | {"more": ", and ".join(more)}


def _of_what_matters(matters: list[Importance], selection: Selection) -> Phrases:
    """The first few columns, and what a shuffle of each costs. The first has the unit apart."""
    metric = selection.metric
    names = [words.short_name(each.column) for each in matters[:3]]
    drops = [each.drop for each in matters[:3]]
    sizes = (f"{100 * x:.1f}" if metric.in_percent else _shown(selection, x) for x in drops)
    costs = [("-" if metric.higher_is_better else "+") + size for size in sizes]
    others = [f", {name} ({cost})" for name, cost in zip(names[1:], costs[1:], strict=True)]
    unit = "points" if metric.in_percent else metric.words
    change = f"{costs[0]} {unit}"
    return {
        "top": names[0],
        "change": change,
        "second": "".join(others[:1]),
        "rest": "".join(others),
    }


def _of_a_ranking(ranking: Ranking, spell: Callable[[str], str], scores: dict[str, str]) -> Phrases:
    (top, *level), worse = ranking.level, ranking.worse
    verb = "is" if len(worse) == 1 else "are"
    outcome = f"{listed(map(spell, worse))} {verb} really worse"
    tally = f"{len(worse)} of the other {len(level + worse)} {verb} really worse"
    if not worse:
        outcome = tally = f"the difference{'s' if level[1:] else ''} may be luck"
    elif not level:
        outcome, tally = f"{spell(top)} really wins", "the rest are really worse"
    ranked = [f"{spell(name)} {scores[name]}" for name in (top, *level, *worse)]
    ends = {"top": ranked[0], "next": ranked[1]}
    return {"ranked": ", ".join(ranked), "outcome": outcome, "tally": tally, **ends}


def _of_a_test(finding: Finding, test: Comparison, record: Record, selection: Selection) -> Phrases:
    """The phrases about the side of the test that is not the choice."""
    chosen, metric = selection.chosen, selection.metric
    other = test.a if not test.a.is_of_sweep or test.a != chosen else test.b
    verdict, score = test.verdict_on(other), _shown(selection, other.score)
    is_ahead = metric.sign * (other.score - chosen.score) > 0
    gain = f"a {'small ' if selection.is_negligible(test) else ''}real gain"
    relations = {"better": gain, "worse": "really worse", "equivalent": "practically the same"}
    luck = f"though that {'gain' if is_ahead else 'loss'} may be luck"
    change = [model_name(selection, other.model)] if other.model != chosen.model else []
    change += [scaling_phrase(other.scaling)] if other.scaling != chosen.scaling else []
    is_advised = (wider := record.settings.defaults.wider) and finding.advice == wider
    known = selection.built_in(other.model)
    is_rescaled = other.scaling != chosen.scaling and (known is None or known.wants_pca)
    verb = "score" if metric.higher_is_better else "give"
    return {
        "score": score,
        "scores": f"scores {score}" if metric.higher_is_better else f"errs by {score}",
        "they_score": f"{verb}{'s' if other.k == 1 else ''} {score}",
        "relation": relations.get(verdict, luck if test.difference else "the same"),
        "brief_relation": relations.get(verdict, "which may be luck"),
        "real": f", {gain}" if verdict == "better" else "",
        "other_k": str(other.k),
        "other_count": components(other.k) if other.k else None,
        "change": f" with {listed(change)}" if change else "",
        "rival": _rival(other, selection),
        "other_model": plain_model(selection, other.model),
        "other_short": model_name(selection, other.model),
        "other_under": f" under {scaling_phrase(other.scaling)}" if is_rescaled else "",
        "other_on": f"on {components(other.k)}" if other.k else "without PCA",
        "auto": f"{wider} tries such models, and chooses" if is_advised else None,
    }


def _rival(other: Candidate, selection: Selection) -> str:
    model = plain_model(selection, other.model)
    if other.model == selection.chosen.model and not selection.models[1:]:
        is_tuned = selection.cv.varied_params(other) and not other.is_of_sweep
        model = "the same model, retuned," if is_tuned else "the same model"
    if other.role == "without-pca" and other.k:
        return f"{model_name(selection, other.model)}, on {components(other.k)} of its own,"
    # The table's row without PCA is of the sweep's own models, so another must read as another.
    if other.model not in selection.models and not other.k:
        return f"another model without PCA, {model},"
    return f"{model} {'with' if other.k else 'without'} PCA"
