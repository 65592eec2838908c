"""The figures for tables whose rows are images."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from pcabench.arrays import Floats
from pcabench.messages import counted
from pcabench.render.figures.names import Names
from pcabench.render.figures.style import WIDTH, new_panels, titled, wrapped
from pcabench.render.tables.loadings import basis_phrase, chosen_phrase
from pcabench.render.words import component_name, scaling_phrase
from pcabench.study.record import Record

_MOST_COMPONENTS = 24
_PER_ROW = 8
_RECIPES_PER_ROW = 4


def _show(
    axes: Axes, picture: Floats, title: str, colours: str, ends: Sequence[float]
) -> AxesImage:
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, loc="center", fontsize=8)
    axes.spines[:].set(visible=True, color="#BBBBBB")
    return axes.imshow(picture, colours, vmin=ends[0], vmax=ends[1])


def sample(record: Record, _: Names) -> Figure | None:
    shape, row = record.settings.image_shape, record.sample
    if shape is None or row is None:
        return None
    pictures = {"none": row.values} | row.scaled
    rows = -(-len(pictures) // _RECIPES_PER_ROW)
    columns = -(-len(pictures) // rows)
    titles = {name: wrapped(scaling_phrase(name), 26) for name in pictures}
    extra_lines = max(title.count("\n") for title in titles.values())
    width = max(4.0, min(WIDTH, 2.2 * columns))
    panels = new_panels(len(pictures), columns, 2.5 + 0.14 * extra_lines, width)
    for axes, (name, values) in zip(panels, pictures.items(), strict=True):
        count = row.becomes.get(name, 1)
        becomes = f"{row.commonest_value:g} becomes {counted(count, 'value')}"
        title = f"{titles[name]}\n{becomes}"
        image = _show(axes, np.reshape(values, shape), title, "Greys", (min(values), max(values)))
        axes.figure.colorbar(image, location="bottom", label="Pixel value", shrink=0.8, aspect=14)
    return titled(axes, f"Image {row.row} under each scaling")


def components(record: Record, _: Names) -> Figure | None:
    shape = record.settings.image_shape
    if shape is None:
        return None
    k, shares = record.choice.k, record.axes.shares
    vectors = record.axes.components[: min(-(-k // _PER_ROW) * _PER_ROW, _MOST_COMPONENTS)]
    panels, reach = new_panels(len(vectors), _PER_ROW, 1.15), float(np.abs(vectors).max())
    for at, axes in enumerate(panels):
        title = f"{component_name(record, at)}\n{shares[at]:.1%}"
        image = _show(axes, vectors[at].reshape(shape), title, "RdBu_r", (-reach, reach))
    aspect = 10 * -(-len(vectors) // _PER_ROW)
    axes.figure.colorbar(image, ax=panels, label="Loading", shrink=0.8, aspect=aspect, pad=0.02)
    basis = f"{basis_phrase(record)} ({chosen_phrase(record, len(vectors))})"
    return titled(axes, f"Components and their share of the variance, {basis}")


def reconstruction(record: Record, _: Names) -> Figure | None:
    shape, row = record.settings.image_shape, record.sample
    if shape is None or row is None:
        return None
    scaling = record.choice.scaling
    original = row.values if record.recipe(scaling).can_undo else row.scaled[scaling]
    pictures = {
        f"k = {k}\n(chosen)" if k == record.choice.k else f"k = {k}": values
        for k, values in row.rebuilt.items()
    } | {"Original": original}
    panels = new_panels(len(pictures), len(pictures), 1.0)
    for axes, (title, values) in zip(panels, pictures.items(), strict=True):
        _show(axes, np.reshape(values, shape), title, "Greys", (min(original), max(original)))
    return titled(axes, f"Image {row.row}, rebuilt from k components ({scaling_phrase(scaling)})")
