"""The figures, as PNG and SVG. They use no pyplot, so they need no display."""

import io
import warnings
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.text import Text

from pcabench.messages import Observer
from pcabench.render import FIGURES
from pcabench.render.figures import features, predictions, rows, scores, variance
from pcabench.render.figures.names import Names, find_fonts, users_text
from pcabench.study.record import Record

_STYLE = Path(__file__).with_name("figures.mplstyle")
# A figure's function bears its name, and returns None where it does not apply.
_DRAW: dict[str, Callable[[Record, Names], Figure | None]] = {
    name: draw
    for module in (features, predictions, rows, scores, variance)
    for name, draw in vars(module).items()
    if name in FIGURES
}


class Drawing(NamedTuple):
    """One figure, in both formats."""

    name: str
    caption: str
    png: bytes
    svg: bytes


def draw_figures(
    record: Record, observer: Observer, wanted: Collection[str] = FIGURES
) -> list[Drawing]:
    """Those of the `wanted` figures that apply, in the report's order."""
    families, undrawable = find_fonts(users_text(record))
    names, numbered = Names(record, set()), Names(record, undrawable)
    drawings, has_numbered = [], False
    fonts = {"font.family": [*families, "sans-serif"]}
    with matplotlib.style.context([_STYLE, fonts], after_reset=True), warnings.catch_warnings():
        # In an SVG the viewer's fonts draw the text, so a glyph that we lack does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for name, caption in FIGURES.items():
            if name not in wanted or (figure := _DRAW[name](record, names)) is None:
                continue
            # Without a date, the same result gives the same bytes.
            svg = _saved(figure, "svg", dpi=200, metadata={"Date": None})
            if undrawable and undrawable & {c for x in figure.findobj(Text) for c in x.get_text()}:
                figure, has_numbered = _DRAW[name](record, numbered) or figure, True
            png = _saved(figure, "png", pil_kwargs={"compress_level": 3})
            drawings.append(Drawing(name, caption, png, svg))
    if has_numbered:
        observer.status(
            "No installed font has every character of the names, so the PNG figures number those "
            "names instead. The SVG figures and the report keep them."
        )
    return drawings


def _saved(figure: Figure, kind: str, **options: Any) -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, **options)
    return content.getvalue()
