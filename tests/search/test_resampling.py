import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold
from support import run_quick

from pcabench.search.resampling import assign_folds, assign_group_folds, sample_rows, splits_of


@pytest.mark.filterwarnings("ignore:The least populated class")
@given(st.integers(0, 2**31 - 1), st.integers(2, 7), st.integers(1, 3), st.booleans())
def test_the_folds_are_scikit_learns(seed, folds, repeats, stratified):
    random = np.random.default_rng(seed)
    labels = random.choice(5, random.integers(40, 90), p=[0.02, 0.5, 0, 0.3, 0.18])
    kind = RepeatedStratifiedKFold if stratified else RepeatedKFold
    expected = kind(n_splits=folds, n_repeats=repeats, random_state=seed).split(labels, labels)
    ours = splits_of(
        assign_folds(len(labels), labels if stratified else None, folds, repeats, seed)
    )
    assert [(each.train.tolist(), each.test.tolist()) for each in ours] == [
        (train.tolist(), test.tolist()) for train, test in expected
    ]


@pytest.mark.parametrize("stratified", [True, False])
def test_groups_stay_together_and_repeats_of_equal_groups_differ(stratified):
    groups = np.arange(30).repeat(4)
    assignments = assign_group_folds(groups, groups % 2 if stratified else None, 5, 3, seed=0)
    assert len({tuple(each) for each in assignments}) == 3
    assert all(np.ptp(each.reshape(30, 4), axis=1).max() == 0 for each in assignments)


def test_grouped_repeats_that_hardly_differ_count_once():
    groups = np.repeat(np.arange(20), np.arange(2, 22))
    table = np.random.default_rng(0).normal(size=(len(groups), 3))
    result = run_quick(table, groups % 2, group=groups, scaling="column")
    assert result.to_dict()["evaluation"]["splits"] == 5
    assert result.to_dict()["experiment"]["repeats"] == 1


def test_the_training_sample_is_stratified_seeded_and_keeps_rare_classes():
    labels = np.repeat([0, 1, 2], [900, 99, 1])
    rows = sample_rows(np.arange(1000), labels, 100, seed=0)
    assert np.bincount(labels[rows]).tolist() == [88, 11, 1]
    assert len(set(rows)) == 100
    assert rows.tolist() == sample_rows(np.arange(1000), labels, 100, seed=0).tolist()
    assert rows.tolist() != sample_rows(np.arange(1000), labels, 100, seed=1).tolist()
