"""The correlation circle: the features as arrows in the first two components."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.rows import name_dots
from pcabench.render.figures.style import BLUE, GREY, PALE
from pcabench.render.tables.loadings import basis_phrase, used_features
from pcabench.render.words import component_title
from pcabench.study.record import Record

_MOST_ARROWS, _ARROWS_OF_MANY = 30, 4
_MOST_VECTOR_DOTS = 2000


def circle(record: Record, names: Names) -> Figure | None:
    if record.loadings is None or record.choice.k < 2:
        return None
    used = used_features(record)
    tips = record.loadings.final[used, :2]
    figure = style.new_figure(5.6, width=5.6)
    axes = figure.subplots()
    axes.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
    axes.axhline(0, color=PALE, linewidth=0.6, zorder=0)
    axes.axvline(0, color=PALE, linewidth=0.6, zorder=0)

    # Longest first, since a name that finds no room is left out.
    drawn = np.argsort(-np.vecdot(tips, tips), kind="stable").tolist()
    is_oblique = record.loadings.rotation == "promax"
    title = f"{'Pattern loadings' if is_oblique else 'Correlation circle'}, {basis_phrase(record)}"
    if len(used) > _MOST_ARROWS:
        is_many = len(used) > _MOST_VECTOR_DOTS
        x, y = tips.T
        axes.scatter(x, y, s=3 if is_many else 9, color=PALE, linewidths=0, rasterized=is_many)
        ends = np.argsort(np.hstack([tips, -tips]), axis=0, kind="stable")[:_ARROWS_OF_MANY]
        drawn = list(dict.fromkeys(ends.ravel().tolist()))
        title += f": {len(used):,} features, with arrows for those at the ends of each axis"
    arrow = {"arrowstyle": "-|>", "color": BLUE, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 0}
    for at in drawn:
        axes.annotate("", tips[at], (0, 0), arrowprops=arrow)
    reach = 1.25 * max(1.0, float(np.abs(tips).max()))
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.set(xlabel=component_title(record, 0), ylabel=component_title(record, 1))
    style.heading(figure, title)
    labels = dict(zip(drawn, names.features(used[drawn].tolist()), strict=True))
    name_dots(figure, axes, tips, labels)
    return figure


DRAWN = (circle,)
