"""The figures of what k components keep: variance, hidden cells, neighbours and variables."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import BLUE, GREY, INK, RED, Key, finished, k_curve
from pcabench.render.tables.loadings import MOST_COMPONENTS, chosen_phrase
from pcabench.render.words import component_name, rotation_of, scaling_phrase, variance_share
from pcabench.search.inference import ALPHA
from pcabench.study.record import Record


def scree(record: Record, _: Names) -> Figure:
    pca, scaling, k = record.pca, record.choice.scaling, record.choice.k
    values = dict(enumerate(pca.eigenvalues, 1))
    kept = dict(enumerate(100 * np.cumsum(pca.shares), 1))
    (left, right), look = style.new_panels(2, 2, 2.6), style.recipe_styles(record)[scaling]
    # A rule has no k where it would keep all that a sparse table got.
    keeps = {rule: f"{pca.rank} or more" if x is None else x for rule, x in pca.criteria.items()}
    key: Key = {"Eigenvalue": k_curve(left, values, look)}
    key[f"Kaiser (keeps {keeps['kaiser']})"] = left.axhline(pca.kaiser_line, c=RED, ls="--", lw=1)
    if pca.parallel_line:
        [null] = left.plot(list(values), pca.parallel_line, color=GREY, linestyle="-.", linewidth=1)
        key[f"Parallel analysis (keeps {keeps['parallel']})"] = null
    if record.firmness and not rotation_of(record):
        low, high = np.array(record.firmness.shares).T * values[1] / pca.shares[0]
        key["95% interval"] = left.vlines(list(values)[: len(low)], low, high, INK, lw=1)
    _value_axis(left, pca.eigenvalues, [pca.eigenvalues])
    k_curve(right, kept, look)
    left.set(xlabel="Component", ylabel="Eigenvalue")
    right.set(ylabel="Cumulative variance (%)", ylim=(0, 104))
    style.mark_choice(left, k, values)
    key |= style.mark_choice(right, k, kept)
    share = f"k = {k} keeps {variance_share(pca.variance_kept(k))} of the variance"
    return finished(left, f"Scree of PCA, {scaling_phrase(scaling)}: {share}", key)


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
    errors = [[point.mse for point in each.reconstruction] for each in record.scalings.values()]
    key: Key = {"Training rows": style.swatch(GREY, "o")}
    for at, (axes, (name, pca)) in enumerate(zip(panels, record.scalings.items(), strict=True)):
        k_curve(axes, curve := {each.k: each.mse for each in pca.reconstruction}, styles[name])
        if held_out := {x.k: x.test_mse for x in pca.reconstruction if x.test_mse is not None}:
            key["Held-out rows"] = line = k_curve(axes, held_out, (INK, "x"))
            line.set(linestyle="--", linewidth=0.9)
        _value_axis(axes, errors[at], errors)
        axes.set(title=scaling_phrase(name), ylabel="" if at % columns else "MSE per cell")
        if name == record.choice.scaling:
            key |= style.mark_choice(axes, record.choice.k, curve)
    return finished(axes, "Reconstruction error of the features, in each scaling's own units", key)


def hidden_cells(record: Record, _: Names) -> Figure | None:
    if not record.pca.held_out:
        return None
    curve = {0: 0.0} | {each.k: 100 * each.explained for each in record.pca.held_out}
    k_curve(axes := style.new_axes(3.2, width=5.6), curve)
    key, enough = (
        style.mark_choice(axes, record.choice.k, curve),
        record.pca.criteria["held-out"] or 0,
    )
    [key[f"As good as any: k = {enough}"]] = axes.plot(enough, curve[enough], "*", c=INK, ms=9)
    top = max(*curve.values(), 5)
    axes.set_ylim(max(min(curve.values()), -top) - top / 20, 1.08 * top)
    axes.set_ylabel("Share of a hidden cell explained (%)")
    title = f"Hidden cells of held-out rows, {scaling_phrase(record.choice.scaling)}"
    return finished(axes, title, key)


def recall(record: Record, _: Names) -> Figure | None:
    if not (points := record.pca.recall):
        return None
    curve, wanted = {each.k: 100 * each.recall for each in points}, record.settings.threshold or 0
    k_curve(axes := style.new_axes(3.2, width=5.6), curve)
    key = style.mark_choice(axes, record.choice.k, curve)
    low, high = 100 * np.array([each.interval for each in points]).T
    key["95% interval"] = axes.fill_between(list(curve), low, high, color=BLUE, alpha=0.2, lw=0)
    key[f"Wanted: {100 * wanted:g}%"] = axes.axhline(100 * wanted, color=RED, ls="--", lw=1)
    axes.set(ylabel="Neighbours kept (%)", ylim=(0, 104))
    title = f"Recall of each held-out row's {record.settings.neighbors[0]} nearest"
    return finished(axes, f"{title}, {scaling_phrase(record.choice.scaling)}", key)


def associations(record: Record, names: Names) -> Figure | None:
    if not (found := record.associations):
        return None
    r2 = np.array([each.r2[:MOST_COMPONENTS] for each in found])
    marks = ["" if each.p_adjusted < ALPHA else " (?)" for each in found]
    labels = np.char.add(names.distinct([x.variable for x in found], "variable"), marks).tolist()
    width = np.clip(0.5 * r2.shape[1] + 0.07 * max(map(len, labels)) + 0.6, 3.4, style.WIDTH)
    axes = style.new_axes(0.3 * len(found) + 0.7, width=float(width))
    across = [component_name(record, at) for at in range(r2.shape[1])]
    style.heat_map(axes, r2, np.char.mod("%.2f", r2), across, labels)
    rotation = rotation_of(record)
    title = f"What each {f'{rotation}-rotated ' if rotation else ''}component tracks, as R²"
    title += f" ({chosen_phrase(record, len(across))})" if len(across) < record.choice.k else ""
    return finished(axes, title + ("; (?) may be chance" if any(marks) else ""))
