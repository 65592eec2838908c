"""The Python API: `run`, `load` and the `Result` that they return."""

import io
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rich.console import Console

from pcabench.data.dataset import Dataset, build_dataset
from pcabench.data.frames import append_column, check_row_order
from pcabench.data.reader import read_table, table_from_memory
from pcabench.errors import InputError
from pcabench.experiment.files import open_experiment
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, printable
from pcabench.record import Choice, Record, Scored
from pcabench.record_json import read_record, result_file, to_json
from pcabench.render import frames
from pcabench.render.folder import check_folder
from pcabench.render.html import notebook_html
from pcabench.render.markdown import result_markdown
from pcabench.render.terminal import print_result
from pcabench.render.verdict import verdict_lines
from pcabench.study.observer import Observer
from pcabench.study.run import load_table, run_study

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

StrPath = str | os.PathLike[str]
Data = StrPath | pd.DataFrame | ArrayLike
Column = str | int
Columns = Column | Sequence[Column]


class Options(TypedDict, total=False):
    """The command line's options, with underscores for dashes."""

    scaling: str | Sequence[str]
    sweep: str | int | Iterable[int]
    criterion: str
    threshold: float | str
    components: int
    tolerance: float | str
    whiten: bool
    kernel: str
    C: float | str | Iterable[float]
    gamma: float | str
    classify: bool
    max_train_rows: int
    test: Data | tuple[Data, ArrayLike]
    folds: int
    repeats: int
    group: Column | ArrayLike
    metric: str
    seed: int
    target: Column
    ignore: Columns
    features: Columns
    missing: str
    na: str | float | Sequence[str | float]
    keep_labels: str | Sequence[str]
    sheet: str | int
    sep: str
    decimal: str
    encoding: str
    header: bool
    names: str | Sequence[str]
    image: str
    format: str
    out: StrPath
    loadings: bool
    confusion: bool
    show_sample: int
    fail_under: float | str
    quiet: bool
    jobs: int
    cache: StrPath
    scheduler: str
    kernel_memory: int


class Result:
    """A finished study, from `run` or `load`. `print` it for the command line's output."""

    def __init__(self, record: Record, view: Experiment, origin: Dataset | Path) -> None:
        self._record = record
        self._view = view
        self._origin = origin

    @property
    def verdict(self) -> str:
        """The answer in plain words."""
        return "\n".join(map(printable, verdict_lines(self._record)))

    @property
    def choice(self) -> Choice:
        """The setting to use, with the attributes of `choice` in the JSON."""
        return self._record.choice

    @property
    def best(self) -> Scored | None:
        """The highest score; None without a classifier."""
        return self._record.best

    @property
    def notes(self) -> list[Note]:
        """What was left out, capped or assumed."""
        return list(self._record.notes)

    @property
    def passed(self) -> bool:
        """False if the choice's accuracy is below `fail_under`."""
        return self._record.reaches(self._view.fail_under)

    @property
    def spectrum(self) -> pd.DataFrame:
        """Eigenvalues and shares of the variance, by scaling and k."""
        return frames.spectrum_frame(self._record)

    @property
    def sweep(self) -> pd.DataFrame:
        """Accuracy and MSE, by scaling, k and C."""
        return frames.sweep_frame(self._record)

    @property
    def rules(self) -> pd.DataFrame:
        """Each criterion's k, with its variance and accuracy."""
        return frames.rules_frame(self._record)

    @property
    def comparisons(self) -> pd.DataFrame:
        """The paired tests."""
        return frames.comparisons_frame(self._record)

    @property
    def loadings(self) -> pd.DataFrame:
        """The chosen scaling's eigenvectors, features by components."""
        return frames.loadings_frame(self._record)

    @property
    def confusion(self) -> pd.DataFrame:
        """The choice's held-out predictions, true by predicted class."""
        return frames.confusion_frame(self._record)

    @property
    def scores(self) -> pd.DataFrame:
        """Each row's coordinates in the chosen components, and its label."""
        if not self._record.scores.complete:
            raise InputError(
                "So large a result stores only a sample of its rows. Read the scores.csv that was "
                "saved with it."
            )
        return frames.scores_frame(self._record)

    def pipeline(self) -> "Pipeline":
        """The choice as a new, unfitted scikit-learn pipeline."""
        from pcabench.render.pipeline import build_pipeline

        return build_pipeline(self._record)

    def save(self, folder: StrPath) -> None:
        """Write the files of `--out`."""
        from pcabench.render.save import save_results

        save_results(self._record, Path(folder).expanduser(), Observer(), self._origin)

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        return dict(json.loads(to_json(self._record)))

    def __repr__(self) -> str:
        return self.verdict

    def __str__(self) -> str:
        if self._view.format == "json":
            return to_json(self._record)
        if self._view.format == "csv":
            return frames.to_csv(self.sweep)
        if self._view.format == "markdown":
            return result_markdown(self._record, self._view)
        text = io.StringIO()
        console = Console(file=text, width=80, force_terminal=False, force_jupyter=False)
        print_result(console, self._record, self._view)
        return text.getvalue()

    def _repr_html_(self) -> str:
        return notebook_html(self._record, self._view)


