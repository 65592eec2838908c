"""What the commands do. Each returns whether its checks passed."""

import sys
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console

from pcabench.cli.progress import observing
from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.record import Record
from pcabench.record_json import read_record, result_file, to_json
from pcabench.render import frames
from pcabench.render.folder import check_folder, inputs_within
from pcabench.render.markdown import result_markdown
from pcabench.render.terminal import print_context, print_result
from pcabench.render.words import metric_name
from pcabench.study.run import load_dataset, run_study


def run_and_show(experiment: Experiment) -> bool:
    if experiment.out:
        inputs_within(Path(experiment.out), (experiment.data, experiment.test))
        check_folder(Path(experiment.out), copies_input="-" in (experiment.data, experiment.test))
    with observing(quiet=experiment.quiet) as observer:
        dataset = load_dataset(experiment)
        record = run_study(experiment, dataset, observer, may_fork=True)
    # The files are written even if a reader such as `head` closes the pipe early.
    try:
        _show(record, experiment)
    finally:
        if experiment.out and not isinstance(sys.exception(), KeyboardInterrupt):
            from pcabench.render.save import save_results

            with observing(quiet=experiment.quiet) as observer:
                save_results(record, Path(experiment.out), observer, dataset)
    return _passes(record, experiment)


def load_and_show(location: str, view: Experiment) -> bool:
    path = result_file(Path(location))
    record = read_record(path)
    if record.evaluation is None and (view.fail_under is not None or view.confusion):
        raise InputError(
            f"--fail-under and --confusion need a classifier, and {path} is from --no-classify."
        )
    if view.show_sample and (record.sample is None or record.sample.row != view.show_sample):
        held = f"only row {record.sample.row}" if record.sample else "no rows"
        raise InputError(f"{path} holds {held}. Run the experiment again with --show-sample.")
    if view.out:
        from pcabench.render.save import save_results

        with observing(quiet=view.quiet) as observer:
            save_results(record, Path(view.out), observer, path)
    _show(record, view)
    return _passes(record, view)


def reproduce_and_show(view: Experiment, flags: Mapping[str, object]) -> bool:
    from pcabench.render.reproduction import print_reproduction, reproduction_text
    from pcabench.reproduce import reproduce

    with observing(quiet=view.quiet) as observer:
        reproduction = reproduce(flags, observer)
    if view.format == "table":
        print_reproduction(Console(), reproduction)
    else:
        _write_utf8(reproduction_text(reproduction, view.format))
    return reproduction.agrees


def _show(record: Record, view: Experiment) -> None:
    if view.format == "table":
        print_result(Console(), record, view)
    elif view.format == "json":
        _write_utf8(to_json(record))
    elif view.format == "markdown":
        _write_utf8(result_markdown(record, view))
    else:
        # CSV has no room for what was read, or for the notes.
        if not view.quiet:
            print_context(Console(stderr=True), record)
        _write_utf8(frames.to_csv(frames.sweep_frame(record)))


def _write_utf8(text: str) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def _passes(record: Record, view: Experiment) -> bool:
    if record.reaches(view.fail_under):
        return True
    print(
        f"Failed: the choice's {metric_name(record)}, {record.choice.accuracy:.4f}, is below "
        f"--fail-under {view.fail_under:g}.",
        file=sys.stderr,
    )
    return False
