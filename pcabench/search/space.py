"""The rows of the one search: recipes, component counts and models, each with its role."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby, product

import numpy as np

from pcabench.messages import InputError, Note, listed
from pcabench.models.base import Model, Params
from pcabench.pca.fitted import FittedPCA, flat_scalings
from pcabench.search.metrics import Metric
from pcabench.search.results import Candidate, Role
from pcabench.search.tasks import Fold
from pcabench.settings import values
from pcabench.settings.experiment import Experiment
from pcabench.settings.presets import Rival
from pcabench.settings.study import NEIGHBOURS, SCORE_CRITERIA, Components
from pcabench.steps.recipe import Recipe

_EVERY_K_UP_TO, _DEFAULT_TOP = 16, 256
_MOST_ROWS_FOR_EXTRA_FITS = 5000


@dataclass(frozen=True)
class SearchSpace:
    """Recipes x component counts x models x their parameters, and the rivals to those."""

    settings: Experiment
    """With every default filled in that the task decides."""
    recipes: dict[str, Recipe]
    models: dict[str, Model]
    metric: Metric | None
    """None under --no-target."""
    rivals: list[tuple[Rival, Model]]
    is_sparse: bool
    """Then nothing is swept without PCA, which would take dense columns."""
    features: int = 0
    ranks: dict[str, int] = field(default_factory=dict)
    """By scaling, the smallest rank of any training set. `with_ks` fills in this and the rest."""
    ks: dict[str, list[int]] = field(default_factory=dict)
    fixed_ks: dict[str, int] | None = None
    """What a rule or --components dictates. None where the scores choose."""

    @property
    def criterion(self) -> str:
        return self.settings.criterion or "components"

    @property
    def is_k_open(self) -> bool:
        """Whether the scores alone decide k: no sweep, count or rule was given, and no rotation."""
        needs_pca = self.settings.sweep or self.settings.rotate or self.is_sparse
        return self.criterion in SCORE_CRITERIA and not needs_pca

    @property
    def may_skip_pca(self) -> bool:
        """Whether any model may be chosen without PCA."""
        return self.is_k_open and self.settings.defaults.chooses_model

    @property
    def sweep(self) -> str:
        """The values of k: as typed, or else as the ranks decide them."""
        return self.sweep_to(max(self.ranks.values()))

    def sweep_to(self, rank: int) -> str:
        """The sweep for a table of this rank: the user's own, or the default."""
        if self.settings.sweep:
            return self.settings.sweep
        # Recall creeps up, so its criterion needs small steps, and all the way.
        if self.criterion == NEIGHBOURS:
            return default_sweep(rank, top=rank, steps=48)
        if not (ks := self.settings.defaults.ks):
            return default_sweep(rank - (self.may_skip_pca and rank > 1))
        # All the components are only the columns, rotated: that is the row without PCA.
        last = [] if self.may_skip_pca and rank > 1 else [min(rank, ks[-1])]
        return _spelled({*(k for k in ks if k < rank), *last})

    @property
    def most_components(self) -> int:
        """The components to compute for a sparse table."""
        return max(_largest(self.sweep_to(_DEFAULT_TOP)), self.settings.components or 0, 2)

    def candidates(self, pcas: Mapping[str, FittedPCA], slow_rows: int) -> list[Candidate]:
        """Every row of the search. The swept ones come first, in the order that breaks ties."""
        swept, ruled = list[Candidate](), list[Candidate]()
        for name, ks in self.ks.items():
            swept += self._rows(name, [*ks, *([] if self.is_sparse else [None])], slow_rows)
            if self.scores_every_rule(slow_rows):
                others = {k for k in pcas[name].rule_ks.values() if k <= self.ranks[name]}
                rows = self._rows(name, sorted(others.difference(ks)), slow_rows)
                ruled += [replace(each, role="rule") for each in rows]
        rivals = (row for each in self.rivals for row in self._rival_rows(*each))
        return [*swept, *ruled, *dict.fromkeys(rivals)]

    def _rows(self, scaling: str, ks: Iterable[int | None], rows: int) -> list[Candidate]:
        shape, cells = (rows, self.features), self.settings.defaults.forest_cells
        found = (
            _candidate(scaling, k, name, model.within(params, shape, cells), whiten, role)
            for k in ks
            for name, model in self.models.items()
            if (role := self._role(model, scaling, k, rows))
            for whiten in self._whitenings(model)
            for params in self._grid(model)
        )
        # Without PCA, all values of gamma are one candidate.
        return list(dict.fromkeys(found))

    def _role(self, model: Model, scaling: str, k: int | None, rows: int) -> Role | None:
        """What the model is in the search at this k. None where it is not worth a fit."""
        is_alone = len(self.models) == 1
        if k and (is_alone and not self.is_k_open):
            return "swept"
        if k:
            is_quick = rows <= self.settings.defaults.entrant(model.name).swept_rows
            return "swept" if model.wants_pca and (is_quick or not self.is_k_open) else None
        if model.wants_pca:
            return "swept" if self.may_skip_pca and not model.finds_components else "unreduced"
        # One scaling of the columns is as good as another to it, and each fit is slow.
        first = "column" if "column" in self.ks else next(iter(self.ks))
        if scaling == first or (is_alone and not self.recipes[scaling].can_undo):
            return "swept" if self.is_k_open else "unreduced"
        return None

    def _rival_rows(self, rival: Rival, model: Model) -> Iterator[Candidate]:
        names = [x for name in rival.scaling for x in (self.ks if name == "swept" else [name])]
        grid = model.grid(replace(self.settings, C=rival.C or self.settings.C))
        for name, params in product(names, grid):
            ks: Iterable[int | None] = [None]
            if rival.role == "on-components" or rival.own_components:
                # The sweep has these rows already, if it has the model.
                open_ks = [] if model.name in self.models else self.ks[name]
                ks = open_ks = [k for k in open_ks if k == (self.fixed_ks or {}).get(name, k)]
                if rival.own_components:
                    ks = range(1, min(max(open_ks, default=0), rival.own_components) + 1)
            whiten = self._whitenings(model)[0]
            yield from (_candidate(name, k, model.name, params, whiten, rival.role) for k in ks)

    def _grid(self, model: Model) -> list[Params]:
        """Its parameters. Of the preset's values of C, a model that fits each apart gets one."""
        is_costly = self.settings.defaults.C == self.settings.C and not model.shares_costs
        return model.grid(replace(self.settings, C=self.settings.C[: 1 if is_costly else None]))

    def _whitenings(self, model: Model) -> list[bool]:
        if model.finds_components:
            return [False]
        if self.settings.whiten is None:
            return [True, False] if model.minds_whitening else [True]
        return [self.settings.whiten]

    def scores_every_rule(self, slow_rows: int) -> bool:
        """Whether a rule's k is fitted even where it lies outside the sweep."""
        return slow_rows <= _MOST_ROWS_FOR_EXTRA_FITS or not self.settings.sweep

    def widest(self, pca: FittedPCA, slow_rows: int, top_rank: int) -> int:
        """The most components that any candidate needs. Folds are decomposed only this far.

        All scalings share the sweep of the one with the `top_rank`.
        """
        rules = pca.criteria if self.scores_every_rule(slow_rows) else [self.criterion]
        asked = [_largest(self.sweep_to(top_rank)), self.settings.components or 0]
        return min(pca.rank, max(asked + [pca.criteria.get(r) or 0 for r in rules]))

    def with_ks(
        self, pcas: Mapping[str, FittedPCA], folds: Mapping[str, list[Fold]], features: int
    ) -> tuple["SearchSpace", list[Note]]:
        """This space with its values of k, which stop at the rank of each scaling's folds."""
        lowest = {
            name: min([len(pca.eigenvalues), *(len(fold.eigenvalues) for fold in folds[name])])
            for name, pca in pcas.items()
        }
        ranks = {name: rank for name, rank in lowest.items() if rank}
        flat = flat_scalings([name for name in pcas if not lowest[name]], ranks, "a training fold")
        fixed, rule_notes = _fixed_ks({name: pcas[name] for name in ranks}, self.settings)
        ks, sweep_notes = _swept_ks(replace(self, ranks=ranks), fixed or {}, features)
        fixed = fixed and {name: min(k, ranks[name]) for name, k in fixed.items()}
        found = replace(self, features=features, ranks=ranks, ks=ks, fixed_ks=fixed)
        return found, flat + rule_notes + sweep_notes


