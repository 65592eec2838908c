"""A .npy file, or a Parquet file or folder, in parts that any thread or machine can read."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from pcabench.arrays import Ints
from pcabench.messages import InputError, printable
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.files import damage_reported
from pcabench.tables.matrices import fingerprint, table_from_array
from pcabench.tables.table import Table
from pcabench.threads import Mapper

CELLS_PER_BLOCK = 2**21
_BLOCKS_PER_PART, _LEAST_ROWS = 16, 1024


@dataclass(frozen=True)
class Block:
    """Consecutive rows, as an array or an Arrow table. `start` counts from 0."""

    source: str
    start: int
    cells: Any

    @property
    def rows(self) -> int:
        return len(self.cells)

    def blocks(self) -> Iterator["Block"]:
        """Itself, so that it can stand for a Part."""
        yield self

    def table(self, reading: Reading) -> Table:
        if isinstance(self.cells, np.ndarray):
            table = table_from_array(self.source, self.cells, reading)
        else:
            from pcabench.tables.frames import table_from_arrow  # This imports pandas.

            table = table_from_arrow(self.source, self.cells, reading)
        table.row_numbers = table.line_numbers = table.row_numbers + self.start
        return table


@dataclass(frozen=True)
class Part:
    """Where some rows stand: in a segment of a .npy file, or in a row group of a Parquet file."""

    source: str
    path: Path
    mark: bytes
    """By which a reader knows that it sees the same file."""
    start: int
    rows: int
    group: int | None = None
    partition: dict[str, Any] = field(default_factory=dict)
    """The columns that the folders' names give."""
    block_rows: int = _LEAST_ROWS

    def blocks(self) -> Iterator[Block]:
        if not self.path.is_file() or _mark(self.path) != self.mark:
            raise InputError(
                f"{printable(str(self.path))} is gone or has changed, or a worker cannot see it. "
                "With --scheduler, every worker needs the same file at that very path."
            )
        start = self.start
        with damage_reported(self.source, "npy" if self.group is None else "Parquet"):
            for cells in self._mapped() if self.group is None else self._batches():
                yield Block(self.source, start, cells)
                start += len(cells)

    def _mapped(self) -> Iterator[Any]:
        """The blocks, each mapped anew, since a map's pages count as memory while it lasts."""
        for at in range(self.start, end := self.start + self.rows, self.block_rows):
            yield np.asarray(np.load(self.path, "r")[at : min(at + self.block_rows, end)])

    def _batches(self) -> Iterator[Any]:
        import pyarrow.parquet

        file = pyarrow.parquet.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False)
        for batch in file.iter_batches(self.block_rows, [self.group], use_threads=False):
            for name, value in self.partition.items():
                if name not in batch.schema.names:
                    batch = batch.append_column(name, pyarrow.repeat(value, len(batch)))
            yield pyarrow.table(batch).replace_schema_metadata(_without_ranges(batch.schema))


