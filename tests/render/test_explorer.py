"""The report in headless Chromium. Skipped where `chromium` is not on the PATH."""

import shlex
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy import stats
from support import IRIS, QUICK, ROOT, spectra

from pcabench.checks.options import check_settings
from pcabench.messages import Observer
from pcabench.render.figures import Drawing
from pcabench.render.html import report_html
from pcabench.render.points import row_words
from pcabench.render.words import ROW_AXIS
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.store.frames import predictions_frame
from pcabench.store.result_json import read_record
from pcabench.study.run import run_study

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium")

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CLASSES = ["$x$ &amp; %{y}", "<a href='x'>a</a>", "<b>b</b><br>c"]
ODD_NAME, ODD_ROW = "</script><i>%{x}</i> &lt;", 20
COLOUR = "<sub>depth</sub> %{x}"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="1in" height="2in"/>'
PATIENCE = 120_000  # Milliseconds: on a busy machine, plotly.js is slow to start.
DOTS = "#explorer-plot .scatterlayer .point"
ROLES = {"target": "species", "id": "name", "group": "bed", "color": COLOUR, "categories": "drop"}


def record_of(table, **options):
    options = {"preset": "named", "scaling": "column", "baselines": False} | options
    experiment = check_settings(Experiment().with_settings(options))
    return run_study(experiment, Observer(), Supplied(table)).record


@pytest.fixture(scope="module")
def flowers():
    table = IRIS.assign(
        species=np.repeat(CLASSES, 50),
        name=[f"plant{row}" for row in range(150)],
        bed=[f"bed {row % 6}" for row in range(150)],
        soil=["clay", "sand"] * 75,
        **{COLOUR: np.arange(150) / 10},
    )
    table.loc[ODD_ROW, ["name", "sw"]] = ODD_NAME, 9.0
    return table


@pytest.fixture(scope="module")
def record(flowers):
    return record_of(flowers, **ROLES, components=2, **QUICK)


