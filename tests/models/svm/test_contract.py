"""What callers rely on: repeatable machines, plain arrays, limits and stopping."""

import io
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from pcabench.messages import InputError
from pcabench.models.base import Resources, Stopped, Trial
from pcabench.models.svm import solvers
from pcabench.models.svm.machine import Machine

# A study silences this, and reports the cap itself.
pytestmark = pytest.mark.filterwarnings("ignore:Solver terminated early")
needs_native = pytest.mark.skipif(not solvers.WIDTHS, reason="the native solver is not built")
KERNELS = ("rbf", "linear", "poly")


@pytest.fixture(params=solvers.WIDTHS)
def width(request, monkeypatch):
    monkeypatch.setattr(solvers, "WIDTHS", [request.param])


@pytest.fixture(params=["sklearn", pytest.param("native", marks=needs_native)])
def solver(request):
    return request.param


def sample(rows=150, columns=6, classes=(9, 2, 5), apart=1.0):
    random = np.random.default_rng(0)
    codes = random.integers(len(classes), size=2 * rows)
    centres = random.normal(size=(len(classes), columns)) * apart
    points = centres[codes] + random.normal(size=(2 * rows, columns))
    return points[:rows], np.array(classes)[codes[:rows]], points[rows:]


def options(solver="native", memory=1 << 26, stop=b"", costs=(1.0,), **changes):
    params = {"kernel": "rbf", "gamma": 0.1} | changes
    return {"resources": Resources(solver, memory, stop), "params": params, "costs": costs}


def predict(machines, rows, solver, stop=b""):
    return solvers.predict(machines, rows, Resources(solver, 0, stop))


def assert_same(one, other):
    np.testing.assert_equal(one.arrays(), other.arrays())


def run_python(code):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout.strip()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("columns", "classes"), [(2, (0, 1)), (6, (9, 2, 5)), (45, (0, 1, 2))])
def test_neither_memory_nor_other_costs_change_a_machine(width, kernel, columns, classes):
    points, labels, _ = sample(400, columns, classes, apart=0.4)
    cost, shape = 100 if kernel == "rbf" else 1, {"kernel": kernel, "gamma": 1 / columns}
    (alone,) = solvers.fit(points, labels, **options(costs=[cost], **shape))
    for memory in (0, 100_000, 1 << 40):
        _, shared = solvers.fit(
            points, labels, **options(costs=[0.1, cost], memory=memory, **shape)
        )
        assert_same(shared, alone)


@pytest.mark.parametrize("costs", [(1, 500, 1e3, 1e4), (1e4, 1e3, 500, 1), (1e3, 500, 0.1, 500)])
def test_a_run_serves_another_cost_only_where_neither_binds(width, costs):
    points, labels, _ = sample(apart=2)
    machines = solvers.fit(points, labels, **options(costs=costs))
    assert np.abs(machines[1].terms.coefficients).max() < 500
    for cost, shared in zip(costs, machines, strict=True):
        assert_same(shared, *solvers.fit(points, labels, **options(costs=[cost])))


def test_memory_layout_does_not_change_a_machine(width):
    points, labels, _ = sample()
    (expected,) = solvers.fit(points[:, :4].copy(), labels, **options())
    for layout in (points, np.asfortranarray(points), points[::-1].copy()[::-1]):
        assert_same(solvers.fit(layout[:, :4], labels, **options())[0], expected)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("classes", [(4, 1), (9, 2, 5, 0)])
def test_every_way_to_predict_agrees(solver, kernel, classes):
    points, labels, test = sample(classes=classes)
    settings = options(kernel=kernel, costs=[0.1, 10], solver=solver)
    expected = [
        each.predictions
        for each in solvers.fit_and_predict(Trial(points, labels, test), **settings)
    ]
    machines = solvers.fit(points, labels, **settings)
    assert set(expected[1]) == set(classes)
    for predictor in ("auto", "sklearn"):
        np.testing.assert_array_equal(predict(machines, test, predictor), expected)


def test_a_row_on_the_boundary_is_predicted_alike_in_any_company(solver):
    points, labels, test = sample()
    machines = solvers.fit(points, labels, **options(costs=[1, 100], solver=solver))

    def last(rows):
        return predict(machines, rows, solver)[1]

    inside, outside = test[last(test) == 9][:20], test[last(test) != 9][:20]
    for _ in range(60):
        middle = (inside + outside) / 2
        within = (last(middle) == 9)[:, None]
        inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
    for row in inside:
        assert predict(machines[1:], row[None], solver)[0] == 9
    for row in outside:
        assert predict(machines[1:], row[None], solver)[0] != 9


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_huge_offset_changes_nothing(width, kernel):
    points, labels, test = sample()
    near = solvers.fit_and_predict(Trial(points, labels, test), **options(kernel=kernel))
    far = solvers.fit_and_predict(Trial(points + 1e9, labels, test + 1e9), **options(kernel=kernel))
    np.testing.assert_equal(far[0]._asdict(), near[0]._asdict())


@pytest.mark.parametrize(("kernel", "size"), [("linear", 1e9), ("linear", 1e30), ("poly", 1e60)])
def test_the_cap_and_overflow_are_reported_quietly(solver, kernel, size):
    points, labels, test = sample(rows=40, columns=2, classes=(3, 8), apart=0.1)
    settings = options(kernel=kernel, solver=solver)
    [fit] = solvers.fit_and_predict(Trial(points * size, labels, test * size), **settings)
    (machine,) = solvers.fit(points * size, labels, **settings)
    assert not fit.converged
    assert not Machine.from_arrays(machine.arrays()).converged
    assert set(fit.predictions) <= {3, 8}
    assert set(predict([machine], test * size, "sklearn")[0]) <= {3, 8}


