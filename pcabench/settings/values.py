"""Parsers for setting values. Each takes flag text, a TOML value or a Python value."""

import codecs
import csv
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from numbers import Real
from typing import TypeVar

from pcabench.messages import InputError, listed, quoted, suggestion

T = TypeVar("T")
Parser = Callable[[object], T]


def refusal(value: object, expected: str) -> InputError:
    return InputError(f"expected {expected}, not {quoted(value)}.")


def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise refusal(value, "a name")
    return str(value).strip()


def path(value: object) -> str:
    name = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(name, str) or not name or "\0" in name:
        raise refusal(value, "a path")
    return os.path.expanduser(name)  # noqa: PTH111 - Path would turn "./-" into "-"


def held_back_share(value: object) -> float | None:
    """The share that 0.25 or 25% stands for. None for anything else, such as a file's name."""
    return share(value) if re.fullmatch(r"0?\.[0-9]+|[0-9.]+%", str(value).strip()) else None


def path_or_share(value: object) -> str:
    if (held := held_back_share(value)) is None and not isinstance(value, Real):
        return path(value)
    if not 0 < (held or 0) < 1:
        raise refusal(value, "a file, or a share between 0 and 1 such as 0.25")
    return f"{held:.6f}".rstrip("0")


def boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise refusal(value, "true or false")
    return value


def word(value: object) -> str:
    """A name that a registry checks later."""
    return text(value).lower().replace("_", "-")


def criterion(value: object) -> str:
    return word(value).replace("neighbors", "neighbours")


def one_of(choices: Sequence[str]) -> Parser[str]:
    def parse(value: object) -> str:
        name = word(str(value))
        if name not in choices:
            expected = listed(choices, most=len(choices), joiner="or")
            raise ValueError(f"{refusal(value, expected)}{suggestion(name[:100], choices)}")
        return name

    return parse


def whole_number(least: int, most: int = 2**31 - 1) -> Parser[int]:
    def parse(value: object) -> int:
        if not re.fullmatch(r"-?[0-9]{1,18}", str(value).strip()) or int(str(value)) < least:
            raise refusal(value, f"a whole number, {least} or more")
        if int(str(value)) > most:
            raise refusal(value, f"at most {most:,}")
        return int(str(value))

    return parse


def _number(value: object, expected: str, is_allowed: Callable[[float], bool]) -> float:
    spelled = str(value).strip()
    with suppress(ValueError):
        number = float(spelled[:-1]) / 100 if spelled.endswith("%") else float(spelled)
        if is_allowed(number):
            return number
    raise refusal(value, expected)


def positive(value: object, expected: str = "a number above 0") -> float:
    return _number(value, expected, lambda x: 0 < x < math.inf)


def share(value: object) -> float:
    return _number(value, "a share from 0 to 1, such as 0.95 or 95%", lambda x: 0 <= x <= 1)


def amount(value: object) -> float:
    expected = "a number in the target's own unit, 0 or more"
    return _number(value, expected, lambda x: "%" not in str(value) and 0 <= x < math.inf)


def folds(value: object) -> int | str:
    if (name := word(str(value))) in ("loo", "own"):
        return name
    try:
        return whole_number(2)(value)
    except ValueError:
        raise refusal(value, "a whole number, 2 or more, or loo") from None


def gamma(value: object) -> str | float:
    if (name := word(str(value))) in ("auto", "scale"):
        return name
    return positive(value, "auto, scale or a number above 0")


def split_commas(joined: str) -> list[str]:
    """Split a typed list. Double quotes protect a name that holds a comma."""
    line = joined.replace("\n", " ").replace("\r", " ")
    try:
        items = next(csv.reader([line], skipinitialspace=True))
    except csv.Error:
        raise refusal(joined, "a list of shorter items") from None
    return [item for item in items if item.strip()]


def list_of(
    parse_item: Parser[T], *, may_be_empty: bool = False, distinct: bool = True
) -> Parser[tuple[T, ...]]:
    def parse(value: object) -> tuple[T, ...]:
        items: Iterable[object]
        if isinstance(value, str):
            items = split_commas(value)
        else:
            items = value if isinstance(value, Iterable) else [value]
        parsed = tuple(map(parse_item, items))
        if not parsed and not may_be_empty:
            raise ValueError("expected at least one value.")
        return tuple(dict.fromkeys(parsed)) if distinct else parsed

    return parse


def condition(typed: str) -> tuple[str, bool, list[str]]:
    """The column, whether to keep the rows that match, and the values."""
    column, _, listing = typed.partition("=")
    if not (column.removesuffix("!").strip() and (items := split_commas(listing))):
        raise refusal(typed, "COL=A,B or COL!=A,B")
    return column.removesuffix("!").strip(), column[-1] != "!", list(map(text, items))


def conditions(value: object) -> tuple[str, ...]:
    """The conditions. Commas part the values of each, so a string is one condition."""
    typed = list_of(text, may_be_empty=True)([value] if isinstance(value, str) else value)
    return tuple(filter(condition, typed))


def column_and_parts(typed: str) -> tuple[str, tuple[int, int] | None]:
    """From name[0:2], the column and which parts of its cells are meant, as in a Python slice."""
    found = re.fullmatch(r"(.+)\[([0-9]{1,2}):([0-9]{1,2})\]", typed, re.DOTALL)
    return (found[1], (int(found[2]), int(found[3]))) if found else (typed, None)


def separator(value: object) -> str:
    spelled = {"tab": "\t", "\\t": "\t", "space": " ", "spaces": " ", "whitespace": " "}
    spelled |= {"\\s+": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
    mark = spelled.get(str(value).lower(), str(value))
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise refusal(value, "one character, or tab or space")
    return mark


def decimal_mark(value: object) -> str:
    mark = {"comma": ",", "point": ".", "dot": "."}.get(str(value).lower(), str(value))
    if mark not in (".", ","):
        raise refusal(value, "'.' or ','")
    return mark


def encoding(value: object) -> str:
    try:
        "".encode(str(value))  # Refuses codecs that are not for text, such as zlib.
        return codecs.lookup(str(value)).name
    except (LookupError, ValueError):
        raise refusal(value, "an encoding such as utf-8, cp1252 or utf-16") from None


def image_shape(value: object) -> str:
    shape = str(value).strip().lower()
    if not re.fullmatch(r"[1-9][0-9]{0,3}x[1-9][0-9]{0,3}", shape):
        raise refusal(value, "height x width, such as 8x8")
    return shape


def sweep(value: object) -> str:
    """Check a sweep and return it as text, so that a huge range is never expanded."""
    spec = ",".join(item.replace(" ", "") for item in list_of(text)(value))
    sweep_ranges(spec)
    return spec


def sweep_counts(spec: str, rank: int) -> list[int]:
    """The sweep's values of k, ascending. Those beyond the rank become the rank."""
    ranges = sweep_ranges(spec)
    ks = {k for each in ranges for k in range(each.start, min(each.stop, rank + 1), each.step)}
    return sorted(ks | {rank} if any(each[-1] > rank for each in ranges) else ks)


def sweep_ranges(spec: str) -> list[range]:
    ranges = []
    for item in spec.split(","):
        found = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18})(?::([0-9]{1,18}))?)?", item)
        if not found:
            raise refusal(item, "component counts such as 2, 1-32, 1,2,5 or 4-64:4")
        first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 1)
        if first < 1 or step < 1:
            raise refusal(item, "counts and steps of 1 or more")
        if last < first:
            raise ValueError(f"{quoted(item)} runs backwards. Write {last}-{first}.")
        ranges.append(range(first, last + 1, step))
    return ranges
