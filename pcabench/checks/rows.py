"""The usable rows of a table, which is refused if it is sideways, long or no table of samples."""

from dataclasses import replace

import numpy as np

from pcabench.checks import misreads
from pcabench.checks.copies import groups_of_copies
from pcabench.checks.signs import sketched
from pcabench.messages import InputError, Note
from pcabench.schema.building import Prepared, prepare
from pcabench.schema.loading import Tables
from pcabench.schema.roles import Roles, assign_roles
from pcabench.settings.data import COPIES


# Guesses look at cells such as 1e308 and inf before those are refused by name.
@np.errstate(all="ignore")
def checked_rows(tables: Tables, *, is_schema_1: bool = False) -> tuple[Prepared, Roles]:
    """The usable rows, with warnings of a column that is not what it seems."""
    train, settings = tables.parts[0], tables.options
    try:
        if train.rows < 2:
            raise InputError(f"{train.source} has only 1 row of numbers. PCA needs one per sample.")
        roles = assign_roles(train, settings, is_schema_1=is_schema_1)
        if not (settings.features or train.matrix_columns):
            misreads.refuse_square_matrix(train, roles)
        data = prepare(tables, roles)
    except InputError as error:
        # Such a table fails in many ways, and its layout is the likeliest cause of each.
        rows = f"--where and --exclude leave {train.rows:,} rows." if tables.filters else ""
        cause = misreads.wrong_layout(train, None)[0] or rows
        raise InputError(f"{error} {cause}".strip()) from None
    # A column of small counts can pass for classes, so a target guessed from one proves nothing.
    is_sure = settings.target or train.declared or not settings.classify
    has_target = roles.target is not None and (is_sure or train.parsed(roles.target).is_text)
    layout, is_certain = misreads.wrong_layout(train, roles.target if has_target else None)
    if is_certain and not settings.as_is:
        raise InputError(f"{layout} If each row is a sample, give --as-is.")
    notes = [Note("layout", layout, "warning")] if layout else []
    notes += data.notes
    if not train.sparse:
        notes += misreads.doubtful_columns(train, roles, settings)
    data = replace(data, notes=notes)
    if settings.group == COPIES:
        data = data.with_groups(groups_of_copies(sketched(data.dataset)))
    return data, roles
