"""report.html, one self-contained page with its explorer, and the notebook display."""

import base64
import hashlib
import html
import json
import tomllib
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress, groupby
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import tomli_w

from pcabench.messages import Note, printable
from pcabench.render.grid import Cell, Column, Grid
from pcabench.render.points import MOST_LEGEND_LEVELS, Amounts, Levels, Points, palette
from pcabench.render.tables import result_tables
from pcabench.render.verdict import MORE, verdict_lines
from pcabench.render.words import component_name, component_title, what_was_read
from pcabench.settings.experiment import SPECS
from pcabench.settings.study import Output
from pcabench.study.record import Record

if TYPE_CHECKING:
    from pcabench.render.figures import Drawing

_LONGEST_UNWRAPPED_CELL = 32
_PAGE_CHARACTERS = 84


def _text(text: str) -> str:
    return html.escape(printable(text))


def report_html(record: Record, drawings: Sequence["Drawing"], rerun: str) -> str:
    """The explorer is hidden until its script has run, so a page without scripts is whole too."""
    points, scripts, inputs = Points.of(record), _scripts(), record.data.inputs
    tables = result_tables(record, Output(loadings=True, confusion=True), roomy=True)
    data = json.dumps(_explorer_data(record, points), separators=(",", ":"))
    return _asset("report.html").format(
        title=_text(f"PCA of {inputs[0].name}"),
        policy=_policy(scripts),
        style=_asset("report.css"),
        summary=_summary(record),
        explorer_caption=_explorer_caption(record, points),
        # With no "<" in it, no name can end the element that holds it.
        explorer_data=data.replace("<", "\\u003c"),
        figures="".join(map(_figure, drawings)),
        tables="".join(map(_table, tables)),
        settings="\n".join(_text(_without_folder(line)) for line in rerun.split("\n")[1:]).strip(),
        inputs="<br>".join(_text(f"SHA-256 of {each.name}: {each.sha256}") for each in inputs),
        versions=_text(", ".join(map(" ".join, record.versions.items()))),
        scripts="".join(f"<script>{script}</script>" for script in scripts),
    )


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def notebook_html(record: Record, view: Output) -> str:
    folded = "".join(
        f"<details><summary>{_text(grid.title)}</summary>{_table_body(grid)}</details>"
        for grid in result_tables(record, view)
    )
    # These classes stop a notebook from reading $...$ in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{_summary(record)}{folded}</div>'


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
    verdict = "".join(f"<p>{_text(line)}</p>" for line in verdict_lines(record))
    notes = sorted(record.notes, key=lambda note: note.level != "warning")
    asking = "".join(_note(each) for each in notes if not each.waits_for_details)
    more = "".join(f"<li>{_text(line)}</li>" for line in verdict_lines(record, details=True))
    more += "".join(_note(each) for each in notes if each.waits_for_details)
    return (
        f'<div class="verdict">{verdict}</div>\n<p>{_text(what_was_read(record))}</p>\n'
        f'<ul class="notes">{asking}</ul>\n'
        f'<details><summary>{MORE}</summary><ul class="notes">{more}</ul></details>'
    )


def _note(note: Note) -> str:
    level = f"<strong>{note.level.title()}:</strong>"
    return f'<li class="{note.level}">{level} {_text(note.message)}</li>'


def _figure(drawing: "Drawing") -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.svg).decode()}"
    caption = _text(drawing.caption)
    image = f'<img alt="{caption}" src="{source}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>\n"


def _table(grid: Grid) -> str:
    return f'<div class="table"><h3>{_text(grid.title)}</h3>\n{_table_body(grid)}</div>\n'


def _table_body(grid: Grid) -> str:
    parts = "".join(map(_table_part, _page_wide_parts(grid)))
    return f'{parts}<p class="caption">{_text(" ".join(grid.captions))}</p>'


def _page_wide_parts(grid: Grid) -> list[Grid]:
    """Split between groups of columns. Those in no group, such as k, stand in every part."""

    def width(columns: list[int]) -> int:
        texts = ([grid.columns[at].heading, *(row[at].text for row in grid.rows)] for at in columns)
        return sum(max(map(len, column)) + 2 for column in texts)

    groups: dict[str, list[int]] = {}
    for at, column in enumerate(grid.columns):
        groups.setdefault(column.group, []).append(at)
    shared = groups.pop("", [])
    parts: list[list[int]] = [[]]
    for group in groups.values():
        if parts[-1] and width(shared + parts[-1] + group) > _PAGE_CHARACTERS:
            parts.append([])
        parts[-1] += group
    shown = [sorted(shared + part) for part in parts]
    return [
        Grid("", [grid.columns[at] for at in kept], [[r[at] for at in kept] for r in grid.rows])
        for kept in shown
    ]


