"""Mends what would flatter the score: it changes the settings, and takes the rows again."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcabench.arrays import Bools
from pcabench.checks import copies, drift
from pcabench.checks.codes import far_zeros, missing_codes, non_answers
from pcabench.checks.giveaways import target_copies
from pcabench.checks.kinds import questionnaire
from pcabench.checks.misreads import beside_spectrum, survey_design
from pcabench.checks.rows import checked_rows
from pcabench.checks.signs import Sign, numbers_of, sketched
from pcabench.checks.subjects import named_groups, repeated_subjects
from pcabench.messages import InputError, Note, counted
from pcabench.schema.building import Prepared
from pcabench.schema.dataset import Dataset
from pcabench.schema.loading import Tables
from pcabench.schema.roles import Roles
from pcabench.settings.data import COPIES
from pcabench.settings.experiment import Experiment

_LEAST_GROUPS, _LEAST_NEW_ROWS = 5, 5


class Mended(NamedTuple):
    """The rows and the settings, once all is mended that can be."""

    data: Prepared
    experiment: Experiment
    notes: list[Note]


def mended(
    tables: Tables, experiment: Experiment, *, has_own_splits: bool, validates: bool
) -> Mended:
    """Each check runs on the rows as the one before it left them."""
    is_schema_1, notes = experiment.defaults.is_schema_1, []
    data, roles = checked_rows(tables, is_schema_1=is_schema_1)
    is_chosen_on_test = bool(data.dataset.test_rows) and not validates
    checks: list[Callable[[], Sign | None]] = [
        lambda: non_answers(tables.parts[0]),
        lambda: survey_design(tables.parts[0], roles, tables.options),
        lambda: missing_codes(data.dataset, tables.parts[0], roles),
        lambda: None if tables.options.image else far_zeros(data.dataset, tables.parts[0]),
        lambda: target_copies(data.dataset, tables.parts[0], tables.options),
        lambda: beside_spectrum(tables.parts[0], roles, tables.options),
        lambda: None if experiment.as_is else questionnaire(tables.parts[0], roles, tables.options),
        lambda: None if is_chosen_on_test else _related_rows(data, tables, roles),
    ]
    for sign in filter(None, (check() for check in checks)):
        if not _may_mend(sign, experiment, data.dataset, has_own_splits):
            # Splits of the user's own may have seen to it.
            notes += [] if has_own_splits and {"group", "time"} & {*sign.mend} else [sign.warning()]
            continue
        experiment = replace(experiment, **sign.mend)
        tables = tables._replace(options=replace(tables.options, **sign.mend))
        private = roles.private
        data, roles = checked_rows(tables, is_schema_1=is_schema_1)
        # The user asked to ignore that column, so its cells are not written.
        data = data.with_groups(data.dataset.groups) if roles.group in private else data
        notes.append(sign.mended())
    if data.dataset.test_rows and data.dataset.task:
        data, more = _without_seen_rows(data, tables, roles, experiment.as_is)
        notes += more
    return Mended(data, experiment, notes)


def _may_mend(sign: Sign, given: Experiment, dataset: Dataset, has_own_splits: bool) -> bool:
    """What is typed wins over what is recognised."""
    if given.as_is or not sign.mend:
        return False
    if not {"group", "time"} & {*sign.mend}:
        return True
    if has_own_splits or dataset.groups is not None or dataset.times is not None:
        return False
    if sign.mend.get("group") == COPIES:
        sizes = np.bincount(copies.groups_of_copies(sketched(dataset)))
        return len(sizes) >= _LEAST_GROUPS and sizes.max() <= dataset.rows / 3
    return "group" in sign.mend or not (given.repeats or isinstance(given.folds, str))


def _related_rows(data: Prepared, tables: Tables, roles: Roles) -> Sign | None:
    """The first sign that training rows on two sides of a split would be related."""
    if data.dataset.task is None:
        return None
    dataset = sketched(data.dataset.among(np.arange(data.dataset.train_rows)))
    table, numbers = tables.parts[0], numbers_of(dataset)
    if dataset.times is not None:
        return None
    if sign := repeated_subjects(dataset, table, roles):
        return sign
    # Neighbours in time look like near copies, and replicates in a row like drift.
    near = copies.near_copies(dataset)
    spacing = int(np.clip(dataset.rows // 40, 5, 60)) if near else 1
    if dataset.groups is None:
        sign = drift.drift_by_date(numbers, table, roles.left_out) or drift.drift_in_file(
            numbers, spacing
        )
    return sign or copies.exact_copies(dataset) or near


def _without_seen_rows(
    data: Prepared, tables: Tables, roles: Roles, as_is: bool
) -> tuple[Prepared, list[Note]]:
    """The rows, without those of the second table that training has met in some form."""
    dataset, cut = sketched(data.dataset), data.dataset.train_rows
    if (found := _seen_rows(dataset, tables, roles)) is None:
        return data, []
    sign, is_seen = found
    source, count = dataset.sources[1], int(is_seen.sum())
    seen = f"{count:,} of the {dataset.test_rows:,} rows of {source} {sign.seen}"
    if as_is:
        return data, [replace(sign, seen=seen, fix="Hold out rows that are new.").warning()]
    if dataset.test_rows - count < _LEAST_NEW_ROWS:
        raise InputError(
            f"{seen}, so a score on them would flatter. Hold out rows that are new, or give "
            "--as-is to score on these."
        )
    note = replace(
        sign, seen=seen, done=f"only the other {counted(len(is_seen) - count, 'row')} count"
    )
    rows = np.r_[:cut, cut + np.flatnonzero(~is_seen)]
    return data.among(rows), [replace(note.mended(), cleans=True)]


def _seen_rows(dataset: Dataset, tables: Tables, roles: Roles) -> tuple[Sign, Bools] | None:
    cut, groups = dataset.train_rows, dataset.groups
    doubt = "the held-out file shares groups with the training file"
    sign = Sign("shared-groups", "share a group with training rows", doubt=doubt)
    if groups is None and (subjects := repeated_subjects(dataset, tables.parts[0], roles)):
        name, numbers = subjects.mend["group"], np.split(dataset.row_numbers, [cut])
        parts = zip(tables.parts, numbers, strict=True)
        groups = np.concatenate(
            [named_groups(x, name)[np.isin(x.row_numbers, n)] for x, n in parts]
        )
        groups = np.where(groups == "", np.arange(len(groups)).astype(str), groups)
    if groups is not None and (is_seen := np.isin(groups[cut:], groups[:cut])).any():
        return sign, is_seen
    if found := copies.exact_copies(dataset) or copies.near_copies(dataset):
        groups = copies.groups_of_copies(dataset)
        is_seen = np.isin(groups[cut:], groups[:cut])
        return (replace(found, seen="copy a training row"), is_seen) if is_seen.any() else None
    return None
