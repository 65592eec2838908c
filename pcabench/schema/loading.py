"""The way in: files or data in memory, to a Dataset."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pcabench.arrays import pd
from pcabench.messages import InputError, Note
from pcabench.schema.building import build_dataset
from pcabench.schema.dataset import Dataset, Filters, Input
from pcabench.schema.doubts import sideways_advice
from pcabench.schema.filters import filter_rows
from pcabench.schema.reshaping import long_advice, reshaped
from pcabench.schema.roles import NoFeaturesError
from pcabench.schema.sampling import (
    Population,
    read_or_sample,
    sample_note,
    sample_of,
    settle_sparsity,
)
from pcabench.schema.target import is_label_name
from pcabench.settings.data import Inputs, Reading
from pcabench.tables.blocks import BlockFile
from pcabench.tables.frames import fingerprint, with_column
from pcabench.tables.reader import read_memory
from pcabench.tables.table import Hints, Table
from pcabench.threads import Mapper

# Above this, a second copy of the table would weigh on a run's memory.
_MOST_CELLS_TO_HOLD_TWICE = 10_000_000


# Guesses look at cells such as 1e308 and inf before those are refused by name.
@np.errstate(all="ignore")
def load_dataset(
    inputs: Inputs,
    *,
    data: Any = None,
    y: Any = None,
    test: Any = None,
    validate: Any = None,
    groups: Any = None,
    jobs: int | None = None,
    wants_fuller: bool = True,
    seed: int = 0,
    mapper: Mapper = map,
) -> Dataset:
    """Reads `inputs.data`, or else `data` in memory. `test` may also be a pair (X, y).

    `mapper` runs a function over the parts of a file that is read in blocks.
    """
    if inputs.validate or validate is not None:
        # It is read as a test table is. `Dataset.without_test_rows` sets it aside.
        test, inputs = validate, replace(inputs, test=inputs.validate, validate="in use")
    _check_arguments(inputs, data, y, test, groups)
    aside = *inputs.pivot[:1], inputs.group, inputs.time_column, inputs.id, inputs.color
    hints = Hints(inputs.target, aside, inputs.ignore, inputs.features, is_label_name, jobs=jobs)
    file = None
    if data is not None:
        train = _from_memory("the data", data, y, inputs, hints)
    elif inputs.data is not None:
        train, file = read_or_sample(inputs.data, inputs, hints, inputs.max_rows, seed, mapper)
    else:
        raise InputError('The experiment names no table. Add a line such as data = "table.csv".')
    if groups is not None:
        _check_row_order(data, groups, "group")
        train = with_column(train, "group", groups)
        inputs = replace(inputs, group=train.names[-1])

    tables = [train]
    known = tuple(filter(None, train.headings[: train.own_width]))
    test_hints = replace(hints, known=known, decimal="," if train.decimal == "," else None)
    if test is not None:
        source = "the validation data" if inputs.validate else "the test data"
        rows, targets = test if isinstance(test, tuple) and len(test) == 2 else (test, None)
        tables.append(_from_memory(source, rows, targets, inputs, test_hints))
    elif inputs.test is not None:
        tables.append(read_or_sample(inputs.test, inputs, test_hints, None, seed, mapper)[0])
    settle_sparsity(tables)
    for table in (each for each in tables if each.rows_in_file):
        table.notes.append(sample_note(table, table.rows_in_file or 0, is_training=table is train))
    tables, shaping = reshaped(tables, inputs)
    rows_read, labels = sum(table.rows for table in tables), None
    if inputs.labels is not None:
        from pcabench.schema.joining import join_labels

        tables, labels = join_labels(inputs.labels, tables, inputs)
    filters = None
    if inputs.where or inputs.exclude:
        tables, inputs, filters = filter_rows(tables, inputs)
    whole, tables[0] = tables[0], sample_of(tables[0], inputs.max_rows, seed)
    if unused := whole.rows - tables[0].rows:
        tables[0].notes = [*whole.notes, sample_note(tables[0], whole.rows, is_training=True)]
    population = file or (whole if unused else None)
    build = partial(_built, tables, labels, rows_read - unused, filters, shaping, population)
    return _usable(build, inputs, wants_fuller)


def _usable(
    build: Callable[[Inputs], Dataset], inputs: Inputs, wants_fuller: bool, *notes: Note
) -> Dataset:
    """An option that was not typed means drop, unless that leaves too little to run on."""
    message = "Too few rows are complete, so the gaps are filled, as with --missing impute."
    filling, note = replace(inputs, missing="impute"), Note("must-impute", message)
    impute = partial(_usable, build, filling, wants_fuller, *notes, note)
    try:
        dataset = build(inputs)
    except NoFeaturesError:
        if inputs.categories is not None:
            raise
        message = "No column is numeric, so the categories are used, as with --categories encode."
        encoding = replace(inputs, categories="encode")
        return _usable(build, encoding, wants_fuller, *notes, Note("must-encode", message))
    except InputError:
        # Any error that the rows which were left out did not cause comes again.
        if inputs.missing:
            raise
        return impute()
    can_wait = dataset.features.size <= _MOST_CELLS_TO_HOLD_TWICE
    return replace(
        dataset,
        notes=[*notes, *dataset.notes],
        fuller=_fuller(build, inputs, dataset) if wants_fuller and dataset.task else None,
        imputed=impute if dataset.incomplete_rows and can_wait and not inputs.missing else None,
    )


def _fuller(build: Callable[[Inputs], Dataset], inputs: Inputs, first: Dataset) -> Dataset | None:
    levels, rows = first.left_out_levels, first.incomplete_rows
    cells = (first.rows + rows) * (len(first.feature_names) + levels)
    if not (levels or rows) or cells > _MOST_CELLS_TO_HOLD_TWICE:
        return None
    inputs = replace(inputs, categories="encode") if levels else inputs
    # Such as a test file that lacks a column of text, which the first dataset has no need of.
    with suppress(InputError):
        fuller = build(replace(inputs, missing="impute") if rows else inputs)
        return fuller if fuller.features.shape != first.features.shape else None
    return None


@np.errstate(all="ignore")
def _built(
    tables: list[Table],
    labels: Table | None,
    rows_read: int,
    filters: Filters | None,
    shaping: dict[str, Any],
    population: Table | BlockFile | None,
    inputs: Inputs,
) -> Dataset:
    """Leaves the tables as they are."""
    train = tables[0]
    try:
        dataset = build_dataset(train, tables[1] if len(tables) > 1 else None, inputs)
    except InputError as error:
        if hint := sideways_advice(train, has_target=False) or long_advice(train):
            raise InputError(f"{error} {hint}") from None
        if filters and not isinstance(error, NoFeaturesError):
            raise InputError(f"{error} --where and --exclude leave {train.rows:,} rows.") from None
        raise
    # A column of small counts can pass for classes, so a target guessed from one proves nothing.
    target = dataset.target
    worded = target is not None and train.parsed(train.names.index(target)).is_text
    given = target is not None and (inputs.target or train.declared or not inputs.classify)
    advice = sideways_advice(train, has_target=bool(worded or given))
    warnings = [Note("sideways", advice, "warning")] if advice else []
    warnings += [Note("long-table", hint, "warning")] if (hint := long_advice(train)) else []
    schema = replace(dataset.schema, **shaping)
    return replace(
        dataset,
        schema=schema,
        population=Population(population, schema, inputs, filters) if population else None,
        notes=warnings + dataset.notes,
        inputs=dataset.inputs + ([Input(labels.source, labels.sha256)] if labels else []),
        validates=bool(inputs.validate),
        stores_all=train.is_old_format and not (train.sparse or population),
        filters=filters,
        left_out_rows=rows_read - dataset.rows,
    )


def _check_arguments(inputs: Inputs, data: Any, y: Any, test: Any, groups: Any) -> None:
    if y is not None and (data is None or isinstance(y, str) or inputs.target is not None):
        raise InputError(
            "y is for labels that come apart from arrays or a DataFrame. "
            "To name a label column, give target= alone."
        )
    if groups is not None and (test is not None or inputs.test is not None):
        raise InputError("With test= or validate=, group must name a column that both tables have.")
    is_frame = data is not None and isinstance(data, pd.DataFrame)
    numbered = is_frame and data.columns.equals(pd.RangeIndex(data.shape[1]))
    typed = (inputs.target, inputs.group, inputs.id, inputs.color, *inputs.ignore, *inputs.features)
    if numbered and any(typed) and not inputs.names:
        raise InputError(
            "The DataFrame's columns count from 0 and positions count from 1, so a number is "
            "ambiguous. Name the columns, or pass the labels as y."
        )
    if [inputs.data, inputs.test, inputs.labels].count("-") > 1:
        raise InputError("Standard input can be read only once. Give the other tables as files.")


def _from_memory(source: str, data: Any, y: Any, reading: Reading, hints: Hints) -> Table:
    table = read_memory(source, data, reading, hints)
    if y is not None:
        _check_row_order(data, y, "y")
        table = with_column(table, "y", y, "target")
    table.sha256 = fingerprint(table)
    return table


def _check_row_order(data: Any, values: Any, name: str) -> None:
    """pandas would pair these by index and scikit-learn by position, so the two must agree."""
    if not isinstance(data, pd.DataFrame) or not isinstance(values, pd.Series | pd.DataFrame):
        return
    others = values.index
    for rows, axis in ((data.index, "index"), (data.columns, "columns")):
        if len(rows) == len(others) and not rows.equals(others) and set(rows) == set(others):
            raise InputError(
                f"X and {name} have the same index in different orders. Give {name}.loc[X.{axis}] "
                f"to pair them by index, or {name}.to_numpy() to pair them by position."
            )
        if rows.equals(others):
            return
