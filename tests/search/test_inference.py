import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenarios import SCENARIOS
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict, cross_val_score
from support import QUICK, X, Y, reference, run_quick

from pcabench.search import inference
from pcabench.search.held_out import HeldOut
from pcabench.search.metrics import METRICS
from pcabench.search.resampling import Split, assign_folds, splits_of
from pcabench.search.results import Candidate, Chooser
from pcabench.search.selection import bias_corrected, bootstrap_choices

R = reference("criteria")["tests"]


def one_test_set(rows, groups=None, metric="accuracy"):
    splits = [Split(np.arange(1), np.arange(rows))]
    return HeldOut.of(splits, np.zeros(rows, int), groups, METRICS[metric])


def in_folds(rows, repeats, metric="accuracy"):
    splits = splits_of(assign_folds(rows, None, 5, repeats, 0))
    return HeldOut.of(splits, np.zeros(rows, int), None, METRICS[metric])


def losses(correct):
    return 1.0 - np.asarray(correct)


def compared(held_out, pairs, negligible=0.01, picked_from=1):
    """Compares candidates whose predictions have these losses."""

    def candidate(wanted):
        is_squared = held_out.metric.name == "rmse"
        predictions = held_out.truth + (np.sqrt(wanted) if is_squared else wanted)
        return Candidate("none", 1, "any", {}, whiten=False, predictions=predictions)

    candidates = [(candidate(a), candidate(b)) for a, b in pairs]
    return inference.compare(held_out, candidates, negligible, picked_from)


def test_mcnemar_wilson_and_holm_match_r():
    for case in R["mcnemar_exact"]:
        assert inference.mcnemar_p(case["b"], case["c"]) == pytest.approx(case["p"])
    assert inference.mcnemar_p(0, 0) == 1
    for case in R["wilson_95"]:
        assert inference.wilson(case["x"], case["n"]) == pytest.approx(
            (case["lower"], case["upper"])
        )
    adjusted = inference.holm(R["holm"]["p"], [3] * len(R["holm"]["p"]))
    assert np.minimum(adjusted, 1) == pytest.approx(R["holm"]["adjusted"])


def test_holm_shares_the_level_by_weight_among_the_tests_that_remain():
    # In the order of p / weight: 0.03 * 10 / 8, then 0.02 * 2 / 1, then 0.5 alone.
    assert inference.holm([0.02, 0.03, 0.5], [1, 8, 1]) == pytest.approx([0.04, 0.0375, 0.5])


def test_pairs_that_predict_alike_cost_the_others_nothing():
    right, worse = np.zeros(200), 1.0 * (np.arange(200) < 7)
    found, *alike = compared(
        one_test_set(200, metric="mae"), [(right + 1, worse + 1), *[(worse, worse)] * 5]
    )
    assert found.p_adjusted == pytest.approx(found.p)
    assert [each.p_adjusted for each in alike] == [1] * 5


@pytest.mark.parametrize(("name", "rows"), [("accuracy", 200), ("rmse", 10), ("rmse", 60)])
def test_equals_are_seldom_called_different(name, rows):
    random, held_out = np.random.default_rng(0), one_test_set(rows, metric=name)
    called = []
    for _ in range(200):
        errors = random.normal(size=rows) + random.normal(size=(4, rows)) * [[0.1], [0.1], [1], [1]]
        each = 1.0 * (errors > 1) if name == "accuracy" else errors**2
        called.append(min(c.p_adjusted for c in compared(held_out, [each[:2], each[2:]])) < 0.05)
    assert np.mean(called) <= stats.binom.ppf(0.95, 200, 0.05) / 200


def test_on_noise_the_choice_leads_only_by_luck():
    draw = SCENARIOS["noise-test"].source(np.random.default_rng(57))
    tests = run_quick(draw.X, draw.y, seed=57, baselines=False, **draw.options).comparisons
    assert tests["p"].min() * len(tests) < 0.05
    assert set(tests["verdict"]) == {"unclear"}


