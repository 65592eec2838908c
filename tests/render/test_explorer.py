"""The report in headless Chromium. Skipped where `chromium` is not on the PATH."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import IRIS, QUICK

from pcabench.launch import conduct
from pcabench.messages import Observer
from pcabench.render.figures import Drawing
from pcabench.render.html import report_html
from pcabench.settings.experiment import Experiment
from pcabench.study.space import check_settings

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
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90"/>'
PATIENCE = 120_000  # Milliseconds: on a busy machine, plotly.js is slow to start.
DOTS = ".scatterlayer .point"


@pytest.fixture(scope="module")
def record():
    table = IRIS.assign(
        species=np.repeat(CLASSES, 50),
        name=[f"plant {row}" for row in range(150)],
        bed=[f"bed {row % 6}" for row in range(150)],
        **{COLOUR: np.arange(150) / 10},
    )
    table.loc[ODD_ROW, ["name", "sw"]] = ODD_NAME, 9.0
    options = {"target": "species", "id": "name", "group": "bed", "color": COLOUR}
    options |= {"scaling": "column", "components": 3, "baselines": False, **QUICK}
    experiment = check_settings(Experiment().with_settings(options))
    return conduct(experiment, Observer(), data=table).record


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
    opened.emulate_media(media="screen")
    for menu, index in (("Across", 0), ("Up", 1), ("Colour", 0)):
        opened.get_by_label(menu).first.select_option(index=index)
    return opened


def hover_lines(page, dot):
    dot.hover(force=True)
    lines = page.locator(".hovertext .line")
    lines.first.wait_for()
    return lines.all_text_contents()


def test_hover_names_the_row_and_its_text_stays_text(page):
    lines = hover_lines(page, page.locator(DOTS).nth(ODD_ROW))
    assert lines[:5] == [
        f"{ODD_NAME} (row 21)",
        f"{COLOUR}: 2",
        f"species: {CLASSES[0]}",
        "bed: bed 2",
        "Outlier",
    ]


def test_the_menus_pick_any_two_components(page, record):
    page.locator("#explorer-x").select_option("PC3")
    page.locator("#explorer-y").select_option("PC1")
    expect(page.locator(".xtitle")).to_contain_text(f"PC3 ({record.pca.shares[2]:.1%}")
    expect(page.locator(".ytitle")).to_contain_text("PC1")
    drawn = page.locator(DOTS).evaluate_all(
        "dots => dots.map(dot => dot.getBoundingClientRect()).map(box => [box.x, -box.y])"
    )
    for pixels, component in zip(np.transpose(drawn[:150]), (2, 0), strict=True):
        assert np.corrcoef(pixels, record.rows.coordinates[:, component])[0, 1] > 0.9999


def test_the_colour_follows_the_color_column_the_target_or_the_group(page):
    menu, legend = page.locator("#explorer-colour"), page.locator(".legendtext")
    expect(menu.locator("option")).to_have_text([COLOUR, "species", "bed", "(none)"])
    expect(page.locator(".cbtitle text")).to_have_text(COLOUR)
    menu.select_option("species")
    expect(legend).to_have_text([*CLASSES, "Outlier"])
    expect(page.locator("#explorer-plot svg a")).to_have_count(0)
    menu.select_option("bed")
    expect(legend).to_have_text([*(f"bed {number}" for number in range(6)), "Outlier"])


def test_every_outlier_has_a_ring(page, record):
    rings = page.locator(".scatterlayer .trace").last.locator(".point")
    assert ODD_ROW + 1 in record.outliers.rows
    expect(rings).to_have_count(len(record.outliers.rows))


def test_a_mark_stays_inside_its_cell(page):
    overhangs = page.locator("td .mark").evaluate_all(
        """marks => marks.filter(mark => mark.textContent.trim()).map(mark =>
            mark.getBoundingClientRect().right - mark.parentNode.getBoundingClientRect().right)"""
    )
    assert max(overhangs) < 0


def test_print_has_the_figures_without_the_explorer(page):
    expect(page.locator("#explorer")).to_be_visible()
    page.emulate_media(media="print")
    expect(page.locator("#explorer")).to_be_hidden()
    expect(page.locator("figure img")).to_be_visible()


def test_without_scripts_the_figures_remain(browse, record):
    page = browse(record, java_script_enabled=False)
    assert page.locator("#explorer").is_hidden()
    assert page.locator("figure img").is_visible()


def test_one_component_of_100000_rows_in_many_groups_draws_a_sample(browse, record):
    count = 100_000
    rows = type(record.rows)(
        complete=True,
        rows=list(range(1, count + 1)),
        in_test_file=[False] * count,
        labels=None,
        coordinates=np.random.default_rng(0).normal(size=(count, 1)),
        groups=[f"bed {row % 5000}" for row in range(count)],
    )
    page = browse(replace(record, rows=rows, data=replace(record.data, rows=count)))
    expect(page.locator(DOTS)).to_have_count(3000)
    expect(page.locator(".scatterlayer .trace")).to_have_count(1)
    expect(page.locator(".ytitle")).to_have_text("Row in the file")
    expect(page.locator("#explorer .caption")).to_contain_text("3,000 of the 100,000 rows")
    assert hover_lines(page, page.locator(DOTS).first)[1].startswith("bed: bed ")
