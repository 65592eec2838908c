"""The baseline: the same candidates with GridSearchCV. Prints each one's score as JSON.

Usage: gridsearch.py TRAIN TEST CANDIDATES, where TEST may be a number of repeats of 5-fold
cross-validation, and CANDIDATES is a file of the settings as a result lists them.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.signal import savgol_filter
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, RepeatedKFold, RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler, scale
from sklearn.svm import SVC


class Msc(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.reference_ = X.mean(axis=0)
        return self

    def transform(self, X):
        slopes, intercepts = np.polyfit(self.reference_, X.T, 1)
        return (X - intercepts[:, None]) / slopes[:, None]


class RelativeRidge(RidgeCV):
    def fit(self, X, y):
        self.alphas = len(X) * X.var(axis=0).sum() * np.logspace(-9, 1, 31)
        return super().fit(X, y)


def derivative(order):
    return FunctionTransformer(
        savgol_filter, kw_args={"window_length": 11, "polyorder": 2, "deriv": order}
    )


SNV = FunctionTransformer(scale, kw_args={"axis": 1})
SCALERS = {
    "none": "passthrough",
    "column": StandardScaler(),
    "row": Normalizer("l1"),
    "snv": SNV,
    "msc": Msc(),
    "snv+deriv1": make_pipeline(SNV, derivative(1)),
    "deriv2": derivative(2),
}
MODELS = {
    "svc": SVC,
    "lda": LinearDiscriminantAnalysis,
    "knn": lambda neighbors: KNeighborsClassifier(neighbors),
    "logistic": lambda C: LogisticRegression(C=C, tol=1e-6, max_iter=10_000),
    "linear": LinearRegression,
    "ridge": RelativeRidge,
}


def load(path):
    if path.endswith(".npz"):
        arrays = np.load(path)
        return arrays["X"].astype(float), arrays["y"]
    table = np.loadtxt(path, delimiter=",")
    return table[:, :-1], table[:, -1]


def steps(candidate, solver):
    k, name, pca = candidate["k"], candidate["model"], "passthrough"
    if name == "pls":
        model = PLSRegression(k, scale=False)
    else:
        model = MODELS[name](**candidate["params"])
        pca = PCA(k, whiten=candidate["whiten"], svd_solver=solver) if k else pca
    return {"scale": [SCALERS[candidate["scaling"]]], "pca": [pca], "model": [model]}


def main(train, test, candidates):
    (X, y), candidates = load(train), json.loads(Path(candidates).read_text())
    regresses = candidates[0]["model"] == "linear"
    if test.isdigit():
        kind = RepeatedKFold if regresses else RepeatedStratifiedKFold
        splits = kind(n_splits=5, n_repeats=int(test), random_state=0)
    else:
        test_X, test_y = load(test)
        splits = [(np.arange(len(y)), len(y) + np.arange(len(test_y)))]
        X, y = np.vstack([X, test_X]), np.concatenate([y, test_y])
    # On these spectra the default solver is the randomised one, whose errors are not exact.
    grid = [steps(each, "full" if regresses else "auto") for each in candidates]
    pipeline = Pipeline([(name, values[0]) for name, values in grid[0].items()])
    scoring = "neg_mean_squared_error" if regresses else "accuracy"
    search = GridSearchCV(pipeline, grid, cv=splits, scoring=scoring, n_jobs=2, refit=False)
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    print(json.dumps((np.sqrt(-scores) if regresses else scores).tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
