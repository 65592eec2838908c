"""Classes that are too rare for accuracy, or too small to be learned from the splits."""

from collections.abc import Container, Iterator
from dataclasses import replace

import numpy as np

from pcabench.arrays import Ints
from pcabench.checks.signs import for_shell
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.models import models_for
from pcabench.schema.dataset import Dataset
from pcabench.search.metrics import DOMINANT_CLASS, METRICS
from pcabench.search.resampling import Resampling
from pcabench.settings import values
from pcabench.settings.experiment import Experiment


def with_metric(
    given: Experiment, dataset: Dataset, own_models: Container[str]
) -> tuple[Experiment, list[Note]]:
    """The settings with a metric and class weights that see a rare class, where one dominates."""
    if dataset.labels is None or not given.classify:
        return given, []
    classes, sizes = len(dataset.class_names), np.bincount(dataset.labels[: dataset.train_rows])
    if given.metric and METRICS[given.metric].response == "margins" and classes != 2:
        two = for_shell(dataset.class_names[:2], f"{dataset.schema.target}=")
        raise InputError(
            f"--metric {given.metric} is for two classes, and the target has {classes}. Give "
            f"--metric balanced, or keep two with --where {two}."
        )
    share = sizes.max() / sizes.sum()
    # A gate must not change its meaning when the classes' shares do.
    metric = given.metric or ("accuracy" if given.fail_under is not None else "balanced")
    if given.as_is or share <= DOMINANT_CLASS or metric == "accuracy":
        return given, []
    offered, names = models_for("classify"), [values.word(name) for name in given.model]
    can_weigh = not any(name in own_models for name in given.model) and all(
        offered[name].weighs_classes for name in names if name in offered
    )
    weights = given.class_weight or ("balanced" if can_weigh else None)
    done = [] if given.metric else ["each class counts alike in the score"]
    done += ["rare classes weigh more in the fit"] if can_weigh and not given.class_weight else []
    largest = quoted(dataset.class_names[sizes.argmax()])
    message = (
        f"{share:.1%} of the rows are {largest}, so {listed(done)} (not with --metric accuracy)."
    )
    notes = [Note("metric-assumed", message, mends=True)] if done else []
    return replace(given, metric=metric, class_weight=weights), notes


def check_classes(labels: Ints, dataset: Dataset, plan: Resampling) -> Iterator[Note]:
    """Warnings of the classes that a split can hardly learn, or an error if it has only one."""
    sizes = np.bincount(labels[: dataset.train_rows])

    def described(classes: Ints) -> str:
        names = dataset.class_names
        return listed(f"{quoted(names[at])} ({counted(sizes[at], 'row')})" for at in classes)

    for split in plan.splits:
        present = np.unique(labels[split.train])
        if len(present) < 2:
            lost = np.setdiff1d(np.arange(len(sizes)), present)
            fix = "Add rows to it, or give --no-target"
            if dataset.groups is not None:
                fix = "Give a --group that splits it, or --no-target"
            rows = "A training fold would"
            if plan.method == "time":
                rows = f"Under --time, the first {len(split.train):,} rows"
                fix = "Give fewer --folds, or leave out --time"
            raise InputError(
                f"{rows} hold one class only, so nothing can learn {described(lost)}. {fix}."
            )
    if len(small := np.flatnonzero(sizes < (plan.folds if isinstance(plan.folds, int) else 3))):
        message = f"Very small classes are kept, but can hardly be learned: {described(small)}."
        yield Note("small-classes", f"{message} Check them for typos.", "warning")
    if dataset.groups is None or dataset.test_rows:
        return
    spans = np.bincount(np.unique([labels, dataset.groups], axis=1)[0])
    if len(lone := np.flatnonzero((spans == 1) & (sizes > 1))):
        which = "Each class" if np.all(spans == 1) else f"The class {described(lone)}"
        message = (
            f"{which} is one group, so when held out it is never trained on, and counts as wrong. "
            "Give --group a column with several groups in each class."
        )
        yield Note("classes-are-groups", message, "warning", caveat="untrained-class")
