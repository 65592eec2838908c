"""The result as DataFrames, and those as CSV that a spreadsheet will not execute."""

import re
from dataclasses import asdict

import numpy as np
import pandas as pd

from pcabench.notes import printable
from pcabench.record import Record

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def spectrum_frame(record: Record) -> pd.DataFrame:
    parts = [
        pd.DataFrame(
            {
                "scaling": name,
                "k": range(1, len(scaling.eigenvalues) + 1),
                "eigenvalue": scaling.eigenvalues,
                "variance": scaling.shares,
                "cumulative_variance": np.cumsum(scaling.shares).clip(max=1),
            }
        )
        for name, scaling in record.scalings.items()
    ]
    return pd.concat(parts, ignore_index=True)


def sweep_frame(record: Record) -> pd.DataFrame:
    choice, best = record.choice, record.best
    return pd.DataFrame(
        {
            "scaling": name,
            **asdict(row),
            "chosen": (name, row.k, row.C) == (choice.scaling, choice.k, choice.C),
            "best": best is not None and (name, row.k, row.C) == (best.scaling, best.k, best.C),
        }
        for name, scaling in record.scalings.items()
        for row in scaling.sweep
    )


def loadings_frame(record: Record) -> pd.DataFrame:
    vectors = record.chosen.components
    features = pd.Index(record.data.feature_names, name="feature")
    return pd.DataFrame(vectors.T.copy(), index=features, columns=_component_names(len(vectors)))


def scores_frame(record: Record) -> pd.DataFrame:
    scores, k = record.scores, record.choice.k
    frame = pd.DataFrame(scores.coordinates[:, :k].copy(), columns=_component_names(k))
    frame.insert(0, "row", scores.rows)
    if record.data.test_rows:
        frame.insert(0, "file", ["test" if each else "train" for each in scores.in_test_file])
    if scores.labels is not None:
        frame["label"] = [record.data.class_names[label] for label in scores.labels]
    return frame


def rules_frame(record: Record) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, record.rules)).astype({"k": "Int64"})


def comparisons_frame(record: Record) -> pd.DataFrame:
    columns = ["a_scaling", "a_k", "a_C", "b_scaling", "b_k", "b_C", "difference", "low", "high"]
    rows = [
        [
            *(value for side in (each.a, each.b) for value in (side.scaling, side.k, side.C)),
            *(each.difference, *each.interval, each.p, each.p_adjusted, each.verdict),
        ]
        for each in record.comparisons or ()
    ]
    frame = pd.DataFrame(rows, columns=[*columns, "p", "p_adjusted", "verdict"])
    return frame.astype({"a_k": "Int64", "b_k": "Int64"})


def confusion_frame(record: Record) -> pd.DataFrame:
    names = record.data.class_names if record.confusion else []
    true, predicted = pd.Index(names, name="true"), pd.Index(names, name="predicted")
    return pd.DataFrame(record.confusion, index=true, columns=predicted)


def _component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def to_csv(frame: pd.DataFrame) -> str:
    """Users' text stands only in the columns `feature` and `label`."""
    guarded = {name: frame[name].map(_inert) for name in ("feature", "label") if name in frame}
    return frame.assign(**guarded).to_csv(index=False, lineterminator="\n")


def _inert(text: str) -> str:
    text = "\n".join(map(printable, text.split("\n")))
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _PLAIN_NUMBER.fullmatch(
        text
    )
    return f"'{text}" if is_formula else text
