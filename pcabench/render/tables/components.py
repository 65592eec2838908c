"""The tables of what k components keep: the spectrum, the sweep, and evidence without a target."""

from collections.abc import Mapping, Sequence
from typing import Any

from pcabench.pca.fitted import FittedPCA
from pcabench.render import words
from pcabench.render.grid import Cell, Grid, beyond, table
from pcabench.render.words import number_format, percent
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.settings.study import HIDDEN_CELLS
from pcabench.study.record import Record

_MOST_SIDE_BY_SIDE = 3
Columns = dict[tuple[str, str], Mapping[Any, object]]
"""By heading and scaling, the cell at each k."""


def _by_k(name: str, ks: Sequence[int | None], columns: Columns, **facts: object) -> Grid:
    rows = ({"k": k or "no PCA", **{x: own.get(k, "") for x, own in columns.items()}} for k in ks)
    return table(name, rows, **facts)


def _in_full(record: Record, details: bool) -> dict[str, FittedPCA]:
    """The scalings that get every column."""
    is_roomy = details or len(record.scalings) <= _MOST_SIDE_BY_SIDE
    return record.scalings if is_roomy else {record.choice.scaling: record.pca}


def _star(record: Record, scaling: str, k: int) -> str:
    """The mark of the choice, if it is these components of PCA's."""
    is_of_pca = record.choice.uses_pca and not record.own_components
    return "*" * (is_of_pca and (scaling, k) == (record.choice.scaling, record.choice.k))


def spectrum_table(record: Record, most_rows: int, *, details: bool) -> Grid:
    choice, pcas, columns = record.choice, _in_full(record, details), Columns()
    longest, star = max(x.rank for x in pcas.values()), _star(record, choice.scaling, choice.k)
    shown = list(range(1, longest + 1))
    if longest > most_rows + (5 if details else 2):
        shown = sorted({*shown[:most_rows], choice.k if star else 1})
    for name, pca in pcas.items():
        values = {k: pca.eigenvalues[k - 1] for k in shown if k <= pca.rank}
        spell, shares = number_format(values.values()), pca.shares
        bars = {k: x / values[1] for k, x in values.items() if name == choice.scaling}
        # The short heading lets three scalings share 80 columns.
        heading = "eigenvalue" if len(pcas) < 3 else "eigenv."
        columns[heading, name] = {k: spell(x) for k, x in values.items()}
        columns["var %", name] = {
            k: Cell(f"{100 * shares[k - 1]:.2f}", bar=bars.get(k)) for k in values
        }
        columns["cum %", name] = {
            k: Cell(f"{100 * pca.variance_kept(k):.2f}", _star(record, name, k)) for k in values
        }
    if len(pcas) == 1 and record.firmness and not words.rotation_of(record):
        ends = (f"{100 * low:.1f} to {100 * high:.1f}" for low, high in record.firmness.shares)
        columns["var %, 95% sure", ""] = dict(enumerate(ends, start=1))
    recipes = "; ".join(f"{name}: {record.recipe(name).words}" for name in pcas)
    facts = {
        **({"recipe": f" ({recipes})"} if len(pcas) == 1 else {"recipe": "", "recipes": recipes}),
        "star": star and "* chosen.",
        **({"own": own.method} if (own := record.own_components) else {"component": "component"}),
        "computed": " computed" if record.pca.remaining_variance else "",
    }
    return _by_k("spectrum", shown, columns, total=beyond(longest, len(shown)), **facts)


def sweep_tables(record: Record, most_rows: int, *, details: bool) -> list[Grid]:
    selection, pca = record.selection, record.pca
    every_k = sorted({at.k for each in record.scalings.values() for at in each.reconstruction})
    marked = {record.choice.k} & {*every_k}
    if selection:
        marked |= {best.k or 0 for best in selection.with_pca().best_by("scaling").values()}
    shown = _thinned(every_k, marked, most_rows)
    grids = [_recall_grid(record, shown)] if pca.recall else []
    if pca.held_out and (details or record.choice.criterion == HIDDEN_CELLS):
        grids.append(_hidden_cells_grid(record, shown))
    if selection and selection.with_pca():
        grids.append(_score_grid(record, selection, shown, details))
    elif selection or details or not grids:
        grids.append(_mse_grid(record, shown))
    for grid in grids if len(shown) < len(every_k) else ():
        grid.captions.append(f"Showing {len(shown)} of {len(every_k)} values of k.")
    grids[-1].captions.extend([] if details else ["--details shows more."])
    return grids


def _thinned(ks: list[int], marked: set[int], most: int) -> list[int]:
    """The marked values of k, and evenly spaced others up to `most`, with both ends."""
    if len(ks) <= most:
        return ks
    for count in range(most, 1, -1):
        spaced = {ks[round(at * (len(ks) - 1) / (count - 1))] for at in range(count)}
        if len(spaced | marked) <= most:
            break
    return sorted(spaced | marked)


