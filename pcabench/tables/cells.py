"""What cells of text hold: a number, a word, or nothing."""

import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from itertools import compress, islice
from typing import Any

import numpy as np

from pcabench.arrays import Cells, Floats, Ints
from pcabench.messages import InputError, quoted
from pcabench.settings.data import Reading

ALWAYS_MISSING = frozenset(
    ["", "?", "nan", "-nan", "<na>", "#n/a", "#na", "#nv", "\\n"]
    + [f"#{error}" for error in ("div/0!", "value!", "ref!", "num!", "null!", "name?")]
    + [f"#{error}!" for error in ("spill", "calc", "field", "blocked", "connect", "busy")]
)
# Missing among numbers, but each could be the name of a class.
USUALLY_MISSING = frozenset(
    ["na", "n/a", "n.a.", "none", "null", "nil", "missing", "-", "--", ".", "\u2013", "\u2014"]
)
MISSING = ALWAYS_MISSING | USUALLY_MISSING

_CURRENCY = "$\u20ac\u00a3\u00a5\u20b9"
_GROUPING = " '\u00a0\u2009\u202f\u2019"
# Full-width digits and signs, and the typographic minus.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
_IN_BRACKETS = re.compile(rf"([{_CURRENCY}]?) ?\( ?(.*?) ?\)")
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_WITH_UNIT = re.compile(
    r"[-+\u2212]?[\d.,]*\d\s?([kcmnu\u00b5\u03bc]?(?:[mgsLVW]|l|Pa|Hz|mol)[23\u00b2\u00b3]?(?:/\w{1,3})?"
    r"|\u00b0[CF]?|in|ft|lbs?|oz|min|pp[mb]|px|dB|kcal|EUR|USD)"
)
UNIT = re.compile(
    r"[\[(].*[\])]|.{0,6}[/%\u00b0\u00b5\u00b2\u00b3].{0,6}|[-=:_ ]+|units?|"
    r"[kcmnu]?[mgsl][23]?|in|ft|lbs?|min|hz|pp[mb]|k?pa|deg ?[cf]?",
    re.IGNORECASE,
)
_ENOUGH_VOTES = 300
_INFINITY = re.compile(r"[-+]?(inf|infinity|\u221e)", re.IGNORECASE | re.ASCII)
_SHARE_OF_LIMIT = {"half": 0.5, "zero": 0.0, "missing": np.nan}
_MANY_COLUMNS = 200
_SWAPPED = str.maketrans(",.", ".,")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{re.escape(thousands)}{_GROUPING}]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?=\.|$)"
    bare_point = r"|\.(?!\d)" if decimal == "." else ""
    return re.compile(
        rf"(?P<sign>[-+]?)(?:[{_CURRENCY}] ?(?P<inner_sign>-?))?"
        rf"(?P<digits>(?:{grouped}|\d+)(?:{point}\d+{bare_point})?|{point}\d+)"
        rf"(?P<exponent>[eE][-+]?\d+)?[ \u00a0\u202f]?(?P<suffix>[%{_CURRENCY}]?)",
        re.ASCII,
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class Kind(Enum):
    """What one cell holds."""

    NUMBER = "number"
    MISSING = "missing"
    TEXT = "text"


def parse_number(cell: str, decimal: str) -> float | None:
    """Read a stripped cell as a spreadsheet shows it: 1,234.5, 12%, $3 or $(4.5)."""
    if cell[:1].isalpha() and cell[0] not in "iI":
        return None
    if not cell.isascii():
        cell = cell.translate(_TO_ASCII)
    if cell.endswith(")") and (negative := _IN_BRACKETS.fullmatch(cell)):
        cell = f"-{negative[1]}{negative[2]}"
    elif cell.endswith("-") and decimal in cell:
        cell = f"-{cell[:-1]}"
    found = _NUMBERS[decimal].fullmatch(cell)
    if not found:
        return float(cell.replace("\u221e", "inf")) if _INFINITY.fullmatch(cell) else None
    whole, _, fraction = found["digits"].partition(decimal)
    if not whole.isdigit():
        whole = "".join(filter(str.isdigit, whole))
    value = float(f"{whole}.{fraction}{found['exponent'] or ''}")
    value = value / 100 if found["suffix"] == "%" else value
    return -value if "-" in (found["sign"], found["inner_sign"]) else value


@lru_cache(maxsize=2**16)
def any_number(cell: str) -> float | None:
    """Read a cell before the table's decimal mark is known."""
    value = float(cell) if _PLAIN.fullmatch(cell) else parse_number(cell, ".")
    return parse_number(cell, ",") if value is None else value


@lru_cache(maxsize=2**16)
def kind_of(cell: str) -> Kind:
    if cell.lower() in MISSING:
        return Kind.MISSING
    return Kind.TEXT if any_number(cell) is None else Kind.NUMBER


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def name_key(name: str) -> str:
    """What two spellings of one column name share: Mass and mass, or 1000.0 and 1000."""
    number = any_number(name) if name[-1:].isdigit() else None
    return unicodedata.normalize("NFKC", name).casefold() if number is None else repr(number)


def spelled(number: float) -> str:
    return str(int(number)) if abs(number) < 1e100 and number == int(number) else str(number)


def stripped(cell: str | float) -> str:
    return cell.strip() if isinstance(cell, str) else spelled(cell)


def as_text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, float):
        return spelled(cell)
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def unit_of(cell: str) -> str:
    found = _WITH_UNIT.fullmatch(cell)
    return found[1] if found else ""


