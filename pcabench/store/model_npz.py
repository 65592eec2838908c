"""Writes model.npz, and reads it back without trusting it."""

import hashlib
import io
import json
import math
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.lib import format as npy

from pcabench.arrays import Cells, State
from pcabench.messages import InputError, quoted, shortened
from pcabench.models import models_for
from pcabench.pca.basis import Basis
from pcabench.pca.decomposition import Decomposition
from pcabench.predict.model import FittedEstimator, FittedPipeline
from pcabench.schema.dataset import Schema
from pcabench.search.metrics import METRICS
from pcabench.settings.experiment import SPECS
from pcabench.steps.base import Refusal
from pcabench.steps.recipe import FittedRecipe, parse_recipe
from pcabench.store.result_json import require
from pcabench.store.views import members
from pcabench.study.record import Record
from pcabench.version import __version__

FORMAT = 3
"""Earlier formats lack only parts that have a default, so they open as they are."""
FILE_NAME = "model.npz"
_MOST_ARRAYS = 1000
_SEGMENTS = "stretches"
"""What the format calls the Schema's `segments`."""


@dataclass(frozen=True)
class _ModelDescription:
    """The key `model` of the description."""

    name: str
    params: dict[str, str | int | float]
    whiten: bool
    metric: str
    uses_pca: bool = True
    temperature: float | None = None


@dataclass(frozen=True)
class _Description:
    """All that is no array. The file holds it as JSON."""

    format: int
    pcabench: str
    study: str
    schema: Schema
    scaling: str
    impute: bool
    limits: tuple[float, float] | None
    model: _ModelDescription | None


def model_bytes(fitted: FittedPipeline) -> bytes:
    """The content of model.npz. It is not compressed, so that a file's size bounds its cost."""
    recipe, own, model = fitted.basis.recipe.recipe, fitted.estimator, None
    groups = {f"step{at}": state for at, state in enumerate(fitted.basis.recipe.states)}
    groups["pca"] = members(fitted.basis.pca, "mean", "components", "eigenvalues", "patterns")
    groups["rotation"] = members(fitted, "score_matrix")
    if own:
        groups["model"] = own.state
        setting = own.model.name, dict(own.params), own.whiten, own.metric.name
        model = _ModelDescription(*setting, own.uses_pca, own.temperature)
    about = fitted.fingerprint, fitted.schema, recipe.name, recipe.imputes, fitted.limits, model
    description = asdict(_Description(FORMAT, __version__, *about))
    description["schema"][_SEGMENTS] = description["schema"].pop("segments")
    arrays = {f"{group}.{name}": groups[group][name] for group in groups for name in groups[group]}
    arrays = {name: each for name, each in arrays.items() if each is not None}
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    arrays["checksum"] = np.array(checksum(arrays))
    np.savez(content := io.BytesIO(), **_portable(arrays))
    return content.getvalue()


