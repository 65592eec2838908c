"""The largest input that pcabench takes, checked before the memory is spent."""

from collections.abc import Callable, Iterator

import numpy as np

from pcabench.messages import InputError

MAX_BYTES = 4 * 2**30
MAX_CELLS = 500_000_000
MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS, MAX_SPARSE_ROWS, MAX_STORED_VALUES = 200_000, 20_000_000, 200_000_000
# A table in blocks needs a matrix of columns x columns in each thread.
MAX_COLUMNS_IN_BLOCKS = 8192
MAX_CLASSES = 500
# Squares and their sums must stay inside float64.
MAX_MAGNITUDE = 1e100
_CHUNK = 2**19
# No compression packs more than about 1,000 bytes into one.
_MOST_UNCHECKED, _MOST_PER_BYTE = 1_000_000, 1000
_AS_PARQUET = (
    "A Parquet or .npy file of any length is read in blocks, if it is not compressed again. To "
    'turn CSV into a Parquet folder: python -c "import pyarrow.dataset as d; d.write_dataset('
    "d.dataset('table.csv', format='csv'), 'table', format='parquet', use_threads=False)\""
)


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        limit = f"the limit of {MAX_BYTES / 2**30:g} GiB"
        raise InputError(f"{source} holds more than {limit}, uncompressed. {_AS_PARQUET}")


def check_shape(
    source: str, rows: int, columns: int, stored: int | None = None, fix: str = _AS_PARQUET
) -> None:
    """Refuse a table past the limits. A sparse one is judged by its `stored` values."""
    fewer_columns = "Keep fewer columns, or check that each row is one sample."
    if stored is None:
        check(source, columns, "columns", MAX_COLUMNS, fewer_columns)
        check(source, rows * columns, "cells", MAX_CELLS, fix)
    else:
        check(source, columns, "columns", MAX_SPARSE_COLUMNS, fewer_columns)
        check(source, stored, "stored values", MAX_STORED_VALUES, "Use a sample of its rows.")
        check(source, rows, "sparse rows", MAX_SPARSE_ROWS, "Use a sample of its rows.")


def check_declared(source: str, count: int, size: int) -> None:
    """Refuse a file of `size` bytes that declares more rows or cells than it could describe."""
    if count > max(_MOST_UNCHECKED, _MOST_PER_BYTE * size):
        problem = f"{source} declares {count:,} rows or cells, and holds only {size:,} bytes"
        raise InputError(f"{problem}. Check its header, or save it again without the empty rows.")


def check(source: str, count: int, what: str, limit: int, fix: str) -> None:
    if count > limit:
        raise InputError(f"{source} has {count:,} {what}, and the limit is {limit:,}. {fix}")


def checked_chunks(source: str, read: Callable[[int], bytes]) -> Iterator[bytes]:
    """What `read` gives, until the bytes or the separators among them pass their limit."""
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
            limit = f"the limit of {MAX_CELLS:,} cells"
            raise InputError(f"{source} has more than {limit}. {_AS_PARQUET}")
        yield chunk
