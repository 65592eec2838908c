"""The native solver gives SVC's answers, on each vector width that this processor can run."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import sklearn.svm
from threadpoolctl import threadpool_limits

from pcabench.models.base import Resources, Trial
from pcabench.models.svm import solvers

pytestmark = [
    pytest.mark.skipif(not solvers.WIDTHS, reason="the native solver is not built"),
    pytest.mark.filterwarnings("ignore:Solver terminated early"),
]

DATA = Path(__file__).parents[3] / "data"


@dataclass(frozen=True)
class Problem:
    points: np.ndarray
    labels: np.ndarray
    test: np.ndarray
    gamma: float
    kernel: str = "rbf"
    costs: tuple[float, ...] = (1.0, 100.0)

    def solve(self, solver):
        params = {"kernel": self.kernel, "gamma": self.gamma}
        settings = Resources(solver, 1 << 26), params, self.costs
        return solvers.fit_and_predict(Trial(self.points, self.labels, self.test), *settings)


def blobs(seed, *, rows=200, tests=300, columns=5, classes=3, apart=1.0, size=1.0, **changes):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(classes, columns)) * apart
    labels = random.permutation(np.arange(rows + tests) % classes)
    points = (centres[labels] + random.normal(size=(len(labels), columns))) * size
    gamma = 1 / (columns * points.var())
    return replace(Problem(points[:rows], labels[:rows], points[rows:], gamma), **changes)


def drawn(seed):
    random = np.random.default_rng(seed)
    problem = blobs(
        seed,
        rows=int(random.integers(20, 250)),
        columns=int(random.choice([1, 2, 3, 7, 20, 39, 40, 90])),
        classes=int(random.integers(2, 8)),
        apart=random.uniform(0.2, 2),
        kernel=("rbf", "linear", "rbf", "poly")[seed % 4],
    )
    most = 4 if problem.kernel == "rbf" else 1
    return replace(problem, costs=tuple(10 ** random.uniform(-2, most, size=2)))


def contradictory_duplicates():
    problem = blobs(1, rows=120, costs=(0.01, 1.0, 10_000.0))
    return replace(
        problem,
        points=np.vstack([problem.points, problem.points[:40]]),
        labels=np.concatenate([problem.labels, (problem.labels[:40] + 1) % 3]),
    )


def class_of_one_row():
    problem = blobs(2)
    problem.labels[7] = 11
    return problem


def even_classes(gamma):
    """With a huge gamma, their intercepts are as tiny as their margins."""
    problem = blobs(3, rows=300, apart=2, gamma=gamma, costs=(0.1, 1, 10))
    rows = np.concatenate([np.flatnonzero(problem.labels == each)[:60] for each in range(3)])
    return replace(problem, points=problem.points[rows], labels=problem.labels[rows])


def one_far_outlier():
    problem = blobs(3, gamma=0.2)
    problem.points[0] = 1e9
    return problem


def digits(k):
    train, test = (np.loadtxt(DATA / f"optdigits.{end}", delimiter=",") for end in ("tra", "tes"))
    mean = train[:, :-1].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(train[:, :-1].T))
    whiten = axes[:, -k:] / np.sqrt(variances[-k:])
    points, held_out = ((each[:, :-1] - mean) @ whiten for each in (train, test))
    return Problem(points, train[:, -1].astype(int), held_out, gamma=1 / k)


SIZES = (1e-12, 1e-6, 1e3, 1e9)
PROBLEMS = {
    **{f"drawn {seed}": partial(drawn, seed) for seed in range(32)},
    "every C": partial(blobs, 4, costs=(0.01, 0.1, 1, 10, 100, 1000, 10_000)),
    "k = 1": partial(blobs, 5, columns=1, apart=2, costs=(0.01, 1, 100)),
    **{f"gamma {g}": partial(blobs, 6, gamma=g) for g in (1e-12, 1e-4, 30, 1e4, 1e12)},
    **{f"gamma {g}, even classes": partial(even_classes, g) for g in (3, 10, 100, 1000)},
    **{f"size {size}": partial(blobs, 7, size=size) for size in SIZES},
    **{f"size {size}, gamma auto": partial(blobs, 8, size=size, gamma=0.2) for size in SIZES},
    **{f"size {size}, poly": partial(blobs, 9, size=size, kernel="poly") for size in SIZES},
    "size 1e-12, linear": partial(blobs, 10, size=1e-12, kernel="linear"),
    "contradictory duplicates": contradictory_duplicates,
    "a class of one row": class_of_one_row,
    "one far outlier": one_far_outlier,
    "500 classes": partial(blobs, 11, rows=1200, tests=100, classes=500, apart=5, costs=(10,)),
    "20,000 columns": partial(blobs, 12, rows=48, tests=60, columns=20_000, apart=0.05, costs=(1,)),
    "digits": partial(digits, 5),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_width_predicts_as_svc_does(name, monkeypatch):
    problem = PROBLEMS[name]()
    # SVC would start BLAS threads for each dot product of wide rows.
    with threadpool_limits(1):
        expected = problem.solve("sklearn")
    for width in solvers.WIDTHS.copy():
        monkeypatch.setattr(solvers, "WIDTHS", [width])
        for ours, theirs in zip(problem.solve("native"), expected, strict=True):
            assert ours.converged, width
            assert np.count_nonzero(ours.predictions != theirs.predictions) <= 2, width


def test_where_svc_reaches_the_cap_every_width_gives_its_uncapped_answer(monkeypatch):
    problem = blobs(5, columns=1, apart=2, costs=(10_000,))
    assert not problem.solve("sklearn")[0].converged
    uncapped = sklearn.svm.SVC(C=10_000, gamma=problem.gamma).fit(problem.points, problem.labels)
    for width in solvers.WIDTHS.copy():
        monkeypatch.setattr(solvers, "WIDTHS", [width])
        [ours] = problem.solve("native")
        assert ours.converged, width
        assert np.count_nonzero(ours.predictions != uncapped.predict(problem.test)) <= 2, width
