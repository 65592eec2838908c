"""pipeline.py: the choice as plain scikit-learn, with the means to check its score."""

import re
import textwrap
from collections.abc import Iterator

from pcabench.messages import counted, listed, printable
from pcabench.render.words import scaling_phrase
from pcabench.schema.dataset import Filters
from pcabench.search.resampling import sklearn_splitters
from pcabench.search.selection import Selection
from pcabench.settings.data import Reading
from pcabench.settings.experiment import names_in
from pcabench.settings.spec import flag
from pcabench.settings.study import OWN_SPLITS
from pcabench.store.pipeline import chosen_model, missing_codes, named_specs
from pcabench.store.source import SourceWriter, literal, long_list
from pcabench.study.record import Record
from pcabench.tables.cells import MISSING, any_number

_WIDTH = 99
_MADE_UP_NAME = re.compile(r"column \d+|r\d+c\d+")


def pipeline_source(record: Record) -> str:
    source, specs = SourceWriter(), named_specs(record)
    steps = [f"        ({literal(name)}, {source.spelled(spec)})," for name, spec in specs.items()]
    opening = f"pipeline = {source.named('sklearn.pipeline.Pipeline')}("
    parts = ["\n".join([opening, "    [", *steps, "    ]", ")"]), _usable_rows(record, source)]
    parts += _scoring(record, record.selection, source) if record.selection else []
    constants = f"FEATURES = {long_list(record.data.feature_names)}"
    if levels := record.data.levels:
        lines = (f"    {literal(name)}: {source.spelled(levels[name])}," for name in levels)
        constants = "\n".join(["LEVELS = {", *lines, "}", "FEATURES = list(LEVELS)"])
        parts[0] = parts[0].replace(source.spelled(levels), "LEVELS", 1)
    constants += f"\nTARGET = {literal(record.data.target)}"
    if record.is_grouped:
        group = record.data.group_name or record.settings.group or "group"
        constants += f"\nGROUP = {literal(group)}"
    if record.data.time_column:
        constants += f"\nTIME = {literal(record.data.time_column[0])}"
    top = f'"""{_docstring(record)}\n"""\n\n{source.imports}\n\n{constants}'
    return "\n\n\n".join([top, *source.definitions.values(), *parts]) + "\n"


def _docstring(record: Record) -> str:
    choice, model = record.choice, chosen_model(record)
    setting = [scaling_phrase(choice.scaling), counted(choice.k, "component")]
    setting += [model.words] if model else []
    usage = ["table = usable_rows(pandas.read_csv(...))"]
    if record.selection:
        tables = "table, test_table" if record.data.test_rows else "table"
        tables += ", splits" if record.settings.folds == OWN_SPLITS else ""
        usage += ["pipeline.fit(table[FEATURES], table[TARGET])"]
        usage += ["pipeline.predict(new_table[FEATURES])"]
        usage += [f"score({tables})  # The score that pcabench reported."]
    else:
        usage += ["pipeline.fit_transform(table[FEATURES])  # Not whitened, as in scores.csv."]
    parts = [
        f"The setting that pcabench chose: {', '.join(setting)}.",
        textwrap.indent("\n".join(usage), "    "),
    ]
    if items := [textwrap.fill(f"- {c}", _WIDTH, subsequent_indent="  ") for c in _caveats(record)]:
        parts.append("\n".join(["What this file leaves out:", *items]))
    # Notes quote the user's text, which must stay inside the docstring.
    lines = (line.encode("unicode_escape").decode() for line in "\n\n".join(parts).split("\n"))
    return "\n".join(lines).replace('"', '\\"')


