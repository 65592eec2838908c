"""A Record as DataFrames: the tables of the Python API, and the CSV files of --out."""

from collections.abc import Container
from copy import deepcopy

import numpy as np
import pandas as pd

from pcabench.arrays import Floats
from pcabench.predict.model import FittedPipeline
from pcabench.store.views import CANDIDATE, View, accuracy_of, baselines_view, members, sweep_view
from pcabench.study.record import Record


def spectrum_frame(record: Record) -> pd.DataFrame:
    """Eigenvalues and shares of the variance, by scaling and k."""
    parts = []
    for name, pca in record.scalings.items():
        ks, kept = range(1, len(pca.eigenvalues) + 1), np.cumsum(pca.shares).clip(max=1)
        part = {"scaling": name, "k": ks, "eigenvalue": pca.eigenvalues, "variance": pca.shares}
        parts.append(pd.DataFrame(part).assign(cumulative_variance=kept))
    return pd.concat(parts, ignore_index=True)


def sweep_frame(record: Record) -> pd.DataFrame:
    """The score and the reconstruction MSE, by scaling, k and model."""
    found, choice, rows = record.selection, record.choice, []
    for name in record.scalings:
        tried = list(found.with_pca(scaling=name)) if found else []
        for at, row in enumerate(sweep_view(record, name)):
            chosen, best = not found and (name, row["k"]) == (choice.scaling, choice.k), False
            if found and tried:
                chosen, best = tried[at] == found.chosen, tried[at] == found.best
            last = {key: row.pop(key) for key in ("model", "params", "score", "whiten")}
            rows.append({"scaling": name, **row, "chosen": chosen, "best": best, **last})
    return pd.DataFrame(rows)


def candidates_frame(record: Record) -> pd.DataFrame:
    """Everything that was tried, with its score."""
    swept = record.selection.swept.candidates if record.selection else []
    return _frame([members(each, *CANDIDATE) for each in swept], *CANDIDATE)


def baselines_frame(record: Record) -> pd.DataFrame:
    """The second opinion, and how each part of it stands to the choice."""
    rows = baselines_view(record.selection) if record.selection else []
    return _frame(rows, *CANDIDATE, "role", "difference", "interval", "p_adjusted", "verdict")


def rules_frame(record: Record) -> pd.DataFrame:
    """Each criterion's k, with its variance and score."""
    rows = [r | {"accuracy": accuracy_of(record.selection, r["score"])} for r in record.rules]
    return _frame(rows, "criterion", "scaling", "k", "cumulative_variance", "accuracy", "score")


def importance_frame(record: Record) -> pd.DataFrame:
    """What the held-out score loses when each column is shuffled, with its 95% interval."""
    rows = [[each.column, each.drop, *each.interval] for each in record.importance]
    return pd.DataFrame(rows, columns=["column", "drop", "low", "high"])


def _frame(rows: list[View], *columns: str) -> pd.DataFrame:
    # Copied, so that an edit of the frame's parameters does not reach the result.
    return pd.DataFrame(deepcopy(rows), columns=list(columns)).astype({"k": "Int64"})


def comparisons_frame(record: Record) -> pd.DataFrame:
    """The paired tests."""
    columns = ["a_scaling", "a_k", "a_C", "b_scaling", "b_k", "b_C", "difference", "low", "high"]
    columns += ["p", "p_adjusted", "verdict", "a_model", "b_model", "adjusted_low", "adjusted_high"]
    rows = [
        [
            *(cell for c in (each.a, each.b) for cell in (c.scaling, c.k, c.params.get("C"))),
            *(each.difference, *each.interval, each.p, each.p_adjusted, each.verdict),
            *(each.a.model, each.b.model, *(each.adjusted_interval or (None, None))),
        ]
        for each in (record.selection.swept_tests if record.selection else ())
    ]
    return pd.DataFrame(rows, columns=columns).astype({"a_k": "Int64", "b_k": "Int64"})


def loadings_frame(record: Record) -> pd.DataFrame:
    """The chosen scaling's eigenvectors, or PLS's directions, features by components."""
    return _by_component(record.unrotated_axes.components.T, record.data.feature_names)


