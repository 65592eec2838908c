"""A Record, to and from result.json."""

import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pcabench.arrays import Floats
from pcabench.errors import InputError
from pcabench.experiment.settings import SCALINGS
from pcabench.record import SCHEMA, Record, Scores

_MOST_STORED_SCORES = 150_000
_SCATTER_POINTS = 3000


def to_json(record: Record) -> str:
    scores = record.scores
    if scores.coordinates.size > _MOST_STORED_SCORES:
        record = replace(record, scores=scatter_sample(scores))
    return _encode(record, "") + "\n"


def scatter_sample(scores: Scores) -> Scores:
    """The first two components of as many rows as a scatter plot can show."""
    kept = np.sort(np.random.default_rng(0).permutation(len(scores.rows))[:_SCATTER_POINTS])
    return Scores(
        complete=False,
        rows=[scores.rows[at] for at in kept],
        in_test_file=[scores.in_test_file[at] for at in kept],
        labels=scores.labels and [scores.labels[at] for at in kept],
        coordinates=scores.coordinates[kept, :2],
    )


def _encode(value: Any, indent: str) -> str:
    """Indent the structure, but keep each list of plain values, and each matrix, on one line."""
    inner = indent + "  "
    if isinstance(value, np.ndarray):
        return msgspec.json.encode(value.tolist()).decode()
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, dict) and value:
        lines = (f"{inner}{json.dumps(str(k))}: {_encode(v, inner)}" for k, v in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and is_dataclass(value[0]):
        return "[\n" + ",\n".join(inner + _encode(each, inner) for each in value) + f"\n{indent}]"
    return json.dumps(value, allow_nan=False)


def result_file(path: Path) -> Path:
    return path / "result.json" if path.is_dir() else path


def read_record(path: Path) -> Record:
    not_ours = f"{path} is not a whole pcabench result"
    fix = "Give the result.json that --out wrote, or run the experiment again."
    try:
        stored = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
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
        record = msgspec.convert(stored, Record, dec_hook=_matrix, str_keys=True)
        _check_consistent(record)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{not_ours}: {str(error).rstrip('.')}. {fix}") from None
    return record


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _matrix(_: type, rows: Any) -> Floats:
    matrix = np.array(rows, dtype=np.float64)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError("expected a matrix of numbers")
    return matrix


def _check_consistent(record: Record) -> None:
    """Check what the renderers index by, so that an edited file gets a message."""
    features, classes = record.data.features, len(record.data.class_names)
    scores, sample, shape = record.scores, record.sample, record.settings.image_shape
    drawn = [sample.values, *sample.scaled.values(), *sample.rebuilt.values()] if sample else []
    checks = {
        "schema": record.schema == SCHEMA,
        "choice": record.choice.scaling in record.scalings
        and record.choice.k in record.chosen.curve,
        "best": record.best is None or record.best.scaling in record.scalings,
        "data": len(record.data.feature_names) == features and bool(record.data.inputs),
        "experiment": shape is None or shape[0] * shape[1] == features,
        "scalings": all(
            name in SCALINGS
            and min(each.eigenvalues, default=0) > 0
            and each.components.shape[1] == features
            and 0 < max(each.curve, default=0) <= len(each.components) <= len(each.eigenvalues)
            for name, each in record.scalings.items()
        ),
        "rules": all(rule.scaling in record.scalings for rule in record.rules),
        "confusion": record.confusion is None
        or [len(row) for row in record.confusion] == [classes] * classes,
        "scores": len(scores.rows) == len(scores.in_test_file) == len(scores.coordinates)
        and len(scores.labels or scores.rows) == len(scores.rows)
        and all(0 <= label < classes for label in scores.labels or ()),
        "sample": all(len(values) == features for values in drawn),
    }
    for key, consistent in checks.items():
        if not consistent:
            raise ValueError(f"its `{key}` does not fit the rest")
