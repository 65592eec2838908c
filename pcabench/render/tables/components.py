"""The tables of what k components keep: the spectrum, the sweep, and evidence without a target."""

from dataclasses import replace
from itertools import accumulate, product

from pcabench.explain.firmness import Firmness
from pcabench.render import words
from pcabench.render.grid import Cell, Column, Grid, plain_row
from pcabench.render.tables.loadings import MOST_COMPONENTS
from pcabench.render.words import caption, component_name, number_format, percent
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.settings.study import HIDDEN_CELLS
from pcabench.study.record import Record

_MOST_SIDE_BY_SIDE = 3


def _in_full(record: Record, details: bool) -> list[str]:
    """The scalings that get every column."""
    if details or len(record.scalings) <= _MOST_SIDE_BY_SIDE:
        return list(record.scalings)
    return [record.choice.scaling]


def spectrum_table(record: Record, most_rows: int, *, details: bool) -> Grid:
    choice, names = record.choice, _in_full(record, details)
    longest = max(len(record.scalings[name].eigenvalues) for name in names)
    chosen_k = choice.k if choice.uses_pca and not record.own_components else None
    shown = list(range(1, longest + 1))
    if longest > most_rows + (5 if details else 2):
        shown = sorted({*shown[:most_rows], chosen_k or 1})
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
    if len(names) == 1 and record.firmness and not words.rotation_of(record):
        columns.append(Column("var %, 95% sure"))
        ends = dict(enumerate(record.firmness.shares, start=1))
        for k, row in zip(shown, rows, strict=True):
            row.append(Cell(" to ".join(f"{100 * end:.1f}" for end in ends.get(k, ()))))
    captions = [f"{'* chosen. ' if chosen_k else ''}An eigenvalue is a component's variance."]
    if own := record.own_components:
        captions[0] = f"These are the variances of PCA's components; {own.method} finds its own."
    if len(shown) < longest:
        computed = " computed" if record.pca.remaining_variance else ""
        captions.append(f"Showing {len(shown)} of {longest:,}{computed}.")
    title = "Eigenvalues and variance"
    if len(names) > 1:
        captions.append("; ".join(f"{x}: {record.recipe(x).words}" for x in names) + ".")
    else:
        title += f" ({names[0]}: {record.recipe(names[0]).words})"
        columns = _ungrouped(columns)
    return Grid(title, columns, rows, captions, topic="scree")


def _ungrouped(columns: list[Column]) -> list[Column]:
    return [each._replace(group="") for each in columns]


def sweep_tables(record: Record, most_rows: int, *, details: bool) -> list[Grid]:
    selection, pca = record.selection, record.pca
    every_k = sorted({at.k for each in record.scalings.values() for at in each.reconstruction})
    marked = {record.choice.k} & {*every_k}
    if selection:
        marked |= {best.k or 0 for best in selection.with_pca().best_by("scaling").values()}
    shown, grids = _thinned(every_k, marked, most_rows), []
    if pca.recall:
        grids.append(_recall_grid(record, shown))
    if pca.held_out and (details or record.choice.criterion == HIDDEN_CELLS):
        enough = (each.criteria[HIDDEN_CELLS] for each in record.scalings.values())
        grids.append(_hidden_cells_grid(record, sorted({*shown, *filter(None, enough)})))
    if selection or details or not grids:
        is_swept = selection and selection.with_pca()
        grid = selection and is_swept and _score_grid(record, selection, shown, details)
        grids.append(grid or _mse_grid(record, shown))
        grids[-1].captions.append("MSE: the error of rebuilding the scaled table.")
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


def _by_k(title: str, cells: dict[Column, list[Cell]], key: str, topic: str) -> Grid:
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    columns = list(cells)
    is_one_scaling = len({each.group for each in columns} - {""}) == 1
    return Grid(title, _ungrouped(columns) if is_one_scaling else columns, rows, [key], topic=topic)


def _error_cells(record: Record, name: str, shown: list[int], field: str) -> list[Cell]:
    errors = {each.k: getattr(each, field) for each in record.scalings[name].reconstruction}
    spell = number_format(errors.get(k) for k in shown)
    return [Cell(spell(errors[k]) if k in errors else "") for k in shown]


