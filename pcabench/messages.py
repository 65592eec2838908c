"""What a run tells its user: errors, notes and progress, and the wording that they share."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

# Control codes, text-direction overrides, lone surrogates and non-characters.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
Caveat = Literal[
    "untrained-class",
    "few-groups",
    "one-row",
    "missed-class",
    "other-task",
    "few-rows",
    "lost-class",
]


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the fix."""


@dataclass(frozen=True)
class Note:
    """Something that was left out, capped or assumed, with its effect on the rest of the answer."""

    code: str
    message: str
    level: Literal["note", "warning"] = "note"
    routine: bool = False
    """It asks nothing of the user, so unless it is a warning, only --details prints it."""
    doubt: str = ""
    """Why the score is too good, in a few words for the verdict."""
    caveat: Caveat | None = None
    """How else it qualifies the verdict."""
    cleans: bool = False
    """The table was read or changed in a way that pipeline.py does not repeat."""
    mends: bool = False
    """It tells of a setting that pcabench changed, so that the score does not flatter."""

    @property
    def waits_for_details(self) -> bool:
        return self.routine and self.level == "note"


def printable(text: str) -> str:
    """Spell out the characters that a terminal or a page would act on."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shortened(text: str, width: int) -> str:
    """The text, cut in its middle, since long names often differ only at one end."""
    if len(text) <= width:
        return text
    tail = (width - 3) // 3
    return f"{text[: width - 3 - tail]}...{text[len(text) - tail :]}"


def quoted(text: object) -> str:
    return f"'{shortened(printable(str(text)), 60)}'"


def counted(number: int, noun: str) -> str:
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def listed(items: Iterable[str], most: int = 6, joiner: str = "and") -> str:
    """The items as "a, b and c". Beyond `most`, the rest are counted."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}"


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """Return " Did you mean 'x'?", or nothing when no choice is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return f" Did you mean {quoted(by_folded[nearest[0]])}?" if nearest else ""


class Observer:
    """Is told of a run's progress. This base class says nothing."""

    def stage(self, description: str) -> None:
        """Work of unknown length begins."""

    def progress(self, done: int, total: int, unit: str) -> None:
        """More fits, parts or rows are finished."""

    def status(self, message: str) -> None:
        """Something about this run that is no part of its result, such as cache use."""
