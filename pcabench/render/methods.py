"""The methods paragraph for a paper, and its references."""

from pcabench.render.markdown import escape
from pcabench.study.record import Record


def methods_paragraph(record: Record) -> str:
    return f"The data were analysed with pcabench {record.versions['pcabench']}."


def references(record: Record) -> list[str]:
    """In full, for each citation in the paragraph."""
    return []


def methods_markdown(record: Record) -> str:
    blocks = ["# Methods", escape(methods_paragraph(record)), "## References"]
    return "\n\n".join([*blocks, *map(escape, references(record))]) + "\n"
