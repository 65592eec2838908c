"""The commands and their help. Each imports what only it needs, to keep start-up short."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pcabench import bundled
from pcabench.cli import actions
from pcabench.cli.options import ROW_FLAGS, STUDY_FLAGS, TABLE_FLAGS, Command, Program, with_flags
from pcabench.models.svm.solvers import solver_description
from pcabench.settings.experiment import Experiment, names_in
from pcabench.settings.files import bundled_experiment, open_experiment
from pcabench.settings.study import Execution, Output
from pcabench.study.run import run_study
from pcabench.version import __version__

Flags = dict[str, object]
_MODEL = typer.Argument(metavar="MODEL", help="A folder of --out, or the model.npz in it.")
_TABLE = typer.Argument(metavar="TABLE", help="The new rows, or - for standard input.")
_OUTPUT = typer.Option(
    "--output", "-o", metavar="FILE", help="Write here: .npy or .parquet by the name, else CSV."
)
_TRAIN = typer.Option(metavar="FILE", help="Your own copy of optdigits.tra.")
_PATH = typer.Argument(
    metavar="PATH",
    help="A table, - for standard input, an experiment file (.toml), or one of the bundled "
    f"experiments: {', '.join(bundled.experiments())}.",
)
ModelPath = Annotated[str, _MODEL]
TablePath = Annotated[str, _TABLE]
OutputFile = Annotated[str | None, _OUTPUT]


def _examples(*commands: str) -> str:
    return "Examples:\n\n" + "\n\n".join(f"pcabench {command}" for command in commands)


def _usual_name(typed: str) -> str:
    """The name that the help shows. A third one would not fit its columns."""
    return "no-target" if typed == "no-classify" else typed


def _command(flags: list[str], *examples: str) -> Callable[[Command], Command]:
    register = app.command(epilog=_examples(*examples))
    return lambda command: register(with_flags(command, flags))


app = typer.Typer(
    cls=Program,
    help="Which scaling, how many components, and is the difference real?",
    epilog=_examples(
        "iris --criterion kaiser",
        "digits --scaling row --sweep 1-32",
        "run measurements.csv --target species --out results",
        "predict results new.csv",
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "token_normalize_func": _usual_name},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pcabench {__version__}\nsolver: {solver_description()}")
        raise typer.Exit


_switch = partial(typer.Option, metavar="")
_CHANCES = _switch("--probabilities", help="Add each class's probability.")
_STRICT = _switch(
    "--strict/--no-strict",
    help="Exit 1 on any fall beyond the tolerance, a new doubt or no comparison (default: on).",
    show_default=False,
)
_VERSION = _switch(
    "--version", callback=_print_version, is_eager=True, help="Show the version and the solver."
)
Chances = Annotated[bool, _CHANCES]


@app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    pass


@_command(STUDY_FLAGS, "iris --criterion kaiser", "iris --components 2 --loadings")
def iris(flags: Flags) -> bool:
    """Study the bundled Iris data: column scaling, k = 1-4, cross-validation."""
    return actions.run_and_show(bundled_experiment("iris"), flags)


@_command(STUDY_FLAGS, "digits --scaling row --sweep 1-32", "digits --show-sample 1")
def digits(flags: Flags, train: Annotated[str | None, _TRAIN] = None) -> bool:
    """Study the bundled handwritten digits: three scalings, k = 1-32, UCI's split."""
    return actions.run_and_show(bundled_experiment("digits"), flags | {"data": train})


@_command(
    TABLE_FLAGS + STUDY_FLAGS,
    "run measurements.csv --target species",
    "run spectra.xlsx --scaling snv,column --group specimen",
    "run gasoline.csv --target octane --scaling spectra",
    "run smoke --format json --fail-under 0.9",
)
def run(flags: Flags, path: Annotated[str, _PATH]) -> bool:
    """Study your own table, or run an experiment file."""
    return actions.run_and_show(open_experiment(path), flags)


@_command(["format", "quiet", *names_in(Execution)], "reproduce", "reproduce --format json")
def reproduce(flags: Flags) -> bool:
    """Recompute the published results, and exit 1 if any disagrees."""
    from pcabench.published.reproduce import reproduce

    with actions.observing(view := Experiment().with_settings(flags)) as observer:
        brief = reproduce(lambda each: run_study(each, observer).record, flags)
    actions.show_brief(brief, view.format)
    return bool(brief.keys["agrees"])


@_command(
    names_in(Output), "report results/result.json --loadings", "report result.json --out figures"
)
def report(
    flags: Flags,
    path: Annotated[str, typer.Argument(metavar="RESULT.json", help="A result that --out saved.")],
) -> bool:
    """Show or export a saved result, without the data and without recomputing."""
    from pcabench.store.result_json import read_record, result_file

    view = Experiment().with_settings(flags)
    record = read_record(file := result_file(Path(path)))
    actions.check_view(record, view, file)
    actions.save(record, view, file)
    actions.show(record, view)
    return actions.passes(record, view)


@_command(ROW_FLAGS, "predict results new.csv", "predict model.npz - --output scored.csv")
def predict(
    flags: Flags, model: ModelPath, table: TablePath, output: OutputFile = None, p: Chances = False
) -> None:
    """Predict each row of a new table with a saved model, and flag its outliers."""
    settings = Experiment().with_settings(flags)
    actions.apply_and_write(model, table, output, settings, predict=True, probabilities=p)


@_command(ROW_FLAGS, "transform results new.csv --output scores.csv")
def transform(flags: Flags, model: ModelPath, table: TablePath, output: OutputFile = None) -> None:
    """Place each row of a new table among a saved model's components."""
    actions.apply_and_write(model, table, output, Experiment().with_settings(flags), predict=False)


@_command(["format"], "compare main-results results --format markdown")
def compare(
    flags: Flags,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A folder of --out, or a result.json.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The result to hold against it.")],
    strict: Annotated[bool, _STRICT] = True,
) -> bool:
    """Say what changed between two saved results, and exit 1 if NEW is worse."""
    from pcabench.render.changes import changes_brief
    from pcabench.store.result_json import read_record, result_file
    from pcabench.study.changes import changes_between, judged_strictly

    view = Experiment().with_settings(flags)
    before, after = (read_record(result_file(Path(each))) for each in (old, new))
    changes = changes_between(before, after)
    changes = judged_strictly(changes, before, after) if strict else changes
    actions.show_brief(changes_brief(changes), view.format)
    return changes.verdict != "worse" and not changes.failures
