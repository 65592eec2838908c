"""The text formats of machine-learning toolkits: Weka's ARFF, LIBSVM's and Orange's."""

import re
import string
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow
import scipy
from pyarrow import csv

from pcabench.arrays import Cells, Floats, Ints, Matrix
from pcabench.messages import InputError, Note, counted, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import any_number, plain_number
from pcabench.tables.delimited import parse_body, table_from_records
from pcabench.tables.lines import Lines
from pcabench.tables.matrices import table_from_array, with_column
from pcabench.tables.records import Records, join_cells, records_of
from pcabench.tables.table import Hints, SparseValues, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_CELL = re.compile(rf"(?:^|,)\s*+((?:\d+\s+(?=['\"]))?(?:{_QUOTED})(?=\s*+(?:,|$))|[^,]*)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*+([-+.\deE]++)\s*+\}$")
# 12:30 is a time of day, and 01:30 no index.
_LINE = re.compile(r"\s*[-+.\d][-+.\deE]*(\s+qid:\d+)?(\s+(0|[1-9]\d*):[-+.\w]+)*\s*(#.*)?")
_CONTINUOUS, _DISCRETE = {"c", "continuous", "numeric"}, {"d", "discrete", "categorical"}
_TYPES = {*_CONTINUOUS, *_DISCRETE, "s", "string", "text", "t", "time", ""}
_ROLE = re.compile(r"((class|meta|ignore|weight|[cmiw]|[^\s=]++=\S*+)( +|$))*")
_FLAGGED = re.compile(r"([cmi][CDST]?|[CDST][cmi]?)#(.+)")


def is_arff(lines: Lines) -> bool:
    first = next((line for line in lines if line.strip()[:1] not in ("", "%")), "")
    return first.lstrip().lower().startswith(("@relation", "@attribute"))


def read_arff(source: str, lines: Lines, reading: Reading) -> Table:
    bare = (_BEFORE_COMMENT.findall(line)[0] if "%" in line else line for line in lines)
    content = ((number, line) for number, line in enumerate(map(str.strip, bare), start=1) if line)
    names: list[str] = []
    absent, nominal = [], []
    for number, line in content:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.fullmatch(line):
            if found[2].lower().startswith("relational"):
                raise InputError(f"{source}, line {number:,}: flatten this relational attribute.")
            is_nominal = found[2].startswith("{")
            nominal += [len(names)] if is_nominal else []
            names.append(_unquoted(found[1]))
            # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
            absent.append(_unquoted(_split(found[2].strip("{}"))[0]) if is_nominal else "0")
    rows = list(content)
    if not names or not rows:
        raise InputError(f"{source} is an ARFF file without attributes or rows. Save it again.")
    is_sparse = rows[0][1].startswith("{")
    limits.check_shape(source, len(rows), len(names), 0 if is_sparse else None)
    found_cells, weights = list[Any](), set()
    for at, line in rows:
        weight = _WEIGHT.search(line) if line.endswith("}") else None
        weights.add(any_number(weight[1]) if weight else 1)
        line = line[: weight.start()].rstrip(", \t") if weight else line
        cells = _cells(f"{source}, line {at:,}", line, len(names))
        found_cells.append(cells if is_sparse else join_cells(_in_full(cells, absent)))
    numbers, as_text = [at for at, _ in rows], nominal if len(nominal) < 100 else nominal[-1:]
    if is_sparse:
        values, written = _sparse_body(source, found_cells, absent, as_text)
    else:
        records = records_of(source, found_cells, numbers, len(names), "delimited")
        body = np.arange(len(rows))
        values, written = parse_body(records, len(names), body, ".", set(as_text), None)
    table = Table(source, names, values, written, reading, np.array(numbers), "line")
    table.categorical, table.usual_target = set(nominal), len(names) - 1
    if len(weights) > 1:
        message = f"Left out the weights of the rows of {source}, so each row counts once."
        table.notes.append(Note("left-out-columns", message))
    return table


