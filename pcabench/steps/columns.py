"""Steps that learn something about each column."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Floats, Ints, State, varies
from pcabench.steps.base import ESTIMATORS, Refusal, SklearnSpec, Step


def _deviations(rows: Floats) -> Floats:
    found: Floats = rows.std(axis=0, ddof=1)
    # The squares of such columns underflow. A power of two rounds nothing.
    tiny = (found < 1e-140) & (np.abs(rows[0]) < 1e-120)
    found[tiny] = (rows[:, tiny] * 2.0**600).std(axis=0, ddof=1) / 2.0**600
    return found


class ColumnScaling(Step):
    """Subtracts a centre and divides by a spread. A constant column becomes 0."""

    @abstractmethod
    def centre_and_spread(self, rows: Floats) -> tuple[Floats, Floats]: ...

    def fit(self, rows: Floats) -> State:
        centres, spreads = self.centre_and_spread(rows)
        factors = np.divide(1.0, spreads, out=np.zeros_like(spreads), where=varies(rows))
        return {"centres": centres, "factors": factors}

    def transform(self, rows: Floats, state: State) -> Floats:
        centred: Floats = rows - state["centres"]
        centred *= state["factors"]
        return centred

    def undo(self, rows: Floats, state: State) -> Floats:
        factors = np.where(state["factors"] > 0, state["factors"], np.inf)
        return np.asarray(state["centres"] + rows / factors)

    def removed_offsets(self, earlier: Floats, state: State) -> Floats:
        return np.asarray((earlier + np.abs(state["centres"])) * state["factors"])


class Standardise(ColumnScaling):
    """z-scores, by the sample deviation."""

    name = "column"
    meaning = "each column standardised"

    def centre_and_spread(self, rows: Floats) -> tuple[Floats, Floats]:
        return rows.mean(axis=0), _deviations(rows)

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.SampleScaler")

    def proportional_spec(self) -> SklearnSpec:
        return SklearnSpec("sklearn.preprocessing.StandardScaler")


class Pareto(ColumnScaling):
    """Halfway between no scaling and z-scores, as in metabolomics."""

    name = "pareto"
    meaning = "each column over the root of its deviation"

    def centre_and_spread(self, rows: Floats) -> tuple[Floats, Floats]:
        return rows.mean(axis=0), np.sqrt(_deviations(rows))

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.ParetoScaler")


class Robust(ColumnScaling):
    """Like z-scores, but outliers do not set the scale."""

    name = "robust"
    meaning = "each column by its median and quartiles"

    def centre_and_spread(self, rows: Floats) -> tuple[Floats, Floats]:
        low, middle, high = np.quantile(rows, [0.25, 0.5, 0.75], axis=0)
        # As in scikit-learn, a column with equal quartiles is only centred.
        return middle, np.where(varies(np.array([low, high])), high - low, 1.0)

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec("sklearn.preprocessing.RobustScaler")


class Range(ColumnScaling):
    """Min-max scaling."""

    name = "range"
    meaning = "each column from 0 to 1"

    def centre_and_spread(self, rows: Floats) -> tuple[Floats, Floats]:
        return rows.min(axis=0), np.ptp(rows, axis=0)

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec("sklearn.preprocessing.MinMaxScaler")


def top_columns(rows: Floats, count: int) -> Ints:
    return np.sort(np.argsort(-rows.var(axis=0), kind="stable")[:count])


@dataclass(frozen=True)
class Top(Step):
    """Feature selection by variance."""

    name = "top"
    meaning = "the {} columns that vary most"
    argument_name = "N"

    argument: float = 0

    def __post_init__(self) -> None:
        if self.argument < 1 or self.argument % 1:
            raise Refusal("top needs a whole number of columns, as in top:500.")

    def check(self, rows: Floats) -> None:
        if self.argument > (width := rows.shape[1]):
            raise Refusal(f"top has only {width:,} columns to keep. Give top:{width} or fewer.")

    def fit(self, rows: Floats) -> State:
        return {"columns": top_columns(rows, int(self.argument))}

    def transform(self, rows: Floats, state: State) -> Floats:
        return rows.take(state["columns"], axis=1)

    def kept_columns(self, state: State) -> Ints:
        return state["columns"]

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.TopVariance", {"count": int(self.argument)})


class Impute(Step):
    """No name of --scaling: `--missing impute` puts it in front of every recipe."""

    name = "impute"
    meaning = "gaps filled with the median"

    def fit(self, rows: Floats) -> State:
        medians = np.zeros(rows.shape[1])
        seen = ~np.isnan(rows).all(axis=0)
        medians[seen] = np.nanmedian(rows[:, seen], axis=0)
        return {"medians": medians}

    def transform(self, rows: Floats, state: State) -> Floats:
        return np.where(np.isnan(rows), state["medians"], rows)

    def sklearn_spec(self) -> SklearnSpec:
        arguments = {"strategy": "median", "keep_empty_features": True}
        return SklearnSpec("sklearn.impute.SimpleImputer", arguments)
