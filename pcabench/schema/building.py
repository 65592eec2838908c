"""The training table and the test table, to a Dataset."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import scipy

from pcabench.arrays import Bools, Cells, Floats, Ints, dense, extremes, is_sparse
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.schema import labels as labelling
from pcabench.schema.dataset import UNLABELLED, Dataset, Input, Schema, Task
from pcabench.schema.doubts import doubts_about_features, refuse_square_matrix
from pcabench.schema.features import (
    apply_schema,
    cell_notes,
    infer_schema,
    numbers_in,
    unseen_levels,
)
from pcabench.schema.labels import doubtful_gaps, filled_down, groups_in, labels_in
from pcabench.schema.lookup import axis_of, range_notes, spelling, stretches_of
from pcabench.schema.matching import Places, match_columns, scale_notes
from pcabench.schema.roles import Roles, assign_roles
from pcabench.schema.target import is_measured, why_not_classes
from pcabench.schema.times import time_order
from pcabench.schema.variables import find_variables, overview, variable_cells
from pcabench.settings.data import Columns
from pcabench.tables import limits
from pcabench.tables.cells import distinct_cells
from pcabench.tables.table import Table

_INDEX_NAME = "id"
_MANY_MISSING = 0.1


def build_dataset(train: Table, test: Table | None, options: Columns) -> Dataset:
    if train.rows < 2:
        raise InputError(f"{train.source} has only 1 row of numbers. PCA needs one per sample.")
    roles, role_notes = assign_roles(train, options)
    if not (options.features or train.sparse):
        refuse_square_matrix(train, roles)
    role_notes += range_notes(train, options.features, "--features")
    role_notes += range_notes(train, options.ignore, "--ignore")
    schema, encodings = infer_schema(train, roles, options)
    about_test: list[Note] = []
    variables, about_variables = find_variables(train, roles)
    group, color = (None if at is None else train.names[at] for at in (roles.group, roles.color))
    tables = [(train, dict(zip(train.names, range(train.width), strict=True)))]
    if test is not None:
        optional = [color, *variables]
        places, more = match_columns(schema, test, train.source, [schema.target, group], optional)
        about_test = test.notes + more
        tables.append((test, places))

    measured, guesses = is_measured(train, roles.target, options)
    task: Task = "regress" if measured else "classify"
    parts = [Samples(replace(schema, task=task), *each, group, options) for each in tables]
    _mark_label_gaps(parts, options)
    kept, about_rows = zip(*(part.complete_rows(options) for part in parts), strict=True)
    if schema.encode and not kept[0].all():
        # A level that stands only in rows that were left out is one that training never saw.
        schema, encodings = infer_schema(train, roles, options, kept[0])
        for part, table in zip(parts, tables, strict=True):
            part.features, _, _ = apply_schema(schema, *table, strict=True)
    notes = [*train.notes, *role_notes, *encodings, *about_test, *guesses, *chain(*about_rows)]
    train_rows = int(kept[0].sum())

    def joined(columns: Iterable[Any]) -> Any:
        chosen = [c if rows.all() else c[rows] for c, rows in zip(columns, kept, strict=True)]
        if is_sparse(chosen[0]):
            return scipy.sparse.vstack(list(map(scipy.sparse.csr_array, chosen)), format="csr")
        return np.concatenate(chosen) if len(chosen) > 1 else np.ascontiguousarray(chosen[0])

    features = joined(part.features for part in parts)
    values = joined(part.values for part in parts) if measured else None
    labels, classes = None, list[str]()
    if roles.target is not None and values is None:
        spelled = joined(part.labels for part in parts)
        classes, more = _classes(train, roles.target, spelled, train_rows, options, notes)
        labels, notes = labelling.encode(spelled, classes) if classes else None, notes + more
    elif roles.target is not None and values is not None and options.classify:
        _refuse_constant(train, roles.target, values[:train_rows])
    groups = np.empty(0, object) if group is None else joined(part.groups for part in parts)
    group_names = labelling.in_class_order(groups)

    times, time_format = time_order(train, roles.time, kept[0]) if options.time else (None, None)
    lows, highs = np.nan_to_num(extremes(features[:train_rows])).tolist()
    has_ids = roles.id is not None or train.row_names is not None
    schema = replace(
        schema,
        task=task if options.classify and roles.target is not None else None,
        class_names=classes,
        stretches=stretches_of(schema.feature_names),
        id_name=schema.id_name or (_INDEX_NAME if has_ids else None),
        lows=lows,
        highs=highs,
    )
    notes += labelling.group_notes(group_names) + about_variables
    if not train.sparse:
        notes += doubts_about_features(schema, train, roles, features[:train_rows], options)
    if test is not None:
        notes += scale_notes(schema, test.source, features[train_rows:])
        notes += unseen_levels(schema, test.with_rows(kept[1]), places) if schema.encode else []
    ids = (ids_in(table, places.get(schema.id_name or "")) for table, places in tables)
    colors = (_colors(table, places.get(color or ""), options) for table, places in tables)
    return Dataset(
        features=features,
        feature_names=schema.feature_names,
        train_rows=train_rows,
        row_numbers=joined(table.row_numbers for table, _ in tables),
        target=schema.target,
        task=schema.task,
        labels=labels,
        class_names=classes,
        values=values,
        groups=None if group is None else labelling.encode(groups, group_names),
        group_names=group_names,
        group_name=group,
        id_name=schema.id_name,
        ids=joined(ids).tolist() if has_ids else None,
        color_name=color,
        colors=None if color is None else joined(colors).tolist(),
        variables={
            name: joined(variable_cells(table, places.get(name), words) for table, places in tables)
            for name, words in variables.items()
        },
        columns=None if train.sparse else overview(train, roles),
        came_sparse=train.came_sparse,
        times=times,
        time_column=None if roles.time is None else (train.names[roles.time], time_format),
        identifiers=_identifiers(train, roles, kept[0]),
        axis=axis_of(schema.feature_names),
        schema=schema,
        inputs=[Input(table.source, table.sha256) for table, _ in tables],
        left_out_columns=[train.names[at] for at in roles.left_out],
        notes=list(dict.fromkeys(notes)),
        left_out_levels=roles.left_out_levels,
        incomplete_rows=sum(part.incomplete_rows for part in parts),
    )


def ids_in(table: Table, column: int | None) -> Cells:
    if column is not None:
        return table.text(column)
    return np.full(table.rows, "", object) if table.row_names is None else table.row_names


def _colors(table: Table, column: int | None, options: Columns) -> Cells:
    if column is None:
        return np.full(table.rows, "", object)
    # Among words, None is one more kind.
    kinds = ["none"] if table.parsed(column).is_text else []
    return labelling.names_in(table, column, [*options.keep_labels, *kinds])


def _identifiers(table: Table, roles: Roles, kept: Bools) -> dict[str, Ints]:
    found = {}
    for at in roles.identifiers:
        cells = labelling.names_in(table, at) if at in table.written else table.values[:, at]
        codes, distinct = distinct_cells(cells[kept])
        found[spelling(table, at)] = np.where(np.array(distinct, object)[codes] == "", -1, codes)
    return found


def _refuse_constant(table: Table, column: int, values: Floats) -> None:
    if np.ptp(values) == 0:
        raise InputError(
            f"Column {table.label(column)} of {table.source} is {values[0]:g} in every row, so "
            "there is nothing to predict. Choose another --target, or give --no-target."
        )


def _classes(
    table: Table, column: int, labels: Cells, train_rows: int, options: Columns, said: list[Note]
) -> tuple[list[str], list[Note]]:
    """No classes where the column is of no use. An error quotes the causes among `said`."""
    classes = labelling.in_class_order(labels[:train_rows])
    subject = f"Column {table.label(column)} of {table.source}"
    problem = why_not_classes(len(classes), train_rows)
    if not options.classify and problem:
        return [], [Note("label-unused", f"{subject} {problem}. It is left out.")]
    regress = "" if table.parsed(column).is_text else " If it is a number, give --task regress."
    if options.classify and len(classes) == 1:
        problem = f"holds only one class, {quoted(classes[0])}, so there is nothing to predict"
        regress = ""
    if problem:
        codes = ("missing-rows", "most-rows-lost", "first-row-only")
        causes = (note for note in said if note.code in codes)
        raise InputError(
            f"{subject} {problem}. Choose another --target, or give --no-target.{regress}"
            + "".join(f" {note.message}" for note in causes)
        )

    tested, notes = set(labels[train_rows:]), []
    unseen = labelling.in_class_order(tested - set(classes))
    if unseen and options.classify:
        if len(unseen) == len(tested) or len(classes + unseen) > limits.MAX_CLASSES:
            raise InputError(
                f"The test file's labels ({listed(map(quoted, unseen), most=4)}) do not match the "
                f"training file's ({listed(map(quoted, classes), most=4)}). Spell them alike."
            )
        message = f"Only the test file has the class {listed(map(quoted, unseen))}"
        notes.append(Note("unseen-classes", f"{message}, so those rows count as wrong.", "warning"))
    return classes + unseen, notes + labelling.spelling_notes(table, column, classes + unseen)


class Samples:
    """One table's features, targets and groups, before any row is left out."""

    def __init__(
        self, schema: Schema, table: Table, places: Places, group: str | None, options: Columns
    ) -> None:
        self.table, keep = table, options.keep_labels
        self.features, self.origins, _ = apply_schema(schema, table, places, strict=True)
        self.target, self.group = places.get(schema.target or ""), places.get(group or "")
        self.notes = cell_notes(schema, table, places)
        self.incomplete_rows = 0
        self.labels: Cells | None = None
        self.values: Floats | None = None
        self.groups: Cells | None = None
        if (at := self.target) is not None and schema.task == "regress":
            advice = " If it holds classes, give --task classify." if options.classify else ""
            self.values = numbers_in(schema, table, places, at, advice)
        elif at is not None:
            self.labels, filling = filled_down(table, at, labels_in(table, at, keep))
            self.notes += filling
        if (at := self.group) is not None:
            self.groups, filling = filled_down(table, at, groups_in(table, at, keep))
            self.notes += filling

    def complete_rows(self, options: Columns) -> tuple[Bools, list[Note]]:
        table, gaps, notes = self.table, self._feature_gaps(), list(self.notes)
        if gaps and options.missing == "impute":
            cells = counted(sum(int(each.sum()) for each in gaps.values()), "missing cell")
            message = f"Filled {cells} of {table.source} with the training median of each split."
            notes.append(Note("imputed", message))
            gaps = {}
        self.incomplete_rows = int(np.sum(np.any(list(gaps.values()), axis=0)))
        if self.target is not None and options.classify:
            absent = np.asarray(self.labels == "" if self.values is None else np.isnan(self.values))
            if absent.all():
                raise InputError(
                    f"The label column {table.label(self.target)} of {table.source} is empty. "
                    "Fill it, or choose another --target."
                )
            gaps[self.target] = absent
        if self.group is not None:
            gaps[self.group] = np.asarray(self.groups == "")
        gaps = {at: absent for at, absent in gaps.items() if absent.any()}
        if not gaps:
            return np.ones(table.rows, dtype=bool), notes
        kept, dropping = _rows_to_keep(table, gaps, options, can_impute=self.incomplete_rows > 0)
        notes += dropping
        labels = self.labels
        if labels is not None and (lost := set(labels) - set(labels[kept]) - {"", UNLABELLED}):
            message = (
                f"Every row of class {listed(map(quoted, sorted(lost)), most=4)} in {table.source} "
                "has a missing cell, so the class is gone. Try --missing impute, or --ignore."
            )
            notes.append(Note("class-lost", message, "warning"))
        return kept, notes

    def _feature_gaps(self) -> dict[int, Bools]:
        # NaN spreads into the sum, which is quicker to take than a mask.
        gappy = np.flatnonzero(np.isnan(np.ones(self.table.rows) @ self.features))
        masks = np.isnan(dense(self.features[:, gappy])).T
        return dict(zip(self.origins[gappy].tolist(), masks, strict=True))


