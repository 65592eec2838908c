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
from pcabench.settings.study import OWN_SPLITS
from pcabench.store.pipeline import chosen_model, missing_codes, named_specs
from pcabench.store.source import SourceWriter, literal, packed
from pcabench.study.record import Record
from pcabench.tables.cells import MISSING, any_number

_WIDTH = 99
_MADE_UP_NAME = re.compile(r"column \d+|r\d+c\d+")


def pipeline_source(record: Record) -> str:
    """The text of pipeline.py."""
    choice, model, settings = record.choice, chosen_model(record), record.settings
    setting = [scaling_phrase(choice.scaling), counted(choice.k, "component")]
    groups = set(record.rows.groups or ()) if record.is_grouped else None
    return filled(
        __file__,
        "pipeline.py.jinja",
        record=record,
        setting=setting + ([model.words] if model else []),
        caveats=_caveats(record),
        steps=named_specs(record),
        splitters=sklearn_splitters(settings, groups, stratified=bool(record.data.classes)),
        missing_codes=missing_codes(record),
        ranks={word.casefold(): at for at, word in enumerate(settings.levels, start=1)},
        has_fractional_classes=_has_fractional_classes(record),
        source=SourceWriter(),
        literal=literal,
        packed=packed,
        docstring=_docstring_item,
        as_pandas_reads=_as_pandas_reads,
    )


def _docstring_item(text: str) -> list[str]:
    """The lines of a list's item. It may quote the user's text, which must stay in the string."""
    lines = textwrap.wrap(f"- {text}", _WIDTH, subsequent_indent="  ")
    return [line.encode("unicode_escape").decode().replace('"', '\\"') for line in lines]


def _caveats(record: Record) -> Iterator[str]:
    """What pcabench did that the script does not."""
    model, settings = chosen_model(record), record.settings
    if record.selection and model is None:
        yield "The choice is your own estimator. Append it to pipeline.steps first."
    if settings.folds == OWN_SPLITS:
        yield "The splits were your own. Give score their pairs of positions among the usable rows."
    if model and record.trains_on_sample(model):
        sample = f"a sample of at most {settings.max_train_rows:,} rows"
        yield f"pcabench trains the {model.words} on {sample}; this trains on them all."
    if record.selection and _has_fractional_classes(record):
        yield "The classes are fractions, so fit on table[TARGET].astype(str)."
    if any(["None"] in each and [""] in each for each in record.data.levels.values()):
        yield "The word None is a level, and not missing. Read the table so that it stays a word."
    if record.data.came_sparse:
        yield "The pipeline takes the sparse matrix as it is. The functions need a DataFrame."
    if record.data.all_rows:
        yield "pcabench scored a sample of the rows (--max-rows), and this scores them all."
    if settings.transpose:
        yield "The samples are in columns; transpose the table first."
    if settings.labels:
        yield "pcabench joined the --labels table by sample name; do the same first."
    if given := listed(
        flag(f"no-{name}" if value is False else name)
        for name in names_in(Reading)
        if (value := getattr(settings, name)) != getattr(Reading, name)
        and name not in ("na", "transpose")
    ):
        yield f"pcabench read the table with {given}; read it alike."
    columns = [*(record.data.levels or record.data.feature_names), record.data.target or ""]
    if any(map(_MADE_UP_NAME.fullmatch, columns)):
        yield "pcabench named the columns that have no name; give them those names."
    if record.is_grouped and (settings.group is None or settings.group.isdigit()):
        yield "Set GROUP to the name of the column that holds the groups."
    if settings.missing == "impute" or record.data.could_add.get("row"):
        yield "Read the table so that every missing cell, such as ? or -, is NaN."
    if record.selection and record.selection.swept.where(converged=False):
        yield "pcabench caps a fit's iterations, and this does not."
    yield from (f"pcabench noted: {printable(x.message)}" for x in record.notes if x.cleans)


def _has_fractional_classes(record: Record) -> bool:
    """Whether a label is such as 0.5, which scikit-learn takes for a measurement."""
    numbers = list(map(any_number, record.data.class_names))
    return None not in numbers and any((number or 0) % 1 for number in numbers)


def _as_pandas_reads(written: list[str]) -> list[object]:
    """These cells as text, and as the numbers, booleans or NaN that they may have become."""
    known = {"true": True, "false": False} | dict.fromkeys(MISSING, float("nan"))
    read = (known.get(cell.lower(), any_number(cell)) for cell in written)
    return [*written, *(cell for cell in read if cell is not None)]
