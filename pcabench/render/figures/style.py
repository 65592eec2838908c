"""What all figures share: the look, the axes, and names that their font can draw."""

import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import cast

import numpy as np
import textalloc
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from rich.cells import cell_len

from pcabench.arrays import Cells, Floats
from pcabench.messages import printable, shortened
from pcabench.render.points import FEW_COLOURS, Levels, Points, named, palette, row_words
from pcabench.render.words import model_name
from pcabench.study.record import Record

WIDTH = 7.2
DPI = 300
INK, GREY, PALE, ALARM = "#222222", "#777777", "#CCCCCC", "#B00020"
BLUE, ORANGE, RED = FEW_COLOURS[0], FEW_COLOURS[1], FEW_COLOURS[4]
# Eleven markers against ten colours, so that no pair repeats.
MARKERS = "os^DvP<X>*p"
LABEL_BOX = {"facecolor": "white", "alpha": 0.7, "edgecolor": "none", "pad": 0.6}
_MOST_MARKERS = 40
_MOST_TICKS = 40
_WIDTH = 26
_DEFAULT_FAMILY = "DejaVu Sans"


def new_axes(height: float, width: float = WIDTH) -> Axes:
    return Figure((width, height), DPI, layout="constrained").subplots()


def new_panels(count: int, columns: int, height: float, width: float = WIDTH) -> list[Axes]:
    """The axes of a new figure, row by row. `height` is that of one row."""
    rows = -(-count // columns)
    figure = Figure((width, rows * height + 0.6), DPI, layout="constrained")
    return [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def settle(figure: Figure) -> None:
    """Lay the figure out for good. Otherwise each format that is saved would do it again."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def recipe_styles(record: Record) -> dict[str, tuple[str, str]]:
    """Each recipe's colour and marker, the same in every figure. The chosen gets the strongest."""
    recipes = sorted(record.scalings, key=lambda name: name != record.choice.scaling)
    colours = palette(len(recipes))
    return {name: (colours[at], MARKERS[at % len(MARKERS)]) for at, name in enumerate(recipes)}


def wrapped(text: str, width: int) -> str:
    """Break at spaces, and between the steps of a recipe."""
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text.replace("+", "+ ")).replace("+ ", "+")


def titled(
    axes: Axes, title: str, key: Mapping[str, Artist] | None = None, key_title: str | None = None
) -> Figure:
    """The figure of these axes, grown to hold a title over it and any key below it."""
    figure = cast("Figure", axes.figure)
    title = wrapped(title, int(12 * figure.get_figwidth()))
    figure.set_figheight(figure.get_figheight() + 0.17 * title.count("\n"))
    figure.suptitle(title, x=0.01, ha="left")
    if key:
        # In as many columns as fit.
        labels = [wrapped(label, 46) for label in key]
        widths = sorted(0.6 + 0.064 * max(map(len, label.split("\n"))) for label in labels)
        most = max(1, int(np.sum(np.cumsum(widths[::-1]) <= figure.get_figwidth())))
        columns = -(-len(labels) // (rows := -(-len(labels) // most)))
        lines = rows + sum(label.count("\n") for label in labels) / columns + bool(key_title)
        figure.set_figheight(figure.get_figheight() + 0.17 * lines)
        marks = key.values()
        figure.legend(marks, labels, loc="outside lower center", ncols=columns, title=key_title)
    return figure


def swatch(colour: str, marker: str) -> Line2D:
    """A dot for a key, of one size however small those of the plot are."""
    return Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="")


def one_notation(smallest: float, largest: float) -> FuncFormatter:
    """Spells all the ticks of such a range plainly, or all with an exponent."""
    with_exponent = partial(np.format_float_scientific, precision=4, trim="-", exp_digits=1)
    spell = "{:g}".format if smallest >= 1e-4 and largest < 1e6 else with_exponent
    return FuncFormatter(lambda value, _: spell(value).replace(".e", "e") if value else "0")


def k_axis(axes: Axes, largest: int, label: str = "Number of components, k") -> None:
    axes.set_xlabel(label)
    axes.grid(axis="y")
    if largest > 70:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if largest > 200 else (1, 2, 5)))
        axes.xaxis.set_major_formatter(one_notation(1, largest))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        whole = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        axes.xaxis.set_major_locator(whole)


