"""A workbook (.xlsx, .xls, .xlsb or .ods), through calamine."""

import io
import re
import zipfile
from collections.abc import Callable
from functools import partial, reduce
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.settings.data import Reading
from pcabench.tables import limits
from pcabench.tables.cells import as_text, count_numbers, detect_decimal, unclear_decimal
from pcabench.tables.delimited import columns_named, table_from_records
from pcabench.tables.files import Source
from pcabench.tables.records import join_cells, records_of
from pcabench.tables.table import Hints, Table

_ROWS_TO_JUDGE_A_SHEET = 200
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row (?=[^<>]*hidden="(?:1|true)")[^<>]*?\br="(\d+)"')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c (?=[^<>]*?\br="([A-Z]+)(\d+)")([^<>]*)>\s*'
    rb"<(?:\w+:)?f\b[^<>]*?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v\b[^<>/]*>([^<]*))?"
)
Address = tuple[str, int]
"""A cell's column letters and row number."""


def read_workbook(
    file: Source, archive: zipfile.ZipFile | None, reading: Reading, hints: Hints
) -> Table:
    source = file.name
    # calamine cannot give the merged cells of an .ods.
    knows_merged = archive is None or "content.xml" not in archive.namelist()
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        load = partial(book.get_sheet_by_name, load_merged_cells=knows_merged)
        sheet, notes = _choose_sheet(source, book.sheets_metadata, load, reading.sheet)
    except calamine.CalamineError as error:
        if "limit exceeded" not in str(error):
            raise
        raise InputError(
            f"{source} spans more cells than the limit for a workbook ({quoted(error)}). Remove "
            "stray cells far from the table, or save it as CSV."
        ) from None
    hidden_rows, unsaved = _read_markup(archive, sheet.name)
    top, left = sheet.start or (0, 0)
    limits.check_shape(source, sheet.height, left + sheet.width)
    grid: list[list[Any]] = sheet.to_python()
    if knows_merged:
        notes += _fill_merged(grid, sheet, across=reading.transpose or hints.sideways_features > 0)
    # Only numbers that were stored as text can have a decimal comma.
    typed = (cell.strip() for row in grid for cell in row if isinstance(cell, str))
    found, doubt = detect_decimal(typed, point_is_usual=True)
    if doubt and not reading.decimal:
        raise unclear_decimal(source, doubt)
    mark = reading.decimal or found or "."
    rows = {
        number: join_cells([""] * left + [_spelled(cell, mark) for cell in row])
        for number, row in enumerate(grid, start=top + 1)
        if hints.every_row or any(str(cell).strip() for cell in row)
    }
    try:
        if not rows:
            raise InputError(
                f"{source}: sheet {quoted(sheet.name)} is empty. Choose another with --sheet."
            )
        records = records_of(source, list(rows.values()), list(rows), left + sheet.width, "sheet")
        table = table_from_records(records, reading, hints, mark)
    except InputError:
        _refuse_unsaved(source, unsaved, None, hints)
        raise
    _refuse_unsaved(source, unsaved, table, hints)
    if hidden := [f"{row:,}" for row in hidden_rows if row in rows]:
        message = f"Read {counted(len(hidden), 'hidden row')} of {source} too: {listed(hidden, 4)}."
        notes.append(Note("sheet", message, cleans=True))
    table.notes[:0] = notes
    return table


def _spelled(cell: object, decimal: str) -> str:
    return as_text(cell).replace(".", decimal) if isinstance(cell, float) else as_text(cell)


def _fill_merged(
    grid: list[list[Any]], sheet: calamine.CalamineSheet, *, across: bool
) -> list[Note]:
    """Repeat merged cells along the samples only: a merged title is no row of names."""
    (top, left), filled = sheet.start or (0, 0), 0
    for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges:
        row, column = first_row - top, first_column - left
        if not (0 <= row < len(grid) and (1 if across else 0) <= column < len(grid[0])):
            continue
        rows = range(row, min(row if across else last_row - top, len(grid) - 1) + 1)
        columns = range(column, min(last_column - left if across else column, len(grid[0]) - 1) + 1)
        for line in rows:
            grid[line][columns.start : columns.stop] = [grid[row][column]] * len(columns)
        filled += len(rows) * len(columns) > 1
    message = f"Repeated the value of {counted(filled, 'merged cell')} for each sample it covers."
    return [Note("sheet", message, cleans=True)] if filled else []


