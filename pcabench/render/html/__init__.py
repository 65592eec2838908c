"""report.html, one self-contained page with its explorer, and the notebook display."""

import base64
import hashlib
import json
import tomllib
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

import tomli_w

from pcabench.messages import Note, Observer, counted
from pcabench.render.figures import Drawing, draw_figures
from pcabench.render.grid import Grid
from pcabench.render.html.explorer import explorer_caption, explorer_data
from pcabench.render.html.tables import escaped, table_html
from pcabench.render.methods import methods_paragraph, references
from pcabench.render.tables import result_tables
from pcabench.render.verdict import MORE, verdict_lines
from pcabench.render.words import what_was_read
from pcabench.settings.experiment import SPECS
from pcabench.settings.study import Output
from pcabench.study.record import Record

# For each place in report.html, its topics: a figure, its tables, or both. Those that have a title
# here are folded under it.
LAYOUT: dict[str, dict[str, str]] = {
    "how_many": {
        **dict.fromkeys(["accuracy", "error", "recall", "hidden_cells", "scree"], ""),
        "rules": "What each rule would choose",
        "mse": "How well the components rebuild the features",
    },
    "meaning": {
        **dict.fromkeys(["components", "loadings", "associations"], ""),
        "circle": "Each feature's correlations with the components",
        "coefficients": "The regression's coefficients",
        "spectra": "What the scaling does to the spectra",
        "sample": "What each scaling does to an image",
        "reconstruction": "An image, rebuilt from its components",
    },
    "rows": {"scatter": "The scores, as a figure", "outliers": "The outliers and their limits"},
    "quality": {
        **dict.fromkeys(["validation", "confusion", "predicted"], ""),
        "residuals": "The residuals",
        "models": "Other models, with and without PCA",
        "tests": "Is the difference real?",
        "tuning": "The best score at each setting of the model",
    },
    "columns": {"columns": "Each column's role, range and missing cells"},
}
_IN_A_NOTEBOOK = ("accuracy", "error", "recall", "hidden_cells", "scree", "scatter", "loadings")
_SCRIPTS = ("variables.js", "plot.js", "rows.js", "profile.js", "page.js")


def report_html(record: Record, drawings: Sequence[Drawing], rerun: str) -> str:
    """The explorer is hidden until its script has run, so a page without scripts is whole too."""
    scripts, inputs = _scripts(), record.data.inputs
    tables = result_tables(record, Output(loadings=True, confusion=True), roomy=True)
    topics = {
        place: "".join(_topic(name, fold, drawings, tables) for name, fold in own.items())
        for place, own in LAYOUT.items()
    }
    data = json.dumps(explorer_data(record), separators=(",", ":"), allow_nan=False)
    settings = map(_without_folder, rerun.split("\n")[1:])
    return _asset("report.html").format(
        **topics,
        title=escaped(f"PCA of {inputs[0].name}"),
        policy=_policy(scripts),
        style=_asset("report.css"),
        summary=_summary(record),
        if_scored="" if record.selection else " hidden",
        explorer_caption=explorer_caption(record),
        # With no "<" in it, no name can end the element that holds it.
        explorer_data=data.replace("<", "\\u003c"),
        methods=escaped(methods_paragraph(record)),
        references=_items(references(record)),
        settings="\n".join(map(escaped, settings)).strip(),
        inputs="<br>".join(escaped(f"SHA-256 of {each.name}: {each.sha256}") for each in inputs),
        versions=escaped(", ".join(map(" ".join, record.versions.items()))),
        scripts="".join(f"<script>{script}</script>" for script in scripts),
    )


def notebook_html(record: Record, view: Output) -> str:
    # Not every notebook shows an SVG picture.
    drawings = draw_figures(record, Observer(), _IN_A_NOTEBOOK)
    figures = "".join(_image(each, "png", each.png, ' width="560"') for each in drawings)
    folded = "".join(_folded(grid.title, table_html(grid)) for grid in result_tables(record, view))
    # These classes stop a notebook from reading $...$ in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{_summary(record)}{figures}{folded}</div>'


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


@cache
def _scripts() -> tuple[str, str]:
    """plotly.js, then ours in one scope. Neither holds anything of the user's."""
    # Importing it adds a warnings filter, which must not outlive this.
    with warnings.catch_warnings():
        from plotly.offline import get_plotlyjs

    return get_plotlyjs(), '"use strict";\n{\n' + "\n".join(map(_asset, _SCRIPTS)) + "}"


@cache
def _policy(scripts: tuple[str, ...]) -> str:
    """The page may load nothing and run only these scripts, whatever it holds."""
    digests = (base64.b64encode(hashlib.sha256(each.encode()).digest()) for each in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    # Plotly styles its plot inline, and saves it as a picture through a blob.
    return (
        f"default-src 'none'; script-src {allowed}; img-src data: blob:; "
        "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
    )


def _without_folder(setting: str) -> str:
    """Reports get passed on, and a path tells of the user and their machine."""
    key = setting.partition(" = ")[0]
    if key not in SPECS or SPECS[key].kind != "path":
        return setting
    # A Windows path splits at both kinds of slash.
    return tomli_w.dumps({key: PureWindowsPath(tomllib.loads(setting)[key]).name}).strip()


def _summary(record: Record) -> str:
    verdict = "".join(f"<p>{escaped(line)}</p>" for line in verdict_lines(record))
    notes = sorted(record.notes, key=lambda note: note.level != "warning")
    asking = "".join(_note(each) for each in notes if not each.waits_for_details)
    others = [_note(each) for each in notes if each.waits_for_details]
    more = _items(verdict_lines(record, details=True)) + "".join(others)
    title = f"{MORE}, and {counted(len(others), 'note')} on what was assumed or left out"
    return (
        f'<div class="verdict">{verdict}</div>\n<p>{escaped(what_was_read(record))}</p>\n'
        f'<ul class="notes">{asking}</ul>\n'
        + _folded(title if others else MORE, more and f'<ul class="notes">{more}</ul>')
    )


def _note(note: Note) -> str:
    level = f"<strong>{note.level.title()}:</strong>"
    return f'<li class="{note.level}">{level} {escaped(note.message)}</li>'


def _items(lines: Iterable[str]) -> str:
    return "".join(f"<li>{escaped(line)}</li>" for line in lines)


def _folded(title: str, content: str) -> str:
    return content and f"<details><summary>{escaped(title)}</summary>{content}</details>\n"


def _topic(name: str, fold: str, drawings: Sequence[Drawing], grids: Sequence[Grid]) -> str:
    figure = "".join(_figure(each) for each in drawings if each.name == name)
    tables = "".join(
        f'<div class="table"><h3>{escaped(grid.title)}</h3>\n{table_html(grid)}</div>\n'
        for grid in grids
        if grid.topic == name
    )
    parts = figure + (tables and f"<div>{tables}</div>")
    content = parts and f'<div class="topic" id="{name}">{parts}</div>\n'
    return _folded(fold, content) if fold else content


def _figure(drawing: Drawing) -> str:
    links = " ".join(
        f'<a class="{kind}" download="{drawing.name}.{kind}" href="figures/{drawing.name}.{kind}">'
        f"{words}</a>"
        for kind, words in (("svg", "SVG"), ("png", "PNG, 300 dpi"))
    )
    image = _image(drawing, "svg+xml", drawing.svg)
    return f"<figure>{image}<figcaption>{escaped(drawing.caption)} {links}</figcaption></figure>\n"


def _image(drawing: Drawing, kind: str, content: bytes, size: str = "") -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return f'<img alt="{escaped(drawing.caption)}"{size} src="{source}">'
