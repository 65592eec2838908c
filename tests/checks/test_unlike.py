"""Columns, rows and codes that are unlike the rest of their table."""

import shlex

import numpy as np
import pandas as pd
import pytest
from reading import from_memory, labels_of, new_rows, notes_of, planned, read

from pcabench import InputError

RANDOM = np.random.default_rng(0)
ITEMS = pd.DataFrame(RANDOM.integers(1, 6, (60, 8)), columns=list("abcdefgh"))
LEVELS = RANDOM.lognormal(4, 1.5, (200, 1))
COUNTS = pd.DataFrame(RANDOM.poisson(LEVELS, (200, 6)), columns=[f"{n}-b" for n in range(6)])
GENES = COUNTS.set_axis([f"g{n}" for n in range(200)]).rename_axis("gene")


def pasted(message):
    return shlex.split(message[message.index("--") :])[0].partition("=")[2]


def test_the_flag_for_columns_off_the_shared_scale_works(saved):
    path = saved(ITEMS.assign(**{"time, s": RANDOM.uniform(90, 900, 60)}))
    flag = pasted(notes_of(read(path, classify=False, ignore="a"))["not-measurement"])
    assert read(path, classify=False, ignore=flag).feature_names == list("bcdefgh")
    assert "not-measurement" not in notes_of(
        from_memory(ITEMS * 3.0 ** np.arange(8), classify=False)
    )


def test_a_measurement_among_wavelengths_is_no_feature():
    names = ["fat", *(f"X{900 + n}" for n in range(20)), "pH2"]
    dataset = from_memory(pd.DataFrame(RANDOM.random((40, 22)), columns=names), target="fat")
    sign = dataset.signs()["beside-axis"]
    assert (sign.mend, "'pH2'" in sign.seen) == ({"features": ("X900-X919",)}, True)
    assert sign.warning().doubt


@pytest.mark.parametrize("codes", [(8, 9), (97, 98, 99), (-9, -8)])
def test_several_codes_for_no_answer_are_named(codes):
    table = ITEMS.copy()
    table.iloc[: len(codes), :3] = np.array(codes)[:, None]
    message = from_memory(table, classify=False).signs()["missing-code"].fix
    assert {*pasted(message).split(",")} == {f"{name}={code}" for name in "abc" for code in codes}


@pytest.mark.parametrize("name", ["O2, %", "it's", "b"])
def test_the_flag_for_a_code_is_the_mend_and_spares_other_columns(saved, name):
    table = ITEMS.assign(h=np.arange(60) * 2.5 + 24).set_axis([name, *"bcdefgh"], axis=1)
    table.iloc[:2, 0] = 99
    path = saved(table)
    sign = read(path, classify=False, na="n,a").signs()["missing-code"]
    mended = read(path, classify=False, na=pasted(sign.fix), missing="impute")
    assert mended.schema.missing_words == ["n", "a", f"{name}=99"]
    assert mended.features[:, -1].tolist().count(99) == 1
    assert np.isnan(mended.features).sum() == 2
    assert planned(path, classify=False, na="n,a").space.settings.na == sign.mend["na"]


@pytest.mark.parametrize("form", ["to_csv", "to_parquet"])
def test_the_columns_of_a_turned_file_are_chosen_by_name(saved, form):
    table = GENES.assign(depth=1e6 + LEVELS, taxon="a; b")[["0-b", "taxon", "depth", *COUNTS][1:]]
    path, turned = saved(getattr(table, form)()), {"transpose": True, "classify": False}
    np.testing.assert_array_equal(
        read(path, ignore="Depth,g0", **turned).features, COUNTS.T.iloc[:, 1:]
    )
    assert read(path, features="1-b,2-b,4-b", **turned).ids == ["1-b", "2-b", "4-b"]
    assert pasted(notes_of(read(path, **turned))["not-sample"]) == "depth"


def test_features_may_be_named_by_a_second_column_of_text(saved):
    symbols = [f"sym{name}" for name in COUNTS.index]
    path = saved(COUNTS.set_axis([COUNTS.index, symbols]).rename_axis(["id", "symbol"]).to_csv())
    dataset = read(path, transpose=True, classify=False, ignore=symbols[0])
    np.testing.assert_array_equal(dataset.features, COUNTS.T.iloc[:, 1:])
    np.testing.assert_array_equal(new_rows(dataset, path).features, dataset.features)


def test_a_header_behind_a_hash_is_joined_to_names_that_r_changed(saved):
    path = saved("# counts\n#" + GENES.set_axis([f"X{n}.b" for n in range(6)], axis=1).to_csv())
    labels = saved(pd.DataFrame({"name": COUNTS.columns[::-1], "kind": list("uuuvvv")}), "l.csv")
    assert labels_of(read(path, transpose=True, labels=labels)) == list("vvvuuu")


@pytest.mark.parametrize("header", ["kind\n", ""])
def test_labels_without_names_are_joined_by_row_order(saved, header):
    dataset = read(saved(ITEMS), labels=saved(header + "u\nv\n" * 30, "l.csv"))
    assert labels_of(dataset) == ["u", "v"] * 30
    assert "labels-file" in notes_of(dataset)
    with pytest.raises(InputError, match="names no samples"):
        read(saved(ITEMS), labels=saved(header + "u\nv\n" * 29, "l.csv"))


def test_counts_look_sideways_and_ratings_do_not(saved):
    with pytest.raises(InputError, match="looks sideways"):
        read(saved(GENES.to_csv()), classify=False)
    ratings = GENES * 0 + RANDOM.integers(1, 4, (200, 1)) + RANDOM.integers(0, 3, (200, 6))
    assert read(saved(ratings.to_csv()), classify=False).rows == 200


@pytest.mark.parametrize("row", ["< LOD,<LOQ,<LOD,<LOD", "<0.1,<0.1,<0.2,<0.1", "tr,tr,tr,0.4"])
def test_a_first_sample_is_not_skipped_as_units(saved, row):
    body = (ITEMS.iloc[:, :4] + 0.5).to_csv(index=False, header=False)
    with pytest.raises(InputError, match="line 2"):
        read(saved(f"a,b,c,d\n{row}\n{body}"), classify=False)


def test_bands_booleans_and_a_counter_with_gaps_are_left_out_and_named(saved):
    table = ITEMS.assign(band=["<100"] * 50 + ["100-500", "0"] * 5, paid=[True, False] * 30)
    table.insert(0, "tile", [n for n in range(1, 36) if n % 7] * 2)
    dataset = read(saved(table), target="h", classify=False)
    assert dataset.feature_names == list("abcdefg")
    assert "'paid'. --categories encode uses" in notes_of(dataset)["left-out-columns"]


def test_a_code_is_mended_beside_one_that_was_typed_by_position(saved):
    table = ITEMS.set_axis(["a", "a", *ITEMS.columns[2:]], axis=1)
    table.iloc[:2, 0], table.iloc[4:6, 1] = 99, 98
    plan = planned(saved(table), classify=False, na="1=99")
    assert np.isnan(plan.data.dataset.features).sum(axis=0)[:3].tolist() == [2, 2, 0]
