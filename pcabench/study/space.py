"""What a study tries: the steps, models, metric and component counts that the settings name."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from pcabench.messages import InputError, Note, listed, quoted
from pcabench.models import MODELS, models_for
from pcabench.models.base import Model, Params
from pcabench.pca.fitted import FittedPCA, flat_scalings
from pcabench.pca.rules import RULES
from pcabench.schema.dataset import Dataset
from pcabench.search.folds import Fold
from pcabench.search.metrics import DOMINANT_CLASS, METRICS, Metric, fairer_metric
from pcabench.search.results import Candidate, Role
from pcabench.settings import values
from pcabench.settings.experiment import Experiment
from pcabench.settings.spec import flag
from pcabench.settings.study import (
    DEFAULT_C,
    DEFAULT_NEIGHBORS,
    DEFAULT_SCALINGS,
    DEFAULT_THRESHOLDS,
    HELD_OUT_CRITERIA,
    NEIGHBORS_TO_RECALL,
    NEIGHBOURS,
    SCORE_CRITERIA,
    Components,
)
from pcabench.steps.recipe import NO_STEPS, Recipe, parse_recipes, spellings

_TARGETS = {"classify": "classes", "regress": "numbers"}
_CRITERIA = SCORE_CRITERIA + RULES + HELD_OUT_CRITERIA
_AUTO_COSTS = (1.0, 10.0, 100.0)
_EVERY_K_UP_TO, _DEFAULT_TOP = 16, 256
_MOST_ROWS_FOR_EXTRA_FITS = 5000


@dataclass(frozen=True)
class SearchSpace:
    """Recipes x component counts x models x their parameters."""

    settings: Experiment
    """With every default filled in that the task decides."""
    recipes: dict[str, Recipe]
    models: dict[str, Model]
    metric: Metric | None
    """None under --no-target."""
    is_sparse: bool
    """Then nothing is swept without PCA, which would take dense columns."""
    ranks: dict[str, int] = field(default_factory=dict)
    """By scaling, the smallest rank of any training set. `with_ks` fills in this and the rest."""
    ks: dict[str, list[int]] = field(default_factory=dict)
    fixed_ks: dict[str, int] | None = None
    """What a rule or --components dictates. None where the scores choose."""

    @property
    def criterion(self) -> str:
        return self.settings.criterion or "components"

    @property
    def sweep(self) -> str:
        """As typed, or else as the ranks decide it."""
        return self.sweep_to(max(self.ranks.values()))

    def sweep_to(self, rank: int) -> str:
        if self.settings.sweep:
            return self.settings.sweep
        # Recall creeps up, so its criterion needs small steps, and all the way.
        if self.criterion == NEIGHBOURS:
            return default_sweep(rank, top=rank, steps=48)
        return default_sweep(rank, to_the_end=self.settings.auto)

    @property
    def swept(self) -> list[Candidate]:
        plain = [] if self.is_sparse else [None]
        return [c for name, ks in self.ks.items() for c in self.candidates(name, [*ks, *plain])]

    @property
    def most_components(self) -> int:
        """How many a sparse table gets."""
        return max(_largest(self.sweep_to(_DEFAULT_TOP)), self.settings.components or 0, 2)

    def candidates(
        self, scaling: str, ks: Iterable[int | None], role: Role = "swept"
    ) -> list[Candidate]:
        """In the order that breaks ties. Without PCA, all values of gamma are one candidate."""
        grid = [
            (name, params, whiten)
            for name, model in self.models.items()
            for whiten in self._whitenings(model)
            for params in self._grid(model)
        ]
        found = (
            Candidate(scaling, k, name, dict(params), whiten, role=role)
            if k
            else Candidate.without_pca(scaling, name, params)
            for k in ks
            for name, params, whiten in grid
        )
        return list(dict.fromkeys(found))

    def _grid(self, model: Model) -> list[Params]:
        """Of --auto's own values of C, a model that must fit each apart gets only the first."""
        is_costly = self.settings.auto and self.settings.C == _AUTO_COSTS and not model.shares_costs
        return model.grid(replace(self.settings, C=_AUTO_COSTS[:1]) if is_costly else self.settings)

    def _whitenings(self, model: Model) -> list[bool]:
        if model.finds_components:
            return [False]
        if self.settings.whiten is None:
            return [True, False] if model.minds_whitening else [True]
        return [self.settings.whiten]

    def scores_every_rule(self, slow_rows: int) -> bool:
        """Whether a rule's k is fitted even where it lies outside the sweep."""
        return slow_rows <= _MOST_ROWS_FOR_EXTRA_FITS or not self.settings.sweep

    def widest(self, pca: FittedPCA, slow_rows: int) -> int:
        """The largest k that any fit can need."""
        rules = pca.criteria if self.scores_every_rule(slow_rows) else [self.criterion]
        asked = [_largest(self.sweep_to(pca.rank)), self.settings.components or 0]
        return min(pca.rank, max(asked + [pca.criteria.get(r) or 0 for r in rules]))

    def with_ks(
        self, pcas: Mapping[str, FittedPCA], folds: Mapping[str, list[Fold]], features: int
    ) -> tuple["SearchSpace", list[Note]]:
        """Once the ranks are known."""
        lowest = {
            name: min([len(pca.eigenvalues), *(len(fold.eigenvalues) for fold in folds[name])])
            for name, pca in pcas.items()
        }
        ranks = {name: rank for name, rank in lowest.items() if rank}
        flat = flat_scalings([name for name in pcas if not lowest[name]], ranks, "a training fold")
        fixed, rule_notes = _fixed_ks({name: pcas[name] for name in ranks}, self.settings)
        ks, sweep_notes = _swept_ks(replace(self, ranks=ranks), fixed or {}, features)
        fixed = fixed and {name: min(k, ranks[name]) for name, k in fixed.items()}
        return replace(self, ranks=ranks, ks=ks, fixed_ks=fixed), flat + rule_notes + sweep_notes


