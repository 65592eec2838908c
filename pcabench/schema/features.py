"""Infers a schema's features from the training table, and applies them to any table."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Ints, Matrix, extremes
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.schema.dataset import MOST_LEVELS, Schema, indicators
from pcabench.schema.labels import levels_in, similar_notes
from pcabench.schema.lookup import find
from pcabench.schema.matching import Places, check_units, units_in, unpadded_width
from pcabench.schema.roles import Roles
from pcabench.settings.data import Columns, Inputs
from pcabench.tables import limits
from pcabench.tables.cells import any_number, distinct_cells
from pcabench.tables.table import Table

# Where this share of a column is blank, that is an answer of its own, such as "does not apply".
_COMMON_BLANKS = 0.2

Faults = dict[int, Ints]
"""By column: the rows whose cells cannot be read."""


def infer_schema(
    table: Table, roles: Roles, options: Inputs, kept: Bools | None = None
) -> tuple[Schema, list[Note]]:
    """The schema, but for what the rows decide. Only the `kept` rows give levels to encode."""
    levels, pooled, shares, dates, notes = {}, {}, {}, [], []
    encode, categories = roles.encode, set(roles.categories)
    for at in roles.features:
        if at not in categories and not table.parsed(at).is_text:
            continue
        name, cells = table.names[at], levels_in(table, at, encode=encode)
        words = sorted(set(cells) - {""})
        if at not in categories and _are_dates(words):
            dates.append(name)
            how = "days since 1970"
        elif encode:
            counts = Counter(sorted((cells if kept is None else cells[kept]).tolist()))
            if counts[""] < _COMMON_BLANKS * counts.total() and not roles.blank_is_level:
                counts.pop("", None)
            levels[name], pooled[name] = _common_and_rare(counts)
            groups = indicators(levels[name], pooled[name], encode)
            shares[name] = [sum(counts[x] for x in each) / counts.total() for each in groups]
            notes += similar_notes(words, f"levels of column {table.label(at)}")
            continue
        else:
            levels[name] = _few_levels(table, at, words)
            how = f"{counted(len(indicators(words, [], encode)), 'column')} of 0 and 1"
        message = f"Turned column {table.label(at)} into {how}."
        notes.append(Note("encoded-categories", message, cleans=True))
    names = [table.names[at] for at in roles.features]
    if levels:
        hot = {name: indicators(levels[name], pooled.get(name, []), encode) for name in levels}
        parts = ([_level_name(name, x) for x in hot.get(name, [])] or [name] for name in names)
        names = [name for part in parts for name in part]
        notes += [_encoding_note(hot)] if encode else []
    limits.check_shape(table.source, table.rows, len(names), 0 if table.sparse else None)
    own = (at for at in roles.features if table.names[at] in table.level_names)
    shares |= {table.names[at]: [table.values[:, at].mean()] for at in own if at not in categories}
    used = {*roles.features, roles.target} - categories
    how_read: dict[str, Any] = {"below_limit": table.reading.below_limit, "decimal": table.decimal}
    schema = Schema(
        feature_names=_pixel_names(table, roles, names, options) or names,
        columns=table.names[: max(unpadded_width(table), max(roles.features) + 1)],
        inputs=roles.features,
        named=table.has_header,
        had_header=table.had_header,
        target=None if roles.target is None else table.names[roles.target],
        id_name=None if roles.id is None else table.names[roles.id],
        levels=levels,
        dates=dates,
        units={table.names[at]: unit for at, unit in units_in(table).items() if at in used},
        missing_words=missing_words(table, options),
        transpose=table.sideways,
        layer=table.reading.sheet if table.layers else None,
        encode=encode and bool(levels),
        shares={} if roles.blank_is_level else shares,
        pooled={name: rare for name, rare in pooled.items() if rare},
        **how_read,
    )
    return schema, notes


def missing_words(table: Table, options: Inputs) -> list[str]:
    """The items of --na, where one of the form COL=VALUE has the column's own name."""
    parts = ((each, *each.rpartition("=")[::2]) for each in options.na)
    return [
        f"{table.names[find(table, name, '--na')]}={cell.strip()}" if name.strip("<>= ") else each
        for each, name, cell in parts
    ]


def blank_codes(table: Table, words: Iterable[str], places: Places | None = None) -> None:
    """Make missing the cells that the words of the form COL=VALUE name."""
    for name, _, cell in (each.rpartition("=") for each in words):
        if name in (known := places or {x: at for at, x in enumerate(table.names) if x == name}):
            table.blank(known[name], cell)


def _are_dates(words: list[str]) -> bool:
    return not words or bool(np.isfinite(_as_days(np.array(words, object))).mean() > 0.5)


def _common_and_rare(counts: Counter[str]) -> tuple[list[str], list[str]]:
    if len(counts) <= MOST_LEVELS:
        return list(counts), []
    common = {level for level, count in counts.most_common(MOST_LEVELS - 1) if count > 1}
    return sorted(common), sorted(counts.keys() - common)


