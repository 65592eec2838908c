"""Held-out evidence for k that needs no target, and the k that each kind of it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pcabench.arrays import EPSILON, Floats, Ints, Matrix, dense, is_sparse, row_blocks, rows_of
from pcabench.messages import InputError, Note, counted
from pcabench.pca.basis import Basis, fit_basis, refusals_explained
from pcabench.pca.decomposition import Decomposition
from pcabench.pca.fitted import Explained, FittedPCA, Recall
from pcabench.pca.neighbours import nearest_rows
from pcabench.schema.dataset import Dataset, column_owners
from pcabench.search.held_out import WILD_LOSS, HeldOut
from pcabench.search.metrics import ROW_LOSS
from pcabench.search.resampling import Resampling, Split
from pcabench.search.space import SearchSpace, default_sweep
from pcabench.settings import values
from pcabench.settings.study import DEFAULT_FOLDS, HIDDEN_CELLS, LEAVE_ONE_OUT, NEIGHBOURS
from pcabench.threads import Pool

_MOST_QUERIES = 1000
# One training row, such as an empty text, can be a false neighbour of nearly every query. Up to
# this size the queries come from several folds, so that some lack it and the interval shows that.
_MOST_CELLS_FOR_FOLDS = 5e6
_EVERY_K_UP_TO = 32
_LEAST_ROWS, _LEAST_ROWS_FOR_ONE_SPLIT = 5, 250
# Unasked, hidden cells may cost this many multiplications in folds. Past it they get one split.
# A cell costs one for each component, and about as much again as `_PASSES` for all values of k.
_AFFORDABLE, _PASSES = 4e8, 1000
_MOST_TRAINING_ROWS, _MOST_HELD_OUT_ROWS = 5000, 1000
# A block stays in the processor's cache through every k.
_CELLS_PER_BLOCK = 2**16
_LEAST_NOISE = 1e-8


@dataclass(frozen=True)
class Evidence:
    """What both scores need: the rows, their splits, and what is asked."""

    dataset: Dataset
    resampling: Resampling
    space: SearchSpace
    pool: Pool

    def fold(self, whole: Basis, split: Split) -> tuple[Basis, Matrix]:
        """The basis of a split's training rows, and its test rows, scaled."""
        dataset, recipe, rank = self.dataset, whole.recipe.recipe, whole.pca.rank
        basis = whole if dataset.test_rows else fit_basis(recipe, dataset, split.train, rank)[0]
        with refusals_explained(recipe, dataset, split.test):
            return basis, basis.recipe.transform(rows_of(dataset.features, split.test))

    def splits(self, folds: int = DEFAULT_FOLDS) -> list[Split]:
        settings, rows = self.space.settings, self.dataset.train_rows
        if self.resampling.splits:
            return self.resampling.splits
        if settings.folds:
            folds = rows if settings.folds == LEAVE_ONE_OUT else int(settings.folds)
        return self.resampling.unit_splits(rows, settings.seed, folds, settings.repeats or 1, 2)

    def joined(self, parts: list[Floats], splits: list[Split]) -> tuple[Floats, HeldOut]:
        """Each split's ks x rows of losses, end to end, and the rows that they are of."""
        losses = np.nan_to_num(np.hstack(parts), nan=WILD_LOSS).clip(max=WILD_LOSS)
        no_target = np.zeros(self.dataset.rows)
        return losses, HeldOut.of(splits, no_target, self.dataset.groups, ROW_LOSS)

    def ks(self, pca: FittedPCA) -> set[int]:
        return set(values.sweep_counts(self.space.sweep_to(pca.rank), pca.rank))


def with_evidence(
    evidence: Evidence, bases: Mapping[str, Basis], pcas: Mapping[str, FittedPCA]
) -> tuple[dict[str, FittedPCA], list[Note]]:
    """The PCAs with the recall of neighbours or the error on hidden cells, where it is wanted."""
    space, found, notes = evidence.space, dict(pcas), list[Note]()
    for name, basis in bases.items() if space.criterion == NEIGHBOURS else ():
        found[name] = _with_recall(evidence, basis, found[name])
    if space.metric is None and space.is_sparse and space.criterion != HIDDEN_CELLS:
        reason = f"slow at this size; ask with --criterion {HIDDEN_CELLS}"
        found = {name: pca.with_rule(HIDDEN_CELLS, None, reason) for name, pca in found.items()}
    elif space.metric is None or space.criterion == HIDDEN_CELLS:
        splits, notes = _hidden_cell_splits(evidence)
        for name, basis in bases.items():
            found[name] = _with_hidden_cells(evidence, splits, basis, found[name])
    return found, notes


