"""A file as people save it gives the same table as its clean form, or a message."""

import bz2
import gzip
import lzma
import re

import numpy as np
import pandas as pd
import pytest
from reading import CELLS, CLEAN, IRIS, X, Y, labels_of, notes_of, npz, read, workbook

from pcabench import InputError
from pcabench.tables import limits

HEADER, *ROWS = CLEAN.splitlines()
BODY = "\n".join(ROWS) + "\n"
SEMICOLONS = IRIS.to_csv(index=False, sep=";", decimal=",")


def totals(values):
    return ",".join(f"{total:.1f}" for total in values.sum(axis=0))


TOTALS = totals(X)


def with_row(index, text):
    return "\n".join([HEADER, *ROWS[:index], text, *ROWS[index + 1 :]])


NAMED = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned": IRIS.to_string(index=False),
    "doubled tabs": CLEAN.replace(",", "\t").replace("0\t", "0\t\t"),
    "tabs and spaces": CLEAN.replace(",", "\t").replace("0\t", "0  "),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": IRIS.to_csv(index=False, decimal=","),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "all quoted": IRIS.to_csv(index=False, quoting=1),
    "spaces before quotes": IRIS.to_csv(index=False, quoting=1).replace(",", ", "),
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": HEADER + ",\n" + BODY,
    "trailing separator in some rows": CLEAN.replace("setosa\n", "setosa,\n"),
    "empty column": IRIS.assign(gap="")[["sl", "gap", "sw", "pl", "pw", "species"]].to_csv(
        index=False
    ),
    "index column": IRIS.to_csv(),
    "shuffled index column": IRIS.set_axis(np.random.default_rng(0).permutation(150)).to_csv(),
    "R row names": IRIS.to_csv(index_label=False),
    "R write.table": IRIS.rename(index=str).to_csv(index_label=False, sep=" ", quoting=2),
    "titles": "Iris, as measured\nby Anderson\n\n" + CLEAN,
    "padded titles": "Iris,,,,\nSamples,150,,,\n,,,,\n" + CLEAN,
    "title as wide as the table": "Iris, three species, Gaspe, Canada, 1935\n\n" + CLEAN,
    "long preamble": "".join(f"key{n},{n}\n" for n in range(200)) + CLEAN,
    "comments": f"# one, two\n{HEADER}\n#5.0,3.0,1.0,0.2,Iris-setosa\n{BODY}# end",
    "commented header": "# " + CLEAN,
    "units": f"{HEADER}\ncm,cm,cm,cm,\n{BODY}",
    "bracketed units": f"{HEADER}\n[cm],[cm],[cm],[cm],[-]\n{BODY}",
    "heading above the header": "sepal,,petal,,\n" + CLEAN,
    "notes below": CLEAN + "\nSource: UCI, 1988\nn = 150,,,,\n",
    "totals": f"{CLEAN}{TOTALS},Total\n",
    "unlabelled totals": f"{CLEAN}{TOTALS},\n",
    "statistics": f"{CLEAN}5.8,3.1,3.8,1.2,Mean\n0.8,0.4,1.8,0.8,SD\n",
    "more statistics": CLEAN
    + "5.8,3.1,3.8,1.2,Overall mean\n0.1,0.1,0.1,0.1,SEM\n14,14,47,63,CV%\n",
    "extremes": f"{CLEAN}4.3,2,1,0.1,Min\n7.9,4.4,6.9,2.5,Max\n",
    "unlabelled means": CLEAN + "5.84,3.05,3.76,1.2,\n",
    "subtotals": HEADER
    + "\n"
    + "".join(
        part.to_csv(index=False, header=False) + f"{totals(part.iloc[:, :4])},{name} Total\n"
        for name, part in IRIS.groupby("species")
    ),
    "totals at the top": f"{HEADER}\n{TOTALS},Total\n{BODY}",
    "names that mention a total": IRIS.assign(
        name=[f"n{n}" for n in range(149)] + ["Total Bran"]
    ).to_csv(index=False),
    "wavelengths below the names": f"{HEADER}\n400,500,600,700,nm\n{BODY}",
    "numbers in the preamble": "1,7,2,21,Batch\n\n" + CLEAN,
    "joined files with BOMs": "\ufeff" + with_row(70, f"\ufeff{HEADER}\n{ROWS[70]}"),
    "xlsx far to the right": workbook(data=[[None] * 8 + row for row in CELLS]),
    "blank rows": CLEAN.replace("setosa\n", "setosa\n\n,,,,\n"),
    "repeated header": with_row(70, f"{HEADER}\n{ROWS[70]}"),
    "text with line breaks": IRIS.assign(remark=[f'a "{n}",\nb' for n in range(150)]).to_csv(
        index=False
    ),
    "dates and ids": IRIS.assign(day="2024-01-31", SampleID=np.arange(150) % 70).to_csv(
        index=False
    ),
    "units in cells": IRIS.assign(sl=IRIS["sl"].astype(str) + " cm").to_csv(index=False),
    "units in all cells": re.sub(r"(\d);", r"\1cm;", SEMICOLONS),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": IRIS.to_parquet(),
    "parquet with the label as index": IRIS.set_index("species").to_parquet(),
    "xlsx": workbook(data=CELLS),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "a quote in a comment": '# From, "The irises of\n# the Gaspe\n' + CLEAN,
    "full-width digits": CLEAN.translate({ord(c): ord(c) + 0xFEE0 for c in "0123456789."}),
    "xlsx on a later sheet": workbook(
        about=[["Iris"], ["Rows", 150]],
        data=[["Title"], [], *([None, *row] for row in CELLS), [], [None, "Source: UCI"]],
    ),
    "xlsx with numbers as text": workbook(
        data=[[str(row[0]).replace(".", ","), *row[1:]] for row in CELLS]
    ),
}
UNNAMED = {
    "no header": BODY,
    "no header, with a title": "Iris\n" + BODY,
    "wavelengths": "400,450.5,500,550,class\n" + BODY,
    "numbered columns": "0,1,2,3,4\n" + BODY,
    "npz": npz(X=X, y=Y),
    "npz with bytes and groups": npz(
        X=X.astype(">f8"), y=Y.astype("S"), groups=(np.arange(150) % 9).astype(">i4")
    ),
}


