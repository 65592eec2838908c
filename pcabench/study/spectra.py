"""The decomposition of all training rows under each scaling. Needs numpy alone."""

from dataclasses import dataclass

from pcabench.analysis.parallel import NullPlan, null_eigenvalues, plan_null
from pcabench.analysis.pca import Decomposition, decompose
from pcabench.analysis.scaling import Scaler, fit_scaler
from pcabench.arrays import Floats
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, listed


@dataclass(frozen=True)
class Spectrum:
    scaler: Scaler
    pca: Decomposition
    null_plan: NullPlan
    null: Floats | None


def find_spectrum(scaling: str, training: Floats, experiment: Experiment) -> Spectrum:
    scaler = fit_scaler(scaling, training, impute=experiment.missing == "impute")
    scaled = scaler.apply(training)
    pca = decompose(scaled, scaler.removed_offsets)
    plan = plan_null(pca.rows, pca.varying_columns)
    null = None
    if pca.rank and (plan.affordable or experiment.criterion == "parallel"):
        null = null_eigenvalues(scaled, pca.varying, plan, experiment.seed)[: pca.rank]
    return Spectrum(scaler, pca, plan, null)


def usable_scalings(ranks: dict[str, int], where: str, notes: list[Note]) -> list[str]:
    """Leave out a scaling under which nothing varies, such as `row` on a single column."""
    usable = [name for name, rank in ranks.items() if rank]
    if flat := listed(name for name in ranks if name not in usable):
        problem = f"Under the scaling {flat}, all rows of {where} are the same"
        if not usable:
            raise InputError(f"{problem}. Try another --scaling, or add columns that vary.")
        notes.append(Note("scaling-skipped", f"{problem}, so it is left out.", "warning"))
    return usable