def _cells(place: str, line: str, width: int) -> dict[int, str]:
    """The cells that the row writes out, by position."""
    if not line.startswith("{"):
        cells = _split(line.rstrip(",")) if "," in line else re.findall(rf"{_QUOTED}|\S+", line)
        if len(cells) != width:
            raise InputError(
                f"{place} has {counted(len(cells), 'cell')}, but there are {width:,} "
                "attributes. Complete the row (write ? for a missing cell), or remove it."
            )
        return dict(enumerate(map(_unquoted, cells) if "'" in line or '"' in line else cells))
    given = {}
    for pair in filter(None, _split(line[1:].removesuffix("}"))):
        found = re.fullmatch(r"([0-9]{1,6})\s+(.+)", pair)
        if not found or int(found[1]) >= width or not line.endswith("}"):
            raise InputError(
                f"{place}: {quoted(pair)} does not fit a sparse row. Write it as {{0 1.5, 3 x}}, "
                f"with indices below {width:,}."
            )
        given[int(found[1])] = _unquoted(found[2])
    return given


def _in_full(cells: dict[int, str], absent: list[str]) -> list[str]:
    return [cells.get(at, otherwise) for at, otherwise in enumerate(absent)]


def _sparse_body(
    source: str, rows: list[dict[int, str]], absent: list[str], as_text: list[int]
) -> tuple[Any, dict[int, Cells]]:
    """The matrix, and in full only the columns that hold words or missing cells."""
    lines = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    columns = np.array([at for row in rows for at in row], np.int64)
    words = np.array([cell for row in rows for cell in row.values()], object)
    numbers = np.array([plain_number(word, ".") for word in words])
    is_worded = np.not_equal(absent, "0")
    is_worded[[*as_text, *np.unique(columns[np.isnan(numbers)])]] = True
    limits.check_shape(source, len(rows), len(worded := np.flatnonzero(is_worded).tolist()))
    written = {at: np.array([row.get(at, absent[at]) for row in rows], object) for at in worded}
    kept, shape = ~is_worded[columns], (len(rows), len(absent))
    matrix = scipy.sparse.csr_array((numbers[kept], (lines[kept], columns[kept])), shape)
    return SparseValues(matrix), written


def _split(text: str) -> list[str]:
    cells = _CELL.findall(text) if "'" in text or '"' in text else text.split(",")
    return [cell.strip() for cell in cells]


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] in "'\""
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if is_quoted else cell


def is_libsvm(lines: Lines) -> bool:
    top = list(islice((line for line in lines if line.strip() and line[0] != "#"), 20))
    return any(":" in line for line in top) and all(map(_LINE.fullmatch, top))


def read_libsvm(source: str, lines: Lines, reading: Reading, hints: Hints) -> Table:
    try:
        matrix, labels, queries = _libsvm_parts(lines.content[:])
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{source} is a damaged LIBSVM file ({quoted(error)}). Each line needs a label, then "
            "index:value pairs with rising indices."
        ) from None
    # A feature that is 0 in every row of this file is written nowhere in it.
    known = [int(name[1:]) for name in hints.known if re.fullmatch(r"f[0-9]{1,6}", name)]
    first, last = int(0 not in matrix.indices), matrix.shape[1] - 1
    low, high = min(known, default=0), max(known, default=0)
    # Both ends must be off by one, since a sparse file may just lack its first or last feature.
    shift = low - first if low - first == high - last and known and low < 2 else 0
    starts, first = first, 0 if 0 in known and not shift else first
    matrix.resize(matrix.shape[0], max(last, high - shift) + 1)
    table = table_from_array(source, matrix[:, first:], reading)
    table.rename([f"f{index + shift}" for index in range(first, matrix.shape[1])])
    if shift or (known and low < 2 and starts != low and last <= high):
        message = f"{source} {'has no' if starts else 'has an'} index 0, unlike the training file. "
        message += "Moved them by one to match." if shift else "Check that both files count alike."
        table.notes.append(Note("by-position", message, "warning", cleans=True))
    table.had_header = True
    table = with_column(table, "y", labels, "target")
    return with_column(table, "groups", queries) if len(queries) == len(labels) else table


