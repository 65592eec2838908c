"""Everything that precedes the fits: the rules' answers, the projections and the counts."""

from concurrent.futures import Executor
from dataclasses import dataclass

from pcabench.data.dataset import Dataset
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note
from pcabench.record import Adequacy
from pcabench.study.evaluation import Plan
from pcabench.study.grid import largest_requested, swept_ks
from pcabench.study.projections import Prepared, prepare_split
from pcabench.study.spectra import Spectrum, usable_scalings
from pcabench.study.structure import (
    Answers,
    answer_rules,
    dictated_ks,
    judge_adequacy,
    spectrum_notes,
)


@dataclass(frozen=True)
class SweptScaling:
    spectrum: Spectrum
    answers: Answers
    splits: list[Prepared]
    rank: int
    """The smallest rank of any training set."""
    ks: list[int]


@dataclass(frozen=True)
class Sweep:
    scalings: dict[str, SweptScaling]
    dictated: dict[str, int] | None
    """The k that a rule or --components fixes in each scaling; None where scores choose."""
    adequacy: Adequacy


def prepare_sweep(
    dataset: Dataset,
    spectra: dict[str, Spectrum],
    plan: Plan,
    experiment: Experiment,
    pool: Executor,
    notes: list[Note],
) -> Sweep:
    pending_adequacy = pool.submit(judge_adequacy, dataset, experiment)
    answers = {name: answer_rules(spectrum, experiment) for name, spectrum in spectra.items()}
    pending = {}
    for name, spectrum in spectra.items():
        counts = [largest_requested(experiment), experiment.components, *answers[name].ks.values()]
        most = max(count or 0 for count in counts)
        pending[name] = [
            pool.submit(prepare_split, dataset, split, spectrum, most, experiment)
            for split in plan.splits
        ]
    splits = {name: [future.result() for future in futures] for name, futures in pending.items()}
    ranks = {
        name: min([spectra[name].pca.rank] + [each.rank for each in splits[name]])
        for name in spectra
    }
    ranks = {name: ranks[name] for name in usable_scalings(ranks, "a training fold", notes)}

    adequacy, adequacy_notes = pending_adequacy.result()
    notes += adequacy_notes + spectrum_notes(spectra, dataset.feature_names)
    dictated = dictated_ks({name: answers[name] for name in ranks}, experiment, notes)
    ks = swept_ks(experiment, ranks, dictated, len(dataset.feature_names), notes)
    return Sweep(
        {
            name: SweptScaling(spectra[name], answers[name], splits[name], rank, ks[name])
            for name, rank in ranks.items()
        },
        dictated and {name: min(k, ranks[name]) for name, k in dictated.items()},
        adequacy,
    )
