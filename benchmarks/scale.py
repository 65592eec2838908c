"""Large tables, reading, predicting and the second opinion's cost. Run it with `make scale`."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from harness import FASHION, NO_FASHION, PCABENCH, documents, embeddings, fashion_files, timed
from scenarios import mixed
from sklearn.datasets import dump_svmlight_file

# Each prints the seconds that its own work took, without the imports.
READ_WITH_PANDAS = """
import sys, time, pandas
start = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""
READ_WITH_PCABENCH = """
import json, sys, time, pandas
from pcabench.checks.rows import checked_rows
from pcabench.schema.loading import read_tables
from pcabench.settings.data import Inputs, Supplied
start = time.perf_counter()
checked_rows(read_tables(Inputs(data=sys.argv[1], **json.loads(sys.argv[2])), Supplied()))
print(time.perf_counter() - start)
"""
# The command, which then prints the processor time of the shuffles, as a share of its own time.
TIME_THE_SHUFFLES = """
import time; start = time.perf_counter()
import runpy, pcabench.explain.associations as tests, pcabench.cli as cli
spent, untimed, leave = [], tests._permutation_p, cli._exit_now
def permutation_p(*arguments):
    before, p = time.thread_time(), untimed(*arguments)
    spent.append(time.thread_time() - before)
    return p
tests._permutation_p = permutation_p
cli._exit_now = lambda code: (print(sum(spent) / (time.perf_counter() - start)), leave(code))
runpy.run_module("pcabench", run_name="__main__")
"""
PEER = [sys.executable, Path(__file__).with_name("peers.py")]
RELEASED = os.environ.get("RELEASED_PCABENCH")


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


def reading_times(path, **options):
    commands = [(READ_WITH_PCABENCH, path, json.dumps(options)), (READ_WITH_PANDAS, path)]
    pairs = [
        [float(timed(sys.executable, "-c", *each).output) for each in commands] for _ in range(5)
    ]
    return map(median, zip(*pairs, strict=True))


def reading(folder):
    ours, pandas = reading_times(write_table(folder, 200_000))
    summary = f"200,000 x 100 CSV: {ours:.2f} s, {ours / pandas:.2f}x pandas.read_csv (limit 1.2x)"
    return summary, ours / pandas <= 1.2


def counts(folder):
    samples, path, sheet = (
        [f"s{n}" for n in range(8)],
        folder / "counts.csv",
        folder / "samples.csv",
    )
    values = np.random.default_rng(0).negative_binomial(1, 0.01, (64_000, 8))
    genes = pd.Index([f"ENSG{n:011}" for n in range(64_000)], name="gene")
    pd.DataFrame(values, genes, samples).to_csv(path)
    pd.DataFrame({"sample": samples, "class": ["treated", "control"] * 4}).to_csv(
        sheet, index=False
    )
    ours, pandas = reading_times(path, transpose=True, labels=str(sheet), target="class")
    limit = 5 * pandas + 1
    return (
        f"64,000 genes x 8, transposed and joined: {ours:.2f} s (limit {limit:.2f} s)",
        ours <= limit,
    )


def wide(folder):
    random, labels = np.random.default_rng(0), np.arange(60) % 2
    values = random.normal(8, 1, (60, 20_000)) + labels[:, None] * random.normal(0, 0.2, 20_000)
    frame = pd.DataFrame(values).add_prefix("g").assign(label=np.array(["a", "b"])[labels])
    frame.to_csv(path := folder / "wide.csv", index=False, float_format="%.4f")
    run = timed(*PCABENCH, "run", path)
    summary = f"60 x 20,000: {run.seconds:.1f} s, {run.processor_seconds:.1f} processor seconds"
    if RELEASED:
        summary += f"; release 0.1.0 takes {timed(RELEASED, 'run', path).processor_seconds:.1f}"
    return summary, True


def predicting(folder):
    header, _, body = write_table(folder, 200_000).read_bytes().partition(b"\n")
    (path := folder / "million.csv").write_bytes(header + b"\n" + body * 5)
    options = ["--target", "x0", "--scaling", "column", "--components", 12, "--sweep", 12]
    options += ["--model", "linear"]
    timed(
        *PCABENCH,
        "run",
        write_table(folder, 20_000),
        *options,
        "--out",
        folder / "model",
        "--quiet",
    )
    predict = [*PCABENCH, "predict", folder / "model", path, "--output", folder / "predicted.csv"]
    pairs = [
        (timed(*predict).seconds, float(timed(sys.executable, "-c", READ_WITH_PANDAS, path).output))
        for _ in range(2)
    ]
    ours, pandas = map(median, zip(*pairs, strict=True))
    summary = f"Predicting a million rows x 100: {ours:.1f} s, {ours / pandas:.2f}x pandas.read_csv"
    return f"{summary} (limit 1.2x)", ours / pandas <= 1.2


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


