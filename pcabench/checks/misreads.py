"""Signs that a table is not what it seems: rows that are no samples, or no measurements."""

import re
from collections.abc import Iterable
from itertools import combinations, permutations, takewhile

import numpy as np

from pcabench.arrays import Floats, extremes, varies
from pcabench.checks.signs import Sign, for_shell
from pcabench.messages import InputError, Note, counted, listed, quoted
from pcabench.schema.dataset import Dataset
from pcabench.schema.lookup import axis_of, spelling
from pcabench.schema.reshaping import count_distinct
from pcabench.schema.roles import Roles, counts_rows
from pcabench.settings.data import Columns
from pcabench.steps.recipe import Recipe
from pcabench.steps.rows import Counts, Log
from pcabench.tables.cells import UNIT, any_number
from pcabench.tables.table import Table

_BOOKKEEPING = re.compile(
    r"(.*[ _.])?(year|yr)|month|batch|fold|rep(licate)?|plate|run|(zip|post)[ _.]?(code)?",
    re.IGNORECASE,
)
_ANNOTATION = re.compile(r"(?i)((gene[ _.]?)?(start|end|length|id)|mass|m/?z|rt|retention.time)$")
_EDGE_COLUMNS, _ROWS_TO_JUDGE = 50, 500
_AXIS = re.compile(r"(?i).*(wave ?(length|number)|raman shift|cm-1|1/cm).*|\W*(nm|ppm|m/z)\W*")
_WIDEST_LONG_TABLE = 8
_PLINK = re.compile(r"#?[FIS]ID|PAT|MAT|SEX|PHENO(TYPE|\d+)")
_WEIGHT = re.compile(r"(?i).*(weight|wg?h?t)s?[ _.]?\d*")
_DESIGN = re.compile(
    r"(?i)((sampling|survey|design|person|household|hh|pop(ulation)?|post.?strat\w*|final|fnl|"
    r"samp|pers?)[ _.]?(weight|wg?h?t)s?|[pfd]weight|wt(int|mec|ss)\w*|"
    r"(\w*[ _.]|sdmv)?(psu|strat?a?|stratum))[ _.]?(id|\d*)"
)


