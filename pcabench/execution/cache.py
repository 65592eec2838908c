"""Finished fits on disk: one small checksummed file each, written atomically."""

import hashlib
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from pcabench.analysis.classifier import Fit
from pcabench.arrays import Cells
from pcabench.errors import InputError
from pcabench.execution.tasks import Task, Workload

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
    def __init__(self, folder: Path, workload: Workload, context: Mapping[str, object]) -> None:
        """`context` holds whatever else decides a fit: the settings and the versions."""
        self._folder = folder
        self.write_failure: str | None = None
        shared = _digest(
            (sorted(context.items()), workload.kernel, workload.gamma),
            workload.features,
            workload.labels,
        )
        self._stems = {
            key: _digest((shared, key[0]), each.train_rows, each.fitting_rows, each.test_rows)
            for key, each in workload.projections.items()
        }

    def get(self, task: Task, cost: float) -> Fit | None:
        """Return None for an entry that is absent or damaged."""
        path = self._path(task, cost)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if checksum != _checksum(path, payload):
            return None
        numbers = np.frombuffer(payload, dtype="<i2").astype(np.int64)
        return Fit(numbers[1:], converged=bool(numbers[0]))

    def put(self, task: Task, cost: float, fit: Fit) -> None:
        path = self._path(task, cost)
        payload = np.append(int(fit.converged), fit.predictions).astype("<i2").tobytes()
        # A unique name, then a rename: a killed run or a second one never leaves half an entry.
        partial = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_checksum(path, payload) + payload)
            partial.replace(path)
        except OSError as error:
            # A full disk must not cost the run its results.
            self.write_failure = error.strerror
            with suppress(OSError):
                partial.unlink()

    def _path(self, task: Task, cost: float) -> Path:
        name = _digest((self._stems[task.scaling, task.split], task.k, cost))
        return self._folder / name[:2] / f"{name}.fit"


def _digest(settings: object, *arrays: Cells) -> str:
    digest = hashlib.sha256(repr((settings, [each.shape for each in arrays])).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _checksum(path: Path, payload: bytes) -> bytes:
    # Covering the name also catches an entry that was copied over another.
    return hashlib.sha256(path.name.encode() + payload).digest()