def test_one_class_is_always_predicted(solver):
    points, labels, test = sample(classes=(7,))
    [fit] = solvers.fit_and_predict(Trial(points, labels, test), **options(solver=solver))
    machines = solvers.fit(points, labels, **options(solver=solver))
    assert fit.converged
    assert set(fit.predictions) == set(predict(machines, test, solver)[0]) == {7}


def test_no_rows_give_no_predictions(solver):
    points, labels, test = sample()
    machines = solvers.fit(points, labels, **options(solver=solver))
    assert predict(machines, test[:0], solver)[0].shape == (0,)
    with pytest.raises(ValueError, match="6 columns"):
        predict(machines, test[:, :5], solver)


@pytest.fixture
def machine():
    points, labels, _ = sample()
    return solvers.fit(points, labels, **options(solver="auto"))[0]


def test_a_machine_survives_a_file_without_pickle(machine):
    file = io.BytesIO()
    np.savez(file, **machine.arrays())
    file.seek(0)
    loaded = Machine.from_arrays(dict(np.load(file, allow_pickle=False)))
    np.testing.assert_equal(
        loaded.points[loaded.terms.members], machine.points[machine.terms.members]
    )
    test = sample()[2]
    np.testing.assert_equal(predict([loaded], test, "auto"), predict([machine], test, "auto"))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("kernel", lambda _: np.array("sigmoid")),
        ("gamma", lambda gamma: -gamma),
        ("gamma", lambda gamma: gamma[None]),
        ("centre", lambda centre: centre[1:]),
        ("classes", lambda classes: classes[::-1]),
        ("support_vectors", lambda vectors: vectors * np.nan),
        ("support_rows", lambda rows: rows * 0),
        ("starts", lambda starts: starts[:0]),
        ("starts", lambda starts: starts[[0, 2, 1, 3]]),
        ("members", lambda members: members + 1),
        ("members", lambda members: members - 1),
        ("members", lambda members: members * 1.0),
        ("coefficients", lambda values: values[1:]),
        ("intercepts", lambda values: values[1:]),
    ],
)
def test_damaged_arrays_are_refused(machine, name, damage):
    arrays = machine.arrays()
    with pytest.raises(ValueError, match=name):
        Machine.from_arrays(arrays | {name: damage(arrays[name])})
    del arrays[name]
    with pytest.raises(ValueError, match=f"no '{name}'"):
        Machine.from_arrays(arrays)


@needs_native
def test_the_native_module_checks_terms_itself(machine):
    terms = machine.terms._replace(starts=machine.terms.starts + 1)
    with pytest.raises(ValueError, match="terms must match"):
        predict([replace(machine, terms=terms)], sample()[2], "native")


def test_a_raised_flag_stops_the_work_before_it_starts(solver, machine):
    points, labels, test = sample()
    stop = b"now"
    with pytest.raises(Stopped):
        solvers.fit(points, labels, **options(solver=solver, stop=stop))
    with pytest.raises(Stopped):
        predict([machine], test, solver, stop=stop)


def long_fit(stop):
    points, labels, _ = sample(rows=20_000, apart=0)
    solvers.fit(points, labels, **options(costs=[1e6], stop=stop))


def long_prediction(stop):
    points, labels, test = sample(rows=1000, apart=0)
    machines = solvers.fit(points, labels, **options())
    rows = np.broadcast_to(test[0], (200_000, 6))
    predict(machines * 50, rows, "native", stop=stop)


@needs_native
@pytest.mark.parametrize("work", [long_fit, long_prediction])
def test_another_thread_can_stop_the_work(work):
    stop = bytearray()
    threading.Timer(0.2, stop.append, [1]).start()
    with pytest.raises(Stopped):
        work(stop)


@needs_native
def test_ctrl_c_stops_a_fit():
    code = f"""
import os, signal, threading, numpy as np
from pcabench.models.svm import solvers
from pcabench.models.base import Resources
points = np.random.default_rng(0).normal(size=(20_000, 6))
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, [os.getpid(), {signal.SIGINT:d}]).start()
try:
    solvers.fit(points, np.arange(20_000) % 3, **{options(costs=[1e6] * 100)})
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_python(code) == "stopped"


@needs_native
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of memory")
def test_a_fit_keeps_to_its_memory():
    # Unbounded, the kernel rows of this fit take over 100 MB.
    code = f"""
import pathlib, numpy as np
from pcabench.models.svm import solvers
from pcabench.models.base import Resources
def peak():
    return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
points = np.random.default_rng(0).normal(size=(9000, 6))
before = peak()
solvers.fit(points, np.arange(9000) % 3, **{options(costs=[0.01], memory=8 << 20)})
print(peak() - before)
"""
    assert int(run_python(code)) < 20 * 1024


def test_importing_is_light():
    code = "import sys, pcabench.models.svm; print(*sys.modules)"
    assert not {"sklearn", "scipy", "pandas"} & set(run_python(code).split())


@needs_native
def test_the_widest_native_build_is_the_default():
    assert solvers.resolve_solver("auto") == "native"
    assert solvers.resolve_solver("sklearn") == "sklearn"
    assert solvers.solver_description() == f"native ({solvers.WIDTHS[0]})"


def test_without_the_native_solver_sklearn_stands_in(machine, monkeypatch):
    test = sample()[2]
    expected = predict([machine], test, "auto")
    monkeypatch.setattr(solvers, "WIDTHS", [])
    assert solvers.resolve_solver("auto") == solvers.solver_description() == "sklearn"
    np.testing.assert_array_equal(predict([machine], test, "native"), expected)
    with pytest.raises(InputError, match=r"Install a C\+\+ compiler"):
        solvers.resolve_solver("native")