def _level_name(column: str, values: list[str]) -> str:
    return f"{column}={'(rare)' if values[1:] else values[0] or '(missing)'}"


def _encoding_note(hot: dict[str, list[list[str]]]) -> Note:
    count = counted(sum(map(len, hot.values())), "column")
    message = f"Turned {listed(map(quoted, hot), most=4)} into {count} of 0 and 1, one per level."
    if rare := [f"{quoted(name)} ({len(x[-1]):,})" for name, x in hot.items() if x[-1][1:]]:
        message += f" The rarest levels of {listed(rare, most=4)} share one."
    if blanks := listed((quoted(name) for name in hot if [""] in hot[name]), most=4):
        message += f" In {blanks}, a blank is a level too."
    return Note("encoded-categories", message, routine=True)


def _few_levels(table: Table, column: int, levels: list[str]) -> list[str]:
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"--features: column {table.label(column)} is text with {len(levels):,} different "
            f"values, such as {quoted(levels[0])}, and at most {MOST_LEVELS} can become columns "
            "of 0 and 1. Leave it out, or if it holds dates, write them as 2024-01-31."
        )
    return levels


def _pixel_names(table: Table, roles: Roles, names: list[str], options: Columns) -> list[str]:
    if options.image_shape is None:
        return []
    height, width = options.image_shape
    if len(names) != height * width:
        raise InputError(
            f"An image of {options.image} needs {height * width:,} feature columns, but "
            f"{table.source} gives {len(names):,}. Check the file, or set --image."
        )
    if any(table.headings[at] for at in roles.features):
        return []
    return [f"r{row + 1}c{column + 1}" for row in range(height) for column in range(width)]


def apply_schema(
    schema: Schema, table: Table, places: Places, *, strict: bool
) -> tuple[Matrix, Ints, Faults]:
    """Returns the features of every row, the column that each came from, and the faults.

    If `strict`, a fault is an error, and otherwise NaN. The features may be a view of the table.
    """
    check_units(schema, table, places)
    blank_codes(table, schema.missing_words, places)
    columns = {name: places[name] for name in schema.input_names}
    recoded, faults = _recode_text(schema, table, columns)
    if recoded:
        table.make_dense()
    faults |= number_faults(table, [at for at in columns.values() if at not in recoded])
    if faults and strict:
        first = next(at for at in columns.values() if at in faults)
        raise InputError(" ".join(describe_fault(schema, table, places, first, faults[first])))

    widths = [recoded[at].shape[1] if at in recoded else 1 for at in columns.values()]
    origins = np.repeat(list(columns.values()), widths)
    if table.sparse:
        return table.sparse.take(origins), origins, faults
    limits.check_shape(table.source, table.rows, len(origins))
    if not (recoded or faults) and (np.diff(origins) == 1).all():
        return table.values[:, origins[0] : origins[-1] + 1], origins, faults
    features = np.take(table.values, origins, axis=1)
    for at, block in recoded.items():
        features[:, origins == at] = block
    for at, rows in faults.items():
        features[np.ix_(rows, origins == at)] = np.nan
    return features, origins, faults


def _recode_text(schema: Schema, table: Table, columns: Places) -> tuple[dict[int, Floats], Faults]:
    recoded, faults = {}, {}
    for name in (*schema.dates, *schema.levels):
        at, words = columns[name], levels_in(table, columns[name], encode=schema.encode)
        if name in schema.levels:
            codes, count = _level_codes(schema, name, words), len(schema.indicators(name))
            unknown = schema.shares.get(name, 0.0 if schema.encode else np.nan)
            recoded[at] = np.where(codes[:, None] >= 0, codes[:, None] == range(count), unknown)
        else:
            recoded[at] = _as_days(words)[:, None]
        if len(bad := np.flatnonzero(np.isnan(recoded[at][:, 0]) & (words != ""))):
            faults[at] = bad
    return recoded, faults


def _level_codes(schema: Schema, name: str, words: Cells) -> Ints:
    """The feature that each word sets, or -1. Case counts only where it tells two levels apart."""
    hot = schema.indicators(name)
    place = dict.fromkeys(schema.levels[name], len(hot))
    place |= {level: index for index, values in enumerate(hot) for level in values}
    spellings = Counter(map(str.casefold, place))
    folded = {x.casefold(): at for x, at in place.items() if spellings[x.casefold()] == 1}
    codes, distinct = distinct_cells(words)
    return np.array([place.get(x, folded.get(x.casefold(), -1)) for x in distinct], np.int64)[codes]


def blank_levels(schema: Schema, table: Table, places: Places) -> int:
    """How many cells of the encoded categories are missing, and so get their column's shares."""
    filled = (
        name for name, own in schema.levels.items() if name in schema.shares and "" not in own
    )
    return sum(int(np.sum(levels_in(table, places[name]) == "")) for name in filled)


