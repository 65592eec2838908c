"""Writes result.json, and reads it back. An edited file gets a message, and no traceback."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pcabench.arrays import Cells, Floats
from pcabench.messages import InputError, quoted
from pcabench.pca.fitted import FittedPCA
from pcabench.search.held_out import HeldOut
from pcabench.search.metrics import METRICS
from pcabench.search.results import Candidate, CVResults, Scoring
from pcabench.search.run import MOST_DESCRIBED
from pcabench.search.selection import Selection
from pcabench.store.migration import migrated
from pcabench.store.views import SCHEMA, SETTING, View, abridged, json_view, members
from pcabench.study.record import Record

_MOST_STORED_COORDINATES = 150_000


def to_json(record: Record) -> str:
    if (record.data.is_sparse or record.data.all_rows) and not record.cut_short:
        record = abridged(record)
    if record.rows.coordinates.size > _MOST_STORED_COORDINATES:
        record = replace(record, rows=record.shown_rows)
    return _encode(json_view(record), "") + "\n"


def _encode(value: Any, indent: str) -> str:
    """Indent the structure, but keep each list of plain values, and each matrix, on one line."""
    inner = indent + "  "
    if isinstance(value, np.ndarray):
        return msgspec.json.encode(value.tolist()).decode()
    if is_dataclass(value):
        value = members(value)
    if isinstance(value, dict) and value:
        lines = (f"{inner}{json.dumps(str(k))}: {_encode(v, inner)}" for k, v in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and (is_dataclass(value[0]) or type(value[0]) is dict):
        return "[\n" + ",\n".join(inner + _encode(each, inner) for each in value) + f"\n{indent}]"
    return json.dumps(value, allow_nan=False)


def result_file(path: Path) -> Path:
    return path / "result.json" if path.is_dir() else path


def read_record(path: Path) -> Record:
    not_ours = f"{path} is not a whole pcabench result"
    fix = "Give the result.json that --out wrote, or run the experiment again."
    try:
        stored = json.loads(path.read_bytes(), parse_constant=_finite, parse_float=_finite)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {fix}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{not_ours}: it is not JSON ({error}). {fix}") from None
    schema = stored.get("schema") if isinstance(stored, dict) else None
    if isinstance(schema, int) and schema > SCHEMA:
        raise InputError(
            f"{path} has schema {schema}, from a newer pcabench; this one reads up to schema "
            f"{SCHEMA}. Upgrade pcabench."
        )
    try:
        require({"schema": stored["schema"] == SCHEMA})
        return _record(migrated(stored) | {"folder": os.path.realpath(path.parent)})
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{not_ours}: {str(error).rstrip('.')}. {fix}") from None
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{not_ours}: a key is absent or wrong ({quoted(error)}). {fix}") from None


def _finite(spelled: str) -> float:
    if not math.isfinite(number := float(spelled)):
        raise ValueError(f"{spelled[:30]} is not a number")
    return number


def _matrix(wanted: type, rows: Any) -> Floats | CVResults:
    """A value of a type that msgspec does not know. The table of results comes ready made.

    Only a matrix of Cells may have missing cells.
    """
    if wanted is CVResults and isinstance(rows, CVResults):
        return rows
    matrix = np.array(rows, dtype=np.float64)
    if matrix.ndim != 2 or not matrix.size or not (wanted == Cells or np.isfinite(matrix).all()):
        raise ValueError("expected a matrix of numbers")
    return matrix


_convert = partial(msgspec.convert, dec_hook=_matrix, str_keys=True)


def require(checks: Mapping[str, object]) -> None:
    """Raise ValueError for the first part of a stored file, by name, that is not sound."""
    for part, holds in checks.items():
        if not holds:
            raise ValueError(f"its `{part}` does not fit the rest")


def _record(stored: View) -> Record:
    scalings = {
        name: each | {"reconstruction": list({row["k"]: row for row in each["sweep"]}.values())}
        for name, each in stored["scalings"].items()
    }
    if not (choice := stored["choice"]).get("uses_pca", True):
        choice = choice | {"k": min(choice["k"], MOST_DESCRIBED)}
    shaped = stored | {
        "choice": choice,
        "scalings": scalings,
        "rows": stored["scores"],
        "selection": None,
    }
    record: Record = _convert(shaped, Record)
    data, rows, sample, curves = record.data, record.rows, record.sample, record.curves
    shape, features = record.settings.image_shape, data.features
    drawn = [sample.values, *sample.scaled.values(), *sample.rebuilt.values()] if sample else []
    per_row = [each for each in members(rows).values() if not isinstance(each, bool | dict | None)]
    per_row += rows.variables.values()
    swept = {name: [at.k for at in each.reconstruction] for name, each in record.scalings.items()}
    k, is_cut = record.choice.k, bool(record.cut_short)
    checks = {
        "choice": k in swept[record.choice.scaling]
        or (not record.choice.uses_pca and 0 < k <= record.pca.rank),
        "data": len(data.feature_names) == features
        and len(data.inputs)
        > bool(data.test_rows or (record.validation and not record.settings.held_back_share)),
        "data.columns": not data.columns or len({*map(len, members(data.columns).values())}) == 1,
        "validation": (new := record.validation) is None
        or {len(x or ()) for x in (new.actual, new.predicted) if x or new.actual}
        <= {len(new.row_numbers or ())},
        "experiment": shape is None or shape[0] * shape[1] == features,
        "scalings": all(record.recipe(name).name == name for name in swept)
        and all(_is_whole(each, features, is_cut) for each in record.scalings.values()),
        "scores": len(set(map(len, per_row))) == 1
        and all(0 <= label < len(data.class_names) for label in rows.labels or ())
        and (not rows.complete or rows.coordinates.shape[1] >= record.choice.k),
        "sample": all(len(values) == features for values in drawn)
        and (sample is None or sample.scaled.keys() >= swept.keys()),
        "curves": curves is None
        or curves.before.shape == curves.after.shape == (len(curves.rows), len(curves.axis)),
        "curves.axis": curves is None or len(curves.axis) == features,
        "profiles": record.profiles is None or record.profiles.is_whole(rows, features),
        "coefficients": record.coefficients is None or len(record.coefficients) == features,
        "loadings": record.loadings is None or record.loadings.is_whole(features, k, is_cut),
        "firmness": record.firmness is None or record.firmness.is_whole(features, k),
        "associations": all(len(each.r2) == record.choice.k for each in record.associations),
        "adequacy": len(record.adequacy.kmo_by_feature or data.feature_names) == features,
        "own_components": (axes := record.unrotated_axes).components.shape[1] == features
        and len(axes.shares) >= len(axes.components) >= (1 if is_cut else k),
    }
    require(checks)
    if stored["evaluation"] is None:
        return record
    return replace(record, selection=_selection(stored, record, swept))


def _is_whole(pca: FittedPCA, features: int, is_cut: bool) -> bool:
    ks, rank = [each.k for each in pca.reconstruction], len(pca.eigenvalues)
    return (
        min(pca.eigenvalues, default=0) > 0
        and pca.components.shape[1] == features
        and 0 < min(ks, default=0) <= max(ks) <= rank
        and (1 if is_cut else max(ks)) <= len(pca.components) <= rank
        and (pca.remaining_variance or 0) >= 0
        and {"kaiser", "parallel"} <= pca.criteria.keys()
        and all(0 <= (k or 0) <= rank for k in pca.criteria.values())
        and (not pca.held_out or pca.criteria["held-out"] in (0, *(at.k for at in pca.held_out)))
        and len(pca.parallel_line or pca.eigenvalues) == rank
    )


def _selection(stored: View, record: Record, ks: Mapping[str, list[int]]) -> Selection:
    """Gathers the table of results again, from the keys that show its parts."""
    evaluation, classes = stored["evaluation"], len(record.data.class_names)
    metric, swept = METRICS[evaluation["metric"]], _convert(stored["candidates"], list[Candidate])
    held_out, predictions = _held_out(stored["held_out"], evaluation["metric"], classes)

    def found(setting: View) -> Candidate:
        key = {name: setting[name] for name in SETTING if name in setting}
        key |= {} if setting.get("uses_pca", True) else {"k": None}
        matches: list[Candidate] = [each for each in swept if members(each, *key) == key]
        return matches[0]

    chosen = replace(found(stored["choice"]), predictions=predictions)
    swept[swept.index(chosen)], best = chosen, found(stored["best"])
    rivals = _convert(stored["baselines"], list[Candidate])
    tests = [test | {side: found(test[side]) for side in "ab"} for test in stored["comparisons"]]
    # Of the second opinion's tests, only the adjusted p and interval are stored.
    tests += [
        each | {"a": rival, "b": chosen, "p": math.nan, "adjusted_interval": each["interval"]}
        for rival, each in zip(rivals, stored["baselines"], strict=True)
    ]
    unknown = {"model": "", "params": {}, "whiten": False, "role": "rule"}
    scored = (each for each in stored["rules"] if each["score"] is not None)
    picks = {each["criterion"]: _convert(each | unknown, Candidate) for each in scored}
    pooled = {"pooled": held_out.pooled} if len(held_out.rows) else {}
    cv = CVResults([*swept, *rivals], held_out, _convert(evaluation | pooled, Scoring))
    negligible = metric.negligible(record.settings.tolerance or 0, best.score)
    parts = {"cv": cv, "chosen": chosen, "best": best, "picks": picks, "negligible": negligible}
    shaped = stored | evaluation | stored["choice"] | parts | {"comparisons": tests}
    selection: Selection = _convert(shaped, Selection)

    checks = {
        "evaluation": metric.task == evaluation["task"],
        "candidates": all(
            each.is_of_sweep and each.k in (None, *ks[each.scaling]) for each in swept
        )
        and all([*selection.curve(name)] in ([], ks[name]) for name in ks)
        and bool(chosen.k) == record.choice.uses_pca
        and all(isinstance(each.params.get("C", 1), int | float) for each in cv),
        "rules": all((x.k or 0) <= record.scalings[x.scaling].rank for x in picks.values()),
        "best": best.role == chosen.role == "swept" and best.converged and chosen.converged,
        "confusion": list(map(len, selection.confusion or ())) == [classes] * classes,
    }
    require(checks)
    return selection


def _held_out(stored: View | None, metric: str, classes: int) -> tuple[HeldOut, Floats]:
    """The held-out rows, and the choice's predictions for them."""
    kind: Any = int if classes else float

    def array(key: str, kind: Any = int) -> Any:
        return np.array(_convert(stored[key] or [], list[kind]) if stored else [], kind)

    rows, sizes, groups = array("rows"), array("split_sizes"), array("units")
    truth, predicted = array("actual", kind), array("predicted", kind)
    units = np.unique(groups if len(groups) else rows, return_inverse=True)[1]
    training_rows = _convert(stored["training_rows"], int) if stored else 0
    is_whole = {len(rows), len(truth), len(predicted), len(units)} == {sizes.sum()}
    is_whole &= not classes or {*truth, *predicted} <= set(range(classes))
    if METRICS[metric].response == "margins":
        predicted = array("margins", float)
        is_whole &= len(predicted) == len(truth) and classes == 2
    require({"held_out": is_whole and (not stored or min(sizes, default=0) > 0 < training_rows)})
    grouped = bool(len(groups))
    return HeldOut(METRICS[metric], rows, truth, units, sizes, training_rows, grouped), predicted
