"""What the commands share: running a study, applying a model, and showing and saving."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from pcabench.checks.options import check_settings
from pcabench.messages import InputError, Note, Observer, printable
from pcabench.render.terminal import print_answer, print_result, sentence_lines
from pcabench.render.words import what_was_read
from pcabench.search.execution import open_executor
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import Output
from pcabench.study.gate import why_it_fails
from pcabench.study.record import Record
from pcabench.study.run import Study, run_study

if TYPE_CHECKING:
    from rich.progress import Progress

    from pcabench.render.brief import Brief


def tell(message: str) -> None:
    """Write a line to standard error."""
    print(printable(message), file=sys.stderr)


def run_and_show(base: Experiment, flags: Mapping[str, object]) -> bool:
    """Run a study, show it and save it. Returns whether it passes its gate."""
    experiment, approve = check_settings(base.with_settings(flags)), None
    if experiment.out:
        from pcabench.store.folder import check_destination

        approve = check_destination(experiment)
    with observing(experiment) as observer:
        study = run_study(experiment, observer, approve=approve)
    # The files are written even if standard output cannot be.
    try:
        show(study.record, experiment)
    finally:
        if not isinstance(sys.exception(), KeyboardInterrupt):
            save(study.record, experiment, study)
    return passes(study.record, experiment)


def apply_and_write(
    model: str, table: str, output: str | None, settings: Experiment, **asked: bool
) -> None:
    """Write a saved model's predictions or coordinates for the rows of a table."""
    from pcabench.predict.new_rows import OutputTable, Request
    from pcabench.store.folder import check_output, output_file
    from pcabench.store.model_npz import model_file, read_model
    from pcabench.store.predictions import is_own_output, write_output

    model_path, suffix = model_file(Path(model)), Path(output or "").suffix.lower()
    if file := None if output is None or output == "-" else Path(output):
        check_output(file, model_path, table)
        if file.is_file() and not (settings.force or is_own_output(file, predict=asked["predict"])):
            raise InputError(
                f"--output would replace {file}, which this command did not write. Choose another "
                "file, or give --force."
            )
    request = Request(read_model(model_path), settings, **asked)
    # A bar and a table would garble each other on one terminal.
    view = settings if file or not sys.stdout.isatty() else replace(settings, quiet=True)
    with observing(view) as observer, open_executor(settings, Observer()) as executor:
        rows = OutputTable(request, table, executor.mapper, is_local=not settings.scheduler)
        observer.stage("Writing")
        with output_file(file) if file else nullcontext(sys.stdout.buffer) as stream:
            write_output(stream, suffix, rows, observer)
            stream.flush()
    _tell_notes(rows.notes, settings)


def _tell_notes(notes: list[Note], view: Output) -> None:
    for note in notes:
        # The CSV has no room for a warning, so it is never silenced.
        if note.level == "warning" or not view.quiet:
            tell(f"{'Score' if note.code == 'score' else note.level.title()}: {note.message}")


def save(record: Record, view: Output, origin: Study | Path) -> None:
    if view.out:
        from pcabench.store.save import save_results

        with observing(view) as observer:
            save_results(record, Path(view.out), observer, origin, force=view.force)


def show(record: Record, view: Output) -> None:
    if view.format == "table":
        return print_result(Console(), record, view)
    # CSV has no room for what was read, or for the notes.
    if view.format == "csv":
        if not view.quiet:
            tell(what_was_read(record))
        _tell_notes(record.notes, view)
    from pcabench.store.text import as_text

    return _write(as_text(record, view))


def show_brief(brief: "Brief", format: str) -> None:
    if format != "table":
        return _write(brief.as_text(format))
    return print_answer(console := Console(), sentence_lines(console, brief.lines), brief.grids)


def _write(text: str) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def check_view(record: Record, view: Output, path: Path) -> None:
    task = record.selection and record.selection.metric.task
    kind = {"classify": "predicts classes", "regress": "predicts a number"}
    holds = f"{path} {kind.get(task or '', 'is from --no-target')}"
    if task != "classify" and (view.fail_under is not None or view.confusion):
        way_out = " Its gate is --fail-over." if task else ""
        raise InputError(f"--fail-under and --confusion need a classifier, and {holds}.{way_out}")
    if task != "regress" and view.fail_over is not None:
        way_out = " Its gate is --fail-under." if task else ""
        raise InputError(f"--fail-over needs a regression, and {holds}.{way_out}")
    if view.show_sample and (record.sample is None or record.sample.row != view.show_sample):
        held = f"only row {record.sample.row}" if record.sample else "no rows"
        raise InputError(f"{path} holds {held}. Run the experiment again with --show-sample.")


def passes(record: Record, view: Output) -> bool:
    if reason := why_it_fails(record, view):
        tell(f"Failed: {reason}.")
    return not reason


class _StatusLines(Observer):
    """Writes each status to standard error."""

    def status(self, message: str) -> None:
        tell(message)


class _ProgressBar(_StatusLines):
    """Also shows the stage and its progress, which takes a terminal."""

    def __init__(self, progress: "Progress") -> None:
        self._progress = progress
        self._task = progress.add_task("Reading", total=None, count="")

    def stage(self, description: str) -> None:
        # A new task, so that the time left is estimated from this stage alone.
        self._progress.remove_task(self._task)
        self._task = self._progress.add_task(description, total=None, count="")

    def progress(self, done: int, total: int, unit: str) -> None:
        count = f"{done:,}/{total:,} {unit}, time left"
        self._progress.update(self._task, completed=done, total=total, count=count)


@contextmanager
def observing(view: Output) -> Iterator[Observer]:
    if view.quiet or not sys.stderr.isatty():
        yield Observer() if view.quiet else _StatusLines()
        return
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    with Progress(
        "{task.description}",
        BarColumn(bar_width=30),
        "{task.fields[count]}",
        TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    ) as progress:
        yield _ProgressBar(progress)
