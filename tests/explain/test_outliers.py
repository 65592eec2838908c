import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from support import X, Y, notes_of, run_quick

from pcabench.explain.outliers import limit
from pcabench.pca.basis import Basis
from pcabench.pca.decomposition import decompose
from pcabench.steps.recipe import parse_recipe


def factors(rows, columns, seed):
    mixing = np.random.default_rng(99).normal(size=(3, columns))
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, 3)) @ mixing + random.normal(0, 0.3, (rows, columns))


def study(table, **options):
    return run_quick(table, **{"classify": False, "scaling": "none", "components": 3, **options})


def test_t2_and_q_follow_their_definitions():
    train, new = factors(50, 8, 0), factors(5, 8, 1)
    unscaled, _ = parse_recipe("none").fit_transform(train)
    pca, basis = PCA(3).fit(train), Basis(unscaled, decompose(train)).first(3)
    _, t2, q = basis.place(new)
    np.testing.assert_allclose(t2, (pca.transform(new) ** 2 / pca.explained_variance_).sum(axis=1))
    np.testing.assert_allclose(
        q, ((new - pca.inverse_transform(pca.transform(new))) ** 2).sum(axis=1)
    )
    assert [each.sum() for each in basis.contributions(new[:1])] == pytest.approx([t2[0], q[0]])


@pytest.mark.parametrize(("rows", "columns"), [(60, 400), (200, 8), (1500, 8)])
def test_few_clean_new_rows_are_flagged(rows, columns):
    flagged = [
        study(factors(rows, columns, seed)).model.transform(factors(500, columns, 50))["outlier"]
        for seed in range(4)
    ]
    assert 0 < np.mean(np.array(flagged, float)) <= 0.03


@pytest.mark.parametrize(("rows", "columns"), [(40, 200), (200, 8), (1500, 8)])
@pytest.mark.parametrize("scaling", ["none", "column"])
def test_a_wild_row_cannot_hide_and_is_named_with_its_column(rows, columns, scaling):
    table = pd.DataFrame(factors(rows, columns, 0)).add_prefix("x")
    table.loc[17, "x5"] = 1e4
    result = study(table.assign(name=[f"s{n}" for n in range(rows)]), scaling=scaling)
    outliers = result.to_dict()["outliers"]
    assert 18 in outliers["rows"]
    assert len(outliers["rows"]) <= 2 + 0.03 * rows
    assert "Worst: row 18, named 's17', is odd in column 'x5'" in notes_of(result)["outliers"]
    assert len(result.scores) == rows


def test_wild_values_do_not_widen_a_limit():
    clean = np.random.default_rng(0).chisquare(4, 300)
    assert limit(np.append(clean, [1e9, 1e6])) == pytest.approx(limit(clean), rel=0.005)
    assert 12 < limit(clean) < 18


def test_with_every_component_kept_q_flags_nothing():
    assert set(study(X, components=4).scores["q"]) == {0}


def test_a_test_file_of_outliers_is_a_warning():
    result = run_quick(X, Y, test=(X + np.array([0, 2, 0, 0]), Y), scaling="column", components=2)
    assert "other-scale" in notes_of(result)


def test_skewed_columns_raise_few_false_alarms():
    random = np.random.default_rng(0)
    flagged = [
        study(random.lognormal(size=(60, 10)), scaling="column", components=2).model.transform(
            random.lognormal(size=(300, 10))
        )["outlier"]
        for _ in range(20)
    ]
    assert np.mean(np.array(flagged, float)) <= 0.03


def test_a_change_in_a_column_that_was_constant_is_a_warning():
    model = study(np.column_stack([X, np.ones(150)]), scaling="column").model
    assert "column 5" in str(model.transform([[*X[0], 1.5]]).attrs["notes"])
    assert "column 5" not in str(model.transform([[*X[0], 1]]).attrs["notes"])
