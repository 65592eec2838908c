"""Which tables a result shows, and those about features and rows."""

from collections.abc import Iterator
from dataclasses import astuple
from itertools import groupby
from typing import Any

import numpy as np

from pcabench.arrays import Floats
from pcabench.explain.coefficients import Coefficients
from pcabench.explain.outliers import Outliers
from pcabench.messages import counted, listed, printable
from pcabench.render import CAPTIONS, words
from pcabench.render.grid import Cell, Grid, beyond, table
from pcabench.render.tables import candidates, components, loadings
from pcabench.render.verdict import quoted_figures
from pcabench.render.words import number_format, percent, scaling_phrase, short_name
from pcabench.search.selection import Selection
from pcabench.settings.study import Output
from pcabench.study.record import Record

_MOST_FEATURES, _MOST_CLASSES = 70, 30
_MOST_COLUMNS, _ENDS = 200, 5
_ASCII_SHADES = " .:-=+*#%@"
_BLOCK_SHADES = " \u2591\u2592\u2593\u2588"


def result_tables(
    record: Record, view: Output, *, details: bool = True, rows: tuple[int, int] = (10, 40)
) -> list[Grid]:
    """The tables to show, in order. The spectrum and the sweep are cut to about so many `rows`."""
    selection, settings, preset = record.selection, record.settings, record.settings.defaults
    tables: list[Grid | None] = [components.spectrum_table(record, rows[0], details=details)]
    tables += components.sweep_tables(record, rows[1], details=details)
    if selection:
        options = dict.fromkeys(name for each in selection.with_pca() for name in each.params)
        # The values that a preset supplied were not asked about.
        asked = (x for x in options if details or getattr(settings, x, 0) != getattr(preset, x, 0))
        tables += [candidates.parameter_table(record, selection, option) for option in asked]
        if len(selection.models) > 1 and (details or not preset.chooses_model):
            tables.append(candidates.models_table(selection))
    tables += _details(record) if details else ()
    meaning = loadings.loadings_tables(record, asked=view.loadings, details=details)
    tables = [*meaning, *tables] if record.data.kind == "questionnaire" else [*tables, *meaning]
    if view.confusion and selection and selection.confusion is not None:
        tables.append(_confusion_table(record))
    return [each for each in tables if each and each.rows]


def _details(record: Record) -> Iterator[Grid]:
    is_calibrated = bool(record.validation and record.validation.bias is not None)
    key = CAPTIONS["tables"]["calibration"] * is_calibrated
    yield table("choice", quoted_figures(record), calibration=key)
    if selection := record.selection:
        yield from (_importance_table(record, selection), _coefficients_table(record))
    yield from (loadings.firmness_table(record), loadings.associations_table(record))
    yield candidates.rules_table(record)
    yield from candidates.comparison_tables(selection) if selection else ()
    yield from (_columns_table(record), _outliers_table(record))


def _importance_table(record: Record, selection: Selection) -> Grid:
    rows, found = [], record.importance
    spell = candidates.difference_format(selection, (x for each in found for x in each.interval))
    for each in found:
        cost = Cell(spell(each.drop), bar=max(each.drop, 0) / (abs(found[0].drop) or 1))
        rows.append((short_name(each.column, 40), cost, " to ".join(map(spell, each.interval))))
    return table("importance", rows, unit=words.difference_unit(selection))


def _coefficients_table(record: Record) -> Grid:
    terms = record.terms or Coefficients([], {}, None)
    scaling = scaling_phrase(record.choice.scaling)
    rows: list[dict[Any, object]] = [{"feature": short_name(name)} for name in terms.features]
    for group, sums in ("scaled", terms.scaled), ("as read", terms.unscaled or {}):
        for name, values in list(sums.items())[: loadings.MOST_COMPONENTS]:
            for row, value in zip(rows, values, strict=False):
                row[printable(name), group] = f"{value:z.4g}"
    facts = {"scaling": scaling, "undone": terms.unscaled and scaling, "features": len(rows) - 1}
    facts["total"] = beyond(record.data.features, len(rows) - 1)
    facts["sums"] = beyond(len(terms.scaled), loadings.MOST_COMPONENTS)
    return table("coefficients", rows, classes=record.data.classes, **facts)


def _columns_table(record: Record) -> Grid:
    every = list(zip(*astuple(record.data.columns), strict=True)) if record.data.columns else []
    # An image's pixels go by their places, as in every other table.
    pixels, rows = iter(record.data.feature_names if record.settings.image_shape else ()), []
    for role, columns in groupby(every, key=lambda each: each[1]):
        run: list[tuple[object, ...]] = []
        for name, _, *ends, missing in columns:
            name = next(pixels, name) if role == "feature" else name
            span = " to ".join(f"{end:.5g}" for end in ends if end is not None)
            run.append((short_name(name), role, span, missing))
        if len(every) > _MOST_COLUMNS and len(run) > 2 * _ENDS + 1:
            run[_ENDS:-_ENDS] = [(f"({len(run) - 2 * _ENDS:,} more)", role)]
        rows += run
    return table("columns", rows, total=beyond(len(every), len(rows)))


