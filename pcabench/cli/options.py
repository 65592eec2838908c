"""What every command shares: flags from the Experiment's fields, and plain failures."""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pcabench.checks.options import help_words
from pcabench.cli.actions import tell
from pcabench.messages import InputError, shortened
from pcabench.settings.data import Columns, Reading
from pcabench.settings.experiment import SPECS, names_in
from pcabench.settings.spec import WORDS, flag
from pcabench.settings.study import Components, Evaluation, Execution, Models, Output
from pcabench.settings.values import split_commas

Command = Callable[..., bool | None]
"""Returns False if a check failed."""
CHECK_FAILED, BAD_INPUT = 1, 2

_COMMON = ["target", "classify", "auto", "scaling", "sweep", "components", "out", "details"]
_PANELS = {
    "Components": names_in(Components),
    "Models": ["task", "classify", *names_in(Models)],
    "Evaluation": ["test", "validate", "group", "time", *names_in(Evaluation)],
    "Output": names_in(Output),
    "Execution": names_in(Execution),
}
_PANEL_OF = {name: panel for panel, names in _PANELS.items() for name in names}
STUDY_FLAGS = ["id", "color", "exclude", *_PANEL_OF]
TABLE_FLAGS = [
    name for name in (*names_in(Columns), "labels", *names_in(Reading)) if name not in STUDY_FLAGS
]
ROW_FLAGS = [*names_in(Reading), "force", "quiet", "jobs", "scheduler"]
_ALIASES = {"quiet": ["-q"], "out": ["-o"]}
_OPPOSITES = {name: f"--no-{name}" for name in ("whiten", "header", "baselines")}
_OPPOSITES["classify"] = "--no-target"


class Program(TyperGroup):
    """Keeps Typer from writing <bool> beside --help, here and in each command."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for command in (self, *self.commands.values()):
            if option := command.get_help_option(ctx):
                option.metavar = ""
        return super().parse_args(ctx, args)


def with_flags(command: Command, names: Collection[str]) -> Command:
    """The command with these flags. It receives the typed ones, unparsed, as `flags`."""

    @wraps(command)
    def flagged(**arguments: Any) -> None:
        given = {name: arguments.pop(name.lower()) for name in names}
        with _plain_failures():
            flags = {name: _joined(name, each) for name, each in given.items() if each is not None}
            if command(flags=flags, **arguments) is False:
                raise typer.Exit(CHECK_FAILED)

    _, *own = inspect.signature(command).parameters.values()
    first = [name for name in _COMMON if name in names and "scaling" in names]
    parameters = own + [_parameter(name, "Common") for name in first]
    parameters += [
        _parameter(name, _PANEL_OF.get(name, "Table")) for name in names if name not in first
    ]
    flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {each.name: each.annotation for each in parameters}
    return flagged


def _joined(name: str, value: object) -> object:
    """A list may be comma-separated, a repeated flag, or both."""
    if not isinstance(value, list) or SPECS[name].kind == "repeated":
        return value
    return [item for typed in value for item in split_commas(typed)]


def _parameter(name: str, panel: str) -> inspect.Parameter:
    spec, spelling = SPECS[name], flag(name)
    kinds = {"switch": bool | None, "list": list[str] | None, "repeated": list[str] | None}
    kind: Any = kinds.get(spec.kind, str | None)
    if name in _OPPOSITES:
        spelling += f"/{_OPPOSITES[name]}"
    option = typer.Option(
        spelling,
        *_ALIASES.get(name, ()),
        metavar=WORDS[name].get("metavar", ""),
        help=WORDS[name]["help"].format_map(help_words()),
        rich_help_panel=panel,
        show_default=False,
    )
    # The default None tells a flag that was not typed, which leaves the experiment file in charge.
    keyword, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[kind, option]
    return inspect.Parameter(name.lower(), keyword, default=None, annotation=annotation)


@contextmanager
def _plain_failures() -> Iterator[None]:
    tell_once = cache(tell)

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        tell_once(f"Warning: {shortened(' '.join(str(message).split()), 300)}")

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            yield
            return
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{shortened(str(error), 300)}. Check the path, the disk and its permissions."
    except MemoryError:
        message = "Out of memory. Use fewer rows or columns, or lower --jobs and --kernel-memory."
    tell(f"Error: {message}")
    raise typer.Exit(BAD_INPUT)
