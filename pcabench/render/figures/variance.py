"""The figures of what k components keep: variance, hidden cells, neighbours and variables."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcabench.pca.fitted import FittedPCA
from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import BLUE, GREY, INK, RED, Key
from pcabench.render.tables.loadings import MOST_COMPONENTS, chosen_phrase
from pcabench.render.words import component_name, rotation_of, scaling_phrase, variance_share
from pcabench.search.inference import ALPHA
from pcabench.study.record import Record


def scree(record: Record, _: Names) -> Figure:
    scaling, choice = record.pca, record.choice
    values, kept = np.array(scaling.eigenvalues), 100 * np.cumsum(scaling.shares)
    ks = np.arange(1, len(values) + 1)
    colour, marker = style.recipe_styles(record)[choice.scaling]
    marker = style.marker_if_few(marker, len(values))
    left, right = style.new_panels(2, 2, 2.6)

    key: Key = {"Eigenvalue": left.plot(ks, values, color=colour, marker=marker)[0]}
    kaiser = left.axhline(scaling.kaiser_line, color=RED, linestyle="--", linewidth=1)
    key[f"Kaiser (keeps {_count(scaling, 'kaiser')})"] = kaiser
    if scaling.parallel_line:
        [null] = left.plot(ks, scaling.parallel_line, color=GREY, linestyle="-.", linewidth=1)
        key[f"Parallel analysis (keeps {_count(scaling, 'parallel')})"] = null
    if record.firmness and not rotation_of(record):
        low, high = np.array(record.firmness.shares).T * values[0] / scaling.shares[0]
        key["95% interval"] = left.vlines(ks[: len(low)], low.clip(values[-1]), high, INK, lw=1)
    _value_axis(left, scaling.eigenvalues, [scaling.eigenvalues])
    left.set_ylabel("Eigenvalue")
    right.plot(ks, kept, color=colour, marker=marker)
    right.set(ylabel="Cumulative variance (%)", ylim=(0, 104))
    style.k_axis(left, len(values), "Component")
    style.k_axis(right, len(values))
    for axes, curve in ((left, values), (right, kept)):
        key[f"Chosen: k = {choice.k}"] = style.mark_k(axes, choice.k)
        style.ring(axes, choice.k, curve[choice.k - 1])
    share = variance_share(scaling.variance_kept(choice.k))
    keeps = f"k = {choice.k} keeps {share} of the variance"
    return style.finished(left, f"Scree of PCA, {scaling_phrase(choice.scaling)}: {keeps}", key)


def _count(pca: FittedPCA, rule: str) -> str:
    """The rule's k, in words. It has none where it would keep all that a sparse table got."""
    return f"{pca.rank} or more" if pca.criteria[rule] is None else str(pca.criteria[rule])


def _value_axis(axes: Axes, descending: list[float], alike: list[list[float]]) -> None:
    """Logarithmic if, in any of the curves `alike`, the first value would flatten the rest."""
    if descending[0] > 0 and any(each[0] > 100 * np.median(each) > 0 for each in alike):
        axes.set_yscale("log")
        # Over a decade, so that the axis has a tick.
        top = max(descending[0] * 3, axes.dataLim.y1 * 1.5)
        axes.set_ylim(min(value for value in descending if value > 0) / 4, top)
    else:
        axes.set_ylim(0, 1.06 * axes.dataLim.y1 or 1)


def mse(record: Record, _: Names) -> Figure:
    """A panel for each recipe, since their units differ."""
    count, styles = len(record.scalings), style.recipe_styles(record)
    columns = 2 if count == 4 else min(count, 3)
    panels = style.new_panels(count, columns, 2.2, min(style.WIDTH, 2.4 + 2.4 * columns))
    largest = max(each.reconstruction[-1].k for each in record.scalings.values())
    curves = [[point.mse for point in each.reconstruction] for each in record.scalings.values()]
    key: Key = {"Training rows": Line2D([], [], color=GREY)}
    for axes, (name, scaling) in zip(panels, record.scalings.items(), strict=True):
        points, (colour, marker) = scaling.reconstruction, styles[name]
        ks, errors = [each.k for each in points], [each.mse for each in points]
        marker = style.marker_if_few(marker, 2 * len(ks))
        axes.plot(ks, errors, color=colour, marker=marker)
        if points[0].test_mse is not None:
            held_out = np.array([each.test_mse for each in points], float)
            dashed = "x--" if len(ks) == 1 else "--"
            key["Held-out rows"] = axes.plot(ks, held_out, dashed, color=INK, linewidth=0.9)[0]
        _value_axis(axes, errors, curves)
        style.k_axis(axes, largest)
        axes.set(
            title=scaling_phrase(name),
            ylabel="" if panels.index(axes) % columns else "MSE per cell",
        )
        if name == record.choice.scaling:
            key[f"Chosen: k = {record.choice.k}"] = style.mark_k(axes, record.choice.k)
    title = "Reconstruction error of the features, in each scaling's own units"
    return style.finished(axes, title, key)


def hidden_cells(record: Record, _: Names) -> Figure | None:
    if not record.pca.held_out:
        return None
    curve = {0: 0.0} | {each.k: 100 * each.explained for each in record.pca.held_out}
    axes, key = _curve(record, curve, "Share of a hidden cell explained (%)")
    enough = record.pca.criteria["held-out"] or 0
    axes.axhline(0, color=GREY, linewidth=0.6)
    [star] = axes.plot(enough, curve[enough], "*", color=INK, markersize=9, zorder=6)
    key[f"As good as any: k = {enough}"] = star
    top = max(*curve.values(), 5)
    axes.set_ylim(max(min(curve.values()), -top) - top / 20, 1.08 * top)
    title = f"Hidden cells of held-out rows, {scaling_phrase(record.choice.scaling)}"
    return style.finished(axes, title, key)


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
    return style.finished(
        axes, f"Recall of {nearest}, {scaling_phrase(record.choice.scaling)}", key
    )


def _curve(record: Record, curve: dict[int, float], label: str) -> tuple[Axes, Key]:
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
    labels = names.distinct([each.variable for each in found], "variable")
    labels = [
        x + " (?)" * (each.p_adjusted >= ALPHA) for x, each in zip(labels, found, strict=True)
    ]
    width = np.clip(0.5 * r2.shape[1] + 0.07 * max(map(len, labels)) + 0.6, 3.4, style.WIDTH)
    axes = style.new_axes(0.3 * len(found) + 0.7, width=float(width))
    across = [component_name(record, at) for at in range(r2.shape[1])]
    style.heat_map(axes, r2, np.char.mod("%.2f", r2), across, labels)
    rotation = rotation_of(record)
    title = f"What each {f'{rotation}-rotated ' if rotation else ''}component tracks, as R²"
    title += f" ({chosen_phrase(record, len(across))})" if len(across) < record.choice.k else ""
    doubt = "" if all(each.p_adjusted < ALPHA for each in found) else "; (?) may be chance"
    return style.finished(axes, title + doubt)
