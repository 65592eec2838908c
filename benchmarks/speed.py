"""Whole-process time against GridSearchCV(n_jobs=2, refit=False), and start-up against numpy's.

Run it with `make bench`.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from harness import DIGITS, FASHION, NO_FASHION, PCABENCH, fashion, fashion_files, spectra, timed
from scenarios import mixed
from sklearn.datasets import load_breast_cancer

HERE = Path(__file__).parent
# A solver's stopping tolerance moves a few predictions: 2 of the digits' 1,797 test images.
AGREEMENT = 2.001 / 1797
NEIGHBOURS = "neighbours"
AUTO, AUTO_LIMIT = "auto", 10
FIRST, FIRST_LIMIT = "first-run", 2
FIRMNESS, FIRMNESS_LIMIT = "firmness", 0.25
# The command, but for its bootstrap of the components.
WITHOUT_FIRMNESS = (
    "import pcabench.explain.run as run; run.find_firmness = lambda *_: None; "
    "import runpy; runpy.run_module('pcabench', run_name='__main__')"
)
START_UP, START_UP_AIM = "start-up", 4


@dataclass(frozen=True)
class Case:
    table: str
    required: float
    scalings: str = "none,column,row"
    ks: tuple = tuple(range(1, 33))
    models: str = "svc"
    costs: str = "1"
    agreement: float = AGREEMENT


CASES = {
    "digits": Case("digits", 10),
    "digits-row": Case("digits", 6, "row"),
    "cancer": Case("cancer", 10, ks=tuple(range(1, 30))),
    "fashion": Case("fashion", 10, "none", (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)),
    "digits-C": Case("digits", 15, "row", costs="1,10,100,1000"),
    "digits-all": Case("digits", 10, models="svc,lda,knn,logistic"),
    "spectra": Case(
        "spectra",
        20,
        "none,snv,msc,snv+deriv1,deriv2",
        tuple(range(1, 31)),
        "linear",
        agreement=1e-6,
    ),
}


def commands(case, folder):
    """Ours as a user types it, the baseline's for the same candidates, and those candidates."""
    if case.table == "digits":
        files, ours = DIGITS, ["digits"]
    elif case.table == "fashion":
        files = fashion_files(folder, 10_000)
        ours = ["run", files[0], "--test", files[1]]
    else:
        is_cancer = case.table == "cancer"
        X, y = (
            load_breast_cancer(return_X_y=True)
            if is_cancer
            else spectra(np.random.default_rng(0), 1000, 500)
        )
        files = [folder / f"{case.table}.csv", 3 if is_cancer else 1]
        np.savetxt(files[0], np.column_stack([X, y]), "%.10g", ",")
        ours = ["run", files[0], "--target", X.shape[1] + 1]
    grid = {
        "--scaling": case.scalings,
        "--sweep": ",".join(map(str, case.ks)),
        "--model": case.models,
        "--C": case.costs,
    }
    flags = [part for pair in grid.items() for part in pair]
    command = [*PCABENCH, *ours, *flags, "--jobs", 2]
    result = json.loads(timed(*command, "--format", "json").output)
    tried = {setting(each): each for each in result["candidates"] + result["baselines"]}
    (path := folder / "candidates.json").write_text(json.dumps([*tried.values()]))
    return command, [sys.executable, HERE / "gridsearch.py", *files, path], [*tried.values()]


def setting(candidate):
    return "{scaling}, k = {k}, {model} {params}".format_map(candidate)


def measure(name, folder, runs):
    case = CASES[name]
    command, baseline_command, tried = commands(case, folder)
    # Our runs are short, so that one hiccup would decide a ratio: take three for each of theirs.
    rounds = [([timed(*command) for _ in range(3)], timed(*baseline_command)) for _ in range(runs)]
    mine = [run for own, _ in rounds for run in own]
    ours, baseline = median(run.seconds for run in mine), median(run.seconds for _, run in rounds)
    pairs = zip(tried, json.loads(rounds[0][1].output), strict=True)
    found = [(abs(row["score"] - score), row) for row, score in pairs]
    apart = [(gap, row) for gap, row in found if gap > case.agreement]
    passed = baseline / ours >= case.required and not apart
    print(
        f"{name:<11}{ours:>8.2f} s{baseline:>11.1f} s{baseline / ours:>7.1f}x{case.required:>8.0f}x"
        f"{max(run.megabytes for run in mine):>7.0f} MB{max(gap for gap, _ in found):>11.2g}",
        " ok" if passed else " MISSED",
        flush=True,
    )
    for gap, row in apart:
        print(f"  {gap:.2g} apart: {setting(row)}")
    return passed


def measure_start_up(runs):
    """An aim and no requirement, since most of this time is the libraries'."""
    pair = [*PCABENCH, "iris", "--criterion", "kaiser"], [sys.executable, "-c", "import numpy"]
    ours, numpy = medians(pair, 15 * runs)
    print(
        f"{START_UP:<11}{ours:>8.2f} s, {ours / numpy:.1f}x the {numpy:.3f} s of `import numpy`;",
        f"the aim is {START_UP_AIM}x",
        " ok" if ours / numpy <= START_UP_AIM else " missed",
    )


def medians(pair, runs):
    rounds = [[timed(*command).seconds for command in pair] for _ in range(runs)]
    return map(median, zip(*rounds, strict=True))


