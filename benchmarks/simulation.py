"""Checks the verdict's statistics where the truth is known. Run it with `make simulate`."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from firmness import report_firmness
from harness import FASHION, NO_FASHION
from leaks import report_leaks
from ranks import report_ranks
from scenarios import SCENARIOS
from scipy import stats
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import pcabench
from pcabench.search.inference import ALPHA, holm

SCORERS = {
    "accuracy": metrics.accuracy_score,
    "balanced": metrics.balanced_accuracy_score,
    "auc": metrics.roc_auc_score,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
}
SCALERS = {"none": "passthrough", "column": StandardScaler(), "row": Normalizer("l1")}
# Each takes the pool and a number of tables, and draws this many times fewer.
OTHERS = {"ranks": (report_ranks, 4), "leaks": (report_leaks, 1), "firmness": (report_firmness, 2)}
POLICIES = ("pcabench", "95% of variance", "Kaiser", "GridSearchCV")
# True gaps that count as none, and as worth finding: in points, or as a share of the error.
GAPS = {"classify": (0.005, 0.025, 0.035), "regress": (0.02, 0.15, 0.3)}
# Real gaps must be found this many times as often as the corrected t finds them on the same runs.
LEAST_GAIN = 2


def corrected_t_calls(selection):
    """The yardstick: which of the sweep's comparisons Nadeau and Bengio's t, with Holm, calls real.

    On one test set it is the paired t, or McNemar's test.
    """
    cv, p_values = selection.cv, []
    held_out, units = cv.held_out, cv.held_out.units.max() + 1
    for each in selection.swept_tests:
        gaps = cv.losses(each.a) - cv.losses(each.b)
        errors = [(held_out.clustered_error(gaps) * np.sqrt(units / (units - 1)), units - 1)]
        if held_out.splits > 1:
            errors += [
                (held_out.overlap_factor * held_out.standard_error(gaps), held_out.splits - 1)
            ]
        gap = abs(held_out.mean_loss(gaps))
        p = max((2 * stats.t.sf(gap / error, df) for error, df in errors if error), default=1)
        p_values.append(each.p if cv.scoring.test == "exact McNemar" else p)
    return [p < ALPHA for p in holm(p_values, [1] * len(p_values))]


def curve_of(candidate):
    """All that tells candidates apart, but for k."""
    return str([candidate[key] for key in ("scaling", "model", "params", "whiten")])


def one_run(seed, name):
    scenario = SCENARIOS[name]
    draw = scenario.source(np.random.default_rng(seed))
    one_model = {} if scenario.options.keys() & {"auto", "preset"} else {"preset": "named"}
    options = {"baselines": scenario.is_noise} | one_model | scenario.options | draw.options
    result = pcabench.run(draw.X, draw.y, seed=seed, jobs=1, **options)
    stored = result.to_dict()
    scorer = SCORERS[stored["evaluation"]["metric"]]

    def true_score(pipeline):
        fitted = pipeline.fit(draw.X, draw.y)
        ask = fitted.decision_function if scorer is metrics.roc_auc_score else fitted.predict
        return scorer(draw.new_y, ask(draw.new_X))

    policies = [(true_score(result.pipeline()), result.choice.k)]
    if scenario.is_real:
        rules, best = stored["scalings"]["column"]["criteria"], result.best
        # The highest mean over these same splits is what GridSearchCV picks.
        for scaling, k in [
            ("column", rules["variance"]),
            ("column", rules["kaiser"]),
            (best.scaling, best.k),
        ]:
            pca = PCA(k, whiten=True, svd_solver="full")
            policies.append(
                (true_score(make_pipeline(SCALERS[scaling], pca, SVC(gamma="auto"))), k)
            )
    candidates = pd.concat([result.candidates, result.baselines]).fillna({"k": 0})
    chosen = stored["choice"] | ({} if result.choice.uses_pca else {"k": None})
    rivals = [{"a": each, "b": chosen, "verdict": each["verdict"]} for each in stored["baselines"]]
    task = stored["evaluation"]["task"]
    return {
        "task": task,
        # Errors are measured against the target's standard deviation.
        "unit": 1.0 if task == "classify" else draw.new_y.std(),
        "policies": policies,
        "corrected": result.choice.corrected_score,
        "top": result.best.score,
        "interval": result.choice.interval,
        "alarms": result.model.transform(draw.new_X[:1000])["outlier"].astype(float).mean(),
        "candidates": candidates.assign(curve=candidates.apply(curve_of, axis=1)),
        "comparisons": stored["comparisons"] + rivals,
        "yardstick": corrected_t_calls(result._record.selection) + [None] * len(rivals),
    }


def true_gaps(runs, is_noise):
    """For each run, its comparisons' true gaps, and whether we and the yardstick called each real.

    A candidate's true score is its mean held-out score over all draws.
    """
    curves = [dict(list(run["candidates"].groupby("curve"))) for run in runs]
    means = {}

    def mean_score(side):
        key = curve_of(side), side["k"] or 0
        if key not in means:
            own = (
                each[key[0]].sort_values("k")[["k", "score"]].to_numpy(float)
                for each in curves
                if key[0] in each
            )
            means[key] = np.mean([np.interp(key[1], *curve.T) for curve in own])
        return means[key]

    for run in runs:
        found = []
        for each, by_yardstick in zip(run["comparisons"], run["yardstick"], strict=True):
            a, b = (0.5, 0.5) if is_noise else (mean_score(each["a"]), mean_score(each["b"]))
            gap = abs(a - b) / (1 if run["task"] == "classify" else min(a, b))
            found.append((gap, each["verdict"] in ("better", "worse"), by_yardstick))
        yield found


def share(calls):
    return f"{np.mean(calls):.1%} of {len(calls)}" if calls else "-"


def report(name, runs):
    """Whether the scenario met its limits, and for each real gap, who found it."""

    def mean(values):
        return np.mean([value / run["unit"] for value, run in zip(values, runs, strict=True)])

    truths = [run["policies"][0][0] for run in runs]
    truth, top, corrected = (
        mean(each) for each in (truths, *([r[key] for r in runs] for key in ("top", "corrected")))
    )
    covered = np.mean(
        [r["interval"][0] <= t <= r["interval"][1] for r, t in zip(runs, truths, strict=True)]
    )
    width, alarms = (
        mean([np.ptp(r["interval"]) for r in runs]),
        np.mean([r["alarms"] for r in runs]),
    )
    none, least, most = GAPS[runs[0]["task"]]
    gaps = list(true_gaps(runs, SCENARIOS[name].is_noise))
    false = [
        any(calls) for run in gaps if (calls := [called for gap, called, _ in run if gap <= none])
    ]
    real = [
        calls
        for run in gaps
        for gap, *calls in run
        if least <= gap <= most and calls[1] is not None
    ]
    found = [called for called, _ in real]
    met = abs(corrected - truth) <= 0.02 and covered >= 0.93 and np.mean(false or [0]) <= 0.05
    met = met and alarms <= 0.03
    if SCENARIOS[name].drifts:
        met = covered >= 0.93
    print(
        f"| {name} | {truth:.3f} | {top - truth:+.3f} | {corrected - truth:+.3f} | {covered:.1%} | "
        f"{width:.3f} | {share(false)} | {share(found)} | {alarms:.1%} |" + " MISSED" * (not met),
        flush=True,
    )
    return met, real


def report_power(real, *, is_required):
    found, by_yardstick = np.mean(real, axis=0)
    met = not is_required or found >= LEAST_GAIN * by_yardstick
    print(
        f"Real gaps found: {found:.1%} of {len(real)}. The corrected t finds {by_yardstick:.1%}."
        + " MISSED" * (not met)
    )
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--case", action="append", choices=[*SCENARIOS, *OTHERS], help="default: all"
    )
    parser.add_argument("--sets", type=int, default=200, help="data sets for each scenario")
    arguments = parser.parse_args()
    print(
        "| Scenario | Truth | Top | Bias | Covered | Width | Equals called | Gap found | Alarms |"
    )
    passed, choices, real_gaps = True, [], []
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in arguments.case or [*SCENARIOS, *OTHERS]:
            if name in OTHERS:
                passed &= OTHERS[name][0](pool, max(arguments.sets // OTHERS[name][1], 1))
                continue
            if name.startswith("fashion") and not FASHION.is_dir():
                print(f"{name} {NO_FASHION}")
                continue
            runs = list(
                pool.map(partial(one_run, name=name), range(arguments.sets // SCENARIOS[name].cost))
            )
            met, real = report(name, runs)
            passed &= met
            # With rivals on, the sweep repeats the gaps of another scenario.
            real_gaps += [] if SCENARIOS[name].options.get("baselines") else real
            if SCENARIOS[name].is_real:
                means = np.mean([run["policies"] for run in runs], axis=0)
                choices.append([name, *(f"{score:.1%}, k = {k:.0f}" for score, k in means)])
    if real_gaps:
        # The gain is required over all scenarios, not in each.
        passed &= report_power(real_gaps, is_required=not arguments.case)
    for row in [["Scenario", *POLICIES], *choices] if choices else ():
        print(f"| {' | '.join(row)} |")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
