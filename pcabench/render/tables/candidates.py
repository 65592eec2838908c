"""The tables that set candidates against each other."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pcabench.messages import listed, printable
from pcabench.render import CAPTIONS, words
from pcabench.render.grid import Cell, Grid, table
from pcabench.render.words import model_name, score_format, spans, variance_share, varied_params
from pcabench.search.inference import Comparison
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.settings.study import DEFAULT_THRESHOLDS
from pcabench.study.record import Record

_MEANINGS, _OPTIONS = CAPTIONS["rules"], CAPTIONS["options"]
_STORED_ROLES = {"whitening": ", whitening switched over", "left-out": ", with what was left out"}


def rules_table(record: Record) -> Grid:
    selection, choice, own = record.selection, record.choice, record.own_components
    rules, agreeing = [each for each in record.rules if each["k"] is not None], defaultdict(list)
    for rule in rules:
        name, is_in_use = rule["criterion"], rule["criterion"] == choice.criterion
        threshold = record.settings.threshold if is_in_use else DEFAULT_THRESHOLDS.get(name)
        label = name + (f" {threshold:g}" if threshold else "") + "*" * is_in_use
        agreeing[_outcome(record, rule)].append(label)
    rows, spell = [], score_format(selection, (x["score"] for x in rules)) if selection else None
    for (name, k, kept, score, is_choice), labels in agreeing.items():
        kept_by_own = variance_share(choice.cumulative_variance) if is_choice else "-"
        shares = variance_share(kept), kept_by_own if own else None
        rows.append((", ".join(labels), name, k, *shares, spell and spell(score)))
    names, reasons = [each["criterion"] for each in rules], defaultdict(list)
    for name in (name for name, k in record.pca.criteria.items() if k is None):
        reasons[record.pca.undefined.get(name, "")].append(name)
    facts = {
        **({"own": own.method, "of_pca": "PCA "} if own else {"own": "", "of_pca": ""}),
        "metric": selection and selection.metric.heading,
        "star": "* the rule in use." * (choice.criterion in names),
        "meanings": "; ".join(f"{x}: {_MEANINGS[x]}" for x in names if x in _MEANINGS),
        "undefined": " ".join(f"No k from {' or '.join(x)} ({why})." for why, x in reasons.items()),
    }
    if any(each["k"] == 0 for each in rules):
        facts["at_zero"] = "; scored with k = 1" if selection else ""
    if selection:
        unscored = {each["k"] for each in rules if each["score"] is None}
        swept = {0, *unscored, *map(record.k_of, selection.choosable)}
        outside = {each["k"] for each in rules if record.is_sweep_given} - swept
        facts |= {"unscored": spans(unscored) or None, "outside": spans(outside) or None}
        facts["models"] = "The model may differ between rows." * (len(selection.models) > 1)
    return table("rules", rows, **facts, **_adequacy(record))


def _outcome(record: Record, rule: dict[str, Any]) -> tuple[Any, ...]:
    """A rule's scaling, k, variance and score, and whether these are the choice."""
    name, k, kept, score = (rule[x] for x in ("scaling", "k", "cumulative_variance", "score"))
    if (selection := record.selection) is None:
        return name, k, kept, score, False
    chosen, is_in_use = selection.chosen, rule["criterion"] == record.choice.criterion
    # A label-free rule has the top score at its k, where a simpler model may be chosen.
    if (name, k) == (chosen.scaling, record.k_of(chosen)) and (is_in_use or score == chosen.score):
        return name, chosen.k or "no PCA", kept, chosen.score, True
    is_plain = k == record.scalings[name].rank and not selection.with_pca(k=k, score=score)
    is_plain = is_plain and bool(selection.plain.where(score=score))
    return name, "no PCA" if is_plain else k, kept, score, False


def _adequacy(record: Record) -> dict[str, object]:
    kmo, bartlett = record.adequacy.kmo, record.adequacy.bartlett
    if bartlett is None:
        return {"no_test": record.adequacy.undefined}
    word = "good" if (kmo or 0) >= 0.7 else "fair" if (kmo or 0) >= 0.5 else "poor"
    rating = "undefined" if kmo is None else f"{kmo:.2f} ({word})"
    return {"bartlett": bartlett, "kmo": rating, "p": words.p_relation(bartlett.p)}


