"""A user's own scikit-learn estimator, as a model."""

import hashlib
import pickle
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from pcabench.arrays import Cells, Floats, State
from pcabench.messages import InputError, quoted
from pcabench.models.base import Fit, Grid, Model, Params, Predictor, Resources, Response, Trial
from pcabench.steps.base import SklearnSpec


class Custom(Model):
    """A user's estimator, which is cloned for each fit and never saved."""

    def __init__(self, name: str, estimator: Any, seed: int, class_names: Sequence[str]) -> None:
        self.name = self.words = name
        # It sees the labels, not their codes: settings such as class_weight name them.
        self._labels = _as_given(class_names)
        try:
            self._estimator = clone(estimator)
            kinds = {"classify": is_classifier(estimator), "regress": is_regressor(estimator)}
            [self.task] = [task for task, fits in kinds.items() if fits]
        except (TypeError, AttributeError, ValueError, RuntimeError):
            raise InputError(
                f"model: {quoted(name)} is no scikit-learn classifier or regressor. Give an "
                "instance of one, such as RandomForestClassifier()."
            ) from None
        self.has_probabilities = hasattr(self._estimator, "predict_proba")
        # An estimator without a seed would give other scores in each run.
        unset = (key for key, value in self._estimator.get_params().items() if value is None)
        unseeded = [key for key in unset if key.endswith("random_state")]
        self._estimator.set_params(**dict.fromkeys(unseeded, seed))

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        raise InputError(f"{quoted(self.name)} is your own estimator, which cannot be written out.")

    def estimator(self, params: Params) -> Any:
        return clone(self._estimator)

    def identity(self, params: Params) -> str:
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        try:
            pickled = pickle.dumps((self._estimator, self._labels.tolist()))
            return hashlib.sha256(pickled).hexdigest()
        except (pickle.PicklingError, AttributeError, TypeError):
            raise InputError(
                f"cache: the model {quoted(self.name)} cannot be pickled, so its fits cannot be "
                "recognised again. Leave out cache=."
            ) from None

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        try:
            fitted = self.estimator({}).fit(trial.train, self._named(trial.targets))
            predictions = self.ask(fitted, trial.test, resources.response)
        except ValueError as error:
            raise InputError(
                f"The model {quoted(self.name)} failed on {trial.train.shape[1]} columns: {error} "
                "Change the estimator, or sweep=."
            ) from error
        # libsvm says so itself. Elsewhere `max_iter` may be a plan, as in boosting, and no failure.
        return [Fit(predictions, converged=not getattr(fitted, "fit_status_", 0))]

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        named = state | {"targets": self._named(state["targets"])}
        return super().predictor(named, params, resources)

    def ask(self, fitted: Any, points: Floats, response: Response) -> Cells:
        if response == "labels":
            return self._coded(super().ask(fitted, points, response))
        if not (hasattr(fitted, "decision_function") or hasattr(fitted, "predict_proba")):
            raise InputError("An estimator needs decision_function or predict_proba to rank rows.")
        # It sorts the labels in its own way.
        found, order = super().ask(fitted, points, response), self._coded(fitted.classes_).argsort()
        return found[:, order] if found.ndim == 2 else -found if order[0] else found

    def _named(self, targets: Cells) -> Cells:
        return self._labels[targets] if len(self._labels) else targets

    def _coded(self, predictions: Cells) -> Cells:
        if not len(self._labels):
            return predictions.astype(np.float64)
        codes = {label: code for code, label in enumerate(self._labels.tolist())}
        return np.array([codes[label] for label in predictions.tolist()], np.int64)


def _as_given(class_names: Sequence[str]) -> Cells:
    if set(class_names) == {"False", "True"}:
        return np.array([name == "True" for name in class_names])
    is_whole = all(re.fullmatch(r"-?[0-9]{1,18}", name) for name in class_names)
    return np.array(class_names, str).astype(np.int64 if is_whole else object)
