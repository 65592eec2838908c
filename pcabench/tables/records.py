"""Splits delimited text into rows, by the separator that it finds, and into cells when asked."""

import csv
import io
import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Literal

import numpy as np

from pcabench.arrays import Bools, Ints
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.tables import limits
from pcabench.tables.cells import count_numbers
from pcabench.tables.lines import Lines

Origin = Literal["delimited", "aligned", "sheet", "transposed"]
COMMENT_MARKS = ("#", "%", "//")
_COMMENT = re.compile(r"#(?!\d)|%|//")
_GLUED = re.compile(r"\d+[ ;|\t]+-?(\d{1,2}|\d{4,})")
_SAMPLE_CELLS = 10_000
_EXCEL_HINT = re.compile(r'"?sep=([^\w"])"?[;,\t ]*', re.IGNORECASE | re.ASCII)
# Ways to read aligned columns, from the strictest. Each is rewritten to single tabs.
_RUNS = {"tab runs": r"(?<! ) *+\t[\t ]*", "wide spaces": r"[\t ]{2,}|\t", "spaces": r"[\t ]+"}


@dataclass
class Records:
    """The rows that are not blank. A quoted line break makes one row of several lines."""

    source: str
    lines: Lines
    line_numbers: Ints
    widths: Ints
    sep: str
    origin: Origin

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, index: int) -> list[str]:
        """The row's cells, without outer spaces."""
        return list(_cells_under(self.lines[index], self.sep))

    def rewrite(self, index: int, cells: list[str]) -> None:
        self.lines[index], self.widths[index] = join_cells(cells, self.sep), len(cells)

    def select(self, rows: list[int]) -> "Records":
        lines, numbers = self.lines.select(np.array(rows)), self.line_numbers[rows]
        return replace(self, lines=lines, line_numbers=numbers, widths=self.widths[rows])

    def sample(self) -> list[list[str]]:
        return [self.cells(index) for index in spread(len(self), int(self.widths.max()))]

    def irregular(self, width: int) -> Bools:
        """The rows of another width, and those that may be comments."""
        marked = self.lines.begin_with("".join(COMMENT_MARKS))
        return np.asarray(marked | (self.widths != width))

    @property
    def line_word(self) -> str:
        return {"sheet": "row", "transposed": "column"}.get(self.origin, "line")

    def place(self, index: int) -> str:
        return f"{self.source}, {self.line_word} {self.line_numbers[index]:,}"

    def wrong_length(self, index: int, expected: int) -> InputError:
        cells = self.cells(index)
        fix = "Quote any cell that holds the separator, or set --sep."
        if len(cells) < expected:
            fix = "Complete the row (write NA for a missing cell), or remove it."
        if not count_numbers(cells):
            fix += " If a second table starts here, save it to its own file."
        return InputError(
            f"{self.place(index)} has {counted(len(cells), 'cell')}, but the other rows have "
            f"{expected:,}. {fix}"
        )

    def skipped_notes(self, skipped: list[int]) -> list[Note]:
        texts = {at: " ".join(self.cells(at)[:30]).strip()[:30] for at in skipped}
        examples = [f"{self.line_numbers[at]:,} ({quoted(t)})" for at, t in texts.items() if t]
        message = (
            f"Skipped {counted(len(examples), self.line_word)} of titles, units, notes or totals "
            f"in {self.source}: {listed(examples, most=4)}."
        )
        return [Note("skipped-lines", message, cleans=True)] if examples else []


def records_of(
    source: str, lines: list[str], numbers: Sequence[int], width: int, origin: Origin
) -> Records:
    """The records of rows of one width that `join_cells` wrote."""
    widths = np.full(len(lines), width)
    return Records(source, Lines.of(lines), np.array(numbers), widths, "\t", origin)


def gather_records(
    source: str, lines: Lines, sep: str, origin: Origin, *, keep_empty: bool
) -> Records:
    """The rows that are not blank. `keep_empty` keeps those that hold only separators."""
    widths = lines.counts(sep) + 1
    for at in np.flatnonzero(lines.counts('"')).tolist():
        # The count stands unless a quote hides a separator or a line end.
        if len(parts := lines[at].split('"')) % 2 == 0 or sep in "".join(parts[1::2]):
            widths[at] = _gather_quoted(source, lines, at, sep)
    kept = ~lines.hold_only(f'{sep} \t"\x1a')
    if not kept.any():
        raise InputError(f"{source} is empty. It needs a row of numbers for each sample.")
    if keep_empty:
        kept |= (widths >= np.median(widths[kept])) & ~lines.hold_only(" \x1a")
    limits.check_shape(source, int(kept.sum()), int(widths[kept].max()))
    return Records(source, lines.select(kept), np.flatnonzero(kept) + 1, widths[kept], sep, origin)


def _gather_quoted(source: str, lines: Lines, at: int, sep: str) -> int:
    """Moves the further lines of a quoted cell into its first. Returns the row's width."""
    cells = split_cells(lines[at] + "\n", sep)
    if not cells[-1].endswith("\n") or _COMMENT.match(lines[at]):
        return len(cells)
    rest = (lines[index] + "\n" for index in range(at, len(lines)))
    reader = csv.reader(rest, delimiter=sep, skipinitialspace=True, strict=True)
    try:
        width = len(next(reader))
    except csv.Error:
        raise InputError(
            f"{source}, line {at + 1:,}: a quote opens and never closes. Close it or remove it."
        ) from None
    further = slice(at + 1, at + reader.line_num)
    lines.stops[at], lines.stops[further] = lines.stops[further.stop - 1], lines.starts[further]
    return width


