"""The tables of --loadings: what each component is made of."""

import numpy as np

from pcabench.arrays import Floats, Ints
from pcabench.explain.loadings import SMALL_LOADING, Loadings
from pcabench.messages import counted
from pcabench.render.grid import Cell, Column, Grid, plain_row, text_columns
from pcabench.render.words import caption, component_name, rotation_of, scaling_phrase, short_name
from pcabench.study.record import Record

_MOST_FEATURES, _FEATURES_OF_MANY, _TOP_FEATURES = 100, 30, 5
_LEAST_COMPONENTS = 4
MOST_COMPONENTS = 12
"""In the tables and the figures alike."""


def loadings_tables(record: Record, *, asked: bool, details: bool) -> list[Grid]:
    """Those of --loadings, if `asked`. A rotation or a questionnaire shows its loadings unasked."""
    found, tables = record.loadings, [_contributions_table(record)] if asked else []
    if found and found.alpha and record.data.kind == "questionnaire":
        tables.insert(0, _items_table(record, found, found.alpha))
    if found and (asked or record.settings.rotate or found.alpha):
        tables.append(_correlations_table(record, found, with_intervals=details))
        if found.is_oblique and found.component_correlations is not None:
            tables.append(_between_table(record, found.component_correlations))
    if asked and (found is None or (details and not found.rotation)):
        tables.append(_vectors_table(record))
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


def _headings(record: Record, count: int) -> list[Column]:
    return [Column(component_name(record, at)) for at in range(count)]


def _drivers(values: Floats, most: int, least: float, share_of_largest: float) -> list[int]:
    """The `most` largest from `least` up, and each sign's largest unless it is small both ways."""
    sizes = np.abs(values)
    top = np.argsort(-sizes, kind="stable")[:most]
    floor = min(least, share_of_largest * sizes.max())
    ends = [at for at in (values.argmax(), values.argmin()) if sizes[at] >= floor]
    found = {int(at) for at in (*top[sizes[top] >= least], *ends)}
    return sorted(found, key=lambda at: (-sizes[at], at))


def _contributions_table(record: Record) -> Grid:
    rows, equal = [], 1 / len(used_features(record))
    for at, vector in enumerate(first_vectors(record)):
        unit = vector / np.linalg.norm(vector)
        # As FactoMineR does, count a feature that adds more than an equal share.
        top, shares = _drivers(unit, _TOP_FEATURES, (1 - 1e-9) * equal**0.5, SMALL_LOADING), unit**2
        decimals = 0 if shares[top].min() >= 0.05 else 1 if shares[top].min() >= 0.005 else 3
        parts = (
            f"{_name(record, each)} ({'-' if unit[each] < 0 else '+'}) {shares[each]:.{decimals}%}"
            for each in top
        )
        share = f"{record.axes.shares[at]:.1%}"
        rows.append(plain_row(component_name(record, at), share, ", ".join(parts)))
    columns = [Column(""), Column("variance"), Column("top features", is_text=True)]
    squared = "rotated loading" if rotation_of(record) else "weight"
    key = caption("contributions", squared=squared, equal=100 * equal)
    cut = [f"Showing {chosen_phrase(record, len(rows))}."] if len(rows) < record.choice.k else []
    return Grid("What each component is made of", columns, rows, [key, *cut], topic="loadings")


def _items_table(record: Record, found: Loadings, alphas: list[float | None]) -> Grid:
    rows = []
    for at, (items, alpha) in enumerate(zip(found.items[:MOST_COMPONENTS], alphas, strict=False)):
        # A component's sign is arbitrary, so the reversed items are the fewer.
        is_reversed = (signs := found.final[items, at] < 0) ^ (2 * signs.sum() > len(items))
        names = (", ".join(_name(record, x) for x in own) for own in (items, items[is_reversed]))
        rows.append(
            plain_row(component_name(record, at), "-" if alpha is None else f"{alpha:.2f}", *names)
        )
    columns = [Column(""), Column("alpha"), *text_columns("items", "reversed")]
    advice = [] if found.rotation or len(rows) < 2 else ["--rotate varimax separates the traits."]
    return Grid(
        "Each component's items", columns, rows, [caption("items"), *advice], topic="loadings"
    )