def is_towering(descending: Sequence[float]) -> bool:
    """Whether the first value would flatten the rest onto a plain axis."""
    return bool(descending[0] > 100 * np.median(descending) > 0)


def value_axis(axes: Axes, descending: Sequence[float], *, logarithmic: bool) -> None:
    if logarithmic and descending[0] > 0:
        lowest = min(value for value in descending if value > 0)
        axes.set_yscale("log")
        # Over a decade, so that the axis has a tick.
        axes.set_ylim(lowest / 4, max(descending[0] * 3, axes.dataLim.y1 * 1.5))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(0, 1.06 * axes.dataLim.y1 or 1)
    whole_tick_labels(axes)


def whole_tick_labels(axes: Axes) -> None:
    """Spell out the y axis's ticks, once it has limits: a shared exponent would hit the title."""
    bottom, top = axes.get_ylim()
    largest = max(abs(bottom), abs(top))
    smallest = bottom if axes.get_yscale() == "log" else largest / 10
    axes.yaxis.set_major_formatter(one_notation(smallest, largest))


def _name_ticks(axes: Axes, axis: str, names: list[str]) -> None:
    step = -(-len(names) // _MOST_TICKS)
    positions, shown = range(0, len(names), step), names[::step]
    size = 9 if len(shown) <= 20 else 7
    if axis == "y":
        axes.set_yticks(positions, shown, fontsize=size)
    elif len(shown) * max(map(len, shown)) > 36 and max(map(len, shown)) > 2:
        axes.set_xticks(
            positions, shown, size=size, rotation=45, ha="right", rotation_mode="anchor"
        )
    else:
        axes.set_xticks(positions, shown, fontsize=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def heat_map(
    axes: Axes, values: Floats, across: list[str], down: list[str], label: str, top: float | None
) -> None:
    """Draw the values, shaded from 0 to `top` or else by sign. `label` is the colour bar's."""
    reach = top or float(np.abs(values).max())
    colours, bottom = ("Blues", 0) if top else ("RdBu_r", -reach)
    image = axes.imshow(values, colours, vmin=bottom, vmax=reach, aspect="auto")
    _name_ticks(axes, "x", across)
    _name_ticks(axes, "y", down)
    axes.figure.colorbar(image, label=label, aspect=min(30, 6 * axes.figure.bbox.height / DPI))


def label_cells(axes: Axes, texts: Cells, size: float = 8) -> None:
    """Write each cell's text onto the heat map, in white where that is dark."""
    [image] = axes.images
    is_dark = np.abs(np.asarray(image.get_array())) > 0.58 * image.get_clim()[1]
    for row, column in np.argwhere(texts != ""):
        text = axes.text(column, row, texts[row, column], ha="center", va="center", size=size)
        text.set(color="white" if is_dark[row, column] else INK, in_layout=False)


def mark_k(axes: Axes, k: int) -> Line2D:
    return axes.axvline(k, color=INK, linewidth=0.8, linestyle=":")


def ring(axes: Axes, x: float, y: float) -> Line2D:
    """Draw a ring around the chosen point."""
    (line,) = axes.plot(x, y, "o", markersize=10, markerfacecolor="none", color=INK, zorder=5)
    # Whole even at the edge, where it must not push the axes about.
    line.set(clip_on=False, in_layout=False)
    return line


def marker_if_few(marker: str, points: int) -> str:
    return marker if points <= _MOST_MARKERS else ""


def draw_arrows(axes: Axes, tips: Floats, colour: str) -> Floats:
    """Draw an arrow to each tip. Returns points along them, for names to avoid."""
    arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for x, y in tips:
        axes.annotate("", (x, y), (0, 0), arrowprops=arrow)
    return (np.linspace(0, 1, 24)[:, None, None] * tips).reshape(-1, 2)


def place_names(axes: Axes, xy: Floats, names: Sequence[str], dots: Floats, bold: int = 0) -> None:
    """Give every point of `xy` its name, clear of the `dots` if it can be. The first are `bold`.

    Call it last, since it fixes the layout.
    """
    settle(cast("Figure", axes.figure))
    # Limits and the aspect are found lazily, and the places depend on them.
    axes.autoscale_view()
    axes.apply_aspect()
    if not names:
        return  # textalloc would say so on standard output.
    textalloc.allocate(
        axes,
        xy[:, 0],
        xy[:, 1],
        list(names),
        x_scatter=dots[:, 0],
        y_scatter=dots[:, 1],
        textsize=7,
        fontweight=["bold" if at < bold else "normal" for at in range(len(names))],
        textcolor=INK,
        linecolor=GREY,
        linewidth=0.5,
        margin=0.006,
        max_distance=0.35,
        nbr_candidates=400,
        bbox=LABEL_BOX,
    )


def users_text(record: Record, points: Points) -> list[str]:
    """Every name of the user's that a figure may show."""
    data, rows = record.data, points.rows
    titles = [data.target or "", *(each.title for each in points.colourings)]
    models = record.selection.models if record.selection else []
    cells = [*(rows.ids or ()), *(rows.colors or ()), *(rows.groups or ())]
    return [*data.feature_names, *data.class_names, *titles, *rows.variables, *models, *cells]


def find_fonts(names: Iterable[str]) -> tuple[list[str], set[str]]:
    """Installed font families that cover the names, and the characters that none has."""
    foreign = printable("".join(name for name in names if not name.isascii()))
    lacking = {char for char in set(foreign) if unicodedata.category(char) != "Cf"}
    families = [_DEFAULT_FAMILY]
    fonts = (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    regular = [font for font in fonts if font.style == "normal" and font.weight == 400]
    regular.sort(key=lambda f: (f.name != _DEFAULT_FAMILY, "Sans" not in f.name, f.name))
    for font in regular:
        if not lacking:
            break
        # The font list is cached, and may name a file that is gone.
        with suppress(OSError, RuntimeError):
            face = FT2Font(font.fname)
            if covered := {char for char in lacking if face.get_char_index(ord(char))}:
                families.append(font.name)
                lacking -= covered
    return list(dict.fromkeys(families)), lacking


class Names:
    """The user's names, fit to draw. One with an `undrawable` character becomes its number."""

    def __init__(self, record: Record, points: Points, undrawable: set[str]) -> None:
        self._record, self._undrawable = record, undrawable
        self.points = points
        self.target = self.fitted(named(record.data.target, "target"), "target")

    def fitted(self, name: str, otherwise: str) -> str:
        """The name cut to fit, or `otherwise` if the font cannot draw it."""
        name = printable(name)
        # East Asian characters are twice as wide.
        width = _WIDTH * len(name) // max(cell_len(name), len(name), 1)
        return otherwise if self._undrawable & set(name) else shortened(name, width)

    def features(self, indices: Iterable[int]) -> list[str]:
        return self._distinct(self._record.data.feature_names, indices, "feature")

    def classes(self) -> list[str]:
        names = self._record.data.class_names
        return self._distinct(names, range(len(names)), "class")

    def levels(self, colouring: Levels) -> list[str]:
        kind = "class" if colouring.names == self._record.data.class_names else "value"
        return self._distinct(colouring.names, range(len(colouring.names)), kind)

    def variable(self, name: str, at: int) -> str:
        is_target = name == self._record.data.target
        return self.target if is_target else self.fitted(name, f"variable {at + 1}")

    def model(self, name: str) -> str:
        selection = self._record.selection
        return self.fitted(model_name(selection, name) if selection else name, "your model")

    def row(self, at: int) -> str:
        """The name of one of the points."""
        ids, place = self.points.rows.ids, self.points.place(at)
        if not ids or (name := self.fitted(ids[at], "")) == "":
            return place
        return name if ids.count(ids[at]) == 1 else f"{name}, {place}"

    def numbered_rows(self, numbers: list[int], *, in_test_file: bool) -> list[str]:
        """These rows' names if the points hold them all, and otherwise their numbers."""
        positions = self.points.positions(in_test_file=in_test_file)
        if positions.keys() >= set(numbers):
            return [self.row(positions[number]) for number in numbers]
        return [row_words(number, in_test_file=in_test_file) for number in numbers]

    def _distinct(self, names: list[str], indices: Iterable[int], kind: str) -> list[str]:
        short = {at + 1: self.fitted(names[at], f"{kind} {at + 1}") for at in indices}
        if len(set(short.values())) < len(short):
            return [f"{number}: {name}" for number, name in short.items()]
        return list(short.values())
