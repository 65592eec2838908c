"""The user's names, in a length and a font that a figure can draw."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from rich.cells import cell_len

from pcabench.arrays import Ints
from pcabench.messages import printable, shortened
from pcabench.render.points import row_words
from pcabench.render.words import model_name
from pcabench.study.record import Record

_WIDTH = 26
_DEFAULT_FAMILY = "DejaVu Sans"


def users_text(record: Record) -> list[str]:
    """Every name of the user's that a figure may show."""
    data, rows = record.data, record.shown_rows
    names = [data.target, data.color_name, data.group_name, *data.feature_names, *data.class_names]
    names += record.selection.models if record.selection else []
    columns = [rows.ids, rows.colors, rows.groups, rows.variables, *rows.variables.values()]
    return [each for column in (names, *columns) for each in column or () if isinstance(each, str)]


def find_fonts(names: Iterable[str]) -> tuple[list[str], set[str]]:
    """Installed font families that cover the names, and the characters that none has."""
    foreign = printable("".join(name for name in names if not name.isascii()))
    lacking = {char for char in set(foreign) if unicodedata.category(char) != "Cf"}
    families = [_DEFAULT_FAMILY]
    fonts = (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    regular = [font for font in fonts if font.style == "normal" and font.weight == 400]
    regular.sort(key=lambda f: (f.name != _DEFAULT_FAMILY, "Sans" not in f.name, f.name))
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
    """The user's names, fit to draw. One with an `undrawable` character becomes its number."""

    def __init__(self, record: Record, undrawable: set[str]) -> None:
        self._record, self._undrawable = record, undrawable
        self.target = self.fitted(record.data.target or "target", "target")

    def fitted(self, name: str, otherwise: str) -> str:
        """The name cut to fit, or `otherwise` if the font cannot draw it."""
        name = printable(name)
        # East Asian characters are twice as wide.
        width = _WIDTH * len(name) // max(cell_len(name), len(name), 1)
        return otherwise if self._undrawable & set(name) else shortened(name, width)

    def distinct(
        self, names: list[str], kind: str, among: Iterable[int] | None = None
    ) -> list[str]:
        """All the names or those at some positions, numbered if two are alike once cut."""
        among = range(len(names)) if among is None else among
        short = {at + 1: self.fitted(names[at], f"{kind} {at + 1}") for at in among}
        if len(set(short.values())) < len(short):
            return [f"{number}: {name}" for number, name in short.items()]
        return list(short.values())

    def features(self, among: Ints) -> list[str]:
        return self.distinct(self._record.data.feature_names, "feature", among.tolist())

    def model(self, name: str) -> str:
        selection = self._record.selection
        return self.fitted(model_name(selection, name) if selection else name, "your model")

    def row(self, number: int, in_test_file: bool) -> str:
        """The row's name if it has one and is among those shown, and otherwise its number."""
        rows, place = self._record.shown_rows, row_words(number, in_test_file=in_test_file)
        known = zip(rows.rows, rows.in_test_file, ids := rows.ids or [], strict=False)
        own = next((x for *key, x in known if key == [number, in_test_file]), "")
        if (name := self.fitted(own, "")) == "":
            return place
        return name if ids.count(own) == 1 else f"{name}, {place}"
