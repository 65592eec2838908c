"""Inputs on which PCA code commonly goes wrong."""

import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import load_wine
from support import IRIS, IRIS_EIGENVALUES, QUICK, X, Y, eigenvalues, notes_of, run_quick

import pcabench
from pcabench.pca.decomposition import decompose
from pcabench.steps.recipe import parse_recipe


def study(table, labels=Y, **options):
    return run_quick(table, labels, **{"scaling": "column", **QUICK, **options})


def test_a_huge_offset_changes_nothing():
    shifted, plain = (study(table, scaling="none,column") for table in (X + 1e8, X))
    for scaling in ("none", "column"):
        np.testing.assert_allclose(
            eigenvalues(shifted, scaling), eigenvalues(plain, scaling), rtol=1e-6
        )
    assert shifted.sweep["accuracy"].equals(plain.sweep["accuracy"])


@pytest.mark.parametrize("units", [1e-12, [1e9, 1, 1, 1]])
def test_units_change_nothing_under_column_scaling(units):
    result = study(X * units)
    np.testing.assert_allclose(eigenvalues(result), IRIS_EIGENVALUES, atol=1e-8)
    assert result.sweep["accuracy"].equals(study(X).sweep["accuracy"])


def test_one_huge_column_does_not_hide_the_others_unscaled():
    assert len(eigenvalues(study(X * [1e9, 1, 1, 1], scaling="none"), "none")) == 4


@pytest.mark.parametrize(
    ("table", "scaling", "rank"),
    [
        (np.column_stack([X, X[:, 0] + X[:, 1]]), "column", 4),
        (np.column_stack([X, X[:, 0] + X[:, 1]]) + 1e8, "none", 4),
        (np.column_stack([X, X[:, 0] + X[:, 1]]) + 1e8, "column", 4),
        (X, "row", 3),
        (X + 1e8, "snv", 3),
    ],
)
def test_k_stops_at_the_rank(table, scaling, rank):
    result = study(table, scaling=scaling, sweep="1-999999999")
    assert result.sweep["k"].max() == rank
    assert result.sweep["accuracy"].iloc[-1] > 0.8
    assert f"k stops at {rank}" in notes_of(result)["sweep-capped"]


def test_with_fewer_rows_than_columns_k_stops_at_the_rank_of_a_fold():
    result = study(np.random.default_rng(0).normal(size=(30, 50)), Y[::5])
    assert len(eigenvalues(result)) == 29
    assert result.sweep["k"].max() == 19


@pytest.mark.parametrize("column", [np.eye(150)[7], np.where(np.arange(150) % 2, 0.3, 0.1 + 0.2)])
def test_a_nearly_constant_column_gives_no_huge_scores(column):
    result = study(np.column_stack([X, column]))
    assert result.sweep["k"].max() == 4
    assert result.sweep["test_mse"].max() < 1
    assert result.best.accuracy > 0.9


def test_wide_noise_gives_identical_output_twice():
    noise = np.random.default_rng(0).normal(size=(100, 600))
    first, second = (study(noise, Y[:100], sweep="1-5", jobs=jobs) for jobs in (1, 3))
    assert first.to_dict() == second.to_dict()


def test_row_scaling_keeps_signs_and_zero_rows():
    rows = np.array([[1.0, -1, 0], [0, 0, 0], [-1, -3, 0]])
    assert parse_recipe("row").fit_transform(rows)[1].tolist() == [
        [0.5, -0.5, 0],
        [0, 0, 0],
        [-0.25, -0.75, 0],
    ]
    result = study(np.vstack([X[:, :3], rows]), np.append(Y, Y[:3]), scaling="row,l2,snv")
    assert np.isfinite(result.sweep[["accuracy", "mse", "test_mse"]]).all(axis=None)


@pytest.mark.parametrize("size", [1, 2])
def test_a_tiny_class_is_kept_and_named(size):
    result = study(X, np.append(Y[:-size], ["rare"] * size))
    assert result.to_dict()["data"]["classes"] == 4
    assert "'rare'" in notes_of(result)["small-classes"]


def test_a_training_fold_of_one_class_is_refused_by_name():
    with pytest.raises(pcabench.InputError, match=r"one class only.*'Iris-versicolor'"):
        study(X[:51], Y[:51])


def test_fractional_labels_are_classes_and_1_is_1_point_0():
    labels = np.repeat(["0.5", "1", "1.0", "1.5"], [50, 25, 25, 50])
    assert study(X, labels).to_dict()["data"]["class_names"] == ["0.5", "1", "1.5"]


def test_nearly_distinct_labels_are_refused():
    with pytest.raises(pcabench.InputError, match="not a class label"):
        study(X, np.arange(150) * 0.37, task="classify")


def test_a_fit_that_did_not_converge_is_marked_and_never_chosen():
    wine, labels = load_wine(return_X_y=True)
    options = {"kernel": "linear", "whiten": False, "sweep": 3}
    result = study(wine * 1000, labels, scaling="none,column", **options)
    assert result.sweep["converged"].tolist() == [False, True]
    assert result.choice.scaling == result.best.scaling == "column"
    assert "! did not converge" in str(result)
    assert "--scaling column" not in notes_of(result)["not-converged"]
    with pytest.raises(pcabench.InputError, match=r"did not converge.*--whiten, --scaling column"):
        study(wine * 1e30, labels, scaling="none", **options)
    with pytest.raises(pcabench.InputError, match=r"Try --whiten, --kernel rbf or a lower --C\."):
        study(wine, np.arange(178) % 2, C=1e12, **options)


def test_a_row_counter_is_left_out():
    result = study(np.column_stack([np.arange(1, 151), X]))
    np.testing.assert_allclose(eigenvalues(result), IRIS_EIGENVALUES, atol=1e-8)
    assert "left-out-columns" in notes_of(result)


def test_replicates_score_at_chance_under_group():
    random = np.random.default_rng(0)
    table, labels = random.normal(size=(80, 20)).repeat(3, axis=0), (np.arange(80) % 2).repeat(3)
    leaky, grouped = (
        study(table, labels, sweep=20, folds=5, **each)
        for each in ({"as_is": True}, {"group": np.arange(80).repeat(3)})
    )
    assert leaky.choice.accuracy > 0.85
    assert "--group" in notes_of(leaky)["duplicates"]
    assert grouped.choice.accuracy < 0.62
    assert "duplicates" not in notes_of(grouped)


def test_a_wide_table_never_builds_a_columns_by_columns_matrix():
    table = np.random.default_rng(0).normal(size=(30, 8000))
    tracemalloc.start()
    try:
        study(table, Y[::5], sweep=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 8000**2 / 5


def test_the_covariance_shortcut_agrees_with_an_svd():
    random = np.random.default_rng(0)
    table = random.normal(size=(12_000, 300)) * random.uniform(1, 50, 300) + 1e6
    for data, rank in ((table, 300), (np.column_stack([table, table[:, :2].sum(axis=1)]), 300)):
        exact = np.linalg.svd(data - data.mean(axis=0), compute_uv=False)[:rank] ** 2 / 11_999
        np.testing.assert_allclose(decompose(data).eigenvalues, exact, rtol=1e-8)


def test_a_single_feature_skips_the_scalings_that_flatten_it():
    result = run_quick(IRIS, features="pl", **QUICK)
    assert set(result.sweep["scaling"]) == {"none", "column"}
    assert "scaling-skipped" in notes_of(result)