def _outliers_table(record: Record) -> Grid:
    found, rows = record.outliers or Outliers(0, 0, [], [], []), []
    t2 = number_format([found.t2_limit, *(each.t2 for each in found.worst)])
    q = number_format([found.q_limit, *(each.q for each in found.worst)])
    has_names = any(each.name not in (None, str(each.row)) for each in found.worst)
    for each in found.worst:
        name, behind = short_name(each.name or ""), ", ".join(map(short_name, each.columns))
        rows.append((f"{each.row:,}", name if has_names else None, t2(each.t2), q(each.q), behind))
    return table("outliers", rows, count=len(found.rows), t2=t2(found.t2_limit), q=q(found.q_limit))


def _confusion_table(record: Record) -> Grid:
    counts, repeats = record.confusion_counts()
    names, facts = list(map(short_name, record.data.class_names)), {"at_k": words.at_k(record)}
    if repeats > 1:
        facts["counted"] = f"Each row is counted once in each of the {repeats} repeats."
    elif (record.settings.repeats or 1) > 1:
        facts["counted"] = "Each row is counted once, as the first repeat predicted it."
    if len(names) > _MOST_CLASSES:
        mistakes = counts - np.diag(np.diag(counts))
        worst = np.argsort(-mistakes, axis=None, kind="stable")[:20]
        pairs = (divmod(at, len(names)) for at in worst if mistakes.flat[at])
        wrong = ((names[true], names[said], counts[true, said]) for true, said in pairs)
        return table("mistakes", wrong, classes=len(names), **facts)
    headings, rows, total = names, [], counts.sum()
    is_wide = sum(len(name) + 2 for name in names) > 60 and max(map(len, names)) > 5
    if is_wide or len({*names, "sens.", "spec."}) < len(names) + 2:
        headings = [f"({at + 1})" for at in range(len(names))]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    for at, name in enumerate(names):
        size, found, said = counts[at].sum(), counts[at, at], counts[:, at].sum()
        rates = {"sens.": (found, size), "spec.": (total - size - (said - found), total - size)}
        row = {"true \\ predicted": name, **dict(zip(headings, counts[at], strict=True))}
        rows.append(row | {x: percent(a / b if b else None, 1) for x, (a, b) in rates.items()})
    return table("confusion", rows, **facts)


def sample_view(record: Record, view: Output, width: int, *, unicode: bool) -> list[Grid]:
    """The row of --show-sample under each scaling, if there is one. An image is drawn."""
    if not view.show_sample or (sample := record.sample) is None:
        return []
    label = "" if sample.label is None else f" (class {short_name(sample.label)})"
    title, names = f"Row {sample.row:,}{label} under each scaling", record.data.feature_names
    values, shape = {"as read": sample.values} | sample.scaled, record.settings.image_shape
    if shape:
        shades = _BLOCK_SHADES if unicode else _ASCII_SHADES
        columns = [_drawn(np.reshape(each, shape), shades, width) for each in values.values()]
        columns.insert(0, [""] * len(columns[0]))
    else:
        cut = (each[:_MOST_FEATURES] for each in values.values())
        columns = [list(map(short_name, names)), *([*map(number_format(x), x)] for x in cut)]
    headings = ["" if shape else "feature", *values]
    rows = (dict(zip(headings, row, strict=True)) for row in zip(*columns, strict=False))
    outcomes = (
        f"{count} different values under {name}" if count > 1 else f"1 value under {name}"
        for name, count in sample.becomes.items()
    )
    facts = {"total": beyond(len(names), _MOST_FEATURES), "value": sample.commonest_value}
    pixels = counted(sample.values.count(sample.commonest_value), "pixel")
    name = "image" if shape else "sample"
    return [table(name, rows, title=title, pixels=pixels, outcomes=listed(outcomes), **facts)]


def _drawn(image: Floats, shades: str, width: int) -> list[str]:
    # Characters are twice as tall as wide, so double them where there is room.
    repeat, low, high = 2 if 2 * image.shape[1] + 3 <= width else 1, image.min(), image.max()
    levels = np.rint((image - low) / (high - low or 1) * (len(shades) - 1)).astype(int)
    rows = ["".join(shades[level] * repeat for level in row) for row in levels]
    edge = f"+{'-' * len(rows[0])}+"
    return [edge, *(f"|{row}|" for row in rows), edge, f"{low:.3g} to {high:.3g}"]
