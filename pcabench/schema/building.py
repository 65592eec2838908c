"""Tables whose columns have their roles, to a Dataset and all that describes it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from pcabench.arrays import Cells, Floats, extremes, is_sparse, varies
from pcabench.messages import InputError, Note, listed, quoted
from pcabench.schema import labels as labelling
from pcabench.schema.dataset import Annotations, Dataset, DataSummary, Overview
from pcabench.schema.features import apply_schema, blank_levels, infer_schema, unseen_levels
from pcabench.schema.labels import levels_in, names_in
from pcabench.schema.loading import Tables
from pcabench.schema.lookup import segments_of
from pcabench.schema.matching import match_columns, scale_notes
from pcabench.schema.roles import Roles, count_levels, holds_words, is_id_name, is_identifier
from pcabench.schema.rows import Rows, mark_missing_labels
from pcabench.schema.sampling import Population
from pcabench.schema.target import is_measured, why_not_classes
from pcabench.settings.data import Columns
from pcabench.tables import limits
from pcabench.tables.table import Table

MOST_VARIABLES = 30
_MOST_COLUMNS_TO_REGRESS = 300


@dataclass(frozen=True)
class Prepared:
    """A Dataset, and what the stages that do not fit need to know of it."""

    dataset: Dataset
    annotations: Annotations
    summary: DataSummary
    population: Population | None
    notes: list[Note]

    def among(self, rows: Cells) -> "Prepared":
        """Only the rows at these positions. Those for training must come first."""
        fewer = self.dataset.among(rows)
        summary = replace(self.summary, rows=fewer.train_rows, test_rows=fewer.test_rows or None)
        return Prepared(fewer, self.annotations.among(rows), summary, self.population, self.notes)

    def holding_back(self, rows: Cells) -> "Prepared":
        """A copy in which the rows at these positions come last, as a second table's would."""
        found = self.among(np.r_[np.setdiff1d(np.arange(self.dataset.rows), rows), rows])
        cut, sources = self.dataset.rows - len(rows), [*self.dataset.sources, "the held-back rows"]
        times = None if found.dataset.times is None else found.dataset.times[:cut]
        dataset = replace(found.dataset, train_rows=cut, sources=sources, times=times)
        return replace(found, dataset=dataset)

    def with_groups(self, codes: Cells | None) -> "Prepared":
        """A copy with these groups, which are named by their numbers from 1."""
        names = {} if codes is None else {"groups": (codes + 1).astype(str).astype(object)}
        annotations = replace(self.annotations, labels=self.annotations.labels | names)
        return replace(self, dataset=replace(self.dataset, groups=codes), annotations=annotations)


