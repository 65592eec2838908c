"""The largest input that pcabench takes, checked before the memory is spent."""

from collections.abc import Callable, Iterator

import numpy as np

from pcabench.messages import InputError

MAX_BYTES = 4 * 2**30
MAX_CELLS = 500_000_000
MAX_COLUMNS = 100_000
MAX_CLASSES = 500
# Squares and their sums must stay inside float64.
MAX_MAGNITUDE = 1e100
_CHUNK = 2**19


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_BYTES / 2**30:g} GiB, uncompressed. "
            "Use a sample of its rows."
        )


def check_shape(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or check that each row is one sample."
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} has {rows * columns:,} cells, and the limit is {MAX_CELLS:,}. "
            "Use a sample of its rows."
        )


def checked_chunks(source: str, read: Callable[[int], bytes]) -> Iterator[bytes]:
    """Stops as soon as the bytes, or the separators among them, pass their limit."""
    size, line_ends, separators = 0, np.zeros(2, np.int64), np.zeros(5, np.int64)
    while chunk := read(_CHUNK):
        size += len(chunk)
        check_bytes(source, size)
        octets = np.frombuffer(chunk, np.uint8)
        spaces = (octets[:-1] > ord(" ")) & (octets[1:] == ord(" ")) if b" " in chunk else False
        counts = [np.count_nonzero(octets == m) if m in chunk else 0 for m in b"\r\n,;|\t"]
        line_ends += np.array(counts[:2])
        separators += np.array([*counts[2:], np.count_nonzero(spaces)])
        if line_ends.max() + separators.max() > MAX_CELLS:
            raise InputError(
                f"{source} has more than the limit of {MAX_CELLS:,} cells. "
                "Use a sample of its rows."
            )
        yield chunk
