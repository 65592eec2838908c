"""Any table survives any way of writing it, and any bytes get a reading or a message."""

import csv
import io

import fuzz
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import labels_of, new_rows, read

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
