"""The rows that a record carries, so that the report can draw them without the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import multimode

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Ints, dense, row_blocks, sparse_moments
from pcabench.explain.outliers import Contributions, OddColumns, RowDiagnostics, exclude_names
from pcabench.pca.basis import Basis
from pcabench.predict.components import ChosenBasis
from pcabench.schema.dataset import Dataset
from pcabench.search.selection import Selection
from pcabench.settings.experiment import Experiment
from pcabench.steps.recipe import FittedRecipe

_REBUILT_FROM = (1, 2, 5, 10, 20, 50)
_MOST_CURVES, _MOST_CURVE_CELLS = 20, 40_000
_RANDOM_ROWS, _MOST_SINGLED_OUT, _SHOWN_COMPONENTS = 3000, 200, 10
_MOST_CELLS, _LEAST_COLUMNS = 250_000, 500
_CELLS_PER_BLOCK = 2**20


@dataclass(frozen=True)
class Sample:
    """One row, as read and under each scaling."""

    row: int
    label: str | None
    values: list[float]
    scaled: dict[str, list[float]]
    commonest_value: float
    becomes: dict[str, int]
    """Into how many different values each scaling turns the commonest one."""
    rebuilt: dict[int, list[float]]
    """For images: the row from k components. In the input's units if the recipe `can_undo`."""


@dataclass(frozen=True)
class Curves:
    """Where the feature names are a numeric axis: some rows, before and after the recipe."""

    axis: list[float]
    rows: list[int]
    before: Floats
    after: Floats


def describe_sample(
    dataset: Dataset, settings: Experiment, bases: Mapping[str, Basis], scaling: str, k: int
) -> Sample | None:
    """The row of --show-sample under each scaling. Images have one by default, for the figures."""
    wanted, is_image, chosen = settings.show_sample, bool(settings.image), bases[scaling]
    if wanted is None and not is_image:
        return None
    index = 0 if wanted is None else int(np.argmax(dataset.row_numbers == wanted))
    recipe, pca = chosen.recipe, chosen.pca
    row = _filled(dataset, [index], recipe)
    scaled = {name: x.recipe.widened(x.recipe.transform(row))[0] for name, x in bases.items()}
    commonest = min(multimode(row[0].tolist()))
    ks = sorted(at for at in {*_REBUILT_FROM, k} if at <= pca.rank and is_image)
    rebuilt = {at: pca.mean + chosen.project(row, at) @ pca.loadings[:at] for at in ks}
    return Sample(
        row=int(dataset.row_numbers[index]),
        label=None if dataset.labels is None else dataset.class_names[dataset.labels[index]],
        values=row[0].tolist(),
        scaled={name: each.tolist() for name, each in scaled.items()},
        commonest_value=commonest,
        becomes={
            name: len({f"{value + 0.0:.10g}" for value in each[row[0] == commonest]})
            for name, each in scaled.items()
        },
        # Column scaling distorts the picture, so undo it. Row scaling only changes its brightness.
        rebuilt={at: recipe.widened(recipe.undo(x))[0].tolist() for at, x in rebuilt.items()},
    )


