"""The tables of what each component is made of, what it tracks, and how firm it is."""

from collections.abc import Iterable
from functools import partial
from itertools import chain

import numpy as np

from pcabench.arrays import Floats, Ints
from pcabench.explain.loadings import MOST_COMPONENTS as MOST_COMPONENTS
from pcabench.explain.loadings import SMALL_LOADING, Loadings
from pcabench.messages import counted
from pcabench.render import CAPTIONS, words
from pcabench.render.grid import Cell, Grid, beyond, table
from pcabench.render.words import component_name, rotation_of, scaling_phrase, short_name
from pcabench.schema.dataset import column_owners
from pcabench.study.record import Record

_MOST_FEATURES, _FEATURES_OF_MANY, _TOP_FEATURES = 100, 30, 5
_LEAST_COMPONENTS = 4


def loadings_tables(record: Record, *, asked: bool, details: bool) -> list[Grid]:
    """Those of --loadings, if `asked`. A rotation or a questionnaire shows its loadings unasked."""
    found, tables = record.loadings, [_contributions_table(record)] if asked else []
    if found and found.alpha and record.data.kind == "questionnaire":
        tables.insert(0, _items_table(record, found, found.alpha))
    if found and (asked or record.settings.rotate or found.alpha):
        tables.append(_correlations_table(record, found, with_intervals=details))
        if found.is_oblique and (between := found.component_correlations) is not None:
            some = enumerate(between[:, :MOST_COMPONENTS])
            rows = ({"": component_name(record, at), **_across(record, x, 2)} for at, x in some)
            tables.append(table("between", rows))
    if asked and (found is None or (details and not found.rotation)):
        tables.append(_weights_table(record))
    return tables


def basis_phrase(record: Record) -> str:
    rotation = rotation_of(record)
    return scaling_phrase(record.choice.scaling) + (f", {rotation} rotation" if rotation else "")


def used_features(record: Record) -> Ints:
    """The features that vary, and that no step dropped."""
    if record.loadings is None:
        return np.flatnonzero(record.axes.components.any(axis=0))
    return np.flatnonzero([each is not None for each in record.loadings.communalities])


def first_vectors(record: Record) -> Floats:
    """The components that tables and figures show: the chosen ones, or a few more."""
    return record.axes.components[: min(max(record.choice.k, _LEAST_COMPONENTS), MOST_COMPONENTS)]


def chosen_phrase(record: Record, shown: int) -> str:
    """A phrase for the chosen k, which says so if fewer are `shown`."""
    k = record.choice.k
    return f"the first {shown} of the {k:,} chosen components" if shown < k else f"chosen: k = {k}"


def _name(record: Record, feature: int) -> str:
    return short_name(record.data.feature_names[feature])


def _across(record: Record, values: Iterable[float], decimals: int) -> dict[str, str]:
    """The cells of a row that has a value for each component."""
    return {component_name(record, at): f"{x:z.{decimals}f}" for at, x in enumerate(values)}


def _drivers(values: Floats, most: int, least: float, share_of_largest: float) -> list[int]:
    """The `most` largest from `least` up, and each sign's largest unless it is small both ways."""
    sizes = np.abs(values)
    top = np.argsort(-sizes, kind="stable")[:most]
    floor = min(least, share_of_largest * sizes.max())
    ends = [at for at in (values.argmax(), values.argmin()) if sizes[at] >= floor]
    found = {int(at) for at in (*top[sizes[top] >= least], *ends)}
    return sorted(found, key=lambda at: (-sizes[at], at))


def _contributions_table(record: Record) -> Grid:
    data, vectors, rows = record.data, first_vectors(record), []
    equal = 1 / len({*column_owners(data.level_spans, data.features)[used_features(record)]})
    for place, vector in enumerate(vectors):
        unit, labels, parts = vector / np.linalg.norm(vector), {}, []
        # A category counts once, with the sign of its strongest level.
        for column, span in zip(data.level_shares, data.level_spans, strict=True):
            at, size = span[np.abs(unit[span]).round(9).argmax()], np.linalg.norm(unit[span])
            unit[span], unit[at] = 0, np.copysign(size, unit[at])
            level = short_name(data.feature_names[at].removeprefix(f"{column}="))
            labels[at] = f"{short_name(column)} ({level} "
        # As FactoMineR does, count a feature that adds more than an equal share.
        top, shares = _drivers(unit, _TOP_FEATURES, (1 - 1e-9) * equal**0.5, SMALL_LOADING), unit**2
        decimals = 0 if shares[top].min() >= 0.05 else 1 if shares[top].min() >= 0.005 else 3
        for at in top:
            label = labels.get(at) or f"{_name(record, at)} ("
            parts.append(f"{label}{'-' if unit[at] < 0 else '+'}) {shares[at]:.{decimals}%}")
        share = f"{record.axes.shares[place]:.1%}"
        rows.append((component_name(record, place), share, ", ".join(parts)))
    facts = {
        "squared": "rotated loading" if rotation_of(record) else "weight",
        "equal": 100 * equal,
    }
    cut = chosen_phrase(record, len(rows)) if len(rows) < record.choice.k else None
    return table("contributions", rows, levels="levels" if labels else None, cut=cut, **facts)


