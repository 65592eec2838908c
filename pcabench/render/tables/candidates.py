"""The tables that set candidates against each other."""

from collections.abc import Callable, Iterable

from pcabench.messages import listed, printable
from pcabench.predict.validation import Validation, calibration
from pcabench.render import CAPTIONS, words
from pcabench.render.grid import Cell, Column, Grid, plain_row, text_columns
from pcabench.render.words import p_value, score_format, varied_params
from pcabench.search.inference import Comparison
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.settings.study import DEFAULT_THRESHOLDS
from pcabench.study.record import Record

_MEANINGS, _OPTIONS = CAPTIONS["rules"], CAPTIONS["options"]


def rules_table(record: Record) -> Grid:
    settings, selection = record.settings, record.selection
    agreeing: dict[tuple[str, int, float | None], list[str]] = {}
    reasons: dict[str, list[str]] = {}
    for rule in record.rules:
        name, is_chosen = rule["criterion"], rule["criterion"] == record.choice.criterion
        threshold = settings.threshold if is_chosen else DEFAULT_THRESHOLDS.get(name)
        label = name + (f" {threshold:g}" if threshold else "") + ("*" if is_chosen else "")
        if rule["k"] is None:
            reasons.setdefault(record.pca.undefined.get(name, ""), []).append(name)
        else:
            agreeing.setdefault((rule["scaling"], rule["k"], rule["score"]), []).append(label)

    columns = [*text_columns("rules", "scaling"), Column("k"), Column("variance")]
    columns += [Column(selection.metric.heading)] if selection else []
    spell, rows = selection and score_format(selection, (score for _, _, score in agreeing)), []
    for (name, k, score), labels in agreeing.items():
        kept = words.variance_share(record.scalings[name].variance_kept(k))
        rows.append(plain_row(", ".join(labels), name, k, kept, *([spell(score)] if spell else [])))
    named = [rule["criterion"] for rule in record.rules if rule["k"] is not None]
    captions = ["; ".join(f"{x}: {_MEANINGS[x]}" for x in named if x in _MEANINGS) + "."]
    if selection and any(score is None for _, _, score in agreeing):
        captions.append("No score: that k is beyond a fold's rank, or see the notes.")
    scored_ks = [(name, k) for name, k, score in agreeing if k and score]
    is_outside = (k not in selection.curve(name) for name, k in scored_ks) if selection else ()
    if record.is_sweep_given and any(is_outside):
        captions.append("A k outside --sweep is scored here, but cannot be chosen.")
    if any(k == 0 for _, k, _ in agreeing):
        scored = "; scored with k = 1" if selection else ""
        captions.append(f"k = 0: the rule finds no structure{scored}.")
    captions += [f"No k from {' or '.join(names)} ({why})." for why, names in reasons.items()]
    captions.append(_adequacy(record))
    return Grid("What each rule would choose", columns, rows, captions, topic="rules")


def _adequacy(record: Record) -> str:
    kmo, bartlett = record.adequacy.kmo, record.adequacy.bartlett
    if bartlett is None:
        return f"No KMO or Bartlett's test: {record.adequacy.undefined}."
    rating = "undefined"
    if kmo is not None:
        word = "good" if kmo >= 0.7 else "fair" if kmo >= 0.5 else "poor"
        rating = f"{kmo:.2f} ({word})"
    p = "< 0.001" if bartlett.p < 0.001 else f"= {bartlett.p:.3f}"
    sphericity = f"Bartlett chi2({bartlett.df}) = {bartlett.chisq:.1f}, p {p}"
    return f"Suited to PCA? KMO {rating}; {sphericity}."


def models_table(selection: Selection) -> Grid:
    spell = score_format(selection, selection.swept.where(converged=True).column("score"))

    def cells(each: Candidate | None) -> list[str]:
        setting = " ".join([each.scaling, *varied_params(selection, each)]) if each else "-"
        return [spell(each.score if each else None), setting]

    rows, heading = [], selection.metric.heading
    for name in selection.models:
        best = selection.with_pca(model=name).best()
        plain = selection.plain.where(k=None, model=name)
        row = plain_row(*cells(best), best.k if best else "-", *cells(plain.best()))
        mark = "*" if name == selection.chosen.model else ""
        rows.append([Cell(words.model_name(selection, name), mark), *row])
    columns = [Column("model", is_text=True), Column(heading, "with PCA")]
    columns += [Column("scaling", "with PCA", is_text=True), Column("k", "with PCA")]
    columns += [Column(heading, "without PCA"), Column("scaling", "without PCA", is_text=True)]
    title = "Each model at its best, with and without PCA"
    return Grid(title, columns, rows, ["* chosen.", *words.glossary(selection)], topic="models")


