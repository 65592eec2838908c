"""Gives each column its role, and recognises those that only name or count the rows."""

import re
from collections import Counter
from collections.abc import Container
from itertools import compress
from typing import NamedTuple

import numpy as np

from pcabench.arrays import Floats
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.schema.labels import levels_in, names_in
from pcabench.schema.lookup import find, find_all, range_notes
from pcabench.schema.target import guess_target
from pcabench.settings.data import Columns
from pcabench.tables.cells import any_number, unit_of
from pcabench.tables.table import Table

_DATE = re.compile(r"(.*[ _.])?(date|datetime|timestamp)", re.IGNORECASE)
_TELLING_NAME = re.compile(r"id|date|stamp|row|group|unnamed")
_EDGE_COLUMNS = 250
_MOST_IDENTIFIERS = 20
_FEW_LEVELS, _FEW_MIXED_LEVELS = 10, 12
_ADVICE = {"identifier": " It is no measurement; --features keeps it.", "empty": ""}
_ID = re.compile(r"id|uuid|guid|identifier|row[ _.]?names?|unnamed: 0|groups_*", re.IGNORECASE)
_ID_IF_WHOLE = re.compile(
    r"(?i:.*[ _.-]id|id[ _.-].*|id(code|no|nr|num(ber)?)|seqn|"
    r"(sample|subject|patient|row|user|case|person|resp(ondent)?|hh)(id|no|num))|.*[a-z]I[Dd]"
)
_ID_IF_DISTINCT = re.compile(
    r"#|(.*[ _.])?(index|idx|row|no|nr|num|number|obs|case|sample|serial|key|code)\.?",
    re.IGNORECASE,
)
_ID_IF_RISING = re.compile(r"x|.*(id|no\.?|#)|subject|patient|specimen|participant", re.IGNORECASE)
_NAMES = re.compile(r"(.*[ _.])?(names?|sample|subject|patient|specimen|participant)", re.I)
_DATE_CELL = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}([ T].*)?")
_MOMENT = re.compile(
    rf"{_DATE_CELL.pattern}|\d\d?:\d\d.*|(19|20)\d\d-[01]\d|"
    r"(?i:.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+(\d\d?\W+)?\d{2,4}\b.*)"
)


class Roles(NamedTuple):
    """What each column is for, by position."""

    target: int | None
    group: int | None
    id: int | None
    color: int | None
    features: list[int]
    left_out: list[int]
    identifiers: list[int]
    """Columns that might name groups of rows."""
    private: list[int]
    """Those of --ignore that no other option names. No cell of theirs reaches the result."""
    categories: list[int]
    """The features that --categories encode applies to."""
    unused_categories: int
    time: int | None
    encode: bool
    """Whether categories become features: as asked, to predict a target, or for want of others."""
    notes: list[Note]
    blank_is_level: bool


