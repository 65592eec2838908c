"""The tables of the evidence that needs no target: hidden cells, recall, and associations."""

from pcabench.messages import printable, shortened
from pcabench.render.grid import Cell, Column, Grid, plain_row
from pcabench.render.tables.loadings import MOST_COMPONENTS
from pcabench.render.words import component_name, p_value, percent
from pcabench.study.record import Record


def hidden_cells_table(record: Record, shown: list[int]) -> Grid:
    columns, cells = [Column("k")], [plain_row(*shown)]
    for name, pca in record.scalings.items():
        explained = {each.k: each.explained for each in pca.held_out or ()}
        marks = {pca.criteria.get("held-out"): "+"}
        if name == record.choice.scaling:
            marks[record.choice.k] = "*" + marks.get(record.choice.k, "")
        columns.append(Column("explained", name))
        cells.append([_share(explained.get(k), marks.get(k, "")) for k in shown])
    caption = (
        "* chosen, + the fewest that do as well as any. Each cell of a held-out row is hidden, and "
        "predicted from the rest of that row; 0% is as good as its column's mean."
    )
    captions = (
        [caption, "Never compare scalings by it."]
        if record.scalings.keys() - {record.choice.scaling}
        else [caption]
    )
    rows = [list(row) for row in zip(*cells, strict=True)]
    title = "How much of a hidden cell the components explain"
    return Grid(title, columns, rows, captions, topic="hidden_cells")


def _share(share: float | None, mark: str) -> Cell:
    if share is None:
        return Cell("", mark)
    return Cell("<-100%" if share < -1 else f"{share:z.2%}", mark, max(share, 0))


def recall_table(record: Record, shown: list[int]) -> Grid:
    columns = [Column("k"), Column("size")]
    cells = [plain_row(*shown), plain_row(*(percent(k / record.data.features, 1) for k in shown))]
    for name, pca in record.scalings.items():
        found = {each.k: each for each in pca.recall or ()}
        chosen = record.choice.k if name == record.choice.scaling else None
        columns += [Column("recall", name), Column("95% sure", name)]
        points = list(map(found.get, shown))
        cells.append(
            [
                _share(at.recall if at else None, "*" if at and at.k == chosen else "")
                for at in points
            ]
        )
        ends = (at.interval if at else () for at in points)
        cells.append(plain_row(*(" to ".join(percent(end, 1) for end in pair) for pair in ends)))
    caption = (
        f"* chosen. Recall: the share of a held-out row's {record.settings.neighbors[0]} nearest "
        "rows that are still its nearest in k components. Size: k against the columns."
    )
    rows = [list(row) for row in zip(*cells, strict=True)]
    return Grid("How many neighbours the components keep", columns, rows, [caption], topic="recall")


def associations_table(record: Record) -> Grid:
    count = min(record.choice.k, MOST_COMPONENTS)
    columns = [Column("variable", is_text=True)]
    columns += [Column(component_name(record, at)) for at in range(count)]
    columns += [Column(f"all {record.choice.k}"), Column("adj. p")]
    rows = [
        plain_row(
            shortened(printable(each.variable), 24),
            *(f"{share:.2f}" for share in (*each.r2[:count], each.share)),
            "0.001" if each.p_adjusted <= 0.001 else p_value(each.p_adjusted),
        )
        for each in record.associations
    ]
    caption = (
        "The share of a component's variance that the variable explains (R2). p is for all of them "
        "together, from 999 shuffles."
    )
    return Grid("What each component tracks", columns, rows, [caption], topic="associations")