def correlations_frame(record: Record) -> pd.DataFrame:
    """Each feature's loadings on the chosen components, rotated if asked, communality and KMO."""
    if (found := record.loadings) is None:
        return _by_component(np.empty((0, record.choice.k)), []).assign(communality=[], kmo=[])
    shares = np.array(found.communalities, float)
    frame = _by_component(found.final, record.data.feature_names).assign(communality=shares)
    frame[np.isnan(shares)] = np.nan
    return frame.assign(kmo=np.array(record.adequacy.kmo_by_feature or np.nan, float))


def coefficients_frame(fitted: FittedPipeline) -> pd.DataFrame | None:
    """Of a linear model: for the features after the recipe, and if it can be undone, before."""
    own, recipe = fitted.estimator, fitted.basis.recipe
    if own is None or (terms := own.on_columns(fitted.basis)) is None:
        return None
    slopes, intercepts = terms.weights.T, terms.intercepts
    columns = {"coefficient": np.column_stack([recipe.widened(slopes), intercepts])}
    if recipe.recipe.can_undo:
        columns["unscaled"] = np.column_stack(recipe.unscaled(slopes, intercepts))
    names = [*fitted.schema.feature_names, "(intercept)"]
    frame = pd.DataFrame({"feature": names * len(slopes)})
    for side, codes in zip(("class", "against"), zip(*terms.classes, strict=True), strict=False):
        frame[side] = np.repeat([fitted.schema.class_names[at] for at in codes], len(names))
    return frame.assign(**{name: values.ravel() for name, values in columns.items()})


def scores_frame(record: Record) -> pd.DataFrame:
    """Each row's coordinates, distances and sample variables."""
    rows = record.rows
    frame = _by_component(rows.coordinates[:, : record.choice.k])
    frame.insert(0, "row", rows.rows)
    if record.data.test_rows:
        frame.insert(0, "file", ["test" if each else "train" for each in rows.in_test_file])
    if rows.labels is not None:
        frame["label"] = [record.data.class_names[label] for label in rows.labels]
    elif rows.values is not None:
        frame["target"] = np.array(rows.values, float)
    if rows.ids:
        frame[id_heading(record, [*frame.columns, "t2", "q", "outlier"])] = rows.ids
    more = {"t2": rows.t2, "q": rows.q, "outlier": rows.outlier}
    frame = frame.assign(**{name: values for name, values in more.items() if values})
    for name, cells in rows.variables.items():
        frame[f"{name} (variable)" if name in frame else name] = cells
    return frame


def predictions_frame(record: Record) -> pd.DataFrame:
    """Each held-out row once, in the order of its file, as the first repeat predicted it."""
    found, rows = record.selection, record.rows
    if found is None or not len((held_out := found.cv.held_out).rows):
        return pd.DataFrame(columns=["row", "actual", "prediction"])
    predicted = found.metric.labels(found.chosen.predictions)
    frame = pd.DataFrame({"row": held_out.rows, "actual": held_out.truth, "prediction": predicted})
    if found.metric.task == "classify":
        frame["correct"] = frame["actual"] == frame["prediction"]
        frame["share_correct"] = frame.groupby("row")["correct"].transform("mean")
        for name in ("actual", "prediction"):
            frame[name] = np.array(record.data.class_names, object)[frame[name].astype(int)]
    else:
        frame["residual"] = frame["actual"] - frame["prediction"]
    frame = frame.iloc[held_out.first_repeat].sort_values("row", ignore_index=True)
    if rows.ids and rows.complete:
        # A test file's rows come last, and so replace the training rows of the same number.
        names = frame["row"].map(dict(zip(rows.rows, rows.ids, strict=True)))
        frame.insert(1, id_heading(record, frame.columns), names)
    return frame


def id_heading(record: Record, taken: Container[str] = ()) -> str:
    """The heading of the rows' names. The corner of a transposed table tells of its features."""
    name, settings = record.data.id_name or "id", record.settings
    name = "sample" if settings.transpose and not settings.id and name != "id" else name
    return f"{name} (id)" if name in taken else name


def confusion_frame(record: Record) -> pd.DataFrame:
    """The choice's held-out predictions, true by predicted class."""
    counts = record.selection.confusion if record.selection else None
    names = record.data.class_names if counts else []
    return pd.DataFrame(counts, names, names).rename_axis(index="true", columns="predicted")


def _by_component(values: Floats, features: list[str] | None = None) -> pd.DataFrame:
    index = None if features is None else pd.Index(features, name="feature")
    return pd.DataFrame(values.copy(), index, [f"PC{at + 1}" for at in range(values.shape[1])])
