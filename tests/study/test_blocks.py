"""Tables in blocks. The limits are lowered, so that a small file stands for one past them."""

import io
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from support import cli, cli_json, eigenvalues, notes_of, run_quick

import pcabench
from pcabench.predict import new_rows
from pcabench.schema import sampling
from pcabench.tables import blocks, limits

pytestmark = pytest.mark.usefixtures("few_trees")
ROWS, RANDOM = 6000, np.random.default_rng(0)
KINDS = np.repeat(["ash", "elm", "oak"], ROWS // 3)
X = RANDOM.normal(size=(ROWS, 3)) @ RANDOM.normal(size=(3, 6)) + RANDOM.normal(size=(ROWS, 6)) + 50
X[:, 0] += 3 * (KINDS == "elm") + 6 * (KINDS == "oak")
TABLE = pd.DataFrame(X, columns=list("abcdef")).assign(kind=KINDS, n=np.arange(ROWS))
QUICK = {"scaling": "column", "model": "lda", "baselines": False, "components": 3, "folds": 2}


def correlation_eigenvalues(rows):
    return np.linalg.eigvalsh(np.corrcoef(rows.T))[::-1]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 20_000)
    monkeypatch.setattr(sampling, "DEFAULT_ROWS", 500)
    monkeypatch.setattr(blocks, "_BLOCKS_PER_PART", 2)
    for module in (blocks, new_rows):
        monkeypatch.setattr(module, "CELLS_PER_BLOCK", 1000)


@pytest.fixture
def npy(tmp_path):
    np.save(path := tmp_path / "rows.npy", X)
    return path


@pytest.fixture
def parquet(tmp_path):
    TABLE.to_parquet(path := tmp_path / "rows.parquet", row_group_size=2500)
    return path


