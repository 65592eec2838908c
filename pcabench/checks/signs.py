"""A sign that the score would flatter, with the settings that mend it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pcabench.arrays import Floats, Ints
from pcabench.messages import Note, printable
from pcabench.schema.dataset import Dataset
from pcabench.tables.records import join_cells

_MIXES = 100


@dataclass(frozen=True)
class Sign:
    """What a check saw, and what to do about it."""

    code: str
    seen: str
    """A clause, such as "Rows with the same 'patient' are alike"."""
    mend: Mapping[str, Any] = field(default_factory=dict)
    """The settings that mend it. Empty where none are known."""
    done: str = ""
    """What those do, as a clause."""
    fix: str = ""
    """What the user can do, as a sentence."""
    doubt: str = ""
    """For the verdict, if it is not mended."""

    def mended(self) -> Note:
        return Note(self.code, f"{self.seen}, so {self.done} (not with --as-is).", mends=True)

    def warning(self) -> Note:
        lifts = ", which lifts the score" if self.doubt else ""
        return Note(self.code, f"{self.seen}{lifts}. {self.fix}", "warning", doubt=self.doubt)


def for_shell(items: Sequence[str], prefix: str = "") -> str:
    """A flag's list of values, ready to paste."""
    return printable(shlex.quote(prefix + join_cells(items, ",")))


def sketched(dataset: Dataset) -> Dataset:
    """Random mixes of a sparse table's columns, which keep its copies and nearly its distances."""
    if not dataset.is_sparse:
        return dataset
    mixing = np.random.default_rng(0).normal(size=(len(dataset.feature_names), _MIXES))
    return replace(dataset, features=dataset.features @ mixing)


def numbers_of(dataset: Dataset) -> Dataset:
    """The dataset without the 0 and 1 of its levels, which have no distances to judge."""
    if not dataset.schema.levels:
        return dataset
    places = dataset.schema.places
    levels = [at for name in dataset.schema.levels for at in places[name]]
    return replace(dataset, features=np.delete(dataset.features, levels, 1))


def classes_of(dataset: Dataset) -> Ints:
    return np.zeros(dataset.rows, np.int64) if dataset.labels is None else dataset.labels


def with_means(table: Floats) -> Floats:
    """The table with each missing cell as its column's mean."""
    missing = np.isnan(table)
    means = np.nansum(table, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    return np.where(missing, means, table)
