"""What the benchmarks share: timing a whole process, and their data."""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PCABENCH = [sys.executable, "-m", "pcabench"]
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
NO_FASHION = "skipped: install Debian's dataset-fashion-mnist, or set FASHION_MNIST to its folder"


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def timed(*command):
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"Failed: {' '.join(process.args)}")
        output.seek(0)
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_maxrss * unit / 1e6, output.read().decode())


def fashion_files(folder, training_rows):
    """Write the first training rows, and all test rows, as .npz."""
    paths = []
    for part, rows in (("train", training_rows), ("t10k", None)):
        images = gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())
        labels = gzip.decompress((FASHION / f"{part}-labels-idx1-ubyte.gz").read_bytes())
        paths.append(folder / f"fashion-{part}-{training_rows}.npz")
        np.savez(
            paths[-1],
            X=np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)[:rows],
            y=np.frombuffer(labels, np.uint8, offset=8)[:rows],
        )
    return paths
