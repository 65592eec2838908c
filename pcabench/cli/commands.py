"""The commands and their help. `actions` does their work."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from pcabench import bundled
from pcabench.checks.options import check_settings
from pcabench.cli import actions
from pcabench.cli.options import STUDY_FLAGS, TABLE_FLAGS, Command, Program, Subcommand, with_flags
from pcabench.models.svm.solvers import solver_description
from pcabench.settings.data import Reading
from pcabench.settings.experiment import Experiment, names_in
from pcabench.settings.files import bundled_experiment, open_experiment
from pcabench.settings.study import Execution, Output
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


def _command(*examples: str) -> Callable[[Command], Command]:
    return app.command(cls=Subcommand, epilog=_examples(*examples))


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


def _study(base: Experiment, flags: Flags) -> bool:
    return actions.run_and_show(check_settings(base.with_settings(flags)))


@_command("iris --criterion kaiser", "iris --components 2 --loadings")
@with_flags(STUDY_FLAGS)
def iris(flags: Flags) -> bool:
    """Study the bundled Iris data: column scaling, k = 1-4, cross-validation."""
    return _study(bundled_experiment("iris"), flags)


@_command("digits --scaling row --sweep 1-32", "digits --show-sample 1")
@with_flags(STUDY_FLAGS)
def digits(flags: Flags, train: Annotated[str | None, _TRAIN] = None) -> bool:
    """Study the bundled handwritten digits: three scalings, k = 1-32, UCI's split."""
    return _study(bundled_experiment("digits"), flags | {"data": train})


@_command(
    "run measurements.csv --target species",
    "run spectra.xlsx --scaling snv,column --group specimen",
    "run gasoline.csv --target octane --scaling spectra",
    "run smoke --format json --fail-under 0.9",
)
@with_flags(TABLE_FLAGS + STUDY_FLAGS)
def run(flags: Flags, path: Annotated[str, _PATH]) -> bool:
    """Study your own table, or run an experiment file."""
    return _study(open_experiment(path), flags)


@_command("reproduce", "reproduce --format json")
@with_flags(["format", "quiet", *names_in(Execution)])
def reproduce(flags: Flags) -> bool:
    """Recompute the published results, and exit 1 if any disagrees."""
    return actions.reproduce_and_show(Experiment().with_settings(flags), flags)


@_command("report results/result.json --loadings", "report result.json --out figures")
@with_flags(names_in(Output))
def report(
    flags: Flags,
    path: Annotated[str, typer.Argument(metavar="RESULT.json", help="A result that --out saved.")],
) -> bool:
    """Show or export a saved result, without the data and without recomputing."""
    return actions.load_and_show(path, Experiment().with_settings(flags))


@_command("predict results new.csv", "predict model.npz - --output scored.csv")
@with_flags([*names_in(Reading), "force", "quiet", "jobs", "scheduler"])
def predict(
    flags: Flags, model: ModelPath, table: TablePath, output: OutputFile = None, p: Chances = False
) -> None:
    """Predict each row of a new table with a saved model, and flag its outliers."""
    settings = Experiment().with_settings(flags)
    actions.apply_and_write(model, table, output, settings, predict=True, probabilities=p)


@_command("transform results new.csv --output scores.csv")
@with_flags([*names_in(Reading), "force", "quiet", "jobs", "scheduler"])
def transform(flags: Flags, model: ModelPath, table: TablePath, output: OutputFile = None) -> None:
    """Place each row of a new table among a saved model's components."""
    actions.apply_and_write(model, table, output, Experiment().with_settings(flags), predict=False)


@_command("compare main-results results --format markdown")
@with_flags(["format"])
def compare(
    flags: Flags,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A folder of --out, or a result.json.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The result to hold against it.")],
    strict: Annotated[bool, _STRICT] = True,
) -> bool:
    """Say what changed between two saved results, and exit 1 if NEW is worse."""
    return actions.compare_and_show(old, new, Experiment().with_settings(flags).format, strict)
