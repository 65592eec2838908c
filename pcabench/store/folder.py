"""Writes an output folder so that nothing of the user's, and no old result, is ever lost."""

import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec

from pcabench.messages import InputError, listed, quoted
from pcabench.render import FIGURES
from pcabench.schema.dataset import DataSummary
from pcabench.settings.data import Inputs
from pcabench.settings.experiment import Experiment
from pcabench.settings.files import is_file_path

INPUT_COPIES = ("input.npz", "input-test.npz")
METHODS = "methods.md"
"""A paper's folder may hold one of its own, so this file gives way where others stop the run."""
_TABLES = "spectrum", "sweep", "loadings", "correlations", "scores", "predictions", "coefficients"
_OUTPUTS = (
    *(METHODS, "result.json", "experiment.toml", "report.html", "model.npz", "pipeline.py"),
    *(f"{name}.csv" for name in _TABLES),
    *(f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "svg")),
)
# Lists the files that pcabench wrote, with the hashes that each may have.
_MANIFEST = ".pcabench.json"
_Hash = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]
_STAGING = ".pcabench-staging-"
_ABANDONED_SECONDS = 3600


def check_destination(
    settings: Experiment, *, in_memory: bool = False
) -> Callable[[DataSummary], None]:
    """Fail now if the results could not be written. Returns the check to make once it is read."""
    inputs_within(folder := Path(settings.out or ""), settings)
    is_piped = "-" in (settings.data, settings.test, settings.validate, settings.labels)
    check_folder(folder, copies_input=in_memory or is_piped, force=settings.force)
    return partial(check_study, folder, settings, force=settings.force)


def check_study(folder: Path, settings: Inputs, data: DataSummary, *, force: bool) -> None:
    """Refuse a folder that holds the study of another table, or of another target."""
    try:
        stored = json.loads((folder / "result.json").read_bytes())
        old = msgspec.convert(stored["data"], DataSummary)
        experiment = msgspec.convert(stored["experiment"], dict[str, Any])
    except (OSError, ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError):
        return
    path, old_path = settings.data, experiment.get("data")
    # Under --no-target, the column that would be the target only colours the rows.
    was = old.target if experiment.get("classify", True) else None
    now = data.target if settings.classify else None
    if is_file_path(path) and is_file_path(old_path) and Path(path or "").name not in INPUT_COPIES:
        is_same = os.path.realpath(path or "") == os.path.realpath(folder / str(old_path))
    else:
        is_same = old.feature_names == data.feature_names
    is_same |= old.inputs[:1] != [] and old.inputs[0].sha256 == data.inputs[0].sha256
    # A copy of the input calls every target y.
    has_target = was == now or Path(path or "").name in INPUT_COPIES
    if not (force or (is_same and has_target)):
        table = listed(quoted(each.name) for each in old.inputs[:1])
        target = f"the target {quoted(was)}" if was else "no target"
        raise InputError(
            f"--out: {folder} holds another study, of {table} with {target}. Choose another "
            "folder, or give --force to replace it."
        )


