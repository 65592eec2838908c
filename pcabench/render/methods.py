"""The methods paragraph for a paper. methods.txt.jinja has its sentences."""

import math
from typing import Any

from pcabench.explain.associations import SHUFFLES
from pcabench.messages import counted, listed, quoted
from pcabench.render import wordings, words
from pcabench.render.markdown import escape
from pcabench.render.points import named
from pcabench.render.templates import filled
from pcabench.render.verdict import result_phrases
from pcabench.schema.dataset import Filters
from pcabench.search.correction import DRAWS
from pcabench.search.results import CVResults
from pcabench.search.selection import Selection
from pcabench.settings.study import SCORE_CRITERIA
from pcabench.steps.recipe import parse_recipe
from pcabench.study.record import Record

_TEXT = wordings("methods")


def methods_paragraph(record: Record) -> str:
    """What was done, for a paper. A stored result keeps the paragraph that it was saved with."""
    if record.methods:
        return record.methods
    selection = record.selection
    recipes = list(record.scalings) if selection else [record.choice.scaling]
    steps = (step for name in recipes for step in record.recipe(name).steps)
    helpers = counted, listed, quoted, named, math.isclose, map, zip
    lines = filled(
        __file__,
        "methods.txt.jinja",
        **{each.__name__: each for each in helpers},
        **(_search(record, selection) if selection else {"outcome": f"k = {record.choice.k}"}),
        record=record,
        said=result_phrases(record),
        text=_TEXT,
        words=words,
        recipe=_recipe,
        recipes=recipes,
        has_segments=any(step.segments for step in steps),
        exclusions=_exclusions,
        criterion=_criterion(record),
        shuffles=SHUFFLES,
    )
    text = " ".join(filter(None, map(str.strip, lines.split("\n"))))
    # A work is cited where it is first used.
    for key in _TEXT["references"]:
        before, citation, after = text.partition(f" ({key})")
        text = before + citation + after.replace(f" ({key})", "")
    return text


def references(record: Record) -> list[str]:
    """The reference for each citation in the paragraph, in alphabetical order."""
    text = methods_paragraph(record)
    return [full for key, full in _TEXT["references"].items() if f"{key})" in text]


def methods_markdown(record: Record) -> str:
    blocks = ["# Methods", escape(methods_paragraph(record)), "## References"]
    return "\n\n".join([*blocks, *map(escape, references(record))]) + "\n"


def _exclusions(filters: Filters) -> str:
    reasons = [
        f"those with {quoted(column)} {'other than' if keeps else 'equal to'} "
        + listed(map(quoted, cells), joiner="or")
        for column, keeps, cells in filters.where
    ]
    excluded = sum(len(positions) for _, positions in filters.excluded)
    return listed(reasons + [f"{excluded:,} picked individually"] * bool(excluded))


def _recipe(name: str) -> str:
    steps = [
        _TEXT["steps"].get(step.name, step.words).format(f"{step.argument or 0:,.10g}")
        for step in parse_recipe(name).steps
    ]
    return " followed by ".join(steps) or "no scaling"


def _model(selection: Selection, name: str, tried: CVResults) -> str:
    """The model in words, with the values of its parameters among the `tried` candidates."""
    if (known := selection.built_in(name)) is None:
        return f"the user-supplied estimator {quoted(name)}"
    parts = []
    for option, phrase in _TEXT["parameters"].items():
        values = dict.fromkeys(each.params[option] for each in tried if option in each.params)
        spelled = (_TEXT["values"].get(value, words.spelled(value)) for value in values)
        if values and not (option == "gamma" and tried.top().params.get("kernel") == "linear"):
            parts.append(phrase.format(listed(spelled, most=12, joiner="or")))
    use = "regression" if known.task == "regress" else "discriminant analysis"
    kind: str = _TEXT["models"].get(name, known.words).format(use=use)
    return f"{kind} with {listed(parts)}" if parts else kind


def _search(record: Record, selection: Selection) -> dict[str, Any]:
    """The phrases for what was tried and chosen."""
    swept, chosen = selection.choosable, selection.chosen
    whitened = {each.whiten for each in selection.with_pca() if each.model != "pls"}
    slow = (name for name in selection.models if getattr(selection.built_in(name), "is_slow", True))
    parts = [_recipe(chosen.scaling)] if len(record.scalings) > 1 else []
    if len(swept.where(scaling=chosen.scaling, k=chosen.k)) > 1 or not chosen.k:
        if chosen.k and len(selection.with_pca(model=chosen.model).split_by("whiten")) > 1:
            parts.append("whitening" if chosen.whiten else "no whitening")
        parts.append(_model(selection, chosen.model, swept.among([chosen])))
    reduced, plain = selection.with_pca().split_by("model"), selection.swept.split_by("model")
    return {
        "ks": words.spans(selection.with_pca().split_by("k")),
        "whitening": _TEXT["whitening"].get(" ".join(map(str, sorted(whitened))), ""),
        "models": [_model(selection, *each) for each in reduced.items()],
        "plain_models": [_model(selection, n, x) for n, x in plain.items() if n not in reduced],
        "slow": listed(words.model_name(selection, name) for name in slow),
        "is_by_score": record.choice.criterion in SCORE_CRITERIA,
        "outcome": listed([f"k = {chosen.k}" if chosen.k else "no PCA", *parts]),
        "draws": f"{DRAWS:,}",
    }


def _criterion(record: Record) -> str:
    settings, rule = record.settings, record.choice.criterion
    shuffles = record.pca.parallel_shuffles
    null = f"{shuffles} feature-wise permutations" if shuffles else "simulated uncorrelated data"
    wording: str = _TEXT["criteria"].get(rule, f"set by the rule {rule}")
    if settings.defaults.chooses_model:
        wording = wording.replace("the one with the fewest components", _TEXT["simplest"])
    text = wording.format(
        metric=record.selection and record.selection.metric.words,
        tolerance=words.tolerance(record, "percentage point"),
        threshold=settings.threshold,
        percent=100 * (settings.threshold or 0),
        components=settings.components,
        neighbors=listed(map(str, settings.neighbors)),
        null=null,
    )
    answer = settings.components or record.pca.criteria.get(rule, record.choice.k)
    if answer is None:
        return f"{text}; as none did, the largest was used"
    if answer == 0:
        return f"{text}; as this kept no component, one was used"
    return f"{text}, but limited by the rank of the data" if answer > record.choice.k else text
