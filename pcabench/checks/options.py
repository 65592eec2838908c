"""The options: checked against each other and the table, and filled in from their preset."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pcabench.checks.kinds import facts_of
from pcabench.checks.quirks import DESCRIPTIONS
from pcabench.messages import InputError, Note, listed, printable, quoted
from pcabench.models import MODELS, models_for
from pcabench.models.base import Model
from pcabench.pca.rules import NEED_ONLY_THE_FIRST, RULES
from pcabench.schema.dataset import Dataset
from pcabench.search.metrics import METRICS, metrics_for
from pcabench.settings import study, values
from pcabench.settings.data import CLASSES_IF_POSSIBLE
from pcabench.settings.experiment import SPECS, Experiment
from pcabench.settings.presets import TableKind
from pcabench.settings.spec import flag
from pcabench.settings.study import NEIGHBOURS, SCORE_CRITERIA
from pcabench.steps.recipe import NO_STEPS, parse_recipes, spellings

_TARGETS = {"classify": "classes", "regress": "numbers"}
_CRITERIA = SCORE_CRITERIA + RULES + study.HELD_OUT_CRITERIA


def help_words() -> dict[str, str]:
    """The registered steps, criteria, models and metrics, as the help lists them."""

    def by_task(names: Callable[[str], Iterable[str]]) -> str:
        return ". ".join(f"For {_TARGETS[task]}: {', '.join(names(task))}" for task in _TARGETS)

    return {
        "steps": ", ".join(spellings()),
        "criteria": ", ".join(_CRITERIA),
        "models": by_task(models_for),
        "metrics": by_task(metrics_for),
    }


def check_settings(experiment: Experiment, own_models: Container[str] = ()) -> Experiment:
    """The experiment, once all is checked that can be before the data is read."""
    parse_recipes(experiment.scaling)
    models = [*dict.fromkeys(model.name for model in MODELS), "all"]
    for option, names, choices in (
        ("--criterion", [experiment.criterion], _CRITERIA),
        ("--metric", [experiment.metric], list(METRICS)),
        ("--model", [name for name in experiment.model if name not in own_models], models),
        ("The key 'quirks'", experiment.quirks, list(DESCRIPTIONS)),
    ):
        try:
            list(map(values.one_of(choices), filter(None, names)))
        except ValueError as error:
            raise InputError(f"{option}: {error}") from None
    return experiment.checked()


def for_reading(given: Experiment, estimators: Mapping[str, Any]) -> Experiment:
    """The experiment, with what its options say of how to take the table."""
    wants_classes = given.classify and not given.task and _needs_classes(given, estimators)
    task = CLASSES_IF_POSSIBLE if wants_classes else given.task
    return replace(given, task=task, missing=given.missing or "impute")


def wants_dense(given: Experiment) -> bool:
    """Whether the settings ask for something that a table which stays sparse cannot give."""
    models = {"all", *(model.name for model in MODELS if model.needs_dense)}
    needs_spectrum = given.criterion in RULES and given.criterion not in NEED_ONLY_THE_FIRST
    needs_columns = not models.isdisjoint(map(values.word, given.model))
    return needs_spectrum or needs_columns or given.defaults.wants_dense


def _needs_classes(given: Experiment, estimators: Mapping[str, Any]) -> bool:
    """Whether some option is only for classes, and none is only for numbers."""
    typed = {name for name in SPECS if getattr(given, name) != getattr(Experiment, name)}
    # A kept label may be a group's or a colour's.
    typed -= {"keep_labels"} if given.group or given.color else set()
    typed.add(given.metric or "")
    typed.update(values.word(name) for name in given.model if name not in estimators)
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


def decided(given: Experiment, dataset: Dataset, kind: TableKind) -> Experiment:
    """The experiment with every open option filled in, from the preset and the table."""
    if (task := dataset.task) is None:
        if given.classify:
            _refuse_what_needs_a_target(given)
        # A search for the model needs scores to choose by.
        given = replace(given, preset="schema-1" if given.defaults.is_schema_1 else "no-target")
    preset, facts = given.defaults, facts_of(dataset)
    metric = METRICS[given.metric or metrics_for(task or "classify")[0]]
    if task:
        instead = f"--metric {metrics_for(task)[0]}"
        _require_task(f"--metric {metric.name}", metric.task, task, instead)
        for is_given, option, own_task, other in (
            (given.fail_under is not None, "--fail-under", "classify", "--fail-over"),
            (given.fail_over is not None, "--fail-over", "regress", "--fail-under"),
            (given.class_weight, "--class-weight", "classify", "no --class-weight"),
            (given.confusion, "--confusion", "classify", "--out for the residuals"),
        ):
            _require_task(option, own_task if is_given else task, task, other)
    usual = "accuracy" if task else "parallel"
    criterion = given.criterion or (None if given.components else usual)
    recalls, suited = criterion == NEIGHBOURS, preset.scaling.get(kind)
    scalings = (NO_STEPS,) if recalls else suited or preset.scaling["numbers"]
    neighbours = study.NEIGHBORS_TO_RECALL if recalls else study.DEFAULT_NEIGHBORS
    whiten = given.whiten if given.whiten is not None or preset.whiten == "both" else preset.whiten
    return replace(
        given,
        preset=given.preset_name,
        task=task,
        classify=task is not None,
        categories=given.categories or ("encode" if dataset.schema.encode else "drop"),
        scaling=tuple(parse_recipes(given.scaling or scalings)),
        criterion=criterion,
        threshold=given.threshold or study.DEFAULT_THRESHOLDS.get(criterion or ""),
        tolerance=metric.default_tolerance if given.tolerance is None else given.tolerance,
        whiten=whiten,
        model=given.model or tuple(each.name for each in preset.models if each.when <= facts),
        C=tuple(sorted(given.C or preset.C)),
        gamma=given.gamma or ("auto" if whiten else "scale",),
        neighbors=given.neighbors or (neighbours,),
        metric=metric.name,
    )


def _refuse_what_needs_a_target(given: Experiment) -> None:
    names = ["auto", "model", "metric", "class_weight", "fail_under", "fail_over", "confusion"]
    names += ["task"]
    asked = [flag(name) for name in names if getattr(given, name) != getattr(Experiment, name)]
    asked += [f"--criterion {given.criterion}"] if given.criterion in SCORE_CRITERIA else []
    if asked:
        raise InputError(
            f"{asked[0]} needs a column to predict, and none looks like one. Name it with "
            f"--target, or leave out {asked[0]}."
        )


def named_models(
    names: Sequence[str], task: str, own: Mapping[str, Model], is_sparse: bool
) -> dict[str, Model]:
    """The models of --model, by name. `own` holds the user's."""
    offered = models_for(task)
    models: dict[str, Model] = {}
    instead = f"--model {listed(offered, joiner='or')}"
    for name in names:
        if name in own:
            model = own[name]
        elif (word := values.word(name)) == "all":
            suited = (n for n, m in offered.items() if not (is_sparse and m.needs_dense))
            models |= {n: offered[n] for n in suited if n not in own}
            continue
        else:
            model = offered.get(word) or next(each for each in MODELS if each.name == word)
        _require_task(f"The model {quoted(model.name)}", model.task, task, instead)
        if is_sparse and model.finds_components:
            raise InputError(f"--model {name} needs a dense table. Give another, such as knn.")
        models[model.name] = model
    return models


