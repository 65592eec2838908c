"""Damages valid inputs at random. Each must be read, or refused with an InputError, in good time.

    python tests/fuzz.py [--cases N] [--seed FIRST] [table] [binary] [experiment] [result]

A failure prints its seed, and `--seed S --cases 1` repeats it.
"""

import argparse
import gzip
import io
import json
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pyreadstat
import scipy.io
from reading import CELLS, IRIS, ROOT, X, Y, book, new_rows, npz, read, written, zipped

from pcabench.arrays import dense
from pcabench.messages import InputError

_SLOW_SECONDS = 10
_TOKENS = [
    *(bytes([mark]) for mark in b"\"',;\t |\n\r#%{}:?-.<=[]\\\0\xff"),
    *(b"NA", b"inf", b"-inf", b"1e999", b"1e308", b"1e-320", b"-999", b"<0.1", b"5 mm", b"1,234"),
    *(b"Total", b"True", b"0", b"007", b"2020-01-01", b"9999-12-31", b"\n\n", b"\xef\xbb\xbf", b""),
    *(b"9" * 20, b"9" * 5000, b"x" * 200_000, b"[" * 5000, "\u00b2\u0130\uff11".encode()),
]
_OPTIONS = {
    "classify": [False],
    "transpose": [True],
    "header": [True, False],
    "target": ["species", "1", "sl", "5"],
    "task": ["classify", "regress"],
    "group": ["name", "2"],
    "id": ["name", "1"],
    "color": ["sw", "species"],
    "ignore": ["1", "2-3", "900-950"],
    "features": ["1-3", "sl,name", "day,site"],
    "missing": ["impute", "error"],
    "below_limit": ["half", "missing"],
    "na": ["0,inf", "x"],
    "sep": [",", "space", ";"],
    "decimal": [",", "."],
    "max_rows": [10],
}
_JSON_VALUES = [None, True, -1, 0, 10**30, 1e308, "", "x", [], [[]], {}, [None], [1.5]]


@cache
def _tables():
    frame = IRIS[::8].assign(site=list("ab") * 9 + ["a"], day="2024-01-31")
    frame.insert(0, "name", [f"s{n}" for n in range(len(frame))])
    plain = IRIS[::8].to_csv(index=False, header=False)
    names = "".join(f"@attribute {name} real\n" for name in IRIS.columns[:4])
    arff = f"@relation r\n{names}@attribute species {{a,'b c'}}\n@data\n"
    spectra = np.vstack([np.arange(900, 1000, 10), np.random.default_rng(0).random((12, 10))])
    vectors = frame.assign(v=X[::8].tolist())
    texts = [
        plain,
        frame.to_csv(index=False),
        frame[:2].to_csv(index=False),
        frame.T.to_csv(),
        frame.to_string(),
        "Title\n\n" + frame.to_csv(sep=";", decimal=",", quoting=1) + "\nTotal;1;2\n",
        "sl,sw,pl,pw,species\ncm,cm,cm,cm,\n" + plain,
        "\n".join(",".join(f"{value:.4g}" for value in row) for row in spectra),
        arff + "1,2,3,4,a\n2,1,5,?,'b c'\n{0 1, 2 3, 4 'b c'}\n{1 7}\n" * 3,
        arff + "1,2,3,4,a,{2} % it's\n{0 1, 4 'b c'}, {.5}\n2,1,5,7,'5%'\n" * 3,
        arff + "{0 1, 2 3, 4 'b c'}\n{1 7, 3 ?}\n{0 2, 1 1}\n" * 3,
        "1 1:2 3:4.5\n2 2:1 4:7\n" * 4,
        "1 0:2 2:4.5\n2 1:1 3:7\n" * 4,
        "a\tb\tc\nd\tx\\ y z\tcategorical\nclass\tk=a\\ b\t\n" + "p\tz\t1\nq\tx y\t2\n" * 4,
        "sl,sw,pl,cC#pw,m#species\n" + plain,
        vectors.to_json(orient="records", lines=True),
        "sl\tsw\tpl\tpw\tspecies\nc\tc\tc\tc\td\n\t\t\tmeta\tclass\n" + plain.replace(",", "\t"),
    ]
    made = book(data=[CELLS[0], *CELLS[1::8]])
    made["data"].merge_cells("E2:E8")
    return [
        *(text.encode() for text in texts),
        ("\u9577\u3055,b,c,d,\u7a2e\u985e\n" + plain).encode("cp932"),
        written(made.save),
        written(vectors.to_parquet),
        written(np.save, X[::8]),
        written(scipy.sparse.save_npz, scipy.sparse.csr_array(X[::8].round() % 3)),
        npz(X=X[::8], y=Y[::8]),
        zipped({"spectra.npy": written(np.save, X[::8])}),
    ]


