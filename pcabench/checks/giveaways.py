"""Columns that are the target again, renamed or recoded."""

from math import lgamma

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Ints, dense
from pcabench.checks.signs import Sign
from pcabench.messages import listed
from pcabench.schema.dataset import Dataset
from pcabench.schema.lookup import spelling
from pcabench.settings.data import Columns
from pcabench.tables.table import Table

_FIRST_LOOK = 200
_COPY_CORRELATION, _MOST_COPIES = 0.99995, 3
_MOST_SPARSE_SUSPECTS = 200


def target_copies(dataset: Dataset, table: Table, options: Columns) -> Sign | None:
    """The columns that copy the target, or else one that does so in all but a row in a hundred."""
    if dataset.task is None or dataset.targets is None:
        return None
    schema, targets = dataset.schema, dataset.targets[: dataset.train_rows]
    places, columns = _one_column_each(dataset)
    order = np.argsort(targets, kind="stable")
    follows = _follows_numbers if dataset.task == "regress" else _follows_classes
    suspects = np.arange(len(places))
    # A few rows clear nearly every column, which matters on large tables.
    for rows in (order[:: max(1, len(order) // _FIRST_LOOK)], order):
        suspects = suspects[follows(columns[np.ix_(rows, suspects)], targets[rows])]
    exact, near, luck = list[int](), list[int](), np.log(1000 * len(schema.inputs))
    for at in suspects:
        # Missing cells contradict nothing, so a column that is mostly empty has passed so far.
        rows = order[~np.isnan(columns[order, at])]
        own, counts = columns[rows, at], np.unique_counts(columns[rows, at]).counts
        # Where the values can be put in few orders, one may match the target by luck.
        is_telling = lgamma(len(rows) + 1) - sum(map(lgamma, counts + 1)) > luck
        if is_telling and follows(own[:, None], targets[rows])[0]:
            pairs = np.unique([own, targets[rows]], axis=1).shape[1]
            is_exact = dataset.task == "regress" or pairs == len(counts) == len(set(targets[rows]))
            (exact if is_exact else near).append(schema.inputs[places[at]])
    if not (found := exact or near):
        return None
    names = listed(map(table.label, found), most=4)
    if not exact:
        fix = "If it is not known before the target is, leave it out with --ignore."
        return Sign("target-in-features", f"Column {names} nearly is the target", fix=fix)
    # What is typed wins, and a table needs a column.
    can_mend = not options.features and len(found) < len(schema.inputs)
    mend = {"ignore": (*options.ignore, *(spelling(table, at) for at in found))} if can_mend else {}
    seen = f"Column {names} is a copy of the target"
    doubt = "a feature gives the target away; --ignore leaves it out"
    fix = "Leave it out with --ignore."
    return Sign("target-in-features", seen, mend, "it is left out", fix, doubt)


def _one_column_each(dataset: Dataset) -> tuple[Ints, Floats]:
    """Places among the schema's inputs, and their training cells. A category gives codes."""
    training, schema = dataset.training, dataset.schema
    if dataset.is_sparse:
        # A copy is 0 for one value of the target at most, so its count of zeros is telling.
        assert dataset.targets is not None
        sizes = np.append(0, np.unique_counts(dataset.targets[: dataset.train_rows]).counts)
        zeros = dataset.train_rows - np.bincount(training.indices, minlength=training.shape[1])
        places = np.flatnonzero(np.isin(zeros, sizes))
        places = places[np.argsort(zeros[places], kind="stable")][:_MOST_SPARSE_SUSPECTS]
        return places, dense(training[:, places])
    if not schema.levels:
        return np.arange(training.shape[1]), training

    def codes(span: range) -> Cells:
        own = training[:, span]
        return np.where(own.max(axis=1) == 1, own.argmax(axis=1), np.nan) if span[1:] else own[:, 0]

    return np.arange(len(schema.inputs)), np.column_stack(list(map(codes, schema.places.values())))


def _follows_classes(columns: Floats, labels: Ints) -> Bools:
    """Which columns have a value of their own for each class, but for 1% of typos."""
    parts = np.split(columns, np.flatnonzero(np.diff(labels)) + 1)
    usual = np.array([np.sort(part, axis=0)[(len(part) - 1) // 2] for part in parts])
    pairs = zip(parts, usual, strict=True)
    strays = sum((np.abs(part - own) > 0).sum(axis=0) for part, own in pairs)
    codes_all = ~(np.diff(np.sort(usual, axis=0), axis=0) == 0).any(axis=0)
    return np.asarray(codes_all & (strays <= len(labels) / 100))


def _follows_numbers(columns: Floats, targets: Floats) -> Bools:
    """Which columns are in the target's own order, or are the target in another unit."""
    steps, ties = np.diff(columns, axis=0), np.diff(targets) == 0
    in_order = ~(steps[~ties] <= 0).any(axis=0) | ~(steps[~ties] >= 0).any(axis=0)
    in_order &= ~(np.abs(steps[ties]) > 0).any(axis=0)
    centred, wanted = columns - columns.mean(axis=0), targets - targets.mean()
    sizes = np.linalg.norm(centred, axis=0) * np.linalg.norm(wanted)
    proportional = np.abs(wanted @ centred) > _COPY_CORRELATION * sizes
    # Many such columns are a good calibration, and no copy.
    return np.asarray(in_order | (proportional & (proportional.sum() <= _MOST_COPIES)))
