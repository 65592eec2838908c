"""The commands and their help. Heavy imports wait until a command has valid flags."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from pcabench import bundled
from pcabench.cli.options import settings_in, with_flags
from pcabench.errors import InputError
from pcabench.experiment.files import open_experiment, preset
from pcabench.experiment.settings import Experiment
from pcabench.notes import printable
from pcabench.version import __version__

Flags = dict[str, object]
CHECK_FAILED, BAD_INPUT = 1, 2

_SHARED = settings_in("Components", "Classifier", "Evaluation", "Output", "Execution")


def _examples(*commands: str) -> str:
    return "Examples:\n\n" + "\n\n".join(f"pcabench {command}" for command in commands)


app = typer.Typer(
    help="Which scaling, how many components, and is the difference real?",
    epilog=_examples(
        "iris --criterion kaiser",
        "digits --scaling row --sweep 1-32",
        "run measurements.csv --target species --out results",
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pcabench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@contextmanager
def _reporting_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise  # Typer ends quietly when a reader such as `head` has seen enough.
        print(
            f"Error: {printable(str(error))}. Check the disk and its permissions.", file=sys.stderr
        )
        raise typer.Exit(BAD_INPUT) from None
    except MemoryError:
        advice = "Use fewer rows or columns, or lower --jobs and --kernel-memory."
        print(f"Error: Out of memory. {advice}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


def _study(base: Experiment, flags: Flags) -> None:
    experiment = base.with_settings(flags).resolved()
    from pcabench.cli.actions import run_and_show

    raise typer.Exit(0 if run_and_show(experiment) else CHECK_FAILED)


@app.command(epilog=_examples("iris --criterion kaiser", "iris --components 2 --loadings"))
@with_flags(_SHARED)
def iris(flags: Flags) -> None:
    """Study the bundled Iris data: column scaling, k = 1-4, cross-validation."""
    with _reporting_bad_input():
        _study(preset("iris"), flags)


@app.command(epilog=_examples("digits --scaling row --sweep 1-32", "digits --show-sample 1"))
@with_flags(_SHARED)
def digits(
    flags: Flags,
    train: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your own copy of optdigits.tra.")
    ] = None,
) -> None:
    """Study the bundled handwritten digits: three scalings, k = 1-32, UCI's split."""
    with _reporting_bad_input():
        _study(preset("digits"), flags | {"data": train})


@app.command(
    epilog=_examples(
        "run measurements.csv --target species",
        "run spectra.xlsx --scaling snv,column --group specimen",
        "run smoke --format json --fail-under 0.9",
    )
)
@with_flags(settings_in("Table") + _SHARED)
def run(
    flags: Flags,
    path: Annotated[
        str,
        typer.Argument(
            metavar="PATH",
            help="A table, - for standard input, an experiment file (.toml), or one of the "
            f"bundled experiments: {', '.join(bundled.experiments())}.",
        ),
    ],
) -> None:
    """Study your own table, or run an experiment file."""
    with _reporting_bad_input():
        _study(open_experiment(path), flags)


@app.command(epilog=_examples("reproduce", "reproduce --format json"))
@with_flags(["format", "quiet", *settings_in("Execution")])
def reproduce(flags: Flags) -> None:
    """Recompute the published results, and exit 1 if any disagrees."""
    with _reporting_bad_input():
        view = Experiment().with_settings(flags)
        from pcabench.cli.actions import reproduce_and_show

        raise typer.Exit(0 if reproduce_and_show(view, flags) else CHECK_FAILED)


@app.command(
    epilog=_examples("report results/result.json --loadings", "report result.json --out figures")
)
@with_flags(settings_in("Output"))
def report(
    flags: Flags,
    path: Annotated[str, typer.Argument(metavar="RESULT.json", help="A result that --out saved.")],
) -> None:
    """Show or export a saved result, without the data and without recomputing."""
    with _reporting_bad_input():
        view = Experiment().with_settings(flags)
        from pcabench.cli.actions import load_and_show

        raise typer.Exit(0 if load_and_show(path, view) else CHECK_FAILED)