@cache
def _compiled():
    """Each read of these starts a process, so they have a parser of their own."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "survey"
        pyreadstat.write_sav(IRIS[::8], path, variable_value_labels={"sl": {5.1: "short"}})
        survey = path.read_bytes()
    matlab = written(scipy.io.savemat, {"X": X[::30], "y": Y[::30].astype(object)})
    market = written(scipy.io.mmwrite, scipy.sparse.coo_array(X[::8]))
    cells = gzip.decompress((ROOT / "tests/reference/cells.h5ad.gz").read_bytes())
    return [matlab, survey, written(IRIS[::8].to_stata), market, cells]


def _damaged(content, chance):
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        name = chance.choice([name for name in members if re.search("sheet|book|npy", name)])
        return zipped(members | {name: _damaged(members[name], chance)})
    for _ in range(chance.choice([0, 1, 1, 2, 3, 8])):
        at, token = chance.randrange(len(content) + 1), chance.choice(_TOKENS)
        words = re.findall(rb"[\w.]+", content) or [b"0"]
        lines = content.split(b"\n")
        most = 1 if len(token) > 100 else chance.choice([1, 1, 1000])
        content = chance.choice(
            [
                content[:at] + token + content[at:],
                content[:at] + content[at + chance.randint(1, 30) :],
                content[:at],
                content.replace(chance.choice(words), token, most),
                content.replace(chance.choice(words), token, most),
                b"\n".join(chance.choices(lines, k=len(lines))),
            ]
        )
    return content


def try_table(chance, folder):
    clean = chance.choice(_tables())
    paths = [folder / name for name in ("clean", "damaged", "labels")]
    labels = b"name,kind\n" + b"".join(b"s%d,%d\n" % (n, n % 2) for n in range(19))
    content = _damaged(clean, chance)
    content = gzip.compress(content) if chance.random() < 0.05 else content
    for path, each in zip(paths, (clean, content, _damaged(labels, chance)), strict=True):
        path.write_bytes(each)
    names = chance.sample(sorted(_OPTIONS), chance.choice([0, 0, 1, 1, 2, 3]))
    options = {name: chance.choice(_OPTIONS[name]) for name in names}
    options |= {"labels": paths[2]} if chance.random() < 0.1 else {}
    for train, test in ((paths[1], None), (paths[0], chance.choice([None, paths[1]]))):
        with suppress(InputError):
            dataset = read(train, test=test, **options)
            rows, width = dataset.features.shape
            assert width == len(dataset.feature_names)
            assert not np.isinf(cells := dense(dataset.features)).any()
            assert dataset.schema.impute or not np.isnan(cells).any()
            for each in (
                dataset.targets,
                dataset.groups,
                *dataset.data.annotations.labels.values(),
            ):
                assert each is None or len(each) == rows
            features = new_rows(dataset, paths[1]).features
            assert features.shape[1] == width
            assert not np.isinf(features).any()


def try_binary(chance, folder):
    content = bytearray(chance.choice(_compiled()))
    for _ in range(chance.randint(1, 4)):
        content[chance.randrange(len(content))] = chance.choice([0, 1, 127, 255])
    path = folder / "damaged"
    path.write_bytes(content)
    assert not np.isinf(read(path, classify=False).features).any()


def try_experiment(chance, folder):
    from pcabench.settings.files import read_experiment

    clean = chance.choice(sorted((ROOT / "configs").glob("*.toml"))).read_bytes()
    path = folder / "experiment.toml"
    path.write_bytes(_damaged(clean, chance))
    read_experiment(path).checked()


def try_result(chance, folder):
    from pcabench.store.result_json import read_record, to_json

    clean = chance.choice(sorted((ROOT / "tests/stored").rglob("result.json"))).read_bytes()
    stored = holder = json.loads(clean)
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or chance.random() < 0.2:
            break
        holder = holder[key]
    holder[key] = chance.choice(_JSON_VALUES)
    if chance.random() < 0.2:
        del holder[key]
    path = folder / "result.json"
    path.write_bytes(
        json.dumps(stored).encode() if chance.random() < 0.8 else _damaged(clean, chance)
    )
    to_json(read_record(path))


def failures(attempt, seeds, folder):
    """One line for each place where something other than an InputError was raised."""
    found = {}
    for seed in seeds:
        start = time.process_time()
        try:
            with warnings.catch_warnings(action="error"), suppress(InputError):
                attempt(random.Random(seed), folder)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            place = f"{Path(ours.filename).name}:{ours.lineno}"
            found.setdefault(place, f"seed {seed}: {place}: {error!r:.200}")
        if (seconds := time.process_time() - start) > _SLOW_SECONDS:
            found[seed] = f"seed {seed}: took {seconds:.0f} s"
    return list(found.values())


def main():
    attempts = {
        "table": try_table,
        "binary": try_binary,
        "experiment": try_experiment,
        "result": try_result,
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parsers", nargs="*", default=list(attempts), help=", ".join(attempts))
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if unknown := set(given.parsers) - set(attempts):
        parser.error(f"there is no parser {unknown.pop()}")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for name in given.parsers:
            cases = -(-given.cases // 20) if name == "binary" else given.cases
            found = failures(attempts[name], range(given.seed, given.seed + cases), Path(folder))
            print(f"{name}: {cases:,} cases, {len(found)} failures", *found, sep="\n  ")
            failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
