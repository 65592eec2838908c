"""Tables, to the validated arrays that the analysis runs on."""

from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Ints
from pcabench.data import labels as labelling
from pcabench.data import limits
from pcabench.data.cells import USUALLY_MISSING
from pcabench.data.roles import Roles, assign_roles, match_columns
from pcabench.data.table import Table
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, counted, listed, quoted
from pcabench.threads import thread_pool

_MANY_MISSING = 0.1
_TILE_ROWS, _TILE_COLUMNS = 16_384, 8
UNLABELLED = "(no label)"


@dataclass(frozen=True)
class Dataset:
    """The training rows, then the test file's. NaN remains only where it will be imputed."""

    features: Floats
    feature_names: list[str]
    train_rows: int
    row_numbers: Ints
    """Each row's position among the data rows of its file, from 1."""
    labels: Ints | None
    class_names: list[str]
    """The training classes, then any that only the test file has."""
    groups: Ints | None
    target: str | None
    sources: list[tuple[str, str]]
    """The name and the SHA-256 of the training table, then of the test table."""
    left_out_columns: list[str]
    left_out_rows: int
    notes: list[Note]

    @property
    def test_rows(self) -> int:
        return len(self.features) - self.train_rows

    @property
    def training(self) -> Floats:
        return self.features[: self.train_rows]


@dataclass(frozen=True)
class _Part:
    """The usable rows of one table."""

    features: Floats
    labels: Cells | None
    groups: Cells | None
    kept: Bools


def build_dataset(train: Table, test: Table | None, options: Experiment) -> Dataset:
    notes = list(train.notes)
    if train.rows < 2:
        raise InputError(f"{train.source} has only 1 row of numbers. PCA needs one per sample.")
    roles = assign_roles(train, options, notes)
    names = _feature_names(train, roles, options)
    limits.check_shape(train.source, train.rows, len(names))

    tables = [(train, {at: at for at in roles.used})]
    if test is not None:
        notes += [note for note in test.notes if note not in notes]
        tables.append((test, match_columns(train, test, roles.used, notes)))
    gap_labels: set[str] = set()
    if roles.target is not None:
        spelled = np.concatenate([labelling.spell_values(t, at[roles.target]) for t, at in tables])
        gap_labels, more = labelling.doubtful_gaps(spelled, options.keep_labels)
        notes += more
    parts = [_read_part(*each, roles, gap_labels, options, notes) for each in tables]

    labels, class_names = _classes(train, roles, parts, options, notes)
    groups = [part.groups for part in parts if part.groups is not None]
    return Dataset(
        features=np.concatenate([part.features for part in parts]) if test else parts[0].features,
        feature_names=names,
        train_rows=len(parts[0].features),
        row_numbers=np.concatenate([np.flatnonzero(part.kept) + 1 for part in parts]),
        labels=labels,
        class_names=class_names,
        groups=_group_codes(np.concatenate(groups)) if groups else None,
        target=None if roles.target is None else train.names[roles.target],
        sources=[(table.source, table.sha256) for table, _ in tables],
        left_out_columns=[train.names[at] for at in roles.left_out],
        left_out_rows=sum(int(np.sum(~part.kept)) for part in parts),
        notes=notes,
    )


def _group_codes(groups: Cells) -> Ints:
    return labelling.encode(groups, labelling.in_class_order(groups))


def _feature_names(table: Table, roles: Roles, options: Experiment) -> list[str]:
    names = [name for feature in roles.features for name in feature.names(table)]
    if options.image_shape is None:
        return names
    height, width = options.image_shape
    if len(names) != height * width:
        raise InputError(
            f"An image of {options.image} needs {height * width:,} feature columns, but "
            f"{table.source} gives {len(names):,}. Check the file, or set --image."
        )
    if any(table.headings[feature.column] for feature in roles.features):
        return names
    return [f"r{row + 1}c{column + 1}" for row in range(height) for column in range(width)]


def _read_part(
    table: Table,
    position: dict[int, int],
    roles: Roles,
    gap_labels: set[str],
    options: Experiment,
    notes: list[Note],
) -> _Part:
    vectors: list[Floats] = []
    gaps: dict[int, Bools] = {}
    for feature in roles.features:
        vectors += feature.values(table, position[feature.column])
        if np.isnan(vectors[-1].max()):
            gaps[position[feature.column]] = np.isnan(vectors[-1])
    if gaps and options.missing == "impute":
        cells = counted(sum(int(each.sum()) for each in gaps.values()), "missing cell")
        message = f"Filled {cells} of {table.source} with the training median of each split."
        notes.append(Note("imputed", message))
        gaps = {}

    labels = groups = None
    if roles.target is not None:
        labels = labelling.spell_values(table, position[roles.target], options.keep_labels)
        absent = np.isin(labels, ["", *gap_labels])
        if not options.classify:
            labels[absent] = UNLABELLED
        elif absent.all():
            raise InputError(
                f"The label column {table.label(position[roles.target])} of {table.source} is "
                "empty. Fill it, or choose another --target."
            )
        elif absent.any():
            gaps[position[roles.target]] = absent
    if roles.group is not None:
        groups = labelling.spell_values(table, position[roles.group])
        words = (USUALLY_MISSING | {""}) - {each.lower() for each in options.keep_labels}
        if (absent := np.array([group.lower() in words for group in groups])).any():
            gaps[position[roles.group]] = absent

    kept = _rows_to_keep(table, gaps, options, notes)
    return _Part(
        features=_matrix(vectors, kept, options.jobs),
        labels=None if labels is None else labels[kept],
        groups=None if groups is None else groups[kept],
        kept=kept,
    )


