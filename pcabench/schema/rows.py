"""Which of a table's rows are kept: those that pass the filters, and are complete enough."""

import re
from dataclasses import replace
from itertools import product

import numpy as np

from pcabench.arrays import Bools, Cells, dense
from pcabench.messages import Caveat, InputError, Note, counted, listed, quoted, suggestion
from pcabench.schema import labels as labelling
from pcabench.schema.dataset import UNLABELLED, Filters, Schema
from pcabench.schema.features import apply_schema, cell_notes, numbers_in
from pcabench.schema.labels import filled_down, groups_in, labels_in, one_spelling, spellings_of
from pcabench.schema.lookup import find, spelling
from pcabench.schema.matching import Places
from pcabench.schema.roles import assign_roles, is_identifier
from pcabench.settings.data import Columns, Inputs
from pcabench.settings.values import column_and_parts, condition
from pcabench.tables.table import Table

_MANY_MISSING = 0.1
_LEAST_ROWS = 3


class Rows:
    """One table's features, targets and groups, and which of its rows are kept."""

    def __init__(
        self, schema: Schema, table: Table, places: Places, group: str | None, options: Columns
    ) -> None:
        self.table, self.places, keep = table, places, options.keep_labels
        self.features, origins, _ = apply_schema(schema, table, places, strict=True)
        self.notes = cell_notes(schema, table, places)
        # NaN spreads into the sum, which is quicker to take than a mask.
        holed = np.flatnonzero(np.isnan(np.ones(table.rows) @ self.features))
        masks = np.isnan(dense(self.features[:, holed])).T
        self.missing: dict[int, Bools] = dict(zip(origins[holed].tolist(), masks, strict=True))
        """By the column of a feature: the rows that lack it."""
        self.missing_cells = sum(int(each.sum()) for each in self.missing.values())
        self.is_complete: Bools = np.asarray(~masks.any(axis=0))
        self.kept: Bools = np.ones(table.rows, dtype=bool)
        self.target, self.group = places.get(schema.target or ""), places.get(group or "")
        self.has_labels = self.target is not None and schema.task != "regress"
        self.targets: Cells = np.empty(0)
        self.groups: Cells = np.empty(0)
        if (at := self.target) is not None and schema.task == "regress":
            advice = " If it holds classes, give --task classify." if options.classify else ""
            self.targets = numbers_in(schema, table, places, at, advice)
        elif at is not None:
            self.targets, filling = filled_down(table, at, labels_in(table, at, keep))
            self.notes += filling
        if (at := self.group) is not None:
            self.groups, filling = filled_down(table, at, groups_in(table, at, keep))
            self.notes += filling
            if parts := column_and_parts(options.group or "")[1]:
                self.groups = labelling.parts_of_names(self.groups, *parts)
            if options.missing == "impute":
                own = [f"{table.source}, row {number}" for number in table.row_numbers]
                self.groups = np.where(self.groups == "", np.array(own, object), self.groups)

    def keep_complete(self, options: Columns) -> None:
        """Keep only the rows that have all that they need, and note the missing cells."""
        table, missing = self.table, {} if options.missing == "impute" else dict(self.missing)
        if self.missing and not missing:
            cells = counted(self.missing_cells, "missing cell")
            message = f"Filled {cells} of numbers in {table.source}, from the training rows."
            self.notes.append(Note("imputed", message, routine=True))
        if self.target is not None and options.classify:
            missing[self.target] = self.targets == "" if self.has_labels else np.isnan(self.targets)
            if missing[self.target].all():
                raise InputError(
                    f"The label column {table.label(self.target)} of {table.source} is empty. "
                    "Fill it, or choose another --target."
                )
        if self.group is not None:
            missing[self.group] = np.asarray(self.groups == "")
        if not (missing := {at: absent for at, absent in missing.items() if absent.any()}):
            return
        can_impute = options.missing == "drop" and bool(self.missing)
        self.kept, dropping = _without_missing(table, missing, options, can_impute)
        self.notes.append(dropping)
        labels = self.targets
        if self.has_labels and (lost := set(labels) - set(labels[self.kept]) - {"", UNLABELLED}):
            message = (
                f"Every row of class {listed(map(quoted, sorted(lost)), most=4)} in {table.source} "
                "has a missing cell, so the class is gone. Leave out --missing drop."
            )
            self.notes.append(Note("missing-rows", message, "warning", caveat="lost-class"))


