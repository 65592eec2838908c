"""Experiment files: TOML with one key per option."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

import tomli_w

from pcabench import bundled
from pcabench.messages import InputError, quoted, shortened
from pcabench.settings.experiment import SPECS, Experiment

SCHEMA = 2
_RERUN = "Rerun with: pcabench run experiment.toml"
_PATHS = [name for name, spec in SPECS.items() if spec.kind == "path"]
# TOML holds only Unicode, and a file's name may be any bytes.
_ENCODED = "percent-encoded:"
_LONGEST_TEXT = 100_000


def open_experiment(name: str) -> Experiment:
    """Start an experiment from what `pcabench run` was given: a table or an experiment."""
    if name.lower().endswith(".toml"):
        return read_experiment(Path(name).expanduser())
    # A local file hides the bundled experiment of its name.
    if name in bundled.experiments() and not Path(name).is_file():
        return bundled_experiment(name)
    return Experiment().with_settings({"data": name})


def bundled_experiment(name: str) -> Experiment:
    return read_experiment(bundled.experiments()[name])


def read_experiment(path: Path) -> Experiment:
    settings = _read_toml(path)
    for key, value in settings.items():
        _check_entry(path, key, value)
    schema = settings.pop("schema", SCHEMA)
    if schema not in (1, SCHEMA):
        raise InputError(
            f"{path} has schema {quoted(schema)}, and this pcabench reads up to schema "
            f"{SCHEMA}. Upgrade pcabench."
        )
    for spelling, count in Counter(key.replace("-", "_").lower() for key in settings).items():
        if count > 1:
            raise InputError(f"{path} sets {quoted(spelling)} twice. Keep one.")
    experiment = Experiment().with_settings(settings, source=str(path))
    return anchored(from_schema_1(experiment) if schema == 1 else experiment, path.parent)


def anchored(experiment: Experiment, folder: Path) -> Experiment:
    """The experiment, with its paths taken as written in a file in that folder."""
    written = {name: getattr(experiment, name) for name in _PATHS}
    paths: dict[str, Any] = {
        n: _read_path(x, folder) for n, x in written.items() if is_file_path(x)
    }
    return replace(experiment, **paths)


def relative_paths(settings: Mapping[str, Any], folder: Path) -> dict[str, str]:
    """The paths among the settings, as a file in that folder gives them."""
    named = (name for name in _PATHS if is_file_path(settings.get(name)))
    return {name: _written_path(settings[name], Path(os.path.realpath(folder))) for name in named}


def from_schema_1(old: Experiment) -> Experiment:
    """The experiment with the defaults of schema 1 written in, so that it runs as it ran."""
    # The first release named no task: it knew only classes.
    has_gate = old.fail_under is not None or old.confusion
    classifies = old.metric in ("accuracy", "balanced") if old.metric else has_gate
    return replace(
        old,
        task=old.task or ("classify" if classifies and old.classify and not old.model else None),
        as_is=True,
        preset="schema-1-auto" if old.auto else "schema-1",
        categories=old.categories or ("encode" if old.auto else None),
        missing=old.missing or ("impute" if old.auto else "drop"),
    )


def _check_entry(path: Path, key: str, value: object) -> None:
    if isinstance(value, dict):
        raise InputError(
            f"{path}: keys stand at the top level, with no sections. "
            f"Remove the line [{shortened(key, 60)}]."
        )
    for item in [key, *(value if isinstance(value, list) else [value])]:
        if isinstance(item, list | dict):
            raise InputError(f"{path}, key {quoted(key)}: expected a flat list, as in [1, 10].")
        too_long = isinstance(item, str) and len(item) > _LONGEST_TEXT
        if too_long or (isinstance(item, int) and item.bit_length() > 1024):
            raise InputError(f"{path}, key {quoted(key)}: far too long a value. Shorten it.")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text, which TOML must be. Save it so.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {shortened(str(error), 200)}. Text needs quotes, as in "
            'sweep = "1-32", and a path with backslashes needs single quotes.'
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path} nests too deeply, or holds far too long a number. Each line is a key and a "
            "value or a flat list, as in C = [1, 10]."
        ) from None


def is_file_path(name: str | None) -> bool:
    is_other = name in (None, "-") or str(name).startswith(bundled.PREFIX)
    return not (is_other or re.fullmatch(r"0\.[0-9]+", str(name)))


def experiment_toml(settings: Mapping[str, Any], folder: Path, heading: str = _RERUN) -> str:
    """Write recorded settings as a file that stands in `folder`."""
    written = {"schema": SCHEMA} | {
        name: value for name, value in settings.items() if value not in (None, [])
    }
    written |= relative_paths(settings, folder)
    lines = [f"{name} = {_literal(value)}\n" for name, value in written.items()]
    return "".join([f"# {heading}\n", *lines])


def _written_path(path: str, folder: Path) -> str:
    try:
        path = Path(os.path.relpath(os.path.realpath(folder / path), folder)).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        path = Path(path).name
    return path if path == _as_unicode(path) else _ENCODED + quote(os.fsencode(path))


def _read_path(written: str, folder: Path) -> str:
    if written.startswith(_ENCODED):
        name = unquote_to_bytes(written.removeprefix(_ENCODED))
        written = os.fsdecode(name.replace(b"\0", b"%00"))
    # The folder of --out may not exist yet, and then no path leads through it.
    return str(folder / written) if folder.is_dir() else os.path.normpath(folder / written)


def _as_unicode(text: str) -> str:
    return text.encode(errors="replace").decode()


def _literal(value: object) -> str:
    # tomli_w would give each item of a list its own line.
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return _as_unicode(tomli_w.dumps({"v": value})).removeprefix("v = ").removesuffix("\n")
