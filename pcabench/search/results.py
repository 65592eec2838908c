"""The table of results, like scikit-learn's cv_results_, and the one way to pick a row of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Ints
from pcabench.models.base import Params, telling_params
from pcabench.search.held_out import HeldOut
from pcabench.search.resampling import Method

_StoredRole = Literal["whitening", "left-out"]
Role = Literal["swept", "unreduced", "rule", "without-pca", "on-components", _StoredRole]
"""Only a swept candidate can be chosen, and the others are yardsticks.

They are the sweep's models without PCA where PCA is required, the same at a rule's k, and
the rivals of the second opinion. Older results also hold roles that are no longer scored.
"""

_TIE = 1 + 1e-10
_BEYOND_ANY_K = 10**7


@dataclass(frozen=True)
class Candidate:
    """A setting to try, and once it is evaluated, how it did. Only the setting counts for ==."""

    scaling: str
    k: int | None
    """None means no PCA. For a model that finds components of its own, it counts those."""
    model: str
    params: dict[str, str | int | float] = field(hash=False)
    whiten: bool
    score: float = field(default=math.nan, compare=False)
    standard_error: float | None = field(default=None, compare=False)
    converged: bool = field(default=True, compare=False)
    role: Role = field(default="swept", compare=False)
    predictions: Cells = field(default_factory=lambda: np.empty(0), compare=False, repr=False)
    """One for each row of `HeldOut`. A stored result keeps only the choice's."""

    @property
    def is_of_sweep(self) -> bool:
        """Whether it is a model of the sweep, at a swept k or without PCA."""
        return self.role in ("swept", "unreduced")


@dataclass(frozen=True)
class Scoring:
    """How the candidates were scored and compared, and what guessing would score."""

    method: Method
    splits: int
    held_out_rows: int
    test: str
    guessing_score: float
    pooled: bool
    """Whether all held-out rows count together, in place of a mean of the splits' scores."""


@dataclass(frozen=True)
class Chooser:
    """Picks the simplest candidate within reach of the lowest loss, then the lower loss.

    Every criterion has this form: `best` has no reach, and a label-free rule narrows `eligible`.
    """

    complexity: Floats
    """By the kind of model, where that counts, and then by k. No PCA comes after any k."""
    eligible: Bools
    slack: Floats
    """What may be added to the lowest loss, when each candidate is the one that has it."""
    factor: float = 1.0

    def pick(self, losses: Floats) -> Ints:
        """The chosen candidate for each row of `losses`."""
        losses = np.where(self.eligible, losses, np.inf)
        lowest = losses.min(axis=1, keepdims=True)
        top = self._simplest_within(losses, lowest)
        return self._simplest_within(losses, lowest * self.factor + self.slack[top][:, None])

    def _simplest_within(self, losses: Floats, limits: Floats) -> Ints:
        within = np.where(losses <= _with_ties(limits), self.complexity, np.inf)
        finalists = np.where(within == within.min(axis=1, keepdims=True), losses, np.inf)
        are_lowest = finalists <= _with_ties(finalists.min(axis=1, keepdims=True))
        return np.asarray(np.argmax(are_lowest, axis=1))


def _with_ties(limits: Floats) -> Floats:
    # In a bootstrap draw, the mean loss of a ranking can fall below 0.
    return np.maximum(limits * _TIE, limits / _TIE)


class CVResults:
    """Evaluated candidates, in the order that breaks ties."""

    def __init__(self, candidates: list[Candidate], held_out: HeldOut, scoring: Scoring) -> None:
        self.candidates, self.held_out, self.scoring = candidates, held_out, scoring
        self.metric = held_out.metric

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.candidates)

    def __len__(self) -> int:
        return len(self.candidates)

    def __add__(self, other: "CVResults") -> "CVResults":
        return self.among([*self, *other])

    def among(self, candidates: list[Candidate]) -> "CVResults":
        return CVResults(candidates, self.held_out, self.scoring)

    def where(self, *, has_k: bool | None = None, **values: object) -> "CVResults":
        """The rows whose fields have these values."""
        kept = [each for each in self if has_k in (None, each.k is not None)]
        for name, value in values.items():
            kept = [each for each in kept if getattr(each, name) == value]
        return self.among(kept)

    def column(self, name: str) -> Cells:
        return np.array([getattr(each, name) for each in self])

    def split_by(self, name: str) -> dict[Any, "CVResults"]:
        """A table for each value of a field, or of a parameter that every row has."""
        parts: dict[Any, list[Candidate]] = {}
        for each in self:
            key = each.params[name] if name in each.params else getattr(each, name)
            parts.setdefault(key, []).append(each)
        return {key: self.among(part) for key, part in parts.items()}

    def losses(self, candidate: Candidate) -> Floats:
        """Its loss for each held-out prediction."""
        return self.held_out.losses(candidate.predictions)

    def chooser(
        self, eligible: Bools, slack: Floats | float = 0, factor: float = 1, tiers: Floats | int = 0
    ) -> Chooser:
        """`tiers` ranks the rows by their model, before their k counts."""
        complexity = tiers + np.array([1 - 1 / (1 + (each.k or _BEYOND_ANY_K)) for each in self])
        return Chooser(complexity, eligible, np.zeros(len(self)) + slack, factor)

    def pick(self, chooser: Chooser) -> Candidate:
        mean_losses = self.metric.mean_loss(self.column("score"))
        return self.candidates[int(chooser.pick(mean_losses[None])[0])]

    def top(self) -> Candidate:
        """The best score, then the fewest components, among those that converged if any did."""
        converged = self.column("converged")
        return self.pick(self.chooser(converged | ~converged.any()))

    def best(self) -> Candidate | None:
        """The top one, if it converged."""
        return self.top() if any(each.converged for each in self) else None

    def best_by(self, name: str) -> dict[Any, Candidate]:
        return {key: best for key, part in self.split_by(name).items() if (best := part.best())}

    def varied_params(self, candidate: Candidate) -> Params:
        """The parameters that tell it from the swept candidates of its model."""
        swept = self.where(role="swept", model=candidate.model)
        return telling_params(candidate.params, [each.params for each in swept])
