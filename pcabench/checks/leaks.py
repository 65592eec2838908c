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
from pcabench.schema.features import blank_codes
from pcabench.schema.loading import Tables
from pcabench.schema.roles import Roles
from pcabench.search.resampling import Split
from pcabench.settings.data import COPIES
from pcabench.settings.experiment import Experiment

OwnSplits = Callable[[Prepared], list[Split]]

_LEAST_GROUPS, _LEAST_NEW_ROWS = 5, 5


class Mended(NamedTuple):
    """The rows and the settings, once all is mended that can be."""

    data: Prepared
    experiment: Experiment
    notes: list[Note]


def mended(
    tables: Tables, experiment: Experiment, own_splits: OwnSplits | None, *, validates: bool
) -> Mended:
    """Each check runs on the rows as the one before it left them."""
    is_schema_1, notes = experiment.defaults.is_schema_1, []
    data, roles = checked_rows(tables, is_schema_1=is_schema_1)
    is_chosen_on_test = bool(data.dataset.test_rows) and not validates
    # A transformer must take the same cells later, so only its splits can be mended.
    keeps_cells = experiment.as_is or tables.parts[0].has_only_features
    checks: list[Callable[[], Sign | None]] = [
        lambda: non_answers(tables.parts[0]),
        lambda: survey_design(tables.parts[0], roles, tables.options),
        lambda: missing_codes(data.dataset, tables.parts[0], roles),
        lambda: None if tables.options.image else far_zeros(data.dataset, tables.parts[0]),
        lambda: target_copies(data.dataset, tables.parts[0], tables.options),
        lambda: beside_spectrum(tables.parts[0], roles, tables.options),
        lambda: None if keeps_cells else questionnaire(tables.parts[0], roles, tables.options),
        lambda: None if is_chosen_on_test else _related_rows(data, tables, roles),
    ]
    for sign in filter(None, (check() for check in checks)):
        splits = bool({"group", "time"} & {*sign.mend})
        if splits and own_splits and not validates:
            notes += [sign.warning()] if _is_split(sign, tables, own_splits(data)) else []
            continue
        may_mend = (
            _may_split(sign, experiment, data.dataset) and not own_splits
            if splits
            else not keeps_cells
        )
        if not (sign.mend and may_mend):
            notes.append(sign.warning())
            continue
        experiment = replace(experiment, **sign.mend)
        if "time" in sign.mend:
            experiment = _in_one_pass(experiment, sign)
        tables = tables._replace(options=replace(tables.options, **sign.mend))
        # Else a code that is now missing would still be a level.
        blank_codes(tables.parts[0], sign.mend.get("na", ()))
        private, overview = roles.private, data.summary.columns
        data, roles = checked_rows(tables, is_schema_1=is_schema_1)
        if roles.group in private:
            # The user asked to ignore that column, so neither its cells nor its range is written.
            data = replace(data, summary=replace(data.summary, columns=overview))
            data = data.with_groups(data.dataset.groups)
        notes.append(sign.mended())
        if sign.code == "repeated-id":
            notes += _drift_of_subjects(data.dataset, tables)
    if data.dataset.test_rows and data.dataset.task:
        data, more = _without_seen_rows(data, tables, roles, experiment.as_is)
        notes += more
    return Mended(data, experiment, notes)


def _may_split(sign: Sign, given: Experiment, dataset: Dataset) -> bool:
    """What is typed wins over what is recognised."""
    if given.as_is or dataset.groups is not None or dataset.times is not None:
        return False
    if sign.mend.get("group") == COPIES:
        sizes = np.bincount(copies.groups_of_copies(sketched(dataset)))
        return len(sizes) >= _LEAST_GROUPS and sizes.max() <= dataset.rows / 3
    return True


def _in_one_pass(given: Experiment, drifting: Sign) -> Experiment:
    if (given.repeats or 1) > 1 or isinstance(given.folds, str):
        raise InputError(
            f"{drifting.seen}, so shuffled folds would flatter the score. Leave out --repeats and "
            "--folds loo to split in time, or give --as-is."
        )
    return replace(given, repeats=None)


def _is_split(sign: Sign, tables: Tables, splits: list[Split]) -> bool:
    """Whether the user's own splits part the rows that the mend would have kept together."""
    if "time" in sign.mend:
        return not all(test[-1] - test[0] < len(test) > 1 for _, test in splits)
    grouped, _ = checked_rows(tables._replace(options=replace(tables.options, **sign.mend)))
    groups = np.asarray(grouped.dataset.groups)
    return any(np.isin(groups[test], groups[train]).any() for train, test in splits)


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
    copied = copies.exact_copies(dataset) or copies.near_copies(dataset)
    spacing = int(np.clip(dataset.rows // 40, 5, 60)) if copied else 1
    if dataset.groups is None:
        sign = drift.drift_by_date(numbers, table, roles.left_out)
        sign = sign or drift.drift_in_file(numbers, table, spacing)
    return sign or copied


def _drift_of_subjects(dataset: Dataset, tables: Tables) -> list[Note]:
    """A warning if one subject is like the next, which keeping each together does not mend."""
    assert dataset.groups is not None
    firsts = np.sort(np.unique(dataset.groups[: dataset.train_rows], return_index=True)[1])
    sign = drift.drift_in_file(numbers_of(sketched(dataset.among(firsts))), tables.parts[0], 1)
    return [sign.warning()] if sign else []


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