def doubtful_columns(table: Table, roles: Roles, options: Columns) -> list[Note]:
    """A warning for each kind of feature that may not belong, with the flag that mends it."""
    notes: list[Note] = []

    def warn(code: str, names: list[str], sign: str) -> None:
        flag = for_shell([*options.ignore, *names])
        message = f"Column {listed(map(quoted, names))} {sign}. If so, give --ignore={flag}"
        notes.extend([Note(code, message, "warning")] if names else [])

    if table.sideways and (roles.id is not None or table.row_names is not None):
        ids = np.asarray(table.row_names if roles.id is None else table.text(roles.id))
        far = _unlike_samples(table.values[:, roles.features[:2000]])
        odd = [x for at, x in enumerate(ids) if at in far or _ANNOTATION.match(x)]
        warn("not-sample", odd, "is unlike the others, and may be no sample")
    declared = [] if roles.encode else [at for at in roles.features if at in table.categorical]
    if coded := [table.label(at) for at in declared if not table.parsed(at).is_text]:
        message = f"Used the declared categories of {listed(coded, most=4)} as numbers. If their "
        message += "order means nothing, give --categories encode."
        notes.append(Note("not-measurement", message, "warning"))
    if options.features or options.image:
        return notes
    numeric = [at for at in roles.features if at not in roles.categories]
    is_judged = not (table.sideways or len(numeric) > 1000 or _has_axis(table, numeric))
    judged = numeric if is_judged else []
    sample = table.values[:: table.rows // _ROWS_TO_JUDGE + 1, judged]
    unlike = [judged[at] for at in _off_scale(sample, least=6)]
    sign = "is off the scale that the others share, and may not belong"
    warn("not-measurement", [spelling(table, at) for at in unlike], sign)
    edges = dict.fromkeys(numeric[:_EDGE_COLUMNS] + numeric[-_EDGE_COLUMNS:])
    suspects = [at for at in edges if at not in unlike and _is_bookkeeping(table, at)]
    warn("not-measurement", [spelling(table, at) for at in suspects], "may not be a measurement")
    return notes


def _unlike_samples(samples: Floats) -> list[int]:
    """Those at either end that are off the others' scale, or rank the features otherwise."""
    found, logs = set(_off_scale(samples.T, least=3)), np.log(np.abs(np.nan_to_num(samples)) + 1e-9)
    if samples.shape[0] >= 5 and samples.shape[1] >= 10:
        ranks, levels = logs.argsort().argsort(), np.quantile(logs, 0.9, axis=1)
        agreement = np.array([np.corrcoef(each, np.median(ranks, axis=0))[0, 1] for each in ranks])
        is_odd = (agreement < 0.35) & (np.median(agreement) > 0.7)
        distances = np.abs(levels - np.median(levels))
        is_odd |= distances > max(np.log(30), 8 * np.median(distances))
        found.update(np.flatnonzero(np.cumprod(is_odd) | np.cumprod(is_odd[::-1])[::-1]).tolist())
    return sorted(found)


def survey_design(table: Table, roles: Roles, options: Columns) -> Sign | None:
    """Columns that say how the rows were drawn: a survey's design, or a pedigree."""
    pedigree = len([*takewhile(_PLINK.fullmatch, table.headings)])
    is_plink = pedigree > 3
    edges = dict.fromkeys(roles.features[:_EDGE_COLUMNS] + roles.features[-_EDGE_COLUMNS:])
    named = [at for at in edges if _DESIGN.fullmatch(table.headings[at])]
    found = [at for at in edges if at in named or _is_weight(table, at, in_survey=bool(named))]
    found = [at for at in edges if at < pedigree] if is_plink else found
    if options.features or table.matrix_columns or not 0 < len(found) < len(roles.features):
        return None
    kind = "PLINK's pedigree" if is_plink else "a survey's design"
    seen = f"Found {kind} in column {listed(map(table.label, found))}"
    done = "that is left out" + ("" if is_plink else ", and the analysis is unweighted")
    mend = {"ignore": (*options.ignore, *(spelling(table, at) for at in found))}
    return Sign("not-measurement", seen, mend, done, "Leave it out with --ignore.")


def _is_weight(table: Table, column: int, *, in_survey: bool) -> bool:
    """The weight of a body does not average exactly 1, nor vary as widely as a sampling weight."""
    if not _WEIGHT.fullmatch(table.headings[column]):
        return False
    values = table.values[:, column]
    if not values.min() > 0:
        return False
    mean = values.mean()
    return bool(abs(mean - 1) < 0.005 or (in_survey and values.std() > 0.6 * mean))


def refuse_second_logarithm(table: Table, recipes: Iterable[Recipe], as_is: bool) -> None:
    logs = (step for each in recipes for step in each.steps if isinstance(step, Log | Counts))
    if table.is_logged and not as_is and (step := next(logs, None)):
        fix = table.layers and f"give a layer of counts with --sheet {quoted(table.layers[0])}"
        raise InputError(
            f"{table.source} says that X is logged already, so {step.name} would log it twice. "
            f"Give --scaling none, or {fix or '--as-is'}."
        )


def _has_axis(table: Table, numeric: list[int]) -> bool:
    middle = [table.names[at] for at in numeric[max(len(numeric) // 2 - 4, 0) :][:8]]
    return axis_of(middle) is not None


def beside_spectrum(table: Table, roles: Roles, options: Columns) -> Sign | None:
    """Numbers beside a spectrum, which are mostly reference values and would give a target away."""
    numeric = [at for at in roles.features if at not in roles.categories]
    if options.features or options.image or table.matrix_columns or not _has_axis(table, numeric):
        return None
    axis = [at for at in numeric if re.match(r"X?-?\d", table.names[at])]
    if not (others := sorted({*numeric} - {*axis})):
        return None
    ends = "-".join(spelling(table, at) for at in (axis[0], axis[-1]))
    # As no features, and not ignored, they are still tested against the components.
    mend: dict[str, tuple[str, ...]] = {"features": (ends,)}
    if axis[-1] - axis[0] >= len(axis):
        mend = {"ignore": (*options.ignore, *(spelling(table, at) for at in others))}
    seen = f"Column {listed(map(table.label, others))} stands beside the spectrum"
    fix = "If it is no part of it, leave it out with --ignore."
    doubt = "a column beside the spectrum may give the target away"
    has_target = roles.target is not None and options.classify
    return Sign("beside-axis", seen, mend, "it is no feature", fix, doubt if has_target else "")


def _off_scale(values: Floats, *, least: int) -> list[int]:
    """The few columns that lie far from a range which `least` others, or more, have in common."""
    ordered = np.sort(values[:: len(values) // _ROWS_TO_JUDGE + 1], axis=0)
    ranks = np.outer([0.1, 0.5, 0.9], np.isfinite(ordered).sum(axis=0)).astype(int)
    lows, middles, highs = np.take_along_axis(ordered, ranks, axis=0)
    # Columns of 0 and 1 are alike in any table.
    varied = (highs > lows) & ((lows != 0) | (highs != 1))
    if varied.sum() <= least or len(values) < 10:
        return []
    low, high = np.median(lows[varied]), np.median(highs[varied])
    overlap = np.minimum(highs, high) - np.maximum(lows, low)
    shared = varied & (overlap >= 0.4 * (np.maximum(highs, high) - np.minimum(lows, low)))
    far = varied & (np.abs(middles - (low + high) / 2) > 3 * (high - low))
    needed = max(least, 2 * far.sum(), 0.8 * np.sum(varied & ~far))
    return list(map(int, np.flatnonzero(far))) if shared.sum() >= needed else []


def _is_bookkeeping(table: Table, column: int) -> bool:
    values = table.values[:2000, column]
    values = values[~np.isnan(values)]
    if not len(values) or np.any(values % 1) or np.ptp(values) == 0:
        return False
    named = _BOOKKEEPING.fullmatch(table.headings[column])
    return bool(named or (len(values) >= 20 and np.ptp(values) >= 4 and counts_rows(values)))


def constant_columns(dataset: Dataset) -> list[Note]:
    """A note on the features that never vary, or an error if none does."""
    varying = varies(extremes(dataset.training))
    if not varying.any():
        raise InputError(
            f"Every feature of {dataset.sources[0]} is constant, so PCA has no variance to "
            "find. Check the file, and --features or --ignore."
        )
    names = [quoted(dataset.feature_names[at]) for at in np.flatnonzero(~varying)]
    message = f"{counted(len(names), 'constant column')}, kept but of no use: {listed(names)}."
    return [Note("constant-columns", message, routine=True)] if names else []


def wrong_layout(table: Table, target: int | None) -> tuple[str, bool]:
    """Why the table may be sideways or long, with the flag, and whether that is sure; or "".

    A target rules out most signs.
    """
    sign, is_sure = _sign_of_sideways(table, target is not None), True
    if not sign and target is None and _has_rows_like_features(table):
        sign = f"it has {table.rows:,} named rows under {table.own_width - 1} like columns"
        is_sure = _is_long_enough(table)
    if sign:
        advice = "If the samples are in columns, give --transpose."
        return f"{table.source} looks sideways: {sign}. {advice}", is_sure
    return _pivot_advice(table, target)


def _is_long_enough(table: Table) -> bool:
    """A shorter one may as well be a few places of unlike sizes, measured over some years."""
    return table.rows >= max(100, 20 * table.own_width)


def _sign_of_sideways(table: Table, has_target: bool) -> str | None:
    if table.sideways or table.sparse or table.own_width < 4:
        return None
    rows = [table.headings, *table.subheadings]
    if worded := [table.parsed(at).bad_rows for at in range(1, min(table.width, 50))]:
        top = [row for row in range(min(table.rows, 5)) if all(row in bad for bad in worded)]
        top = top if len(top) < 5 else []  # Words all the way down are no headings.
        rows += [["", *(table.written[at + 1][row] for at in range(len(worded)))] for row in top]
    if not has_target and any(map(_holds_classes, rows)):
        return "a row holds what look like classes"
    first = table.values[:, 0]
    if table.rows >= 20 and _AXIS.fullmatch(table.headings[0]) and np.isfinite(first).all():
        steps = np.sign(np.diff(first))
        if abs(steps.sum()) == len(steps):
            return f"column {table.label(0)} looks like the axis of a spectrum"
    first, below = table.values[0, 1 : table.own_width], table.values[1:50, 1 : table.own_width]
    are_codes = not np.any(first % 1 != 0) and 2 <= len({*first}) <= len(first) / 3
    if not has_target and table.parsed(0).is_text and are_codes and np.mean(below % 1 > 0) > 0.8:
        return "its first row holds what look like the codes of classes"
    return None


def _holds_classes(row: list[str]) -> bool:
    words = [str(cell).strip() for cell in row[1:]]
    if not 2 <= len(set(words)) <= len(words) / 2:
        return False
    return all(word and any_number(word) is None and not UNIT.fullmatch(word) for word in words)


def _has_rows_like_features(table: Table) -> bool:
    named = table.parsed(0).is_text or table.row_names is not None
    is_upright = table.sideways or table.sparse or table.rows < 10
    if is_upright or not (named and table.has_header):
        return False
    names = table.written[0] if table.row_names is None else table.row_names
    values = np.nan_to_num(table.values[:1000, int(table.row_names is None) : table.own_width])
    values = values[:, np.ptp(values, axis=0) > 0][:, -50:]
    if values.shape[1] < 3 or len(set(names[:1000])) < 0.9 * len(values):
        return False
    small, large = np.quantile(np.abs(values).mean(axis=0), [0.25, 0.7])
    # A gene keeps its level from sample to sample, and the levels differ more than ratings do.
    agreement = np.median(np.corrcoef(np.arcsinh(values).T)[np.triu_indices(values.shape[1], 1)])
    is_skewed = values.min() >= 0 and np.quantile(values, 0.99) > 4 * np.median(values) + 5
    if not _is_long_enough(table):
        return bool(large < 3 * small and agreement > 0.9 and is_skewed)
    return bool(large < 3 * small and agreement > (0.3 if is_skewed else 0.9))


def _pivot_advice(table: Table, target: int | None) -> tuple[str, bool]:
    """Advice to pivot, if a grid of samples and names has measurements. It is sure of one."""
    if table.width > _WIDEST_LONG_TABLE:
        return "", False
    numbers = [at for at in range(table.width) if not table.parsed(at).is_text]
    measured = [at for at in numbers if np.any(table.values[:200, at] % 1 > 0)] or numbers[-1:]
    whole = {*numbers} - {*measured}
    # With a second measurement, such as a deviation, it may be an ordinary panel.
    if not 0 < len(measured) <= 1 + (target is None):
        return "", False
    pairs = combinations if target is None else permutations
    for sample, name in pairs(sorted({*range(table.width)} - {*measured}), 2):
        others = whole - {0, sample, name}
        if len(measured) + len(others) <= 1 + (target is None):
            sizes = count_distinct(table, sample), count_distinct(table, name)
            is_grid = min(sizes) > 2 and sizes[0] * sizes[1] <= 1.25 * table.rows
            # In a designed experiment, the target changes from row to row of the grid.
            if is_grid and target is not None:
                is_grid = count_distinct(table, sample, target) == sizes[0] and target != sample
            if is_grid and count_distinct(table, sample, name) == table.rows:
                # The names are the fewer, as a rule.
                names = sample if target is None and sizes[0] < sizes[1] else name
                flag = quoted(f"{table.names[names]},{table.names[measured[0]]}")
                problem = f"{table.source} has a row for each {table.label(names)} of a sample"
                is_sure = len(measured) == 1 and not others
                return f"{problem}. To make columns of those, give --pivot {flag}.", is_sure
    return "", False


def refuse_square_matrix(table: Table, roles: Roles) -> None:
    """Refuse correlations or covariances, of which one half may be blank. Distances pass."""
    if not 2 < len(roles.features) == table.rows:
        return
    written = table.values[:, roles.features]
    whole, diagonal = np.fmax(written, written.T), np.diag(written)
    is_symmetric = np.allclose(whole, np.fmin(written, written.T), rtol=1e-3)
    is_bounded = (whole**2 <= 1.001 * np.outer(diagonal, diagonal)).all() and diagonal.min() > 0
    if is_symmetric and is_bounded and np.triu(whole, 1).any():
        kind = "correlation" if np.allclose(diagonal, 1) else "covariance"
        top = listed(f"{each:.5g}" for each in np.linalg.eigvalsh(whole)[:-4:-1])
        raise InputError(
            f"{table.source} is a {kind} matrix, whose largest eigenvalues are {top}. Give the "
            "samples that it came from; if its rows are samples, name its columns in --features."
        )
