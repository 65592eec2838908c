"""The tables of what k components keep: the spectrum, the sweep, and evidence without a target."""

from dataclasses import replace
from itertools import accumulate, product

from pcabench.render import words
from pcabench.render.grid import Cell, Column, Grid, plain_row
from pcabench.render.tables.loadings import MOST_COMPONENTS
from pcabench.render.words import caption, component_name, number_format, percent
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.settings.study import HIDDEN_CELLS
from pcabench.study.record import Record

_MOST_SIDE_BY_SIDE = 3
_ELSEWHERE = "--format json and --out have them all."


def _in_full(record: Record, details: bool) -> list[str]:
    """The scalings that get every column."""
    if details or len(record.scalings) <= _MOST_SIDE_BY_SIDE:
        return list(record.scalings)
    return [record.choice.scaling]


def spectrum_table(record: Record, most_rows: int, *, details: bool) -> Grid:
    choice, names = record.choice, _in_full(record, details)
    longest = max(len(record.scalings[name].eigenvalues) for name in names)
    shown, chosen_k = list(range(1, longest + 1)), None if record.own_components else choice.k
    if longest > most_rows + 5:
        shown = sorted({*shown[:most_rows], choice.k})
    # The short heading lets three scalings share 80 columns.
    headings = ("eigenvalue" if len(names) < 3 else "eigenv.", "var %", "cum %")
    columns = [Column("k")] + [Column(each, name) for name in names for each in headings]
    rows = [plain_row(k) for k in shown]
    for name in names:
        values, shares = record.scalings[name].eigenvalues, record.scalings[name].shares
        running, chosen = list(accumulate(shares)), name == choice.scaling
        spell = number_format(values[k - 1] for k in shown if k <= len(values))
        for k, row in zip(shown, rows, strict=True):
            if k > len(values):
                row += plain_row("", "", "")
                continue
            share = shares[k - 1]
            row += [
                Cell(spell(values[k - 1])),
                Cell(f"{100 * share:.2f}", bar=share / shares[0] if chosen else None),
                Cell(f"{100 * running[k - 1]:.2f}", "*" if chosen and k == chosen_k else ""),
            ]
    meanings = "; ".join(f"{name}: {record.recipe(name).words}" for name in names)
    captions = ["* chosen. An eigenvalue is a component's variance.", f"{meanings}."]
    if own := record.own_components:
        captions[0] = f"These are the variances of PCA's components; {own.method} finds its own."
    if len(shown) < longest:
        computed = " computed" if record.pca.remaining_variance else ""
        captions.append(f"Showing {len(shown)} of {longest:,}{computed} components; {_ELSEWHERE}")
    if len(names) < len(record.scalings):
        captions.append("--details shows every scaling.")
    return Grid("Eigenvalues and variance", columns, rows, captions, topic="scree")