def split_cells(text: str, sep: str) -> list[str]:
    try:
        if '"' in text:
            return next(csv.reader([text], delimiter=sep, skipinitialspace=True))
    except csv.Error:  # An overlong field, as when the separator on trial is the wrong one.
        pass
    return text.split(sep)


def join_cells(cells: Sequence[str], sep: str = "\t") -> str:
    plain = sep.join(cells)
    if plain.count(sep) == len(cells) - 1 and not any(mark in plain for mark in '"\r\n'):
        return plain
    joined = io.StringIO()
    csv.writer(joined, delimiter=sep).writerow(cells)
    return joined.getvalue().removesuffix("\r\n")


def spread(count: int, width: int, cells: int = _SAMPLE_CELLS) -> range:
    """Evenly spaced indices from 0, as many as a quick look at the table allows."""
    return range(0, count, max(1, count // max(12, cells // max(width, 1))))


def usual_width(rows: list[list[str]]) -> int:
    """The width that holds the most numbers, so that a long preamble cannot outvote the data."""
    weights = dict.fromkeys(map(len, rows), 0.0)
    for cells in rows if len(weights) > 1 else ():
        weights[len(cells)] = weights.get(len(cells), 0) + count_numbers(cells) + 0.01
    return max(weights, key=lambda width: (weights[width], width))


def split_records(source: str, lines: Lines, sep: str | None, *, keep_empty: bool) -> Records:
    if (hint := _EXCEL_HINT.fullmatch(lines[0])) and hint[1].isascii():
        sep, lines.stops[0] = sep or hint[1], 0
    is_filled = ~lines.hold_only(string.whitespace)
    filled = lines.select(is_filled) if is_filled.any() else Lines.of([""])
    # A cell takes two characters at the least.
    most_cells = int((filled.stops - filled.starts).max()) // 2
    sample = [filled[at] for at in spread(len(filled), most_cells, 4000)]
    reading = _detect_separator(sample) if sep is None else sep
    if reading == " " or (reading == "\t" and sep is None):
        reading = _refine_whitespace(filled, [*islice(filled, 5), *sample], reading)
    if reading not in _RUNS:
        return gather_records(source, lines, reading, "delimited", keep_empty=keep_empty)
    lines = Lines.of(_single_tabs(line, reading) for line in lines)
    return gather_records(source, lines, "\t", "aligned", keep_empty=keep_empty)


def _single_tabs(line: str, reading: str) -> str:
    line = line.strip(" \t")
    if '"' in line:
        return re.sub(f'("[^"]*")|{_RUNS[reading]}', lambda found: found[1] or "\t", line)
    if reading == "spaces" and line.isascii():
        return "\t".join(line.split())
    return re.sub(_RUNS[reading], "\t", line)


# A few rows are looked at again and again, and may have 100,000 cells.
@lru_cache(maxsize=16)
def _cells_under(line: str, reading: str) -> list[str]:
    line, sep = (_single_tabs(line, reading), "\t") if reading in _RUNS else (line, reading)
    return list(map(str.strip, split_cells(line, sep)))


def _detect_separator(sample: list[str]) -> str:
    """The separator that most regularly gives rows of numbers. " " stands for any whitespace."""

    def merit(sep: str) -> float:
        rows = [_cells_under(line, "spaces" if sep == " " else sep) for line in sample]
        width = usual_width(rows)
        regular = [cells[:200] for cells in rows if len(cells) == width]
        if width < 2:
            return 0.0
        filled = sum(1 for cells in regular for cell in cells if cell)
        # "1,5 2,5" split at its commas leaves "5 2", which no one wrote as a cell.
        glued = sum(bool(_GLUED.fullmatch(cell)) for cells in regular for cell in cells)
        numeric = max(sum(map(count_numbers, regular)) - glued, 0) / max(filled, 1)
        # Spaces also stand inside cells, so they must win clearly.
        return (numeric + 0.01) * len(regular) / len(rows) * (0.6 if sep == " " else 1.0)

    found = [sep for sep in "\t;|, " if any(sep in line for line in sample)]
    merits = {sep: merit(sep) for sep in found if found != [","]}
    return max(merits, key=merits.__getitem__) if any(merits.values()) else ","


def _refine_whitespace(lines: Lines, sample: list[str], sep: str) -> str:
    """Tell tabs around empty cells from tabs and spaces that only align the columns."""
    readings = ["spaces", "wide spaces"]
    if sep == "\t":
        tabs = Counter(line.count("\t") for line in sample).most_common(1)[0][0]
        odd = list(islice(lines.select(lines.counts("\t") != tabs), 200))
        if not odd and count_numbers(_cells_under(sample[-1], "\t")) > 1:
            return sep
        sample, readings = sample + odd, ["\t", "tab runs", "wide spaces", "spaces"]

    def regularity(reading: str) -> tuple[bool, int]:
        rows = [_cells_under(line, reading) for line in sample]
        # A trailing tab does not make a row irregular.
        width = usual_width(rows)
        regular = [row for row in rows if len(row) >= width and not any(row[width:])]
        has_numbers = width > 1 and any(map(count_numbers, regular))
        return has_numbers, len(regular)

    return max(readings, key=regularity)