def mark_missing_labels(parts: list[Rows], options: Columns) -> None:
    """Decide once, for all the tables, whether a label such as NA is missing, and say so."""
    if not parts[0].has_labels:
        return
    labels = np.concatenate([part.targets for part in parts])
    missing, notes = labelling.doubtful_labels(labels, parts[0].table, options)
    blank = np.array("" if options.classify else UNLABELLED, object)
    for part in parts:
        part.targets = np.where(np.isin(part.targets, ["", *missing]), blank, part.targets)
    parts[0].notes += notes


def _without_missing(
    table: Table, missing: dict[int, Bools], options: Columns, can_impute: bool
) -> tuple[Bools, Note]:
    incomplete: Bools = np.any(list(missing.values()), axis=0)
    if options.missing == "error":
        row = int(np.argmax(incomplete))
        column = next(at for at, absent in missing.items() if absent[row])
        raise InputError(
            f"{table.place(row, column)}: the cell is missing, and --missing is error. Fill it, "
            "or give --missing drop or --missing impute."
        )
    counts = {at: np.count_nonzero(absent) for at, absent in missing.items()}
    worst = sorted(missing, key=lambda at: -counts[at])
    where = listed((f"{table.label(at)} ({counts[at]:,})" for at in worst), most=4)
    dropped, advice = int(incomplete.sum()), " Try --missing impute." * can_impute
    if table.rows - dropped < min(2, table.rows):
        raise InputError(
            f"{table.source} has too few complete rows: cells are missing in column "
            f"{where}. Fill them, or choose other columns.{advice}"
        )
    message = f"Left out {dropped:,} of {table.rows:,} rows of {table.source} for missing cells"
    message += f", in column {where}."
    if dropped <= _MANY_MISSING * table.rows:
        return ~incomplete, Note("missing-rows", message, routine=True)
    message += f" That many can bias the result.{advice}"
    caveat: Caveat | None = "few-rows" if dropped > table.rows / 2 else None
    return ~incomplete, Note("missing-rows", message, "warning", caveat=caveat)


def filter_rows(tables: list[Table], inputs: Inputs) -> tuple[list[Table], Inputs, Filters]:
    """The tables with fewer rows, the settings with the columns to ignore, and what was done."""
    train, any_columns = tables[0], replace(inputs, categories="encode")
    roles = assign_roles(train, any_columns)
    # A counter that has lost rows would pass for a measurement.
    numeric = (at for at in roles.left_out if not train.parsed(at).is_text)
    train.counters = {at for at in numeric if is_identifier(train, at)}
    # The first row of a block may be the only one that holds its label.
    for table, role in product(tables, (roles.target, roles.group)):
        if (at := _place(table, train, role)) is not None and at in table.written:
            filled, filling = filled_down(table, at, table.text(at))
            table.rewrite({at: filled})
            table.notes += filling

    kept, conditions = [np.ones(table.rows, bool) for table in tables], []
    for name, keep, wanted in map(condition, inputs.where):
        at = find(train, name, "--where")
        hits, cells = _where(tables, at, wanted)
        kept = [rows & (hit == keep) for rows, hit in zip(kept, hits, strict=True)]
        conditions.append((train.names[at], keep, cells))
        is_target = at == roles.target and (inputs.target or "target" in train.declared)
        if len(set(labels_in(train, at)[kept[0]])) == 1 and not (is_target or inputs.features):
            inputs = replace(inputs, ignore=(*inputs.ignore, spelling(train, at)))

    named = roles.id
    if inputs.exclude and inputs.where:
        # Names that repeat in the whole table may be the rows' own in a part of it.
        named = assign_roles(_with_rows(train, kept[0], _LEAST_ROWS), any_columns).id
    fewer, excluded = [], []
    for table, rows, gone in zip(tables, kept, _excluded(tables, named, inputs), strict=True):
        fewer.append(_with_rows(table, rows & ~gone, _LEAST_ROWS if table is train else 1))
        places = table.row_numbers[gone] - 1 if table.rows_in_file else np.flatnonzero(gone)
        excluded.append((table.rows_in_file or table.rows, places.tolist()))
        numbers = listed(map(str, table.row_numbers[gone]), most=12)
        by = [f"{count:,} by --where"] if (count := np.sum(~rows & ~gone)) else []
        by += [f"row {numbers} by --exclude"] if numbers else []
        read = f"{table.rows:,} {'sampled rows' if table.rows_in_file else 'rows'}"
        message = f"Of the {read} of {table.source}, left out {', and '.join(by)}."
        fewer[-1].notes = table.notes + ([Note("filtered-rows", message)] if by else [])
    lost = sum(table.rows for table in tables) - sum(table.rows for table in fewer)
    return fewer, inputs, Filters(lost, conditions, excluded)


