"""A column of labels, to classes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable

import numpy as np

from pcabench.arrays import Cells, Ints
from pcabench.data import limits
from pcabench.data.cells import ALWAYS_MISSING, USUALLY_MISSING, parse_number
from pcabench.data.table import Table, distinct_cells
from pcabench.errors import InputError
from pcabench.notes import Note, counted, listed, quoted

_LABEL_NAMES = re.compile(
    r"(class|label|target|species|category|type|outcome|diagnosis|variety|cultivar|y)"
    r"(s|es|[ _.]?(name|label))?",
    re.IGNORECASE,
)
_MOST_INTEGER_CLASSES = 30


def spell_values(table: Table, column: int, keep: Collection[str] = ()) -> Cells:
    """Each row's value as text, with one spelling per number, and "" for a certain gap."""
    codes, distinct = distinct_cells(table.columns[column])
    missing = {_spelled(word, ".").lower() for word in table.extra_missing} | ALWAYS_MISSING
    missing -= {word.lower() for word in keep}
    spelled = [_spelled(cell, table.decimal) for cell in distinct]
    return np.array(["" if each.lower() in missing else each for each in spelled], object)[codes]


def _spelled(cell: str | float, decimal: str) -> str:
    if isinstance(cell, str):
        cell = cell.strip()
        if re.fullmatch(r"-?[0-9]{1,100}", cell):
            return str(int(cell))
        number = parse_number(cell, decimal) if re.fullmatch(r"[-+0-9.,eE]+", cell) else None
        if number is None:
            return cell
        cell = number
    return str(int(cell)) if abs(cell) < 1e100 and cell == int(cell) else str(cell)


def doubtful_gaps(labels: Cells, keep: Collection[str]) -> tuple[set[str], list[Note]]:
    """Decide which labels such as NA or None are gaps, and say so either way."""
    counts = Counter(labels.tolist())
    doubtful = [label for label in counts if label.lower() in USUALLY_MISSING]
    others = {label: size for label, size in counts.items() if label and label not in doubtful}
    among_words = not all(map(_is_number, others)) or not others
    gaps, notes = set(), []
    for label in doubtful:
        if label.casefold() in {each.casefold() for each in keep}:
            continue
        rows = f"the label {quoted(label)} ({counted(counts[label], 'row')})"
        as_common_as_a_class = counts[label] >= max(3, min(others.values(), default=0) / 2)
        if among_words and (as_common_as_a_class or label == "None"):
            message = f"Took {rows} as a class. If it means missing, give --na={label}."
        else:
            message = f"Took {rows} as missing. If it is a class, give --keep-labels={label}."
            gaps.add(label)
        notes.append(Note("doubtful-label", message, "warning"))
    return gaps, notes


def _is_number(label: str) -> bool:
    return parse_number(label, ".") is not None


def in_class_order(labels: Iterable[str]) -> list[str]:
    """scikit-learn's order, which breaks ties between votes."""
    distinct = sorted(set(labels))
    if all(map(_is_number, distinct)):
        distinct.sort(key=lambda label: parse_number(label, ".") or 0.0)
    return distinct


def encode(labels: Cells, classes: list[str]) -> Ints:
    positions = {label: index for index, label in enumerate(classes)}
    return np.fromiter(map(positions.__getitem__, labels), np.int64, len(labels))


def why_not_classes(classes: int, rows: int) -> str | None:
    if classes > max(2, 0.7 * rows):
        return f"has {classes:,} different values in {rows:,} rows, so it is not a class label"
    if classes > limits.MAX_CLASSES:
        return f"has {classes:,} classes, and the limit is {limits.MAX_CLASSES}"
    return None


def spelling_notes(table: Table, column: int, classes: list[str]) -> list[Note]:
    notes = []
    written = [cell for cell in distinct_cells(table.columns[column])[1] if isinstance(cell, str)]
    spellings = Counter(cell.strip() for cell in written)
    if merged := [label for label, count in spellings.items() if label and count > 1]:
        message = (
            f"Labels that differ only in outer spaces are one class: {listed(map(quoted, merged))}."
        )
        notes.append(Note("label-spaces", message))
    if pairs := _alike(spellings, lambda label: _spelled(label, table.decimal)):
        message = (
            f"Labels that are the same number are one class: {listed(pairs, most=4)}. If they "
            "differ, put a letter before each."
        )
        notes.append(Note("label-numbers", message, "warning"))
    if pairs := _alike(classes, lambda label: "".join(label.casefold().split())):
        message = (
            f"Labels that differ only in case or spaces count as different classes: "
            f"{listed(pairs, most=4)}. If they are the same, spell them alike."
        )
        notes.append(Note("similar-labels", message, "warning"))
    return notes


def _alike(labels: Iterable[str], key: Callable[[str], str]) -> list[str]:
    found: dict[str, list[str]] = {}
    for label in labels:
        found.setdefault(key(label), []).append(label)
    return [" / ".join(map(quoted, each)) for each in found.values() if len(each) > 1]


def is_label_name(heading: str) -> bool:
    return bool(_LABEL_NAMES.fullmatch(heading))


def named_label_column(table: Table, columns: list[int]) -> int | None:
    """The one column whose name says that it is the label."""
    named = [at for at in columns if is_label_name(table.headings[at])]
    plausible = [at for at in named if _could_be_label(table, at, by_name=True)]
    return plausible[0] if len(plausible) == 1 else None


def evident_label_column(table: Table, columns: list[int]) -> int:
    named = named_label_column(table, columns)
    if named is not None:
        return named
    candidates = [at for at in columns if _could_be_label(table, at)]
    worded = [at for at in candidates if table.numbers(at).is_text]
    filled = [at for at in columns if at in worded or not np.isnan(table.numbers(at).values).all()]
    first, last = (filled[0], filled[-1]) if filled else (None, None)
    if len(worded) == 1 and (worded[0] == last or last not in candidates):
        return worded[0]
    if len(candidates) == 1 and candidates[0] in (first, last):
        return candidates[0]
    if not candidates:
        raise InputError(
            f"No column of {table.source} looks like a class label. Name one with --target, or "
            "run PCA alone with --no-classify."
        )
    candidates.sort(key=lambda at: (at not in worded, at != last, at != first))
    described = (
        f"{table.label(at)} ({counted(len(set(spell_values(table, at)) - {''}), 'value')})"
        for at in candidates[:8]
    )
    more = f", and {len(candidates) - 8:,} more" if len(candidates) > 8 else ""
    raise InputError(
        f"Which column of {table.source} is the label? Give --target with one of these, or "
        f"--no-classify: {', '.join(described)}{more}."
    )


def _could_be_label(table: Table, column: int, *, by_name: bool = False) -> bool:
    numbers = table.numbers(column)
    if numbers.is_text or by_name:
        classes = len(set(spell_values(table, column)) - {""})
        most = min(limits.MAX_CLASSES, table.rows / 2)
        if numbers.is_text:
            return (1 if by_name else 2) <= classes <= max(most, 2)
        whole = not np.any(np.nan_to_num(numbers.values, posinf=0, neginf=0) % 1)
        return classes <= (most if whole else min(most, 10))
    values = numbers.values[np.isfinite(numbers.values)]
    most = min(_MOST_INTEGER_CLASSES, table.rows / 3)
    return not np.any(values % 1) and 2 <= len(np.unique(values)) <= most