def test_the_interval_on_one_test_set_covers_the_true_difference():
    random, held_out = np.random.default_rng(0), one_test_set(150)
    covered = []
    for _ in range(200):
        cell = random.choice(4, 150, p=[0.8, 0.08, 0.03, 0.09])
        low, high = compared(held_out, [(losses(cell < 2), losses(cell % 2 == 0))])[0].interval
        covered.append(low <= 0.05 <= high)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_copies_within_a_group_add_no_evidence():
    a, b = np.array([1, 1, 1, 1, 0, 1], bool), np.array([0, 0, 1, 1, 1, 1], bool)
    grouped = one_test_set(300, np.arange(6).repeat(50))
    [found] = compared(grouped, [(losses(a.repeat(50)), losses(b.repeat(50)))])
    assert found.p == pytest.approx(stats.ttest_rel(1 * a, 1 * b).pvalue)


@pytest.mark.parametrize(("repeats", "factor"), [(3, 1), (1, 2)])
def test_cross_validation_is_tested_against_the_variance_of_one_repeat(repeats, factor):
    result = run_quick(X, Y, scaling="column", components=2, repeats=repeats, baselines=False)
    row = result.comparisons.iloc[0]
    splits = list(RepeatedStratifiedKFold(n_repeats=repeats, random_state=0).split(X, Y))

    def correct(k):
        pipeline = result.pipeline().set_params(pca__n_components=int(k))
        parts = (splits[at : at + 5] for at in range(0, len(splits), 5))
        return np.array([cross_val_predict(pipeline, X, Y, cv=each) == Y for each in parts], int)

    gaps = correct(row.a_k) - correct(row.b_k)
    error = np.sqrt(factor * np.mean(gaps**2) / 150)
    assert row.p == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 149))
    assert (row.low, row.high) == pytest.approx(stats.t.interval(0.95, 149, gaps.mean(), error))


def test_errors_are_tested_by_the_jackknife_of_their_log_ratio():
    b, a = np.random.default_rng(0).normal(0, [[1], [2]], (2, 30)) ** 2
    gap = np.log(a.mean() / b.mean())
    without_each = [np.log(np.delete(a, at).mean() / np.delete(b, at).mean()) for at in range(30)]
    error = np.linalg.norm(without_each - gap)
    [found] = compared(one_test_set(30, metric="rmse"), [(a, b)])
    assert found.p == pytest.approx(2 * stats.t.sf(gap / error, 29 / 2))
    ratios = np.exp(stats.t.interval(0.95, 29 / 2, gap, error))
    assert found.interval == pytest.approx(np.sqrt(b.mean() * ratios) - np.sqrt(b.mean()))


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        (8.26, 0.0175, "worse"),
        (0.03, 0.0175, "unclear"),
        (8.26, 4, "unclear"),
        (2e9, 1e9, "unclear"),
    ],
)
def test_one_wild_row_hides_no_vast_gap_and_makes_no_small_one_real(repeats, a, b, verdict):
    held_out, usual = in_folds(40, repeats, "rmse"), np.random.default_rng(0).normal(size=40) ** 2
    usual *= 0.0175**2 / usual.mean()
    pair = [(usual + (np.arange(40) == 0) * 40 * (x**2 - 0.0175**2))[held_out.rows] for x in (a, b)]
    found = compared(held_out, [pair] * 10)[0]
    assert found.difference == pytest.approx(a - b)
    assert found.verdict == verdict


@pytest.mark.parametrize("unit", [1e-250, 1, 1e250])
def test_an_exact_fit_is_better_in_any_unit_and_equal_to_another(unit):
    exact, rough = np.zeros(20), unit * np.random.default_rng(0).random(20)
    found = compared(one_test_set(20, metric="rmse"), [(exact, rough), (exact, exact)], 0)
    assert [each.verdict for each in found] == ["better", "equivalent"]
    assert found[0].interval[0] < found[0].difference < found[0].interval[1] < 0


@pytest.mark.parametrize(("rows", "verdict"), [(20, "unclear"), (200, "equivalent")])
def test_the_same_predictions_show_sameness_only_on_many_rows(rows, verdict):
    [found] = compared(in_folds(rows, 3), [np.zeros((2, 3 * rows))])
    assert (found.p, found.verdict) == (1, verdict)


@pytest.mark.parametrize(
    ("rows", "only_a", "only_b", "verdict"),
    [
        (400, 25, 5, "better"),
        (4000, 5, 25, "worse"),
        (4000, 15, 15, "equivalent"),
        (400, 7, 5, "unclear"),
    ],
)
def test_verdicts(rows, only_a, only_b, verdict):
    a, b = np.zeros((2, rows))
    b[:only_a], a[-only_b:] = 1, 1
    assert compared(one_test_set(rows), [(a, b)], 0.01)[0].verdict == verdict


