"""Each format gives the same table as the CSV, within the limits, or a message."""

import io
import pickle
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import scipy.io
import scipy.sparse
from openpyxl.chart import BarChart
from reading import (
    CELLS,
    CLEAN,
    IRIS,
    X,
    Y,
    book,
    from_memory,
    labels_of,
    new_rows,
    notes_of,
    npz,
    read,
    workbook,
    written,
    zipped,
)

from pcabench import InputError
from pcabench.tables import limits

HERE = Path(__file__).parent
BODY = CLEAN.partition("\n")[2]
ARFF = (
    "% It's Iris\n@RELATION iris\n"
    + "".join(f"@attribute '{name}' REAL\n" for name in IRIS.columns[:4])
    + "@attribute species {Iris-setosa, Iris-versicolor, 'Iris-virginica'}\n\n@data\n"
)
SPARSE_ROWS = "".join(
    "{" + ", ".join(f"{at} {cell}" for at, cell in enumerate(row) if cell != "Iris-setosa") + "}\n"
    for row in CELLS[1:]
)
LIBSVM = "".join(
    f"{n // 50} " + " ".join(f"{at + 1}:{cell}" for at, cell in enumerate(row)) + "\n"
    for n, row in enumerate(X)
)


def ods(rows):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="{kind}">{text}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="iris">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<m/>"})


def edited(content, *changes):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in changes:
        members = {name: text.replace(old, new) for name, text in members.items()}
    return zipped(members)


def with_cell(cell, value):
    made = book(data=CELLS)
    made["data"][cell] = value
    return written(made.save)


LABELLED = {
    "arff": ARFF + BODY.replace("Iris-virginica", "'Iris-virginica'"),
    "sparse arff": ARFF + SPARSE_ROWS,
    "orange": "sl\tsw\tpl\tpw\tkind\tbatch\nc\tc\tc\tc\td\tc\n\t\t\t\tclass\tmeta\n"
    + BODY.replace(",", "\t").replace("\n", "\t7.5\n"),
    "orange without roles": "sl\tsw\tpl\tpw\tkind\nc\tc\tc\tc\td\n\t\t\t\t\n"
    + BODY.replace(",", "\t"),
    "orange flags": "C#sl,C#sw,C#pl,C#pw,cD#kind,mC#batch\n" + BODY.replace("\n", ",7.5\n"),
    "arff with comments": ARFF.replace("\n", " % it's {a, b}\n") + BODY.replace("\n", "%, 7\n"),
    "arff with weights": ARFF + BODY.replace("\n", ", {2.5} % heavy\n", 9),
    "sparse arff with weights": ARFF + SPARSE_ROWS.replace("\n", ",{3}\n", 9),
    "orange with escaped spaces": "sl\tsw\tpl\tpw\tkind\tbatch\nc\tc\tc\tc\ta\\ b c\tnumeric\n"
    + "note=in\\ cm\t\t\t\tclass\tm\n"
    + BODY.replace(",", "\t").replace("\n", "\t7.5\n"),
    "orange with one flag": "sl,sw,pl,pw,kind,m#batch\n" + BODY.replace("\n", ",7.5\n"),
    "json lines": IRIS.to_json(orient="records", lines=True),
    "ods": ods(CELLS),
    "strict xlsx": edited(
        workbook(data=CELLS),
        ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
        ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
    ),
    "zip": zipped({"a/": "", "a/iris.csv": CLEAN, "README.txt": "Hi", "__MACOSX/._iris.csv": "x"}),
    "zipped xlsx": zipped({"iris.xlsx": workbook(data=CELLS)}),
    "mat": written(scipy.io.savemat, {"X": X, "y": Y.astype(object)}),
    "mat in the other case": written(scipy.io.savemat, {"x": scipy.sparse.csc_array(X), "Y": Y}),
    "npy of records": written(
        np.save, IRIS.to_records(index=False, column_dtypes={"species": "U20"})
    ),
}
UNLABELLED = {
    "npy": written(np.save, np.asfortranarray(X)),
    "npy in a zip": zipped({"a/index.npy": written(np.save, X), "__MACOSX/._index.npy": "x"}),
    "libsvm": LIBSVM,
    **{
        f"{kind} npz": written(scipy.sparse.save_npz, scipy.sparse.coo_array(X).asformat(kind))
        for kind in ("csr", "csc", "coo")
    },
}


