"""Places every row among the chosen components, and finds those that do not belong."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from pcabench.arrays import Bools, Cells, Floats, Ints, dense, row_blocks
from pcabench.messages import Note, counted, listed, printable, quoted
from pcabench.pca.basis import Basis, refusals_explained
from pcabench.predict.components import ChosenBasis
from pcabench.schema.dataset import Annotations, Dataset
from pcabench.search.resampling import Resampling
from pcabench.search.selection import Selection
from pcabench.settings.study import DEFAULT_FOLDS
from pcabench.threads import Pool

_ROWS_PER_BLOCK, _CELLS_PER_BLOCK = 4096, 2**20
_LEAST_ROWS = 10
# With this many rows, and this many for each column, a training row lies as a new one would.
_PLENTY_OF_ROWS, _PLENTY_PER_COLUMN = 1000, 10
# More refits would be most of the work on a sparse table, which has rows to spare.
_SPARSE_FOLDS = 2
_WORST, _RANKED, _NAMED = 10, 8, 3
_PLOTTED_COMPONENTS = 32
# Each limit flags half of a percent of clean new rows.
_TAIL = 0.005
# A row that passes a limit this many times over is worth a look, however few there are.
_FAR_BEYOND = 10
_WILD_DEVIATIONS, _MOST_WILD_SHARE = 6, 0.02


@dataclass(frozen=True)
class Contributions:
    """For some rows, the features that add most to each one's Q, or else its T2. Largest first."""

    of_q: list[bool]
    columns: list[list[int]]
    parts: Cells
    differences: Cells
    """From the column's mean, after the recipe."""

    def named(self) -> Ints:
        """The first few columns of each row, with -1 for one that adds too little to be named."""
        columns = np.reshape(self.columns, self.parts.shape).astype(int)
        return np.where(self.parts < self.parts[:, :1] / 3, -1, columns)[:, :_NAMED]


OddColumns = Callable[[Ints], Contributions]


@dataclass(frozen=True)
class RowDiagnostics:
    """Each row's coordinates, not whitened, its distances, and what else is known of it."""

    complete: bool
    """False where only a sample is stored, for the plots."""
    rows: list[int]
    in_test_file: list[bool]
    labels: list[int] | None
    coordinates: Floats
    values: list[float | None] | None = None
    """A numeric target."""
    ids: list[str] | None = None
    groups: list[str] | None = None
    colors: list[str] | None = None
    t2: list[float] | None = None
    q: list[float] | None = None
    outlier: list[bool] | None = None
    variables: dict[str, list[str | float | None]] = field(default_factory=dict)
    """The sample variables, but for the target."""

    def among(self, kept: Sequence[int]) -> "RowDiagnostics":
        """Only the rows at these positions, and as many components as a plot offers."""
        coordinates = self.coordinates[list(kept), :_PLOTTED_COMPONENTS]
        lists: dict[str, Any] = {
            each.name: [values[at] for at in kept]
            for each in fields(self)
            if isinstance(values := getattr(self, each.name), list)
        }
        variables = {name: [own[at] for at in kept] for name, own in self.variables.items()}
        return replace(self, complete=False, coordinates=coordinates, variables=variables, **lists)


@dataclass(frozen=True)
class Outlier:
    """A training row beyond a limit."""

    row: int
    name: str | None
    t2: float
    q: float
    columns: list[str]
    """Those that add most to the distance that passes its limit furthest."""


@dataclass(frozen=True)
class Outliers:
    """The limits of T2 and Q, and the numbers of the rows that pass one."""

    t2_limit: float
    q_limit: float
    rows: list[int]
    test_rows: list[int]
    worst: list[Outlier]

    def worst_first(self, rows: RowDiagnostics) -> list[int]:
        """The places of the flagged ones among `rows`, by how far they pass a limit."""
        t2, q = rows.t2 or [], rows.q or []
        flagged = np.flatnonzero(rows.outlier or []).tolist() if t2 and q else []
        t2_limit, q_limit = self.t2_limit or np.inf, self.q_limit or np.inf
        return sorted(flagged, key=lambda at: -max(t2[at] / t2_limit, q[at] / q_limit))


