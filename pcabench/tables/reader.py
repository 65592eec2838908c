"""Recognises a file's format by its content, and reads it into a Table."""

import hashlib
import io
import pkgutil
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.settings.data import Reading
from pcabench.tables import files, limits, toolkits
from pcabench.tables.delimited import table_from_records
from pcabench.tables.files import TEN_X_MATRIX, Source, damage_reported, open_source
from pcabench.tables.records import split_records
from pcabench.tables.sideways import transposed_table
from pcabench.tables.table import Hints, Table
from pcabench.threads import thread_pool

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_TYPED = {
    "npy": (rb"\x93NUMPY", "binary.read_npy"),
    "MATLAB": (rb"MATLAB 5\.0", "binary.read_mat"),
    "Parquet": (rb"PAR1[^\0]*+\0", "frames.read_parquet"),
    "SPSS or Stata": (rb"\$FL[23]@|<stata_dta>|[\x69-\x73][\x01\x02]\x01\0", "frames.read_survey"),
    "Matrix Market": (rb"(?i)%%MatrixMarket", "single_cell.read_matrix_market"),
    "h5ad": (rb"\x89HDF", "single_cell.read_h5ad"),
}
_JSON_LINES = re.compile(rb'(\xef\xbb\xbf)?\s*\{ *".*\}[ \r]*(\n\s*(?P<more>\{)|\s*\Z)')
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NO_TABLE = re.compile(
    r"(.*/)?(|\..*|(read_?me|licen[cs]e|index)(\.(?!npy)\w+)?|.*\.(md|names|pdf))|__MACOSX/.*",
    re.IGNORECASE,
)


def read_table(location: str, reading: Reading, hints: Hints, *, hashed: bool = True) -> Table:
    if Path(location).is_dir():
        matrices = [x for x in Path(location).iterdir() if TEN_X_MATRIX.fullmatch(x.name)]
        location = str(matrices[0]) if len(matrices) == 1 else location
    source = open_source(location)
    with thread_pool(1) as pool:
        # Of the bytes as stored, so that it equals `sha256sum FILE`.
        digest = pool.submit(hashlib.sha256, source.stored) if hashed else None
        source.decompress()
        table = _read_content(source, reading, hints)
        table.sha256 = digest.result().hexdigest() if digest else ""
    return finished(table, hints)


def read_memory(source: str, data: Any, reading: Reading, hints: Hints) -> Table:
    from_data = _lazily("frames.table_from_data")
    return finished(data if isinstance(data, Table) else from_data(source, data, reading), hints)


def _read_content(source: Source, reading: Reading, hints: Hints, *, zipped: bool = False) -> Table:
    """The table in the source's bytes. `zipped` says that they came out of a zip archive."""
    read_workbook = partial(_lazily("workbook.read_workbook"), source)
    if re.match(_ZIP, source.stored):
        with damage_reported(source.name, "xlsx, npz or zip"):
            archive = zipfile.ZipFile(io.BytesIO(source.content))
            limits.check_bytes(source.name, sum(member.file_size for member in archive.infolist()))
            if _WORKBOOK_PARTS.intersection(members := archive.namelist()):
                return read_workbook(archive, reading, hints)
            if _is_npz(members):
                return _lazily("binary.read_npz")(source.name, archive, reading)
            if zipped:
                raise InputError(f"{source.name} holds another zip archive. Unpack it.")
            member = _only_table(source.name, members)
            source.unpack(lambda _: archive.open(member))
        return _read_content(source, reading, hints, zipped=True)
    if re.match(_XLS, source.stored):
        with damage_reported(source.name, "or password-protected xls"):
            return read_workbook(None, reading, hints)
    for kind, (signature, reader) in _TYPED.items():
        if re.match(signature, source.stored):
            with damage_reported(source.name, kind):
                return _lazily(reader)(source, reading)
    # One line is more often a whole JSON document, unless it is a row to predict.
    if (found := _JSON_LINES.match(source.stored)) and (found["more"] or hints.known):
        lines, _ = source.take_lines(reading.encoding or "utf-8")
        with damage_reported(source.name, "JSON lines"):
            return _lazily("frames.read_json_lines")(source.name, list(lines), reading)
    files.refuse_foreign_format(source.name, source.stored)
    return _read_text(source, reading, hints)


def _lazily(name: str) -> Callable[..., Table]:
    """A reader that is imported when it is called. Most runs read plain text, and need none."""
    return lambda *arguments: pkgutil.resolve_name(f"pcabench.tables.{name}")(*arguments)


def _is_npz(members: list[str]) -> bool:
    """Whether these are named arrays. A lone one with no role is read as any zipped table."""
    tables = [name.lower() for name in members if not _NO_TABLE.fullmatch(name)]
    has_roles = len(tables) > 1 or tables == ["x.npy"]
    return has_roles and any(name.endswith(".npy") for name in members)


def _only_table(source: str, members: list[str]) -> str:
    if "[Content_Types].xml" in members:
        raise InputError(f"{source} is a Word or PowerPoint file. Save the table in it as CSV.")
    tables = [name for name in members if not _NO_TABLE.fullmatch(name)]
    if len(tables) != 1:
        raise InputError(
            f"{source} is a zip archive of {listed(map(quoted, tables or members), most=4)}, not "
            "of one table. Unpack it, and name the table."
        )
    return tables[0]


def _read_text(source: Source, reading: Reading, hints: Hints) -> Table:
    lines, notes = source.take_lines(reading.encoding)
    if toolkits.is_arff(lines):
        table = toolkits.read_arff(source.name, lines, reading)
    elif reading.sep is None and toolkits.is_libsvm(lines):
        table = toolkits.read_libsvm(source.name, lines, reading, hints)
    else:
        records = split_records(source.name, lines, reading.sep, keep_empty=hints.every_row)
        if toolkits.has_orange_header(records) and reading.header is not False:
            table = toolkits.read_orange(records, reading, hints)
        else:
            table = table_from_records(records, reading, hints)
    table.notes[:0] = notes
    return table


def finished(table: Table, hints: Hints) -> Table:
    """The table after --transpose and --names."""
    names = table.reading.names
    as_in_training = hints.is_transposed([table.headings], table.rows)
    if not table.sideways and (table.reading.transpose or as_in_training):
        table = transposed_table(table, hints)
    if names:
        if len(names) not in (table.own_width, table.width):
            raise InputError(
                f"--names gives {counted(len(names), 'name')}, but {table.source} has "
                f"{counted(table.width, 'column')}. Give one name for each."
            )
        table.rename([*names, *table.headings[len(names) :]])
    if repeated := [name for name, count in Counter(table.headings).items() if name and count > 1]:
        message = f"{table.source} repeats the column name {listed(map(quoted, repeated))}"
        message += "; later ones end in (2), (3), ..."
        table.notes.append(Note("header", message, cleans=True))
    return table
