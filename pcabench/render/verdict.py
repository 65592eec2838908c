"""The findings in plain words, a line each."""

from collections.abc import Callable

from pcabench.messages import counted, listed, quoted
from pcabench.render import words
from pcabench.render.words import components, model_name, model_phrase, scaling_phrase
from pcabench.search.inference import Comparison
from pcabench.search.selection import Ranking, Selection
from pcabench.study.findings import Finding, findings
from pcabench.study.record import Record

_RULES = {
    "variance": "Keeping {percent:g}% of the variance takes",
    "kaiser": "Kaiser's rule (keep those with at least {times}average variance) keeps",
    "parallel": "Parallel analysis (keep what beats shuffled data) keeps",
    "broken-stick": "The broken-stick rule (keep what beats a random share) keeps",
    "elbow": "The elbow rule (stop at the bend of the variance curve) keeps",
    "map": "Velicer's MAP (leave the least correlation behind) keeps",
    "mle": "Minka's rule (the likeliest number of dimensions) keeps",
    "gavish-donoho": "The Gavish-Donoho rule (keep what stands out from noise) keeps",
}
_RELATIONS = {
    "better": "really better",
    "worse": "really worse",
    "equivalent": "practically the same",
}
# By claim. A name in braces is a fact of the finding, or a phrase from the functions below.
_SENTENCES = {
    "choice-may-guess": "This choice does not clearly beat {guessing}.",
    "sweep-may-guess": "No setting of the sweep clearly beats {guessing}.",
    "groups-may-guess": "The groups are too few to show that this beats {guessing}.",
    "use": "Use {choice}.",
    "with": "With {choice}.",
    "expect": "{expect} {interval}{luck}.",
    "expect-at-best": "{expect} at best: {doubt}.",
    "expect-or-more": "{expect} or more: a held-out class was never trained on; see --group.",
    "expect-unsure": "{expect}, but too few {units} were held out to say how surely.",
    "expect-from-one-row": "{expect}, but one row makes most of it: see the warning.",
    "expect-missed-class": "{expect} {interval}, but it never finds {missed}.",
    "more-components": "{more}.",
    "none-better": "No other setting of the sweep does better.",
    "best": "The sweep's best is {score} ({change}): {relation}.",
    "best-is-better": "The sweep's best is {score} ({change}): {relation}; try {advice}.",
    "tolerated": "That gap is within --tolerance ({tolerance}); to take the best, give {advice}.",
    "models": "Models{where}: {ranked}.",
    "scalings": "Scalings{where}: {ranked}.{depends}",
    "stability": "90% of resamples of the rows pick {picked}.",
    "same-model-without-pca": "No PCA ({columns}) {scores}: {relation}.",
    "same-model-failed": "Without PCA the model did not converge.",
    "pca-untested": "Without PCA no model converged.",
    "pca-helps": "PCA helps: the best without it, {rival}, {scores}{end}",
    "pca-costs-nothing": "PCA costs nothing: the best without it, {rival}, {scores}{end}",
    "pca-may-help": "PCA may help: the best without it, {rival}, {scores}; {relation}{end}",
    "pca-unclear": "Unclear whether PCA helps: {rival} without it {scores}{end}",
    "pca-no-gain": "No gain from PCA: {rival} without it {scores}{end}",
    "pca-hurts": "PCA hurts here: {rival} without it {scores}, {relation}{end}",
    "pca-model-matters": "The model matters, not PCA: {rival} without it {scores}, {relation}{end}",
    "own-components-better": "{model} would do better{own}{end}",
    "own-components-may-be-better": "{model} may do better{own}{end}",
    "own-components-no-better": "{model} does no better here{own}{end}",
    "other-model": "{Model} on these components {scores}: {relation}{end}",
    "no-other-model": "On these components, no other {others} that was tried is really better.",
    "other-whitening": "{whitening}, {scaling} at k={k} {scores}: {relation}{end}",
    "whitening-agrees": "{whitening}, the verdict on the scalings is the same.",
    "whitening-differs": "{whitening}{same_k}: {ranked}.",
}


def verdict_lines(record: Record) -> list[str]:
    return [_sentence(finding, record) for finding in findings(record)]


def _sentence(finding: Finding, record: Record) -> str:
    choice, facts, selection = record.choice, finding.facts, record.selection
    if finding.claim == "rule":
        cut = record.settings.threshold or 0
        rule = _RULES.get(choice.criterion, _RULES["kaiser"])
        rule = rule.format(percent=100 * cut, times="" if cut == 1 else f"{cut:g} x ")
        return f"{rule} {components(facts['k'])}{'' if facts['k'] else ': no structure'}."
    if finding.claim == "rules-differ":
        return f"The rules below range from {facts['ks'][0]} to {components(facts['ks'][1])}."
    if selection is None:
        return (
            f"With {scaling_phrase(choice.scaling)}, {components(choice.k)} of "
            f"{len(record.pca.eigenvalues):,} {'keeps' if choice.k == 1 else 'keep'} "
            f"{words.variance_share(choice.cumulative_variance)} of the variance."
        )
    phrases = _of_the_choice(record, selection) | _of_the_facts(finding, record, selection)
    phrases |= _of_a_test(finding, finding.test, record, selection) if finding.test else {}
    return _SENTENCES[finding.claim].format(**facts, **phrases, advice=finding.advice)