@dataclass(frozen=True)
class BlockFile:
    """A table that has not been read, with the shape that it declares."""

    source: str
    rows: int
    width: int
    size: int
    """In bytes, uncompressed."""
    parts: list[Part]
    is_folder: bool

    @property
    def fits_in_memory(self) -> bool:
        return self.rows * self.width <= limits.MAX_CELLS and self.size <= limits.MAX_BYTES

    def sample(self, rows: Ints, reading: Reading, mapper: Mapper) -> Table:
        """The table of these ascending rows. Its hash is theirs: the file's would take a pass."""
        what, fix = f"The sample of {self.source}", "Lower --max-rows."
        limits.check(what, len(rows) * self.width, "cells", limits.MAX_CELLS, fix)
        limits.check(what, self.size * len(rows) // self.rows, "bytes", limits.MAX_BYTES, fix)
        # Joined, the cells replace their pieces, so that they are not in memory thrice.
        cells: Any = [each for some in mapper(partial(_taken, rows), self.parts) for each in some]
        if self.parts[0].group is None:
            cells = np.concatenate(cells)
        else:
            with damage_reported(self.source, "Parquet"):
                cells = pyarrow.concat_tables(cells, promote_options="permissive")
        table = Block(self.source, 0, cells).table(reading)
        table.row_numbers = table.line_numbers = rows + 1
        table.metadata.update(at for key in self.parts[0].partition for at in table.matches(key))
        table.rows_in_file = self.rows if len(rows) < self.rows else None
        table.sha256 = hashlib.sha256(f"{self.rows} {fingerprint(table)}".encode()).hexdigest()
        return table


def _without_ranges(schema: Any) -> dict[str, str]:
    """pandas' metadata, without an index that counts the file's rows and so fits no block."""
    about = schema.pandas_metadata or {}
    named = [each for each in about.get("index_columns", ()) if isinstance(each, str)]
    return {"pandas": json.dumps(about | {"index_columns": named})} if about else {}


def _mark(path: Path) -> bytes:
    """A hash of the size and of pieces from end to end, as one of it all would take a pass."""
    digest = hashlib.sha256(str(size := path.stat().st_size).encode())
    with path.open("rb") as file:
        for start in np.linspace(0, max(size - 4096, 0), 32).astype(int).tolist():
            file.seek(start)
            digest.update(file.read(4096))
    return digest.digest()


def _taken(rows: Ints, part: Part) -> list[Any]:
    found = []
    for block in part.blocks():
        own = rows[slice(*np.searchsorted(rows, [block.start, block.start + block.rows]))]
        own = own - block.start
        found.append(block.cells[own] if part.group is None else block.cells.take(own))
    return found


def open_blocks(location: str) -> BlockFile | None:
    """A .npy or Parquet input, unread. None for any other, which `read_table` takes."""
    path = Path(location).absolute()
    source, start = printable(path.name), b""
    if location != "-" and path.is_file():
        with path.open("rb") as stream:
            start = stream.read(6)
    # One partition keeps its removed files too.
    root = next(each for each in (path, *path.parents) if "=" not in each.name)
    if (root / "_delta_log").is_dir() or (root / ".hoodie").is_dir():
        raise InputError(
            f"{source} is a Delta or Hudi table, whose folder keeps files that its log has "
            "removed. Export its rows as plain Parquet."
        )
    if start == b"\x93NUMPY":
        parts, size = _npy_parts(source, path), path.stat().st_size
    elif start.startswith(b"PAR1\x15") or any([*path.glob("*.parquet"), *path.glob("*=*/")]):
        with damage_reported(source, "Parquet"):
            parts, size = _parquet_parts(source, path)
    else:
        return None
    if not parts:
        return None
    width = next(replace(parts[0], block_rows=16).blocks()).table(Reading()).width
    rows, step = sum(part.rows for part in parts), max(CELLS_PER_BLOCK // width, _LEAST_ROWS)
    if parts[0].group is None:
        starts = range(0, rows, most := step * _BLOCKS_PER_PART)
        parts = [replace(parts[0], start=at, rows=min(most, rows - at)) for at in starts]
    parts = [replace(each, block_rows=step) for each in parts]
    return BlockFile(source, rows, width, size, parts, path.is_dir())


def _npy_parts(source: str, path: Path) -> list[Part]:
    try:
        array = np.load(path, "r")
    except Exception:  # The reader of whole files says what is wrong.
        return []
    is_table = array.size and array.ndim == 2 and array.dtype.kind in "biuf"
    return [Part(source, path, _mark(path), 0, len(array))] if is_table else []


def _parquet_parts(source: str, path: Path) -> tuple[list[Part], int]:
    """The row groups, in the order of their files' paths, and their size in bytes."""
    import pyarrow.dataset

    parts, rows, size = [], 0, 0
    fragments = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive").get_fragments()
    for fragment in sorted(fragments, key=lambda each: each.path):
        file, keys = Path(fragment.path), fragment.partition_expression
        whole = partial(Part, source, file, _mark(file))
        partition = pyarrow.dataset.get_partition_keys(keys)
        for group in (each for each in fragment.row_groups if each.num_rows):
            parts.append(whole(rows, group.num_rows, group.id, partition))
            rows, size = rows + group.num_rows, size + group.total_byte_size
    return parts, size
