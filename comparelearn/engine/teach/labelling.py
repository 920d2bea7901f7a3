"""An attribute's labels as the user has left them: the stored examples, and the queued marks."""

from collections.abc import Sequence

from comparelearn.logic import Concept
from comparelearn.store import Snapshot
from comparelearn.store.mark_queue import Entry


def not_yet_fitted(snapshot: Snapshot, queued: Sequence[Entry]) -> Sequence[Entry]:
    """Those of the entries that this snapshot lacks. Read the queue first, or some may be missed.

    Entries leave the queue only after their commit, so the history decides. It lacks those that
    changed nothing, but entries are fitted in order.
    """
    recorded = snapshot.history.changes_by([each.key for each in queued])
    last = max((place for place, each in enumerate(queued) if each.key in recorded), default=-1)
    return queued[last + 1 :]


class Labelling:
    """The labels of one concept, and the likes of its attribute's other values.

    Attributes:
        queued: The number of the attribute's marks that count here, but are not fitted yet.
        values: Digest -> the word that the image is a like of.
        paths: Digest -> the file that it was labelled under.
        boxes: Digest -> the parts that a like is of, if it is not of the whole picture.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        concept: Concept,
        queued: Sequence[Entry],
        only: Sequence[bytes] | None = None,
    ) -> None:
        """With `only`, it knows just the images of these digests, and needs just their entries."""
        self.concept = concept
        if only is None:
            stored = snapshot.examples.of(concept.attribute, waiting=True)
        else:
            rows = snapshot.images.rows_with(only).values()
            stored = snapshot.examples.on_rows(concept.attribute, rows)
        self.examples = [each for each in stored if each.holds or each.concept == concept]
        digests = snapshot.images.digests_of([*{each.row for each in self.examples}])
        self.values = {digests[e.row]: e.concept.word for e in self.examples if e.holds}
        self.paths = {digests[each.row]: each.path for each in self.examples}
        self.boxes = {digests[each.row]: each.boxes for each in self.examples if each.boxes}
        self._unlikes = {digests[each.row] for each in self.examples if not each.holds}
        self.queued = 0
        for entry in not_yet_fitted(snapshot, queued):
            if entry.concept.attribute == concept.attribute:
                self._apply(entry)

    def own_mark(self, digest: bytes) -> bool | None:
        """True for a like of the concept, False for an unlike of it, and otherwise None."""
        if self.values.get(digest) == self.concept.word:
            return True
        return False if digest in self._unlikes else None

    def marks(self) -> dict[bytes, bool]:
        """Digest -> True for a like, and False for an unlike or a like of another value."""
        return {
            digest: self.values.get(digest) == self.concept.word
            for digest in self.paths
            if digest in self.values or digest in self._unlikes
        }

    def _apply(self, entry: Entry) -> None:
        assert entry.path is not None
        digest, word = entry.digest, entry.concept.word
        self.queued += 1
        if entry.holds:
            self.boxes[digest] = entry.boxes
        self.paths.setdefault(digest, entry.path)
        if self.values.get(digest) == word:
            del self.values[digest]
        if value := word if entry.holds else entry.other_value:
            self.values[digest] = value
        if self.concept.word in (word, value):
            self._unlikes.discard(digest)
        if entry.concept == self.concept and entry.holds is False:
            self._unlikes.add(digest)
