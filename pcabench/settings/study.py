"""The settings of the study itself, and of how it is run and shown."""

from dataclasses import dataclass

from pcabench.settings import values
from pcabench.settings.presets import PRESETS
from pcabench.settings.spec import choice, name_list, setting, several, switch

HIDDEN_CELLS, NEIGHBOURS = HELD_OUT_CRITERIA = "held-out", "neighbours"
"""They choose k by a score that needs no target."""
DEFAULT_NEIGHBORS, NEIGHBORS_TO_RECALL = 5, 10
DEFAULT_C = 1.0
DEFAULT_FOLDS = 5
DEFAULT_THRESHOLDS = {"kaiser": 1.0, "variance": 0.95, NEIGHBOURS: 0.9}
SCORE_CRITERIA = ("accuracy", "best", "one-se")
LEAVE_ONE_OUT = "loo"
OWN_SPLITS = "own"
"""What `folds` records where the splits came from `cv=`."""


@dataclass(frozen=True)
class Components:
    """What is swept, and how k is chosen."""

    scaling: tuple[str, ...] = several((), values.word)
    sweep: str | None = setting(None, values.sweep, "list")
    criterion: str | None = setting(None, values.criterion)
    threshold: float | None = setting(None, values.positive)
    components: int | None = setting(None, values.whole_number(1))
    tolerance: float | None = setting(None, values.share)
    whiten: bool | None = switch(None)
    rotate: str | None = choice(None, "varimax promax oblimin")


@dataclass(frozen=True)
class Models:
    """What predicts from the components."""

    auto: bool = switch(False)
    model: tuple[str, ...] = name_list()
    kernel: str = choice("rbf", "rbf linear poly")
    C: tuple[float, ...] = several((), values.positive)
    gamma: tuple[str | float, ...] = several((), values.gamma)
    neighbors: tuple[int, ...] = several((), values.whole_number(1))
    class_weight: str | None = choice(None, "balanced")
    baselines: bool = switch(True)
    max_train_rows: int = setting(10000, values.whole_number(0))


@dataclass(frozen=True)
class Evaluation:
    """How rows are held out and scored."""

    folds: int | str | None = setting(None, values.folds)
    repeats: int | None = setting(None, values.whole_number(1, 1000))
    metric: str | None = setting(None, values.word)
    seed: int = setting(0, values.whole_number(0))


@dataclass(frozen=True)
class Protocol:
    """What has no flag, so that only a file can ask for it."""

    preset: str | None = setting(None, values.one_of(PRESETS))
    """A rerun file names it, since the models that it lists would pass for typed ones."""
    quirks: tuple[str, ...] = setting((), values.list_of(values.word, may_be_empty=True), "list")


@dataclass(frozen=True)
class Output:
    """What is shown and written. Only `show_sample` reaches the result."""

    format: str = choice("table", "table json csv markdown")
    out: str | None = setting(None, values.path, "path")
    force: bool = switch(False)
    details: bool = switch(False)
    loadings: bool = switch(False)
    confusion: bool = switch(False)
    show_sample: int | None = setting(None, values.whole_number(1))
    fail_under: float | None = setting(None, values.share)
    fail_over: float | None = setting(None, values.amount)
    quiet: bool = switch(False)


@dataclass(frozen=True)
class Execution:
    """Where and how the fits run."""

    solver: str = choice("auto", "auto native sklearn")
    jobs: int | None = setting(None, values.whole_number(1, 4096))
    cache: str | None = setting(None, values.path, "path")
    scheduler: str | None = setting(None, values.text)
    kernel_memory: int = setting(2048, values.whole_number(0))
