"""What runs over the features: loadings, coefficients, and rows as spectra or as images."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcabench.arrays import Floats
from pcabench.explain.profiles import Curves
from pcabench.messages import counted
from pcabench.render import words
from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.rows import directions, looks_of, one_per_column
from pcabench.render.figures.style import BLUE, GREY, INK, PALE, RED, WIDTH, Key, finished
from pcabench.render.points import MANY_COLOURS
from pcabench.render.tables.loadings import (
    MOST_COMPONENTS,
    basis_phrase,
    chosen_phrase,
    used_features,
)
from pcabench.render.words import at_k, component_name, scaling_phrase
from pcabench.study.record import Record

_MOST_LISTED_IN_FULL, _MOST_BARS, _FEW_PANELS = 30, 20, 6
# So many vertices would make the SVG larger than a picture of it.
_MOST_VERTICES = 2000
_MOST_IMAGES, _PER_ROW = 24, 8
_Spell = Callable[[float], str]


def loadings(record: Record, names: Names) -> Figure:
    """The numbers of the loadings table, with a panel for each component."""
    (vectors, word), used = directions(record, 1), used_features(record)
    count, stored = len(vectors), record.firmness and record.firmness.loadings
    ends = np.swapaxes(stored, 0, 1) if stored else np.full((*vectors.shape, 2), np.nan)
    tops = [one_per_column(record, vector[:, None]) for vector in vectors]
    # Where every panel has the same rows, they are named once.
    is_whole = len(tops[0]) <= _MOST_LISTED_IN_FULL and not any(record.data.levels.values())
    shown = [used if is_whole else top[: 10 if count <= _FEW_PANELS else 6] for top in tops]
    title, key = f"{word}s and shares of the variance, {basis_phrase(record)}", Key()
    title += f" ({chosen_phrase(record, count)})"
    if record.curves:
        panels = style.new_panels(count, columns := 1 + (count > _FEW_PANELS), 1 + 1.5 / count)
    else:
        margin = 0.065 * max(map(len, names.features(np.concatenate(shown))))
        most = int((WIDTH - margin) / 1.1 if is_whole else WIDTH / (margin + 1.7))
        columns = ceil(count / ceil(count / most))
        height = 0.17 * len(shown[0]) + 0.75
        panels = style.new_panels(count, columns, height, min(WIDTH, 2 + 2.6 * columns))
        title += _cut(len(shown[0]), len(tops[0]))
    reach = 1.04 * np.nanmax(np.abs(np.r_[vectors.flat, ends.flat, word == "Loading"]))
    for at, (axes, vector, own) in enumerate(zip(panels, vectors, shown, strict=True)):
        axes.set_title(_heading(record, at))
        if record.curves:
            key |= _curve(axes, record, record.curves, np.vstack([vector, ends[at].T]), word)
        else:
            labels = [] if is_whole and at % columns else names.features(own)
            key |= _bars(axes, labels, vector[own], "{:z.2f}".format, ends[at, own])
            axes.set(xlim=(-reach, reach), xlabel=word)
        axes.set_xlabel(axes.get_xlabel() if at >= count - columns else "")
    return finished(axes, title, key)


def _heading(record: Record, at: int) -> str:
    """The component's name and share, and how firm they are."""
    heading = f"{component_name(record, at)}: {record.axes.shares[at]:.1%}"
    if found := record.firmness:
        low, high = 100 * np.array(found.shares[at])
        heading += f"\n({low:.1f}\u2013{high:.1f})" + ("" if found.firm[at] else ", not firm")
    return heading


def _cut(shown: int, columns: int) -> str:
    return f": the largest {shown} of {columns:,}" if shown < columns else ""


