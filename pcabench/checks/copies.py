"""Rows that are copies of others, exact or nearly so, and the groups that they make."""

from collections.abc import Callable

import numpy as np
import scipy

from pcabench.arrays import Cells, Floats, Ints, row_blocks
from pcabench.checks.signs import Sign, classes_of, numbers_of, with_means
from pcabench.pca.neighbours import nearest_rows
from pcabench.schema.dataset import Dataset
from pcabench.settings.data import COPIES
from pcabench.tables.cells import distinct_cells

_LEAST_COPIES, _LEAST_NEAR_COPIES = 0.05, 0.15
# Columns of few values bring unrelated rows close, and even make some equal.
_LEAST_COPIES_IF_COARSE, _LEAST_NEAR_COPIES_IF_COARSE = 0.3, 0.5
_QUERIES = 200
_NEIGHBOURS, _REACH = 10, 60
_LEAP = 8
_LEAST_NEIGHBOURS = 3
_ROWS_PER_BLOCK = 2048
_MEND = {"group": COPIES}
_FIX = "If they are replicates, name their specimen's column with --group."


def exact_copies(dataset: Dataset) -> Sign | None:
    """Far more copies across a split than the columns' few values would give by chance."""
    # Rows that differ in their target give nothing away.
    keys, cut = _keys(dataset.features, dataset.targets), dataset.train_rows
    if among := dataset.test_rows:
        copies = int(np.isin(keys[cut:], keys[:cut]).sum())
    else:
        owners = keys if dataset.groups is None else zip(keys, dataset.groups, strict=True)
        among, copies = cut, (cut if dataset.groups is None else len({*owners})) - len({*keys})
    if copies < max(_LEAST_COPIES * among, 5):
        return None
    chance = _copies_by_chance(dataset)
    is_fine = _distinct_values(dataset).max() >= min(20, cut / 5)
    if copies / among <= (2 * chance if is_fine else max(4 * chance, _LEAST_COPIES_IF_COARSE)):
        return None
    seen = f"{copies:,} of {among:,} rows are copies"
    doubt = "many held-out rows have a duplicate in training"
    return Sign("duplicates", seen, _MEND, "each is kept with its copies", _FIX, doubt)


def _keys(features: Floats, targets: Cells | None = None) -> Ints:
    """A number for each distinct row, in the order in which they first appear."""
    # Adding 0.0 makes -0.0 equal to 0.0.
    hashes = (hash((row + 0.0).tobytes()) for row in features)
    rows = hashes if targets is None else zip(hashes, targets.tolist(), strict=True)
    return distinct_cells(np.fromiter(rows, object))[0]


def _copies_by_chance(dataset: Dataset) -> float:
    """The share of copies once each column is shuffled within each class."""
    classes, random, features = classes_of(dataset), np.random.default_rng(0), dataset.features
    if dataset.schema.levels:
        spans = dataset.schema.places.values()
        features = np.column_stack([features[:, at] @ np.arange(1, len(at) + 1) for at in spans])
    parts = [random.permuted(features[classes == c], axis=0) for c in np.unique(classes)]
    return float(1 - (_keys(np.vstack(parts)).max() + 1) / len(classes))


def _distinct_values(dataset: Dataset) -> Ints:
    """How many each column has, among its first rows."""
    some = np.sort(dataset.features[:_QUERIES], axis=0)
    return np.asarray(1 + (some[1:] > some[:-1]).sum(axis=0))


def near_copies(dataset: Dataset) -> Sign | None:
    """Rows with a neighbour far nearer than the density around them explains."""
    numbers = numbers_of(dataset)
    if not numbers.features.size:
        return None
    is_fine = np.median(_distinct_values(numbers)) > 0.7 * min(dataset.rows, _QUERIES)
    least = _LEAST_NEAR_COPIES if is_fine else _LEAST_NEAR_COPIES_IF_COARSE
    # Rows that are alike in their numbers may still differ in their categories.
    if (share := near_duplicate_share(numbers)) >= least and numbers is not dataset:
        share = min(share, near_duplicate_share(dataset))
    if share < least:
        return None
    seen = f"About {share:.0%} of the rows nearly copy another"
    doubt = "many held-out rows have a near-duplicate in training"
    return Sign("near-duplicates", seen, _MEND, "each is kept with its copies", _FIX, doubt)


def groups_of_copies(dataset: Dataset) -> Ints:
    """Each row's group: with its exact copies, and with near ones if those are many."""
    keys = _keys(dataset.features)
    distinct = dataset.among(firsts := np.unique(keys, return_index=True)[1])
    if len(firsts) < 2 * _LEAST_NEIGHBOURS or not near_copies(distinct):
        return keys
    points, reach = _standardiser(distinct)(np.arange(len(firsts))), min(_REACH, len(firsts) // 3)
    found = np.vstack([x[0] for _, x in nearest_rows(points, points, [points.shape[1]], reach + 1)])
    distances = np.array([np.linalg.norm(points[x] - points, axis=1) for x in found.T[1:]]).T
    # Copies lie well within the usual distance to a far neighbour, and then the distance leaps.
    is_near = distances[:, :-1] < np.median(distances[:, -1]) / 2
    leaps = np.where(is_near, distances[:, 1:] / np.maximum(distances[:, :-1], 1e-300), 0)
    counts = np.where(leaps.max(axis=1) > 1.5, leaps.argmax(axis=1) + 1, 0)
    rows, places = np.nonzero(np.arange(reach) < counts[:, None])
    links = np.ones(len(rows)), (rows, found[rows, places + 1])
    graph = scipy.sparse.coo_array(links, (len(points), len(points)))
    _, groups = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.asarray(groups[keys], int)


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
    classes, standardised = classes_of(dataset), _standardiser(dataset)
    units = np.arange(dataset.rows) if dataset.groups is None else dataset.groups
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


def _standardiser(dataset: Dataset) -> Callable[[Ints], Floats]:
    """A function from rows' positions to their cells, on a scale that outliers do not set."""
    glance = with_means(dataset.training[:: max(1, dataset.train_rows // _ROWS_PER_BLOCK)])
    low, centre, high = np.quantile(glance, [0.1, 0.5, 0.9], axis=0)
    spreads = np.where(high > low, high - low, 2 * glance.std(axis=0)) / 2
    spreads[spreads <= 1e-14 * np.abs(centre)] = np.inf

    def standardised(rows: Ints) -> Floats:
        scaled: Floats = (dataset.features[rows] - centre) / spreads
        # Long tails would make all ordinary rows look like neighbours.
        return np.asarray(np.arcsinh(np.nan_to_num(scaled, copy=False)))

    return standardised
