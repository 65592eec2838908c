"""pipeline.py: the choice as plain scikit-learn, with the means to check its score."""

import ast
import json
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from pcabench.messages import listed, printable
from pcabench.render.templates import filled
from pcabench.render.words import components_of, scaling_phrase
from pcabench.schema.labels import encode, in_class_order
from pcabench.search.resampling import sklearn_splitters
from pcabench.settings.data import Reading
from pcabench.settings.experiment import names_in
from pcabench.settings.spec import flag
from pcabench.steps.base import SklearnSpec
from pcabench.store.pipeline import chosen_model, missing_codes, named_specs, own_codes
from pcabench.study.record import Record
from pcabench.tables.cells import MISSING, any_number

_WIDTH = 99
_MADE_UP_NAME = re.compile(r"column \d+|r\d+c\d+")
_LINE_WIDTH = 96
_LIBRARIES = ("numpy", "scipy", "sklearn")


def pipeline_source(record: Record) -> str:
    """The text of pipeline.py."""
    choice, settings = record.choice, record.settings
    columns = [*(record.data.levels or record.data.feature_names), record.data.target or ""]
    groups = set(record.rows.groups or ()) if record.is_grouped else None
    held_back = (
        record.validation.row_numbers if record.validation and settings.held_back_share else []
    )
    return filled(
        __file__,
        "pipeline.py.jinja",
        record=record,
        setting=f"{scaling_phrase(choice.scaling)}, {components_of(record)}",
        model=chosen_model(record),
        reading_flags=listed(_reading_flags(settings)),
        has_made_up_names=any(map(_MADE_UP_NAME.fullmatch, columns)),
        steps=named_specs(record),
        splitters=sklearn_splitters(settings, groups, stratified=bool(record.data.classes)),
        missing_codes=missing_codes(record),
        held_back=[number - 1 for number in held_back or ()],
        own_codes=own_codes(record),
        group_codes=_group_codes(record),
        ranks={word.casefold(): at for at, word in enumerate(settings.levels, start=1)},
        has_fractional_classes=_has_fractional_classes(record),
        source=SourceWriter(),
        literal=literal,
        printable=printable,
        packed=packed,
        docstring=_docstring_item,
        as_pandas_reads=_as_pandas_reads,
    )


def _group_codes(record: Record) -> list[int]:
    """Each usable row's group, where no column holds just that, as for copies."""
    settings, data, groups = record.settings, record.data, record.rows.groups
    overview = data.columns
    has_blanks = (
        overview and data.group_name and overview.gaps[overview.names.index(data.group_name)]
    )
    is_plain = settings.group_column == settings.group and not (
        has_blanks and settings.missing == "impute"
    )
    if is_plain or not groups or not record.rows.complete or data.test_rows:
        return []
    return list(encode(np.array(groups, object), in_class_order(groups)).tolist())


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


class SourceWriter:
    """Spells values as source. That imports only the libraries, so all else is copied in."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.definitions: dict[str, str] = {}
        self._names: dict[str, set[str]] = {}

    @property
    def imports(self) -> list[str]:
        names = sorted(self._names.items())
        named = (f"from {module} import {', '.join(sorted(each))}" for module, each in names)
        return [*sorted(self.modules), *named]

    def module(self, name: str, alias: str) -> str:
        """The alias of a module, which is then imported."""
        self.modules.add(f"import {name} as {alias}")
        return alias

    def spelled(self, value: object) -> str:
        if isinstance(value, SklearnSpec):
            if value.arguments is None:
                return self.named(value.path)
            arguments = (f"{key}={self.spelled(each)}" for key, each in value.arguments.items())
            return f"{self.named(value.path)}({', '.join(arguments)})"
        if isinstance(value, Mapping):
            pairs = (f"{self.spelled(key)}: {self.spelled(each)}" for key, each in value.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(self.spelled, value))}]"
        return literal(value)

    def named(self, path: str) -> str:
        """The name to use for a path such as sklearn.svm.SVC."""
        module, _, name = path.rpartition(".")
        if module.partition(".")[0] in _LIBRARIES:
            self._names.setdefault(module, set()).add(name)
        elif name not in self.definitions:
            self._copy(module, name)
        return name

    def _copy(self, module: str, name: str) -> None:
        """Whatever binds the name at the top of that module, after all that this uses."""
        file = Path(getattr(find_spec(module), "origin", ""))
        for node in ast.parse(file.read_bytes()).body:
            match node:
                case ast.ImportFrom(origin, names) if name in (each.name for each in names):
                    self.named(f"{origin}.{name}")
                case ast.Import([alias]) if name == (alias.asname or alias.name):
                    self.modules.add(ast.unparse(node))
                case ast.FunctionDef(own) | ast.ClassDef(own) | ast.Assign([ast.Name(own)]) if (
                    own == name
                ):
                    used = {n.id for n in ast.walk(_untyped(node)) if isinstance(n, ast.Name)}
                    for other in sorted(used - {name}):
                        self.named(f"{module}.{other}")
                    self.definitions[name] = ast.unparse(node)


def _untyped(definition: ast.AST) -> ast.AST:
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.ClassDef):
            node.body = [n for n in node.body if not isinstance(n, ast.AnnAssign) or n.value]
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
            for at, line in enumerate(node.body):
                if isinstance(line, ast.AnnAssign) and line.value:
                    node.body[at] = ast.Assign([line.target], line.value, lineno=line.lineno)
    return definition


def literal(value: object) -> str:
    """The value as Python spells it. Users' text enters the source in no other way."""
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    # JSON spells ASCII as Python does, and in the usual double quotes.
    return json.dumps(value) if isinstance(value, str) and value.isascii() else ascii(value)


def packed(values: Iterable[object]) -> list[str]:
    """The lines of a long list's items."""
    lines = ["   "]
    for each in map(literal, values):
        if lines[-1].strip() and len(lines[-1]) + len(each) > _LINE_WIDTH:
            lines.append("   ")
        lines[-1] += f" {each},"
    return lines
