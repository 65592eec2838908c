"""Experiment files: TOML with one key per option."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from pcabench import bundled
from pcabench.errors import InputError
from pcabench.experiment.settings import SPECS, Experiment
from pcabench.notes import quoted

SCHEMA = 1


def is_experiment(name: str) -> bool:
    """A .toml path, or a bundled experiment's name that no local file hides."""
    return name.lower().endswith(".toml") or (
        name in bundled.experiments() and not Path(name).is_file()
    )


def open_experiment(name: str) -> Experiment:
    """Start an experiment from what `pcabench run` was given: a table or an experiment."""
    if not is_experiment(name):
        return Experiment().with_settings({"data": name})
    return read_experiment(bundled.experiments().get(name) or Path(name).expanduser())


def preset(name: str) -> Experiment:
    return read_experiment(bundled.experiments()[name])


def read_experiment(path: Path) -> Experiment:
    settings = _read_toml(path)
    schema = settings.pop("schema", SCHEMA)
    if schema != SCHEMA:
        raise InputError(
            f"{path} has schema {quoted(schema)}, and this pcabench reads schema {SCHEMA}. "
            "Upgrade pcabench."
        )
    for key, value in settings.items():
        if isinstance(value, dict):
            raise InputError(
                f"{path}: keys stand at the top level, with no sections. Remove the line [{key}]."
            )
    spellings = [key.replace("-", "_").lower() for key in settings]
    for spelling in spellings:
        if spellings.count(spelling) > 1:
            raise InputError(f"{path} sets {quoted(spelling)} twice. Keep one.")
    experiment = Experiment().with_settings(settings, source=str(path))
    anchored: dict[str, Any] = {
        name: str(path.parent / value)
        for name, spec in SPECS.items()
        if spec.kind == "path" and is_file_path(value := getattr(experiment, name))
    }
    return replace(experiment, **anchored)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text, which TOML must be. Save it so.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text needs quotes, as in sweep = "1-32", and a '
            "path with backslashes needs single quotes."
        ) from None


def is_file_path(name: str | None) -> bool:
    return name is not None and name != "-" and not name.startswith(bundled.PREFIX)


def experiment_toml(settings: Mapping[str, Any], folder: Path) -> str:
    """Write recorded settings as a file that stands in `folder`."""
    written = {"schema": SCHEMA} | {
        name: value for name, value in settings.items() if value not in (None, [])
    }
    project = folder.resolve().parent
    for name in ("data", "test"):
        # Data close by keeps working when the whole project moves.
        if is_file_path(settings.get(name)) and Path(settings[name]).is_relative_to(project):
            written[name] = Path(os.path.relpath(settings[name], folder.resolve())).as_posix()
    lines = [f"{name} = {_literal(value)}\n" for name, value in written.items()]
    return "".join(["# Rerun with: pcabench run experiment.toml\n", *lines])


def _literal(value: object) -> str:
    # tomli_w would give each item of a list its own line.
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