def _errors(pca: FittedPCA, shown: list[int], field: str = "mse") -> dict[int, str]:
    errors = {each.k: getattr(each, field) for each in pca.reconstruction if each.k in shown}
    return dict(zip(errors, map(number_format(errors.values()), errors.values()), strict=True))


def _mse_grid(record: Record, shown: list[int]) -> Grid:
    columns = Columns()
    for name, pca in record.scalings.items():
        errors = _errors(pca, shown).items()
        columns["MSE", name] = {k: Cell(text, _star(record, name, k)) for k, text in errors}
        if record.data.test_rows:
            columns["test MSE", name] = _errors(pca, shown, "test_mse")
    return _by_k("mse", shown, columns, star="* chosen." * record.choice.uses_pca)


def _score_grid(record: Record, selection: Selection, shown: list[int], details: bool) -> Grid:
    metric, chosen, is_share = selection.metric, selection.chosen, selection.metric.is_share
    # Beside one scaling there is room for a column for each model.
    by = "model" if len(record.scalings) == 1 and len(selection.models) > 1 else "scaling"
    parts = selection.swept.split_by(by)
    tops = {n: {k: own.top() for k, own in part.split_by("k").items()} for n, part in parts.items()}
    ks: list[Any] = shown if record.data.is_sparse else [*shown, None]
    # A simpler model may be chosen over the top one at its k. It then has a row of its own.
    if is_apart := tops[getattr(chosen, by)][chosen.k] != chosen:
        ks = [*ks, f"{chosen.k or 'no PCA'}*"]
        tops[getattr(chosen, by)][ks[-1]] = chosen
    scores = [x.score for own in tops.values() for x in own.values() if x.k and x.converged]
    # Bars start just below the lowest score, so that the curve's shape fills them.
    floor = max(0.0, min(scores) - (max(scores) - min(scores)) / 8 - 0.01) if is_share else 0.0
    top = max(*scores, floor + 0.01 if is_share else 0.0) or 1.0
    spell = words.score_format(selection, scores)

    def cell(each: Candidate) -> Cell:
        mark = "*" * (each == chosen) + "+" * (each == selection.best) + "!" * (not each.converged)
        return Cell(spell(each.score), mark, min(max(each.score - floor, 0) / (top - floor), 1))

    columns, errors = Columns(), "MSE" if is_share else "PCA MSE"
    for name in selection.models if by == "model" else record.scalings:
        short = words.model_name(selection, name).removesuffix(" regression")
        cells = {k: cell(each) for k, each in tops.get(name, {}).items()}
        columns[(short, "") if by == "model" else (metric.heading, name)] = cells
        if by == "scaling" and name in _in_full(record, details):
            columns[errors, name] = _errors(record.scalings[name], shown)
    if by == "model":
        columns[errors, ""], models = _errors(record.pca, shown), words.glossary(selection)
    elif len(selection.models) > 1:
        models = f"Each row{' but the last' * is_apart} has its best model."
    else:
        is_tuned = len(selection.swept) > sum(map(len, tops.values()))
        model = words.plain_model(selection, chosen.model, named=True)
        models = f"The model is {model}{', at its best in each row' if is_tuned else ''}."
    has_failed = any(not own[k].converged for own in tops.values() for k in ks if k in own)
    facts = {"metric": metric.words, "heading": words.sentence_case(metric.words), "models": models}
    facts |= {"floor": metric.show(floor), "top": metric.show(top)}
    facts |= {"failed": ", ! did not converge" * has_failed, "target": words.target_name(record)}
    return _by_k("accuracy" if is_share else "error", ks, columns, **facts)


def _share(share: float, mark: str) -> Cell:
    return Cell("<-100%" if share < -1 else f"{share:z.2%}", mark, max(share, 0))


def _hidden_cells_grid(record: Record, shown: list[int]) -> Grid:
    columns, enough = Columns(), {n: x.criteria[HIDDEN_CELLS] for n, x in record.scalings.items()}
    for name, pca in record.scalings.items():
        columns["explained", name] = {
            x.k: _share(x.explained, _star(record, name, x.k) + "+" * (x.k == enough[name]))
            for x in pca.held_out or ()
        }
    ks = sorted({*shown, *filter(None, enough.values())})
    warning = "Never compare scalings by it." if len(enough) > 1 else None
    return _by_k("hidden_cells", ks, columns, warning=warning)


def _recall_grid(record: Record, shown: list[int]) -> Grid:
    columns: Columns = {("size", ""): {k: percent(k / record.data.features, 1) for k in shown}}
    for name, pca in record.scalings.items():
        points = pca.recall or ()
        columns["recall", name] = {x.k: _share(x.recall, _star(record, name, x.k)) for x in points}
        columns["95% sure", name] = {x.k: words.percent_range(x.interval) for x in points}
    return _by_k("recall", shown, columns, neighbours=record.settings.neighbors[0])
