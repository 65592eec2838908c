"""Sample variables: the columns that describe the rows, and are no features."""

import numpy as np

from pcabench.arrays import Cells
from pcabench.schema.labels import levels_in
from pcabench.schema.roles import Roles, count_levels, is_id_name, is_identifier
from pcabench.tables.table import Table

MOST_VARIABLES = 30


def variable_columns(table: Table, roles: Roles) -> list[int]:
    """All but the target. Very many numbers that were left out are measurements."""
    unused = [at for at in roles.left_out if at != roles.id and not is_id_name(table.headings[at])]
    numbers = {at for at in unused if not table.parsed(at).is_text}
    if len(numbers) > MOST_VARIABLES:
        unused = [at for at in unused if at not in numbers or at in (*table.metadata, roles.color)]
    return [at for at in unused if (_is_amount if at in numbers else count_levels)(table, at)]


def _is_amount(table: Table, column: int) -> bool:
    values = table.values[:, column]
    values = values[np.isfinite(values)]
    return len(values) > 2 and bool(np.ptp(values)) and not is_identifier(table, column)


def variable_cells(table: Table, column: int | None, *, are_words: bool) -> Cells:
    """Words with "" for a gap, or numbers with NaN. A test file may lack the column."""
    if column is None:
        return np.full(table.rows, "", object) if are_words else np.full(table.rows, np.nan)
    if are_words:
        return levels_in(table, column)
    return np.where(np.isfinite(table.values[:, column]), table.values[:, column], np.nan)