def shared_unit(cells: list[str]) -> str:
    """The unit, such as mm, that most of these cells carry behind their number; else ""."""
    units = Counter(filter(None, map(unit_of, cells)))
    return next((unit for unit, count in units.most_common(1) if count > len(cells) / 2), "")


def count_numbers(cells: list[str]) -> int:
    """How many of a row's first cells, which are enough to judge it by, are numbers."""
    return sum(kind_of(cell) is Kind.NUMBER or bool(unit_of(cell)) for cell in cells[:200])


def detect_decimal(cells: Iterable[str], *, point_is_usual: bool) -> tuple[str | None, str | None]:
    """The decimal mark that the cells show, if any; or else a cell that could have either."""
    votes: Counter[str] = Counter()
    ambiguous: dict[str, str] = {}
    for cell in cells:
        if "." not in cell and "," not in cell:
            continue
        readings = [mark for mark in ".," if parse_number(cell, mark) is not None]
        if len(readings) == 1:
            votes[readings[0]] += 1
            if votes[readings[0]] == _ENOUGH_VOTES:
                break
        elif readings:
            ambiguous.setdefault("," if "," in cell else ".", cell)
    if votes:
        return "," if votes[","] > votes["."] else ".", None
    doubt = ambiguous.get(",") or (None if point_is_usual else ambiguous.get("."))
    return "." if ambiguous and not doubt else None, doubt


def unclear_decimal(source: str, cell: str) -> InputError:
    return InputError(
        f"{source}: {quoted(cell)} could hold a decimal mark or a thousands separator, and no "
        f"other cell says which. Give --decimal . to read it as {parse_number(cell, '.'):g}, "
        f"or --decimal , to read it as {parse_number(cell, ','):g}."
    )


@dataclass(frozen=True)
class Parsed:
    """What a column holds besides plain numbers and missing cells."""

    bad_rows: Ints
    is_text: bool = False
    unit: str = ""
    """Dropped from the end of the cells."""
    below_limit: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows of cells such as <0.01."""
    distinct: tuple[Ints, list[Any]] | None = None
    """Its `distinct_cells`, which nearly every later look at a column of text starts from."""


def distinct_cells(cells: Cells) -> tuple[Ints, list[Any]]:
    """Each row's index into the distinct values, as they first appear. A missing one is ""."""
    values, distinct = cells.tolist(), dict[Any, int]()
    codes = {
        each: distinct.setdefault("" if each is None or each != each else each, len(distinct))
        for each in dict.fromkeys(values)
    }
    return np.fromiter(map(codes.__getitem__, values), np.int64, len(values)), list(distinct)


