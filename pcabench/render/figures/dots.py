"""Dots and arrows, and their names. In a crowd, label libraries let a name cover an arrow."""

import numpy as np
from matplotlib.axes import Axes

from pcabench.arrays import Cells, Floats
from pcabench.render.figures.style import DPI, GREY, INK, MARKERS

_POINT = DPI / 72
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_WAYS = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (10, 1))
_DISTANCES = np.repeat(np.geomspace(4, 110, 10), len(_ANGLES))[:, None]
# What it costs to cover each, in points of distance from what is named.
_DOT, _LEADER, _FORBIDDEN = 6, 40, 1e6
_BOX = {"facecolor": "white", "alpha": 0.7, "edgecolor": "none", "pad": 0.6}


def draw_dots(axes: Axes, xy: Floats, colours: Cells, markers: Cells) -> float:
    """Draw each point, the smaller the more there are. Returns a dot's area."""
    area = float(np.clip(9000 / len(xy), 7, 26))
    # The pale dots of rare levels go underneath.
    for marker in sorted(set(markers), key=f".{MARKERS}".index):
        (x, y), own = xy[markers == marker].T, colours[markers == marker].tolist()
        axes.scatter(x, y, area, own, marker=marker, alpha=0.8, linewidths=0, clip_on=False)
    return area


def place_names(axes: Axes, xy: Floats, names: list[str], dots: Floats, arrows: int = 0) -> None:
    """Name each point of `xy` on a finished figure, and draw arrows to the first few."""
    axes.apply_aspect()
    pixels, frame = axes.transData.transform, axes.bbox
    origin, anchors = pixels((0, 0)), pixels(xy)
    taken = [_boxes(pixels(dots), 2 * _POINT, _DOT), _boxes(anchors, 2 * _POINT, 10 * _DOT)]
    shaft = {"arrowstyle": "-|>", "color": INK, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for tip in xy[:arrows]:
        axes.annotate("", tip, (0, 0), arrowprops=shaft)
        taken.append(_along(origin, pixels(tip), _FORBIDDEN))
    for at, (name, anchor) in enumerate(zip(names, anchors, strict=True)):
        text = axes.text(0, 0, name, size=7, ha="center", va="center", color=INK, bbox=_BOX)
        text.set_fontweight("bold" if at < arrows else "normal")
        half, others = np.divide(text.get_window_extent().size, 2) + _POINT, np.vstack(taken)
        ends = anchor + _POINT * _DISTANCES * _WAYS
        centres = ends + half * (2 * _WAYS).clip(-1, 1)
        apart = [np.abs(centres[:, [i]] - others[:, i]) - others[:, i + 2] for i in (0, 1)]
        costs = _DISTANCES[:, 0] + ((apart[0] < half[0]) & (apart[1] < half[1])) @ others[:, 4]
        is_outside = (centres - half < frame.min) | (centres + half > frame.max)
        costs[is_outside.any(axis=1)] = np.inf
        if at < arrows:
            # Beyond its own tip, a name is not taken for a neighbour's.
            costs -= 6 * _WAYS @ (anchor - origin) / (np.linalg.norm(anchor - origin) or 1)
        centre, end = centres[costs.argmin()], ends[costs.argmin()]
        text.set_position(tuple(axes.transData.inverted().transform(centre)))
        leader = axes.transData.inverted().transform([anchor, end]).T
        axes.plot(*leader, color=GREY, linewidth=0.4, scalex=False, scaley=False)
        taken += [_boxes(centre[None], half, 100 * _FORBIDDEN), _along(anchor, end, _LEADER)]


def _boxes(centres: Floats, half: Floats | float, cost: float) -> Floats:
    """Obstacles, as rows of x, y, half the width, half the height and the cost."""
    return np.column_stack([centres, np.full(centres.shape, half), np.full(len(centres), cost)])


def _along(start: Floats, end: Floats, cost: float) -> Floats:
    """A line as a chain of obstacles that touch."""
    count = int(np.linalg.norm(end - start) / (3 * _POINT)) + 2
    return _boxes(np.linspace(start, end, count), 1.5 * _POINT, cost)
