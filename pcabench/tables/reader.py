"""Recognises a file's format by its content, and reads it into a Table."""

import hashlib
import importlib
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits, toolkits
from pcabench.tables.delimited import table_from_records
from pcabench.tables.files import Source, open_source, refuse_foreign_format
from pcabench.tables.frames import read_json_lines, table_from_data
from pcabench.tables.records import split_records
from pcabench.tables.table import Hints, Table
from pcabench.threads import thread_pool

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY&SY", "lzma": rb"\xfd7zXZ\0"}
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# By kind: the signature, and the reader in binary.py.
_TYPED = {
    "npy": (rb"\x93NUMPY", "read_npy"),
    "MATLAB": (rb"MATLAB 5\.0", "read_mat"),
    "Parquet": (rb"PAR1[^\0]*+\0", "read_parquet"),
    "SPSS or Stata": (rb"\$FL[23]@|<stata_dta>|[\x69-\x73][\x01\x02]\x01\0", "read_survey"),
}
_EXTRAS = {"Parquet": "parquet", "SPSS or Stata": "surveys"}
_JSON_LINES = re.compile(rb'(\xef\xbb\xbf)?\s*\{ *".*\}[ \r]*(\n\s*(?P<more>\{)|\s*\Z)')
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NO_TABLE = re.compile(
    r"(.*/)?(|\..*|(read_?me|licen[cs]e|index)(\.(?!npy)\w+)?|.*\.(md|names|pdf))|__MACOSX/.*",
    re.IGNORECASE,
)


def read_table(location: str, reading: Reading, hints: Hints, *, hashed: bool = True) -> Table:
    source = open_source(location)
    with thread_pool(1) as pool:
        # Of the bytes as stored, so that it equals `sha256sum FILE`.
        digest = pool.submit(hashlib.sha256, source.content) if hashed else None
        _unpack(source)
        if kind := next((x for x in _TYPED if re.match(_TYPED[x][0], source.content)), None):
            with _damage_reported(source, kind):
                reader = getattr(importlib.import_module("pcabench.tables.binary"), _TYPED[kind][1])
                table = reader(source.name, source.content, reading)
        elif source.content.startswith((_ZIP, _XLS)):
            table = _read_container(source, reading, hints)
        # One line is more often a whole JSON document, unless it is a row to predict.
        elif (found := _JSON_LINES.match(source.content)) and (found["more"] or hints.known):
            lines, _ = source.take_lines(reading.encoding or "utf-8")
            with _damage_reported(source, "JSON lines"):
                table = read_json_lines(source.name, lines, reading)
        else:
            refuse_foreign_format(source.name, source.content)
            table = _read_text(source, reading, hints)
        table.sha256 = digest.result().hexdigest() if digest else ""
    return _finished(table, hints)


def read_memory(source: str, data: Any, reading: Reading, hints: Hints) -> Table:
    return _finished(table_from_data(source, data, reading), hints)


def _unpack(source: Source) -> None:
    stored = source.content
    for module, signature in _COMPRESSIONS.items():
        if re.match(signature, stored):
            with _damage_reported(source, module):
                source.unpack(partial(_decompressed, module, stored))
    if source.content.startswith(_ZIP):
        with _damage_reported(source, "xlsx, npz or zip"):
            archive = _archive(source)
            if _kind_of_zip(archive) == "zip":
                member = _only_table(source.name, archive.namelist())
                source.unpack(lambda: archive.open(member))


def _decompressed(module: str, stored: bytes) -> Any:
    return importlib.import_module(module).open(io.BytesIO(stored))


def _archive(source: Source) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(source.content))
    limits.check_bytes(source.name, sum(member.file_size for member in archive.infolist()))
    return archive


def _kind_of_zip(archive: zipfile.ZipFile) -> str:
    names = archive.namelist()
    if _WORKBOOK_PARTS.intersection(names):
        return "workbook"
    tables = [name.lower() for name in names if not _NO_TABLE.fullmatch(name)]
    has_roles = len(tables) > 1 or tables == ["x.npy"]
    return "npz" if has_roles and any(name.endswith(".npy") for name in names) else "zip"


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


def _read_container(source: Source, reading: Reading, hints: Hints) -> Table:
    from pcabench.tables import binary, workbook

    name, content = source.name, source.content
    if content.startswith(_ZIP):
        with _damage_reported(source, "xlsx, npz or zip"):
            archive = _archive(source)
            if (kind := _kind_of_zip(archive)) == "npz":
                return binary.read_npz(name, archive, reading)
            if kind == "zip":
                raise InputError(f"{name} holds another zip archive. Unpack it.")
            return workbook.read_workbook(name, content, archive, reading, hints)
    with _damage_reported(source, "or password-protected xls"):
        return workbook.read_workbook(name, content, None, reading, hints)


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


def _finished(table: Table, hints: Hints) -> Table:
    names = table.reading.names
    as_in_training = hints.is_turned([table.headings], table.rows)
    if not table.sideways and (table.reading.transpose or as_in_training):
        from pcabench.tables.sideways import turned_table

        table = turned_table(table, hints)
    if names:
        if len(names) not in (table.own_width, table.width):
            raise InputError(
                f"--names gives {counted(len(names), 'name')}, but {table.source} has "
                f"{counted(table.width, 'column')}. Give one name for each."
            )
        table.rename([*names, *table.headings[len(names) :]])
    if repeated := [name for name, count in Counter(table.headings).items() if name and count > 1]:
        message = f"{table.source} repeats the column name {listed(map(quoted, repeated))}"
        table.notes.append(Note("repeated-names", f"{message}; later ones end in (2), (3), ..."))
    return table


@contextmanager
def _damage_reported(source: Source, kind: str) -> Iterator[None]:
    """The libraries behind these formats raise nearly any type of error on a damaged file."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        if isinstance(error, ImportError) and kind in _EXTRAS:
            raise InputError(
                f"{source.name}: {kind} files need the extra pcabench[{_EXTRAS[kind]}]. Install "
                f"it with: pip install {str(error.name).partition('.')[0]}"
            ) from None
        raise InputError(
            f"{source.name} is a damaged {kind} file ({quoted(error)}). Save or copy it again."
        ) from error
