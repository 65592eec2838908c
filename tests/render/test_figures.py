"""The figures: what they say, and that they stay whole at the extremes."""

import gzip
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from legibility import faults
from matplotlib.figure import Figure
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import IRIS, QUICK, ROOT

from pcabench.checks.options import check_settings
from pcabench.messages import Observer
from pcabench.render import FIGURES, figures
from pcabench.render.figures.features import along_axis
from pcabench.render.figures.names import Names
from pcabench.render.figures.rows import looks_of
from pcabench.render.tables.loadings import loadings_tables
from pcabench.render.words import ROW_AXIS, axis_title, component_title, what_was_read
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.store.result_json import read_record, to_json
from pcabench.study.run import run_study

pytestmark = pytest.mark.usefixtures("few_trees")
RECIPES = [
    f"smooth:{window}+snv+{step}:15+pareto+robust"
    for window in (11, 13, 15, 17)
    for step in ("deriv1", "deriv2")
]
NASTY = ["<script>alert(1)</script>", "$x^$", "_hidden"]


def record_of(table, **options):
    preset = {} if options.get("auto") else {"preset": "named"}
    experiment = check_settings(Experiment().with_settings(QUICK | preset | options))
    return run_study(experiment, Observer(), Supplied(table)).record


def draw(record, *names, observer=None, first_png=False):
    """Only these figures, since each takes a while. No text in any may be covered or cut off."""
    save, painted = Figure.savefig, []

    def save_and_measure(figure, *file, **options):
        if options["format"] == "svg":
            assert faults(figure, lambda: save(figure, *file, **options)) == []
        elif first_png and not painted:
            painted.append(save(figure, *file, **options))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", save_and_measure)
        drawn = figures.draw_figures(record, observer or Observer(), names or FIGURES)
    return {each.name: each for each in drawn}


def texts(drawing):
    root = ElementTree.fromstring(drawing.svg)
    return ["".join(each.itertext()) for each in root.iterfind(".//{*}text")]


def words(drawing):
    return " ".join(texts(drawing)).replace("+ ", "+")


@pytest.fixture(scope="module")
def spectra():
    random, axis = np.random.default_rng(0), np.arange(900, 1020, 2)
    amounts = random.uniform(1, 2, (36, 3))
    peaks = np.exp(-np.square((axis - np.array([[925], [960], [995]])) / 12))
    rows = amounts @ peaks + random.normal(0, 0.002, (36, 60))
    rows[7, 40:44] += 0.5
    table = pd.DataFrame(rows, columns=axis.astype(str))
    table["octane"] = 80 + 20 * amounts[:, 0] / amounts.sum(axis=1)
    table["name"] = [f"fuel-{number}" for number in range(36)]
    return record_of(table, target="octane", id="name", scaling=RECIPES, sweep="1-3")


@pytest.fixture(scope="module")
def spectra_figures(spectra):
    return draw(spectra)


@pytest.fixture(scope="module")
def flowers():
    table = IRIS.set_axis([*NASTY, "pw", "species"], axis=1)
    table = table.assign(species=np.repeat(NASTY, 50), depth=np.linspace(0, 9, 150))
    return record_of(
        table, target="species", color="depth", model="all", scaling="column", sweep=2, repeats=2
    )


def test_the_measure_of_all_figures_finds_each_fault():
    axes = Figure((3, 3)).add_axes((0, 0, 1, 1), xticks=[], yticks=[])
    axes.annotate("", (0.5, 0.5), (0, 0), arrowprops={"arrowstyle": "->"})
    places = {"a": (0.2, 0.2), "b": (0.1, 0.8), "c": (0.11, 0.8), "d": (0.99, 0.5), "e": (0.4, 0.1)}
    for name, place in places.items():
        axes.text(*place, name)
    found = faults(axes.figure, axes.figure.draw_without_rendering)
    assert found == ["a is on an arrow", "d is cut off", "b is on c"]


def test_a_result_of_release_0_1_draws_its_nine_figures():
    record = read_record(ROOT / "tests/stored/schema-1/result.json")
    released = "scree scatter accuracy mse confusion loadings sample components reconstruction"
    old = draw(record, first_png=True)
    assert set(old) == set(released.split())
    # It holds no loadings.
    for name in ("loadings", "components"):
        assert "Weight" in texts(old[name])
        assert "loading" not in words(old[name]).lower()
    assert all(record.data.target in words(old[name]) for name in ("scatter", "confusion"))
    png = next(iter(old.values())).png
    assert png.startswith(b"\x89PNG")
    assert round(Image.open(io.BytesIO(png)).info["dpi"][0]) == 300


