"""PCACV: a study as a scikit-learn transformer."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from pcabench.api.options import Estimator, Splits, plain_values, settled
from pcabench.api.result import Result
from pcabench.arrays import Cells, Floats, Ints, Matrix, buffers, dense, extremes, is_sparse
from pcabench.launch import study_of
from pcabench.messages import InputError, Note, Observer
from pcabench.schema.dataset import Dataset, Input, Schema, Task
from pcabench.schema.lookup import axis_of
from pcabench.schema.sampling import stays_sparse
from pcabench.schema.target import MOST_EVIDENT_CLASSES, why_not_classes
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import SCORE_CRITERIA
from pcabench.study.model import refit
from pcabench.tables import limits
from pcabench.tables.frames import as_text


def _can_undo(self: "PCACV") -> bool:
    if hasattr(self, "_fitted") and not (recipe := self._fitted.basis.recipe.recipe).can_undo:
        raise AttributeError(f"The chosen scaling, {recipe.name}, cannot be undone.")
    return True


@dataclass(kw_only=True, eq=False, repr=False)
class PCACV(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """PCA that chooses its own scaling and number of components.

    The parameters are options of `pcabench.run`, and None means its default. `random_state` is
    its `seed`. After `fit`, `result_` holds the whole study.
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
    missing: Literal["error", "impute"] = "error"
    jobs: int | None = None
    cv: Splits | None = None
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Every column of X is a feature. Without y, the study has no target."""
        given = plain_values(self.get_params(deep=False))
        cv, seed = given.pop("cv"), given.pop("random_state")
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        if y is None and self.criterion in SCORE_CRITERIA:
            raise InputError(
                f"The criterion {self.criterion} needs y. Give it, or another criterion."
            )
        given |= {"task": None} if y is None else {}
        given |= {"seed": seed, "classify": y is not None}
        experiment, estimators, cv = settled(Experiment(), given, cv)
        if self.missing not in ("error", "impute"):
            raise InputError('PCACV drops no rows. Give missing="error" or missing="impute".')
        # The study keeps the rows, so they must not change with the caller's.
        features = self._validated(X, copy=True, ensure_min_samples=2)
        check_consistent_length(features, y, groups)
        unnamed = [f"column {at + 1}" for at in range(features.shape[1])]
        names = list(getattr(self, "feature_names_in_", unnamed))
        dataset = _dataset(features, names, names != unnamed, y, groups, experiment)

        study = study_of(experiment, dataset, Observer(), estimators, cv)
        self.result_, self._fitted = Result(study.record, experiment, study), refit(study)
        basis = self._fitted.basis
        self.n_components_ = self._n_features_out = basis.pca.rank
        turn = self._fitted.score_matrix
        turn = np.eye(basis.pca.rank) if turn is None else turn
        self.components_ = basis.recipe.widened(turn.T @ basis.pca.components)
        self.explained_variance_ = basis.pca.eigenvalues @ np.square(turn)
        self._to_scores = turn / np.sqrt(self.explained_variance_) if self.whiten else turn
        return self

    def transform(self, X: Any) -> Floats:
        """Each row's scores on the chosen components."""
        check_is_fitted(self, "result_")
        coordinates, _, _ = self._fitted.place(self._validated(X, reset=False))
        if len(refused := np.flatnonzero(~np.isfinite(coordinates).all(axis=1))):
            raise InputError(
                f"X[{refused[0]}] holds a value that the scaling {self.result_.choice.scaling} "
                "cannot take. Correct it, or fit with another scaling."
            )
        return np.asarray(coordinates @ self._to_scores)

    @available_if(_can_undo)  # type: ignore[untyped-decorator]
    def inverse_transform(self, X: Any) -> Floats:
        """Rows in the units of the input, rebuilt from their scores."""
        check_is_fitted(self, "result_")
        basis, coordinates = self._fitted.basis, check_array(X, dtype=np.float64)
        if (width := coordinates.shape[1]) != basis.pca.rank:
            raise InputError(f"X has {width} columns. Give the {basis.pca.rank} of transform.")
        coordinates = coordinates @ np.linalg.inv(self._to_scores)
        return basis.recipe.undo(coordinates @ basis.pca.loadings + basis.pca.mean)

    def _validated(self, X: Any, **checks: Any) -> Matrix:
        finite = "allow-nan" if self.missing == "impute" else True
        checks |= {"dtype": np.float64, "order": "C", "accept_sparse": "csr"}
        rows = validate_data(self, X, ensure_all_finite=finite, **checks)
        return scipy.sparse.csr_array(rows) if is_sparse(rows) else np.asarray(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        tags.input_tags.sparse = True
        return tags


def _dataset(
    features: Matrix, names: list[str], named: bool, y: Any, groups: Any, settings: Experiment
) -> Dataset:
    """The arrays as they are, past all the guesses that a table needs."""
    (rows, width), came_sparse = features.shape, is_sparse(features)
    limits.check_shape("X", rows, width, features.nnz if came_sparse else None)
    if came_sparse:
        features.sum_duplicates()
        features = features if stays_sparse(rows, width, is_old_format=True) else dense(features)
    _check_size("X", extremes(features))
    task: Task | None = None
    labels, classes, values, notes = None, list[str](), None, []
    if y is not None:
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        kind = settings.task or type_of_target(y, input_name="y", raise_unknown=True)
        task = "regress" if kind in ("regress", "continuous") else "classify"
        if task == "regress":
            _check_size("y", values := y.astype(np.float64))
        else:
            labels, classes = _coded(y)
        if np.all(y == y[0]):
            raise InputError("y holds only one class or value. Fit without y.")
        if problem := why_not_classes(len(classes), len(y)):
            raise InputError(f'y {problem}. If it is a number to predict, give task="regress".')
        if len(classes) > MOST_EVIDENT_CLASSES and y.dtype.kind in "iuf" and not settings.task:
            message = f'Took y as {len(classes)} classes; task="regress" predicts a number.'
            notes.append(Note("task-guessed", message))
    units, group_names = (None, []) if groups is None else _coded(column_or_1d(groups))
    target, inputs = None if y is None else "y", list(range(len(names)))
    schema = Schema(names, names, inputs, named, named, target, task, classes)
    digest = hashlib.sha256()
    for part in buffers(features):
        digest.update(part.data)
    digest.update(repr([names, None if y is None else y.tolist()]).encode())
    return Dataset(
        features=features,
        feature_names=names,
        train_rows=rows,
        row_numbers=np.arange(1, rows + 1),
        target=target,
        task=task,
        labels=labels,
        class_names=classes,
        values=values,
        groups=units,
        group_names=group_names,
        axis=axis_of(names),
        schema=replace(schema, impute=settings.missing == "impute"),
        inputs=[Input("the data", digest.hexdigest())],
        notes=notes,
        came_sparse=came_sparse,
        stores_all=not is_sparse(features),
    )


def _check_size(name: str, values: Floats) -> None:
    sizes, most = np.fmax.reduce(np.abs(values)), limits.MAX_MAGNITUDE
    if np.any((sizes > most) | ((sizes > 0) & (sizes < 1 / most))):
        raise InputError(
            f"{name} has a column beyond {most:g}, or all below {1 / most:g}. Rescale it."
        )


def _coded(cells: Cells) -> tuple[Ints, list[str]]:
    distinct, codes = np.unique(cells, return_inverse=True)
    return codes, list(map(as_text, distinct.tolist()))
