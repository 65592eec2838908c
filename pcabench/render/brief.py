"""The answer of `compare` or `reproduce`: some sentences and tables, in any format."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pcabench.render.csv import to_csv
from pcabench.render.grid import Grid
from pcabench.render.markdown import bullets, escape, grid_markdown


@dataclass(frozen=True)
class Brief:
    """The first line is the verdict. `keys` are its JSON, and `rows` its CSV."""

    lines: list[str]
    grids: list[Grid]
    keys: dict[str, Any]
    rows: pd.DataFrame

    def as_text(self, format: str) -> str:
        if format != "markdown":
            return to_csv(self.rows) if format == "csv" else json.dumps(self.keys, indent=2) + "\n"
        blocks = [f"**{escape(self.lines[0])}**", bullets(self.lines[1:])]
        return "\n\n".join(filter(None, [*blocks, *map(grid_markdown, self.grids)])) + "\n"