@pytest.mark.parametrize("name", NAMED | UNNAMED)
@pytest.mark.parametrize("with_target", [True, False])
def test_same_table_as_the_clean_form(saved, name, with_target):
    target = " SPECIES " if name in NAMED else {"numbered columns": 4}.get(name, 5)
    dataset = read(
        saved((NAMED | UNNAMED)[name], "table.dat"), target=target if with_target else None
    )
    np.testing.assert_allclose(dataset.features, X, rtol=1e-15)
    assert labels_of(dataset) == Y.tolist()
    assert name in UNNAMED or dataset.feature_names == ["sl", "sw", "pl", "pw"]


def test_skipped_lines_are_named(saved):
    note = notes_of(read(saved(f"Iris\n{CLEAN}{TOTALS},Total\n")))["skipped-lines"]
    assert re.search(r"2 lines.*1 \('Iris'\) and 153", note)


@pytest.mark.parametrize("header", ["sl,sw,pl,pw", "400,402,404,406"])
def test_a_short_header_over_a_first_column_of_labels(saved, header):
    body = IRIS.set_index("species").to_csv(header=False)
    dataset = read(saved(f"{header}\n{body}"))
    assert (dataset.feature_names, labels_of(dataset)) == (header.split(","), Y.tolist())


def test_a_class_named_like_a_total_is_kept(saved):
    assert len(read(saved(CLEAN.replace("Iris-virginica", "average"))).features) == 150


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_accents_survive(saved, encoding):
    dataset = read(
        saved(CLEAN.replace("sl", "Größe µm").replace("setosa", "sétosa").encode(encoding))
    )
    assert (dataset.feature_names[0], dataset.class_names[0]) == ("Größe µm", "Iris-sétosa")


@pytest.mark.parametrize(
    ("sep", "cells", "values"),
    [
        (",", ['"1,234.5"', '"12,000"', "7"], [1234.5, 12000, 7]),
        (";", ["1.234,5", "12.000", "7"], [1234.5, 12000, 7]),
        (";", ["1 234,5", "12\u00a0000", "\u22127"], [1234.5, 12000, -7]),
        ("\t", ["1'234.5", "1,200,000", "(7)"], [1234.5, 1200000, -7]),
        (",", ["$(6.23)", "($1.5)", "2.5-"], [-6.23, -1.5, -2.5]),
        (",", ["12%", "$3.50", "1E-3"], [0.12, 3.5, 0.001]),
    ],
)
def test_number_spellings(saved, sep, cells, values):
    rows = [f"{cell}{sep}{n % 2}{sep}{label}" for n, cell in enumerate(cells) for label in "ab"]
    dataset = read(saved("\n".join([sep.join(["size", "odd", "class"]), *rows])))
    assert dataset.features[::2, 0].tolist() == values


