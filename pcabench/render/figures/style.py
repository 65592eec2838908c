"""What all figures share: the look, the axes, and a layout in which all text has room."""

import textwrap
from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, NullLocator
from rich.cells import cell_len

from pcabench.arrays import Cells, Floats
from pcabench.render.points import FEW_COLOURS, palette
from pcabench.study.record import Record

WIDTH, DPI = 7.2, 300
INK, GREY, PALE, ALARM = "#222222", "#777777", "#CCCCCC", "#B00020"
BLUE, ORANGE, RED = FEW_COLOURS[0], FEW_COLOURS[1], FEW_COLOURS[4]
# Eleven markers against ten colours, so that no pair repeats.
MARKERS = "os^DvP<X>*p"
_MOST_MARKERS = _MOST_TICKS = 40
Key = dict[str, Artist]
Look = tuple[str, str]


def new_panels(count: int, columns: int, height: float, width: float = WIDTH) -> list[Axes]:
    """The axes of a new figure, row by row. `height` is that of one row."""
    rows = -(-count // columns)
    figure = Figure((width, rows * height + 0.6), DPI, layout="constrained")
    return [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def new_axes(height: float, width: float = WIDTH) -> Axes:
    return new_panels(1, 1, height - 0.6, width)[0]


def recipe_styles(record: Record) -> dict[str, Look]:
    """Each recipe's colour and marker, the same in every figure. The chosen gets the strongest."""
    recipes = sorted(record.scalings, key=lambda name: name != record.choice.scaling)
    colours = palette(len(recipes))
    return {name: (colours[at], MARKERS[at % len(MARKERS)]) for at, name in enumerate(recipes)}


def wrapped(text: str, width: int) -> str:
    """Break at spaces, and between the steps of a recipe."""
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text.replace("+", "+ ")).replace("+ ", "+")


def finished(axes: Axes, title: str, key: Key | None = None, key_title: str = "") -> Figure:
    """The figure of these axes, laid out for good, with a title over it and any key below it."""
    figure = cast("Figure", axes.figure)
    # Without a canvas, each measurement of a text would allocate a whole image.
    FigureCanvasAgg(figure)
    heading = figure.suptitle(title, x=0.01, ha="left")
    _wrap(heading, 0.97 * figure.bbox.width)
    added = heading.get_window_extent().height
    if key:
        # In as many columns as fit.
        labels = [wrapped(label, 44) for label in key]
        widths = sorted(0.6 + 0.064 * max(map(cell_len, label.split("\n"))) for label in labels)
        most = max(1, int(np.sum(np.cumsum(widths[::-1]) <= figure.get_figwidth())))
        columns = -(-len(labels) // -(-len(labels) // most))
        legend = figure.legend(
            key.values(), labels, loc="outside lower center", ncols=columns, title=key_title
        )
        added += legend.get_window_extent().height
    figure.set_figheight(figure.get_figheight() + added / DPI - 0.15)
    for axis in (axis for each in figure.axes for axis in (each.xaxis, each.yaxis)):
        _spell_ticks(axis)
        if not axis.get_label_text():
            axis.set_label_coords(0, 0)  # Placing an empty label would measure every tick.
    (layout := ConstrainedLayoutEngine(wspace=0.06)).execute(figure)
    if sum(map(_make_room, figure.axes)):
        layout.execute(figure)
    # Otherwise each format that is saved would lay it out again.
    figure.set_layout_engine(None)
    return figure


def _make_room(axes: Axes) -> bool:
    """Fit the text along the axes, whose length the layout ignores. Returns whether any changed."""
    ticks, (width, height) = axes.get_xticklabels(), axes.bbox.size
    boxes = [tick.get_window_extent().padded(DPI / 72) for tick in ticks]
    if is_crowded := any(left.overlaps(right) for left, right in pairwise(boxes)):
        for tick in ticks:
            tick.set(rotation=45, ha="right", rotation_mode="anchor")
    texts = axes.title, axes.xaxis.label, axes.yaxis.label
    return sum(map(_wrap, texts, (width, width, height))) > 0 or is_crowded


def _wrap(text: Text, room: float) -> bool:
    """Break the text until it is at most so many pixels long. Returns whether it had to."""
    lines = (whole := text.get_text()).split("\n")
    for width in range(max(map(len, lines)) - 1, 5, -2):
        if text.get_window_extent().size[int(text.get_rotation() == 90)] <= room:
            break
        text.set_text("\n".join(wrapped(line, width) for line in lines))
    return text.get_text() != whole


def _spell_ticks(axis: Axis) -> None:
    """Write each tick in full, where the default is mathtext or an exponent beside the title."""
    sizes, scale = np.abs(axis.get_view_interval()), axis.get_scale()
    is_plain = (sizes.min() if scale == "log" else sizes.max() / 10) >= 1e-5 and sizes.max() < 1e6
    if scale != "linear" or not is_plain:
        with_exponent = partial(np.format_float_scientific, precision=4, trim="-", exp_digits=1)
        spell = "{:g}".format if is_plain else with_exponent
        axis.set_major_formatter(lambda x, _: spell(x).replace(".e", "e") if x else "0")
        axis.set_minor_locator(NullLocator())


def swatch(colour: str, marker: str) -> Line2D:
    """A dot for a key, of one size however small those of the plot are."""
    return Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="")


def k_curve(axes: Axes, curve: dict[int, float], look: Look = (BLUE, "o")) -> Line2D:
    """Draw values against k, in a colour and a marker, on an axis that suits the largest k."""
    marker = look[1] if len(curve) <= _MOST_MARKERS else ""
    [line] = axes.plot(list(curve), list(curve.values()), color=look[0], marker=marker)
    axes.set_xlabel("Number of components, k")
    axes.grid(axis="y")
    if (largest := axes.dataLim.x1) > 70:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if largest > 200 else (1, 2, 5)))
    else:
        axes.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    return line


def heat_map(axes: Axes, shares: Floats, texts: Cells, across: list[str], down: list[str]) -> None:
    """Shade the shares from 0 to 1, and write each cell's text on it."""
    axes.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
    for axis, names in ((axes.xaxis, across), (axes.yaxis, down)):
        step = -(-len(names) // _MOST_TICKS)
        axis.set_ticks(range(0, len(names), step), names[::step], size=7 if names[20:] else 9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    size = min(9, 440 / len(across) / (max(map(len, texts.flat)) + 0.6))
    for row, column in np.argwhere(texts != ""):
        text = axes.text(column, row, texts[row, column], ha="center", va="center", size=size)
        text.set(color="white" if shares[row, column] > 0.58 else INK, in_layout=False)


def write_beside(axes: Axes, y: float, text: str) -> None:
    """Write the text to the right of the axes, at this height."""
    axes.text(1.02, y, text, transform=axes.get_yaxis_transform(), va="center", size=7.5)


def mark_choice(axes: Axes, k: int, curve: dict[int, float], model: str = "") -> Key:
    """Draw a ring around the curve's point at k, on an upright line. Returns its key."""
    axes.axvline(k, color=INK, linewidth=0.8, linestyle=":")
    [ring] = axes.plot(k, curve.get(k, np.nan), "o", ms=10, mfc="none", c=INK)
    # Whole even at the edge, where it must not push the axes about.
    ring.set(clip_on=False, in_layout=False)
    return {f"Chosen: {model and f'{model}, '}k = {k}": ring}