@pytest.mark.parametrize("name", LABELLED | UNLABELLED)
@pytest.mark.usefixtures("same_process")
def test_same_table_as_the_csv(saved, name):
    dataset = read(saved((LABELLED | UNLABELLED)[name], "table"), classify=name in LABELLED)
    np.testing.assert_array_equal(dataset.features, X)
    assert name in UNLABELLED or labels_of(dataset) == Y.tolist()
    if name in LABELLED and not name.startswith("mat"):
        assert dataset.feature_names == ["sl", "sw", "pl", "pw"]


@pytest.mark.parametrize("name", LABELLED | UNLABELLED)
@pytest.mark.parametrize(("limit", "value"), [("MAX_CELLS", 500), ("MAX_COLUMNS", 3)])
@pytest.mark.usefixtures("same_process")
def test_limits_hold(saved, monkeypatch, name, limit, value):
    monkeypatch.setattr(limits, limit, value)
    sparse_limit = {"MAX_CELLS": "MAX_STORED_VALUES", "MAX_COLUMNS": "MAX_SPARSE_COLUMNS"}[limit]
    monkeypatch.setattr(limits, sparse_limit, value)
    # Without a count of rows, a long .npy file is sampled down to the limit.
    with pytest.raises(InputError, match="limit"):
        read(saved((LABELLED | UNLABELLED)[name]), classify=False, max_rows=150)


