"""What the choice predicted for held-out rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcabench.arrays import Floats, Ints
from pcabench.render.figures import style
from pcabench.render.figures.dots import draw_dots, place_names
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import BLUE, INK
from pcabench.render.words import at_k
from pcabench.search.metrics import Metric
from pcabench.search.selection import Selection
from pcabench.study.record import Record

_MOST_CLASSES_WITH_COUNTS = 30
_MOST_DOTS = 3000
_NAMED_MISSES = 4

_Predictions = tuple[Ints, Floats, Floats, bool]
"""Row numbers, targets, predictions, and whether the rows are of another file than training."""


def confusion(record: Record, names: Names) -> Figure | None:
    if record.selection is None or record.selection.confusion is None:
        return None
    counts, repeats = record.confusion_counts()
    classes = names.distinct(record.data.class_names, "class")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    margin = 0.06 * max(map(len, classes))
    side = float(np.clip(0.4 * len(counts) + 1.4, 3.0, 6.0))
    axes = style.new_axes(side + 0.6 * margin, width=side + margin + 1.3)
    texts = np.where(counts * (len(counts) <= _MOST_CLASSES_WITH_COUNTS), counts.astype(str), "")
    style.heat_map(axes, shares, texts, classes, classes)
    axes.figure.colorbar(axes.images[0], label="Share of the true class")
    axes.set(xlabel=f"Predicted {names.target}", ylabel=f"True {names.target}")
    counting = f"summed over {repeats} repeats" if repeats > 1 else "each row once"
    return style.finished(axes, f"Confusion {at_k(record)}, {counting}")


def _held_out(selection: Selection | None) -> _Predictions | None:
    """Each held-out row once, if numbers were predicted and are stored."""
    if not (selection and selection.metric.task == "regress" and len(selection.chosen.predictions)):
        return None
    held_out, is_test = selection.cv.held_out, selection.cv.scoring.method == "test-file"
    once = held_out.first_repeat
    return held_out.rows[once], held_out.truth[once], selection.chosen.predictions[once], is_test


def _dots(axes: Axes, found: _Predictions, xy: Floats, title: str, names: Names) -> Figure:
    """The finished figure, with a dot for each row and names on the largest misses."""
    rows, measured, predicted, in_other_file = found
    worst = np.argsort(-np.abs(measured - predicted), kind="stable")[:_NAMED_MISSES]
    shown = np.union1d(np.random.default_rng(0).permutation(len(xy))[:_MOST_DOTS], worst)
    draw_dots(axes, xy[shown], np.full(len(shown), BLUE), np.full(len(shown), "o"))
    sample = f" ({len(shown):,} of {len(xy):,} rows)" if len(shown) < len(xy) else ""
    figure = style.finished(axes, title + sample)
    labels = [names.row(number, in_other_file) for number in rows[worst].tolist()]
    place_names(axes, xy[worst], labels, xy[shown])
    return figure


def predicted(record: Record, names: Names) -> Figure | None:
    """The held-out predictions against the measured values."""
    if not ((own := record.selection) and (found := _held_out(own))):
        return None
    title = f"Held-out rows {at_k(record)}"
    return _against_measured(found, title, own.metric, own.chosen.score, own.r2, names)


def validation(record: Record, names: Names) -> Figure | None:
    if not (record.selection and (own := record.validation) and own.actual):
        return None
    is_file = not record.settings.held_back_share
    found = np.array(own.row_numbers), np.array(own.actual), np.array(own.predicted), is_file
    return _against_measured(found, "Validation", record.selection.metric, own.score, own.r2, names)


def _against_measured(
    found: _Predictions, title: str, metric: Metric, score: float, r2: float | None, names: Names
) -> Figure:
    xy, axes = np.column_stack(found[1:3]), style.new_axes(4.7, width=4.9)
    margin = 0.06 * float(np.ptp(xy)) or 1
    limits = (xy.min() - margin, xy.max() + margin)
    axes.plot(limits, limits, "--", color=INK, linewidth=0.9)
    axes.set(xlim=limits, ylim=limits)
    axes.set(xlabel=f"Measured {names.target}", ylabel=f"Predicted {names.target}")
    title += f": {metric.words} {metric.show(score)}" + ("" if r2 is None else f", R² {r2:z.3f}")
    return _dots(axes, found, xy, title, names)


def residuals(record: Record, names: Names) -> Figure | None:
    if not (found := _held_out(record.selection)):
        return None
    figure = Figure((style.WIDTH, 3.4), style.DPI, layout="constrained")
    fitted, misses = found[2], found[1] - found[2]
    axes, side = figure.subplots(1, 2, sharey=True, width_ratios=(5, 1))
    reach, bins = np.abs(misses).max() or 1, int(np.clip(len(misses) ** 0.5, 5, 20)) * 2 + 1
    side.hist(misses, np.linspace(-reach, reach, bins + 1), orientation="horizontal", color=BLUE)
    side.set_xlabel("Rows")
    side.locator_params(axis="x", nbins=2, integer=True)
    for each in (axes, side):
        each.axhline(0, color=INK, linestyle="--", linewidth=0.9)
    axes.set(xlabel=f"Predicted {names.target}", ylabel="Measured minus predicted")
    axes.set_ylim(-1.12 * reach, 1.12 * reach)
    title = f"Residuals of {names.target} on held-out rows, {at_k(record)}"
    return _dots(axes, found, np.column_stack([fitted, misses]), title, names)
