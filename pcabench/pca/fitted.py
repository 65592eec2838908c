"""Each recipe's PCA of all training rows, and the k that each label-free rule gives it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from pcabench.arrays import Floats, Matrix, row_blocks
from pcabench.messages import InputError, Note, listed
from pcabench.pca.basis import Basis, decomposed, fit_basis, fit_recipe
from pcabench.pca.parallel import null_eigenvalues, plan_null
from pcabench.pca.rules import RULES, Undefined, apply_rule, kaiser_line
from pcabench.pca.scatter import Pass, Scatter
from pcabench.schema.dataset import Dataset, column_owners
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import DEFAULT_THRESHOLDS
from pcabench.steps.base import Refusal
from pcabench.steps.recipe import Recipe
from pcabench.tables.blocks import CELLS_PER_BLOCK
from pcabench.threads import Mapper, Pool

_MOST_COLUMNS_FOR_ALL_COMPONENTS = 1000
_LONG = 20
_MOST_ROWS = 0.8


@dataclass(frozen=True)
class Reconstruction:
    """How well k components rebuild the scaled rows."""

    k: int
    mse: float
    test_mse: float | None
    cumulative_variance: float


@dataclass(frozen=True)
class Explained:
    """How much of a hidden cell of a held-out row k components predict."""

    k: int
    explained: float


@dataclass(frozen=True)
class Recall:
    """The share of a held-out row's nearest rows that are still so in k components."""

    k: int
    recall: float
    standard_error: float

    @property
    def interval(self) -> tuple[float, float]:
        reach = 1.96 * self.standard_error
        return max(self.recall - reach, 0.0), min(self.recall + reach, 1.0)


@dataclass(frozen=True)
class FittedPCA:
    """What a result says of one recipe, with or without a target."""

    eigenvalues: list[float]
    criteria: dict[str, int | None]
    undefined: dict[str, str]
    """Why each rule without a k has none."""
    kaiser_line: float
    parallel_line: list[float] | None
    components: Floats
    """Components x all features, with 0 for a column that the recipe drops."""
    reconstruction: tuple[Reconstruction, ...] = ()
    """One for each swept k, ascending."""
    held_out: list[Explained] | None = None
    recall: list[Recall] | None = None
    remaining_variance: float | None = None
    """Set where only the first components were computed: that of all the others."""
    parallel_shuffles: int | None = None
    """How many gave `parallel_line`. None where it is from Wishart draws, which are quicker."""

    def with_rule(self, rule: str, k: int | None, why_not: str = "") -> "FittedPCA":
        undefined = self.undefined | ({rule: why_not} if k is None else {})
        return replace(self, criteria=self.criteria | {rule: k}, undefined=undefined)

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def rule_ks(self) -> dict[str, int]:
        """The k at which each rule that has an answer is scored: 1 where it keeps none."""
        return {rule: max(k, 1) for rule, k in self.criteria.items() if k is not None}

    @property
    def shares(self) -> list[float]:
        total = sum(self.eigenvalues) + (self.remaining_variance or 0)
        return [eigenvalue / total for eigenvalue in self.eigenvalues]

    def variance_kept(self, k: int) -> float:
        running = np.cumsum(self.eigenvalues)
        return float(running[k - 1] / (running[-1] + (self.remaining_variance or 0))) if k else 0.0

    def swept(self, basis: Basis, test_mse: Mapping[int, float | None], k: int) -> "FittedPCA":
        """A copy with the errors at the ks of `test_mse`, and components for those and for k."""
        pca, top = basis.pca, max(*test_mse, k)
        mse, kept = pca.training_errors().tolist(), pca.cumulative_variance().tolist()
        errors = tuple(Reconstruction(k, mse[k - 1], test_mse[k], kept[k - 1]) for k in test_mse)
        is_wide = basis.recipe.width > min(pca.rows, _MOST_COLUMNS_FOR_ALL_COMPONENTS)
        components = basis.recipe.widened(pca.components[: max(top, 2) if is_wide else None])
        return replace(self, components=components, reconstruction=errors)


