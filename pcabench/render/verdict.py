"""The findings in plain words, a line each, and the one spelling of every figure in them."""

import shlex
from collections.abc import Sized
from functools import partial
from typing import Any

from pcabench.explain.firmness import Firmness
from pcabench.explain.outliers import exclude_names
from pcabench.messages import counted, listed, quoted
from pcabench.predict.validation import calibration
from pcabench.render import said, wordings, words
from pcabench.render.words import components, model_name, plain_model, scaling_phrase
from pcabench.search.inference import Comparison
from pcabench.search.selection import Selection
from pcabench.study.findings import DETAIL, Finding, findings
from pcabench.study.record import Record

WIDTH = 80
MORE = "More findings"
_TEXT = wordings("verdict")

Phrases = dict[str, Any]
"""None rules out every wording that needs the phrase."""


def verdict_lines(record: Record, *, details: bool = False) -> list[str]:
    """The short verdict, or with `details` what it leaves out."""
    lines, phrases = [], result_phrases(record)
    for each in (each for each in findings(record) if (each.rank == DETAIL) == details):
        sentences = list(said(_TEXT["claims"][each.claim], phrases | _of_a_finding(each, record)))
        lines.append(next((each for each in sentences if len(each) <= WIDTH), sentences[-1]))
    return list(map(words.sentence_case, lines))


def quoted_figures(record: Record) -> list[tuple[str, str]]:
    """By name, the figures of the verdict and the methods that no other table has to hold."""
    facts = {name: x for each in findings(record) for name, x in each.facts.items()}
    facts |= result_phrases(record)
    return [(what, x) for what, text in _TEXT["figures"].items() for x in said([text], facts)]


def result_phrases(record: Record) -> Phrases:
    """What the verdict, the methods paragraph and the table of figures all quote from."""
    choice, data, cut = record.choice, record.data, record.settings.threshold or 0
    used, count = data.rows + (data.test_rows or 0), words.components_of(record)
    filtered, on = data.filters.rows if data.filters else 0, components(choice.k)
    phrases = {
        **vars(data),
        "rule": _TEXT["rules"].get(choice.criterion, "").format(percent=100 * cut),
        "count": count,
        "on": f"on {on if record.own_components else count}" if choice.uses_pca else "without PCA",
        "scaling": scaling_phrase(choice.scaling),
        "under": f" under {scaling_phrase(choice.scaling)}" * (len(record.scalings) > 1),
        "share": words.variance_share(choice.cumulative_variance),
        **_TEXT["one" if choice.k == 1 else "many"],
        "k": f"{choice.k:,}",
        "of_rank": "" if record.pca.remaining_variance else f" of {record.pca.rank:,}",
        "average": f"{'' if cut == 1 else f'{cut:g} times '}their average",
        "filtered": filtered or None,
        "incomplete": data.left_out_rows - filtered or None,
        "used": f"{used:,} of {used + data.left_out_rows - filtered:,}",
    }
    if record.pca.recall:
        phrases["nearest"] = counted(record.settings.neighbors[0], "nearest neighbour")
        phrases["saved"] = words.variance_share(1 - choice.k / data.features)
    if found := record.outliers:
        in_test = f", and {len(found.test_rows):,} of {data.test_rows or 0:,} in the test set"
        phrases["flagged"] = f"{len(found.rows):,} of {data.rows:,}{in_test * bool(data.test_rows)}"
        phrases["limits"] = f"{found.t2_limit:.6g} and {found.q_limit:.6g}"
    if selection := record.selection:
        phrases |= _of_the_score(record, selection)
        told = _TEXT[selection.metric.task].items()
        phrases |= {name: next(said(own, phrases), None) for name, own in told}
    return phrases


def _shown(selection: Selection, *scores: float, joiner: str = " to ") -> str:
    return joiner.join(selection.metric.show(x, like=selection.chosen.score) for x in scores)


