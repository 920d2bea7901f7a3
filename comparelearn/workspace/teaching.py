"""Teach concepts from examples, and list and forget them."""

from collections.abc import Sequence
from typing import Any

from comparelearn.arguments import argument
from comparelearn.concepts import listing
from comparelearn.errors import ComparelearnError
from comparelearn.index.sources import Images
from comparelearn.results.teaching import ConceptInfo, TeachReport
from comparelearn.workspace.base import WorkspaceBase
from comparelearn.workspace.checks import column_names


class Teaching(WorkspaceBase):
    def teach(
        self,
        name: str | None = None,
        *,
        like: Images = (),
        unlike: Images = (),
        attribute: str | None = None,
        labels: Any = None,
        attributes: Sequence[str] | None = None,
        split: str | None = None,
        learner: str | None = None,
    ) -> TeachReport:
        """Teach the concept `name` from images `like` and `unlike` it, or a table of `labels`.

        Teaching again adds examples: an image counts once, and its later label wins.

        Args:
            name: The one concept to teach.
            like: Images that show it. Five or more work best.
            unlike: Images that do not. They are optional, as the other indexed images serve as
                negative examples too. With a taught name alone, it is fitted again.
            attribute: Makes the concept one of this attribute's values, which exclude each other.
            labels: A labels file or folder, Parquet shards, a Dataset or a DataFrame.
            attributes: The columns to teach. By default, all.
            split: The rows to teach. By default, all of a file, and a folder's train split.
            learner: By default the attribute's present one, else "discriminant".

        Returns:
            The concepts that were taught, and any warnings.

        Example:
            >>> report = ws.teach("red", attribute="color", like=["a.jpg", "reds/"])
            >>> report = ws.teach(labels="train.csv", attributes=["color", "shape"])
        """
        from comparelearn.teach import add_examples

        likes, unlikes = self._sources.files(like), self._sources.files(unlike)
        if labels is not None and name is None and not (likes or unlikes or attribute):
            table = self._sources.table(labels)
            table = table.split(split or table.usual_splits[0])
            with self._store.same_rows():
                return add_examples.teach_from_table(
                    self._context, table, column_names(attributes), learner
                )
        if name is not None and labels is None and not (attributes or split):
            with self._store.same_rows():
                return add_examples.teach_by_comparison(
                    self._context, name, likes, unlikes, attribute, learner
                )
        raise ComparelearnError(
            f"Give either a name with {argument('like')} (and {argument('unlike')}, "
            f"{argument('attribute')}), or {argument('labels')} (and {argument('attributes')}, "
            f"{argument('split')})."
        )

    def concepts(self) -> list[ConceptInfo]:
        """List the taught concepts, with their numbers of examples."""
        return self._store.read(listing.list_concepts)

    def forget(
        self, name: str, *, example: "Images | None" = None, attribute: str | None = None
    ) -> list[ConceptInfo]:
        """Remove a concept, a whole attribute, or only some examples.

        The images of a forgotten value stay as negative examples of the attribute's other values.

        Args:
            name: The concept or the attribute.
            example: Remove only these examples. Their files need not exist any more. A concept is
                removed with its last like, which is refused while it still has unlikes.
            attribute: The concept's attribute, if `name` alone is ambiguous.

        Returns:
            The concepts that remain.

        Example:
            >>> remaining = ws.forget("rusty", example="wrong.jpg")
        """
        from comparelearn.teach.forget import forget

        paths = [] if example is None else self._sources.files(example)
        if example is not None and not paths:  # A pattern that matched nothing must not mean all.
            raise ComparelearnError(f"No example is given, so nothing of {name!r} was forgotten.")
        forget(self._context, name, attribute, paths)
        return self.concepts()
