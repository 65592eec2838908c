"""Holds new rows to a fitted model's Schema. A bad cell never costs the table."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pcabench.arrays import Bools, Floats, Matrix
from pcabench.messages import Note, counted
from pcabench.schema.dataset import UNLABELLED, Schema
from pcabench.schema.features import apply_schema, cell_notes, describe_fault, unseen_levels
from pcabench.schema.labels import ids_in, labels_in
from pcabench.schema.matching import match_columns, scale_notes
from pcabench.schema.reshaping import pivoted, with_levels
from pcabench.settings.data import Reading
from pcabench.tables.blocks import Block
from pcabench.tables.cells import USUALLY_MISSING
from pcabench.tables.reader import finished, read_memory, read_table
from pcabench.tables.table import Hints


class NewRows(NamedTuple):
    """One entry for every data row of the input, in order."""

    source: str
    features: Matrix
    """NaN where a cell is missing or cannot be read."""
    unreadable: Bools
    """The rows that a bad cell costs, as it does where the model fills none."""
    ids: list[str] | None
    labels: list[str] | None
    values: Floats | None
    notes: list[Note]


@np.errstate(all="ignore")
def read_new_rows(schema: Schema, data: Any, reading: Reading) -> NewRows:
    """The features of a path, "-", a Block or data in memory. `reading` wins over the schema."""
    reading = replace(
        reading,
        na=(*schema.missing_words, *reading.na),
        sheet=reading.sheet or schema.layer,
        below_limit=schema.below_limit if reading.below_limit == "error" else reading.below_limit,
    )
    schema = replace(schema, missing_words=list(reading.na))
    label = schema.target if schema.class_names else None
    special = [name for name in (label, schema.id_name, *schema.levels) if name]
    hints = Hints(
        aside=tuple(name if schema.named else name.removeprefix("column ") for name in special),
        known=tuple(schema.input_names) if schema.named else (),
        decimal=schema.decimal,
        sideways_features=len(schema.inputs) if schema.transpose else 0,
        every_row=True,
    )
    typed = replace(reading, decimal=reading.decimal or schema.decimal)
    if isinstance(data, Block):
        table = finished(data.table(typed), hints)
    elif isinstance(data, str | os.PathLike):
        table = read_table(os.fspath(data), reading, hints, hashed=False)
    else:
        table = read_memory("the data", data, typed, hints)
    if schema.pivot and all(map(table.matches, schema.pivot[:2])):
        table = pivoted(table, schema.pivot)
    table = with_levels(table, schema.scale, schema.scale_columns) if schema.scale else table
    places, notes = match_columns(schema, table, "the training table")
    notes = table.notes + notes
    # A model that knows a column by its codes must not be given their names.
    for column, known in (schema.levels | {schema.target or "": schema.class_names}).items():
        if {*known}.isdisjoint(table.value_labels.get(at := places.get(column, -1), {}).values()):
            table.value_labels.pop(at, None)

    name, target = places.get(schema.id_name or ""), places.get(schema.target or "")
    has_ids = name is not None or (schema.id_name and table.row_names is not None)
    ids = ids_in(table, name).tolist() if has_ids else None
    features, _, faults = apply_schema(schema, table, places, strict=False)
    labels = values = None
    if target is not None and schema.class_names:
        missing = {*USUALLY_MISSING, UNLABELLED} - {label.lower() for label in schema.class_names}
        spelled = labels_in(table, target, schema.class_names)
        labels = ["" if label.lower() in missing else label for label in spelled]
    elif target is not None and not table.parsed(target).is_text:
        values = np.where(np.isfinite(table.values[:, target]), table.values[:, target], np.nan)

    notes += cell_notes(schema, table, places) + unseen_levels(schema, table, places)
    unreadable = np.zeros(table.rows, dtype=bool)
    for rows in faults.values():
        unreadable[rows] = True
    if faults:
        first = min(faults, key=lambda at: faults[at][0])
        fault, _ = describe_fault(schema, table, places, first, faults[first][:1])
        where = f"{counted(int(unreadable.sum()), 'row')} of {table.source}"
        message = f"Could not read {where}."
        if schema.impute:
            message = f"Took the cells that cannot be read as missing, in {where}."
            unreadable[:] = False
        notes.append(Note("unscored-rows", f"{message} The first: {fault}", "warning"))
    # Each block is judged, so a few of its rows will do.
    judged = features[:: 1 + table.rows // 200] if isinstance(data, Block) else features
    notes += scale_notes(schema, table.source, judged)
    return NewRows(table.source, features, unreadable, ids, labels, values, notes)
