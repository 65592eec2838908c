"""One table's features, targets and groups, and which of its rows are complete enough to keep."""

import numpy as np

from pcabench.arrays import Bools, Cells, dense
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.schema.dataset import UNLABELLED, Schema
from pcabench.schema.features import apply_schema, cell_notes, numbers_in
from pcabench.schema.labels import doubtful_labels, filled_down, groups_in, labels_in
from pcabench.schema.matching import Places
from pcabench.schema.target import why_not_classes
from pcabench.settings.data import Columns
from pcabench.tables.table import Table

_MANY_MISSING = 0.1
# Complete rows are too few below the first number, and below the second if they are the minority.
_FEW_ROWS = 4, 10


class Rows:
    """One table's features, targets and groups, before any row is left out."""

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
        self.is_complete: Bools = np.asarray(~masks.any(axis=0))
        self.target, self.group = places.get(schema.target or ""), places.get(group or "")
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

    @property
    def has_labels(self) -> bool:
        return bool(self.targets.dtype == object)

    @property
    def lacks_target(self) -> Bools:
        return np.asarray(self.targets == "" if self.has_labels else np.isnan(self.targets))

    def to_keep(self, options: Columns) -> tuple[Bools, list[Note]]:
        """The rows that have all that they need, and notes on the missing cells."""
        table, notes = self.table, list[Note]()
        missing = {} if options.missing == "impute" else dict(self.missing)
        if self.missing and not missing:
            cells = counted(sum(int(each.sum()) for each in self.missing.values()), "missing cell")
            message = f"Filled {cells} of {table.source} with the training median of each split."
            notes.append(Note("imputed", message))
        can_impute = bool(missing)
        if self.target is not None and options.classify:
            if self.lacks_target.all():
                raise InputError(
                    f"The label column {table.label(self.target)} of {table.source} is empty. "
                    "Fill it, or choose another --target."
                )
            missing[self.target] = self.lacks_target
        if self.group is not None:
            missing[self.group] = np.asarray(self.groups == "")
        if not (missing := {at: absent for at, absent in missing.items() if absent.any()}):
            return np.ones(table.rows, dtype=bool), notes
        kept, dropping = _without_missing(table, missing, options, can_impute=can_impute)
        labels = self.targets
        if self.has_labels and (lost := set(labels) - set(labels[kept]) - {"", UNLABELLED}):
            message = (
                f"Every row of class {listed(map(quoted, sorted(lost)), most=4)} in {table.source} "
                "has a missing cell, so the class is gone. Try --missing impute, or --ignore."
            )
            dropping.append(Note("missing-rows", message, "warning"))
        return kept, notes + dropping


def mark_missing_labels(parts: list[Rows], options: Columns) -> list[Note]:
    """Decide once, for all the tables, whether a label such as NA is missing, and say so."""
    if not parts[0].has_labels:
        return []
    missing, notes = doubtful_labels(
        np.concatenate([x.targets for x in parts]), options.keep_labels
    )
    blank = np.array("" if options.classify else UNLABELLED, object)
    for part in parts:
        part.targets = np.where(np.isin(part.targets, ["", *missing]), blank, part.targets)
    return notes


def too_few_are_complete(parts: list[Rows], *, predicts: bool) -> bool:
    """Whether no study could run on the rows without a missing feature."""
    train = parts[0]
    if not train.missing or not parts[-1].is_complete.any():
        return not parts[-1].is_complete.any()
    kept = train.is_complete & ~train.lacks_target if predicts else train.is_complete
    if kept.sum() < np.clip(train.table.rows / 2, *_FEW_ROWS):
        return True
    sizes = np.unique_counts(train.targets[kept]).counts if predicts else None
    if sizes is not None and train.has_labels:
        return bool(np.sum(sizes > 1) < 2 or why_not_classes(len(sizes), int(kept.sum())))
    return sizes is not None and len(sizes) < 2


def _without_missing(
    table: Table, missing: dict[int, Bools], options: Columns, *, can_impute: bool
) -> tuple[Bools, list[Note]]:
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
    notes = [Note("missing-rows", message, "warning" if many else "note", routine=True)]
    if most:
        message = (
            f"Only {table.rows - dropped:,} of the {table.rows:,} rows of {table.source} are used. "
            f"The others have missing cells, most often in column {table.label(worst[0])}.{advice}"
        )
        notes.append(Note("most-rows-lost", message, "warning", caveat="few-rows"))
    return ~incomplete, notes
