"""Name the parts of a query that ask about something other than what a picture shows."""

import re
from collections.abc import Iterator

from comparelearn.logic.notes import QueryNote
from comparelearn.utils.arguments import argument

_MONTHS = "january february march april may june july august september october november december"
_MONTH = "|".join(_MONTHS.split())
_DATE = re.compile(
    r"\b(?:(?P<relation>in|from|on|during|since|after|before|until)\s+)?"
    rf"(?:(?P<name>{_MONTH})\s+(?:\d\d?,?\s+)?)?"
    r"(?P<year>(?:19|20)\d\d)(?:[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?\b(?![.'-]\w)",
    re.IGNORECASE,
)
_RECENT = re.compile(
    r"\b(yesterday|today|(last|this)\s+(week(end)?|month|year|summer|winter|spring|autumn))\b",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"\S+\.(jpe?g|png|gif|webp|tiff?|bmp|hei[cf]|avif|dng)\b", re.IGNORECASE)
_PLACE = re.compile(
    r"\b((left|right|front|top) of|on the (left|right)|above|below|behind|beneath|under(neath)?"
    r"|between|(bigger|smaller|larger|taller|more|fewer) than)\b",
    re.IGNORECASE,
)


def notes_on(query: str, free_text: str) -> Iterator[QueryNote]:
    """`free_text` is the part of the query that is neither taught nor in quotation marks."""
    if name := _FILE_NAME.search(free_text):
        yield QueryNote(
            f"{name[0]!r} is read as a caption, since a query does not search file names. To find "
            f"images like that file, give it as {argument('like')}."
        )
    elif _DATE.search(free_text) and (date := _DATE.search(query)):
        text = (
            f"{date[0]!r} is read as a caption, and not as a date. For that, give {_filters(date)}"
        )
        rest = " ".join((query[: date.start()] + query[date.end() :]).split())
        yield QueryNote(f"{text} with the query:", rest) if rest else QueryNote(f"{text}.")
    elif recent := _RECENT.search(free_text):
        yield QueryNote(
            f"{recent[0]!r} is read as a caption, and not as a date. For that, give "
            f"{argument('since')} and {argument('until')}."
        )
    if place := _PLACE.search(free_text):
        yield QueryNote(
            f"{place[0]!r} is not checked, since a query cannot compare the places or sizes of "
            "things. The hits may show them arranged in any way."
        )


def _filters(date: re.Match[str]) -> str:
    month = _MONTHS.split().index(date["name"].lower()) + 1 if date["name"] else date["month"]
    parts = [date["year"], *(f"{int(each):02}" for each in (month, date["day"]) if each)]
    one_sided = {"since": "since", "after": "since", "before": "until", "until": "until"}
    side = one_sided.get((date["relation"] or "").lower())
    return " and ".join(
        argument(each, "-".join(parts)) for each in ([side] if side else ["since", "until"])
    )
