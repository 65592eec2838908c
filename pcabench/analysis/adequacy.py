"""Whether PCA suits a table: the Kaiser-Meyer-Olkin measure and Bartlett's test."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from pcabench.analysis.rules import Undefined
from pcabench.analysis.scaling import varies
from pcabench.arrays import Floats

_AFFORDABLE_COLUMNS = 2000


@dataclass(frozen=True)
class Sphericity:
    kmo: float | None
    chisq: float
    df: int
    p: float
    strongest_correlation: float


def assess(table: Floats) -> Sphericity:
    varying = varies(table)
    rows, columns = len(table), int(varying.sum())
    if columns < 2:
        raise Undefined("they need 2 columns that vary")
    if columns >= rows:
        raise Undefined("they need more rows than columns")
    if columns > _AFFORDABLE_COLUMNS:
        raise Undefined(f"they are too slow beyond {_AFFORDABLE_COLUMNS:,} columns")
    correlations = np.asarray(
        np.corrcoef(table if varying.all() else table[:, varying], rowvar=False)
    )
    eigenvalues = np.linalg.eigvalsh(correlations)
    if eigenvalues[0] <= 1e-13 * eigenvalues[-1]:
        raise Undefined("the matrix is singular: some columns follow from others")

    precision = np.linalg.inv(correlations)
    partials = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    pairs = np.triu_indices(columns, 1)
    shared, unique = (float(np.square(each[pairs]).sum()) for each in (correlations, partials))

    chisq = max(0.0, -(rows - 1 - (2 * columns + 5) / 6) * float(np.log(eigenvalues).sum()))
    df = columns * (columns - 1) // 2
    return Sphericity(
        kmo=shared / (shared + unique) if shared > 1e-24 else None,
        chisq=chisq,
        df=df,
        p=float(stats.chi2.sf(chisq, df)),
        strongest_correlation=float(np.abs(correlations[pairs]).max()),
    )
