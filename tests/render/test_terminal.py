import io
import json
import re

import numpy as np
import pytest
from rich.console import Console
from support import IRIS, QUICK, cli, one_line, run_quick, spectra

from pcabench.render.terminal import print_result
from pcabench.render.words import number_format
from pcabench.settings.study import Output
from pcabench.store.result_json import read_record

pytestmark = pytest.mark.usefixtures("few_trees")
RECIPES = "none,column,snv,msc,snv+deriv1:15,log+smooth:5+pareto,deriv2,row:1e6+log1p"


@pytest.fixture(scope="module")
def record(tmp_path_factory, few_trees):
    result = run_quick(
        *spectra(), scaling=RECIPES, model="linear,knn", neighbors="1,3", sweep="1-8", **QUICK
    )
    path = tmp_path_factory.mktemp("result") / "result.json"
    path.write_text(json.dumps(result.to_dict()))
    return read_record(path)


def shown(record, width, *, terminal=False, **view):
    console = Console(file=io.StringIO(), width=width, force_terminal=terminal, color_system=None)
    print_result(console, record, Output(**view))
    return "Read " + console.file.getvalue().partition("\n\nRead ")[2]


@pytest.fixture(scope="module")
def roomy(record):
    return shown(record, 500, details=True, loadings=True)


@pytest.mark.parametrize(("width", "terminal"), [(40, True), (40, False), (80, False), (200, True)])
def test_eight_recipes_fit_any_width_with_every_number_whole(record, roomy, width, terminal):
    text = shown(record, width, terminal=terminal, details=True, loadings=True)
    assert max(map(len, text.splitlines())) <= width
    assert not any(line.endswith(" ") for line in text.splitlines())
    assert "…" not in text
    assert terminal or text.isascii()
    assert set(re.findall(r"\d+\.\d+", roomy)) <= set(re.findall(r"\d+\.\d+", text))


def test_a_typical_table_fits_40_lines_and_details_adds_the_rest(saved):
    table = IRIS.assign(pl=IRIS["pl"] * 1000, site=["a", "b"] * 75, year=[2007, 2008, 2009] * 50)
    table.loc[[3, 9], "sw"] = np.nan
    path = saved(table.drop_duplicates(["sl", "sw", "pl", "pw"]).to_csv(index=False))
    run = "run", path, "--model", "svc", "--repeats", 1
    short, full = (cli(*run, *flags).stdout for flags in ([], ["--details"]))
    assert len(short.splitlines()) <= 40
    assert all(each in short for each in ("Read table.csv", "Warning", "Eigenvalues", "MSE"))
    markdown = cli(*run, "--format", "markdown").stdout
    for words in ("k stops at", "The second opinion", "KMO", "gavish-donoho"):
        assert words in one_line(full)
        assert words in markdown
        assert words not in one_line(short)


@pytest.mark.parametrize(
    "values", [[643000, 0.6], [2.91, 0.02, 0], [3e-3, 7e-8], [1e12, 1], [7391.2, 12]]
)
def test_a_column_has_one_format_that_keeps_two_digits(values):
    texts = list(map(number_format(values), values))
    assert len({len(text.partition(".")[2]) for text in texts}) == 1
    assert list(map(float, texts)) == pytest.approx(values, rel=0.05)


def test_loadings_give_each_components_top_features_with_share_and_sign():
    # FactoMineR's contributions to the first component of Iris are 27, 7, 34 and 32.
    text = one_line(cli("iris", "--loadings").stdout)
    assert (
        "petal length (+) 34%, petal width (+) 32%, sepal length (+) 27%, sepal width (-) 7%"
        in text
    )


def test_loadings_stay_short_on_a_wide_table():
    table = np.random.default_rng(0).normal(size=(12, 5000))
    table[:, 77] *= 100
    text = str(run_quick(table, classify=False, scaling="none", components=2, loadings=True))
    assert re.search(r"PC1 .* column 78 \(\+\) 9\d", text)
    assert len(text[text.index("What each component is made of") :].splitlines()) < 55


def test_the_confusion_table_counts_each_row_once():
    text = cli("iris", "--confusion").stdout.partition("Confusion matrix")[2]
    rows = [line.split()[1:4] for line in text.splitlines() if line.startswith("Iris-")]
    assert np.array(rows, int).sum(axis=1).tolist() == [50, 50, 50]


def test_a_terminal_wraps_the_verdict_at_words_and_a_pipe_gets_whole_sentences(record):
    def verdict(terminal):
        console = Console(file=io.StringIO(), width=40, force_terminal=terminal, color_system=None)
        print_result(console, record, Output())
        return console.file.getvalue().partition("\n\n")[0].splitlines()

    assert max(map(len, verdict(True))) <= 40
    assert " ".join(verdict(True)).split() == " ".join(verdict(False)).split()
    assert all(line.endswith(".") for line in verdict(False))
