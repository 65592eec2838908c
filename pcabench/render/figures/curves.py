"""The figures that run over k."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from pcabench.record import Record, ScalingResult
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import GREY, INK, SCALING_STYLES, new_figure
from pcabench.render.words import metric_name, scaling_phrase, sentence_case, variance_share

_MOST_MARKERS = 40


def _scientific(value: float) -> str:
    if not value:
        return "0"
    return np.format_float_scientific(value, precision=2, trim="-", exp_digits=1).replace(".e", "e")


_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")
_SCIENTIFIC = FuncFormatter(lambda value, _: _scientific(value))


def _k_axis(axes: Axes, largest: int, label: str = "Number of components, k") -> None:
    axes.set_xlabel(label)
    axes.grid(axis="y")
    if largest > 70:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if largest > 200 else (1, 2, 5)))
        axes.xaxis.set_major_formatter(_PLAIN)
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        )


def _value_axis(axes: Axes, descending: list[float]) -> None:
    # One towering value would flatten the rest onto the axis.
    if descending[0] > 100 * np.median(descending) > 0:
        lowest = min(value for value in descending if value > 0)
        axes.set_yscale("log")
        axes.set_ylim(lowest / 3, descending[0] * 3)
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(bottom=0)
    # One notation for the whole axis.
    bottom, top = axes.get_ylim()
    is_plain = (bottom or top / 10) >= 1e-4 and top < 1e6
    axes.yaxis.set_major_formatter(_PLAIN if is_plain else _SCIENTIFIC)


def _mark_choice(axes: Axes, k: int) -> None:
    axes.axvline(k, color=INK, linewidth=0.8, linestyle=":", label=f"Chosen: k = {k}")


def _ring(axes: Axes, x: float, y: float) -> None:
    axes.plot(
        x,
        y,
        "o",
        markersize=9,
        markerfacecolor="none",
        markeredgecolor=INK,
        zorder=5,
        clip_on=False,
    )


def _marker(name: str, points: int) -> str:
    return SCALING_STYLES[name][1] if points <= _MOST_MARKERS else ""


def scree(record: Record, _: Names) -> Figure:
    scaling, choice = record.chosen, record.choice
    values = np.array(scaling.eigenvalues)
    ks, colour = np.arange(1, len(values) + 1), SCALING_STYLES[choice.scaling][0]
    marker = _marker(choice.scaling, len(values))
    figure = new_figure(3.3)
    left, right = figure.subplots(1, 2)

    left.plot(ks, values, color=colour, marker=marker, label="Eigenvalue")
    kaiser = f"Kaiser (keeps {scaling.criteria['kaiser']})"
    left.axhline(scaling.kaiser_line, color="#D55E00", linestyle="--", linewidth=1, label=kaiser)
    if scaling.parallel_line:
        parallel = f"Parallel analysis (keeps {scaling.criteria['parallel']})"
        left.plot(
            ks, scaling.parallel_line, color=GREY, linestyle="-.", linewidth=1, label=parallel
        )
    _value_axis(left, scaling.eigenvalues)
    left.set(title=f"Scree, {scaling_phrase(choice.scaling)}", ylabel="Eigenvalue")

    kept = 100 * np.cumsum(scaling.shares)
    right.plot(ks, kept, color=colour, marker=marker)
    title = f"k = {choice.k} keeps {variance_share(choice.cumulative_variance)} of the variance"
    right.set(title=title, ylabel="Cumulative variance (%)", ylim=(0, 104))
    for axes, curve, label in (
        (left, values, "Component"),
        (right, kept, "Number of components, k"),
    ):
        _k_axis(axes, len(values), label)
        _mark_choice(axes, choice.k)
        _ring(axes, choice.k, curve[choice.k - 1])
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def accuracy(record: Record, _: Names) -> Figure | None:
    if record.best is None:
        return None
    choice, best = record.choice, record.best
    points = [
        row for each in record.scalings.values() for row in each.curve.values() if row.converged
    ]
    top, largest = 100 * best.accuracy, max(row.k for row in points)
    # A second panel zooms in, where the low scores at small k would hide the plateau.
    peaks = [100 * each.best.accuracy for each in record.scalings.values() if each.best]
    error = 100 * max(row.standard_error or 0 for row in points if row.accuracy == best.accuracy)
    floor = max(min(peaks) - 2 * error - 1, top - max(5, 4 * error))
    zoom = largest > 5 and top - min(100 * (row.accuracy or 0) for row in points) > 2 * (
        top - floor
    )

    figure = new_figure(3.6)
    panels = list(figure.subplots(1, 1 + zoom, squeeze=False)[0])
    for axes in panels:
        for name, scaling in record.scalings.items():
            _accuracy_curve(axes, name, scaling)
        _k_axis(axes, largest)
        _mark_choice(axes, choice.k)
        _ring(axes, choice.k, 100 * (choice.accuracy or 0))
        axes.plot(
            best.k or 0, top, "*", color=INK, markersize=7, zorder=6, label=f"Best: k = {best.k}"
        )
        axes.set_ylabel(f"{sentence_case(metric_name(record))} (%)")
    panels[0].set_title(f"{sentence_case(metric_name(record))} on held-out rows")
    if zoom:
        plain = [100 * (each.no_pca.accuracy or 0) for each in record.scalings.values()]
        panels[1].set(
            title="The plateau, enlarged", ylim=(floor, max(top + 1.3 * error, *plain) + 0.3)
        )

    handles, labels = panels[0].get_legend_handles_labels()
    handles.append(Line2D([], [], color=GREY, linestyle="--", linewidth=1))
    figure.legend(
        handles,
        [*labels, "No PCA"],
        loc="outside lower center",
        ncols=min(6, len(handles)),
        title="Bands: \u00b1 1 standard error",
        title_fontsize=8,
    )
    return figure


def _accuracy_curve(axes: Axes, name: str, scaling: ScalingResult) -> None:
    colour, ks = SCALING_STYLES[name][0], list(scaling.curve)
    rows = scaling.curve.values()
    scores = 100 * np.array([row.accuracy if row.converged else None for row in rows], dtype=float)
    spread = 100 * np.array([row.standard_error for row in rows], dtype=float)
    if len(ks) > 1:
        axes.fill_between(
            ks,
            scores - spread,
            np.minimum(scores + spread, 100),
            color=colour,
            alpha=0.16,
            linewidth=0,
        )
    else:
        axes.errorbar(ks, scores, spread, color=colour, capsize=3)
    axes.plot(
        ks,
        scores,
        color=colour,
        marker=_marker(name, len(ks)),
        markersize=2.8,
        label=sentence_case(scaling_phrase(name)),
    )
    if scaling.no_pca.converged:
        # Dashes out of step, so that two equal lines both show.
        dashes = (2.5 * list(SCALING_STYLES).index(name), (4, 3))
        axes.axhline(
            100 * (scaling.no_pca.accuracy or 0), color=colour, linestyle=dashes, linewidth=1
        )


def errors(record: Record, _: Names) -> Figure:
    count = len(record.scalings)
    figure = new_figure(4.4, width=max(4.8, 2.4 * count))
    grid = figure.subplots(2, count, squeeze=False, sharex=True)
    largest = max(max(each.curve) for each in record.scalings.values())
    for (upper, lower), (name, scaling) in zip(grid.T, record.scalings.items(), strict=True):
        colour, ks, rows = SCALING_STYLES[name][0], list(scaling.curve), scaling.curve.values()
        marker = _marker(name, 2 * len(ks))
        upper.plot(ks, [row.mse for row in rows], color=colour, marker=marker)
        if scaling.sweep[0].test_mse is not None:
            upper.plot(
                ks,
                np.array([row.test_mse for row in rows], float),
                color=INK,
                linestyle="--",
                linewidth=0.9,
            )
        upper.set_title(sentence_case(scaling_phrase(name)))
        _value_axis(upper, [row.mse for row in rows])
        lower.plot(ks, [100 * row.cumulative_variance for row in rows], color=colour, marker=marker)
        lower.set_ylim(0, 104)
        _k_axis(lower, largest)
        upper.grid(axis="y")
        if name == record.choice.scaling:
            _mark_choice(upper, record.choice.k)
            _mark_choice(lower, record.choice.k)
    grid[0, 0].set_ylabel("MSE per cell (scaled units)")
    grid[1, 0].set_ylabel("Explained variance (%)")
    figure.align_ylabels()
    key: dict[str, Literal["-", "--", ":"]] = {
        "Training rows": "-",
        "Held-out rows": "--",
        f"Chosen: k = {record.choice.k}": ":",
    }
    if record.chosen.sweep[0].test_mse is None:
        del key["Held-out rows"]
    lines = [
        Line2D([], [], color=GREY if style == "-" else INK, linestyle=style)
        for style in key.values()
    ]
    figure.legend(lines, list(key), loc="outside lower center", ncols=3)
    return figure
