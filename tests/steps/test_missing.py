"""Without a target, missing cells keep their rows and do not shrink the components."""

import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from support import eigenvalues, run_quick, survey

import pcabench
from pcabench.steps.missing import conditional_means

PCS = ["PC1", "PC2"]


def blanked(table, share=0.2, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_a_fifth_of_the_cells_blank_moves_the_first_eigenvalue_by_under_5_percent(load):
    table = load(as_frame=True).data
    whole, holed = (run_quick(x, no_target=True, scaling="column") for x in (table, blanked(table)))
    assert eigenvalues(holed)[0] == pytest.approx(eigenvalues(whole)[0], rel=0.05)
    assert len(holed.scores) >= len(table) - 1
    assert abs(holed.scores["PC1"].corr(whole.scores["PC1"][holed.scores.index])) > 0.97
    assert "EM algorithm" in holed.to_dict()["methods"]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(2, 7), st.floats(0.1, 0.7))
def test_a_cell_is_filled_by_regression_on_the_known_ones(seed, columns, share):
    random = np.random.default_rng(seed)
    rows = random.normal(5, 1, (40, columns)) + random.normal(size=(40, 1))
    mean, covariance = rows.mean(axis=0), np.cov(rows.T)
    holed = blanked(pd.DataFrame(rows[:8]), share, seed).to_numpy()
    for row, filled in zip(holed, conditional_means(holed, mean, covariance)[0], strict=True):
        known = ~np.isnan(row)
        slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[known])
        np.testing.assert_allclose(filled, mean + (row - mean)[known] @ slopes, atol=0.03)
        assert filled[known].tolist() == row[known].tolist()


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(
    ("share", "options"),
    [
        (0.15, {"scaling": "column"}),
        (0.15, {"scaling": "none"}),
        (0.15, {"scaling": "column", "rotate": "oblimin"}),
        (0.15, {"categories": "encode"}),
        (0, {"scaling": "column"}),
    ],
    ids=str,
)
def test_every_way_to_score_a_row_uses_the_cells_that_it_has(share, options, saved, tmp_path):
    whole, out = survey(100).iloc[:, :8], tmp_path / "out"
    whole = whole.assign(site=["a", "b"] * 50) if "categories" in options else whole
    table, new = blanked(whole, share), blanked(whole, seed=1)
    result = run_quick(saved(table), no_target=True, components=2, out=out, **options)
    scores, model = pd.read_csv(out / "scores.csv")[PCS], pcabench.load_model(out / "model.npz")
    np.testing.assert_allclose(model.transform(table)[PCS], scores, atol=1e-9)
    placed = model.transform(new)
    pd.testing.assert_frame_equal(placed, result.model.transform(new))
    assert "from their other cells" in str(placed.attrs["notes"])
    assert placed["PC1"].corr(model.transform(whole)["PC1"]) > 0.95
    script = runpy.run_path(out / "pipeline.py")
    pipeline, names = script["pipeline"], script["FEATURES"]
    np.testing.assert_allclose(pipeline.fit_transform(table[names]), scores, atol=1e-6)
    if share:
        np.testing.assert_allclose(pipeline.transform(new[names]), placed[PCS], atol=1e-6)
    assert ("and this with medians" in script["__doc__"]) == (not share)


@pytest.mark.parametrize(
    ("rows", "options"),
    [(20, {"no_target": True}), (90, {"no_target": True, "scaling": "row"}), (90, {"target": 1})],
)
def test_medians_fill_a_wide_table_a_row_scaling_and_a_prediction(rows, options):
    result = run_quick(blanked(survey(rows) + 0.5, 0.05), **{"scaling": "column"} | options)
    assert "median" in result.to_dict()["methods"]
    assert "impute" in result.pipeline().named_steps


def test_a_constant_an_empty_and_a_repeated_column_do_no_harm():
    table = survey(100).assign(same=3, none=np.nan, twin=lambda x: x["calm1"])
    whole, holed = (run_quick(x, no_target=True, as_is=True) for x in (table, blanked(table, 0.1)))
    assert eigenvalues(holed)[:3] == pytest.approx(eigenvalues(whole)[:3], rel=0.07)
