"""Steps that learn something about each column."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from pcabench import arrays
from pcabench.arrays import Floats, Ints, Matrix, State, dense, is_sparse, sparse_moments, varies
from pcabench.steps.base import ESTIMATORS, Refusal, SklearnSpec, Step
from pcabench.steps.missing import conditional_means, normal_fit, with_covariance


def _deviations(rows: Floats) -> Floats:
    found: Floats = rows.std(axis=0, ddof=1)
    # The squares of such columns underflow. A power of two rounds nothing.
    tiny = (found < 1e-140) & (np.abs(rows[0]) < 1e-120)
    found[tiny] = (rows[:, tiny] * 2.0**600).std(axis=0, ddof=1) / 2.0**600
    return found


class ColumnScaling(Step):
    """Subtracts a centre and divides by a spread. A constant column becomes 0."""

    def transform(self, rows: Matrix, state: State) -> Matrix:
        if is_sparse(rows) and not state["centres"].any():
            return rows.multiply(state["factors"]).tocsr()
        centred = dense(rows) - state["centres"]
        centred *= state["factors"]
        return centred


def _state(centres: Floats, spreads: Floats, varying: arrays.Bools) -> State:
    factors = np.divide(1.0, spreads, out=np.zeros_like(spreads), where=varying)
    return {"centres": centres, "factors": factors}


class ByDeviation(ColumnScaling):
    """Divides by a power of the sample deviation, so it needs only a mean and a variance."""

    takes_sparse = True
    power: ClassVar[float] = 1

    def fit(self, rows: Matrix) -> State:
        if not is_sparse(rows):
            return self.state_for(rows.mean(axis=0), _deviations(rows), varies(rows))
        # Centring would fill the zeros, and PCA centres anyway.
        deviations = np.sqrt(sparse_moments(rows)[1])
        return self.state_for(np.zeros(len(deviations)), deviations, varies(arrays.extremes(rows)))

    def state_for(self, means: Floats, deviations: Floats, varying: arrays.Bools) -> State:
        return _state(means, deviations**self.power, varying)

    def sparse_spec(self) -> SklearnSpec:
        return replace(self.sklearn_spec(), arguments={"with_mean": False})


@dataclass(frozen=True)
class Standardise(ByDeviation):
    """z-scores. A level's 0 and 1 are only centred, as a rare one would outweigh all else."""

    name = "column"
    meaning = "each column standardised"
    levels: tuple[int, ...] = ()

    @property
    def words(self) -> str:
        return "numbers standardised, categories centred" if self.levels else self.meaning

    def state_for(self, means: Floats, deviations: Floats, varying: arrays.Bools) -> State:
        spreads = deviations.copy()
        spreads[list(self.levels)] = 1
        return _state(means, spreads, varying)

    def sklearn_spec(self) -> SklearnSpec:
        if self.levels:
            return SklearnSpec(f"{ESTIMATORS}.MixedScaler", {"levels": list(self.levels)})
        return SklearnSpec(f"{ESTIMATORS}.SampleScaler")

    def proportional_spec(self) -> SklearnSpec:
        plain = SklearnSpec("sklearn.preprocessing.StandardScaler")
        return self.sklearn_spec() if self.levels else plain


class Famd(Standardise):
    """Factor analysis of mixed data (Pages 2004), in which a category weighs as a number does."""

    name = "famd"

    @property
    def words(self) -> str:
        return "numbers standardised, levels weighted"

    def state_for(self, means: Floats, deviations: Floats, varying: arrays.Bools) -> State:
        # For 0 and 1 this is the root of the level's share, with the n - 1 of a sample.
        spreads, levels = deviations.copy(), list(self.levels)
        spreads[levels] /= np.sqrt((1 - means[levels]).clip(1e-12))
        return _state(means, spreads, varying)

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.FamdScaler", {"levels": list(self.levels)})


class Pareto(ByDeviation):
    """Halfway between no scaling and z-scores, as in metabolomics."""

    name = "pareto"
    meaning = "each column over the root of its deviation"
    power = 0.5

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.ParetoScaler")


