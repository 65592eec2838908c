"""report.html, one self-contained page with its explorer, and the notebook display."""

import base64
import hashlib
import sys
import tomllib
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import tomli_w

from pcabench.messages import Observer, counted
from pcabench.render.figures import Drawing, draw_figures
from pcabench.render.grid import Grid
from pcabench.render.html.explorer import explorer_data
from pcabench.render.methods import methods_paragraph, references
from pcabench.render.tables import result_tables
from pcabench.render.templates import filled
from pcabench.render.verdict import verdict_lines
from pcabench.render.words import what_was_read
from pcabench.settings.experiment import SPECS
from pcabench.settings.study import Output
from pcabench.study.record import Record

_PAGE_CHARACTERS = 90
_IN_A_NOTEBOOK = ("accuracy", "error", "recall", "hidden_cells", "scree", "scatter", "loadings")
_SCRIPTS = ("variables.js", "plot.js", "rows.js", "profile.js", "page.js")


def report_html(record: Record, drawings: Sequence[Drawing], rerun: str) -> str:
    """The page. Its explorer is hidden until its script has run, so it is whole without scripts."""
    scripts = _scripts()
    digests = (_encoded(hashlib.sha256(each.encode()).digest()) for each in scripts)
    data = msgspec.json.encode(explorer_data(record), enc_hook=lambda x: x.tolist()).decode()
    return _page(
        "report.html",
        record,
        drawings=drawings,
        grids=result_tables(record, Output(loadings=True, confusion=True), rows=(20, 64)),
        scripts=scripts,
        allowed_scripts=" ".join(f"'sha256-{digest}'" for digest in digests),
        # With no "<" in it, no name can end the element that holds it.
        explorer_data=data.replace("<", "\\u003c"),
        methods=methods_paragraph(record),
        references=references(record),
        settings=map(_without_folder, rerun.strip().split("\n")[1:]),
    )


def notebook_html(record: Record, view: Output) -> str:
    """The verdict, the main figures and the tables, without scripts."""
    drawings = draw_figures(record, Observer(), _IN_A_NOTEBOOK)
    return _page("notebook.html", record, drawings=drawings, grids=result_tables(record, view))


def _page(name: str, record: Record, **values: object) -> str:
    values |= {"verdict": verdict_lines(record), "more": verdict_lines(record, details=True)}
    values |= {"counted": counted, "encoded": _encoded, "page_wide_parts": _page_wide_parts}
    return filled(__file__, name, record=record, what_was_read=what_was_read(record), **values)


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _page_wide_parts(grid: Grid) -> Iterator[tuple[Any, Any]]:
    """For each part, its columns with the width of their marks, and its groups with their sizes."""
    has_groups = any(each.group for each in grid.columns)
    needs = [grid.width(at) + 1 for at in range(len(grid.columns))]
    for panel in grid.panels(needs, _PAGE_CHARACTERS if has_groups else sys.maxsize):
        runs = groupby(grid.columns[at].group for at in panel if has_groups)
        yield [(at, grid.mark_width(at)) for at in panel], [(x, len([*run])) for x, run in runs]


@cache
def _scripts() -> tuple[str, str]:
    """plotly.js, then ours in one scope. Neither holds anything of the user's."""
    # Importing it adds a warnings filter, which must not outlive this.
    with warnings.catch_warnings():
        from plotly.offline import get_plotlyjs

    ours = (Path(__file__).with_name(name).read_text("utf-8") for name in _SCRIPTS)
    return get_plotlyjs(), '"use strict";\n{\n' + "\n".join(ours) + "}"


def _without_folder(setting: str) -> str:
    """Reports get passed on, and even a relative path can tell of the user and their machine."""
    key = setting.partition(" = ")[0]
    if key not in SPECS or SPECS[key].kind != "path":
        return setting
    # A Windows path splits at both kinds of slash.
    return tomli_w.dumps({key: PureWindowsPath(tomllib.loads(setting)[key]).name}).strip()