def test_a_rival_is_drawn_under_a_recipe_that_was_not_swept(saved):
    stored = (ROOT / "tests/stored/runs-e10782f/02/result.json.gz").read_bytes()
    record = read_record(saved(gzip.decompress(stored), "result.json"))
    assert "column" not in record.scalings
    assert "without PCA, column scaling" in words(draw(record, "accuracy")["accuracy"])


def test_a_regression_on_spectra_gets_its_own_figures(spectra_figures):
    images = {"sample", "components", "reconstruction"}
    asked = {"hidden_cells", "recall", "validation"}
    assert set(spectra_figures) == set(FIGURES) - {"accuracy", "confusion"} - images - asked


def test_the_two_errors_are_never_confused(spectra_figures):
    error, mse = words(spectra_figures["error"]), words(spectra_figures["mse"])
    assert "RMSE of octane" in error
    assert "Prediction error" in error
    assert "Reconstruction" not in error
    assert "Reconstruction error" in mse
    assert not re.search("RMSE|Prediction", mse)


def test_eight_long_recipes_are_named_in_full_beside_pls(spectra_figures):
    for name in ("error", "mse"):
        assert all(recipe in words(spectra_figures[name]) for recipe in RECIPES)
    assert "PLS" in words(spectra_figures["error"])
    assert {"With PCA", "Without PCA"} <= set(texts(spectra_figures["models"]))
    assert "linear regression without PCA, smooth:" in words(spectra_figures["error"])


def test_the_largest_miss_is_named(spectra, spectra_figures):
    slots, predicted = spectra.selection.cv.held_out, spectra.selection.chosen.predictions
    worst = slots.rows[np.abs(slots.truth - predicted).argmax()]
    for name in ("predicted", "residuals"):
        assert {f"fuel-{worst - 1}", "Predicted octane"} <= set(texts(spectra_figures[name]))


def test_an_outlier_is_named_and_so_are_a_few_rows(spectra_figures):
    assert {"fuel-7", "Limit"} <= set(texts(spectra_figures["outliers"]))
    scatter = texts(spectra_figures["scatter"])
    assert {"fuel-7", "octane"} <= set(scatter)
    assert sum(text.startswith("fuel-") for text in scatter) == 36


def test_a_numeric_axis_gives_curves(spectra_figures):
    for name in ("loadings", "coefficients", "spectra"):
        assert "Measurement position" in texts(spectra_figures[name])
    assert "As measured" in texts(spectra_figures["spectra"])
    assert "After the recipe: " in words(spectra_figures["spectra"])


def test_a_curve_follows_the_axis_and_breaks_where_it_does():
    points = [*range(60, 50, -1), *range(10, 0, -1)]
    table = pd.DataFrame(np.random.default_rng(0).random((12, 20)), columns=points)
    record = record_of(table, classify=False, components=2)
    axis, [row] = along_axis(record, record.curves, np.array([points], float))
    np.testing.assert_array_equal(axis, [*points[:10], np.nan, *points[10:]])
    np.testing.assert_array_equal(row, axis)


def test_a_stored_result_draws_the_same_bytes(spectra, spectra_figures, saved):
    stored = read_record(saved(to_json(spectra), "result.json"))
    assert draw(stored, "scatter")["scatter"].svg == spectra_figures["scatter"].svg


def test_each_model_shows_its_best_score_with_and_without_pca(flowers):
    cv, shown = flowers.selection.cv, texts(draw(flowers, "models")["models"])
    assert {"SVC", "LDA", "kNN", "logistic regression", "forest"} <= set(shown)
    # PLS-DA is among them, and its components are not PCA's.
    assert {"With k components", "With all features"} <= set(shown)
    assert sum("%   " in text for text in shown) == 11
    top = max(each.score for each in cv if each.k is None)
    assert any(text.startswith(f"{top:.1%}   column") for text in shown)


def test_the_confusion_matrix_counts_each_row_once(flowers):
    drawing = draw(flowers, "confusion")["confusion"]
    cells = ElementTree.fromstring(drawing.svg).find(".//{*}g[@id='axes_1']")
    assert sum(int(each.text) for each in cells.iterfind("{*}g/{*}text")) == 150
    assert set(NASTY) <= set(texts(drawing))


def test_color_comes_before_the_classes_whose_names_stay_text(flowers):
    axes = Figure().subplots()
    looks_of(flowers, Names(flowers, set()), [axes])
    assert axes.figure.axes[1].get_ylabel() == "depth"
    plain = replace(flowers, rows=replace(flowers.rows, colors=None))
    shown = texts(draw(plain, "scatter")["scatter"])
    # Once as a class, and once as a feature's arrow.
    assert [shown.count(name) for name in NASTY] == [2, 2, 2]


