"""From held-out results to a choice, what to expect from it, and which differences are real."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pcabench.analysis import inference
from pcabench.analysis.selection import Chooser, Redraws, redraw_choices
from pcabench.arrays import Bools
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, counted, listed
from pcabench.record import Comparison, Stability
from pcabench.study.scoreboard import Scoreboard


@dataclass(frozen=True)
class Judgement:
    chosen: int
    best: int
    corrected_accuracy: float
    interval: tuple[float, float]
    stability: Stability | None
    guessing_accuracy: float
    beats_guessing: bool
    comparisons: list[Comparison]


def judge(
    board: Scoreboard, dictated: dict[str, int] | None, experiment: Experiment, notes: list[Note]
) -> Judgement:
    among: Bools | bool = True
    if dictated is not None:
        among = np.array([dictated.get(each.scaling, 0) == each.k for each in board.settings])
    choosers = [
        board.chooser(experiment.criterion or "components", among, experiment.tolerance),
        board.chooser("best"),
    ]
    chosen, best = map(board.pick, choosers)
    if chosen is None or best is None:
        raise InputError(
            "The SVC did not converge for any setting that could be chosen. It needs columns of "
            "like size: give --whiten or --scaling column, or lower --C."
        )
    draws, best_draws = redraw_choices(board.held_out, board.correct, choosers, experiment.seed)
    corrected, interval = _expectation(board, chosen, choosers[0], draws)
    guessing = board.held_out.guessing_score()
    beats_guessing = _expectation(board, best, choosers[1], best_draws)[1][0] > guessing + 1e-12

    notes += _convergence_notes(board) + _ranking_notes(board)
    if not beats_guessing:
        message = f"No setting clearly beats always guessing the largest class ({guessing:.1%})."
        notes.append(Note("no-better-than-guessing", message, "warning"))
    comparisons = _compare(board, chosen, best, experiment.tolerance)
    if comparisons:
        message = (
            "The settings were picked on the rows that test them, so p-values are approximate."
        )
        notes.append(Note("approximate-p", message))
    return Judgement(
        chosen,
        best,
        corrected,
        interval,
        _stability(board, draws),
        guessing,
        beats_guessing,
        comparisons,
    )


def _expectation(
    board: Scoreboard, picked: int, chooser: Chooser, draws: Redraws
) -> tuple[float, tuple[float, float]]:
    if not len(draws.scores):
        return float(board.scores[picked]), (0.0, 1.0)
    nothing_to_choose = chooser.eligible.sum() == 1
    expected = float(board.scores[picked] if nothing_to_choose else draws.scores.mean())
    low, high = np.quantile(draws.scores, [inference.ALPHA / 2, 1 - inference.ALPHA / 2])
    # Near 100% every draw agrees and the bootstrap's interval collapses. Wilson's does not.
    units = board.held_out.effective_units
    floor, ceiling = inference.wilson(round(expected * units), units)
    return expected, (min(float(low), floor), max(float(high), ceiling))


def _stability(board: Scoreboard, draws: Redraws) -> Stability | None:
    if not len(draws.picks):
        return None
    ks, scalings = board.ks[draws.picks], board.scalings[draws.picks]
    return Stability(
        k=(int(np.quantile(ks, 0.05, method="lower")), int(np.quantile(ks, 0.95, method="higher"))),
        scalings={name: float(np.mean(scalings == name)) for name in _scaling_names(board)},
    )


def _scaling_names(board: Scoreboard) -> list[str]:
    return list(dict.fromkeys(setting.scaling for setting in board.settings))


def _compare(board: Scoreboard, chosen: int, best: int, tolerance: float) -> list[Comparison]:
    wanted = [(chosen, best), (chosen, board.without_pca(board.settings[chosen].scaling))]
    for name in _scaling_names(board):
        if (top := board.best(board.scalings == name)) is not None:
            wanted.append((top, best))
    pairs = [(a, b) for a, b in dict.fromkeys(wanted) if a != b and board.converged[b]]
    gaps = [inference.compare(board.held_out, board.correct[a], board.correct[b]) for a, b in pairs]
    return [
        Comparison(
            board.scored(a),
            board.scored(b),
            gap.value,
            gap.interval,
            gap.p,
            adjusted,
            inference.verdict(gap, adjusted, tolerance),
        )
        for (a, b), gap, adjusted in zip(
            pairs, gaps, inference.holm([gap.p for gap in gaps]), strict=True
        )
    ]


def _convergence_notes(board: Scoreboard) -> list[Note]:
    failed = ~board.converged
    if not failed.any():
        return []
    message = (
        f"The SVC did not converge for {counted(int(failed.sum()), 'setting')} under the scaling "
        f"{listed(dict.fromkeys(board.scalings[failed].tolist()))}. Those are marked, and never "
        "chosen. Columns of like size, or a lower --C, help."
    )
    return [Note("not-converged", message, "warning")]


def _ranking_notes(board: Scoreboard) -> list[Note]:
    tops: dict[float, dict[str, float]] = {}
    for cost in dict.fromkeys(board.costs.tolist()):
        picks = {
            name: board.best((board.scalings == name) & (board.costs == cost))
            for name in _scaling_names(board)
        }
        tops[cost] = {
            name: round(board.scores[at], 12) for name, at in picks.items() if at is not None
        }
    flips = any(
        (one[a] - one[b]) * (other[a] - other[b]) < 0
        for one, other in combinations(tops.values(), 2)
        for a, b in combinations(one.keys() & other.keys(), 2)
    )
    orders = "; ".join(
        f"at C = {cost:g}, {', '.join(sorted(top, key=lambda name: -top[name]))}"
        for cost, top in tops.items()
    )
    message = f"The ranking of the scalings depends on C. Best first: {orders}."
    return [Note("ranking-depends-on-C", message, "warning")] if flips else []
