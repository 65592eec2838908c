"""A file as people save it gives the same table as its clean form, or a message."""

import gzip
import io
import re
import sys

import numpy as np
import openpyxl
import pytest
from support import IRIS, X, Y, labels_of, notes_of, read

from pcabench import InputError
from pcabench.data import limits

CLEAN = IRIS.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()
BODY = "\n".join(ROWS) + "\n"
SEMICOLONS = IRIS.to_csv(index=False, sep=";", decimal=",")
TOTALS = ",".join(f"{total:.1f}" for total in X.sum(axis=0))


def with_row(index, text):
    return "\n".join([HEADER, *ROWS[:index], text, *ROWS[index + 1 :]])


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def npz(**arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


CELLS = [list(IRIS.columns), *IRIS.to_numpy().tolist()]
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
    "cut gzip": (gzip.compress(CLEAN.encode())[:200], "damaged gzip"),
    "cut xlsx": (NAMED["xlsx"][:2000], "damaged xlsx"),
    "cut parquet": (NAMED["parquet"][:500], "damaged Parquet"),
    "pickle": (npz(X=X, y=Y.astype(object)), "never loads pickles"),
    "npz without X": (npz(data=X), "no array X"),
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


def test_parquet_without_its_extra_gives_the_install_command(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read(saved(NAMED["parquet"]))


@pytest.mark.parametrize("name", ["tabs", "gzip", "xlsx", "parquet", "npz"])
@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BYTES", 1000), ("MAX_CELLS", 500), ("MAX_COLUMNS", 3)]
)
def test_limits_hold_for_every_format(saved, monkeypatch, name, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="limit"):
        read(saved((NAMED | UNNAMED)[name]))


def test_too_many_classes_are_refused(saved):
    with pytest.raises(InputError, match="501 classes, and the limit is 500"):
        read(saved(npz(X=np.random.default_rng(0).random((1503, 2)), y=np.arange(1503) % 501)))
