import fcntl
import gc
import json
import os
from contextlib import contextmanager
from functools import partialmethod
from pkgutil import resolve_name

# The tests run in parallel, and idle BLAS threads would spin on their cores. numpy reads this once.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Else each of the dozens of processes that the tests start would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import pytest
from hypothesis import settings
from support import IRIS, cli_json

from pcabench.models.forest import Forest

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

FEW_DRAWS = {
    "pcabench.explain.associations.SHUFFLES": 199,
    "pcabench.explain.firmness._DRAWS": 10,
    "pcabench.explain.importance._MOST_SHUFFLES": 1,
    "pcabench.pca.parallel.FULL_DRAWS": 20,
    "pcabench.search.correction.DRAWS": 100,
}
ALL_DRAWS = {name: resolve_name(name) for name in FEW_DRAWS}


@contextmanager
def drawing(counts):
    with pytest.MonkeyPatch.context() as patch:
        for name, count in counts.items():
            patch.setattr(name, count)
        yield


@pytest.fixture(scope="session", autouse=True)
def few_draws():
    """Resamples and shuffles are much of a small run, and most tests are not about them."""
    with drawing(FEW_DRAWS):
        yield


@pytest.fixture
def all_draws():
    """For the tests of what the draws find, and those that compare with another process."""
    with drawing(ALL_DRAWS):
        yield


@pytest.fixture(scope="session", autouse=True)
def one_thread_unless_asked():
    """The test workers fill the cores already. Tests of threads give --jobs, or start a process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pcabench.search.execution.available_cores", lambda: 1)
        yield


@pytest.fixture
def saved(tmp_path):
    """Writes text, bytes or a DataFrame to a file, and returns its path."""

    def save(content, name="table.csv"):
        if not isinstance(content, str | bytes):
            content = content.to_csv(index=False)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def iris_csv(saved):
    return saved(IRIS.to_csv(index=False), "iris.csv")


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes seconds, and most tests are about the other files."""
    monkeypatch.setattr("pcabench.store.save.draw_figures", lambda *_: [])


@pytest.fixture
def no_report(no_figures, monkeypatch):
    """For the tests that save only to get a model, a script or an experiment file."""
    monkeypatch.setattr("pcabench.store.save.report_html", lambda *_: "")


@pytest.fixture
def same_process(monkeypatch):
    """Reads a sound binary file without the process that guards against a crash."""
    for name in ("binary", "frames", "single_cell"):
        monkeypatch.setattr(f"pcabench.tables.{name}.isolated", lambda read, *given: read(*given))


@pytest.fixture(scope="module")
def few_trees():
    """For the tests that meet a forest, but are not about its answers."""
    spec = Forest.sklearn_spec
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Forest, "sklearn_spec", lambda own, x: spec(own, {**x, "n_estimators": 10}))
        yield


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """One for all the worker processes of a test run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session")
def digits_folder(common_folder):
    return common_folder / "digits"


@pytest.fixture(scope="session")
def fit_cache(common_folder):
    """Lets the tests of the digits share their fits."""
    return common_folder / "cache"


@pytest.fixture(scope="session")
def digits(common_folder, digits_folder, fit_cache):
    """`pcabench digits` with its figures is the slowest run, so it happens once."""
    with (common_folder / "digits.json").open("a+") as printed:
        fcntl.flock(printed, fcntl.LOCK_EX)
        printed.seek(0)
        if text := printed.read():
            return json.loads(text)
        from matplotlib.figure import Figure

        with drawing(ALL_DRAWS), pytest.MonkeyPatch.context() as patch:
            # Most of the time would go to the pixels of the PNG files.
            patch.setattr(Figure, "savefig", partialmethod(Figure.savefig, dpi=50))
            result = cli_json("digits", "--out", digits_folder, "--cache", fit_cache, "--jobs", 2)
        json.dump(result, printed)
        return result


def pytest_collection():
    # Imports create no garbage, yet collecting during them takes seconds.
    gc.disable()


def pytest_collection_finish():
    # The imported libraries hold a million objects, which every full collection would visit.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