def checksum(arrays: State) -> str:
    digest = hashlib.sha256()
    for name, array in _portable(arrays).items():
        digest.update(f"{name} {array.dtype.str} {array.shape}\n".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _portable(arrays: State) -> dict[str, Any]:
    ordered = ((name, np.asarray(arrays[name])) for name in sorted(arrays))
    return {name: np.asarray(each, each.dtype.newbyteorder("<"), "C") for name, each in ordered}


def model_beside(result: Path, record: Record) -> FittedPipeline:
    """The model that was saved with this result.json."""
    fitted = read_model(path := result.with_name(FILE_NAME))
    if fitted.fingerprint != record.fingerprint:
        raise InputError(f"{path} is from another run than {result}. Run the experiment again.")
    return fitted


def model_file(path: Path) -> Path:
    return path / FILE_NAME if path.is_dir() else path


def read_model(path: Path) -> FittedPipeline:
    fix = f"Give the {FILE_NAME} that --out wrote, or run the experiment again."
    try:
        arrays = _unpacked(path)
        if "description" not in arrays:
            raise ValueError("it has no description")
        stored = json.loads(arrays["description"].tobytes())
        version = stored.get("format") if isinstance(stored, dict) else None
        if not isinstance(version, int) or version <= FORMAT:
            stored["schema"]["segments"] = stored["schema"].get(_SEGMENTS, ())
            return _assembled(msgspec.convert(stored, _Description), arrays)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and path.with_name("result.json").is_file():
            why = "its result.json is too old to have `candidates`, or it chose your own estimator"
            fix = f"A run saved no model if {why}. {fix}"
        raise InputError(f"Cannot read {path}: {error.strerror}. {fix}") from None
    except (Refusal, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        reason = f"its parts do not fit together ({shortened(repr(error), 160)})"
        raise InputError(f"{path} is not a whole pcabench model: {reason}. {fix}") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        reason = shortened(str(error), 200).rstrip(".")
        raise InputError(f"{path} is not a whole pcabench model: {reason}. {fix}") from None
    raise InputError(
        f"{path} has format {quoted(version)}, from a newer pcabench; this one reads up to format "
        f"{FORMAT}. Upgrade pcabench."
    )


def _unpacked(path: Path) -> State:
    """The file's arrays. Raises OSError if it cannot be opened, and ValueError if it is bad."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                parts = archive.infolist()
                if any(each.compress_type != zipfile.ZIP_STORED for each in parts):
                    raise ValueError("it is compressed")
                declared = sum(max(each.file_size, each.compress_size) for each in parts)
                if len(parts) > _MOST_ARRAYS or declared > path.stat().st_size:
                    raise ValueError("it claims to hold more than it can")
                return {p.filename.removesuffix(".npy"): _array(archive.read(p)) for p in parts}
        except MemoryError:
            raise
        # zipfile and numpy's header parser raise errors of a dozen types on damaged bytes.
        except Exception as error:
            raise ValueError(str(error) or "it is cut short") from None


def _array(content: bytes) -> Cells:
    stream = io.BytesIO(content)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError("an array has an unknown format")
    shape, _, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biufU" or not dtype.itemsize:
        raise ValueError("an array holds neither numbers nor text")
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError("an array does not have the size that it declares")
    array = npy.read_array(io.BytesIO(content), allow_pickle=False)
    return np.asarray(array, dtype.newbyteorder("="), order="C")


@np.errstate(all="ignore")
def _assembled(description: _Description, arrays: State) -> FittedPipeline:
    """The model. Its parts are checked by trying them, so this knows no step or model by name."""
    if description.format < 1 or str(arrays.pop("checksum", "")) != checksum(arrays):
        raise ValueError("it has been changed since it was saved")

    def group(name: str) -> State:
        own = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")}
        require({name: all(np.isfinite(a).all() for a in own.values() if a.dtype.kind == "f")})
        return own

    schema, model = description.schema, description.model
    recipe = parse_recipe(description.scaling, impute=description.impute).along(schema)
    states = tuple(group(f"step{at}") for at in range(len(recipe.steps)))
    fitted = FittedRecipe(recipe, states, width := len(schema.feature_names))
    for at, (step, state) in enumerate(zip(recipe.steps, states, strict=True)):
        # A state must be laid out as that of a fit on any rows of the same width.
        step.check(rows := np.random.default_rng(0).uniform(1, 2, (3, width)))
        require({f"step{at}": _layout(state) == _layout(step.fit(rows))})
        width = step.transform(rows, state).shape[1]
    pca, classes = group("pca"), schema.class_names
    k = pca["eigenvalues"].size
    layout = {"mean": ("f", (width,)), "components": ("f", (k, width)), "eigenvalues": ("f", (k,))}
    layout |= {"patterns": layout["components"]} if "patterns" in pca else {}
    rotation = group("rotation")
    checks = {
        "rotation": _layout(rotation) in ({}, {"score_matrix": ("f", (k, k))}),
        "schema": len(set(classes)) == len(classes),
        "pca": _layout(pca) == layout and 0 < k <= width and pca["eigenvalues"].min() > 0,
        "limits": all(limit >= 0 for limit in description.limits or ()),
    }
    require(checks)
    inputs = k if model and model.uses_pca else width
    estimator = _estimator(model, group("model"), schema, inputs) if model else None
    # New rows need neither the number of training rows nor which columns varied, so none is saved.
    axes = Decomposition(rows=0, varying=np.ones(width, bool), remainder=None, **pca)
    basis = Basis(fitted, axes)
    scoring = rotation.get("score_matrix")
    return FittedPipeline(schema, basis, description.limits, estimator, description.study, scoring)


def _layout(state: State) -> dict[str, tuple[str, tuple[int, ...]]]:
    return {name: (np.asarray(each).dtype.kind, np.shape(each)) for name, each in state.items()}


def _estimator(about: _ModelDescription, state: State, schema: Schema, k: int) -> FittedEstimator:
    model, metric = models_for(schema.task or "").get(about.name), METRICS.get(about.metric)
    if model is None or metric is None:
        names = f"its model {quoted(about.name)} or its metric {quoted(about.metric)}"
        raise ValueError(f"this pcabench lacks {names}")
    has_params = model.required_options <= {*about.params}
    has_params &= {*about.params} - {"max_features"} <= {*model.options}
    require({"metric": metric.task == model.task, "params": has_params})
    require({"temperature": about.temperature is None or about.temperature > 0})
    for name in about.params.keys() & SPECS.keys():
        SPECS[name].parse(about.params[name])
    longest = max((each.size for each in state.values()), default=0)
    require({"model": model.least_rows(about.params) <= max(longest, 2)})
    estimator = FittedEstimator(
        model, about.params, about.whiten, state, metric, about.uses_pca, about.temperature
    )
    # Two counts of rows, since an array of the wrong shape can broadcast against one.
    for count in (2, 3):
        predicted = estimator.predict(np.zeros((count, k)))
        kind, has_classes = predicted.dtype.kind, model.task == "classify"
        require({"model": (kind, predicted.shape) == ("i" if has_classes else "f", (count,))})
    if model.task == "classify":
        require({"model": {*estimator.classes.tolist()} <= {*range(len(schema.class_names))}})
    return estimator
