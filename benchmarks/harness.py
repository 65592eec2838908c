"""What the benchmarks share: timing a whole process, and their data."""

import gzip
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PCABENCH = [sys.executable, "-m", "pcabench"]
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
ROOT = Path(__file__).parent.parent
STOPWATCH = Path(__file__).with_name("stopwatch.py")
DIGITS = [ROOT / "data" / f"optdigits.{part}" for part in ("tra", "tes")]
NO_FASHION = "skipped: install Debian's dataset-fashion-mnist, or set FASHION_MNIST to its folder"


@dataclass(frozen=True)
class Run:
    seconds: float
    processor_seconds: float
    megabytes: float
    output: str


def timed(*command):
    words = [str(part) for part in command]
    watched = subprocess.run(
        [sys.executable, STOPWATCH, *words], stdout=subprocess.PIPE, check=False
    )
    if watched.returncode:
        sys.exit(f"Failed: {' '.join(words)}")
    return Run(**json.loads(watched.stdout))


def fashion(part):
    """The images and labels of "train" or "t10k"."""
    images = gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels, np.frombuffer(labels, np.uint8, offset=8)


def fashion_files(folder, training_rows):
    """Write the first training rows, and all test rows, as .npz."""
    paths = []
    for part, rows in (("train", training_rows), ("t10k", None)):
        images, labels = fashion(part)
        paths.append(folder / f"fashion-{part}-{training_rows}.npz")
        np.savez(paths[-1], X=images[:rows], y=labels[:rows])
    return paths


def documents(rows, columns, seed, length=108):
    """TF-IDF of so many words a row, on 20 topics, and those topics."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    random, common = np.random.default_rng(seed), 1 / (np.arange(columns) + 30)
    topics = common * np.random.default_rng(1).lognormal(0, 1, (20, columns))
    labels, words = random.integers(20, size=rows), np.empty((rows, length), np.int32)
    for label, own in enumerate(topics):
        chances = 0.35 * own / own.sum() + 0.65 * common / common.sum()
        words[labels == label] = random.choice(
            columns, (np.sum(labels == label), length), p=chances
        )
    places = np.arange(rows, dtype=np.int32).repeat(length), words.ravel()
    counts = sparse.csr_array((np.ones(words.size), places), (rows, columns))
    return TfidfTransformer().fit_transform(counts), labels


def embeddings(path, rows):
    """Writes 384 columns in single precision: 40 directions that fade, in noise."""
    random = np.random.default_rng(0)
    mixing = random.standard_normal((40, 384), "f") / np.arange(1, 41, dtype="f")[:, None] ** 0.5
    table = np.lib.format.open_memmap(path, "w+", "f", (rows, 384))
    for start in range(0, rows, 50_000):
        signal = random.standard_normal((50_000, 40), "f") @ mixing
        table[start : start + 50_000] = signal + random.random((50_000, 384), "f")
    return path


def spectra(random, rows, columns):
    """Overlapping peaks with scatter and noise, and a target that follows their heights."""
    heights, axis = random.uniform(1, 2, (rows, 6)), np.linspace(0, 1, columns)
    peaks = np.exp(-(((axis - np.linspace(0.15, 0.85, 6)[:, None]) / 0.1) ** 2))
    curves = heights @ peaks * random.uniform(0.9, 1.1, (rows, 1)) + random.uniform(1, 2, (rows, 1))
    target = 80 + heights @ [4, -3, 2, 0, 1, -1] + random.normal(0, 0.3, rows)
    return curves + random.normal(0, 0.02, curves.shape), target
