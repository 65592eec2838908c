"""How numbers, settings and what was read are put into words, in every format."""

import math
import re
from collections.abc import Callable, Iterable
from itertools import groupby

from pcabench.messages import counted, listed, printable, quoted, shortened
from pcabench.render import CAPTIONS, said, wordings
from pcabench.search.results import Candidate
from pcabench.search.selection import Selection
from pcabench.settings.data import COPIES
from pcabench.study.record import Record

ROW_AXIS = "Data row (a header is not counted)"
_READ = wordings("verdict")["read"]


def short_name(name: str, width: int = 30) -> str:
    """A name of the user's, fit for a cell or a sentence."""
    return shortened(printable(name), width)


def percent(share: float | None, decimals: int = 2) -> str:
    return "-" if share is None else f"{share:.{decimals}%}"


def percent_range(ends: Iterable[float]) -> str:
    return " to ".join(percent(end, 1) for end in ends)


def spans(numbers: Iterable[int], name: Callable[[int], str] = str, joiner: str = "or") -> str:
    """The numbers in order, as in "1 to 6, 8 or 12"."""
    parts: list[str] = []
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [name(number) for _, number in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return listed(parts, len(parts), joiner)


def variance_share(share: float) -> str:
    """A percentage that never rounds up to 100% while something is left out."""
    return ">99.9%" if 0.9995 <= share < 1 else percent(share, 1)


def number_format(values: Iterable[float | None]) -> Callable[[float | None], str]:
    """One notation and one number of decimals for a whole column, in at most nine characters."""
    sizes = [abs(value) for value in values if value] or [1.0]
    whole_digits = max(math.floor(math.log10(max(sizes))) + 1, 1)
    decimals = min(4, max(6 - whole_digits, 0)) if max(sizes) >= 0.01 else 6
    # The smallest value must keep two digits.
    is_plain = whole_digits <= 8 and min(sizes) >= 10.0 ** (1 - decimals)
    spec = f"z.{decimals}f" if is_plain else ".2e"
    return lambda value: "-" if value is None else format(value, spec)


def score_format(
    selection: Selection, scores: Iterable[float | None]
) -> Callable[[float | None], str]:
    return percent if selection.metric.in_percent else number_format(scores)


def difference_unit(selection: Selection) -> str:
    return "percentage points" if selection.metric.in_percent else selection.metric.words


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_relation(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"= {p:.3f}"


def scaling_phrase(name: str) -> str:
    return {"none": "no", "snv": "SNV", "l2": "L2", "msc": "MSC"}.get(name, name) + " scaling"


def spelled(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def components(k: int | None) -> str:
    return counted(k or 0, "component")


def components_of(record: Record) -> str:
    """What the choice takes: "8 components", a number of the model's own, or "no PCA"."""
    own, choice = record.own_components, record.choice
    noun = f"{own.method} component" if own else "component"
    return counted(choice.k, noun) if choice.uses_pca else "no PCA"


def at_k(record: Record) -> str:
    return f"at k = {record.choice.k}" if record.choice.uses_pca else "without PCA"


def component_name(record: Record, at: int) -> str:
    if record.own_components:
        return f"{record.axes.method} {at + 1}"
    return f"{'RC' if rotation_of(record) and at < record.choice.k else 'PC'}{at + 1}"


def rotation_of(record: Record) -> str | None:
    """The rotation that was applied. One component has none, whatever was asked."""
    return record.loadings.rotation if record.loadings else None


def component_title(record: Record, at: int) -> str:
    """The component's name and share. Beyond the chosen k, none is rotated."""
    is_rotated = rotation_of(record) and at < record.choice.k
    share = (record.axes if is_rotated else record.unrotated_axes).shares[at]
    size = f"{share:.1%}" if share >= 0.0005 else "under 0.1%"
    name = component_name(record, at) + (
        ", rotated" if is_rotated and record.own_components else ""
    )
    return f"{name} ({size} of the variance)"


def axis_title(record: Record) -> str:
    """The title of the features' axis. It has a unit only if most of their names spell it."""
    names = record.data.feature_names
    for unit, title in CAPTIONS["axes"].items():
        spells_it = re.compile(rf"\d ?{unit}$|^{unit} ?\d").search
        if 2 * sum(bool(spells_it(name)) for name in names) > len(names):
            return str(title)
    return "Measurement position"


def varied_params(selection: Selection, candidate: Candidate) -> list[str]:
    """The candidate's values of the parameters that were swept, as in "C=10"."""
    params = selection.cv.varied_params(candidate)
    parts = [f"{name}={spelled(value)}" for name, value in params.items()]
    if candidate.k and len(selection.with_pca(model=candidate.model).split_by("whiten")) > 1:
        parts.append("whitening" if candidate.whiten else "no whitening")
    return parts


def model_name(selection: Selection, name: str) -> str:
    known = selection.built_in(name)
    return known.words if known else printable(name)


def plain_model(selection: Selection, name: str, *, named: bool = False) -> str:
    """The model in words that need no glossary, and if `named` with its abbreviation."""
    known = selection.built_in(name)
    if known is None or not known.kind:
        return model_name(selection, name)
    is_short = named and known.words not in known.kind
    return f"{known.kind} ({known.words})" if is_short else known.kind


def glossary(selection: Selection) -> str:
    """What the abbreviations among the models stand for."""
    known = filter(None, map(selection.built_in, selection.models))
    return " ".join(f"{x.words}: {x.kind}." for x in known if x.kind and x.words not in x.kind)


def model_phrase(selection: Selection, candidate: Candidate) -> str:
    params = ", ".join(varied_params(selection, candidate))
    return model_name(selection, candidate.model) + (f" with {params}" if params else "")


def tolerance(record: Record, point: str) -> str:
    """How far from the best a choice may be. A percentage's unit is called a `point`."""
    size, metric = record.settings.tolerance or 0, record.selection and record.selection.metric
    if metric and metric.in_percent:
        return f"{100 * size:g} {point}{'' if size == 0.01 else 's'}"
    return f"{size:g}" if metric and metric.is_share else f"{100 * size:g}%"


def sentence_case(text: str) -> str:
    """The text with a capital first, unless its second letter is one."""
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]


def target_name(record: Record) -> str:
    return short_name(record.data.target or "the target")


def what_was_read(record: Record) -> str:
    data = record.data
    names = list(data.levels) or data.feature_names
    categories = sum(map(bool, data.levels.values()))
    left_out = [counted(data.left_out_rows, "row")] if data.left_out_rows else []
    if unused := [x for x in data.left_out_columns if x not in (data.id_name, data.color_name)]:
        left_out.append(f"{counted(len(unused), 'column')} ({listed(map(quoted, unused), 3)})")
    done = [f"encoded {counted(categories, 'column')} of categories"] if categories else []
    done += [f"filled {counted(data.filled_cells, 'missing cell')}"] if data.filled_cells else []
    facts = {
        "file": printable(data.inputs[0].name),
        "rows": counted(data.rows, "row"),
        "columns": counted(len(names), "column" if data.levels else "feature"),
        "ends": " to ".join(quoted(shortened(x, 24)) for x in names[:: max(len(names) - 1, 1)]),
        "classes": data.classes and counted(data.classes, "class"),
        "label" if data.class_names else "target": data.target and target_name(record),
        "left_out": listed(left_out) or None,
        "done": sentence_case(listed(done)) or None,
    }
    return "".join(said(_READ["table"], facts)) + _scoring(record)


def _scoring(record: Record) -> str:
    data, settings, group = record.data, record.settings, record.settings.group
    second = printable(data.inputs[:2][-1].name)
    facts: dict[str, object] = {"file": second, "rows": counted(data.test_rows or 0, "row")}
    if record.selection is None:
        return "".join(said(_READ["no-target"], facts)) if data.test_rows else ""
    scoring = record.selection.cv.scoring
    whole = f"value of column {group}" if (group or "").isdecimal() else quoted(group)
    facts |= {
        "splits": counted(scoring.splits, "block" if scoring.method == "time" else "split"),
        "held_out": scoring.held_out_rows,
        "some": scoring.held_out_rows if scoring.held_out_rows < data.rows else None,
        "order": f"by {quoted(data.time_column[0])}" if data.time_column else "in the file",
        "unit": "group" if group else "row",
        "folds": settings.folds,
        "repeats": None if settings.repeats == 1 else settings.repeats,
        "whole": group and ("copies" if group == COPIES else f"each {whole}"),
        "rest": record.validation
        and ("the rows held back" if settings.held_back_share else second),
    }
    how = _READ.get(scoring.method) or _READ.get(settings.folds) or _READ["folds"]
    return "".join(said([*how, *_READ["end"]], facts))
