"""Read again the dates and the pictures that an earlier release may have misread."""

import contextlib
import functools
from pathlib import Path

from comparelearn.engine.context import Context
from comparelearn.engine.index.append_rows import RowAppender
from comparelearn.engine.index.committer import stacked_features
from comparelearn.engine.index.embed_again import StoredImage, stored_images
from comparelearn.engine.index.file_features import ImageFile, encode_files, identify, shows_picture
from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images.decode import date_taken, is_plain
from comparelearn.inputs.images.folders import stamp_if_reachable
from comparelearn.store import ExampleChange, Snapshot
from comparelearn.utils.parallel import batched

_IMAGES_A_COMMIT = 512


def read_outdated(context: Context) -> int:
    """Returns how many pictures look different now, and were embedded again."""
    store, embedded, done = context.store, 0, 0
    outdated = store.read(lambda now: now.images.outdated())
    for rows in batched(outdated, _IMAGES_A_COMMIT):
        images = store.read(functools.partial(stored_images, rows=rows))
        stamps = store.read(functools.partial(_stamps, images=images))
        dates, changed = dict[int, str | None](), dict[int, ImageFile]()
        for row, image in zip(rows, images, strict=True):
            if path := _unchanged_file(image, stamps):  # Otherwise it waits for a later scan.
                dates[row] = date_taken(path)
                if outdated[row] and _looks_different(path, image):
                    changed[row] = identify(path)
        if changed:
            list(encode_files(context.backbone(), changed.values(), context.views()))
            changed = {row: file for row, file in changed.items() if file.features}
        store.update(functools.partial(_store, context, dates, changed))
        embedded, done = embedded + len(changed), done + len(rows)
        context.progress("Reading again", done, len(outdated))
    return embedded


def _stamps(snapshot: Snapshot, images: list[StoredImage]) -> dict[str, tuple[object, object]]:
    """Path -> the stamp and the digest that it is listed with."""
    listings = snapshot.images.listings_at([path for each in images for path in each.paths])
    digests = snapshot.images.digests_of([e.row for e in listings.values() if e.row is not None])
    return {p: (e.stamp, digests[e.row]) for p, e in listings.items() if e.row is not None}


def _unchanged_file(image: StoredImage, stamps: dict[str, tuple[object, object]]) -> str | None:
    for path in image.paths:
        is_as_listed = (stamp := stamp_if_reachable(path), image.digest) == stamps.get(path)
        if stamp and (is_as_listed or identify(path).digest == image.digest):
            return path
    return None


def _looks_different(path: str, image: StoredImage) -> bool:
    with contextlib.suppress(UnreadableImageError):
        return not (is_plain(Path(path)) or shows_picture(ImageFile(path), image.picture))
    return False


def _store(
    context: Context,
    dates: dict[int, str | None],
    changed: dict[int, ImageFile],
    snapshot: Snapshot,
) -> None:
    """Rows never change, so a picture that looks different now moves to a new one."""
    images, files = snapshot.images, changed.values()
    images.set_dates({row: date for row, date in dates.items() if date})
    images.set_current(dates)
    if not changed:
        return
    from comparelearn.engine.concepts.fit import refit  # Slow to import.

    listings, taken = [*images.listings_of([*changed])], images.dates_taken([*changed])
    images.disown(changed)
    rows = (
        RowAppender(context)
        .append(
            snapshot,
            [file.digest for file in files],
            stacked_features(files),
            taken=[taken[row] for row in changed],
            pictures=[file.picture for file in files],
        )
        .rows
    )
    new = {old: rows[file.digest] for old, file in changed.items()}
    images.put_listings(each._replace(row=new[each.row or 0]) for each in listings)
    moved = {e: e._replace(row=new[e.row]) for e in snapshot.examples.all() if e.row in new}
    snapshot.examples.apply(ExampleChange(frozenset(moved), frozenset(moved.values())))
    names = {
        each.concept.attribute
        for each in moved
        if snapshot.examples.exist_for(each.concept.attribute)
    }
    refit(context, snapshot, [a for n, a in snapshot.concepts.attributes().items() if n in names])
