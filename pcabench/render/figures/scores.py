"""The held-out score: against k, and for each model with and without PCA."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pcabench.arrays import Floats
from pcabench.messages import shortened
from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import BLUE, INK, ORANGE, Key, Look
from pcabench.render.words import at_k, scaling_phrase, sentence_case, varied_params
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.study.record import Record

# With more recipes than this, only the chosen one has a band and a line for no PCA.
_MOST_BANDS = 3
_SIDES = (BLUE, "o"), (ORANGE, "s")


def accuracy(record: Record, names: Names) -> Figure | None:
    return _sweep(record, x, names) if (x := record.selection) and x.metric.is_share else None


def error(record: Record, names: Names) -> Figure | None:
    return _sweep(record, x, names) if (x := record.selection) and not x.metric.is_share else None


def _sweep(record: Record, selection: Selection, names: Names) -> Figure | None:
    if not selection.with_pca(converged=True):
        return None
    chosen, best, rivals = selection.chosen, selection.with_pca().top(), selection.plain
    curves = {name: selection.curve(name) for name in record.scalings}
    points = [each for curve in curves.values() for each in curve.values() if each.converged]
    in_full = list(curves) if len(curves) <= _MOST_BANDS else [chosen.scaling]
    found = [selection.without_pca(scaling=name) for name in in_full]
    found += [rivals.where(converged=True, k=None).best(), None if chosen.k else chosen]
    plain = {_unreduced(x, selection, names): x for x in found if x and x.converged}
    windows = _windows(selection, [*points, *plain.values()], any((x.k or 0) > 5 for x in points))

    panels, styles = style.new_panels(len(windows), len(windows), 2.8), style.recipe_styles(record)
    key = Key()
    for axes, window, title in zip(panels, windows, ("", "Near the best, enlarged"), strict=False):
        for name, curve in curves.items():
            bounds = selection.metric.bounds if name in in_full else ()
            key[scaling_phrase(name)] = line = _curve(axes, curve, styles[name], bounds)
            line.set_zorder(2 if name == chosen.scaling else 1.5)
        for at, (label, each) in enumerate(plain.items()):
            # Dashes out of step, so that two equal lines both show.
            colour, dashes = styles.get(each.scaling, [INK])[0], (2.5 * at, (4, 3))
            key[label] = axes.axhline(each.score, color=colour, linestyle=dashes, linewidth=1)
        for model, own in rivals.where(converged=True, has_k=True).split_by("model").items():
            [line] = axes.plot(own.column("k"), own.column("score"), "x-", color=INK, linewidth=0.9)
            key[f"{names.model(model)}, with k of its own"] = line
        if k := chosen.k:
            key |= style.mark_choice(axes, k, {k: chosen.score}, names.model(chosen.model))
        [star] = axes.plot(best.k or 0, best.score, "*", color=INK, markersize=7)
        key[f"Best{'' if best == selection.best else ' with PCA'}: k = {best.k}"] = star
        axes.set(ylim=window, title=title)
        _score_axis(axes.yaxis, selection, names)

    what = selection.metric.words if selection.metric.is_share else "prediction error"
    has_rivals = len(selection.with_pca()) > sum(map(len, curves.values()))
    lines = "The best model and setting at each k. " if has_rivals else ""
    title = f"{sentence_case(what)} on held-out rows"
    return style.finished(axes, title, key, f"{lines}Bands: \u00b1 1 standard error")


def _is_wild(selection: Selection, each: Candidate) -> bool:
    """Whether an axis should end before this error, which would flatten all the others."""
    ceiling = 2 * max(selection.cv.scoring.guessing_score, selection.chosen.score)
    return not selection.metric.higher_is_better and each.score > ceiling


def _span(selection: Selection, shown: list[Candidate]) -> Floats:
    """The range of an axis that holds these scores with their errors, but for wild ones."""
    tame = [each for each in (*shown, selection.chosen) if not _is_wild(selection, each)]
    ends = [each.score + side * (each.standard_error or 0) for each in tame for side in (-1, 1)]
    low, high = np.clip([min(ends), max(ends)], *selection.metric.bounds)
    margin = 0.05 * (high - low) or 0.01 * abs(high) or 0.01
    return np.array([max(low - margin, -margin / 5), high + margin])


def _windows(selection: Selection, shown: list[Candidate], may_zoom: bool) -> list[Floats]:
    """Each panel's range of scores. A second zooms in, where small k would hide the plateau."""
    metric, best, whole = selection.metric, selection.best, _span(selection, shown)
    step = metric.negligible(metric.default_tolerance, best.score)
    near = max(3 * step, 4 * (best.standard_error or 0))
    close = _span(selection, [each for each in shown if abs(each.score - best.score) <= near])
    return [whole, close] if may_zoom and np.ptp(whole) > 2 * np.ptp(close) else [whole]


