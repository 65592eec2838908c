"""Preprocessing. To add a step, write its class and list it here."""

from pcabench.steps import columns, rows
from pcabench.steps.base import Step

_USUAL = columns.Standardise, rows.Sum, rows.Length, rows.Snv
_OTHERS = columns.Pareto, columns.Robust, columns.Range, rows.Log, rows.Log1p, columns.Top
_BY_KIND = columns.Famd, rows.Counts
_SPECTRAL = rows.Msc, rows.Smooth, rows.FirstDerivative, rows.SecondDerivative
STEPS: dict[str, type[Step]] = {
    kind.name: kind for kind in (*_USUAL, *_OTHERS, *_BY_KIND, *_SPECTRAL)
}
ALIASES = {"standard": "column"}
SHORTHANDS = {"spectra": ("none", "snv", "msc", "snv+deriv1", "deriv2")}
