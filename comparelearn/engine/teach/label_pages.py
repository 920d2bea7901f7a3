"""Write the HTML pages that show labels beside their pictures: an audit, and an evaluation."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from comparelearn.engine.results.predictions import Evaluation, Suspect
from comparelearn.engine.search.contact_sheet import MAX_SHEET_IMAGES
from comparelearn.errors import ComparelearnError, UnreadableImageError
from comparelearn.inputs.images.thumbnails import jpeg_thumbnail
from comparelearn.utils.arguments import argument
from comparelearn.utils.html_pages import PageFile, data_url, render_template
from comparelearn.utils.parallel import cores, map_ahead
from comparelearn.utils.progress import Progress

_THUMBNAIL_SIDE = 256
_MOST_IN_A_MATRIX = 30
"""An attribute with more values gets a list of its commonest confusions instead."""


class _Card(NamedTuple):
    suspect: Suspect
    thumbnail: str | None
    problem: str | None = None


class AuditSheet:
    """Refuses a target that it may not replace at once, before the work is done."""

    def __init__(self, target: Path) -> None:
        self._page = PageFile(target, "audit sheet")
        self._page.check_target("an earlier audit sheet")

    def write(self, suspects: Sequence[Suspect], progress: Progress) -> None:
        if len(suspects) > MAX_SHEET_IMAGES:
            raise ComparelearnError(
                f"There are {len(suspects):,} suspects, and the limit of a sheet is "
                f"{MAX_SHEET_IMAGES:,}. Take fewer with {argument('top')}."
            )
        self._page.write(
            render_template("engine/teach/audit.html", cards=_cards(suspects, progress))
        )


class EvaluationReport:
    """Refuses a target that it may not replace at once, before the work is done."""

    def __init__(self, target: Path) -> None:
        self._page = PageFile(target, "evaluation report")
        self._page.check_target("an earlier evaluation report")

    def write(
        self, found: Evaluation, source: str, target: float | None, progress: Progress
    ) -> None:
        matrices = {
            attribute: [*dict.fromkeys([*rows, *(name for row in rows.values() for name in row)])]
            for attribute, rows in found.confusions.items()
        }
        html = render_template(
            "engine/teach/evaluation.html",
            found=found,
            source=source,
            target=target,
            matrices={a: names for a, names in matrices.items() if len(names) <= _MOST_IN_A_MATRIX},
            commonest=found.commonest_confusions()[:_MOST_IN_A_MATRIX],
            cards=_cards(found.mistakes, progress),
        )
        self._page.write(html)


def _cards(suspects: Sequence[Suspect], progress: Progress) -> list[_Card]:
    cards = []
    for card in map_ahead(_card, suspects, cores()):
        cards.append(card)
        progress("Making thumbnails", len(cards), len(suspects))
    return cards


def _card(suspect: Suspect) -> _Card:
    if not suspect.path.is_file():
        return _Card(suspect, None, "the file is not there")
    try:
        return _Card(suspect, data_url("image/jpeg", jpeg_thumbnail(suspect.path, _THUMBNAIL_SIDE)))
    except UnreadableImageError as error:
        return _Card(suspect, None, str(error))
