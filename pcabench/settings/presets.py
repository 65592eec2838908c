"""What a study tries where its options do not say. The files in configs/presets/ hold the data."""

import math
import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import msgspec

from pcabench import bundled

PRESETS = ("default", "auto", "named", "no-target", "schema-1", "schema-1-auto")
Fact = Literal["classify", "regress", "dense", "sparse", "spectra", "large", "modest"]
TableKind = Literal[
    "numbers",
    "alike",
    "one-unit",
    "levels",
    "spectra",
    "sparse",
    "counts",
    "wide-counts",
    "questionnaire",
]
"""Columns in any units, with like spreads, or on one scale; with categories; or of those forms."""


@dataclass(frozen=True)
class Entrant:
    """A model that is searched where --model names none."""

    name: str
    when: frozenset[Fact] = frozenset()
    """All that must hold of the table."""
    swept_rows: float = math.inf
    """On more training rows than this, it is tried only without PCA."""
    most_rows: float = math.inf


@dataclass(frozen=True)
class Rival:
    """A model that is scored as a yardstick, and never chosen."""

    model: str
    when: frozenset[Fact]
    role: Literal["without-pca", "on-components"] = "without-pca"
    scaling: tuple[str, ...] = ("swept",)
    """`swept` stands for those of the sweep."""
    C: tuple[float, ...] = ()
    own_components: int = 0
    """The most that it tries, if it finds its own."""
    most_rows: float = math.inf


@dataclass(frozen=True)
class Preset:
    """Values for the options of the same names, and the parts of a search that have no option."""

    scaling: dict[TableKind, tuple[str, ...]]
    """Those of `numbers` stand for a kind that is not listed."""
    C: tuple[float, ...]
    whiten: bool | Literal["both"]
    models: tuple[Entrant, ...] = ()
    chooses_model: bool = False
    """Then the simplest model within the tolerance wins, and it may do without PCA."""
    ks: tuple[int, ...] = ()
    """The sweep. Empty for every small k, and then growing steps."""
    repeats_below: int = 1000
    """Cross-validation is repeated on fewer rows than this."""
    forest_cells: float = math.inf
    """A forest weighs fewer columns at a split once rows times columns pass this."""
    rivals: tuple[Rival, ...] = ()
    wider: str = ""
    """The flag that makes candidates of the rivals."""
    also_for: tuple[str, ...] = ()
    """A model that gets this preset even where --model names it, if it names no other."""
    reopens: tuple[str, ...] = ()
    """The options that an experiment file no longer decides, once this preset is asked for."""
    wants_dense: bool = False
    """A sparse table is made dense wherever that is quick, whatever memory it takes."""
    is_schema_1: bool = False
    """A blank is a level, levels are standardised, and a model may ignore --class-weight."""

    def entrant(self, name: str) -> Entrant:
        """The model's limits. One that is not listed has none."""
        return next((each for each in self.models if each.name == name), Entrant(name))


@cache
def read_preset(name: str) -> Preset:
    return msgspec.convert(_keys(name), Preset)


def _keys(name: str) -> dict[str, Any]:
    """The keys of a preset's file, over those of any that it `extends`."""
    own = tomllib.loads(bundled.preset(name).read_text("utf-8"))
    return (_keys(own["extends"]) if "extends" in own else {}) | own
