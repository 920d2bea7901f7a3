"""Write a search's hits as one HTML page of thumbnails."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from comparelearn.engine.results.searching import Hit
from comparelearn.errors import ComparelearnError, UnreadableImageError
from comparelearn.inputs.images.thumbnails import jpeg_thumbnail
from comparelearn.utils.arguments import argument
from comparelearn.utils.html_pages import PageFile, data_url, render_template
from comparelearn.utils.progress import Progress

MAX_SHEET_IMAGES = 2000

_THUMBNAIL_SIDE = 256


def write_contact_sheet(hits: Sequence[Hit], target: Path, title: str, progress: Progress) -> None:
    """Write the page. It embeds JPEG thumbnails, because browsers show neither HEIC nor TIFF."""
    if len(hits) > MAX_SHEET_IMAGES:
        raise ComparelearnError(
            f"There are {len(hits):,} hits, and the limit of a contact sheet is "
            f"{MAX_SHEET_IMAGES:,}. Take fewer with {argument('top')}."
        )
    page = PageFile(target, "contact sheet")
    page.check_target("an earlier contact sheet")
    cards = []
    with ThreadPoolExecutor(4) as pool:
        for card in pool.map(_card, hits):
            cards.append(card)
            progress("Making thumbnails", len(cards), len(hits))
    page.write(render_template("engine/search/contact_sheet.html", title=title, cards=cards))


def _card(hit: Hit) -> tuple[Hit, str | None, str | None]:
    """The hit, and either its thumbnail's URL or the reason why it has none."""
    if not hit.path.is_file():
        return hit, None, "the file is not there"
    try:
        return hit, data_url("image/jpeg", jpeg_thumbnail(hit.path, _THUMBNAIL_SIDE)), None
    except UnreadableImageError as error:
        return hit, None, str(error)
