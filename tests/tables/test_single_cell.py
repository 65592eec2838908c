"""Matrix Market, with and without 10x's files, and .h5ad."""

import gzip
import sys

import h5py
import numpy as np
import pytest
import scipy
from reading import ROOT, labels_of, new_rows, notes_of, read, written

from pcabench.messages import InputError

CELLS = np.arange(72).reshape(12, 6)
COUNTS = CELLS * 7 % 5 * (CELLS % 4 > 0)
GENES, BARCODES = ["CD3E", "CD19", "NKG7", "LYZ", "MS4A1", "GNLY"], [f"AAAC-{n}" for n in range(12)]
# anndata 0.12 wrote it, from the counts and names above.
H5AD = ROOT / "tests/reference/cells.h5ad.gz"


def matrix_market(counts):
    return written(scipy.io.mmwrite, scipy.sparse.coo_array(counts))


@pytest.mark.parametrize(
    ("prefix", "genes", "end"), [("", "features", ".gz"), ("s1_", "genes", "")]
)
def test_a_10x_folder_gives_cells_by_genes(saved, tmp_path, prefix, genes, end):
    files = {
        "matrix.mtx": matrix_market(COUNTS.T),
        "barcodes.tsv": "".join(f"{name}\n" for name in BARCODES).encode(),
        f"{genes}.tsv": "".join(f"ENSG{n}\t{x}\tGene\r\n" for n, x in enumerate(GENES)).encode(),
    }
    for name, content in files.items():
        saved(gzip.compress(content) if end else content, f"{prefix}{name}{end}")
    kinds = "".join(f"{name},{'BT'[n % 2]}\n" for n, name in reversed(list(enumerate(BARCODES))))
    dataset = read(tmp_path, labels=saved(f"barcode,kind\n{kinds}", "kinds.csv"))
    np.testing.assert_array_equal(dataset.features, COUNTS)
    assert (dataset.feature_names, dataset.ids) == (GENES, BARCODES)
    assert labels_of(dataset) == ["B", "T"] * 6
    assert "columns" in notes_of(dataset)["header"]


def test_barcodes_of_another_matrix_are_refused(saved):
    saved("\n".join(BARCODES[:5]), "barcodes.tsv")
    with pytest.raises(InputError, match=r"12 columns.* 5 barcodes"):
        read(saved(matrix_market(COUNTS.T), "matrix.mtx"))


def test_a_lone_matrix_has_a_row_for_each_sample_unless_it_is_turned(saved):
    dataset = read(saved(matrix_market(COUNTS), "counts.mtx"), classify=False)
    np.testing.assert_array_equal(dataset.features, COUNTS)
    turned = read(saved(matrix_market(COUNTS.T), "turned.mtx"), classify=False, transpose=True)
    np.testing.assert_array_equal(turned.features, COUNTS)


def test_h5ad_gives_features_names_and_sample_variables():
    dataset = read(H5AD, target="cell_type")
    np.testing.assert_array_equal(dataset.features, COUNTS[:11])
    assert (dataset.feature_names, dataset.ids) == (GENES, BARCODES[:11])
    assert labels_of(dataset) == (["B", "T", "NK"] * 4)[:11]
    np.testing.assert_array_equal(dataset.variables["age"], ([30, np.nan, 41] * 4)[:11])
    assert dataset.variables["doublet"][:2].tolist() == ["True", "False"]
    np.testing.assert_array_equal(new_rows(dataset, H5AD).features, COUNTS)


def test_another_hdf5_file_and_a_missing_library_are_named(tmp_path, monkeypatch):
    with h5py.File(path := tmp_path / "filtered.h5", "w") as file:
        file.create_group("matrix")
    with pytest.raises(InputError, match=r"HDF5 file of 'matrix'.*Matrix Market folder"):
        read(path)
    monkeypatch.setattr("pcabench.tables.binary.isolated", lambda read, *given: read(*given))
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"pcabench\[h5ad\].*pip install h5py"):
        read(H5AD)
