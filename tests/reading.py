"""What the tests of tables/ and schema/ share. It reads and checks a table, and fits nothing."""

import io
import zipfile
from dataclasses import fields
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from pcabench.arrays import dense
from pcabench.checks.codes import missing_codes
from pcabench.checks.misreads import beside_spectrum
from pcabench.checks.options import check_settings, for_reading
from pcabench.checks.plan import check
from pcabench.checks.rows import checked_rows
from pcabench.schema.loading import read_tables
from pcabench.schema.lookup import spelling
from pcabench.schema.new_rows import read_new_rows
from pcabench.settings.data import Inputs, Reading, Supplied
from pcabench.settings.experiment import Experiment

ROOT = Path(__file__).parent.parent
IRIS = pd.read_csv(ROOT / "data/iris.data", names=["sl", "sw", "pl", "pw", "species"])
X, Y = IRIS.iloc[:, :4].to_numpy(), IRIS["species"].to_numpy(dtype=str)
CLEAN = IRIS.to_csv(index=False)
CELLS = [list(IRIS.columns), *IRIS.to_numpy().tolist()]
_PARSERS = {each.name: each.metadata["spec"].parse for each in fields(Experiment)}


def _parsed(options):
    return {name: _PARSERS[name](value) for name, value in options.items() if value is not None}


class Checked:
    """A table as the search would get it, with its annotations and summary under one name."""

    def __init__(self, inputs, **given):
        tables = read_tables(inputs, Supplied(**given))
        self.data, roles = checked_rows(tables)
        self.notes, labels = self.data.notes, self.data.annotations.labels
        self._read = tables.parts[0], roles, tables.options
        self.identifiers = [spelling(tables.parts[0], at) for at in roles.identifiers]
        self.colors, self.group_names = (list(labels.get(x, ())) for x in ("colors", "groups"))

    def signs(self):
        """By code, what a study would mend in the cells, or warn of."""
        found = missing_codes(self.data.dataset, *self._read[:2]), beside_spectrum(*self._read)
        return {sign.code: sign for sign in found if sign}

    def __getattr__(self, name):
        dataset = self.data.dataset
        parts = dataset, self.data.annotations, self.data.summary
        return getattr(next((part for part in parts if hasattr(part, name)), dataset), name)


def read(path, **options):
    return Checked(Inputs(**_parsed({"data": path, **options})))


def from_memory(data, y=None, test=None, groups=None, **options):
    return Checked(Inputs(**_parsed(options)), data=data, y=y, test=test, groups=groups)


def planned(data, **options):
    """The plan of a study of a file or a frame: its rows once mended, and all its notes."""
    is_file = isinstance(data, Path)
    given = Supplied(data=None if is_file else data)
    settings = Experiment(**_parsed({"data": data if is_file else None, **options}))
    settings = for_reading(check_settings(settings, {}), {})
    return check(read_tables(settings, given), settings, given)


def new_rows(dataset, data, **options):
    found = read_new_rows(dataset.schema, data, Reading(**_parsed(options)))
    return found._replace(features=dense(found.features))


def labels_of(dataset):
    return [dataset.class_names[label] for label in dataset.labels]


def notes_of(holder):
    """By code, the messages of all its notes."""
    found = {}
    for note in holder.notes:
        found[note.code] = f"{found.get(note.code, '')} {note.message}".lstrip()
    return found


def written(save, *arguments, **options):
    """The bytes that `save` writes to its first argument."""
    content = io.BytesIO()
    save(content, *arguments, **options)
    return content.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def npz(**arrays):
    return written(np.savez, **arrays)


def book(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for title, rows in sheets.items():
        sheet = made.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return made


def workbook(**sheets):
    return written(book(**sheets).save)
