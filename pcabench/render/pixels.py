"""Draws one image with characters, as it is and under each scaling."""

import numpy as np

from pcabench.notes import counted, listed
from pcabench.record import Sample

_ASCII_SHADES = " .:-=+*#%@"
_BLOCK_SHADES = " \u2591\u2592\u2593\u2588"


def draw_sample(sample: Sample, shape: tuple[int, int], width: int, *, unicode: bool) -> list[str]:
    pictures = {"as it is": sample.values} | sample.scaled
    shades = _BLOCK_SHADES if unicode else _ASCII_SHADES
    # Characters are twice as tall as wide, so double them where there is room.
    stretch = 2 if 2 * shape[1] + 2 <= width else 1
    panels = [_panel(title, values, shape, shades, stretch) for title, values in pictures.items()]
    across = max(1, (width + 2) // (len(panels[0][0]) + 2))
    lines = []
    for start in range(0, len(panels), across):
        rows = zip(*panels[start : start + across], strict=True)
        lines += ["  ".join(parts).rstrip() for parts in rows]
    return lines


def _panel(
    title: str, values: list[float], shape: tuple[int, int], shades: str, stretch: int
) -> list[str]:
    low, high = min(values), max(values)
    levels = np.rint((np.array(values) - low) / (high - low or 1) * (len(shades) - 1)).astype(int)
    rows = ["".join(shades[level] * stretch for level in row) for row in levels.reshape(shape)]
    edge = f"+{'-' * len(rows[0])}+"
    lines = [title, edge, *(f"|{row}|" for row in rows), edge, f"{low:.3g} to {high:.3g}"]
    return [line.ljust(max(len(edge), 18)) for line in lines]


def value_sentence(sample: Sample) -> str:
    """Column scaling sends equal pixels to different values; a row scaling does not."""
    outcomes = (
        f"{count} different values under {name}" if count > 1 else f"1 value under {name}"
        for name, count in sample.becomes.items()
    )
    pixels = counted(sample.values.count(sample.commonest_value), "pixel")
    return f"The pixel value {sample.commonest_value:g} ({pixels}) becomes {listed(outcomes)}."
