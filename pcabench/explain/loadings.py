"""What the chosen components mean: their correlations with the features, and their rotation."""

from dataclasses import dataclass, replace

import numpy as np

from pcabench.arrays import Floats, Ints, row_blocks
from pcabench.explain.outliers import RowDiagnostics
from pcabench.messages import Note
from pcabench.pca.rotation import rotation_matrix, score_matrix
from pcabench.predict.components import ChosenBasis
from pcabench.threads import Pool

_ROWS_PER_BLOCK, _LEAST_VARIANCE = 4096, 1e-7
SMALL_LOADING = 0.3
MOST_COMPONENTS = 12
"""That the verdict, the tables and the figures describe."""
# Six decimals take under half the room in result.json.
_MOST_AT_FULL_PRECISION, _DECIMALS = 100_000, 6


@dataclass(frozen=True)
class Loadings:
    """The chosen components against the features, after the recipe."""

    correlations: Floats
    """Features x k, before any rotation. 0 for a feature that is constant or was dropped."""
    communalities: list[float | None]
    """None for such a feature."""
    rotation: str | None = None
    """Its name. Without one, all that follows is None too."""
    rotated: Floats | None = None
    """`correlations` times `rotation_matrix`. If oblique, these are slopes, not correlations."""
    component_correlations: Floats | None = None
    rotation_matrix: Floats | None = None
    score_matrix: Floats | None = None
    """Unrotated coordinates times this are the rotated ones."""
    shares: list[float] | None = None
    """Of the scaled columns' variance, for each rotated component alone."""
    alpha: list[float | None] | None = None
    """Cronbach's, of each component's `items`. Also without a rotation, for a questionnaire."""

    @property
    def is_oblique(self) -> bool:
        return self.rotation not in (None, "varimax")

    @property
    def items(self) -> list[Ints]:
        """For each component, the features that load clearly on it, and on no other more."""
        sizes = np.abs(self.final)
        owners = np.where(sizes.max(axis=1) >= SMALL_LOADING, sizes.argmax(axis=1), -1)
        return [np.flatnonzero(owners == at) for at in range(sizes.shape[1])]

    def with_alpha(self, training: Floats) -> "Loadings":
        """A copy with alpha. An item that loads negatively is reversed."""
        alphas: list[float | None] = []
        for at, items in enumerate(self.items):
            cells = training[:, items] * np.sign(self.final[items, at])
            known = (~np.isnan(cells)).astype(float)
            centred = np.nan_to_num(cells - np.nansum(cells, axis=0) / known.sum(axis=0).clip(1))
            covariance, count = centred.T @ centred / (known.T @ known - 1).clip(1), len(items)
            is_scale = count > 1 and covariance.sum() > 0
            alphas.append(
                count / (count - 1) * float(1 - covariance.trace() / covariance.sum())
                if is_scale
                else None
            )
        return replace(self, alpha=alphas)

    @property
    def final(self) -> Floats:
        return self.correlations if self.rotated is None else self.rotated

    def rotated_rows(self, rows: RowDiagnostics) -> RowDiagnostics:
        if self.score_matrix is None:
            return rows
        return replace(rows, coordinates=rows.coordinates @ self.score_matrix)

    def is_whole(self, features: int, k: int, is_cut: bool) -> bool:
        """Whether the shapes of stored loadings fit the result that holds them."""
        kept = (features, min(self.correlations.shape[1], k) if is_cut else k)
        squares = self.component_correlations, self.rotation_matrix, self.score_matrix
        shapes = [np.shape(each) for each in (self.rotated, self.shares, *squares)]  # type: ignore[arg-type]
        wanted = [kept, (k,), *[(k, k)] * 3] if self.rotation else [()] * 5
        return (
            shapes == wanted
            and self.correlations.shape == kept
            and len(self.communalities) == features
            and any(self.communalities)
            and len(self.alpha or range(k)) == k
        )


def find_loadings(
    chosen: ChosenBasis, rows: RowDiagnostics, rotation: str | None, pool: Pool
) -> tuple[Loadings, list[Note]]:
    """The loadings of the chosen components, rotated if asked. `rows` are not rotated yet."""
    correlations, used = _correlations(chosen, rows.coordinates[:, : chosen.k], pool)
    squares = np.vecdot(correlations, correlations).clip(max=1).tolist()
    communalities = [each if is_used else None for each, is_used in zip(squares, used, strict=True)]
    plain, pca = Loadings(_stored(correlations), communalities), chosen.whole.first(chosen.k).pca
    if rotation is None:
        return plain, []
    if chosen.k == 1:
        fix = " To rotate, give --components 2 or more." if chosen.pca.pca.rank > 1 else ""
        message = f"--rotate had no effect: the choice is 1 component, and a rotation needs 2.{fix}"
        return plain, [Note("option-unused", message, "warning")]

    matrix, settled = rotation_matrix(correlations, rotation)
    scoring = score_matrix(matrix, pca.eigenvalues, pca.loadings)
    between = np.linalg.inv(matrix.T @ matrix) if rotation != "varimax" else np.eye(chosen.k)
    rotated = replace(
        plain,
        rotation=rotation,
        rotated=_stored(correlations @ matrix),
        component_correlations=between.astype(float),
        rotation_matrix=matrix,
        score_matrix=scoring,
        shares=(pca.eigenvalues @ np.square(scoring) / chosen.total_variance).tolist(),
    )
    message = (
        "The rotation did not settle: others are about as simple, so do not read much into "
        "these components. Try fewer --components."
    )
    return rotated, [] if settled else [Note("not-converged", message, "warning")]


def _correlations(
    chosen: ChosenBasis, coordinates: Floats, pool: Pool
) -> tuple[Floats, list[bool]]:
    recipe, pca = chosen.whole.recipe, chosen.whole.pca.first(chosen.k)
    products = np.sqrt(pca.eigenvalues)[:, None] * pca.components
    squares = chosen.pca.pca.column_variances
    is_tiny = squares[pca.varying].min() < _LEAST_VARIANCE * squares.max()
    if pca.variances is None and (is_tiny or pca.patterns is not None):
        products, squares = _sums_over_rows(chosen, coordinates[: chosen.dataset.train_rows], pool)
    used = pca.varying & (squares > 0)
    found = np.divide(products, np.sqrt(squares.clip(0)), out=np.zeros_like(products), where=used)
    return recipe.widened(found.clip(-1, 1)).T, (recipe.widened(used[None])[0] > 0).tolist()


def _sums_over_rows(chosen: ChosenBasis, coordinates: Floats, pool: Pool) -> tuple[Floats, Floats]:
    """From the rows, since the eigenvectors lose a column that is tiny beside the others."""
    recipe, mean = chosen.whole.recipe, chosen.whole.pca.mean
    unit = coordinates / np.linalg.norm(coordinates, axis=0)

    def sums(place: tuple[slice, Floats]) -> Floats:
        centred = recipe.transform(place[1], checked=False) - mean
        return np.vstack([unit[place[0]].T @ centred, np.einsum("ij,ij->j", centred, centred)])

    total = np.asarray(sum(pool.map(sums, row_blocks(chosen.dataset.training, _ROWS_PER_BLOCK))))
    return total[:-1], total[-1]


def _stored(matrix: Floats) -> Floats:
    return matrix.round(_DECIMALS) if matrix.size > _MOST_AT_FULL_PRECISION else matrix
