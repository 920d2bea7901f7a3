"""Tell what a column holds: yes and no, an attribute's values, or nothing to teach."""

import re
from collections import Counter
from collections.abc import Collection

from comparelearn.inputs.tables.tags import looks_like_identifiers
from comparelearn.logic import NO, YES

_MINUS_ONE = ("-1", "\N{MINUS SIGN}1", "\N{EN DASH}1", "(1)", "1-")
ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "+1"], YES),
    **dict.fromkeys(["no", "n", "false", "f", "0", *_MINUS_ONE], NO),
}
_NO_ANSWER = re.compile(
    r"[-?\N{EN DASH}\N{EM DASH}]+|n/?a|nan|null|none|unknown|unsure|not sure|unclear|maybe|tbd"
)
_MOST_SLIPS = 0.2
"""The share of a yes/no column that may be other words, before those count as values."""
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?\d*([.,]\d+)?(e[-+]?\d+)?(?<=\d) ?%?")

_BOOKKEEPING = re.compile(
    r"(annotator|labell?er|reviewer|worker)(id|name|email)?"
    r"|(created|updated|modified|uploaded|completed|annotated|labell?ed|reviewed)(at|by|on)"
    r"|(annotation|task|project|image|row|datarow|external|region)?id"
    r"|(lead|annotation)time|timestamp|secondstolabel|datecaptured|projectname|datasetname"
    r"|unlabeled|kfold|unnamed:\d+|filesize|regioncount"
)
_BOOKKEEPING_IF_NOT_WORDS = {
    *("agreement", "history", "index", "fold", "confidence", "width", "height"),
    *("xmin", "ymin", "xmax", "ymax", "bbox"),
}


def heading_key(heading: str) -> str:
    """One spelling for `lead_time`, `lead time` and `leadtime`."""
    return re.sub(r"[ _-]", "", heading)


def is_list_of_examples(headings: Collection[str]) -> bool:
    """Whether `examples --csv` wrote the table. Its cells are then taken literally."""
    return {"attribute", "concept", "holds"}.issubset(headings)


def holds_remarks(heading: str) -> bool:
    """Whether a column is for free text, in which commas separate no tags."""
    return heading in ("comment", "comments", "notes", "remark", "remarks")


def is_yes_or_no(counts: Counter[str]) -> bool:
    """Whether a column holds answers, apart from words such as `?` and a few slips."""
    answers = {word: n for word, n in counts.items() if word in ANSWERS}
    slips = {w: n for w, n in counts.items() if w not in answers and not _NO_ANSWER.fullmatch(w)}
    if not answers or mixes_signs_and_zero(counts) or any(map(_NUMBER.fullmatch, slips)):
        return False
    has_both = len({ANSWERS[word] for word in answers}) == 2
    most_slips = max(1, _MOST_SLIPS * (sum(answers.values()) + sum(slips.values())))
    return not slips or (has_both and sum(slips.values()) <= most_slips)


def mixes_signs_and_zero(words: Collection[str]) -> bool:
    """Whether answers have both -1 and 0. In VOC, 0 then means unsure, and in CheXpert -1 does."""
    known = [word for word in words if word and not _NO_ANSWER.fullmatch(word)]
    return "0" in known and any(w in known for w in _MINUS_ONE) and ANSWERS.keys() >= {*known}


def values_among(counts: Counter[str]) -> set[str]:
    """A column's values. A question mark is none, unless other symbols are values too."""
    others = [word for word in counts if word.strip("?")]
    has_symbols = any(not any(map(str.isalnum, word)) for word in others)
    return set(counts if has_symbols else others)


def why_no_label(heading: str, counts: Counter[str], is_typed: bool) -> str | None:
    """Why a column is probably not meant as labels. `is_typed` is False for folders' names."""
    if is_typed and _is_bookkeeping(heading_key(heading), counts):
        return "it looks like a tool's own record"
    if is_typed and holds_remarks(heading):
        return "it holds remarks"
    if looks_like_identifiers(counts):
        return f"with {len(counts):,} values in {counts.total():,} rows it looks like an identifier"
    if is_typed and mixes_signs_and_zero(counts):
        return "it has both -1 and 0, and either could mean no. Write yes and no instead"
    numbers = [number for word in counts if (number := _NUMBER.fullmatch(word))]
    fractions = [number[0] for number in numbers if number[1] or number[0].endswith("%")]
    if is_typed and fractions and 2 * len(numbers) > len(counts):
        return f"it holds measurements such as {fractions[0]}, and not classes"
    return None


def _is_bookkeeping(key: str, words: Collection[str]) -> bool:
    if key.endswith("source") and {*words} <= {"label", "prediction"}:  # As `describe` writes.
        return True
    has_words = any(word[0].isalpha() for word in words)
    return bool(_BOOKKEEPING.fullmatch(key)) or (key in _BOOKKEEPING_IF_NOT_WORDS and not has_words)
