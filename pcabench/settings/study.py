"""The settings of the study itself, and of how it is run and shown."""

from dataclasses import dataclass

from pcabench.settings import values
from pcabench.settings.spec import choice, name_list, path, setting, several, switch, text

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

    scaling: tuple[str, ...] = several(
        (),
        values.word,
        "Scalings to compare (default: none,column,row): {steps}. Chain steps with +, as in "
        "snv+deriv1:15.",
    )
    sweep: str | None = setting(
        None, values.sweep, "LIST", "Component counts to try: 2, 1-32, 1,2,5 or 4-64:4.", "list"
    )
    criterion: str | None = setting(
        None,
        values.criterion,
        "NAME",
        "How to choose k: {criteria} (default: accuracy, or without a target parallel).",
    )
    threshold: float | None = setting(
        None,
        values.positive,
        "X",
        "Cut-off for kaiser (default 1), variance (0.95) or neighbours (0.9).",
    )
    components: int | None = setting(
        None, values.whole_number(1), "K", "Choose K components outright."
    )
    tolerance: float | None = setting(
        None,
        values.share,
        "X",
        "A difference too small to matter (default: 0.01 of accuracy, or 5% of the best error).",
    )
    whiten: bool | None = switch(None, "Give each component unit variance (default: on).")
    rotate: str | None = choice(
        None,
        "varimax promax",
        "Rotate the chosen components: varimax, or promax to let them correlate.",
    )


@dataclass(frozen=True)
class Models:
    """What predicts from the components."""

    auto: bool = switch(
        False, "Try all that is worth trying, and choose. An option that is also given narrows it."
    )
    model: tuple[str, ...] = name_list("LIST", "{models}. Or all.")
    kernel: str = choice(
        "rbf", "rbf linear poly", "The kernel of svc and svr: rbf (default), linear or poly."
    )
    C: tuple[float, ...] = several(
        (), values.positive, "C of svc, svr and logistic (default 1). Several values are swept."
    )
    gamma: tuple[str | float, ...] = several(
        (), values.gamma, "auto, scale or numbers (default: auto when whitened, else scale)."
    )
    neighbors: tuple[int, ...] = several(
        (),
        values.whole_number(1),
        "The neighbours of knn (default 5), or of --criterion neighbours (10).",
    )
    class_weight: str | None = choice(
        None, "balanced", "balanced: fit as if all classes were equally common."
    )
    baselines: bool = switch(True, "Get a second opinion from other models (default: on).")
    max_train_rows: int = setting(
        10_000,
        values.whole_number(0),
        "N",
        "Train slow models on a sample of N rows at most (default 10000; 0 for all).",
    )


@dataclass(frozen=True)
class Evaluation:
    """How rows are held out and scored."""

    folds: int | str | None = setting(
        None,
        values.folds,
        "N",
        "Cross-validation folds (default 5), or loo to leave one row or group out.",
    )
    repeats: int | None = setting(
        None,
        values.whole_number(1, 1000),
        "N",
        "Cross-validation repeats (default: 3 below 1,000 rows, else 1).",
    )
    metric: str | None = setting(None, values.word, "NAME", "{metrics}.")
    seed: int = setting(0, values.whole_number(0), "N", "Seeds every random draw (default 0).")


@dataclass(frozen=True)
class Protocol:
    """The flaws of a published protocol. They have no flag, so only a file can ask for them."""

    quirks: tuple[str, ...] = setting(
        (),
        values.list_of(values.word, may_be_empty=True),
        "LIST",
        "Flaws of a published protocol to repeat.",
        "list",
    )


@dataclass(frozen=True)
class Output:
    """What is shown and written. Only `show_sample` reaches the result."""

    format: str = choice(
        "table", "table json csv markdown", "table (default), json, csv or markdown."
    )
    out: str | None = path("DIR", "Write the report, the model, figures and tables here.")
    details: bool = switch(False, "Print every table and note.")
    loadings: bool = switch(False, "Show what each component is made of.")
    confusion: bool = switch(False, "Show the confusion matrix of the choice.")
    show_sample: int | None = setting(
        None, values.whole_number(1), "ROW", "Show this row (from 1) under each scaling."
    )
    fail_under: float | None = setting(
        None, values.share, "X", "Exit 1 if the choice's accuracy, or --metric, is below X."
    )
    fail_over: float | None = setting(
        None, values.amount, "X", "Exit 1 if the choice's error is above X."
    )
    quiet: bool = switch(False, "Print no progress or status on standard error.")


@dataclass(frozen=True)
class Execution:
    """Where and how the fits run."""

    solver: str = choice(
        "auto", "auto native sklearn", "Who fits the SVC: auto (default), native or sklearn."
    )
    jobs: int | None = setting(
        None, values.whole_number(1, 4096), "N", "Threads (default: every core)."
    )
    cache: str | None = path("DIR", "Keep finished fits here, and reuse them.")
    scheduler: str | None = text(
        "ADDRESS", "Run the fits, and read large files, on Dask: tcp://HOST:8786."
    )
    kernel_memory: int = setting(
        2048,
        values.whole_number(0),
        "MIB",
        "Memory for the SVC's kernel rows (default 2048; 0 for the least).",
    )