def _caveats(record: Record) -> Iterator[str]:
    """What pcabench did that the script does not."""
    model, settings = chosen_model(record), record.settings
    if record.selection and model is None:
        yield "The choice is your own estimator. Append it to pipeline.steps first."
    if settings.folds == OWN_SPLITS:
        yield "The splits were your own. Give score their pairs of positions among the usable rows."
    if model and record.trains_on_sample(model):
        sample = f"a sample of at most {settings.max_train_rows:,} rows"
        yield f"pcabench trains the {model.words} on {sample}; this trains on them all."
    if record.selection and _has_fractional_classes(record):
        yield "The classes are fractions, so fit on table[TARGET].astype(str)."
    if any(["None"] in each and [""] in each for each in record.data.levels.values()):
        yield "The word None is a level, and not missing. Read the table so that it stays a word."
    if record.data.came_sparse:
        yield "The pipeline takes the sparse matrix as it is. The functions need a DataFrame."
    if record.data.all_rows:
        yield "pcabench scored a sample of the rows (--max-rows), and this scores them all."
    if settings.transpose:
        yield "The samples are in columns; transpose the table first."
    if settings.labels:
        yield "pcabench joined the --labels table by sample name; do the same first."
    if given := listed(
        flag(f"no-{name}" if value is False else name)
        for name in names_in(Reading)
        if (value := getattr(settings, name)) != getattr(Reading, name)
        and name not in ("na", "transpose")
    ):
        yield f"pcabench read the table with {given}; read it alike."
    columns = [*(record.data.levels or record.data.feature_names), record.data.target or ""]
    if any(map(_MADE_UP_NAME.fullmatch, columns)):
        yield "pcabench named the columns that have no name; give them those names."
    if record.is_grouped and (settings.group is None or settings.group.isdigit()):
        yield "Set GROUP to the name of the column that holds the groups."
    if settings.missing == "impute" or record.data.could_add.get("row"):
        yield "Read the table so that every missing cell, such as ? or -, is NaN."
    if record.selection and record.selection.swept.where(converged=False):
        yield "pcabench caps a fit's iterations, and this does not."
    yield from (
        f"pcabench noted: {printable(each.message)}" for each in record.notes if each.cleans
    )


def _has_fractional_classes(record: Record) -> bool:
    """scikit-learn takes labels such as 0.5 for measurements."""
    try:
        return any(float(name) % 1 for name in record.data.class_names)
    except ValueError:
        return False


def _function(signature: str, docstring: str, *lines: str) -> str:
    body = "\n".join([f'"""{docstring}"""', *lines])
    return f"def {signature}:\n{textwrap.indent(body, '    ')}"


def _scale(record: Record, source: SourceWriter) -> Iterator[str]:
    if columns := record.data.scale_columns:
        ranks = {word.casefold(): at for at, word in enumerate(record.settings.levels, start=1)}
        yield f"for name in {source.spelled(columns)}:"
        yield "    words = table[name].astype(str).str.strip().str.casefold()"
        yield f"    ranks = words.map({source.spelled(ranks)})"
        yield "    table = table.assign(**{name: ranks if ranks.notna().any() else table[name]})"


def _usable_rows(record: Record, source: SourceWriter) -> str:
    settings = record.settings
    numbers = (
        "*(name for name in LEVELS if not LEVELS[name])" if record.data.levels else "*FEATURES"
    )
    needed = {numbers: settings.missing != "impute", "TARGET": record.selection}
    needed["GROUP"] = record.is_grouped
    names = [name for name in needed if needed[name]]
    codes = source.spelled([*settings.na, *missing_codes(record)])
    return _function(
        "usable_rows(table, test=False)" if settings.exclude else "usable_rows(table)",
        "The rows of a DataFrame that pcabench keeps.",
        "table = table.rename(columns=lambda name: str(name).strip())",
        *(_filtering(record.data.filters, source) if record.data.filters else ()),
        *([f"table = table.mask(table.isin({codes}))"] if settings.na else []),
        *_scale(record, source),
        f"return table.dropna(subset=[{', '.join(names)}])",
    )


def _splits_in_time(record: Record, source: SourceWriter) -> str:
    column, times = record.data.time_column, "np.arange(len(table))"
    if column:
        dates = f"pd.to_datetime(table[TIME], format={literal(column[1])}, utc=True)"
        times = f"np.unique({dates if column[1] else 'table[TIME]'}, return_inverse=True)[1]"
        source.modules |= {"import pandas as pd"} if column[1] else set()
    splitter = f"{source.named('sklearn.model_selection.TimeSeriesSplit')}({record.settings.folds})"
    purge = ["    train &= ~table[GROUP].isin(table[GROUP][test]).to_numpy()"]
    return _function(
        "splits(table)",
        "pcabench's splits of the usable rows. Rows with one time stay on one side.",
        f"times, found = {times}, []",
        f"for earlier, later in {splitter}.split(np.unique(times)):",
        "    train, test = np.isin(times, earlier), np.isin(times, later)",
        *(purge if record.is_grouped else []),
        "    found.append((np.flatnonzero(train), np.flatnonzero(test)))",
        "return found",
    )


