"""`pcabench reproduce`: recomputes the published results as ordinary experiments."""

import tomllib
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pcabench.arrays import Bools
from pcabench.render.brief import Brief
from pcabench.render.grid import table
from pcabench.render.words import number_format, percent
from pcabench.search.inference import ALPHA, mcnemar_p
from pcabench.settings.experiment import Experiment
from pcabench.settings.files import bundled_experiment
from pcabench.study.record import Record

PUBLISHED = tomllib.loads(Path(__file__).with_name("figures.toml").read_text(encoding="utf-8"))
# The originals used a randomised solver.
IMAGES_ALLOWED = 2
MSE_ALLOWED = 0.001
Check = tuple[str, str, str, bool]
"""A figure's name, what was published, ours, and whether they agree."""
_CHECK_KEYS = "section", "figure", "published", "ours", "agrees"


def reproduce(run_study: Callable[[Experiment], Record], flags: Mapping[str, object]) -> Brief:
    """Each published figure beside ours. Its key `agrees` says whether all of them do."""

    def run(name: str, **changes: object) -> Record:
        settings = {**flags, "baselines": False, **changes}
        return run_study(bundled_experiment(name).with_settings(settings))

    iris = run("published-iris")
    quirky = run("published-digits-column"), run("published-digits-row")
    picture = run("published-digits-row", scaling="column,row", classify=False)
    sections = {
        "Iris": list(_iris_checks(iris)),
        "Digits, with the quirks": [each for record in quirky for each in _digits_checks(record)],
        "The article's picture": list(_picture_checks(picture)),
        "Digits, without the quirks": list(_plain_checks(plain := run("digits"))),
    }
    return _brief(sections, [_plain_figures(plain, name) for name in plain.scalings])


def _correct(record: Record, scaling: str) -> dict[int, Bools]:
    """At each k, which test images are classified rightly."""
    assert record.selection is not None
    cv, curve = record.selection.cv, record.selection.curve(scaling)
    return {k: cv.losses(each) == 0 for k, each in curve.items()}


def _mse(record: Record, scaling: str, k: int) -> float:
    return next(each.mse for each in record.scalings[scaling].reconstruction if each.k == k)


def _as_printed(figure: str, printed: str, ours: float, decimals: int) -> Check:
    agrees = bool(abs(ours - float(printed)) <= 0.51 * 10.0**-decimals)
    return figure, printed, f"{ours:z.{decimals}f}", agrees


def _iris_checks(record: Record) -> Iterator[Check]:
    column, iris = record.scalings["column"], PUBLISHED["iris"]
    exact = [100 * share for share in column.shares]
    # The recipe rounds each share before adding them up.
    rounded = [round(share, 1) for share in exact]
    for name, printed, ours, decimals in (
        ("eigenvalue", iris["eigenvalues"], column.eigenvalues, 8),
        ("variance %, rounded", iris["rounded_shares"], rounded, 2),
        ("cumulative %, rounded", iris["cumulative_shares"], list(accumulate(rounded)), 2),
        ("variance %, exact", iris["exact_shares"], exact, 2),
    ):
        for number, pair in enumerate(zip(printed, ours, strict=True), start=1):
            yield _as_printed(f"PC{number} {name}", *pair, decimals)
    for number, printed in enumerate(iris["eigenvectors"]):
        vector = column.components[number]
        vector = vector * np.sign(vector @ np.array(printed, dtype=float))
        for feature, value, loading in zip(record.data.feature_names, printed, vector, strict=True):
            yield _as_printed(f"PC{number + 1} {feature} (up to sign)", value, loading, 8)
    for rule, k in iris["rules"].items():
        ours_k = column.criteria[rule]
        yield f"k by the {rule} rule", str(k), str(ours_k), ours_k == k


def _accuracy_check(record: Record, scaling: str, k: int, published: float) -> Check:
    right = _correct(record, scaling)[k]
    agrees = abs(int(right.sum()) - round(published / 100 * len(right))) <= IMAGES_ALLOWED
    return f"{scaling}: accuracy at k = {k}", f"{published:.2f}%", f"{right.mean():.2%}", agrees


def _best_k_check(record: Record, scaling: str, k: int) -> Check:
    counts = {each: int(right.sum()) for each, right in _correct(record, scaling).items()}
    top = max(counts.values())
    tied = ", ".join(str(each) for each, count in counts.items() if count == top)
    return f"{scaling}: best k", str(k), tied, top - counts[k] <= IMAGES_ALLOWED


