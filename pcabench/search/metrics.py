"""How predictions become a score. To add a metric, list it in METRICS."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from pcabench.arrays import Cells, Floats, Ints


@dataclass(frozen=True)
class Metric(ABC):
    """A loss for each row, averaged and then turned into the score that people quote."""

    task: ClassVar[str]
    higher_is_better: ClassVar[bool]
    bounds: ClassVar[tuple[float, float]]
    default_tolerance: ClassVar[float]
    zero_one: ClassVar[bool] = False
    """Whether each loss is 0 or 1, so that tests may count rows."""
    in_percent: ClassVar[bool] = False
    response: ClassVar[Literal["labels", "margins"]] = "labels"
    """What it wants of a model: the target's own values, or for two classes its decision values."""

    name: str
    words: str
    loss: Callable[[Cells, Cells], Cells]
    """Of the truth and the predictions."""
    sklearn_path: str
    """The function that gives the score in pipeline.py."""
    balanced: bool = False
    """Whether each class weighs the same, in place of each row."""

    @property
    def heading(self) -> str:
        """Its name above a table's column."""
        return self.words if " " not in self.words else self.name

    @property
    def sign(self) -> int:
        """1 or -1, by which a difference of scores becomes a gain."""
        return 1 if self.higher_is_better else -1

    @property
    def is_share(self) -> bool:
        return self.bounds == (0, 1)

    def losses(self, truth: Cells, predictions: Cells, split_sizes: Ints) -> Floats:
        """The loss of each held-out row. Override this if it depends on the split's others."""
        return self.loss(truth, predictions).astype(np.float64)

    def weights(self, truth: Cells) -> Floats:
        return 1 / np.bincount(truth)[truth] if self.balanced else np.ones(len(truth))

    def labels(self, predictions: Cells) -> Cells:
        return (predictions > 0).astype(np.int64) if self.response == "margins" else predictions

    @property
    @abstractmethod
    def guess_words(self) -> str: ...

    @abstractmethod
    def guess(self, training: Cells, held_out: Cells) -> float:
        """The answer that needs no features, from one split's targets and all held-out ones."""

    @abstractmethod
    def score(self, mean_loss: Any) -> Any: ...

    @abstractmethod
    def mean_loss(self, score: Any) -> Any: ...

    @abstractmethod
    def slope(self, one: Any, other: Any) -> Any:
        """The change in the score for each unit of mean loss, between two mean losses."""

    def allowance(self, tolerance: float) -> tuple[float, float]:
        """The factor on the best mean loss, and the amount above that, which are tolerated."""
        return (1.0, tolerance) if self.is_share else (self.mean_loss(1 + tolerance), 0.0)

    def negligible(self, tolerance: float, best: float) -> float:
        """The tolerance in the score's unit. It is absolute for a share, and else relative."""
        return tolerance if self.is_share else tolerance * best

    @abstractmethod
    def show(self, score: float, like: float | None = None) -> str:
        """The score for a sentence, with as many decimals as `like` would get."""


@dataclass(frozen=True)
class Share(Metric):
    """The share of rows that are right."""

    task = "classify"
    higher_is_better = True
    bounds = (0.0, 1.0)
    default_tolerance = 0.01
    zero_one = True
    in_percent = True
    guess_words = "the largest class"

    def guess(self, training: Cells, held_out: Cells) -> float:
        return int(np.bincount(held_out).argmax())

    def score(self, mean_loss: Any) -> Any:
        return np.clip(1 - mean_loss, 0, 1)

    def mean_loss(self, score: Any) -> Any:
        return 1 - score

    def slope(self, one: Any, other: Any) -> Any:
        return -1.0

    def show(self, score: float, like: float | None = None) -> str:
        return f"{score:.1%}" if self.in_percent else f"{score:.3f}"


@dataclass(frozen=True)
class Auc(Share):
    """The share of pairs, one row of each class, that the margins rank rightly. Ties count half."""

    zero_one = False
    in_percent = False
    response = "margins"
    guess_words = "at random"

    def losses(self, truth: Cells, predictions: Cells, split_sizes: Ints) -> Floats:
        """Losses whose balanced mean is 1 - AUC, and whose standard error is DeLong's."""
        losses, cuts = np.empty(len(truth)), np.cumsum(split_sizes)[:-1]
        for rows in np.split(np.arange(len(truth)), cuts):
            sides = rows[truth[rows] == 0], rows[truth[rows] == 1]
            for own, other, sign in ((*sides, -1), (*sides[::-1], 1)):
                rivals, margins = np.sort(sign * predictions[other]), sign * predictions[own]
                beaten = rivals.searchsorted(margins) + rivals.searchsorted(margins, "right")
                placements = beaten / (2 * len(rivals))
                losses[own] = 1 + placements.mean() - 2 * placements
        return np.where(np.isfinite(predictions), losses, np.nan)


@dataclass(frozen=True)
class Error(Metric):
    """An error in the target's own unit."""

    task = "regress"
    higher_is_better = False
    bounds = (0.0, math.inf)
    default_tolerance = 0.05

    squared: bool = False
    """Whether the loss is in the square of that unit."""

    @property
    def guess_words(self) -> str:
        return "the mean" if self.squared else "the median"

    def guess(self, training: Cells, held_out: Cells) -> float:
        return float(np.mean(training) if self.squared else np.median(training))

    def score(self, mean_loss: Any) -> Any:
        return np.sqrt(np.maximum(mean_loss, 0)) if self.squared else mean_loss

    def mean_loss(self, score: Any) -> Any:
        return score**2 if self.squared else score

    def slope(self, one: Any, other: Any) -> Any:
        return 1 / np.maximum(self.score(one) + self.score(other), 1e-300) if self.squared else 1.0

    def show(self, score: float, like: float | None = None) -> str:
        size = abs(like or score)
        if size and not 1e-4 <= size < 1e9:
            return f"{score:.2e}"
        return f"{score:,.{max(0, 2 - math.floor(math.log10(size or 1)))}f}"


def absolute_error(truth: Floats, predicted: Floats) -> Floats:
    errors = np.abs(predicted - truth)
    # An exact fit leaves rounding errors, and no test may rank those.
    return np.where(errors < 1e-13 * np.abs(truth).max(), 0.0, errors)


def squared_error(truth: Floats, predicted: Floats) -> Floats:
    return np.square(absolute_error(truth, predicted))


ROW_LOSS = Error("loss", "loss", lambda _, losses: losses, "")
"""For a score without a target, whose predictions are each row's loss."""

_SKLEARN = "sklearn.metrics"
_BALANCED_ACCURACY = f"{_SKLEARN}.balanced_accuracy_score"
# Each task's first is its default.
METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Share("accuracy", "accuracy", np.not_equal, f"{_SKLEARN}.accuracy_score"),
        Share("balanced", "balanced accuracy", np.not_equal, _BALANCED_ACCURACY, balanced=True),
        Auc("auc", "AUC", np.not_equal, f"{_SKLEARN}.roc_auc_score", balanced=True),
        Error("rmse", "RMSE", squared_error, f"{_SKLEARN}.root_mean_squared_error", squared=True),
        Error("mae", "MAE", absolute_error, f"{_SKLEARN}.mean_absolute_error"),
    )
}
DOMINANT_CLASS = 0.9
"""Where one class has more than this share of the rows, accuracy says little."""


def metrics_for(task: str) -> list[str]:
    """The names of the task's metrics, its default first."""
    return [name for name, metric in METRICS.items() if metric.task == task]


def fairer_metric(classes: int) -> str:
    """The metric that a rare class cannot hide from."""
    return "auc" if classes == 2 else "balanced"
