"""Tables that stay sparse. The limits are lowered, so that small tables stand for large ones."""

import json
import runpy
import tracemalloc

import numpy as np
import pytest
import scipy
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize
from support import QUICK, cli, cli_json, draw_only, eigenvalues, notes_of, run_quick

import pcabench
from pcabench.models.base import Resources, Trial
from pcabench.models.linear import SparseRidge
from pcabench.pca.decomposition import decompose, decompose_sparse
from pcabench.schema import sampling
from pcabench.store import views
from pcabench.tables import limits

RECIPES = ["none", "column", "row", "l2", "row:1e4+log1p+top:150+column", "pareto"]
LDA = {"model": "lda", "baselines": False, "sweep": "1-4,8"}


def documents(rows=240, columns=400, seed=0):
    """Word counts, for four topics."""
    labels, random = np.arange(rows) % 4, np.random.default_rng(seed)
    rates = np.random.default_rng(9).lognormal(0, 1, (4, columns)) * 4 / np.arange(10, columns + 10)
    return scipy.sparse.csr_array(random.poisson(rates[labels]).astype(float)), labels


X, Y = documents()
NEW, NEW_Y = documents(60, seed=1)


@pytest.fixture
def kept_sparse(monkeypatch):
    monkeypatch.setattr(sampling, "_QUICK_WHEN_DENSE", 0)


@pytest.mark.parametrize("shape", [(900, 1500), (1500, 700)])
def test_the_first_eigenvalues_are_arpacks(shape):
    matrix = documents(*shape)[0]
    ours, theirs = decompose_sparse(matrix, 40), PCA(40, svd_solver="arpack").fit(matrix)
    np.testing.assert_allclose(ours.eigenvalues, theirs.explained_variance_, rtol=1e-5)
    np.testing.assert_allclose(ours.components[:3], theirs.components_[:3], atol=1e-5)
    assert ours.cumulative_variance()[-1] == pytest.approx(theirs.explained_variance_ratio_.sum())


@example(120, 108, 50, 5, False)
@example(48, 34, 16, 4, False)
@given(
    st.integers(2, 120), st.integers(1, 120), st.integers(1, 50), st.integers(1, 9), st.booleans()
)
def test_any_small_matrix_gives_the_dense_answer(rows, columns, count, distinct, is_identity):
    """Among them are matrices of low rank, and those with one eigenvalue many times over."""
    patterns = np.random.default_rng(rows).poisson(0.3, (distinct**2, columns))
    cells = np.eye(rows, columns) if is_identity else patterns[np.arange(rows) % len(patterns)]
    ours = decompose_sparse(scipy.sparse.csr_array(cells, dtype=float), count)
    expected = decompose(cells.astype(float)).eigenvalues[:count]
    np.testing.assert_allclose(ours.eigenvalues, expected, rtol=1e-4)
    np.testing.assert_allclose(ours.components @ ours.components.T, np.eye(ours.rank), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "stays"),
    [(LDA, True), ({"model": "pls"}, False), (LDA | {"criterion": "elbow"}, False)],
)
def test_a_middling_table_is_made_dense_only_for_what_needs_that(monkeypatch, options, stays):
    monkeypatch.setattr(sampling, "_SMALL_WHEN_DENSE", 1000)
    result = run_quick(X[:60], Y[:60], **options | QUICK | {"scaling": "none"})
    assert result.to_dict()["data"]["is_sparse"] == stays


@pytest.mark.parametrize("params", [{}, {"class_weight": "balanced"}, None])
def test_sparse_ridge_is_scikit_learns(params):
    model = SparseRidge("regress" if params is None else "classify")
    targets = np.sqrt(Y) if params is None else (Y == 0).astype(int)
    train, test = normalize(X), normalize(NEW)
    resources = Resources("auto", 0, response="labels" if params is None else "margins")
    [fit] = model.predict_grid(Trial(train, targets, test), [params or {}], resources)
    theirs = model.estimator(params or {}).set_params(tol=1e-9).fit(train, targets)
    np.testing.assert_allclose(
        fit.predictions, model.ask(theirs, test, resources.response), atol=1e-3
    )


def test_a_small_sparse_table_keeps_every_number_of_the_dense_one():
    few = X[:90, :120]
    results = [run_quick(each, Y[:90], **LDA, **QUICK).to_dict() for each in (few, few.toarray())]
    for each in results:
        del each["data"]
    assert results[0] == results[1]


