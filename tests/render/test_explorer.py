"""The report in a headless browser: Chromium, or the Firefox that PCABENCH_BROWSER names."""

import io
import os
import shlex
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsers import BROWSER, Firefox, started_tab, until
from PIL import Image
from pypdf import PdfReader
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

# A browser that was asked for must be there.
pytestmark = pytest.mark.skipif(
    not shutil.which(BROWSER) and "PCABENCH_BROWSER" not in os.environ, reason="needs chromium"
)

CLASSES = ["$x$ &amp; %{y}", "<a href='x'>a</a>", "<b>b</b><br>c"]
ODD_NAME, ODD_ROW = "</script><i>%{x}</i> &lt;", 20
COLOUR = "<sub>depth</sub> %{x}"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="1in" height="2in"/>'
PLOT = "#explorer-plot"
DOTS, RINGS = (f"{PLOT} .scatterlayer .trace:nth-child({at}) .point" for at in (1, 2))
FIRST_CLASS = "#explorer-legend input"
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
        sex=["male", "female"] * 75,
        **{COLOUR: np.arange(150) / 10},
    )
    table.loc[ODD_ROW, ["name", "sw"]] = ODD_NAME, 9.0
    return table


@pytest.fixture(scope="module")
def record(flowers):
    return record_of(flowers, **ROLES, components=2, **QUICK)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    """Starting takes seconds, so the tests share one tab."""
    with started_tab(tmp_path_factory.mktemp("browser")) as started:
        started.record = None
        yield started


@pytest.fixture
def browse(tab, tmp_path):
    """Opens a record's report. No page may log an error or ask for anything but itself."""

    def open_report(record, edit=str):
        tab.record, tab.path = record, tmp_path / "report.html"
        tab.path.write_bytes(edit(html_of(record)).encode())
        tab.open(tab.path.as_uri())
        return tab

    tab.resize(1280, 900)
    yield open_report
    faults, tab.faults = tab.faults, []
    assert faults == []


@pytest.fixture
def page(tab, browse, record):
    """The flowers' report, coloured by species. Loading takes a second, so an open one is kept."""
    if tab.record is not record:
        browse(record)
    tab.run(
        """() => {
            const get = (id) => document.getElementById(id);
            get("rows-search").value = "";
            get("explorer-ellipses").checked = false;
            const buttons = "#explorer-unhide, #explorer-unpick, #exclusion-clear, [data-key='0']";
            document.querySelectorAll(buttons).forEach((it) => it.checkVisibility() && it.click());
            Object.entries({x: 0, y: 1, colour: 1, shape: 0})
                .forEach(([name, index]) => (get(`explorer-${name}`).selectedIndex = index));
            get("rows-list").selectedIndex = 0;
            ["explorer-x", "rows-list"].forEach((id) => get(id).dispatchEvent(new Event("change")));
        }"""
    )
    return tab


def html_of(record):
    return report_html(record, [Drawing("scree", "Scree", b"", SVG)], "")


def traces(page, plot=PLOT):
    return page.one(plot, "it.data")


def trace(page, name):
    return next((each for each in traces(page) if each.get("name") == name), {"x": []})


def tip_at(page, place):
    page.point(place)
    return page.each("#explorer-tip div")


def listed(page):
    lines = page.each("#rows-body tr", "[...it.cells].slice(1).map(cell => cell.textContent)")
    return pd.DataFrame(lines, columns=page.each("#rows-head button"))


def found(page, wanted):
    page.enter("#rows-search", wanted)
    return listed(page)["Row"].tolist()


def x_range(page):
    return page.one(PLOT, "it.layout.xaxis.range")


def hint(page):
    return page.one("#explorer-hint")


def flag(page):
    return page.one("#exclusion-flag", "it.value")


def in_list(number, control="button"):
    return f"#rows-body tr:has([value='{number - 1}']) {control}"


def printed(page):
    return " ".join(
        " ".join(x.extract_text() for x in PdfReader(io.BytesIO(page.pdf())).pages).split()
    )


