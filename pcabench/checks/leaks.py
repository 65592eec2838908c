"""Signs that held-out rows are not really new, or that a feature gives the target away."""

from collections.abc import Mapping
from dataclasses import replace
from math import lgamma

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Ints, row_blocks
from pcabench.messages import Note, counted, listed, quoted
from pcabench.schema.building import Prepared
from pcabench.schema.dataset import Dataset
from pcabench.schema.labels import names_in
from pcabench.schema.lookup import spelling
from pcabench.schema.roles import Roles
from pcabench.search.resampling import Split
from pcabench.tables.cells import distinct_cells
from pcabench.tables.table import Table
from pcabench.threads import Pool

_LEAST_REPEATED_SHARE = 0.1
# Rows that share an identifier differ in their target at most this much of what any two rows do.
_MOST_DISAGREEMENT = 0.1
_LEAST_NEAR_DUPLICATES = 0.15
_MOST_DRIFT_RATIO = 1 / 3
_FIRST_LOOK = 200
_COPY_CORRELATION, _MOST_COPIES = 0.99995, 3
_QUERIES = 200
_NEIGHBOURS, _REACH = 10, 60
_LEAP = 8
_MIXES = 100
_LEAST_NEIGHBOURS = 3
_ROWS_PER_BLOCK = 2048
_MOST_DRIFT_ROWS, _MOST_DRIFT_COLUMNS = 20_000, 100


