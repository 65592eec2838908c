"""What a study found. These records are result.json, key for key."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pcabench.arrays import Floats
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note

SCHEMA = 1


@dataclass(frozen=True)
class Input:
    name: str
    sha256: str


@dataclass(frozen=True)
class DataSummary:
    rows: int
    test_rows: int | None
    features: int
    classes: int | None
    target: str | None
    feature_names: list[str]
    class_names: list[str]
    inputs: list[Input]
    left_out_rows: int
    left_out_columns: list[str]


@dataclass(frozen=True)
class Evaluation:
    method: Literal["test-file", "cross-validation", "holdout"]
    splits: int
    held_out_rows: int
    test: str
    guessing_accuracy: float
    beats_guessing: bool


@dataclass(frozen=True)
class SweepRow:
    k: int
    C: float | None
    accuracy: float | None
    standard_error: float | None
    converged: bool | None
    mse: float
    test_mse: float | None
    cumulative_variance: float


@dataclass(frozen=True)
class NoPca:
    accuracy: float | None
    C: float | None
    converged: bool | None


@dataclass(frozen=True)
class Scored:
    scaling: str
    k: int | None
    """None means no PCA."""
    C: float
    accuracy: float


@dataclass(frozen=True)
class ScalingResult:
    eigenvalues: list[float]
    criteria: dict[str, int | None]
    undefined: dict[str, str]
    """Why each rule without a k has none."""
    kaiser_line: float
    parallel_line: list[float] | None
    sweep: list[SweepRow]
    best: Scored | None
    no_pca: NoPca
    components: Floats

    @property
    def shares(self) -> list[float]:
        total = sum(self.eigenvalues)
        return [eigenvalue / total for eigenvalue in self.eigenvalues]

    @cached_property
    def curve(self) -> dict[int, SweepRow]:
        """Each swept k at its best C."""
        curve: dict[int, SweepRow] = {}
        for row in self.sweep:
            rival = curve.setdefault(row.k, row)
            if (bool(row.converged), row.accuracy or 0) > (
                bool(rival.converged),
                rival.accuracy or 0,
            ):
                curve[row.k] = row
        return curve


@dataclass(frozen=True)
class Bartlett:
    chisq: float
    df: int
    p: float


@dataclass(frozen=True)
class Adequacy:
    kmo: float | None
    bartlett: Bartlett | None
    undefined: str | None


@dataclass(frozen=True)
class Stability:
    k: tuple[int, int]
    """The range that holds the chosen k in 90% of resamples."""
    scalings: dict[str, float]
    """How often each scaling is chosen."""


@dataclass(frozen=True)
class Choice:
    scaling: str
    k: int
    criterion: str
    cumulative_variance: float
    C: float | None = None
    accuracy: float | None = None
    corrected_accuracy: float | None = None
    interval: tuple[float, float] | None = None
    stability: Stability | None = None


@dataclass(frozen=True)
class RuleRow:
    """What following one criterion would give."""

    criterion: str
    scaling: str
    k: int | None
    cumulative_variance: float | None
    accuracy: float | None


@dataclass(frozen=True)
class Comparison:
    a: Scored
    b: Scored
    difference: float
    interval: tuple[float, float]
    p: float
    p_adjusted: float
    verdict: Literal["better", "worse", "equivalent", "unclear"]


@dataclass(frozen=True)
class Scores:
    """Rows in the chosen scaling's components, not whitened."""

    complete: bool
    """False where only a sample is stored, for the scatter plot."""
    rows: list[int]
    in_test_file: list[bool]
    labels: list[int] | None
    coordinates: Floats


@dataclass(frozen=True)
class Sample:
    row: int
    label: str | None
    values: list[float]
    scaled: dict[str, list[float]]
    commonest_value: float
    becomes: dict[str, int]
    """Into how many different values each scaling turns the commonest one."""
    rebuilt: dict[int, list[float]]
    """For images: the row, rebuilt from k components of the chosen scaling."""


@dataclass(frozen=True)
class Record:
    schema: int
    choice: Choice
    best: Scored | None
    data: DataSummary
    experiment: dict[str, Any]
    versions: dict[str, str]
    notes: list[Note]
    evaluation: Evaluation | None
    adequacy: Adequacy
    rules: list[RuleRow]
    comparisons: list[Comparison] | None
    scalings: dict[str, ScalingResult]
    confusion: list[list[int]] | None
    sample: Sample | None
    scores: Scores

    @cached_property
    def settings(self) -> Experiment:
        return Experiment().with_settings(self.experiment, source="experiment")

    @property
    def chosen(self) -> ScalingResult:
        return self.scalings[self.choice.scaling]

    def reaches(self, accuracy: float | None) -> bool:
        """Whether the choice passes --fail-under. A mean of folds can be short by a rounding."""
        return accuracy is None or (self.choice.accuracy or 0.0) >= accuracy - 1e-12

    def comparison(self, a: tuple[str, int | None], b: tuple[str, int | None]) -> Comparison | None:
        """Look one up by the scaling and the k of each side."""
        for each in self.comparisons or ():
            if ((each.a.scaling, each.a.k), (each.b.scaling, each.b.k)) == (a, b):
                return each
        return None
