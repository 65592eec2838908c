"""The baseline: the same sweep with GridSearchCV. Prints each setting's score as JSON.

Usage: gridsearch.py TRAIN TEST SCALINGS KS, where TEST is "-" for cross-validation.
"""

import json
import sys

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

SCALERS = {"none": "passthrough", "column": StandardScaler(), "row": Normalizer("l1")}


def load(path):
    if path.endswith(".npz"):
        arrays = np.load(path)
        return arrays["X"].astype(float), arrays["y"]
    table = np.loadtxt(path, delimiter=",")
    return table[:, :-1], table[:, -1].astype(int)


def main(train, test, scalings, ks):
    X, y = load(train)
    splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    if test != "-":
        test_X, test_y = load(test)
        splits = [(np.arange(len(y)), len(y) + np.arange(len(test_y)))]
        X, y = np.vstack([X, test_X]), np.concatenate([y, test_y])
    pipeline = Pipeline(
        [("scale", "passthrough"), ("pca", PCA(whiten=True)), ("svc", SVC(gamma="auto"))]
    )
    settings = [(name, int(k)) for name in scalings.split(",") for k in ks.split(",")]
    grid = [{"scale": [SCALERS[name]], "pca__n_components": [k]} for name, k in settings]
    search = GridSearchCV(pipeline, grid, cv=splits, n_jobs=2, refit=False).fit(X, y)
    scores = search.cv_results_["mean_test_score"]
    print(json.dumps({f"{name} {k}": s for (name, k), s in zip(settings, scores, strict=True)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
