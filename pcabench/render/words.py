"""How numbers and settings are spelled, in every format."""

from pcabench.record import Record

SCALING_MEANINGS = {
    "none": "values as they are",
    "column": "each column standardised",
    "row": "each row over its sum",
    "l2": "each row to unit length",
    "snv": "each row standardised",
}


def percent(share: float | None, decimals: int = 2) -> str:
    return "-" if share is None else f"{share:.{decimals}%}"


def variance_share(share: float) -> str:
    """Never rounds up to 100% while something is left out."""
    return ">99.9%" if 0.9995 <= share < 1 else percent(share, 1)


def magnitude(value: float | None) -> str:
    """At most eight characters, for values of any size."""
    if value is None:
        return "-"
    if value == 0:
        return "0"
    if 0.01 <= abs(value) < 1e6:
        return f"{value:.4f}" if abs(value) < 99.9 else f"{value:.1f}"
    return f"{value:.2e}"


def p_value(p: float) -> str:
    return "<1e-300" if p < 1e-300 else f"{p:.1e}" if p < 0.001 else f"{p:.3f}"


def scaling_phrase(name: str) -> str:
    return {"none": "no", "snv": "SNV", "l2": "L2"}.get(name, name) + " scaling"


def metric_name(record: Record) -> str:
    return "balanced accuracy" if record.settings.metric == "balanced" else "accuracy"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
