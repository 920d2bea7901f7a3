"""Tell whether a column's cells list several tags, and split them."""

import ast
import itertools
import json
import re
import statistics
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from comparelearn.inputs.tables import label_studio
from comparelearn.inputs.tables.cells import Cell, FolderName, JoinedNames, as_cell, as_words

_TAG_HEADINGS = {"tags", "keywords"}
_PLURAL_HEADINGS = _TAG_HEADINGS | {"labels", "classes", "categories", "choices", "objects"}
_PUNCTUATION = re.compile("[,;|\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC COMMA}]")
_SEPARATOR = re.compile(f"{_PUNCTUATION.pattern}|\n")
_JOINER = re.compile(r"[/+&]| and ")
_NUMBERS = re.compile(r"[-+\d.\s]*((?<=\d)e[-+\d.\s]*)?|nan")
_NUMBERS_COMMA = re.compile(r"(?<=\d),(?=\d)")
_ADJACENT_STRINGS = re.compile(r"(?<=['\"])\s+(?=['\"])")  # As numpy prints an array.
_LONGEST_LITERAL = 10_000
_CELLS_JUDGED = 5000


def split_tags(cells: Iterable[Cell], at_spaces: bool = True) -> dict[Cell, list[str]]:
    """Each distinct cell's tags. Spaces separate them only if nothing else in the column does."""
    distinct = [*dict.fromkeys(cells)]
    distinct = [*itertools.compress(distinct, as_words(distinct))]
    lists = {cell: _as_list(str(cell)) for cell in distinct}
    plain = [str(cell) for cell in distinct if lists[cell] is None]
    if len(plain) < len(distinct):  # Label Studio writes one choice bare, and several as a list.
        parts = {c: [str(c).strip("[]")] if own is None else own for c, own in lists.items()}
    elif any(map(_SEPARATOR.search, plain)) or not at_spaces:
        parts = {cell: _SEPARATOR.split(str(cell)) for cell in distinct}
    else:
        split = _JOINER.split if _joining_others(plain) else str.split
        parts = {cell: split(str(cell)) for cell in distinct}
    written = [*{part for own in parts.values() for part in own}]
    word = dict(zip(written, as_words(written), strict=True)).__getitem__
    return {cell: [*dict.fromkeys(filter(None, map(word, own)))] for cell, own in parts.items()}


def lists_tags(heading: str, cells: Sequence[Cell]) -> bool:
    """Whether a column surely lists tags, and does not hold values such as `light blue`."""
    texts = _texts(cells)
    is_plural = heading in _PLURAL_HEADINGS
    if lists := [own for text in texts if (own := _as_list(text)) is not None]:
        # Lists of numbers are more often boxes or vectors.
        return is_plural or not all(_NUMBERS.fullmatch(item) for own in lists for item in own)
    is_punctuated = any(
        _PUNCTUATION.search(text if is_plural else _NUMBERS_COMMA.sub("", text)) for text in texts
    )
    if not (is_punctuated or is_plural):
        return False
    alone, several = _alone_and_several(split_tags(texts).values())
    if not several:
        return False
    if not is_punctuated:
        all_stand_alone = all(map(alone.issuperset, several))
        return all_stand_alone or (heading in _TAG_HEADINGS and _recombine(several))
    # One shared part proves nothing: ImageNet has both `maillot` and `maillot, tank suit`.
    most_share = 2 * sum(not alone.isdisjoint(tags) for tags in several) >= len(several)
    one_is_made_of_others = any(map(alone.issuperset, several))
    return heading in _TAG_HEADINGS or most_share or one_is_made_of_others or _recombine(several)


def doubtful_cell(heading: str, cells: Sequence[Cell]) -> str | None:
    """A cell that could be one value or several tags, such as `blue green` beside both words."""
    if joined_names := next((each for each in cells if isinstance(each, JoinedNames)), None):
        return str(joined_names)
    texts = _texts(cells)
    if marked := [text for text in texts if {";", "|"} & {*text} or len(_as_list(text) or ()) > 1]:
        return marked[0]
    if joined := _joining_others(texts):
        return joined
    words = {text: as_words(text.split()) for text in texts}
    alone, several = _alone_and_several(words.values())
    is_likely = heading in _TAG_HEADINGS or _recombine(several)
    doubtful = (t for t, own in words.items() if len(own) > 1 and (is_likely or alone >= {*own}))
    return next(doubtful, None)


def looks_like_identifiers(counts: Counter[str]) -> bool:
    """Whether words are too rare to be classes, as those of captions or serial numbers are."""
    typical = statistics.median(counts.values()) if counts else 0
    return (len(counts) > 5 and typical < 2) or (len(counts) > 50 and typical < 5)


def _texts(cells: Sequence[Cell]) -> list[str]:
    """The first distinct cells that someone typed."""
    distinct = itertools.islice(dict.fromkeys(cells), _CELLS_JUDGED)
    return [cell for cell in distinct if isinstance(cell, str) and not isinstance(cell, FolderName)]


def _joining_others(texts: list[str]) -> str | None:
    """A text that joins others with / or +, as `cat/dog` does. `tv/monitor` alone is one word."""
    words = {*as_words(texts)} - {""}
    split = ((text, _JOINER.split(text)) for text in texts if _JOINER.search(text))
    return next((text for text, parts in split if {*as_words(parts)} <= words), None)


def _alone_and_several(lists: Collection[list[str]]) -> tuple[set[str], list[list[str]]]:
    """The tags that fill a cell alone, and the lists of several."""
    return {own[0] for own in lists if len(own) == 1}, [own for own in lists if len(own) > 1]


def _recombine(lists: list[list[str]]) -> bool:
    """Whether words recur in changing places, unlike those of `red apple` and `green apple`."""
    uses = Counter(word for words in lists for word in words)
    first, later = {words[0] for words in lists}, {word for words in lists for word in words[1:]}
    return bool(first & later) and 3 * sum(n > 1 for n in uses.values()) > 2 * len(uses)


def _as_list(text: str) -> list[str] | None:
    """The items of a list as JSON, Python or Label Studio writes it, or None for other text."""
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return None
    try:
        value = _literal(text)
        return _items(value) if isinstance(value, list | tuple | set | dict) else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        is_bare_list = text[0] != "(" and _SEPARATOR.search(text) and ":" not in text
        return _SEPARATOR.split(text[1:-1]) if is_bare_list else None


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        if len(text) > _LONGEST_LITERAL:
            raise
    with warnings.catch_warnings(action="ignore"):  # Of a backslash, say.
        return ast.literal_eval(_ADJACENT_STRINGS.sub(",", text))


def _items(value: Any) -> list[str]:
    if isinstance(value, dict):
        # `datasets` describes an image's objects as {"bbox": [...], "categories": [...]}.
        value = label_studio.names_in(value) or value.get("categories", value.get("category", []))
    if isinstance(value, list | tuple | set):
        return [item for each in value for item in _items(each)]
    return [str(as_cell(value))]
