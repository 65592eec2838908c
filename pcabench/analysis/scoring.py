"""Scores from held-out predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcabench.analysis.splits import Split
from pcabench.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class HeldOut:
    """Every held-out prediction slot: the test rows of all splits, end to end.

    Methods take `correct`, whose last axis has one entry per slot.
    """

    splits: list[Split]
    labels: Ints
    groups: Ints | None
    balanced: bool

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def truth(self) -> Ints:
        return self.labels[self.rows]

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([len(split.test) for split in self.splits])
        return [
            slice(end - len(each.test), end) for end, each in zip(ends, self.splits, strict=True)
        ]

    @cached_property
    def pooled(self) -> bool:
        """Whether the mean of the splits' scores would mislead, so that all rows count together.

        It would where a fold lacks a class that must be balanced, or groups make folds uneven.
        """
        sizes = [len(split.test) for split in self.splits]
        classes = {len(np.unique(self.truth[span])) for span in [*self.spans, slice(None)]}
        return max(sizes) > 1.5 * min(sizes) or (self.balanced and len(classes) > 1)

    @cached_property
    def weights(self) -> Floats:
        """Each slot's weight within its split, or among all slots if they are pooled."""
        weights = np.ones(len(self.rows))
        if self.balanced:
            for span in [slice(None)] if self.pooled else self.spans:
                weights[span] = 1 / np.bincount(self.truth[span])[self.truth[span]]
        return weights

    @cached_property
    def effective_units(self) -> int:
        """Kish's sample size: few groups, or a small class that weighs much, make it small."""
        shares = np.bincount(self.units, weights=self.weights) / self.weights.sum()
        return round(1 / float(shares @ shares))

    @cached_property
    def units(self) -> Ints:
        """Each slot's independent unit, numbered from 0: its group, or else its row."""
        owners = self.rows if self.groups is None else self.groups[self.rows]
        return np.unique(owners, return_inverse=True)[1]

    def split_scores(self, correct: Bools) -> Floats:
        if self.pooled:
            # Each split's pull on the pooled score, so that their mean is that score.
            pooled = np.average(correct, axis=-1, weights=self.weights, keepdims=True)
            pulls = (correct - pooled) * self.weights * len(self.splits) / self.weights.sum()
            return np.asarray(
                pooled + np.add.reduceat(pulls, [span.start for span in self.spans], axis=-1)
            )
        scores = [
            np.average(correct[..., span], axis=-1, weights=self.weights[span])
            for span in self.spans
        ]
        return np.stack(scores, axis=-1)

    def score(self, correct: Bools) -> Floats:
        return np.asarray(self.split_scores(correct).mean(axis=-1))

    def standard_error(self, correct: Bools) -> Floats:
        if len(self.splits) > 1:
            spread = self.split_scores(correct).std(axis=-1, ddof=1)
            return np.asarray(spread / np.sqrt(len(self.splits)))
        return np.array([self.unit_error(each.astype(np.float64)) for each in correct])

    @property
    def overlap_factor(self) -> float:
        """Nadeau and Bengio (2003): training sets overlap, which widens the standard error."""
        if len(self.splits) == 1:
            return 1.0
        ratio = len(self.rows) / sum(len(split.train) for split in self.splits)
        return float(np.sqrt(1 + len(self.splits) * ratio))

    def unit_error(self, values: Floats) -> float:
        """The standard error of one split's weighted mean. Plain accuracy gives the binomial's."""
        weights = self.weights / self.weights.sum()
        residuals = weights * (values - weights @ values)
        return float(np.linalg.norm(np.bincount(self.units, weights=residuals)))

    def guessing_score(self) -> float:
        """The score of always answering the largest held-out class."""
        return float(self.score(self.truth == np.bincount(self.truth).argmax()))
