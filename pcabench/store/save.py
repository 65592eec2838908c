"""The files of --out."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from pcabench.arrays import is_sparse
from pcabench.bundled import locate
from pcabench.messages import InputError, Observer, listed, quoted
from pcabench.predict.model import FittedPipeline
from pcabench.render.csv import to_csv
from pcabench.render.figures import draw_figures
from pcabench.render.html import report_html
from pcabench.render.methods import methods_markdown
from pcabench.schema.building import Prepared
from pcabench.schema.dataset import Dataset
from pcabench.settings.data import Inputs
from pcabench.settings.experiment import names_in
from pcabench.settings.files import experiment_toml
from pcabench.settings.study import OWN_SPLITS
from pcabench.store import folder as folders
from pcabench.store import frames
from pcabench.store.folder import INPUT_COPIES, METHODS
from pcabench.store.model_npz import FILE_NAME, model_beside, model_bytes
from pcabench.store.pipeline import chosen_model
from pcabench.store.result_json import to_json
from pcabench.store.script import pipeline_source
from pcabench.study.record import Record
from pcabench.study.run import Study
from pcabench.tables.cells import MISSING

# These describe one result, and may hold more than its result.json can give back.
_ORIGINALS = ("result.json", "experiment.toml", "scores.csv", "predictions.csv", FILE_NAME)
_OF_ALL_COMPONENTS = ("loadings.csv", "correlations.csv")
_OF_A_SPARSE_MATRIX = ("format", "shape", "data", "indices", "indptr")
_APPLY_TO_COPIES = ("classify", "max_rows", "categories", "missing", "image", "as_is", "validate")


def save_results(
    record: Record, folder: Path, observer: Observer, origin: Study | Path, *, force: bool = False
) -> None:
    """Write the files of --out. `origin` is the study that ran, or the result.json to redraw."""
    leave = folders.inputs_within(folder, record.settings)
    in_place = os.path.realpath(folder / "result.json")
    if isinstance(origin, Path) and os.path.realpath(origin) == in_place:
        kept = (*_ORIGINALS, *INPUT_COPIES, *(_OF_ALL_COMPONENTS if record.cut_short else ()))
        leave = [each for each in kept if (folder / each).exists()]
    folders.check_folder(folder, leave=leave, force=force)
    folders.check_study(folder, record.settings, record.data, force=force)
    record = record.moved_to(folder)
    if folders.foreign_files(folder, [METHODS]):
        leave.append(METHODS)
        observer.status(f"Left your own {METHODS} as it is. The report has the paragraph.")

    settings, files = _rerun_settings(record), {}
    if isinstance(origin, Study) and not _is_rereadable(record.settings, origin.plan.whole.dataset):
        files = _input_copies(origin.plan.whole)
        settings |= _settings_for_copies(origin.plan.whole, list(files), bool(record.validation))
    elif settings.get("data") in (None, "-") and "experiment.toml" not in leave:
        observer.status("The table came from no file, so pipe it in to rerun experiment.toml.")
    fitted = _model(record, origin, observer)
    if fitted and FILE_NAME not in leave:
        stored = origin.with_name(FILE_NAME) if isinstance(origin, Path) else None
        files[FILE_NAME] = stored.read_bytes() if stored else model_bytes(fitted)
    if not record.rows.complete and "scores.csv" not in leave:
        observer.status("No scores.csv: so large a result stores only a sample of its rows.")

    observer.stage("Drawing")
    drawings, rerun = draw_figures(record, observer), _rerun_file(record, settings, folder)
    for drawing in drawings:
        files[f"figures/{drawing.name}.png"] = drawing.png
        files[f"figures/{drawing.name}.svg"] = drawing.svg
    texts = _tables(record, fitted) | {
        "experiment.toml": rerun,
        "report.html": report_html(record, drawings, rerun),
        METHODS: methods_markdown(record),
        "pipeline.py": pipeline_source(record),
        "result.json": to_json(record),
    }
    for name in [name for name in texts if name not in leave]:
        files[name] = texts[name].encode(errors="backslashreplace")

    for name in folders.write_folder(folder, files, leave, force=force):
        observer.status(f"Kept your edited file as {folder / name}.")
    if (copy := INPUT_COPIES[0]) in files:
        held = "its sample" if record.data.all_rows else "a copy"
        observer.status(f"The table came from no file, so {copy} holds {held} for reruns.")
    held = f"Saved the results, with each row's {listed(_row_columns(record), most=40)}."
    observer.status(f"{held} Open {folder / 'report.html'}")


def _row_columns(record: Record) -> list[str]:
    """What the files hold of each row, which whoever gets them can read."""
    data, rows = record.data, record.rows
    named = rows.ids and frames.id_heading(record), data.group_name, data.color_name
    columns = dict.fromkeys(filter(None, [*named, data.target, *rows.variables]))
    return ["scores", *["features"] * bool(record.profiles), *map(quoted, columns)]


def _tables(record: Record, fitted: FittedPipeline | None) -> dict[str, str]:
    tables = {
        "spectrum.csv": frames.spectrum_frame(record),
        "sweep.csv": frames.sweep_frame(record),
        "loadings.csv": frames.loadings_frame(record).reset_index(),
    }
    if record.loadings:
        tables["correlations.csv"] = frames.correlations_frame(record).reset_index()
    if record.rows.complete:
        tables["scores.csv"] = frames.scores_frame(record)
    if len(predictions := frames.predictions_frame(record)):
        tables["predictions.csv"] = predictions
    if fitted and (coefficients := frames.coefficients_frame(fitted)) is not None:
        tables["coefficients.csv"] = coefficients
    return {name: to_csv(table) for name, table in tables.items()}


def _model(record: Record, origin: Study | Path, observer: Observer) -> FittedPipeline | None:
    model = chosen_model(record)
    if record.selection and model is None:
        observer.status(f"No {FILE_NAME}: the choice is your own estimator, which is not saved.")
        return None
    if isinstance(origin, Path):
        try:
            return model_beside(origin, record)
        except InputError:
            observer.status(f"No {FILE_NAME}: this result's own is not beside {origin}.")
            return None
    observer.stage("Fitting the choice")
    if model and record.trains_on_sample(model):
        observer.status(
            f"The saved model trains on a sample of {record.settings.max_train_rows:,} of the "
            f"{record.data.rows:,} rows; --max-train-rows 0 takes them all."
        )
    return origin.model


def _rerun_settings(record: Record) -> dict[str, Any]:
    # A sweep in the file counts as typed, which rules out the choice of no PCA.
    return record.settings.recorded() | ({} if record.is_sweep_given else {"sweep": None})


def _rerun_file(record: Record, settings: dict[str, Any], folder: Path) -> str:
    found, lacking = record.selection, {}
    if found and (own := {name for name in found.models if not found.built_in(name)}):
        # Marked, so that a rerun cannot take an estimator called SVC for the built-in one.
        names = [f"{name} (your own estimator)" if name in own else name for name in found.models]
        settings, lacking = settings | {"model": names}, {"estimator": "model=..."}
    if record.settings.folds == OWN_SPLITS:
        lacking["splits"] = "cv=..."
    if not lacking:
        return experiment_toml(settings, folder)
    heading = (
        f"This run used your own {listed(lacking)}, so it cannot rerun from this file alone.\n"
        f'# Rerun in Python with: pcabench.run("experiment.toml", {", ".join(lacking.values())})'
    )
    return experiment_toml(settings, folder, heading)


def _is_rereadable(inputs: Inputs, dataset: Dataset) -> bool:
    """Whether every input is a file: no array, DataFrame, standard input or other pipe."""
    second = [inputs.second_file] if dataset.test_rows and not inputs.held_back_share else []
    locations = [inputs.data, *second, *filter(None, [inputs.labels])]
    paths = [locate(each) if each and each != "-" else None for each in locations]
    are_files = all(each and (each.is_file() or each.is_dir()) for each in paths)
    return are_files and (dataset.groups is None or inputs.group is not None)


def _input_copies(data: Prepared) -> dict[str, bytes]:
    """The files that hold data which came from none, so that experiment.toml can be rerun."""
    dataset, cut, copies = data.dataset, data.dataset.train_rows, {}
    labels = dataset.labels
    columns: dict[str, Any] = {
        "X": dataset.features,
        "y": dataset.values if labels is None else np.array(dataset.class_names)[labels],
        "times": None if dataset.times is None else np.pad(dataset.times, (0, dataset.test_rows)),
        **{name: cells.astype(str) for name, cells in data.annotations.labels.items()},
    }
    names: dict[str, Any] = {"feature_names": dataset.feature_names}
    if levels := [at for span in dataset.schema.level_spans for at in span]:
        names["level_names"] = [dataset.feature_names[at] for at in levels]
    parts = [slice(cut), slice(cut, None)] if dataset.test_rows else [slice(cut)]
    for name, rows in zip(INPUT_COPIES, parts, strict=False):
        arrays = {key: each[rows] for key, each in columns.items() if each is not None}
        if is_sparse(part := arrays["X"]):
            del arrays["X"]
            arrays |= {key: getattr(part, key) for key in _OF_A_SPARSE_MATRIX}
        np.savez_compressed(content := io.BytesIO(), **names | arrays)
        copies[name] = content.getvalue()
    return copies


def _settings_for_copies(data: Prepared, names: list[str], validates: bool) -> dict[str, Any]:
    """The settings that read the copies. Those are clean, so no cleaning applies again."""
    dataset = data.dataset
    group, taken = "groups", set(map(str.casefold, dataset.feature_names))
    while group in taken:
        group += "_"
    words = dict.fromkeys([*dataset.class_names, *data.annotations.labels.get("groups", ())])
    unset = {*names_in(Inputs), "show_sample"}.difference(_APPLY_TO_COPIES)
    return dict.fromkeys(unset) | {
        **dict(zip(("data", "validate" if validates else "test"), names, strict=False)),
        "task": dataset.task,
        "features": dataset.feature_names,
        "keep_labels": [each for each in words if each.lower() in MISSING],
        "time": None if dataset.times is None else "times",
        "group": None if dataset.groups is None else group,
    }
