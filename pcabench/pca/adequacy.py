"""Whether PCA suits a table: the Kaiser-Meyer-Olkin measure and Bartlett's test."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from pcabench.arrays import Floats, Matrix, extremes, is_sparse, varies
from pcabench.messages import Note
from pcabench.pca.basis import Basis
from pcabench.pca.decomposition import Decomposition, decompose
from pcabench.steps.recipe import NO_STEPS, parse_recipe

_AFFORDABLE_COLUMNS = 2000
_LEVEL, _WEAK_CORRELATION = 0.05, 0.3


@dataclass(frozen=True)
class Bartlett:
    """The test of sphericity: that no two columns are correlated."""

    chisq: float
    df: int
    p: float


@dataclass(frozen=True)
class Adequacy:
    """Both measures, or why they are undefined."""

    kmo: float | None = None
    bartlett: Bartlett | None = None
    undefined: str | None = None
    kmo_by_feature: list[float | None] | None = None
    """None for a feature that is constant, or correlated with no other."""


def judge_adequacy(training: Matrix, bases: Mapping[str, Basis]) -> tuple[Adequacy, list[Note]]:
    """KMO and Bartlett's test of the training rows, or why they are undefined."""
    if is_sparse(training):
        return Adequacy(undefined="they need the whole spectrum"), []
    rows, columns = len(training), int(varies(extremes(training)).sum())
    if columns < 2:
        return Adequacy(undefined="they need 2 columns that vary"), []
    if columns >= rows:
        return Adequacy(undefined="they need more rows than columns"), []
    if columns > _AFFORDABLE_COLUMNS:
        return Adequacy(undefined=f"they are too slow beyond {_AFFORDABLE_COLUMNS:,} columns"), []
    standardised = _standardised(training, bases)
    columns = standardised.varying_columns
    eigenvalues, axes = standardised.eigenvalues, standardised.components[:, standardised.varying]
    if standardised.rank < columns or eigenvalues[-1] <= 1e-13 * eigenvalues[0]:
        return Adequacy(undefined="the matrix is singular: some columns follow from others"), []

    correlations, precision = axes.T * eigenvalues @ axes, axes.T / eigenvalues @ axes
    partials = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    pairs, others = np.triu_indices(columns, 1), ~np.eye(columns, dtype=bool)
    shared, unique = np.zeros((2, training.shape[1]))
    for sums, each in ((shared, correlations), (unique, partials)):
        sums[standardised.varying] = np.square(each).sum(axis=0, where=others)

    chisq = max(0.0, -(rows - 1 - (2 * columns + 5) / 6) * float(np.log(eigenvalues).sum()))
    df = columns * (columns - 1) // 2
    test = Bartlett(chisq, df, float(scipy.special.chdtrc(df, chisq)))
    strongest, notes = float(np.abs(correlations[pairs]).max()), []
    if test.p > _LEVEL or strongest < _WEAK_CORRELATION:
        message = (
            f"The columns are barely correlated (strongest r = {strongest:.2f}), so PCA has "
            "little to compress: each component that you drop loses information."
        )
        if strongest >= _WEAK_CORRELATION:
            message = (
                f"With {rows:,} rows, the correlations between the columns may be chance "
                f"(Bartlett's p = {test.p:.2f}), and so may the components."
            )
        notes.append(Note("weak-correlation", message, "warning"))
    kmo, by_feature = _kmo(shared.sum(), unique.sum()), list(map(_kmo, shared, unique))
    return Adequacy(kmo, test, kmo_by_feature=by_feature), notes


def _kmo(shared: float, unique: float) -> float | None:
    return float(shared / (shared + unique)) if shared > 1e-24 else None


def _standardised(training: Floats, bases: Mapping[str, Basis]) -> Decomposition:
    column = bases.get("column")
    if column and not getattr(column.recipe.recipe.steps[-1], "levels", ()):
        return column.pca
    if NO_STEPS in bases and (derived := bases[NO_STEPS].pca.standardised()):
        return derived
    is_incomplete = bool(np.isnan(training.sum()))
    recipe, scaled = parse_recipe("column", impute=is_incomplete).fit_transform(training)
    return decompose(scaled, recipe.removed_offsets)
