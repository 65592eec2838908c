"""Text, to records with a known separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pcabench.data import limits
from pcabench.data.cells import Kind, kind_of
from pcabench.errors import InputError

_SAMPLE_CELLS = 20_000
_LINES_IN_ONE_RECORD = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[;,\t ]*', re.IGNORECASE)
# Ways to read aligned columns, from the strictest. Each is rewritten to single tabs.
_RUNS = {
    "tab runs": re.compile(r'("[^"]*")| *\t[\t ]*'),
    "wide gaps": re.compile(r'("[^"]*")|[\t ]{2,}|\t'),
    "spaces": re.compile(r'("[^"]*")|[\t ]+'),
}


@dataclass
class Records:
    """The rows of a table that are not blank, each still one string."""

    source: str
    texts: list[str]
    line_numbers: list[int]
    widths: list[int]
    sep: str
    origin: Literal["delimited", "aligned", "sheet"]

    def __len__(self) -> int:
        return len(self.texts)

    def cells(self, index: int) -> list[str]:
        return split_cells(self.texts[index], self.sep)

    def sample(self) -> list[list[str]]:
        return [self.cells(index) for index in spread(len(self), max(self.widths))]

    @property
    def line_word(self) -> str:
        return "row" if self.origin == "sheet" else "line"

    def place(self, index: int) -> str:
        return f"{self.source}, {self.line_word} {self.line_numbers[index]:,}"


def split_cells(text: str, sep: str) -> list[str]:
    try:
        cells = (
            next(csv.reader([text], delimiter=sep, skipinitialspace=True))
            if '"' in text
            else text.split(sep)
        )
    except csv.Error:  # An overlong field, as when the separator on trial is the wrong one.
        cells = text.split(sep)
    return [cell.strip() for cell in cells]


def join_cells(cells: Sequence[str], sep: str) -> str:
    joined = io.StringIO()
    csv.writer(joined, delimiter=sep).writerow(cells)
    return joined.getvalue().removesuffix("\r\n")


def spread(count: int, width: int, cells: int = _SAMPLE_CELLS) -> range:
    """Evenly spaced indices from 0, as many as a quick look at the table allows."""
    return range(0, count, max(1, count // max(12, cells // max(width, 1))))


def split_records(source: str, text: str, sep: str | None) -> Records:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    _check_size(source, text)
    lines = text.split("\n")
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        sep, lines[0] = sep or hint[1], ""
    filled = [line for line in lines if line and not line.isspace()]
    if not filled:
        raise InputError(f"{source} is empty. It needs one row for each sample.")
    reading = _detect_separator(filled) if sep is None else sep
    if reading == " " or (reading == "\t" and sep is None):
        reading = _refine_whitespace(filled, reading)
    if reading in _RUNS:
        return _gather(source, [_single_tabs(line, reading) for line in lines], "\t", "aligned")
    return _gather(source, lines, reading, "delimited")


def _check_size(source: str, text: str) -> None:
    """Refuse too many cells before the text becomes one object per line."""
    if len(text) > limits.MAX_CELLS:
        separators = max(text.count(mark) for mark in ",;|\t")
        limits.check_shape(source, separators + text.count("\n"), 1)


def _single_tabs(line: str, reading: str) -> str:
    return _RUNS[reading].sub(lambda found: found[1] or "\t", line.strip(" \t"))


def _cells_under(line: str, reading: str) -> list[str]:
    if reading in _RUNS:
        return split_cells(_single_tabs(line, reading), "\t")
    return split_cells(line, reading)


def _sample_lines(lines: list[str]) -> list[str]:
    # A cell takes two characters at the least.
    return [lines[index] for index in spread(len(lines), len(lines[len(lines) // 2]) // 2, 4000)]


def usual_width(rows: list[list[str]]) -> int:
    """The width that holds the most numbers, so that a long preamble cannot outvote the data."""
    weights: dict[int, float] = {}
    for cells in rows:
        weights[len(cells)] = weights.get(len(cells), 0) + _count_numbers(cells) + 0.01
    return max(weights, key=lambda width: (weights[width], width))


def _count_numbers(cells: list[str]) -> int:
    return [kind_of(cell) for cell in cells[:200]].count(Kind.NUMBER)


def _detect_separator(lines: list[str]) -> str:
    """The separator that most regularly gives rows of numbers. " " stands for any whitespace."""
    sample = _sample_lines(lines)

    def merit(sep: str) -> float:
        rows = [_cells_under(line, "spaces" if sep == " " else sep) for line in sample]
        width = usual_width(rows)
        regular = [cells for cells in rows if len(cells) == width]
        if width < 2:
            return 0.0
        filled = sum(1 for cells in regular for cell in cells[:200] if cell)
        numeric = sum(map(_count_numbers, regular)) / max(filled, 1)
        # Spaces also stand inside cells, so they must win clearly.
        return (numeric + 0.01) * len(regular) / len(rows) * (0.6 if sep == " " else 1.0)

    present = [sep for sep in "\t;|, " if any(sep in line for line in sample)]
    best = max(present, key=merit, default=",")
    return best if merit(best) else ","


def _refine_whitespace(lines: list[str], sep: str) -> str:
    """Tell tabs around empty cells from tabs and spaces that only align the columns."""
    sample = lines[:5] + _sample_lines(lines)
    readings = ["spaces", "wide gaps"]
    if sep == "\t":
        tabs = Counter(line.count("\t") for line in sample).most_common(1)[0][0]
        sample += [line for line in lines if line.count("\t") != tabs][:50]
        readings = ["\t", "tab runs", "wide gaps", "spaces"]

    def regularity(reading: str) -> tuple[bool, int]:
        rows = [_cells_under(line, reading) for line in sample]
        # A trailing tab does not make a row irregular.
        width = usual_width(rows)
        regular = [row for row in rows if len(row) >= width and not any(row[width:])]
        has_numbers = width > 1 and any(map(_count_numbers, regular))
        return has_numbers, len(regular)

    return max(readings, key=regularity)


def _gather(
    source: str, lines: list[str], sep: str, origin: Literal["delimited", "aligned"]
) -> Records:
    """Drop blank rows, join the lines of cells that hold line breaks, and count the cells."""
    # A quote opens a cell only at its start. Leading with the quote keeps the search fast.
    opening = rf'"(?<![^{re.escape(sep)} ]")'
    quoted_cell, open_cell = re.compile(opening + r'[^"]*+(?:""[^"]*+)*+"'), re.compile(opening)
    blank = f'{sep} \t"\u00a0\x1a'
    records = Records(source, [], [], [], sep, origin)
    start = 0
    while start < len(lines):
        text = bare = lines[start]
        end = start + 1
        if '"' in text:
            bare = quoted_cell.sub("q", text)
            while open_cell.search(bare):
                if end == len(lines) or end - start > _LINES_IN_ONE_RECORD:
                    raise InputError(
                        f"{source}, line {start + 1:,}: a quote opens and never closes. "
                        "Close it or remove it."
                    )
                text, end = f"{text}\n{lines[end]}", end + 1
                bare = quoted_cell.sub("q", text)
        if text.lstrip(blank):
            records.texts.append(text)
            records.line_numbers.append(start + 1)
            records.widths.append(bare.count(sep) + 1)
        start = end
    if not records:
        raise InputError(f"{source} is empty, apart from separators. It needs rows of numbers.")
    limits.check_shape(source, len(records), max(records.widths))
    return records
