"""Tables that are not yet a row of numbers for each sample: worded scales, and long tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcabench.arrays import Ints
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.schema.labels import names_in
from pcabench.schema.lookup import find, find_all
from pcabench.settings.data import Columns
from pcabench.tables import limits
from pcabench.tables.cells import distinct_cells, stripped
from pcabench.tables.table import Table

_MOST_WORDS, _LEAST_ITEMS = 12, 3
_TOO_WIDE = "That is after --pivot: check its two columns, or keep fewer names with --where."


def reshaped(tables: list[Table], options: Columns) -> tuple[list[Table], dict[str, list[str]]]:
    """The tables after --pivot and --levels, and the Schema's fields that repeat the change."""
    # Categories that are declared or used are no answers that were left as text by accident.
    is_meant = tables[0].categorical or options.categories == "encode" or options.target
    shaping = {}
    if options.pivot:
        shaping["pivot"] = _pivot_columns(tables[0], options)
        tables = [pivoted(table, shaping["pivot"]) for table in tables]
    if scale := list(options.levels):
        items = _scale_columns(tables[0], scale)
        shaping |= {"scale": scale, "scale_columns": items}
        tables = [with_levels(table, scale, items) for table in tables]
        message = f"Turned the words of {counted(len(items), 'column')} into 1 to {len(scale)}."
        tables[0].notes.append(Note("encoded-categories", message))
    if not is_meant and (advice := _scale_advice(tables[0], scale)):
        tables[0].notes.append(Note("worded-scale", advice, "warning"))
    return tables, shaping


def _words(table: Table, levels: Sequence[str]) -> dict[int, set[str]]:
    """The words of each text column that has few."""
    few = (at for at in table.text_columns if len({*table.written[at][:200]}) <= 3 * _MOST_WORDS)
    return {at: {*names_in(table, at, levels)} - {""} for at in few}


def _scale_columns(table: Table, levels: Sequence[str]) -> list[str]:
    known, words = {*map(str.casefold, levels)}, _words(table, levels)
    if found := [table.names[at] for at in words if {*map(str.casefold, words[at])} <= known]:
        return found
    advice = _scale_advice(table, levels) or "Check their spelling."
    raise InputError(f"--levels: no column of {table.source} holds only these words. {advice}")


def with_levels(table: Table, levels: Sequence[str], columns: Sequence[str]) -> Table:
    """The table with the words of --levels turned into their ranks, counted from 1."""
    ranks = {word.casefold(): str(rank) for rank, word in enumerate(levels, start=1)}

    def rank(cell: str | float) -> str:
        return ranks.get(stripped(cell).casefold(), stripped(cell))

    table.rewrite({at: table.mapped(at, rank) for name in columns for at in table.matches(name)})
    return table


def _scale_advice(table: Table, levels: Sequence[str]) -> str:
    """Advice, if several columns share one small set of words, or nearly have `levels`."""
    words, known = _words(table, levels), {*map(str.casefold, levels)}
    counts = Counter(word for own in words.values() for word in own)
    shared = {w for w in counts if counts[w] >= _LEAST_ITEMS or w.casefold() in known}
    items = [at for at, own in words.items() if len(own & shared) > max(1, len(own) / 2)]
    found = sorted({quoted(word) for at in items for word in words[at]})
    # On one scale, the items use most of the same words. Yes and no, with an aside, are none.
    is_one = bool(levels) or sum(len(words[at]) for at in items) > 0.65 * len(found) * len(items)
    is_one &= len(found) > 2 + 2 * ({"'yes'", "'no'"} <= {*map(str.lower, found)})
    if len(items) < (1 if levels else _LEAST_ITEMS) or not is_one or len(found) > _MOST_WORDS:
        return ""
    return (
        f"Column {listed(map(table.label, items), 3)} holds {listed(found, _MOST_WORDS)}. If that "
        "is a scale, give its words to --levels, lowest first, and any non-answer to --na."
    )


def _pivot_columns(table: Table, options: Columns) -> list[str]:
    """NAME and VALUE, then the columns that tell the samples apart."""
    name, value = (find(table, each, "--pivot") for each in options.pivot)
    taken = {name, value, *find_all(table, options.ignore, "--ignore")}
    # A unit goes with the name and a counter with the line, so neither belongs to a sample.
    keys = [at for at in range(table.width) if count_distinct(table, at) < table.rows]
    keys = [at for at in keys if count_distinct(table, at, name) > count_distinct(table, name)]
    keys = [at for at in keys if at not in taken]
    keys = [find(table, options.id, "--id")] if options.id else keys
    return [table.names[at] for at in (name, value, *keys)]


def pivoted(table: Table, columns: Sequence[str]) -> Table:
    """A long table made wide. `columns` are the names, the values, and then the samples' keys."""
    name, value = (find(table, each, "--pivot") for each in columns[:2])
    if not (keys := [at for key in columns[2:] for at in table.matches(key)]):
        raise InputError(f"--pivot: no column of {table.source} names the samples. Add one.")
    samples, (places, names) = _codes(table, *keys), distinct_cells(table.text(name))
    limits.check_shape(table.source, count := int(samples.max()) + 1, len(names), fix=_TOO_WIDE)
    pairs = _codes(table, name, *keys)
    if (is_odd := (np.bincount(pairs)[pairs] > 1) | (table.text(name) == "")).any():
        raise InputError(
            f"--pivot: {table.place(int(is_odd.argmax()), name)} is empty, or stands twice for one "
            "sample. Keep one value, or add a column that tells the replicates apart."
        )
    cells, firsts = np.full((len(names), count), "", object), np.unique_all(samples).indices
    cells[places, samples] = table.cells(value)
    others = [at for at in range(table.width) if at not in (name, value)]
    written = dict(enumerate([*(table.cells(at)[firsts].astype(object) for at in others), *cells]))
    message = f"Made {count:,} samples of {table.source}, by {listed(map(table.label, keys))}."
    return replace(
        table,
        headings=[table.headings[at] for at in others] + names,
        values=np.empty((count, len(written))),
        written=written,
        line_numbers=table.line_numbers[firsts],
        notes=[*table.notes, Note("pivoted", message, cleans=True)],
        metadata={place for place, at in enumerate(others) if at not in keys},
        declared={},
        categorical=set(),
        value_labels={},
        subheadings=[],
        row_names=None,
    )


def _codes(table: Table, *columns: int) -> Ints:
    """Each row's code for its combination of these columns, in order of appearance."""
    rows = zip(*map(table.text, columns), strict=True)
    return distinct_cells(np.array(list(map("\0".join, rows)), object))[0]


def count_distinct(table: Table, *columns: int) -> int:
    return int(_codes(table, *columns).max()) + 1
