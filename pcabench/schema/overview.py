"""What was read: each column's role, range and gaps; and a matrix that is no table of samples."""

import numpy as np

from pcabench.messages import InputError, listed
from pcabench.schema.dataset import Overview
from pcabench.schema.labels import names_in
from pcabench.schema.roles import Roles
from pcabench.tables.table import Table


def overview(table: Table, roles: Roles) -> Overview:
    named = dict.fromkeys(roles.features, "feature")
    named |= {
        at: role
        for role in ("color", "id", "time", "group", "target")
        if (at := getattr(roles, role)) is not None and at not in named
    }
    ends, gaps = table.extremes(), np.isnan(table.values).sum(axis=0)
    for at in table.text_columns:
        ends[:, at], gaps[at] = np.nan, np.sum(names_in(table, at) == "")
    lows, highs = ([x if abs(x) < np.inf else None for x in each] for each in ends.tolist())
    parts = [named.get(at, "left out") for at in range(table.width)]
    return Overview(table.names, parts, lows, highs, gaps.tolist())


def refuse_square_matrix(table: Table, roles: Roles) -> None:
    """Either half of it may be blank. Distances, with 0 on the diagonal, pass."""
    if not 2 < len(roles.features) == table.rows:
        return
    written = table.values[:, roles.features]
    whole, diagonal = np.fmax(written, written.T), np.diag(written)
    is_symmetric = np.allclose(whole, np.fmin(written, written.T), rtol=1e-3)
    if (
        is_symmetric
        and (whole**2 <= 1.001 * np.outer(diagonal, diagonal)).all()
        and diagonal.min() > 0
        and np.triu(whole, 1).any()
    ):
        kind = "correlation" if np.allclose(diagonal, 1) else "covariance"
        top = listed(f"{each:.5g}" for each in np.linalg.eigvalsh(whole)[:-4:-1])
        raise InputError(
            f"{table.source} is a {kind} matrix, whose largest eigenvalues are {top}. Give the "
            "samples that it came from; if its rows are samples, name its columns in --features."
        )
