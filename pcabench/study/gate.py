"""The gates --fail-under and --fail-over, which test what to expect on new data."""

import numpy as np

from pcabench.messages import quoted
from pcabench.settings.study import Output
from pcabench.study.record import Record

# A mean of folds can miss by a rounding.
_ROUNDING = 1e-12
_ROWS_OF_A_REAL_CLASS = 10


def why_it_fails(record: Record, view: Output) -> str:
    """The reason, with the figure that was tested. Empty if it passes, or there is no gate."""
    if view.fail_under is None and view.fail_over is None:
        return ""
    if (selection := record.selection) is None:
        return "the result has no score"
    metric, new = selection.metric, record.validation
    score = new.score if new else selection.corrected_score
    where = "in validation" if new else "to expect on new data"
    tested = f"the {metric.words} {where}, {score:.4g}"
    guessing = selection.cv.scoring.guessing_score
    if score < (view.fail_under or 0) - _ROUNDING:
        return f"{tested}, is below --fail-under {view.fail_under:g}"
    if view.fail_over is not None and score > view.fail_over:
        return f"{tested}, is above --fail-over {view.fail_over:g}"
    if not selection.choice_beats_guessing or metric.sign * (score - guessing) <= 0:
        return f"{tested}, does not clearly beat guessing {metric.guess_words} ({guessing:.4g})"
    counts = record.confusion_counts()[0] if selection.confusion else np.empty((0, 0))
    for at, row in enumerate([] if metric.balanced or record.settings.as_is else counts):
        if row.sum() >= _ROWS_OF_A_REAL_CLASS and not row[at]:
            return f"{tested}, hides that {quoted(record.data.class_names[at])} is never found"
    for note in record.notes:
        if note.caveat == "lost-class":
            return f"{tested}, leaves out a whole class, whose rows all have missing cells"
        if note.doubt and not record.settings.as_is:
            return f"{tested}, is too good: {note.doubt}"
    return ""
