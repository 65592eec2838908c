"""The result as Markdown, for a pull request or a CI summary."""

import html
import re

from pcabench.messages import printable
from pcabench.render.grid import Grid
from pcabench.render.tables import result_tables, sample_view
from pcabench.render.verdict import MORE, verdict_lines
from pcabench.render.words import what_was_read
from pcabench.settings.study import Output
from pcabench.study.record import Record


def escape(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|$~@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return html.escape(text, quote=False)


def bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def result_markdown(record: Record, view: Output) -> str:
    blocks = [
        "## Verdict",
        bullets(verdict_lines(record)),
        escape(what_was_read(record)),
        "\n".join(f"- **{note.level.title()}:** {escape(note.message)}" for note in record.notes),
    ]
    blocks += map(grid_markdown, sample_view(record, view, 80, unicode=False))
    if more := verdict_lines(record, details=True):
        blocks += [f"### {MORE}", bullets(more)]
    blocks += map(grid_markdown, result_tables(record, view))
    return "\n\n".join(filter(None, blocks)) + "\n"


def grid_markdown(grid: Grid) -> str:
    rows = [
        [escape(f"{column.group} {column.heading}".strip()) for column in grid.columns],
        [":--" if column.is_text else "--:" for column in grid.columns],
        *([escape(cell.text + cell.mark) for cell in row] for row in grid.rows),
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if grid.topic == "image":
        lines = [[x.heading for x in grid.columns], *([x.text for x in row] for row in grid.rows)]
        drawn = ("  ".join(x.ljust(grid.width(at)) for at, x in enumerate(own)) for own in lines)
        table = "\n".join(["```text", *drawn, "```"])
    blocks = [f"### {escape(grid.title)}", table, escape(" ".join(grid.captions))]
    return "\n\n".join(filter(None, blocks))
