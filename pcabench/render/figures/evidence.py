"""The evidence that needs no target: hidden cells, recall, and what each component tracks."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import BLUE, GREY, INK, RED
from pcabench.render.tables.loadings import MOST_COMPONENTS, chosen_phrase
from pcabench.render.words import component_name, rotation_of, scaling_phrase
from pcabench.search.inference import ALPHA
from pcabench.study.record import Record


def hidden_cells(record: Record, _: Names) -> Figure | None:
    if not record.pca.held_out:
        return None
    curve = {0: 0.0} | {each.k: 100 * each.explained for each in record.pca.held_out}
    axes, key = _curve(record, curve, "Share of a hidden cell explained (%)")
    enough = record.pca.criteria["held-out"] or 0
    axes.axhline(0, color=GREY, linewidth=0.6)
    [key[f"As good as any: k = {enough}"]] = axes.plot(
        enough, curve[enough], "*", color=INK, markersize=9, zorder=6
    )
    top = max(*curve.values(), 5)
    axes.set_ylim(max(min(curve.values()), -top) - top / 20, 1.08 * top)
    title = f"Hidden cells of held-out rows, {scaling_phrase(record.choice.scaling)}"
    return style.titled(axes, title, key)


def recall(record: Record, _: Names) -> Figure | None:
    if not (points := record.pca.recall):
        return None
    curve, wanted = {each.k: 100 * each.recall for each in points}, record.settings.threshold or 0
    axes, key = _curve(record, curve, "Neighbours kept (%)")
    low, high = 100 * np.array([each.interval for each in points]).T
    key["95% interval"] = axes.fill_between(list(curve), low, high, color=BLUE, alpha=0.2, lw=0)
    key[f"Wanted: {100 * wanted:g}%"] = axes.axhline(100 * wanted, color=RED, ls="--", lw=1)
    axes.set_ylim(0, 104)
    nearest = f"each held-out row's {record.settings.neighbors[0]} nearest"
    return style.titled(axes, f"Recall of {nearest}, {scaling_phrase(record.choice.scaling)}", key)


def _curve(record: Record, curve: dict[int, float], label: str) -> tuple[Axes, dict[str, Artist]]:
    axes, k = style.new_axes(3.2, width=5.6), record.choice.k
    marker = style.marker_if_few("o", len(curve))
    axes.plot(list(curve), list(curve.values()), color=BLUE, marker=marker, markersize=3)
    axes.set_ylabel(label)
    style.k_axis(axes, max(curve))
    if 0 in curve and axes.get_xscale() == "linear":
        axes.set_xlim(left=-0.02 * max(curve))
    if k in curve:
        style.ring(axes, k, curve[k])
    return axes, {f"Chosen: k = {k}": style.mark_k(axes, k)}


def associations(record: Record, names: Names) -> Figure | None:
    if not (found := record.associations):
        return None
    r2 = np.array([each.r2[:MOST_COMPONENTS] for each in found])
    labels = [
        names.variable(each.variable, at) + ("" if each.p_adjusted < ALPHA else " (?)")
        for at, each in enumerate(found)
    ]
    width = np.clip(0.5 * r2.shape[1] + 0.07 * max(map(len, labels)) + 1.8, 4.6, style.WIDTH)
    axes = style.new_axes(0.3 * max(len(found), 3) + 1.2, width=float(width))
    across = [component_name(record, at) for at in range(r2.shape[1])]
    style.heat_map(axes, r2, across, labels, "R²", 1)
    style.label_cells(axes, np.char.mod("%.2f", r2))
    rotation = rotation_of(record)
    title = f"What each {f'{rotation}-rotated ' if rotation else ''}component tracks"
    title += f" ({chosen_phrase(record, len(across))})" if len(across) < record.choice.k else ""
    doubt = "" if all(each.p_adjusted < ALPHA for each in found) else "; (?) may be chance"
    return style.titled(axes, title + doubt)