def fit_bases(
    dataset: Dataset, recipes: Mapping[str, Recipe], settings: Experiment, count: int, pool: Pool
) -> tuple[dict[str, Basis], dict[str, FittedPCA], list[Note]]:
    """Each recipe's PCA of the training rows, and its rules. A sparse table gets `count` axes."""
    # A lone recipe would leave the other cores idle, so the parts of its work go out to them.
    outer, inner = (map, pool.map) if len(recipes) == 1 else (pool.map, map)
    known, rows = _in_one_pass(dataset, recipes, pool), np.arange(dataset.train_rows)

    def fit(name: str) -> Basis:
        recipe = recipes[name]
        return known.get(name) or decomposed(
            *fit_recipe(recipe, dataset, rows), count, mapper=inner
        )

    fitted = zip(recipes, outer(fit, recipes), strict=True)
    bases = {name: basis for name, basis in fitted if basis.pca.rank}
    notes = flat_scalings([name for name in recipes if name not in bases], bases, "the table")
    pcas = outer(lambda basis: _with_rules(dataset, basis, settings, inner), bases.values())
    return bases, dict(zip(bases, pcas, strict=True)), notes


def _in_one_pass(dataset: Dataset, recipes: Mapping[str, Recipe], pool: Pool) -> dict[str, Basis]:
    """A long sample fills the memory as it is, so these recipes never copy it whole."""
    rows, width = dataset.training.shape
    if not dataset.is_sample or dataset.is_sparse or rows <= _LONG * max(width, 100):
        return {}
    some = np.arange(0, rows, rows // 2000)
    bases: dict[str, Basis] = {}
    passes: dict[object, Scatter] = {}
    blocks = [[block] for _, block in row_blocks(dataset.training, CELLS_PER_BLOCK // width)]
    for name, recipe in recipes.items():
        plan = Pass.of(fit_recipe(recipe, dataset, some)[0], dataset.features[some])
        if plan.is_exact:
            # The usual way names the cell that a step refuses.
            with suppress(Refusal):
                if (steps := recipe.steps[: len(plan.early.states)]) not in passes:
                    passes[steps] = sum(pool.map(plan.scatter, blocks), Scatter())
                bases[name] = plan.basis(passes[steps])
    return bases


def flat_scalings(flat: list[str], others: Mapping[str, object], where: str) -> list[Note]:
    """A warning of the scalings under which nothing varies, or an error if no other is left."""
    problem = f"Under the scaling {listed(flat)}, all rows of {where} are the same"
    if not others:
        raise InputError(f"{problem}. Try another --scaling, or add columns that vary.")
    return [Note("scaling-skipped", f"{problem}, so it is left out.", "warning")] if flat else []


def _parallel_on_complete_rows(dataset: Dataset, basis: Basis, null: Floats) -> int:
    """A component that the complete rows do not show is not kept, if they are most of the rows."""
    rows = np.flatnonzero(~np.isnan(dataset.training).any(axis=1))
    if len(rows) < _MOST_ROWS * dataset.train_rows:
        return len(null)
    pca = fit_basis(basis.recipe.recipe, dataset, rows, 0)[0].pca
    return apply_rule("parallel", pca.first(len(null)), 0, null, asked_for=True)


def _with_rules(dataset: Dataset, basis: Basis, settings: Experiment, mapper: Mapper) -> FittedPCA:
    pca, asked, null, recipe = basis.pca, settings.criterion, None, basis.recipe
    owners = column_owners(dataset.schema.level_spans, recipe.width)[recipe.columns][pca.varying]
    plan = plan_null(pca, is_asked=asked == "parallel", has_levels=len({*owners}) < len(owners))

    def scaled() -> Matrix:
        learned_from = recipe.recipe.regresses and recipe.recipe.fit_transform(dataset.training)
        return learned_from[1] if learned_from else recipe.transform(dataset.training)

    if plan.affordable or asked == "parallel":
        null = null_eigenvalues(pca, scaled, plan, settings.seed, mapper, owners)
    cut_offs = DEFAULT_THRESHOLDS | {asked: settings.threshold or 0.0}
    ks, undefined = dict[str, int | None].fromkeys(RULES), {}
    for rule in RULES:
        try:
            ks[rule] = apply_rule(rule, pca, cut_offs.get(rule, 0), null, asked_for=rule == asked)
        except Undefined as reason:
            undefined[rule] = str(reason)
    if null is not None and dataset.has_missing and recipe.recipe.regresses:
        ks["parallel"] = min(ks["parallel"] or 0, _parallel_on_complete_rows(dataset, basis, null))
    lines = kaiser_line(pca, cut_offs["kaiser"]), None if null is None else null.tolist()
    found = FittedPCA(pca.eigenvalues.tolist(), ks, undefined, *lines, pca.components)
    shuffles = None if null is None or plan.method == "wishart" else plan.draws
    return replace(found, remaining_variance=pca.remainder, parallel_shuffles=shuffles)
