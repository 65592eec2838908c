"""The data that the report's scripts draw from: the rows, their variables and their profiles."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pcabench.arrays import Bools, Floats
from pcabench.explain.outliers import RowDiagnostics, exclude_names, list_items
from pcabench.explain.profiles import Profiles, first_predictions, held_out_predictions
from pcabench.messages import printable
from pcabench.render.points import MOST_LEGEND_LEVELS, Amounts, Levels, Points, by_content, palette
from pcabench.render.words import ROW_AXIS, axis_title, component_name, component_title
from pcabench.study.record import Record

Json = dict[str, Any]
_WRONG_CLASS = "Wrong predictions", "wrong"
_WRONG_NUMBER = "Misses of over twice the RMSE", "large miss"


def explorer_data(record: Record) -> Json:
    """What the scripts draw from. Every list over the rows is in the order of `numbers`."""
    points, profiles, selection = Points.of(record), record.profiles, record.selection
    rows, limits = points.rows, record.outliers
    predicted, is_wrong = held_out_predictions(selection, rows)
    flagged = np.array(rows.outlier or [False] * len(rows.rows))
    marks = []
    if limits:
        total = len(limits.rows) + len(limits.test_rows)
        marks.append(_mark("outlier", ("Outliers", "outlier"), flagged, total))
    if selection and len(selection.cv.held_out.rows):
        words = _WRONG_CLASS if rows.labels else _WRONG_NUMBER
        marks.append(_mark("wrong", words, is_wrong, int(first_predictions(selection)[2].sum())))
    leading = [*points.colourings, *_predictions(record, rows, predicted)]
    has_names = rows.ids and rows.ids != list(map(str, rows.rows))
    return {
        "numbers": rows.rows,
        "isSample": points.is_sample,
        "inTestFile": list(map(int, rows.in_test_file)),
        "names": list(map(printable, rows.ids or ())) if has_names else None,
        "axes": _axes(record, rows),
        "variables": list(map(_variable, [*leading, *_sample_variables(record, points)])),
        "leadingVariables": len(leading),
        "marks": marks,
        "testOutliers": len(limits.test_rows) if limits else 0,
        "singledOut": profiles.singled_out if profiles else [],
        "excluded": list(map(printable, list_items(record.settings.exclude))),
        "excludeNames": profiles.exclude_names
        if profiles
        else exclude_names(rows, range(len(flagged))),
        "profiles": profiles and _profiles(record, profiles),
        "plain": palette(1)[0],
    }


def _mark(name: str, words: tuple[str, str], among: Bools, total: int) -> Json:
    """A kind of row to mark. `total` counts those that are not shown too."""
    rows = np.flatnonzero(among).tolist()
    return {"name": name, "title": words[0], "flag": words[1], "rows": rows, "total": total}


def _rounded(values: Iterable[float], digits: int = 4) -> list[float | None]:
    return [None if math.isnan(x) else float(f"{x:.{digits}g}") for x in values]


def _axes(record: Record, rows: RowDiagnostics) -> list[Json]:
    further = record.profiles.next_coordinates if record.profiles else None
    columns = rows.coordinates if further is None else np.hstack([rows.coordinates, further])
    axes = [
        (component_name(record, at), component_title(record, at), _rounded(column))
        for at, column in enumerate(columns.T.tolist())
    ]
    axes.append(("Row", ROW_AXIS, list(rows.rows)))
    if rows.t2 and rows.q:
        axes.append(("T²", "T²: distance along the components", _rounded(rows.t2, 6)))
        axes.append(("Q", "Q: distance from the components", _rounded(rows.q, 6)))
    return [{"name": name, "title": title, "values": values} for name, title, values in axes]


def _predictions(record: Record, rows: RowDiagnostics, predicted: Floats) -> list[Levels | Amounts]:
    title, names = "Held-out prediction", [*record.data.class_names, "(not held out)"]
    if np.isnan(predicted).all():
        return []
    if rows.labels is None:
        return [Amounts(title, _rounded(predicted.tolist(), 6))]
    return [Levels(title, names, np.nan_to_num(predicted, nan=len(names) - 1).astype(int).tolist())]


def _sample_variables(record: Record, points: Points) -> Iterator[Levels | Amounts]:
    for name, cells in points.rows.variables.items():
        if name not in (each.title for each in points.colourings):
            words = [f"{x:.15g}" if isinstance(x, float) else x or "" for x in cells]
            yield by_content(name, words)
    if record.data.test_rows:
        yield Levels("File", ["training", "test"], list(map(int, points.rows.in_test_file)))


def _variable(variable: Levels | Amounts) -> Json:
    title = printable(variable.title)
    if isinstance(variable, Amounts):
        return {"title": title, "values": variable.values}
    used = {code: at for at, code in enumerate(sorted(set(variable.codes)))}
    return {
        "title": title,
        "levels": [printable(variable.names[code]) for code in used],
        "colours": palette(len(used)),
        "codes": [used[code] for code in variable.codes],
        "legend": len(used) <= MOST_LEGEND_LEVELS,
    }


def _profiles(record: Record, profiles: Profiles) -> Json:
    names, curves = record.data.feature_names, record.curves
    used = sorted({*profiles.columns, *np.ravel(profiles.odd_columns).tolist()} - {-1})
    features = {
        at: [printable(names[at]), *_rounded([profiles.means[at], profiles.deviations[at]], 10)]
        for at in used
    }
    return {
        "rows": profiles.rows,
        "columns": profiles.columns,
        "width": len(names),
        "features": features,
        "values": np.where(np.isnan(profiles.values), np.array(None), profiles.values).tolist(),
        "oddColumns": profiles.odd_columns,
        "oddValues": [_rounded(row, 7) for row in profiles.odd_values.tolist()],
        "image": record.settings.image_shape,
        "axis": curves and [curves.axis[at] for at in profiles.columns],
        "axisTitle": curves and axis_title(record),
    }
