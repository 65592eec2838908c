import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from support import QUICK, X, Y, notes_of, reference

import pcabench
from pcabench.analysis import inference
from pcabench.analysis.scoring import HeldOut
from pcabench.analysis.selection import Chooser, redraw_choices
from pcabench.analysis.splits import Split

R = reference("criteria")["tests"]


def one_test_set(rows, groups=None):
    return HeldOut([Split(np.arange(1), np.arange(rows))], np.zeros(rows, int), groups, False)


def test_mcnemar_wilson_and_holm_match_r():
    for case in R["mcnemar_exact"]:
        assert inference.mcnemar_p(case["b"], case["c"]) == pytest.approx(case["p"])
    assert inference.mcnemar_p(0, 0) == 1
    for case in R["wilson_95"]:
        assert inference.wilson(case["x"], case["n"]) == pytest.approx(
            (case["lower"], case["upper"])
        )
    assert inference.holm(R["holm"]["p"]) == pytest.approx(R["holm"]["adjusted"])


def test_the_interval_on_one_test_set_covers_the_true_difference():
    random, held_out = np.random.default_rng(0), one_test_set(150)
    covered = []
    for _ in range(200):
        cell = random.choice(4, 150, p=[0.8, 0.08, 0.03, 0.09])
        low, high = inference.compare(held_out, cell < 2, cell % 2 == 0).interval
        covered.append(low <= 0.05 <= high)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_copies_within_a_group_add_no_evidence():
    a, b = np.array([1, 1, 1, 1, 0, 1], bool), np.array([0, 0, 1, 1, 1, 1], bool)
    grouped = one_test_set(300, np.arange(6).repeat(50))
    assert inference.compare(grouped, a.repeat(50), b.repeat(50)).p == pytest.approx(
        stats.ttest_rel(1 * a, 1 * b).pvalue
    )


def test_cross_validation_uses_the_corrected_t():
    result = pcabench.run(X, Y, scaling="column", components=2)
    row = result.comparisons.iloc[0]
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    a, b = (
        cross_val_score(result.pipeline().set_params(pca__n_components=k), X, Y, cv=folds)
        for k in (int(row.a_k), int(row.b_k))
    )
    error = np.sqrt((1 / 15 + 30 / 120) * np.var(a - b, ddof=1))
    assert row.p == pytest.approx(2 * stats.t.sf(abs(np.mean(a - b)) / error, 14))
    assert (row.low, row.high) == pytest.approx(stats.t.interval(0.95, 14, np.mean(a - b), error))


@pytest.mark.parametrize(
    ("value", "interval", "p", "verdict"),
    [
        (0.05, (0.01, 0.09), 0.01, "better"),
        (-0.005, (-0.009, -0.001), 0.01, "worse"),
        (0.0, (-0.009, 0.009), 0.9, "equivalent"),
        (0.0, (-0.009, 0.02), 0.9, "unclear"),
    ],
)
def test_verdicts(value, interval, p, verdict):
    assert inference.verdict(inference.Difference(value, interval, p), p, 0.01) == verdict


@pytest.mark.parametrize(("margin", "expected"), [(0.0, 3), (0.01, 2), (0.1, 0)])
def test_fewest_components_within_the_margin_then_the_higher_score(margin, expected):
    ks, scores = np.array([1, 2, 2, 3, 4, 1]), np.array([[0.9, 0.94, 0.945, 0.95, 0.95, 1.0]])
    eligible = np.array([True] * 5 + [False])
    assert Chooser(ks, eligible, np.full(6, margin)).pick(scores).tolist() == [expected]


def test_the_bootstrap_removes_the_luck_of_the_top_score():
    random, tops, corrected = np.random.default_rng(0), [], []
    chooser = Chooser(np.arange(1, 46), np.ones(45, bool), np.zeros(45))
    for seed in range(40):
        correct = random.random((45, 60)) < 0.5
        tops.append(correct.mean(axis=1).max())
        corrected.append(
            redraw_choices(one_test_set(60), correct, [chooser], seed)[0].scores.mean()
        )
    assert np.mean(tops) > 0.6
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_the_bootstrap_draws_whole_groups():
    correct, chooser = (
        np.arange(10).repeat(30)[None] < 5,
        Chooser(np.ones(1), np.ones(1, bool), np.zeros(1)),
    )
    spreads = [
        redraw_choices(one_test_set(300, groups), correct, [chooser], 0)[0].scores.std()
        for groups in (None, np.arange(10).repeat(30))
    ]
    assert spreads[1] > 4 * spreads[0]


def test_a_perfect_score_still_has_an_interval():
    choice = pcabench.run(X[:100], Y[:100], scaling="column", **QUICK).choice
    assert choice.accuracy == 1
    assert choice.interval[0] < 0.97


def test_a_ranking_that_depends_on_c_is_said():
    result = pcabench.run(
        X, Y, scaling="none,row", sweep=2, whiten=False, gamma=1, C="0.1,1000", **QUICK
    )
    tops = result.sweep.pivot(index="C", columns="scaling", values="accuracy")
    assert (tops["none"] > tops["row"]).tolist() == [True, False]
    assert "ranking-depends-on-C" in notes_of(result)
    assert "depends on C" in result.verdict


def test_balanced_accuracy_counts_a_class_that_most_folds_lack():
    noise = np.random.default_rng(0).normal(size=(202, 3))
    result = pcabench.run(noise, [0] * 200 + [1] * 2, metric="balanced", scaling="column")
    assert result.choice.accuracy == pytest.approx(0.5)
    assert result.choice.corrected_accuracy == pytest.approx(0.5)
    assert not result.to_dict()["evaluation"]["beats_guessing"]


def test_uneven_groups_pool_their_rows():
    groups = np.repeat(range(6), [100, 10, 10, 10, 10, 10])
    order = np.random.default_rng(0).permutation(150)
    result = pcabench.run(X[order], Y[order], group=groups, scaling="column", **QUICK)
    assert result.choice.accuracy == pytest.approx(np.trace(result.confusion) / 150)


def test_a_perfect_score_on_few_groups_has_a_wide_interval():
    result = pcabench.run(X[:100], Y[:100], group=np.arange(100) // 10, scaling="column", **QUICK)
    assert result.choice.interval == pytest.approx(inference.wilson(10, 10))


@pytest.mark.parametrize("b", [[1, 1, 1, 1, 1, 1], [0, 1, 1, 0, 1, 1]])
def test_folds_that_agree_exactly_give_no_certainty_on_few_rows(b):
    halves = np.arange(3), np.arange(3, 6)
    held_out = HeldOut([Split(*halves[::-1]), Split(*halves)], np.zeros(6, int), None, False)
    gap = inference.compare(held_out, np.ones(6, bool), np.array(b, bool))
    assert inference.verdict(gap, gap.p, 0.01) == "unclear"


def test_guessing_means_the_largest_class_of_the_test_file():
    test = (X[45:100], Y[45:100])
    result = pcabench.run(X[:90], Y[:90], test=test, scaling="column")
    assert result.to_dict()["evaluation"]["guessing_accuracy"] == pytest.approx(50 / 55)
