"""Every fitted setting, with its held-out results."""

import numpy as np

from pcabench.analysis.classifier import Fit
from pcabench.analysis.scoring import HeldOut
from pcabench.analysis.selection import Chooser
from pcabench.arrays import Bools, Ints
from pcabench.execution.runner import Setting
from pcabench.record import NoPca, Scored


class Scoreboard:
    """Settings are numbered in the order given, which also breaks ties."""

    def __init__(self, fits: dict[Setting, Fit], held_out: HeldOut) -> None:
        self.held_out = held_out
        self.settings = list(fits)
        self.numbers = {setting: number for number, setting in enumerate(self.settings)}
        self.predictions = [fit.predictions for fit in fits.values()]
        self.correct: Bools = np.array([each == held_out.truth for each in self.predictions])
        self.converged: Bools = np.array([fit.converged for fit in fits.values()])
        self.scores = held_out.score(self.correct)
        self.standard_errors = held_out.standard_error(self.correct)
        self.scalings = np.array([setting.scaling for setting in self.settings])
        self.costs = np.array([setting.C for setting in self.settings])
        self.ks: Ints = np.array([setting.k or 0 for setting in self.settings])
        """0 stands for no PCA."""

    def chooser(
        self, criterion: str, among: Bools | bool = True, tolerance: float = 0.0
    ) -> Chooser:
        """Any criterion but `accuracy` and `one-se` takes the top score of `among`."""
        margins = {"accuracy": np.full(len(self.ks), tolerance), "one-se": self.standard_errors}
        eligible = self.converged & (self.ks > 0) & among
        return Chooser(self.ks, eligible, margins.get(criterion, np.zeros(len(self.ks))))

    def pick(self, chooser: Chooser) -> int | None:
        return int(chooser.pick(self.scores[None])[0]) if chooser.eligible.any() else None

    def best(self, among: Bools | bool = True) -> int | None:
        return self.pick(self.chooser("best", among))

    def without_pca(self, scaling: str) -> int:
        """The scaling's no-PCA fit at its best C."""
        numbers = np.flatnonzero((self.scalings == scaling) & (self.ks == 0)).tolist()
        return int(max(numbers, key=lambda at: (self.converged[at], self.scores[at])))

    def no_pca(self, scaling: str) -> NoPca:
        at = self.without_pca(scaling)
        return NoPca(float(self.scores[at]), self.settings[at].C, bool(self.converged[at]))

    def scored(self, number: int) -> Scored:
        return Scored(*self.settings[number], accuracy=float(self.scores[number]))

    def confusion(self, number: int, classes: int) -> list[list[int]]:
        counts = np.zeros((classes, classes), dtype=int)
        np.add.at(counts, (self.held_out.truth, self.predictions[number]), 1)
        return [list(row) for row in counts.tolist()]
