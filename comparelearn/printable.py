"""Show a name that may hold anything."""

import unicodedata

# Control characters, bytes that are not UTF-8, and line and paragraph separators.
_UNSAFE = {"Cc", "Cs", "Zl", "Zp"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: object) -> str:
    """Escape what a terminal would obey rather than show."""
    if (plain := str(text)).isprintable():
        return plain
    return "".join(
        char.encode("unicode_escape").decode()
        if unicodedata.category(char) in _UNSAFE or unicodedata.bidirectional(char) in _REORDERING
        else char
        for char in plain
    )
