"""What both front ends do with an Experiment: read its data, run it, and spell its result."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pcabench.messages import InputError, Note, Observer, printable, quoted
from pcabench.models import models_for
from pcabench.models.base import Model, known_warnings_silenced
from pcabench.schema.dataset import Dataset
from pcabench.schema.loading import load_dataset
from pcabench.search.execution import map_on_workers
from pcabench.search.metrics import METRICS
from pcabench.settings.data import CLASSES_IF_POSSIBLE
from pcabench.settings.experiment import SPECS, Experiment
from pcabench.settings.study import Output
from pcabench.settings.values import word
from pcabench.study.record import Record
from pcabench.study.run import Study, run_study
from pcabench.study.space import check_settings, plan_space, with_metric


def conduct(
    experiment: Experiment,
    observer: Observer,
    estimators: Mapping[str, Any] | None = None,
    cv: Any = None,
    **in_memory: Any,
) -> Study:
    """`in_memory` holds the `data`, `y`, `test` and `groups` that come from no file."""
    check_settings(experiment, estimators or ())
    if experiment.auto:
        categories, missing = experiment.categories or "encode", experiment.missing or "impute"
        experiment = replace(experiment, categories=categories, missing=missing)
    reading = experiment
    if experiment.classify and not experiment.task and _needs_classes(experiment, estimators or {}):
        reading = replace(experiment, task=CLASSES_IF_POSSIBLE)
    dataset = load_dataset(
        reading,
        jobs=experiment.jobs,
        wants_fuller=experiment.baselines,
        seed=experiment.seed,
        mapper=partial(map_on_workers, experiment, observer),
        **in_memory,
    )
    try:
        return study_of(experiment, dataset, observer, estimators, cv)
    except InputError:
        # The rows may be too few for the folds or a model. A row to show decides no numbers.
        if not dataset.imputed or experiment.show_sample not in (None, *dataset.row_numbers):
            raise
    return study_of(experiment, dataset.imputed(), observer, estimators, cv)


def _needs_classes(given: Experiment, estimators: Mapping[str, Any]) -> bool:
    """Whether some option is only for classes, and none is only for numbers."""
    typed = {name for name in SPECS if getattr(given, name) != getattr(Experiment, name)}
    # A kept label may be a group's or a colour's.
    typed -= {"keep_labels"} if given.group or given.color else set()
    typed |= {given.metric or "", *(word(name) for name in given.model if name not in estimators)}
    own = {
        "classify": {"fail_under", "confusion", "keep_labels", "class_weight"},
        "regress": {"fail_over"},
    }
    for task, names in own.items():
        names.update(name for name in METRICS if METRICS[name].task == task)
        names.update(name for m in models_for(task).values() for name in (m.name, *m.options))
    tasks = {task for task in own if typed & (own[task] - set.intersection(*own.values()))}
    for name, estimator in estimators.items():
        from pcabench.models.custom import Custom  # This imports scikit-learn.

        tasks.add(Custom(name, estimator, given.seed, []).task)
    return tasks == {"classify"}


def study_of(
    experiment: Experiment,
    dataset: Dataset,
    observer: Observer,
    estimators: Mapping[str, Any] | None,
    cv: Any,
) -> Study:
    if dataset.validates and dataset.test_rows:
        from pcabench.study.model import validated  # This imports pandas.

        training = replace(dataset.without_test_rows(), validates=False)
        return validated(study_of(experiment, training, observer, estimators, cv), dataset)
    if dataset.population and isinstance(cv, list):
        raise InputError(
            "cv lists positions in the whole table, and the study runs on a sample of it. Give a "
            "splitter, or raise max_rows."
        )
    if cv is not None:
        from pcabench.search.splitters import with_own_splits  # This imports scikit-learn.

        dataset = with_own_splits(dataset, cv, experiment.seed)
    is_strict = experiment.missing == "error"
    experiment = replace(
        experiment,
        categories=experiment.categories or ("encode" if dataset.schema.encode else "drop"),
        missing="impute" if dataset.schema.impute else "error" if is_strict else "drop",
    )
    experiment, about_metric = with_metric(experiment, dataset)
    dataset = replace(dataset, imputed=None, notes=dataset.notes + about_metric)
    own: dict[str, Model] = {}
    for name, estimator in (estimators or {}).items():
        from pcabench.models.custom import Custom  # This imports scikit-learn.

        own[name] = Custom(name, estimator, experiment.seed, dataset.class_names)
    space = plan_space(experiment, dataset, own)
    stretches = dataset.schema.stretches
    space = replace(space, recipes={n: r.along(stretches) for n, r in space.recipes.items()})
    if experiment.quirks:
        from pcabench.published.quirks import with_quirks

        dataset, space = with_quirks(dataset, space)
    if not own:
        with known_warnings_silenced():
            return run_study(dataset, space, observer)

    # An estimator would repeat its warning for each of hundreds of fits.
    with warnings.catch_warnings(record=True, action="always") as caught, known_warnings_silenced():
        study = run_study(dataset, space, observer)
    notes, selection = list(study.record.notes), study.record.selection
    if caught:
        text = printable(min(" ".join(str(each.message).split()) for each in caught)[:200])
        notes.append(Note("estimator-warning", f"Your estimator warned: {text}", "warning"))
    if selection and selection.chosen.model in own:
        message = (
            f"{quoted(selection.chosen.model)} is your own estimator. Result.model uses it, but it "
            "is not saved: there is no model.npz, and experiment.toml cannot rerun it."
        )
        notes.append(Note("own-estimator", message))
    return replace(study, record=replace(study.record, notes=notes))


def as_text(record: Record, view: Output) -> str:
    """In any format but the terminal's."""
    if view.format == "json":
        from pcabench.store.result_json import to_json

        return to_json(record)
    if view.format == "markdown":
        from pcabench.render.markdown import result_markdown

        return result_markdown(record, view)
    from pcabench.render.csv import to_csv
    from pcabench.store.frames import sweep_frame

    return to_csv(sweep_frame(record))
