"""What docs/code.md promises: its worked examples, and that each seam holds."""

import ast
import importlib
import re
import runpy
import sys
from graphlib import TopologicalSorter

import grimp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from support import IRIS, QUICK, ROOT, X, Y, run_quick, spectra

import pcabench
from pcabench.arrays import row_blocks
from pcabench.checks.options import help_words
from pcabench.models import MODELS
from pcabench.search.metrics import METRICS
from pcabench.steps import STEPS
from pcabench.steps.base import SklearnSpec, function_spec


@pytest.fixture
def example(tmp_path_factory, monkeypatch):
    blocks = re.findall(r"```py\n(.*?)```", (ROOT / "docs/code.md").read_text(), re.DOTALL)
    (folder := tmp_path_factory.mktemp("example")).joinpath("example.py").write_text(
        "".join(blocks)
    )
    monkeypatch.syspath_prepend(folder)
    module = importlib.import_module("example")
    STEPS["sqrt"], METRICS["excess"] = module.Root, module.EXCESS
    MODELS.append(module.Bayes())
    yield
    del STEPS["sqrt"], METRICS["excess"], MODELS[-1], sys.modules["example"]


@pytest.mark.usefixtures("example")
def test_a_new_step_and_model_reach_help_the_words_the_figures_and_the_exports(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("pcabench.render.figures.FIGURES", {"models": "Each model."})
    assert "sqrt" in help_words()["steps"]
    assert "bayes" in help_words()["models"]
    options = {"scaling": "sqrt+column", "sweep": "3-4", "cache": tmp_path / "cache", **QUICK}
    result = run_quick(IRIS, model="bayes", out=tmp_path, **options)
    assert "square roots, then each column standardised" in " ".join(str(result).split())
    drawn = (tmp_path / "figures/models.svg").read_text()
    assert all(words in drawn for words in ("naive Bayes", "sqrt+column"))

    pipeline = runpy.run_path(tmp_path / "pipeline.py")["pipeline"]
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0)
    assert cross_val_score(pipeline, X, Y, cv=folds).mean() == pytest.approx(result.choice.score)
    saved = pcabench.load_model(tmp_path).predict(IRIS)["prediction"]
    assert saved.tolist() == pipeline.fit(X, Y).predict(X).tolist()
    assert pcabench.load(tmp_path).verdict == result.verdict


@pytest.mark.usefixtures("example", "no_figures")
def test_a_new_metric_scores_is_named_and_is_exported(tmp_path):
    curves, target = spectra()
    table = pd.DataFrame(curves).add_prefix("x").assign(y=target)
    result = run_quick(table, target="y", metric="excess", scaling="snv", out=tmp_path, **QUICK)
    errors = np.abs(result.predictions["residual"])
    assert result.choice.score == pytest.approx(np.maximum(errors - 0.1, 0).mean())
    assert "error beyond 0.1" in result.verdict
    assert "excess" in help_words()["metrics"]
    score = runpy.run_path(tmp_path / "pipeline.py")["score"]
    assert score(table) == pytest.approx(result.choice.score)


@pytest.mark.usefixtures("example")
def test_the_cache_follows_a_change_to_a_step_or_a_model(tmp_path, monkeypatch):
    def scores(**options):
        settings = {"model": "bayes", "scaling": "sqrt", "baselines": False, **QUICK, **options}
        return run_quick(IRIS, **settings).candidates["score"].tolist()

    first = scores(cache=tmp_path)
    monkeypatch.setattr(STEPS["sqrt"], "transform", lambda _, rows, __: np.cos(rows))
    monkeypatch.setattr(STEPS["sqrt"], "sklearn_spec", lambda _: function_spec("numpy.cos"))
    assert first != (second := scores(cache=tmp_path)) == scores()
    dummy = SklearnSpec("sklearn.dummy.DummyClassifier")
    monkeypatch.setattr(MODELS[-1], "sklearn_spec", lambda _: dummy)
    assert second != scores(cache=tmp_path) == scores()


@pytest.mark.usefixtures("example")
def test_a_step_without_a_default_asks_for_its_argument(monkeypatch):
    monkeypatch.setattr(STEPS["sqrt"], "argument_name", "N")
    with pytest.raises(pcabench.InputError, match="sqrt:N needs a number"):
        run_quick(IRIS, scaling="sqrt")


def test_an_array_a_file_and_a_sparse_matrix_are_walked_alike(tmp_path):
    np.save(tmp_path / "table.npy", X)
    for matrix in (X, np.load(tmp_path / "table.npy", mmap_mode="r"), sparse.csr_array(X)):
        products = np.full(len(X), np.nan)
        for rows, block in row_blocks(matrix, 64):
            assert block.shape[0] <= 64
            products[rows] = block @ np.arange(4)
        np.testing.assert_allclose(products, X @ np.arange(4))


SOURCES = {
    path.relative_to(ROOT / "pcabench").as_posix(): ast.parse(path.read_bytes())
    for path in (ROOT / "pcabench").rglob("*.py")
}


def strings_in(node):
    constants = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return {each for each in constants if isinstance(each, str)}


@pytest.mark.parametrize(
    "name",
    [
        *(f"search/{each}.py" for each in ("results", "selection", "inference", "held_out")),
        *("study/findings.py", "render/verdict.py", "render/words.py"),
    ],
)
def test_the_choice_and_the_words_name_no_model_or_metric(name):
    # "accuracy" is also the default criterion.
    names = {*METRICS, *(model.name for model in MODELS)} - {"accuracy"}
    words = {model.words for model in MODELS} | {metric.words for metric in METRICS.values()}
    options = {option for model in MODELS for option in model.options}
    texts = strings_in(SOURCES[name])
    assert not texts & (names | options)
    assert not [word for word in words - {"accuracy"} if any(word in text for text in texts)]


def test_the_docs_list_every_code_of_a_note_and_no_other():
    calls = (node for tree in SOURCES.values() for node in ast.walk(tree))
    calls = (each for each in calls if isinstance(each, ast.Call))
    made = [each.args[0] for each in calls if ast.unparse(each.func) in ("Note", "Sign", "warn")]
    rows = (line for line in (ROOT / "docs/notes.md").read_text().splitlines() if line[:3] == "| `")
    listed = {code for row in rows for code in re.findall(r"`(.+?)`", row.split("|")[1])}
    assert set().union(*map(strings_in, made)) == listed


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("pcabench", cache_dir=None)
    # The package's own names are loaded on first use, from the modules below it.
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports | {"pcabench": ()}).static_order())) == len(SOURCES)


def test_only_the_preset_is_picked_by_auto():
    reads = [
        name
        for name, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr == "auto"
    ]
    # The second is the migration of schema 1.
    assert set(reads) == {"settings/experiment.py", "settings/files.py"}


def test_each_class_has_a_docstring_and_a_name_of_its_own():
    nodes = (node for tree in SOURCES.values() for node in ast.walk(tree))
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    assert [each.name for each in classes if not ast.get_docstring(each)] == []
    assert len({each.name for each in classes}) == len(classes)


def test_the_map_of_the_code_names_real_files_and_types():
    page = (ROOT / "docs/code.md").read_text()
    assert set(re.findall(r"`((?!tests|pcabench)\w+/[\w/]+\.py)`", page)) <= SOURCES.keys()
    pairs = re.findall(r"`(\w+)`(?: \| | in )`([\w/]+\.py)`", page)
    assert len(pairs) > 30
    for name, file in pairs:
        assert re.search(rf"(class |def )?\b{name}\b(\(|:| =)", ast.unparse(SOURCES[file])), name