def _candidate(
    scaling: str, k: int | None, model: str, params: Params, whiten: bool, role: Role
) -> Candidate:
    """A setting that is still to be tried. Without PCA, there is nothing to whiten."""
    # A gamma that suits components does not suit the columns, so let those set it.
    own = {n: "scale" if n == "gamma" and not k else value for n, value in params.items()}
    return Candidate(scaling, k, model, own, whiten and bool(k), role=role)


def _largest(sweep: str) -> int:
    return max(each[-1] for each in values.sweep_ranges(sweep))


def default_sweep(rank: int, *, top: int = _DEFAULT_TOP, steps: int = 16) -> str:
    """Every small k, then `steps` growing steps up to `top`."""
    top = min(rank, top)
    ks = {*range(1, min(top, _EVERY_K_UP_TO) + 1), top}
    if top > _EVERY_K_UP_TO:
        ks |= set(np.geomspace(_EVERY_K_UP_TO, top, steps + 1).round().astype(int).tolist())
    return _spelled(ks)


def _spelled(ks: set[int]) -> str:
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
    swept, notes = {}, []
    cut: dict[int, list[str]] = {}
    for name, rank in ranks.items():
        ks = set(values.sweep_counts(space.sweep, rank))
        fixed = fixed_ks.get(name, 0)
        swept[name] = sorted(ks | {min(fixed, rank)} - {0})
        if max(wanted, fixed) > rank == swept[name][-1]:
            cut.setdefault(rank, []).append(name)

    if cut:
        stops = "; ".join(f"{k} under the scaling {listed(names)}" for k, names in cut.items())
        reason = "The training rows have no more independent directions (their rank)."
        notes.append(Note("sweep-capped", f"k stops at {stops}. {reason}", routine=True))
    if sweep is None and top_rank > _largest(space.sweep) == _DEFAULT_TOP:
        message = f"The default sweep stops at k = {_DEFAULT_TOP} of {top_rank:,}; see --sweep."
        notes.append(Note("sweep-capped", message, routine=space.may_skip_pca))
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
            notes.append(Note("sweep-capped", message, "warning"))
    why = {name: each.undefined[rule] for name, each in pcas.items() if name not in ks}
    alike = {reason: listed(name for name in why if why[name] == reason) for reason in why.values()}
    if reasons := listed(f"{names} ({reason})" for reason, names in alike.items()):
        problem = f"The rule {rule} has no answer under the scaling {reasons}"
        if not ks:
            raise InputError(f"{problem}. Choose another --criterion, such as parallel.")
        notes.append(Note("scaling-skipped", f"{problem}, so that cannot be chosen."))
    if cut := listed(n for n, k in ks.items() if k == pcas[n].rank and pcas[n].remaining_variance):
        message = f"Under the scaling {cut}, the rule {rule} keeps all the components that were"
        notes.append(Note("sweep-capped", f"{message} computed. Widen --sweep.", "warning"))
    if empty := listed(name for name, k in ks.items() if k == 0):
        problem = f"The rule {rule} keeps 0 components under the scaling {empty}"
        message = f"{problem}: it finds no structure. Used 1 component instead."
        notes.append(Note("no-structure", message, "warning"))
    return {name: max(k, 1) for name, k in ks.items()}, notes