def _mse_grid(record: Record, shown: list[int]) -> Grid:
    fields = {"MSE": "mse"} | ({"test MSE": "test_mse"} if record.data.test_rows else {})
    cells = {Column("k"): plain_row(*shown)}
    for name, heading in product(record.scalings, fields):
        cells[Column(heading, name)] = _error_cells(record, name, shown, fields[heading])
    if record.choice.uses_pca:
        chosen, at = cells[Column("MSE", record.choice.scaling)], shown.index(record.choice.k)
        chosen[at] = Cell(chosen[at].text, "*")
    key = "* chosen." if record.choice.uses_pca else ""
    return _by_k("Reconstruction error by number of components", cells, key, "mse")


def _score_grid(record: Record, selection: Selection, shown: list[int], details: bool) -> Grid:
    metric, is_share = selection.metric, selection.metric.is_share
    # Beside one scaling there is room for a column for each model.
    by = "model" if len(record.scalings) == 1 and len(selection.models) > 1 else "scaling"
    parts = selection.swept.split_by(by)
    tops = {n: {k: own.top() for k, own in part.split_by("k").items()} for n, part in parts.items()}
    scores = [x.score for own in tops.values() for x in own.values() if x.k and x.converged]
    # Bars start just below the lowest score, so that the curve's shape fills them.
    floor = max(0.0, min(scores) - (max(scores) - min(scores)) / 8 - 0.01) if is_share else 0.0
    top = max(*scores, floor + 0.01 if is_share else 0.0) or 1.0
    spell = words.score_format(selection, scores)

    def cell(each: Candidate | None) -> Cell:
        if each is None:
            return Cell("")
        marked = {"*": selection.chosen, "+": selection.best}.items()
        mark = "".join(
            sign for sign, c in marked if (getattr(c, by), c.k) == (getattr(each, by), each.k)
        )
        mark += "" if each.converged else "!"
        return Cell(spell(each.score), mark, min(max(each.score - floor, 0) / (top - floor), 1))

    cells = {Column("k"): plain_row(*shown, "no PCA")}
    errors = Column("MSE" if is_share else "PCA MSE")
    for name in selection.models if by == "model" else record.scalings:
        short = words.model_name(selection, name).removesuffix(" regression")
        column = Column(short) if by == "model" else Column(metric.heading, name)
        cells[column] = [cell(tops.get(name, {}).get(k)) for k in (*shown, None)]
        if by == "scaling" and name in _in_full(record, details):
            cells[errors._replace(group=name)] = [
                *_error_cells(record, name, shown, "mse"),
                Cell(""),
            ]
    if by == "model":
        cells[errors] = [*_error_cells(record, record.choice.scaling, shown, "mse"), Cell("")]
    has_failed = any("!" in each.mark for own in cells.values() for each in own)
    key = "* chosen, + best, ! did not converge." if has_failed else "* chosen, + best."
    if by == "model":
        key = " ".join([key, *words.glossary(selection)])
    elif len(selection.models) > 1:
        key += " Each row has its best model."
    else:
        is_tuned = len(selection.swept) > sum(map(len, tops.values()))
        model = words.plain_model(selection, selection.chosen.model, named=True)
        key += f" The model is {model}{', at its best in each row' if is_tuned else ''}."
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


def firmness_table(record: Record, found: Firmness) -> Grid:
    rows = [
        plain_row(
            component_name(record, at),
            percent(record.axes.shares[at], 1),
            " to ".join(percent(end, 1) for end in found.shares[at]),
            f"{found.congruence[at]:.2f}",
            ("firm" if firm else "not firm")
            + "".join(f", row {x:,} drives it" for x in found.driving_rows[at]),
        )
        for at, firm in enumerate(found.firm[:MOST_COMPONENTS])
    ]
    columns = [*map(Column, ("", "variance", "95% sure", "congruence")), Column("", is_text=True)]
    key = [caption("firmness", samples=found.samples)]
    return Grid("How firm the components are", columns, rows, key, topic="firmness")
