"""Users' names in figures: short enough, and in a font that has their characters."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from rich.cells import cell_len

from pcabench.notes import printable, shortened
from pcabench.record import Record

_WIDTH = 26
_DEFAULT_FAMILY = "DejaVu Sans"


def find_fonts(names: Iterable[str]) -> tuple[list[str], set[str]]:
    """Installed font families that cover the names, and the characters that none has."""
    lacking = {
        char
        for name in names
        if not name.isascii()
        for char in printable(name)
        if unicodedata.category(char) != "Cf"
    }
    families = [_DEFAULT_FAMILY]
    regular = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    ]
    regular.sort(
        key=lambda font: (font.name != _DEFAULT_FAMILY, "Sans" not in font.name, font.name)
    )
    for font in regular:
        if not lacking:
            break
        # The font list is cached, and may name a file that is gone.
        with suppress(OSError, RuntimeError):
            face = FT2Font(font.fname)
            if covered := {char for char in lacking if face.get_char_index(ord(char))}:
                families.append(font.name)
                lacking -= covered
    return list(dict.fromkeys(families)), lacking


class Names:
    def __init__(self, record: Record, undrawable: set[str]) -> None:
        self.features = _fitted(record.data.feature_names, "feature", undrawable)
        self.classes = _fitted(record.data.class_names, "class", undrawable)


def _fitted(names: list[str], kind: str, undrawable: set[str]) -> list[str]:
    short = []
    for number, name in enumerate(map(printable, names), start=1):
        # East Asian characters are twice as wide.
        width = _WIDTH * len(name) // max(cell_len(name), len(name), 1)
        short.append(f"{kind} {number}" if undrawable & set(name) else shortened(name, width))
    if len(set(short)) < len(set(names)):
        return [f"{number}: {name}" for number, name in enumerate(short, start=1)]
    return short
