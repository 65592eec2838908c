"""Any table survives any way of writing it, and any bytes get a reading or a message."""

import csv
import gzip
import hashlib
import io

import fuzz
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import CLEAN, IRIS, X, Y, labels_of, new_rows, read
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from pcabench.tables.lines import Lines

_WORDS = st.text("ab ,;|\t\n\"'#\u00e9", min_size=1, max_size=6).map(lambda text: f"k{text}z")


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(8, 30), st.integers(2, 40)),
    classes=st.lists(_WORDS, min_size=2, max_size=2, unique=True),
    sep=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    transpose=st.booleans(),
)
def test_a_written_table_reads_back(
    tmp_path_factory, seed, shape, classes, sep, ending, quoting, transpose
):
    values = np.random.default_rng(seed).normal(size=shape).round(5)
    labels = [classes[n % 2] for n in range(shape[0])]
    rows = [["name", "class", *(f"v{n}" for n in range(shape[1]))]]
    rows += [[f"s{n}", labels[n], *row] for n, row in enumerate(values.tolist())]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator=ending, quoting=quoting)
    writer.writerows(zip(*rows, strict=True) if transpose else rows)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())

    dataset = read(path, transpose=transpose)
    np.testing.assert_array_equal(dataset.features, values)
    again = new_rows(dataset, path)
    np.testing.assert_array_equal(again.features, values)
    assert labels_of(dataset) == again.labels == labels
    assert dataset.ids == again.ids == [row[0] for row in rows[1:]]


def test_damaged_tables_get_a_reading_or_a_message(tmp_path):
    assert fuzz.failures(fuzz.try_table, range(60), tmp_path) == []


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.text('a, "#\n\u00e9', max_size=300), st.randoms())
def test_lines_answer_as_strings_do(text, random):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pcabench.tables.lines._BYTES_PER_BLOCK", 64)
        strings = text.split("\n")
        rows = sorted(random.sample(range(len(strings)), random.randint(1, len(strings))))
        lines, strings = Lines.split(text.encode()).select(rows), [strings[at] for at in rows]
        assert list(lines) == list(Lines.of(strings)) == strings
        assert lines.joined().decode() == "\n".join([*strings, ""])
        assert lines.counts(",").tolist() == [each.count(",") for each in strings]
        assert lines.hold_only(", ").tolist() == [not each.strip(", ") for each in strings]
        assert lines.equal_to(0).tolist() == [each == strings[0] for each in strings]


def test_a_table_of_many_chunks_keeps_its_rows_apart_from_the_lines_among_them(tmp_path):
    values = np.random.default_rng(0).normal(size=(3000, 100)).round(4)
    lines = [",".join(map(str, [*row, "ab"[at % 2]])) for at, row in enumerate(values.tolist())]
    header = ",".join([*(f"x{at}" for at in range(100)), "class"])
    lines[1400] = lines[1400].replace(",a", ', "a"')
    lines[2000:2000] = ["# a pause", header, "," * 100]
    (path := tmp_path / "long.csv").write_text("\r\n".join([header, *lines]))
    dataset = read(path)
    np.testing.assert_array_equal(dataset.features, values)
    assert labels_of(dataset) == ["a", "b"] * 1500


@pytest.mark.parametrize("seed", range(4))
def test_libsvm_is_read_as_scikit_learn_reads_it(tmp_path, seed):
    random, path = np.random.default_rng(seed), tmp_path / "rows.svm"
    matrix = sparse.csr_array(random.normal(size=(40, 9)) * (random.random((40, 9)) < 0.2) * 1e-7)
    extras = {"comment": "a: 1", "query_id": np.arange(40) // 4} if seed % 2 else {}
    dump_svmlight_file(matrix, np.resize([-1, 1], 40), str(path), zero_based=False, **extras)
    path.write_text(path.read_text().replace("\n1 ", " # 2:3\n\n+1\t "))
    features, labels = load_svmlight_file(path, zero_based=False)
    dataset = read(path)
    np.testing.assert_array_equal(dataset.features, features.toarray())
    assert list(map(float, labels_of(dataset))) == labels.tolist()


@pytest.mark.parametrize(
    "written",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("Iris-setosa", '"Iris-setosa"').encode(),
        lambda text: f"# {text}".encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: IRIS.to_parquet(),
    ],
    ids=["plain", "crlf", "utf-16", "quotes", "marked header", "gzip", "parquet"],
)
@pytest.mark.usefixtures("same_process")
def test_a_mapped_file_reads_as_a_copied_one(saved, monkeypatch, written):
    monkeypatch.setattr("pcabench.tables.files._MOST_BYTES_TO_COPY", 0)
    dataset = read(saved(content := written(CLEAN)))
    np.testing.assert_array_equal(dataset.features, X)
    assert (labels_of(dataset), dataset.feature_names) == (list(Y), list(IRIS.columns[:4]))
    assert dataset.inputs[0].sha256 == hashlib.sha256(content).hexdigest()
