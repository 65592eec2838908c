"""What runs over the features: loadings, coefficients, and rows as spectra or as images."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from pcabench.arrays import Floats
from pcabench.explain.profiles import Curves
from pcabench.messages import counted
from pcabench.render import words
from pcabench.render.figures import style
from pcabench.render.figures.rows import looks_of
from pcabench.render.figures.style import (
    BLUE,
    GREY,
    INK,
    RED,
    WIDTH,
    Names,
    new_panels,
    titled,
    wrapped,
)
from pcabench.render.points import MANY_COLOURS
from pcabench.render.tables.loadings import basis_phrase, chosen_phrase, first_vectors
from pcabench.render.words import at_k, component_name, scaling_phrase
from pcabench.study.record import Record

_MOST_HEAT_MAP_FEATURES = 40
_MOST_WIDE_PANELS = 6
_TOP_LOADINGS = 10
_TOP_COEFFICIENTS = 20
# So many vertices would make the SVG larger than a picture of it.
_MOST_VERTICES = 2000
_MOST_COMPONENTS = 24
_PER_ROW = 8
_RECIPES_PER_ROW = 4


def loadings(record: Record, names: Names) -> Figure:
    vectors, title = first_vectors(record), f"Loadings, {basis_phrase(record)}"
    count, extra_column = len(vectors), int(len(vectors) > _MOST_WIDE_PANELS)
    if record.curves:
        panels = style.new_panels(count, 1 + extra_column, 1.2)
        for at, (axes, vector) in enumerate(zip(panels, vectors, strict=True)):
            _curve(axes, record, record.curves, vector)
            axes.set_title(words.component_title(record, at), fontsize=8, pad=2)
            axes.locator_params(axis="y", nbins=3)
        axes.figure.supxlabel(words.axis_title(record), fontsize=9)
        axes.figure.supylabel("Loading", fontsize=9)
    elif record.data.features > _MOST_HEAT_MAP_FEATURES:
        panels = style.new_panels(count, min(count, 2 + extra_column), 2.1)
        for at, (axes, vector) in enumerate(zip(panels, vectors, strict=True)):
            share = np.square(_bars(axes, vector, _TOP_LOADINGS, names)).sum() / (vector @ vector)
            heading = f"{words.component_title(record, at)}\nThese make up {share:.1%} of it"
            axes.set_title(heading, fontsize=8, loc="right")
        axes.figure.supxlabel("Loading", fontsize=9)
        title += f": the largest of {record.data.features:,} features"
    else:
        axes = _heat_map(record, vectors.T, names)
    return style.titled(axes, f"{title} ({chosen_phrase(record, count)})")


def coefficients(record: Record, names: Names) -> Figure | None:
    if record.coefficients is None:
        return None
    values = np.array(record.coefficients)
    title = f"Regression coefficients for {names.target}, {at_k(record)}"
    if record.curves:
        axes = style.new_axes(3.2)
        _curve(axes, record, record.curves, values)
        axes.set(xlabel=words.axis_title(record), ylabel="Coefficient")
    else:
        axes = style.new_axes(0.22 * min(len(values), _TOP_COEFFICIENTS) + 1.3, width=6.0)
        _bars(axes, values, _TOP_COEFFICIENTS, names)
        axes.set_xlabel("Coefficient, per unit of the scaled feature")
        if len(values) > _TOP_COEFFICIENTS:
            title += f": the largest {_TOP_COEFFICIENTS} of {len(values):,}"
    return style.titled(axes, f"{title} ({words.scaling_phrase(record.choice.scaling)})")


def _curve(axes: Axes, record: Record, curves: Curves, values: Floats) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    axis, (line,) = along_axis(record, curves, values[None])
    axes.plot(axis, line, color=BLUE, linewidth=1, rasterized=len(axis) > _MOST_VERTICES)
    # In the table's direction, since wavenumbers are read downward.
    axes.set_xlim(curves.axis[0], curves.axis[-1])


def _bars(axes: Axes, values: Floats, most: int, names: Names) -> Floats:
    """Draw the largest values as bars, and return them."""
    top = np.argsort(-np.abs(values), kind="stable")[:most]
    shown = values[top]
    axes.barh(range(len(top)), shown, color=[RED if each > 0 else BLUE for each in shown])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(range(len(top)), names.features(top.tolist()), fontsize=8)
    axes.set_ylim(len(top) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", labelsize=8)
    axes.locator_params(axis="x", nbins=4)
    axes.spines["left"].set_visible(False)
    return shown


def _heat_map(record: Record, vectors: Floats, names: Names) -> Axes:
    k, (features, count) = record.choice.k, vectors.shape
    labels = names.features(range(features))
    margin = 0.07 * max(map(len, labels))
    height = float(np.clip(0.27 * features + 1.4, 2.8, 7.0))
    axes = style.new_axes(height, width=min(WIDTH, max(5.2, 0.5 * count + margin + 2)))
    across = [words.component_name(record, at) for at in range(count)]
    style.heat_map(axes, vectors, across, labels, "Loading", None)
    unsure = ""
    if features <= 25 and count <= 10:
        texts, found = np.vectorize("{:z.2f}".format, [object])(vectors), record.firmness
        for place in np.ndindex(vectors.shape):
            texts[place] += "?" if found and found.is_sign_unsure(*place) else ""
        style.label_cells(axes, texts)
        unsure = "; ? marks an unsure sign" if any("?" in each for each in texts.flat) else ""
    label = "Rotated component" if words.rotation_of(record) else "Component"
    if k < count:
        outline = withStroke(linewidth=4, foreground="white")
        axes.axvline(k - 0.5, color=INK, linewidth=1.5, path_effects=[outline])
        label += f" (the {k} left of the line {'is' if k == 1 else 'are'} chosen)"
    axes.set(xlabel=label + unsure, ylabel="Feature")
    return axes


def along_axis(record: Record, curves: Curves, rows: Floats) -> tuple[Floats, Floats]:
    """The axis and the rows, with NaN between the axis's segments so that no line joins them."""
    breaks = [start for start, _ in record.data.stretches[1:]]
    return np.insert(curves.axis, breaks, np.nan), np.insert(rows, breaks, np.nan, axis=1)