def _matrix(vectors: list[Floats], kept: Bools, jobs: int | None) -> Floats:
    if not kept.all():
        vectors = [vector[kept] for vector in vectors]
    # A bytearray reuses the pages that the file's text has just freed. np.empty asks for fresh
    # huge pages, which are slow to touch on a virtual machine.
    matrix = np.frombuffer(bytearray(8 * len(vectors[0]) * len(vectors))).reshape(-1, len(vectors))

    # In tiles: a column at a time would miss the cache on every write.
    def fill_band(top: int) -> None:
        rows = slice(top, top + _TILE_ROWS)
        for left in range(0, len(vectors), _TILE_COLUMNS):
            columns = slice(left, left + _TILE_COLUMNS)
            matrix[rows, columns] = np.array([vector[rows] for vector in vectors[columns]]).T

    with thread_pool(jobs) as pool:
        list(pool.map(fill_band, range(0, len(matrix), _TILE_ROWS)))
    return matrix


def _rows_to_keep(
    table: Table, gaps: dict[int, Bools], options: Experiment, notes: list[Note]
) -> Bools:
    if not gaps:
        return np.ones(table.rows, dtype=bool)
    incomplete: Bools = np.any(list(gaps.values()), axis=0)
    if options.missing == "error":
        row = int(np.argmax(incomplete))
        column = next(at for at, absent in gaps.items() if absent[row])
        raise InputError(
            f"{table.place(row, column)}: the cell is missing, and --missing is error. Fill it, "
            "or give --missing drop or --missing impute."
        )
    worst = sorted(gaps, key=lambda at: -int(gaps[at].sum()))
    where = listed((f"{table.label(at)} ({gaps[at].sum():,})" for at in worst), most=4)
    advice = "" if options.missing == "impute" else " Try --missing impute, or --ignore a column."
    dropped = int(incomplete.sum())
    if table.rows - dropped < min(2, table.rows):
        raise InputError(
            f"{table.source} has too few complete rows: cells are missing in column "
            f"{where}.{advice}"
        )
    many = dropped > _MANY_MISSING * table.rows
    message = (
        f"Left out {dropped:,} of {table.rows:,} rows of {table.source} for missing cells, in "
        f"column {where}." + (f" That many can bias the result.{advice}" if many else "")
    )
    notes.append(Note("missing-rows", message, "warning" if many else "note"))
    return ~incomplete


def _classes(
    table: Table, roles: Roles, parts: list[_Part], options: Experiment, notes: list[Note]
) -> tuple[Ints | None, list[str]]:
    if roles.target is None or parts[0].labels is None:
        return None, []
    classes = labelling.in_class_order(parts[0].labels)
    column = f"Column {table.label(roles.target)} of {table.source}"
    problem = labelling.why_not_classes(len(classes), len(parts[0].labels))
    if not options.classify and problem:
        notes.append(Note("label-unused", f"{column} {problem}. It is left out."))
        return None, []
    if options.classify and len(classes) == 1:
        problem = f"holds only one class, {quoted(classes[0])}, and a classifier needs two"
    if problem:
        causes = "".join(f" {note.message}" for note in notes if note.code == "missing-rows")
        raise InputError(
            f"{column} {problem}. Choose another --target, or give --no-classify.{causes}"
        )

    spelled = np.concatenate([part.labels for part in parts if part.labels is not None])
    unseen = labelling.in_class_order(set(spelled) - set(classes))
    if unseen and options.classify:
        test_classes = set(spelled[len(parts[0].labels) :])
        if len(unseen) == len(test_classes) or len(classes + unseen) > limits.MAX_CLASSES:
            raise InputError(
                f"The test file's labels ({listed(map(quoted, unseen), most=4)}) do not match the "
                f"training file's ({listed(map(quoted, classes), most=4)}). Spell them alike."
            )
        message = f"Only the test file has the class {listed(map(quoted, unseen))}"
        notes.append(Note("unseen-classes", f"{message}, so those rows count as wrong.", "warning"))
    notes += labelling.spelling_notes(table, roles.target, classes + unseen)
    return labelling.encode(spelled, classes + unseen), classes + unseen
