"""PCACV: a study as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from pcabench.api.options import Estimator, Splits, plain_values, settled
from pcabench.api.result import Result
from pcabench.arrays import Floats, Matrix, is_sparse
from pcabench.messages import InputError, Observer
from pcabench.schema.new_rows import read_new_rows
from pcabench.settings.data import CLASSES_IF_POSSIBLE, Reading, Supplied
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import SCORE_CRITERIA
from pcabench.study.run import run_study
from pcabench.tables.cells import MISSING
from pcabench.tables.frames import table_from_frame
from pcabench.tables.matrices import table_from_array


def _has_text(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and any(each.kind not in "biuf" for each in X.dtypes)


def _can_undo(self: "PCACV") -> bool:
    if hasattr(self, "_basis") and not (recipe := self._basis.recipe.recipe).can_undo:
        raise AttributeError(f"The chosen scaling, {recipe.name}, cannot be undone.")
    return True


@dataclass(kw_only=True, eq=False, repr=False)
class PCACV(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """PCA that chooses its own scaling and number of components.

    The parameters are options of `pcabench.run`, and None means its default. `random_state` is
    its `seed`. After `fit`, `result_` holds the whole study, which a pickle leaves out.
    """

    scaling: str | Sequence[str] | None = None
    sweep: str | int | Iterable[int] | None = None
    criterion: str | None = None
    threshold: float | str | None = None
    components: int | None = None
    tolerance: float | str | None = None
    whiten: bool | None = None
    rotate: str | None = None
    task: str | None = None
    auto: bool | None = None
    model: str | Estimator | Mapping[str, Estimator] | Sequence[str | Estimator] | None = None
    kernel: str | None = None
    C: float | str | Iterable[float] | None = None
    gamma: float | str | Iterable[float | str] | None = None
    neighbors: int | str | Iterable[int] | None = None
    class_weight: str | None = None
    baselines: bool | None = None
    max_train_rows: int | None = None
    folds: int | str | None = None
    repeats: int | None = None
    metric: str | None = None
    missing: Literal["error", "impute"] = "impute"
    as_is: bool | None = None
    jobs: int | None = None
    cv: Splits | None = None
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Run the study, with X's numbers and categories as features. y may be left out."""
        given = plain_values(self.get_params(deep=False))
        cv, seed = given.pop("cv"), given.pop("random_state")
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        if y is None and self.criterion in SCORE_CRITERIA:
            raise InputError(f"The criterion {self.criterion} needs y. Give it, or another one.")
        given |= {"task": None} if y is None else {}
        given |= {"seed": seed, "classify": y is not None}
        experiment, estimators, cv = settled(Experiment(), given, cv)
        if self.missing not in ("error", "impute"):
            raise InputError('PCACV drops no rows. Give missing="error" or missing="impute".')
        if _has_text(X):
            validate_data(self, X, skip_check_array=True)
            table = table_from_frame("X", X.reset_index(drop=True), experiment)
            experiment = replace(experiment, categories="encode")
        else:
            X = self._validated(X, ensure_min_samples=2)
            table = table_from_array("X", X, experiment, getattr(self, "feature_names_in_", None))
        check_consistent_length(X, y, groups)
        table.has_only_features = True
        if y is not None:
            y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
            y = np.where(np.ravel(y) == "", "(empty)", y) if "" in np.ravel(y).tolist() else y
            kind = experiment.task or type_of_target(y, input_name="y", raise_unknown=True)
            task = "regress" if kind == "continuous" else experiment.task or CLASSES_IF_POSSIBLE
            experiment = replace(experiment, task=task)
        # No row is left out, so a label such as NA is one like any other.
        words = {str(x) for each in (y, groups) if each is not None for x in np.ravel(each)}
        kept = tuple(sorted(word for word in words if word.lower() in MISSING))
        experiment = replace(experiment, keep_labels=kept)

        supplied = Supplied(table, y, groups=groups, cv=cv, estimators=estimators)
        study = run_study(experiment, Observer(), supplied)
        self.result_, loadings = Result(study.record, experiment, study), study.record.loadings
        dataset = study.plan.data.dataset
        self._basis = basis = study.basis.first(study.record.choice.k).imputing(dataset)
        self._schema = dataset.schema if table.written else None
        self.n_components_ = self._n_features_out = basis.pca.rank
        rotation = loadings.score_matrix if loadings else None
        rotation = np.eye(basis.pca.rank) if rotation is None else rotation
        self.components_ = basis.recipe.widened(rotation.T @ basis.pca.components)
        self.explained_variance_ = basis.pca.eigenvalues @ np.square(rotation)
        self._to_scores = rotation / np.sqrt(self.explained_variance_) if self.whiten else rotation
        return self

    def transform(self, X: Any) -> Floats:
        """Each row's scores on the chosen components."""
        check_is_fitted(self, "components_")
        if self._schema is None:
            features = self._validated(X, reset=False)
        else:
            validate_data(self, X, skip_check_array=True, reset=False)
            features = read_new_rows(self._schema, X, Reading()).features
        coordinates, _, _ = self._basis.place_new(features)
        if len(refused := np.flatnonzero(~np.isfinite(coordinates).all(axis=1))):
            raise InputError(
                f"X[{refused[0]}] holds a value that the scaling {self._basis.recipe.recipe.name} "
                "cannot take. Correct it, or fit with another scaling."
            )
        return np.asarray(coordinates @ self._to_scores)

    @available_if(_can_undo)  # type: ignore[untyped-decorator]
    def inverse_transform(self, X: Any) -> Floats:
        """Rows in the input's units, rebuilt from their scores. A category gives its levels."""
        check_is_fitted(self, "components_")
        basis, coordinates = self._basis, check_array(X, dtype=np.float64)
        if (width := coordinates.shape[1]) != basis.pca.rank:
            raise InputError(f"X has {width} columns. Give the {basis.pca.rank} of transform.")
        coordinates = coordinates @ np.linalg.inv(self._to_scores)
        return basis.recipe.undo(coordinates @ basis.pca.loadings + basis.pca.mean)

    def _validated(self, X: Any, **checks: Any) -> Matrix:
        finite = "allow-nan" if self.missing == "impute" else True
        checks |= {"dtype": np.float64, "order": "C", "accept_sparse": "csr"}
        rows = validate_data(self, X, ensure_all_finite=finite, **checks)
        return scipy.sparse.csr_array(rows) if is_sparse(rows) else np.asarray(rows)

    def __getstate__(self) -> dict[str, Any]:
        # A shipped estimator must not carry the user's rows.
        return {name: each for name, each in super().__getstate__().items() if name != "result_"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        tags.input_tags.sparse = True
        return tags
