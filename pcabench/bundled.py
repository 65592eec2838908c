"""Finds the data and experiment files that ship with pcabench."""

from pathlib import Path

PREFIX = "bundled:"

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent


def experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted((_ROOT / "configs").glob("*.toml"))}


def preset(name: str) -> Path:
    return _ROOT / "configs" / "presets" / f"{name}.toml"


def locate(name: str) -> Path:
    """Turn a path, or a name such as ``bundled:iris.data``, into a path."""
    return _ROOT / "data" / name.removeprefix(PREFIX) if name.startswith(PREFIX) else Path(name)
