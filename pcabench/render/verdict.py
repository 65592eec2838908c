"""The answer in plain words, in at most six lines, and what was read."""

from pcabench.notes import counted, listed, printable, quoted, shortened
from pcabench.record import Comparison, Record
from pcabench.render.words import metric_name, percent, scaling_phrase, variance_share

_MOST_LINES = 6
_RULE_MEANINGS = {
    "parallel": "Parallel analysis (keep what beats shuffled data)",
    "broken-stick": "The broken-stick rule (keep what beats a random share)",
    "elbow": "The elbow rule (stop at the bend of the variance curve)",
    "map": "Velicer's MAP (leave the least correlation behind)",
    "mle": "Minka's rule (the likeliest number of dimensions)",
    "gavish-donoho": "The Gavish-Donoho rule (keep what stands out from noise)",
}


def verdict_lines(record: Record) -> list[str]:
    if record.choice.accuracy is None:
        return _unlabelled(record)
    fixed = record.choice.criterion not in ("accuracy", "best", "one-se")
    # Each line with its rank: where there are too many, the highest ranks go.
    ranked = [
        (0, _guessing(record)),
        (0, _choice(record)),
        (3, _neighbours(record) if fixed else []),
        (2, [_against_best(record)]),
        (1, [_against_no_pca(record)]),
        (0, _scalings(record, fixed)),
        (0, [_expectation(record)]),
        (4, _stability(record, fixed)),
    ]
    drafts = (
        [line for rank, lines in ranked if rank <= most for line in lines] for most in (4, 3, 2, 1)
    )
    return next(lines for lines in drafts if len(lines) <= _MOST_LINES)


def _share(value: float | None) -> str:
    return percent(value, 1)


def _components(k: int | None) -> str:
    return counted(k or 0, "component")


def _rule_sentence(record: Record) -> list[str]:
    criterion, threshold = record.choice.criterion, record.settings.threshold
    k = record.chosen.criteria.get(criterion)
    if k is None:
        return []
    if criterion == "variance":
        return [f"Keeping {(threshold or 0) * 100:g}% of the variance takes {_components(k)}."]
    size = "at least average" if threshold == 1 else f"at least {threshold or 0:g} x average"
    rule = _RULE_MEANINGS.get(criterion, f"Kaiser's rule (keep those with {size} variance)")
    return [f"{rule} keeps {_components(k)}" + (": no structure." if k == 0 else ".")]


def _choice(record: Record) -> list[str]:
    choice, rule = record.choice, _rule_sentence(record)
    setting = f"{scaling_phrase(choice.scaling)} and {_components(choice.k)}"
    if len(record.settings.C) > 1:
        setting = f"{setting.replace(' and', ',')}, C={choice.C:g}"
    opening = "With" if rule or choice.criterion == "components" or _guessing(record) else "Use"
    return [
        *rule,
        f"{opening} {setting}: "
        f"{_share(choice.accuracy)} {metric_name(record)}, "
        f"{variance_share(choice.cumulative_variance)} of variance kept.",
    ]


def _guessing(record: Record) -> list[str]:
    evaluation = record.evaluation
    if evaluation is None or evaluation.beats_guessing:
        return []
    return [
        "Nothing here clearly beats always guessing the largest class "
        f"({_share(evaluation.guessing_accuracy)})."
    ]


def _neighbours(record: Record) -> list[str]:
    """What one more component, and all of them, would score: the cost of obeying a rule."""
    curve, rank = record.chosen.curve, len(record.chosen.eigenvalues)
    larger = [k for k, row in curve.items() if k > record.choice.k and row.converged]
    if not larger:
        return []
    line = f"{_components(larger[0])} would score {_share(curve[larger[0]].accuracy)}"
    if len(larger) > 1:
        last = f"all {rank}" if larger[-1] == rank else str(larger[-1])
        line += f", and {last} would score {_share(curve[larger[-1]].accuracy)}"
    return [line + "."]


def _relation(comparison: Comparison | None) -> str:
    """How the other side of a comparison stands to the choice."""
    if comparison is None:
        return "the same"
    return {
        "worse": "really better",
        "better": "really worse",
        "equivalent": "practically the same",
        "unclear": "the gap may be luck" if comparison.difference else "no different here",
    }[comparison.verdict]


def _against_best(record: Record) -> str:
    choice, best = record.choice, record.best
    if best is None or (best.scaling, best.k) == (choice.scaling, choice.k):
        return "No other setting with PCA scores higher."
    where = _components(best.k)
    if best.scaling != choice.scaling:
        where = f"{scaling_phrase(best.scaling)}, {where}"
    if best.C != choice.C:
        where += f", C={best.C:g}"
    relation = _relation(record.comparison((choice.scaling, choice.k), (best.scaling, best.k)))
    return f"The best score is {_share(best.accuracy)} ({where}): {relation}."