def _table_part(grid: Grid) -> str:
    head = ""
    if any(column.group for column in grid.columns):
        runs = groupby(each.group for each in grid.columns)
        groups = [(name, len(list(run))) for name, run in runs]
        spans = (
            f'<th colspan="{size}">{_breakable(name)}</th>' if name else "<th></th>" * size
            for name, size in groups
        )
        head = f"<tr>{''.join(spans)}</tr>"
    mark_widths = list(map(grid.mark_width, range(len(grid.columns))))

    def line(tag: str, cells: list[Cell]) -> str:
        parts = zip(cells, grid.columns, mark_widths, strict=True)
        return f"<tr>{''.join(_cell(tag, *each) for each in parts)}</tr>"

    head += line("th", [Cell(each.heading) for each in grid.columns])
    body = "\n".join(line("td", row) for row in grid.rows)
    return f'<div class="scroll"><table><thead>{head}</thead><tbody>\n{body}</tbody></table></div>'


def _breakable(recipe: str) -> str:
    """A browser would not wrap a chain between its steps."""
    return _text(recipe).replace("+", "+<wbr>")


def _cell(tag: str, cell: Cell, column: Column, mark_width: int) -> str:
    is_long, is_marked = len(cell.text) > _LONGEST_UNWRAPPED_CELL, cell.mark not in ("", "!")
    classes = " ".join(compress(("text", "long", "marked"), (column.is_text, is_long, is_marked)))
    attribute = f' class="{classes}"' if classes else ""
    # Every number leaves room for its column's widest mark, so that the digits line up.
    signs = cell.mark if column.is_text else cell.mark.ljust(mark_width)
    mark = f'<span class="mark">{_text(signs)}</span>' if signs else ""
    return f"<{tag}{attribute}>{_text(cell.text)}{mark}</{tag}>"


@cache
def _scripts() -> tuple[str, str]:
    """plotly.js, then ours. Neither holds anything of the user's."""
    # Importing it adds a warnings filter, which must not outlive this.
    with warnings.catch_warnings():
        from plotly.offline import get_plotlyjs

    return get_plotlyjs(), _asset("explorer.js")


def _explorer_caption(record: Record, points: Points) -> str:
    rows, sentences = points.rows, []
    if points.is_sample:
        worst = ", with the worst outliers among them" if any(rows.outlier or ()) else ""
        shown = f"{len(rows.rows):,} of the {points.total:,} rows"
        sentences.append(f"This shows a sample: {shown}{worst}.")
    if (offered := rows.coordinates.shape[1]) < record.choice.k:
        sentences.append(f"The menus hold the first {offered} of the {record.choice.k} components.")
    sentences.append("Point at a row for its name. Drag to zoom, and double-click to zoom out.")
    return " ".join(sentences)


def _explorer_data(record: Record, points: Points) -> dict[str, Any]:
    rows = points.rows
    axes = [
        _axis(component_name(record, at), component_title(record, at), _rounded(column))
        for at, column in enumerate(rows.coordinates.T.tolist())
    ]
    axes.append(_axis("Row", "Row in the file", rows.rows))
    if rows.t2 and rows.q:
        axes.append(_axis("T²", "T²: distance along the components", _rounded(rows.t2)))
        axes.append(_axis("Q", "Q: distance from the components", _rounded(rows.q)))
    return {
        "axes": axes,
        "places": [points.place(at) for at in range(len(rows.rows))],
        "names": rows.ids and [printable(name) for name in rows.ids],
        "outliers": [at for at, flagged in enumerate(rows.outlier or ()) if flagged],
        "colourings": [_colouring(each) for each in points.colourings],
        "plain": palette(1)[0],
    }


def _axis(name: str, title: str, values: list[float] | list[int]) -> dict[str, Any]:
    return {"name": name, "title": title, "values": values}


def _rounded(values: Iterable[float]) -> list[float]:
    return [float(f"{value:.6g}") for value in values]


def _colouring(colouring: Levels | Amounts) -> dict[str, Any]:
    title = printable(colouring.title)
    if isinstance(colouring, Amounts):
        return {"title": title, "values": colouring.values}
    used = {code: at for at, code in enumerate(sorted(set(colouring.codes)))}
    return {
        "title": title,
        "levels": [printable(colouring.names[code]) for code in used],
        "colours": palette(len(used)),
        "codes": [used[code] for code in colouring.codes],
        "legend": len(used) <= MOST_LEGEND_LEVELS,
    }