def _hidden_cell_splits(evidence: Evidence) -> tuple[list[Split], list[Note]]:
    dataset, settings, splits = evidence.dataset, evidence.space.settings, evidence.splits()
    rows, columns = dataset.training.shape
    is_asked = settings.criterion == HIDDEN_CELLS or settings.folds or settings.repeats
    # Every cell of a sparse table's held-out rows is predicted, the zeros too.
    is_asked = is_asked and not dataset.is_sparse
    is_costly = rows * columns * (min(rows, columns) + _PASSES) > _AFFORDABLE
    if is_asked or not splits or not is_costly or rows < _LEAST_ROWS_FOR_ONE_SPLIT:
        return splits, []
    random, (train, test) = np.random.default_rng(settings.seed), splits[0]
    test = np.sort(random.permutation(test)[:_MOST_HELD_OUT_ROWS])
    if not (dataset.test_rows or dataset.is_sparse):
        train = np.sort(random.permutation(train)[:_MOST_TRAINING_ROWS])
    message = f"Hidden cells are scored on {len(test):,} rows, by a PCA of {len(train):,} others."
    message += "" if dataset.is_sparse else " --criterion held-out takes every row."
    return [Split(train, test)], [Note("sampled", message, routine=True)]


def _with_hidden_cells(
    evidence: Evidence, splits: list[Split], whole: Basis, pca: FittedPCA
) -> FittedPCA:
    def undefined(reason: str) -> FittedPCA:
        return pca.with_rule(HIDDEN_CELLS, None, reason)

    if whole.pca.varying_columns < 2:
        return undefined("needs 2 columns that vary")
    if evidence.dataset.train_rows < _LEAST_ROWS:
        return undefined(f"needs {_LEAST_ROWS} rows")
    ruled = [*filter(None, pca.criteria.values()), evidence.space.settings.components or 0]
    wanted = evidence.ks(pca) | {*range(_EVERY_K_UP_TO + 1), *ruled}
    ks = sorted(wanted | set(values.sweep_counts(default_sweep(pca.rank), pca.rank)))
    every_owner = column_owners(evidence.dataset.schema.level_spans, whole.recipe.width)

    def split_losses(split: Split) -> Floats:
        basis, test = evidence.fold(whole, split)
        own = [k for k in ks if k <= min(basis.pca.rank, pca.rank)]
        owners = every_owner[basis.recipe.columns]
        with np.errstate(all="ignore"):
            return hidden_cell_losses(basis.pca, test, own, owners) if own[1:] else np.empty((0, 0))

    parts = list(evidence.pool.map(split_losses, splits))
    if not (count := min(map(len, parts))):
        return undefined("the rows of a training fold are all the same")
    losses, held_out = evidence.joined([each[:count] for each in parts], splits)
    if not (means := losses.mean(axis=1))[0]:
        return undefined("the held-out rows do not vary")
    explained = list(map(Explained, ks[1:], (1 - means[1:] / means[0]).tolist()))
    # The fewest components within one paired standard error of the lowest loss.
    errors = np.array([held_out.clustered_error(each) for each in losses - losses[means.argmin()]])
    enough = ks[np.argmax(means <= means.min() * (1 + 1e-9) + errors)]
    return replace(pca, held_out=explained).with_rule(HIDDEN_CELLS, enough)