@pytest.fixture
def model(parquet, tmp_path, no_figures):
    run_quick(parquet, **QUICK, out=tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("layout", ["npy", "fortran", "file", "vectors", "folder"])
def test_the_sample_spans_the_file_and_the_pca_is_that_of_all_rows(layout, tmp_path):
    path = tmp_path / ("rows.npy" if layout in ("npy", "fortran") else "rows")
    {
        "npy": lambda: np.save(path, X + 1e8),
        "fortran": lambda: np.save(path, np.asfortranarray(X).astype(">f8")),
        "file": lambda: TABLE.to_parquet(path, row_group_size=2500),
        "vectors": lambda: pd.DataFrame({"v": list(X)}).to_parquet(path),
        "folder": lambda: TABLE.to_parquet(path, partition_cols=["kind"]),
    }[layout]()
    result = run_quick(path, no_target=True, scaling="column", components=2)
    np.testing.assert_allclose(eigenvalues(result), correlation_eigenvalues(X), rtol=1e-7)
    assert np.histogram(result.scores["row"], 3, (0, ROWS))[0].min() > 130
    assert "500 of the 6,000 rows" in notes_of(result)["sampled"]
    assert result.to_dict()["data"]["all_rows"] == ROWS
    assert "all 6,000 observations" in result.to_dict()["methods"]
    expected = PCA(2).fit_transform((X - X.mean(axis=0)) / X.std(axis=0, ddof=1))
    found = result.model.transform(path)
    np.testing.assert_allclose(found[["PC1", "PC2"]], expected, atol=1e-6)
    np.testing.assert_allclose(
        result.scores["PC1"], expected[result.scores["row"] - 1, 0], atol=1e-6
    )


def test_the_seed_picks_the_sample_whatever_the_format_or_the_threads(npy, saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 10**9)
    options = {"no_target": True, "scaling": "none,l2", "max_rows": 2500}
    first = run_quick(npy, **options)
    assert run_quick(npy, jobs=3, **options).to_dict() == first.to_dict()
    assert run_quick(npy, seed=1, **options).scores["row"].tolist() != first.scores["row"].tolist()
    in_memory = run_quick(X, **options)
    pd.testing.assert_frame_equal(in_memory.scores, first.scores, rtol=1e-6)
    np.testing.assert_allclose(eigenvalues(first, "none"), PCA().fit(X).explained_variance_)
    of_the_sample = PCA().fit(normalize(X[first.scores["row"] - 1])).explained_variance_
    np.testing.assert_allclose(eigenvalues(first, "l2"), of_the_sample, rtol=1e-6)


def test_a_step_that_learned_from_the_sample_is_named(npy):
    result = run_quick(npy, scaling="top:4+column", components=2)
    kept = np.flatnonzero(result.loadings["PC1"])
    np.testing.assert_allclose(
        eigenvalues(result, "top:4+column"), correlation_eigenvalues(X[:, kept])
    )
    assert "what top learned" in notes_of(result)["sampled"]


def test_filters_and_gaps_hold_in_the_pass_too(tmp_path):
    table = TABLE.copy()
    table.loc[::7, "b"], table.loc[1, "a"] = np.nan, 1e6
    table.to_parquet(path := tmp_path / "rows.parquet")
    result = run_quick(path, where="kind!=elm", exclude="#2", missing="drop", **QUICK)
    used = table.drop(1).query("kind != 'elm'").dropna()
    np.testing.assert_allclose(
        eigenvalues(result), correlation_eigenvalues(used.to_numpy()[:, :6].astype(float))
    )
    assert result.to_dict()["data"]["all_rows"] == len(used)
    with pytest.raises(pcabench.InputError, match="number, such as #7"):
        run_quick(path, exclude=2, **QUICK)


def test_a_folder_reruns_from_itself_and_a_filter_speaks_of_the_sample(tmp_path, no_figures):
    TABLE.to_parquet(path := tmp_path / "rows", partition_cols=["kind"])
    result = run_quick(path, where="kind!=elm", **QUICK, out=tmp_path / "out")
    assert pcabench.run(tmp_path / "out/experiment.toml").spectrum.equals(result.spectrum)
    assert result.to_dict()["data"]["rows"] == 500
    assert "sampled rows" in notes_of(result)["filtered-rows"]
    with pytest.raises(pcabench.InputError, match="never holds 'yew' in the sample"):
        run_quick(path, where="kind=yew", **QUICK)


@pytest.mark.parametrize(("where", "keeps"), [("gene=AA", True), ("gene!=AA", False)])
def test_letter_case_tells_the_values_of_a_filter_apart_in_blocks_too(tmp_path, where, keeps):
    # The later blocks have no AA at all.
    genes = np.resize(["AA", "Aa", "aa"], ROWS)
    genes[ROWS // 2 :] = "Aa"
    TABLE.assign(gene=genes).to_parquet(path := tmp_path / "rows.parquet", row_group_size=1000)
    result = run_quick(path, where=where, target="kind", **QUICK)
    assert result.to_dict()["data"]["all_rows"] == np.sum((genes == "AA") == keeps)
    assert keeps or "oak" in result.to_dict()["data"]["class_names"]


def test_a_fault_outside_the_sample_stops_the_run(tmp_path):
    outside = np.setdiff1d(np.arange(ROWS), sampling.drawn_rows(ROWS, 500, 0))[-1]
    for value, options, message in (
        (np.inf, {}, f"row {outside + 1:,}, column 3: 'inf' is infinite"),
        (np.nan, {"missing": "error"}, f"row {outside + 1:,}: a cell is missing"),
        (-1, {"scaling": "log"}, "log cannot apply to a row outside the sample"),
    ):
        rows = X.copy()
        rows[outside, 2] = value
        np.save(path := tmp_path / "rows.npy", rows)
        with pytest.raises(pcabench.InputError, match=message):
            run_quick(path, components=2, **options)


def test_labels_join_a_sample_by_row_order(npy, parquet, saved):
    joined = run_quick(npy, labels=saved("kind\n" + "\n".join(KINDS)), **QUICK)
    assert joined.predictions.equals(run_quick(parquet, ignore="n", **QUICK).predictions)
    assert notes_of(joined)["labels-file"] == "Joined table.csv by row order."


def test_what_cannot_be_read_in_blocks_is_refused_from_the_shape(npy, monkeypatch):
    with pytest.raises(pcabench.InputError, match="--transpose"):
        run_quick(npy, transpose=True)
    with pytest.raises(pcabench.InputError, match="Lower --max-rows"):
        run_quick(npy, max_rows=5000)
    monkeypatch.setattr(limits, "MAX_COLUMNS_IN_BLOCKS", 5)
    with pytest.raises(pcabench.InputError, match="6 columns, and the limit is 5"):
        run_quick(npy)


def test_text_that_is_too_large_is_told_a_way_that_works(saved, tmp_path):
    refusal = cli("run", saved(TABLE)).stderr
    _, *arguments = shlex.split(re.search("python -c .*", refusal)[0])
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
    result = cli_json("run", tmp_path / "table", "--no-target", "--scaling", "column")
    np.testing.assert_allclose(
        result["scalings"]["column"]["eigenvalues"], correlation_eigenvalues(X)
    )


@pytest.mark.parametrize("command", ["predict", "transform"])
def test_blocks_give_the_table_and_the_notes_of_a_whole_read(command, model, tmp_path, monkeypatch):
    table = TABLE.copy()
    table.loc[1024:2100, "c"] = np.nan
    table.to_parquet(path := tmp_path / "new.parquet", row_group_size=2500)
    printed = cli(command, model, path)
    for kind in ("npy", "parquet"):
        assert cli(command, model, path, "-o", tmp_path / f"out.{kind}").stderr == printed.stderr
    monkeypatch.setattr(limits, "MAX_CELLS", 10**9)
    monkeypatch.setattr(new_rows, "CELLS_PER_BLOCK", 10**9)
    whole = cli(command, model, path)
    assert printed.stderr == whole.stderr
    assert "Filled the missing cells of 1,077 rows" in whole.stderr

    expected = pd.read_csv(io.StringIO(whole.stdout), dtype={"outlier": "boolean"})
    for found in (
        pd.read_csv(io.StringIO(printed.stdout)),
        pd.read_parquet(tmp_path / "out.parquet"),
    ):
        pd.testing.assert_frame_equal(found.astype(expected.dtypes), expected)
    array = np.load(tmp_path / "out.npy")
    if command == "predict":
        assert array.tolist() == expected["prediction"].fillna("").tolist()
    else:
        np.testing.assert_allclose(array, expected[["PC1", "PC2", "PC3"]])


def test_classes_that_are_numbers_stay_numbers_in_a_npy_file(npy, tmp_path, no_figures):
    labels = np.arange(ROWS) // 2000 * 5
    result = run_quick(X[::10], labels[::10], **QUICK, out=tmp_path)
    assert cli("predict", tmp_path, npy, "-o", output := tmp_path / "x.npy").exit_code == 0
    assert np.load(output).tolist() == result.model.predict(npy)["prediction"].astype(int).tolist()
    assert (
        "only the predictions"
        in cli("predict", tmp_path, npy, "-o", output, "--probabilities").stderr
    )


@pytest.mark.parametrize("name", ["out.npy", "out.parquet", "out.csv"])
def test_a_run_that_stops_halfway_leaves_the_old_file_and_no_other(
    model, parquet, name, monkeypatch
):
    (output := parquet.with_name(name)).write_text("earlier")
    before, answer = set(parquet.parent.iterdir()), new_rows._apply

    def interrupted(question, block):
        if block.start > 4000:
            raise KeyboardInterrupt
        return answer(question, block)

    monkeypatch.setattr(new_rows, "_apply", interrupted)
    assert cli("transform", model, parquet, "-o", output, "--force").exit_code == 130
    assert (output.read_text(), set(parquet.parent.iterdir())) == ("earlier", before)


def test_an_output_is_replaced_beside_a_folder_that_has_figures(digits, digits_folder, tmp_path):
    np.save(rows := tmp_path / "rows.npy", np.ones((3, 64)))
    (output := tmp_path / "out.csv").write_text("earlier")
    assert cli("predict", digits_folder, rows, "-o", output, "--force").exit_code == 0
    assert len(pd.read_csv(output)) == 3