def _place(table: Table, train: Table, at: int | None) -> int | None:
    if at is None or table is train or (not table.has_header and table.width == train.width):
        return at
    return next(iter(table.matches(train.names[at])), None)


def _where(tables: list[Table], at: int, wanted: list[str]) -> tuple[list[Bools], list[str]]:
    """Each table's rows that hold one of the values, and how those cells are written."""
    labels, written, train = [], [], tables[0]
    for table in tables:
        if (place := _place(table, train, at)) is None:
            raise InputError(f"--where: {table.source} has no column {train.label(at)}. Add it.")
        labels.append(labels_in(table, place, wanted))
        written.append(table.cells(place))
    held, meant = set().union(*labels) - {""}, set[str]()
    for value in wanted:
        cell = one_spelling(value, ".")
        if not (found := spellings_of(train.value_labels.get(at, {}).get(cell, cell), held)):
            known = sorted(set(labels[0]) - {""})
            where = " in the sample; a larger --max-rows may find it" if train.rows_in_file else ""
            raise InputError(
                f"--where: column {train.label(at)} never holds {quoted(value)}{where}."
                f"{suggestion(value, known[:2000])} It holds {listed(map(quoted, known), most=8)}."
            )
        meant |= found
    hits = [np.isin(each, list(meant)) for each in labels]
    return hits, sorted(set(map(str, np.concatenate(written)[np.concatenate(hits)])))


def _excluded(tables: list[Table], named: int | None, inputs: Inputs) -> list[Bools]:
    train, excluded = tables[0], [np.zeros(table.rows, bool) for table in tables]
    found_in = ((table, _place(table, train, named)) for table in tables if inputs.exclude)
    names = [labelling.ids_in(table, at) for table, at in found_in]
    held = set().union(*names) - {""}
    # A name may stand outside a sample, so there it must not pass for a row's number.
    number = r"#[0-9]{1,15}" if train.rows_in_file and named is not None else r"#?[0-9]{1,15}"
    source = f"the sample of {train.source}" if train.rows_in_file else train.source
    for item in inputs.exclude:
        meant = spellings_of(item, held) or spellings_of(f"{item}.0", held)
        found = [np.isin(each, list(meant)) for each in names if meant]
        if not found and re.fullmatch(number, item):
            found = [train.row_numbers == int(item.lstrip("#"))]
        if not any(map(np.any, found)):
            raise InputError(
                f"--exclude: {source} has no row {quoted(item)}."
                f"{suggestion(item, names[0][:2000])} Give a number, such as #7, from 1 to "
                f"{train.rows_in_file or train.row_numbers[-1]:,}, or a name from --id's column."
            )
        excluded[: len(found)] = map(np.logical_or, excluded, found)
    return excluded


def _with_rows(table: Table, kept: Bools, least: int) -> Table:
    if kept.sum() < least:
        rows = f"{counted(int(kept.sum()), 'row')} of {table.source}"
        raise InputError(f"--where and --exclude leave {rows}, which is too few. Leave out fewer.")
    return table.with_rows(kept)
