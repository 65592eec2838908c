"""Matrix Market, with and without 10x's files, and .h5ad."""

import gzip
import sys

import h5py
import numpy as np
import pytest
import scipy
from reading import ROOT, labels_of, new_rows, notes_of, planned, read, written

from pcabench.messages import InputError

pytestmark = pytest.mark.usefixtures("same_process")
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
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"pcabench\[h5ad\].*pip install h5py"):
        read(H5AD)


@pytest.mark.parametrize(
    "assays",
    [
        ["Antibody Capture"] * 2 + ["Gene Expression"] * 4,
        ["Gene Expression", "CRISPR Guide Capture"] * 3,
        ["Gene Expression"] * 3 + ["Peaks", "Peaks", "Multiplexing Capture"],
    ],
)
def test_only_one_assay_of_a_10x_folder_is_taken(saved, tmp_path, assays):
    saved(matrix_market(COUNTS.T), "matrix.mtx")
    lines = (f"id{gene}\t{gene}\t{assay}\r\n" for gene, assay in zip(GENES, assays, strict=True))
    saved("".join(lines), "features.tsv")
    other = next(each for each in assays if each != "Gene Expression")
    for sheet, assay in [(None, "Gene Expression"), (other.lower(), other)]:
        dataset, kept = read(tmp_path, classify=False, sheet=sheet), np.equal(assays, assay)
        np.testing.assert_array_equal(dataset.features, COUNTS[:, kept])
        assert dataset.feature_names == np.array(GENES)[kept].tolist()
        assert other in notes_of(dataset)["header"]
    with pytest.raises(InputError, match=r"has no 'ADT'.*'Gene Expression'"):
        read(tmp_path, sheet="ADT")


TISSUES, CODES = np.array(["gut", "liver", "skin"], "S"), np.array([0, 1, 2] * 3 + [0, 1, -1], "i1")


def h5ad(path, layout="0.8", layers=(), logged=False):
    """As that release of anndata lays it out, and with strings of a fixed length, as R's are."""
    cells, genes = np.array(BARCODES, "S"), np.array(GENES, "S")
    with h5py.File(path, "w") as file:
        matrix = scipy.sparse.csc_array(np.log1p(COUNTS) if logged else COUNTS)
        file.update({f"X/{x}": getattr(matrix, x) for x in ("data", "indices", "indptr")})
        file.update({f"layers/{name}": COUNTS * (2 + at) for at, name in enumerate(layers)})
        file.update({"uns/log1p/base": 2.7} if logged else {})
        if layout == "0.6":
            file["X"].attrs.update(h5sparse_format="csc", h5sparse_shape=COUNTS.shape)
            file["obs"] = np.rec.fromarrays([cells, CODES], names="index,tissue")
            file["var"] = np.rec.fromarrays([genes], names="index")
            file["uns/tissue_categories"] = TISSUES
            return path
        text = np.bytes_ if layout == "R" else str
        file["X"].attrs.update({"encoding-type": text("csc_matrix"), "shape": COUNTS.shape})
        file["obs/cell"], file["var/gene"] = cells, genes
        order = np.array(["tissue"], "S") if layout == "R" else ["tissue"]
        file["obs"].attrs.update({"_index": text("cell"), "column-order": order})
        file["var"].attrs["_index"] = text("gene")
        if layout == "0.7":
            file["obs/tissue"], file["obs/__categories/tissue"] = CODES, TISSUES
            file["obs/tissue"].attrs["categories"] = file["obs/__categories/tissue"].ref
        else:
            file["obs/tissue/codes"], file["obs/tissue/categories"] = CODES, TISSUES
    return path


@pytest.mark.parametrize("layout", ["0.6", "0.7", "0.8", "R"])
def test_every_layout_of_h5ad_gives_the_same_table(tmp_path, layout):
    dataset = read(h5ad(tmp_path / "atlas.h5ad", layout), target="tissue")
    np.testing.assert_array_equal(dataset.features, COUNTS[:11])
    assert (dataset.feature_names, dataset.ids) == (GENES, BARCODES[:11])
    assert labels_of(dataset) == (["gut", "liver", "skin"] * 4)[:11]


def test_layers_are_named_and_sheet_picks_one(tmp_path):
    path = h5ad(tmp_path / "velocity.h5ad", layers=["spliced", "unspliced"])
    assert "'spliced' or 'unspliced'" in notes_of(read(path, target="tissue"))["header"]
    dataset = read(path, target="tissue", sheet="Unspliced")
    np.testing.assert_array_equal(dataset.features, 3 * COUNTS[:11])
    with pytest.raises(InputError, match=r"has no 'raw'.*'spliced'"):
        read(path, sheet="raw")


@pytest.mark.parametrize("scaling", ["log1p", "row:1e4+log1p+column", "counts"])
def test_a_logged_matrix_is_not_logged_again(tmp_path, scaling):
    path, options = h5ad(tmp_path / "a.h5ad", layers=["umi"], logged=True), {"classify": False}
    with pytest.raises(InputError, match=r"log it twice.*--sheet 'umi'"):
        planned(path, scaling=scaling, **options)
    for way_out in ({"sheet": "umi"}, {"as_is": True}, {"scaling": "none"}, {"scaling": None}):
        assert planned(path, **{"scaling": scaling} | options | way_out).space.recipes
