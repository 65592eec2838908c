"""Finds each figure that the verdict and the methods quote in the tables of the report."""

import html
import re
from unittest.mock import patch

from support import ROOT

from pcabench.explain.associations import SHUFFLES
from pcabench.render import wordings
from pcabench.render.html import report_html
from pcabench.render.methods import methods_paragraph
from pcabench.render.verdict import verdict_lines
from pcabench.search.correction import DRAWS

NUMBER = re.compile(r"(?<![\w.])(\d+(?:,\d{3})*(?:\.(\d+))?)(?:e([-+]\d+))?(%?)(?!\w|\.\d)")
WORDINGS = str([wordings("methods") | {"references": None}, wordings("verdict")])
WORDINGS += (ROOT / "pcabench/render/methods.txt.jinja").read_text()


def page_of(record):
    """The report, without the megabytes of its scripts."""
    with patch("pcabench.render.html._scripts", tuple):
        return report_html(record, [], "")


def numbers(text):
    """Each as its spelling, its value, half of its last digit, and whether it is a percentage."""
    for found in NUMBER.finditer(text):
        digits, decimals, power, percent = found.groups("")
        scale = 10.0 ** int(power or 0)
        value = float(digits.replace(",", "")) * scale
        yield found[0], value, scale * 10.0 ** -len(decimals) / 2, bool(percent)


def settings_of(record):
    """The numbers that were fixed before the run: in the wordings, or in the experiment."""
    given = record.settings
    shares = (f"{100 * (each or 0):g}%" for each in (given.tolerance, given.threshold))
    draws = DRAWS, SHUFFLES, record.pca.parallel_shuffles
    text = " ".join([WORDINGS, str(record.experiment).replace(",", " "), str(draws), *shares])
    return {(value, is_percent) for _, value, _, is_percent in numbers(text)}


def figures_in_no_table(record, page=None):
    """Those that no table has, to the digits that are quoted or more."""
    # The matrices of features by components would match any short decimal by chance.
    page = re.sub(r'(?s)id="(circle|coefficients)".*?</details>', "", page or page_of(record))
    tables = " ".join(re.findall(r'(?s)<div class="table">.*?</p>', page))
    shown = set(numbers(html.unescape(re.sub("<.*?>", " ", tables))))
    verdict = verdict_lines(record) + verdict_lines(record, details=True)
    text, fixed = " ".join([*verdict, methods_paragraph(record)]), settings_of(record)
    return [
        spelled
        for spelled, value, half, is_percent in numbers(text)
        if (value, is_percent) not in fixed
        and not any(
            percent == is_percent and finer <= half and abs(other - value) <= half * (1 + 1e-9)
            for _, other, finer, percent in shown
        )
    ]