def _correlations_table(record: Record, found: Loadings, *, with_intervals: bool) -> Grid:
    used, kmo = used_features(record), record.adequacy.kmo_by_feature
    values = found.final[:, :MOST_COMPONENTS]
    sizes, count = np.abs(values), values.shape[1]
    is_printed, most = sizes >= SMALL_LOADING, max(_TOP_FEATURES, _FEATURES_OF_MANY // count)
    drivers = [_drivers(column, most, SMALL_LOADING, 0.5) for column in values.T]
    for at, features in enumerate(drivers):
        is_printed[features, at] = True
    shown = used if len(used) <= _MOST_FEATURES else np.unique(np.concatenate(drivers))

    rows, intervals = [], record.firmness.loadings if record.firmness else None
    for at in sorted(shown.tolist(), key=lambda at: (sizes[at].argmax(), -sizes[at].max())):
        cells = np.where(is_printed[at], values[at], np.nan).tolist()
        cells += [found.communalities[at], *([kmo[at]] if kmo else [])]
        spelled = ("" if each is None or np.isnan(each) else f"{each:z.2f}" for each in cells)
        rows.append(row := plain_row(_name(record, at), *spelled))
        for place, (low, high) in enumerate(intervals[at][:count] if intervals else (), start=1):
            if text := row[place].text:
                reach = f" +/-{(high - low) / 2:.2f}" if with_intervals else ""
                row[place] = Cell(text + reach, "?" if low < 0 < high else "")
    last = [Column("communality"), *([Column("KMO")] if kmo else [])]
    shares = (f"{share:.1%}" for share in record.axes.shares[:count])
    rows.append(plain_row("(variance)", *shares, *[""] * len(last)))
    columns = [Column("feature", is_text=True), *_headings(record, count), *last]
    captions = _captions(record, found, len(shown), len(used))
    captions += ["+/-: the 95% interval."] if intervals and with_intervals else []
    captions += ["?: its sign is unsure."] if any(x.mark for row in rows for x in row) else []
    return Grid(f"Loadings under {basis_phrase(record)}", columns, rows, captions, topic="circle")


def _captions(record: Record, found: Loadings, shown: int, used: int) -> list[str]:
    meaning = caption("pattern" if found.is_oblique else "correlation")
    captions = [caption("loadings", meaning=meaning, small=SMALL_LOADING)]
    if record.adequacy.kmo_by_feature:
        captions.append("A KMO below 0.5 marks a feature that shares little with the others.")
    elif record.adequacy.undefined:
        captions.append(f"No KMO values: {record.adequacy.undefined}.")
    if unused := record.data.features - used:
        captions.append(f"Left out {counted(unused, 'feature')}: constant, or dropped by a step.")
    cuts = [f"the {shown} strongest of {used:,} features"] if shown < used else []
    if (k := record.choice.k) > MOST_COMPONENTS:
        cuts.append(f"the first {MOST_COMPONENTS} of {k:,} components")
    if cuts:
        captions.append(f"Showing {' on '.join(cuts)}; --out writes all to correlations.csv.")
    return captions


def _between_table(record: Record, correlations: Floats) -> Grid:
    shown = correlations[:MOST_COMPONENTS, :MOST_COMPONENTS]
    rows = [
        plain_row(component_name(record, at), *(f"{each:z.2f}" for each in row))
        for at, row in enumerate(shown)
    ]
    columns = [Column(""), *_headings(record, len(shown))]
    cut = [f"Showing the first {len(shown)}; --format json has all."]
    captions = cut if len(shown) < len(correlations) else []
    return Grid("Correlations between the components", columns, rows, captions, topic="circle")


def _vectors_table(record: Record) -> Grid:
    vectors, used = first_vectors(record), used_features(record)
    heaviest = used[np.argsort(-np.abs(vectors[:, used]).max(axis=0), kind="stable")]
    shown = np.sort(heaviest if len(used) <= _MOST_FEATURES else heaviest[:_FEATURES_OF_MANY])
    rows = [plain_row(_name(record, at), *(f"{v:z.4f}" for v in vectors[:, at])) for at in shown]
    columns = [Column("feature", is_text=True), *_headings(record, len(vectors))]
    some = f"the {len(shown)} heaviest of {record.data.features:,} features on "
    which = some if len(shown) < record.data.features else ""
    cut = f"Showing {which}the first {len(vectors)} components; see loadings.csv."
    captions = [cut] if which or len(vectors) < record.pca.rank else []
    kind = f"{record.axes.method} directions" if record.own_components else "Eigenvectors"
    title = f"{kind} under {scaling_phrase(record.choice.scaling)}"
    return Grid(title, columns, rows, captions, topic="circle")