def test_pointing_names_the_row_and_its_text_stays_text(page):
    lines = tip_at(page, page.centres(DOTS)[ODD_ROW])
    assert lines[:3] == [f"{ODD_NAME} (row 21)", f"{COLOUR}: 2", f"species: {CLASSES[0]}"]
    assert {"bed: bed 2", "sex: male", "outlier"} <= set(lines)
    assert page.each("#explorer :is(a, b, i, sub)") == []


def test_the_menus_offer_components_that_were_not_chosen(page, record, flowers):
    page.enter("#explorer-x", "PC4")
    page.enter("#explorer-y", "PC1")
    assert f"PC4 ({record.pca.shares[3]:.1%}" in page.one(f"{PLOT} .xtitle")
    scores = stats.zscore(flowers.iloc[:, :4].to_numpy(), ddof=1) @ record.pca.components.T
    dots = traces(page)[0]
    np.testing.assert_allclose([dots["x"], dots["y"]], scores.T[[3, 0]], rtol=1e-3)


def test_any_sample_variable_gives_the_colour_or_the_shape(page):
    titles = [COLOUR, "species", "bed", "Held-out prediction", "sex", "(none)"]
    assert page.each("#explorer-colour option") == titles
    page.enter("#explorer-shape", "sex")
    marker = traces(page)[0]["marker"]
    assert marker["symbol"] == ["square", "circle"] * 75
    assert pd.factorize(np.array(marker["color"]))[0].tolist() == np.repeat(range(3), 50).tolist()
    ticked = page.each("#explorer-legend label:has(:checked)", "it.lastChild.textContent")
    assert ticked == [*CLASSES, "female", "male"]
    page.enter("#explorer-colour", COLOUR)
    page.enter("#explorer-shape", COLOUR)
    assert page.one(".cbtitle text") == COLOUR
    assert pd.Series(traces(page)[0]["marker"]["symbol"]).value_counts().between(37, 38).all()


def test_an_ellipse_holds_95_percent_of_a_normal_group(page, record):
    page.click("#explorer-ellipses")
    drawn = [each for each in traces(page) if each["mode"] == "lines"]
    for line, own in zip(drawn, np.split(record.rows.coordinates, 3), strict=True):
        edge = np.transpose([line["x"], line["y"]]) - own.mean(axis=0)
        squares = np.vecdot(edge @ np.linalg.inv(np.cov(own.T)), edge)
        np.testing.assert_allclose(squares, 2 * stats.f.ppf(0.95, 2, 49), rtol=1e-3)


def test_a_hidden_class_takes_its_rings_along_and_stays_hidden(page, record):
    assert len(trace(page, "Outliers")["x"]) == len(record.outliers.rows)
    page.press(FIRST_CLASS, "Space")
    for menu, name in (("x", "PC3"), ("colour", "bed"), ("colour", "species")):
        page.enter(f"#explorer-{menu}", name)
        assert len(traces(page)[0]["x"]) == 100
        assert len(trace(page, "Outliers")["x"]) == sum(row > 50 for row in record.outliers.rows)
    assert not page.one(FIRST_CLASS, "it.checked")
    assert page.one("#explorer-unhide") == "Show the 50 hidden rows"
    page.press("#explorer-unhide", "Enter")
    assert len(traces(page)[0]["x"]) == 150
    assert page.has_focus(PLOT)


def test_the_wrong_predictions_are_listed_and_marked(page, record):
    expected = predictions_frame(record).query("~correct")
    page.enter("#rows-list", f"Wrong predictions ({len(expected)})")
    shown = listed(page)[["Name", "species", "Held-out prediction"]]
    assert shown.to_numpy().tolist() == expected[["name", "actual", "prediction"]].values.tolist()
    marked = record.rows.coordinates[expected["row"] - 1, 0]
    np.testing.assert_allclose(trace(page, "Wrong predictions")["x"], marked, rtol=1e-3)


