"""Teach by marks. An image is named by its id, or by the path of an indexed file."""

from comparelearn.paths import Paths, listed
from comparelearn.results.teaching import MarkReport, Marks, QualityEstimate, Suggestion
from comparelearn.workspace.base import WorkspaceBase
from comparelearn.workspace.checks import check_at_least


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
        from comparelearn.teach.suggestions import suggest

        check_at_least(1, count=count)
        skipped = listed(skip)
        return self._store.read(
            lambda now: suggest(now, self._rankings, name, attribute, start, skipped, count)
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
        from comparelearn.teach.marks import mark

        return mark(self._context, name, attribute, {True: like, False: unlike, None: clear})

    def marks(self, name: str, *, attribute: str | None = None, start: str | None = None) -> Marks:
        """List a concept's likes and unlikes, whether they came from `mark` or from `teach`.

        Args:
            name: The concept, which need not be taught yet.
            attribute: The attribute that it is a value of.
            start: As for `suggest`. It decides the result's `query` until the first like.

        Returns:
            The images' ids, and the query that ranks the index for the concept.
        """
        from comparelearn.teach.marks import list_marks

        return self._store.read(lambda now: list_marks(now, name, attribute, start))

    def estimate_quality(self, name: str, *, attribute: str | None = None) -> QualityEstimate:
        """Estimate how well a concept is learned, by five-fold cross-validation on its examples.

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
        from comparelearn.teach.quality import estimate_quality

        return self._store.read(lambda now: estimate_quality(self._context, now, name, attribute))