class Robust(ColumnScaling):
    """Like z-scores, but outliers do not set the scale."""

    name = "robust"
    meaning = "each column by its median and quartiles"

    def fit(self, rows: Floats) -> State:
        low, middle, high = np.quantile(rows, [0.25, 0.5, 0.75], axis=0)
        # As in scikit-learn, a column with equal quartiles is only centred.
        spreads = np.where(varies(np.array([low, high])), high - low, 1.0)
        return _state(middle, spreads, varies(rows))

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec("sklearn.preprocessing.RobustScaler")


class Range(ColumnScaling):
    """Min-max scaling."""

    name = "range"
    meaning = "each column from 0 to 1"

    def fit(self, rows: Floats) -> State:
        return _state(rows.min(axis=0), np.ptp(rows, axis=0), varies(rows))

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec("sklearn.preprocessing.MinMaxScaler")


def top_columns(rows: Matrix, count: int) -> Ints:
    variances = sparse_moments(rows)[1] if is_sparse(rows) else rows.var(axis=0)
    return np.sort(np.argsort(-variances, kind="stable")[:count])


@dataclass(frozen=True)
class Top(Step):
    """Feature selection by variance."""

    name = "top"
    meaning = "the {} columns that vary most"
    argument_name = "N"
    takes_sparse = True

    argument: float = 0

    def __post_init__(self) -> None:
        if self.argument < 1 or self.argument % 1:
            raise Refusal("top needs a whole number of columns, as in top:500.")

    def check(self, rows: Floats) -> None:
        if self.argument > (width := rows.shape[1]):
            raise Refusal(f"top has only {width:,} columns to keep. Give top:{width} or fewer.")

    def fit(self, rows: Floats) -> State:
        return {"columns": top_columns(rows, int(self.argument))}

    def transform(self, rows: Matrix, state: State) -> Matrix:
        return rows[:, state["columns"]] if is_sparse(rows) else rows.take(state["columns"], axis=1)

    def kept_columns(self, state: State) -> Ints:
        return state["columns"]

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.TopVariance", {"count": int(self.argument)})


class Impute(Step):
    """Fills in medians. It is no --scaling, and leads any recipe that meets missing cells."""

    name = "impute"
    meaning = "missing cells filled with the median"
    takes_sparse = True

    def fit(self, rows: Matrix) -> State:
        count, width = rows.shape
        medians, columns = np.zeros(width), np.arange(width)
        if is_sparse(rows):
            # The median of a column that is mostly zeros is 0.
            columns = columns[2 * np.bincount(rows.indices, minlength=width) >= count]
            rows = dense(rows[:, columns])
        seen = ~np.isnan(rows).all(axis=0)
        medians[columns[seen]] = np.nanmedian(rows[:, seen], axis=0)
        return {"medians": medians}

    def transform(self, rows: Matrix, state: State) -> Matrix:
        if is_sparse(rows):
            filled = np.where(np.isnan(rows.data), state["medians"][rows.indices], rows.data)
            return type(rows)((filled, rows.indices, rows.indptr), rows.shape)
        missing = np.isnan(rows)
        return np.where(missing, state["medians"], rows) if missing.any() else rows

    def sklearn_spec(self) -> SklearnSpec:
        arguments = {"strategy": "median", "keep_empty_features": True}
        return SklearnSpec("sklearn.impute.SimpleImputer", arguments)


class Regress(Impute):
    """Fills a missing cell from the rest of its row, and leaves the covariance unshrunk."""

    takes_sparse = False

    def fit(self, rows: Floats) -> State:
        return dict(zip(("mean", "covariance"), normal_fit(rows), strict=True))

    def transform(self, rows: Floats, state: State) -> Floats:
        return conditional_means(rows, **state)[0] if np.isnan(rows).any() else rows

    def transform_training(self, rows: Floats, state: State) -> Floats:
        filled = self.transform(rows, state)
        return rows if filled is rows else with_covariance(filled, state["covariance"])