def _digits_checks(record: Record) -> Iterator[Check]:
    for name in record.scalings:
        figures = PUBLISHED["digits"][name]
        yield _accuracy_check(record, name, 2, figures["percent_at_2"])
        yield _best_k_check(record, name, figures["best_k"])
        yield _accuracy_check(record, name, figures["best_k"], figures["best_percent"])
        mse = _mse(record, name, figures["best_k"]) * figures["mse_factor"]
        agrees = abs(mse / figures["mse"] - 1) <= MSE_ALLOWED
        yield f'{name}: "MSE"', f"{figures['mse']:g}", f"{mse:.4g}", agrees


def _picture_checks(record: Record) -> Iterator[Check]:
    sample, picture = record.sample, PUBLISHED["picture"]
    assert sample is not None  # Every image experiment keeps its first row.
    pixels, width = " ".join(map(str, picture["pixels"])), len(picture["pixels"])
    # The article's deviation has the divisor n, and ours n - 1.
    rows, by_row = record.data.rows, np.array(sample.scaled["row"]) * picture["sum"]
    by_column = np.array(sample.scaled["column"]) * np.sqrt(rows / (rows - 1))
    for side, start in (("top", 0), ("bottom", len(sample.values) - width)):
        scaled = f"{side}, row-scaled x {picture['sum']}"
        for figure, values in ((f"{side} pixels", sample.values), (scaled, by_row.tolist())):
            ours = " ".join(f"{value:g}" for value in values[start : start + width])
            yield figure, pixels, ours, ours == pixels
        for at, value in enumerate(picture["column_scaled"][side]):
            yield _as_printed(f"{side}, column-scaled {at + 1}", value, by_column[start + at], 8)
    count = sample.becomes["column"]
    figure = f"values that column gives {sample.commonest_value:g}"
    yield figure, "many", str(count), count > 2 and sample.commonest_value == 0


def _plain_checks(record: Record) -> Iterator[Check]:
    for scaling, k, published in PUBLISHED["plain"]["percents"]:
        yield _accuracy_check(record, scaling, k, published)
    yield _best_k_check(record, "column", PUBLISHED["plain"]["best_column_k"])
    for pair in PUBLISHED["plain"]["pairs"]:
        a, b = (_correct(record, scaling)[k] for scaling, k in (pair["a"], pair["b"]))
        only_a, only_b = int(np.sum(a & ~b)), int(np.sum(~a & b))
        p = mcnemar_p(only_a, only_b)
        close = abs(only_a - pair["only_a"]) <= IMAGES_ALLOWED >= abs(only_b - pair["only_b"])
        agrees = close and (p < ALPHA) == (pair["p"] < ALPHA)
        figure = "{} {} vs {} {}: images, p".format(*pair["a"], *pair["b"])
        printed = f"{pair['only_a']}:{pair['only_b']}, {pair['p']:.2g}"
        yield figure, printed, f"{only_a}:{only_b}, {p:.2g}", agrees


def _plain_figures(record: Record, name: str) -> dict[str, Any]:
    assert record.selection is not None
    scores = {k: each.score for k, each in record.selection.curve(name).items()}
    k = max(scores, key=scores.__getitem__)
    found = {"scaling": name, "accuracy_at_2": scores[2], "best_k": k, "best_accuracy": scores[k]}
    return found | {"mse": _mse(record, name, k)}


def _brief(sections: dict[str, list[Check]], plain: list[dict[str, Any]]) -> Brief:
    checks, grids = [], []
    for section, own in sections.items():
        checks += [dict(zip(_CHECK_KEYS, (section, *each), strict=True)) for each in own]
        rows = ((*texts, "yes" if agrees else "NO") for *texts, agrees in own)
        grids.append(table("published", rows, section=section))
    error = number_format(each["mse"] for each in plain)
    figures = (
        (scaling, percent(at_2), best_k, percent(at_best), error(mse))
        for scaling, at_2, best_k, at_best, mse in map(dict.values, plain)
    )
    grids += [table("quirks", zip(PUBLISHED["quirks"])), table("without_quirks", figures)]
    total, failed = len(checks), sum(not each["agrees"] for each in checks)
    outcome = f"MISMATCH in {failed} of {total}" if failed else f"pcabench agrees with all {total}"
    allowed = f"{IMAGES_ALLOWED} test images on an accuracy and {MSE_ALLOWED:.1%} on an MSE"
    keys: dict[str, Any] = {"agrees": not failed, "checks": checks}
    keys |= {"quirks": PUBLISHED["quirks"], "without_quirks": plain}
    lines = [f"{outcome} published figures.", f"That allows {allowed}."]
    return Brief(lines, grids, keys, pd.DataFrame(checks))