def help_words() -> dict[str, str]:
    def by_task(names: Mapping[str, list[str]]) -> str:
        return ". ".join(
            f"For {_TARGETS[task]}: {', '.join([f'{first} (default)', *others])}"
            for task, (first, *others) in names.items()
        )

    return {
        "steps": ", ".join(spellings()),
        "criteria": ", ".join(_CRITERIA),
        "models": by_task({task: list(models_for(task)) for task in _TARGETS}),
        "metrics": by_task({task: _metrics(task) for task in _TARGETS}),
    }


def check_settings(experiment: Experiment, own_models: Container[str] = ()) -> Experiment:
    """Whatever can be checked before the data is read."""
    parse_recipes(experiment.scaling)
    models = [*dict.fromkeys(model.name for model in MODELS), "all"]
    for option, names, choices in (
        ("--criterion", [experiment.criterion], _CRITERIA),
        ("--metric", [experiment.metric], list(METRICS)),
        ("--model", [name for name in experiment.model if name not in own_models], models),
    ):
        try:
            list(map(values.one_of(choices), filter(None, names)))
        except ValueError as error:
            raise InputError(f"{option}: {error}") from None
    if experiment.rotate and experiment.components == 1:
        raise InputError(
            "One component cannot be rotated. Give --components 2 or more, or leave out --rotate."
        )
    return experiment.checked()


def with_metric(given: Experiment, dataset: Dataset) -> tuple[Experiment, list[Note]]:
    """Checks the metric against the classes. --auto picks one that sees a rare class."""
    if dataset.labels is None or not given.classify:
        return given, []
    classes, sizes = len(dataset.class_names), np.bincount(dataset.labels[: dataset.train_rows])
    if given.metric and METRICS[given.metric].response == "margins" and classes != 2:
        raise InputError(
            f"--metric {given.metric} is for two classes, and the target has {classes}. Give "
            "--metric balanced, or name two with --keep-labels."
        )
    if given.metric or not given.auto or (share := sizes.max() / sizes.sum()) <= DOMINANT_CLASS:
        return given, []
    fairer, largest = fairer_metric(classes), quoted(dataset.class_names[sizes.argmax()])
    why = f"{share:.1%} of the rows are {largest}"
    # A gate must not change its meaning when the classes' shares do.
    if given.fail_under is not None:
        fix = f"Give --metric {fairer}, and a --fail-under for that."
        message = f"{why}, so accuracy says little, yet --auto kept it for --fail-under. {fix}"
        return given, [Note("option-unused", message, "warning")]
    message = f"{why}, so --auto scores by --metric {fairer}, and not by accuracy."
    return replace(given, metric=fairer), [Note("metric-assumed", message)]