def _of_the_score(record: Record, selection: Selection) -> Phrases:
    chosen, metric, shown = selection.chosen, selection.metric, partial(_shown, selection)
    settings, r2 = listed(words.varied_params(selection, chosen)), selection.r2
    model = selection.built_in(chosen.model)
    phrases: Phrases = {
        "metric": metric.words,
        "own_score": shown(chosen.score),
        "corrected": shown(selection.corrected_score),
        "promised": shown(*selection.interval),
        "bounded": shown(*selection.interval) if selection.interval[1] < 1e300 else None,
        "r2": None if r2 is None else ">0.999" if 0.9995 <= r2 < 1 else f"{r2:z.3f}",
        "guessing": f"guessing {metric.guess_words} ({shown(selection.cv.scoring.guessing_score)})",
        "held_out_rows": selection.cv.scoring.held_out_rows,
        "blocks": shown(*selection.block_scores or (), joiner=", ") or None,
        "reach": words.tolerance(record, "point"),
        "target": words.target_name(record),
        "model": plain_model(selection, chosen.model, named=True),
        "settings": settings and f", with {settings}",
        "plain_model": plain_model(selection, chosen.model),
        "short_model": model_name(selection, chosen.model),
        "terse_model": words.model_phrase(selection, chosen),
        "recipe": "" if model and not model.wants_pca else f" ({scaling_phrase(chosen.scaling)})",
    }
    if found := record.validation:
        ends, named = shown(*found.interval), calibration(found, metric)
        phrases |= {
            "new_rows": counted(found.rows, "row"),
            "validated": shown(found.score),
            "validated_ends": ends if found.interval[1] < 1e300 else None,
            "bias": named.get("bias"),
            "calibration": ", ".join(map(" ".join, named.items())) or None,
        }
    if stability := selection.stability:
        (low, high), share = stability.k, stability.scalings.get(chosen.scaling, 0)
        picked = components(low) if low == high else f"{low} to {high} components"
        scaling = f"; {share:.0%} pick {scaling_phrase(chosen.scaling)}"
        phrases["picked"] = picked + scaling * (len(record.scalings) > 1)
    return phrases


def _of_a_finding(finding: Finding, record: Record) -> Phrases:
    facts, selection = finding.facts, record.selection
    phrases = {**facts, "try": finding.advice and f" Try {finding.advice}."}
    tracked = [
        f"{words.component_name(record, at)}{'' if place else ' tracks'} "
        f"{words.short_name(each.variable)} ({'' if place else 'R2 '}{each.r2[at]:.2f})"
        for place, (at, each) in enumerate(facts.get("tracked", ()))
    ]
    phrases |= {f"tracks{most}": listed(tracked[:most]) for most in (1, 2, 3, 5)}
    phrases |= _of_firmness(facts["firmness"], record) if "firmness" in facts else {}
    phrases |= _of_a_driver(record, *facts["driven"]) if "driven" in facts else {}
    if classes := facts.get("class_names"):
        phrases["missed"] = listed(map(quoted, classes), most=len(classes), joiner="or")
        phrases["how_many"] = f"{len(classes)} of the {len(record.data.class_names)} classes"
    if selection:
        phrases |= _of_a_test(finding, finding.test, record, selection) if finding.test else {}
        phrases |= _of_a_ranking(finding, selection) if "ranking" in facts else {}
        phrases |= _of_several_scores(finding, record, selection)
    return phrases


def _of_firmness(found: Firmness, record: Record) -> Phrases:
    names = partial(words.spans, name=partial(words.component_name, record), joiner="and")
    firm, count = {at for at, is_firm in enumerate(found.firm) if is_firm}, len(found.firm)
    pair = {at for first in found.trading[:1] for at in (first - 1, first)}
    loose, trade = {*range(count)} - firm - pair, f"; {names(pair)} trade places" if pair else ""
    return {
        "firm": f"{names(firm)} {_are(firm)} firm",
        "firm_count": f"{len(firm)} of the {'first ' * (count < record.choice.k)}{count}",
        "loose": f"; {names(loose)} {_are(loose)} not{trade}" if loose else trade,
        "trade": trade,
    }


def _are(subjects: Sized) -> str:
    return "is" if len(subjects) == 1 else "are"


