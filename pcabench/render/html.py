"""report.html, one self-contained page, and the notebook display."""

import base64
import html
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from pcabench.experiment.settings import Experiment
from pcabench.notes import printable
from pcabench.record import Record
from pcabench.render.grid import Cell, Column, Grid
from pcabench.render.tables import result_tables
from pcabench.render.verdict import reading_lines, verdict_lines

if TYPE_CHECKING:
    from pcabench.render.figures import Drawing

# The page may load nothing and run nothing, whatever it holds.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _text(text: str) -> str:
    return html.escape(printable(text))


def report_html(record: Record, drawings: Sequence["Drawing"], rerun: str) -> str:
    title = _text(f"PCA of {record.data.inputs[0].name}")
    tables = result_tables(record, loadings=True, confusion=True, roomy=True)
    versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    inputs = "<br>".join(
        _text(f"SHA-256 of {each.name}: {each.sha256}") for each in record.data.inputs
    )
    settings = "\n".join(map(_text, rerun.splitlines()[1:]))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{title}</title>
<style>
{Path(__file__).with_name("report.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<main>
<h1>{title}</h1>
{_summary(record)}
<h2>Figures</h2>
{"".join(map(_figure, drawings))}
<h2>Tables</h2>
{"".join(map(_table, tables))}
<h2>How to rerun this</h2>
<p>Run <code>pcabench run experiment.toml</code>, where that file holds:</p>
<pre>{settings}</pre>
<p class="caption">{inputs}<br>{_text(versions)}</p>
</main>
</body>
</html>
"""


def notebook_html(record: Record, view: Experiment) -> str:
    tables = result_tables(record, loadings=view.loadings, confusion=view.confusion)
    folded = "".join(
        f"<details><summary>{_text(grid.title)}</summary>{_table_body(grid)}</details>"
        for grid in tables
    )
    # These classes stop a notebook from reading $...$ in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{_summary(record)}{folded}</div>'


def _summary(record: Record) -> str:
    verdict = "".join(f"<p>{_text(line)}</p>" for line in verdict_lines(record))
    notes = "".join(
        f'<li class="{note.level}"><strong>{note.level.title()}:</strong> '
        f"{_text(note.message)}</li>"
        for note in sorted(record.notes, key=lambda note: note.level != "warning")
    )
    read = _text(" ".join(reading_lines(record)))
    return f'<div class="verdict">{verdict}</div>\n<p>{read}</p>\n<ul class="notes">{notes}</ul>'


def _figure(drawing: "Drawing") -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.svg).decode()}"
    caption = _text(drawing.caption)
    return (
        f'<figure><img alt="{caption}" src="{source}"><figcaption>{caption}</figcaption></figure>\n'
    )


def _table(grid: Grid) -> str:
    return f'<div class="table"><h3>{_text(grid.title)}</h3>\n{_table_body(grid)}</div>\n'


def _table_body(grid: Grid) -> str:
    head = ""
    if any(column.group for column in grid.columns):
        groups = [
            (name, len(list(run))) for name, run in groupby(each.group for each in grid.columns)
        ]
        spans = (
            f'<th colspan="{size}">{_text(name)}</th>' if name else "<th></th>" * size
            for name, size in groups
        )
        head = f"<tr>{''.join(spans)}</tr>"
    head += f"<tr>{''.join(_cell('th', Cell(each.heading), each) for each in grid.columns)}</tr>"
    body = "\n".join(
        f"<tr>{''.join(_cell('td', *pair) for pair in zip(row, grid.columns, strict=True))}</tr>"
        for row in grid.rows
    )
    return (
        f'<div class="scroll"><table><thead>{head}</thead><tbody>\n{body}</tbody></table></div>'
        f'<p class="caption">{_text(" ".join(grid.captions))}</p>'
    )


def _cell(tag: str, cell: Cell, column: Column) -> str:
    classes = " ".join(["text"] * column.is_text + ["marked"] * (cell.mark not in ("", "!")))
    attribute = f' class="{classes}"' if classes else ""
    mark = f'<span class="mark">{cell.mark}</span>' if cell.mark else ""
    return f"<{tag}{attribute}>{_text(cell.text)}{mark}</{tag}>"
