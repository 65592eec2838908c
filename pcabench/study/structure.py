"""What the data says without its labels: each rule's k, and whether PCA suits it."""

from dataclasses import dataclass

import numpy as np

from pcabench.analysis.adequacy import assess
from pcabench.analysis.inference import ALPHA
from pcabench.analysis.parallel import FULL_DRAWS
from pcabench.analysis.rules import Undefined, apply_rule, kaiser_line
from pcabench.analysis.scaling import fit_scaler
from pcabench.data.dataset import Dataset
from pcabench.errors import InputError
from pcabench.experiment.settings import DEFAULT_THRESHOLDS, LABEL_FREE_RULES, Experiment
from pcabench.notes import Note, listed, quoted
from pcabench.record import Adequacy, Bartlett
from pcabench.study.spectra import Spectrum

_WEAK_CORRELATION = 0.3
_DOMINANT_SHARE = 0.9


@dataclass(frozen=True)
class Answers:
    ks: dict[str, int | None]
    undefined: dict[str, str]
    kaiser_line: float


def answer_rules(spectrum: Spectrum, experiment: Experiment) -> Answers:
    thresholds = dict(DEFAULT_THRESHOLDS)
    if experiment.criterion and experiment.threshold:
        thresholds[experiment.criterion] = experiment.threshold
    ks: dict[str, int | None] = {}
    undefined = {}
    for rule in LABEL_FREE_RULES:
        try:
            ks[rule] = apply_rule(
                rule,
                spectrum.pca,
                threshold=thresholds.get(rule, 0.0),
                null=spectrum.null,
                asked_for=rule == experiment.criterion,
            )
        except Undefined as reason:
            ks[rule], undefined[rule] = None, str(reason)
    return Answers(ks, undefined, kaiser_line(spectrum.pca, thresholds["kaiser"]))


def dictated_ks(
    answers: dict[str, Answers], experiment: Experiment, notes: list[Note]
) -> dict[str, int] | None:
    """The k that --components or a label-free rule fixes in each scaling; None if scores choose."""
    if experiment.components:
        return dict.fromkeys(answers, experiment.components)
    rule = experiment.criterion
    if rule is None or rule not in LABEL_FREE_RULES:
        return None
    ks = {name: k for name, each in answers.items() if (k := each.ks[rule]) is not None}
    if reasons := listed(
        f"{name} ({each.undefined[rule]})" for name, each in answers.items() if name not in ks
    ):
        problem = f"The rule {rule} has no answer under the scaling {reasons}"
        if not ks:
            raise InputError(f"{problem}. Choose another --criterion, such as parallel.")
        notes.append(Note("criterion-undefined", f"{problem}, so that cannot be chosen."))
    if empty := listed(name for name, k in ks.items() if k == 0):
        message = (
            f"The rule {rule} keeps 0 components under the scaling {empty}: it finds no structure."
        )
        notes.append(Note("no-structure", f"{message} Used 1 component instead.", "warning"))
    return {name: max(k, 1) for name, k in ks.items()}


def judge_adequacy(dataset: Dataset, experiment: Experiment) -> tuple[Adequacy, list[Note]]:
    filler = fit_scaler("none", dataset.training, impute=experiment.missing == "impute")
    try:
        found = assess(filler.apply(dataset.training))
    except Undefined as reason:
        return Adequacy(None, None, str(reason)), []
    notes = []
    if found.p > ALPHA or found.strongest_correlation < _WEAK_CORRELATION:
        message = (
            f"The columns are barely correlated (strongest r = {found.strongest_correlation:.2f}), "
            "so PCA has little to compress: each component that you drop loses information."
        )
        notes.append(Note("weak-correlation", message, "warning"))
    return Adequacy(found.kmo, Bartlett(found.chisq, found.df, found.p), None), notes


def spectrum_notes(spectra: dict[str, Spectrum], feature_names: list[str]) -> list[Note]:
    notes = []
    if "none" in spectra and spectra["none"].pca.varying_columns > 1:
        pca = spectra["none"].pca
        shares = np.square(pca.components[0])
        if shares.max() > _DOMINANT_SHARE and pca.cumulative_variance()[0] > 0.5:
            message = (
                f"Unscaled, {quoted(feature_names[int(shares.argmax())])} alone makes up "
                f"nearly all ({shares.max():.1%}) of the first component, only because its numbers "
                "spread widest. Column scaling gives each column an equal say."
            )
            notes.append(Note("dominant-column", message, "warning"))
    for plan in dict.fromkeys(each.null_plan for each in spectra.values() if each.null is not None):
        if plan.method == "wishart" or plan.draws < FULL_DRAWS:
            kind = "Wishart draws" if plan.method == "wishart" else "shuffles"
            message = f"Parallel analysis used {plan.draws} {kind}, since {FULL_DRAWS} shuffles"
            notes.append(Note("parallel-null", f"{message} of so large a table would be slow."))
    return list(dict.fromkeys(notes))
