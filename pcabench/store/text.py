"""A result as text, in any format but the terminal's."""

from pcabench.render.markdown import result_markdown
from pcabench.settings.study import Output
from pcabench.store.result_json import to_json
from pcabench.study.record import Record


def as_text(record: Record, view: Output) -> str:
    if view.format != "csv":
        return to_json(record) if view.format == "json" else result_markdown(record, view)
    from pcabench.render.csv import to_csv  # These import pandas.
    from pcabench.store.frames import sweep_frame

    return to_csv(sweep_frame(record))