def diagnose_rows(
    chosen: ChosenBasis, annotations: Annotations, resampling: Resampling, seed: int, pool: Pool
) -> tuple[RowDiagnostics, Outliers | None, OddColumns]:
    """Every row's place, the outliers, and a function for the columns in which a row is odd."""
    dataset, basis, k = chosen.dataset, chosen.whole, chosen.k
    features, (cut, columns), whole = dataset.features, dataset.training.shape, basis.first(k)

    def place(block: Floats) -> tuple[Floats, Floats, Floats]:
        coordinates, t2, q = whole.place(block)
        # Two components at the least, for the scatter plot.
        return basis.project(block, 2) if k == 1 else coordinates, t2, q

    blocks = pool.map(place, (block for _, block in row_blocks(features, _ROWS_PER_BLOCK)))
    coordinates, t2, q = map(np.concatenate, zip(*blocks, strict=True))
    # Sparse rows lie much farther along components that they helped to make than along others.
    least_t2 = limit(t2[:cut]) if dataset.is_sparse and cut >= _LEAST_ROWS else 0.0
    # A row's own pull on the components hides it, so each is measured from the others.
    has_pull = _LEAST_ROWS <= cut < max(_PLENTY_OF_ROWS, _PLENTY_PER_COLUMN * columns)
    folds, recipe = _SPARSE_FOLDS if dataset.is_sparse else DEFAULT_FOLDS, basis.recipe.recipe
    splits = resampling.unit_splits(cut, seed, folds) if has_pull else []
    measured_by = np.full(len(t2), len(splits))

    def measure(at: int) -> Basis:
        train, test = splits[at]
        refit, measured_by[test] = chosen.fit(train).first(k), at
        with refusals_explained(recipe, dataset, test):
            _, t2[test], q[test] = refit.place(features[test])
        return refit

    refits = list(pool.map(measure, range(len(splits))))
    # With every component kept, Q is rounding error.
    least_q = 1e-16 * chosen.total_variance
    t2, q = t2.clip(max=1e300), np.where(q > least_q, q.clip(max=1e300), 0.0)
    rows = _described_rows(dataset, annotations, coordinates, t2, q)
    explain = partial(_odd_columns, features, [*refits, whole], measured_by)
    if cut < _LEAST_ROWS:
        return rows, None, partial(explain, np.zeros(len(t2), bool))

    limits = max(limit(t2[:cut]), least_t2), max(limit(q[:cut]), 1e4 * least_q)
    excess = np.array([t2 / max(limits[0], 1e-9), q / limits[1]])
    flagged, numbers, worst = excess.max(axis=0) > 1, dataset.row_numbers, []
    ranked = np.argsort(-excess[:, :cut].max(axis=0), kind="stable")[:_WORST]
    odd_columns, ranked = partial(explain, excess[1] > excess[0]), ranked[flagged[ranked]]
    for row, behind in zip(ranked.tolist(), odd_columns(ranked).named(), strict=True):
        name = annotations.ids[row] if annotations.ids else ""
        names = [dataset.feature_names[at] for at in behind if at >= 0]
        worst.append(Outlier(int(numbers[row]), name or None, float(t2[row]), float(q[row]), names))
    in_training, in_test = numbers[:cut][flagged[:cut]], numbers[cut:][flagged[cut:]]
    outliers = Outliers(*limits, in_training.tolist(), in_test.tolist(), worst)
    return replace(rows, outlier=flagged.tolist()), outliers, odd_columns