@settings(max_examples=100)
@given(st.integers(0, 2**32 - 1), st.sampled_from(list(METRICS)), st.sampled_from([1, 3, 12]))
def test_adjusted_intervals_agree_with_the_verdicts(seed, name, folds):
    random, metric = np.random.default_rng(seed), METRICS[name]
    rows = int(random.choice([12, 60, 600]))
    held_out = one_test_set(rows, metric=name)
    if folds > 1 or metric.response == "margins":
        splits = splits_of(assign_folds(rows, None, folds, 1, 0))
        held_out = HeldOut.of(splits, np.arange(rows) % 2, None, metric)
    shared = random.random(rows)
    drawn = [shared + random.normal(shift, 0.2, rows) for shift in random.normal(0, 0.1, 5)]
    first, *others = (1.0 * (each > 0.7) if metric.higher_is_better else each**2 for each in drawn)
    pairs, picked_from = [(first, each) for each in others], int(random.choice([1, 100]))
    for found in compared(held_out, pairs, 0.05, picked_from):
        low, high = found.adjusted_interval
        assert low <= found.difference <= high
        assert (found.verdict in ("better", "worse")) == (found.p_adjusted < 0.05)
        if found.verdict == "equivalent":
            assert -0.05 <= low <= high <= 0.05
        else:
            assert (low <= 0 <= high) == (found.verdict == "unclear")


def test_the_verdicts_allow_for_the_number_of_comparisons(digits):
    comparisons = digits["comparisons"]
    assert all(each["p"] <= each["p_adjusted"] for each in comparisons)
    against_best = comparisons[0]
    assert against_best["p"] < 0.05 < against_best["p_adjusted"]
    assert against_best["verdict"] == "unclear"
    assert against_best["interval"][1] < 0 < against_best["adjusted_interval"][1]


def test_the_second_opinion_allows_for_the_sweeps_comparisons_and_leaves_them_alone():
    both, alone = (
        run_quick(X, Y, scaling="column,row", sweep="1-2", baselines=each)._record.selection
        for each in (True, False)
    )
    assert both.comparisons[: len(alone.comparisons)] == alone.comparisons
    pairs = [(each.a, each.b) for each in both.comparisons]
    together = inference.compare(both.cv.held_out, pairs, both.negligible)
    assert both.rivals == together[len(alone.comparisons) :]
    assert both.rivals != inference.compare(both.cv.held_out, pairs[-len(both.rivals) :], 0.01)


def test_standard_errors_and_the_one_se_rule_follow_the_folds():
    data, folds = load_wine(return_X_y=True), RepeatedStratifiedKFold(n_repeats=3, random_state=0)
    result = run_quick(*data, scaling="column", criterion="one-se", sweep="2-9")
    scores = {
        k: cross_val_score(result.pipeline().set_params(pca__n_components=k), *data, cv=folds)
        for k in result.sweep["k"]
    }
    errors = {k: stats.sem(each) for k, each in scores.items()}
    widened = np.array(list(errors.values())) * np.sqrt(1 + 15 / 4)
    np.testing.assert_allclose(result.sweep["standard_error"], widened)
    floor = scores[result.best.k].mean() - errors[result.best.k]
    assert result.choice.k == min(k for k, each in scores.items() if each.mean() >= floor)
    assert result.choice.k < result.best.k


def test_one_test_set_has_the_binomial_error():
    sweep = run_quick(X[::2], Y[::2], test=(X[1::2], Y[1::2])).sweep
    expected = np.sqrt(sweep["accuracy"] * (1 - sweep["accuracy"]) / 75)
    np.testing.assert_allclose(sweep["standard_error"], expected, atol=1e-12)


@pytest.mark.parametrize(("margin", "expected"), [(0.0, 3), (0.01, 2), (0.1, 0)])
def test_fewest_components_within_the_margin_then_the_higher_score(margin, expected):
    ks, scores = np.array([1, 2, 2, 3, 4, 1]), np.array([[0.9, 0.94, 0.945, 0.95, 0.95, 1.0]])
    eligible = np.array([True] * 5 + [False])
    assert Chooser(ks, eligible, np.full(6, margin)).pick(1 - scores).tolist() == [expected]


def left_out(held_out, table, chooser, seed):
    """The loss of each draw's pick on the rows that the draw left out."""
    return bootstrap_choices(held_out, table, [chooser], seed, held_out.truth)[1][0]


