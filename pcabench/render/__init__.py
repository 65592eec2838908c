"""Turns a Record into words, tables, figures and pages. Nothing here calculates or decides."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


def wordings(name: str) -> dict[str, Any]:
    """The fixed text in one of the TOML files here."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def said(texts: Iterable[str], facts: Mapping[str, object]) -> Iterator[str]:
    """The wordings filled in, but for those that need a fact which is absent or None."""
    known = {name: each for name, each in facts.items() if each is not None}
    for text in texts:
        with suppress(KeyError):
            yield text.format_map(known)


CAPTIONS = wordings("captions")
FIGURES: dict[str, str] = CAPTIONS["figures"]
