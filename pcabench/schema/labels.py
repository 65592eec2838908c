"""Columns of labels, groups and names, to text and to codes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from unicodedata import normalize

import numpy as np

from pcabench.arrays import Cells, Ints
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.settings.data import Columns
from pcabench.tables import cells as cell_kinds
from pcabench.tables.cells import distinct_cells, parse_number, spelled, stripped
from pcabench.tables.table import Table

_WHOLE = re.compile(r"-?[0-9]{1,100}")
_NUMERAL = re.compile(r"[-+0-9.,eE]+")
# Among words, None and - are usually answers.
MISSING_AMONG_WORDS = cell_kinds.MISSING - {"none", "-"}


def labels_in(
    table: Table, column: int, keep: Collection[str] = (), special: Mapping[str, str] = {}
) -> Cells:
    """Each row's label, with one spelling per number, and "" where it is surely missing."""
    missing = _missing_words(table, cell_kinds.ALWAYS_MISSING, keep)
    named = table.value_labels.get(column, {})

    def label(cell: str | float) -> str:
        word = one_spelling(cell, table.decimal)
        word = "" if word.lower() in missing else named.get(word, word)
        return special.get(word.lower(), word)

    return table.mapped(column, label)


def levels_in(table: Table, column: int, *, encode: bool = True) -> Cells:
    """Each row's category, and "" if missing. To `encode`, TRUE and true are both True."""
    special = {"true": "True", "false": "False"} if encode else {}
    return labels_in(table, column, special=dict.fromkeys(MISSING_AMONG_WORDS, "") | special)


def names_in(table: Table, column: int, keep: Collection[str] = ()) -> Cells:
    """Each row's cell as written, so that 1.1 is not 1.10, and "" if missing."""
    missing = _missing_words(table, cell_kinds.MISSING, keep)
    missing |= {f"{word}.0" for word in missing if _WHOLE.fullmatch(word)}
    named = table.value_labels.get(column, {})

    def name(cell: str | float) -> str:
        word = named.get(stripped(cell), stripped(cell))
        return "" if word.lower() in missing else word

    return table.mapped(column, name)


def groups_in(table: Table, column: int, keep: Collection[str] = ()) -> Cells:
    """Like `names_in`, but 7.0 is 7, as pandas writes it in a column with a missing cell."""
    codes, distinct = distinct_cells(names_in(table, column, keep))
    names = [c[:-2] if c[-2:] == ".0" and _WHOLE.fullmatch(c[:-2]) else c for c in distinct]
    return np.array(names, object)[codes]


def name_parts(name: str) -> list[str]:
    """The words and numbers of a name. A number stays with the letters before it, as in S01."""
    return re.findall(r"[^\W\d_]+\d*|\d+", name)


def parts_of_names(names: Cells, start: int, stop: int) -> Cells:
    return np.array(["_".join(name_parts(name)[start:stop]) for name in names], object)


def ids_in(table: Table, column: int | None) -> Cells:
    """Each row's name: from this column, or else the table's own, or else ""."""
    if column is not None:
        return table.text(column)
    return np.full(table.rows, "", object) if table.row_names is None else table.row_names


def _missing_words(table: Table, usual: frozenset[str], keep: Collection[str]) -> set[str]:
    typed = {one_spelling(word, ".").lower() for word in table.reading.na}
    return (typed | usual) - {word.lower() for word in keep}


def one_spelling(cell: str | float, decimal: str) -> str:
    """The cell as text, where 1, 01 and 1.0 are spelled alike."""
    if not isinstance(cell, str):
        return spelled(cell)
    if _WHOLE.fullmatch(cell := cell.strip()):
        return str(int(cell))
    number = parse_number(cell, decimal) if _NUMERAL.fullmatch(cell) else None
    return cell if number is None else spelled(number)


def spellings_of(wanted: str, cells: set[str]) -> set[str]:
    """The cells that a typed word means. Case counts only where one is spelled just so."""
    return {wanted} & cells or {cell for cell in cells if cell.casefold() == wanted.casefold()}


