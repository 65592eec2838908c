"""All that a study found. result.json stores it, and every output is made from it alone."""

import hashlib
import json
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pcabench.arrays import Ints
from pcabench.explain.outliers import RowDiagnostics
from pcabench.explain.profiles import rows_to_show
from pcabench.explain.run import Explanation
from pcabench.messages import Note
from pcabench.models.base import Model
from pcabench.pca.fitted import FittedPCA
from pcabench.predict.components import Axes
from pcabench.predict.validation import Validation
from pcabench.schema.dataset import DataSummary
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.settings.experiment import Experiment
from pcabench.settings.files import anchored, from_schema_1, relative_paths
from pcabench.settings.study import SCORE_CRITERIA
from pcabench.steps.recipe import Recipe, parse_recipe

NOT_THE_METHOD = ("data", "test", "validate", "labels", "show_sample")
"""Settings in which two equal studies may differ. Their files count by content, not by place."""


@dataclass(frozen=True)
class Choice:
    """The scaling and the k to use. With a target, the Selection has the whole candidate."""

    scaling: str
    k: int
    """Without PCA: how many components the scores and loadings describe."""
    criterion: str
    cumulative_variance: float
    uses_pca: bool = True


@dataclass(frozen=True, kw_only=True)
class Record(Explanation):
    """A finished study, without its data. A new field needs a default, for stored results."""

    choice: Choice
    selection: Selection | None
    """None under --no-target."""
    data: DataSummary
    experiment: dict[str, Any]
    versions: dict[str, str]
    notes: list[Note]
    scalings: dict[str, FittedPCA]
    validation: Validation | None = None
    is_sweep_given: bool = True
    """False where the preset gave the values of k."""
    cut_short: list[str] = field(default_factory=list)
    """The keys of which a stored result has only a part."""
    methods: str | None = None
    """The methods paragraph of a stored result, as the release that ran it wrote it."""
    folder: str = ""
    """Where the paths in `experiment` start from, once it is saved or loaded. It is not stored."""

    @cached_property
    def settings(self) -> Experiment:
        stored = Experiment().with_settings(self.experiment, source="experiment")
        stored = anchored(stored, Path(self.folder))
        return stored if "preset" in self.experiment else from_schema_1(stored)

    @property
    def public_experiment(self) -> dict[str, Any]:
        """The settings to show. Until it is saved, a file elsewhere goes by its name alone."""
        paths = {} if self.folder else relative_paths(self.experiment, Path())
        names = {key: Path(x).name if x.startswith("..") else x for key, x in paths.items()}
        return self.experiment | names

    def moved_to(self, folder: Path) -> "Record":
        """The record, with its paths relative to that folder. An absolute one tells of the user."""
        paths = relative_paths(self.settings.recorded(), folder)
        return replace(self, experiment=self.experiment | paths, folder=os.path.realpath(folder))

    @cached_property
    def shown_rows(self) -> RowDiagnostics:
        """As many rows as a plot can show. A large result stores no others."""
        if not self.rows.complete:
            return self.rows
        if self.profiles:
            return self.rows.among(self.profiles.shown)
        none_wrong = np.zeros(len(self.rows.rows), bool)
        return self.rows.among(np.union1d(*rows_to_show(self.rows, none_wrong)).tolist())

    @property
    def pca(self) -> FittedPCA:
        return self.scalings[self.choice.scaling]

    @property
    def unrotated_axes(self) -> Axes:
        return self.own_components or Axes("PCA", self.pca.shares, self.pca.components)

    @property
    def axes(self) -> Axes:
        """The directions of the rows' coordinates, after any rotation."""
        plain, found = self.unrotated_axes, self.loadings
        return Axes(plain.method, found.shares, found.final.T) if found and found.shares else plain

    @property
    def rules(self) -> list[dict[str, Any]]:
        """What each criterion would give. Label-free rules apply to the chosen scaling."""
        picks = self.selection.picks if self.selection else {}
        by_score = {rule: each for rule, each in picks.items() if rule in SCORE_CRITERIA}
        found: dict[str, tuple[str, int | None]] = {
            rule: (each.scaling, self.k_of(each)) for rule, each in by_score.items()
        }
        found |= {rule: (self.choice.scaling, k) for rule, k in self.pca.criteria.items()}
        return [
            {"criterion": rule, "scaling": name, "k": k}
            | {"cumulative_variance": None if k is None else self.scalings[name].variance_kept(k)}
            | {"score": picks[rule].score if rule in picks else None}
            for rule, (name, k) in found.items()
        ]

    def k_of(self, candidate: Candidate) -> int:
        """Its number of components: without PCA, all that there are."""
        return candidate.k or self.scalings[candidate.scaling].rank

    def confusion_counts(self) -> tuple[Ints, int]:
        """True by predicted class, and how often each row counts: once, if predictions are held."""
        assert self.selection is not None
        held_out, chosen = self.selection.cv.held_out, self.selection.chosen
        if not len(held_out.rows):
            return np.array(self.selection.confusion), self.settings.repeats or 1
        classes = len(self.data.class_names)
        return held_out.confusion(chosen.predictions, classes, once=True), 1

    def recipe(self, scaling: str) -> Recipe:
        recipe = parse_recipe(scaling, impute=self.settings.missing == "impute")
        return recipe.along(self.data)

    @property
    def is_grouped(self) -> bool:
        """Whether the splits kept groups together. Groups from Python have no setting."""
        return bool(self.rows.groups or self.settings.group)

    @property
    def fingerprint(self) -> str:
        """A hash of the data, the settings and the choice, which ties a model to its result."""
        chosen = self.selection and self.selection.chosen
        parts = [
            [each.sha256 for each in self.data.inputs],
            {name: each for name, each in self.experiment.items() if name not in NOT_THE_METHOD},
            [self.choice.scaling, self.choice.k],
            chosen and [chosen.model, chosen.params],
        ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def trains_on_sample(self, model: Model) -> bool:
        """Whether --max-train-rows keeps some of the rows from this model."""
        return model.is_slow and 0 < self.settings.max_train_rows < self.data.rows
