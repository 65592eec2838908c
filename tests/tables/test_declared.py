"""What JSON lines and Parquet declare, and sizes that a file only claims."""

import io
import json
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from reading import new_rows, npz, read, written

from pcabench import InputError
from pcabench.settings.data import Reading
from pcabench.tables.blocks import open_blocks

VECTORS = np.random.default_rng(0).normal(size=(24, 3))
KINDS = ["cat", "dog"] * 12


@pytest.fixture(params=["jsonl", "parquet"])
def records(request, saved):
    def write(**columns):
        table = pa.table(columns)
        lines = "\n".join(map(json.dumps, table.to_pylist()))
        is_text = request.param == "jsonl"
        return saved(lines if is_text else written(lambda to: pq.write_table(table, to)), "rows")

    return write


@pytest.mark.parametrize("gaps", [{0: []}, {5: None, 23: []}, {at: [] for at in range(9)}])
def test_an_empty_vector_is_a_missing_one(records, gaps):
    vectors = [gaps.get(at, each) for at, each in enumerate(VECTORS.tolist())]
    path = records(mfcc=vectors, loudness=VECTORS[:, 0], kind=KINDS)
    dataset, expected = read(path, target="kind", missing="impute"), VECTORS.copy()
    expected[list(gaps)] = np.nan
    np.testing.assert_array_equal(dataset.features[:, :3], expected)


def test_a_vector_of_another_length_is_refused_and_tags_are_no_vector(records):
    with pytest.raises(InputError, match="have 3 numbers, but not all"):
        read(records(mfcc=[[1.5], *VECTORS[1:].tolist()], kind=KINDS))
    path = records(mfcc=VECTORS.tolist(), tags=[[], ["new"], ["a", "b"]] * 8, kind=KINDS)
    assert read(path, target="kind", categories="drop").features.shape == (24, 3)


@pytest.mark.parametrize("first", [2**53, 2**63 - 99, -(2**62)])
def test_long_ids_beside_a_null_stay_apart(records, first):
    ids = [None, *(first + n // 2 for n in range(1, 24))]
    path = records(device=ids, v=VECTORS.tolist(), kind=KINDS)
    dataset = read(path, target="kind", group="device")
    assert dataset.group_names == [str(each) for each in ids[1:]]
    assert dataset.features.shape == (23, 3)


FRAME = pd.DataFrame(VECTORS, columns=["x", "y", "z"])


@pytest.mark.parametrize("log", ["_delta_log", ".hoodie"])
@pytest.mark.parametrize("part", ["", "day=1"])
def test_a_folder_with_a_log_of_removed_files_is_refused(tmp_path, log, part):
    for name in (log, part):
        (tmp_path / name).mkdir(exist_ok=True)
    FRAME.to_parquet(tmp_path / part / "part-0.parquet")
    for path in (tmp_path, tmp_path / part):
        with pytest.raises(InputError, match="Delta or Hudi"):
            read(path, classify=False)


@pytest.mark.parametrize("keys", [["shard"], ["hour", "shard"], ["kind", "hour"]])
def test_a_partition_key_is_no_feature_but_may_be_the_target(tmp_path, keys):
    about = {"shard": [3, 8, 20] * 8, "hour": [6] * 12 + [18] * 12}
    table = FRAME.assign(kind=KINDS, **{key: about[key] for key in keys if key in about})
    table.to_parquet(tmp_path / "lake", partition_cols=keys)
    dataset = read(tmp_path / "lake", target="kind")
    assert (dataset.feature_names, dataset.class_names) == ([*FRAME], ["cat", "dog"])


def blocks_of(path):
    return [block for part in open_blocks(str(path)).parts for block in part.blocks()]


@pytest.mark.parametrize("index", [range(24), range(100, 148, 2), range(24, 0, -1)])
def test_a_named_range_index_is_read_in_blocks(saved, index):
    table = FRAME.set_axis(pd.RangeIndex.from_range(index, "frame"))
    path = saved(table.to_parquet(row_group_size=8))
    dataset = read(path, classify=False, max_rows=12)
    found = [new_rows(dataset, block).features for block in blocks_of(path)]
    np.testing.assert_array_equal(np.vstack(found), VECTORS)


@pytest.mark.parametrize(("block", "gap"), [(0, None), (1, []), (2, None)])
def test_a_block_may_hold_only_missing_vectors(saved, block, gap):
    is_gap = np.arange(24) // 8 == block
    vectors = [gap if is_gap[at] else each for at, each in enumerate(VECTORS.tolist())]
    path = saved(pd.DataFrame({"v": vectors, "kind": KINDS}).to_parquet(row_group_size=8))
    dataset = read(path, target="kind", max_rows=20)
    found = [new_rows(dataset, each).features for each in blocks_of(path)]
    np.testing.assert_array_equal(np.vstack(found), np.where(is_gap[:, None], np.nan, VECTORS))


@pytest.mark.parametrize("row", [0, 11, 23])
def test_a_changed_file_of_the_same_size_is_noticed(saved, row):
    path, changed = saved(written(np.save, VECTORS), "rows.npy"), VECTORS.copy()
    [part] = open_blocks(str(path)).parts
    np.save(path, changed)
    assert next(part.blocks()).table(Reading()).rows == 24
    changed[row, 1] += 1
    np.save(path, changed)
    with pytest.raises(InputError, match="has changed"):
        next(part.blocks())


def test_a_portable_spss_file_is_named(tmp_path):
    pyreadstat.write_por(FRAME, tmp_path / "old.por")
    with pytest.raises(InputError, match=r"SPSS portable.*\.sav"):
        read(tmp_path / "old.por")


def hollow_h5ad(shape):
    with h5py.File(content := io.BytesIO(), "w") as file:
        file.create_dataset("X", shape, "f8", chunks=True)
        file.create_group("obs")
        file.create_group("var")
    return content.getvalue()


def hollow_npy(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return written(np.lib.format.write_array_header_1_0, header) + bytes(64)


CAPPED = """
import resource, sys
import h5py, pandas, scipy.io
from pcabench import InputError
from pcabench.schema.loading import read_tables
from pcabench.settings.data import Inputs, Supplied
from pcabench.tables import single_cell

single_cell.isolated = lambda read, *given: read(*given)
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        print("Read", read_tables(Inputs(data=path), Supplied()).rows_read)
    except InputError as error:
        print(error)
"""


def test_a_size_that_is_only_claimed_is_refused_within_little_memory(saved):
    start = "%%MatrixMarket matrix"
    entry = {"format": "coo", "data": [1.0], "row": [0], "col": [0]}
    files = {
        "rows.mtx": f"{start} coordinate real general\n19000000 40 2\n1 1 1\n2 2 1\n",
        "more.mtx": f"{start} coordinate real general\n30000000 40 2\n1 1 1\n2 2 1\n",
        "entries.mtx": f"{start} coordinate real general\n9000 90000 190000000\n1 1 1\n",
        "dense.mtx": f"{start} array real general\n20000 20000\n1\n2\n",
        "sparse.npz": npz(shape=[19_000_000, 40], **entry),
        "cut.npy": hollow_npy((4_000_000, 100)),
        "hollow.h5ad": hollow_h5ad((4_000_000, 100)),
        "huge.h5ad": hollow_h5ad((4_000_000, 30_000)),
    }
    paths = [saved(content, name) for name, content in files.items()]
    lines = subprocess.check_output([sys.executable, "-c", CAPPED, *paths], text=True, timeout=120)
    for name, line in zip(files, lines.splitlines(), strict=True):
        assert line.startswith((f"{name} declares", f"{name} has")), line
        assert "Parquet" not in line
