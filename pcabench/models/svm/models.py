"""The support vector models: a classifier, and a regression on a standardised target."""

from itertools import combinations

import numpy as np

from pcabench.arrays import Cells, Floats, State
from pcabench.models.base import Fit, Grid, LinearTerms, Model, Params, Predictor, Resources, Trial
from pcabench.models.svm import solvers
from pcabench.models.svm.machine import Machine, most_iterations
from pcabench.steps.base import SklearnSpec

_CELLS_PER_BLOCK = 1_000_000


def _with_gamma(params: Params, points: Floats) -> Params:
    """The parameters, with the number that their gamma stands for on these points."""
    gamma, width = params["gamma"], points.shape[1]
    if gamma == "scale":
        variance = float(np.ascontiguousarray(points).var())
        gamma = 1 / (width * variance) if variance else 1.0
    return {**params, "gamma": 1 / width if gamma == "auto" else float(gamma)}


class Svc(Model):
    """Support vector classification, one class against one."""

    name = "svc"
    words = "SVC"
    kind = "a support vector machine"
    task = "classify"
    options = ("kernel", "C", "gamma", "class_weight")
    has_probabilities = False

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec("sklearn.svm.SVC", params)

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        # One kernel serves every value of C.
        by_kernel: dict[tuple[str, str | float], dict[int, float]] = {}
        for at, params in enumerate(grid):
            by_kernel.setdefault((params["kernel"], params["gamma"]), {})[at] = params["C"]
        fits: dict[int, Fit] = {}
        for costs in by_kernel.values():
            shared = _with_gamma(grid[min(costs)], trial.train)
            found = solvers.fit_and_predict(trial, resources, shared, [*costs.values()])
            fits.update(zip(costs, found, strict=True))
        return [fits[at] for at in range(len(grid))]

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        params = _with_gamma(params, points)
        [machine] = solvers.fit(points, targets, resources, params, [params["C"]])
        return machine.arrays()

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        machine = Machine.from_arrays(state)
        return lambda points: solvers.predict([machine], points, resources)[0]

    def linear_terms(self, state: State, params: Params) -> LinearTerms | None:
        if params["kernel"] != "linear":
            return None
        machine = Machine.from_arrays(state)
        (starts, members, coefficients, intercepts), centre = machine.terms, machine.kernel.centre
        parts = np.split(coefficients[:, None] * (machine.points[members] - centre), starts[1:-1])
        weights = np.column_stack([part.sum(axis=0) for part in parts])
        pairs = list(combinations(machine.classes.tolist(), 2))
        return LinearTerms(weights, intercepts - centre @ weights, pairs)


class Svr(Model):
    """Support vector regression, fitted by scikit-learn and kept as plain arrays."""

    name = "svr"
    words = "SVR"
    kind = "a support vector machine"
    task = "regress"
    options = ("kernel", "C", "gamma")

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        arguments = {
            "regressor": SklearnSpec("sklearn.svm.SVR", params),
            "transformer": SklearnSpec("sklearn.preprocessing.StandardScaler"),
        }
        return SklearnSpec("sklearn.compose.TransformedTargetRegressor", arguments)

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        params, spread = _with_gamma(params, points), targets.std() or 1.0
        # A shift changes only the poly kernel, and centring keeps the others accurate.
        centre = np.zeros(points.shape[1]) if params["kernel"] == "poly" else points.mean(axis=0)
        arguments = {**params, "max_iter": most_iterations(len(points))}
        machine = SklearnSpec("sklearn.svm.SVR", arguments).build()
        state = {"centre": centre, "gamma": np.array(params["gamma"])}
        try:
            machine.fit(points - centre, (targets - targets.mean()) / spread)
        except ValueError:  # The kernel overflowed.
            nothing = {"supports": points[:0], "weights": np.empty(0), "intercept": targets.mean()}
            return state | nothing | {"converged": np.array(False)}
        return state | {
            "supports": machine.support_vectors_,
            "weights": spread * machine.dual_coef_[0],
            "intercept": spread * machine.intercept_[0] + targets.mean(),
            "converged": np.array(machine.fit_status_ == 0),
        }

    def linear_terms(self, state: State, params: Params) -> LinearTerms | None:
        weights = (state["weights"] @ state["supports"])[:, None]
        terms = LinearTerms(weights, state["intercept"] - state["centre"] @ weights)
        return terms if params["kernel"] == "linear" else None

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        supports, gamma = state["supports"], state["gamma"]

        def kernel(points: Floats) -> Floats:
            products: Floats = points @ supports.T
            if params["kernel"] == "rbf":
                lengths = np.vecdot(points, points)[:, None] + np.vecdot(supports, supports)
                return np.asarray(np.exp(-gamma * (lengths - 2 * products).clip(0)))
            return (gamma * products) ** 3 if params["kernel"] == "poly" else products

        def predict(points: Floats) -> Floats:
            # Even blocks, unlike those of `row_blocks`: a saved model's last digits depend on them.
            count = 1 + len(points) * len(supports) // _CELLS_PER_BLOCK
            blocks = np.array_split(points - state["centre"], count)
            sums = np.concatenate([kernel(block) @ state["weights"] for block in blocks])
            return np.asarray(sums + state["intercept"])

        return predict