def test_the_list_sorts_and_turns_its_pages_under_one_tab_stop(page, record):
    page.press("#rows-leave", "Tab")
    assert page.has_focus(in_list(1))
    page.keys("ArrowDown", "Enter", "ArrowDown", "ArrowLeft", "Space")
    assert (hint(page), flag(page)) == ("Picked plant1 (row 2).", "--exclude plant2")
    page.keys("Tab")
    assert page.has_focus("#rows-previous")
    page.keys("Shift+Tab")
    assert page.has_focus(in_list(3, "input"))

    to_q = ["ArrowRight"] * listed(page).columns.get_loc("Q")
    page.keys("Home", *to_q)
    for order in (np.argsort(record.rows.q), np.argsort(record.rows.q)[::-1]):
        page.keys("Enter")
        assert listed(page)["Row"][0] == str(order[0] + 1)
    page.click("#rows-head button")
    page.press("#rows-next", "Enter", "Enter")
    assert listed(page)["Row"].tolist() == [str(row) for row in range(101, 151)]
    assert page.has_focus("#rows-next[aria-disabled=true]")


def test_search_finds_a_row_as_the_page_names_it_and_words_by_their_start(page):
    for wanted in ("nothing", "lant7", "test row 8"):
        assert found(page, wanted) == []
    for wanted in ("8", "Row 8", "PLANT7", "plant7 (row 8)"):
        assert found(page, wanted) == ["8"]
    assert found(page, "</script>") == ["21"]
    assert found(page, "male") == found(page, "mal") == [str(row) for row in range(1, 151, 2)]


def test_the_sentence_the_bars_and_the_note_name_one_column(page, record, flowers):
    page.click(in_list(21))
    assert "odd mostly in the column sw (9, " in page.one("#profile-note")
    assert record.outliers.worst[0].columns == ["sw"]
    for number in (21, 1, 60, 99):
        page.one(in_list(number), "it.click()")
        bars, names = traces(page, "#profile-plot")[0], page.each("#profile-plot .ytick text")
        longest = page.one("#profile-plot", "it.layout.yaxis.ticktext")[np.argmax(bars["x"])]
        assert page.one("#profile-note").split(" (")[0].endswith(f" {longest}")
        assert sorted(names) == sorted(flowers.columns[:4])
        distances = record.rows.q if "Q" in page.one("#profile-plot .xtitle") else record.rows.t2
        assert sum(bars["x"]) == pytest.approx(distances[number - 1], rel=2e-3)


def test_the_zoom_outlasts_a_change_of_colour_and_a_lost_pick_gets_a_hint(page):
    whole = x_range(page)
    page.press(PLOT, "+")
    assert np.ptp(zoomed := x_range(page)) < 0.7 * np.ptp(whole)
    page.keys("ArrowRight")
    assert (moved := x_range(page))[0] > zoomed[0]
    page.enter("#explorer-colour", "bed")
    assert x_range(page) == moved
    page.keys("0")
    assert x_range(page) == pytest.approx(whole)

    page.click(in_list(1))
    x, y = page.centres(PLOT)[0]
    page.drag((x, y), (x + 30, y + 30), (x + 60, y + 60))
    until(lambda: hint(page) == "Picked plant0 (row 1), which is outside the zoom.")
    page.click(FIRST_CLASS)
    assert hint(page) == "Picked plant0 (row 1), which is hidden."
    page.press("#explorer-find", "Enter")
    until(lambda: hint(page) == "Picked plant0 (row 1).")
    assert np.ptp(x_range(page)) < 0.2 * np.ptp(whole)
    assert page.has_focus(PLOT)


def test_the_focus_never_lies_under_the_menu(page):
    page.resize(700, 700)
    page.press("#rows-search")
    while not page.has_focus("#explorer-x"):
        # As a reader who has scrolled on finds it: what comes before is under the menu.
        page.run("() => scrollBy(0, document.activeElement.getBoundingClientRect().top - 60)")
        page.keys("Shift+Tab")
        top, menu = (page.one(x, "it.getBoundingClientRect()") for x in (":focus", "nav"))
        assert top["top"] >= menu["bottom"]
        assert page.has_focus("#explorer *")


