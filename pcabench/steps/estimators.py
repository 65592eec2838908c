"""What scikit-learn lacks, in its terms. pipeline.py gets a copy of the source that it needs."""
# mypy: allow-subclassing-any

import re
from typing import Any, Self

import numpy as np
from scipy.signal import savgol_filter
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from pcabench.arrays import Floats
from pcabench.steps.columns import top_columns
from pcabench.steps.missing import conditional_means, normal_fit, with_covariance
from pcabench.steps.rows import (
    axis_columns,
    in_segments,
    on_axis,
    scatter_corrected,
    standardised_rows,
    usual_total,
)


class SampleScaler(StandardScaler):
    """Divides by the sample deviation (n - 1), which matters when scores are not whitened."""

    scale_: Floats

    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X)
        self.scale_ *= np.sqrt((rows := np.shape(X)[0]) / (rows - 1))
        return self


class MixedScaler(SampleScaler):
    """Standardises numbers, and only centres the columns of 0 and 1 at the positions `levels`."""

    def __init__(self, levels: Any = ()) -> None:
        super().__init__()
        self.levels = levels

    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X).scale_[list(self.levels)] = 1
        # A level that training lacks must say nothing.
        self.scale_[np.ptp(np.asarray(X), axis=0) == 0] = np.inf
        return self


class FamdScaler(MixedScaler):
    """Standardises numbers, and divides each of the `levels` by the root of its share."""

    def fit(self, X: Any, y: Any = None) -> Self:
        rows, levels = np.asarray(X, dtype=float), list(self.levels)
        shares, spreads = rows.mean(axis=0)[levels], rows.std(axis=0, ddof=1)[levels]
        scales = np.where(spreads, spreads / np.sqrt(1 - shares + 1e-300), np.inf)
        super().fit(X).scale_[levels] = scales
        return self


class LogCounts(TransformerMixin, BaseEstimator):
    """Scales each row to the usual total, and takes logarithms of 1 + x."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.total_ = usual_total(_floats(X))
        return self

    def transform(self, X: Any) -> Any:
        return np.log1p(to_total(_floats(X), self.total_))


class FromKnownCells(TransformerMixin, BaseEstimator):
    """A scaling and a PCA of the covariance that EM finds. A row is placed by the cells it has."""

    def __init__(self, scale: Any = None, pca: Any = None) -> None:
        self.scale, self.pca = scale, pca

    def fit(self, X: Any, y: Any = None) -> Self:
        self.normal_ = normal_fit(rows := np.asarray(X, dtype=float))
        rows = with_covariance(conditional_means(rows, *self.normal_)[0], self.normal_[1])
        self.steps_ = clone(make_pipeline(self.scale, self.pca)).fit(rows)
        return self

    def transform(self, X: Any) -> Any:
        return self.steps_.transform(conditional_means(np.asarray(X, float), *self.normal_)[0])


class ParetoScaler(SampleScaler):
    """Divides by the square root of the sample deviation."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.scale_ = np.sqrt(super().fit(X).scale_)
        return self


def _floats(X: Any) -> Any:
    return csr_array(X, dtype=float) if hasattr(X, "toarray") else np.asarray(X, dtype=float)


def made_dense(X: Any) -> Any:
    return X.toarray() if hasattr(X, "toarray") else X


class TopVariance(TransformerMixin, BaseEstimator):
    """Keeps the columns of highest variance."""

    def __init__(self, count: int) -> None:
        self.count = count

    def fit(self, X: Any, y: Any = None) -> Self:
        self.columns_ = top_columns(_floats(X), self.count)
        return self

    def transform(self, X: Any) -> Any:
        return _floats(X)[:, self.columns_]


class ScatterCorrection(TransformerMixin, BaseEstimator):
    """Matches each row to the mean row."""

    def __init__(self, stretches: Any = ()) -> None:
        self.stretches = stretches

    def fit(self, X: Any, y: Any = None) -> Self:
        self.reference_ = np.asarray(X, dtype=float).mean(axis=0)[axis_columns(self.stretches)]
        return self

    def transform(self, X: Any) -> Floats:
        rows = np.asarray(X, dtype=float)
        return on_axis(lambda own: scatter_corrected(own, self.reference_), rows, self.stretches)


