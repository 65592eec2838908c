"""What a user would write for a mixed, a sparse or a very long table. Each is timed as a process.

Usage: peers.py NAME ARGUMENTS...
"""

import json
import sys

import numpy as np

ROWS_PER_BLOCK = 20_000


def sparse_search(train, test, ks):
    from scipy import sparse
    from sklearn.datasets import load_svmlight_files
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import Normalizer

    X, y, test_X, test_y = load_svmlight_files([train, test])
    split = np.arange(len(y)), len(y) + np.arange(len(test_y))
    pca = PCA(whiten=True, svd_solver="arpack", random_state=0)
    grid = [
        {"pca__n_components": [int(k) for k in ks.split(",")]},
        {"pca": [Normalizer()], "model": [RidgeClassifier(solver="sparse_cg")]},
    ]
    pipeline = Pipeline([("pca", pca), ("model", LinearDiscriminantAnalysis())])
    search = GridSearchCV(pipeline, grid, cv=[split], n_jobs=2, refit=False)
    search.fit(sparse.vstack([X, test_X]), np.append(y, test_y))
    print(json.dumps(search.cv_results_["mean_test_score"].tolist()))


def forest(path):
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_score

    table = pd.read_csv(path)
    X = pd.get_dummies(table.drop(columns="y"))
    print(cross_val_score(RandomForestClassifier(), X.fillna(X.median()), table["y"]).mean())


def incremental(path):
    from sklearn.decomposition import IncrementalPCA

    print(json.dumps(IncrementalPCA(64).fit(np.load(path, "r")).explained_variance_.tolist()))


def numpy_loop(model, path, output):
    saved, rows = np.load(model), np.load(path, "r")
    centres, factors = saved["step1.centres"], saved["step1.factors"]
    mean, components = saved["pca.mean"], saved["pca.components"]
    scores = np.lib.format.open_memmap(output, "w+", float, (len(rows), len(components)))
    for start in range(0, len(rows), ROWS_PER_BLOCK):
        block = slice(start, start + ROWS_PER_BLOCK)
        scores[block] = ((rows[block] - centres) * factors - mean) @ components.T


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