def run(data: Data, y: ArrayLike | None = None, **options: Unpack[Options]) -> Result:
    """Study a table: a path, an experiment file or name, a DataFrame, or the arrays X and y.

    The options are those of `pcabench run`. `test` may also be a DataFrame or a pair (X, y), and
    `group` an array. Raises InputError on bad input.
    """
    given: dict[str, Any] = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in options.items()
    }
    test = None if _is_path(given.get("test")) else given.pop("test", None)
    groups = None if np.isscalar(given.get("group")) else given.pop("group", None)
    if y is not None and (_is_path(data) or isinstance(y, str) or given.get("target") is not None):
        raise InputError(
            "y is for labels that come apart from arrays or a DataFrame. "
            "To name a label column, give target= alone."
        )
    if groups is not None and (test is not None or "test" in given):
        raise InputError("With test=, group must name a column that both tables have.")

    numbered = isinstance(data, pd.DataFrame) and data.columns.equals(pd.RangeIndex(data.shape[1]))
    if (
        numbered
        and any(given.get(name) is not None for name in ("target", "group", "ignore", "features"))
        and "names" not in given
    ):
        raise InputError(
            "The DataFrame's columns count from 0 and positions count from 1, so a number is "
            "ambiguous. Name the columns, or pass the labels as y."
        )

    base = open_experiment(os.fspath(data)) if isinstance(data, str | os.PathLike) else Experiment()
    if test is not None:
        # A stand-in, so that the test table clears or clashes with folds as a test file would.
        given["test"] = "test data"
    experiment = base.with_settings(given).resolved()
    if experiment.out:
        check_folder(Path(experiment.out), copies_input=test is not None or not _is_path(data))

    table = (
        load_table(experiment)
        if _is_path(data)
        else table_from_memory("the data", data, y, experiment)
    )
    if groups is not None:
        check_row_order(data, groups, "group")
        append_column(table, "group", groups)
        experiment = replace(experiment, group=table.names[-1])
    test_table = None
    if test is not None:
        pair = test if isinstance(test, tuple) and len(test) == 2 else (test, None)
        test_table = table_from_memory("the test data", pair[0], pair[1], experiment)
        experiment = replace(experiment, test=None)
    elif experiment.test:
        test_table = read_table(experiment.test, experiment, table.decimal)

    dataset = build_dataset(table, test_table, experiment)
    result = Result(run_study(experiment, dataset, Observer()), experiment, dataset)
    if experiment.out:
        result.save(experiment.out)
    return result


def load(path: StrPath) -> Result:
    """Open a result.json, or the folder that holds it."""
    file = result_file(Path(path).expanduser())
    return Result(read_record(file), Experiment(), file)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