@pytest.mark.parametrize("scaling", RECIPES)
def test_sparse_scores_and_distances_are_the_dense_ones(scaling, request):
    options = {"scaling": scaling, "components": 3, **LDA}
    full = run_quick(X.toarray(), Y, test=(NEW.toarray(), NEW_Y), **options)
    request.getfixturevalue("kept_sparse")
    ours = run_quick(X, Y, test=(NEW, NEW_Y), **options)
    np.testing.assert_allclose(
        eigenvalues(ours, scaling), eigenvalues(full, scaling)[:8], rtol=1e-5
    )
    for column in ("score", "mse", "test_mse", "cumulative_variance"):
        np.testing.assert_allclose(ours.sweep[column], full.sweep[column], rtol=1e-3)
    np.testing.assert_allclose(
        ours.correlations.iloc[:, :3], full.correlations.iloc[:, :3], atol=1e-3
    )
    expected = full.model.transform(NEW.toarray())[["PC1", "PC2", "PC3", "t2", "q"]]
    for model, rows in ((ours.model, NEW), (ours.model, NEW.toarray()), (full.model, NEW)):
        np.testing.assert_allclose(model.transform(rows)[expected.columns], expected, 1e-3, 1e-3)
    for result in (ours, run_quick(X, Y, test=(NEW, NEW_Y), **options)):
        predicted = result.pipeline().fit(X, Y).predict(NEW)
        assert predicted.tolist() == result.predictions["prediction"].astype(int).tolist()


def test_the_pipeline_of_a_small_sparse_table_takes_sparse_rows():
    result = run_quick(X, Y, scaling="column", test=(NEW, NEW_Y), **LDA)
    assert result.pipeline().fit(X, Y).score(NEW, NEW_Y) == result.choice.score