def assign_roles(table: Table, options: Columns, *, is_schema_1: bool = False) -> Roles:
    """Each column's role: as typed, else as the format declares it, else as guessed."""
    unwanted_names = [x for x in options.ignore if x not in table.sample_names]
    ignored = find_all(table, unwanted_names, "--ignore")
    wanted = [x for x in options.features if x not in table.sample_names]
    requested = find_all(table, wanted, "--features")
    target, group, name, color = (
        table.declared.get(role) if typed is None else find(table, typed, f"--{role}")
        for role in ("target", "group", "id", "color")
        for typed in [options.group_column if role == "group" else getattr(options, role)]
    )
    time = None if options.time_column is None else find(table, options.time_column, "--time")
    _refuse_two_roles(table, target, features=requested, ignore=ignored, group=[group], time=[time])

    taken = {*ignored, *padding(table), target, group, time, name, *requested}
    matrix = table.matrix_columns
    free = [at for at in range(table.width) if at not in taken and at not in matrix]
    sure = requested or sorted(matrix - taken)
    may_encode = options.categories != "drop" and options.image is None
    no_numbers = all(table.parsed(at).is_text or table.is_blank(at) for at in free)
    if no_numbers and not (sure or (may_encode and any(count_levels(table, at) for at in free))):
        raise _no_features(table, [])
    target, notes = _guessed_target(table, free, options) if target is None else (target, [])
    free = [at for at in free if at not in (target, color)]

    left_out = _reasons_to_leave_out(table, free, find_identifiers=options.image is None)
    has_numbers = set(sure + free).difference(ignored, *({} if requested else left_out).values())
    predicts = target is not None and options.classify and not is_schema_1
    encode = may_encode and (options.categories == "encode" or predicts or not has_numbers)
    levels = _categories(table, requested or free, left_out, encode=encode)
    encoded = set(levels if encode else ())
    left_out = {r: rest for r in left_out if (rest := [c for c in left_out[r] if c not in encoded])}
    unused_levels = {} if encode or requested or options.image else levels
    unwanted = set(ignored).union(*left_out.values())
    features = [at for at in requested or sorted(free + sure) if at not in unwanted]
    explained = {} if requested else left_out
    reasons = [_left_out_note(table, *each, unused_levels) for each in explained.items()]
    if not features:
        raise _no_features(table, reasons)

    identifiers, texts = left_out.get("identifier", []), left_out.get("non-numeric", [])
    described = left_out.get("metadata", [])
    if name is None and (table.row_names is None or len(set(table.row_names)) < table.rows):
        worded = [at for at in (*described, group) if at is not None and at not in ignored]
        worded = texts + [at for at in worded if table.parsed(at).is_text]
        name = naming_column(table, identifiers, worded)
    suspects = dict.fromkeys([name, *identifiers, *texts, *described, *ignored, color])
    used = {*features, *padding(table), target, group, time}
    unused = [at for at in range(table.width) if at not in used]
    groupers = [at for at in suspects if at is not None and not (at in used or at in matrix)]
    groupers = [at for at in groupers if at == name or not is_measurement(table, at)]
    categories = [at for at in features if at in encoded]
    # A category with many levels may name specimens after all.
    groupers += [at for at in categories if levels[at] > _FEW_LEVELS and not requested]
    groupers = [at for at in groupers if not holds_times(table, at)][:_MOST_IDENTIFIERS]
    private = [at for at in ignored if at not in (name, color, group, time)]
    columns = features, unused, groupers, private, categories
    for at in (at for at in levels if not table.parsed(at).is_text and at not in table.categorical):
        word = table.text(at)[table.parsed(at).bad_rows[0]]
        message = f"Took column {table.label(at)} as categories, as it holds {quoted(word)}."
        notes.append(Note("encoded-categories", message))
    notes += [*reasons, *range_notes(table, options.features, "--features")]
    notes += range_notes(table, options.ignore, "--ignore")
    return Roles(
        target, group, name, color, *columns, len(unused_levels), time, encode, notes, is_schema_1
    )


def _categories(
    table: Table, columns: list[int], left_out: dict[str, list[int]], *, encode: bool
) -> dict[int, int]:
    """The columns that hold categories, each with its number of levels."""
    suspects = set(left_out.get("non-numeric", []))
    if encode:
        # Bands such as <3 and >=3 look like bad numbers, but no number stands among them.
        unread = (at for at in table.written if np.isnan(table.values[:, at]).all())
        worded = (at for at in table.written if holds_words(table, at))
        suspects = table.categorical.union(unread, worded)
        suspects -= {at for r in left_out if r != "non-numeric" for at in left_out[r]}
    return {at: count for at in columns if at in suspects and (count := count_levels(table, at))}


def holds_words(table: Table, column: int) -> bool:
    """Whether it is text, codes for names, or a mix such as 2, 3, 5more, or as tickets are."""
    parsed = table.parsed(column)
    if parsed.is_text or not len(parsed.bad_rows):
        return parsed.is_text or (column in table.categorical and column in table.value_labels)
    numbers = np.unique(table.values[:, column][~np.isnan(table.values[:, column])])
    words = {str(cell).strip() for cell in table.cells(column)[parsed.bad_rows]}
    if np.any(numbers % 1 != 0) or any(any_number(word) is not None for word in words):
        return False
    if len(numbers) + len(words) <= min(_FEW_MIXED_LEVELS, table.rows / 3):
        return True
    lettered = [word for word in words if any(map(str.isalpha, word)) and not unit_of(word)]
    return len(lettered) >= max(5, len(numbers) / 20)


def count_levels(table: Table, column: int) -> int:
    """A category's number of levels: 0 for names, dates, prose, or a constant column."""
    heading, is_declared = table.headings[column], column in table.categorical
    # The first rows settle a long column of names.
    if names_rows(heading) or len(set(table.cells(column)[:5000].tolist()) - {None}) > 4500:
        return 0
    counts = Counter(levels_in(table, column).tolist())
    words, filled = [word for word in counts if word], table.rows - counts[""]
    if len(counts) < 2 or len(words) > filled * (0.9 if is_declared else 0.5):
        return 0
    dated = re.compile(r".*\d.*") if _DATE.fullmatch(heading) and not is_declared else _MOMENT
    are_dates = np.mean([bool(dated.fullmatch(word[:40])) for word in words]) > 0.5
    is_prose = len(words) > _FEW_LEVELS and np.median([len(word.split()) for word in words]) > 5
    return 0 if are_dates or (is_prose and not is_declared) else len(counts)


