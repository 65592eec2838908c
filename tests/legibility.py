"""Finds the text of a figure that cannot be read."""

import numpy as np
import pytest
from matplotlib.path import Path
from matplotlib.text import Annotation, Text


def faults(figure, paint):
    """Each text that `paint` cuts off at the edge, or puts on another text or on an arrow."""
    boxes, inches = _painted(figure, paint), figure.dpi_scale_trans.inverted()
    page, texts, found = figure.bbox_inches.padded(0.007), list(boxes), []
    arrows = [
        Path((axes.transData + inches).transform([each.xyann, each.xy]))
        for axes in figure.axes
        for each in axes.texts
        if isinstance(each, Annotation)
    ]
    for text, box in boxes.items():
        if not (page.contains(*box.min) and page.contains(*box.max)):
            found.append(f"{text.get_text()} is cut off")
        if any(arrow.intersects_bbox(box, filled=False) for arrow in arrows):
            found.append(f"{text.get_text()} is on an arrow")
    ends = np.array([box.extents for box in boxes.values()])
    reaches = (ends[:, None, :2] < ends[:, 2:]).all(axis=2)
    for a, b in np.argwhere(np.triu(reaches & reaches.T, 1)):
        if not _slant_apart(texts[a], texts[b], 72 * abs(ends[a, 2] - ends[b, 2])):
            found.append(f"{texts[a].get_text()} is on {texts[b].get_text()}")
    return found


def _painted(figure, paint):
    """The box of each text in inches, taken as it is painted: a figure also holds hidden ticks."""
    boxes, draw = {}, Text.draw

    def measured(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            box = text.get_window_extent(renderer)
            boxes[text] = box.transformed(figure.dpi_scale_trans.inverted())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", measured)
        paint()
    return boxes


def _slant_apart(one, other, points):
    """Slanted ticks share their upright boxes, yet are clear if a line's height parts them."""
    return one.get_rotation() == other.get_rotation() == 45 and points / 2**0.5 >= one.get_size()
