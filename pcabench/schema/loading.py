"""The reading stage: files or data in memory, to the tables of a study."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pcabench.messages import InputError
from pcabench.schema.dataset import Filters, Input
from pcabench.schema.features import blank_codes, missing_words
from pcabench.schema.lookup import find_all
from pcabench.schema.reshaping import reshaped
from pcabench.schema.rows import filter_rows
from pcabench.schema.sampling import read_or_sample, sample_note, sample_of, settle_sparsity
from pcabench.schema.target import is_label_name
from pcabench.settings.data import Inputs, Supplied
from pcabench.settings.values import condition
from pcabench.tables.blocks import BlockFile
from pcabench.tables.matrices import with_column
from pcabench.tables.table import Hints, Table
from pcabench.threads import Mapper


class Tables(NamedTuple):
    """What was read, reshaped, joined, filtered and sampled. Its columns have no roles yet."""

    parts: list[Table]
    """The training table, then any of --test or --validate."""
    options: Inputs
    """As given, and with the columns that reading added or made constant."""
    inputs: list[Input]
    rows_read: int
    filters: Filters | None
    shaping: dict[str, Any]
    """The fields of the Schema that repeat any reshaping."""
    whole: Table | BlockFile | None
    """Set where the training table is a sample of this."""


# Guesses look at cells such as 1e308 and inf before those are refused by name.
@np.errstate(all="ignore")
def read_tables(
    inputs: Inputs,
    given: Supplied,
    jobs: int | None = None,
    seed: int = 0,
    mapper: Mapper = map,
    *,
    wants_dense: bool = False,
) -> Tables:
    """The tables of `inputs`, or else those `given`. `mapper` runs over a large file's parts."""
    _check_arguments(inputs, given)
    aside = *inputs.pivot[:1], inputs.group_column, inputs.time_column, inputs.id, inputs.color
    hints = Hints(inputs.target, aside, inputs.ignore, inputs.features, is_label_name, jobs=jobs)
    file, second = None, given.test if given.validate is None else given.validate
    if any(each is not None for each in (given.data, second, given.groups)):
        from pcabench.schema import in_memory  # This imports pandas.
    if given.data is not None:
        train = in_memory.from_memory("the data", given.data, given.y, inputs, hints)
    elif inputs.data is not None:
        train, file = read_or_sample(inputs.data, inputs, hints, inputs.max_rows, seed, mapper)
    else:
        raise InputError('The experiment names no table. Add a line such as data = "table.csv".')
    if given.groups is not None:
        in_memory.check_row_order(given.data, given.groups, "group")
        train = with_column(train, "group", given.groups)
        inputs = replace(inputs, group=train.names[-1])

    tables, known = [train], tuple(filter(None, train.headings[: train.own_width]))
    hints = replace(hints, known=known, decimal="," if train.decimal == "," else None)
    if second is not None:
        source = "the test data" if given.validate is None else "the validation data"
        rows, targets = second if isinstance(second, tuple) and len(second) == 2 else (second, None)
        tables.append(in_memory.from_memory(source, rows, targets, inputs, hints))
    elif location := inputs.second_file:
        tables.append(read_or_sample(location, inputs, hints, None, seed, mapper)[0])
    settle_sparsity(tables, wants_dense=wants_dense)
    for table in (each for each in tables if each.rows_in_file):
        table.notes.append(sample_note(table, table.rows_in_file or 0, is_training=table is train))

    # After --pivot, its column of names is gone, so a condition on that comes first.
    names = [name.casefold() for name in inputs.pivot[:1]]
    if early := tuple(x for x in inputs.where if condition(x)[0].casefold() in names):
        tables = filter_rows(tables, replace(inputs, where=early, exclude=()))[0]
        inputs = replace(inputs, where=tuple(x for x in inputs.where if x not in early))
    tables, shaping = reshaped(tables, inputs)
    rows_read, sources, filters = sum(table.rows for table in tables), list(tables), None
    if inputs.labels is not None:
        from pcabench.schema.joining import join_labels  # Few runs need it.

        tables, labels = join_labels(inputs.labels, tables, inputs)
        sources.append(labels)
    for at in find_all(tables[0], inputs.categorical, "--categorical"):
        tables[0].categorical.add(at)
        tables[0].value_labels.setdefault(at, {})
    blank_codes(tables[0], missing_words(tables[0], inputs))
    if inputs.where or inputs.exclude:
        tables, inputs, filters = filter_rows(tables, inputs)
    whole, tables[0] = tables[0], sample_of(tables[0], inputs.max_rows, seed)
    if unused := whole.rows - tables[0].rows:
        tables[0].notes = [*whole.notes, sample_note(tables[0], whole.rows, is_training=True)]
    hashes = [Input(each.source, each.sha256) for each in sources]
    sampled = file or (whole if unused else None)
    return Tables(tables, inputs, hashes, rows_read - unused, filters, shaping, sampled)


def _check_arguments(inputs: Inputs, given: Supplied) -> None:
    if given.y is not None and (given.data is None or isinstance(given.y, str) or inputs.target):
        raise InputError(
            "y is for labels that come apart from arrays or a DataFrame. "
            "To name a label column, give target= alone."
        )
    seconds = given.test, given.validate, inputs.test, inputs.validate
    if given.groups is not None and any(each is not None for each in seconds):
        raise InputError("With test= or validate=, group must name a column that both tables have.")
    if [inputs.data, inputs.test, inputs.validate, inputs.labels].count("-") > 1:
        raise InputError("Standard input can be read only once. Give the other tables as files.")