def test_a_name_that_no_font_has_is_numbered_in_the_png_alone(flowers):
    class Listener(Observer):
        def status(self, message):
            said.append(message)

    said, rare = [], "a\U0010fffd"
    record = replace(flowers, data=replace(flowers.data, class_names=[rare, "b", "c"]))
    assert rare in texts(draw(record, "confusion", observer=Listener())["confusion"])
    assert "number those names" in said[0]


def test_one_feature_gives_one_component_and_no_warning():
    record = record_of(IRIS[["pl", "species"]], scaling="column", components=1, baselines=False)
    drawn = draw(record, "accuracy", "scree", "scatter", "outliers", "mse", "loadings")
    assert ROW_AXIS in texts(drawn["scatter"])
    assert "The only component" in words(drawn["scatter"])
    assert "Q is 0" in words(drawn["outliers"])


def test_an_exact_fit_of_a_tiny_target_has_whole_tick_labels():
    table = IRIS[["sl", "sw"]].assign(dose=1e-9 * (IRIS["sl"] + IRIS["sw"] / 7))
    record = record_of(table, target="dose", scaling="column", baselines=False)
    ticks = [text for text in texts(draw(record, "error")["error"]) if re.match(r"[\d.]+e-", text)]
    assert len(ticks) > 2


def test_20000_features_show_their_top_contributors():
    random = np.random.default_rng(0)
    rows = random.normal(size=(12, 20_000))
    rows[:, 12_345] *= 300
    table = pd.DataFrame(rows).add_prefix("a gene with a very long name, number ")
    record = record_of(table, classify=False, scaling="none", components=2)
    shown = [text for text in texts(draw(record, "loadings")["loadings"]) if "gene" in text]
    assert len(shown) == 2 * 10
    assert shown[0].endswith("12345")


@pytest.mark.parametrize(
    ("spelling", "title"),
    [
        ("{} nm", "Wavelength (nm)"),
        ("{}cm-1", "Wavenumber (cm⁻¹)"),
        ("X{}", "Measurement position"),
    ],
)
def test_an_axis_has_only_the_unit_that_its_names_spell(spectra, spelling, title):
    names = [spelling.format(name) for name in spectra.data.feature_names]
    assert axis_title(replace(spectra, data=replace(spectra.data, feature_names=names))) == title


@pytest.fixture(scope="module")
def survey():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.standard_t(3, (60, 14))).add_prefix("item ")
    table["name"] = [f"respondent no. {number}" for number in range(60)]
    table["site"], table["remark"] = ["north", "south"] * 30, ["yes", "no", "maybe"] * 20
    return record_of(
        table, classify=False, id="name", color="site", components=13, rotate="varimax"
    )


def test_all_of_60_rows_and_of_the_arrows_are_named(survey):
    drawn = draw(survey, "scatter", "circle")
    assert set(survey.rows.ids) <= set(texts(drawn["scatter"]))
    assert set(survey.data.feature_names) <= set(texts(drawn["circle"]))


def test_figures_and_tables_cut_the_components_alike_and_say_so(survey):
    drawn, cut = draw(survey, "loadings", "associations"), "first 12 of the 13 chosen components"
    for drawing in drawn.values():
        assert cut in words(drawing)
        assert re.search("varimax.rotat", words(drawing))
        assert sum(text.startswith("RC") for text in texts(drawing)) == 12
    table = loadings_tables(survey, asked=True, details=False)[0]
    assert len(table.rows) == 12
    assert cut in table.captions[-1]


def test_only_the_chosen_components_are_called_rotated(survey):
    assert component_title(survey, 12).startswith("RC13 (")
    assert component_title(survey, 13) == f"PC14 ({survey.pca.shares[13]:.1%} of the variance)"


@pytest.fixture(scope="module")
def birds():
    """Measures that point almost the same way, two categories, and a site that shifts them."""
    random = np.random.default_rng(0)
    site, side = np.tile([0, 1, 2], 30), random.integers(2, size=90)
    shared = (site + side / 2)[:, None] + random.normal(0, 0.25, (90, 4))
    table = pd.DataFrame(shared).add_prefix("length of the wing, part ")
    table = table.assign(noise=random.normal(size=90), sex=np.array(["f", "m"])[side])
    return table.assign(island=np.array(["Biscoe", "Dream", "Torgersen"])[site])


@pytest.fixture(scope="module")
def mixed(birds):
    table = birds.assign(mass=birds.iloc[:, 0] + birds["noise"] / 9)
    record = record_of(table, target="mass", categories="encode", scaling="column", components=2)
    return record, draw(record, "loadings", "circle", "scatter", "coefficients")


