"""The held-out score: against k, and for each model with and without PCA."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcabench.messages import shortened
from pcabench.render import words
from pcabench.render.figures import style
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import BLUE, INK, ORANGE, Key
from pcabench.render.words import scaling_phrase, sentence_case, varied_params
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.study.record import Record

# With more recipes than this, only the chosen one has a band and a line for no PCA.
_MOST_BANDS = 3
_SIDES = {"With PCA": (BLUE, "o"), "Without PCA": (ORANGE, "s")}
_SPACING = 0.44


def accuracy(record: Record, names: Names) -> Figure | None:
    is_share = record.selection and record.selection.metric.is_share
    return _sweep(record, names) if is_share else None


def error(record: Record, names: Names) -> Figure | None:
    is_share = record.selection and record.selection.metric.is_share
    return None if is_share else _sweep(record, names)


def _sweep(record: Record, names: Names) -> Figure | None:
    if (selection := record.selection) is None or not selection.with_pca(converged=True):
        return None
    factor, chosen, best = _factor(selection), selection.chosen, selection.with_pca().top()
    curves = {name: selection.curve(name) for name in record.scalings}
    points = [each for curve in curves.values() for each in curve.values() if each.converged]
    largest = max(max(curve) for curve in curves.values())
    in_full = list(curves) if len(curves) <= _MOST_BANDS else [chosen.scaling]
    plain = [each for name in in_full if (each := selection.without_pca(scaling=name))]
    plain = [each for each in plain if each.converged and each != chosen]
    rivals = selection.plain.where(converged=True)
    windows = _windows(selection, points, plain, may_zoom=largest > 5)
    if (top := (rivals.among(plain) + rivals.where(k=None)).best()) and top not in (*plain, chosen):
        plain.append(top)

    panels, styles = style.new_panels(len(windows), len(windows), 2.8), style.recipe_styles(record)
    key = Key()
    for axes, (low, high) in zip(panels, windows, strict=True):
        for name, curve in curves.items():
            line = _curve(axes, curve, factor, styles[name], has_band=name in in_full)
            line.set_zorder(3 if name == chosen.scaling else 2)
            key[scaling_phrase(name)] = line
        for at, each in enumerate(plain):
            # Dashes out of step, so that two equal lines both show.
            colour, dashes = styles[each.scaling][0], (2.5 * at, (4, 3))
            label = _unreduced(each, selection, names)
            label += "" if windows[0][0] <= each.score <= windows[0][1] else " (off the scale)"
            key[label] = axes.axhline(factor * each.score, color=colour, linestyle=dashes, lw=1)
        for model, own in rivals.where(has_k=True).split_by("model").items():
            [line] = axes.plot(own.column("k"), factor * own.column("score"), "x-", c=INK, lw=0.9)
            key[f"{names.model(model)}, with k of its own"] = line
        style.k_axis(axes, largest)
        if chosen.k:
            style.mark_k(axes, chosen.k)
            label = f"Chosen: {names.model(chosen.model)}, k = {chosen.k}"
            key[label] = style.ring(axes, chosen.k, factor * chosen.score)
        else:
            label = f"Chosen: {_unreduced(chosen, selection, names)}"
            key[label] = axes.axhline(factor * chosen.score, color=INK, linewidth=1.4)
        [star] = axes.plot(best.k or 0, factor * best.score, "*", color=INK, markersize=7, zorder=6)
        key[f"Best{'' if best == selection.best else ' with PCA'}: k = {best.k}"] = star
        axes.set_ylim(factor * low, factor * high)

    panels[0].set_ylabel(_label(selection, names))
    what = selection.metric.words if selection.metric.is_share else "prediction error"
    if len(panels) > 1:
        panels[1].set_title("Near the best, enlarged")
    has_rivals = len(selection.with_pca()) > sum(map(len, curves.values()))
    which = "model" if len(selection.models) > 1 else "setting"
    lines = f"The best {which} at each k. " if has_rivals else ""
    title = f"{sentence_case(what)} on held-out rows"
    return style.finished(axes, title, key, f"{lines}Bands: \u00b1 1 standard error")


def _windows(
    selection: Selection, points: list[Candidate], plain: list[Candidate], *, may_zoom: bool
) -> list[tuple[float, float]]:
    """Each panel's range of scores. A second zooms in, where small k would hide the plateau."""
    metric, best = selection.metric, selection.best.score
    sign, error = metric.sign, selection.best.standard_error or 0
    step = metric.negligible(metric.default_tolerance, best)

    def behind(each: Candidate) -> float:
        return sign * (best - each.score)

    def window(lag: float, lead: float) -> tuple[float, float]:
        low, high = np.clip(sorted((best - sign * lag, best + sign * lead)), *metric.bounds)
        margin = 0.05 * (high - low) or 0.01 * abs(best) or 0.01
        return max(low - margin, -margin / 5), high + margin

    lead = max([1.3 * error, *(-behind(each) for each in selection.plain.where(converged=True))])
    lags = [behind(each) + (each.standard_error or 0) for each in points]
    if metric.higher_is_better:
        lag = max([*lags, *map(behind, plain)])
    else:
        # An error has no ceiling, and one wild fit would flatten every curve.
        wild = 2 * max(selection.cv.scoring.guessing_score, selection.chosen.score) - best
        lag = max([min(max(lags), wild), *(each for each in map(behind, plain) if each < wild)])

    peaks = {each.scaling: behind(each) for each in sorted(points, key=behind, reverse=True)}
    near = min(max(peaks.values()) + 2 * error + step, max(5 * step, 4 * error))
    near = max(near, 1.3 * behind(selection.chosen))
    zooms = may_zoom and lag + lead > 2 * (near + lead) > 0
    return [window(lag, lead), window(near, lead)] if zooms else [window(lag, lead)]