@pytest.mark.usefixtures("kept_sparse")
def test_memory_stays_far_below_that_of_the_dense_table():
    rows, columns = 3000, 20_000
    matrix = scipy.sparse.random_array((rows, columns), density=1e-3, rng=0, format="csr")
    tracemalloc.start()
    run_quick(matrix, np.arange(rows) % 2, **LDA | {"sweep": 2}, scaling="column", folds=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * columns / 5


@pytest.mark.usefixtures("kept_sparse")
class TestKeptSparse:
    def test_without_a_target_the_default_finds_the_topics_and_says_what_it_skipped(self):
        result = run_quick(X, scaling="l2", sweep="1-20")
        assert (result.choice.criterion, result.choice.k) == ("parallel", 3)
        assert "keeps 3 components, with" in result.verdict
        skipped = result.to_dict()["scalings"]["l2"]["undefined"]
        assert all("whole spectrum" in skipped[rule] for rule in ("elbow", "mle", "gavish-donoho"))
        assert "20 components that were computed" in skipped["variance"]
        with pytest.raises(pcabench.InputError, match="whole spectrum"):
            run_quick(X, scaling="l2", sweep=20, criterion="elbow")
        assert "sweep-capped" in notes_of(run_quick(X, scaling="l2", sweep=2))

    @pytest.mark.parametrize(
        ("criterion", "key"), [("held-out", "held_out"), ("neighbours", "recall")]
    )
    def test_the_scores_without_a_target_are_the_dense_ones(self, criterion, key):
        options = {"scaling": "l2", "criterion": criterion, "sweep": "1-6", "no_target": True}
        ours = run_quick(X, test=NEW, **options).to_dict()["scalings"]["l2"][key]
        full = run_quick(X.toarray(), test=NEW.toarray(), **options).to_dict()["scalings"]["l2"]
        assert ours == [pytest.approx(each, abs=0.005) for each in full[key][:6]]

    def test_the_second_opinion_is_a_linear_model_of_all_columns(self):
        result = run_quick(X, Y, test=(NEW, NEW_Y), scaling="column", sweep=1, auto=True)
        [rival] = result.baselines.to_dict("records")
        expected = RidgeClassifier().fit(normalize(X), Y).score(normalize(NEW), NEW_Y)
        assert (rival["k"], rival["score"]) == (None, pytest.approx(expected))
        assert "Another model without PCA, sparse ridge," in result.verdict
        assert set(result.candidates["model"]) == {"svc", "lda", "knn", "logistic"}
        assert result.candidates["k"].notna().all()

    def test_what_needs_a_dense_table_is_refused_by_name(self, monkeypatch):
        monkeypatch.setattr(limits, "MAX_CELLS", 20_000)
        for options, name in (({"scaling": "snv"}, "snv"), ({"model": "pls"}, "pls")):
            with pytest.raises(pcabench.InputError, match=f"{name} .*dense"):
                run_quick(X, Y, **{"sweep": 2} | options)
        with pytest.raises(
            pcabench.InputError, match=r"column would make .* with a column scaling"
        ):
            run_quick(X, Y, scaling="column+l2", sweep=2)
        result = run_quick(X, Y, scaling="top:50+snv", test=(NEW, NEW_Y), **LDA)
        assert result.pipeline().fit(X, Y).score(NEW, NEW_Y) == result.choice.score

    def test_gaps_copies_and_chosen_columns_are_handled_as_in_a_dense_table(self):
        matrix = scipy.sparse.vstack([X, X[:80]]).tolil()
        matrix[5, 7] = np.nan
        options = {"scaling": "l2", "ignore": "301-400", "exclude": 9, **LDA, **QUICK}
        for missing, rows, code in [("drop", 318, "missing-rows"), (None, 319, "imputed")]:
            result = run_quick(matrix, np.r_[Y, Y[:80]], missing=missing, **options)
            data = result.to_dict()["data"]
            assert (data["rows"], data["features"], data["is_sparse"]) == (rows, 300, True)
            assert {"duplicates", code, "sparse"} <= notes_of(result).keys()

    def test_imputing_fills_the_medians_and_keeps_the_table_sparse(self, monkeypatch):
        cells = X.toarray()
        cells[:, 0] += 3
        cells[[5, 6], [0, 300]] = np.nan
        options = {"scaling": "none", "missing": "impute", **LDA, "folds": 2, "repeats": 1}
        expected = eigenvalues(run_quick(cells, Y, **options), "none")[:8]
        monkeypatch.setattr(limits, "MAX_CELLS", 20_000)
        result = run_quick(matrix := scipy.sparse.csr_array(cells), Y, **options)
        np.testing.assert_allclose(eigenvalues(result, "none"), expected, rtol=1e-5)
        assert result.pipeline().fit(matrix, Y).score(matrix, Y) > 0.5

    def test_a_saved_model_does_not_take_its_own_rows_for_outliers(self):
        result = run_quick(X, scaling="column", components=8, sweep=8)
        assert result.model.transform(X)["outlier"].mean() < 0.03

    def test_every_sparse_format_gives_one_answer(self, tmp_path):
        X32 = scipy.sparse.csr_array((X.data, X.indices.astype("i4"), X.indptr.astype("i4")))
        dump_svmlight_file(X32, Y, str(tmp_path / "words.svm"))
        scipy.sparse.save_npz(tmp_path / "words.npz", X)
        scipy.io.mmwrite(tmp_path / "words.mtx", X)
        lines = ["@relation words", *(f"@attribute w{at} numeric" for at in range(400))]
        lines += ["@attribute topic {0,1,2,3}", "@data"]
        for row, label in zip(X.toarray(), Y, strict=True):
            pairs = [f"{at} {row[at]}" for at in np.flatnonzero(row)]
            lines.append("{" + ",".join([*pairs, f"400 {label}"] if label else pairs) + "}")
        (tmp_path / "words.arff").write_text("\n".join(lines))
        np.savetxt(labels := tmp_path / "labels.txt", Y, "%d")
        expected = run_quick(X, Y, scaling="l2", **LDA, **QUICK).sweep
        for kind in ("svm", "arff", "npz", "mtx"):
            more = {"labels": labels} if kind in ("npz", "mtx") else {}
            result = run_quick(tmp_path / f"words.{kind}", scaling="l2", **LDA, **QUICK, **more)
            assert "sparse" in notes_of(result)
            assert result.sweep["score"].tolist() == expected["score"].tolist()

    def test_the_folder_is_whole_and_result_json_says_what_it_lacks(self, tmp_path, monkeypatch):
        monkeypatch.setattr(views, "_MOST_CELLS", 800)
        draw_only(monkeypatch, "scree", "loadings")
        result = run_quick(X, Y, scaling="none,l2", components=8, **LDA, **QUICK, out=tmp_path)
        stored = json.loads((tmp_path / "result.json").read_text())
        assert stored["cut_short"] == ["scalings.components", "loadings", "scores"]
        assert len(stored["scalings"][result.choice.scaling]["components"]) == 2
        loaded = pcabench.load(tmp_path)
        assert (loaded.to_dict(), loaded.verdict) == (stored, result.verdict)
        assert "scalings.components" in notes_of(loaded)["cut-short"]
        assert "Kaiser (keeps 8 or more)" in (tmp_path / "figures/scree.svg").read_text()
        whole = (tmp_path / "loadings.csv").read_text()
        monkeypatch.setattr("pcabench.store.save.draw_figures", lambda *_: [])
        assert cli("report", tmp_path, "--out", tmp_path, "--loadings").exit_code == 0
        assert (tmp_path / "loadings.csv").read_text() == whole
        assert whole.partition("\n")[0].endswith("PC8")

        expected = result.model.predict(NEW)["prediction"].tolist()
        assert loaded.model.predict(NEW)["prediction"].tolist() == expected
        pipeline = runpy.run_path(tmp_path / "pipeline.py")["pipeline"]
        assert np.mean(pipeline.fit(X, Y).predict(NEW).astype(str) == expected) > 0.98
        assert cli_json("run", tmp_path / "experiment.toml")["choice"] == stored["choice"]

    def test_pcacv_and_a_rotation_take_sparse_rows(self):
        fitted = pcabench.PCACV(scaling="l2", components=3, sweep=3, rotate="varimax").fit(X)
        expected = clone(fitted).fit(X.toarray()).transform(NEW.toarray())
        np.testing.assert_allclose(fitted.transform(NEW), expected, atol=1e-4)
        pipeline = fitted.result_.pipeline().fit(X)
        np.testing.assert_allclose(pipeline.transform(NEW), expected, atol=1e-4)
