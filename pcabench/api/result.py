"""What `run`, `load` and `load_model` return."""

import io
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

import pandas as pd
from rich.console import Console

from pcabench.api.options import Data, ReadingOptions, StrPath, plain_values
from pcabench.messages import InputError, Note, Observer, counted, listed, printable, quoted
from pcabench.predict.model import FittedPipeline
from pcabench.predict.new_rows import OutputTable, Request
from pcabench.predict.validation import Validation
from pcabench.render.terminal import print_result
from pcabench.render.verdict import verdict_lines
from pcabench.search.execution import open_executor
from pcabench.search.selection import Stability
from pcabench.settings.data import Reading
from pcabench.settings.experiment import Experiment, names_in
from pcabench.settings.study import Output
from pcabench.store import frames
from pcabench.store.model_npz import model_beside
from pcabench.store.pipeline import build_pipeline
from pcabench.store.result_json import to_json
from pcabench.store.text import as_text
from pcabench.store.views import choice_view, picked_view
from pcabench.study.gate import why_it_fails
from pcabench.study.record import Record
from pcabench.study.run import Study

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


@dataclass(frozen=True)
class Setting:
    """The JSON key `best`, as attributes. Without a target, a choice has only the first two."""

    scaling: str
    k: int
    C: float | None
    accuracy: float | None
    model: str | None
    params: dict[str, str | int | float] | None = field(hash=False)
    score: float | None
    whiten: bool | None
    uses_pca: bool


@dataclass(frozen=True)
class Chosen(Setting):
    """The JSON key `choice`, as attributes."""

    criterion: str
    cumulative_variance: float
    corrected_accuracy: float | None
    interval: tuple[float, float] | None
    stability: Stability | None
    corrected_score: float | None
    r2: float | None


class FittedModel:
    """Applies the columns, the scaling, the PCA and the model of a study to new rows."""

    def __init__(self, fitted: FittedPipeline) -> None:
        self._fitted = fitted

    def predict(
        self, data: Data, *, probabilities: bool = False, **options: Unpack[ReadingOptions]
    ) -> pd.DataFrame:
        """The table of `pcabench predict`. Its `attrs["notes"]` lists what the command says."""
        return self._table(data, options, predict=True, probabilities=probabilities)

    def transform(self, data: Data, **options: Unpack[ReadingOptions]) -> pd.DataFrame:
        """The table of `pcabench transform`. Its `attrs["notes"]` lists what the command says."""
        return self._table(data, options, predict=False)

    def _table(self, data: Data, options: ReadingOptions, **asked: bool) -> pd.DataFrame:
        if unknown := sorted(options.keys() - names_in(Reading)):
            known = listed(names_in(Reading), most=20)
            raise InputError(f"Unknown option {quoted(unknown[0])}. A model takes {known}.")
        if isinstance(data, str | os.PathLike) and data != "-":
            data = Path(data).expanduser().absolute()
        reading = Experiment().with_settings(plain_values(options))
        request = Request(self._fitted, reading, **asked)
        with open_executor(reading, Observer()) as executor:
            output = OutputTable(request, data, executor.mapper, is_local=True)
            table = pd.concat(output.blocks(Observer()), ignore_index=True)
        table.attrs["notes"] = [note.message for note in output.notes]
        return table

    def __repr__(self) -> str:
        basis, estimator = self._fitted.basis, self._fitted.estimator
        uses_pca = not estimator or estimator.uses_pca
        parts = [basis.recipe.recipe.words]
        parts += [counted(basis.pca.rank, "component") if uses_pca else "no PCA"]
        parts += [estimator.model.words] if estimator else []
        return f"<pcabench model: {'; '.join(parts)}>"


def _table_of(view: Callable[[Record], pd.DataFrame]) -> pd.DataFrame:
    """A read-only attribute of a Result, with the view's docstring."""
    return cast(pd.DataFrame, property(lambda result: view(result._record), doc=view.__doc__))


class Result:
    """A finished study, from `run` or `load`. `print` it for the command line's output."""

    spectrum = _table_of(frames.spectrum_frame)
    sweep = _table_of(frames.sweep_frame)
    candidates = _table_of(frames.candidates_frame)
    baselines = _table_of(frames.baselines_frame)
    predictions = _table_of(frames.predictions_frame)
    rules = _table_of(frames.rules_frame)
    comparisons = _table_of(frames.comparisons_frame)
    loadings = _table_of(frames.loadings_frame)
    correlations = _table_of(frames.correlations_frame)
    importance = _table_of(frames.importance_frame)
    confusion = _table_of(frames.confusion_frame)

    def __init__(self, record: Record, view: Output, origin: Study | Path) -> None:
        self._record = record
        self._view = view
        self._origin = origin

    @property
    def verdict(self) -> str:
        """The answer in plain words."""
        return "\n".join(map(printable, verdict_lines(self._record)))

    @property
    def choice(self) -> Chosen:
        """The setting to use, with the attributes of `choice` in the JSON."""
        return Chosen(**choice_view(self._record))

    @property
    def best(self) -> Setting | None:
        """The best score; None without a target."""
        selection = self._record.selection
        return (
            Setting(**picked_view(self._record, selection, selection.best)) if selection else None
        )

    @property
    def validation(self) -> Validation | None:
        """The score on the table of `validate`, with the attributes of that JSON key."""
        return self._record.validation

    @property
    def notes(self) -> list[Note]:
        """What was left out, capped or assumed."""
        return list(self._record.notes)

    @property
    def passed(self) -> bool:
        """False if the score to expect misses `fail_under` or `fail_over`, or cannot be trusted."""
        return not why_it_fails(self._record, self._view)

    @property
    def scores(self) -> pd.DataFrame:
        """Each row's coordinates in the chosen components, and its label."""
        if not self._record.rows.complete:
            raise InputError(
                "So large a result stores only a sample of its rows. Read the scores.csv that was "
                "saved with it."
            )
        return frames.scores_frame(self._record)

    @cached_property
    def model(self) -> FittedModel:
        """The choice, fitted on the training rows."""
        if isinstance(self._origin, Study):
            return FittedModel(self._origin.model)
        return FittedModel(model_beside(self._origin, self._record))

    def pipeline(self) -> "Pipeline":
        """The choice as a new, unfitted scikit-learn pipeline."""
        models = self._origin.plan.space.models if isinstance(self._origin, Study) else {}
        return build_pipeline(self._record, models)

    def save(self, folder: StrPath, *, force: bool = False) -> None:
        """Write the files of `--out`. With `force`, they may replace another study's."""
        from pcabench.store.save import save_results

        save_results(self._record, Path(folder).expanduser(), Observer(), self._origin, force=force)

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        return dict(json.loads(to_json(self._record)))

    def __repr__(self) -> str:
        return self.verdict

    def __str__(self) -> str:
        if self._view.format != "table":
            return as_text(self._record, self._view)
        text = io.StringIO()
        console = Console(file=text, width=80, force_terminal=False, force_jupyter=False)
        print_result(console, self._record, self._view)
        return text.getvalue()

    def _repr_html_(self) -> str:
        from pcabench.render.html import notebook_html

        return notebook_html(self._record, self._view)