class RelativeRidge(RidgeCV):
    """Tries penalties in proportion to the rows' total scatter, so that units do not matter."""

    def fit(self, X: Any, y: Any) -> Any:
        self.alphas = len(X) * np.var(X, axis=0).sum() * np.logspace(-9, 1, 31)
        return super().fit(X, y)


class BalancedLda(LinearDiscriminantAnalysis):
    """Takes all classes as equally likely."""

    def fit(self, X: Any, y: Any) -> Any:
        self.priors = np.full(classes := len(np.unique(y)), 1 / classes)
        return super().fit(X, y)


class PlsClassifier(ClassifierMixin, BaseEstimator):
    """PLS-DA: regresses a column of 0 and 1 for each class, and predicts the largest."""

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        regression = PLSRegression(self.n_components, scale=False, max_iter=10_000, tol=1e-16)
        self.regression_ = regression.fit(X, np.eye(len(self.classes_))[codes])
        return self

    def predict(self, X: Any) -> Any:
        return self.classes_[self.regression_.predict(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> Any:
        values = self.regression_.predict(X)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values


def snv(X: Any, stretches: Any = ()) -> Floats:
    return on_axis(standardised_rows, np.asarray(X, dtype=float), stretches)


def savgol_apart(X: Any, stretches: Any, window: int, derivative: int) -> Floats:
    """The Savitzky-Golay filter, on each segment of the rows by itself."""

    def filtered(own: Floats, length: int) -> Any:
        return savgol_filter(own, length, 2, derivative)

    return in_segments(filtered, np.asarray(X, dtype=float), stretches, window, derivative)


def to_total(X: Any, total: float) -> Any:
    """Make each row's absolute values add up to the total."""
    return total * normalize(X, norm="l1")


def as_gaps(X: Any, codes: list[float], own: Any = None) -> Floats:
    """Turn the numbers that stand for a missing value into NaN. `own` has those of one column."""
    rows = np.array(X, dtype=float)
    for at, numbers in (own or {}).items():
        rows[np.isin(rows[:, at], numbers), at] = np.nan
    return np.where(np.isin(rows, codes), np.nan, rows)


def one_hot(
    X: Any, levels: dict[str, list[list[str]]], gaps: list[str], shares: Any = None
) -> Floats:
    """Turn each category into columns of 0 and 1. A column with no levels holds numbers.

    A blank or a new level gets its column's `shares`, or else zeros.
    """
    if any(name in levels for name in getattr(X, "columns", ())):
        X = X[list(levels)]
    blank, columns = {level_key(word.lower()) for word in gaps}, []
    for cells, (name, groups) in zip(np.asarray(X, dtype=object).T, levels.items(), strict=True):
        keys = [level_key(cell) for cell in cells]
        keys = ["" if folded(key) in blank else key for key in keys]
        # pandas.read_csv takes the word None for a missing cell.
        if ["None"] in groups and [""] not in groups:
            keys = ["None" if key == "" else key for key in keys]
        if not groups:
            columns.append([[np.nan if key == "" else float(key)] for key in keys])
            continue
        place = {level_key(level): at for at, group in enumerate(groups) for level in group}
        spellings = list(map(folded, place))
        alike = {folded(key): at for key, at in place.items() if spellings.count(folded(key)) == 1}
        rows = np.vstack([np.eye(len(groups)), (shares or {}).get(name, np.zeros(len(groups)))])
        columns.append(rows[[place.get(key, alike.get(folded(key), -1)) for key in keys]].tolist())
    return np.hstack(columns)


def folded(key: Any) -> Any:
    return key.casefold() if isinstance(key, str) else key


def level_key(cell: Any) -> Any:
    """What the spellings of one level share, such as 1 and "1.0", or True and "TRUE"."""
    text = (cell.decode() if isinstance(cell, bytes) else "" if cell is None else str(cell)).strip()
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return float(text)
    return text.capitalize() if text.lower() in ("true", "false") else text


def magnified(X: Any, power: int) -> Any:
    """X times a power of two, as scikit-learn takes values below about 1e-15 for zero."""
    return np.ldexp(np.asarray(X, dtype=float), power)
