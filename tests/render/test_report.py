"""report.html as a text, and the notebook display. The browser's view is in test_explorer.py."""

import base64
import hashlib
import json
import re
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from support import IRIS, QUICK, ROOT, X

from pcabench.checks.options import check_settings
from pcabench.messages import Observer
from pcabench.render import FIGURES, wordings
from pcabench.render.figures import Drawing
from pcabench.render.html import notebook_html, report_html
from pcabench.render.points import Amounts, Levels, colourings
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.settings.files import experiment_toml
from pcabench.settings.study import Output
from pcabench.store.result_json import read_record, to_json
from pcabench.study.run import run_study

NASTY = ["</script><script>", "<!--", "<a href=x>&amp;", "a\"'\\"]
DRAWINGS = [Drawing("scree", 'A "caption" <b>', b"", b"<svg/>")]


def record_of(table=None, **options):
    experiment = check_settings(Experiment().with_settings({"scaling": "column"} | options))
    return run_study(experiment, Observer(), Supplied(table)).record


def parsed(text):
    return BeautifulSoup(text, "html.parser")


def explorer_data(page):
    return json.loads(page.find(id="explorer-data").string)


def caption(page):
    return page.find(id="explorer-caption").get_text()


@pytest.fixture(scope="module")
def record():
    table = IRIS.set_axis([*NASTY, "species"], axis=1)
    table = table.assign(
        species=np.repeat(NASTY[:3], 50), name=[f"{NASTY[0]}{row}" for row in range(150)]
    )
    return record_of(table, target="species", id="name", **QUICK)


@pytest.fixture(scope="module")
def page(record):
    return parsed(report_html(record, DRAWINGS, ""))


def test_the_page_loads_nothing_and_runs_only_its_own_scripts(page):
    policy = page.find("meta", attrs={"http-equiv": "Content-Security-Policy"})["content"]
    rules = {name: allowed for name, *allowed in map(str.split, policy.split(";"))}
    scripts = [each.string.encode() for each in page("script", type=False)]
    digests = [base64.b64encode(hashlib.sha256(each).digest()).decode() for each in scripts]
    assert len(scripts) == 2
    assert rules["default-src"] == ["'none'"]
    assert rules["script-src"] == [f"'sha256-{digest}'" for digest in digests]
    links = {each["href"] for each in page(href=True)} - {"figures/scree.svg", "figures/scree.png"}
    assert links == {f"#{each['id']}" for each in page("section")}
    assert [each["src"][:5] for each in page(src=True)] == ["data:"]


def test_users_text_stays_text(page):
    assert len(page("script")) == 3
    assert not page("b")
    assert all(each.parent.name in ("nav", "figcaption") for each in page("a"))
    assert set(NASTY) <= {cell.get_text() for cell in page("td")}
    data = explorer_data(page)
    assert data["names"][0] == f"{NASTY[0]}0"
    assert set(data["variables"][0]["levels"]) == set(NASTY[:3])


def test_the_notebook_display_has_the_main_figures_and_no_scripts(record):
    shown = parsed(notebook_html(record, Output(loadings=True, confusion=True)))
    assert not shown(["script", "a", "link"])
    assert [each["src"][:14] for each in shown("img")] == ["data:image/png"] * 4
    assert set(NASTY) <= {cell.get_text() for cell in shown("td")}


def test_a_table_of_eight_recipes_is_split_between_them():
    recipes = ["none", "column", "row", "l2", "snv", "pareto", "robust", "range"]
    record = record_of(IRIS, classify=False, scaling=recipes, components=2)
    parts = parsed(report_html(record, [], "")).find(id="scree")("table")
    assert len(parts) > 1
    assert [each.get_text() for part in parts for each in part("th", colspan=True)] == recipes
    assert {part("tr")[1].th.get_text() for part in parts} == {"k"}