def find_leaks(
    dataset: Dataset, identifiers: Mapping[str, Ints], own_splits: list[Split], pool: Pool
) -> list[Note]:
    """A warning for each sign. `identifiers` has the codes of columns that could name a group."""
    if dataset.task is None or dataset.targets is None:
        return []
    targets, is_sparse = dataset.targets[: dataset.train_rows], dataset.is_sparse
    numeric, names, categories = _numbers_and_categories(dataset := _sketched(dataset), is_sparse)
    if categories:
        dataset = replace(dataset, features=np.c_[numeric.features, *categories.values()])
    shared = pool.submit(shared_across_splits, dataset)
    related, units = _repeated_identifier(dataset, identifiers, own_splits)
    are_blocks = [test[-1] - test[0] < len(test) > 1 for _, test in own_splits]
    drift = _drift if not (are_blocks and all(are_blocks)) else lambda _: []
    # Replicates look like near-duplicates and like drift too, so both are sought beyond them.
    if numeric.features.size and units is None:
        related, rows = _near_duplicates(numeric), dataset.train_rows
        spaced = np.r_[0 : rows : np.clip(rows // 40, 5, _REACH), rows : dataset.rows]
        related += drift(numeric.among(spaced) if related else numeric)
    elif numeric.features.size and units is not None and not dataset.test_rows:
        apart = numeric.among(np.sort(np.unique(units, return_index=True)[1]))
        related += _near_duplicates(apart) + drift(apart)
    giveaways = _target_among_features(numeric, names, categories, targets)
    return shared.result() + giveaways + related


def identifier_codes(table: Table, roles: Roles, data: Prepared) -> dict[str, Ints]:
    """For each column that could name a group: each training row's code, or -1 if it has none."""
    dataset, ids, cut = data.dataset, data.annotations.ids, data.dataset.train_rows
    found, columns = {}, roles.identifiers
    kept = np.isin(table.row_numbers, dataset.row_numbers[:cut])
    if dataset.test_rows:
        # A test file leaks only by rows that bear the names of training rows.
        known = set(ids[:cut]) - {""}
        is_shared = np.mean([each in known for each in ids[cut:]] or 0) >= _LEAST_REPEATED_SHARE
        columns = [at for at in columns if at == roles.id and is_shared and dataset.groups is None]
    for at in columns:
        cells = names_in(table, at) if at in table.written else table.values[:, at]
        codes, distinct = distinct_cells(cells[kept])
        found[spelling(table, at)] = np.where(np.array(distinct, object)[codes] == "", -1, codes)
    return found


def _sketched(dataset: Dataset) -> Dataset:
    """Random mixes of a sparse table's columns, which keep its copies and nearly its distances."""
    if not dataset.is_sparse:
        return dataset
    mixing = np.random.default_rng(0).normal(size=(len(dataset.feature_names), _MIXES))
    return replace(dataset, features=dataset.features @ mixing)


def _numbers_and_categories(
    dataset: Dataset, is_sketch: bool
) -> tuple[Dataset, list[str], dict[str, Ints]]:
    """The numeric features with their names, and one code again for each encoded category.

    Columns of 0 and 1 have no distances to judge. They are known by their names, column=level,
    which is all that input.npz keeps of them.
    """
    codes, numeric = dict[str, Ints](), dict[int, str]()
    for at, name in enumerate([] if is_sketch else dataset.feature_names):
        if "=" in name and np.isin(hot := dataset.features[:, at], (0, 1)).all():
            column = name.partition("=")[0]
            codes[column] = np.where(hot, at + 1, codes.get(column, 0))
        else:
            numeric[at] = name
    if codes:
        dataset = replace(dataset, features=dataset.features[:, list(numeric)])
    return dataset, list(numeric.values()), codes


def shared_across_splits(dataset: Dataset) -> list[Note]:
    """Notes on the rows and groups that stand on both sides of a split."""
    return _duplicates(_sketched(dataset)) + _shared_groups(dataset)


def _repeated_identifier(
    dataset: Dataset, identifiers: Mapping[str, Ints], own_splits: list[Split]
) -> tuple[list[Note], Ints | None]:
    assert dataset.targets is not None
    targets = dataset.targets[: dataset.train_rows]
    least_values = max(5, 2 * len(dataset.class_names))
    for name, codes in identifiers.items():
        sizes = np.bincount(codes + 1)
        rows = np.flatnonzero((codes >= 0) & (sizes[codes + 1] > 1))
        rows = rows[np.argsort(codes[rows], kind="stable")]
        same = codes[rows[1:]] == codes[rows[:-1]]
        first, second = rows[:-1][same], rows[1:][same]
        if len(rows) < _LEAST_REPEATED_SHARE * len(codes) or np.sum(sizes[1:] > 1) < least_values:
            continue
        if dataset.groups is not None and np.all(dataset.groups[first] == dataset.groups[second]):
            continue
        crossing = (np.intersect1d(codes[train], codes[test]) for train, test in own_splits)
        if own_splits and not any((shared >= 0).any() for shared in crossing):
            continue
        if dataset.task == "classify":
            within = np.mean(targets[first] != targets[second])
            overall = 1 - np.sum((np.bincount(targets) / len(targets)) ** 2)
        else:
            within, overall = np.mean((targets[first] - targets[second]) ** 2), 2 * targets.var()
        # So many pairs would not agree by chance.
        is_evident = len(first) * min(overall, 0.5) >= 4 or dataset.task == "regress"
        if within <= _MOST_DISAGREEMENT * overall and is_evident:
            fix = f"Give --group {quoted(name)}{', and no --test' if dataset.test_rows else ''}."
            shared = "class" if dataset.task == "classify" else "target"
            message = (
                f"Rows with the same {quoted(name)} share their {shared}, and land on both sides "
                f"of a split, which lifts the score. {fix}"
            )
            doubt = "related rows fall on both sides of a split; --group stops that"
            return [Note("repeated-id", message, "warning", doubt=doubt)], codes
    return [], None


def _near_duplicates(dataset: Dataset) -> list[Note]:
    share = near_duplicate_share(dataset)
    if share < _LEAST_NEAR_DUPLICATES:
        return []
    fix = "If they are replicates, name their specimen's column with --group."
    if dataset.test_rows:
        fix = "Give a --test file of new specimens."
    message = (
        f"About {share:.0%} of the held-out rows have a near-duplicate that can be trained on, "
        f"which lifts the score. {fix}"
    )
    doubt = "many held-out rows have a near-duplicate in training"
    return [Note("near-duplicates", message, "warning", doubt=doubt)]


def _drift(dataset: Dataset) -> list[Note]:
    if dataset.test_rows or dataset.groups is not None:
        return []
    # Among independent rows the ratio is 1, give or take 1 / sqrt(rows).
    independent = dataset.train_rows - len(dataset.class_names)
    if drift_ratio(dataset) > min(_MOST_DRIFT_RATIO, 1 - 4.5 / np.sqrt(max(independent, 1))):
        return []
    where = " within each class" if dataset.task == "classify" else ""
    message = (
        f"The rows drift in file order{where}: neighbours are alike, so shuffled folds flatter the "
        "score. Give --time a column of dates, or --time row, to score on later rows only."
    )
    doubt = "the rows drift, which flatters shuffled folds; --time splits them in order"
    return [Note("drift", message, "warning", doubt=doubt)]


def _target_among_features(
    dataset: Dataset, features: list[str], categories: dict[str, Ints], targets: Cells
) -> list[Note]:
    training = dataset.training
    order = np.argsort(targets, kind="stable")
    follows = _follows_numbers if dataset.task == "regress" else _follows_classes
    suspects = np.arange(len(features))
    # A few rows clear nearly every column, which matters on large tables.
    for rows in (order[:: max(1, len(order) // _FIRST_LOOK)], order):
        suspects = suspects[follows(training[np.ix_(rows, suspects)], targets[rows])]
    names, luck = [], np.log(1000 * max(training.shape[1], 1))
    for at in suspects:
        # Missing cells contradict nothing, so a column that is mostly empty has passed so far.
        rows = order[~np.isnan(training[order, at])]
        # Where the values can be put in few orders, one may match the target by luck.
        counts = np.unique_counts(training[rows, at]).counts
        is_telling = lgamma(len(rows) + 1) - sum(map(lgamma, counts + 1)) > luck
        if is_telling and follows(training[rows, at, None], targets[rows])[0]:
            names.append(quoted(features[at]))
    if dataset.task == "classify":
        names += [quoted(name) for name in categories if _tells_class(categories[name], targets)]
    if not names:
        return []
    message = (
        f"The target can be read off {listed(names, most=4)}, which gives the answer away. Leave "
        f"{'that' if len(names) == 1 else 'those'} out with --ignore."
    )
    doubt = "a feature gives the target away; --ignore leaves it out"
    return [Note("target-in-features", message, "warning", doubt=doubt)]


def _tells_class(codes: Ints, labels: Ints) -> bool:
    """Whether each level has one class, but for a typo in a hundred rows, and not by luck."""
    levels, codes = np.unique(codes[: len(labels)], return_inverse=True)
    counts = np.zeros((len(levels), labels.max() + 1))
    np.add.at(counts, (codes, labels), 1)
    strays, others = len(labels) - counts.max(axis=1).sum(), len(labels) - counts.sum(axis=0).max()
    by_luck = others * (1 - len(levels) / len(labels)) < 10
    return bool(strays <= min(len(labels) / 100, others / 10) and not by_luck)


def _follows_classes(columns: Floats, labels: Ints) -> Bools:
    """Which columns are constant within each class, or code them all but for 1% of typos."""
    parts = np.split(columns, np.flatnonzero(np.diff(labels)) + 1)
    usual = np.array([np.sort(part, axis=0)[(len(part) - 1) // 2] for part in parts])
    pairs = zip(parts, usual, strict=True)
    strays = sum((np.abs(part - own) > 0).sum(axis=0) for part, own in pairs)
    codes_all = (np.diff(np.sort(usual, axis=0), axis=0) > 0).all(axis=0)
    return np.asarray(strays <= codes_all * len(labels) / 100)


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


def _duplicates(dataset: Dataset) -> list[Note]:
    """A note on exact copies. On both sides of a split they reward memory, and lift the score."""
    # Adding 0.0 makes -0.0 equal to 0.0.
    keys = [hash((row + 0.0).tobytes()) for row in dataset.features]
    training = set(keys[: dataset.train_rows])
    if dataset.test_rows:
        among = dataset.test_rows
        copies = sum(key in training for key in keys[dataset.train_rows :])
        message = f"{copies:,} of the rows of {dataset.sources[1]} also stand in the training file"
        message += ", which lifts scores."
    else:
        owners = keys if dataset.groups is None else zip(keys, dataset.groups.tolist(), strict=True)
        copies = (len(keys) if dataset.groups is None else len(set(owners))) - len(training)
        among = len(keys)
        advice = " If they are replicates, name their specimen's column with --group."
        message = (
            f"Exact duplicates of other rows: {copies:,} of {among:,}. Copies in different folds "
            f"lift scores.{advice if dataset.groups is None else ''}"
        )
    if copies > among / 10 and copies / among > 2 * _copies_by_chance(dataset):
        doubt = "many held-out rows have a duplicate in training"
        return [Note("duplicates", message, "warning", doubt=doubt)]
    return [Note("duplicates", message, routine=not dataset.test_rows)] if copies else []


def _copies_by_chance(dataset: Dataset) -> float:
    """The share of copies once each column is shuffled within each class."""
    classes, random = _classes(dataset), np.random.default_rng(0)
    parts = (random.permuted(dataset.features[classes == c], axis=0) for c in np.unique(classes))
    return 1 - len({hash((x + 0.0).tobytes()) for part in parts for x in part}) / len(classes)


def _shared_groups(dataset: Dataset) -> list[Note]:
    if dataset.groups is None:
        return []
    training, test = np.split(dataset.groups, [dataset.train_rows])
    if not (shared := len(np.intersect1d(training, test))):
        return []
    message = f"{dataset.sources[1]} shares {counted(shared, 'group')} with the training file"
    doubt = "the held-out file shares groups with the training file"
    return [Note("shared-groups", f"{message}, which lifts scores.", "warning", doubt=doubt)]


def near_duplicate_share(dataset: Dataset) -> float:
    """The share of rows with a neighbour far nearer than the density around them explains."""
    rows = dataset.rows
    held_out = np.arange(dataset.train_rows if dataset.test_rows else 0, rows)
    queries = np.random.default_rng(0).permutation(held_out)[:_QUERIES]
    distances = _nearest_of_own_class(dataset, queries)
    # Many replicates fill the neighbourhood, but a leap in distance shows where they end.
    inner, outer, beyond = (distances[:, at : at + _REACH - 15] for at in (4, 5, 14))
    # A leap to a class's last few rows is only its tail.
    in_clump = ((outer > _LEAP * inner) & np.isfinite(beyond) & (inner > 1e-5 * outer)).any(axis=1)
    # A small class has fewer neighbours to judge by.
    counts = np.minimum(np.isfinite(distances).sum(axis=1) // 2, _NEIGHBOURS)
    distances, counts = distances[counts >= _LEAST_NEIGHBOURS], counts[counts >= _LEAST_NEIGHBOURS]
    every = np.arange(len(counts))
    nearest, middle, far = (distances[every, at] for at in (0, counts - 1, 2 * counts - 1))
    # Exact copies have a note of their own.
    distinct = nearest > 1e-6 * far
    if not distinct.any():
        return 0.0
    ratios = nearest[distinct] / middle[distinct]
    dimension = np.log(2) / max(np.median(np.log(far[distinct] / middle[distinct])), 1e-3)
    # In that many dimensions, so many rows are expected within the nearest one's distance.
    expected = counts[distinct] * ratios**dimension
    return float(max(np.sum((ratios < 0.5) & (expected < 0.01)), in_clump.sum()) / len(queries))


def _nearest_of_own_class(dataset: Dataset, queries: Ints) -> Floats:
    """Distances to training rows of other groups, ascending, between standardised columns."""
    features, classes = dataset.features, _classes(dataset)
    units = np.arange(len(features)) if dataset.groups is None else dataset.groups
    glance = _filled(dataset.training[:: max(1, dataset.train_rows // _ROWS_PER_BLOCK)])
    low, centre, high = np.quantile(glance, [0.1, 0.5, 0.9], axis=0)
    spreads = np.where(high > low, high - low, 2 * glance.std(axis=0)) / 2
    spreads[spreads <= 1e-14 * np.abs(centre)] = np.inf

    def standardised(rows: Ints) -> Floats:
        scaled: Floats = (features[rows] - centre) / spreads
        # Long tails would make all ordinary rows look like neighbours.
        return np.asarray(np.arcsinh(np.nan_to_num(scaled, copy=False)))

    nearest = np.full((len(queries), _REACH), np.inf)
    for label in np.unique(classes[queries]):
        asking = np.flatnonzero(classes[queries] == label)
        points = standardised(queries[asking])
        members = np.flatnonzero(classes[: dataset.train_rows] == label)
        for _, rows in row_blocks(members, _ROWS_PER_BLOCK):
            others = standardised(rows)
            squares = np.vecdot(points, points)[:, None] + np.vecdot(others, others)
            squares -= 2 * points @ others.T
            squares[units[queries[asking], None] == units[rows]] = np.inf
            nearest[asking] = np.sort(np.hstack([nearest[asking], squares]))[:, :_REACH]
    return np.asarray(np.sqrt(nearest.clip(0)))


def drift_ratio(dataset: Dataset) -> float:
    """Von Neumann's ratio: how much consecutive rows of a class differ, against any two.

    It is the lower quartile over the columns, since a few that drift are enough to flatter.
    """
    rows = np.argsort(_classes(dataset)[:_MOST_DRIFT_ROWS], kind="stable")
    step = -(-dataset.features.shape[1] // _MOST_DRIFT_COLUMNS)
    table = _filled(dataset.features[rows, ::step])
    if dataset.values is not None:
        table = np.column_stack([dataset.values[rows], table])
    starts = np.flatnonzero(np.diff(_classes(dataset)[rows])) + 1
    parts = [part - part.mean(axis=0) for part in np.split(table, starts)]
    spread, moves = np.vstack(parts), np.vstack([np.diff(part, axis=0) for part in parts])
    totals = np.square(spread).sum(axis=0)
    usable = totals > (1e-14 * np.abs(table).max(axis=0)) ** 2 * len(table)
    if not usable.any() or (dataset.values is not None and moves[:, 0] @ moves[:, 0] > totals[0]):
        return 1.0

    # A table that was sorted by a column is no time series: take that column's part out.
    is_sorted = usable & ((moves >= 0).all(axis=0) | (moves <= 0).all(axis=0))
    if is_sorted.any():
        key = int(is_sorted.argmax())
        slopes = spread[:, key] @ spread / totals[key]
        spread, moves = (each - np.outer(each[:, key], slopes) for each in (spread, moves))
        usable &= ~is_sorted & (np.square(spread).sum(axis=0) > 1e-12 * totals)
    ratios = np.square(moves[:, usable]).mean(axis=0) / np.square(spread[:, usable]).mean(axis=0)
    return float(np.quantile(ratios / 2, 0.25)) if usable.any() else 1.0


def _classes(dataset: Dataset) -> Ints:
    return np.zeros(dataset.rows, np.int64) if dataset.labels is None else dataset.labels


def _filled(table: Floats) -> Floats:
    missing = np.isnan(table)
    means = np.nansum(table, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    return np.where(missing, means, table)