def plain_number(cell: str | float, decimal: str) -> float:
    """The number in a cell that needs no thought, and otherwise NaN."""
    if not isinstance(cell, str):
        return cell
    text = cell.translate(_SWAPPED) if decimal == "," else cell
    try:
        # Python would take the name 1_2 for twelve.
        return np.nan if "_" in cell else float(text)
    except ValueError:
        return np.nan


def parse_columns(
    columns: dict[int, Cells], decimal: str, reading: Reading
) -> Iterator[tuple[int, Floats, Parsed]]:
    """For each column: its position, its numbers, and what else its cells hold."""
    rest = dict(columns)
    if len(columns) > _MANY_COLUMNS:
        # As one long column, which settles all those that hold no bad cell.
        values, whole = _parse_column(np.concatenate(list(columns.values())), decimal, reading)
        rows = len(values) // len(columns)
        below = np.isin(np.arange(len(values)), whole.below_limit).reshape(-1, rows)
        unsettled = set(range(len(columns)) if whole.unit else np.unique(whole.bad_rows // rows))
        for index, (at, part) in enumerate(zip(columns, values.reshape(-1, rows), strict=True)):
            if index not in unsettled:
                del rest[at]
                yield at, part, Parsed(whole.bad_rows[:0], below_limit=below[index].nonzero()[0])
    for at, cells in rest.items():
        yield at, *_parse_column(cells, decimal, reading)


def _parse_column(cells: Cells, decimal: str, reading: Reading) -> tuple[Floats, Parsed]:
    codes, distinct = distinct_cells(cells)
    missing = MISSING | {word.lower() for word in reading.na}
    # A column of names should not cost a closer look at each.
    no_words = missing | {"inf", "infinity"}
    words = (c.lower().strip() if isinstance(c, str) and c[:1].isalpha() else "" for c in distinct)
    wordy = np.array([word not in no_words for word in words], bool)
    others = np.flatnonzero(~wordy)
    values = np.full(len(distinct), np.nan)
    values[others] = [plain_number(distinct[at], decimal) for at in others.tolist()]
    unread = others[np.isnan(values[others])].tolist()
    texts = {at: x for at in unread if (x := str(distinct[at]).strip()).lower() not in missing}
    first = [text.lstrip("< ") for text in islice(texts.values(), 200)]
    if unit := shared_unit(first) if np.isnan(values).all() and len(texts) > wordy.sum() else "":
        texts = {at: text.removesuffix(unit).strip() for at, text in texts.items()}
        # These cells looked like words, so they had no say in the table's decimal mark.
        decimal = detect_decimal(texts.values(), point_is_usual=False)[0] or decimal

    bad, below = wordy.copy(), np.zeros(len(distinct), dtype=bool)
    for at, text in texts.items():
        number = parse_number(text, decimal)
        if number is None and text.startswith("<"):
            number = _below_limit(text, decimal, reading.below_limit)
            below[at] = number is not None
        if number is None:
            # "<0.05", or a number with the other decimal mark, is a bad number, not a word.
            bad[at] = True
            wordy[at] = any_number(text.strip("<>=~ ")) is None
        else:
            values[at] = number
    # Bands such as <100, 100-500 and >500 have no measurements among them, and not only a <.
    signs = {str(cell).lstrip()[:1] for cell in compress(distinct, bad | below)}
    if signs != {"<"} and signs & set("<>") and np.sum(~np.isnan(values) & ~below) <= 1:
        wordy = bad | below
    is_text = wordy[codes].sum() > np.sum((bad | below | ~np.isnan(values))[codes]) / 2
    bad_rows, below_rows = np.flatnonzero(bad[codes]), np.flatnonzero(below[codes])
    kept = (codes, distinct) if is_text else None
    return values[codes], Parsed(bad_rows, bool(is_text), unit, below_rows, kept)


def _below_limit(text: str, decimal: str, rule: str) -> float | None:
    limit = text.lstrip("<= ")
    if rule != "half" and limit.lower() in ("lod", "loq", "lloq", "dl", "mdl"):
        return _SHARE_OF_LIMIT.get(rule)
    number = parse_number(limit, decimal)
    return None if number is None or rule == "error" else number * _SHARE_OF_LIMIT[rule]
