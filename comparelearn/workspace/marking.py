"""Teach by marks. An image is named by its id, or by the path of an indexed file."""

from comparelearn.engine.results.marking import (
    MarkedImage,
    MarkReport,
    Marks,
    QualityEstimate,
    QueuedMark,
    Suggestion,
)
from comparelearn.engine.results.searching import Region
from comparelearn.errors import ComparelearnError
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import PathLike, Paths, listed
from comparelearn.workspace.arguments import check_at_least
from comparelearn.workspace.base import WorkspaceBase


class Marking(WorkspaceBase):
    def suggest(
        self,
        name: str,
        *,
        attribute: str | None = None,
        start: str | None = None,
        skip: Paths = (),
        count: int = 8,
    ) -> list[Suggestion]:
        """Suggest the unmarked indexed images whose marks would teach a concept most.

        They are those that the concept is least sure of, chosen to differ from each other.

        Args:
            name: The concept, which need not be taught yet.
            attribute: The attribute that it is a value of.
            start: A phrase or a query, whose best hits are suggested until the concept's first
                like. By default the name, read as a phrase.
            skip: The ids or paths of images not to suggest.
            count: The most images to suggest.

        Returns:
            The images, each with its id and path.

        Example:
            >>> first, second, *rest = ws.suggest("rusty", start="a rusty piece of metal")
            >>> report = ws.mark("rusty", like=first.id, unlike=second.id)
        """
        from comparelearn.engine.teach.suggestions import suggest

        check_at_least(1, count=count)
        skipped, queued = listed(skip), self._store.marks.queued()
        return self._read(
            lambda now: suggest(now, self._searcher, queued, name, attribute, start, skipped, count)
        )

    def mark(
        self,
        name: str,
        *,
        like: Paths = (),
        unlike: Paths = (),
        clear: Paths = (),
        attribute: str | None = None,
    ) -> MarkReport:
        """Mark indexed images as showing a concept or not, and refit the concept.

        A mark is an example, as from `teach`, but it reads no file.

        Args:
            name: The concept. A new one needs at least one like.
            like: The ids or paths of images that show it.
            unlike: Those of images that do not.
            clear: Those of images whose mark is to be removed. A concept is removed with its last
                like, which is refused while it still has unlikes.
            attribute: Makes the concept one of this attribute's values, which exclude each other.

        Returns:
            What changed, which `undo` takes.

        Example:
            >>> report = ws.mark("rusty", unlike=ws.search("rusty")[0].path)
            >>> ws.undo(report)
        """
        from comparelearn.engine.teach.marks import mark

        self._fit_marks()
        images = {True: listed(like), False: listed(unlike), None: listed(clear)}
        return self._run(mark, self._context, name, attribute, images)

    def queue_mark(
        self,
        name: str,
        image: PathLike | Region,
        holds: bool | None,
        *,
        attribute: str | None = None,
        author: str = "",
        key: str | None = None,
        give_back: bool = True,
    ) -> QueuedMark:
        """Store one mark at once, as a click in the browser app does, and leave its fit for later.

        It waits for no other command. `marks` and `suggest` count it from now on, and searches
        after `fit_marks`. Unlikes of a concept without a like are kept until it has one. If a like
        took the image from another value of the attribute, the end of that like gives it back.

        Args:
            name: The concept, which need not be taught yet, or `attribute:word`.
            image: Its id or path, or for a like a `Region` of it.
            holds: True for a like, False for an unlike, and None to clear the image's mark.
            attribute: Makes the concept one of this attribute's values.
            author: Any name for who marks, such as one window. `queue_undo` goes by it.
            key: A unique name for the mark. A mark that is sent again is then stored only once.
            give_back: Whether the end of a like gives the image back to its former value.

        Returns:
            The mark, which is on disk by then.

        Example:
            >>> for each in ws.suggest("rusty"):
            ...     queued = ws.queue_mark("rusty", each.id, "rust" in each.path.name)
            >>> fitted = ws.fit_marks()
        """
        from comparelearn.engine.teach.queue_marks import Asked, queue_mark

        if holds not in (True, False, None):
            raise ComparelearnError(
                f"{argument('holds')} must be True, False or None, not {holds!r}."
            )
        holds = None if holds is None else bool(holds)  # It may be numpy's.
        whole, boxes = (image.image, (image.box,)) if isinstance(image, Region) else (image, ())
        if boxes and not holds:
            raise ComparelearnError("A box says which part shows the concept, so it is for a like.")
        asked = Asked(whole, holds, author, boxes, key, give_back)
        return self._run(queue_mark, self._store, name, attribute, asked)

    def queue_undo(
        self, name: str, *, attribute: str | None = None, author: str = "", key: str | None = None
    ) -> QueuedMark:
        """Take back an author's last queued mark of a concept, whether or not it is fitted yet.

        Like that mark, this is stored at once. Its fit is an `undo` in the history.

        Args:
            name, attribute, author: As for `queue_mark`.
            key: That of the mark to take back, in place of the last. It is undone only once.

        Returns:
            The image, with the mark that it has again.

        Raises:
            CannotUndoError: If the author has no mark left, or the image was relabelled since.
        """
        from comparelearn.engine.teach.queue_marks import queue_undo

        return self._run(queue_undo, self._store, name, attribute, author, key)

    def fit_marks(self) -> int:
        """Make examples of all queued marks, and fit their concepts once.

        Any other edit of the examples does this first, and so does the first use of a workspace.

        Returns:
            The number of marks that left the queue.
        """
        return self._fit_marks()

    def marks(
        self,
        name: str,
        *,
        attribute: str | None = None,
        start: str | None = None,
        author: str = "",
        since: int | None = None,
    ) -> Marks:
        """List a concept's likes and unlikes, whether they are marked, queued or taught.

        Args:
            name: The concept, which need not be taught yet.
            attribute: The attribute that it is a value of.
            start: As for `suggest`. It decides the result's `query` until the first like.
            author: As for `queue_mark`. It decides the result's `dropped` and `can_undo`.
            since: The `change` of an earlier result. If the concept has been renamed since, the
                result is for its new name.

        Returns:
            The images' ids, and the query that ranks the index for the concept.
        """
        from comparelearn.engine.teach.marks import list_marks

        return self._run(list_marks, self._store, name, attribute, start, author, since)

    def marked_images(self, name: str, *, attribute: str | None = None) -> list[MarkedImage]:
        """List the same images as `marks`, each with its file, in order of path.

        Args:
            name, attribute: As for `marks`.

        Returns:
            The likes and the unlikes, whether or not they are indexed.
        """
        from comparelearn.engine.teach.marks import marked_images

        return self._run(marked_images, self._store, name, attribute)

    def estimate_quality(self, name: str, *, attribute: str | None = None) -> QualityEstimate:
        """Estimate how well a concept is learned, by five-fold cross-validation on its examples.

        Suggested examples are the hard ones, so for the index as a whole use `check`.

        Args:
            name: The concept.
            attribute: The attribute that it is a value of.

        Returns:
            The estimate. Its `quality` is None with fewer than five likes or five unlikes, and for
            any learner but the default.

        Example:
            >>> if quality := ws.estimate_quality("rusty").quality:
            ...     accuracy = quality.balanced_accuracy
        """
        from comparelearn.engine.teach.quality import estimate_quality

        return self._read(lambda now: estimate_quality(self._context, now, name, attribute))