@pytest.fixture(scope="module")
def browse(tmp_path_factory):
    """Opens a record's report. No page may log an error or ask for anything but itself."""
    faults = []

    def note_request(request):
        if not request.url.startswith(("data:", "blob:")) and not request.is_navigation_request():
            faults.append(request.url)

    def open_report(record, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        path.write_bytes(report_html(record, [Drawing("scree", "Scree", b"", SVG)], "").encode())
        page = browser.new_page(offline=True, **options)
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", note_request)
        page.goto(path.as_uri())
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield open_report
        browser.close()
    assert faults == []


@pytest.fixture(scope="module")
def opened(browse, record):
    return browse(record)


@pytest.fixture
def page(opened):
    """Loading takes a second, so the tests share one page, which is put back as it opened."""
    opened.emulate_media(media="screen")
    opened.set_viewport_size({"width": 1280, "height": 900})
    opened.evaluate(
        """() => {
            const set = (id, index) => {
                const menu = document.getElementById(id);
                menu.selectedIndex = index;
                menu.dispatchEvent(new Event("change"));
            };
            document.getElementById("rows-search").value = "";
            document.getElementById("explorer-ellipses").checked = false;
            document.querySelectorAll("#explorer-unhide, #selection-clear, [data-key='0']")
                .forEach((button) => button.click());
            ["explorer-x", "explorer-shape", "rows-list"].forEach((id) => set(id, 0));
            ["explorer-y", "explorer-colour"].forEach((id) => set(id, 1));
        }"""
    )
    return opened


def traces(page, plot="explorer-plot"):
    return page.evaluate("id => document.getElementById(id).data", plot)


def trace(page, name):
    return next((each for each in traces(page) if each.get("name") == name), {"x": []})


def centres(page, dots):
    page.locator("#explorer-plot").scroll_into_view_if_needed()
    return dots.evaluate_all(
        """dots => dots.map(dot => dot.getBoundingClientRect())
            .map(box => [box.x + box.width / 2, box.y + box.height / 2])"""
    )


def rings(page):
    return page.locator("#explorer-plot .scatterlayer .trace").nth(1).locator(".point")


def tip_at(page, place):
    page.mouse.move(*place)
    return page.locator("#explorer-tip div").all_text_contents()


def listed(page):
    lines = page.locator("#rows-body tr").evaluate_all(
        "lines => lines.map(line => [...line.cells].slice(1).map(cell => cell.textContent))"
    )
    return pd.DataFrame(lines, columns=page.locator("#rows-head button").all_text_contents())


def x_range(page):
    return page.evaluate("document.getElementById('explorer-plot').layout.xaxis.range")


def test_pointing_names_the_row_and_its_text_stays_text(page):
    lines = tip_at(page, centres(page, page.locator(DOTS))[ODD_ROW])
    assert lines[:3] == [f"{ODD_NAME} (row 21)", f"{COLOUR}: 2", f"species: {CLASSES[0]}"]
    assert {"bed: bed 2", "soil: clay", "outlier"} <= set(lines)
    expect(page.locator("#explorer :is(a, b, i, sub)")).to_have_count(0)


def test_the_menus_offer_components_that_were_not_chosen(page, record, flowers):
    page.locator("#explorer-x").select_option("PC4")
    page.locator("#explorer-y").select_option("PC1")
    expect(page.locator("#explorer-plot .xtitle")).to_contain_text(
        f"PC4 ({record.pca.shares[3]:.1%}"
    )
    scores = stats.zscore(flowers.iloc[:, :4].to_numpy(), ddof=1) @ record.pca.components.T
    dots = traces(page)[0]
    np.testing.assert_allclose([dots["x"], dots["y"]], scores.T[[3, 0]], rtol=1e-3)


def test_any_sample_variable_gives_the_colour_or_the_shape(page):
    menu, titles = page.locator("#explorer-colour"), [COLOUR, "species", "bed"]
    expect(menu.locator("option")).to_have_text([*titles, "Held-out prediction", "soil", "(none)"])
    page.locator("#explorer-shape").select_option("soil")
    marker = traces(page)[0]["marker"]
    assert marker["symbol"] == ["circle", "square"] * 75
    assert pd.factorize(np.array(marker["color"]))[0].tolist() == np.repeat(range(3), 50).tolist()
    for name in (*CLASSES, "clay", "sand"):
        expect(page.locator("#explorer-legend").get_by_label(name)).to_be_checked()
    menu.select_option(index=0)
    page.locator("#explorer-shape").select_option(index=1)
    expect(page.locator(".cbtitle text")).to_have_text(COLOUR)
    assert pd.Series(traces(page)[0]["marker"]["symbol"]).value_counts().between(37, 38).all()


def test_an_ellipse_holds_95_percent_of_a_normal_group(page, record):
    page.get_by_label("95% ellipses").check()
    drawn = [each for each in traces(page) if each["mode"] == "lines"]
    for line, own in zip(drawn, np.split(record.rows.coordinates, 3), strict=True):
        edge = np.transpose([line["x"], line["y"]]) - own.mean(axis=0)
        squares = np.vecdot(edge @ np.linalg.inv(np.cov(own.T)), edge)
        np.testing.assert_allclose(squares, 2 * stats.f.ppf(0.95, 2, 49), rtol=1e-3)


def test_a_hidden_class_takes_its_rings_along_and_stays_hidden(page, record):
    assert len(trace(page, "Outliers")["x"]) == len(record.outliers.rows)
    page.locator("#explorer-legend").get_by_label(CLASSES[0]).press("Space")
    for menu, index in (("x", 2), ("colour", 2), ("colour", 1)):
        page.locator(f"#explorer-{menu}").select_option(index=index)
        assert len(traces(page)[0]["x"]) == 100
        assert len(trace(page, "Outliers")["x"]) == sum(row > 50 for row in record.outliers.rows)
    expect(page.locator("#explorer-legend").get_by_label(CLASSES[0])).not_to_be_checked()
    page.get_by_text("Show the 50 hidden rows").click()
    assert len(traces(page)[0]["x"]) == 150


def test_the_wrong_predictions_are_listed_and_marked(page, record):
    expected = predictions_frame(record).query("~correct")
    page.locator("#rows-list").select_option(f"Wrong predictions ({len(expected)})")
    shown = listed(page)[["Name", "species", "Held-out prediction"]]
    assert shown.to_numpy().tolist() == expected[["name", "actual", "prediction"]].values.tolist()
    marked = record.rows.coordinates[expected["row"] - 1, 0]
    np.testing.assert_allclose(trace(page, "Wrong predictions")["x"], marked, rtol=1e-3)


def test_the_table_sorts_searches_and_turns_its_pages(page, record):
    for order in (np.argsort(record.rows.q), np.argsort(record.rows.q)[::-1]):
        page.locator("#rows-head").get_by_text("Q", exact=True).press("Enter")
        assert listed(page)["Row"][0] == str(order[0] + 1)
    page.locator("#rows-head").get_by_text("Row", exact=True).click()
    page.get_by_role("button", name="Next").click()
    assert listed(page)["Row"].tolist() == [str(row) for row in range(101, 151)]
    for wanted, rows in (("PLANT149", ["150"]), ("</script>", ["21"]), ("nothing", [])):
        page.get_by_label("Search").fill(wanted)
        assert listed(page)["Row"].tolist() == rows


def test_one_selection_gives_a_profile_and_a_flag_that_works(page, record, flowers):
    page.get_by_label("Pick plant7 (row 8)").press("Space")
    page.mouse.click(*centres(page, page.locator(DOTS))[ODD_ROW])
    expect(page.get_by_label(f"Pick {ODD_NAME}")).to_be_checked()
    assert len(trace(page, "Picked")["x"]) == 2

    expect(page.locator("#profile-title")).to_contain_text(f"{ODD_NAME} (row 21)")
    expect(page.locator("#profile-note")).to_contain_text("odd mostly in the column sw (9, ")
    expected = stats.zscore(flowers.iloc[:, :4].to_numpy(), ddof=1)[ODD_ROW]
    np.testing.assert_allclose(traces(page, "profile-plot")[0]["y"], expected, atol=0.005)

    flag, names = shlex.split(page.locator("#selection-flag").input_value())
    rerun = record_of(flowers, **ROLES, components=2, **QUICK, **{flag[2:]: names})
    assert set(record.rows.rows) - set(rerun.rows.rows) == {8, 21}


def test_the_keyboard_zooms_and_the_zoom_outlasts_a_change_of_colour(page):
    whole = x_range(page)
    page.locator("#explorer-plot").press("+")
    assert np.ptp(zoomed := x_range(page)) < 0.7 * np.ptp(whole)
    page.locator("#explorer-plot").press("ArrowRight")
    assert (moved := x_range(page))[0] > zoomed[0]
    page.locator("#explorer-colour").select_option("bed")
    assert x_range(page) == moved
    page.locator("#explorer-plot").press("0")
    assert x_range(page) == pytest.approx(whole)


def test_the_view_is_saved_with_its_legend_and_figures_leave_the_page_alone(page):
    def saved(button):
        with page.expect_download() as started:
            button.click()
        return started.value.path()

    words = list(ElementTree.parse(saved(page.get_by_text("Save as SVG"))).getroot().itertext())
    assert {*CLASSES, "Outliers"} <= set(words)
    assert saved(page.locator("figure a.svg")).read_bytes() == SVG
    with Image.open(saved(page.locator("figure a.png"))) as picture:
        assert (picture.size, np.round(picture.info["dpi"]).tolist()) == ((300, 600), [300, 300])


def test_on_a_phone_the_plot_keeps_its_width(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    assert page.locator("#explorer-plot .nsewdrag").bounding_box()["width"] > 280


def test_a_mark_stays_inside_its_cell(page):
    overhangs = page.locator("td .mark:visible").evaluate_all(
        """marks => marks.filter(mark => mark.textContent.trim()).map(mark =>
            mark.getBoundingClientRect().right - mark.parentNode.getBoundingClientRect().right)"""
    )
    assert max(overhangs) < 0


def test_print_has_the_figures_without_the_explorer(page):
    expect(page.locator("#explorer")).to_be_visible()
    page.emulate_media(media="print")
    expect(page.locator("#explorer")).to_be_hidden()
    expect(page.locator("figure img")).to_be_visible()


def test_the_plot_follows_the_menus_after_going_back(page):
    page.locator("#explorer-x").select_option("PC2")
    page.locator("#explorer-y").select_option("PC3")
    page.get_by_role("link", name="Methods").click()
    page.goto("about:blank")
    page.go_back()
    for axis, name in (("x", "PC2"), ("y", "PC3")):
        expect(page.locator(f"#explorer-{axis}")).to_have_value(name)
        expect(page.locator(f"#explorer-plot .{axis}title")).to_contain_text(name)


def test_without_scripts_the_figures_remain(browse, record):
    page = browse(record, java_script_enabled=False)
    assert page.locator("#explorer").is_hidden()
    assert page.locator("figure img").is_visible()


def test_in_a_crowd_of_images_each_ring_names_its_own_row(browse, digits, digits_folder):
    record = read_record(digits_folder / "result.json")
    page, rows = browse(record), record.shown_rows
    flagged = np.flatnonzero(rows.outlier)
    places = np.array(centres(page, rings(page)))
    gaps = np.linalg.norm(places[:, None] - places, axis=2) + 99 * np.eye(len(places))
    # Two rings within a pixel cannot be told apart without zooming.
    for at in np.flatnonzero(gaps.min(axis=1) > 2)[::8]:
        name = row_words(rows.rows[flagged[at]], in_test_file=rows.in_test_file[flagged[at]])
        assert tip_at(page, places[at])[0] == name

    count = len(record.outliers.test_rows)
    page.locator("#rows-list").select_option(f"Outliers of the test file ({count})")
    assert listed(page)["Row"].tolist() == [f"test {row}" for row in record.outliers.test_rows]
    page.locator("#rows-body input").first.check()
    expect(page.locator("#selection-note")).to_contain_text("lacks 1 of the test file")
    pixels = np.loadtxt(ROOT / "data/optdigits.tes", delimiter=",")[
        record.outliers.test_rows[0] - 1
    ]
    assert traces(page, "profile-plot")[0]["z"] == pixels[:64].reshape(8, 8).tolist()


def test_a_picked_spectrum_is_drawn_against_the_mean(browse):
    curves, octane = spectra()
    table = pd.DataFrame(curves, columns=[f"{900 + 2 * at} nm" for at in range(40)])
    page = browse(record_of(table.assign(octane=octane), target="octane", components=1, **QUICK))
    page.get_by_label("Pick row 3", exact=True).check()
    mean, own, *_ = traces(page, "profile-plot")
    np.testing.assert_allclose([mean["y"], own["y"]], [curves.mean(axis=0), curves[2]], atol=0.005)
    expect(page.locator("#profile-plot .xtitle")).to_have_text("Wavelength (nm)")
    expect(page.locator("#explorer-x option")).to_contain_text(["PC1", "PC3", "PC10"])


def test_an_older_result_of_100000_rows_in_many_groups_draws_a_sample(browse, record):
    count = 100_000
    rows = type(record.rows)(
        complete=True,
        rows=list(range(1, count + 1)),
        in_test_file=[False] * count,
        labels=None,
        coordinates=np.random.default_rng(0).normal(size=(count, 1)),
        groups=[f"bed {row % 5000}" for row in range(count)],
    )
    page = browse(replace(record, rows=rows, profiles=None, data=replace(record.data, rows=count)))
    assert len(traces(page)[0]["x"]) == 3000
    expect(page.locator("#explorer-plot .ytitle")).to_have_text(ROW_AXIS)
    expect(page.locator("#explorer-caption")).to_contain_text("3,000 of the 100,000 rows")
    assert tip_at(page, centres(page, page.locator(DOTS))[0])[1].startswith("bed: bed ")
    page.locator("#rows-body input").first.check()
    expect(page.locator("#profile-note")).to_contain_text("does not hold")
