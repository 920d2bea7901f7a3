"""Take a search's hits elsewhere: into a folder or a table, or onto a contact sheet."""

import base64
import csv
import filecmp
import io
import itertools
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from comparelearn.errors import ComparelearnError, UnreadableImageError, list_problems
from comparelearn.printable import printable
from comparelearn.progress import Progress
from comparelearn.results import Hit
from comparelearn.saving import check_target, replacing

MAX_SHEET_IMAGES = 2000

_THUMBNAIL_SIDE = 256
_SHEET_START = "<!doctype html>\n<!-- comparelearn contact sheet -->\n"
_SHEET = """\
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ title }}</title>
<style>
  body { font: 14px system-ui, sans-serif; margin: 1rem; color-scheme: light dark }
  main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, 256px) }
  figure { margin: 0; overflow-wrap: anywhere }
  img { width: 256px; height: 256px; object-fit: scale-down; background: #8882 }
</style>
<h1>{{ title }}</h1>
<main>
{% for hit, thumbnail, problem in cards %}
<figure>
  {% if thumbnail %}<img alt="" src="data:image/jpeg;base64,{{ thumbnail }}">
  {% else %}<p>No picture: {{ problem }}</p>{% endif %}
  <figcaption><b>{{ "%.3f" | format(hit.probability) }}</b>
    <a href="{{ hit.path.as_uri() }}" title="{{ hit.path }}">{{ hit.path.name }}</a>
    {% for term, chance in hit.terms.items() %}<br>{{ term }} {{ "%.2f" | format(chance) }}
    {%- if term in hit.untaught %} (untaught){% endif %}{% endfor %}
  </figcaption>
</figure>
{% else %}
<p>No image matches.</p>
{% endfor %}
</main>
</html>
"""


def write_contact_sheet(hits: Sequence[Hit], target: Path, title: str, progress: Progress) -> None:
    """One HTML file with the thumbnails inside it, as browsers show neither HEIC nor TIFF."""
    import jinja2

    if len(hits) > MAX_SHEET_IMAGES:
        raise ComparelearnError(
            f"There are {len(hits):,} hits, and the limit of a contact sheet is "
            f"{MAX_SHEET_IMAGES:,}. Take fewer with --top."
        )
    check_target(target, "an earlier contact sheet", _is_sheet(target))
    cards = []
    with ThreadPoolExecutor(4) as pool:
        for card in pool.map(_card, hits):
            cards.append(card)
            progress("Making thumbnails", len(cards), len(hits))
    template = jinja2.Environment(autoescape=True, finalize=printable).from_string(_SHEET)
    with replacing(target) as file:
        file.write((_SHEET_START + template.render(title=title, cards=cards)).encode())


def csv_records(hits: Iterable[Hit], terms: Sequence[str]) -> Iterator[str]:
    """No cell can start a spreadsheet formula: paths are absolute, and terms stand in `P(...)`."""

    def record(*cells: object) -> str:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(cells)
        return line.getvalue()

    yield record("path", "probability", *(f"P({term})" for term in terms))
    for hit in hits:
        yield record(str(hit.path), hit.probability, *hit.terms.values())


def copy_hits(hits: Sequence[Hit], folder: Path, progress: Progress) -> list[Path]:
    """Returns where each hit's copy lies. One that fails does not keep the others back."""
    if folder.exists() and not folder.is_dir():
        raise ComparelearnError(f"Cannot copy into {folder}: it is not a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    copies, problems = [], {}
    for done, hit in enumerate(hits, 1):
        try:
            copies.append(_copy(hit.path, folder))
        except OSError as error:
            problems[str(hit.path)] = error.strerror or str(error)
        progress("Copying", done, len(hits))
    if problems:
        heading = f"Copied {len(copies):,} of {len(hits):,} hits to {folder}. These failed:"
        raise ComparelearnError(list_problems(heading, problems))
    return copies


def _copy(source: Path, folder: Path) -> Path:
    """Under the first name that is free, unless an identical file has one of the names before."""
    for number in itertools.count(1):
        target = folder / (f"{source.stem}-{number}{source.suffix}" if number > 1 else source.name)
        if not os.path.lexists(target):
            break
        if target.is_file() and filecmp.cmp(source, target, shallow=False):
            return target
    status = source.stat()
    # A private picture stays private.
    mode = stat.S_IMODE(status.st_mode) & 0o666 | 0o600
    target.touch(mode, exist_ok=False)  # Claims the name, or fails if another program just has.
    try:
        shutil.copyfile(source, target)
    except BaseException:
        target.unlink()
        raise
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    return target


def _is_sheet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SHEET_START)) == _SHEET_START.encode()


def _card(hit: Hit) -> tuple[Hit, str | None, str | None]:
    from comparelearn.search.downloads import as_jpeg

    if not hit.path.is_file():
        return hit, None, "the file is not there"
    try:
        return hit, base64.b64encode(as_jpeg(hit.path, _THUMBNAIL_SIDE)).decode(), None
    except UnreadableImageError as error:
        return hit, None, str(error)
