"""The rows as dots: in the first two components, and by their distances T2 and Q."""

from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Bbox

from pcabench.arrays import Floats
from pcabench.messages import counted
from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import ALARM, BLUE, GREY, INK, LABEL_BOX, MARKERS, PALE
from pcabench.render.points import FEW_COLOURS, Amounts, Levels, palette
from pcabench.render.tables.loadings import basis_phrase
from pcabench.render.words import component_title
from pcabench.study.record import Record

_MOST_ARROWS = 13
_MOST_NAMED_IN_FULL = 40
_MOST_NAMED_OUTLIERS = 5
_MOST_NAMED = 8
_FARTHEST_ON_A_PLAIN_AXIS = 8
_NAME_SIZE = 7
# Where a name may stand, in points from its dot: the nearest places first.
_OFFSETS = [
    (across * side, up * way)
    for across, up in ((6, 0), (5, 7), (10, 14), (14, 23), (18, 32))
    for side in (1, -1)
    for way in ((1, -1) if up else (1,))
]


def scatter(record: Record, names: Names) -> Figure:
    points = names.points
    rows, colouring = points.rows, next(iter(points.colourings), None)
    xy, is_plane = rows.coordinates[:, :2], rows.coordinates.shape[1] > 1
    figure = style.new_figure(5.0)
    axes = figure.subplots()
    axes.set_xlabel(component_title(record, 0))
    if is_plane:
        axes.set_ylabel(component_title(record, 1))
    else:
        xy = np.column_stack([xy[:, 0], rows.rows])
        axes.set_ylabel("Row (there is only one component)")

    key, area = coloured_dots(figure, axes, xy, colouring, names), dot_area(len(xy))
    if flagged := record.outliers.worst_first(rows) if record.outliers else []:
        x, y = xy[flagged].T
        rings = axes.scatter(x, y, 2.5 * area + 12, facecolors="none", edgecolors=ALARM, lw=0.7)
        key["(outlier)"] = rings
    if isinstance(colouring, Levels):
        figure.legend(
            key.values(),
            key,
            loc="outside right center",
            title=names.fitted(colouring.title, "Colour"),
            markerscale=5.5 / area**0.5,
            labelspacing=0.5 if len(key) < 24 else 0.2,
            alignment="left",
        )
        _label_centres(axes, xy, colouring, names)
    elif key:
        style.legend_below(figure, key)

    title = f"The first components, {basis_phrase(record)}"
    if points.is_sample:
        title += f" ({len(xy):,} of {points.total:,} rows)"
    if record.data.features <= _MOST_ARROWS and is_plane:
        _arrows(axes, xy, record.axes.components[:2].T, names.features(range(record.data.features)))
        title += "; arrows show loadings"
    style.heading(figure, title)
    named = flagged[:_MOST_NAMED_OUTLIERS]
    if rows.ids and len(xy) <= _MOST_NAMED_IN_FULL:
        named = list(dict.fromkeys([*flagged, *range(len(xy))]))
    name_dots(figure, axes, xy, {at: names.row(at) for at in named})
    return figure


def _label_centres(axes: Axes, xy: Floats, colouring: Levels, names: Names) -> None:
    """Many colours are hard to match to a legend, so short names also stand on their clouds."""
    codes, levels = colouring.commonest(), names.levels(colouring)
    if len(codes) > len(FEW_COLOURS) and max(map(len, levels)) <= 3:
        for code in codes:
            x, y = np.median(xy[np.equal(colouring.codes, code)], axis=0)
            axes.text(x, y, levels[code], weight="bold", ha="center", va="center", bbox=LABEL_BOX)


def _arrows(axes: Axes, points: Floats, loadings: Floats, names: list[str]) -> None:
    reach = np.quantile(np.abs(points), 0.995, axis=0)
    lengths = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-12)
    tips = loadings / lengths.max() * 0.8 * reach
    # Each name stands outside the cloud, at the end of a dotted line that continues its arrow.
    ends = loadings / lengths * 1.12 * reach
    axes.update_datalim(ends)
    axes.margins(x=min(0.3, 0.05 + 0.012 * max(map(len, names))), y=0.06)
    axes.autoscale_view()
    line_height = 0.036 * float(np.ptp(axes.get_ylim()))
    arrow = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}
    for rightward in (False, True):
        height = -np.inf
        side = np.flatnonzero((ends[:, 0] >= 0) == rightward)
        leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.7, "linestyle": ":"}
        for at in side[np.argsort(ends[side, 1])]:
            # Names on one side are stacked upward, so that none covers another.
            height = max(ends[at, 1], height + line_height)
            axes.annotate("", tips[at], (0, 0), arrowprops=arrow)
            axes.annotate(
                names[at],
                tips[at],
                (ends[at, 0], height),
                fontsize=8,
                va="center",
                ha="left" if rightward else "right",
                bbox=LABEL_BOX,
                arrowprops=leader | {"relpos": (0 if rightward else 1, 0.5)},
            )


