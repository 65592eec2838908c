"""Arrows from the origin, and names beside dots and arrows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pcabench.arrays import Bools, Floats
from pcabench.render.figures.style import GREY, INK, LABEL_BOX, figure_of, settle

# Where a name may stand: every direction, at each of these distances in points.
_DISTANCES = np.repeat([4, 9, 14, 21, 30, 42, 58, 80, 110, 145, 185, 230], 16)
_ANGLES = np.arange(len(_DISTANCES)) * np.pi / 8
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# What a place costs, in points of distance.
_COVERS_NAME, _COVERS_DOTS, _CROSSES_NAME, _MISLEADS = 100_000, 14, 40, 20
_OUTWARD = np.array([[-1], [1]])
_ALONG = np.linspace(0, 1, 24)[:, None, None]


def draw_arrows(axes: Axes, tips: Floats, colour: str) -> Floats:
    """Returns points along them, for names to avoid."""
    arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for x, y in tips:
        axes.annotate("", (x, y), (0, 0), arrowprops=arrow)
    return (_ALONG * tips).reshape(-1, 2)


def place_names(axes: Axes, xy: Floats, names: Sequence[str], dots: Floats, bold: int = 0) -> None:
    """Give every point of `xy` its name, clear of the `dots` if it can be. The first are `bold`.

    Call it last, since it fixes the layout.
    """
    settle(figure_of(axes))
    # Limits and the aspect are found lazily, and the transform below needs them.
    axes.autoscale_view()
    axes.apply_aspect()
    point = axes.figure.dpi / 72
    spots, avoided = (axes.transData.transform(each) / point for each in (xy, dots))
    frame = axes.bbox.get_points() / point
    # A box is its lower left and upper right corner.
    taken = [
        text.get_window_extent().get_points() / point for text in axes.texts if text.get_text()
    ]
    taken += [spot + 2 * _OUTWARD for spot in spots]
    # Crowded points go first, while there is room.
    crowding = (np.linalg.norm(spots[:, None] - spots, axis=2) < 30).sum(axis=1)
    for at in np.argsort(-crowding, kind="stable"):
        label = axes.annotate(
            names[at],
            tuple(xy[at]),
            (0, 0),
            textcoords="offset points",
            size=7,
            weight="bold" if at < bold else "normal",
            color=INK,
            ha="center",
            va="center",
            bbox=LABEL_BOX,
        )
        half = np.array(label.get_window_extent().size) / point / 2 + 0.6
        ends = spots[at] + _DISTANCES[:, None] * _DIRECTIONS
        centres = ends + half * _DIRECTIONS / np.abs(_DIRECTIONS).max(axis=1, keepdims=True)
        boxes = np.stack([centres - half, centres + half], axis=1)
        leaders = spots[at] + 3 * _DIRECTIONS + _ALONG * (ends - spots[at] - 3 * _DIRECTIONS)
        others = np.delete(spots, at, axis=0)
        # A name right beside another named point would seem to be that one's.
        misleads = _within(others, boxes + 5 * _OUTWARD).any(axis=0)
        costs = _costs(boxes, leaders, np.array(taken), avoided, frame) + _MISLEADS * misleads
        best = costs.argmin()
        label.xyann = tuple(centres[best] - spots[at])
        taken.append(boxes[best])
        if _DISTANCES[best] > _DISTANCES[0]:
            avoided = np.vstack([avoided, leaders[::3, best]])
            x, y = axes.transData.inverted().transform(point * np.array([spots[at], ends[best]])).T
            axes.plot(x, y, color=GREY, linewidth=0.5, scalex=False, scaley=False)


def _costs(boxes: Floats, leaders: Floats, taken: Floats, dots: Floats, frame: Floats) -> Floats:
    """Of each place for a name. `leaders` holds points on the way to each."""
    overlaps = ((boxes[:, None, 0] < taken[:, 1]) & (boxes[:, None, 1] > taken[:, 0])).all(axis=2)
    is_outside = ~_within(boxes, frame[None]).all(axis=(1, 2))
    covered = _within(dots, boxes + 2.5 * _OUTWARD).sum(axis=0)
    crossed = _within(leaders, taken).any(axis=0).sum(axis=1)
    cost = _COVERS_NAME * (overlaps.sum(axis=1) + 10 * is_outside) + _CROSSES_NAME * crossed
    return np.asarray(cost + _COVERS_DOTS * np.log1p(covered) + _DISTANCES)


def _within(points: Floats, boxes: Floats) -> Bools:
    """Adds an axis for the boxes."""
    x, y = points[..., :1], points[..., 1:]
    (left, bottom), (right, top) = boxes.transpose(1, 2, 0)
    return np.asarray((left <= x) & (x <= right) & (bottom <= y) & (y <= top))
