"""A rotated PCA in scikit-learn's terms. Pickled pipelines hold these names, so none may change."""
# mypy: allow-subclassing-any

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA

from pcabench.arrays import Floats, varies
from pcabench.pca.rotation import rotation_matrix, score_matrix


class RotatedPCA(TransformerMixin, BaseEstimator):
    """PCA, then varimax or promax on the correlations between the columns and the components."""

    def __init__(self, n_components: int = 2, rotation: str = "varimax") -> None:
        self.n_components = n_components
        self.rotation = rotation

    def fit(self, X: Any, y: Any = None) -> Self:
        pca = PCA(self.n_components, svd_solver="full").set_output(transform="default")
        scores, X = pca.fit_transform(X), np.asarray(X, float)
        centred = (X - X.mean(axis=0))[:, varies(X)]
        columns, components = (each / np.linalg.norm(each, axis=0) for each in (centred, scores))
        matrix, _ = rotation_matrix(columns.T @ components, self.rotation)
        self.pca_ = pca
        self.score_matrix_ = score_matrix(matrix, pca.explained_variance_, pca.components_)
        return self

    def transform(self, X: Any) -> Floats:
        return np.asarray(self.pca_.transform(X) @ self.score_matrix_)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.pca_.get_feature_names_out(input_features)