def prepare(tables: Tables, roles: Roles) -> Prepared:
    """The features and targets of the rows that can be used."""
    train, options = tables.parts[0], tables.options
    schema, encodings = infer_schema(train, roles, options)
    variables, about_variables = find_variables(train, roles)
    group, color = (None if at is None else train.names[at] for at in (roles.group, roles.color))
    measured, said = is_measured(train, roles.target, options)
    schema = replace(schema, task="regress" if measured else "classify")
    task = schema.task if options.classify and roles.target is not None else None
    places, about_second = dict(zip(train.names, range(train.width), strict=True)), list[Note]()
    parts, optional = [Rows(schema, train, places, group, options)], [color, *variables]
    for table in tables.parts[1:]:
        places, more = match_columns(schema, table, train.source, [schema.target, group], optional)
        parts.append(Rows(schema, table, places, group, options))
        about_second = table.notes + more

    mark_missing_labels(parts, options)
    for part in parts:
        part.keep_complete(options)
        said += part.notes
    kept, joined = parts[0].kept, partial(_joined, parts)
    if schema.encode and not kept.all():
        # A level that stands only in rows that were left out is one that training never saw.
        schema, encodings = infer_schema(train, roles, options, kept)
        for part in parts:
            part.features, _, _ = apply_schema(schema, part.table, part.places, strict=True)

    features, cut = joined(part.features for part in parts), int(kept.sum())
    targets, classes = None, list[str]()
    if roles.target is not None:
        targets = joined(part.targets for part in parts)
        if not measured:
            classes, more = _classes(tables, roles.target, targets, cut, said)
            targets, said = labelling.encode(targets, classes) if classes else None, said + more
        elif task:
            _refuse_constant(train, roles.target, targets[:cut])
    has_ids, ends = roles.id is not None or train.row_names is not None, extremes(features[:cut])
    is_wide = features.shape[1] > min(cut / 2, _MOST_COLUMNS_TO_REGRESS)
    schema = replace(
        schema,
        task=task,
        class_names=classes,
        segments=segments_of(schema.feature_names),
        id_name=schema.id_name or ("id" if has_ids else None),
        lows=np.nan_to_num(ends[0]).tolist(),
        highs=np.nan_to_num(ends[1]).tolist(),
        impute=options.missing == "impute",
        # With a target, held-out rows judge the filling. Without, medians would shrink the answer.
        by_regression=not (task or is_wide or train.sparse or tables.whole or roles.blank_is_level),
        **tables.shaping,
    )

    labels, groups = {}, None
    if has_ids:
        ids = (labelling.ids_in(x.table, x.places.get(schema.id_name or "")) for x in parts)
        labels["ids"] = joined(ids)
    if color is not None:
        labels["colors"] = joined(_colors(x.table, x.places.get(color), options) for x in parts)
    if group is not None:
        labels["groups"] = joined(part.groups for part in parts)
        order = labelling.in_class_order(labels["groups"])
        groups = labelling.encode(labels["groups"], order)
        said += labelling.similar_notes(order, "groups")
    described = {
        name: joined(variable_cells(x.table, x.places.get(name), are_words) for x in parts)
        for name, are_words in variables.items()
    }
    for part in parts[1:]:
        said += scale_notes(schema, part.table.source, features[cut:])
        if schema.encode:
            said += unseen_levels(schema, part.table.with_rows(part.kept), part.places)

    times, time_format = np.arange(cut) if options.time else None, None
    if roles.time is not None:
        from pcabench.schema.times import time_order  # This imports pandas.

        times, time_format = time_order(train, roles.time, kept)
    numbers, sources = joined(x.table.row_numbers for x in parts), [x.table.source for x in parts]
    whole = tables.whole
    dataset = Dataset(schema, features, targets, cut, numbers, sources, groups, times, bool(whole))
    summary = _summary(dataset, tables, roles, parts, time_format)
    population = Population(whole, schema, options, tables.filters) if whole else None
    notes = [*train.notes, *roles.notes, *encodings, *about_second, *said, *about_variables]
    return Prepared(dataset, Annotations(labels, described), summary, population, notes)


def _joined(parts: list[Rows], columns: Iterable[Any]) -> Any:
    """The kept rows of each table's column or matrix, one table below the other."""
    chosen = [c if x.kept.all() else c[x.kept] for c, x in zip(columns, parts, strict=True)]
    if is_sparse(chosen[0]):
        return scipy.sparse.vstack(list(map(scipy.sparse.csr_array, chosen)), format="csr")
    return np.concatenate(chosen) if len(chosen) > 1 else chosen[0]


def _summary(
    dataset: Dataset, tables: Tables, roles: Roles, parts: list[Rows], time_format: str | None
) -> DataSummary:
    train, schema = tables.parts[0], dataset.schema
    labels, ends = dataset.labels if schema.task else None, np.array([schema.lows, schema.highs])
    incomplete = int(np.sum(~parts[0].kept & ~parts[0].is_complete))
    filled = sum(blank_levels(schema, part.table, part.places) for part in parts)
    return DataSummary(
        rows=dataset.train_rows,
        test_rows=dataset.test_rows or None,
        features=len(schema.feature_names),
        classes=None if labels is None else len(np.unique(labels[: dataset.train_rows])),
        target=schema.target,
        feature_names=schema.feature_names,
        class_names=schema.class_names,
        inputs=tables.inputs,
        left_out_rows=tables.rows_read - dataset.rows,
        left_out_columns=[train.names[at] for at in roles.left_out],
        id_name=schema.id_name,
        color_name=None if roles.color is None else train.names[roles.color],
        group_name=None if roles.group is None else train.names[roles.group],
        time_column=None if roles.time is None else (train.names[roles.time], time_format),
        could_add={"column": roles.unused_categories, "row": incomplete},
        filled_cells=filled + sum(part.missing_cells for part in parts if schema.impute),
        smallest_spread=float(np.ptp(ends[:, varies(ends)], axis=0).min(initial=np.inf)),
        levels={name: schema.indicators(name) for name in schema.input_names if schema.encode},
        level_shares=schema.shares,
        by_regression=schema.by_regression,
        filters=tables.filters,
        columns=None if train.sparse else overview(train, roles),
        stretches=schema.segments,
        scale_columns=schema.scale_columns,
        came_sparse=train.came_sparse,
        is_sparse=dataset.is_sparse,
        stores_all=not (dataset.is_sparse or dataset.is_sample),
    )


def _colors(table: Table, column: int | None, options: Columns) -> Cells:
    if column is None:
        return np.full(table.rows, "", object)
    # Among words, None is one more kind.
    kinds = ["none"] if table.parsed(column).is_text else []
    return labelling.names_in(table, column, [*options.keep_labels, *kinds])


