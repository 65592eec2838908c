"""The way in: files or data in memory, to a Dataset or to new rows for a fitted model."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pcabench.arrays import Bools, Floats, pd
from pcabench.messages import InputError, Note, counted
from pcabench.schema.building import build_dataset, ids_in
from pcabench.schema.dataset import UNLABELLED, Dataset, Filters, Input, Schema
from pcabench.schema.doubts import sideways_advice
from pcabench.schema.features import apply_schema, cell_notes, describe_fault, unseen_levels
from pcabench.schema.filters import filter_rows
from pcabench.schema.joining import join_labels
from pcabench.schema.labels import labels_in
from pcabench.schema.matching import match_columns, scale_notes
from pcabench.schema.reshaping import long_advice, pivoted, reshaped, with_levels
from pcabench.schema.roles import NoFeaturesError
from pcabench.schema.target import is_label_name
from pcabench.settings.data import Inputs, Reading
from pcabench.tables.cells import USUALLY_MISSING
from pcabench.tables.frames import fingerprint, with_column
from pcabench.tables.reader import read_memory, read_table
from pcabench.tables.table import Hints, Table

# Above this, a second copy of the table would weigh on a run's memory.
_MOST_CELLS_TO_HOLD_TWICE = 10_000_000


@dataclass(frozen=True)
class NewRows:
    """One entry for every data row of the input, in order."""

    source: str
    features: Floats
    """NaN where a cell is missing or cannot be read."""
    unreadable: Bools
    ids: list[str] | None
    labels: list[str] | None
    values: Floats | None
    notes: list[Note]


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
) -> Dataset:
    """Reads `inputs.data`, or else `data` in memory. `test` may also be a pair (X, y)."""
    if inputs.validate or validate is not None:
        # It is read as a test table is. `Dataset.without_test_rows` sets it aside.
        test, inputs = validate, replace(inputs, test=inputs.validate, validate="in use")
    _check_arguments(inputs, data, y, test, groups)
    aside = *inputs.pivot[:1], inputs.group, inputs.time_column, inputs.id, inputs.color
    hints = Hints(inputs.target, aside, inputs.ignore, inputs.features, is_label_name, jobs=jobs)
    if data is not None:
        train = _from_memory("the data", data, y, inputs, hints)
    elif inputs.data is not None:
        train = read_table(inputs.data, inputs, hints)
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
        tables.append(read_table(inputs.test, inputs, test_hints))
    tables, shaping = reshaped(tables, inputs)
    rows_read, labels = sum(table.rows for table in tables), None
    if inputs.labels is not None:
        tables, labels = join_labels(inputs.labels, tables, inputs)
    filters = None
    if inputs.where or inputs.exclude:
        tables, inputs, filters = filter_rows(tables, inputs)
    build = partial(_built, tables, labels, rows_read, filters, shaping)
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
    cells = (len(first.features) + rows) * (len(first.feature_names) + levels)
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
    return replace(
        dataset,
        schema=replace(dataset.schema, **shaping),
        notes=warnings + dataset.notes,
        inputs=dataset.inputs + ([Input(labels.source, labels.sha256)] if labels else []),
        validates=bool(inputs.validate),
        filters=filters,
        left_out_rows=rows_read - len(dataset.features),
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


@np.errstate(all="ignore")
def read_new_rows(schema: Schema, data: Any, reading: Reading) -> NewRows:
    """`data` is a path, "-", or in memory. `reading` wins over the schema where it is set."""
    reading = replace(
        reading,
        na=(*schema.missing_words, *reading.na),
        below_limit=schema.below_limit if reading.below_limit == "error" else reading.below_limit,
    )
    special = [name for name in (schema.target, schema.id_name, *schema.levels) if name]
    hints = Hints(
        aside=tuple(name if schema.named else name.removeprefix("column ") for name in special),
        known=tuple(schema.input_names) if schema.named else (),
        decimal=schema.decimal,
        sideways_features=len(schema.inputs) if schema.transpose else 0,
        every_row=True,
    )
    if isinstance(data, str | os.PathLike):
        table = read_table(os.fspath(data), reading, hints, hashed=False)
    else:
        reading = replace(reading, decimal=reading.decimal or schema.decimal)
        table = read_memory("the data", data, reading, hints)
    if schema.pivot and all(map(table.matches, schema.pivot[:2])):
        table = pivoted(table, schema.pivot)
    table = with_levels(table, schema.scale, schema.scale_columns) if schema.scale else table
    places, notes = match_columns(schema, table, "the training table")
    notes = table.notes + [note for note in notes if note.code != "test-extra-columns"]

    name, target = places.get(schema.id_name or ""), places.get(schema.target or "")
    has_ids = name is not None or (schema.id_name and table.row_names is not None)
    ids = ids_in(table, name).tolist() if has_ids else None
    labels = values = None
    if target is not None and schema.class_names:
        gaps = {*USUALLY_MISSING, UNLABELLED} - {label.lower() for label in schema.class_names}
        spelled = labels_in(table, target, schema.class_names)
        labels = ["" if label.lower() in gaps else label for label in spelled]
    elif target is not None and not table.parsed(target).is_text:
        values = np.where(np.isfinite(table.values[:, target]), table.values[:, target], np.nan)

    features, _, faults = apply_schema(schema, table, places, strict=False)
    notes += cell_notes(schema, table, places) + unseen_levels(schema, table, places)
    unreadable = np.zeros(len(features), dtype=bool)
    for rows in faults.values():
        unreadable[rows] = True
    if faults:
        first = min(faults, key=lambda at: faults[at][0])
        fault, _ = describe_fault(schema, table, places, first, faults[first][:1])
        message = f"Could not read {counted(int(unreadable.sum()), 'row')}. The first: {fault}"
        notes.append(Note("unreadable-rows", message, "warning"))
    notes += scale_notes(schema, table.source, features)
    return NewRows(table.source, features, unreadable, ids, labels, values, notes)
