"""Samples in columns, and labels from a second file."""

import numpy as np
import pandas as pd
import pytest
from reading import IRIS, X, Y, book, from_memory, labels_of, new_rows, notes_of, npz, read, written

from pcabench import InputError

SAMPLES = [f"s{n}" for n in range(8)]
KINDS = ["treated", "control"] * 4
_RANDOM = np.random.default_rng(0)
COUNTS = pd.DataFrame(
    _RANDOM.poisson(_RANDOM.lognormal(2, 1, (1200, 1)), (1200, 8)),
    index=[f"gene{n}" for n in range(1200)],
    columns=SAMPLES,
)
LABELS = pd.DataFrame({"sample": SAMPLES, "dex": KINDS, "batch": [1, 1, 2, 2] * 2})
TURNED = IRIS.set_axis([f"s{n}" for n in range(150)])[["species", "sl", "sw", "pl", "pw"]].T


@pytest.mark.parametrize(
    "content",
    [
        COUNTS.to_csv(index_label="gene"),
        "# made by a counter\n" + COUNTS.to_csv(sep="\t", index_label=False),
        "Counts,,,,,,,,\n" + COUNTS.to_csv() + "Total," + ",".join(map(str, COUNTS.sum())),
        COUNTS.to_parquet(),
        COUNTS.rename_axis("gene").to_parquet(),
    ],
    ids=["plain", "as R writes it", "title and total", "parquet", "parquet with a named index"],
)
def test_a_count_table_is_turned_and_joined_by_name(saved, content):
    labels = saved(LABELS[::-1], "labels.csv")
    dataset = read(saved(content), transpose=True, labels=labels, target="dex", group="batch")
    np.testing.assert_array_equal(dataset.features, COUNTS.T)
    assert (dataset.ids, labels_of(dataset)) == (SAMPLES, KINDS)
    assert dataset.feature_names == list(COUNTS.index)
    assert dataset.groups.tolist() == [0, 0, 1, 1] * 2
    assert [each.name for each in dataset.inputs] == ["table.csv", "labels.csv"]


def test_label_rows_are_read_in_every_form(saved):
    made = book(data=[["name", *TURNED.columns], *TURNED.reset_index().to_numpy().tolist()])
    made["data"].merge_cells("B2:AY2")
    files = (TURNED.to_csv(), written(made.save), npz(X=X.T, y=Y))
    datasets = [read(saved(each), transpose=True) for each in files]
    for dataset in (
        *datasets,
        from_memory(TURNED, transpose=True),
        from_memory(X.T, Y, transpose=True),
    ):
        np.testing.assert_array_equal(dataset.features, X)
        assert labels_of(dataset) == Y.tolist()


def test_numbers_that_name_the_features_are_no_sample(saved):
    spectra = COUNTS[:30].set_axis(pd.Index(range(900, 960, 2), name="nm"))
    for data in (spectra, spectra.reset_index()):
        dataset = from_memory(data, transpose=True, classify=False)
        assert (dataset.ids, dataset.axis[0]) == (SAMPLES, 900)
    peaks = saved(COUNTS[:30].set_axis(COUNTS["s0"][30:60] + 0.5).to_csv(index_label="mass"))
    assert "--header" in notes_of(read(peaks, transpose=True, classify=False))["header"]


@pytest.mark.parametrize(("data_mark", "labels_mark"), [",.", ".,"])
def test_each_file_has_its_own_decimal_mark(saved, data_mark, labels_mark):
    doses = [1.125, 2.5] * 4
    path = saved((COUNTS[:5].T + 0.5).to_csv(sep=";", decimal=data_mark))
    labels = saved(LABELS.assign(dose=doses).to_csv(sep=";", decimal=labels_mark), "labels.csv")
    assert read(path, labels=labels, target="dose", task="regress").values.tolist() == doses
    assert read(path, labels=labels, target="dose").class_names == ["1.125", "2.5"]


