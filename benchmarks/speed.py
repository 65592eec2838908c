"""Whole-process time against GridSearchCV(n_jobs=2, refit=False). Run it with `make bench`."""

import argparse
import csv
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from harness import FASHION, NO_FASHION, PCABENCH, fashion_files, timed
from sklearn.datasets import load_breast_cancer

HERE = Path(__file__).parent
DIGITS = [HERE.parent / "data" / f"optdigits.{part}" for part in ("tra", "tes")]
FASHION_KS = [4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256]
# libsvm's stopping tolerance moves a few predictions: 2 of the digits' 1,797 test images.
AGREEMENT = 2.001 / 1797
REQUIRED = {"digits-row": 2.2, "digits": 3.0, "cancer": 2.2, "fashion": 3.0}


@dataclass(frozen=True)
class Case:
    ours: list
    baseline: list


def make_case(name, folder):
    if name.startswith("digits"):
        scalings = "row" if name == "digits-row" else "none,column,row"
        files, ks, ours = DIGITS, range(1, 33), ["digits"]
    elif name == "cancer":
        files, scalings, ks = [folder / "cancer.csv", "-"], "none,column,row", range(1, 30)
        np.savetxt(files[0], np.column_stack(load_breast_cancer(return_X_y=True)), "%.10g", ",")
        ours = ["run", files[0], "--target", 31]
    else:
        files, scalings, ks = fashion_files(folder, 10_000), "none", FASHION_KS
        ours = ["run", files[0], "--test", files[1]]
    sweep = ",".join(map(str, ks))
    return Case(
        [*PCABENCH, *ours, "--scaling", scalings, "--sweep", sweep, "--jobs", 2, "--quiet"],
        [sys.executable, HERE / "gridsearch.py", *files, scalings, sweep],
    )


def largest_gap(case, baseline_output):
    rows = csv.DictReader(timed(*case.ours, "--format", "csv").output.splitlines())
    ours = {f"{row['scaling']} {row['k']}": float(row["accuracy"]) for row in rows}
    return max(abs(ours[setting] - score) for setting, score in json.loads(baseline_output).items())


def measure(name, case, runs):
    pairs = [(timed(*case.ours), timed(*case.baseline)) for _ in range(runs)]
    ours, baseline = (median(run.seconds for run in side) for side in zip(*pairs, strict=True))
    ratios = [theirs.seconds / mine.seconds for mine, theirs in pairs]
    gap = largest_gap(case, pairs[0][1].output)
    passed = baseline / ours >= REQUIRED[name] and gap <= AGREEMENT
    print(
        f"{name:<11}{ours:>8.1f} s{baseline:>11.1f} s{baseline / ours:>7.2f}x"
        f"{min(ratios):>6.1f}-{max(ratios):.1f}{REQUIRED[name]:>8.1f}x"
        f"{max(mine.megabytes for mine, _ in pairs):>7.0f} MB{gap:>11.5f}",
        " ok" if passed else " MISSED",
        flush=True,
    )
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=REQUIRED, help="default: all")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("case         pcabench GridSearchCV   ratio   spread required    memory  score gap")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.case or REQUIRED:
            if name == "fashion" and not FASHION.is_dir():
                print(f"{name:<11}{NO_FASHION}")
            else:
                passed &= measure(name, make_case(name, Path(folder)), arguments.runs)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