def sweep_tables(record: Record, most_rows: int, *, details: bool) -> list[Grid]:
    selection, pca = record.selection, record.pca
    every_k = sorted({at.k for each in record.scalings.values() for at in each.reconstruction})
    kept = {*every_k[:: -(-len(every_k) // most_rows)], every_k[-1], record.choice.k}
    if selection:
        kept |= {best.k or 0 for best in selection.with_pca().best_by("scaling").values()}
    shown, grids = sorted(kept), []
    if pca.recall:
        grids.append(_recall_grid(record, shown))
    if pca.held_out and (details or not pca.recall):
        enough = (each.criteria[HIDDEN_CELLS] for each in record.scalings.values())
        grids.append(_hidden_cells_grid(record, sorted(kept.union(filter(None, enough)))))
    if selection or details or not grids:
        grid = selection and _score_grid(record, selection, shown, details)
        grids.append(grid or _mse_grid(record, shown))
        grids[-1].captions.append("MSE: the error of rebuilding a cell, in its scaling's unit.")
    for grid in grids if len(shown) < len(every_k) else ():
        grid.captions.append(f"Showing {len(shown)} of {len(every_k)} values of k; {_ELSEWHERE}")
    return grids


def _by_k(title: str, cells: dict[Column, list[Cell]], key: str, topic: str) -> Grid:
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    return Grid(title, list(cells), rows, [key], topic=topic)


def _error_cells(record: Record, name: str, shown: list[int], field: str) -> list[Cell]:
    errors = {each.k: getattr(each, field) for each in record.scalings[name].reconstruction}
    spell = number_format(errors.get(k) for k in shown)
    return [Cell(spell(errors[k]) if k in errors else "") for k in shown]


def _mse_grid(record: Record, shown: list[int]) -> Grid:
    fields = {"MSE": "mse"} | ({"test MSE": "test_mse"} if record.data.test_rows else {})
    cells = {Column("k"): plain_row(*shown)}
    for name, heading in product(record.scalings, fields):
        cells[Column(heading, name)] = _error_cells(record, name, shown, fields[heading])
    chosen, at = cells[Column("MSE", record.choice.scaling)], shown.index(record.choice.k)
    chosen[at] = Cell(chosen[at].text, "*")
    return _by_k("Reconstruction error by number of components", cells, "* chosen.", "mse")


def _score_grid(record: Record, selection: Selection, shown: list[int], details: bool) -> Grid:
    metric, is_share = selection.metric, selection.metric.is_share
    curves = {name: selection.curve(name) for name in record.scalings}
    scores = [each.score for curve in curves.values() for each in curve.values() if each.converged]
    # Bars start just below the lowest score, so that the curve's shape fills them.
    floor = max(0.0, min(scores) - (max(scores) - min(scores)) / 8 - 0.01) if is_share else 0.0
    top = max(*scores, floor + 0.01 if is_share else 0.0) or 1.0
    spell = words.score_format(selection, scores)

    def cell(each: Candidate | None) -> Cell:
        if each is None:
            return Cell("")
        marked = {"*": selection.chosen, "+": selection.best}.items()
        mark = "".join(sign for sign, c in marked if (c.scaling, c.k) == (each.scaling, each.k))
        mark += "" if each.converged else "!"
        return Cell(spell(each.score), mark, (each.score - floor) / (top - floor))

    cells = {Column("k"): plain_row(*shown, "no PCA")}
    for name, curve in curves.items():
        tops = [*map(curve.get, shown), selection.without_pca(scaling=name)]
        cells[Column(metric.heading, name)] = list(map(cell, tops))
        if name in _in_full(record, details):
            errors = _error_cells(record, name, shown, "mse")
            cells[Column("MSE" if is_share else "PCA MSE", name)] = [*errors, Cell("")]

    has_failed = any("!" in each.mark for own in cells.values() for each in own)
    key = "* chosen, + best, ! did not converge." if has_failed else "* chosen, + best."
    if len(selection.models) > 1:
        key += " Each row has its best model."
    else:
        is_tuned = len(selection.with_pca()) > sum(map(len, curves.values()))
        model = words.plain_model(selection, selection.chosen.model, named=True)
        key += f" The model is {model}{', at its best in each row' if is_tuned else ''}."
    rival = selection.strongest("without-pca")
    if rival and rival.a not in selection.swept:
        about = f"{words.model_phrase(selection, rival.a)}, {words.scaling_phrase(rival.a.scaling)}"
        key += f" The best other model without PCA has {spell(rival.a.score)} ({about})."
    title = f"{words.sentence_case(metric.words)} and reconstruction error by number of components"
    if not is_share:
        title = "Prediction error and reconstruction error by number of components"
        target = words.target_name(record)
        key += f" {metric.words}: the error of predicting {target}, in its unit. PCA"
    grid = _by_k(title, cells, key, "accuracy" if is_share else "error")
    bars = f"Bars run from {metric.show(floor)} to {metric.show(top)}."
    return replace(grid, rows=grid.rows[: -1 if record.data.is_sparse else None], bar_caption=bars)


def _hidden_cells_grid(record: Record, shown: list[int]) -> Grid:
    cells = {Column("k"): plain_row(*shown)}
    for name, pca in record.scalings.items():
        explained = {each.k: each.explained for each in pca.held_out or ()}
        marks = {pca.criteria.get("held-out"): "+"}
        if name == record.choice.scaling:
            marks[record.choice.k] = "*" + marks.get(record.choice.k, "")
        shares = [_share(explained.get(k), marks.get(k, "")) for k in shown]
        cells[Column("explained", name)] = shares
    key = caption("hidden_cells") + " Never compare scalings by it." * (len(record.scalings) > 1)
    return _by_k("How much of a hidden cell the components explain", cells, key, "hidden_cells")


def _share(share: float | None, mark: str) -> Cell:
    if share is None:
        return Cell("", mark)
    return Cell("<-100%" if share < -1 else f"{share:z.2%}", mark, max(share, 0))


def _recall_grid(record: Record, shown: list[int]) -> Grid:
    sizes = (percent(k / record.data.features, 1) for k in shown)
    cells = {Column("k"): plain_row(*shown), Column("size"): plain_row(*sizes)}
    for name, pca in record.scalings.items():
        recalls = {each.k: each.recall for each in pca.recall or ()}
        ends = {at.k: " to ".join(percent(x, 1) for x in at.interval) for at in pca.recall or ()}
        marks = {record.choice.k: "*"} if name == record.choice.scaling else {}
        cells[Column("recall", name)] = [_share(recalls.get(k), marks.get(k, "")) for k in shown]
        cells[Column("95% sure", name)] = [Cell(ends.get(k, "")) for k in shown]
    key = caption("recall", neighbours=record.settings.neighbors[0])
    return _by_k("How many neighbours the components keep", cells, key, "recall")


def associations_table(record: Record) -> Grid:
    count = min(record.choice.k, MOST_COMPONENTS)
    columns = [Column("variable", is_text=True)]
    columns += [Column(component_name(record, at)) for at in range(count)]
    columns += [Column(f"all {record.choice.k}"), Column("adj. p")]
    rows = [
        plain_row(
            words.short_name(each.variable, 24),
            *(f"{share:.2f}" for share in (*each.r2[:count], each.share)),
            "0.001" if each.p_adjusted <= 0.001 else words.p_value(each.p_adjusted),
        )
        for each in record.associations
    ]
    key = caption("associations")
    return Grid("What each component tracks", columns, rows, [key], topic="associations")
