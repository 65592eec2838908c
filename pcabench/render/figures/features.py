"""What runs over the features: loadings, regression coefficients, and rows as spectra."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from pcabench.arrays import Floats
from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import BLUE, GREY, INK, PALE, RED, WIDTH
from pcabench.render.points import MANY_COLOURS, Amounts, palette
from pcabench.render.tables.loadings import basis_phrase
from pcabench.render.words import component_title, scaling_phrase
from pcabench.study.examples import Curves
from pcabench.study.record import Record

_MOST_HEAT_MAP_FEATURES = 40
_MOST_PANELS = 6
_TOP_LOADINGS = 10
_TOP_COEFFICIENTS = 20
_GAP_IN_STEPS = 5
_MOST_GAPS = 10
_MOST_VERTICES = 2000


def loadings(record: Record, names: Names) -> Figure:
    k, title = record.choice.k, f"Loadings, {basis_phrase(record)}"
    if record.curves is None and record.data.features <= _MOST_HEAT_MAP_FEATURES:
        figure = _heat_map(record, names)
    else:
        vectors = record.axes.components[: min(max(k, 2), _MOST_PANELS)]
        if record.curves:
            figure = _curves(record, record.curves, vectors)
        else:
            figure = _top_features(record, vectors, names)
            title += f": the largest of {record.data.features:,} features"
        title += f" (chosen: k = {k})"
    style.heading(figure, title)
    return figure


def coefficients(record: Record, names: Names) -> Figure | None:
    if record.coefficients is None:
        return None
    values = np.array(record.coefficients)
    title = f"Regression coefficients for {names.target}, at k = {record.choice.k}"
    if record.curves:
        figure = style.new_figure(3.2)
        axes = figure.subplots()
        _curve(axes, record.curves, values)
        feature_axis(axes, record.curves)
        axes.set_ylabel("Coefficient")
    else:
        figure = style.new_figure(0.22 * min(len(values), _TOP_COEFFICIENTS) + 1.3, width=6.0)
        axes = figure.subplots()
        _bars(axes, values, _TOP_COEFFICIENTS, names)
        axes.set_xlabel("Coefficient, per unit of the scaled feature")
        if len(values) > _TOP_COEFFICIENTS:
            title += f": the largest {_TOP_COEFFICIENTS} of {len(values):,}"
    style.heading(figure, f"{title} ({scaling_phrase(record.choice.scaling)})")
    return figure


def _curve(axes: Axes, curves: Curves, values: Floats) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    axis, (line,) = along_axis(curves, values[None])
    axes.plot(axis, line, color=BLUE, linewidth=1)


def _curves(record: Record, curves: Curves, vectors: Floats) -> Figure:
    figure = style.new_figure(1.05 * len(vectors) + 0.9)
    panels = figure.subplots(len(vectors), sharex=True, squeeze=False)[:, 0]
    for at, (axes, vector) in enumerate(zip(panels, vectors, strict=True)):
        _curve(axes, curves, vector)
        axes.set_title(component_title(record, at), fontsize=8, pad=2)
        axes.locator_params(axis="y", nbins=3)
    feature_axis(panels[-1], curves)
    figure.supylabel("Loading", fontsize=9)
    return figure


def _bars(axes: Axes, values: Floats, most: int, names: Names) -> Floats:
    """Returns the values that it drew: the largest, first."""
    top = np.argsort(-np.abs(values), kind="stable")[:most]
    shown = values[top]
    axes.barh(range(len(top)), shown, color=[RED if each > 0 else BLUE for each in shown])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(range(len(top)), names.features(top.tolist()), fontsize=8)
    axes.set_ylim(len(top) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=4)
    axes.spines["left"].set_visible(False)
    return shown


def _top_features(record: Record, vectors: Floats, names: Names) -> Figure:
    columns = min(len(vectors), 2)
    rows = -(-len(vectors) // columns)
    figure = style.new_figure(2.15 * rows + 0.5)
    for at, vector in enumerate(vectors):
        axes = figure.add_subplot(rows, columns, at + 1)
        share = np.square(_bars(axes, vector, _TOP_LOADINGS, names)).sum() / (vector @ vector)
        title = f"{component_title(record, at)}\nThese make up {share:.1%} of it"
        axes.set_title(title, fontsize=8, loc="right")
        if at >= len(vectors) - columns:
            axes.set_xlabel("Loading")
    return figure


def _heat_map(record: Record, names: Names) -> Figure:
    k = record.choice.k
    vectors = record.axes.components[: min(max(k, 4), 16)].T
    features, count = vectors.shape
    labels = names.features(range(features))
    margin = 0.07 * max(map(len, labels))
    height = float(np.clip(0.27 * features + 1.4, 2.8, 7.0))
    figure = style.new_figure(height, width=min(WIDTH, max(5.2, 0.5 * count + margin + 2)))
    axes = figure.subplots()
    reach = float(np.abs(vectors).max())
    image = axes.imshow(vectors, "RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
    if features <= 20 and count <= 10:
        for cell, value in np.ndenumerate(vectors):
            style.label_cell(axes, cell, f"{value:z.2f}", 8, abs(float(value)) > 0.6 * reach)
    style.name_ticks(axes, "x", [str(number) for number in range(1, count + 1)])
    style.name_ticks(axes, "y", labels)
    label = f"Component (chosen: k = {k})"
    if k < count:
        outline = withStroke(linewidth=4, foreground="white")
        axes.axvline(k - 0.5, color=INK, linewidth=1.5, path_effects=[outline])
        label = f"Component (the {k} left of the line {'is' if k == 1 else 'are'} chosen)"
    axes.set(xlabel=label, ylabel="Feature")
    figure.colorbar(image, label="Loading", aspect=30)
    return figure


def along_axis(curves: Curves, rows: Floats) -> tuple[Floats, Floats]:
    """The axis and the rows in its order, broken where a stretch of the axis is left out."""
    order = np.argsort(curves.axis, kind="stable")
    axis, rows = np.array(curves.axis, float)[order], rows[:, order]
    steps = np.diff(axis)
    gaps = np.flatnonzero(steps > _GAP_IN_STEPS * np.median(steps)) + 1
    # On an uneven axis, breaks would leave lone points that no line shows.
    if len(gaps) > _MOST_GAPS or np.diff([0, *gaps, len(axis)]).min() < 2:
        return axis, rows
    return np.insert(axis, gaps, np.nan), np.insert(rows, gaps, np.nan, axis=1)


def feature_axis(axes: Axes, curves: Curves) -> None:
    """In the table's direction, since wavenumbers are read downward."""
    low, high = min(curves.axis), max(curves.axis)
    axes.set_xlim((low, high) if curves.axis[0] < curves.axis[-1] else (high, low))
    axes.set_xlabel("Axis (the numbers that name the columns)")