def _curve(axes: Axes, curve: dict[int, Candidate], look: Look, bounds: Sequence[float]) -> Line2D:
    """Draw the scores, and their standard errors within any `bounds`."""
    scores = {k: each.score if each.converged else np.nan for k, each in curve.items()}
    if bounds:
        spread = np.array([each.standard_error for each in curve.values()], float)
        low, high = np.clip(list(scores.values()) + spread * [[-1], [1]], bounds[0], bounds[1])
        # A band over one k has no width, so its edge shows instead.
        axes.fill_between(list(curve), low, high, color=look[0], alpha=0.16, lw=8 * (len(low) == 1))
    return style.k_curve(axes, scores, look)


def _finds_components(selection: Selection, model: str) -> bool:
    return bool((known := selection.built_in(model)) and known.finds_components)


def _unreduced(plain: Candidate, selection: Selection, names: Names) -> str:
    """The label of a model on all columns. PLS never uses PCA, so it is worded otherwise."""
    how = "with all its components" if _finds_components(selection, plain.model) else "without PCA"
    model = ("Chosen: " if plain == selection.chosen else "") + names.model(plain.model)
    return f"{model} {how}, {_setting(selection, plain)}: {_score(selection, plain)}"


def models(record: Record, names: Names) -> Figure | None:
    """Each model's best score, with PCA and without."""
    selection = record.selection
    if selection is None or (len(selection.models) == 1 and not selection.rivals):
        return None
    with_pca = selection.with_pca() + selection.cv.where(role="on-components")
    sides = zip((with_pca, selection.plain.where(converged=True)), _SIDES, strict=True)
    tops = [(each, look) for side, look in sides for each in side.best_by("model").values()]
    order = [
        x.model for x, _ in sorted(tops, key=lambda top: -selection.metric.sign * top[0].score)
    ]
    tops.sort(key=lambda top: order.index(top[0].model))
    shown, chosen = [each for each, _ in tops], selection.chosen
    texts = [style.wrapped(f"{_score(selection, x)}   {_setting(selection, x)}", 44) for x in shown]
    axes = style.new_axes((0.28 + 0.13 * max(x.count("\n") for x in texts)) * len(tops) + 1.0)
    for row, (each, (colour, marker)) in enumerate(tops):
        axes.errorbar(each.score, row, xerr=each.standard_error, fmt=marker, color=colour, ms=5)
        style.write_beside(axes, row, texts[row])
    is_own = any(_finds_components(selection, model) for model in selection.models)
    labels = ("With k components", "With all features") if is_own else ("With PCA", "Without PCA")
    key: Key = {label: style.swatch(*look) for label, look in zip(labels, _SIDES, strict=True)}
    label = f"The choice {at_k(record)}: {_score(selection, chosen)}"
    key[label] = axes.axvline(chosen.score, color=INK, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(tops)), [names.model(each.model) for each in shown])
    axes.set(xlim=_span(selection, shown), ylim=(len(tops) - 0.5, -0.5))
    axes.grid(axis="x")
    _score_axis(axes.xaxis, selection, names)
    title = (
        f"Each model at its best; {'higher' if selection.metric.sign > 0 else 'lower'} is better"
    )
    return style.finished(axes, title, key, "Bars: \u00b1 1 standard error")


def _score(selection: Selection, each: Candidate) -> str:
    return selection.metric.show(each.score) + " (off the scale)" * _is_wild(selection, each)


def _setting(selection: Selection, each: Candidate) -> str:
    parts = ([f"k = {each.k}"] if each.k else []) + [shortened(scaling_phrase(each.scaling), 60)]
    return ", ".join(parts + varied_params(selection, each))


def _score_axis(axis: Axis, selection: Selection, names: Names) -> None:
    name, is_share = selection.metric.words, selection.metric.is_share
    axis.set_label_text(sentence_case(name) if is_share else f"{name} of {names.target}")
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if selection.metric.in_percent:
        axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")
