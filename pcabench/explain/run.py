"""The explaining stage: all that a result says of the chosen components, the rows and the fit."""

from dataclasses import dataclass, field, replace

from pcabench.explain import caveats, profiles
from pcabench.explain.associations import Association, associations
from pcabench.explain.coefficients import Coefficients, find_terms
from pcabench.explain.firmness import Firmness, find_firmness
from pcabench.explain.importance import Importance, find_importance
from pcabench.explain.loadings import Loadings, find_loadings
from pcabench.explain.outliers import Outliers, RowDiagnostics, diagnose_rows, outlier_notes
from pcabench.explain.profiles import Curves, Profiles, Sample
from pcabench.messages import Note
from pcabench.models.base import LinearRule
from pcabench.pca.adequacy import Adequacy, judge_adequacy
from pcabench.predict.components import Axes, ChosenBasis
from pcabench.predict.refit import Refitter
from pcabench.predict.validation import unlike_training
from pcabench.schema.building import Prepared
from pcabench.search.resampling import Resampling
from pcabench.search.run import Search
from pcabench.search.selection import Selection
from pcabench.steps.recipe import NO_STEPS
from pcabench.threads import Pool


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """What the choice means. A part is None where it does not apply, or was not stored."""

    adequacy: Adequacy
    sample: Sample | None
    rows: RowDiagnostics
    outliers: Outliers | None = None
    curves: Curves | None = None
    coefficients: list[float] | None = None
    """Of a linear regression, on the features after the recipe."""
    own_components: Axes | None = None
    """Where the chosen model finds its own."""
    associations: list[Association] = field(default_factory=list)
    loadings: Loadings | None = None
    profiles: Profiles | None = None
    importance: list[Importance] = field(default_factory=list)
    firmness: Firmness | None = None
    terms: Coefficients | None = None


def explain(
    chosen: ChosenBasis,
    search: Search,
    data: Prepared,
    splits: Resampling,
    pool: Pool,
    refitter: Refitter | None,
) -> tuple[Explanation, list[Note]]:
    """The explanation of the choice, and notes on what stands out in it."""
    dataset, selection, settings = chosen.dataset, search.selection, search.space.settings
    annotations, kind = data.annotations, data.summary.kind
    scaling, k, pca = search.scaling, search.k, search.pcas[search.scaling]
    suitability = pool.submit(judge_adequacy, dataset.training, search.bases)
    importance = refitter and pool.submit(find_importance, refitter)
    terms = refitter and pool.submit(find_terms, refitter)
    rows, outliers, odd_columns = diagnose_rows(chosen, annotations, splits, settings.seed, pool)
    is_image, wrong = bool(settings.image), profiles.held_out_predictions(selection, rows)[1]
    described = pool.submit(profiles.describe_profiles, chosen, rows, wrong, odd_columns, is_image)
    loadings, about_rotation = find_loadings(chosen, rows, settings.rotate, pool)
    if (loadings.rotation or kind == "questionnaire") and not dataset.is_sparse:
        loadings = loadings.with_alpha(dataset.training)
    rotated = loadings.rotated_rows(rows)
    firm = pool.submit(
        find_firmness, chosen, pca, loadings, rotated.coordinates, splits.groups, settings
    )
    # The components of parallel analysis never saw the target.
    count = max(pca.criteria["parallel"] or 0, 1)
    unsupervised = chosen.pca.project(dataset.training, count) if selection else None
    in_units, points = replace(dataset, groups=splits.groups), rows.coordinates[:, :k]
    variables, rotation, seed = annotations.variables, loadings.score_matrix, settings.seed
    tracked = associations(in_units, variables, points, rotation, unsupervised, seed, pool.map)
    adequacy, notes = suitability.result()
    notes += caveats.dominant_column(search.bases.get(NO_STEPS), dataset, scaling)
    notes += outlier_notes(
        outliers,
        rows,
        selection,
        settings.exclude,
        is_calibration=kind == "spectra" and dataset.task == "regress",
    )
    notes += unlike_training(len(outliers.test_rows) if outliers else 0, dataset)
    notes += [
        *caveats.singular_cells(
            pca, chosen.pca, len(dataset.schema.shares), search.space.criterion
        ),
        *about_rotation,
    ]
    bases = search.bases | {scaling: chosen.pca}
    explanation = Explanation(
        adequacy=adequacy,
        sample=profiles.describe_sample(dataset, settings, bases, scaling, k),
        rows=rotated,
        outliers=outliers,
        curves=profiles.describe_curves(dataset, chosen.pca.recipe),
        coefficients=_coefficients(refitter) if refitter else None,
        own_components=chosen.own_axes(),
        associations=tracked,
        loadings=loadings,
        firmness=_with_picks(firm.result(), selection),
        profiles=described.result(),
        importance=importance.result() if importance else [],
        terms=terms.result() if terms else None,
    )
    return explanation, notes


def _with_picks(found: Firmness | None, selection: Selection | None) -> Firmness | None:
    """The firmness, with how often the scores pick each k where no rule on eigenvalues does."""
    picks = selection.stability.ks if selection and selection.stability else {}
    return replace(found, k=found.k or picks) if found else None


def _coefficients(refitter: Refitter) -> list[float] | None:
    if refitter.model.task != "regress" or not isinstance(refitter.model, LinearRule):
        return None
    terms = refitter.estimator.on_columns(refitter.whole)
    return terms and list(refitter.whole.recipe.widened(terms.weights.T)[0].tolist())
