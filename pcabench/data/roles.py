"""Gives each column its role, and finds the same columns in a test file."""

from dataclasses import dataclass

from pcabench.data.features import Feature, automatic_features, is_blank, requested_features
from pcabench.data.labels import evident_label_column, named_label_column
from pcabench.data.table import Table
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, listed, quoted


@dataclass(frozen=True)
class Roles:
    target: int | None
    group: int | None
    features: list[Feature]
    left_out: list[int]

    @property
    def used(self) -> list[int]:
        special = [at for at in (self.target, self.group) if at is not None]
        return [feature.column for feature in self.features] + special


def assign_roles(table: Table, options: Experiment, notes: list[Note]) -> Roles:
    ignored = set(table.find_all(options.ignore, "--ignore"))
    requested = table.find_all(options.features, "--features")
    group = None if options.group is None else table.find(options.group, "--group")
    target = (
        table.label_column if options.target is None else table.find(options.target, "--target")
    )
    _refuse_two_roles(table, target, group, requested, ignored)

    # A separator at the end or the start of each line makes a column that nobody meant.
    edges = {0, len(table.columns) - 1}
    padding = {at for at in edges if not table.headings[at] and is_blank(table, at)}
    taken = ignored | padding | {target, group, *requested}
    free = [at for at in range(len(table.columns)) if at not in taken]
    if not requested and all(table.numbers(at).is_text or is_blank(table, at) for at in free):
        raise _no_features(table, [])
    if target is None:
        target = (evident_label_column if options.classify else named_label_column)(table, free)
        if target is not None:
            free.remove(target)
            use = "the label" if options.classify else "the label, and not as a feature"
            message = f"Took column {table.label(target)} as {use}; --target chooses another."
            notes.append(Note("label-guessed", message))

    if requested:
        features, more = requested_features(table, [at for at in requested if at not in ignored])
    else:
        features, more = automatic_features(table, free, find_identifiers=options.image is None)
    notes += more
    if not features:
        raise _no_features(table, more)
    units = {each.column: table.numbers(each.column).unit for each in features}
    if dropped := listed(f"{table.label(at)} ({unit})" for at, unit in units.items() if unit):
        notes.append(
            Note("units-in-cells", f"Read the numbers without their unit in column {dropped}.")
        )
    used = {feature.column for feature in features} | padding | {target, group}
    return Roles(
        target, group, features, [at for at in range(len(table.columns)) if at not in used]
    )


def _no_features(table: Table, notes: list[Note]) -> InputError:
    reasons = "".join(f"{note.message} " for note in notes)
    return InputError(
        f"{table.source} has no numeric column to analyse. {reasons}If it should have, check "
        "--sep, --decimal and --ignore."
    )


def _refuse_two_roles(
    table: Table, target: int | None, group: int | None, requested: list[int], ignored: set[int]
) -> None:
    if target is None:
        return
    for flag, columns in (("--features", requested), ("--ignore", ignored), ("--group", [group])):
        if target in columns:
            raise InputError(
                f"Column {table.label(target)} is the label, so it cannot be in {flag} too. "
                "Give it one role."
            )


def match_columns(train: Table, test: Table, used: list[int], notes: list[Note]) -> dict[int, int]:
    """Where each used column of the training file stands in the test file."""
    if not (train.has_header and test.has_header):
        widths = [_width_without_padding(table) for table in (train, test)]
        if widths[0] != widths[1]:
            raise InputError(
                f"{test.source} has {widths[1]:,} columns and {train.source} has {widths[0]:,}. "
                "Without a header in both they are matched by position, so make them alike."
            )
        if train.has_header or test.has_header:
            message = "Only one of the two files has a header, so columns are matched by position."
            notes.append(Note("test-by-position", message, "warning"))
        return {at: at for at in used}

    matched = {}
    for column in used:
        found = test.matches(train.names[column])
        found = [at for at in found if test.names[at] == train.names[column]] or found
        if column == train.label_column and test.label_column is not None:
            found = [test.label_column]
        if found:
            matched[column] = found[0]
    extra = [
        quoted(name)
        for name, heading in zip(test.names, test.headings, strict=True)
        if heading and not train.matches(name)
    ]
    if absent := [quoted(train.names[at]) for at in used if at not in matched]:
        instead = f" It has {listed(extra)} instead." if extra else ""
        raise InputError(
            f"The test file {test.source} lacks the column {listed(absent)} of {train.source}."
            f"{instead} Give both files the same names, or --ignore the column."
        )
    if extra:
        message = f"Left out of {test.source}, since {train.source} lacks them: {listed(extra)}."
        notes.append(Note("test-extra-columns", message))
    return matched


def _width_without_padding(table: Table) -> int:
    last = len(table.columns) - 1
    return last if not table.headings[last] and is_blank(table, last) else last + 1
