"""Mends what would flatter the score: it changes the settings, and takes the rows again."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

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
from pcabench.tables.table import Table

OwnSplits = Callable[[Prepared], list[Split]]

_LEAST_GROUPS, _LEAST_NEW_ROWS = 5, 5


def mended(
    tables: Tables, experiment: Experiment, own_splits: OwnSplits | None, *, validates: bool
) -> tuple[Prepared, Experiment, list[Note]]:
    """The rows and the settings once mended. Each check takes them as the one before left them."""
    table, is_schema_1, notes = tables.parts[0], experiment.defaults.is_schema_1, []
    data, roles = checked_rows(tables, is_schema_1=is_schema_1)
    sketch = cache(lambda: sketched(data.dataset))
    shuffles = data.dataset.times is None and (validates or not data.dataset.test_rows)
    # A transformer must take the same cells later, so only its splits can be mended.
    keeps_cells = experiment.as_is or table.has_only_features
    checks: list[Callable[[], Sign | None]] = [
        lambda: non_answers(table),
        lambda: survey_design(table, roles, tables.options),
        lambda: missing_codes(data.dataset, table, roles),
        lambda: None if tables.options.image else far_zeros(data.dataset, table),
        lambda: target_copies(data.dataset, table, tables.options),
        lambda: beside_spectrum(table, roles, tables.options),
        lambda: None if keeps_cells else questionnaire(table, roles, tables.options),
        lambda: _related_rows(sketch(), table, roles) if shuffles and data.dataset.task else None,
    ]
    for sign in filter(None, (check() for check in checks)):
        may_mend = not keeps_cells
        if "group" in sign.mend or "time" in sign.mend:
            if own_splits and not validates and not _is_split(sign, tables, own_splits(data)):
                continue
            may_mend = not own_splits and _may_split(sign, experiment, sketch())
        if not (sign.mend and may_mend):
            notes.append(sign.warning())
            continue
        experiment = replace(experiment, **sign.mend)
        if "time" in sign.mend:
            experiment = _in_one_pass(experiment, sign)
        tables = tables._replace(options=replace(tables.options, **sign.mend))
        # Else a code that is now missing would still be a level.
        blank_codes(table, sign.mend.get("na", ()))
        private, overview = roles.private, data.summary.columns
        data, roles = checked_rows(tables, is_schema_1=is_schema_1)
        sketch.cache_clear()
        if roles.group in private:
            # The user asked to ignore that column, so neither its cells nor its range is written.
            data = replace(data, summary=replace(data.summary, columns=overview))
            data = data.with_groups(data.dataset.groups)
        notes.append(sign.mended())
        if sign.code == "repeated-id":
            notes += _drift_of_subjects(data.dataset, table)
    if data.dataset.test_rows and data.dataset.task:
        data, more = _without_seen_rows(data, sketch(), tables, roles, experiment.as_is)
        notes += more
    return data, experiment, notes


def _may_split(sign: Sign, given: Experiment, sketch: Dataset) -> bool:
    """What is typed wins over what is recognised."""
    if given.as_is or sketch.groups is not None:
        return False
    if sign.mend.get("group") == COPIES:
        sizes = np.bincount(copies.groups_of_copies(sketch))
        return len(sizes) >= _LEAST_GROUPS and sizes.max() <= sketch.rows / 3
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


def _related_rows(sketch: Dataset, table: Table, roles: Roles) -> Sign | None:
    """The first sign that training rows on two sides of a split would be related."""
    dataset = sketch.among(np.arange(sketch.train_rows))
    if sign := repeated_subjects(dataset, table, roles):
        return sign
    # Neighbours in time look like near copies, and replicates in a row like drift.
    copied = copies.exact_copies(dataset) or copies.near_copies(dataset)
    spacing = int(np.clip(dataset.rows // 40, 5, 60)) if copied else 1
    if dataset.groups is None:
        numbers = numbers_of(dataset)
        sign = drift.drift_by_date(numbers, table, roles.left_out)
        sign = sign or drift.drift_in_file(numbers, table, spacing)
    return sign or copied


def _drift_of_subjects(dataset: Dataset, table: Table) -> list[Note]:
    """A warning if one subject is like the next, which keeping each together does not mend."""
    assert dataset.groups is not None
    firsts = np.sort(np.unique(dataset.groups[: dataset.train_rows], return_index=True)[1])
    sign = drift.drift_in_file(numbers_of(sketched(dataset.among(firsts))), table, 1)
    return [sign.warning()] if sign else []


def _without_seen_rows(
    data: Prepared, sketch: Dataset, tables: Tables, roles: Roles, as_is: bool
) -> tuple[Prepared, list[Note]]:
    """The rows, without those of the second table that training has met in some form."""
    if (found := _seen_rows(sketch, tables, roles)) is None:
        return data, []
    sign, is_seen = found
    new, cut = np.flatnonzero(~is_seen), sketch.train_rows
    seen = f"{is_seen.sum():,} of the {sketch.test_rows:,} rows of {sketch.sources[1]} {sign.seen}"
    if as_is:
        return data, [replace(sign, seen=seen, fix="Hold out rows that are new.").warning()]
    if len(new) < _LEAST_NEW_ROWS:
        raise InputError(
            f"{seen}, so a score on them would flatter. Hold out rows that are new, or give "
            "--as-is to score on these."
        )
    sign = replace(sign, seen=seen, done=f"only the other {counted(len(new), 'row')} count")
    return data.among(np.r_[:cut, cut + new]), [replace(sign.mended(), cleans=True)]


def _seen_rows(dataset: Dataset, tables: Tables, roles: Roles) -> tuple[Sign, Bools] | None:
    cut, groups = dataset.train_rows, dataset.groups
    doubt = "the held-out file shares groups with the training file"
    sign = Sign("shared-groups", "share a group with training rows", doubt=doubt)
    if groups is None and (subjects := repeated_subjects(dataset, tables.parts[0], roles)):
        named = partial(named_groups, dataset.schema, tables.parts[0], subjects.mend["group"])
        parts = zip(tables.parts, np.split(dataset.row_numbers, [cut]), strict=True)
        groups = np.concatenate([named(x)[np.isin(x.row_numbers, kept)] for x, kept in parts])
        groups = np.where(groups == "", np.arange(len(groups)).astype(str), groups)
    if groups is not None and (is_seen := np.isin(groups[cut:], groups[:cut])).any():
        return sign, is_seen
    if found := copies.exact_copies(dataset) or copies.near_copies(dataset):
        groups = copies.groups_of_copies(dataset)
        is_seen = np.isin(groups[cut:], groups[:cut])
        return (replace(found, seen="copy a training row"), is_seen) if is_seen.any() else None
    return None