def _refuse_constant(table: Table, column: int, values: Floats) -> None:
    if np.ptp(values) == 0:
        raise InputError(
            f"Column {table.label(column)} of {table.source} is {values[0]:g} in every row, so "
            "there is nothing to predict. Choose another --target, or give --no-target."
        )


def _classes(
    tables: Tables, column: int, labels: Cells, train_rows: int, said: list[Note]
) -> tuple[list[str], list[Note]]:
    """The class names: none if the column is of no use. An error quotes what was `said` before."""
    table, second, options = tables.parts[0], tables.parts[-1].source, tables.options
    classes = labelling.in_class_order(labels[:train_rows])
    subject = f"Column {table.label(column)} of {table.source}"
    problem = why_not_classes(len(classes), train_rows)
    if not options.classify and problem:
        return [], [Note("left-out-columns", f"{subject} {problem}. It is left out.")]
    regress = "" if table.parsed(column).is_text else " If it is a number, give --task regress."
    if options.classify and len(classes) == 1:
        problem = f"holds only one class, {quoted(classes[0])}, so there is nothing to predict"
        regress = ""
    if problem:
        raise InputError(
            f"{subject} {problem}. Choose another --target, or give --no-target.{regress}"
            + "".join(f" {note.message}" for note in said if note.level == "warning")
        )

    tested, notes = set(labels[train_rows:]), []
    unseen = labelling.in_class_order(tested - set(classes))
    if unseen and options.classify:
        if len(unseen) == len(tested) or len(classes + unseen) > limits.MAX_CLASSES:
            raise InputError(
                f"The labels of {second} ({listed(map(quoted, unseen), most=4)}) do not match "
                f"those of training ({listed(map(quoted, classes), most=4)}). Spell them alike."
            )
        message = f"Only {second} has the class {listed(map(quoted, unseen))}"
        notes.append(Note("unseen-classes", f"{message}, so those rows count as wrong.", "warning"))
    return classes + unseen, notes + labelling.spelling_notes(table, column, classes + unseen)


def find_variables(table: Table, roles: Roles) -> tuple[dict[str, bool], list[Note]]:
    """The columns that describe the rows, but for the target, and whether each holds words."""
    unused = [at for at in roles.left_out if at not in (roles.id, *roles.private)]
    unused = [at for at in unused if not is_id_name(table.headings[at])]
    numbers = {at for at in unused if not holds_words(table, at)}
    # Very many numbers that were left out are measurements.
    if len(numbers) > MOST_VARIABLES:
        unused = [at for at in unused if at not in numbers or at in (*table.metadata, roles.color)]
    found = [at for at in unused if (_is_amount if at in numbers else count_levels)(table, at)]
    message = f"Only the first {MOST_VARIABLES} of {len(found):,} sample variables are tested."
    notes = [Note("left-out-columns", message)] if len(found) > MOST_VARIABLES else []
    numbers -= table.categorical
    return {table.names[at]: at not in numbers for at in found[:MOST_VARIABLES]}, notes


def _is_amount(table: Table, column: int) -> bool:
    values = table.values[:, column]
    values = values[np.isfinite(values)]
    return len(values) > 2 and bool(np.ptp(values)) and not is_identifier(table, column)


def variable_cells(table: Table, column: int | None, are_words: bool) -> Cells:
    """Words with "" for a missing one, or numbers with NaN. A test file may lack the column."""
    if column is None:
        return np.full(table.rows, "", object) if are_words else np.full(table.rows, np.nan)
    if are_words:
        return levels_in(table, column)
    return np.where(np.isfinite(table.values[:, column]), table.values[:, column], np.nan)


def overview(table: Table, roles: Roles) -> Overview:
    named = dict.fromkeys(roles.features, "feature")
    for role in ("color", "id", "time", "group", "target"):
        if (at := getattr(roles, role)) is not None and named.get(at) != "feature":
            named[at] = role
    ends, missing = table.extremes(), np.isnan(table.values).sum(axis=0)
    for at in table.text_columns:
        # As a class or a level, "-" is a value.
        cells = levels_in if named.get(at) in ("target", "feature") else names_in
        ends[:, at], missing[at] = np.nan, np.sum(cells(table, at) == "")
    ends[:, roles.private] = np.nan
    lows, highs = ([x if abs(x) < np.inf else None for x in each] for each in ends.tolist())
    parts = [named.get(at, "left out") for at in range(table.width)]
    return Overview(table.names, parts, lows, highs, missing.tolist())
