"""The figures of what k components keep: variance, hidden cells, neighbours and variables."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcabench.pca.fitted import FittedPCA
from pcabench.render.figures import style
from pcabench.render.figures.style import BLUE, GREY, INK, RED, Names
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

    key: dict[str, Artist] = {"Eigenvalue": left.plot(ks, values, color=colour, marker=marker)[0]}
    kaiser = left.axhline(scaling.kaiser_line, color=RED, linestyle="--", linewidth=1)
    key[f"Kaiser (keeps {_count(scaling, 'kaiser')})"] = kaiser
    if scaling.parallel_line:
        [null] = left.plot(ks, scaling.parallel_line, color=GREY, linestyle="-.", linewidth=1)
        key[f"Parallel analysis (keeps {_count(scaling, 'parallel')})"] = null
    if record.firmness and not rotation_of(record):
        low, high = np.array(record.firmness.shares).T * values[0] / scaling.shares[0]
        key["95% interval"] = left.vlines(ks[: len(low)], low.clip(values[-1]), high, colour, lw=1)
    style.value_axis(left, scaling.eigenvalues, logarithmic=style.is_towering(scaling.eigenvalues))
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
    return style.titled(left, f"Scree of PCA, {scaling_phrase(choice.scaling)}: {keeps}", key)


def _count(pca: FittedPCA, rule: str) -> str:
    """The rule's k, in words. It has none where it would keep all that a sparse table got."""
    return f"{pca.rank} or more" if pca.criteria[rule] is None else str(pca.criteria[rule])


def mse(record: Record, _: Names) -> Figure:
    """A panel for each recipe, since their units differ, and one for the variance of all."""
    count, styles = len(record.scalings) + 1, style.recipe_styles(record)
    columns = 2 if count in (2, 4) else 3
    titles = {name: style.wrapped(scaling_phrase(name), 78 // columns) for name in record.scalings}
    title_lines = 1 + max(title.count("\n") for title in titles.values())
    *panels, shared = style.new_panels(count, columns, 1.8 + 0.15 * title_lines)
    largest = max(each.reconstruction[-1].k for each in record.scalings.values())
    # One kind of axis for all, so that the curves' shapes can be compared.
    curves = ([point.mse for point in each.reconstruction] for each in record.scalings.values())
    logarithmic = any(map(style.is_towering, curves))

    key: dict[str, Artist] = {"Training rows": Line2D([], [], color=GREY)}
    for axes, (name, scaling) in zip(panels, record.scalings.items(), strict=True):
        points, (colour, marker) = scaling.reconstruction, styles[name]
        ks, errors = [each.k for each in points], [each.mse for each in points]
        marker = style.marker_if_few(marker, 2 * len(ks))
        axes.plot(ks, errors, color=colour, marker=marker)
        if points[0].test_mse is not None:
            held_out = np.array([each.test_mse for each in points], float)
            dashed = "x--" if len(ks) == 1 else "--"
            key["Held-out rows"] = axes.plot(ks, held_out, dashed, color=INK, linewidth=0.9)[0]
        style.value_axis(axes, errors, logarithmic=logarithmic)
        axes.set_title(titles[name], fontsize=9)
        kept = [100 * each.cumulative_variance for each in points]
        shared.plot(ks, kept, color=colour, marker=marker)
        if name == record.choice.scaling:
            style.mark_k(axes, record.choice.k)
    for axes in panels[::columns]:
        axes.set_ylabel("MSE per cell")
    for at, axes in enumerate([*panels, shared]):
        style.k_axis(axes, largest, "Number of components, k" if at >= count - columns else "")
    shared.set_ylim(0, 104)
    shared.set_title("Variance kept (%)", fontsize=9)
    key[f"Chosen: k = {record.choice.k}"] = style.mark_k(shared, record.choice.k)
    title = "Reconstruction error of the features, in each scaling's own units"
    return style.titled(shared, title, key)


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
