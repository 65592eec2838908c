"""How a setting is declared: its default and its parser on a field, its words in options.toml."""

import tomllib
from dataclasses import field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from pcabench.settings import values

T = TypeVar("T")
Kind = Literal["value", "list", "repeated", "switch", "path"]
WORDS = tomllib.loads(Path(__file__).with_name("options.toml").read_text("utf-8"))


class Spec(NamedTuple):
    """How one setting is parsed, and how the command line takes it."""

    parse: values.Parser[Any]
    kind: Kind


def setting(default: T, parse: values.Parser[Any], kind: Kind = "value") -> T:
    return field(default=default, metadata={"spec": Spec(parse, kind)})


def choice(default: T, words: str) -> T:
    """One of `words`, which are separated by spaces."""
    return setting(default, values.one_of(words.split()))


def several(default: T, parse_item: values.Parser[Any]) -> T:
    return setting(default, values.list_of(parse_item), "list")


def name_list(*, distinct: bool = True) -> Any:
    """A list of the user's own words, which is empty by default."""
    return setting((), values.list_of(values.text, may_be_empty=True, distinct=distinct), "list")


def switch(default: T) -> T:
    return setting(default, values.boolean, "switch")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
