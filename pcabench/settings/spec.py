"""How a setting is declared: its default, its parser and its help, on one dataclass field."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pcabench.settings import values

T = TypeVar("T")
Kind = Literal["value", "list", "repeated", "switch", "path"]


@dataclass(frozen=True)
class Spec:
    """How one setting is parsed and described."""

    parse: values.Parser[Any]
    metavar: str
    help: str
    """`{steps}`, `{models}`, `{metrics}` and `{criteria}` stand for the registered names."""
    kind: Kind


def setting(
    default: T, parse: values.Parser[Any], metavar: str, help: str, kind: Kind = "value"
) -> T:
    return field(default=default, metadata={"spec": Spec(parse, metavar, help, kind)})


def choice(default: T, words: str, help: str, metavar: str = "NAME") -> T:
    """One of `words`, which are separated by spaces."""
    return setting(default, values.one_of(words.split()), metavar, help)


def several(default: T, parse_item: values.Parser[Any], help: str) -> T:
    return setting(default, values.list_of(parse_item), "LIST", help, "list")


def name_list(metavar: str, help: str, *, distinct: bool = True) -> Any:
    """A list of the user's own words, which is empty by default."""
    parse = values.list_of(values.text, may_be_empty=True, distinct=distinct)
    return setting((), parse, metavar, help, "list")


def text(metavar: str, help: str) -> Any:
    return setting(None, values.text, metavar, help)


def path(metavar: str, help: str) -> Any:
    return setting(None, values.path, metavar, help, "path")


def switch(default: T, help: str) -> T:
    return setting(default, values.boolean, "", help, "switch")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