def filled_down(table: Table, column: int, cells: Cells) -> tuple[Cells, list[Note]]:
    """Repeat a label that stands only on the first row of each block."""
    blank = cells == ""
    starts = np.flatnonzero(~blank)
    if blank[0] or blank.mean() < 0.5 or np.any(table.text(column)[blank] != ""):
        return cells, []
    lengths = np.diff(starts, append=len(cells))
    each_once = len(set(cells[starts])) == len(starts) > 1
    where = f"Column {table.label(column)} of {table.source}"
    if each_once or (len(starts) > 1 and np.ptp(lengths) == 0):
        message = f"{where} is filled only on the first row of each block; repeated it below."
        note = Note("filled-down", message, "warning", cleans=True)
        return np.repeat(cells[starts], lengths), [note]
    message = f"{where} may be filled only on the first row of each block. If so, fill it down."
    return cells, [Note("filled-down", message, "warning")] if lengths.min() > 1 else []


def doubtful_labels(labels: Cells, table: Table, options: Columns) -> tuple[set[str], list[Note]]:
    """The labels such as NA that mean missing, and a note on each. One that may be either stops."""
    counts, kept = Counter(labels.tolist()), {each.casefold() for each in options.keep_labels}
    doubtful = [label for label in counts if label.lower() in cell_kinds.USUALLY_MISSING]
    others = {label: size for label, size in counts.items() if label and label not in doubtful}
    among_words = not all(map(_is_number, others)) or not others
    # A format with types has a missing cell of its own, and needs no word for it.
    spellings = {""} if table.missing_spellings is None else table.missing_spellings
    missing, notes = set(), []
    for label in doubtful:
        if (label == "-" and "+" in others) or label.casefold() in kept:
            continue
        rows = f"the label {quoted(label)} ({counted(counts[label], 'row')})"
        as_class, as_missing = f"--keep-labels={label}", f"--na={label}"
        is_class = counts[label] >= max(3, min(others.values(), default=0) / 2)
        if among_words and options.classify and not options.as_is and label.lower() != "none":
            if not spellings and "" not in counts:
                raise InputError(
                    f"In {table.source}, {rows} may be a class or a missing cell. Give "
                    f"{as_class} or {as_missing}."
                )
            is_class = label not in spellings
        if among_words and (is_class or label == "None"):
            message = f"Took {rows} as a class. If it means missing, give {as_missing}."
        else:
            message = f"Took {rows} as missing. If it is a class, give {as_class}."
            missing.add(label)
        notes.append(Note("doubtful-label", message, cleans=True))
    return missing, notes


def _is_number(label: str) -> bool:
    return parse_number(label, ".") is not None


def in_class_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels in scikit-learn's order, which breaks ties between votes."""
    distinct = sorted(set(labels))
    if all(map(_WHOLE.fullmatch, distinct)):
        distinct.sort(key=int)
    elif all(map(_is_number, distinct)):
        distinct.sort(key=lambda label: parse_number(label, ".") or 0.0)
    return distinct


def encode(labels: Cells, classes: list[str]) -> Ints:
    positions = {label: index for index, label in enumerate(classes)}
    return np.fromiter(map(positions.__getitem__, labels), np.int64, len(labels))


def spelling_notes(table: Table, column: int, classes: list[str]) -> list[Note]:
    """Notes on the labels that were taken for one class, or for two, and may not be."""
    notes = []
    written = distinct_cells(table.written[column])[1] if column in table.written else []
    spellings = Counter(cell.strip() for cell in written if isinstance(cell, str))
    if merged := listed(quoted(label) for label in spellings if label and spellings[label] > 1):
        message = f"Labels that differ only in outer spaces are one class: {merged}."
        notes.append(Note("similar-labels", message, cleans=True))
    if pairs := _alike(spellings, lambda label: one_spelling(label, table.decimal)):
        message = (
            f"Labels that are the same number are one class: {pairs}. If they differ, put a "
            "letter before each."
        )
        notes.append(Note("similar-labels", message, "warning", cleans=True))
    return notes + similar_notes(classes, "classes")


def similar_notes(labels: Iterable[str], kind: str) -> list[Note]:
    """A warning of the labels that are nearly the same. `kind` says what they are taken for."""
    pairs = _alike(labels, _bare)
    message = f"These count as different {kind}: {pairs}. If they are the same, spell them alike."
    return [Note("similar-labels", message, "warning")] if pairs else []


def _bare(label: str) -> str:
    return "".join(normalize("NFKC", one_spelling(label, ".")).casefold().split()).rstrip(".")


def _alike(labels: Iterable[str], key: Callable[[str], str]) -> str:
    found: dict[str, list[str]] = {}
    for label in labels:
        found.setdefault(key(label), []).append(label)
    return listed((" / ".join(map(quoted, each)) for each in found.values() if len(each) > 1), 4)
