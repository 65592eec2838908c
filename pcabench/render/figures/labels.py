"""Arrows from the origin, and names beside dots and arrows."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcabench.arrays import Floats
from pcabench.render.figures.style import GREY, INK, LABEL_BOX, settle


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
