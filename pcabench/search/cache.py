"""Finished fits on disk: one small file each, with a checksum that gives a damaged one away."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from pcabench.arrays import Cells, buffers
from pcabench.messages import InputError, Observer
from pcabench.models.base import Fit
from pcabench.models.svm.solvers import solver_description
from pcabench.search.results import Candidate
from pcabench.search.tasks import Workload, versions

_DIGEST_BYTES = 32


def prepare_cache_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"--cache: cannot write to {folder}: {error.strerror}. Choose another folder."
        ) from None


class FitCache:
    """Stored fits, keyed by the data, the split, the candidate, the solver and the versions."""

    def __init__(self, folder: Path, workload: Workload, solver: str) -> None:
        self._folder, self._workload, plan = folder, workload, workload.resampling
        self._reused, self._computed, self._failure = 0, 0, ""
        kind = np.dtype(float) if workload.wants_margins else workload.targets.dtype
        self._dtype = kind.newbyteorder("<")
        # The vector width moves the last digits, and so a prediction now and then.
        context = versions(solver), solver_description(), workload.wants_margins
        shared = _digest(context, *buffers(workload.features), workload.targets)
        self._stems = {
            (name, at): _digest(shared, *split, plan.training_rows(at, is_slow=model.is_slow))
            for name, model in workload.models.items()
            for at, split in enumerate(plan.splits)
        }

    def fits(self, candidate: Candidate) -> dict[int, Fit]:
        """The candidate's fits by split, but for those that are absent or damaged."""
        found = {}
        for at in range(len(self._workload.resampling.splits)):
            with suppress(OSError):
                content = (path := self._path(candidate, at)).read_bytes()
                if content[:_DIGEST_BYTES] == _checksum(path, payload := content[_DIGEST_BYTES:]):
                    found[at] = Fit(np.frombuffer(payload[1:], self._dtype), bool(payload[0]))
        self._reused += len(found)
        return found

    def report(self, observer: Observer) -> None:
        observer.status(f"Cache: reused {self._reused:,} fits, computed {self._computed:,}.")
        if self._failure:
            observer.status(f"Some fits could not be cached: {self._failure}.")

    def put(self, candidate: Candidate, split: int, fit: Fit) -> None:
        path = self._path(candidate, split)
        self._computed += 1
        payload = bytes([fit.converged]) + fit.predictions.astype(self._dtype).tobytes()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(path, payload) + payload)
        except OSError as error:
            # A full disk must not cost the run its results.
            self._failure = str(error.strerror)

    def _path(self, candidate: Candidate, split: int) -> Path:
        recipe = self._workload.folds[candidate.scaling][split].recipe.recipe
        model = self._workload.models[candidate.model].identity(candidate.params)
        steps = [step.sklearn_spec() for step in recipe.steps]
        setting = candidate.k, candidate.model, candidate.params, candidate.whiten
        name = _digest((self._stems[candidate.model, split], setting, recipe, steps, model))
        return self._folder / name[:2] / f"{name}.fit"


def _digest(settings: object, *arrays: Cells) -> str:
    digest = hashlib.sha256(repr((settings, [each.shape for each in arrays])).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _checksum(path: Path, payload: bytes) -> bytes:
    # Covering the name also catches an entry that was copied over another.
    return hashlib.sha256(path.name.encode() + payload).digest()
