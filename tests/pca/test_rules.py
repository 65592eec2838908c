"""The label-free rules, KMO and Bartlett's test, against R's figures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from support import DIGITS, QUICK, X, Y, cli, notes_of, one_line, reference, run_quick

import pcabench
from pcabench.pca.decomposition import decompose
from pcabench.pca.parallel import NullPlan, null_eigenvalues
from pcabench.pca.rules import apply_rule

TABLES = {
    "iris": X,
    "wine": load_wine().data,
    "digits": DIGITS[:, :64],
}


def unlabelled(table, **options):
    return run_quick(table, classify=False, **{"scaling": "column", **options})


@pytest.mark.parametrize("name", TABLES)
def test_every_rule_matches_r(name):
    expected = reference("criteria")[name]
    ours = unlabelled(TABLES[name], scaling="none,column").to_dict()
    column, none = ours["scalings"]["column"], ours["scalings"]["none"]
    np.testing.assert_allclose(column["eigenvalues"], expected["eigenvalues"], rtol=1e-8)
    np.testing.assert_allclose(
        none["eigenvalues"][:5], expected["unscaled"]["top5_eigenvalues"], rtol=1e-8
    )
    assert none["criteria"]["kaiser"] == expected["unscaled"]["kaiser"]
    for key, k in expected["k"].items():
        rule, _, threshold = key.partition("_")
        if threshold:
            assert unlabelled(TABLES[name], criterion=rule, threshold=threshold).choice.k == k, key
        else:
            assert abs(column["criteria"][rule] - k) <= (rule == "parallel"), key
    assert ours["adequacy"]["kmo"] == pytest.approx(expected["kmo"], rel=1e-8)
    assert ours["adequacy"]["bartlett"] == pytest.approx(expected["bartlett"], rel=1e-6, abs=0)


@pytest.mark.parametrize("unit", [1e-9, 1.0])
def test_mle_is_scikit_learns_answer_in_any_unit(unit):
    table = scale(load_breast_cancer().data[:, :20])
    expected = PCA("mle", svd_solver="full").fit(table).n_components_
    assert unlabelled(table * unit, scaling="none", criterion="mle").choice.k == expected


def test_all_of_the_variance_is_a_valid_threshold():
    assert (
        unlabelled(TABLES["wine"], scaling="none", criterion="variance", threshold="100%").choice.k
        == 13
    )


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (np.column_stack([X, X[:, 0] + X[:, 1]]), "singular"),
        (np.random.default_rng(0).normal(size=(20, 30)), "more rows than columns"),
    ],
)
def test_an_undefined_rule_gives_its_reason_and_no_number(table, reason):
    result = unlabelled(table, details=True)
    stored = result.to_dict()
    criteria = stored["scalings"]["column"]["criteria"]
    assert criteria["map"] is criteria["mle"] is stored["adequacy"]["kmo"] is None
    assert reason in one_line(str(result))
    with pytest.raises(pcabench.InputError, match=reason):
        unlabelled(table, criterion="mle")


def test_a_costly_rule_runs_only_when_asked_for():
    table = np.random.default_rng(0).normal(size=(300, 105))
    assert (
        "ask with --criterion mle"
        in unlabelled(table).to_dict()["scalings"]["column"]["undefined"]["mle"]
    )
    assert (
        unlabelled(table, criterion="mle").to_dict()["scalings"]["column"]["criteria"]["mle"] == 1
    )


def test_noise_has_no_structure_and_beats_nothing():
    noise = np.random.default_rng(1).normal(size=(150, 6))
    result = run_quick(noise, Y, scaling="column", criterion="parallel", **QUICK)
    assert result.to_dict()["scalings"]["column"]["criteria"]["parallel"] == 0
    assert result.choice.k == 1
    assert {"no-structure", "weak-correlation", "no-better-than-guessing"} <= notes_of(
        result
    ).keys()
    assert "guessing the largest class (33.3%)" in result.verdict


def test_one_dominant_unscaled_column_is_named():
    wine = load_wine(as_frame=True).data
    assert "'proline'" in notes_of(unlabelled(wine, scaling="none"))["dominant-column"]
    assert "dominant-column" not in notes_of(unlabelled(X, scaling="none"))


@pytest.mark.parametrize("method", ["shuffle", "wishart"])
def test_the_cheap_nulls_agree_with_plain_shuffles(method):
    random = np.random.default_rng(0)
    table = random.normal(size=(3000, 10)) * np.arange(1, 11) ** 0.1
    shuffled = [np.linalg.eigvalsh(np.cov(random.permuted(table, axis=0).T)) for _ in range(200)]
    ours = null_eigenvalues(
        decompose(table), table.copy, NullPlan(method, 100, True), 0, map, np.arange(10)
    )
    np.testing.assert_allclose(ours, np.quantile(shuffled, 0.95, axis=0)[::-1], rtol=0.012)


def test_a_student_sees_what_kaiser_costs_on_iris():
    verdict = cli("iris", "--criterion", "kaiser").stdout.split("\n\n")[0]
    assert "keeps 1 component" in verdict
    assert "3 components score 94.2%" in verdict
    more = cli("iris", "--criterion", "kaiser", "--details").stdout.split("\n\n")[1]
    assert "2 components would score 90.4%, and all 4 would score 94.0%" in more


def test_rules_outside_the_sweep_are_scored_but_are_no_candidates():
    full = run_quick(X, Y, scaling="column", **QUICK)
    narrow = run_quick(X, Y, scaling="column", sweep=2, **QUICK)
    assert narrow.sweep["k"].tolist() == [2]
    assert narrow.rules.iloc[3:].equals(full.rules.iloc[3:])


def test_a_rule_beyond_the_rank_of_a_fold_gets_no_accuracy():
    noise = np.random.default_rng(0).normal(size=(30, 100))
    rules = run_quick(noise, Y[:60:2], scaling="column", **QUICK).rules.set_index("criterion")
    assert rules.loc["variance", "k"] > 19
    assert np.isnan(rules.loc["variance", "accuracy"])


@given(st.integers(0, 2**32 - 1), st.integers(2, 14), st.integers(20, 200))
def test_minkas_rule_is_scikit_learns(seed, columns, rows):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(rows, 1 + seed % columns))
    table = factors @ random.normal(size=(factors.shape[1], columns))
    table += random.normal(size=table.shape)
    ours = apply_rule("mle", decompose(table), threshold=0, null=None, asked_for=True)
    assert ours == PCA("mle", svd_solver="full").fit(table).n_components_
