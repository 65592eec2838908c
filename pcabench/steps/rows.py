"""Steps that learn nothing: they resize each row, or take logarithms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcabench.arrays import Floats, Matrix, Segments, State, is_sparse, varies
from pcabench.steps.base import ESTIMATORS, Refusal, SklearnSpec, Step, function_spec


def divided(rows: Matrix, sizes: Floats) -> Matrix:
    """Each row over its size. One of size 0 becomes zeros."""
    sizes = np.where(sizes == 0, np.inf, sizes)[:, None]
    return rows.multiply(1 / sizes).tocsr() if is_sparse(rows) else rows / sizes


def _norms(rows: Matrix, order: int) -> Floats:
    if is_sparse(rows):
        return np.asarray(abs(rows).power(order).sum(axis=1) ** (1 / order))
    return np.asarray(np.linalg.norm(rows, ord=order, axis=1))


def centred(rows: Floats) -> Floats:
    moved: Floats = rows - rows.mean(axis=1, keepdims=True)
    # The first pass leaves the rounding error of a large mean, which would pass for variance.
    moved -= moved.mean(axis=1, keepdims=True)
    return moved


class Length(Step):
    """L2 normalisation."""

    name = "l2"
    meaning = "each row to unit length"
    takes_sparse = True

    def transform(self, rows: Matrix, state: State) -> Matrix:
        return divided(rows, _norms(rows, 2))

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec("sklearn.preprocessing.Normalizer", {"norm": "l2"})


@dataclass(frozen=True)
class Sum(Length):
    """L1 normalisation, to a total that may be given."""

    name = "row"
    meaning = "each row over its sum"
    argument_name = "TOTAL"

    argument: float = 1

    @property
    def words(self) -> str:
        return self.meaning + (f", times {self.argument:,.10g}" if self.argument != 1 else "")

    def transform(self, rows: Matrix, state: State) -> Matrix:
        return divided(rows, _norms(rows, 1) / self.argument)

    def sklearn_spec(self) -> SklearnSpec:
        if self.argument == 1:
            return SklearnSpec("sklearn.preprocessing.Normalizer", {"norm": "l1"})
        return function_spec(f"{ESTIMATORS}.to_total", total=self.argument)


def axis_columns(segments: Segments) -> Any:
    return np.concatenate([np.arange(*each) for each in segments]) if segments else slice(None)


def on_axis(change: Callable[[Floats], Floats], rows: Floats, segments: Segments) -> Floats:
    """Changes the columns of the axis together, and no others."""
    if not segments:
        return change(rows)
    changed, columns = rows.copy(), axis_columns(segments)
    changed[:, columns] = change(rows[:, columns])
    return changed


def standardised_rows(rows: Floats) -> Matrix:
    """Give each row mean 0 and standard deviation 1."""
    moved = centred(rows)
    deviations = np.linalg.norm(moved, axis=1) / np.sqrt(max(rows.shape[1] - 1, 1))
    return divided(moved, np.where(varies(rows, axis=1), deviations, 0.0))


class Snv(Step):
    """The standard normal variate."""

    name = "snv"
    is_spectral = True
    meaning = "each row standardised"

    def transform(self, rows: Floats, state: State) -> Floats:
        return on_axis(standardised_rows, rows, self.segments)

    def sklearn_spec(self) -> SklearnSpec:
        return function_spec(f"{ESTIMATORS}.snv", **self.segments_argument)


class Log(Step):
    """Logarithms, for concentrations and other positive amounts."""

    name = "log"
    meaning = "natural logarithms"
    floor = 0

    def check(self, rows: Matrix) -> None:
        if not (outside := rows <= self.floor).sum():
            return
        row, column = divmod(int(outside.argmax()), rows.shape[1])
        way_out = "Put it first in the chain, use a step such as pareto, or --ignore the column"
        if rows.min() == 0:
            way_out = "Use log1p, which takes zeros"
        problem = f"{self.name} needs values above {self.floor}, and gets {rows[row, column]:.6g}"
        raise Refusal(f"{problem}. {way_out}.", (row, column))

    def transform(self, rows: Floats, state: State) -> Floats:
        return np.log(rows)

    def sklearn_spec(self) -> SklearnSpec:
        return function_spec(f"numpy.{self.name}")


class Log1p(Log):
    """Logarithms for counts, which may be 0."""

    name = "log1p"
    meaning = "logarithms of 1 + x"
    floor = -1
    takes_sparse = True

    def transform(self, rows: Matrix, state: State) -> Matrix:
        return rows.log1p() if is_sparse(rows) else np.log1p(rows)
