"""Which of the table's columns matter: how far the held-out score falls when one is shuffled."""

from dataclasses import dataclass

import numpy as np
import scipy

from pcabench.arrays import Cells, Floats, Ints, row_blocks
from pcabench.checks.kinds import are_spectra
from pcabench.predict.refit import Refit, Refitter
from pcabench.schema.dataset import Dataset
from pcabench.search.held_out import HeldOut
from pcabench.search.inference import ALPHA, Interval
from pcabench.search.resampling import Split, sample_rows

# Neighbours in a spectrum, an image or a very wide table hide each other, so they go together.
_MOST_SINGLE_COLUMNS, _RUNS = 200, 20
# The predictions that all the shuffles may take. A large table gets fewer rows, down to the last.
_PREDICTIONS, _MOST_SHUFFLES, _LEAST_ROWS = 12_000, 5, 150
_CELLS_PER_BATCH = 2**21


@dataclass(frozen=True)
class Importance:
    """What the score loses when a column, or a run of neighbours, is shuffled among new rows."""

    column: str
    drop: float
    """In the score's unit. Above 0, the score gets worse."""
    interval: Interval


def find_importance(refitter: Refitter) -> list[Importance]:
    """Each column's importance, highest first. A sparse table has too many, in no order."""
    dataset, metric, seed = refitter.dataset, refitter.selection.metric, refitter.settings.seed
    if dataset.is_sparse or dataset.targets is None or not refitter.splits:
        return []
    places = _columns(dataset, refitter.settings.image_shape)
    most = max(_PREDICTIONS // len(places), _LEAST_ROWS)
    tests = (_sample(dataset, x.test, most // len(refitter.splits), seed) for x in refitter.splits)
    splits = [Split(each.train, test) for each, test in zip(refitter.splits, tests, strict=True)]
    held_out = HeldOut.of(splits, dataset.targets, refitter.resampling.groups, metric)
    shuffles = int(np.clip(most // len(held_out.rows), 1, _MOST_SHUFFLES))
    spans, random = [range(0), *places.values()], np.random.default_rng(seed)
    rows = [dataset.features[each.test] for each in splits]
    losses = np.zeros((len(spans), len(held_out.rows)))
    for _ in range(shuffles):
        parts = [
            _shuffled_predictions(refit, own, spans, random)
            for refit, own in zip(refitter.held_out, rows, strict=True)
        ]
        losses += np.array(list(map(held_out.losses, np.hstack(parts)))) / shuffles
    pairs = zip(places, losses[1:], strict=True)
    found = [_importance(name, held_out, own, losses[0]) for name, own in pairs]
    return sorted(found, key=lambda each: -each.drop)


def _sample(dataset: Dataset, rows: Ints, most: int, seed: int) -> Ints:
    return sample_rows(rows, dataset.labels, max(most, 2 * len(dataset.class_names)), seed)


def _columns(dataset: Dataset, image: tuple[int, int] | None) -> dict[str, range]:
    """The features to shuffle together, by name: a column's levels, or a run of neighbours."""
    names, count = dataset.feature_names, len(dataset.feature_names)
    places = dataset.schema.places if dataset.schema.levels else {}
    places = places or {name: range(at, at + 1) for at, name in enumerate(names)}
    if not (image or are_spectra(dataset) or len(places) > _MOST_SINGLE_COLUMNS):
        return places
    size = image[1] * -(-image[0] // _RUNS) if image else -(-count // _RUNS)
    runs = (range(start, min(start + size, count)) for start in range(0, count, size))
    return {" to ".join(dict.fromkeys([names[run[0]], names[run[-1]]])): run for run in runs}


def _shuffled_predictions(
    refit: Refit, rows: Floats, spans: list[range], random: np.random.Generator
) -> Cells:
    """Spans x rows: the predictions when each span of features comes from other rows."""
    others, parts = rows[random.permutation(len(rows))], []
    for _, batch in row_blocks(np.arange(len(spans)), _CELLS_PER_BATCH // rows.size):
        tables = np.tile(rows, (len(batch), 1, 1))
        for table, at in zip(tables, batch, strict=True):
            table[:, spans[at]] = others[:, spans[at]]
        found = refit.respond(np.vstack(list(tables)), refit.estimator.metric.response)
        parts.append(found.reshape(len(batch), -1))
    return np.vstack(parts)


def _importance(name: str, held_out: HeldOut, shuffled: Floats, plain: Floats) -> Importance:
    metric, means = held_out.metric, (held_out.mean_loss(shuffled), held_out.mean_loss(plain))
    slope, units = abs(float(metric.slope(*means))), max(held_out.effective_units - 1, 1)
    error = slope * held_out.clustered_error(shuffled - plain)
    drop, reach = slope * float(means[0] - means[1]), scipy.special.stdtrit(units, 1 - ALPHA / 2)
    return Importance(name, drop, (drop - float(reach) * error, drop + float(reach) * error))