def _against_no_pca(record: Record) -> str:
    choice, plain = record.choice, record.chosen.no_pca
    if not plain.converged:
        return "Without PCA the classifier did not converge."
    relation = _relation(record.comparison((choice.scaling, choice.k), (choice.scaling, None)))
    if relation == "really better":
        relation += ", so PCA costs accuracy here"
    columns = counted(record.data.features, "column")
    if plain.C != choice.C:
        columns += f", C={plain.C:g}"
    return f"No PCA ({columns}) scores {_share(plain.accuracy)}: {relation}."


def _scalings(record: Record, fixed: bool) -> list[str]:
    best = record.best
    if best is None:
        return []
    level = [best.scaling]
    worse: list[str] = []
    for name, each in record.scalings.items():
        found = each.best and record.comparison((name, each.best.k), (best.scaling, best.k))
        if found:
            (worse if found.verdict == "worse" else level).append(name)
    if len(level + worse) == 1:
        return []
    line = f"{listed(level)} can't be told apart" if len(level) > 1 else f"{best.scaling} is best"
    if worse:
        line += f"; {listed(worse)} {'is' if len(worse) == 1 else 'are'} really worse"
    depends = any(note.code == "ranking-depends-on-C" for note in record.notes)
    return [
        f"Scalings{' at their best k' if fixed else ''}: {line}."
        + (" Their order depends on C." if depends else "")
    ]


def _expectation(record: Record) -> str:
    low, high = record.choice.interval or (None, None)
    return (
        f"On new data expect {_share(record.choice.corrected_accuracy)} "
        f"(95% sure: {_share(low)} to {_share(high)}), allowing for lucky picks."
    )


def _stability(record: Record, fixed: bool) -> list[str]:
    stability, scaling = record.choice.stability, record.choice.scaling
    if stability is None or (fixed and len(record.scalings) == 1):
        return []
    low, high = stability.k
    counts = _components(low) if low == high else f"{low} to {high} components"
    line = f"90% of resamples of the rows pick {counts}"
    if len(record.scalings) > 1:
        line += f"; {stability.scalings.get(scaling, 0):.0%} pick {scaling_phrase(scaling)}"
    return [line + "."]


def _unlabelled(record: Record) -> list[str]:
    choice = record.choice
    lines = [
        *_rule_sentence(record),
        f"With {scaling_phrase(choice.scaling)}, {_components(choice.k)} of "
        f"{len(record.chosen.eigenvalues):,} {'keeps' if choice.k == 1 else 'keep'} "
        f"{variance_share(choice.cumulative_variance)} of the variance.",
    ]
    answers = [k for k in record.chosen.criteria.values() if k is not None]
    if answers and min(answers) < max(answers):
        lines.append(f"The rules below range from {min(answers)} to {_components(max(answers))}.")
    return lines


def reading_lines(record: Record) -> list[str]:
    """What was read and left out, and how it was scored."""
    data = record.data
    found = [counted(data.rows, "row"), counted(data.features, "feature")]
    if data.classes is not None:
        found.append(counted(data.classes, "class"))
    first = f"Read {printable(data.inputs[0].name)}: {', '.join(found)}"
    if data.target is not None:
        first += f" (label: {shortened(printable(data.target), 30)})"
    left_out = [counted(data.left_out_rows, "row")] if data.left_out_rows else []
    if data.left_out_columns:
        names = listed(map(quoted, data.left_out_columns), most=3)
        left_out.append(f"{counted(len(data.left_out_columns), 'column')} ({names})")
    first += f". Left out {listed(left_out)}." if left_out else "."
    return [first, *_scoring(record)]


def _scoring(record: Record) -> list[str]:
    data, settings, evaluation = record.data, record.settings, record.evaluation
    if data.test_rows:
        how = f"on {printable(data.inputs[-1].name)} ({counted(data.test_rows, 'row')})"
    elif evaluation is None:
        return []
    elif evaluation.method == "holdout":
        how = f"on {evaluation.held_out_rows:,} held-out rows"
    else:
        how = f"by {settings.folds}-fold cross-validation"
        how += f", {settings.repeats} times over" if settings.repeats != 1 else ""
    grouped = (
        f", keeping each {quoted(settings.group)} together" if settings.group and evaluation else ""
    )
    return [f"{'Scored' if evaluation else 'Test error measured'} {how}{grouped}."]
