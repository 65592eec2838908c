"""pipeline.py: the choice as plain scikit-learn, with the means to check its score."""

import re
import textwrap
from collections.abc import Iterator

from pcabench.messages import counted, listed, printable
from pcabench.render.templates import filled
from pcabench.render.words import scaling_phrase
from pcabench.search.resampling import sklearn_splitters
from pcabench.settings.data import Reading
from pcabench.settings.experiment import names_in
from pcabench.settings.spec import flag
from pcabench.store.pipeline import chosen_model, missing_codes, named_specs
from pcabench.store.source import SourceWriter, literal, packed
from pcabench.study.record import Record
from pcabench.tables.cells import MISSING, any_number

_WIDTH = 99
_MADE_UP_NAME = re.compile(r"column \d+|r\d+c\d+")


def pipeline_source(record: Record) -> str:
    """The text of pipeline.py."""
    choice, settings = record.choice, record.settings
    columns = [*(record.data.levels or record.data.feature_names), record.data.target or ""]
    groups = set(record.rows.groups or ()) if record.is_grouped else None
    return filled(
        __file__,
        "pipeline.py.jinja",
        record=record,
        setting=f"{scaling_phrase(choice.scaling)}, {counted(choice.k, 'component')}",
        model=chosen_model(record),
        reading_flags=listed(_reading_flags(settings)),
        has_made_up_names=any(map(_MADE_UP_NAME.fullmatch, columns)),
        steps=named_specs(record),
        splitters=sklearn_splitters(settings, groups, stratified=bool(record.data.classes)),
        missing_codes=missing_codes(record),
        ranks={word.casefold(): at for at, word in enumerate(settings.levels, start=1)},
        has_fractional_classes=_has_fractional_classes(record),
        source=SourceWriter(),
        literal=literal,
        printable=printable,
        packed=packed,
        docstring=_docstring_item,
        as_pandas_reads=_as_pandas_reads,
    )


def _reading_flags(settings: Reading) -> Iterator[str]:
    for name in names_in(Reading):
        value = getattr(settings, name)
        if value != getattr(Reading, name) and name not in ("na", "transpose"):
            yield flag(f"no-{name}" if value is False else name)


def _docstring_item(text: str) -> list[str]:
    """The lines of a list's item. It may quote the user's text, which must stay in the string."""
    lines = textwrap.wrap(f"- {text}", _WIDTH, subsequent_indent="  ")
    return [line.encode("unicode_escape").decode().replace('"', '\\"') for line in lines]


def _has_fractional_classes(record: Record) -> bool:
    """Whether a label is such as 0.5, which scikit-learn takes for a measurement."""
    numbers = list(map(any_number, record.data.class_names))
    return None not in numbers and any((number or 0) % 1 for number in numbers)


def _as_pandas_reads(written: list[str]) -> list[object]:
    """These cells as text, and as the numbers, booleans or NaN that they may have become."""
    known = {"true": True, "false": False} | dict.fromkeys(MISSING, float("nan"))
    read = (known.get(cell.lower(), any_number(cell)) for cell in written)
    return [*written, *(cell for cell in read if cell is not None)]