def first_run(folder):
    runs = []
    for rows in (600, 6000):
        table, labels = mixed(np.random.default_rng(0), rows)
        table.assign(y=labels).to_csv(path := folder / "mixed.csv", index=False)
        runs.append(timed(*PCABENCH, "run", path, "--target", "y"))
    small, large = runs
    summary = (
        f"A mixed table of 600 and 6,000 rows: {small.seconds:.1f} and {large.seconds:.1f} s, "
        f"{small.megabytes:.0f} and {large.megabytes:.0f} MB (limit 10x each)"
    )
    return summary, large.seconds <= 10 * small.seconds and large.megabytes <= 10 * small.megabytes


def variables(folder):
    """Batches that move the rows a little, so that neither a sample nor a few shuffles settle p."""
    random, parts, worst = np.random.default_rng(0), [], 0
    shapes = [(20_000, 1, 4900), (200_000, 1, 4900), (100_000, 28, 6), (1_000_000, 28, 6)]
    for rows, count, levels in shapes:
        batches = random.integers(levels, size=(rows, count))
        values = random.normal(size=(rows, 4)) @ random.normal(size=(4, 20))
        values += random.normal(size=(levels, 20))[batches[:, 0]] / 4
        frame = pd.DataFrame(values + random.normal(size=values.shape)).add_prefix("x")
        words = np.array([f"batch {level}" for level in range(levels)], object)[batches]
        frame = frame.join(pd.DataFrame(words).add_prefix("v"))
        frame.to_csv(path := folder / "variables.csv", index=False, float_format="%.4g")
        run = timed(sys.executable, "-c", TIME_THE_SHUFFLES, "run", path, "--no-target")
        worst = max(worst, share := float(run.output.split()[-1]))
        parts.append(
            f"{count} of {levels:,} levels on {rows:,} rows, {share:.0%} of {run.seconds:.1f} s"
        )
    return f"Sample variables: {'; '.join(parts)} (limit 10%)", worst < 0.1


def small_sparse(folder):
    runs = []
    for rows in (1500, 15_000):
        matrix, labels = documents(rows, 4000, 2, length=28)
        parts = {
            name: getattr(matrix, name) for name in ("format", "shape", "data", "indices", "indptr")
        }
        np.savez(path := folder / "documents.npz", y=labels, **parts)
        runs.append(timed(*PCABENCH, "run", path))
    small, large = runs
    summary = (
        f"TF-IDF of 0.5 MB: {small.seconds:.0f} s, {small.megabytes:.0f} MB (limit 350). "
        f"Of 5 MB: {large.seconds:.0f} s, {large.megabytes:.0f} MB (limit 10x each)"
    )
    grows_rightly = large.seconds <= 10 * small.seconds and large.megabytes <= 10 * small.megabytes
    return summary, small.megabytes <= 350 and grows_rightly


def opinion(_folder):
    pairs = [
        [timed(*PCABENCH, "digits", each).seconds for each in ("--baselines", "--no-baselines")]
        for _ in range(5)
    ]
    full, bare = map(median, zip(*pairs, strict=True))
    return (
        f"The second opinion adds {full / bare - 1:.0%} to the digits (limit 50%)",
        full <= 1.5 * bare,
    )


def fashion(folder):
    if not FASHION.is_dir():
        return f"Fashion-MNIST {NO_FASHION}", True
    train, test = fashion_files(folder, 60_000)
    command = ["run", train, "--test", test]
    run, bare = timed(*PCABENCH, *command), timed(*PCABENCH, *command, "--no-baselines")
    summary = (
        f"All of Fashion-MNIST: {run.seconds:.0f} s, {run.megabytes:.0f} MB; the second opinion "
        f"adds {run.seconds / bare.seconds - 1:.0%} (limit 50%)"
    )
    met = run.seconds <= 1.5 * bare.seconds and run.megabytes < 4000
    if not RELEASED:
        return f"{summary}. Set RELEASED_PCABENCH to the command of release 0.1.0 to compare", met
    old = timed(RELEASED, *command)
    summary += (
        f". Release 0.1.0: {old.seconds:.0f} s, {old.megabytes:.0f} MB, so "
        f"{run.seconds / old.seconds:.2f} of its time (limit 0.33, in no more memory)"
    )
    return summary, met and run.seconds <= old.seconds / 3 and run.megabytes <= old.megabytes