def _shown(selection: Selection, score: float) -> str:
    return selection.metric.show(score, like=selection.chosen.score)


def _of_the_choice(record: Record, selection: Selection) -> dict[str, str]:
    choice, chosen, metric = record.choice, selection.chosen, selection.metric
    parts = [scaling_phrase(choice.scaling), components(choice.k)]
    params = words.varied_params(selection, chosen)
    setting = ", ".join(parts + params) if params else listed(parts)
    if len(selection.models) > 1:
        setting = listed([model_phrase(selection, chosen), *parts])
    expected, score = _shown(selection, selection.corrected_score), metric.show(chosen.score)
    kept = words.variance_share(choice.cumulative_variance)
    result = f"{score} {metric.words}, {kept} of variance kept"
    if metric.task == "regress":
        expected, r2 = f"an error of {expected} in {words.target_name(record)}", selection.r2
        result = f"prediction error {score} ({metric.words})"
        result += "" if r2 is None else f", R2 {min(r2, 0.999) if r2 < 1 else 1:z.3f}"
    picked, guessing = "", _shown(selection, selection.cv.scoring.guessing_score)
    if stability := selection.stability:
        (low, high), share = stability.k, stability.scalings.get(choice.scaling, 0)
        picked = components(low) if low == high else f"{low} to {high} components"
        picked += f"; {share:.0%} pick {parts[0]}" if len(record.scalings) > 1 else ""
    return {
        "choice": f"{setting}: {result}",
        "guessing": f"guessing {metric.guess_words} ({guessing})",
        "expect": f"On new data expect {expected}",
        "interval": f"(95% sure: {' to '.join(_shown(selection, x) for x in selection.interval)})",
        "luck": ", allowing for lucky picks" if metric.higher_is_better else "",
        "tolerance": f"{100 * (record.settings.tolerance or 0):g}%",
        "picked": picked,
    }


def _of_the_facts(finding: Finding, record: Record, selection: Selection) -> dict[str, str]:
    def with_score(model: str) -> str:
        top = selection.with_pca(model=model).top()
        return f"{model_name(selection, model)} ({_shown(selection, top.score)})"

    facts, more = finding.facts, list[str]()
    for each in facts.get("candidates", ()):
        count = f"all {each.k}" if each.k == len(record.pca.eigenvalues) else each.k
        would = "would score" if selection.metric.higher_is_better else "would give"
        more += [f"{count if more else components(each.k)} {would} {_shown(selection, each.score)}"]
    classes, ranking = facts.get("classes", ()), facts.get("ranking")
    missed = listed(map(quoted, classes), joiner="or") if len(classes) <= 3 else "several classes"
    spell = with_score if finding.claim == "models" else str
    return {
        "more": ", and ".join(more),
        "missed": f"{missed}: try {finding.advice}" if finding.advice else missed,
        "ranked": _ranked(ranking, spell) if ranking else "",
        "where": " at their best k" if facts.get("at_best_k") else "",
        "depends": f" Their order depends on {on}." if (on := facts.get("depends_on")) else "",
        "others": f"model or {facts['option']}" if facts.get("option") else "model",
    }


def _ranked(ranking: Ranking, spell: Callable[[str], str]) -> str:
    level, worse = (list(map(spell, names)) for names in (ranking.level, ranking.worse))
    line = f"{listed(level)} can't be told apart" if len(level) > 1 else f"{level[0]} is best"
    verb = "is" if len(worse) == 1 else "are"
    return f"{line}; {listed(worse)} {verb} really worse" if worse else line


def _of_a_test(
    finding: Finding, test: Comparison, record: Record, selection: Selection
) -> dict[str, str]:
    """These are about the side that is not the choice."""
    chosen, other = selection.chosen, test.b if test.a == selection.chosen else test.a
    unclear = "the gap may be luck" if test.difference else "no different here"
    name, model = model_name(selection, other.model), model_phrase(selection, other)
    change = [name] if other.model != chosen.model else []
    change += [scaling_phrase(other.scaling)] if other.scaling != chosen.scaling else []
    change += [f"k={other.k}" if change else components(other.k)]
    change += words.varied_params(selection, other) if other.params != chosen.params else []
    columns, score = counted(record.data.features, "column"), _shown(selection, other.score)
    scores = f"scores {score}" if selection.metric.higher_is_better else f"errs by {score}"
    own = f": with {components(other.k)} of its own, it {scores}"
    return {
        "score": score,
        "scores": scores,
        "relation": _RELATIONS.get(test.verdict_on(other), unclear),
        "change": ", ".join(change),
        "columns": f"{columns}, {model}" if finding.facts.get("is_other_model") else columns,
        "model": name,
        "Model": words.sentence_case(model),
        "rival": f"{model} (k={other.k})" if other.k else model,
        "own": "" if finding.facts.get("is_said") else own,
        "scaling": scaling_phrase(other.scaling),
        "k": str(other.k),
        "whitening": "With whitening" if other.whiten else "Without whitening",
        # Whitening magnifies the last components, so a smaller k might well have done better.
        "same_k": " at the same k" if other.whiten else "",
        "end": (", but within --tolerance." if finding.is_tolerated else ".")
        + (f" Try {finding.advice}." if finding.advice else ""),
    }
