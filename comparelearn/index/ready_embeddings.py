"""Export the index as an .npz file, and take ready embeddings from one."""

import contextlib
import hashlib
import itertools
import logging
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import FINAL, Bools, Floats
from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.errors import BackboneError, ComparelearnError
from comparelearn.images import folders
from comparelearn.index.npz_reader import ReadyEmbeddings
from comparelearn.progress import Progress
from comparelearn.results import IndexReport, Skipped
from comparelearn.saving import check_target, replacing
from comparelearn.store import Listing, Snapshot, Stamp

_LOG = logging.getLogger(__name__)
_ROWS_AT_ONCE = 16_384
_PARTS_A_COMMIT = 16
_INFINITY = np.float16("inf").view("u2")


def export(context: Context, target: Path) -> int:
    """Returns the number of images. The vectors stream through, so memory stays small."""
    check_target(target, "an earlier export", _is_export(target))

    def write(snapshot: Snapshot) -> int:
        listings, backbone = list(snapshot.images.listings()), snapshot.images.backbone()
        if not listings or not backbone:
            raise ComparelearnError(f"No image is indexed in {context.store.folder}.")
        rows = np.array([listing.row for listing in listings])
        width = snapshot.images.features(rows[:1], [FINAL])[FINAL].shape[1]
        with replacing(target) as file:
            paths = [listing.path for listing in listings]
            np.savez(file, paths=paths, backbone=backbone.name, precision=backbone.precision)
            with (
                zipfile.ZipFile(file, "a") as archive,
                archive.open("embeddings.npy", "w", force_zip64=True) as member,
            ):
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), width)}
                np.lib.format.write_array_header_1_0(member, header)
                for part in np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE):
                    member.write(snapshot.images.features(part, [FINAL])[FINAL].tobytes())
        return len(rows)

    return context.store.read(write)


def _is_export(path: Path) -> bool:
    """Workbooks and people's archives are zip files too."""
    with contextlib.suppress(zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                names = set(archive.namelist()) - {"precision.npy"}
                return names == {"paths.npy", "embeddings.npy", "backbone.npy"}
    return False


def import_embeddings(context: Context, source: Path) -> IndexReport:
    ready = ReadyEmbeddings(source)
    precision = context.asked_precision or ready.precision
    context = _bound_to(ready, context)
    name, scorer = context.name(), Scorer()
    own = context.store.read(lambda snapshot: snapshot.images.backbone())
    if own and ready.precision and (own.precision == "int8") != (ready.precision == "int8"):
        _LOG.warning(
            "The workspace is in %s and these embeddings in %s, so answers differ a little.",
            own.precision,
            ready.precision,
        )
    embedded, skipped = 0, list[Skipped]()
    parts = _usable(ready, skipped, context.progress)
    for first in parts:
        # A commit rewrites the whole index of digests, so it takes many parts.
        with context.store.write() as snapshot:
            context.record(snapshot, name, precision)
            for part in itertools.chain([first], itertools.islice(parts, _PARTS_A_COMMIT - 1)):
                embedded += _store(snapshot, scorer, context, *part)
    return IndexReport(embedded, ready.rows - embedded - len(skipped), 0, skipped)


def _usable(
    ready: ReadyEmbeddings, skipped: list[Skipped], progress: Progress
) -> Iterator[tuple[list[str], Floats]]:
    """Paths and their vectors in half precision, a part at a time."""
    done = 0
    for paths, given in ready.parts(_ROWS_AT_ONCE):
        with np.errstate(over="ignore"):
            vectors = given.astype("<f2")
        # As whole numbers, since numpy is slow at half precision.
        peaks = (vectors.view("<u2") & 0x7FFF).max(axis=1)
        usable = (peaks > 0) & (peaks < _INFINITY)
        reason = "its embedding is all zeros, or not finite in half precision"
        skipped += [Skipped(Path(path), reason) for path in itertools.compress(paths, ~usable)]
        yield [*itertools.compress(paths, usable)], vectors[usable]
        done += len(paths)
        progress("Importing", done, len(ready))


def _bound_to(ready: ReadyEmbeddings, asked: Context) -> Context:
    """Refuses embeddings of another backbone than the one asked for, or the workspace's."""
    context = asked
    if ready.backbone is not None:
        context = Context(asked.store, ready.backbone, asked.device, asked.progress)
        if asked.asked_backbone is not None and context.name() != asked.name():
            raise BackboneError(
                f"{ready.source} is from {context.name()}, not from {asked.name()}."
            )
    name, stored = context.name(), context.store.read(lambda now: now.images.matrices().get(FINAL))
    width = stored.width if stored else backbones.embedding_width(name)
    if ready.width != width:
        raise BackboneError(
            f"The embeddings in {ready.source} have {ready.width} numbers each, but "
            f"those of {name} have {width}. Name their backbone with --backbone."
        )
    return context


def _store(
    snapshot: Snapshot, scorer: Scorer, context: Context, paths: list[str], vectors: Floats
) -> int:
    """Returns the number of new vectors."""
    images = snapshot.images
    changed = np.flatnonzero(~_are_stored(snapshot, paths, vectors)).tolist()
    digests = {n: hashlib.sha256(vectors[n].data).digest() for n in changed}
    rows = images.rows_with([*digests.values()])
    new = {digest: n for n, digest in digests.items() if digest not in rows}
    if new:
        first = len(images)
        rows.update(zip(new, itertools.count(first)))
        images.append(list(new), {FINAL: vectors[list(new.values())]})
        # These images have no middle layer, so no model may go on reading it.
        taught = snapshot.concepts.attributes().values()
        if stale := [a for a in taught if scorer.model(snapshot, a.model_file).layers != [FINAL]]:
            from comparelearn.concepts.fit import refit

            refit(context, snapshot, stale)
        scorer.score(snapshot, snapshot.concepts.attributes(), first)
    images.put_listings(Listing(paths[n], _stamp(paths[n]), rows[digests[n]]) for n in changed)
    return len(new)


def _are_stored(snapshot: Snapshot, paths: list[str], vectors: Floats) -> Bools:
    """Whether each path is indexed already, with this very vector."""
    listings = snapshot.images.listings_at(paths).values()
    indexed = {each.path: each.row for each in listings if each.present and each.row is not None}
    rows = np.array([indexed.get(path, -1) for path in paths], np.intp)
    same = rows >= 0
    if same.any():
        stored = snapshot.images.features(rows[same], [FINAL])[FINAL]
        same[same] = (stored == vectors[same]).all(axis=1)
    return same


def _stamp(path: str) -> Stamp | None:
    """With a stamp, a later scan of the folder need not embed the file again."""
    with contextlib.suppress(OSError):
        return folders.stamp(path)
    return None
