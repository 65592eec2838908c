"""Every registered step, against its scikit-learn equivalent and its definition."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from sklearn.base import clone
from sklearn.decomposition import PCA
from support import QUICK, X, Y, run_quick, spectra

import pcabench
from pcabench.steps import STEPS
from pcabench.steps.recipe import parse_recipe, parse_recipes

# An odd 7 suits every kind of argument.
SPELLINGS = [name + (":7" if kind.argument_name else "") for name, kind in STEPS.items()] + ["row"]
TRAIN, TEST = spectra(30, 20)[0], spectra(9, 20, seed=1)[0]


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), columns=st.integers(7, 30), unit=st.sampled_from([1e-4, 1, 1e6]))
def test_a_step_equals_its_sklearn_spec_on_new_rows(spelling, seed, columns, unit):
    train, test = np.split(unit * spectra(25, columns, seed)[0], [18])
    fitted, scaled = parse_recipe(spelling).fit_transform(train)
    plain = pickle.loads(
        pickle.dumps(clone(fitted.recipe.steps[0].sklearn_spec().build()).fit(train))
    )
    for ours, rows in ((scaled, train), (fitted.transform(test), test)):
        np.testing.assert_allclose(ours, plain.transform(rows), atol=1e-9 * np.abs(ours).max())


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_step_treats_rows_apart_keeps_its_input_and_has_plain_state(spelling):
    train, test = TRAIN.copy(), TEST.copy()
    train[:, 3], train[5] = 2.0, 2.0
    train.flags.writeable = test.flags.writeable = False
    fitted, scaled = parse_recipe(spelling).fit_transform(train)
    assert np.isfinite(scaled).all()
    np.testing.assert_allclose(fitted.transform(test[4:5]), fitted.transform(test)[4:5], atol=1e-12)
    assert all(each.dtype.kind in "if" for each in fitted.states[0].values())
    assert fitted.widened(scaled).shape == train.shape
    assert "{" not in fitted.recipe.words


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_step_runs_without_a_target(spelling):
    result = run_quick(TRAIN, classify=False, scaling=spelling, components=2)
    plain = parse_recipe(spelling).steps[0].sklearn_spec().build()
    expected = PCA(2).fit(plain.fit_transform(TRAIN)).explained_variance_
    np.testing.assert_allclose(result.spectrum["eigenvalue"][:2], expected, rtol=1e-7)
    assert result.loadings.shape[0] == 20


def scatter_corrected(row):
    slope, intercept = np.polyfit(TRAIN.mean(axis=0), row, 1)
    return (row - intercept) / slope


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("pareto", (TEST - TRAIN.mean(axis=0)) / TRAIN.std(axis=0, ddof=1) ** 0.5),
        ("row:1e+6+log1p", np.log1p(1e6 * TEST / TEST.sum(axis=1, keepdims=True))),
        ("top:3", TEST[:, np.sort(np.argsort(TRAIN.var(axis=0))[-3:])]),
        ("msc", list(map(scatter_corrected, TEST))),
        ("smooth", savgol_filter(TEST, 11, 2)),
        ("log + deriv1:3", savgol_filter(np.log(TEST), 3, 2, deriv=1)),
        ("none+deriv2:19", savgol_filter(TEST, 19, 2, deriv=2)),
    ],
)
def test_chains_follow_their_definitions(spelling, expected):
    fitted, _ = parse_recipe(spelling).fit_transform(TRAIN)
    np.testing.assert_allclose(fitted.transform(TEST), expected, atol=1e-10)


def test_the_shorthand_expands_and_one_chain_counts_once():
    names = list(parse_recipes(["spectra", "deriv2:11", "row", "row:1"]))
    assert names == ["none", "snv", "msc", "snv+deriv1", "deriv2", "row"]


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("log", r"log cannot apply \(the data, data row 8, column 'column 3'\).*Use log1p"),
        ("top:2+log", "data row 8, column 'column 3'"),
        ("column+log1p", "above -1.*first in the chain"),
        ("deriv1", "window of 11 is wider than the 4 columns. Give deriv1:3"),
        ("smooth:4", "odd window"),
        ("top", "top:500"),
        ("top:9", "Give top:4"),
        ("column+msc", "before any centring"),
        ("snv:3", "takes no argument"),
        ("row:0", "needs a number"),
        ("spectra+log", "is a list"),
        ("snv+", "expected none"),
        ("paretto", "Did you mean 'pareto'"),
    ],
)
def test_a_step_that_cannot_apply_is_refused_with_the_way_out(spelling, message):
    table = X.copy()
    table[7, 2] = 0
    with pytest.raises(pcabench.InputError, match=message):
        run_quick(table, Y, scaling=spelling, **QUICK)


def test_a_test_row_that_a_step_cannot_take_is_named():
    with pytest.raises(pcabench.InputError, match="the test data, data row 1"):
        run_quick(X, Y, test=(X - 5, Y), scaling="log")