def test_a_category_has_one_bar_or_arrow(mixed):
    for name, count in {"loadings": 2, "circle": 1, "scatter": 1, "coefficients": 1}.items():
        columns = [text.partition("=")[0] for text in texts(mixed[1][name])]
        assert [columns.count(each) for each in ("island", "sex", "noise")] == [count] * 3


def test_a_linear_classifier_shows_the_largest_coefficients_of_each_class():
    random, labels = np.random.default_rng(0), np.arange(90) % 3
    cells = random.normal(size=(90, 130)) + random.normal(size=(3, 130))[labels]
    table = pd.DataFrame(cells).add_prefix("g").assign(kind=np.array(["x", "y", "z"])[labels])
    record = record_of(table, target="kind", model="logistic", scaling="none", components=2)
    plain = make_pipeline(PCA(2, whiten=True), LogisticRegression(tol=1e-8)).fit(cells, labels)
    slopes = plain[1].coef_ / np.sqrt(plain[0].explained_variance_) @ plain[0].components_
    tops = np.argsort(-np.abs(slopes))[:, :10]
    shown = texts(draw(record, "coefficients")["coefficients"])
    assert [x for x in shown if x in table.columns] == [f"g{at}" for at in tops.flat]
    assert {"x", "y", "z", f"{slopes[2, tops[2, 0]]:.3g}"} <= set(shown)


def test_the_loadings_are_those_of_the_table_with_their_firmness(mixed):
    record, shown = mixed[0], texts(mixed[1]["loadings"])
    found, firm = record.loadings.final, record.firmness
    numbers = [text for text in shown if re.fullmatch(r"-?\d\.\d\d\??", text)]
    features = [record.data.feature_names.index(x) for x in shown if x in record.data.feature_names]
    places = list(zip(features, [0] * 7 + [1] * 7, strict=True))
    unsure = np.prod(firm.loadings, axis=2) < 0
    assert numbers == [f"{found[at]:z.2f}" + "?" * int(unsure[at]) for at in places]
    assert {text.endswith("?") for text in numbers} == {True, False}
    assert abs(found[features[0], 0]) == np.abs(found[:, 0]).max()
    low, high = firm.shares[0]
    assert {"95% interval", f"({100 * low:.1f}\u2013{100 * high:.1f})"} <= set(shown)
    assert "arrows show loadings" in words(mixed[1]["scatter"])


def test_importance_has_each_column_in_order(spectra, spectra_figures):
    columns, shown = [x.column for x in spectra.importance], texts(spectra_figures["importance"])
    assert [text for text in shown if text in columns] == columns
    assert {"Which columns matter for octane", "95% interval"} <= set(shown)


def test_without_a_target_the_rows_take_the_colours_of_what_is_tracked(birds):
    record = record_of(birds, classify=False, components=1)
    assert [each.variable for each in record.associations] == ["sex", "island"]
    assert record.associations[0].share < record.associations[1].share
    shown = draw(record, "scatter")["scatter"]
    assert {"island", "Biscoe", "Dream"} <= set(texts(shown))
    assert "sex" not in texts(shown)
    # PC2 was not chosen, so it has no loadings.
    assert "arrows show weights" in words(shown)


def test_the_columns_that_name_and_colour_the_rows_are_not_called_left_out(survey):
    assert "Left out 1 column ('remark')." in what_was_read(survey)


def test_pls_is_never_said_to_be_with_or_without_pca():
    record = record_of(IRIS.iloc[:, :4], target="sl", model="pls", scaling="column")
    drawn = draw(record, "error", "models")
    assert "PLS with all its components" in words(drawn["error"])
    assert "PLS without PCA" not in words(drawn["error"])
    assert "PCA" not in words(drawn["models"])


def test_held_back_rows_are_not_called_test_rows():
    record = record_of(IRIS.iloc[:, :4], target="pw", scaling="column", sweep=2, validate=0.2)
    named = [x for x in texts(draw(record, "validation")["validation"]) if "row " in x]
    assert named
    assert {*named} <= {f"row {number}" for number in record.validation.row_numbers}


def test_a_run_without_a_target_draws_its_hidden_cells_and_its_recall():
    record = record_of(IRIS.iloc[:, :4], classify=False, criterion="neighbours", threshold=0.8)
    drawn = draw(record, "hidden_cells", "recall")
    assert f"As good as any: k = {record.pca.criteria['held-out']}" in texts(drawn["hidden_cells"])
    assert "Wanted: 80%" in texts(drawn["recall"])
