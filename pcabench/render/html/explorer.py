"""The data that the report's scripts draw from: the rows, their variables and their profiles."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pcabench.arrays import Floats
from pcabench.explain.outliers import RowDiagnostics, exclude_names, list_items, rounded
from pcabench.explain.profiles import Profiles, held_out_predictions
from pcabench.messages import printable
from pcabench.render.points import (
    MOST_LEGEND_LEVELS,
    Amounts,
    Levels,
    by_variable,
    colourings,
    palette,
    total_rows,
)
from pcabench.render.words import ROW_AXIS, axis_title, component_name, component_title
from pcabench.study.record import Record

Json = dict[str, Any]
_WRONG_CLASS: Json = {"name": "wrong", "title": "Wrong predictions", "flag": "wrong"}
_WRONG_NUMBER = _WRONG_CLASS | {"title": "Misses of over twice the RMSE", "flag": "large miss"}
_OUTLIER: Json = {"name": "outlier", "title": "Outliers", "flag": "outlier"}


def explorer_data(record: Record) -> Json:
    """What the scripts draw from. Every list over the rows is in the order of `numbers`."""
    rows, profiles, limits, marks = record.shown_rows, record.profiles, record.outliers, []
    predicted, is_wrong, wrong = held_out_predictions(record.selection, rows)
    # A mark's total counts the rows that are not shown too.
    if limits:
        flagged = np.flatnonzero(rows.outlier or [])
        marks.append(_OUTLIER | {"rows": flagged, "total": len(limits.rows + limits.test_rows)})
    if record.selection and len(record.selection.cv.held_out.rows):
        words = _WRONG_CLASS if rows.labels else _WRONG_NUMBER
        marks.append(words | {"rows": np.flatnonzero(is_wrong), "total": wrong})
    has_names, places = rows.ids and rows.ids != list(map(str, rows.rows)), range(len(rows.rows))
    return {
        "source": record.data.inputs[0].sha256,
        "numbers": rows.rows,
        "total": total_rows(record),
        "inTestFile": list(map(int, rows.in_test_file)),
        "names": list(map(printable, rows.ids or ())) if has_names else None,
        "axes": _axes(record, rows),
        "variables": list(map(_variable, _variables(record, predicted))),
        "marks": marks,
        "testOutliers": len(limits.test_rows) if limits else 0,
        "singledOut": profiles.singled_out if profiles else [],
        "excluded": list(map(printable, list_items(record.settings.exclude))),
        "excludeNames": profiles.exclude_names if profiles else exclude_names(rows, places),
        "profiles": profiles and _profiles(record, profiles),
        "plain": palette(1)[0],
    }


def _axes(record: Record, rows: RowDiagnostics) -> list[Json]:
    further = record.profiles.next_coordinates if record.profiles else None
    columns = rows.coordinates if further is None else np.hstack([rows.coordinates, further])
    axes: list[tuple[str, str, object]] = [
        (component_name(record, at), component_title(record, at), column)
        for at, column in enumerate(rounded(columns.T))
    ]
    axes.append(("Row", ROW_AXIS, rows.rows))
    if rows.t2 and rows.q:
        axes.append(("T²", "T²: distance along the components", rounded(rows.t2, 6)))
        axes.append(("Q", "Q: distance from the components", rounded(rows.q, 6)))
    return [{"name": name, "title": title, "values": values} for name, title, values in axes]


def _variables(record: Record, predicted: Floats) -> Iterator[Levels | Amounts]:
    """The figures' colourings, the predictions, and then the other sample variables."""
    yield from (usual := colourings(record))
    rows, title, names = record.shown_rows, "Held-out prediction", record.data.class_names
    if (is_held_out := ~np.isnan(predicted)).any() and rows.labels:
        codes = np.where(is_held_out, predicted, len(names)).astype(int).tolist()
        yield Levels(title, [*names, "(not held out)"], codes)
    elif is_held_out.any():
        yield Amounts(title, rounded(predicted, 6).tolist())
    shown = {each.title for each in usual}
    yield from (by_variable(rows, name) for name in rows.variables if name not in shown)
    if record.data.test_rows:
        yield Levels("File", ["training", "test"], list(map(int, rows.in_test_file)))


def _variable(variable: Levels | Amounts) -> Json:
    if isinstance(variable, Amounts):
        return {"title": printable(variable.title), "values": variable.values}
    used, codes = np.unique(variable.codes, return_inverse=True)
    return {
        "title": printable(variable.title),
        "levels": [printable(variable.names[code]) for code in used],
        "colours": palette(len(used)),
        "codes": codes,
        "legend": len(used) <= MOST_LEGEND_LEVELS,
    }


def _profiles(record: Record, profiles: Profiles) -> Json:
    names, curves, ranked = record.data.feature_names, record.curves, profiles.contributions
    used = np.union1d(profiles.columns, ranked.columns if ranked else profiles.odd_columns).tolist()
    moments = rounded(np.c_[profiles.means, profiles.deviations][used], 10)
    return {
        "rows": profiles.rows,
        "columns": profiles.columns,
        "width": len(names),
        "features": {at: [printable(names[at]), *x] for at, x in zip(used, moments, strict=True)},
        "values": profiles.values,
        "oddColumns": profiles.odd_columns,
        "oddValues": rounded(profiles.odd_values, 7),
        "ranked": ranked,
        "image": record.settings.image_shape,
        "axis": curves and [axis_title(record), [curves.axis[at] for at in profiles.columns]],
    }
