"""Which components another sample would give again, by the bootstrap."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pcabench.arrays import Bools, Floats, Ints, dense
from pcabench.explain.loadings import Loadings
from pcabench.pca.fitted import FittedPCA
from pcabench.pca.rotation import rotation_matrix
from pcabench.pca.rules import Undefined, apply_rule
from pcabench.predict.components import ChosenBasis
from pcabench.search.inference import ALPHA, Interval
from pcabench.settings.experiment import Experiment
from pcabench.steps.columns import Standardise

FIRM, _UNLUCKY = 0.9, 0.1
"""A component is firm if all but the unlucky share of the samples have this congruence with it."""
_DRAWS, _FEWEST_DRAWS, _AFFORDABLE = 200, 40, 8e8
_LEAST_UNITS = 10
# Beyond these, a sample of the rows and of the columns stands in, and only the first are judged.
_MOST_ROWS, _MOST_COLUMNS, _MOST_COMPONENTS = 1000, 500, 32
_MOST_COLUMNS_IN_FULL, _SPARE_COMPONENTS = 64, 12
_DRIVING_SHARE = 0.45
_RULES_OF_EIGENVALUES = ("kaiser", "variance", "parallel", "broken-stick", "elbow", "gavish-donoho")


@dataclass(frozen=True)
class Firmness:
    """For each of the first chosen components, rotated if they were, how sure it is."""

    firm: list[bool]
    congruence: list[float]
    """The 10th percentile of Tucker's congruence with its match in a bootstrap sample."""
    driving_rows: list[list[int]]
    shares: list[Interval]
    loadings: list[list[Interval]] | None
    """Features x components. None for a table of very many features."""
    k: dict[str, float] = field(default_factory=dict)
    """How often the criterion chose each k."""
    trading: list[int] = field(default_factory=list)
    """Those, from 1, that trade places with the next one, while the plane of the two is firm."""
    samples: int = _DRAWS

    def is_whole(self, features: int, k: int) -> bool:
        """Whether a stored one fits the result that holds it."""
        sizes = {len(self.firm), len(self.congruence), len(self.driving_rows), len(self.shares)}
        return sizes == {len(self.firm[:k])} and len(self.loadings or range(features)) == features


class _Draw(NamedTuple):
    """The components of one weighting of the rows."""

    eigenvalues: Floats
    """Of all that were computed, as shares of the variance."""
    shares: Floats
    loadings: Floats
    """Columns x components, as correlations."""
    vectors: Floats
    """The same in the columns' scaled units, in which components are compared."""


