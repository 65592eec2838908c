"""Puts a study's findings into a Record."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pcabench import record
from pcabench.analysis.inference import name_of_test
from pcabench.data.dataset import Dataset
from pcabench.execution.runner import Setting
from pcabench.experiment.files import is_file_path
from pcabench.experiment.settings import SCORE_CRITERIA, Experiment
from pcabench.notes import Note
from pcabench.study.evaluation import Plan
from pcabench.study.fitting import Outcome
from pcabench.study.grid import default_sweep
from pcabench.study.samples import describe_sample, project_rows
from pcabench.study.scoreboard import Scoreboard
from pcabench.study.sweep import Sweep, SweptScaling
from pcabench.study.versions import versions

_MOST_COLUMNS_FOR_ALL_COMPONENTS = 1000


def assemble(
    dataset: Dataset,
    sweep: Sweep,
    plan: Plan,
    outcome: Outcome | None,
    sample: int | None,
    experiment: Experiment,
    notes: list[Note],
) -> record.Record:
    choice = _choice(sweep, outcome, experiment, notes)
    spectra = {name: each.spectrum for name, each in sweep.scalings.items()}
    board = outcome.board if outcome else None
    return record.Record(
        schema=record.SCHEMA,
        choice=choice,
        best=outcome.board.scored(outcome.judgement.best) if outcome else None,
        data=_data_summary(dataset, experiment),
        experiment=_decided_settings(dataset, sweep, plan, experiment),
        versions=versions(),
        notes=notes,
        evaluation=_evaluation(plan, outcome) if outcome else None,
        adequacy=sweep.adequacy,
        rules=_rule_rows(sweep, choice.scaling, outcome, experiment.tolerance),
        comparisons=outcome.judgement.comparisons if outcome else None,
        scalings={
            name: _scaling(name, each, board, experiment) for name, each in sweep.scalings.items()
        },
        confusion=outcome.board.confusion(outcome.judgement.chosen, len(dataset.class_names))
        if outcome
        else None,
        sample=None
        if sample is None
        else describe_sample(dataset, sample, spectra, choice, is_image=bool(experiment.image)),
        scores=project_rows(dataset, spectra[choice.scaling], choice.k),
    )


def _variance_kept(scaling: SweptScaling, k: int) -> float:
    return float(scaling.spectrum.pca.cumulative_variance()[k - 1]) if k else 0.0


def _choice(
    sweep: Sweep, outcome: Outcome | None, experiment: Experiment, notes: list[Note]
) -> record.Choice:
    criterion = experiment.criterion or "components"
    if outcome is None:
        ks = sweep.dictated or {}
        name = "column" if "column" in ks else next(iter(ks))
        if len(ks) > 1:
            message = (
                f"With no accuracy to choose a scaling by, took {name}; --scaling picks another."
            )
            notes.append(Note("scaling-assumed", message))
        return record.Choice(
            name, ks[name], criterion, _variance_kept(sweep.scalings[name], ks[name])
        )
    judgement = outcome.judgement
    chosen, k = outcome.board.scored(judgement.chosen), int(outcome.board.ks[judgement.chosen])
    return record.Choice(
        chosen.scaling,
        k,
        criterion,
        _variance_kept(sweep.scalings[chosen.scaling], k),
        chosen.C,
        chosen.accuracy,
        judgement.corrected_accuracy,
        judgement.interval,
        judgement.stability,
    )


def _data_summary(dataset: Dataset, experiment: Experiment) -> record.DataSummary:
    labels = dataset.labels if experiment.classify else None
    return record.DataSummary(
        rows=dataset.train_rows,
        test_rows=dataset.test_rows or None,
        features=len(dataset.feature_names),
        classes=None if labels is None else len(np.unique(labels[: dataset.train_rows])),
        target=dataset.target,
        feature_names=dataset.feature_names,
        class_names=dataset.class_names,
        inputs=[record.Input(*source) for source in dataset.sources],
        left_out_rows=dataset.left_out_rows,
        left_out_columns=dataset.left_out_columns,
    )


def _decided_settings(
    dataset: Dataset, sweep: Sweep, plan: Plan, experiment: Experiment
) -> dict[str, Any]:
    settings = replace(
        experiment,
        sweep=experiment.sweep or default_sweep(max(each.rank for each in sweep.scalings.values())),
        folds=plan.folds,
        repeats=plan.repeats,
        target=experiment.target or dataset.target,
    ).recorded()
    for key in ("data", "test"):
        if is_file_path(settings[key]):
            settings[key] = str(Path(settings[key]).resolve())
    return settings


def _evaluation(plan: Plan, outcome: Outcome) -> record.Evaluation:
    held_out = outcome.board.held_out
    return record.Evaluation(
        method=plan.method,
        splits=len(plan.splits),
        held_out_rows=len(np.unique(held_out.rows)),
        test=name_of_test(held_out),
        guessing_accuracy=outcome.judgement.guessing_accuracy,
        beats_guessing=outcome.judgement.beats_guessing,
    )


def _rule_rows(
    sweep: Sweep, chosen: str, outcome: Outcome | None, tolerance: float
) -> list[record.RuleRow]:
    rows = []
    for criterion in SCORE_CRITERIA:
        if (
            outcome
            and (at := outcome.board.pick(outcome.board.chooser(criterion, True, tolerance)))
            is not None
        ):
            picked = outcome.board.scored(at)
            kept = _variance_kept(sweep.scalings[picked.scaling], picked.k or 0)
            rows.append(record.RuleRow(criterion, picked.scaling, picked.k, kept, picked.accuracy))
    scaling = sweep.scalings[chosen]
    for rule, k in scaling.answers.ks.items():
        if k is None:
            rows.append(record.RuleRow(rule, chosen, None, None, None))
        else:
            accuracy = outcome.rule_accuracies.get(max(k, 1)) if outcome else None
            rows.append(record.RuleRow(rule, chosen, k, _variance_kept(scaling, k), accuracy))
    return rows


def _scaling(
    name: str, scaling: SweptScaling, board: Scoreboard | None, experiment: Experiment
) -> record.ScalingResult:
    pca, null = scaling.spectrum.pca, scaling.spectrum.null
    is_wide = len(pca.mean) > min(pca.rows, _MOST_COLUMNS_FOR_ALL_COMPONENTS)
    best = board.best(board.scalings == name) if board else None
    return record.ScalingResult(
        eigenvalues=pca.eigenvalues.tolist(),
        criteria=scaling.answers.ks,
        undefined=scaling.answers.undefined,
        kaiser_line=scaling.answers.kaiser_line,
        parallel_line=None if null is None else null.tolist(),
        sweep=_sweep_rows(name, scaling, board, experiment),
        best=board.scored(best) if board and best is not None else None,
        no_pca=board.no_pca(name) if board else record.NoPca(None, None, None),
        components=pca.components[: max(*scaling.ks, 2)] if is_wide else pca.components,
    )


def _sweep_rows(
    name: str, scaling: SweptScaling, board: Scoreboard | None, experiment: Experiment
) -> list[record.SweepRow]:
    errors = scaling.spectrum.pca.training_errors()
    rows = []
    for k in scaling.ks:
        test_errors = [each.test_errors[k - 1] for each in scaling.splits]
        test_mse = float(np.mean(test_errors)) if test_errors else None
        row = record.SweepRow(
            k, None, None, None, None, float(errors[k - 1]), test_mse, _variance_kept(scaling, k)
        )
        if board is None:
            rows.append(row)
            continue
        for cost in experiment.C:
            at = board.numbers[Setting(name, k, cost)]
            rows.append(
                replace(
                    row,
                    C=cost,
                    accuracy=float(board.scores[at]),
                    standard_error=float(board.standard_errors[at]) * board.held_out.overlap_factor,
                    converged=bool(board.converged[at]),
                )
            )
    return rows