def spectra(record: Record, names: Names) -> Figure | None:
    if (curves := record.curves) is None:
        return None
    pictures = {"As measured": curves.before}
    if not np.array_equal(curves.before, curves.after):
        pictures[f"After the recipe: {record.recipe(record.choice.scaling).words}"] = curves.after
    panels = style.new_panels(len(pictures), 1, 2.2)
    positions = names.points.positions(in_test_file=False)
    # A sample of the points may lack these rows, and many levels cannot be told apart as lines.
    looks = looks_of(names, panels) if positions.keys() >= set(curves.rows) else None
    looks = looks if looks and len(looks.key) <= len(MANY_COLOURS) else None
    colours = looks.colours[[positions[row] for row in curves.rows]] if looks else BLUE
    for axes, (title, rows) in zip(panels, pictures.items(), strict=True):
        axis, lines = along_axis(record, curves, rows)
        segments = [np.column_stack([axis, line]) for line in lines]
        drawn = LineCollection(segments, colors=colours, linewidths=0.6, alpha=0.8)
        drawn.set_rasterized(len(axis) > _MOST_VERTICES)
        axes.add_collection(drawn)
        axes.autoscale_view()
        style.whole_tick_labels(axes)
        axes.set_title(style.wrapped(title, 80), fontsize=9)
        axes.set(xlim=(curves.axis[0], curves.axis[-1]), ylabel="Value")
    axes.set_xlabel(words.axis_title(record))
    shown, total = len(curves.rows), record.data.rows
    title = f"{shown:,} of the {total:,} rows" if shown < total else f"All {total:,} rows"
    unchanged = ", which the chosen recipe leaves as they are"
    title += ", before and after the chosen recipe" if panels[1:] else unchanged
    if looks is None:
        return style.titled(axes, title)
    key = {label: Line2D([], [], color=dot.get_color()) for label, dot in looks.key.items()}
    return style.titled(axes, title, key, looks.key_title)


def _show(
    axes: Axes, picture: Floats, title: str, colours: str, ends: Sequence[float]
) -> AxesImage:
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, loc="center", fontsize=8)
    axes.spines[:].set(visible=True, color="#BBBBBB")
    return axes.imshow(picture, colours, vmin=ends[0], vmax=ends[1])


def sample(record: Record, _: Names) -> Figure | None:
    """One row as an image, under each scaling."""
    shape, row = record.settings.image_shape, record.sample
    if shape is None or row is None:
        return None
    pictures = {"none": row.values} | row.scaled
    rows = -(-len(pictures) // _RECIPES_PER_ROW)
    columns = -(-len(pictures) // rows)
    titles = {name: wrapped(scaling_phrase(name), 26) for name in pictures}
    extra_lines = max(title.count("\n") for title in titles.values())
    width = max(4.0, min(WIDTH, 2.2 * columns))
    panels = new_panels(len(pictures), columns, 2.9 + 0.14 * extra_lines, width)
    for axes, (name, values) in zip(panels, pictures.items(), strict=True):
        count = row.becomes.get(name, 1)
        becomes = f"{row.commonest_value:g} becomes {counted(count, 'value')}"
        title = f"{titles[name]}\n{becomes}"
        image = _show(axes, np.reshape(values, shape), title, "Greys", (min(values), max(values)))
        axes.figure.colorbar(image, location="bottom", label="Pixel value", shrink=0.8, aspect=14)
    return titled(axes, f"Image {row.row} under each scaling")


def components(record: Record, _: Names) -> Figure | None:
    shape = record.settings.image_shape
    if shape is None:
        return None
    k, shares = record.choice.k, record.axes.shares
    vectors = record.axes.components[: min(-(-k // _PER_ROW) * _PER_ROW, _MOST_COMPONENTS)]
    panels, reach = new_panels(len(vectors), _PER_ROW, 1.15), float(np.abs(vectors).max())
    for at, axes in enumerate(panels):
        title = f"{component_name(record, at)}\n{shares[at]:.1%}"
        image = _show(axes, vectors[at].reshape(shape), title, "RdBu_r", (-reach, reach))
    aspect = 10 * -(-len(vectors) // _PER_ROW)
    axes.figure.colorbar(image, ax=panels, label="Loading", shrink=0.8, aspect=aspect, pad=0.02)
    basis = f"{basis_phrase(record)} ({chosen_phrase(record, len(vectors))})"
    return titled(axes, f"Components and their share of the variance, {basis}")


def reconstruction(record: Record, _: Names) -> Figure | None:
    shape, row = record.settings.image_shape, record.sample
    if shape is None or row is None:
        return None
    scaling = record.choice.scaling
    original = row.values if record.recipe(scaling).can_undo else row.scaled[scaling]
    pictures = {
        f"k = {k}\n(chosen)" if k == record.choice.k else f"k = {k}": values
        for k, values in row.rebuilt.items()
    } | {"Original": original}
    panels = new_panels(len(pictures), len(pictures), 1.0)
    for axes, (title, values) in zip(panels, pictures.items(), strict=True):
        _show(axes, np.reshape(values, shape), title, "Greys", (min(original), max(original)))
    return titled(axes, f"Image {row.row}, rebuilt from k components ({scaling_phrase(scaling)})")