def plan_space(experiment: Experiment, dataset: Dataset, own: Mapping[str, Model]) -> SearchSpace:
    """`own` holds the user's own models by name."""
    task, has_curves = dataset.task, dataset.has_curves and not dataset.is_sparse
    if task is None and experiment.classify:
        _refuse_what_needs_a_target(experiment)
    experiment = _with_grids(experiment, has_target=task is not None, has_curves=has_curves)
    metric = None if task is None else METRICS[experiment.metric or _metrics(task)[0]]
    models = {} if task is None else _models(experiment.model, task, own, dataset.is_sparse)
    if task and metric:
        _require_task(f"--metric {metric.name}", metric.task, task, f"--metric {_metrics(task)[0]}")
        for given, option, own_task, other in (
            (experiment.fail_under is not None, "--fail-under", "classify", "--fail-over"),
            (experiment.fail_over is not None, "--fail-over", "regress", "--fail-under"),
            (experiment.class_weight, "--class-weight", "classify", "no --class-weight"),
            (experiment.confusion, "--confusion", "classify", "--out for the residuals"),
        ):
            _require_task(option, own_task if given else task, task, other)

    recipes = parse_recipes(experiment.scaling, impute=experiment.missing == "impute")
    criterion, tolerance = experiment.criterion, experiment.tolerance
    if criterion is None and experiment.components is None:
        criterion = "accuracy" if task else "parallel"
    usual_metric = metric or next(iter(METRICS.values()))
    tolerance = usual_metric.default_tolerance if tolerance is None else tolerance
    settings = replace(
        experiment,
        task=task,
        scaling=tuple(recipes),
        model=tuple(models),
        metric=usual_metric.name,
        criterion=criterion,
        threshold=experiment.threshold or DEFAULT_THRESHOLDS.get(criterion or ""),
        tolerance=tolerance,
    )
    return SearchSpace(settings, recipes, models, metric, dataset.is_sparse)


def _refuse_what_needs_a_target(given: Experiment) -> None:
    names = ["auto", "validate", "task", "model", "metric", "class_weight"]
    names += ["fail_under", "fail_over", "confusion"]
    asked = [flag(name) for name in names if getattr(given, name) != getattr(Experiment, name)]
    asked += [f"--criterion {given.criterion}"] if given.criterion in SCORE_CRITERIA else []
    if asked:
        raise InputError(
            f"{asked[0]} needs a column to predict, and none looks like one. Name it with "
            f"--target, or leave out {asked[0]}."
        )


def _with_grids(given: Experiment, *, has_target: bool, has_curves: bool) -> Experiment:
    """Fills in what was not given. A `whiten` that stays None tries both."""
    auto = given.auto and has_target
    whiten = True if given.whiten is None and not auto else given.whiten
    recalls = given.criterion == NEIGHBOURS
    scalings = (*DEFAULT_SCALINGS, *(["spectra"] if auto and has_curves else []))
    return replace(
        given,
        classify=has_target,
        scaling=given.scaling or ((NO_STEPS,) if recalls else scalings),
        neighbors=given.neighbors or (NEIGHBORS_TO_RECALL if recalls else DEFAULT_NEIGHBORS,),
        model=given.model or (("all",) if auto else ()),
        C=tuple(sorted(given.C or (_AUTO_COSTS if auto else [DEFAULT_C]))),
        whiten=whiten,
        gamma=given.gamma or ("auto" if whiten else "scale",),
    )


def _metrics(task: str) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.task == task]


def _models(
    names: Sequence[str], task: str, own: Mapping[str, Model], is_sparse: bool
) -> dict[str, Model]:
    offered = models_for(task)
    models: dict[str, Model] = {}
    instead = f"--model {listed(offered, joiner='or')}"
    for name in names or list(offered)[:1]:
        if name in own:
            model = own[name]
        elif (word := values.word(name)) == "all":
            models |= {n: m for n, m in offered.items() if not (is_sparse and m.finds_components)}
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


def _largest(sweep: str) -> int:
    return max(each[-1] for each in values.sweep_ranges(sweep))


