"""The text that a model or a solution prints as."""

from collections.abc import Sequence

_LISTED = 20


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def section(title: str, items: Sequence[str], others: str = "more") -> list[str]:
    """The title and the first items, indented. Without items there are no lines."""
    lines = list(items[:_LISTED])
    if len(items) > _LISTED:
        lines.append(f"and {len(items) - _LISTED:,} {others}")
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []
