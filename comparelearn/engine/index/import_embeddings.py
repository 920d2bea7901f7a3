"""Import precomputed embeddings from an .npz file into the index."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import FINAL, Bools, Features, Floats, take
from comparelearn.engine.context import Context
from comparelearn.engine.index.append_rows import RowAppender
from comparelearn.engine.index.npz_reader import ReadyEmbeddings
from comparelearn.engine.results.indexing import IndexReport, Skipped
from comparelearn.errors import BackboneError
from comparelearn.inputs.images import folders
from comparelearn.store import Listing, Snapshot
from comparelearn.store.images import digest_of_vector
from comparelearn.utils.arguments import argument
from comparelearn.utils.progress import Progress

_LOG = logging.getLogger(__name__)
_ROWS_AT_ONCE = 16_384
_PARTS_A_COMMIT = 16
_INFINITY = np.float16("inf").view("u2")


def import_embeddings(context: Context, source: Path) -> IndexReport:
    ready = ReadyEmbeddings(source)
    precision = context.asked_precision or ready.precision
    context = _context_for(ready, context)
    name, appender = context.name(), RowAppender(context)
    context.store.read(lambda snapshot: _warn_of_differences(snapshot, ready))
    embedded, skipped = 0, list[Skipped]()
    parts = _usable(ready, skipped, context.progress)
    for first in parts:
        # A commit rewrites the whole index of digests, so each one covers many parts.
        with context.store.write() as snapshot:
            context.record(snapshot, name, precision)
            if not len(snapshot.images):
                snapshot.images.set_view(ready.view)
            for part in itertools.chain([first], itertools.islice(parts, _PARTS_A_COMMIT - 1)):
                embedded += _store(snapshot, appender, *part)
    return IndexReport(embedded, ready.rows - embedded - len(skipped), 0, skipped)


def _warn_of_differences(snapshot: Snapshot, ready: ReadyEmbeddings) -> None:
    if (own := snapshot.images.backbone()) is None:
        return
    if ready.precision and (own.precision == "int8") != (ready.precision == "int8"):
        _LOG.warning(
            "The workspace is in %s and these embeddings in %s, so answers differ a little.",
            own.precision,
            ready.precision,
        )
    if len(snapshot.images) and own.view != ready.view:
        _LOG.warning(
            "The workspace has the view %r and these embeddings %r, so answers differ for pictures "
            "that are not square.",
            own.view,
            ready.view,
        )


def _usable(
    ready: ReadyEmbeddings, skipped: list[Skipped], progress: Progress
) -> Iterator[tuple[list[str], Features]]:
    """Yield paths and their float16 features in parts. Unusable ones are added to `skipped`."""
    done = 0
    for paths, given in ready.parts(_ROWS_AT_ONCE):
        with np.errstate(over="ignore"):
            features = {layer: vectors.astype("<f2") for layer, vectors in given.items()}
        # Compared as integers, since numpy is slow at half precision.
        peaks = np.array([(each.view("<u2") & 0x7FFF).max(axis=1) for each in features.values()])
        usable = ((peaks > 0) & (peaks < _INFINITY)).all(axis=0)
        reason = "its embedding is all zeros, or not finite in half precision"
        skipped += [Skipped(Path(path), reason) for path in itertools.compress(paths, ~usable)]
        yield [*itertools.compress(paths, usable)], take(features, usable)
        done += len(paths)
        progress("Importing", done, len(ready))


def _context_for(ready: ReadyEmbeddings, asked: Context) -> Context:
    """A context with the embeddings' backbone, which must match the requested or stored one."""
    context = asked
    if ready.backbone is not None:
        context = Context(asked.store, ready.backbone, asked.device, asked.progress)
        if asked.asked_backbone is not None and context.name() != asked.name():
            raise BackboneError(
                f"{ready.source} is from {context.name()}, not from {asked.name()}."
            )
    elif asked.asked_backbone is None and not asked.store.read(lambda now: now.images.backbone()):
        raise BackboneError(
            f"{ready.source} does not say which backbone made its embeddings, and their width "
            f"does not tell. Name it with {argument('backbone')}."
        )
    name, stored = context.name(), context.store.read(lambda now: now.images.matrices().get(FINAL))
    width = stored.width if stored else backbones.embedding_width(name)
    if ready.width != width:
        raise BackboneError(
            f"The embeddings in {ready.source} have {ready.width} numbers each, but "
            f"those of {name} have {width}. Name their backbone with {argument('backbone')}."
        )
    return context


def _store(snapshot: Snapshot, appender: RowAppender, paths: list[str], features: Features) -> int:
    """Index these paths with these features. Returns the number of new vectors."""
    changed = np.flatnonzero(~_are_stored(snapshot, paths, features[FINAL]))
    features = take(features, changed)
    digests = [*map(digest_of_vector, features[FINAL])]
    rows, new = appender.append(
        snapshot, digests, dict.fromkeys(snapshot.views(), features), imported=True
    )
    snapshot.images.put_listings(  # With a stamp, a later scan need not embed the file again.
        Listing(paths[n], folders.stamp_if_reachable(paths[n]), rows[digest])
        for n, digest in zip(changed.tolist(), digests, strict=True)
    )
    return new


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
