"""Planes of dots: the rows and the features in two components, and the rows' T2 and Q."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.ticker import NullLocator

from pcabench.arrays import Cells, Floats
from pcabench.messages import counted
from pcabench.render.figures import style
from pcabench.render.figures.style import ALARM, BLUE, GREY, INK, LABEL_BOX, MARKERS, PALE, Names
from pcabench.render.points import FEW_COLOURS, Amounts, Levels, palette
from pcabench.render.tables.loadings import basis_phrase, used_features
from pcabench.render.words import ROW_AXIS, component_title
from pcabench.study.record import Record

_MOST_BIPLOT_ARROWS = 13
_MOST_CIRCLE_ARROWS, _ARROWS_OF_MANY = 30, 4
_MOST_VECTOR_DOTS = 2000
_MOST_NAMED_IN_FULL = 60
_MOST_NAMED_OUTLIERS, _OUTLIERS_NAMED_IN_A_CLOUD = 8, 5
_FARTHEST_ON_A_PLAIN_AXIS = 8


class Looks(NamedTuple):
    """Each point's colour and marker, and the key to them."""

    colours: Floats
    markers: Cells
    key: dict[str, Line2D]
    key_title: str | None = None


def looks_of(names: Names, panels: list[Axes]) -> Looks:
    """The looks by the points' first colouring. Numbers get a colour bar by the `panels`."""
    colouring, count = next(iter(names.points.colourings), None), len(names.points.rows.rows)
    if colouring is None:
        return Looks(to_rgba_array([BLUE] * count), np.full(count, "o"), {})
    title = names.fitted(colouring.title, "Colour")
    if isinstance(colouring, Amounts):
        values = np.array(colouring.values, float)
        viridis = colormaps["viridis"].with_extremes(bad=PALE)
        scale = ScalarMappable(Normalize(np.nanmin(values), np.nanmax(values)), viridis)
        panels[0].figure.colorbar(scale, ax=panels, label=title, aspect=30, pad=0.02)
        missing = ["No value"] if np.isnan(values).any() else []
        key = {label: style.swatch(PALE, "o") for label in missing}
        return Looks(np.array(scale.to_rgba(values)), np.full(count, "o"), key)
    codes, levels = colouring.commonest(), names.levels(colouring)
    own = dict(zip(codes, zip(palette(len(codes)), cycle(MARKERS)), strict=True))
    colours, markers = zip(*(own.get(code, (PALE, ".")) for code in colouring.codes), strict=True)
    key = {levels[code]: style.swatch(*look) for code, look in own.items()}
    if "." in markers:
        key["(all others)"] = style.swatch(PALE, ".")
    return Looks(to_rgba_array(colours), np.array(markers), key, title)


def dot_area(count: int) -> float:
    return float(np.clip(9000 / count, 7, 26))


def scatter(record: Record, names: Names) -> Figure:
    points, rows = names.points, names.points.rows
    xy, is_plane = rows.coordinates[:, :2], rows.coordinates.shape[1] > 1
    names_all = bool(rows.ids) and len(xy) <= _MOST_NAMED_IN_FULL
    axes = style.new_axes(6.4 if names_all and len(xy) > _MOST_NAMED_IN_FULL / 2 else 5.0)
    axes.set_xlabel(component_title(record, 0))
    axes.set_ylabel(component_title(record, 1) if is_plane else ROW_AXIS)
    title = f"The first components, {basis_phrase(record)}"
    if not is_plane:
        xy = np.column_stack([xy[:, 0], rows.rows])
        title = f"The only component, {basis_phrase(record)}"
    if points.is_sample:
        title += f" ({len(xy):,} of {points.total:,} rows)"

    (colours, markers, key, key_title), area = looks_of(names, [axes]), dot_area(len(xy))
    # The pale dots of rare levels go underneath.
    for marker in sorted(set(markers), key=f".{MARKERS}".index):
        (x, y), own = xy[markers == marker].T, colours[markers == marker]
        axes.scatter(x, y, area, own, marker=marker, alpha=0.8, linewidths=0)
    if flagged := record.outliers.worst_first(rows) if record.outliers else []:
        x, y = xy[flagged].T
        size = (2.5 * area + 12) ** 0.5
        [key["(outlier)"]] = axes.plot(x, y, "o", ms=size, color=ALARM, mfc="none", mew=0.7)
    if points.colourings and isinstance(points.colourings[0], Levels):
        _label_centres(axes, xy, points.colourings[0], names)

    tips, features = np.empty((0, 2)), []
    if record.data.features <= _MOST_BIPLOT_ARROWS and is_plane:
        used = used_features(record)
        tips, features = record.axes.components[:2, used].T, names.features(used.tolist())
        reach = np.quantile(np.abs(xy), 0.995, axis=0)
        tips = 0.9 * reach * tips / np.linalg.norm(tips, axis=1).max()
        axes.update_datalim(1.1 * tips)
        title += "; arrows show loadings"
    axes.margins(0.07)
    figure = style.titled(axes, title, key, key_title)
    named = list(range(len(xy))) if names_all else flagged[:_OUTLIERS_NAMED_IN_A_CLOUD]
    dots, labels = np.vstack([xy, style.draw_arrows(axes, tips, INK)]), map(names.row, named)
    style.place_names(
        axes, np.vstack([tips, xy[named]]), [*features, *labels], dots, bold=len(tips)
    )
    return figure