def _filtering(filters: Filters, source: SourceWriter) -> Iterator[str]:
    for (rows, gone), test in zip(filters.excluded, ("not test", "test"), strict=False):
        if gone:
            yield f"if {test} and len(table) == {rows}:  # --exclude counts in the whole table."
            yield f"    table = table.iloc[sorted(set(range({rows})) - set({gone}))]"
    # pandas may have read each cell as text, as a number, as a boolean or as missing.
    known = {"true": True, "false": False} | dict.fromkeys(MISSING, float("nan"))
    for column, keep, written in filters.where:
        read = (known.get(cell.lower(), any_number(cell)) for cell in written)
        cells = source.spelled([*written, *(cell for cell in read if cell is not None)])
        yield f"table = table[{'' if keep else '~'}table[{literal(column)}].isin({cells})]"


def _splits(record: Record, selection: Selection, source: SourceWriter, target: str) -> str:
    if selection.cv.scoring.method == "time":
        return _splits_in_time(record, source)
    groups = set(record.rows.groups or ()) if record.is_grouped else None
    stratified = selection.metric.task == "classify"
    splitters = sklearn_splitters(record.settings, groups, stratified=stratified)
    spelled = list(map(source.spelled, splitters))
    in_turn = "".join(f"\n    {each}," for each in spelled) + "\n" if spelled[1:] else spelled[0]
    first_only = "[:1]" if selection.cv.scoring.method == "holdout" else ""
    return _function(
        "splits(table)",
        "pcabench's splits of the usable rows, as scikit-learn's cv= takes them.",
        f"splitters = [{in_turn}]",
        f"columns = table, table{target}{'' if groups is None else ', table[GROUP]'}",
        "found = [split for splitter in splitters for split in splitter.split(*columns)]",
        f"return [(train, test) for train, test in found if len(test)]{first_only}",
    )


def _scoring(record: Record, selection: Selection, source: SourceWriter) -> Iterator[str]:
    metric = selection.metric
    clone, scorer = source.named("sklearn.base.clone"), source.named(metric.sklearn_path)
    target = f"[TARGET].to_numpy({'str' if _has_fractional_classes(record) else ''})"
    predict = "{}.predict({})"
    if metric.response == "margins":
        predict = "margins({}, {})"
        yield _function(
            "margins(fitted, X)",
            "How far each row leans to the second class.",
            'if hasattr(fitted, "decision_function"):',
            "    return fitted.decision_function(X)",
            "return fitted.predict_proba(X)[:, 1]",
        )
    reported = f"pcabench reported {selection.chosen.score:.6g} ({metric.words})."
    if record.data.test_rows:
        is_test = ", test=True" if record.settings.exclude else ""
        yield _function(
            "score(table, test_table)",
            reported,
            f"train, test = usable_rows(table), usable_rows(test_table{is_test})",
            f"fitted = {clone}(pipeline).fit(train[FEATURES], train{target})",
            f"return {scorer}(test{target}, {predict.format('fitted', 'test[FEATURES]')})",
        )
        return
    if not (is_own := record.settings.folds == OWN_SPLITS):
        yield _splits(record, selection, source, target)
    source.modules.add("import numpy as np")
    fitted = f"{clone}(pipeline).fit(X[train], y[train])"
    cell = "object" if record.data.levels else "float"
    last = [f"return np.mean(list(map({scorer}, actual, predicted)))"]
    if selection.cv.scoring.pooled:
        last = ["# All held-out rows count together."]
        last += [f"return {scorer}(np.concatenate(actual), np.concatenate(predicted))"]
    yield _function(
        "score(table, splits)" if is_own else "score(table)",
        reported,
        "table = usable_rows(table)",
        f"X, y = table[FEATURES].to_numpy({cell}), table{target}",
        "actual, predicted = [], []",
        f"for train, test in {'splits' if is_own else 'splits(table)'}:",
        "    actual.append(y[test])",
        f"    predicted.append({predict.format(fitted, 'X[test]')})",
        *last,
    )