def _require_task(what: str, own_task: str, task: str, instead: str) -> None:
    if own_task != task:
        raise InputError(
            f"{what} is for {_TARGETS[own_task]}, and the target is taken as {_TARGETS[task]}. "
            f"Give {instead}, or if it holds {_TARGETS[own_task]}, --task {own_task}."
        )


def unused_options(settings: Experiment, models: Mapping[str, Model]) -> Iterator[Note]:
    """Notes on the options that no model takes."""
    taken = {option for model in models.values() for option in model.options}
    taken |= {"class_weight", "seed", *["neighbors"] * (settings.criterion == NEIGHBOURS)}
    # What C, neighbors and gamma become when they are not given.
    usual = settings.defaults.C, (study.DEFAULT_NEIGHBORS,), ("auto",), ("scale",)
    idle = listed(
        flag(option)
        for option in dict.fromkeys(option for model in MODELS for option in model.options)
        if option not in taken
        and getattr(settings, option) not in (getattr(Experiment, option), *usual)
    )
    if idle and models:
        yield Note("option-unused", f"{idle} had no effect, as no model of --model takes it.")


def usable_models(
    models: dict[str, Model], typed: Sequence[str], settings: Experiment, rows: int
) -> tuple[dict[str, Model], list[Note]]:
    """The models that can run as asked on so many training rows. A `typed` one must."""
    usable, notes, preset = {}, [], settings.defaults
    for name, model in models.items():
        needed, is_typed = max(map(model.least_rows, model.grid(settings))), name in typed
        problem = fix = ""
        if needed > rows:
            problem = f"needs {needed:,} training rows, and a split has {rows:,}"
            fix = f"Lower --{model.options[0]} to {rows} or less."
        elif settings.class_weight and not (model.weighs_classes or preset.is_schema_1):
            problem, fix = "takes no --class-weight", "Leave one of them out."
        elif rows > preset.entrant(name).most_rows and not is_typed:
            problem = f"is slow on {rows:,} rows; --model {name} tries it"
        if not problem:
            usable[name] = model
        elif is_typed:
            raise InputError(f"The model {printable(name)} {problem}. {fix}")
        else:
            notes.append(Note("model-skipped", f"Left out {model.words}, which {problem}."))
    return usable, notes
