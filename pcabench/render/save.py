"""The files of --out."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from pcabench.bundled import locate
from pcabench.data.cells import USUALLY_MISSING
from pcabench.data.dataset import Dataset
from pcabench.experiment.files import experiment_toml
from pcabench.record import Record
from pcabench.record_json import to_json
from pcabench.render import frames
from pcabench.render.figures import draw_figures
from pcabench.render.folder import INPUT_COPIES, check_folder, inputs_within, write_folder
from pcabench.render.html import report_html
from pcabench.render.pipeline import pipeline_source
from pcabench.study.observer import Observer


def save_results(record: Record, folder: Path, observer: Observer, origin: Dataset | Path) -> None:
    """`origin` is the data that was studied, or else the result.json that was read."""
    leave = inputs_within(folder, (record.settings.data, record.settings.test))
    if isinstance(origin, Path) and origin.resolve() == (folder / "result.json").resolve():
        # These describe this very result, and may hold more than it can give back.
        leave = [
            each
            for each in ("result.json", "experiment.toml", "scores.csv", *INPUT_COPIES)
            if (folder / each).exists()
        ]
    check_folder(folder, leave=leave)
    observer.stage("Drawing")

    settings, files = dict(record.experiment), {}
    if isinstance(origin, Dataset) and not _is_rereadable(record):
        files = _input_copies(origin)
        settings |= _settings_for_copies(origin, list(files))
    elif settings["data"] in (None, "-") and "experiment.toml" not in leave:
        observer.status("The table came from no file, so pipe it in to rerun experiment.toml.")
    rerun = experiment_toml(settings | {"data": settings["data"] or "-"}, folder)
    drawings = draw_figures(record, observer)
    texts = {
        "experiment.toml": rerun,
        "report.html": report_html(record, drawings, rerun),
        "spectrum.csv": frames.to_csv(frames.spectrum_frame(record)),
        "sweep.csv": frames.to_csv(frames.sweep_frame(record)),
        "loadings.csv": frames.to_csv(frames.loadings_frame(record).reset_index()),
        "pipeline.py": pipeline_source(record),
        "result.json": to_json(record),
    }
    if record.scores.complete:
        texts["scores.csv"] = frames.to_csv(frames.scores_frame(record))
    elif "scores.csv" not in leave:
        observer.status("No scores.csv: so large a result stores only a sample of its rows.")
    for drawing in drawings:
        files |= {
            f"figures/{drawing.name}.png": drawing.png,
            f"figures/{drawing.name}.svg": drawing.svg,
        }
    files |= {
        name: text.encode(errors="backslashreplace")
        for name, text in texts.items()
        if name not in leave
    }

    for name in write_folder(folder, files, leave):
        observer.status(f"Kept your edited file as {folder / name}.")
    if INPUT_COPIES[0] in files:
        observer.status(
            f"The table came from no file, so {INPUT_COPIES[0]} holds a copy for reruns."
        )
    observer.status(f"Saved the results. Open {folder / 'report.html'}")


def _is_rereadable(record: Record) -> bool:
    """False for arrays, DataFrames, standard input and other pipes."""
    locations = [record.settings.data] + [record.settings.test] * bool(record.data.test_rows)
    return all(each not in (None, "-") and locate(each or "").is_file() for each in locations)


def _input_copies(dataset: Dataset) -> dict[str, bytes]:
    parts = [slice(dataset.train_rows)] + [slice(dataset.train_rows, None)] * bool(
        dataset.test_rows
    )
    copies = {}
    for name, rows in zip(INPUT_COPIES, parts, strict=False):
        arrays: dict[str, Any] = {
            "X": dataset.features[rows],
            "feature_names": np.array(dataset.feature_names),
        }
        if dataset.labels is not None:
            arrays["y"] = np.array(dataset.class_names)[dataset.labels[rows]]
        if dataset.groups is not None:
            arrays["groups"] = dataset.groups[rows]
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        copies[name] = content.getvalue()
    return copies


def _settings_for_copies(dataset: Dataset, names: list[str]) -> dict[str, Any]:
    """The copies are clean, so the settings that cleaned the table must not apply again."""
    group = "groups"
    while group in map(str.casefold, dataset.feature_names):
        group += "_"
    return dict.fromkeys(("target", "ignore", "na", "names", "show_sample", "test")) | {
        **dict(zip(("data", "test"), names, strict=False)),
        "features": dataset.feature_names,
        "keep_labels": [name for name in dataset.class_names if name.lower() in USUALLY_MISSING],
        "group": None if dataset.groups is None else group,
    }
