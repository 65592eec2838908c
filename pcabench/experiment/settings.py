"""The Experiment: each setting once, with its default, parser and help.

The flags, the TOML keys and the keywords of ``pcabench.run`` all come from these fields.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

from pcabench.errors import InputError
from pcabench.experiment import values
from pcabench.notes import quoted, suggestion

T = TypeVar("T")

SCALINGS = ("none", "column", "row", "l2", "snv")
SCORE_CRITERIA = ("accuracy", "best", "one-se")
LABEL_FREE_RULES = (
    "kaiser",
    "variance",
    "parallel",
    "broken-stick",
    "elbow",
    "map",
    "mle",
    "gavish-donoho",
)
DEFAULT_FOLDS = 5
DEFAULT_THRESHOLDS = {"kaiser": 1.0, "variance": 0.95}
QUIRKS = ("self-scaled-test", "edited-first-image")
FORMATS = ("table", "json", "csv", "markdown")


@dataclass(frozen=True)
class Spec:
    group: str
    parse: values.Parser[Any]
    metavar: str
    help: str
    kind: Literal["value", "list", "switch", "path"]


def _setting(
    group: str,
    default: T,
    parse: values.Parser[Any],
    metavar: str,
    help: str,
    kind: Literal["value", "list", "switch", "path"] = "value",
) -> T:
    return field(default=default, metadata={"spec": Spec(group, parse, metavar, help, kind)})


def _switch(group: str, default: T, help: str) -> T:
    return _setting(group, default, values.boolean, "", help, "switch")


_names = values.list_of(values.text, may_be_empty=True)


@dataclass(frozen=True)
class Experiment:
    """None means "decide from the data"; a result records what was decided."""

    data: str | None = _setting("Data", None, values.path, "FILE", "The table.", "path")

    scaling: tuple[str, ...] = _setting(
        "Components",
        ("none", "column", "row"),
        values.list_of(values.one_of(SCALINGS)),
        "LIST",
        "Scalings to compare: none, column, row, l2, snv.",
        "list",
    )
    sweep: str | None = _setting(
        "Components",
        None,
        values.sweep,
        "LIST",
        "Component counts to try: 2, 1-32, 1,2,5 or 4-64:4.",
        "list",
    )
    criterion: str | None = _setting(
        "Components",
        None,
        values.one_of(SCORE_CRITERIA + LABEL_FREE_RULES),
        "NAME",
        "How to choose k: accuracy (default), best, one-se, kaiser, variance, parallel, "
        "broken-stick, elbow, map, mle or gavish-donoho.",
    )
    threshold: float | None = _setting(
        "Components",
        None,
        values.positive,
        "X",
        "Cut-off for kaiser (default 1) or variance (default 0.95).",
    )
    components: int | None = _setting(
        "Components", None, values.whole_number(1), "K", "Choose K components outright."
    )
    tolerance: float = _setting(
        "Components",
        0.01,
        values.share,
        "X",
        "A difference in accuracy that is too small to matter (default 0.01).",
    )
    whiten: bool = _switch("Components", True, "Give each component unit variance (default: on).")

    kernel: str = _setting(
        "Classifier",
        "rbf",
        values.one_of(("rbf", "linear", "poly")),
        "NAME",
        "The SVC's kernel: rbf (default), linear or poly.",
    )
    C: tuple[float, ...] = _setting(
        "Classifier",
        (1.0,),
        values.list_of(values.positive),
        "LIST",
        "The SVC's C (default 1). Several values are swept.",
        "list",
    )
    gamma: str | float | None = _setting(
        "Classifier",
        None,
        values.gamma,
        "X",
        "auto, scale or a number (default: auto when whitened, else scale).",
    )
    classify: bool = _switch("Classifier", True, "--no-classify runs PCA alone, with no label.")
    max_train_rows: int = _setting(
        "Classifier",
        10_000,
        values.whole_number(0),
        "N",
        "Train the SVC on a sample of N rows at most (default 10000; 0 for all).",
    )

    test: str | None = _setting(
        "Evaluation", None, values.path, "FILE", "Score on this file, not on folds.", "path"
    )
    folds: int | None = _setting(
        "Evaluation", None, values.whole_number(2), "N", "Cross-validation folds (default 5)."
    )
    repeats: int | None = _setting(
        "Evaluation",
        None,
        values.whole_number(1, 1000),
        "N",
        "Cross-validation repeats (default: 3 below 1,000 rows, else 1).",
    )
    group: str | None = _setting(
        "Evaluation",
        None,
        values.text,
        "COL",
        "Keep rows that share this column's value on one side of each split.",
    )
    metric: str = _setting(
        "Evaluation",
        "accuracy",
        values.one_of(("accuracy", "balanced")),
        "NAME",
        "accuracy (default), or balanced to weigh all classes equally.",
    )
    seed: int = _setting(
        "Evaluation", 0, values.whole_number(0), "N", "Seeds every random draw (default 0)."
    )
    # No flag: only an experiment file can ask for a flawed protocol.
    quirks: tuple[str, ...] = _setting(
        "Protocol",
        (),
        values.list_of(values.one_of(QUIRKS), may_be_empty=True),
        "LIST",
        "Flaws of the published digits protocols to repeat.",
        "list",
    )

    target: str | None = _setting(
        "Table", None, values.text, "COL", "The label column: a name, else a position from 1."
    )
    ignore: tuple[str, ...] = _setting("Table", (), _names, "COLS", "Columns to leave out.", "list")
    features: tuple[str, ...] = _setting(
        "Table", (), _names, "COLS", "Use exactly these columns, even ids and text.", "list"
    )
    missing: str = _setting(
        "Table",
        "drop",
        values.one_of(("drop", "impute", "error")),
        "HOW",
        "Rows with missing cells: drop (default), impute or error.",
    )
    na: tuple[str, ...] = _setting(
        "Table", (), _names, "LIST", "More cell values that mean missing, such as -999.", "list"
    )
    keep_labels: tuple[str, ...] = _setting(
        "Table", (), _names, "LIST", "Labels such as NA that are real classes.", "list"
    )
    sheet: str | None = _setting(
        "Table", None, values.text, "SHEET", "Excel sheet: a name, else a position from 1."
    )
    sep: str | None = _setting(
        "Table", None, values.separator, "CHAR", "Separator: a character, tab or space."
    )
    decimal: str | None = _setting(
        "Table", None, values.decimal_mark, "CHAR", "Decimal mark: '.' or ','."
    )
    encoding: str | None = _setting(
        "Table",
        None,
        values.encoding,
        "NAME",
        "Text encoding, if not UTF-8, UTF-16 or Windows-1252.",
    )
    header: bool | None = _switch("Table", None, "Whether the table has a row of column names.")
    names: tuple[str, ...] = _setting(
        "Table",
        (),
        values.list_of(values.text, may_be_empty=True, distinct=False),
        "LIST",
        "Names for the columns, in order.",
        "list",
    )
    image: str | None = _setting(
        "Table", None, values.image_shape, "HxW", "Each row is an image of this shape: 8x8."
    )

    format: str = _setting(
        "Output", "table", values.one_of(FORMATS), "NAME", "table (default), json, csv or markdown."
    )
    out: str | None = _setting(
        "Output",
        None,
        values.path,
        "DIR",
        "Write the report, figures, tables and pipeline.py here.",
        "path",
    )
    loadings: bool = _switch("Output", False, "Show the eigenvectors by feature.")
    confusion: bool = _switch("Output", False, "Show the confusion matrix of the choice.")
    show_sample: int | None = _setting(
        "Output", None, values.whole_number(1), "ROW", "Show this row (from 1) under each scaling."
    )
    fail_under: float | None = _setting(
        "Output", None, values.share, "X", "Exit 1 if the choice's accuracy is below X."
    )
    quiet: bool = _switch("Output", False, "Print no progress or status on standard error.")

    jobs: int | None = _setting(
        "Execution", None, values.whole_number(1, 4096), "N", "Threads (default: every core)."
    )
    cache: str | None = _setting(
        "Execution", None, values.path, "DIR", "Keep finished fits here, and reuse them.", "path"
    )
    scheduler: str | None = _setting(
        "Execution", None, values.text, "ADDRESS", "Run the fits on Dask: tcp://HOST:8786."
    )
    kernel_memory: int = _setting(
        "Execution",
        2048,
        values.whole_number(0),
        "MIB",
        "Memory for precomputed kernels (default 2048; 0 for none).",
    )

    def with_settings(self, given: Mapping[str, object], source: str | None = None) -> "Experiment":
        """Lay `given` over this experiment. `source` names the file that it came from."""
        changes = {}
        for key, value in given.items():
            name = _field_name(key, source)
            if value is None:
                continue
            try:
                changes[name] = SPECS[name].parse(value)
            except ValueError as error:
                where = f"{source}, key {quoted(key)}" if source else flag(name)
                raise InputError(f"{where}: {error}") from None
        return replace(self, **(self._displaced_by(changes) | changes))

    def _displaced_by(self, changes: Mapping[str, object]) -> dict[str, Any]:
        """Clear earlier settings that contradict later ones: `digits --folds 5` drops the test."""
        cleared = []
        if "test" in changes:
            cleared += ["folds", "repeats"]
        if "folds" in changes or "repeats" in changes:
            cleared += ["test"]
        if "components" in changes:
            cleared += ["criterion", "threshold"]
        if changes.get("criterion", self.criterion) != self.criterion:
            cleared += ["components"] + (["threshold"] if self.criterion else [])
        if changes.get("classify") is False and self.criterion in SCORE_CRITERIA:
            cleared += ["criterion"]
        # A gate such as fail_under is never dropped in silence, so that one stays a conflict.
        return dict.fromkeys(cleared) | (
            {"confusion": False} if changes.get("classify") is False else {}
        )

    def resolved(self) -> "Experiment":
        """Check the settings against each other, and fill in defaults that need no data."""
        for broken, message in self._conflicts():
            if broken:
                raise InputError(message)
        criterion = self.criterion
        if criterion is None and self.components is None:
            criterion = "accuracy" if self.classify else "parallel"
        return replace(
            self,
            criterion=criterion,
            threshold=self.threshold or DEFAULT_THRESHOLDS.get(criterion or ""),
            gamma=self.gamma or ("auto" if self.whiten else "scale"),
            C=tuple(sorted(self.C)),
        )

    def _conflicts(self) -> list[tuple[object, str]]:
        return [
            (
                self.components and self.criterion,
                "--components and --criterion both choose k. Give one of them.",
            ),
            (
                self.threshold and self.criterion not in DEFAULT_THRESHOLDS,
                "--threshold needs --criterion kaiser or --criterion variance.",
            ),
            (
                self.criterion == "variance" and (self.threshold or 0) > 1,
                "--threshold for variance is a share up to 1, such as 0.95 or 95%.",
            ),
            (
                self.test and (self.folds or self.repeats),
                "--test replaces cross-validation. Leave out --test, or --folds and --repeats.",
            ),
            (
                self.data == self.test == "-",
                "Standard input can be read only once. Give --test a file.",
            ),
            (
                not self.classify and self.criterion in SCORE_CRITERIA,
                f"--criterion {self.criterion} needs a classifier. With --no-classify, "
                "use a rule such as parallel or variance.",
            ),
            (
                not self.classify and (self.fail_under is not None or self.confusion),
                "--fail-under and --confusion need a classifier. Leave out --no-classify.",
            ),
        ]

    def recorded(self) -> dict[str, Any]:
        """The settings that decide the numbers: what a result and its rerun file hold."""
        return {
            name: list(value) if isinstance(value := getattr(self, name), tuple) else value
            for name, spec in SPECS.items()
            if spec.group not in ("Output", "Execution") or name == "show_sample"
        }

    @property
    def image_shape(self) -> tuple[int, int] | None:
        if self.image is None:
            return None
        height, width = self.image.split("x")
        return int(height), int(width)


SPECS: dict[str, Spec] = {each.name: each.metadata["spec"] for each in fields(Experiment)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _field_name(key: str, source: str | None) -> str:
    name = "C" if key == "c" else key.replace("-", "_")
    if name not in SPECS:
        where = f"{source}: unknown key" if source else "Unknown option"
        raise InputError(f"{where} {quoted(key)}.{suggestion(name, SPECS, cutoff=0)}")
    return name
