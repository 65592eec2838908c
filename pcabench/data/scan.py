"""Finds line ends, separators and quotes in a large text, at the speed of numpy."""

import re

import numpy as np

from pcabench.arrays import Ints
from pcabench.errors import InputError

# Small enough to stay in the processor's cache.
_BLOCK = 2**19
_NO_QUOTES = np.empty(0, np.int64)


def positions(content: bytes, mark: bytes) -> Ints:
    octets, found = np.frombuffer(content, np.uint8), [np.empty(0, np.int64)]
    start = content.find(mark)
    while start >= 0:
        found.append(np.flatnonzero(octets[start : start + _BLOCK] == mark[0]) + start)
        start = content.find(mark, start + _BLOCK)
    return np.concatenate(found)


def count_between(content: bytes, mark: bytes, bounds: Ints, quotes: Ints = _NO_QUOTES) -> Ints:
    """How often `mark` stands outside quotes between each bound and the next."""
    octets = np.frombuffer(content, np.uint8)
    before, total = np.zeros(len(bounds), np.int64), 0
    for start in range(0, len(content) + 1, _BLOCK):
        found = np.flatnonzero(octets[start : start + _BLOCK] == mark[0])
        first, last = np.searchsorted(quotes, [start, start + _BLOCK])
        if first % 2 or last > first:
            # The marks from one quote to the next are all inside, or all outside.
            runs = np.diff(
                np.searchsorted(found, quotes[first:last] - start), prepend=0, append=len(found)
            )
            found = found[np.repeat(np.arange(first, last + 1) % 2 == 0, runs)]
        here = slice(*np.searchsorted(bounds, [start, start + _BLOCK]))
        before[here] = total + np.searchsorted(found, bounds[here] - start)
        total += len(found)
    return np.diff(before)


def quote_marks(source: str, content: bytes, sep: bytes) -> Ints:
    """The quotes that open and close cells, in turn. One inside a cell, as in 5", is neither."""
    quotes = positions(content, b'"')
    octets = np.frombuffer(content, np.uint8)
    is_edge = np.isin(np.arange(256), list(sep + b' \r\n"'))
    neighbours = (quotes[::2] - 1, quotes[1::2] + 1)
    if len(quotes) % 2 == 0 and all(
        is_edge[octets.take(at, mode="clip")].all() for at in neighbours
    ):
        return quotes

    marks: list[int] = []
    cell = re.compile(b'"(?<![^%s \\n]")[^"]*+(?:""[^"]*+)*+("?)' % re.escape(sep))
    for found in cell.finditer(content):
        ends_a_cell = is_edge[octets.take(found.end(), mode="clip")]
        if not found[1] or (b"\n" in found[0] and not ends_a_cell):
            line = content.count(b"\n", 0, found.start()) + 1
            raise InputError(
                f"{source}, line {line:,}: a quote opens and never closes. Close it or remove it."
            )
        marks += [found.start(), found.end() - 1]
    return np.array(marks, np.int64)