def padding(table: Table) -> set[int]:
    """The columns that a separator at the end or the start of each line makes."""
    edges = () if table.sparse else {0, table.own_width - 1}
    return {at for at in edges if not table.headings[at] and table.is_blank(at)}


def _guessed_target(
    table: Table, free: list[int], options: Columns
) -> tuple[int | None, list[Note]]:
    if table.has_only_features:
        return None, []
    joined = [at for at in free if at >= table.own_width and at in table.metadata]
    # A labels file with a single column leaves no doubt.
    target = joined[0] if len(joined) == 1 else guess_target(table, joined or free, options)
    if target is None:
        message = "No column looks like a target, so PCA runs alone; --target names one."
        return None, [Note("label-guessed", message)] if options.classify else []
    use = "the label" if options.classify else "the label, and not as a feature"
    message = f"Took column {table.label(target)} as {use}; --target chooses another."
    usual = table.usual_target
    if usual is not None and usual in free and target not in (usual, *joined):
        message += f" In this format it is usually the last, {table.label(usual)}."
        return target, [Note("label-guessed", message, "warning")]
    return target, [Note("label-guessed", message)]


def _reasons_to_leave_out(
    table: Table, columns: list[int], *, find_identifiers: bool
) -> dict[str, list[int]]:
    # Amid thousands of columns, only an odd one is worth a closer look.
    odd = np.isnan(table.values[:20].max(axis=0))
    odd[:_EDGE_COLUMNS] = odd[-_EDGE_COLUMNS:] = True
    odd[[*table.written, *table.metadata, *table.value_labels]] = True
    if _TELLING_NAME.search(" ".join(table.headings[_EDGE_COLUMNS:-_EDGE_COLUMNS]).lower()):
        odd |= [bool(_TELLING_NAME.search(heading.lower())) for heading in table.headings]
    left_out: dict[str, list[int]] = {}
    for at in compress(columns, odd[columns].tolist()):
        if reason := _reason(table, at, find_identifiers):
            left_out.setdefault(reason, []).append(at)
    return left_out


def _reason(table: Table, column: int, find_identifiers: bool) -> str | None:
    heading, is_text = table.headings[column], table.parsed(column).is_text
    if column in table.metadata:
        return "metadata"
    # A few cells under no name are comments beside the table.
    if not heading and table.has_header and not is_text:
        if np.sum(~np.isnan(table.values[:, column])) < table.rows / 20:
            return "empty"
    elif np.isnan(table.values[0, column]) and table.is_blank(column):
        return "empty"
    if find_identifiers and (is_id_name(heading) or column in table.counters):
        return "identifier"
    has_bands = column in table.categorical and len(table.parsed(column).bad_rows)
    if holds_words(table, column) or has_bands or _DATE.fullmatch(heading):
        return "non-numeric"
    at_an_edge = not _EDGE_COLUMNS <= column < table.width - _EDGE_COLUMNS
    suspect = find_identifiers and (at_an_edge or _TELLING_NAME.search(heading.lower()))
    return "identifier" if suspect and is_identifier(table, column) else None


def _left_out_note(table: Table, reason: str, columns: list[int], levels: dict[int, int]) -> Note:
    advice = _ADVICE.get(reason, " --features can keep them.")
    if usable := [table.label(at) for at in columns if at in levels]:
        which = listed(usable) if len(usable) < len(columns) else "them" if usable[1:] else "it"
        advice = f" --categories encode uses {which}."
    what = counted(len(columns), f"{reason} column")
    message = f"Left out {what}: {listed(map(table.label, columns))}.{advice}"
    return Note("left-out-columns", message, routine=reason != "identifier")


def _no_features(table: Table, notes: list[Note]) -> InputError:
    reasons = "".join(f"{note.message} " for note in notes)
    return InputError(
        f"{table.source} has no numeric column to analyse. {reasons}If it should have, check "
        "--sep, --decimal and --ignore."
    )


def _refuse_two_roles(table: Table, target: int | None, **by_flag: Container[int | None]) -> None:
    for flag, columns in by_flag.items():
        if target is not None and target in columns:
            raise InputError(
                f"Column {table.label(target)} is the target, so it cannot be in --{flag} too. "
                "Give it one role."
            )


def holds_times(table: Table, column: int) -> bool:
    if not table.parsed(column).is_text:
        return bool(_DATE.fullmatch(heading := table.headings[column]) or heading == "times")
    return bool(_MOMENT.fullmatch(str(table.cells(column)[0]).strip()[:40]))


def names_rows(heading: str) -> bool:
    return any(each.fullmatch(heading) for each in (_ID, _ID_IF_WHOLE, _NAMES))