def test_a_saved_view_says_what_it_lacks_and_figures_leave_the_page_alone(page):
    page.click(FIRST_CLASS)
    page.press(PLOT, "+")
    words = list(ElementTree.parse(page.download("#explorer-save")).getroot().itertext())
    assert {*CLASSES[1:], "Wrong predictions"} <= set(words)
    assert f"Hidden: 50 rows whose species is {CLASSES[0]}." in words
    assert any(each.startswith("Outside the zoom: ") for each in words)
    page.click("#explorer-unhide")
    page.press(PLOT, "0")
    words = list(ElementTree.parse(page.download("#explorer-save")).getroot().itertext())
    assert {*CLASSES, "Outliers"} <= set(words)
    assert not any(each.startswith(("Hidden", "Outside")) for each in words)

    assert page.download("figure a.svg").read_bytes() == SVG
    with Image.open(page.download("figure a.png")) as picture:
        assert (picture.size, np.round(picture.info["dpi"]).tolist()) == ((300, 600), [300, 300])


def test_on_a_phone_a_tap_picks_and_a_swipe_scrolls(page):
    page.resize(390, 800)
    until(lambda: page.one(f"{PLOT} .main-svg", "it.clientWidth") < 390)
    assert page.one(f"{PLOT} .nsewdrag", "it.getBoundingClientRect().width") > 280
    x, y = page.centres(DOTS)[ODD_ROW]
    page.tap((x + 10, y + 10))
    until(lambda: hint(page) == f"Picked {ODD_NAME} (row 21).")
    assert not page.is_visible("#explorer-tip")
    until(lambda: page.run("() => document.documentElement.scrollWidth <= 390"))

    page.run("() => addEventListener('touchstart', it => (window.touched = it), true)")
    for plot in ("#profile-plot", PLOT):
        x, y = page.centres(plot)[0]
        before, top = page.one(plot, "it.layout.xaxis.range"), page.run("() => scrollY")
        page.swipe(*((x + step, y + 2 * step) for step in range(0, 50, 10)))
        assert page.run("() => touched.defaultPrevented") is False
        assert page.one(plot, "it.layout.xaxis.range") == before
        # Firefox hands a made-up touch to the page, but never scrolls for it.
        until(lambda top=top: isinstance(page, Firefox) or page.run("() => scrollY") < top)
    assert hint(page) == f"Picked {ODD_NAME} (row 21)."


def test_a_mark_stays_inside_its_cell(page):
    overhangs = page.each(
        "td .mark",
        """it.checkVisibility() && it.textContent.trim()
            ? it.getBoundingClientRect().right - it.parentNode.getBoundingClientRect().right
            : null""",
    )
    assert max(each for each in overhangs if each is not None) < 0


def test_print_opens_the_folded_sections_and_leaves_the_explorer_out(page):
    assert page.is_visible("#explorer")
    text = printed(page)
    assert "pcabench run experiment.toml" in text
    assert "Scree" in text
    assert "Zoom in" not in text
    assert page.each("details[open]") == []


def test_the_plot_follows_the_menus_after_going_back(page):
    page.enter("#explorer-x", "PC2")
    page.enter("#explorer-y", "PC3")
    page.click("nav [href='#methods']")
    until(lambda: page.run("() => location.hash && history.state"))
    page.open("about:blank")
    page.back()
    for axis, name in (("x", "PC2"), ("y", "PC3")):
        assert page.one(f"#explorer-{axis}", "it.value") == name
        assert name in page.one(f"{PLOT} .{axis}title")


