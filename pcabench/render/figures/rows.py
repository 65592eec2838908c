"""Planes of dots: the rows and the features in two components, and the rows' T2 and Q."""

from collections import Counter
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from pcabench.arrays import Cells, Floats, Ints
from pcabench.messages import counted
from pcabench.render.figures import style
from pcabench.render.figures.dots import draw_dots, place_names
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import ALARM, BLUE, GREY, INK, MARKERS, PALE, Key, finished
from pcabench.render.points import MOST_LEGEND_LEVELS, Amounts, colourings, palette, total_rows
from pcabench.render.tables.loadings import basis_phrase, first_vectors, used_features
from pcabench.render.words import ROW_AXIS, component_title
from pcabench.study.record import Record

_MOST_BIPLOT_ARROWS, _MOST_CIRCLE_ARROWS, _SECTORS = 13, 30, 16
_MOST_VECTOR_DOTS = 2000
_MOST_NAMED_IN_FULL = 60
_MOST_NAMED_OUTLIERS, _OUTLIERS_NAMED_IN_A_CLOUD = 8, 5
_FARTHEST_ON_A_PLAIN_AXIS = 8


class Looks(NamedTuple):
    """Each point's colour and marker, and the key to them."""

    colours: Cells
    markers: Cells
    key: Key
    key_title: str = ""


def looks_of(record: Record, names: Names, panels: list[Axes]) -> Looks:
    """The looks of the rows. Numbers get a colour bar by the `panels`."""
    colouring, count = next(iter(colourings(record)), None), len(record.shown_rows.rows)
    if colouring is None:
        return Looks(np.full(count, BLUE), np.full(count, "o"), {})
    title = names.fitted(colouring.title, "target" if colouring.title == record.data.target else "")
    if isinstance(colouring, Amounts):
        values = np.array(colouring.values, float)
        viridis = colormaps["viridis"].with_extremes(bad=PALE)
        scale = ScalarMappable(Normalize(np.nanmin(values), np.nanmax(values)), viridis)
        panels[0].figure.colorbar(scale, ax=panels, label=title, aspect=30, pad=0.02)
        key: Key = {"No value": style.swatch(PALE, "o")} if np.isnan(values).any() else {}
        return Looks(np.array(scale.to_rgba(values)), np.full(count, "o"), key)
    kind = "class" if colouring.names == record.data.class_names else "value"
    codes = sorted(code for code, _ in Counter(colouring.codes).most_common(MOST_LEGEND_LEVELS))
    levels = names.distinct(colouring.names, kind)
    own = dict(zip(codes, zip(palette(len(codes)), cycle(MARKERS)), strict=True))
    colours, markers = zip(*(own.get(code, (PALE, ".")) for code in colouring.codes), strict=True)
    key = {levels[code]: style.swatch(*look) for code, look in own.items()}
    if "." in markers:
        key["(all others)"] = style.swatch(PALE, ".")
    return Looks(np.array(colours), np.array(markers), key, title)


def directions(record: Record, least: int) -> tuple[Floats, str]:
    """Components x features, and their word: loadings if `least` components have them."""
    if record.loadings and record.loadings.final.shape[1] >= least:
        return record.loadings.final.T[: len(first_vectors(record))], "Loading"
    return first_vectors(record), "Weight"


def one_per_column(record: Record, values: Floats) -> Ints:
    """Each column's feature with the longest row of `values`, the longest first."""
    widths = [len(each) or 1 for each in record.data.levels.values()] or [1] * len(values)
    used = used_features(record)
    return used[_longest(values[used], np.repeat(range(len(widths)), widths)[used])]


def _longest(values: Floats, groups: Cells) -> Ints:
    """The longest row of each group, the longest first."""
    # Two levels mirror each other, and rounding must not choose between them.
    lengths = np.linalg.norm(values, axis=1).astype(np.float32)
    order = np.lexsort((-values[:, 0], -lengths))
    return order[np.sort(np.unique(groups[order], return_index=True)[1])]


