"""Embed image files on this machine, and store their features."""

import contextlib
import itertools
import os
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.engine.context import Context
from comparelearn.engine.index.committer import Committer, OnCommit
from comparelearn.engine.index.file_features import check_file, encode_files, identify, identify_all
from comparelearn.engine.index.same_picture import StoredPictures
from comparelearn.engine.index.skip_known import KnownContentFilter
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images import folders
from comparelearn.store import Listing, Snapshot
from comparelearn.utils.parallel import batched, map_ahead
from comparelearn.utils.printable import list_problems

_FILES_AT_ONCE = 32
_READERS = 4

Embed = Callable[[Context, Sequence[str], OnCommit], int]
"""`embed_files`, or a function that does the same on a cluster."""


def embed_files(context: Context, paths: Sequence[str], on_commit: OnCommit) -> int:
    """Store the files' features, committing every few seconds. Returns how many were embedded."""
    committer = Committer(context, on_commit)
    known = KnownContentFilter(context, committer, len(paths))
    hashed = map_ahead(identify_all, batched(paths, _FILES_AT_ONCE), _READERS)
    with context.store.same_rows(), contextlib.closing(hashed):
        new = (file for batch in hashed for file in known.to_embed(batch))
        for first in new:  # The backbone is loaded only once a file has a valid header.
            check_file(first)
            if first.problem:
                known.finish(first.digest, first)
                continue
            files = itertools.chain([first], new)
            backbone, views = context.backbone(), context.views()
            encoded = encode_files(
                backbone, files, views, known=StoredPictures(context.store, views, len(paths))
            )
            with contextlib.closing(encoded):
                for file in encoded:
                    known.finish(file.digest, file)
        committer.commit()
    return committer.embedded


def rows_of(context: Context, paths: Sequence[str], embed: Embed = embed_files) -> Ints:
    """Return each image's row, embedding those that are new. An unusable file is an error.

    A file that is gone still has its row if it was indexed or taught. To use the rows in a later
    transaction, do both inside `Store.same_rows`.
    """

    def stored(snapshot: Snapshot) -> dict[str, int]:
        return {path: row for path in paths if (row := known_row(snapshot, path)) is not None}

    rows = context.store.read(stored)
    problems = {p: "no such file" for p in paths if p not in rows and not os.path.exists(p)}

    def note(_: Snapshot, listings: list[Listing]) -> None:
        rows.update({each.path: each.row for each in listings if each.row is not None})
        problems.update({each.path: each.problem for each in listings if each.problem})

    if not problems:
        embed(context, [path for path in dict.fromkeys(paths) if path not in rows], note)
    if problems:
        raise unusable_images(problems)
    return np.array([rows[path] for path in paths], dtype=np.intp)


def unusable_images(problems: Mapping[str, str]) -> ComparelearnError:
    heading = f"{len(problems):,} of the images cannot be used. Fix them, or leave them out:"
    return ComparelearnError(list_problems(heading, problems))


def known_row(snapshot: Snapshot, path: str) -> int | None:
    """The row of an image that is stored already, found without embedding or writing."""
    listing = snapshot.images.listing(path)
    if not os.path.exists(path):
        has_row = listing is not None and listing.row is not None
        return listing.row if listing and has_row else snapshot.examples.row_at(path)
    if listing and listing.stamp == folders.stamp(path):
        return listing.row
    return snapshot.images.row_of(identify(path).digest)