def test_the_bootstrap_removes_the_luck_of_the_top_score():
    random, tops, corrected = np.random.default_rng(0), [], []
    chooser = Chooser(np.arange(1, 46), np.ones(45, bool), np.zeros(45))
    for seed in range(40):
        correct = random.random((45, 60)) < 0.5
        tops.append(correct.mean(axis=1).max())
        corrected.append(left_out(one_test_set(60), losses(correct), chooser, seed).mean())
    assert np.mean(tops) > 0.6
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_the_bootstrap_draws_whole_groups():
    correct, chooser = (
        np.arange(10).repeat(30)[None] < 5,
        Chooser(np.ones(1), np.ones(1, bool), np.zeros(1)),
    )
    spreads = [
        left_out(one_test_set(300, groups), losses(correct), chooser, 0).std()
        for groups in (None, np.arange(10).repeat(30))
    ]
    assert spreads[1] > 4 * spreads[0]


def test_the_interval_of_an_error_allows_for_the_tail_that_a_sample_lacks():
    """Log-normal errors have a known mean, and most small samples fall short of it."""
    random, held_out = np.random.default_rng(0), one_test_set(60, metric="rmse")
    chooser, truth = Chooser(np.ones(1), np.ones(1, bool), np.zeros(1)), np.exp(1.5**2 / 4)
    intervals = []
    for seed in range(150):
        squares = random.lognormal(0, 1.5, 60)
        redrawn = left_out(held_out, squares[None], chooser, seed)
        intervals.append(bias_corrected(held_out, squares, redrawn, was_picked=False)[1])
    low, high = np.transpose(intervals)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95
    assert np.median(high / low) < 3


def test_a_perfect_score_still_has_an_interval():
    choice = run_quick(X[:100], Y[:100], scaling="column", **QUICK).choice
    assert choice.accuracy == 1
    assert choice.interval[0] < 0.97


def test_balanced_accuracy_counts_a_class_that_most_folds_lack():
    noise = np.random.default_rng(0).normal(size=(202, 3))
    result = run_quick(noise, [0] * 200 + [1] * 2, metric="balanced", as_is=True, scaling="column")
    assert result.choice.accuracy == pytest.approx(0.5)
    assert result.choice.corrected_accuracy == pytest.approx(0.5)
    assert not result.to_dict()["evaluation"]["beats_guessing"]


def test_uneven_groups_pool_their_rows():
    groups = np.repeat(range(6), [100, 10, 10, 10, 10, 10])
    order = np.random.default_rng(0).permutation(150)
    result = run_quick(X[order], Y[order], group=groups, scaling="column", **QUICK)
    assert result.choice.accuracy == pytest.approx(np.trace(result.confusion) / 150)


def test_a_perfect_score_on_few_groups_has_a_wide_interval():
    result = run_quick(X[:100], Y[:100], group=np.arange(100) // 10, scaling="column", **QUICK)
    assert result.choice.interval == pytest.approx(inference.wilson(10, 10))


@pytest.mark.parametrize("b", [[1, 1, 1, 1, 1, 1], [0, 1, 1, 0, 1, 1]])
def test_folds_that_agree_exactly_give_no_certainty_on_few_rows(b):
    halves = np.arange(3), np.arange(3, 6)
    splits = [Split(*halves[::-1]), Split(*halves)]
    held_out = HeldOut.of(splits, np.zeros(6, int), None, METRICS["accuracy"])
    [found] = compared(held_out, [(np.zeros(6), losses(b))], 0.01)
    assert found.verdict == "unclear"


def test_guessing_means_the_largest_class_of_the_test_file():
    test = (X[45:100], Y[45:100])
    result = run_quick(X[:90], Y[:90], test=test, as_is=True, scaling="column")
    assert result.to_dict()["evaluation"]["guessing_accuracy"] == pytest.approx(50 / 55)


def test_three_folds_that_nearly_agree_claim_no_more_than_their_three_rows():
    splits = splits_of([np.repeat([0, 1, 2], [60, 59, 59])])
    held_out = HeldOut.of(splits, np.zeros(178, int), None, METRICS["accuracy"])
    worse = 1.0 * np.isin(np.arange(178), [0, 60, 119])
    [gap] = compared(held_out, [(np.zeros(178), worse)])
    assert gap.p >= stats.ttest_1samp(worse, 0).pvalue > 0.05
