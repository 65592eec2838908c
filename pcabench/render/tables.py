"""Which tables a result shows, and those that do not run over k."""

import numpy as np

from pcabench.arrays import Ints
from pcabench.experiment.settings import DEFAULT_THRESHOLDS
from pcabench.notes import printable, shortened
from pcabench.record import Record, RuleRow, Sample, Scored
from pcabench.render.curve_tables import cost_table, spectrum_table, sweep_table
from pcabench.render.grid import Cell, Column, Grid, plain_row
from pcabench.render.words import magnitude, p_value, percent, scaling_phrase

_NAME_WIDTH = 30
_MOST_FEATURES = 70
_MOST_COMPONENTS = 8
_MOST_CLASSES = 30


def result_tables(
    record: Record, *, loadings: bool, confusion: bool, roomy: bool = False
) -> list[Grid]:
    """`roomy` is for a page, where a long table costs less than in a terminal."""
    tables = [spectrum_table(record, 20 if roomy else 10), sweep_table(record, 64 if roomy else 40)]
    if record.evaluation and len(record.settings.C) > 1:
        tables.append(cost_table(record))
    tables.append(_rules_table(record))
    if record.comparisons:
        tables.append(_comparisons_table(record))
    if loadings:
        tables.append(_loadings_table(record))
    if confusion and record.confusion is not None:
        tables.append(_confusion_table(record, np.array(record.confusion)))
    return tables


def _name(text: str, width: int = _NAME_WIDTH) -> str:
    return shortened(printable(text), width)


def _rules_table(record: Record) -> Grid:
    settings, scored = record.settings, record.evaluation is not None

    def label(rule: RuleRow) -> str:
        threshold = DEFAULT_THRESHOLDS.get(rule.criterion)
        if threshold is None:
            return rule.criterion
        own = settings.threshold if rule.criterion == settings.criterion else threshold
        return f"{rule.criterion} {own:g}"

    columns = [Column("rule", is_text=True), Column("scaling", is_text=True), Column("k")]
    columns += [Column("variance")] + [Column("accuracy")] * scored
    rows = []
    reasons: dict[str, list[str]] = {}
    for rule in record.rules:
        mark = "*" if rule.criterion == record.choice.criterion else ""
        rows.append(
            [
                Cell(label(rule), mark),
                *plain_row(rule.scaling, "-" if rule.k is None else rule.k),
                Cell(percent(rule.cumulative_variance, 1), bar=rule.cumulative_variance),
                *[Cell(percent(rule.accuracy))] * scored,
            ]
        )
        if reason := record.scalings[rule.scaling].undefined.get(rule.criterion):
            reasons.setdefault(reason, []).append(rule.criterion)
    captions = [f"No k from {' or '.join(names)} ({reason})." for reason, names in reasons.items()]
    if scored and any(rule.k is not None and rule.accuracy is None for rule in record.rules):
        captions.append("No accuracy: that k is beyond a fold's rank, or see the notes.")
    if scored and any(rule.k == 0 for rule in record.rules):
        captions.append("k = 0 means that the rule finds no structure; it is scored with k = 1.")
    return Grid("What each rule would choose", columns, rows, [*captions, _adequacy(record)])


def _adequacy(record: Record) -> str:
    kmo, bartlett = record.adequacy.kmo, record.adequacy.bartlett
    if bartlett is None:
        return f"No KMO or Bartlett's test: {record.adequacy.undefined}."
    rating = "undefined"
    if kmo is not None:
        word = "good" if kmo >= 0.7 else "fair" if kmo >= 0.5 else "poor"
        rating = f"{kmo:.2f} ({word})"
    p = "< 0.001" if bartlett.p < 0.001 else f"= {bartlett.p:.3f}"
    return (
        f"Suited to PCA? KMO {rating}; Bartlett chi2({bartlett.df}) = {bartlett.chisq:.1f}, p {p}."
    )


