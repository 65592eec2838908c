"""The scalings that scikit-learn lacks. pipeline.py gets a copy of the source of each."""

from typing import Any, Self

import numpy as np
from sklearn.preprocessing import StandardScaler


class SampleScaler(StandardScaler):  # type: ignore[misc]
    """Divides by the sample deviation (n - 1), which matters when scores are not whitened."""

    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X)
        self.scale_ *= np.sqrt(len(X) / (len(X) - 1))
        return self


def snv(X: Any) -> Any:
    """Give each row mean 0 and standard deviation 1."""
    rows = np.asarray(X, dtype=float)
    deviations = rows.std(axis=1, ddof=1, keepdims=True)
    flat = np.ptp(rows, axis=1, keepdims=True) <= 1e-14 * np.abs(rows).max(axis=1, keepdims=True)
    return (rows - rows.mean(axis=1, keepdims=True)) / np.where(flat, np.inf, deviations)
