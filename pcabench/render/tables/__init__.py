"""Which tables a result shows, and those about features and rows."""

from dataclasses import astuple
from itertools import groupby

import numpy as np

from pcabench.explain.outliers import Outliers
from pcabench.explain.profiles import Sample
from pcabench.messages import counted, listed
from pcabench.render.grid import Cell, Column, Grid, Picture, plain_row, text_columns
from pcabench.render.tables import candidates
from pcabench.render.tables.components import (
    associations_table,
    firmness_table,
    spectrum_table,
    sweep_tables,
)
from pcabench.render.tables.loadings import loadings_tables
from pcabench.render.words import at_k, caption, number_format, percent, short_name
from pcabench.schema.dataset import Overview
from pcabench.search.selection import Selection
from pcabench.settings.study import Output
from pcabench.study.record import Record

_MOST_FEATURES = 70
_MOST_CLASSES, _MOST_IMPORTANT = 30, 20
_MOST_COLUMNS, _ENDS = 200, 5
_ASCII_SHADES = " .:-=+*#%@"
_BLOCK_SHADES = " \u2591\u2592\u2593\u2588"


def result_tables(
    record: Record, view: Output, *, details: bool = True, rows: tuple[int, int] = (10, 40)
) -> list[Grid]:
    """The tables to show, in order. The spectrum and the sweep are cut to about so many `rows`."""
    selection, settings, preset = record.selection, record.settings, record.settings.defaults
    tables: list[Grid | None] = [
        spectrum_table(record, rows[0], details=details),
        *sweep_tables(record, rows[1], details=details),
    ]
    if selection:
        # The verdict has these figures too, so they give way on a full screen.
        if record.validation and record.validation.bias is not None and rows[0] > 1:
            tables.insert(0, candidates.calibration_table(record.validation, selection))
        options = dict.fromkeys(name for each in selection.with_pca() for name in each.params)
        # The values that a preset supplied were not asked about.
        asked = (x for x in options if details or getattr(settings, x, 0) != getattr(preset, x, 0))
        tables += [candidates.parameter_table(record, selection, option) for option in asked]
        if len(selection.models) > 1 and (details or not preset.chooses_model):
            tables.append(candidates.models_table(selection))
    if details and record.importance and selection:
        tables.append(_importance_table(record, selection))
    if record.firmness and details:
        tables.append(firmness_table(record, record.firmness))
    if record.associations and details:
        tables.append(associations_table(record))
    if details:
        tables.append(candidates.rules_table(record))
    if selection and details:
        tables += [candidates.comparisons_table(selection), candidates.baselines_table(selection)]
    if details and record.data.columns:
        tables.append(_columns_table(record.data.columns))
    if details and record.outliers and record.outliers.worst:
        tables.append(_outliers_table(record.outliers))
    loadings = loadings_tables(record, asked=view.loadings, details=details)
    tables = [*loadings, *tables] if record.data.kind == "questionnaire" else [*tables, *loadings]
    if view.confusion and selection and selection.confusion is not None:
        tables.append(_confusion_table(record))
    return [table for table in tables if table]


def _importance_table(record: Record, selection: Selection) -> Grid:
    shown = record.importance[:_MOST_IMPORTANT]
    spell = candidates.difference_format(selection, (x for each in shown for x in each.interval))
    rows = [
        [
            Cell(short_name(each.column, 40)),
            Cell(spell(each.drop), bar=max(each.drop, 0) / (abs(shown[0].drop) or 1)),
            Cell(" to ".join(map(spell, each.interval))),
        ]
        for each in shown
    ]
    metric = selection.metric
    key = caption("importance", unit="percentage points" if metric.in_percent else metric.words)
    cut = [f"Showing {len(shown)} of {len(record.importance)}; --format json has all."]
    columns = [Column("column", is_text=True), Column("cost"), Column("95% interval")]
    captions = [key, *cut] if len(shown) < len(record.importance) else [key]
    return Grid("Which columns matter", columns, rows, captions, topic="importance")


def _columns_table(columns: Overview) -> Grid:
    every = zip(*astuple(columns), strict=True)
    runs, rows = (list(run) for _, run in groupby(every, key=lambda each: each[1])), []
    for run in runs:
        cut = len(columns.names) > _MOST_COLUMNS and len(run) > 2 * _ENDS + 1
        for each in [*run[:_ENDS], None, *run[-_ENDS:]] if cut else run:
            name, role, *ends, missing = each or (f"({len(run) - 2 * _ENDS:,} more)", run[0][1], "")
            span = " to ".join(f"{end:.5g}" for end in ends if end is not None)
            rows.append(plain_row(short_name(name), role, span, missing))
    headings = [*text_columns("column", "role"), Column("range"), Column("missing")]
    cut_short = ["--format json has every column."] if len(rows) < len(columns.names) else []
    return Grid("What was read", headings, rows, cut_short, topic="columns")


