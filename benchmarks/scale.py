"""Large tables, the reader and the verdict's cost. Run it with `make scale`."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from harness import FASHION, NO_FASHION, PCABENCH, fashion_files, timed

# Each prints the seconds that its own work took, without the imports.
READ_WITH_PANDAS = """
import sys, time, pandas
start = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""
READ_WITH_PCABENCH = """
import sys, time
from pcabench.experiment.files import open_experiment
from pcabench.study.run import load_dataset
start = time.perf_counter()
load_dataset(open_experiment(sys.argv[1]))
print(time.perf_counter() - start)
"""
# Prints the processor time of the rules, KMO, the bootstrap and the tests. Some of it overlaps
# other work, so it is an upper bound on what they add.
VERDICT_SHARE = """
import atexit, os, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from pcabench.cli.commands import app
from pcabench.study import fitting, spectra, sweep
spent = []
def clock(module, name):
    work = getattr(module, name)
    def clocked(*arguments):
        start = time.thread_time()
        try:
            return work(*arguments)
        finally:
            spent.append(time.thread_time() - start)
    setattr(module, name, clocked)
clock(spectra, "null_eigenvalues"); clock(sweep, "answer_rules")
clock(sweep, "judge_adequacy"); clock(fitting, "judge")
atexit.register(lambda: print(sum(spent)))
app(["digits"])
"""


def write_table(folder, rows):
    path = folder / f"table-{rows}.csv"
    if not path.exists():
        random = np.random.default_rng(0)
        centres, mixing = random.normal(size=(5, 12)), random.normal(size=(12, 100))
        labels = random.integers(5, size=rows)
        values = (centres[labels] + random.normal(size=(rows, 12))) @ mixing
        frame = pd.DataFrame(values + random.normal(size=(rows, 100))).add_prefix("x")
        frame.assign(label=np.array(list("abcde"))[labels]).to_csv(
            path, index=False, float_format="%.6g"
        )
    return path


def reading(folder):
    path = write_table(folder, 200_000)
    scripts = (READ_WITH_PCABENCH, READ_WITH_PANDAS)
    pairs = [
        [float(timed(sys.executable, "-c", s, path).output) for s in scripts] for _ in range(9)
    ]
    ours, pandas = map(median, zip(*pairs, strict=True))
    summary = f"200,000 x 100 CSV: {ours:.2f} s, {ours / pandas:.2f}x pandas.read_csv (limit 2x)"
    return summary, ours / pandas <= 2


def growth(folder):
    small, large = (
        timed(*PCABENCH, "run", write_table(folder, rows)) for rows in (20_000, 200_000)
    )
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    summary = (
        f"20,000 to 200,000 rows: {small.seconds:.0f} to {large.seconds:.0f} s ({time:.1f}x), "
        f"{small.megabytes:.0f} to {large.megabytes:.0f} MB ({memory:.1f}x; limit 10x each)"
    )
    return summary, max(time, memory) <= 10


def fashion(folder):
    if not FASHION.is_dir():
        return f"Fashion-MNIST {NO_FASHION}", True
    train, test = fashion_files(folder, 60_000)
    run = timed(*PCABENCH, "run", train, "--test", test)
    summary = (
        f"All of Fashion-MNIST: {run.seconds:.0f} s, {run.megabytes:.0f} MB (limits 600 s, 4000 MB)"
    )
    return summary, run.seconds < 600 and run.megabytes < 4000


def verdict(_folder):
    runs = [timed(sys.executable, "-c", VERDICT_SHARE) for _ in range(3)]
    share = median((cost := float(r.output.split()[-1])) / (r.seconds - cost) for r in runs)
    return f"The verdict adds at most {share:.1%} to `pcabench digits` (limit 10%)", share < 0.1


def main():
    cases = {case.__name__: case for case in (reading, verdict, growth, fashion)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=cases, help="default: all")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().case or cases:
            summary, met = cases[name](Path(folder))
            print(summary, "" if met else "MISSED", flush=True)
            passed &= met
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
