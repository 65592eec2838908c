"""After a study of a sample: the chosen recipe's PCA of all the rows."""

from dataclasses import replace
from functools import partial

from pcabench.messages import InputError, Note, listed
from pcabench.pca.basis import Basis, decomposed
from pcabench.pca.rules import kaiser_line
from pcabench.pca.scatter import Pass, Scatter
from pcabench.schema.dataset import Dataset
from pcabench.schema.sampling import Population
from pcabench.search.run import Search
from pcabench.steps.base import Refusal
from pcabench.tables.blocks import BlockFile, Part
from pcabench.threads import Mapper


def on_all_rows(
    dataset: Dataset, population: Population, search: Search, mapper: Mapper
) -> tuple[Basis, Search]:
    """The chosen basis of all rows, and the search with its eigenvalues. The rules keep their k."""
    sampled, found = search.bases[search.scaling], search.pcas[search.scaling]
    recipe, learned = sampled.recipe.recipe, list[str]()
    try:
        if isinstance(population.table, BlockFile):
            plan = Pass.of(sampled.recipe, dataset.training[:: dataset.train_rows // 2000 + 1])
            parts = mapper(partial(_scatter, population, plan), population.table.parts)
            basis = plan.basis(sum(parts, Scatter()), sampled.pca.rank)
            fits = zip(recipe.steps, plan.early.states, strict=False)
            learned = [step.name for step, state in fits if state]
        else:
            fitted, scaled = recipe.fit_transform(population.features(population.table))
            basis = decomposed(fitted, scaled, sampled.pca.rank)
    except Refusal as refusal:
        problem = f"--scaling {recipe.name} cannot apply to a row outside the sample"
        raise InputError(f"{problem}: {refusal}") from None
    pca = basis.pca
    growth = kaiser_line(pca, 1) / kaiser_line(sampled.pca, 1)
    exact = replace(
        found,
        eigenvalues=pca.eigenvalues.tolist(),
        remaining_variance=pca.remainder,
        criteria={rule: k and min(k, pca.rank) for rule, k in found.criteria.items()},
        kaiser_line=found.kaiser_line * growth,
        parallel_line=found.parallel_line if pca.rank == found.rank else None,
    ).swept(basis, {each.k: each.test_mse for each in found.reconstruction})
    message = (
        f"Under the scaling {recipe.name}, the eigenvalues and components are those of all "
        f"{pca.rows:,} usable rows. All else is from the sample"
        + (f", and so is what {listed(learned)} learned." if learned else ".")
    )
    pcas, notes = search.pcas | {search.scaling: exact}, [*search.notes, Note("sampled", message)]
    return basis, replace(search, pcas=pcas, notes=notes)


def _scatter(population: Population, plan: Pass, part: Part) -> Scatter:
    return plan.scatter(map(population.features, part.blocks()))
