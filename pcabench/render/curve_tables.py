"""The tables that run over k: the spectrum and the sweep, with the scalings side by side."""

from itertools import accumulate

from pcabench.record import Record, ScalingResult, SweepRow
from pcabench.render.grid import Cell, Column, Grid, plain_row
from pcabench.render.words import SCALING_MEANINGS, magnitude, metric_name, percent, sentence_case

_ELSEWHERE = "--format json and --out have them all."


def spectrum_table(record: Record, most_rows: int) -> Grid:
    choice = record.choice
    longest = max(len(each.eigenvalues) for each in record.scalings.values())
    shown = list(range(1, longest + 1))
    if longest > most_rows + 5:
        shown = sorted({*shown[:most_rows], choice.k})
    # The short heading lets three scalings share 80 columns.
    first = "eigenvalue" if len(record.scalings) < 3 else "eigenv."
    columns = [Column("k")]
    rows = [plain_row(k) for k in shown]
    for name, scaling in record.scalings.items():
        columns += [Column(heading, name) for heading in (first, "var %", "cum %")]
        shares = scaling.shares
        running = list(accumulate(shares))
        for k, row in zip(shown, rows, strict=True):
            if k > len(shares):
                row += plain_row("", "", "")
                continue
            chosen = name == choice.scaling
            row += [
                Cell(magnitude(scaling.eigenvalues[k - 1])),
                Cell(
                    f"{100 * shares[k - 1]:.2f}", bar=shares[k - 1] / shares[0] if chosen else None
                ),
                Cell(f"{100 * running[k - 1]:.2f}", "*" if chosen and k == choice.k else ""),
            ]
    captions = ["* chosen. An eigenvalue is a component's variance; var % is its share."]
    captions.append(
        "; ".join(f"{name}: {SCALING_MEANINGS[name]}" for name in record.scalings) + "."
    )
    if len(shown) < longest:
        captions.append(f"Showing {len(shown)} of {longest:,} components; {_ELSEWHERE}")
    return Grid("Eigenvalues and variance", columns, rows, captions)


def sweep_table(record: Record, most_rows: int) -> Grid:
    every_k = sorted({k for each in record.scalings.values() for k in each.curve})
    step = -(-len(every_k) // most_rows)
    tops = {each.best.k for each in record.scalings.values() if each.best}
    shown = [k for k in every_k if k in {*every_k[::step], every_k[-1], record.choice.k, *tops}]
    grid = _accuracy_grid(record, shown) if record.evaluation else _error_grid(record, shown)
    grid.captions.append(
        "MSE is the error of rebuilding a cell; its unit differs between scalings."
    )
    if len(shown) < len(every_k):
        grid.captions.append(f"Showing {len(shown)} of {len(every_k)} values of k; {_ELSEWHERE}")
    return grid


def _error_grid(record: Record, shown: list[int]) -> Grid:
    headings = ["MSE", "test MSE"] if record.data.test_rows else ["MSE"]
    columns = [Column("k")] + [Column(each, name) for name in record.scalings for each in headings]
    rows = [plain_row(k) for k in shown]
    for name, scaling in record.scalings.items():
        largest = max(point.mse for point in scaling.sweep) or 1.0
        for k, row in zip(shown, rows, strict=True):
            if point := scaling.curve.get(k):
                mark = "*" if (name, k) == (record.choice.scaling, record.choice.k) else ""
                cells = [
                    Cell(magnitude(point.mse), mark, point.mse / largest),
                    Cell(magnitude(point.test_mse)),
                ]
            else:
                cells = plain_row("", "")
            row += cells[: len(headings)]
    return Grid("Reconstruction error by number of components", columns, rows, ["* chosen."])


def _accuracy_grid(record: Record, shown: list[int]) -> Grid:
    points = [point for each in record.scalings.values() for point in each.curve.values()]
    scores = [point.accuracy or 0.0 for point in points]
    # Bars start just below the lowest score, so that the curve's shape fills them.
    floor = max(0.0, min(scores) - (max(scores) - min(scores)) / 8 - 0.01)
    top = max(*scores, floor + 0.01)

    def accuracy_cell(name: str, point: SweepRow) -> Cell:
        here, best = (name, point.k), record.best
        mark = "*" if here == (record.choice.scaling, record.choice.k) else ""
        mark += "+" if best and here == (best.scaling, best.k) else ""
        mark += "" if point.converged else "!"
        return Cell(percent(point.accuracy), mark, ((point.accuracy or 0) - floor) / (top - floor))

    columns = [Column("k")]
    rows, last = [plain_row(k) for k in shown], plain_row("no PCA")
    for name, scaling in record.scalings.items():
        columns += [Column("accuracy", name), Column("MSE", name)]
        for k, row in zip(shown, rows, strict=True):
            point = scaling.curve.get(k)
            row += (
                [accuracy_cell(name, point), Cell(magnitude(point.mse))]
                if point
                else plain_row("", "")
            )
        last += [
            Cell(percent(scaling.no_pca.accuracy), "" if scaling.no_pca.converged else "!"),
            Cell(""),
        ]

    key = "* chosen, + best"
    if any("!" in cell.mark for row in [*rows, last] for cell in row):
        key += ", ! did not converge"
    key += ". Each k is shown at its best C." if len(record.settings.C) > 1 else "."
    title = f"{sentence_case(metric_name(record))} and reconstruction error by number of components"
    return Grid(title, columns, [*rows, last], [key], f"Bars run from {floor:.0%} to {top:.0%}.")


def cost_table(record: Record) -> Grid:
    def top(scaling: ScalingResult, cost: float) -> list[Cell]:
        points = [point for point in scaling.sweep if cost == point.C and point.converged]
        best = max(points, key=lambda point: point.accuracy or 0, default=None)
        return plain_row(percent(best.accuracy), best.k) if best else plain_row("-", "-")

    columns = [Column(heading, name) for name in record.scalings for heading in ("accuracy", "k")]
    rows = [
        [
            Cell(f"{cost:g}"),
            *(cell for each in record.scalings.values() for cell in top(each, cost)),
        ]
        for cost in record.settings.C
    ]
    return Grid("Best score at each C", [Column("C"), *columns], rows)
