"""How a result repeats what the readers inferred about its operands."""

from collections.abc import Mapping, Sequence


def how_read(readings: Mapping[str, str]) -> str:
    """Join the ``read_as`` of the labelled operands into a phrase, which is empty if none has one."""
    return "; ".join(f"{label} read as {words}" for label, words in readings.items() if words)


def by_position(renamed: Sequence[tuple[str, str]]) -> str:
    """The phrase for ports that meet though their names differ, which is empty if there are none."""
    examples = " and ".join(f"{name} meets {partner}" for name, partner in renamed)
    return examples and f"by position, {examples}"


def with_reading(summary: str, read_as: str) -> str:
    return f"{summary}; {read_as}" if read_as else summary