MATRIX_MARKET = "%%MatrixMarket matrix coordinate real general"
REFUSED = {
    "huge sparse npz": (
        written(scipy.sparse.save_npz, scipy.sparse.coo_array((10**8, 10**4))),
        "limit",
    ),
    "sparse npz that points outside": (
        npz(format="csr", shape=[2, 2], data=[1.0], indices=[10**8], indptr=[0, 1, 1]),
        "damaged",
    ),
    "huge libsvm": ("1 1:2 2000000000:1\n0 1:3\n", "limit"),
    "huge sheet": (with_cell("XFD1048576", 1), "limit"),
    "libsvm out of order": ("1 2:2 1:1\n0 1:3\n", "LIBSVM"),
    "short arff row": (ARFF + "1,2,3,Iris-setosa\n", "line 10 has 4 cells"),
    "sparse arff row too wide": (ARFF + "{9 1}\n", "line 10: '9 1'"),
    "arff without rows": (ARFF, "without attributes or rows"),
    "mat without X": (written(scipy.io.savemat, {"spectra": X}), "no matrix X; it holds 'spectra'"),
    "zip of two": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "'a.csv' and 'b.csv'"),
    "zip in a zip": (zipped({"a.zip": zipped({"a.csv": CLEAN})}), "another zip"),
    "formula without a value": (
        with_cell("B9", "=A9*2"),
        "cell B9: the formula has no saved value",
    ),
    "hdf5": (b"\x89HDF\r\n\x1a\n\0\0", "damaged h5ad"),
    "new mat": (b"MATLAB 7.3 MAT-file\0\0", "-v7"),
    "pickle": (pickle.dumps(X), "pickle"),
    "feather": (written(IRIS.to_feather), "Feather"),
    "jcamp": ((HERE / "one-spectrum.jdx").read_bytes(), "JCAMP-DX spectrum.*Export a CSV"),
    "json of columns": (IRIS.to_json(), "is JSON"),
    "json lines cut short": ('{"a": 1}\n{"a": 2}\n{"a"', "damaged JSON lines"),
    "json": (IRIS.to_json(orient="records"), "JSON"),
    "html": (IRIS.to_html(), "web page"),
    "huge matrix market": (f"{MATRIX_MARKET}\n1000 1000 300000000\n1 1 1\n", "stored values"),
    "matrix market that points outside": (f"{MATRIX_MARKET}\n2 2 1\n5 1 1\n", "damaged"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_get_their_own_message(saved, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(saved(content))


def test_what_libsvm_leaves_out_is_zero_in_any_file(saved):
    dataset = read(saved("+1 1:2 3:4\n-1 2:5\n" * 2), test=saved("1 1:7\n", "test.txt"))
    assert dataset.features[[0, 1, -1]].tolist() == [[2, 0, 4], [0, 5, 0], [7, 0, 0]]
    assert new_rows(dataset, saved("0 2:1\n")).features.tolist() == [[0, 1, 0]]


def test_arff_quotes_protect_commas(saved):
    head = "@relation r\n@attribute 'a, b' numeric\n@attribute class {'x, y','it\\'s'}\n@data\n"
    dataset = read(saved(head + "1,'x, y'\n2, 'it\\'s'\n{0 3, 1 'x, y'}\n{1 'it\\'s'}\n?,'x, y'\n"))
    assert (dataset.feature_names, labels_of(dataset)) == (["a, b"], ["x, y", "it's"] * 2)
    assert dataset.features.ravel().tolist() == [1, 2, 3, 0]


def test_npz_names_and_colours_are_no_features(saved):
    numbers = np.arange(150) ** 2
    dataset = read(saved(npz(X=X, y=Y, ids=numbers.astype(str), colors=X[:, 0])))
    np.testing.assert_array_equal(dataset.features, X)
    assert (dataset.id_name, dataset.ids[3], dataset.colors[0]) == ("ids", "9", "5.1")


def test_xls_with_merged_labels():
    dataset = read(HERE / "every-tenth-iris.xls")
    np.testing.assert_array_equal(dataset.features, X[::10])
    assert labels_of(dataset) == Y[::10].tolist()


def test_merged_labels_are_filled_but_a_merged_title_is_not(saved):
    made = book(data=[["Iris"], *CELLS])
    for cells in ("A1:E1", "E3:E52", "E53:E60", "E61:E102"):
        made["data"].merge_cells(cells)
    dataset = read(saved(written(made.save)))
    assert (dataset.feature_names[0], labels_of(dataset)) == ("sl", Y.tolist())
    assert "3 merged cells" in notes_of(dataset)["sheet"]


@pytest.mark.parametrize("error", ["#N/A", "#SPILL!", "#CALC!"])
def test_excel_errors_are_missing(saved, error):
    as_error = edited(with_cell("B9", "#N/A"), ("#N/A", error))
    as_text = CLEAN.replace("5.1,3.5", f"5.1,{error}", 1)
    assert [len(read(saved(each)).features) for each in (as_error, as_text)] == [149, 149]


def test_formulas_give_their_saved_values_and_unused_ones_need_none(saved):
    calculated = edited(
        with_cell("B2", "=A2"),
        ("<f>A2</f><v />", "<f>A2</f><v>7</v>"),
        ("<f>A2</f><v></v>", "<f>A2</f><v>7</v>"),
    )
    assert read(saved(calculated)).features[0, 1] == 7
    assert read(saved(with_cell("B2", "=A2")), ignore="sw").features.shape == (150, 3)
    assert (
        len(read(saved(workbook(data=[*CELLS, [*["=SUM(A2:A9)"] * 4, "Total"]]))).features) == 150
    )
    with pytest.raises(InputError, match="no saved value"):
        read(saved(edited(calculated, ("</f><v>7", "</f><v>0"))))


def test_chart_tabs_count_as_sheets_and_hidden_rows_get_a_note(saved):
    made = book(data=CELLS)
    made.create_chartsheet("plot", 0).add_chart(BarChart())
    made["data"].row_dimensions[5].hidden = True
    path = saved(written(made.save))
    assert "1 hidden row" in notes_of(read(path, sheet=2))["sheet"]
    with pytest.raises(InputError, match="only a chart"):
        read(path, sheet=1)


@pytest.mark.parametrize(
    "data",
    [X, X.tolist(), scipy.sparse.csr_matrix(X), pl.DataFrame(X), pl.LazyFrame(X), pd.DataFrame(X)],
    ids=lambda data: type(data).__name__,
)
def test_data_in_memory(data):
    dataset = from_memory(data, pl.Series(Y))
    np.testing.assert_array_equal(dataset.features, X)
    assert dataset.features[0].flags.c_contiguous
    assert not np.shares_memory(dataset.features, X)
    assert labels_of(dataset) == Y.tolist()


def test_a_polars_frame_keeps_its_text_and_gaps():
    frame = pl.DataFrame({"a": [1, None, 3, 4, 9], "b": X[:5, 0], "kind": list("xyxyx")})
    dataset = from_memory(frame, target="kind", missing="drop")
    assert (dataset.features[:, 0].tolist(), labels_of(dataset)) == ([1, 3, 4, 9], list("xxyx"))


FOUR = [2.01653031, 1.29222091, 0.52661587]


@pytest.mark.parametrize(
    ("name", "target", "classes", "eigenvalues"),
    [
        ("line-comments.arff", "class", 3, FOUR),
        ("numeric-last.arff", "price", 0, FOUR),
        ("orange-roles.tab", "kind", 3, FOUR),
        ("banded-text.arff", "class", 2, [1.80541226, 0.91280882, 0.86695653]),
    ],
)
def test_toolkit_files_give_their_known_answers(name, target, classes, eigenvalues):
    dataset = read(HERE / name, categories="drop")
    assert (dataset.features.shape, dataset.target) == ((48, 4), target)
    assert len(dataset.class_names) == classes
    found = np.linalg.eigvalsh(np.corrcoef(dataset.features.T))[:0:-1]
    np.testing.assert_allclose(found, eigenvalues, rtol=1e-7)


def warnings_of(holder):
    return " ".join(note.message for note in holder.notes if note.level == "warning")


def test_arff_quotes_protect_percent_signs_and_braces(saved):
    head = "@relation r\n@attribute '% fat' real % g\n@attribute y {'5%',\"a {2}\"} % {x}\n@data\n"
    dataset = read(saved(head + "1,'5%' % it's\n2,\"a {2}\"\n{0 3} {4}\n{1 'a {2}'}, {.5} %\n"))
    assert (dataset.feature_names, labels_of(dataset)) == (["% fat"], ["5%", "a {2}"] * 2)
    assert dataset.features.ravel().tolist() == [1, 2, 3, 0]
    assert "weights" in notes_of(dataset)["left-out-columns"]


def test_arff_warns_of_a_target_that_is_not_last_and_of_numbered_categories(saved):
    head = "@relation r\n@attribute class {a,b}\n@attribute site {1,2,7}\n@attribute mass real\n"
    path = saved(head + "@data\n" + "a,1,.5\nb,2,.7\na,7,.1\nb,7,.9\n" * 3)
    dataset = read(path, categories="drop")
    assert (dataset.target, dataset.features[:3, 0].tolist()) == ("class", [1, 2, 7])
    assert "the last, 'mass'" in warnings_of(dataset)
    assert "'site' as numbers" in warnings_of(dataset)
    assert "--categories" in warnings_of(dataset)
    assert not warnings_of(read(path, target="class"))
    assert read(path, task="regress").target == "mass"


@pytest.mark.parametrize("types", ["d\td\td", "categorical\tdiscrete\td", "x y\tp q\tno yes"])
def test_orange_without_a_continuous_column(saved, types):
    rows = "x\tp\tno\ny\tq\tyes\nx\tq\tno\n" * 3
    dataset = read(saved(f"a\tb\tc\n{types}\nclass\t\t\n{rows}"))
    assert (dataset.target, labels_of(dataset)) == ("a", list("xyx" * 3))


def test_oranges_continuous_class_is_a_number_however_few_its_values(saved):
    rows = "".join(f"{a}\t{b}\t{n % 3}\n" for n, (a, b) in enumerate(X[:30, :2]))
    for head, task in (("C#a\tC#b\tcC#n", "regress"), ("a\tb\tn\nc\tc\td\n\t\tclass", "classify")):
        assert read(saved(f"{head}\n{rows}")).task == task


@pytest.mark.parametrize("flipped", [False, True])
def test_libsvm_files_that_count_from_0_and_from_1_are_aligned(saved, flipped):
    from_zero = LIBSVM
    for index in range(1, 5):
        from_zero = from_zero.replace(f" {index}:", f" {index - 1}:")
    train, test = (from_zero, LIBSVM) if flipped else (LIBSVM, from_zero)
    dataset = read(saved(train), test=(path := saved(test, "test")))
    np.testing.assert_array_equal(dataset.features, np.vstack([X, X]))
    np.testing.assert_array_equal(new_rows(dataset, path).features, X)
    assert "Moved them" in warnings_of(dataset)
    doubtful = saved("1 1:2 2:3\n" if flipped else "1 0:2 1:3\n")
    assert "Check that" in warnings_of(new_rows(dataset, doubtful))


def mat_string(name):
    """As MATLAB saves an object: class 17, with three names and no dimensions."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    inner = written(scipy.io.savemat, {"a": np.zeros((6, 1), np.uint32)})[128:]
    names = b"".join(element(1, each) for each in (name, b"MCOS", b"string"))
    return element(14, element(6, struct.pack("<II", 17, 0)) + names + inner)


@pytest.mark.usefixtures("same_process")
def test_mat_with_an_unrelated_object_and_a_sparse_y(saved):
    y = scipy.sparse.csc_array(np.arange(150.0)[:, None] // 50)
    dataset = read(saved(written(scipy.io.savemat, {"X": X, "y": y}) + mat_string(b"title")))
    np.testing.assert_array_equal(dataset.features, X)
    assert labels_of(dataset) == sorted("012" * 50)
    with pytest.raises(InputError, match="y is a MATLAB object"):
        read(saved(written(scipy.io.savemat, {"X": X}) + mat_string(b"y")))


def test_a_mat_file_that_crashes_its_reader_gets_a_message(saved):
    content = bytearray(written(scipy.io.savemat, {"X": X[:4, :3]}))
    content[177] = 127
    with pytest.raises(InputError, match="damaged MATLAB file"):
        read(saved(bytes(content)))


@pytest.mark.parametrize("names", ["温度,湿度", "サンプル,データ", "長さ,重さ", "身長,体重"])
def test_shift_jis_is_told_to_name_its_encoding(saved, names):
    path = saved(f"{names}\n1.5,2\n2.5,7\n4,1\n".encode("cp932"))
    assert "--encoding: cp932" in notes_of(read(path))["text-format"]
    assert read(path, encoding="cp932").feature_names == names.split(",")


@pytest.mark.parametrize("kind", ["parquet", "json lines"])
def test_a_column_of_vectors_is_spread(saved, kind):
    frame = pd.DataFrame({"v": [None, *X[1:].tolist()], "tags": [["a"]] * 150, "label": Y})
    as_json = frame.to_json(orient="records", lines=True)
    dataset = read(saved(written(frame.to_parquet) if kind == "parquet" else as_json))
    np.testing.assert_array_equal(dataset.features, X[1:])
    assert (dataset.feature_names[-1], labels_of(dataset)) == ("v_4", Y[1:].tolist())
    assert new_rows(dataset, saved('{"v": [1, 2, 3, 4]}')).features.tolist() == [[1, 2, 3, 4]]


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_surveys_keep_their_numbers_and_declared_gaps(tmp_path, kind, same_process):
    path, labels = (
        tmp_path / "survey",
        {"q": {1: "never", 2: "rarely", 3: "often", 5: "always"}, "age": {90: "90+"}},
    )
    frame = pd.DataFrame(
        {"q": [1, 2, 5, 2, 99 if kind == "sav" else "a"], "age": [31, 90, 47, 8, 5]}
    )
    gaps = {"missing_ranges": {"q": [{"lo": 98, "hi": 99}]}}
    gaps = gaps if kind == "sav" else {"missing_user_values": {"q": ["a"]}}
    getattr(pyreadstat, f"write_{kind}")(frame, path, variable_value_labels=labels, **gaps)
    dataset = read(path, classify=False)
    assert dataset.features.tolist() == [[1, 31], [2, 90], [5, 47], [2, 8]]
    assert "not-measurement" not in notes_of(dataset)


def test_surveys_without_their_extra_name_it(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"pcabench\[surveys\].*pip install pyreadstat"):
        read(saved(written(IRIS.to_stata)))
