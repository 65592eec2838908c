"""The look that all figures share."""

from typing import Any

from matplotlib.figure import Figure

WIDTH = 7.2
INK, GREY = "#222222", "#777777"
# Okabe and Ito's colours, and Paul Tol's muted set: both safe for colour-blind readers.
FEW_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
MANY_COLOURS = (
    "#332288",
    "#DDCC77",
    "#117733",
    "#CC6677",
    "#88CCEE",
    "#882255",
    "#44AA99",
    "#999933",
    "#AA4499",
    "#555555",
)
# Eleven markers against ten colours, so that no pair repeats.
MARKERS = "os^DvP<X>*p"
SCALING_STYLES = {
    name: (colour, marker)
    for name, colour, marker in zip(
        ("column", "none", "row", "l2", "snv"), FEW_COLOURS, MARKERS, strict=False
    )
}

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # A name such as $x^$ is text.
    "svg.fonttype": "none",
    "svg.hashsalt": "pcabench",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
}


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")
