"""The Experiment: every group of settings in one flat namespace.

The flags, the TOML keys and the keywords of ``pcabench.run`` all come from these fields. The layers
below the front ends ask for a group, never for the whole.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from pcabench.messages import InputError, quoted, suggestion
from pcabench.settings import study
from pcabench.settings.data import Inputs
from pcabench.settings.presets import Preset, read_preset
from pcabench.settings.spec import WORDS, Spec, flag
from pcabench.settings.study import NEIGHBOURS, SCORE_CRITERIA, Execution, Output

_NO_TARGET = "--no-target (--no-classify)"
_IN_PLACE_OF_A_TEST = ("folds", "repeats", "time", "validate")


@dataclass(frozen=True)
class Experiment(
    Execution, Output, study.Protocol, study.Evaluation, study.Models, study.Components, Inputs
):
    """Every setting. None leaves one to the data or the preset; a result has what was decided."""

    @property
    def preset_name(self) -> str:
        is_named = self.model and self.model != read_preset("default").also_for
        return self.preset or ("auto" if self.auto else "named" if is_named else "default")

    @property
    def defaults(self) -> Preset:
        """What to try where these settings do not say."""
        return read_preset(self.preset_name)

    def with_settings(self, given: Mapping[str, object], source: str | None = None) -> "Experiment":
        """Lay `given` over this experiment. `source` names the file that it came from."""
        changes = {}
        for key, value in given.items():
            if key.replace("-", "_") == "no_target":
                key, value = "classify", not value if isinstance(value, bool) else value
            name = _field_name(key, source)
            if value is None:
                continue
            try:
                changes[name] = SPECS[name].parse(value)
            except ValueError as error:
                where = f"{source}, key {quoted(key)}" if source else flag(name)
                raise InputError(f"{where}: {error}") from None
        return replace(self, **(self._displaced_by(changes) | changes))

    def _displaced_by(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Clear earlier settings that contradict later ones: `digits --folds 5` drops the test."""
        cleared = []
        if changes.get("auto", self.auto) != self.auto:
            cleared += ["preset", *(read_preset("auto").reopens if changes["auto"] else ())]
        if "model" in changes and self.preset == "default":
            cleared += ["preset"]
        if "test" in changes:
            cleared += _IN_PLACE_OF_A_TEST
        if changes.keys() & _IN_PLACE_OF_A_TEST:
            cleared += ["test"]
        if "time" in changes:
            cleared += ["repeats"]
        if "components" in changes:
            cleared += ["criterion", "threshold"]
        if changes.get("criterion", self.criterion) != self.criterion:
            cleared += ["components"] + (["threshold"] if self.criterion else [])
        if changes.get("classify") is False:
            cleared += ["fail_under", "fail_over", "confusion", "task"]
            cleared += ["criterion"] if self.criterion in SCORE_CRITERIA else []
        if changes.get("task", self.task) != self.task and self.task:
            cleared += ["model", "metric", "tolerance"]
        if changes.get("folds") in (study.LEAVE_ONE_OUT, study.OWN_SPLITS):
            cleared += ["repeats"]
        return {name: getattr(Experiment, name) for name in cleared}

    def checked(self) -> "Experiment":
        """Check the settings against each other."""
        if conflict := next(self._conflicts(), None):
            raise InputError(conflict)
        return self

    def _conflicts(self) -> Iterator[str]:
        if self.components and self.criterion:
            yield "--components and --criterion both choose k. Give one of them."
        if self.threshold and self.criterion not in study.DEFAULT_THRESHOLDS:
            yield "--threshold needs --criterion kaiser, variance or neighbours."
        if self.criterion in ("variance", NEIGHBOURS) and (self.threshold or 0) > 1:
            yield f"--threshold for {self.criterion} is a share up to 1, such as 0.95 or 95%."
        if self.criterion == NEIGHBOURS and len(self.neighbors) > 1:
            yield "--criterion neighbours takes one value of --neighbors."
        if self.test and (self.folds or self.repeats):
            yield "--test replaces cross-validation. Leave out --test, or --folds and --repeats."
        if len(self.pivot) not in (0, 2):
            yield "--pivot takes two columns, as in --pivot trait,value."
        if self.test and self.validate:
            yield "--test chooses on its file, and --validate does not. Give one of them."
        if self.test and self.time:
            yield "--test replaces the splits of --time. Give that file as --validate instead."
        if self.time and (self.repeats or isinstance(self.folds, str)):
            yield "--time splits the rows in one way only. Leave out --repeats and --folds loo."
        if self.validate and not self.classify:
            yield f"--validate needs a target to score. Leave out {_NO_TARGET}, or give --test."
        if self.rotate and self.components == 1:
            fix = "Give --components 2 or more, or leave out --rotate."
            yield f"One component cannot be rotated. {fix}"
        if not self.classify and self.criterion in SCORE_CRITERIA:
            fix = f"With {_NO_TARGET}, use a rule such as parallel or held-out."
            yield f"--criterion {self.criterion} needs a target. {fix}"
        if not self.classify and (self.fail_under is not None or self.confusion):
            yield f"--fail-under and --confusion need classes. Leave out {_NO_TARGET}."
        if not self.classify and (self.fail_over is not None or self.task):
            yield f"--fail-over and --task need a target to predict. Leave out {_NO_TARGET}."
        if self.folds == study.LEAVE_ONE_OUT and (self.repeats or 1) > 1:
            yield "--folds loo gives the same splits every time. Leave out --repeats."

    def recorded(self) -> dict[str, Any]:
        """The settings that decide the numbers: what a result and its rerun file hold."""
        settings = {
            name: list(value) if isinstance(value := getattr(self, name), tuple) else value
            for name in SPECS
            if name not in names_in(Output, Execution) or name == "show_sample"
        }
        # Programs read a single gamma as a plain value.
        return settings | ({} if len(self.gamma) > 1 else {"gamma": next(iter(self.gamma), None)})


SPECS: dict[str, Spec] = {each.name: each.metadata["spec"] for each in fields(Experiment)}


def names_in(*groups: type) -> list[str]:
    return [each.name for group in groups for each in fields(group)]


def _field_name(key: str, source: str | None) -> str:
    name = "C" if key == "c" else key.replace("-", "_")
    if name not in SPECS:
        where = f"{source}: unknown key" if source else "Unknown option"
        meant = [own for own in WORDS if name in WORDS[own].get("known_as", ())]
        raise InputError(f"{where} {quoted(key)}.{suggestion(name, meant or SPECS, cutoff=0)}")
    return name