def _libsvm_parts(content: bytes) -> tuple[Matrix, Floats, Ints]:
    """The matrix, the labels and the queries, as scikit-learn's far slower reader gives them."""
    content = re.sub(rb"#.*", b"", content)
    queries = np.array(re.findall(rb"qid:(\d+)", content)).astype(np.int64)
    lines = Lines.split(re.sub(rb"qid:\d+", b"", content))
    pairs = lines.counts(":")[~lines.hold_only(string.whitespace)]
    column = pyarrow.py_buffer(lines.content[:].translate(bytes.maketrans(b": \t", b"\n\n\n")))
    converting = csv.ConvertOptions(column_types={"x": pyarrow.float64()}, null_values=[])
    numbers = csv.read_csv(column, csv.ReadOptions(column_names=["x"]), convert_options=converting)
    starts, numbers = np.append(0, pairs.cumsum()), numbers["x"].to_numpy()
    if len(numbers) != len(pairs) + 2 * starts[-1]:
        raise ValueError("a pair is not whole")
    of_labels = 2 * starts[:-1] + np.arange(len(pairs))
    indices, values = np.delete(numbers, of_labels).reshape(-1, 2).T
    if not np.all((indices >= 0) & (indices < 2**31 - 1) & (indices == np.floor(indices))):
        raise ValueError("an index is no count")
    shape = len(pairs), int(indices.max(initial=0)) + 1
    matrix = scipy.sparse.csr_array((values.copy(), indices.astype(np.int32), starts), shape)
    if not matrix.has_canonical_format:
        raise ValueError("the indices of a line do not rise")
    return matrix, numbers[of_labels], queries


def has_orange_header(records: Records) -> bool:
    flagged = [each for name in records.cells(0)[:200] if (each := _FLAGGED.fullmatch(name))]
    # Alone, C#4 is a musical note.
    return _has_type_row(records) or len(flagged) > 1 or any(x[2][0].isalpha() for x in flagged)


def _has_type_row(records: Records) -> bool:
    if len(records) < 3 or records.widths[0] != records.widths[1]:
        return False
    # A discrete column may list its values instead.
    types = {cell for cell in records.cells(1)[:200] if " " not in cell}
    # Words could pass for such lists, so without a continuous column the roles must follow.
    roles, has_blank_row = _roles(records), records.line_numbers[2] > records.line_numbers[1] + 1
    is_discrete = (roles or has_blank_row) if types & _DISCRETE else "c" in roles
    return types <= _TYPES and bool(types & _CONTINUOUS or (records.sep == "\t" and is_discrete))


def _roles(records: Records) -> list[str]:
    """The initials of each column's roles. A row of no roles is blank, and so is gone already."""
    cells = [cell.replace("\\ ", "_") for cell in records.cells(2)]
    words = map(str.split, cells) if all(map(_ROLE.fullmatch, cells)) else ()
    return ["".join(word[0] for word in cell if "=" not in word) for cell in words]


def read_orange(records: Records, reading: Reading, hints: Hints) -> Table:
    names, start = records.cells(0), 1
    if _has_type_row(records):
        roles, types = _roles(records), records.cells(1)
        start = 3 if roles else 2
    else:
        found = [_FLAGGED.fullmatch(name) for name in names]
        roles = [each[1] if each else "" for each in found]
        types = [role.strip("cmi").lower() for role in roles]
        names = [each[2] if each else name for each, name in zip(found, names, strict=True)]
    records = records.select([0, *range(start, len(records))])
    records.rewrite(0, names)
    targets = [at for at, role in enumerate(roles) if "c" in role]
    hints = replace(hints, aside=(*hints.aside, *(names[at] for at in targets if at < len(names))))
    table = table_from_records(records, replace(reading, header=True), hints)
    if not table.sideways:
        aside = (at for at, role in enumerate(roles[: table.width]) if set(role) & set("cmiw"))
        table.metadata.update(aside)
        typed = list(enumerate(types[: table.width]))
        table.categorical = {at for at, kind in typed if kind in _DISCRETE or " " in kind}
        table.continuous = {at for at, kind in typed if kind in _CONTINUOUS and at in targets}
        if len(targets) == 1 and targets[0] < table.width:
            table.declared["target"] = targets[0]
    return table
