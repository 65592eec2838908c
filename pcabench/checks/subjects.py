"""Rows that come from one subject: by an id that repeats, or by a part of their names."""

import re
from collections.abc import Iterator

import numpy as np

from pcabench.arrays import Cells, Floats, Ints
from pcabench.checks.signs import Sign, with_means
from pcabench.messages import quoted
from pcabench.schema.dataset import Dataset, Schema
from pcabench.schema.labels import groups_in, name_parts, parts_of_names
from pcabench.schema.lookup import find, spelling
from pcabench.schema.matching import match_columns
from pcabench.schema.roles import Roles, names_rows
from pcabench.settings.values import column_and_parts
from pcabench.tables.cells import distinct_cells
from pcabench.tables.table import Table

_LEAST_REPEATED_SHARE, _LEAST_SUBJECTS = 0.1, 5
_MOST_PAIRS, _MOST_COLUMNS, _SHUFFLES, _DEVIATIONS = 1000, 30, 30, 4
_MOST_PARTS = 6
_SUBJECTS = re.compile(
    r"(subj(ect)?|patient|participant|person|individual|donor|animal|mouse|speaker|user|customer)"
    r"[ _.]?(#|no\.?|nr|number|code)?",
    re.IGNORECASE,
)
_CODE = re.compile(r"[^\W\d]{0,12}[-_ .]?\d[\w.-]*")


def repeated_subjects(dataset: Dataset, table: Table, roles: Roles) -> Sign | None:
    """The first column, or part of the rows' names, whose repeats are related rows."""
    kept = np.isin(table.row_numbers, dataset.row_numbers[: dataset.train_rows])
    features, targets = _standardised(dataset)
    found: list[tuple[float, int, str, str]] = []
    numbered = (at for at in roles.features[:250] if _names_subjects(table.headings[at]))
    for at in dict.fromkeys([*roles.identifiers, *numbered]):
        is_declared = at >= table.own_width and table.headings[at].startswith("groups")
        for name, cells in _namings(table, at, groups_in(table, at)[kept]):
            codes, distinct = distinct_cells(cells)
            first, second = _pairs(np.where(cells == "", -1, codes), dataset, is_declared)
            if not len(first):
                continue
            ratios = _likeness(targets, first, second), _likeness(features, first, second)
            is_code = all(_CODE.fullmatch(each) for each in distinct[:200] if each)
            is_named = name == spelling(table, at) and _names_subjects(table.headings[at])
            if is_declared or _are_related(*ratios, is_named=is_named, is_code=is_code):
                found.append((ratios[0], len(distinct), name, cells[0]))
        if found:
            # The coarsest that is about as telling: a subject, and not one of its visits.
            _, name, example = min(each[1:] for each in found if each[0] <= min(found)[0] + 0.15)
            seen = f"Rows with the same value in column {table.label(at)} are related"
            fix = f"Give --group {quoted(name)}."
            if name != spelling(table, at) and at not in roles.private:
                part = f"a part such as {quoted(example)} of {table.label(at)}"
                seen = f"Rows that share {part} are related"
            doubt = "related rows fall on both sides of a split; --group stops that"
            done = "they stay on one side of each split"
            return Sign("repeated-id", seen, {"group": name}, done, fix, doubt)
    return None


def named_groups(schema: Schema, train: Table, typed: str, table: Table) -> Cells:
    """Each row's group under this value of --group, or "" where the table lacks the column."""
    column, parts = column_and_parts(typed)
    name = train.names[find(train, column, "--group")]
    at = match_columns(schema, table, train.source, [schema.target], [name])[0].get(name)
    cells = np.full(table.rows, "", object) if at is None else groups_in(table, at)
    return parts_of_names(cells, *parts) if parts else cells


def _names_subjects(heading: str) -> bool:
    return names_rows(heading) or bool(_SUBJECTS.fullmatch(heading))


def _are_related(target: float, features: float, *, is_named: bool, is_code: bool) -> bool:
    """Each ratio is how much rows of one value differ, against any two rows."""
    if is_named:
        return target < 0.9 or features < 0.9
    # A category such as a car's make also makes rows alike, and is a feature all the same.
    return target <= 0.1 or (is_code and target < 0.7 and features < 0.9)


def _namings(table: Table, column: int, names: Cells) -> Iterator[tuple[str, Cells]]:
    """Each value of --group that the column offers: itself, and parts of names such as S01_3."""
    yield (own := spelling(table, column)), names
    if not table.parsed(column).is_text or len(set(names[:1000])) < min(len(names), 1000) / 2:
        return
    count = min(min(len(name_parts(each)) for each in names[:1000]), _MOST_PARTS)
    spans = [(0, stop) for stop in range(1, count)] + [(at, at + 1) for at in range(1, count)]
    for start, stop in spans:
        parts = parts_of_names(names, start, stop)
        # A subject has a number. A word alone is a kind, such as a make or a genus.
        if all(re.search(r"\d", each) for each in parts[:200]):
            yield f"{own}[{start}:{stop}]", parts


def _pairs(codes: Ints, dataset: Dataset, is_declared: bool) -> tuple[Ints, Ints]:
    """Pairs of rows that share a code. None if they are too few, or are in one group already."""
    sizes = np.bincount(codes + 1)
    # In a sorted table, each row would be like the next one of its code, whatever that means.
    np.random.default_rng(0).shuffle(rows := np.flatnonzero((codes >= 0) & (sizes[codes + 1] > 1)))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    same = codes[rows[1:]] == codes[rows[:-1]]
    first, second = rows[:-1][same], rows[1:][same]
    least = 2 if is_declared else max(_LEAST_SUBJECTS, len(dataset.class_names) + 2)
    is_common = is_declared or len(rows) >= _LEAST_REPEATED_SHARE * len(codes)
    is_new = dataset.groups is None or np.any(dataset.groups[first] != dataset.groups[second])
    step = 1 + len(first) // _MOST_PAIRS
    count = len(first) if is_common and is_new and np.sum(sizes[1:] > 1) >= least else 0
    return first[:count:step], second[:count:step]


def _standardised(dataset: Dataset) -> tuple[Floats, Cells]:
    """Some of the training rows' features, and their target as a column."""
    assert dataset.targets is not None
    some = with_means(dataset.training[:, :: 1 + dataset.features.shape[1] // _MOST_COLUMNS])
    spreads, targets = some.std(axis=0), dataset.targets[: dataset.train_rows, None]
    return np.arcsinh((some - some.mean(axis=0)) / np.where(spreads, spreads, 1)), targets


def _likeness(table: Cells, first: Ints, second: Ints) -> float:
    """How much the pairs differ, against shuffled pairs. 1 unless that is clearly less."""
    random, rows = np.random.default_rng(0), table[first]

    def distance(others: Ints) -> float:
        differences = rows - table[others]
        return float(np.mean(differences != 0 if table.dtype.kind == "i" else differences**2))

    own, null = distance(second), [distance(random.permutation(second)) for _ in range(_SHUFFLES)]
    return own / float(np.mean(null)) if own < np.mean(null) - _DEVIATIONS * np.std(null) else 1.0
