"""A Record as the keys of result.json. The DataFrames and the Python API share these views."""

from dataclasses import fields, replace
from typing import Any

from pcabench.arrays import Floats
from pcabench.messages import Note, listed
from pcabench.render.methods import methods_paragraph
from pcabench.render.verdict import verdict_lines
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.study.record import Record

SCHEMA = 1
SETTING = ("scaling", "k", "model", "params", "whiten")
CANDIDATE = (*SETTING, "score", "standard_error", "converged")
_OF_A_TARGET = "best evaluation comparisons baselines second_opinion candidates confusion held_out"
_LAST = ("model", "params", "score", "whiten")
View = dict[str, Any]
_MOST_CELLS, _MOST_ROWS, _MOST_PREDICTIONS = 150_000, 10_000, 100_000
_WIDE, _DECIMALS = 50_000, 6


def members(part: Any, *names: str) -> View:
    return {name: getattr(part, name) for name in names or [each.name for each in fields(part)]}


def json_view(record: Record) -> View:
    found, own = record.selection, members(record, "data", "experiment", "versions", "notes")
    return {
        "schema": SCHEMA,
        "verdict": verdict_lines(record),
        "choice": choice_view(record),
        **(_selection_view(record, found) if found else dict.fromkeys(_OF_A_TARGET.split())),
        **({"held_out": None} if "held_out" in record.cut_short else {}),
        **own | {"experiment": record.public_experiment},
        "adequacy": record.adequacy,
        "rules": [each | {"accuracy": accuracy_of(found, each["score"])} for each in record.rules],
        "scalings": {name: _scaling_view(record, name) for name in record.scalings},
        "sample": record.sample,
        "scores": record.rows,
        **members(record, "outliers", "curves", "coefficients", "own_components", "associations"),
        **members(
            record, "loadings", "validation", "importance", "firmness", "profiles", "cut_short"
        ),
        "terms": record.terms,
        "is_sweep_given": record.is_sweep_given,
        "methods": methods_paragraph(record),
    }


def accuracy_of(selection: Selection | None, score: float | None) -> float | None:
    """The key `accuracy`, which repeats the score if that is one."""
    return score if selection and selection.metric.in_percent else None


def setting_view(selection: Selection, each: Candidate) -> View:
    cost = float(each.params["C"]) if "C" in each.params else None
    older = {"C": cost, "accuracy": accuracy_of(selection, each.score)}
    return members(each, "scaling", "k") | older | members(each, *_LAST)


def picked_view(record: Record, selection: Selection, each: Candidate) -> View:
    """The choice or the best, whose k is a number even without PCA."""
    return setting_view(selection, each) | {"k": record.k_of(each), "uses_pca": bool(each.k)}


def choice_view(record: Record) -> View:
    keys = "C accuracy corrected_accuracy interval stability model params score corrected_score r2"
    view = members(record.choice) | dict.fromkeys([*keys.split(), "whiten"])
    if found := record.selection:
        view |= picked_view(record, found, found.chosen)
        view |= members(found, "interval", "stability", "corrected_score", "r2")
        view["corrected_accuracy"] = accuracy_of(found, found.corrected_score)
    return view


def sweep_view(record: Record, scaling: str) -> list[View]:
    """One row for each candidate with PCA, or without a target for each k."""
    blank = dict.fromkeys(("k", "C", "accuracy", "standard_error", "converged"))
    last, found = dict.fromkeys(_LAST), record.selection
    rows = {at.k: blank | members(at) | last for at in record.scalings[scaling].reconstruction}
    if found is None or not found.with_pca(scaling=scaling):
        return list(rows.values())
    tried = ((rows[each.k or 0], _any_key(found, each)) for each in found.with_pca(scaling=scaling))
    return [{key: known.get(key, value) for key, value in row.items()} for row, known in tried]


def baselines_view(selection: Selection) -> list[View]:
    return [
        members(each.a, *CANDIDATE, "role")
        | {"difference": each.difference, "interval": each.adjusted_interval}
        | members(each, "p_adjusted", "verdict")
        for each in selection.rivals
    ]


def _any_key(selection: Selection, candidate: Candidate) -> View:
    return members(candidate, *CANDIDATE) | setting_view(selection, candidate)


def _selection_view(record: Record, found: Selection) -> View:
    held_out, scoring, metric = found.cv.held_out, found.cv.scoring, found.metric
    predictions = {
        "rows": held_out.rows.tolist(),
        "actual": held_out.truth.tolist(),
        "predicted": metric.labels(found.chosen.predictions).tolist(),
        "units": held_out.units.tolist() if held_out.grouped else None,
        "split_sizes": held_out.sizes.tolist(),
        "training_rows": held_out.training_rows,
    }
    if metric.response == "margins":
        predictions["margins"] = found.chosen.predictions.tolist()
    return {
        "best": picked_view(record, found, found.best),
        "evaluation": {"task": metric.task, "metric": metric.name, **members(scoring)}
        | members(found, "beats_guessing", "choice_beats_guessing", "block_scores")
        | {"guessing_accuracy": accuracy_of(found, scoring.guessing_score)},
        "comparisons": [
            members(each) | {"a": setting_view(found, each.a), "b": setting_view(found, each.b)}
            for each in found.swept_tests
        ],
        "baselines": baselines_view(found),
        "second_opinion": found.second_opinion,
        "candidates": [members(each, *CANDIDATE, "role") for each in found.swept],
        "confusion": found.confusion,
        "held_out": predictions if len(held_out.rows) else None,
    }


def _scaling_view(record: Record, name: str) -> View:
    view, best = members(record.scalings[name]), None
    del view["reconstruction"]
    no_pca = dict.fromkeys(("accuracy", "C", "converged", "model", "params", "score"))
    if found := record.selection:
        top = found.with_pca(scaling=name).best()
        best, plain = top and setting_view(found, top), found.without_pca(scaling=name)
        no_pca = {key: plain and _any_key(found, plain)[key] for key in no_pca}
    return view | {"sweep": sweep_view(record, name), "best": best, "no_pca": no_pca}


def abridged(record: Record) -> Record:
    """The record, cut so that a very large table's result.json stays under 20 MB."""
    data, cut = record.data, list[str]()

    def first(matrix: Floats, key: str, least: int = 2, sharing: int = 1) -> Floats:
        """The first rows of components x features."""
        if len(matrix) <= (count := max(_MOST_CELLS // sharing // data.features, least)):
            return matrix
        cut.append(key)
        return matrix[:count].round(_DECIMALS)

    scalings = {}
    for name, pca in record.scalings.items():
        room = (2, 1) if name == record.choice.scaling else (1, len(record.scalings))
        components = first(pca.components, "scalings.components", *room)
        scalings[name] = replace(pca, components=components)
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
    if record.selection and len(record.selection.cv.held_out.rows) > _MOST_PREDICTIONS:
        cut.append("held_out")
    if not (cut := list(dict.fromkeys(cut))):
        return record
    message = (
        f"To stay small, result.json has only the first part, or none, of {listed(cut, most=12)}. "
        "The files that --out wrote beside it are whole."
    )
    notes = [*record.notes, Note("cut-short", message)]
    return replace(record, **changes, notes=notes, cut_short=cut)