def _with_recall(evidence: Evidence, whole: Basis, pca: FittedPCA) -> FittedPCA:
    dataset, settings, parts, splits = evidence.dataset, evidence.space.settings, [], list[Split]()
    [count], ks = settings.neighbors, sorted(evidence.ks(pca))
    is_small = not dataset.is_sparse and dataset.features.size <= _MOST_CELLS_FOR_FOLDS
    count_of_folds = DEFAULT_FOLDS if is_small else dataset.train_rows // _MOST_QUERIES
    folds = evidence.splits(max(DEFAULT_FOLDS, count_of_folds))
    most = -(-_MOST_QUERIES // min(len(folds), DEFAULT_FOLDS)) if is_small else _MOST_QUERIES
    for train, test in folds:
        if (room := _MOST_QUERIES - sum(len(each.test) for each in splits)) <= 0:
            break
        if not dataset.test_rows:
            test = np.sort(
                np.random.default_rng(settings.seed).permutation(test)[: min(room, most)]
            )
        if len(train) <= count:
            fix = f"Give --neighbors {len(train) - 1} or fewer" if len(train) > 1 else "Add rows"
            raise InputError(
                f"--criterion neighbours looks for {counted(count, 'neighbour')} among "
                f"{counted(len(train), 'training row')}, and needs more rows than that. {fix}."
            )
        splits.append(Split(train, test))
        basis, queries = evidence.fold(whole, splits[-1])
        if not basis.pca.rank:
            return pca.with_rule(NEIGHBOURS, None, "the rows of a training fold are all the same")
        # Beyond a fold's rank there is nothing to add, so its last k stands for the larger ones.
        own = sorted({min(k, basis.pca.rank) for k in ks})
        scaled = basis.recipe.transform(rows_of(dataset.features, train))
        missed = missed_neighbours(basis.pca, scaled, queries, own, count, evidence.pool)
        parts.append(missed[np.searchsorted(own, np.minimum(ks, basis.pca.rank))])
    losses, held_out = evidence.joined(parts, splits)
    errors = (
        max(held_out.clustered_error(own), held_out.overlap_factor * held_out.standard_error(own))
        for own in losses
    )
    recall = list(map(Recall, ks, (1 - losses.mean(axis=1)).tolist(), errors))
    enough = [each.k for each in recall if each.recall >= (settings.threshold or 0) - 1e-12]
    reason = f"even {counted(ks[-1], 'component')} keep only {recall[-1].recall:.1%}"
    return replace(pca, recall=recall).with_rule(NEIGHBOURS, min(enough, default=None), reason)


def hidden_cell_losses(
    pca: Decomposition, scaled: Matrix, ks: Sequence[int], owners: Ints
) -> Floats:
    """ks x rows: the mean squared error of predicting each cell from the rest of its row.

    It is the conditional mean under probabilistic PCA (Tipping and Bishop 1999). `ks` ascend.
    Columns with one of the `owners` would give each other away, so they are hidden together.
    """
    columns, values, remainder = pca.varying_columns, pca.eigenvalues, pca.remainder or 0
    # p - 1 components and the noise describe the covariance in full, and the last adds nothing.
    counts = np.minimum(ks, columns - 1)
    vectors, kept = pca.components[: counts[-1]].compress(pca.varying, axis=1), values[: counts[-1]]
    noises = np.array([(values[k:].sum() + remainder) / (columns - k) for k in counts])
    # Where columns follow from others, a trace of noise keeps the prediction defined.
    noises = np.maximum(noises, _LEAST_NOISE * values[-1])
    weights = (1 - noises[:, None] / kept) * (np.arange(len(kept)) < counts[:, None])
    gains = 1 / np.square(np.maximum(1 - weights @ np.square(vectors), EPSILON)) / columns
    spans = np.split(np.arange(columns), np.flatnonzero(np.diff(owners[pca.varying])) + 1)
    unmix = {}
    for own in (each for each in spans if len(each) > 1):
        precisions = np.eye(len(own)) - vectors.T[own] * weights[:, None] @ vectors[:, own]
        unmix[own[0], own[-1] + 1], gains[:, own] = np.linalg.pinv(precisions), 1 / columns
    losses = np.empty((len(ks), scaled.shape[0]))
    for rows, block in row_blocks(scaled, max(32, _CELLS_PER_BLOCK // columns)):
        centred = (dense(block) - pca.mean).compress(pca.varying, axis=1)
        coordinates, errors = centred @ vectors.T, np.empty_like(centred)
        for at, k in enumerate(counts):
            np.dot(coordinates[:, :k] * weights[at, :k], vectors[:k], out=errors)
            errors -= centred
            for (start, stop), inverses in unmix.items():
                errors[:, start:stop] @= inverses[at]
            losses[at, rows] = np.square(errors, out=errors) @ gains[at]
    return losses


def missed_neighbours(
    pca: Decomposition, train: Matrix, queries: Matrix, ks: Sequence[int], count: int, pool: Pool
) -> Floats:
    """ks x queries: the share of each one's nearest rows that the first k coordinates lose."""

    def search(points: Floats, some: Floats, widths: Sequence[int]) -> Ints:
        return np.hstack([each for _, each in nearest_rows(points, some, widths, count, pool.map)])

    points = pool.submit(pca.project, train, ks[-1])
    if is_sparse(train):
        from sklearn.neighbors import NearestNeighbors

        index = NearestNeighbors(n_neighbors=count).fit(train)
        true = np.vstack([index.kneighbors(some)[1] for _, some in row_blocks(queries, 100)])
    else:
        [true] = search(train, queries, [train.shape[1]])
    found = search(points.result(), pca.project(queries, ks[-1]), ks)
    is_kept = (found[..., None] == true[:, None]).any(axis=-1)
    return np.asarray(1 - is_kept.mean(axis=-1))