def test_no_folder_of_the_users_is_named(tmp_path):
    folder = tmp_path / "confidential"
    folder.mkdir()
    table = IRIS.assign(name=[f"s{row}" for row in range(150)])
    files = {key: str(folder / f"{key}.csv") for key in ("data", "test", "labels")}
    table[::2].drop(columns="species").to_csv(files["data"], index=False)
    table[1::2].drop(columns="species").to_csv(files["test"], index=False)
    table[["name", "species"]].to_csv(files["labels"], index=False)
    record = record_of(**files, id="name", target="species", baselines=False)

    rerun = experiment_toml(record.experiment, tmp_path / "far/away")
    assert rerun.count("confidential") == 3
    text = report_html(record, [], rerun)
    assert "confidential" not in text
    shown = tomllib.loads(parsed(text).pre.get_text())
    assert shown == tomllib.loads(rerun) | {key: f"{key}.csv" for key in files}


def test_100000_rows_are_sampled_alike_before_and_after_storage(saved):
    rows = np.random.default_rng(0).normal(size=(100_000, 3))
    rows[77_777] = 40
    record = record_of(rows, classify=False, components=2)
    text = report_html(record, [], "")
    stored = read_record(saved(to_json(record), "result.json"))
    # Apart from the assert, which would spend minutes on the difference of two such texts.
    is_same = report_html(stored, [], "") == text
    assert is_same

    page = parsed(text)
    data = explorer_data(page)
    assert 3000 <= len(data["numbers"]) <= 3200
    assert f"a sample: {len(data['numbers']):,} of the 100,000 rows" in caption(page)
    odd = data["numbers"].index(77_778)
    assert odd in data["marks"][0]["rows"]
    assert data["profiles"]["values"][data["profiles"]["rows"].index(odd)] == [40] * 3


def test_a_small_table_is_not_called_a_sample(page):
    assert len(explorer_data(page)["numbers"]) == 150
    assert "sample" not in caption(page)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", "9", "", "10"], Levels("Colour", ["9", "10", "(empty)"], [1, 0, 2, 1])),
        ([*map(str, range(11)), ""], Amounts("Colour", [*range(11), None])),
    ],
)
def test_only_many_numbers_get_a_colour_scale(record, cells, expected):
    rows = replace(record.rows, complete=False, colors=cells)
    assert colourings(replace(record, rows=rows))[0] == expected


def test_every_figure_and_table_has_its_place():
    template = (ROOT / "pcabench/render/html/report.html").read_text()
    topics = {each["topic"] for each in wordings("tables").values()} - {"image", ""}
    assert {*FIGURES, *topics} <= set(re.findall(r'{{ topic\("(\w+)"', template))


def test_only_the_notes_that_the_terminal_prints_stand_at_the_top():
    record = record_of(IRIS.assign(year=[2007, 2008] * 75), **QUICK)
    header = parsed(report_html(record, [], "")).header
    warning, guess = header.find("ul", recursive=False)("li")
    assert "--ignore=year" in warning.get_text()
    assert "--target chooses another" in guess.get_text()
    assert all(note.message in header.get_text() for note in record.notes)
    assert len(record.notes) > 2


def test_nothing_is_shown_twice():
    table = IRIS.assign(id=range(1, 151))
    table.loc[20, "sw"] = 9
    page = parsed(report_html(record_of(table, id="id", color="species", **QUICK), [], ""))
    data = explorer_data(page)
    assert [each["title"] for each in data["variables"]] == ["species", "Held-out prediction"]
    assert data["names"] is None
    assert page.find(id="outliers").td.get_text() == "21"


def test_a_wide_table_keeps_the_profiles_of_its_odd_rows_within_a_budget():
    rows = np.random.default_rng(0).normal(size=(40, 20_000)) + np.arange(40)[:, None]
    rows[7, 12_345] = 5000
    record = record_of(rows, classify=False, scaling="none", components=1)
    profiles = explorer_data(parsed(report_html(record, [], "")))["profiles"]
    assert np.size(profiles["values"]) <= 250_000
    assert (profiles["oddColumns"][7][0], profiles["oddValues"][7][0]) == (12_345, 5000)


def test_a_gap_stays_a_gap_in_a_stored_profile(saved):
    rows = X + 1e9
    rows[3, 1] = np.nan
    record = record_of(rows, classify=False, missing="impute")
    stored = read_record(saved(to_json(record), "result.json")).profiles
    np.testing.assert_allclose(stored.values, rows, rtol=0, atol=0.005)
    np.testing.assert_allclose(stored.deviations, np.nanstd(rows, axis=0, ddof=1), rtol=1e-6)