def _comparisons_table(record: Record) -> Grid:
    def described(setting: Scored) -> str:
        cost = f" C={setting.C:g}" if len(record.settings.C) > 1 else ""
        return f"{setting.scaling} {'no PCA' if setting.k is None else f'k={setting.k}'}{cost}"

    columns = [Column("a", is_text=True), Column("b", is_text=True), Column("a - b")]
    columns += [Column("95% interval"), Column("adj. p"), Column("a is", is_text=True)]
    rows = [
        plain_row(
            described(each.a),
            described(each.b),
            f"{100 * each.difference:+.2f}",
            f"{100 * each.interval[0]:+.2f} to {100 * each.interval[1]:+.2f}",
            p_value(each.p_adjusted),
            each.verdict,
        )
        for each in record.comparisons or ()
    ]
    test = record.evaluation.test if record.evaluation else ""
    caption = (
        f"Differences are in percentage points. p is from the {test} test, and allows for making "
        "several comparisons (Holm); the interval does not. Equivalent: the interval lies within "
        f"+/-{100 * record.settings.tolerance:g}."
    )
    return Grid("Is the difference real?", columns, rows, [caption])


def heaviest_features(record: Record, components: int, most: int) -> Ints:
    """The features with the largest loadings on the first components, in their own order."""
    weights = np.abs(record.chosen.components[:components]).max(axis=0)
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def _loadings_table(record: Record) -> Grid:
    vectors = record.chosen.components
    count = min(len(vectors), max(record.choice.k, 4), _MOST_COMPONENTS)
    features = record.data.features
    shown = heaviest_features(record, count, features if features <= _MOST_FEATURES else 30)
    rows = [
        plain_row(_name(record.data.feature_names[at]), *(f"{v:z.4f}" for v in vectors[:count, at]))
        for at in shown
    ]
    columns = [Column("feature", is_text=True)] + [Column(f"PC{at + 1}") for at in range(count)]
    captions = []
    if count < len(record.chosen.eigenvalues) or len(shown) < features:
        which = f"the {len(shown)} heaviest of {features:,} features on " * (len(shown) < features)
        captions.append(f"Showing {which}the first {count} components; --out has more.")
    title = f"Loadings (eigenvectors) under {scaling_phrase(record.choice.scaling)}"
    return Grid(title, columns, rows, captions)


def _confusion_table(record: Record, counts: Ints) -> Grid:
    names = [_name(name) for name in record.data.class_names]
    title = f"Confusion matrix at k = {record.choice.k}"
    repeats = record.settings.repeats or 1
    captions = [f"Each row is counted once in each of the {repeats} repeats."] * (repeats > 1)
    if len(names) > _MOST_CLASSES:
        mistakes = counts - np.diag(np.diag(counts))
        worst = np.argsort(-mistakes, axis=None, kind="stable")[
            : min(20, np.count_nonzero(mistakes))
        ]
        pairs = zip(*np.unravel_index(worst, mistakes.shape), strict=True)
        rows = [plain_row(names[true], names[said], counts[true, said]) for true, said in pairs]
        columns = [Column("true", is_text=True), Column("predicted", is_text=True), Column("rows")]
        captions.append(
            f"The commonest mistakes among {len(names)} classes; --format json has all."
        )
        return Grid(title, columns, rows, captions)
    headings = names
    if sum(len(name) + 2 for name in names) > 60 and max(map(len, names)) > 5:
        headings = [f"({at + 1})" for at in range(len(names))]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    columns = [Column("true \\ predicted", is_text=True), *map(Column, headings)]
    rows = [plain_row(name, *row) for name, row in zip(names, counts.tolist(), strict=True)]
    return Grid(title, columns, rows, captions)


def sample_table(record: Record, sample: Sample) -> Grid:
    names = record.data.feature_names[:_MOST_FEATURES]
    rows = [
        plain_row(
            _name(name), *(magnitude(each[at]) for each in (sample.values, *sample.scaled.values()))
        )
        for at, name in enumerate(names)
    ]
    columns = [Column("feature", is_text=True), Column("as read"), *map(Column, sample.scaled)]
    cut = [f"Showing {len(names)} of {record.data.features:,} features."] * (
        len(names) < record.data.features
    )
    return Grid(sample_title(sample), columns, rows, cut)


def sample_title(sample: Sample) -> str:
    label = "" if sample.label is None else f" (class {_name(sample.label)})"
    return f"Row {sample.row:,}{label} under each scaling"
