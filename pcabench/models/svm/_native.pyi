from collections.abc import Callable, Sequence

from pcabench.arrays import Cells, Floats, Ints
from pcabench.models.svm.machine import Kernel, Terms

def widths() -> list[str]: ...
def fit(
    width: str,
    kernel: str,
    gamma: float,
    points: Floats,
    labels: Ints,
    costs: Sequence[float],
    balanced: bool,
    memory: int,
    most_iterations: int,
    check: Callable[[], None],
    /,
) -> tuple[Floats, Ints, list[tuple[tuple[Ints, Ints, Floats, Floats], bool]]]: ...
def predict(
    width: str,
    kernel: Kernel,
    points: Floats,
    classes: int,
    machines: Sequence[Terms],
    test: Floats,
    wants_margins: bool,
    check: Callable[[], None],
    /,
) -> Cells: ...