def _outliers_table(outliers: Outliers) -> Grid:
    t2 = number_format([outliers.t2_limit, *(each.t2 for each in outliers.worst)])
    q = number_format([outliers.q_limit, *(each.q for each in outliers.worst)])
    has_names = any(each.name not in (None, str(each.row)) for each in outliers.worst)
    rows = []
    for each in outliers.worst:
        name = [short_name(each.name or "")] if has_names else []
        behind = ", ".join(map(short_name, each.columns))
        rows.append(plain_row(f"{each.row:,}", *name, t2(each.t2), q(each.q), behind))
    columns = [Column("row"), *text_columns("name")[:has_names], Column("T2"), Column("Q")]
    limits = {"t2": t2(outliers.t2_limit), "q": q(outliers.q_limit)}
    key = caption("outliers", shown=len(rows), count=len(outliers.rows), **limits)
    return Grid("Outliers", columns + text_columns("mostly from"), rows, [key], topic="outliers")


def _confusion_table(record: Record) -> Grid:
    counts, repeats = record.confusion_counts()
    names = [short_name(name) for name in record.data.class_names]
    title = f"Confusion matrix {at_k(record)}"
    captions = []
    if repeats > 1:
        captions.append(f"Each row is counted once in each of the {repeats} repeats.")
    if repeats < (record.settings.repeats or 1):
        captions.append("Each row is counted once, as the first repeat predicted it.")
    if len(names) > _MOST_CLASSES:
        mistakes = counts - np.diag(np.diag(counts))
        worst = np.argsort(-mistakes, axis=None, kind="stable")[:20]
        pairs = [divmod(at, len(names)) for at in worst if mistakes.flat[at]]
        rows = [plain_row(names[true], names[said], counts[true, said]) for true, said in pairs]
        columns = [*text_columns("true", "predicted"), Column("rows")]
        cut = f"The commonest mistakes among {len(names)} classes; --format json has all."
        return Grid(title, columns, rows, [*captions, cut], topic="confusion")
    headings = names
    if sum(len(name) + 2 for name in names) > 60 and max(map(len, names)) > 5:
        headings = [f"({at + 1})" for at in range(len(names))]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    columns = [Column("true \\ predicted", is_text=True), *map(Column, headings)]
    columns += [Column("sens."), Column("spec.")]
    rows, total = [], counts.sum()
    for at, name in enumerate(names):
        size, found, said = counts[at].sum(), counts[at, at], counts[:, at].sum()
        rates = (found, size), (total - size - (said - found), total - size)
        shown = (percent(right / among if among else None, 1) for right, among in rates)
        rows.append(plain_row(name, *counts[at], *shown))
    return Grid(title, columns, rows, [*captions, caption("confusion")], topic="confusion")


def sample_view(record: Record, width: int, *, unicode: bool) -> Grid | Picture | None:
    """The row of --show-sample under each scaling: an image as a picture, any other as a table."""
    if (sample := record.sample) is None:
        return None
    label = "" if sample.label is None else f" (class {short_name(sample.label)})"
    title, features = f"Row {sample.row:,}{label} under each scaling", record.data.features
    if shape := record.settings.image_shape:
        shades = _BLOCK_SHADES if unicode else _ASCII_SHADES
        return Picture(title, _drawn(sample, shape, width, shades), _value_sentence(sample))
    names = record.data.feature_names[:_MOST_FEATURES]
    shown = [each[:_MOST_FEATURES] for each in (sample.values, *sample.scaled.values())]
    cells = [list(map(number_format(values), values)) for values in shown]
    rows = [plain_row(short_name(name), *row) for name, *row in zip(names, *cells, strict=True)]
    columns = [Column("feature", is_text=True), Column("as read"), *map(Column, sample.scaled)]
    cut = [f"Showing {len(names)} of {features:,} features."] if len(names) < features else []
    return Grid(title, columns, rows, cut)


def _drawn(sample: Sample, shape: tuple[int, int], width: int, shades: str) -> list[str]:
    pictures = {"as it is": sample.values} | sample.scaled
    # Characters are twice as tall as wide, so double them where there is room.
    repeat = 2 if 2 * shape[1] + 2 <= width else 1
    panels = [_panel(title, values, shape, shades, repeat) for title, values in pictures.items()]
    across = max(1, (width + 2) // (len(panels[0][0]) + 2))
    bands = (panels[start : start + across] for start in range(0, len(panels), across))
    return ["  ".join(parts).rstrip() for band in bands for parts in zip(*band, strict=True)]


def _panel(
    title: str, values: list[float], shape: tuple[int, int], shades: str, repeat: int
) -> list[str]:
    low, high = min(values), max(values)
    levels = np.rint((np.array(values) - low) / (high - low or 1) * (len(shades) - 1)).astype(int)
    rows = ["".join(shades[level] * repeat for level in row) for row in levels.reshape(shape)]
    edge = f"+{'-' * len(rows[0])}+"
    lines = [title, edge, *(f"|{row}|" for row in rows), edge, f"{low:.3g} to {high:.3g}"]
    return [line.ljust(max(len(edge), 18)) for line in lines]


def _value_sentence(sample: Sample) -> str:
    """A sentence on how many values each scaling makes of the commonest pixel value."""
    outcomes = (
        f"{count} different values under {name}" if count > 1 else f"1 value under {name}"
        for name, count in sample.becomes.items()
    )
    pixels = counted(sample.values.count(sample.commonest_value), "pixel")
    return f"The pixel value {sample.commonest_value:g} ({pixels}) becomes {listed(outcomes)}."