class _Resampler:
    """Moves the moments of all rows by what a resample does to those of some."""

    def __init__(self, chosen: ChosenBasis, rows: Ints, count: int, rotation: str | None) -> None:
        basis, pca = chosen.pca, chosen.pca.pca
        varying = np.flatnonzero(pca.varying)
        self.columns = varying[:: -(-len(varying) // _MOST_COLUMNS)]
        self._count, self._rotation, self._total = count, rotation, pca.total_variance
        self._shrink = np.sqrt(len(rows) / chosen.dataset.train_rows)
        scaled = basis.recipe.transform(chosen.dataset.training[rows])
        self._cells = dense(scaled[:, self.columns]) - pca.mean[self.columns]
        self._is_narrow = len(varying) <= _MOST_COLUMNS_IN_FULL and pca.remainder is None
        width = pca.rank if self._is_narrow else min(pca.rank, count + _SPARE_COMPONENTS)
        vectors, values = pca.components[:, self.columns], pca.eigenvalues
        # A narrow table is decomposed anew, and a wide one within its first components.
        self._points = self._cells if self._is_narrow else pca.project(scaled, width)
        self._across = vectors[:width].T * values[:width]
        self._across = self._across @ vectors if self._is_narrow else self._across
        self._within = self._across if self._is_narrow else np.diag(values[:width])
        self._variances = pca.column_variances[self.columns]
        self.spreads = np.sqrt(self._variances)
        last = basis.recipe.recipe.steps[-1] if basis.recipe.recipe.steps else None
        is_level = np.isin(self.columns, getattr(last, "levels", ()))
        self._is_standardised = ~is_level & (isinstance(last, Standardise) and self._is_narrow)
        self.cost = len(rows) * (self._points.shape[1] ** 2 + self._cells.shape[1] * count)
        self.cost += 20 * self._points.shape[1] ** 3

    def draw(self, counts: Floats) -> _Draw:
        """The components when each row counts so many times."""
        change = self._shrink * (counts / counts.sum() - 1 / len(counts))
        points, cells, shift = self._points, self._cells, change @ self._cells
        weighted, moved = points * change[:, None], change @ points
        within = self._within + points.T @ weighted - np.outer(moved, moved)
        variances = (self._variances + change @ np.square(cells) - shift**2).clip(1e-300)
        factors = np.where(self._is_standardised, np.sqrt(self._variances / variances), 1)
        values, axes = np.linalg.eigh(
            within * np.outer(factors, factors) if self._is_narrow else within
        )
        values, axes = values[::-1].clip(1e-300), axes[:, ::-1][:, : self._count]
        variances, deviations = variances * factors**2, np.sqrt(values[: self._count])
        vectors = axes * deviations
        if not self._is_narrow:
            moves = cells.T @ (weighted @ axes) - np.outer(shift, moved @ axes)
            vectors = (self._across @ axes + moves) / deviations
        total = self._total * variances.sum() / self._variances.sum()
        loadings, shares = vectors / np.sqrt(variances)[:, None], values[: self._count] / total
        if self._rotation:
            matrix, _ = rotation_matrix(loadings := loadings.clip(-1, 1), self._rotation, 1e-3)
            shares = shares @ np.square(np.linalg.inv(matrix).T)
            loadings, vectors = loadings @ matrix, vectors @ matrix
        return _Draw(values / total, shares, loadings, vectors / np.linalg.norm(vectors, axis=0))


@np.errstate(all="ignore")
def find_firmness(
    chosen: ChosenBasis,
    pca: FittedPCA,
    found: Loadings,
    points: Floats,
    groups: Ints | None,
    settings: Experiment,
) -> Firmness | None:
    """None where the units are too few, or the components are a model's own."""
    cut, random = chosen.dataset.train_rows, np.random.default_rng(settings.seed)
    units = np.unique(np.arange(cut) if groups is None else groups[:cut], return_inverse=True)[1]
    is_too_many = found.rotation and chosen.k > _MOST_COMPONENTS
    if units.max() + 1 < _LEAST_UNITS or chosen.whole is not chosen.pca or is_too_many:
        return None
    # Whole units, where there are enough of them.
    order = np.lexsort((random.random(cut), random.permutation(units.max() + 1)[units]))
    rows = np.sort((order if units.max() > 200 else random.permutation(cut))[:_MOST_ROWS])
    units, count = np.unique(units[rows], return_inverse=True)[1], min(chosen.k, _MOST_COMPONENTS)
    # One more shows what the last trades places with.
    drawn = count if found.rotation else min(count + 1, pca.rank)
    resampler = _Resampler(chosen, rows, drawn, found.rotation)
    samples, size = (
        int(np.clip(_AFFORDABLE // resampler.cost, _FEWEST_DRAWS, _DRAWS)),
        units.max() + 1,
    )
    weights = random.multinomial(size, np.full(size, 1 / size), samples)[:, units].astype(float)
    ours = resampler.draw(np.ones(len(rows)))
    draws = _Draw(
        *(np.nan_to_num(each) for each in zip(*map(resampler.draw, weights), strict=True))
    )
    reference = found.final[chosen.pca.recipe.columns[resampler.columns], :count]
    vectors = np.c_[reference * resampler.spreads[:, None], ours.vectors[:, count:]]
    congruences = (vectors / np.linalg.norm(vectors, axis=0)).T @ draws.vectors
    matches = _matches(np.abs(congruences[:, :count, :count]))
    signed = np.take_along_axis(congruences[:, :count], matches[..., None], axis=2)[..., 0]
    least = np.quantile(np.abs(signed), _UNLUCKY, axis=0).clip(max=1)
    shares = np.take_along_axis(draws.shares, matches, axis=1)
    loadings = np.take_along_axis(draws.loadings, matches[:, None], 2) * np.sign(signed)[:, None]
    intervals = None
    if (
        len(resampler.columns) == chosen.pca.pca.varying_columns
        and len(found.final) <= _MOST_COLUMNS
    ):
        ends = np.zeros((len(found.final), count, 2))
        ends[chosen.pca.recipe.columns[resampler.columns]] = _intervals(reference, loadings)
        intervals = [
            [(a, b) for a, b in row]
            for row in (ends if found.is_oblique else ends.clip(-1, 1)).round(4).tolist()
        ]
    own_shares = np.array((found.shares or pca.shares)[:count])
    return Firmness(
        firm=(least >= FIRM).tolist(),
        congruence=least.tolist(),
        driving_rows=_driving_rows(chosen, points[:cut, :count], rows, weights, np.abs(signed)),
        shares=[(low, high) for low, high in _intervals(own_shares, shares).clip(0, 1).tolist()],
        loadings=intervals,
        k=_chosen_ks(chosen, pca, draws.eigenvalues, settings),
        trading=[] if found.rotation else _trading(congruences, least >= FIRM),
        samples=samples,
    )


def _matches(congruences: Floats) -> Ints:
    """Draws x our components: each one's match. The closest pairs go first, one to one."""
    left, every = congruences.copy(), np.arange(len(congruences))
    matches = np.empty(left.shape[:2], np.int64)
    for _ in range(count := left.shape[1]):
        ours, theirs = np.divmod(left.reshape(len(left), -1).argmax(axis=1), count)
        matches[every, ours], left[every, ours], left[every, :, theirs] = theirs, -1, -1
    return matches


def _intervals(estimate: Floats, draws: Floats) -> Floats:
    """The percentile interval and its mirror image, as a resample repeats the sample's bias."""
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    reach = np.maximum(estimate - low, high - estimate)
    return np.stack([estimate - reach, estimate + reach], axis=-1)


def _trading(congruences: Floats, firm: Bools) -> list[int]:
    found: list[int] = []
    for at in range(congruences.shape[2] - 1):
        plane = np.linalg.norm(congruences[:, at : at + 2, at : at + 2], axis=2).min(axis=1)
        is_loose = not firm[at : at + 2].any() and at not in found
        found += [at + 1] if is_loose and np.quantile(plane, _UNLUCKY) >= FIRM else []
    return found


def _driving_rows(
    chosen: ChosenBasis, points: Floats, rows: Ints, weights: Floats, congruences: Floats
) -> list[list[int]]:
    """The row that holds about half of a component, or much of it and takes it along if it goes."""
    parts, found = np.square(points) / np.square(points).sum(axis=0), []
    for row, share, own in zip(parts.argmax(axis=0), parts.max(axis=0), congruences.T, strict=True):
        is_absent = (weights[:, rows == row] == 0).any(axis=1)
        takes_it = share > _DRIVING_SHARE / 2 and 0 < is_absent.mean() < 1
        takes_it = takes_it and np.median(own[is_absent]) < 0.5 < FIRM < np.median(own[~is_absent])
        # Among few rows, one always holds much.
        drives = takes_it or share > max(_DRIVING_SHARE, 10 / (len(points) + 2))
        found.append([int(chosen.dataset.row_numbers[row])] if drives else [])
    return found


def _chosen_ks(
    chosen: ChosenBasis, found: FittedPCA, eigenvalues: Floats, settings: Experiment
) -> dict[str, float]:
    """How often the rule takes each k. A resample spreads the eigenvalues, which is taken off."""
    pca, ks, rule = chosen.pca.pca, Counter[int](), settings.criterion or ""
    null = None if found.parallel_line is None else np.array(found.parallel_line)
    moves = (eigenvalues - eigenvalues.mean(axis=0))[:, : pca.rank] * pca.total_variance
    for move in moves if rule in _RULES_OF_EIGENVALUES else ():
        values = np.sort((pca.eigenvalues + np.pad(move, (0, pca.rank - len(move)))).clip(0))[::-1]
        with suppress(Undefined):
            moved = replace(pca, eigenvalues=values)
            ks[apply_rule(rule, moved, settings.threshold or 0, null, asked_for=True)] += 1
    return {str(k): ks[k] / ks.total() for k in sorted(ks)}