def _label_centres(axes: Axes, xy: Floats, colouring: Levels, names: Names) -> None:
    """Put short names on their clouds too, since many colours are hard to match to a key."""
    codes, levels = colouring.commonest(), names.levels(colouring)
    if len(codes) > len(FEW_COLOURS) and max(map(len, levels)) <= 3:
        for code in codes:
            x, y = np.median(xy[np.equal(colouring.codes, code)], axis=0)
            axes.text(x, y, levels[code], weight="bold", ha="center", va="center", bbox=LABEL_BOX)


def circle(record: Record, names: Names) -> Figure | None:
    """The circle of correlations: an arrow for each feature, in the first two components."""
    if record.loadings is None or record.choice.k < 2:
        return None
    used = used_features(record)
    tips, axes = record.loadings.final[used, :2], style.new_axes(6.0, width=6.0)
    axes.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    axes.axhline(0, color=PALE, linewidth=0.6, zorder=0)
    axes.axvline(0, color=PALE, linewidth=0.6, zorder=0)
    reach = 1.15 * max(1.0, float(np.abs(tips).max()))
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.set(xlabel=component_title(record, 0), ylabel=component_title(record, 1))

    is_oblique = record.loadings.rotation == "promax"
    title = f"{'Pattern loadings' if is_oblique else 'Correlation circle'}, {basis_phrase(record)}"
    if len(used) > _MOST_CIRCLE_ARROWS:
        (x, y), is_many = tips.T, len(used) > _MOST_VECTOR_DOTS
        axes.scatter(x, y, s=3 if is_many else 9, color=PALE, linewidths=0, rasterized=is_many)
        title += f": {len(used):,} features, with arrows for those at the ends of each axis"
        ends = np.argsort(np.hstack([tips, -tips]), axis=0, kind="stable")[:_ARROWS_OF_MANY]
        used, tips = used[np.unique(ends)], tips[np.unique(ends)]
    figure = style.titled(axes, title)
    style.place_names(
        axes, tips, names.features(used.tolist()), style.draw_arrows(axes, tips, BLUE)
    )
    return figure


def outliers(record: Record, names: Names) -> Figure | None:
    points, limits = names.points, record.outliers
    rows = points.rows
    if limits is None or rows.t2 is None or rows.q is None:
        return None
    axes = style.new_axes(4.0)
    t2_label, q_label = "T², distance along the components", "Q, distance from the components"
    # With every component kept, Q is nothing but rounding.
    has_q = max(rows.q) > 1e-12 * sum(record.pca.eigenvalues)
    xy = np.column_stack([rows.t2, rows.q] if has_q else [rows.rows, rows.t2]).astype(float)

    flagged, area = limits.worst_first(rows), dot_area(len(xy))
    is_flagged, is_test = np.isin(np.arange(len(xy)), flagged), np.array(rows.in_test_file)
    key: dict[str, Artist] = {}
    for label, among, colour, marker in (
        ("Within the limits", ~is_flagged & ~is_test, BLUE, "o"),
        ("Outlier", is_flagged & ~is_test, ALARM, "o"),
        ("Test row", ~is_flagged & is_test, "#56B4E9", "^"),
        ("Outlier in the test file", is_flagged & is_test, ALARM, "^"),
    ):
        if among.any():
            x, y = xy[among].T
            size = max(area, 16) if colour == ALARM else area
            dots = axes.scatter(x, y, s=size, color=colour, marker=marker, alpha=0.7, linewidths=0)
            dots.set(clip_on=False, in_layout=False)
            key[label] = style.swatch(colour, marker)
    if has_q:
        _distance_axis(axes, "x", xy[:, 0], limits.t2_limit, t2_label)
        key["Limit"] = _distance_axis(axes, "y", xy[:, 1], limits.q_limit, q_label)
    else:
        axes.set_xlabel(f"{ROW_AXIS}. The components leave nothing out, so Q is 0")
        key["Limit"] = _distance_axis(axes, "y", xy[:, 1], limits.t2_limit, t2_label)

    title = f"At k = {record.choice.k}: {counted(len(limits.rows), 'outlier')}"
    title += f" among {record.data.rows:,} rows"
    if record.data.test_rows:
        title += f", and {len(limits.test_rows):,} among {record.data.test_rows:,} test rows"
    figure = style.titled(axes, f"{title} ({len(xy):,} shown)" if points.is_sample else title, key)
    named = flagged[:_MOST_NAMED_OUTLIERS]
    style.place_names(axes, xy[named], [names.row(at) for at in named], xy)
    return figure


def _distance_axis(axes: Axes, which: str, distances: Floats, limit: float, label: str) -> Artist:
    """Set up the axis of a distance, and return the line of its limit."""
    axis, line = (axes.xaxis, axes.axvline) if which == "x" else (axes.yaxis, axes.axhline)
    top = max(float(distances.max()), limit)
    if top > _FARTHEST_ON_A_PLAIN_AXIS * limit > 0:
        # One wild row would press all the others into the corner.
        (axes.set_xscale if which == "x" else axes.set_yscale)("symlog", linthresh=limit)
        first, last = np.ceil(np.log10(limit / 2)), np.log10(2 * top)
        ticks = 10 ** np.arange(first, last, np.ceil((last - first) / 7))
        axis.set_ticks([0, *ticks])
        axis.set_major_formatter(style.one_notation(ticks[0], ticks[-1]))
        axis.set_minor_locator(NullLocator())
        top *= 2
        label += "\n(logarithmic beyond the limit)"
    axes.set(**{f"{which}lim": (0, 1.1 * top or 1), f"{which}label": label})
    return line(limit, color=INK, linestyle="--", linewidth=0.9)
