"""What a run tells its user: errors, notes and progress, and the wording that they share."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

# Control codes, text-direction overrides, lone surrogates and non-characters.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
Caveat = Literal[
    "untrained-class", "few-groups", "one-row", "missed-class", "other-task", "few-rows"
]


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the fix."""


class Effect(NamedTuple):
    """What a note means for the rest of the answer."""

    caveat: Caveat | None = None
    """How it qualifies the verdict."""
    doubt: str = ""
    """If the note is a warning: why the score is too good."""
    cleaning: str | None = None
    """Set if it changes the data: what pipeline.py's user must do. Empty points to the note."""
    details_only: bool = False
    """Unless it is a warning, only --details prints it."""
    asks: bool = False
    """Even as a note, it leaves the user something to decide."""


def _alike(effect: Effect, codes: str) -> dict[str, Effect]:
    return dict.fromkeys(codes.split(), effect)


def _cleaned(how: str) -> Effect:
    return Effect(cleaning=f"pcabench {how}; do the same first.")


_GAPS = "Read the table so that every missing cell, such as ? or -, is NaN."
# Every code, once. Effects are looked up by code, because result.json stores a note without one.
EFFECTS = {
    "target-in-features": Effect(doubt="a feature gives the target away; --ignore leaves it out"),
    "beside-axis": Effect(doubt="a column beside the spectrum may give the target away"),
    "repeated-id": Effect(doubt="related rows fall on both sides of a split; --group stops that"),
    "near-duplicates": Effect(doubt="many held-out rows have a near-duplicate in training"),
    "drift": Effect(
        doubt="the rows drift, which flatters shuffled folds; --time splits them in order"
    ),
    "duplicates": Effect(doubt="many held-out rows have a duplicate in training"),
    "shared-groups": Effect(doubt="the test file shares groups with the training file"),
    "classes-are-groups": Effect("untrained-class"),
    "few-groups": Effect("few-groups"),
    "most-rows-lost": Effect("few-rows"),
    "dominant-row": Effect("one-row"),
    "class-never-found": Effect("missed-class"),
    "task-guessed": Effect("other-task", asks=True),
    "outliers": Effect(asks=True),
    "imputed": Effect(cleaning=_GAPS),
    "missing-rows": Effect(
        cleaning=f"pcabench left out the rows with missing cells, as usable_rows does. {_GAPS}",
        details_only=True,
    ),
    "encoded-column": _cleaned("turned text and date columns into numbers"),
    "units-in-cells": _cleaned("dropped the units that stand in the cells"),
    "skipped-lines": _cleaned("skipped lines that hold no sample"),
    "below-limit": _cleaned("replaced cells such as <0.01"),
    "filled-down": _cleaned("repeated labels down their blocks"),
    "merged-cells": _cleaned("repeated merged cells down their rows"),
    "label-spaces": _cleaned("stripped the spaces around labels"),
    "decimal-comma": Effect(cleaning="The table has decimal commas; read it so."),
    "not-converged": Effect(cleaning="pcabench caps a fit's iterations, and this does not."),
    "quirk": Effect(cleaning="The experiment's quirks are not repeated here."),
    **_alike(
        Effect(cleaning=""),
        """doubtful-label encoding hidden-rows label-numbers labels-missing names-column not-sample
        by-order repeated-names second-table sheet short-header test-by-position unreadable-rows""",
    ),
    **_alike(
        Effect(details_only=True),
        """approximate-p constant-columns dominant-column empty-columns hidden-cells-sampled
        parallel-null pooled-scores rank task-evident text-columns try-spectra""",
    ),
    **_alike(
        Effect(),
        """baselines-skipped class-lost criterion-undefined estimator-warning fewer-folds
        first-row-only identifier-columns label-guessed label-unused labels-unused meta-columns
        missing-code no-better-than-guessing no-limits no-structure not-measurement numeric-header
        option-unused other-scale own-estimator ranking-depends-on-C repeats-alike
        rules-unscored scaling-assumed scaling-skipped score sideways similar-groups similar-labels
        small-classes subsampled sweep-capped sweep-extended test-extra-columns test-outliers
        unscored-rows unseen-classes weak-correlation zero-rows""",
    ),
    **_alike(Effect(), "encoded-categories filtered-rows must-encode must-impute unseen-levels"),
    **_alike(Effect(), "all-rows boolean-columns cut-short sampled sparse unlike-columns"),
    "pivoted": _cleaned("pivoted the long table to a row for each sample"),
    **_alike(
        Effect(), "levels long-table metric-assumed range-of-positions stretches worded-scale"
    ),
    **_alike(
        Effect(), "cells-given-away no-target recall-short rotation-unsettled variables-capped"
    ),
}


@dataclass(frozen=True)
class Note:
    """Something that was left out, capped or assumed."""

    code: str
    message: str
    level: Literal["note", "warning"] = "note"
    routine: bool = False
    """Set where this case asks nothing, though others of its code may."""

    @property
    def waits_for_details(self) -> bool:
        return self.level == "note" and (self.routine or self.effect.details_only)

    @property
    def asks_something(self) -> bool:
        return self.level == "warning" or (self.effect.asks and not self.routine)

    @property
    def effect(self) -> Effect:
        """A code from a later release may have changed the data."""
        return EFFECTS.get(self.code, Effect(cleaning=""))


def printable(text: str) -> str:
    """Spell out the characters that a terminal or a page would act on."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shortened(text: str, width: int) -> str:
    """Cut from the middle, since long names often differ only at one end."""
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
