"""A study's sample of a long table, and the way back to all of its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pcabench.arrays import Bools, Ints, Matrix
from pcabench.messages import InputError, Note, quoted
from pcabench.schema.dataset import Filters, Schema
from pcabench.schema.features import apply_schema
from pcabench.schema.labels import labels_in, one_spelling, spellings_of
from pcabench.schema.matching import match_columns
from pcabench.schema.reshaping import with_levels
from pcabench.settings.data import Inputs
from pcabench.settings.values import condition
from pcabench.tables import limits
from pcabench.tables.blocks import Block, BlockFile, Part, open_blocks
from pcabench.tables.reader import finished, read_table
from pcabench.tables.table import Hints, Table
from pcabench.threads import Mapper

DEFAULT_ROWS = 200_000
# A sparse table is made dense, and so gets its whole spectrum, while one decomposition takes at
# most this many multiplications.
_QUICK_WHEN_DENSE = 1e10
# A dense run holds a dozen copies, so past these cells it takes an option that needs them.
_SMALL_WHEN_DENSE = 1e6
_ROWS_THAT_FAIL = 5000


def drawn_rows(rows: int, count: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).choice(rows, min(count, rows), replace=False))


def read_or_sample(
    location: str, inputs: Inputs, hints: Hints, most: int | None, seed: int, mapper: Mapper
) -> tuple[Table, BlockFile | None]:
    """The table at a location, and the file too if the table is only a sample of it."""
    file, needs_all = open_blocks(location), inputs.transpose or inputs.pivot
    if file and not file.fits_in_memory:
        fix = "Keep fewer columns, or save it as a sparse matrix if it is mostly zeros."
        limits.check(file.source, file.width, "columns", limits.MAX_COLUMNS_IN_BLOCKS, fix)
        most = most or min(DEFAULT_ROWS, limits.MAX_CELLS // file.width)
        if needs_all:
            raise InputError(
                f"{file.source} is too large for memory, so --transpose and --pivot cannot apply. "
                "Save it with a row for each sample."
            )
    can_sample = file and not needs_all and file.width <= limits.MAX_COLUMNS_IN_BLOCKS
    # Filters come first, and a table in memory has them before its sample is drawn.
    filters_first = file and inputs.where and file.fits_in_memory
    if file and can_sample and most and most < file.rows and not filters_first:
        # The rows of --exclude must be read to be found.
        numbers = [int(x) for item in inputs.exclude if (x := item.lstrip("#")[:18]).isdecimal()]
        named = np.array([x - 1 for x in numbers if 0 < x <= file.rows], np.int64)
        rows = drawn_rows(file.rows, most, seed)
        if inputs.where:
            passes = np.concatenate(list(mapper(partial(_passing, inputs), file.parts)))
            wanted = np.flatnonzero(passes)[drawn_rows(int(passes.sum()), most, seed)]
            # Some that fail stay in, so that the filter finds the values that it names.
            rows = np.union1d(wanted, rows[~passes[rows]][:: 1 + len(rows) // _ROWS_THAT_FAIL])
        rows = np.union1d(rows, named)
        return finished(file.sample(rows, inputs, mapper), hints), file
    if file and (file.is_folder or not file.fits_in_memory):
        return finished(file.sample(np.arange(file.rows), inputs, mapper), hints), None
    return read_table(location, inputs, hints), None


def _passing(inputs: Inputs, part: Part) -> Bools:
    tables = (finished(block.table(inputs), Hints()) for block in part.blocks())
    return np.concatenate([_meets(table, map(condition, inputs.where)) for table in tables])


def _meets(
    table: Table, conditions: Iterable[tuple[str, bool, list[str]]], *, as_written: bool = False
) -> Bools:
    """Which rows of a block meet the conditions of --where, as typed or `as_written` in a table."""
    kept = np.ones(table.rows, bool)
    for name, keep, cells in conditions:
        if not table.matches(name):
            raise InputError(
                f"--where: {table.source} is read in blocks, so only its own columns can pick "
                f"its rows, and {quoted(name)} is not one. Add that column to it."
            )
        labels = labels_in(table, table.matches(name)[0], cells)
        meant, held = {one_spelling(cell, ".") for cell in cells}, set(labels)
        # Another block may hold the very spelling, so a look-alike is no reason to drop a row.
        if keep and not as_written:
            meant = {x for cell in meant for x in spellings_of(cell, held)}
        kept &= np.isin(labels, list(meant)) == keep
    return kept


def settle_sparsity(tables: list[Table], *, wants_dense: bool) -> None:
    """Makes the tables dense, unless the first, which is for training, is sparse and large."""
    rows, width = sum(table.rows for table in tables), tables[0].width
    if sparse := tables[0].sparse:
        is_small = rows * width <= _SMALL_WHEN_DENSE or sparse.matrix.nnz >= rows * width / 10
        is_quick = rows * width * min(rows, width) <= _QUICK_WHEN_DENSE
        if not ((is_small or wants_dense) and is_quick and width <= limits.MAX_COLUMNS):
            return
    for table in tables:
        table.make_dense()


def sample_of(table: Table, most: int | None, seed: int) -> Table:
    """At most `most` rows of a table in memory: the table itself, if it has no more."""
    most = most or (DEFAULT_ROWS if table.sparse else table.rows)
    if most >= table.rows or table.rows_in_file:
        return table
    return table.with_rows(np.isin(np.arange(table.rows), drawn_rows(table.rows, most, seed)))


def sample_note(sample: Table, rows: int, *, is_training: bool) -> Note:
    drawn = f"a random sample of {sample.rows:,} of the {rows:,} rows of {sample.source}"
    if not is_training:
        return Note("sampled", f"Scored on {drawn}, which is too large for memory.")
    return Note("sampled", f"The study ran on {drawn}; --max-rows sets how many.")


@dataclass(frozen=True)
class Population:
    """All the rows of which a Dataset is a sample. A file's go to the workers block by block."""

    table: Table | BlockFile
    schema: Schema
    inputs: Inputs
    filters: Filters | None
    """A table in memory has passed them already."""

    def features(self, rows: Table | Block) -> Matrix:
        """The features of the usable rows. A cell that would stop a whole study stops this."""
        table, schema = rows if isinstance(rows, Table) else self._filtered(rows), self.schema
        if not table.rows:
            return np.empty((0, len(schema.feature_names)))
        places, _ = match_columns(schema, table, "its sample")
        features, _, _ = apply_schema(schema, table, places, strict=True)
        holed = np.flatnonzero(np.isnan(features @ np.ones(features.shape[1])))
        if len(holed) and self.inputs.missing == "error":
            raise InputError(
                f"{table.source}, row {table.row_numbers[holed[0]]:,}: a cell is missing, and "
                "--missing is error. Fill it, or give --missing drop or --missing impute."
            )
        is_whole = schema.impute or not len(holed)
        return features if is_whole else features[np.setdiff1d(np.arange(table.rows), holed)]

    def _filtered(self, block: Block) -> Table:
        table, schema = finished(block.table(self.inputs), Hints()), self.schema
        table = with_levels(table, schema.scale, schema.scale_columns) if schema.scale else table
        if self.filters is None:
            return table
        kept = ~np.isin(table.row_numbers - 1, self.filters.excluded[0][1])
        for at in table.matches(schema.id_name or "")[:1]:
            kept &= ~np.isin(table.text(at), self.inputs.exclude)
        return table.with_rows(kept & _meets(table, self.filters.where, as_written=True))