def _mark_label_gaps(parts: list[Samples], options: Columns) -> None:
    """Whether a label such as NA is a gap is decided once, for all the tables."""
    if not (columns := [part.labels for part in parts if part.labels is not None]):
        return
    gaps, notes = doubtful_gaps(np.concatenate(columns), options.keep_labels)
    blank = np.array("" if options.classify else UNLABELLED, object)
    for part, labels in zip(parts, columns, strict=True):
        part.labels = np.where(np.isin(labels, ["", *gaps]), blank, labels)
        part.notes += notes


def _rows_to_keep(
    table: Table, gaps: dict[int, Bools], options: Columns, *, can_impute: bool
) -> tuple[Bools, list[Note]]:
    incomplete: Bools = np.any(list(gaps.values()), axis=0)
    if options.missing == "error":
        row = int(np.argmax(incomplete))
        column = next(at for at, absent in gaps.items() if absent[row])
        raise InputError(
            f"{table.place(row, column)}: the cell is missing, and --missing is error. Fill it, "
            "or give --missing drop or --missing impute."
        )
    counts = {at: np.count_nonzero(absent) for at, absent in gaps.items()}
    worst = sorted(gaps, key=lambda at: -counts[at])
    where = listed((f"{table.label(at)} ({counts[at]:,})" for at in worst), most=4)
    advice = " Try --missing impute, or --ignore a column." if can_impute else ""
    dropped = int(incomplete.sum())
    if table.rows - dropped < min(2, table.rows):
        raise InputError(
            f"{table.source} has too few complete rows: cells are missing in column "
            f"{where}.{advice}"
        )
    most = dropped > table.rows / 2
    many = dropped > _MANY_MISSING * table.rows and not most
    message = (
        f"Left out {dropped:,} of {table.rows:,} rows of {table.source} for missing cells, in "
        f"column {where}." + (f" That many can bias the result.{advice}" if many else "")
    )
    notes = [Note("missing-rows", message, "warning" if many else "note")]
    if most:
        message = (
            f"Only {table.rows - dropped:,} of the {table.rows:,} rows of {table.source} are used. "
            f"The others have missing cells, most often in column {table.label(worst[0])}.{advice}"
        )
        notes.append(Note("most-rows-lost", message, "warning"))
    return ~incomplete, notes
