"""The choice as plain scikit-learn: an object, and source code, from one list of steps."""

import inspect
import re
import textwrap
from typing import Any, NamedTuple

from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.svm import SVC

from pcabench.notes import counted
from pcabench.record import Record
from pcabench.render.estimators import SampleScaler, snv
from pcabench.render.words import scaling_phrase


class _Step(NamedTuple):
    name: str
    kind: type
    arguments: dict[str, Any]


def _steps(record: Record) -> list[_Step]:
    settings, choice = record.settings, record.choice
    steps = []
    if settings.missing == "impute":
        steps.append(
            _Step("impute", SimpleImputer, {"strategy": "median", "keep_empty_features": True})
        )
    scalers: dict[str, tuple[type, dict[str, Any]]] = {
        # Whitening cancels the difference between dividing by n and by n - 1.
        "column": (StandardScaler if settings.whiten else SampleScaler, {}),
        "row": (Normalizer, {"norm": "l1"}),
        "l2": (Normalizer, {"norm": "l2"}),
        "snv": (FunctionTransformer, {"func": snv}),
    }
    if choice.scaling in scalers:
        steps.append(_Step("scale", *scalers[choice.scaling]))
    steps.append(
        _Step(
            "pca", PCA, {"n_components": choice.k, "whiten": settings.whiten, "svd_solver": "full"}
        )
    )
    if choice.C is not None:
        steps.append(
            _Step("svc", SVC, {"kernel": settings.kernel, "C": choice.C, "gamma": settings.gamma})
        )
    return steps


def build_pipeline(record: Record) -> Pipeline:
    return Pipeline([(step.name, step.kind(**step.arguments)) for step in _steps(record)])


def pipeline_source(record: Record) -> str:
    steps, choice = _steps(record), record.choice
    used = {step.kind for step in steps} | {Pipeline}
    own: list[Any] = [snv] * (choice.scaling == "snv")
    if SampleScaler in used:
        own, used = [SampleScaler], used - {SampleScaler} | {StandardScaler}
    imports: dict[str, list[str]] = {}
    for kind in used:
        imports.setdefault(kind.__module__.split("._")[0], []).append(kind.__name__)
    import_lines = ["import numpy as np"] * bool(own) + [
        f"from {module} import {', '.join(sorted(names))}"
        for module, names in sorted(imports.items())
    ]
    step_lines = [f'        ("{step.name}", {_call(step)}),' for step in steps]
    blocks = [
        f'"""The setting that pcabench chose: {scaling_phrase(choice.scaling)}, '
        f'{counted(choice.k, "component")}.\n\n{_usage(record)}"""',
        "\n".join(import_lines),
        *(f"\n{_bare_source(each)}" for each in own),
        _columns(record),
        "\n".join(["pipeline = Pipeline(", "    [", *step_lines, "    ]", ")"]),
    ]
    return "\n\n".join(blocks) + "\n"


def _usage(record: Record) -> str:
    usage = "    pipeline.fit_transform(table[FEATURES])\n"
    if record.evaluation:
        usage = "    pipeline.fit(table[FEATURES], table[TARGET])\n"
        usage += "    pipeline.predict(new_table[FEATURES])\n"
    caveats = {
        "subsampled": "pcabench trained the SVC on a sample of the rows; this trains on them all.",
        "missing-rows": "pcabench left out the rows with missing cells; do the same first.",
        "encoded-column": "pcabench turned text and date columns into numbers; do the same first.",
        "quirk": "The experiment's quirks are not repeated here.",
    }
    codes = {note.code for note in record.notes}
    return usage + "".join(f"\n{caveat}\n" for code, caveat in caveats.items() if code in codes)


def _columns(record: Record) -> str:
    # Users' text appears only as literals, made by ascii(), and never in comments.
    lines = [""]
    for literal in map(ascii, record.data.feature_names):
        if lines[-1] and len(lines[-1]) + len(literal) > 90:
            lines.append("")
        lines[-1] += f"{literal}, "
    features = textwrap.indent("\n".join(line.rstrip() for line in lines), "    ")
    return f"FEATURES = [\n{features}\n]\nTARGET = {record.data.target!a}"


def _call(step: _Step) -> str:
    def spelled(value: object) -> str:
        return "snv" if value is snv else repr(value).replace("'", '"')

    arguments = ", ".join(f"{name}={spelled(value)}" for name, value in step.arguments.items())
    return f"{step.kind.__name__}({arguments})"


def _bare_source(definition: Any) -> str:
    """The source without its type annotations, which would need more imports."""
    source = inspect.getsource(definition).replace(": Any = ", "=")
    return re.sub(r": Any| -> (Any|Self)|  # type: .*", "", source)
