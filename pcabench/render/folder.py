"""Writes an output folder so that nothing of the user's, and no old result, is ever lost."""

import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pcabench.errors import InputError
from pcabench.notes import listed

FIGURES = (
    "scree",
    "scatter",
    "accuracy",
    "mse",
    "confusion",
    "loadings",
    "sample",
    "components",
    "reconstruction",
)
INPUT_COPIES = ("input.npz", "input-test.npz")
_OUTPUTS = (
    "result.json",
    "experiment.toml",
    "report.html",
    "spectrum.csv",
    "sweep.csv",
    "loadings.csv",
    "scores.csv",
    "pipeline.py",
    *(f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "svg")),
)
# Lists the files that pcabench wrote, with the hashes that each may have.
_MANIFEST = ".pcabench.json"
_STAGING = ".pcabench-staging-"
_ABANDONED_SECONDS = 3600


def check_folder(folder: Path, *, copies_input: bool = False, leave: Collection[str] = ()) -> None:
    """Fail now, before the work, if the results could not be written."""
    with _write_errors(folder):
        for each in (folder, folder / "figures"):
            nearest = next(path for path in (each, *each.absolute().parents) if path.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        ours = _read_manifest(folder)
        names = [name for name in _OUTPUTS + INPUT_COPIES * copies_input if name not in leave]
        foreign = [
            name
            for name in names
            if (path := folder / name).is_symlink()
            or path.is_dir()
            or (path.exists() and name not in ours)
        ]
    if foreign:
        raise InputError(
            f"--out: {folder} already holds {listed(foreign)}, which pcabench did not write and "
            "will not replace. Choose another folder, or move what is in the way."
        )


def inputs_within(folder: Path, locations: Collection[str | None]) -> list[str]:
    """The copies in `folder` that this run reads. Refuses an input that it would replace."""
    inputs = {Path(location).resolve() for location in locations if location}
    if replaced := listed(name for name in _OUTPUTS if (folder / name).resolve() in inputs):
        raise InputError(
            f"--out would replace {replaced}, which is the input. Choose another folder."
        )
    return [name for name in INPUT_COPIES if (folder / name).resolve() in inputs]


def write_folder(
    folder: Path, files: Mapping[str, bytes], leave: Collection[str] = ()
) -> list[str]:
    """Replace the earlier results, but for `leave`. Returns where edited files were moved to."""
    check_folder(folder, copies_input=any(name in files for name in INPUT_COPIES), leave=leave)
    with _write_errors(folder):
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        _remove_abandoned_staging(folder)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as temporary:
            staging = Path(temporary)
            (staging / "figures").mkdir()
            for name, content in files.items():
                (staging / name).write_bytes(content)
            return _move_into_place(staging, folder, files, leave)


def _move_into_place(
    staging: Path, folder: Path, files: Mapping[str, bytes], leave: Collection[str]
) -> list[str]:
    old = _read_manifest(folder)
    new = {name: [_hash(content)] for name, content in files.items()}
    kept = {name: old[name] for name in leave if name in old and name not in new}
    present = {
        name: _hash((folder / name).read_bytes())
        for name in old.keys() - kept.keys()
        if (folder / name).is_file()
    }

    # Claim both versions first, so that a kill between the renames leaves no file unowned.
    _write_manifest(
        staging, folder, {name: old.get(name, []) + new.get(name, []) for name in old | new}
    )
    edited = []
    for name, digest in present.items():
        if digest not in old[name]:
            edited.append(f"{name}.edited-{digest[:8]}")
            (folder / name).replace(folder / edited[-1])
    for name in files:
        (staging / name).replace(folder / name)
    for name in present.keys() - new.keys():
        (folder / name).unlink(missing_ok=True)
    _write_manifest(staging, folder, kept | new)
    return sorted(edited)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_manifest(folder: Path) -> dict[str, list[str]]:
    # Only our own names count, whatever the file says. A damaged one claims nothing.
    try:
        stored = json.loads((folder / _MANIFEST).read_bytes())
        return {name: list(stored[name]) for name in _OUTPUTS + INPUT_COPIES if name in stored}
    except (OSError, ValueError, TypeError):
        return {}


def _write_manifest(staging: Path, folder: Path, entries: Mapping[str, list[str]]) -> None:
    (staging / _MANIFEST).write_text(json.dumps(entries, indent=1, sort_keys=True))
    (staging / _MANIFEST).replace(folder / _MANIFEST)


def _remove_abandoned_staging(folder: Path) -> None:
    for path in folder.glob(f"{_STAGING}*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path)


@contextmanager
def _write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"--out: cannot write to {folder}: {error.strerror}. Choose another folder."
        ) from None
