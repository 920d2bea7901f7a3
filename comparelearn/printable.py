"""Make any file name or concept name safe to display."""

import unicodedata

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