def _curve(
    axes: Axes, curve: dict[int, Candidate], factor: int, look: tuple[str, str], *, has_band: bool
) -> Line2D:
    (colour, marker), ks, points = look, list(curve), curve.values()
    scores = factor * np.array([each.score if each.converged else None for each in points], float)
    spread = factor * np.array([each.standard_error for each in points], float)
    if len(ks) == 1 and np.isfinite(scores + spread).all():
        axes.errorbar(ks, scores, spread, color=colour, capsize=3)
    elif has_band:
        upper = np.minimum(scores + spread, 100 if factor == 100 else np.inf)
        axes.fill_between(ks, scores - spread, upper, color=colour, alpha=0.16, linewidth=0)
    marker, width = style.marker_if_few(marker, len(ks)), 1.4 if has_band else 1
    return axes.plot(ks, scores, color=colour, marker=marker, markersize=2.8, linewidth=width)[0]


def _finds_components(selection: Selection, model: str) -> bool:
    known = selection.built_in(model)
    return bool(known and known.finds_components)


def _unreduced(plain: Candidate, selection: Selection, names: Names) -> str:
    """The label of a model on all columns. PLS never uses PCA, so it is worded otherwise."""
    how = "with all its components" if _finds_components(selection, plain.model) else "without PCA"
    score = selection.metric.show(plain.score)
    return f"{names.model(plain.model)} {how}, {scaling_phrase(plain.scaling)}: {score}"


def models(record: Record, names: Names) -> Figure | None:
    """Each model's best score, with PCA and without."""
    selection = record.selection
    if selection is None or (len(selection.models) == 1 and not selection.rivals):
        return None
    tops = _tops(selection)
    factor, chosen = _factor(selection), selection.chosen
    shown = [each for sides in tops.values() for each in sides.values()]
    extra_lines = max(_description(selection, each).count("\n") for each in shown)
    axes = style.new_axes((0.55 + 0.3 * extra_lines) * len(tops) + 1.0)
    sides_are = list(_SIDES)
    if any(_finds_components(selection, model) for model in selection.models):
        sides_are = ["With k components", "With all features"]
    key: Key = {x: style.swatch(*look) for x, look in zip(sides_are, _SIDES.values(), strict=True)}
    # An error has no ceiling, and a wild one would squeeze the rest, so the axis ends before it.
    wild = 2 * max(selection.cv.scoring.guessing_score, chosen.score)
    edge = 1 if selection.metric.is_share else 1.25 * max(x.score for x in shown if x.score <= wild)
    for row, sides in enumerate(tops.values()):
        if row % 2 == 0:
            axes.axhspan(row - 0.5, row + 0.5, color="#F5F7F8", zorder=0)
        for at, (side, each) in enumerate(sides.items()):
            height, (colour, marker) = row + _SPACING * (at - (len(sides) - 1) / 2), _SIDES[side]
            if each.score > edge:
                axes.plot(edge, height, ">", color=colour, markersize=6)
            else:
                score, error = factor * each.score, each.standard_error or 0
                bar = np.clip([each.score - error, each.score + error], *selection.metric.bounds)
                axes.plot(factor * bar, [height] * 2, color=colour)
                axes.plot(score, height, marker, color=colour, markersize=5)
            text = _description(selection, each) + (" (off the scale)" if each.score > edge else "")
            style.write_beside(axes, height, text)
            if each == chosen:
                style.ring(axes, factor * each.score, height)
    label = f"The choice {words.at_k(record)}: {selection.metric.show(chosen.score)}"
    key[label] = axes.axvline(factor * chosen.score, color=INK, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(tops)), [names.model(model) for model in tops])
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")
    better = "higher" if selection.metric.higher_is_better else "lower"
    axes.set(ylim=(len(tops) - 0.5, -0.5), xlabel=f"{_label(selection, names)}; {better} is better")
    return style.finished(axes, "Each model at its best", key, "Bars: \u00b1 1 standard error")


def _tops(selection: Selection) -> dict[str, dict[str, Candidate]]:
    """The best candidate by model and then by side, the best model first."""
    tops: dict[str, dict[str, Candidate]] = {}
    with_pca = selection.with_pca() + selection.cv.where(role="on-components")
    for side, cv in zip(_SIDES, (with_pca, selection.plain.where(converged=True)), strict=True):
        for model, best in cv.best_by("model").items():
            tops.setdefault(model, {})[side] = best
    sign = selection.metric.sign
    return dict(sorted(tops.items(), key=lambda top: min(-sign * x.score for x in top[1].values())))


def _description(selection: Selection, each: Candidate) -> str:
    parts = ([f"k = {each.k}"] if each.k else []) + [shortened(scaling_phrase(each.scaling), 60)]
    setting = ", ".join(parts + varied_params(selection, each))
    return style.wrapped(f"{selection.metric.show(each.score)}   {setting}", 44)


def _factor(selection: Selection) -> int:
    return 100 if selection.metric.in_percent else 1


def _label(selection: Selection, names: Names) -> str:
    name, is_share = selection.metric.words, selection.metric.is_share
    unit = " (%)" if selection.metric.in_percent else ""
    return sentence_case(name) + unit if is_share else f"{name} of {names.target}"