def test_a_column_that_describes_the_features_is_pointed_out_or_left_by_the_join(saved):
    path = saved(COUNTS.assign(Length=COUNTS["s0"] + 900).to_csv())
    assert "'Length'" in notes_of(read(path, transpose=True, classify=False))["not-sample"]
    labels = saved(LABELS, "labels.csv")
    assert read(path, transpose=True, classify=False, labels=labels).ids == SAMPLES


def test_a_bad_cell_is_placed_as_it_stands_in_the_file(saved):
    with pytest.raises(InputError, match=r"column 3, row 'sl': '4\.9x'"):
        read(saved(TURNED.to_csv().replace("4.9", "4.9x", 1)), transpose=True)


def test_a_sideways_table_names_the_flag(saved):
    spectra = COUNTS[:30].set_axis(range(900, 960, 2)).to_csv(index_label="Wavelength (nm)")
    for content in (TURNED.to_csv(), COUNTS.to_csv(), spectra):
        with pytest.raises(InputError, match="--transpose"):
            read(saved(content), classify=False)
    assert "--transpose" in notes_of(read(saved(COUNTS.to_csv()), as_is=True))["layout"]


def test_many_named_rows_of_unlike_columns_are_not_sideways(saved):
    table = COUNTS * 10.0 ** np.arange(8)
    assert "layout" not in notes_of(read(saved(table.to_csv()), classify=False))


def test_names_missing_on_either_side_are_reported(saved):
    labels = saved(LABELS.replace("s3", "s9").iloc[:, :2], "labels.csv")
    dataset = read(saved(COUNTS.to_csv()), transpose=True, labels=labels)
    assert (dataset.row_numbers.tolist(), dataset.left_out_rows) == ([1, 2, 3, 5, 6, 7, 8], 1)
    assert "'s3'" in notes_of(dataset)["labels-file"]
    assert "'s9'" in notes_of(dataset)["labels-file"]


def test_a_labels_file_may_lack_a_header_and_its_numbers_are_no_features(saved):
    path = saved(COUNTS.T.to_csv())
    bare = saved(LABELS.iloc[:, :2].to_csv(header=False, index=False), "labels.csv")
    assert labels_of(read(path, labels=bare)) == KINDS
    dataset = read(path, labels=saved(LABELS, "labels.csv"), target="dex")
    assert dataset.feature_names == list(COUNTS.index)


def test_row_counters_in_both_files_do_not_decide_the_join(saved):
    path = saved(COUNTS[:5].T.reset_index().to_csv())
    labels = saved(LABELS[::-1].reset_index(drop=True).to_csv(), "labels.csv")
    assert labels_of(read(path, labels=labels, target="dex")) == KINDS


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS.assign(sample=list("abcdefgh")), "share no sample name"),
        (LABELS.replace("s3", "s2"), "different rows for the sample 's2'"),
        (LABELS[["sample"]], "holds only names"),
    ],
)
def test_bad_labels_are_refused(saved, labels, message):
    with pytest.raises(InputError, match=message):
        read(saved(COUNTS.to_csv()), transpose=True, labels=saved(labels, "labels.csv"))


def test_new_samples_may_stand_either_way(saved):
    labels = saved(LABELS, "labels.csv")
    dataset = read(saved(COUNTS.to_csv()), transpose=True, labels=labels, target="dex")
    one = COUNTS[["s2"]][::-1]
    for data in (saved(one.to_csv(), "a.csv"), saved(one.T.to_csv(), "b.csv"), one, one.T):
        rows = new_rows(dataset, data)
        assert (rows.features.tolist(), rows.ids) == ([COUNTS["s2"].tolist()], ["s2"])


def test_a_table_of_words_alone_is_not_called_sideways(saved):
    answers = np.random.default_rng(0).choice(["yes", "no"], (40, 6))
    content = pd.DataFrame(answers, columns=list("abcdef")).to_csv(index=False)
    assert "layout" not in notes_of(read(saved(content), classify=False))
