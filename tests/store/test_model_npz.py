"""model.npz: stable, and safe to open."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import IRIS, QUICK, ROOT, cli, run_quick

import pcabench
from pcabench.store.model_npz import checksum

STORED = ROOT / "tests/stored/model-1"


def stored_arrays():
    with np.load(STORED / "model.npz", allow_pickle=False) as archive:
        return dict(archive)


def rewritten(path, arrays, described=None, *, sign=True):
    """Signed again, an edit gets past the checksum and meets the other checks."""
    description = json.loads(arrays["description"].tobytes())
    for key, value in (described or {}).items():
        description[key] = description[key] | value if isinstance(value, dict) else value
    arrays = {name: array for name, array in arrays.items() if array is not None}
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    if sign:
        del arrays["checksum"]
        arrays["checksum"] = np.array(checksum(arrays))
    np.savez(path, **arrays)
    return path


def refusal(path):
    result = cli("predict", path, STORED / "new.csv")
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def test_a_stored_model_of_format_1_predicts_as_it_did(tmp_path):
    expected = pd.read_csv(STORED / "expected.csv")
    for model in (STORED, rewritten(tmp_path / "same.npz", stored_arrays())):
        output = cli("predict", model, STORED / "new.csv").stdout
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(output)), expected, rtol=1e-9)


@pytest.mark.usefixtures("no_figures")
def test_equal_runs_write_equal_bytes(saved, tmp_path):
    for jobs in (1, 2):
        path = saved(IRIS.to_csv(index=False), f"{jobs}.csv")
        run_quick(path, jobs=jobs, out=tmp_path / str(jobs), baselines=False, **QUICK)
    assert (tmp_path / "1/model.npz").read_bytes() == (tmp_path / "2/model.npz").read_bytes()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = rewritten(tmp_path / "model.npz", stored_arrays(), {"format": 4, "schema": None})
    assert "Upgrade pcabench" in refusal(path)


def test_an_edited_number_is_refused(tmp_path):
    arrays = stored_arrays()
    arrays["pca.mean"] += 1
    assert "has been changed" in refusal(rewritten(tmp_path / "model.npz", arrays, sign=False))


@pytest.mark.parametrize(
    "edit",
    [
        lambda _: None,
        lambda array: np.stack([array, array]),
        lambda array: np.full(array.shape, "x"),
        lambda array: np.full(array.shape, np.nan),
    ],
    ids=["absent", "shape", "text", "nan"],
)
def test_each_array_is_checked(edit, tmp_path):
    arrays = stored_arrays()
    for name in arrays.keys() - {"description", "checksum"}:
        path = rewritten(tmp_path / "model.npz", arrays | {name: edit(arrays[name])})
        with pytest.raises(pcabench.InputError, match="not a whole pcabench model"):
            pcabench.load_model(path)


@pytest.mark.parametrize(
    "described",
    [
        {"format": "1"},
        {"scaling": "__import__('os')"},
        {"scaling": "smooth:999999999"},
        {"limits": [-1, 1]},
        {"model": {"name": "os.system"}},
        {"model": {"metric": "rmse"}},
        {"model": {"params": {"C": "x"}}},
        {"schema": {"class_names": []}},
        {"schema": {"inputs": [99]}},
    ],
    ids=str,
)
def test_the_description_is_checked(described, tmp_path):
    path = rewritten(tmp_path / "model.npz", stored_arrays(), described)
    assert "not a whole pcabench model" in refusal(path)


def test_damaged_bytes_are_refused_or_harmless(saved):
    content, random = (STORED / "model.npz").read_bytes(), np.random.default_rng(0)
    expected, refused = pcabench.load_model(STORED).predict(STORED / "new.csv"), 0
    for at in random.integers(len(content), size=60):
        with pytest.raises(pcabench.InputError):
            pcabench.load_model(saved(content[:at], "cut.npz"))
        flipped = content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]
        try:
            model = pcabench.load_model(saved(flipped, "flipped.npz"))
        except pcabench.InputError:
            refused += 1
        else:
            pd.testing.assert_frame_equal(model.predict(STORED / "new.csv"), expected)
    assert refused > 40


def test_pickles_bombs_and_other_files_are_refused(saved, tmp_path):
    np.savez(tmp_path / "pickle.npz", description=np.array([print], object))
    assert "neither numbers nor text" in refusal(tmp_path / "pickle.npz")
    np.savez_compressed(tmp_path / "bomb.npz", description=np.zeros(10**6))
    assert "compressed" in refusal(tmp_path / "bomb.npz")
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive, archive.open("a.npy", "w") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "size that it declares" in refusal(tmp_path / "huge.npz")
    np.savez(tmp_path / "table.npz", X=np.eye(2))
    assert "no description" in refusal(tmp_path / "table.npz")
    assert "not a whole pcabench model" in refusal(saved("a,b\n1,2\n"))
