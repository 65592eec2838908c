"""A rotated PCA in scikit-learn's terms. Pickled pipelines name this module's path."""
# mypy: allow-subclassing-any

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.utils.sparsefuncs import mean_variance_axis

from pcabench.arrays import Floats, varies
from pcabench.pca.rotation import rotation_matrix, score_matrix


class RotatedPCA(TransformerMixin, BaseEstimator):
    """PCA, then a rotation of the correlations between the columns and the components."""

    def __init__(self, n_components: int = 2, rotation: str = "varimax") -> None:
        self.n_components = n_components
        self.rotation = rotation

    def fit(self, X: Any, y: Any = None) -> Self:
        solver = "arpack" if hasattr(X, "toarray") else "full"
        pca = PCA(self.n_components, svd_solver=solver, random_state=0)
        scores = pca.set_output(transform="default").fit_transform(X)
        if hasattr(X, "toarray"):
            lengths = np.sqrt(X.shape[0] * mean_variance_axis(X.astype(float), axis=0)[1])
            columns = X[:, lengths > 0].multiply(1 / lengths[lengths > 0])
        else:
            X = np.asarray(X, float)
            centred = (X - X.mean(axis=0))[:, varies(X)]
            columns = centred / np.linalg.norm(centred, axis=0)
        correlations = columns.T @ (scores / np.linalg.norm(scores, axis=0))
        matrix, _ = rotation_matrix(correlations, self.rotation)
        self.pca_ = pca
        self.score_matrix_ = score_matrix(matrix, pca.explained_variance_, pca.components_)
        return self

    def transform(self, X: Any) -> Floats:
        return np.asarray(self.pca_.transform(X) @ self.score_matrix_)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.pca_.get_feature_names_out(input_features)
