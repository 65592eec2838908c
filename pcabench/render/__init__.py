"""Turns a Record into words, tables, figures and pages. Nothing here calculates or decides."""

import tomllib
from pathlib import Path
from typing import Any


def wordings(name: str) -> dict[str, Any]:
    """The fixed text in one of the TOML files here."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


CAPTIONS = wordings("captions")
FIGURES: dict[str, str] = CAPTIONS["figures"]