def unseen_levels(schema: Schema, table: Table, places: Places) -> list[Note]:
    found, rows = [], np.zeros(table.rows, dtype=bool)
    for name in schema.levels if schema.encode else ():
        words = levels_in(table, places[name])
        new = (_level_codes(schema, name, words) < 0) & ((words != "") | (not schema.shares))
        rows |= new
        found += [quoted(_level_name(name, [word])) for word in sorted(set(words[new]))]
    if not found:
        return []
    effect = "says nothing" if schema.shares else "is 0 in all the columns of its category"
    message = (
        f"Training never saw {listed(found, most=4)}, in {counted(int(rows.sum()), 'row')} of "
        f"{table.source}. Such a level {effect}."
    )
    return [Note("unseen-levels", message, "warning" if rows.mean() > 0.1 else "note")]


def _as_days(words: Cells) -> Floats:
    """ISO dates as days since 1970, and NaN for anything else."""
    import pandas as pd  # Slow to import, and most tables have no dates among their features.

    dates = pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True).as_unit("us")
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")).total_seconds(), np.float64) / 86_400


def numbers_in(schema: Schema, table: Table, places: Places, column: int, advice: str) -> Floats:
    """The numbers of one column. A cell that is none is an error, which ends in `advice`."""
    if (rows := number_faults(table, [column]).get(column)) is not None:
        raise InputError(" ".join(describe_fault(schema, table, places, column, rows)) + advice)
    return table.values[:, column].copy()


def number_faults(table: Table, columns: list[int]) -> Faults:
    """Cells that are no number, or too extreme a one."""
    faults = {at: table.parsed(at).bad_rows for at in columns if at in table.written}
    # Taking many columns first would copy the table.
    ends = table.extremes()[:, columns] if columns[1:] else extremes(table.values[:, columns])
    largest = np.abs(ends).max(axis=0)
    tiny = (largest > 0) & (largest < 1 / limits.MAX_MAGNITUDE)
    for index in np.flatnonzero(tiny | (largest > limits.MAX_MAGNITUDE)).tolist():
        at = columns[index]
        extreme = np.abs(table.values[:, at]) > (0 if tiny[index] else limits.MAX_MAGNITUDE)
        faults[at] = np.union1d(table.parsed(at).bad_rows, np.flatnonzero(extreme))
    return {at: rows for at, rows in faults.items() if len(rows)}


def describe_fault(
    schema: Schema, table: Table, places: Places, column: int, rows: Ints
) -> tuple[str, str]:
    """The first of these cells with what is wrong, and the fix."""
    cell, name = table.text(column)[rows[0]], next(n for n, at in places.items() if at == column)
    problem, fix = "is not a number", "Mend it, list it under --na to make it missing"
    if name in schema.dates:
        problem, fix = "is not a date", "Write it as 2024-01-31"
    elif name in schema.levels:
        problem = f"is none of the values in training, {listed(map(quoted, schema.levels[name]))}"
    elif rows[0] not in table.parsed(column).bad_rows:
        problem, fix = "is too extreme to square", "Change the column's unit"
        if np.isinf(any_number(cell) or 0):
            problem, fix = "is infinite", "Mend it, give --na inf,-inf to make it missing"
    elif any_number(cell) is not None:
        fix = f"The table's decimal mark is '{table.decimal}'; mend the cell, set --decimal"
    elif cell.startswith("<"):
        half = "" if any_number(cell.lstrip("<= ")) is None else "half, "
        fix = f"Give --below-limit {half}zero or missing"
    other = "choose another --target" if name == schema.target else "--ignore the column"
    fix += f", or {other}."
    if rows[0] == 0 and not table.has_header and table.line_word == "line":
        fix += " If this line holds the column names, give --header."
    also = f" ({counted(len(rows) - 1, 'more cell')} in this column too)" if len(rows) > 1 else ""
    return f"{table.place(rows[0], column)}: {quoted(cell)} {problem}{also}.", fix


def cell_notes(schema: Schema, table: Table, places: Places) -> list[Note]:
    numeric = (name for name in schema.input_names if name not in schema.levels)
    columns = [at for name in numeric if (at := places[name]) in table.written]
    units, notes = {at: table.parsed(at).unit for at in columns}, []
    if dropped := listed(f"{table.label(at)} ({unit})" for at, unit in units.items() if unit):
        message = f"Read the numbers without their unit in column {dropped}."
        notes.append(Note("text-format", message, cleans=True))
    if below := sum(len(table.parsed(at).below_limit) for at in columns):
        rule = table.reading.below_limit.replace("half", "half the limit")
        message = f"Took {counted(below, 'cell')} below a limit in {table.source} as {rule}."
        notes.append(Note("below-limit", message, cleans=True))
    return notes