def _of_a_driver(record: Record, at: int, number: int) -> Phrases:
    rows, component = record.rows, words.component_name(record, at)
    places = [rows.rows.index(number)] if number in rows.rows else []
    called = exclude_names(rows, places)[0] if places else f"#{number}"
    row = quoted(rows.ids[places[0]]) if rows.ids and places else f"{number:,}"
    return {"component": component, "row": row, "exclude": shlex.quote(called or str(number))}


def _of_several_scores(finding: Finding, record: Record, selection: Selection) -> Phrases:
    facts, metric, more = finding.facts, selection.metric, list[str]()
    for each in facts.get("candidates", ()):
        is_all = each.k == record.pca.rank and not record.pca.remaining_variance
        count = components(each.k) if not more else f"all {each.k}" if is_all else each.k
        would = "would score" if metric.higher_is_better else "would give"
        more.append(f"{count} {would} {_shown(selection, each.score)}")
    phrases: Phrases = {"more": ", and ".join(more), "second": "", "third": ""}
    for place, each in zip(("top", "second", "third"), facts.get("matters", ()), strict=False):
        size = f"{100 * each.drop:.1f}" if metric.in_percent else _shown(selection, each.drop)
        name, cost = words.short_name(each.column), ("-" if metric.sign > 0 else "+") + size
        unit = "points" if metric.in_percent else metric.words
        first = {"top": name, "change": f"{cost} {unit}"}
        phrases |= first if place == "top" else {place: f", {name} ({cost})"}
    return phrases


def _of_a_ranking(finding: Finding, selection: Selection) -> Phrases:
    ranking, scores = finding.facts["ranking"], finding.facts["scores"]
    spell = partial(model_name, selection) if finding.claim == "models" else str
    (top, *level), worse = ranking.level, ranking.worse
    outcome = f"{listed(map(spell, worse))} {_are(worse)} really worse"
    tally = f"{len(worse)} of the other {len(level + worse)} {_are(worse)} really worse"
    if not worse:
        outcome = tally = f"the difference{'s' if level[1:] else ''} may be luck"
    elif not level:
        outcome, tally = f"{spell(top)} really wins", "the rest are really worse"
    ranked = [f"{spell(name)} {_shown(selection, scores[name])}" for name in (top, *level, *worse)]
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
    short, model = model_name(selection, other.model), plain_model(selection, other.model)
    change = [short] * (other.model != chosen.model)
    change += [scaling_phrase(other.scaling)] * (other.scaling != chosen.scaling)
    known, wider = selection.built_in(other.model), record.settings.defaults.wider
    is_rescaled = other.scaling != chosen.scaling and (known is None or known.wants_pca)
    rival = "the same model" if selection.models == [other.model] else model
    # The sweep's table has a row without PCA. A rival that is not in it must read as another.
    if other.model in selection.models and other not in selection.swept:
        is_swept = other.scaling in record.scalings
        under = "" if is_swept else f" under {scaling_phrase(other.scaling)}"
        rival = model = short = words.model_phrase(selection, other) + under
    rival = f"{rival} {'with' if other.k else 'without'} PCA"
    if other.role == "without-pca" and other.k:
        rival = f"{short}, on {components(other.k)} of its own,"
    elif other.model not in selection.models and not other.k:
        rival = f"another model without PCA, {model},"
    verb = "score" if metric.higher_is_better else "give"
    return {
        "score": score,
        "scores": f"scores {score}" if metric.higher_is_better else f"errs by {score}",
        "they_score": f"{verb}{'s' * (other.k == 1)} {score}",
        "relation": relations.get(verdict, luck if test.difference else "the same"),
        "brief_relation": relations.get(verdict, "which may be luck"),
        "real": f", {gain}" if verdict == "better" else "",
        "other_k": str(other.k),
        "other_count": components(other.k) if other.k else None,
        "change": f" with {listed(change)}" if change else "",
        "rival": rival,
        "other_model": model,
        "other_short": short,
        "other_under": f" under {scaling_phrase(other.scaling)}" if is_rescaled else "",
        "other_on": f"on {components(other.k)}" if other.k else "without PCA",
        "auto": wider if wider and finding.advice == wider else None,
    }