def is_id_name(heading: str) -> bool:
    return bool(_ID.fullmatch(heading))


def is_measurement(table: Table, column: int) -> bool:
    """Whether it has fractions, or one value in most rows, under a name that suggests no id."""
    values, heading = table.values[:, column], table.headings[column]
    if table.parsed(column).is_text or names_rows(heading):
        return False
    return bool(np.any(values % 1 > 0) or np.mean(values == np.sort(values)[table.rows // 2]) > 0.5)


def is_identifier(table: Table, column: int) -> bool:
    """Whether a column of numbers only counts or names the rows."""
    heading, start = table.headings[column], table.values[:20, column]
    # The first few values settle nearly every column, which matters on large tables.
    if np.any(start > np.floor(start)) or np.isinf(start).any():
        return False
    if _ID_IF_WHOLE.fullmatch(heading):
        return True
    # In a sample, a counter skips numbers but still follows the rows' numbers.
    follows = len(start) == 20 and not np.ptp(start - table.row_numbers[:20])
    if follows and not np.ptp(table.values[:, column] - table.row_numbers):
        return True
    start = table.values[:200, column]
    start = start[np.isfinite(start)]
    if column > 0 and len(set(start.tolist())) < 0.9 * len(start) and not counts_rows(start):
        return False
    values = table.values[:, column]
    values = values[~np.isnan(values)]
    if len(values) < max(5, 0.9 * table.rows) or np.abs(values).max() > 1e30 or np.any(values % 1):
        return False
    steps, distinct = np.diff(values), len(np.unique(values))
    # A typo or two still leaves a counter.
    runs_on = max(np.mean(steps == 1), np.mean(steps == -1)) > 0.9
    if runs_on and (column == 0 or len(set(start.tolist())) >= 0.9 * len(start)):
        return True
    if distinct < len(values):
        # A factor of a designed experiment repeats too, so the name or the place must agree.
        named = any(each.fullmatch(heading) for each in (_ID_IF_DISTINCT, _ID_IF_RISING))
        named = named and heading.lower() != "x" and distinct >= 5
        return counts_rows(values) and (named or (column == 0 and distinct >= 20))
    # Measurements that crowd so narrow a range would repeat; a sorted or filtered counter does not.
    if len(values) >= 20 and np.ptp(values) < len(values) ** 2 / 10:
        return True
    if column == 0 and np.all(steps == steps[0]):
        return True
    if not heading:
        # Unnamed among named columns: the row names of R or pandas.
        return column == 0 and table.has_header and "target" not in table.declared
    # Unlike amounts, serial numbers are spread evenly.
    is_even = distinct >= 50 and np.ptp(values) < min(4 * values.std(), 2.5 * np.median(values))
    serial = np.all(steps > 0) or (is_even and len(heading) > 4)
    return bool(_ID_IF_DISTINCT.fullmatch(heading) or (serial and _ID_IF_RISING.fullmatch(heading)))


def counts_rows(values: Floats) -> bool:
    """Whether whole numbers count up, with repeats (1, 1, 2, 2) or restarts (1, 2, 3, 1, 2, 3)."""
    if len(values) < 6 or values[0] % 1 or np.abs(values).max() > 1e30 or np.ptp(values) < 2:
        return False
    steps = np.diff(values)
    # A counter may skip numbers, if it mostly rises by 1 and falls only to start again.
    starts = values[1:][steps <= 0] - values.min()
    if len(starts) and np.mean(steps == 1) > 0.6 and max(*starts, 2) < np.ptp(values) / 4:
        return True
    restarts = (values[1:] == values[0]) & (steps < 0)
    if not np.all((steps == 0) | (steps == 1) | restarts):
        return False
    # Sorted measurements also rise by 0 or 1, but not from 0 or 1, nor in equal runs.
    return bool(values[0] in (0, 1) or np.ptp(np.unique(values, return_counts=True)[1]) == 0)


def naming_column(table: Table, identifiers: list[int], texts: list[int]) -> int | None:
    """The column that names the rows best."""
    ranked = []
    for at in [*identifiers[:5], *texts[:10]]:
        heading, names = table.headings[at], names_in(table, at)
        distinct = len(set(names) - {""})
        says_so = at in identifiers or names_rows(heading)
        is_date = _DATE_CELL.fullmatch(names[0])
        if not heading.startswith("groups") and not is_date and distinct > 1:
            unique, worded = distinct == table.rows, table.parsed(at).is_text
            # Comments are text too, but they come last.
            leads = worded and at <= 1 and unique
            if says_so or leads or distinct > table.rows / 2:
                ranked.append((unique, bool(says_so or leads), worded, -at))
    return -max(ranked)[-1] if ranked else None