def _refuse_unsaved(source: str, unsaved: list[Address], table: Table | None, hints: Hints) -> None:
    if unsaved and table is not None and not table.sideways:
        ignored, last = columns_named(table.headings, hints.ignored), table.line_numbers[-1]
        unsaved = [(at, row) for at, row in unsaved if row <= last and _position(at) not in ignored]
    if unsaved:
        letters, row = unsaved[0]
        raise InputError(
            f"{source}, cell {letters}{row}: the formula has no saved value. Open the workbook "
            "in Excel or LibreOffice and save it again, or --ignore the column."
        )


def _position(letters: str) -> int:
    """The position of a column such as AB, from 0."""
    return reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters, 0) - 1


def _choose_sheet(
    source: str,
    tabs: list[calamine.SheetMetadata],
    load: Callable[[str], calamine.CalamineSheet],
    name: str | None,
) -> tuple[calamine.CalamineSheet, list[Note]]:
    sheets = [tab for tab in tabs if tab.typ == calamine.SheetTypeEnum.WorkSheet]
    titles = listed((quoted(tab.name) for tab in sheets), most=12)
    if name is not None:
        found = [tab for tab in tabs if tab.name.strip().casefold() == name.casefold()]
        found = found or [tab for at, tab in enumerate(tabs, start=1) if str(at) == name]
        if not found or found[0].typ != calamine.SheetTypeEnum.WorkSheet:
            problem = "only a chart on" if found else "no"
            raise InputError(
                f"--sheet: {source} has {problem} sheet {quoted(name)}. Choose from {titles}."
            )
        return load(found[0].name), []
    if len(sheets) == 1:
        return load(sheets[0].name), []

    visible = [tab for tab in sheets if tab.visible == calamine.SheetVisibleEnum.Visible] or sheets
    loaded = [load(tab.name) for tab in visible]
    counts = list(map(_count_numbers, loaded))
    # A cover or summary sheet has a few numbers too, but far fewer than the data.
    tables = [each for each, count in zip(loaded, counts, strict=True) if count >= max(counts) / 3]
    message = f"Read sheet {quoted(tables[0].name)} of {titles}; --sheet chooses another."
    return tables[0], [Note("sheet", message, "warning" if tables[1:] else "note", cleans=True)]


def _count_numbers(sheet: calamine.CalamineSheet) -> int:
    rows = sheet.to_python(nrows=_ROWS_TO_JUDGE_A_SHEET)
    return sum(count_numbers([as_text(cell).strip() for cell in row[:200]]) for row in rows)


def _read_markup(archive: zipfile.ZipFile | None, sheet: str) -> tuple[list[int], list[Address]]:
    """What a sheet's XML says, and calamine does not: hidden rows, and formulas with no value."""
    if archive is None or "xl/workbook.xml" not in archive.namelist():
        return [], []
    book = archive.read("xl/workbook.xml")
    tabs = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    attributes = next(tab.attrib for tab in tabs if tab.get("name") == sheet)
    link = next(value for key, value in attributes.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")

    formulas = _FORMULA.findall(content) if re.search(rb"[<:]f[ >/]", content) else []
    # A formula may well give empty text.
    unsaved = [each for each in formulas if not each[3] and b't="str"' not in each[2]]
    # XlsxWriter, and so pandas, saves 0 for every formula and asks Excel to calculate.
    if b'fullCalcOnLoad="1"' in book and all(each[3] == b"0" for each in formulas):
        unsaved = formulas
    cells = [(letters.decode(), int(row)) for letters, row, *_ in unsaved]
    hidden = _HIDDEN_ROW.findall(content) if b"hidden=" in content else []
    return list(map(int, hidden)), cells
