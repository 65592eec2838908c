"""Averages the losses of held-out predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Ints
from pcabench.search.metrics import Metric, squared_error
from pcabench.search.resampling import Split

# A prediction that is this far off fails its candidate. Capped, it cannot overflow a sum.
WILD_LOSS = 1e280


@dataclass(frozen=True)
class HeldOut:
    """The held-out predictions' rows: the test rows of all splits, end to end.

    Methods take `losses`, whose last axis has one entry per prediction.
    """

    metric: Metric
    rows: Ints
    """Empty for a stored result that holds no predictions."""
    truth: Cells
    units: Ints
    """Each prediction's independent unit, numbered from 0: its group, or else its row."""
    sizes: Ints
    """The number of rows in each split."""
    training_rows: int
    """Summed over the splits."""
    grouped: bool
    serial: bool = False
    """The units are runs of rows in time order, and the splits follow one another."""
    across_models: bool = False
    """The candidates are of unlike kinds, so the luck of the training rows does not cancel."""

    @classmethod
    def of(cls, splits: list[Split], targets: Cells, groups: Ints | None, metric: Metric) -> Self:
        rows = np.concatenate([split.test for split in splits])
        units = np.unique(rows if groups is None else groups[rows], return_inverse=True)[1]
        sizes = np.array([len(split.test) for split in splits])
        training_rows = sum(len(split.train) for split in splits)
        return cls(metric, rows, targets[rows], units, sizes, training_rows, groups is not None)

    @property
    def splits(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def first_repeat(self) -> Ints:
        """The positions at which each row is first held out."""
        return np.sort(np.unique(self.rows, return_index=True)[1])

    @property
    def repeats(self) -> int:
        """How often a held-out row is held out, on average and rounded down."""
        return len(self.rows) // len(self.first_repeat)

    @cached_property
    def by_repeat(self) -> tuple[Ints, Bools]:
        """Repeats x rows: each row's first position, its second and so on, and whether it has one.

        A row that is held out less often than others starts over, so that every repeat is whole.
        """
        times = np.unique(self.rows, return_counts=True)[1]
        turns, order = np.arange(times.max())[:, None], np.argsort(self.rows, kind="stable")
        return order[np.cumsum(times) - times + turns % times], turns < times

    @cached_property
    def pooled(self) -> bool:
        """Whether all rows count together, in place of a mean of the splits' scores.

        That mean misleads where a fold lacks a class that must be balanced, or folds are uneven.
        """
        if not self.metric.is_share or self.sizes.max() > 1.5 * self.sizes.min():
            return True
        parts = [*np.split(self.truth, self.starts[1:]), self.truth]
        return self.metric.balanced and len({len(np.unique(part)) for part in parts}) > 1

    @cached_property
    def weights(self) -> Floats:
        """Each prediction's weight within its split, or among all if they are pooled."""
        parts = [self.truth] if self.pooled else np.split(self.truth, self.starts[1:])
        return np.concatenate([self.metric.weights(part) for part in parts])

    @cached_property
    def effective_units(self) -> int:
        """Kish's sample size: few groups, or a small class that weighs much, make it small."""
        shares = np.bincount(self.units, weights=self.weights) / self.weights.sum()
        return round(1 / float(shares @ shares))

    def losses(self, predictions: Cells) -> Floats:
        sizes = self.sizes.sum(keepdims=True) if self.pooled else self.sizes
        with np.errstate(over="ignore", invalid="ignore"):
            losses = self.metric.losses(self.truth, predictions, sizes)
        return np.where(losses < WILD_LOSS, losses, WILD_LOSS)

    def score(self, predictions: Cells) -> float:
        return float(self.metric.score(self.mean_loss(self.losses(predictions))))

    def split_scores(self, predictions: Cells) -> list[float]:
        """Each split's own score."""
        losses = np.split(self.losses(predictions), self.starts[1:])
        weights = map(self.metric.weights, np.split(self.truth, self.starts[1:]))
        parts = zip(losses, weights, strict=True)
        return [float(self.metric.score(np.average(own, weights=each))) for own, each in parts]

    def confusion(self, predictions: Cells, classes: int, *, once: bool = False) -> Ints:
        cells = self.truth * classes + self.metric.labels(predictions)
        cells = cells[self.first_repeat] if once else cells
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def r2(self, predictions: Cells) -> float | None:
        spread = self.truth.var()
        return float(1 - squared_error(self.truth, predictions).mean() / spread) if spread else None

    def split_losses(self, losses: Floats) -> Floats:
        """The mean loss of each split."""
        if not self.pooled:
            sums = np.add.reduceat(losses * self.weights, self.starts, axis=-1)
            return np.asarray(sums / np.add.reduceat(self.weights, self.starts))
        # Each split's pull on the pooled loss, so that their mean is that loss.
        pooled = np.average(losses, axis=-1, weights=self.weights, keepdims=True)
        pulls = (losses - pooled) * self.weights * self.splits / self.weights.sum()
        return np.asarray(pooled + np.add.reduceat(pulls, self.starts, axis=-1))

    def mean_loss(self, losses: Floats) -> Floats:
        return np.asarray(self.split_losses(losses).mean(axis=-1))

    def unit_totals(self, losses: Floats) -> Floats:
        """Repeats x units: what each adds to the weighted mean."""
        positions, is_held = self.by_repeat
        parts = (losses * self.weights / self.weights.sum())[positions] * is_held
        return np.array(list(map(np.bincount, self.units[positions], parts)))

    @cached_property
    def unit_is_held(self) -> Bools:
        """Repeats x units: whether the repeat holds the unit out."""
        return self.unit_totals(np.ones(len(self.rows))) > 0

    def standard_error(self, losses: Floats) -> float:
        """The standard error of a mean loss, as if the splits were independent."""
        if self.splits == 1:
            return self.clustered_error(losses)
        spread = _length(self.split_losses(losses) - self.mean_loss(losses))
        return spread / float(np.sqrt(self.splits * (self.splits - 1)))

    @property
    def overlap_factor(self) -> float:
        """How much overlapping training sets widen that error (Nadeau and Bengio 2003)."""
        if self.splits == 1:
            return 1.0
        return float(np.sqrt(1 + self.splits * len(self.rows) / self.training_rows))

    def clustered_error(self, losses: Floats) -> float:
        """Standard error of the weighted mean, clustered by unit. For accuracy, the binomial's."""
        weights = self.weights / self.weights.sum()
        return _length(np.bincount(self.units, weights=weights * (losses - weights @ losses)))


def _length(vector: Cells) -> float:
    # Squared errors of a very large or small target cannot be squared again.
    size = float(np.abs(vector).max())
    return size * float(np.linalg.norm(vector / size)) if size else 0.0
