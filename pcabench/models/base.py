"""What every model offers. A name, words and its scikit-learn equivalent are enough."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, State
from pcabench.pca.decomposition import Decomposition
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import DEFAULT_C
from pcabench.steps.base import SklearnSpec

Params = Mapping[str, Any]
Grid = Sequence[Params]
Predictor = Callable[[Floats], Cells]
Response = Literal["labels", "margins", "probabilities", "evidence"]
"""A margin is above 0 for the second of two classes. The last two have a column for each trained
class: a model without probabilities gives evidence, which is calibrated into them.
"""


class Trial(NamedTuple):
    """What one fit gets: the training points, their targets, and the points to predict."""

    train: Floats
    targets: Cells
    test: Floats

    def first(self, k: int | None) -> "Trial":
        # Copies, so that neither the rounding nor an estimator's edits depend on the other ks.
        return Trial(self.train[:, :k].copy(), self.targets, self.test[:, :k].copy())


class Fit(NamedTuple):
    """One fit's predictions for the test points."""

    predictions: Cells
    converged: bool = True


class LinearTerms(NamedTuple):
    """A linear model's terms: each column of `weights`, with its intercept, gives a value."""

    weights: Floats
    intercepts: Floats
    classes: Sequence[tuple[int, ...]] = ()
    """For each value, the class that it speaks for, and perhaps the one that it speaks against."""


class Stopped(Exception):
    """Another thread has ended the run."""


@dataclass(frozen=True)
class Resources:
    """The SVM solver and the memory that a fit may use, and what it is to predict."""

    solver: str
    kernel_bytes: int
    stop: bytearray = field(default_factory=bytearray)
    """Anything in it ends the fits that are running. Unlike an Event, it can go to a cluster."""
    response: Response = "labels"

    def check_stop(self) -> None:
        if self.stop:
            raise Stopped


@contextmanager
def known_warnings_silenced() -> Iterator[None]:
    """Hide the warnings that a result words itself. Filters are global, so not in a thread."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Solver terminated early|The least populated|The number of unique classes"
        )
        yield


class Model(ABC):
    """A kind of classifier or regressor, without its parameters."""

    name: str
    words: str
    kind: str = ""
    """Where `words` is an abbreviation: what it is, for a reader who does not know it."""
    task: str
    options: tuple[str, ...] = ()
    """The settings that it takes. Every combination of their values, if they are set, is tried."""
    complexity = 1
    """0 for a linear model. Within the tolerance, a search for the model takes the lowest."""
    wants_pca = True
    """False where it does best on the columns themselves, and whatever their units."""
    has_probabilities = True
    is_slow = True
    """Whether --max-train-rows applies."""
    minds_whitening = True
    shares_ks = False
    """Whether `predict_path` saves work by taking all values of k at once."""
    shares_costs = True
    """False where each further value of C takes as long as the first."""
    is_least_squares = False
    """Then all components fit as the columns do, and `predict_path` needs them uncorrelated."""
    finds_components = False
    """Whether it takes the scaled columns, and k counts components of its own."""

    @property
    def weighs_classes(self) -> bool:
        return "class_weight" in self.options

    @property
    def required_options(self) -> set[str]:
        """Those that always have a value."""
        return {*self.options} - {"class_weight"}

    @property
    def needs_dense(self) -> bool:
        """Whether it is meant for the columns themselves, which a sparse table does not give."""
        return self.finds_components or not self.wants_pca

    def grid(self, settings: Experiment) -> list[Params]:
        values = {name: getattr(settings, name) for name in self.options}
        given = {name: each for name, each in values.items() if each not in (None, ())}
        lists = [each if isinstance(each, tuple) else (each,) for each in given.values()]
        return [dict(zip(given, each, strict=True)) for each in product(*lists)]

    def within(self, params: Params, shape: tuple[int, int], cells: float) -> Params:
        """Parameters for a table of this shape, which cost no more than so many `cells` would."""
        return params

    def least_rows(self, params: Params) -> int:
        return 2

    @abstractmethod
    def sklearn_spec(self, params: Params) -> SklearnSpec: ...

    def estimator(self, params: Params) -> Any:
        return self.sklearn_spec(params).build()

    def identity(self, params: Params) -> str:
        """What decides its predictions, for the cache's key."""
        return repr(self.sklearn_spec(params))

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        """For each k and then each of `grid`, a fit on the first k columns."""
        return [self.predict_grid(trial.first(k), grid, resources) for k in ks]

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        train, targets, test = trial
        states = [self.fit(train, targets, params, resources) for params in grid]
        return [
            Fit(self.predictor(state, params, resources)(test), bool(state.get("converged", True)))
            for state, params in zip(states, grid, strict=True)
        ]

    def ask(self, fitted: Any, points: Floats, response: Response) -> Cells:
        """What a fitted scikit-learn estimator says of the points."""
        if response == "labels":
            return np.ravel(fitted.predict(points))
        if response == "evidence":
            values = np.asarray(fitted.decision_function(points), np.float64)
            return values if values.ndim == 2 else np.c_[-values, values]
        if response == "margins" and hasattr(fitted, "decision_function"):
            return np.ravel(fitted.decision_function(points)).astype(np.float64)
        chances = np.asarray(fitted.predict_proba(points), np.float64)
        return chances[:, 1] - 0.5 if response == "margins" else chances

    def decomposition(self, scaled: Floats, targets: Cells, k: int) -> Decomposition:
        """Its own first k components, if it `finds_components`. `fit` then gets their scores."""
        raise NotImplementedError

    def linear_terms(self, state: State, params: Params) -> LinearTerms | None:
        """What `fit` found, if it is linear in the points."""
        return None

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        """What a saved model holds. The training points will do for any estimator."""
        return {"points": points, "targets": targets}

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        estimator = self.estimator(params).fit(state["points"], state["targets"])
        return lambda points: self.ask(estimator, points, resources.response)


def responded(evidence: Floats, classes: Ints, response: Response) -> Cells:
    """The response, from a column for each class. For probabilities, those must be log odds."""
    if response == "labels":
        return np.asarray(classes[evidence.argmax(axis=1)])
    if response == "margins":
        return evidence[:, 1] - evidence[:, 0]
    if response == "evidence":
        return evidence
    from scipy.special import softmax  # Only probabilities need it.

    return np.asarray(softmax(evidence, axis=1))


class LinearRule(Model):
    """A model whose state is a `centre`, `weights`, `intercepts` and any `classes`."""

    complexity = 0
    is_slow = False

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        def predict(points: Floats) -> Cells:
            values: Floats = (points - state["centre"]) @ state["weights"] + state["intercepts"]
            if self.task == "classify":
                return responded(values, state["classes"], resources.response)
            return values

        return predict

    def linear_terms(self, state: State, params: Params) -> LinearTerms:
        weights = state["weights"].reshape(len(state["centre"]), -1)
        intercepts, classes = state["intercepts"] - state["centre"] @ weights, state.get("classes")
        if classes is None:
            return LinearTerms(weights, intercepts)
        if len(classes) == 2:
            return LinearTerms(np.diff(weights), np.diff(intercepts), [(classes[1], classes[0])])
        return LinearTerms(weights, intercepts, [(each,) for each in classes])


def telling_params(params: Params, swept: Grid) -> Params:
    """The parameters that differ among the swept ones, or with none, from the defaults."""
    swept = swept or [{"C": DEFAULT_C}]
    return {
        name: value
        for name, value in params.items()
        # A gamma of "scale" is what every fit without PCA or whitening gets.
        if len({each.get(name, value) for each in swept} | {value} - {"scale"}) > 1
    }
