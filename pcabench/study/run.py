"""The whole story of a study, from an Experiment to a Record."""

import warnings

from threadpoolctl import threadpool_limits

from pcabench.data.dataset import Dataset, build_dataset
from pcabench.data.reader import read_table
from pcabench.data.table import Table
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.record import Record
from pcabench.study.buffers import early_buffers
from pcabench.study.checks import check_rows
from pcabench.study.observer import Observer
from pcabench.study.quirks import with_quirks
from pcabench.study.samples import find_sample
from pcabench.study.spectra import find_spectrum, usable_scalings
from pcabench.threads import thread_pool


def load_table(experiment: Experiment) -> Table:
    if experiment.data is None:
        raise InputError('The experiment names no table. Add a line such as data = "table.csv".')
    return read_table(experiment.data, experiment)


def load_dataset(experiment: Experiment) -> Dataset:
    train = load_table(experiment)
    test = (
        None if experiment.test is None else read_table(experiment.test, experiment, train.decimal)
    )
    return build_dataset(train, test, experiment)


def run_study(
    experiment: Experiment, dataset: Dataset, observer: Observer, *, may_fork: bool = False
) -> Record:
    """`experiment` must be resolved. Only the owner of the process may allow forks."""
    dataset = with_quirks(dataset, experiment)
    sample = find_sample(dataset, experiment)
    notes = dataset.notes + check_rows(dataset, experiment)

    # One BLAS thread each keeps the rounding, and so the output, the same for any --jobs.
    with threadpool_limits(1), warnings.catch_warnings(), thread_pool(experiment.jobs) as pool:
        # A fit that reaches the iteration cap is marked in the result instead.
        warnings.filterwarnings("ignore", "Solver terminated early")
        observer.stage("Decomposing")
        pending = {
            name: pool.submit(find_spectrum, name, dataset.training, experiment)
            for name in experiment.scaling
        }
        buffers = pool.submit(early_buffers, dataset, experiment)
        # These import scikit-learn, which takes long enough to hide the work just started.
        from pcabench.study.assembly import assemble
        from pcabench.study.evaluation import plan_evaluation
        from pcabench.study.fitting import classify, open_backend
        from pcabench.study.sweep import prepare_sweep

        plan = plan_evaluation(dataset, experiment, notes)
        with open_backend(experiment, pool, may_fork=may_fork) as backend:
            spectra = {name: future.result() for name, future in pending.items()}
            ranks = {name: spectrum.pca.rank for name, spectrum in spectra.items()}
            spectra = {name: spectra[name] for name in usable_scalings(ranks, "the table", notes)}
            sweep = prepare_sweep(dataset, spectra, plan, experiment, pool, notes)
            outcome = classify(
                dataset, sweep, plan, experiment, backend, buffers.result(), observer, notes
            )
        return assemble(dataset, sweep, plan, outcome, sample, experiment, notes)
