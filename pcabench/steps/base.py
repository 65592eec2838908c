"""What every preprocessing step offers, and how steps and models name their scikit-learn peers."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pcabench.arrays import Floats, Ints, Segments, State

ESTIMATORS = "pcabench.steps.estimators"


@dataclass(frozen=True)
class SklearnSpec:
    """A call that can be made or written out as source. Describing it imports nothing."""

    path: str
    """Of a class or a function, such as sklearn.svm.SVC."""
    arguments: Mapping[str, object] | None = field(default_factory=dict)
    """Literals or other specs. None stands for the function itself, not called."""

    def build(self) -> Any:
        named = pkgutil.resolve_name(":".join(self.path.rsplit(".", 1)))
        if self.arguments is None:
            return named
        inner = {k: v.build() for k, v in self.arguments.items() if isinstance(v, SklearnSpec)}
        return named(**{**self.arguments, **inner})


def function_spec(path: str, **arguments: object) -> SklearnSpec:
    options = {"func": SklearnSpec(path, None), **({"kw_args": arguments} if arguments else {})}
    return SklearnSpec("sklearn.preprocessing.FunctionTransformer", options)


class Refusal(Exception):
    """A step cannot apply. The message names the way out; `cell` is a row and a column."""

    def __init__(self, message: str, cell: tuple[int, int] | None = None) -> None:
        super().__init__(message)
        self.cell = cell


@dataclass(frozen=True)
class Step(ABC):
    """One link of a recipe. It may learn a state from the training rows."""

    name: ClassVar[str]
    meaning: ClassVar[str]
    """A few words for a caption. `{}` stands for the argument."""
    is_spectral: ClassVar[bool] = False
    takes_sparse: ClassVar[bool] = False
    """Whether it leaves a sparse matrix sparse. Other steps are given a dense one."""
    argument_name: ClassVar[str] = ""
    """Empty where the step takes nothing after a colon."""

    argument: float | None = None
    """Without a default, a step that names one must be given it."""
    segments: Segments = ()
    """A step that `is_spectral` leaves the columns outside them as they are."""

    @property
    def words(self) -> str:
        return self.meaning.format(f"{self.argument or 0:,.10g}")

    @property
    def segments_argument(self) -> dict[str, object]:
        """The keyword that gives its spec the segments, unless the axis is whole."""
        return {"stretches": list(map(list, self.segments))} if self.segments else {}

    def fit(self, rows: Floats) -> State:
        return {}

    @abstractmethod
    def transform(self, rows: Floats, state: State) -> Floats:
        """The changed rows, never in place. Each depends on that row and the state alone."""

    def transform_training(self, rows: Floats, state: State) -> Floats:
        """The rows that gave the state, as later steps and PCA are to learn from them."""
        return self.transform(rows, state)

    @abstractmethod
    def sklearn_spec(self) -> SklearnSpec: ...

    def proportional_spec(self) -> SklearnSpec:
        """A plainer spec, for where a constant factor on the result does not matter."""
        return self.sklearn_spec()

    def sparse_spec(self) -> SklearnSpec:
        """Its spec for a sparse matrix, if it `takes_sparse`."""
        return self.sklearn_spec()

    def check(self, rows: Floats) -> None:
        """Raise Refusal if the step cannot apply to these rows."""
        return

    def kept_columns(self, state: State) -> Ints | slice:
        return slice(None)
