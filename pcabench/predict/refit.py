"""The choice, fitted again: on all training rows, and on those of a few splits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, Matrix, rows_of
from pcabench.models.base import Model, Resources, Response, known_warnings_silenced
from pcabench.models.svm.solvers import resolve_solver
from pcabench.pca.basis import Basis, fit_recipe
from pcabench.predict.components import ChosenBasis
from pcabench.predict.model import FittedEstimator, model_inputs
from pcabench.schema.dataset import Dataset
from pcabench.search.resampling import Resampling, Split, sample_rows
from pcabench.search.selection import Selection
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import DEFAULT_FOLDS, LEAVE_ONE_OUT
from pcabench.steps.recipe import FittedRecipe

ENOUGH_HELD_OUT_ROWS = 1000


class Refit(NamedTuple):
    """The choice, as it would be without the rows that one split holds out."""

    basis: Basis | FittedRecipe
    estimator: FittedEstimator

    def respond(self, features: Matrix, response: Response) -> Cells:
        points = model_inputs(self.basis, self.estimator.whiten, features)
        return self.estimator.respond(points, response)


@dataclass(frozen=True)
class Refitter:
    """Fits the chosen candidate on any rows."""

    components: ChosenBasis
    resampling: Resampling
    model: Model
    selection: Selection
    settings: Experiment

    @property
    def dataset(self) -> Dataset:
        return self.components.dataset

    @cached_property
    def whole(self) -> Basis:
        """The chosen components, of all training rows."""
        return self.components.whole.first(self.components.k)

    @cached_property
    def estimator(self) -> FittedEstimator:
        """The model to keep. One that has no probabilities gets them by calibration."""
        found = self._fit(self.whole, np.arange(self.dataset.train_rows)).estimator
        if self.model.task == "regress" or self.model.has_probabilities:
            return found
        return replace(found, temperature=self._temperature())

    @cached_property
    def splits(self) -> list[Split]:
        """As many of the study's splits as hold out enough rows. In time, the latest."""
        seed, splits = self.settings.seed, self.resampling.splits[:DEFAULT_FOLDS]
        if self.resampling.folds == LEAVE_ONE_OUT:
            splits = self.resampling.unit_splits(self.dataset.train_rows, seed, fewest=2)
        most, labels, found = ENOUGH_HELD_OUT_ROWS, self.dataset.labels, list[Split]()
        for train, test in reversed(splits):
            can_learn = labels is None or np.ptp(labels[train])
            if can_learn and sum(len(each.test) for each in found) < most:
                found.append(Split(train, sample_rows(test, labels, most, seed)))
        return found

    @cached_property
    def held_out(self) -> list[Refit]:
        """A fit for each of `splits`."""
        return [self._fit(self._basis(split.train), split.train) for split in self.splits]

    def _basis(self, rows: Ints) -> Basis | FittedRecipe:
        if len(rows) == self.dataset.train_rows:
            return self.whole
        if k := self.selection.chosen.k:
            return self.components.fit(rows).first(k)
        return fit_recipe(self.whole.recipe.recipe, self.dataset, rows)[0]

    def _fit(self, basis: Basis | FittedRecipe, rows: Ints) -> Refit:
        dataset, settings, chosen = self.dataset, self.settings, self.selection.chosen
        assert dataset.targets is not None
        basis = basis.recipe if isinstance(basis, Basis) and not chosen.k else basis
        if self.model.is_slow:
            rows = sample_rows(rows, dataset.labels, settings.max_train_rows, settings.seed)
        points = model_inputs(basis, chosen.whiten, rows_of(dataset.features, rows))
        resources = Resources(resolve_solver(settings.solver), settings.kernel_memory << 20)
        with known_warnings_silenced():
            state = self.model.fit(points, dataset.targets[rows], chosen.params, resources)
        fitted = self.model, chosen.params, chosen.whiten, state, self.selection.metric
        return Refit(basis, FittedEstimator(*fitted, uses_pca=bool(chosen.k)))

    def _temperature(self) -> float:
        """The divisor of the evidence that best predicts held-out classes (Guo et al. 2017)."""
        from scipy.optimize import minimize_scalar  # Slow to import.
        from scipy.special import log_softmax

        assert self.dataset.labels is not None
        parts: list[tuple[Floats, Floats]] = []
        for (_, test), refit in zip(self.splits, self.held_out, strict=True):
            is_own = self.dataset.labels[test, None] == refit.estimator.classes
            evidence = refit.respond(self.dataset.features[test], "evidence")
            parts.append((evidence[is_own.any(axis=1)], is_own[is_own.any(axis=1)]))
        # As in Platt's scaling, one unseen mistake keeps a perfect record from giving certainty.
        doubt = 1 / (2 + sum(len(evidence) for evidence, _ in parts))

        def loss(power: float) -> float:
            logs = ((log_softmax(each / np.exp(power), axis=1), own) for each, own in parts)
            return -sum((1 - doubt) * x[own].sum() + doubt * x.mean(1).sum() for x, own in logs)

        return float(np.exp(minimize_scalar(loss, bounds=(-12, 12), method="bounded").x))