def measure_first_run(folder, runs):
    """The default run on a mixed table, against cross-validating one default forest."""
    table, labels = mixed(np.random.default_rng(0), 600)
    others = [mixed(np.random.default_rng(seed), 600)[0].add_suffix(seed) for seed in (1, 2)]
    table.join(others).assign(y=labels).to_csv(path := folder / "mixed.csv", index=False)
    pair = (
        [*PCABENCH, "run", path, "--target", "y"],
        [sys.executable, HERE / "peers.py", "forest", path],
    )
    ours, forest = medians(pair, 5 * runs)
    print(
        f"{FIRST:<11}{ours:>8.2f} s, {ours / forest:.2f}x a forest script;",
        f"the limit is {FIRST_LIMIT}x",
        " ok" if ours <= FIRST_LIMIT * forest else " MISSED",
    )
    return ours <= FIRST_LIMIT * forest


def measure_firmness(folder, runs):
    random, passed = np.random.default_rng(0), True
    commands = {"iris": ["iris"], "the digits": ["digits", "--scaling", "row"]}
    for rows, columns, flags in (
        (2800, 25, ["--rotate", "oblimin"]),
        (60, 20_000, []),
        (100_000, 100, []),
    ):
        traits = random.normal(size=(rows, 5))[:, np.arange(columns) % 5]
        np.save(path := folder / f"{rows}.npy", traits + random.normal(size=traits.shape))
        commands[f"{rows:,} x {columns:,}"] = ["run", path, "--no-target", *flags]
    for name, command in commands.items():
        pair = [*PCABENCH, *command], [sys.executable, "-c", WITHOUT_FIRMNESS, *command]
        whole, bare = medians(pair, 3 * runs)
        passed &= (is_met := whole <= (1 + FIRMNESS_LIMIT) * bare)
        print(
            f"{FIRMNESS:<11}{whole:>8.2f} s on {name}, {whole / bare - 1:+.0%};",
            f"the limit is {FIRMNESS_LIMIT:+.0%}",
            " ok" if is_met else " MISSED",
        )
    return passed


def measure_auto(folder, runs):
    """--auto against a default run, on the digits and on a table like UCI's soybean."""
    random, path = np.random.default_rng(0), folder / "categories.csv"
    labels, usual = np.arange(683) % 19, random.integers(3, size=(19, 35))
    is_usual = random.random((683, 35)) < 0.6
    levels = np.where(is_usual, usual[labels], random.integers(3, size=(683, 35)))
    cells = np.column_stack([np.array(["low", "mid", "high"])[levels], labels])
    np.savetxt(
        path, cells, "%s", ",", header=",".join([*map("c{}".format, range(35)), "y"]), comments=""
    )
    passed = True
    for name, table in (("digits", ["digits"]), ("categories", ["run", path, "--target", "y"])):
        pair = [[*PCABENCH, *table, *flags, "--jobs", 2] for flags in ([], ["--auto"])]
        plain, auto = medians(pair, runs)
        passed &= (is_met := auto <= AUTO_LIMIT * plain)
        print(
            f"{AUTO:<11}{auto:>8.2f} s on the {name}, {auto / plain:.1f}x a default run;",
            f"the limit is {AUTO_LIMIT}x",
            " ok" if is_met else " MISSED",
        )
    return passed


def measure_neighbours(folder, runs):
    """The whole run against a faiss script, on 50,000 images with the next 1,000 as queries."""
    images, paths = fashion("train")[0], [folder / "points.npy", folder / "queries.npy"]
    for path, rows in zip(paths, (images[:50_000], images[50_000:51_000]), strict=True):
        np.save(path, rows)
    ks = ",".join(map(str, [*range(1, 16), *np.geomspace(16, 256, 16).round().astype(int)]))
    flags = ["--no-target", "--criterion", "neighbours", "--sweep", ks, "--jobs", 2]
    ours = [*PCABENCH, "run", paths[0], "--test", paths[1], *flags]
    pair = ours, [sys.executable, HERE / "faiss_recall.py", *paths, ks]
    rounds = [[timed(*command) for command in pair] for _ in range(runs)]
    mine, theirs = (median(run.seconds for run in own) for own in zip(*rounds, strict=True))
    found = json.loads(timed(*ours, "--format", "json").output)["scalings"]["none"]["recall"]
    gap = np.abs(
        np.subtract([each["recall"] for each in found], json.loads(rounds[0][1].output))
    ).max()
    # faiss works in single precision, which reorders a few near ties.
    passed = mine <= theirs and gap <= 0.002
    print(
        f"{NEIGHBOURS:<11}{mine:>8.2f} s, against {theirs:.1f} s for faiss; recall gap {gap:.2g}",
        " ok" if passed else " MISSED",
    )
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--case",
        action="append",
        choices=[*CASES, FIRST, FIRMNESS, AUTO, NEIGHBOURS, START_UP],
        help="default: all",
    )
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    print("case         pcabench GridSearchCV   ratio required    memory  score gap")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.case or [*CASES, FIRST, FIRMNESS, AUTO, NEIGHBOURS, START_UP]:
            if name == START_UP:
                measure_start_up(arguments.runs)
            elif name == FIRST:
                passed &= measure_first_run(Path(folder), arguments.runs)
            elif name == FIRMNESS:
                passed &= measure_firmness(Path(folder), arguments.runs)
            elif name == AUTO:
                passed &= measure_auto(Path(folder), arguments.runs)
            elif name in ("fashion", NEIGHBOURS) and not FASHION.is_dir():
                print(f"{name:<11}{NO_FASHION}")
            elif name == NEIGHBOURS:
                passed &= measure_neighbours(Path(folder), arguments.runs)
            else:
                passed &= measure(name, Path(folder), arguments.runs)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
