"""Fits and predicts with the native solver, or with scikit-learn's SVC, which is libsvm."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from pcabench.arrays import Cells, Floats, Ints
from pcabench.messages import InputError
from pcabench.models.base import Fit, Params, Resources, Response, Trial
from pcabench.models.svm.machine import Kernel, Machine, Terms, most_iterations, respond
from pcabench.steps.base import SklearnSpec

try:
    import pcabench.models.svm._native as _native
except ImportError:
    WIDTHS = []
else:
    # The vector widths that this processor can run. The first is the widest, and the one in use.
    WIDTHS = _native.widths()


def resolve_solver(name: str) -> str:
    if name == "auto":
        return "native" if WIDTHS else "sklearn"
    if name == "native" and not WIDTHS:
        raise InputError(
            "The native solver was not built. Install a C++ compiler (GCC or Clang) and Python's "
            "headers, then reinstall pcabench; or use --solver sklearn."
        )
    return name


def solver_description() -> str:
    return f"native ({WIDTHS[0]})" if WIDTHS else "sklearn"


def fit(
    points: Floats, labels: Ints, resources: Resources, params: Params, costs: Sequence[float]
) -> list[Machine]:
    """A machine for each of the `costs`, as its C. `params` are SVC's, with a number for gamma.

    Neither the memory nor the other costs change a machine.
    """
    resources.check_stop()
    kernel, gamma = params["kernel"], params["gamma"]
    if resolve_solver(resources.solver) == "sklearn":
        plain = Kernel(kernel, gamma, np.zeros(points.shape[1]))
        models = (_fit_libsvm(points, labels, {**params, "C": cost}, resources) for cost in costs)
        return [_as_machine(model, plain, np.unique(labels), points) for model in models]
    limits = resources.kernel_bytes, most_iterations(len(points)), resources.check_stop
    problem = kernel, gamma, points, labels, costs, params.get("class_weight") == "balanced"
    centre, classes, fits = _native.fit(WIDTHS[0], *problem, *limits)
    centred = Kernel(kernel, gamma, centre)
    return [Machine(centred, classes, points, Terms(*terms), done) for terms, done in fits]


def predict(machines: Sequence[Machine], test: Floats, resources: Resources) -> list[Cells]:
    """Each machine's response for each row. They must come from one call of ``fit``.

    Without the native solver this runs in numpy, whichever solver is named. So does evidence.
    """
    resources.check_stop()
    first, classes, terms = machines[0], machines[0].classes, [each.terms for each in machines]
    if test.shape[1:] != first.points.shape[1:]:
        raise ValueError(f"the SVM was trained on rows of {first.points.shape[1]} columns")
    if not WIDTHS or resources.solver == "sklearn" or resources.response == "evidence":
        return respond(machines, test, resources)
    asked = test, (wants_margins := resources.response == "margins"), resources.check_stop
    found = _native.predict(WIDTHS[0], first.kernel, first.points, len(classes), terms, *asked)
    found = found if wants_margins else classes[found]
    return list(found.reshape(len(machines), len(test)))


def fit_and_predict(
    trial: Trial, resources: Resources, params: Params, costs: Sequence[float]
) -> list[Fit]:
    """A fit for each value of C. With the solver `sklearn`, SVC itself predicts."""
    points, labels, test = trial
    if resolve_solver(resources.solver) == "sklearn":
        models = (_fit_libsvm(points, labels, {**params, "C": cost}, resources) for cost in costs)
        return [_predict_libsvm(model, labels, test, resources.response) for model in models]
    machines = fit(points, labels, resources, params, costs)
    found = predict(machines, test, resources)
    return [Fit(each, machine.converged) for each, machine in zip(found, machines, strict=True)]


def _fit_libsvm(points: Floats, labels: Ints, params: Params, resources: Resources) -> Any:
    """A fitted SVC. None for a single class, which it refuses, or if the kernel overflows."""
    resources.check_stop()
    if not np.ptp(labels):
        return None
    model = SklearnSpec("sklearn.svm.SVC", params).build()
    model.set_params(
        cache_size=max(1, resources.kernel_bytes >> 20),
        max_iter=most_iterations(len(points)),
        # SVC draws a seed that it does not use here, by default from numpy's global generator.
        random_state=0,
    )
    try:
        with np.errstate(all="ignore"):
            return model.fit(points, labels)
    except ValueError as error:
        if "not finite" not in str(error):
            raise
        return None


def _predict_libsvm(model: Any, labels: Ints, test: Floats, response: Response) -> Fit:
    if model is None:
        return Fit(np.full(len(test), labels.min()), converged=not np.ptp(labels))
    ask = model.decision_function if response == "margins" else model.predict
    return Fit(ask(test), converged=not model.fit_status_)


def _as_machine(model: Any, kernel: Kernel, classes: Ints, points: Floats) -> Machine:
    if model is not None:
        return Machine(kernel, classes, points, _terms(model, len(classes)), not model.fit_status_)
    # Every pair votes for its first class.
    pairs = math.comb(len(classes), 2)
    terms = Terms(np.zeros(pairs + 1, np.int64), np.zeros(0, np.int64), np.zeros(0), np.ones(pairs))
    return Machine(kernel, classes, points, terms, converged=not pairs)


def _terms(model: Any, classes: int) -> Terms:
    # scikit-learn flips the signs of a two-class model.
    sign = -1.0 if classes == 2 else 1.0
    spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(model.n_support_)])]
    members, coefficients = [], []
    for first, second in combinations(range(classes), 2):
        sides = (spans[first], second - 1), (spans[second], first)
        weights = np.concatenate([model.dual_coef_[rival, span] for span, rival in sides])
        rows = np.concatenate([model.support_[span] for span, _ in sides])
        members.append(rows[weights != 0])
        coefficients.append(weights[weights != 0])
    return Terms(
        np.cumsum([0, *map(len, members)]),
        np.concatenate(members).astype(np.int64),
        sign * np.concatenate(coefficients),
        sign * model.intercept_,
    )