def spectra(record: Record, names: Names) -> Figure | None:
    if (curves := record.curves) is None:
        return None
    pictures = {"As measured": curves.before}
    if not np.array_equal(curves.before, curves.after):
        pictures[f"After the recipe: {record.recipe(record.choice.scaling).words}"] = curves.after
    figure = style.new_figure(2.0 * len(pictures) + 0.9)
    panels = list(figure.subplots(len(pictures), sharex=True, squeeze=False)[:, 0])
    colours = _colours(figure, panels, curves, names)
    for axes, (title, rows) in zip(panels, pictures.items(), strict=True):
        axis, lines = along_axis(curves, rows)
        segments = [np.column_stack([axis, line]) for line in lines]
        drawn = LineCollection(segments, colors=colours, linewidths=0.6, alpha=0.8)
        # So many vertices would make the SVG larger than a picture of it.
        drawn.set_rasterized(len(axis) > _MOST_VERTICES)
        axes.add_collection(drawn)
        axes.autoscale_view()
        style.whole_tick_labels(axes)
        axes.set_title(style.wrapped(title, 80), fontsize=9)
        axes.set_ylabel("Value")
    feature_axis(panels[-1], curves)
    shown, total = len(curves.rows), record.data.rows
    title = f"{shown:,} of the {total:,} rows" if shown < total else f"All {total:,} rows"
    unchanged = ", which the chosen recipe leaves as they are"
    title += ", before and after the chosen recipe" if panels[1:] else unchanged
    style.heading(figure, title)
    return figure


def _colours(figure: Figure, panels: list[Axes], curves: Curves, names: Names) -> Floats:
    """Each curve's colour, as in the scatter plot. Adds the key to the figure."""
    points = names.points
    positions, colouring = points.positions(in_test_file=False), next(iter(points.colourings), None)
    if colouring is None or not positions.keys() >= set(curves.rows):
        return to_rgba_array(BLUE)
    shown, title = [positions[row] for row in curves.rows], names.fitted(colouring.title, "Colour")
    if isinstance(colouring, Amounts):
        values = np.array(colouring.values, float)
        viridis = colormaps["viridis"].with_extremes(bad=PALE)
        scale = ScalarMappable(Normalize(np.nanmin(values), np.nanmax(values)), viridis)
        figure.colorbar(scale, ax=panels, label=title, aspect=30, pad=0.02)
        return np.array(scale.to_rgba(values[shown]))
    codes, levels = colouring.commonest(), names.levels(colouring)
    if len(codes) > len(MANY_COLOURS):
        return to_rgba_array(BLUE)
    colours = dict(zip(codes, palette(len(codes)), strict=True))
    drawn = [colouring.codes[at] for at in shown]
    key = {levels[code]: Line2D([], [], color=colours[code]) for code in sorted(set(drawn))}
    style.legend_below(figure, key, title)
    return to_rgba_array([colours[code] for code in drawn])


DRAWN = loadings, coefficients, spectra
