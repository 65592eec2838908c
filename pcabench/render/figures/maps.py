"""The scatter plot and the two heat maps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from pcabench.arrays import Floats, Ints
from pcabench.record import Record
from pcabench.record_json import scatter_sample
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import (
    FEW_COLOURS,
    GREY,
    INK,
    MANY_COLOURS,
    MARKERS,
    WIDTH,
    new_figure,
)
from pcabench.render.words import scaling_phrase

_MOST_ARROWS = 13
_MOST_LEGEND_CLASSES = 30
_MOST_TICKS = 40
_LABEL_BOX = {"facecolor": "white", "alpha": 0.7, "edgecolor": "none", "pad": 0.6}


def scatter(record: Record, names: Names) -> Figure:
    sample = scatter_sample(record.scores) if record.scores.complete else record.scores
    points, shares = sample.coordinates, record.chosen.shares
    labels = np.array(sample.labels or [0] * len(points))
    figure = new_figure(5.0)
    axes = figure.subplots()
    axes.set_xlabel(f"PC1 ({shares[0]:.1%} of the variance)")
    if points.shape[1] > 1:
        axes.set_ylabel(f"PC2 ({shares[1]:.1%} of the variance)")
    else:
        points = np.column_stack([points[:, 0], sample.rows])
        axes.set_ylabel("Row (there is only one component)")

    sizes = np.bincount(labels)
    named = np.sort(
        np.argsort(-sizes, kind="stable")[: min(_MOST_LEGEND_CLASSES, np.count_nonzero(sizes))]
    )
    colours = FEW_COLOURS if len(named) <= len(FEW_COLOURS) else MANY_COLOURS
    area = float(np.clip(9000 / len(points), 7, 26))
    key = []
    if (others := ~np.isin(labels, named)).any():
        key.append(
            (
                axes.scatter(
                    points[others, 0], points[others, 1], s=area / 2, color="#CCCCCC", linewidths=0
                ),
                "Other classes",
            )
        )
    for at, label in enumerate(named):
        colour, marker = colours[at % len(colours)], MARKERS[at % len(MARKERS)]
        own = points[labels == label]
        dots = axes.scatter(
            own[:, 0], own[:, 1], s=area, color=colour, marker=marker, alpha=0.75, linewidths=0
        )
        key.append((dots, names.classes[label] if sample.labels else ""))
    if sample.labels:
        handles, texts = zip(*key, strict=True)
        figure.legend(
            handles,
            texts,
            loc="outside right upper",
            title="Class",
            markerscale=6 / area**0.5,
            labelspacing=0.5 if len(key) < 24 else 0.2,
            alignment="left",
        )
        if len(named) > len(FEW_COLOURS) and max(map(len, names.classes)) <= 3:
            _label_centres(axes, points, labels, named, names)

    title = f"The first components, {scaling_phrase(record.choice.scaling)}"
    total = record.data.rows + (record.data.test_rows or 0)
    if len(points) < total:
        title += f" ({len(points):,} of {total:,} rows)"
    if record.data.features <= _MOST_ARROWS and sample.coordinates.shape[1] > 1:
        _arrows(axes, points, record.chosen.components[:2].T, names.features)
        title += "; arrows show loadings"
    axes.set_title(title)
    return figure


def _label_centres(axes: Axes, points: Floats, labels: Ints, classes: Ints, names: Names) -> None:
    for label in classes:
        x, y = np.median(points[labels == label], axis=0)
        axes.text(
            x, y, names.classes[label], weight="bold", ha="center", va="center", bbox=_LABEL_BOX
        )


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
                bbox=_LABEL_BOX,
                arrowprops=leader | {"relpos": (0 if rightward else 1, 0.5)},
            )


def _name_ticks(axes: Axes, axis: str, names: list[str], most: int = _MOST_TICKS) -> None:
    step = -(-len(names) // most)
    positions, shown = range(0, len(names), step), names[::step]
    size = 9 if len(shown) <= 20 else 7
    if axis == "y":
        axes.set_yticks(positions, shown, fontsize=size)
    elif len(shown) * max(map(len, shown)) > 50 and max(map(len, shown)) > 2:
        axes.set_xticks(
            positions, shown, fontsize=size, rotation=45, ha="right", rotation_mode="anchor"
        )
    else:
        axes.set_xticks(positions, shown, fontsize=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def confusion(record: Record, names: Names) -> Figure | None:
    if record.confusion is None:
        return None
    counts = np.array(record.confusion)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    margin = 0.06 * max(map(len, names.classes))
    side = float(np.clip(0.4 * len(counts) + 1.4, 3.0, 6.0))
    figure = new_figure(side + 0.6 * margin, width=side + margin + 1.3)
    axes = figure.subplots()
    image = axes.imshow(
        shares, cmap="Blues", vmin=0, vmax=100, aspect="auto", interpolation="nearest"
    )
    if len(counts) <= _MOST_LEGEND_CLASSES:
        size = float(
            np.clip(95 * side / len(counts) / (len(str(counts.max())) + 0.6) * 0.75, 4, 10)
        )
        for true, said in zip(*np.nonzero(counts), strict=True):
            ink = "white" if shares[true, said] > 55 else INK
            axes.text(
                said,
                true,
                str(counts[true, said]),
                ha="center",
                va="center",
                color=ink,
                fontsize=size,
            )
    _name_ticks(axes, "x", names.classes)
    _name_ticks(axes, "y", names.classes)
    repeats = record.settings.repeats or 1
    title = f"Confusion at k = {record.choice.k}" + (
        f", summed over {repeats} repeats" if repeats > 1 else ""
    )
    axes.set(title=title, xlabel="Predicted class", ylabel="True class")
    figure.colorbar(image, label="Share of the true class (%)", aspect=30)
    return figure


def loadings(record: Record, names: Names) -> Figure:
    k = record.choice.k
    vectors = record.chosen.components[: min(max(k, 4), 16)].T
    features, count = vectors.shape
    margin = 0.07 * max(map(len, names.features))
    figure = new_figure(
        float(np.clip(0.27 * features + 1.4, 2.8, 7.0)),
        width=min(WIDTH, max(5.2, 0.5 * count + margin + 2)),
    )
    axes = figure.subplots()
    reach = float(np.abs(vectors).max())
    sampling = "nearest" if features < 1000 else "auto"
    image = axes.imshow(
        vectors, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto", interpolation=sampling
    )
    if features <= 20 and count <= 10:
        for (row, column), value in np.ndenumerate(vectors):
            ink = "white" if abs(value) > 0.6 * reach else INK
            axes.text(column, row, f"{value:z.2f}", ha="center", va="center", color=ink, fontsize=8)
    _name_ticks(axes, "x", [str(number) for number in range(1, count + 1)])
    _name_ticks(axes, "y", names.features)
    label = f"Component (chosen: k = {k})"
    if k < count:
        axes.axvline(
            k - 0.5,
            color=INK,
            linewidth=1.5,
            path_effects=[withStroke(linewidth=4, foreground="white")],
        )
        label = f"Component (the {k} left of the line {'is' if k == 1 else 'are'} chosen)"
    axes.set(
        title=f"Loadings, {scaling_phrase(record.choice.scaling)}", xlabel=label, ylabel="Feature"
    )
    figure.colorbar(image, label="Loading", aspect=30)
    return figure
