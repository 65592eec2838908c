"""What a result says of the columns: each one's role and range, and the sample variables."""

import numpy as np

from pcabench.arrays import Cells
from pcabench.messages import Note
from pcabench.schema.dataset import Overview
from pcabench.schema.labels import levels_in, names_in
from pcabench.schema.roles import Roles, count_levels, is_id_name, is_identifier
from pcabench.tables.table import Table

MOST_VARIABLES = 30


def find_variables(table: Table, roles: Roles) -> tuple[dict[str, bool], list[Note]]:
    """The columns that describe the rows, but for the target, and whether each holds words."""
    unused = [at for at in roles.left_out if at != roles.id and not is_id_name(table.headings[at])]
    numbers = {at for at in unused if not table.parsed(at).is_text}
    # Very many numbers that were left out are measurements.
    if len(numbers) > MOST_VARIABLES:
        unused = [at for at in unused if at not in numbers or at in (*table.metadata, roles.color)]
    found = [at for at in unused if (_is_amount if at in numbers else count_levels)(table, at)]
    message = f"Only the first {MOST_VARIABLES} of {len(found):,} sample variables are tested."
    notes = [Note("left-out-columns", message)] if len(found) > MOST_VARIABLES else []
    numbers -= table.categorical
    return {table.names[at]: at not in numbers for at in found[:MOST_VARIABLES]}, notes


def _is_amount(table: Table, column: int) -> bool:
    values = table.values[:, column]
    values = values[np.isfinite(values)]
    return len(values) > 2 and bool(np.ptp(values)) and not is_identifier(table, column)


def variable_cells(table: Table, column: int | None, are_words: bool) -> Cells:
    """Words with "" for a missing one, or numbers with NaN. A test file may lack the column."""
    if column is None:
        return np.full(table.rows, "", object) if are_words else np.full(table.rows, np.nan)
    if are_words:
        return levels_in(table, column)
    return np.where(np.isfinite(table.values[:, column]), table.values[:, column], np.nan)


def overview(table: Table, roles: Roles) -> Overview:
    named = dict.fromkeys(roles.features, "feature")
    for role in ("color", "id", "time", "group", "target"):
        if (at := getattr(roles, role)) is not None and named.get(at) != "feature":
            named[at] = role
    ends, missing = table.extremes(), np.isnan(table.values).sum(axis=0)
    for at in table.text_columns:
        ends[:, at], missing[at] = np.nan, np.sum(names_in(table, at) == "")
    lows, highs = ([x if abs(x) < np.inf else None for x in each] for each in ends.tolist())
    parts = [named.get(at, "left out") for at in range(table.width)]
    return Overview(table.names, parts, lows, highs, missing.tolist())
