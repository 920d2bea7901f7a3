"""Skip the files whose content is already stored, so that each content is embedded once."""

from collections.abc import Iterator, Sequence

from comparelearn.engine.context import Context
from comparelearn.engine.index.committer import Committer
from comparelearn.engine.index.file_features import ImageFile


class KnownContentFilter:
    """Picks the files to embed, on this machine or a cluster, and commits all files.

    Pass hashed files through `to_embed`, and give each file that it yields back to `finish`.
    """

    def __init__(self, context: Context, committer: Committer, total: int) -> None:
        self._context, self._committer, self._total = context, committer, total
        self._done = 0
        self._duplicates: dict[bytes, list[ImageFile]] = {}
        """For each content that is being embedded, the other files that have it."""

    def to_embed(self, files: Sequence[ImageFile]) -> Iterator[ImageFile]:
        """Yield the first file of each content that has no features yet."""
        digests = [file.digest for file in files]
        known = {*self._context.store.read(lambda snapshot: snapshot.images.rows_with(digests))}
        # Noted now, since a commit during the loop would empty the committer's buffer.
        known.update(filter(self._committer.__contains__, digests))
        for file in files:
            if file.problem or file.digest in known or file.digest in self._committer:
                self._commit(file)
            elif file.digest in self._duplicates:
                self._duplicates[file.digest].append(file)
            else:
                self._duplicates[file.digest] = []
                yield file

    def finish(self, digest: bytes, file: ImageFile) -> None:
        """Commit the file that was yielded with this digest, and the duplicates that waited."""
        self._commit(file)
        for duplicate in self._duplicates.pop(digest):
            if file.problem:  # It may be that file's alone. Without a stamp, a scan tries again.
                duplicate.stamp, duplicate.problem = None, file.problem
            self._commit(duplicate)

    def _commit(self, file: ImageFile) -> None:
        self._committer.add(file)
        self._done += 1
        self._context.progress("Embedding", self._done, self._total)