def default_sweep(
    rank: int, *, top: int = _DEFAULT_TOP, steps: int = 16, to_the_end: bool = False
) -> str:
    """All components only turn the columns, so `to_the_end` lets "no PCA" be chosen."""
    top = min(rank, top)
    ks = {*range(1, min(top, _EVERY_K_UP_TO) + 1), rank if to_the_end else top}
    if top > _EVERY_K_UP_TO:
        ks |= set(np.geomspace(_EVERY_K_UP_TO, top, steps + 1).round().astype(int).tolist())
    runs = [[k for _, k in run] for _, run in groupby(enumerate(sorted(ks)), lambda e: e[1] - e[0])]
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def _swept_ks(
    space: SearchSpace, fixed_ks: dict[str, int], features: int
) -> tuple[dict[str, list[int]], list[Note]]:
    sweep, ranks, ranges = space.settings.sweep, space.ranks, values.sweep_ranges(space.sweep)
    top_rank = max(ranks.values())
    if min(each[0] for each in ranges) > top_rank:
        raise InputError(
            f"--sweep {sweep} lies wholly beyond the rank: this data has at most "
            f"{top_rank} components. Try --sweep 1-{top_rank}."
        )
    wanted = _largest(sweep) if sweep else min(features, _DEFAULT_TOP)
    swept, added, notes = {}, [], []
    cut: dict[int, list[str]] = {}
    for name, rank in ranks.items():
        ks = set(values.sweep_counts(space.sweep, rank))
        fixed = fixed_ks.get(name, 0)
        if max(wanted, fixed) > rank:
            cut.setdefault(rank, []).append(name)
        if fixed and min(fixed, rank) not in ks:
            ks.add(min(fixed, rank))
            added.append(f"{min(fixed, rank)} ({name})")
        swept[name] = sorted(ks)

    if cut:
        stops = "; ".join(f"{k} under the scaling {listed(names)}" for k, names in cut.items())
        reason = "The training rows have no more independent directions (their rank)."
        notes.append(Note("rank", f"k stops at {stops}. {reason}"))
    if added and sweep:
        message = f"Added k = {listed(added)} to the sweep, as the choice."
        notes.append(Note("sweep-extended", message))
    if sweep is None and top_rank > _largest(space.sweep):
        message = f"The default sweep stops at k = {_DEFAULT_TOP} of {top_rank:,}; see --sweep."
        notes.append(Note("sweep-capped", message))
    return swept, notes


def _fixed_ks(
    pcas: Mapping[str, FittedPCA], settings: Components
) -> tuple[dict[str, int] | None, list[Note]]:
    if settings.components:
        return dict.fromkeys(pcas, settings.components), []
    rule, notes = settings.criterion, []
    if rule is None or rule in SCORE_CRITERIA:
        return None, []
    ks = {name: k for name, each in pcas.items() if (k := each.criteria[rule]) is not None}
    for name, recall in ((name, pcas[name].recall) for name in pcas if name not in ks):
        if recall:
            ks[name] = recall[-1].k
            message = (
                f"Under the scaling {name}, {pcas[name].undefined[rule]} of the neighbours. Took "
                "those; widen --sweep, or lower --threshold."
            )
            notes.append(Note("recall-short", message, "warning"))
    why = {name: each.undefined[rule] for name, each in pcas.items() if name not in ks}
    alike = {reason: listed(name for name in why if why[name] == reason) for reason in why.values()}
    if reasons := listed(f"{names} ({reason})" for reason, names in alike.items()):
        problem = f"The rule {rule} has no answer under the scaling {reasons}"
        if not ks:
            raise InputError(f"{problem}. Choose another --criterion, such as parallel.")
        notes.append(Note("criterion-undefined", f"{problem}, so that cannot be chosen."))
    if cut := listed(n for n, k in ks.items() if k == pcas[n].rank and pcas[n].remaining_variance):
        message = f"Under the scaling {cut}, the rule {rule} keeps all the components that were"
        notes.append(Note("sweep-capped", f"{message} computed. Widen --sweep.", "warning"))
    if empty := listed(name for name, k in ks.items() if k == 0):
        problem = f"The rule {rule} keeps 0 components under the scaling {empty}"
        message = f"{problem}: it finds no structure. Used 1 component instead."
        notes.append(Note("no-structure", message, "warning"))
    return {name: max(k, 1) for name, k in ks.items()}, notes