def every_row(folder):
    if not FASHION.is_dir():
        return f"Fashion-MNIST {NO_FASHION}", True
    train, test = fashion_files(folder, 60_000)
    options = ["--model", "svc", "--scaling", "none", "--sweep", 50, "--max-train-rows", 0]
    run = timed(*PCABENCH, "run", train, "--test", test, *options)
    summary = f"One k on all 60,000 rows: {run.seconds:.0f} s, {run.megabytes:.0f} MB (limit 4000)"
    return summary, run.megabytes < 4000


def sparse(folder):
    train, test, ks = (
        folder / "train.svm",
        folder / "test.svm",
        "2,4,8,12,16,24,32,48,64,96,128,256",
    )
    for path, rows, seed in ((train, 20_000, 2), (test, 5_000, 3)):
        dump_svmlight_file(*documents(rows, 30_000, seed), str(path))
    options = ["--scaling", "none", "--model", "lda", "--sweep", ks, "--format", "json"]
    runs = [timed(*PCABENCH, "run", train, "--test", test, *options) for _ in range(3)]
    run = sorted(runs, key=lambda each: each.seconds)[1]
    peer = timed(*PEER, "sparse_search", train, test, ks)
    result = json.loads(run.output)
    scores = [row["score"] for row in result["candidates"] if row["k"]]
    scores += [row["score"] for row in result["baselines"] if not row["k"]]
    gap = np.abs(np.subtract(scores, json.loads(peer.output))).max()
    summary = (
        f"Sparse 20,000 x 30,000: {run.seconds:.0f} s, {run.megabytes:.0f} MB; GridSearchCV takes "
        f"{peer.seconds:.0f} s, so {peer.seconds / run.seconds:.1f}x (limits 5x, 1500 MB). "
        f"Largest score gap {gap:.4f}"
    )
    return summary, peer.seconds >= 5 * run.seconds and run.megabytes < 1500 and gap < 0.002


def long_table(folder, rows):
    path = folder / f"rows-{rows}.npy"
    if not path.exists():
        embeddings(path, rows)
        os.sync()  # Else the first run would share the cores with writing the file to disk.
    return path


def blocks(folder):
    path, options = long_table(folder, 4_000_000), ["--no-target", "--max-rows", 200_000]
    large, small = (
        timed(*PCABENCH, "run", each, *options) for each in (path, long_table(folder, 400_000))
    )
    peer = timed(*PEER, "incremental", path)
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    summary = (
        f"4,000,000 x 384: {large.seconds:.0f} s, {large.megabytes:.0f} MB; IncrementalPCA takes "
        f"{peer.seconds:.0f} s, so {peer.seconds / large.seconds:.1f}x (limits 12x, 1500 MB). "
        f"Against 400,000 rows, {time:.1f}x the time and {memory:.2f}x the memory (10x, 1.5x)"
    )
    is_met = peer.seconds >= 12 * large.seconds and large.megabytes < 1500
    return summary, is_met and time <= 10 and memory <= 1.5


def transforming(folder):
    path, model = long_table(folder, 4_000_000), folder / "embedding"
    options = ["--scaling", "column", "--components", 45, "--max-rows", 20_000, "--quiet"]
    timed(*PCABENCH, "run", long_table(folder, 400_000), *options, "--out", model)
    run = timed(*PCABENCH, "transform", model, path, "-q", "-o", ours := folder / "ours.npy")
    peer = timed(*PEER, "numpy_loop", model / "model.npz", path, theirs := folder / "theirs.npy")
    gap = np.abs(np.load(ours, "r")[::1000] - np.load(theirs, "r")[::1000]).max()
    summary = (
        f"Transforming 4,000,000 x 384: {run.seconds:.0f} s, {run.megabytes:.0f} MB, "
        f"{run.seconds / peer.seconds:.2f}x a numpy loop (limits 2x, 1000 MB)"
    )
    return summary, run.seconds <= 2 * peer.seconds and run.megabytes < 1000 and gap < 1e-9


def main():
    in_memory = (
        reading,
        counts,
        wide,
        predicting,
        opinion,
        first_run,
        growth,
        variables,
        fashion,
        every_row,
    )
    cases = {
        case.__name__: case for case in (*in_memory, small_sparse, sparse, blocks, transforming)
    }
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
