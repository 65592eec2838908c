"""Fills a template. In a page, the user's text is escaped unless it is marked as safe."""

from functools import cache
from pathlib import Path

import jinja2

from pcabench.messages import printable


def _printable(value: object) -> object:
    # What a macro returns is a subclass of str, and holds our own line breaks.
    return printable(value) if type(value) is str else value


@cache
def _environment(folder: Path, is_page: bool) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=is_page,
        finalize=_printable if is_page else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def filled(module_file: str, name: str, /, **values: object) -> str:
    """The text of the template of this name, which stands beside that module."""
    environment = _environment(Path(module_file).parent, name.endswith(".html"))
    return environment.get_template(name).render(values)