@pytest.mark.parametrize(("mark", "as_point", "as_comma"), [(",", 1234, 1.234), (".", 1.234, 1234)])
def test_an_ambiguous_mark_is_refused_until_decimal_settles_it(saved, mark, as_point, as_comma):
    path = saved("a;b;class\n" + f"1{mark}234;5;x\n2{mark}500;7;y\n" * 3)
    with pytest.raises(InputError, match="--decimal"):
        read(path)
    assert [read(path, decimal=each).features[0, 0] for each in ".,"] == [as_point, as_comma]


def test_a_first_row_that_could_be_either_needs_a_flag(saved):
    rows = np.random.default_rng(0).integers(1, 6, (60, 5))
    path = saved("1,2,3,4,5\n" + "\n".join(",".join(map(str, row)) for row in rows))
    with pytest.raises(InputError, match="--header or --no-header"):
        read(path, target=5)
    assert [len(read(path, target=5, header=each).features) for each in (True, False)] == [60, 61]


REFUSED = {
    "empty": ("", "is empty"),
    "blank": (" \n,,,\n", "is empty"),
    "header only": (HEADER, "header but no data rows"),
    "one row": (f"{HEADER}\n{ROWS[0]}", "only 1 row"),
    "binary": (bytes(range(256)) * 20, "binary"),
    "prose": ("Dear reader,\nthis is no table.\nYours\nA letter\n", "no numeric column"),
    "one class": ("\n".join([HEADER, *ROWS[:50]]), "only one class, 'Iris-setosa'"),
    "short row": (with_row(9, "5.0,3.0,1.0"), "line 11 has 3 cells, but the other rows have 5"),
    "short first row": ("5.0,3.0,1.0\n" + BODY, "line 1 has 3 cells"),
    "cut last row": (CLEAN + "5.9,3", "line 152 has 2 cells"),
    "long row": (with_row(9, "5,0,3.0,1.0,0.2,Iris-setosa"), "line 11 has 6 cells"),
    "bad cell": (
        with_row(9, "5.0,3.o,1.0,0.2,Iris-setosa"),
        "line 11, column 'sw': '3.o' is not a number",
    ),
    "bad first cell": (with_row(0, "5.0,oops,1.0,0.2,Iris-setosa"), "line 2, column 'sw': 'oops'"),
    "bad last cell": (with_row(149, "x,y,z,0.2,Iris-setosa"), "line 151, column 'sl': 'x'"),
    "bad cell without header": (
        "5.0,oops,1.0,0.2,Iris-setosa\n" + BODY,
        "line 1, column 2: 'oops'",
    ),
    "all bad in the last row": (
        with_row(149, "n.d.,n.d.,n.d.,n.d.,Iris-virginica"),
        "line 151.*'n.d.'",
    ),
    "spreadsheet error": (with_row(9, "#WERT!,3.0,1.0,0.2,Iris-setosa"), "line 11.*'#WERT!'"),
    "other decimal mark": (with_row(9, '"5,1",3.0,1.0,0.2,Iris-setosa'), "line 11.*--decimal"),
    "mixed units": (
        re.sub(r"(\d),Iris", r"\1 cm,Iris", CLEAN).replace("0.2 cm", "2 mm", 1),
        "line 2.*'2 mm'",
    ),
    "infinity": (
        with_row(9, "5.0,-inf,1.0,0.2,Iris-setosa"),
        "line 11, column 'sw': '-inf' is infinite",
    ),
    "overflow": (with_row(9, "5.0,1e200,1.0,0.2,Iris-setosa"), "line 11.*too extreme"),
    "open quote": (with_row(9, '5.0,3.0,1.0,0.2,"Iris'), "line 11: a quote opens"),
    "unquoted decimal commas": (CLEAN.replace(".", ","), "header of 5 names, but the rows have 9"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:200], "damaged compressed"),
    "cut xlsx": (NAMED["xlsx"][:2000], "damaged xlsx"),
    "cut parquet": (NAMED["parquet"][:500], "damaged Parquet"),
    "second table": (f"{CLEAN}\na,b,c,d,kind\n{BODY}", "line 153.*header of a second table"),
    "narrower second table": (f"{CLEAN}\nkind,n\n1,50\n2,50\n", "line 153.*second table"),
    "numbered second table": (f"{CLEAN}\n400,500,600,700,nm\n{BODY}", "line 153.*second table"),
    "below a limit": (with_row(9, "5.0,<0.1,1.0,0.2,Iris-setosa"), "line 11.*--below-limit half"),
    "name with an underscore": (with_row(9, "5.0,3_0,1.0,0.2,Iris-setosa"), "line 11.*'3_0'"),
    "pickle": (npz(X=X, y=Y.astype(object)), "never loads pickles"),
    "npz without X": (npz(data=X, labels=Y), "no array X"),
    "npz with a short y": (npz(X=X, y=Y[:9]), "150 rows, but y"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_get_their_own_message(saved, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(saved(content))


def test_sheet_by_name_or_position(saved):
    path = saved(workbook(first=CELLS, Second=CELLS[:101]))
    assert [len(read(path, sheet=each).features) for each in (None, "second", 2)] == [150, 100, 100]
    with pytest.raises(InputError, match="'first' and 'Second'"):
        read(path, sheet="third")


@pytest.mark.parametrize("name", ["tabs", "gzip", "xlsx", "parquet", "npz"])
@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BYTES", 1000), ("MAX_CELLS", 500), ("MAX_COLUMNS", 3)]
)
def test_limits_hold_for_every_format(saved, monkeypatch, name, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="limit"):
        read(saved((NAMED | UNNAMED)[name]), max_rows=150)


def test_too_many_classes_are_refused(saved):
    with pytest.raises(InputError, match="501 classes, and the limit is 500"):
        read(saved(npz(X=np.random.default_rng(0).random((1503, 2)), y=np.arange(1503) % 501)))


def test_an_ignored_column_does_not_decide_the_decimal_mark(saved):
    path = saved("probe;a;b;class\n" + "1.1;5,030;4,579;x\n1.2;6,030;4,100;y\n" * 3)
    with pytest.raises(InputError, match="--decimal"):
        read(path, ignore="probe")


def test_a_test_file_takes_the_training_files_decimal_mark(saved):
    train = saved("a\tb\tclass\n" + "1.584\t0,5\tx\n2.100\t1,5\ty\n" * 3)
    assert read(train, test=saved("a\tb\tclass\n3.100\t2\tx\n", "test.tsv")).features[-1, 0] == 3100


def test_years_above_unique_names_are_a_header(saved):
    rows = [f"land{n},{a},{b}" for n, (a, b) in enumerate(X[:30, :2])]
    dataset = read(saved("\n".join(["country,2020,2021", *rows])), classify=False)
    assert (dataset.feature_names, len(dataset.features)) == (["2020", "2021"], 30)


def test_a_short_header_over_whole_measurements_lacks_the_last_name(saved):
    body = IRIS.assign(sl=(IRIS["sl"] * 10).round().astype(int)).to_csv(index=False, header=False)
    assert read(saved("sl,sw,pl,pw\n" + body)).feature_names == ["sl", "sw", "pl", "pw"]


@pytest.mark.parametrize("header", ["", "sl,sw,pl,pw,class\n"])
def test_no_ordinary_row_is_lost_for_standing_first_or_last(saved, header):
    rows = [row.rpartition(",")[0] + f",{n // 50}" for n, row in enumerate(ROWS)]
    for turn in range(0, 150, 3):
        path = saved(header + "\n".join(rows[turn:] + rows[:turn]))
        assert len(read(path, target=5).features) == 150, rows[turn]


def test_a_long_file_joins_whatever_type_each_part_gave_a_column(saved):
    values = np.random.default_rng(0).integers(100, size=(50, 99)).astype(float)
    rows = [",".join(f"{v:g}" for v in row) + f",{'ab'[n % 2]}" for n, row in enumerate(values)]
    rows, values = rows * 420, np.tile(values, (420, 1))
    for row, cell in ((10, "0.25"), (20_500, "12%"), (20_600, "n/a")):
        rows[row] = f"{cell},{rows[row].partition(',')[2]}"
    values[[10, 20_500], 0] = 0.25, 0.12
    dataset = read(saved("\n".join(rows)), target=100)
    np.testing.assert_array_equal(dataset.features, np.delete(values, 20_600, axis=0))


def test_a_wide_table_finds_text_and_gaps_among_its_middle_columns(saved):
    values = np.random.default_rng(0).normal(size=(12, 1500)).round(3)
    frame = pd.DataFrame(values).add_prefix("g").astype(object).assign(kind=["a", "b"] * 6)
    frame.insert(700, "site", ["north", "south", "west"] * 4)
    frame.loc[3, "g900"], frame.loc[5, "g800"] = "null", "50%"
    values[5, 800] = 0.5
    dataset = read(saved(frame), target="kind", categories="drop")
    assert dataset.left_out_columns == ["site"]
    np.testing.assert_array_equal(dataset.features, np.delete(values, 3, axis=0))


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
def test_a_wide_table_of_numbers_keeps_its_gaps_and_its_labels(saved, sep, decimal):
    values = np.random.default_rng(0).normal(size=(12, 1500)).round(3)
    values[[0, 5, 11], [0, 800, 1499]] = np.nan
    frame = pd.DataFrame(values).add_prefix("g")
    frame.insert(0, "kind", ["\u00e9", "b"] * 6)
    text = frame.to_csv(sep=sep, decimal=decimal, index=False)
    dataset = read(saved(text.encode()), missing="impute")
    np.testing.assert_array_equal(dataset.features, values)
    assert (dataset.class_names, dataset.labels.tolist()) == (["b", "\u00e9"], [1, 0] * 6)


def test_a_wide_table_with_a_limit_in_every_column(saved):
    values = np.random.default_rng(0).uniform(1, 9, (12, 400)).round(3)
    frame = pd.DataFrame(values).add_prefix("g").astype(object).assign(kind=["a", "b"] * 6)
    frame.iloc[4, :400], values[4] = "<0.5", 0.25
    dataset = read(saved(frame), below_limit="half")
    np.testing.assert_array_equal(dataset.features, values)
    assert "400 cells" in notes_of(dataset)["below-limit"]
    frame.loc[7, "g201"] = "oops"
    with pytest.raises(InputError, match="line 9, column 'g201': 'oops'"):
        read(saved(frame), below_limit="half")


def test_assuming_windows_1252_is_said(saved):
    text = CLEAN.replace("setosa", "s\u00e9tosa")
    assert "Windows-1252" in notes_of(read(saved(text.encode("cp1252"))))["text-format"]
    assert "encoding" not in notes_of(read(saved(text)))
    assert "encoding" not in notes_of(read(saved(text.encode("cp1252")), encoding="cp1252"))


@pytest.mark.parametrize(("rule", "value"), [("half", 0.05), ("zero", 0), ("missing", np.nan)])
def test_cells_below_a_limit_follow_the_rule(saved, rule, value):
    path = saved(with_row(0, "<0.1,< 0.1,<0.1,0.2,Iris-setosa"))
    dataset = read(path, below_limit=rule, missing="impute")
    np.testing.assert_array_equal(dataset.features[0], [value, value, value, 0.2])
    assert "3 cells" in notes_of(dataset)["below-limit"]


def test_a_second_axis_under_a_header_of_numbers_is_no_sample(saved):
    axis = np.arange(900, 1140, 20)
    spectra = np.random.default_rng(0).random((20, 12)).round(3)
    rows = [("nm", axis), ("1/cm", (1e7 / axis).round(1)), *enumerate(spectra)]
    text = "\n".join(f"s{name}," + ",".join(map(str, row)) for name, row in rows)
    dataset = read(saved(text), classify=False)
    np.testing.assert_array_equal(dataset.features, spectra)
    np.testing.assert_array_equal(dataset.axis, axis)


@pytest.mark.parametrize("numbers", ["1,2,3,4,9,10,7,8,5,6", "31,12,18,4,9,10,27,8,5,6"])
def test_a_header_of_unsorted_sample_numbers_needs_a_flag(saved, numbers):
    counts = np.random.default_rng(0).integers(-300, 4000, (30, 10))
    rows = [f"p{n}," + ",".join(map(str, row)) for n, row in enumerate(counts)]
    path = saved("\n".join([f"probe,{numbers}", *rows]))
    with pytest.raises(InputError, match="--header or --no-header"):
        read(path, classify=False)
    np.testing.assert_array_equal(read(path, classify=False, header=True).features, counts)


@pytest.mark.parametrize(
    "text",
    [f"{CLEAN}\n{CLEAN}", "a,b,c\n" + "1.5,2.5,3.5\n" * 6 + f"\n{CLEAN}"],
    ids=["same", "above"],
)
def test_what_may_be_two_tables_gets_a_warning(saved, text):
    assert "own file" in notes_of(read(saved(text)))["second-table"]


@pytest.mark.parametrize("pack", [gzip.compress, bytes], ids=["gzip", "plain"])
def test_too_many_cells_are_refused_before_the_end_of_the_file(saved, monkeypatch, pack):
    monkeypatch.setattr(limits, "MAX_CELLS", 100_000)
    # Reading to the end would report the damage or the bytes that are no text.
    content = pack(b"0,0,0,0\n" * 200_000 + b"\0")[:-9] + b"\0"
    with pytest.raises(InputError, match="limit of 100,000 cells"):
        read(saved(content))
