"""The figures, as PNG and SVG. They use no pyplot, so they need no display."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure

from pcabench.record import Record
from pcabench.render.figures import curves, images, maps
from pcabench.render.figures.names import Names, find_fonts
from pcabench.render.figures.style import STYLE
from pcabench.study.observer import Observer

# Each returns None where it does not apply.
_FIGURES: dict[str, tuple[Callable[[Record, Names], Figure | None], str]] = {
    "accuracy": (curves.accuracy, "Accuracy on held-out rows. Bands are one standard error."),
    "scree": (curves.scree, "Each component's variance, and the share that the first k keep."),
    "scatter": (maps.scatter, "The rows in the first components."),
    "mse": (
        curves.errors,
        "Reconstruction error and variance kept. The error's unit differs between scalings.",
    ),
    "confusion": (maps.confusion, "What the chosen setting predicted for held-out rows."),
    "loadings": (maps.loadings, "How much each feature contributes to each component."),
    "sample": (images.sample, "One image under each scaling."),
    "components": (images.components, "The components as images."),
    "reconstruction": (images.reconstruction, "One image, rebuilt from more and more components."),
}


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    png: bytes
    svg: bytes


def draw_figures(record: Record, observer: Observer) -> list[Drawing]:
    families, undrawable = find_fonts(record.data.feature_names + record.data.class_names)
    if undrawable:
        observer.status(
            "No installed font has every character of the names, so the PNG figures number those "
            "names instead. The SVG figures and the report keep them."
        )
    drawings = []
    with _styled(families):
        for name, (draw, caption) in _FIGURES.items():
            if (figure := draw(record, Names(record, set()))) is None:
                continue
            svg = _saved(figure, "svg")
            if undrawable:
                figure = draw(record, Names(record, undrawable)) or figure
            drawings.append(Drawing(name, caption, _saved(figure, "png"), svg))
    return drawings


@contextmanager
def _styled(families: list[str]) -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        # In an SVG the viewer's fonts draw the text, so a glyph that we lack does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.style.use(STYLE | {"font.family": [*families, "sans-serif"]})
        yield


def _saved(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    # Without a date, the same result gives the same bytes.
    figure.savefig(
        content, format=kind, dpi=200, metadata={"Date": None} if kind == "svg" else None
    )
    return content.getvalue()
