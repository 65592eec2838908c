import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import X

from pcabench.pca.decomposition import decompose, singular_axes
from pcabench.steps.recipe import parse_recipe

SCALINGS = ["none", "column", "row", "l2", "snv"]
seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(4, 40), st.integers(3, 30))


def spectrum(table, scaling):
    recipe, scaled = parse_recipe(scaling).fit_transform(table)
    return decompose(scaled, recipe.removed_offsets)


@given(seeds, shapes, st.sampled_from(SCALINGS))
def test_row_and_column_order_leave_the_spectrum_alone(seed, shape, scaling):
    random = np.random.default_rng(seed)
    table = random.normal(3, 1, shape)
    plain, shuffled = spectrum(table, scaling), spectrum(random.permutation(table), scaling)
    reordered = spectrum(random.permutation(table, axis=1), scaling)
    np.testing.assert_allclose(shuffled.components, plain.components, atol=1e-6)
    for other in (shuffled, reordered):
        np.testing.assert_allclose(other.eigenvalues, plain.eigenvalues, rtol=1e-7)


@given(seeds, shapes, st.sampled_from(SCALINGS))
def test_units_change_the_spectrum_only_as_they_should(seed, shape, scaling):
    random = np.random.default_rng(seed)
    table = random.normal(3, 1, shape)
    unit_shape = {"none": (), "column": shape[1]}.get(scaling, (shape[0], 1))
    units = 10.0 ** random.uniform(-12, 12, unit_shape)
    expected = spectrum(table, scaling).eigenvalues * (units**2 if scaling == "none" else 1)
    np.testing.assert_allclose(spectrum(table * units, scaling).eigenvalues, expected, rtol=1e-7)


@given(seeds, shapes)
def test_column_scaling_gives_the_correlation_matrix(seed, shape):
    table = np.random.default_rng(seed).normal(size=shape)
    pca = spectrum(table, "column")
    rebuilt = pca.components.T * pca.eigenvalues @ pca.components
    np.testing.assert_allclose(rebuilt, np.corrcoef(table.T), atol=1e-10)


@given(seeds, shapes, st.sampled_from([0, 3, 7, 11]))
def test_singular_axes_are_those_of_an_svd_however_graded(seed, shape, decades):
    random, side = np.random.default_rng(seed), min(shape)
    left, right = (np.linalg.qr(random.normal(size=(each, side)))[0] for each in shape)
    matrix = left * (np.logspace(0, -decades, side) * np.linspace(2, 1, side)) @ right.T
    values, axes = singular_axes(matrix)
    _, expected, expected_axes = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-14)
    np.testing.assert_allclose(np.abs(np.vecdot(axes, expected_axes)), 1, atol=1e-5)


@given(seeds, shapes, st.integers(1, 3), st.sampled_from([0, 2, 5]))
def test_the_rank_is_found(seed, shape, rank, decades):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(shape[0], rank)) * np.logspace(0, -decades, rank)
    assert decompose(factors @ random.normal(size=(rank, shape[1])) + 3).rank == rank


def test_tied_loadings_keep_their_signs_when_rows_are_shuffled():
    expected = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    for seed in range(10):
        table = np.random.default_rng(seed).permutation(X[:, 2:])
        np.testing.assert_allclose(spectrum(table, "column").components, expected)


@given(seeds, st.integers(2, 12), st.sampled_from([0, 2, 5, 9]))
def test_standardising_a_decomposition_gives_the_correlation_matrix(seed, columns, decades):
    random = np.random.default_rng(seed)
    table = random.normal(size=(60, columns)) + random.normal(size=(60, 1))
    derived = decompose(table * np.logspace(0, decades, columns)).standardised()
    assert (derived is None) == (decades == 9)
    if derived:
        rebuilt = derived.components.T * derived.eigenvalues @ derived.components
        np.testing.assert_allclose(rebuilt, np.corrcoef(table.T), atol=1e-8)


@given(seeds, st.integers(1, 7), st.sampled_from([0, 2, 6]))
def test_residuals_keep_their_digits_however_small(seed, k, decades):
    random = np.random.default_rng(seed)
    table = random.normal(size=(40, 8)) * np.logspace(0, -decades, 8) @ random.normal(size=(8, 8))
    pca, centred = decompose(table), table - table.mean(axis=0)
    expected = np.square(centred @ np.linalg.svd(centred)[2][k:].T).sum(axis=1)
    found = pca.residuals(table, pca.project(table, k))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6 * expected.mean())