def test_looking_and_leaving_out_are_two_actions_that_outlast_a_reload(page, record, flowers):
    page.click(in_list(9))
    assert hint(page) == "Picked plant8 (row 9)."
    page.drag(page.centres(in_list(10, "td:nth-child(3)"))[0], times=2)
    assert hint(page) == "Picked plant9 (row 10)."
    page.drag(page.centres(DOTS)[ODD_ROW], times=2)
    assert f"{ODD_NAME} (row 21)" in page.one("#profile-title")
    assert page.one("[aria-selected=true] button") == "21"
    assert len(trace(page, "Picked")["x"]) == 1
    assert not page.is_visible("#exclusion")

    page.click(in_list(21, "input"))
    page.click(in_list(8, "input"))
    assert len(trace(page, "To leave out")["x"]) == 2
    name, names = shlex.split(flag(page))
    rerun = record_of(flowers, **ROLES, components=2, **QUICK, **{name[2:]: names})
    assert set(record.rows.rows) - set(rerun.rows.rows) == {8, 21}

    # The rerun writes over the page, whose rows then stand in other places.
    page.click(in_list(30, "input"))
    page.click(in_list(40))
    page.enter("#explorer-x", "PC3")
    page.record = rerun
    as_first_stored = replace(rerun, profiles=replace(rerun.profiles, contributions=None))
    page.path.write_bytes(html_of(as_first_stored).encode())
    page.reload()
    assert hint(page) == "Picked plant39 (row 40)."
    assert shlex.split(flag(page))[1] == f"{names},plant29"
    assert "PC3" in page.one(f"{PLOT} .xtitle")
    assert "It stands out most in" in page.one("#profile-note")
    assert not page.is_visible("#profile-plot")


def test_without_scripts_the_figures_remain_and_all_is_printed(browse, record):
    page = browse(replace(record), lambda html: html.replace("<script>", "<script type=off>"))
    assert not page.is_visible("#explorer")
    assert page.is_visible("figure img")
    assert "pcabench run experiment.toml" in printed(page)


def test_in_a_crowd_of_images_each_ring_names_its_own_row(browse, digits, digits_folder):
    record = read_record(digits_folder / "result.json")
    page, rows = browse(record), record.shown_rows
    flagged = np.flatnonzero(rows.outlier)
    places = np.array(page.centres(RINGS))
    gaps = np.linalg.norm(places[:, None] - places, axis=2) + 99 * np.eye(len(places))
    # Two rings within a pixel cannot be told apart without zooming.
    for at in np.flatnonzero(gaps.min(axis=1) > 2)[::8]:
        name = row_words(rows.rows[flagged[at]], in_test_file=rows.in_test_file[flagged[at]])
        assert tip_at(page, places[at].tolist())[0] == name

    count = len(record.outliers.test_rows)
    page.enter("#rows-list", f"Outliers of the test file ({count})")
    assert listed(page)["Row"].tolist() == [f"test {row:,}" for row in record.outliers.test_rows]
    last = record.outliers.test_rows[-1]
    for wanted in (f"{last:,}", str(last), f"test row {last:,}"):
        assert found(page, wanted) == [f"test {last:,}"]
    assert last > 999
    page.press("#rows-body button", "Enter", "ArrowLeft", "Space")
    assert "lacks 1 of the test file" in page.one("#exclusion-note")
    pixels = np.loadtxt(ROOT / "data/optdigits.tes", delimiter=",")[last - 1]
    assert traces(page, "#profile-plot")[0]["z"] == pixels[:64].reshape(8, 8).tolist()


def test_a_picked_spectrum_is_drawn_against_the_mean(browse):
    curves, octane = spectra()
    table = pd.DataFrame(curves, columns=[f"{900 + 2 * at} nm" for at in range(40)])
    page = browse(record_of(table.assign(octane=octane), target="octane", components=1, **QUICK))
    page.click(in_list(3))
    mean, own, *_ = traces(page, "#profile-plot")
    np.testing.assert_allclose([mean["y"], own["y"]], [curves.mean(axis=0), curves[2]], atol=0.005)
    assert page.one("#profile-plot .xtitle") == "Wavelength (nm)"
    assert {"PC1", "PC3", "PC10"} <= set(page.each("#explorer-x option"))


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
    assert page.one(PLOT, "it.data[0].x.length") == 3000
    assert page.one(f"{PLOT} .ytitle") == ROW_AXIS
    assert "3,000 of the 100,000 rows" in page.one("#explorer-caption")
    assert tip_at(page, page.centres(f"{DOTS}:first-child")[0])[1].startswith("bed: bed ")
    page.click("#rows-body button")
    assert "does not hold" in page.one("#profile-note")