def _items_table(record: Record, found: Loadings, alphas: list[float | None]) -> Grid:
    rows = []
    for at, (items, alpha) in enumerate(zip(found.items[:MOST_COMPONENTS], alphas, strict=False)):
        # A component's sign is arbitrary, so the reversed items are the fewer.
        is_reversed = (signs := found.final[items, at] < 0) ^ (2 * signs.sum() > len(items))
        names = (", ".join(_name(record, x) for x in own) for own in (items, items[is_reversed]))
        rows.append((component_name(record, at), "-" if alpha is None else f"{alpha:.2f}", *names))
    is_mixed = not found.rotation and len(rows) > 1
    return table("items", rows, advice="--rotate varimax separates the traits." * is_mixed)


def _correlations_table(record: Record, found: Loadings, *, with_intervals: bool) -> Grid:
    used, kmo, k = used_features(record), record.adequacy.kmo_by_feature, record.choice.k
    values = found.final[:, :MOST_COMPONENTS]
    sizes, count = np.abs(values), values.shape[1]
    most = max(_TOP_FEATURES, _FEATURES_OF_MANY // count)
    drivers = [_drivers(column, most, SMALL_LOADING, 0.5) for column in values.T]
    shown = used.tolist() if len(used) <= _MOST_FEATURES else sorted({*chain(*drivers)})
    shown.sort(key=lambda at: (sizes[at].argmax(), -sizes[at].max()))
    # A category's levels stay together, at the place of the first.
    owners = column_owners(record.data.level_spans, record.data.features)
    places = owners[shown].tolist()
    shown.sort(key=lambda at: places.index(owners[at]))
    intervals = record.firmness.loadings if record.firmness else None
    names, rows, unsure = [component_name(record, at) for at in range(count)], [], None
    for feature in shown:
        row: dict[str, object] = {"feature": _name(record, feature), **dict.fromkeys(names, "")}
        for at in range(count):
            if sizes[feature, at] >= SMALL_LOADING or feature in drivers[at]:
                ends = intervals[feature][at : at + 1] if intervals else []
                reach = "".join(f" +/-{(high - low) / 2:.2f}" for low, high in ends)
                mark = "".join("?" for low, high in ends if low < 0 < high)
                row[names[at]] = Cell(f"{values[feature, at]:z.2f}{reach * with_intervals}", mark)
                unsure = mark or unsure
        last = {"communality": found.communalities[feature], "KMO": kmo[feature] if kmo else None}
        rows.append(row | {name: f"{x:z.2f}" for name, x in last.items() if x is not None})
    shares = (f"{share:.1%}" for share in record.axes.shares)
    rows.append({"feature": "(variance)", **dict(zip(names, shares, strict=False))})
    cuts = [f"the {len(shown)} strongest of {len(used):,} features"] * (len(shown) < len(used))
    cuts += [f"the first {count} of {k:,} components"] * (count < k)
    unused = record.data.features - len(used)
    facts = {
        "meaning": CAPTIONS["tables"]["pattern" if found.is_oblique else "correlation"],
        **({"poor": 0.5} if kmo else {"no_kmo": record.adequacy.undefined or None}),
        "unused": counted(unused, "feature") if unused else None,
        "cuts": " on ".join(cuts) or None,
        "reach": "+/-" if intervals and with_intervals else None,
        "unsure": unsure,
    }
    return table("loadings", rows, basis=basis_phrase(record), small=SMALL_LOADING, **facts)


def _weights_table(record: Record) -> Grid:
    vectors, used, own = first_vectors(record), used_features(record), record.own_components
    heaviest = used[np.argsort(-np.abs(vectors[:, used]).max(axis=0), kind="stable")]
    shown = np.sort(heaviest if len(used) <= _MOST_FEATURES else heaviest[:_FEATURES_OF_MANY])
    rows = ({"feature": _name(record, at), **_across(record, vectors[:, at], 4)} for at in shown)
    facts = {
        "kind": f"{own.method} directions" if own else "Weights",
        "unit": None if own else "A weight is an entry of a unit eigenvector.",
        "total": beyond(len(used), len(shown)),
        "rank": beyond(len(record.axes.shares), len(vectors)),
    }
    scaling = scaling_phrase(record.choice.scaling)
    return table("weights", rows, scaling=scaling, count=len(vectors), **facts)


def associations_table(record: Record) -> Grid:
    found, k = record.associations, record.choice.k
    rows = (
        {"variable": short_name(each.variable, 24)}
        | _across(record, each.r2[: min(k, MOST_COMPONENTS)], 2)
        | {f"all {k}": f"{each.share:.2f}", "adj. p": f"{max(each.p_adjusted, 0.001):.3f}"}
        for each in found
    )
    return table("associations", rows)


def firmness_table(record: Record) -> Grid:
    if (found := record.firmness) is None:
        return table("firmness", [])
    rows, name = [], partial(component_name, record)
    for at, firm in enumerate(found.firm):
        remarks = ["firm" if firm else "not firm"]
        remarks += [f"trades places with {name(at + 1)}"] * (at + 1 in found.trading)
        remarks += [f"row {number:,} drives it" for number in found.driving_rows[at]]
        share = words.percent(record.axes.shares[at], 1), words.percent_range(found.shares[at])
        rows.append((name(at), *share, f"{found.congruence[at]:.2f}", ", ".join(remarks)))
    return table("firmness", rows, samples=found.samples)
