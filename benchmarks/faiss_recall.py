"""The baseline for neighbours: faiss fits one PCA, and searches exactly at each k.

Usage: faiss_recall.py TRAIN QUERIES KS. Prints the recall at each k as JSON.
"""

import json
import sys

import faiss
import numpy as np


def main(train, queries, ks):
    points, queries = (np.load(path).astype(np.float32) for path in (train, queries))
    ks = [int(k) for k in ks.split(",")]
    true = faiss.knn(queries, points, 10)[1]
    pca = faiss.PCAMatrix(points.shape[1], max(ks))
    pca.train(points)
    points, queries = pca.apply(points), pca.apply(queries)
    found = (faiss.knn(queries[:, :k].copy(), points[:, :k].copy(), 10)[1] for k in ks)
    print(json.dumps([(each[:, :, None] == true[:, None]).any(axis=2).mean() for each in found]))


if __name__ == "__main__":
    main(*sys.argv[1:])