@np.errstate(all="ignore")
def rounded(values: Any, digits: int = 4) -> Floats:
    """The values to so many significant digits, which keeps JSON short. NaN if not finite."""
    shift = digits - 1 - np.floor(np.log10(np.abs(values)))
    # Only a positive power of ten is exact.
    up, down = 10 ** shift.clip(0, 300), 10 ** (-shift).clip(0)
    return np.asarray(np.rint(values * up / down) * down / up)


def _odd_columns(
    features: Floats, bases: list[Basis], measured_by: Ints, by_q: Bools, rows: Ints
) -> Contributions:
    """What adds most to each row's distance, under the basis that measured it."""
    shape = len(rows), min(_RANKED, *(len(basis.pca.mean) for basis in bases))
    columns, largest, differences = np.zeros(shape, int), np.zeros(shape), np.zeros(shape)
    for at, basis in enumerate(bases):
        own = np.flatnonzero(measured_by[rows] == at)
        for _, some in row_blocks(own, _CELLS_PER_BLOCK // features.shape[1]):
            of_t2, of_q = basis.contributions(block := features[rows[some]])
            centred = dense(basis.recipe.transform(block)) - basis.pca.mean
            parts, every = np.where(by_q[rows[some], None], of_q, of_t2), np.arange(len(some))
            for place in range(shape[1]):
                top = parts.argmax(axis=1)
                columns[some, place] = basis.recipe.columns[top]
                largest[some, place] = parts[every, top]
                differences[some, place] = centred[every, top]
                parts[every, top] = -np.inf
    return Contributions(by_q[rows].tolist(), columns.tolist(), *rounded([largest, differences]))


def limit(held_out: Floats) -> float:
    """The value of T2 or Q that few clean new rows pass, from those of held-out rows."""
    # The cube root of a scaled chi-square is nearly normal (Wilson and Hilferty 1931).
    roots = np.sort(np.cbrt(held_out))
    middle = np.median(roots)
    # Only the upper half counts, since skewed data widens it.
    spread = (np.quantile(roots, 0.85) - middle) / scipy.special.ndtri(0.85)
    # Wild rows must not widen the limit. Very many of them are no accident, but the data's tail.
    wild = np.sum(roots > middle + _WILD_DEVIATIONS * spread)
    most_wild = min(max(3, int(_MOST_WILD_SHARE * len(roots))), len(roots) // 5)
    roots = roots[: len(roots) - min(wild, most_wild)]
    count, above = len(roots), roots[roots >= middle] - middle
    deviation = max(roots.std(ddof=1), np.sqrt(np.mean(above**2)))
    reach = scipy.special.stdtrit(count - 1, 1 - _TAIL) * deviation * np.sqrt(1 + 1 / count)
    observed = np.quantile(roots, 1 - max(_TAIL, 2 / count))
    return float(max(roots.mean() + reach, observed) ** 3)


def _described_rows(
    dataset: Dataset, annotations: Annotations, coordinates: Floats, t2: Floats, q: Floats
) -> RowDiagnostics:
    return RowDiagnostics(
        complete=True,
        rows=dataset.row_numbers.tolist(),
        in_test_file=[False] * dataset.train_rows + [True] * dataset.test_rows,
        labels=None if dataset.labels is None else dataset.labels.tolist(),
        coordinates=coordinates,
        values=None if dataset.values is None else _with_nulls(dataset.values),
        t2=t2.tolist(),
        q=q.tolist(),
        variables={name: _with_nulls(cells) for name, cells in annotations.variables.items()},
        **{name: cells.tolist() for name, cells in annotations.labels.items()},
    )


def _with_nulls(cells: Cells) -> list[Any]:
    plain = cells.astype(object)
    plain[cells == "" if cells.dtype == object else np.isnan(cells)] = None
    return list(plain)


def _far_targets(selection: Selection | None) -> dict[int, str]:
    """By row number, worst first: the targets that lie far from their held-out predictions."""
    if selection is None or selection.metric.task != "regress":
        return {}
    held_out = selection.cv.held_out
    numbers, first, inverse = np.unique(held_out.rows, return_index=True, return_inverse=True)
    predicted = np.bincount(inverse, selection.chosen.predictions) / np.bincount(inverse)
    measured, rows = held_out.truth[first], len(numbers)
    misses = np.abs(measured - predicted - np.median(measured - predicted))
    # A tenth of the rows may be wrong. With normal errors, under 1% of tables have a row this far.
    spread = np.quantile(misses, 0.9, method="lower") / scipy.special.ndtri(0.95)
    reach = scipy.special.stdtrit(rows / 2, 1 - _TAIL / rows) * max(spread, 1e-6 * measured.std())
    far = np.argsort(-misses)[: np.sum(misses > reach) if rows >= _LEAST_ROWS else 0]
    return {int(numbers[at]): f"({measured[at]:g} against {predicted[at]:.4g})" for at in far}


def exclude_names(rows: RowDiagnostics, places: Iterable[int]) -> list[str | None]:
    """What --exclude calls these rows: a plain name of their own, or a training row's number."""
    ids = rows.ids or []
    counts, mark = Counter(ids), "#" if any(name[:1].isdigit() for name in ids) else ""

    def name(row: int) -> str | None:
        if ids and counts[ids[row]] == 1 and re.fullmatch(r"\w[\w.-]{0,29}", ids[row]):
            return ids[row]
        return None if rows.in_test_file[row] else f"{mark}{rows.rows[row]}"

    return list(map(name, places))


def list_items(typed: Sequence[str]) -> list[str]:
    """The items, quoted as they must be in a list on the command line."""
    return ['"' + x.replace('"', '""') + '"' if re.search('[,"]', x) else x for x in typed]


def outlier_notes(
    outliers: Outliers | None,
    rows: RowDiagnostics,
    selection: Selection | None,
    out: Sequence[str],
    *,
    is_calibration: bool,
) -> Iterator[Note]:
    """A note on outliers and far targets. Its --exclude repeats the rows already `out`."""

    def described(each: Outlier) -> str:
        name = "" if each.name in (None, str(each.row)) else f", named {quoted(each.name)},"
        return f"row {each.row:,}{name} is odd in column {quoted(each.columns[0])}"

    if outliers is None:
        yield Note("outliers", f"Outliers were not checked: that takes {_LEAST_ROWS} rows.")
        return
    far, parts, named, routine = _far_targets(selection), [], [], True
    total, has_test_file = rows.in_test_file.count(False), any(rows.in_test_file)
    if count := len(outliers.rows):
        worst = outliers.worst[0]
        excess = max(worst.t2 / (outliers.t2_limit or np.inf), worst.q / outliers.q_limit)
        chance = float(scipy.special.bdtrc(count - 1, total, 2 * _TAIL))
        parts.append(
            f"{counted(count, 'outlier')} in {total:,} rows, kept (about 1% is usual). Worst: "
            f"{'; '.join(map(described, outliers.worst[:_NAMED]))}."
        )
        routine = (count <= 4 * _TAIL * total or chance >= 1e-3) and excess < _FAR_BEYOND
        # Whoever calibrates must answer for each odd spectrum.
        routine &= not is_calibration
        named = [] if far and routine else [each.row for each in outliers.worst[:_NAMED]]
    if far:
        where = "the test file's row" if has_test_file else "row"
        which = listed((f"{number:,} {far[number]}" for number in far), most=_NAMED + 1)
        parts.append(f"The target is far from its held-out prediction in {where} {which}.")
        named += [] if has_test_file else list(far)[: _NAMED + (len(far) == _NAMED + 1)]
    if named:
        places = map(rows.rows.index, dict.fromkeys(named))
        items = ",".join([*list_items(out), *filter(None, exclude_names(rows, places))])
        parts.append(f"If they are faulty, give --exclude {shlex.quote(printable(items))}")
    if parts:
        yield Note("outliers", " ".join(parts), routine=routine and not far)