def scatter(record: Record, names: Names) -> Figure:
    rows, total = record.shown_rows, total_rows(record)
    xy, is_plane = rows.coordinates[:, :2], rows.coordinates.shape[1] > 1
    names_all = bool(rows.ids) and len(xy) <= _MOST_NAMED_IN_FULL
    axes = style.new_axes(6.4 if names_all and len(xy) > _MOST_NAMED_IN_FULL / 2 else 5.0)
    axes.set_xlabel(component_title(record, 0))
    axes.set_ylabel(component_title(record, 1) if is_plane else ROW_AXIS)
    title = f"The {'first components' if is_plane else 'only component'}, {basis_phrase(record)}"
    xy = xy if is_plane else np.column_stack([xy[:, 0], rows.rows])
    title += f" ({len(xy):,} of {total:,} rows)" if len(xy) < total else ""

    colours, markers, key, key_title = looks_of(record, names, [axes])
    area = draw_dots(axes, xy, colours, markers)
    if flagged := record.outliers.worst_first(rows) if record.outliers else []:
        size = (2.5 * area + 12) ** 0.5
        [key["(outlier)"]] = axes.plot(*xy[flagged].T, "o", ms=size, c=ALARM, mfc="none", mew=0.7)

    (vectors, word), tips, labels = directions(record, 2), np.empty((0, 2)), []
    if is_plane and len(used := one_per_column(record, vectors[:2].T)) <= _MOST_BIPLOT_ARROWS:
        tips, labels = vectors[:2, used].T, names.features(used)
        tips *= 0.9 * np.quantile(np.abs(xy), 0.995, axis=0) / np.linalg.norm(tips[0])
        axes.update_datalim(tips * [1.45, 1.1])
        title += f"; arrows show {word.lower()}s"
    axes.margins(0.07)
    figure = finished(axes, title, key, key_title)
    named = list(range(len(xy))) if names_all else flagged[:_OUTLIERS_NAMED_IN_A_CLOUD]
    labels += (names.row(rows.rows[at], rows.in_test_file[at]) for at in named)
    place_names(axes, np.vstack([tips, xy[named]]), labels, xy, arrows=len(tips))
    return figure


def circle(record: Record, names: Names) -> Figure | None:
    """The circle of correlations: an arrow for each column, in the first two components."""
    if record.loadings is None or record.choice.k < 2:
        return None
    used = one_per_column(record, record.loadings.final[:, :2])
    tips, axes = record.loadings.final[used, :2], style.new_axes(5.6)
    axes.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    axes.axhline(0, color=PALE, linewidth=0.6, zorder=0)
    axes.axvline(0, color=PALE, linewidth=0.6, zorder=0)
    # Wider than high, so that a name fits beyond its tip.
    reach = 1.15 * max(1.0, float(np.abs(tips).max()))
    axes.set(xlim=(-1.35 * reach, 1.35 * reach), ylim=(-reach, reach), aspect="equal")
    axes.set(xlabel=component_title(record, 0), ylabel=component_title(record, 1))

    title = "Pattern loadings" if record.loadings.is_oblique else "Correlation circle"
    title += f", {basis_phrase(record)}"
    if len(used) > _MOST_CIRCLE_ARROWS:
        (x, y), is_many = tips.T, len(used) > _MOST_VECTOR_DOTS
        axes.scatter(x, y, s=3 if is_many else 9, color=PALE, linewidths=0, rasterized=is_many)
        title += f": {len(used):,} columns, with an arrow for the longest in each direction"
        longest = _longest(tips, np.round(np.arctan2(y, x) / (2 * np.pi) * _SECTORS) % _SECTORS)
        used, tips = used[longest], tips[longest]
    figure = finished(axes, title)
    place_names(axes, tips, names.features(used), tips, arrows=len(tips))
    return figure


def outliers(record: Record, names: Names) -> Figure | None:
    rows, total, limits = record.shown_rows, total_rows(record), record.outliers
    if limits is None or rows.t2 is None or rows.q is None:
        return None
    axes = style.new_axes(4.0)
    t2_label, q_label = "T², distance along the components", "Q, distance from the components"
    # With every component kept, Q is nothing but rounding.
    has_q = max(rows.q) > 1e-12 * sum(record.pca.eigenvalues)
    xy = np.column_stack([rows.t2, rows.q] if has_q else [rows.rows, rows.t2]).astype(float)

    is_flagged = np.isin(np.arange(len(xy)), flagged := limits.worst_first(rows))
    draw_dots(axes, xy, np.where(is_flagged, ALARM, BLUE), np.where(rows.in_test_file, "^", "o"))
    key: Key = {"Within the limits": style.swatch(BLUE, "o"), "Outlier": style.swatch(ALARM, "o")}
    key |= {"Test row": style.swatch(GREY, "^")} if record.data.test_rows else {}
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
    figure = finished(axes, f"{title} ({len(xy):,} shown)" if len(xy) < total else title, key)
    named = flagged[:_MOST_NAMED_OUTLIERS]
    place_names(
        axes, xy[named], [names.row(rows.rows[at], rows.in_test_file[at]) for at in named], xy
    )
    return figure


def _distance_axis(axes: Axes, which: str, distances: Floats, limit: float, label: str) -> Artist:
    """Set up the axis of a distance, and return the line of its limit."""
    axis, line = (axes.xaxis, axes.axvline) if which == "x" else (axes.yaxis, axes.axhline)
    top = max(float(distances.max()), limit)
    if top > _FARTHEST_ON_A_PLAIN_AXIS * limit > 0:
        # One wild row would press all the others into the corner.
        (axes.set_xscale if which == "x" else axes.set_yscale)("symlog", linthresh=limit)
        first, last = np.ceil(np.log10(limit / 2)), np.log10(2 * top)
        axis.set_ticks([0, *10 ** np.arange(first, last, np.ceil((last - first) / 7))])
        top *= 2
        label += "\n(logarithmic beyond the limit)"
    axes.set(**{f"{which}lim": (0, 1.1 * top or 1), f"{which}label": label})
    return line(limit, color=INK, linestyle="--", linewidth=0.9)