def check_folder(
    folder: Path, *, copies_input: bool = False, leave: Collection[str] = (), force: bool = False
) -> None:
    """Refuse a folder that cannot be written, or where a file of the user's is in the way."""
    with _write_errors(f"--out: cannot write to {folder}", "folder"):
        for each in (folder, folder / "figures"):
            with _staging(next(filter(os.path.lexists, (each, *each.absolute().parents)))):
                pass
        names = [*_OUTPUTS, *(INPUT_COPIES if copies_input else ()), _MANIFEST]
        foreign = foreign_files(folder, (name for name in names if name not in (*leave, METHODS)))
    if foreign := [x for x in foreign if not force or not _is_plain_file(folder / x)]:
        raise InputError(
            f"--out: {folder} already holds {listed(foreign)}, which pcabench did not write and "
            "will not replace. Choose another folder, or give --force to replace plain files."
        )


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def foreign_files(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the names that stand in the folder, and that pcabench did not write."""
    ours = _read_manifest(folder)
    return [
        name
        for name in names
        if (path := folder / name).is_symlink()
        or path.is_dir()
        or (path.exists() and not (ours if name == _MANIFEST else name in ours))
    ]


def inputs_within(folder: Path, inputs: Inputs) -> list[str]:
    """The copies in `folder` that this run reads. Refuses an input that it would replace."""
    paths = inputs.data, inputs.test, inputs.validate, inputs.labels
    read = set(map(os.path.realpath, filter(None, paths)))
    if replaced := listed(name for name in _OUTPUTS if os.path.realpath(folder / name) in read):
        problem = f"--out would replace {replaced}, which is the input"
        raise InputError(f"{problem}. Choose another folder.")
    return [name for name in INPUT_COPIES if os.path.realpath(folder / name) in read]


def check_output(output: Path, model: Path, table: str) -> None:
    """Refuse an --output that cannot be written, or would replace the input or the model."""
    if output.is_dir():
        raise InputError(f"--output: {output} is a folder. Name a file.")
    if not output.parent.is_dir():
        raise InputError(f"--output: there is no folder {output.parent}. Create it first.")
    if Path(table).is_dir() and output.resolve().is_relative_to(Path(table).resolve()):
        raise InputError(f"--output: {output} would become part of the input. Choose another file.")
    if not output.is_file():
        return
    kept = [(Path(table), "the input"), (model, "the model")]
    kept += [(model.parent / n, "part of the saved result") for n in _read_manifest(model.parent)]
    for path, role in kept:
        with suppress(OSError):
            # Standard input may be redirected from that very file.
            status = os.fstat(0) if path == Path("-") else path.stat()
            if os.path.samestat(output.stat(), status):
                problem = f"--output would replace {output}, which is {role}"
                raise InputError(f"{problem}. Choose another file.")


def write_folder(
    folder: Path, files: Mapping[str, bytes], leave: Collection[str] = (), *, force: bool = False
) -> list[str]:
    """Replace the earlier results, but for `leave`. Returns where edited files were moved to."""
    check_folder(
        folder, copies_input=any(name in files for name in INPUT_COPIES), leave=leave, force=force
    )
    with _write_errors(f"--out: cannot write to {folder}", "folder"):
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        for path in folder.glob(f"{_STAGING}*"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(path)
        with _staging(folder) as staging:
            (staging / "figures").mkdir()
            for name, content in files.items():
                (staging / name).write_bytes(content)
            return _move_into_place(staging, folder, files, leave)


@contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """A stream to a file that appears whole or not at all, or straight to a device or pipe."""
    with _write_errors(f"--output: cannot write {path}", "file"):
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
            return
        path = Path(os.path.realpath(path))
        with _staging(path.parent) as staging:
            with (staging / path.name).open("wb") as stream:
                yield stream
            if path.exists():
                shutil.copymode(path, staging / path.name)
            (staging / path.name).replace(path)


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    # On Windows, tempfile spins where writes are denied, and gives its files an owner-only ACL.
    staging = parent / f"{_STAGING}{secrets.token_hex(8)}"
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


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
    both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    _write_manifest(staging, folder, both)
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
    # Only our own names count, whatever the file says. A foreign or damaged one claims nothing.
    try:
        stored = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=dict[str, list[_Hash]])
    except (OSError, ValueError, msgspec.DecodeError):
        return {}
    return {name: stored[name] for name in _OUTPUTS + INPUT_COPIES if name in stored}


def _write_manifest(staging: Path, folder: Path, entries: Mapping[str, list[str]]) -> None:
    (staging / _MANIFEST).write_text(json.dumps(entries, indent=1, sort_keys=True))
    (staging / _MANIFEST).replace(folder / _MANIFEST)


@contextmanager
def _write_errors(problem: str, kind: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{problem}: {error.strerror}. Choose another {kind}.") from None