def describe_curves(dataset: Dataset, recipe: FittedRecipe) -> Curves | None:
    """Some training rows before and after the recipe, if the features lie on an axis."""
    if dataset.axis is None:
        return None
    count = min(dataset.train_rows, _MOST_CURVES, max(3, _MOST_CURVE_CELLS // len(dataset.axis)))
    rows = np.linspace(0, dataset.train_rows - 1, count).round().astype(int)
    before = _filled(dataset, rows, recipe)
    after = recipe.widened(recipe.transform(before))
    return Curves(dataset.axis.tolist(), dataset.row_numbers[rows].tolist(), before, after)


def _filled(dataset: Dataset, rows: Ints | list[int], fitted: FittedRecipe) -> Floats:
    """These rows after the step for missing cells, which leads a recipe that has it."""
    filler = replace(fitted, states=fitted.states[: fitted.recipe.imputes])
    return dense(filler.transform(dense(dataset.features[rows])))


@dataclass(frozen=True)
class Profiles:
    """The rows that plots show. `rows` and `singled_out` count among those."""

    shown: list[int]
    """Their positions among all rows, ascending."""
    singled_out: list[int]
    """No part of the random sample: they are shown for being outliers or wrong."""
    next_coordinates: Floats | None
    """Along the first components that were not chosen."""
    exclude_names: list[str | None]
    """What --exclude calls each, if it can name it."""
    means: list[float]
    deviations: list[float]
    """Of every feature as it was read, over the training rows."""
    rows: list[int]
    columns: list[int]
    values: Cells
    """Those rows in those columns, as read but rounded. NaN is missing."""
    odd_columns: list[list[int]]
    """For each of those rows, the features that add most to its T2 or Q. -1 fills the list."""
    odd_values: Cells
    contributions: Contributions | None = None

    def is_whole(self, rows: RowDiagnostics, features: int) -> bool:
        """Whether stored profiles point only at rows and columns that the result has."""
        count, ranked = len(self.shown), self.contributions.columns if self.contributions else []
        columns = np.r_[self.columns, np.ravel(self.odd_columns), np.ravel(ranked)]
        return (
            min(self.shown) >= 0
            and (max(self.shown) < len(rows.rows) if rows.complete else count == len(rows.rows))
            and count == len(self.exclude_names)
            and (self.next_coordinates is None or len(self.next_coordinates) == count)
            and len(self.means) == len(self.deviations) == features
            and -1 <= columns.min() <= columns.max() < features
            and self.values.shape == (len(self.rows), len(self.columns))
            and self.odd_values.shape == np.shape(self.odd_columns)
        )


def held_out_predictions(
    selection: Selection | None, rows: RowDiagnostics
) -> tuple[Floats, Bools, int]:
    """Each row's first held-out prediction or NaN, whether it is wrong, and how many are in all.

    A number is wrong if it misses by over twice the root mean square miss.
    """
    if selection is None or not len((held_out := selection.cv.held_out).rows):
        return np.full(len(rows.rows), np.nan), np.zeros(len(rows.rows), bool), 0
    numbers, first = np.unique(held_out.rows, return_index=True)
    said = selection.metric.labels(selection.chosen.predictions)[first]
    misses = np.abs(said - held_out.truth[first])
    wrong = misses > (2 * np.sqrt(np.mean(misses**2)) if selection.metric.task == "regress" else 0)
    in_file = np.equal(rows.in_test_file, selection.cv.scoring.method == "test-file")
    found, places = in_file & np.isin(rows.rows, numbers), np.searchsorted(numbers[:-1], rows.rows)
    return np.where(found, said[places], np.nan), found & wrong[places], int(wrong.sum())


def rows_to_show(rows: RowDiagnostics, is_wrong: Bools) -> tuple[Ints, Ints]:
    """A random sample; and the worst outliers and some wrong rows, which may overlap with it."""
    order = np.random.default_rng(0).permutation(len(rows.rows))
    flagged = np.flatnonzero(rows.outlier or [])
    ranks = (np.argsort(-np.array(x)[flagged], kind="stable") for x in (rows.t2, rows.q) if x)
    worst = (flagged[each[: _MOST_SINGLED_OUT // 2]] for each in ranks)
    return order[:_RANDOM_ROWS], np.r_[*worst, order[is_wrong[order]][:_MOST_SINGLED_OUT]]


def describe_profiles(
    chosen: ChosenBasis, rows: RowDiagnostics, wrong: Bools, odd_columns: OddColumns, is_image: bool
) -> Profiles:
    """The rows for the plots, with as many of their cells as a report has room for."""
    dataset, basis = chosen.dataset, chosen.whole
    drawn, notable = rows_to_show(rows, wrong)
    shown, width = np.union1d(drawn, notable), len(dataset.feature_names)
    count = width if is_image else min(width, max(_LEAST_COLUMNS, _MOST_CELLS // len(shown)))
    by_need = list(dict.fromkeys([*notable.tolist(), *drawn.tolist()]))
    profiled = np.sort(by_need[: max(_MOST_CELLS // count, 1)])
    ranked, columns = odd_columns(profiled), np.linspace(0, width - 1, count).round().astype(int)
    if count < width and dataset.axis is None:
        columns = np.unique(ranked.columns)[:count]
    means, deviations = _moments(dataset)
    # A hundredth of a deviation is finer than a plot can show.
    steps = 10 ** -np.floor(np.log10(np.where(deviations > 0, deviations, 1)) - 2)[columns]
    first, last = rows.coordinates.shape[1], min(_SHOWN_COMPONENTS, basis.pca.rank)
    blocks = row_blocks(shown, _CELLS_PER_BLOCK // width) if first < last else ()
    further = [basis.project(dataset.features[some], last)[:, first:] for _, some in blocks]
    return Profiles(
        shown=shown.tolist(),
        singled_out=np.flatnonzero(~np.isin(shown, drawn)).tolist(),
        next_coordinates=np.vstack(further) if further else None,
        exclude_names=exclude_names(rows, shown.tolist()),
        means=means.tolist(),
        deviations=deviations.tolist(),
        rows=np.searchsorted(shown, profiled).tolist(),
        columns=columns.tolist(),
        values=np.rint(dense(dataset.features[profiled[:, None], columns]) * steps) / steps,
        odd_columns=ranked.named().tolist(),
        odd_values=dense(dataset.features[profiled[:, None], ranked.named()]),
        contributions=ranked,
    )


def _moments(dataset: Dataset) -> tuple[Floats, Floats]:
    """Each column's mean and deviation, missing cells aside."""
    training, counts, sums, squares = dataset.training, 0, 0.0, 0.0
    if dataset.is_sparse:
        means, variances = np.nan_to_num(sparse_moments(training))
        return means, np.sqrt(variances)
    # Sums about a real value of the column, so that a large offset costs no digits.
    origin = np.nan_to_num(np.fmax.reduce(training[:100]))
    for _, block in row_blocks(training, _CELLS_PER_BLOCK // len(origin)):
        moved = np.where(missing := np.isnan(block), 0, block - origin)
        counts, sums = counts + len(block) - missing.sum(axis=0), sums + moved.sum(axis=0)
        squares += np.einsum("ij,ij->j", moved, moved)
    offsets = sums / np.maximum(counts, 1)
    return origin + offsets, np.sqrt((squares - sums * offsets).clip(0) / np.maximum(counts - 1, 1))
