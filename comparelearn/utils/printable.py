"""Make any file name or concept name safe to display."""

import unicodedata
from collections.abc import Mapping

_PROBLEMS_SHOWN = 10
# Control characters, bytes that are not UTF-8, and line and paragraph separators.
_UNSAFE = {"Cc", "Cs", "Zl", "Zp"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: object) -> str:
    """Escape control characters and others that a terminal would act on instead of showing."""
    if (plain := str(text)).isprintable():
        return plain
    return "".join(
        char.encode("unicode_escape").decode()
        if unicodedata.category(char) in _UNSAFE or unicodedata.bidirectional(char) in _REORDERING
        else char
        for char in plain
    )


def list_problems(heading: str, problems: Mapping[str, str]) -> str:
    """Format a heading, and under it the first few paths with their problems."""
    lines = [printable(f"  {path}: {problem}") for path, problem in problems.items()]
    if len(lines) > _PROBLEMS_SHOWN:
        lines[_PROBLEMS_SHOWN:] = [f"  and {len(lines) - _PROBLEMS_SHOWN:,} more"]
    return "\n".join([heading, *lines])