def coefficients(record: Record, names: Names) -> Figure | None:
    """A linear model's largest coefficients, with a panel for each class or pair of classes."""
    if not (sums := _sums(record)):
        return None
    scaling, some = scaling_phrase(record.choice.scaling), list(sums.values())[:MOST_COMPONENTS]
    title = f"Coefficients for {names.target}, {at_k(record)} ({scaling})"
    if record.curves and record.coefficients:
        _curve(axes := style.new_axes(3.2), record, record.curves, some[0][None], "Coefficient")
        return finished(axes, title)
    count, columns = len(some), min(len(some), 2)
    tops = [one_per_column(record, values[:, None]) for values in some]
    most = min(len(tops[0]), _MOST_BARS if count == 1 else 10 if count <= _FEW_PANELS else 6)
    panels = style.new_panels(count, columns, 0.18 * most + 0.75, min(WIDTH, 6.0 * columns))
    headings = names.distinct(list(sums), "sum") if record.data.classes else [""]
    reach = 1.04 * np.abs(some).max() or 1
    for axes, values, top, heading in zip(panels, some, tops, headings, strict=False):
        ends = np.full((most, 2), np.nan)
        _bars(axes, names.features(top[:most]), values[top[:most]], "{:.3g}".format, ends)
        axes.set(title=heading, xlim=(-reach, reach), xlabel="Coefficient")
    kind = "classes" if len(sums) == record.data.classes else "pairs"
    title += f", for {count} of the {len(sums)} {kind}" if count < len(sums) else ""
    return finished(axes, title + _cut(most, len(tops[0])))


def _sums(record: Record) -> dict[str, Floats]:
    """Each sum's coefficient for every feature. A classifier stores only the largest."""
    if record.coefficients or not (terms := record.terms):
        return {"": np.array(record.coefficients)} if record.coefficients else {}
    known = (dict(zip(terms.features, each, strict=True)) for each in terms.scaled.values())
    rows = (np.array([own.get(name, 0) for name in record.data.feature_names]) for own in known)
    return dict(zip(terms.scaled, rows, strict=True))


def importance(record: Record, names: Names) -> Figure | None:
    if not (record.selection and (top := record.importance[:_MOST_BARS])):
        return None
    metric, labels = record.selection.metric, names.distinct([x.column for x in top], "column")
    numbers = np.array([(x.drop, *x.interval) for x in top]) * (100 if metric.in_percent else 1)
    spell = "{:z.2f}".format if metric.in_percent else words.number_format([np.abs(numbers).max()])
    axes = style.new_axes(0.2 * len(top) + 1.1, 6.0)
    key = _bars(axes, labels, numbers[:, 0], spell, numbers[:, 1:])
    change = f"{'Fall' if metric.higher_is_better else 'Rise'} in held-out {metric.words}"
    axes.set_xlabel(f"{change} when shuffled" + (" (points)" if metric.in_percent else ""))
    cut = _cut(len(top), len(record.importance))
    return finished(axes, f"Which columns matter for {names.target}{cut}", key)


def _curve(axes: Axes, record: Record, curves: Curves, rows: Floats, label: str) -> Key:
    """Draw the first row as a line, and a band between any others. Returns the band's key."""
    axes.axhline(0, color=GREY, linewidth=0.6)
    axis, (line, *ends) = along_axis(record, curves, rows)
    axes.plot(axis, line, color=BLUE, linewidth=1, rasterized=len(axis) > _MOST_VERTICES)
    # In the table's direction, since wavenumbers are read downward.
    axes.set(xlim=(curves.axis[0], curves.axis[-1]), xlabel=words.axis_title(record), ylabel=label)
    if np.isnan(ends).all():
        return {}
    return {"95% interval": axes.fill_between(axis, *ends, color=BLUE, alpha=0.2, linewidth=0)}


def _bars(axes: Axes, labels: list[str], values: Floats, spell: _Spell, ends: Floats) -> Key:
    """Draw a bar for each value, with its number and any interval. Returns their key."""
    places, (low, high) = range(len(values)), ends.T
    is_unsure = (low < 0) & (high > 0)
    axes.barh(places, values, 0.7, color=np.select([is_unsure, values > 0], [PALE, RED], BLUE))
    whiskers = axes.hlines(places, low, high, INK, linewidth=0.9)
    for at, value in enumerate(values):
        style.write_beside(axes, at, spell(value) + "?" * int(is_unsure[at]))
    axes.axvline(0, color=INK, linewidth=0.6)
    axes.set_yticks(range(len(labels)), labels, fontsize=8)
    axes.set_ylim(len(values) - 0.4, -0.6)
    axes.tick_params(labelsize=8, left=False)
    axes.spines["left"].set_visible(False)
    key: Key = {} if np.isnan(ends).all() else {"95% interval": whiskers}
    return key | ({"? marks an unsure sign": style.swatch(PALE, "s")} if is_unsure.any() else {})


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
    every = record.shown_rows
    positions = {row: at for at, row in enumerate(every.rows) if not every.in_test_file[at]}
    # A sample of the points may lack these rows, and many levels cannot be told apart as lines.
    looks = looks_of(record, names, panels) if positions.keys() >= set(curves.rows) else None
    looks = looks if looks and len(looks.key) <= len(MANY_COLOURS) else None
    colours = looks.colours[[positions[row] for row in curves.rows]].tolist() if looks else [BLUE]
    for axes, (title, rows) in zip(panels, pictures.items(), strict=True):
        axis, lines = along_axis(record, curves, rows)
        axes.set_prop_cycle(color=colours)
        axes.plot(axis, lines.T, linewidth=0.6, alpha=0.8, rasterized=len(axis) > _MOST_VERTICES)
        axes.set(xlim=(curves.axis[0], curves.axis[-1]), ylabel="Value", title=title)
    axes.set_xlabel(words.axis_title(record))
    shown, total = len(curves.rows), record.data.rows
    title = f"{shown:,} of the {total:,} rows" if shown < total else f"All {total:,} rows"
    title += ", before and after the recipe" if panels[1:] else ", which the recipe leaves alone"
    return finished(axes, title, looks.key, looks.key_title) if looks else finished(axes, title)


def _images(pictures: dict[str, Floats], columns: int, height: float, **looks: Any) -> list[Axes]:
    """The panels of a new figure, each with a picture under its title."""
    panels = style.new_panels(len(pictures), columns, height, min(WIDTH, 2 + 1.7 * columns))
    for axes, (title, picture) in zip(panels, pictures.items(), strict=True):
        axes.imshow(picture, **looks)
        axes.set(xticks=[], yticks=[], title=title)
        axes.spines[:].set(visible=True, color=PALE)
    return panels


def sample(record: Record, _: Names) -> Figure | None:
    """One row as an image, under each scaling."""
    shape, row = record.settings.image_shape, record.sample
    if shape is None or row is None:
        return None
    pictures = {}
    for name, values in ({"none": row.values} | row.scaled).items():
        becomes = f"{row.commonest_value:g} becomes {counted(row.becomes.get(name, 1), 'value')}"
        pictures[f"{scaling_phrase(name)}\n{becomes}"] = np.reshape(values, shape)
    for axes in _images(pictures, min(len(pictures), 4), 2.9, cmap="Greys"):
        axes.figure.colorbar(axes.images[0], location="bottom", label="Pixel value", shrink=0.8)
    return finished(axes, f"Image {row.row} under each scaling")


def components(record: Record, _: Names) -> Figure | None:
    if (shape := record.settings.image_shape) is None:
        return None
    count = min(ceil(record.choice.k / _PER_ROW) * _PER_ROW, _MOST_IMAGES)
    vectors = record.axes.components[:count]
    pictures = {
        f"{component_name(record, at)}\n{record.axes.shares[at]:.1%}": vector.reshape(shape)
        for at, vector in enumerate(vectors)
    }
    reach, word = np.abs(vectors).max(), "Loading" if words.rotation_of(record) else "Weight"
    panels = _images(pictures, _PER_ROW, 1.15, cmap="RdBu_r", vmin=-reach, vmax=reach)
    panels[0].figure.colorbar(panels[0].images[0], ax=panels, label=word, shrink=0.8, pad=0.02)
    basis = f"{basis_phrase(record)} ({chosen_phrase(record, len(vectors))})"
    return finished(panels[0], f"Components and their share of the variance, {basis}")


def reconstruction(record: Record, _: Names) -> Figure | None:
    shape, row = record.settings.image_shape, record.sample
    if shape is None or row is None:
        return None
    scaling = record.choice.scaling
    original = row.values if record.recipe(scaling).can_undo else row.scaled[scaling]
    pictures = {
        f"k = {k}\n(chosen)" if k == record.choice.k else f"k = {k}": np.reshape(values, shape)
        for k, values in row.rebuilt.items()
    } | {"Original": np.reshape(original, shape)}
    axes = _images(pictures, len(pictures), 1, cmap="Greys", clim=(min(original), max(original)))[0]
    return finished(axes, f"Image {row.row}, rebuilt from k components ({scaling_phrase(scaling)})")