def calibration_table(found: Validation, selection: Selection) -> Grid:
    metric, score = selection.metric, selection.chosen.score
    errors = {"cross-validation": score, "validation": found.score}
    figures = {name: metric.show(error, like=score) for name, error in errors.items()}
    columns = [Column(name, metric.words) for name in errors]
    columns += [Column(name, "in validation") for name in calibration(found, metric)]
    row = plain_row(*figures.values(), *calibration(found, metric).values())
    return Grid("Calibration", columns, [row], [words.caption("calibration")], topic="validation")


def parameter_table(record: Record, selection: Selection, option: str) -> Grid | None:
    """The best score at each value of an option such as C, if several were swept."""
    tried = selection.cv.among([each for each in selection.with_pca() if option in each.params])
    if len(parts := tried.split_by(option)) < 2:
        return None
    spell, rows = score_format(selection, tried.where(converged=True).column("score")), []
    for value, part in parts.items():
        tops = map(part.best_by("scaling").get, record.scalings)
        cells = (cell for top in tops for cell in ((spell(top.score), top.k) if top else "--"))
        rows.append(plain_row(words.spelled(value), *cells))
    headings = selection.metric.heading, "k"
    columns = [Column(each, name) for name in record.scalings for each in headings]
    models = listed(words.model_name(selection, name) for name in tried.split_by("model"))
    title = f"Best score{f' of {models}' if selection.models[1:] else ''} at each {option}"
    return Grid(title, [Column(option), *columns], rows, [_OPTIONS.get(option, "")], topic="tuning")


def difference_format(selection: Selection, values: Iterable[float]) -> Callable[[float], str]:
    if selection.metric.in_percent:
        return lambda value: f"{100 * value:+z.2f}"
    spell = words.number_format([max(map(abs, values), default=0)])
    return lambda value: f"+{spell(value)}" if value >= 0 else spell(value)


def _test_cells(test: Comparison, spell: Callable[[float], str]) -> list[Cell]:
    interval = " to ".join(map(spell, test.adjusted_interval or test.interval))
    return plain_row(interval, p_value(test.p_adjusted), test.verdict)


def _test_caption(selection: Selection) -> str:
    own = selection.metric.words if selection.metric.is_share else "the target's unit"
    unit, factor = ("percentage points", 100) if selection.metric.in_percent else (own, 1)
    test, negligible = selection.cv.scoring.test, factor * selection.negligible
    return words.caption("tests", unit=unit, test=test, negligible=negligible)


def _count(candidate: Candidate) -> str:
    return "no PCA" if candidate.k is None else f"k={candidate.k}"


def comparisons_table(selection: Selection) -> Grid | None:
    def described(each: Candidate) -> str:
        parts = [each.scaling, _count(each), *varied_params(selection, each)]
        return printable(" ".join([each.model, *parts] if len(selection.models) > 1 else parts))

    # The second opinion has the last word on doing without PCA.
    if not (
        shown := [x for x in selection.swept_tests if x.b.role == "swept" or not selection.rivals]
    ):
        return None
    spell = difference_format(selection, (end for each in shown for end in each.interval))
    rows = [
        plain_row(described(c.a), described(c.b), spell(c.difference)) + _test_cells(c, spell)
        for c in shown
    ]
    columns = [*text_columns("a", "b"), *map(Column, ("a - b", "interval", "adj. p"))]
    allows = "are widened as their p is" if shown[0].adjusted_interval else "are plain 95% ones"
    key = f"{_test_caption(selection)} The other intervals {allows}."
    return Grid(
        "Is the difference real?", columns + text_columns("a is"), rows, [key], topic="tests"
    )


def baselines_table(selection: Selection) -> Grid | None:
    converged, rows = [test for test in selection.rivals if test.a.converged], []
    spell = score_format(selection, (test.a.score for test in converged))
    signed = difference_format(selection, (test.difference for test in converged))
    for test in selection.rivals:
        parts = [words.model_phrase(selection, test.a), test.a.scaling, _count(test.a)]
        if test.a.role == "whitening":
            parts.append("whitened" if test.a.whiten else "unwhitened")
        if test.a.role == "left-out":
            parts.append("with what was left out")
        score = Cell(spell(test.a.score), "" if test.a.converged else "!")
        rows.append([Cell(", ".join(parts)), score, *_test_cells(test, signed)])
    columns = [Column("setting", is_text=True), Column(selection.metric.heading)]
    columns += [Column("minus the choice"), Column("adj. p"), Column("it is", is_text=True)]
    captions = ["! did not converge."] if len(converged) < len(rows) else []
    captions += [_OPTIONS["C"], _test_caption(selection)]
    return Grid("The second opinion", columns, rows, captions, topic="models") if rows else None
