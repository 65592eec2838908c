"""Keeps the result.json of a very large table under 20 MB, and says what that cost."""

from dataclasses import replace
from typing import Any

from pcabench.arrays import Floats
from pcabench.messages import Note, listed
from pcabench.study.record import Record

_MOST_CELLS, _MOST_ROWS, _MOST_SLOTS = 150_000, 10_000, 100_000
_WIDE, _DECIMALS = 50_000, 6


def abridged(record: Record) -> Record:
    """The files beside it, such as model.npz and loadings.csv, are made before this."""
    data, cut = record.data, list[str]()

    def first(matrix: Floats, key: str, least: int = 2, sharing: int = 1) -> Floats:
        """Of components x features."""
        if len(matrix) <= (count := max(_MOST_CELLS // sharing // data.features, least)):
            return matrix
        cut.append(key)
        return matrix[:count].round(_DECIMALS)

    scalings = {}
    for name, pca in record.scalings.items():
        room = (2, 1) if name == record.choice.scaling else (1, len(record.scalings))
        scalings[name] = replace(
            pca, components=first(pca.components, "scalings.components", *room)
        )
    changes: dict[str, Any] = {"scalings": scalings}
    if own := record.own_components:
        changes["own_components"] = replace(own, components=first(own.components, "own_components"))
    if found := record.loadings:
        rotated = None if found.rotated is None else first(found.rotated.T, "loadings").T
        plain = first(found.correlations.T, "loadings").T
        changes["loadings"] = replace(found, correlations=plain, rotated=rotated)
    if data.features > _WIDE:
        dropped = ["profiles", "sample", "curves", "coefficients"]
        dropped += [] if found and found.rotation else ["loadings"]
        cut += (dropped := [name for name in dropped if getattr(record, name)])
        changes |= dict.fromkeys(dropped)
    if data.features > _WIDE and data.columns:
        changes["data"] = replace(data, columns=None)
        cut.append("data.columns")
    if len(record.rows.rows) > _MOST_ROWS or record.rows.coordinates.size > _MOST_CELLS:
        changes["rows"] = record.shown_rows
        cut.append("scores")
    if (new := record.validation) and len(new.actual or ()) > _MOST_ROWS:
        changes["validation"] = replace(new, row_numbers=None, actual=None, predicted=None)
        cut.append("validation.predicted")
    if record.selection and len(record.selection.cv.held_out.rows) > _MOST_SLOTS:
        cut.append("held_out")
    if not (cut := list(dict.fromkeys(cut))):
        return record
    message = (
        f"To stay small, result.json has only the first part, or none, of {listed(cut, most=12)}. "
        "The files that --out wrote beside it are whole."
    )
    notes = [*record.notes, Note("cut-short", message)]
    return replace(record, **changes, notes=notes, cut_short=cut)
