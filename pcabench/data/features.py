"""Which columns are features, and how each becomes numbers."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcabench.arrays import Cells, Floats
from pcabench.data import limits
from pcabench.data.cells import USUALLY_MISSING, any_number
from pcabench.data.labels import spell_values
from pcabench.data.table import Table
from pcabench.errors import InputError
from pcabench.notes import Note, counted, listed, quoted

_ID = re.compile(r"id|uuid|guid|identifier|row[ _.]?names?|unnamed: 0|groups_*", re.IGNORECASE)
_ID_IF_WHOLE = re.compile(
    r"(?i:.*[ _.-]id|id[ _.-].*|(sample|subject|patient|row|user)id)|.*[a-z]I[Dd]"
)
_ID_IF_DISTINCT = re.compile(
    r"#|(.*[ _.])?(index|idx|row|no|nr|num|number|obs|case|sample|serial|key|code)\.?",
    re.IGNORECASE,
)
_ID_IF_RISING = re.compile(r"x|.*(id|no\.?|#)|subject|patient|specimen|participant", re.IGNORECASE)
_DATE = re.compile(r"(.*[ _.])?(date|datetime|timestamp)", re.IGNORECASE)
_MOST_LEVELS = 50

_REASONS = {
    "identifier": ("identifier", " An identifier can give the label away; --features keeps it."),
    "text": ("text or date", " --features can keep them."),
    "empty": ("empty", ""),
}


@dataclass(frozen=True)
class Feature:
    column: int
    is_date: bool = False
    levels: tuple[str, ...] = ()
    """For text: the values that each get a column of 0 and 1."""

    def names(self, table: Table) -> list[str]:
        name = table.names[self.column]
        return [f"{name}={level}" for level in self.levels] or [name]

    def values(self, table: Table, column: int) -> list[Floats]:
        """`column` is where this feature stands in `table`, which may be the test file."""
        if self.is_date:
            return [_days(table, column)]
        if self.levels:
            words = _words(table, column)
            return [np.where(words == "", np.nan, words == level) for level in self.levels]
        return [_checked_numbers(table, column)]


def automatic_features(
    table: Table, columns: list[int], *, find_identifiers: bool
) -> tuple[list[Feature], list[Note]]:
    features = []
    left_out: dict[str, list[int]] = {}
    for column in columns:
        reason = _reason_to_leave_out(table, column, find_identifiers)
        if reason is None:
            features.append(Feature(column))
        else:
            left_out.setdefault(reason, []).append(column)
    notes = []
    for reason, dropped in left_out.items():
        kind, advice = _REASONS[reason]
        what = counted(len(dropped), f"{kind} column")
        message = f"Left out {what}: {listed(map(table.label, dropped))}.{advice}"
        notes.append(Note(f"{reason}-columns", message))
    return features, notes


def requested_features(table: Table, columns: list[int]) -> tuple[list[Feature], list[Note]]:
    features, notes = [], []
    for column in columns:
        feature = _text_feature(table, column) if table.numbers(column).is_text else Feature(column)
        features.append(feature)
        if feature.is_date or feature.levels:
            how = (
                "days since 1970"
                if feature.is_date
                else f"{counted(len(feature.levels), 'column')} of 0 and 1"
            )
            notes.append(Note("encoded-column", f"Turned column {table.label(column)} into {how}."))
    return features, notes


def is_blank(table: Table, column: int) -> bool:
    numbers = table.numbers(column)
    return not len(numbers.bad_rows) and not len(numbers.present)


def _reason_to_leave_out(table: Table, column: int, find_identifiers: bool) -> str | None:
    heading, numbers = table.headings[column], table.numbers(column)
    present = numbers.present
    # A few cells under no name are remarks beside the table.
    remarks = table.has_header and not heading and len(present) < table.rows / 20
    if is_blank(table, column) or (remarks and not numbers.is_text):
        return "empty"
    if find_identifiers and _ID.fullmatch(heading):
        return "identifier"
    if numbers.is_text or _DATE.fullmatch(heading):
        return "text"
    return "identifier" if find_identifiers and _is_identifier(table, column, present) else None


def _is_identifier(table: Table, column: int, values: Floats) -> bool:
    heading = table.headings[column]
    # The first few values settle nearly every column, which matters on large tables.
    if not np.isfinite(values[:20]).all() or np.any(values[:20] % 1):
        return False
    if _ID_IF_WHOLE.fullmatch(heading):
        return True
    if len(values) < max(5, 0.9 * table.rows):
        return False
    if column > 0 and len(set(values[:200].tolist())) < 0.9 * len(values[:200]):
        return False
    if not np.isfinite(values).all() or np.any(values % 1):
        return False
    steps, distinct = np.diff(values), len(np.unique(values))
    # A typo or two still leaves a counter.
    if max(np.mean(steps == 1), np.mean(steps == -1)) > 0.9:
        return True
    if distinct < len(values):
        # Replicates share a number: 1, 1, 1, 2, 2, 2.
        return (
            column == 0
            and distinct >= 20
            and values[0] in (0, 1)
            and np.isin(steps, (0, 1)).all().item()
        )
    # Measurements that crowd so narrow a range would repeat; a sorted or filtered counter does not.
    if len(values) >= 20 and np.ptp(values) < 2 * len(values):
        return True
    if column == 0 and np.all(steps == steps[0]):
        return True
    if not heading:
        # Unnamed among named columns: the row names of R or pandas.
        return column == 0 and table.has_header and table.label_column is None
    rising = bool(np.all(steps > 0))
    return bool(_ID_IF_DISTINCT.fullmatch(heading) or (rising and _ID_IF_RISING.fullmatch(heading)))


def _checked_numbers(table: Table, column: int) -> Floats:
    numbers = table.numbers(column)
    if len(numbers.bad_rows):
        row = int(numbers.bad_rows[0])
        cell = str(table.columns[column][row]).strip()
        more = len(numbers.bad_rows) - 1
        fix = (
            f"The table's decimal mark is '{table.decimal}'; mend the cell, or set --decimal."
            if any_number(cell) is not None
            else "Mend it, list it under --na to make it missing, or --ignore the column."
        )
        if row == 0 and not table.has_header and table.line_word == "line":
            fix += " If this line holds the column names, give --header."
        also = f" ({counted(more, 'more cell')} in this column too)" if more else ""
        raise InputError(f"{table.place(row, column)}: {quoted(cell)} is not a number{also}. {fix}")
    largest = max(numbers.present.max(initial=0), -numbers.present.min(initial=0))
    if largest > limits.MAX_MAGNITUDE or 0 < largest < 1 / limits.MAX_MAGNITUDE:
        row = int(np.nanargmax(np.abs(numbers.values)))
        problem = (
            "is infinite. Mend it, give --na inf,-inf to make it missing, or --ignore the column."
            if np.isinf(largest)
            else "is too extreme to square. Change the column's unit, or --ignore it."
        )
        raise InputError(
            f"{table.place(row, column)}: {quoted(table.columns[column][row])} {problem}"
        )
    return numbers.values


def _words(table: Table, column: int) -> Cells:
    gaps = USUALLY_MISSING - {"none", "-"}
    return np.array(
        ["" if each.lower() in gaps else each for each in spell_values(table, column)], object
    )


def _as_dates(words: Cells) -> pd.DatetimeIndex:
    return pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True)


def _days(table: Table, column: int) -> Floats:
    words = _words(table, column)
    dates = _as_dates(words)
    if len(bad := np.flatnonzero(dates.isna() & (words != ""))):
        raise InputError(
            f"{table.place(bad[0], column)}: {quoted(words[bad[0]])} is not a date. "
            "Write it as 2024-01-31."
        )
    return np.asarray((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), dtype=np.float64)


def _text_feature(table: Table, column: int) -> Feature:
    levels = sorted(set(_words(table, column)) - {""})
    if np.mean(_as_dates(np.array(levels, object)).notna()) > 0.5:
        return Feature(column, is_date=True)
    if len(levels) > _MOST_LEVELS:
        raise InputError(
            f"--features: column {table.label(column)} is text with {len(levels):,} different "
            f"values, such as {quoted(levels[0])}, and at most {_MOST_LEVELS} can become columns "
            "of 0 and 1. Leave it out, or if it holds dates, write them as 2024-01-31."
        )
    return Feature(column, levels=tuple(levels[1:] if len(levels) == 2 else levels))
