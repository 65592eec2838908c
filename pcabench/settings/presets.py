"""What a study tries where its options do not say. The files in configs/presets/ hold the data."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import msgspec

from pcabench import bundled


@dataclass(frozen=True)
class Rival:
    """A model that is scored as a yardstick, and never chosen."""

    model: str
    when: frozenset[Literal["classify", "regress", "dense", "sparse"]]
    """All that must hold of the table."""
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

    scaling: tuple[str, ...]
    C: tuple[float, ...]
    model: tuple[str, ...] = ()
    """Empty for the task's first."""
    whiten: bool | None = None
    categories: str | None = None
    missing: str | None = None
    curve_scaling: tuple[str, ...] = ()
    """Also tried where the column names form an axis."""
    all_components: bool = False
    """Whether the sweep ends with them all, which only rotates the columns."""
    weighs_rare_classes: bool = False
    rivals: tuple[Rival, ...] = ()
    wider: str = ""
    """The flag that makes candidates of the rivals."""
    reopens: tuple[str, ...] = ()
    """The options that an experiment file no longer decides, once this preset is asked for."""


@cache
def read_preset(name: str) -> Preset:
    return msgspec.toml.decode(bundled.preset(name).read_bytes(), type=Preset)