def models_table(selection: Selection) -> Grid:
    spell = score_format(selection, selection.swept.where(converged=True).column("score"))
    reduced, plain = selection.with_pca().best_by("model"), selection.plain.where(k=None)
    found = [(x, reduced.get(x), plain.where(model=x).best()) for x in selection.models]
    chosen, rows = selection.chosen, []
    # The choice is the simplest that will do, which need not be its model at its best.
    if not any(chosen in each[1:] for each in found):
        found.append((chosen.model, chosen, None) if chosen.k else (chosen.model, None, chosen))
    for name, *sides in found:
        row: dict[Any, object] = {"model": model_name(selection, name)}
        for group, each in zip(("with PCA", "without PCA"), sides, strict=True):
            setting = " ".join([each.scaling, *varied_params(selection, each)]) if each else "-"
            row[selection.metric.heading, group] = spell(each.score if each else None)
            row["scaling", group] = Cell(setting, "*" * (each == chosen))
            row["k", "with PCA"] = sides[0].k if sides[0] else "-"
        rows.append(row)
    known = filter(None, map(selection.built_in, selection.models))
    own = listed(each.words for each in known if each.finds_components) or None
    return table("models", rows, glossary=words.glossary(selection), own=own)


def parameter_table(record: Record, selection: Selection, option: str) -> Grid | None:
    """The best score at each value of an option such as C, if several were swept."""
    tried = selection.cv.among([each for each in selection.with_pca() if option in each.params])
    if len(parts := tried.split_by(option)) < 2:
        return None
    spell = score_format(selection, tried.where(converged=True).column("score"))
    rows: list[dict[Any, object]] = [{option: words.spelled(value)} for value in parts]
    for row, part in zip(rows, parts.values(), strict=True):
        for name in record.scalings:
            top = part.where(scaling=name).best()
            row[selection.metric.heading, name] = spell(top.score if top else None)
            row["k", name] = top.k if top else "-"
    models = listed(model_name(selection, name) for name in tried.split_by("model"))
    of = f" of {models}" if selection.models[1:] else ""
    return table("parameter", rows, of=of, option=option, meaning=_OPTIONS.get(option))


def difference_format(selection: Selection, values: Iterable[float]) -> Callable[[float], str]:
    if selection.metric.in_percent:
        return lambda value: f"{100 * value:+z.2f}"
    spell = words.number_format([max(map(abs, values), default=0)])
    return lambda value: f"+{spell(value)}" if value >= 0 else spell(value)


def comparison_tables(selection: Selection) -> Iterator[Grid]:
    """The tests within the sweep, and those of the second opinion."""

    def described(each: Candidate) -> str:
        count = f"k={each.k}" if each.k else "no PCA"
        if each.is_of_sweep:
            parts = [each.scaling, count, *varied_params(selection, each)]
            return printable(" ".join([each.model, *parts] if selection.models[1:] else parts))
        text = f"{words.model_phrase(selection, each)}, {each.scaling}, {count}"
        return text + _STORED_ROLES.get(each.role, "")

    def cells(test: Comparison) -> tuple[str, ...]:
        interval = " to ".join(map(signed, test.adjusted_interval or test.interval))
        return interval, words.p_value(test.p_adjusted), test.verdict

    metric, rivals = selection.metric, selection.rivals
    converged = [each for each in selection.comparisons if each.a.converged]
    signed = difference_format(selection, (x for each in converged for x in each.interval))
    facts: dict[str, Any] = {"negligible": selection.negligible * (100 if metric.in_percent else 1)}
    facts |= {"unit": words.difference_unit(selection), "test": selection.cv.scoring.test}
    # The second opinion has the last word on doing without PCA.
    swept = [x for x in selection.swept_tests if x.b.role == "swept" or not rivals]
    is_wide = any(each.adjusted_interval for each in swept)
    rows = ((described(x.a), described(x.b), signed(x.difference), *cells(x)) for x in swept)
    kind = "are widened as their p is" if is_wide else "are plain 95% ones"
    yield table("tests", rows, intervals=kind, **facts)
    spell = score_format(selection, (x.a.score for x in rivals if x.a.converged))
    scores = [Cell(spell(x.a.score), "!" * (not x.a.converged)) for x in rivals]
    others = ((described(x.a), score, *cells(x)) for x, score in zip(rivals, scores, strict=True))
    facts["failed"] = "! did not converge." * any(each.mark for each in scores)
    facts["cost"] = _OPTIONS["C"] * any("C" in each.a.params for each in rivals)
    yield table("rivals", others, metric=metric.heading, **facts)