def outliers(record: Record, names: Names) -> Figure | None:
    points, limits = names.points, record.outliers
    rows = points.rows
    if limits is None or rows.t2 is None or rows.q is None:
        return None
    figure = style.new_figure(4.0)
    axes = figure.subplots()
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
            key[label] = Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="")
    if has_q:
        _distance_axis(axes, "x", xy[:, 0], limits.t2_limit, t2_label)
        key["Limit"] = _distance_axis(axes, "y", xy[:, 1], limits.q_limit, q_label)
    else:
        axes.set_xlabel("Row (the components leave nothing out, so Q is 0)")
        key["Limit"] = _distance_axis(axes, "y", xy[:, 1], limits.t2_limit, t2_label)

    title = f"At k = {record.choice.k}: {counted(len(limits.rows), 'outlier')}"
    title += f" among {record.data.rows:,} rows"
    if record.data.test_rows:
        title += f", and {len(limits.test_rows):,} among {record.data.test_rows:,} test rows"
    style.heading(figure, f"{title} ({len(xy):,} shown)" if points.is_sample else title)
    style.legend_below(figure, key)
    name_dots(figure, axes, xy, {at: names.row(at) for at in flagged[:_MOST_NAMED]})
    return figure


def _distance_axis(axes: Axes, which: str, distances: Floats, limit: float, label: str) -> Artist:
    """Returns the line of the limit."""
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


def dot_area(count: int) -> float:
    return float(np.clip(9000 / count, 7, 26))


def coloured_dots(
    figure: Figure, axes: Axes, xy: Floats, colouring: Levels | Amounts | None, names: Names
) -> dict[str, Artist]:
    """Returns the entries that a legend needs."""
    area, key = dot_area(len(xy)), dict[str, Artist]()
    (x, y), dots = xy.T, partial(axes.scatter, s=area, linewidths=0)
    if colouring is None:
        dots(x, y, color=BLUE, alpha=0.75)
    elif isinstance(colouring, Amounts):
        values = np.array(colouring.values, float)
        if (gaps := np.isnan(values)).any():
            key["No value"] = dots(x[gaps], y[gaps], color=PALE)
        shaded = dots(x[~gaps], y[~gaps], c=values[~gaps])
        figure.colorbar(shaded, label=names.fitted(colouring.title, "Colour"), aspect=30)
    else:
        codes, named = np.array(colouring.codes), colouring.commonest()
        if (others := ~np.isin(codes, named)).any():
            key["(all others)"] = dots(x[others], y[others], s=area / 2, color=PALE)
        levels = names.levels(colouring)
        for at, (code, colour) in enumerate(zip(named, palette(len(named)), strict=True)):
            own, marker = codes == code, MARKERS[at % len(MARKERS)]
            key[levels[code]] = dots(x[own], y[own], color=colour, marker=marker, alpha=0.75)
    return key


def name_dots(figure: Figure, axes: Axes, xy: Floats, labels: dict[int, str]) -> None:
    """Name some of the dots `xy`, by index, leaving out a name that would cover another.

    Call it last, since it fixes the layout.
    """
    style.settle(figure)
    # Limits are found lazily, and the transform below needs them.
    axes.autoscale_view()
    point, spots = figure.dpi / 72, axes.transData.transform(xy)
    # Of an annotation, the text alone: not its arrow.
    taken = [Text.get_window_extent(text) for text in axes.texts if text.get_text()]
    taken += [Bbox(spots[[at, at]]).padded(2 * point) for at in labels]
    for at, label in labels.items():
        probe = axes.text(0, 0, label, fontsize=_NAME_SIZE)
        width, height = probe.get_window_extent().size
        probe.remove()
        boxes = {}
        for across, up in _OFFSETS:
            x, y = spots[at] + point * np.array([across, up])
            box = Bbox.from_bounds(x - width * (across < 0), y - height / 2, width, height)
            is_inside = axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max)
            if is_inside and not box.count_overlaps(taken):
                boxes[across, up] = box.padded(1.5 * point)
        if boxes:
            covered = {offset: box.count_contains(spots) for offset, box in boxes.items()}
            offset = min(covered, key=covered.__getitem__)
            taken.append(boxes[offset])
            _annotate(axes, label, xy[at], offset)


def _annotate(axes: Axes, label: str, dot: Floats, offset: tuple[int, int]) -> None:
    across, up = offset
    leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0}
    axes.annotate(
        label,
        (dot[0], dot[1]),
        offset,
        textcoords="offset points",
        fontsize=_NAME_SIZE,
        ha="left" if across > 0 else "right",
        va="center",
        bbox=LABEL_BOX,
        arrowprops=leader | {"relpos": (across < 0, 0.5)} if abs(up) > 7 else None,
    )


DRAWN = scatter, outliers
