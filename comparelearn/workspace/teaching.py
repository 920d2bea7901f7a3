"""Teach concepts from examples, and list, rename and forget them."""

from collections.abc import Mapping, Sequence
from typing import Any

from comparelearn.engine.concepts import listing
from comparelearn.engine.index.sources import Images
from comparelearn.engine.results.teaching import ConceptInfo, ConceptList, ExampleInfo, TeachReport
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.options import NO_OPTIONS, TableOptions
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import PathLike
from comparelearn.workspace.arguments import (
    Names,
    check_names_are_text,
    chosen_columns,
    column_names,
    flat_names,
    listed_names,
    names_if_given,
)
from comparelearn.workspace.base import WorkspaceBase

_OPTIONS_OF_LABELS = "attributes", "split", "images", "file_column", "tags", "replace"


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
        images: PathLike | None = None,
        file_column: str | None = None,
        tags: Sequence[str] | None = None,
        replace: bool = False,
        learner: str | None = None,
        strategy: str | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> TeachReport:
        """Teach the concept `name` from images `like` and `unlike` it, or a table of `labels`.

        Teaching again adds examples: an image counts once, and its later label wins. `undo`
        takes a call back.

        Args:
            name: The one concept to teach.
            like: Images that show it. Five or more work best. A `Region` says which part
                of its image does.
            unlike: Images that do not. They are optional, as the other indexed images serve as
                negative examples too. With a taught name alone, it is fitted again.
            attribute: Makes the concept one of this attribute's values, which exclude each other.
            labels: A labels file or folder, Parquet shards, a Dataset or a DataFrame.
            attributes: The columns to teach. By default, all.
            split: The rows to teach. By default, all of a file, and a folder's train split.
            images: The folder of the images that the labels name. By default, that of the file.
            file_column: The column that names the images, if it is not found by itself.
            tags: The columns whose cells list several tags. Each tag becomes a yes/no concept.
            replace: Take the labels as the whole truth for their columns, and remove those
                attributes' other examples.
            learner: By default the attribute's present one, else "discriminant".
            strategy: How a network keeps its earlier lessons, such as "even-replay".
            settings: The learner's settings, by name. They are kept with the attribute, as are
                the strategy and the seed, until they are given again or the learner changes.
            seed: Seeds a network's weights and batches.

        Returns:
            The concepts that were taught, and any warnings.

        Example:
            >>> report = ws.teach("red", attribute="color", like=["a.jpg", "reds/"])
            >>> report = ws.teach(labels="train.csv", attributes=["color", "shape"])
        """
        from comparelearn.engine.concepts.learner_choice import LearnerChoice
        from comparelearn.engine.teach import add_examples

        choice = LearnerChoice.checked(
            learner=learner, strategy=strategy, settings=settings, seed=seed
        )
        self._fit_marks()
        columns = chosen_columns(attributes)
        options = TableOptions(images, file_column, column_names(tags))
        likes, unlikes = self._sources.files_with_boxes(like), self._sources.files(unlike)
        if labels is not None and name is None and not (likes or unlikes or attribute):
            table = self._sources.table(labels, options)
            table = table.split(split or table.usual_splits[0])
            with self._store.same_rows():
                return self._run(
                    add_examples.teach_from_table, self._context, table, columns, choice, replace
                )
        if (
            name is not None
            and labels is None
            and not (columns or split or replace)
            and options == NO_OPTIONS
        ):
            check_names_are_text(name)
            with self._store.same_rows():
                return self._run(
                    add_examples.teach_by_comparison,
                    self._context,
                    name,
                    likes,
                    unlikes,
                    attribute,
                    choice,
                )
        raise ComparelearnError(
            f"Give either a name with {argument('like')} (and {argument('unlike')}, "
            f"{argument('attribute')}), or {argument('labels')} (and "
            f"{', '.join(map(argument, _OPTIONS_OF_LABELS))})."
        )

    def concepts(self) -> list[ConceptInfo]:
        """List the taught concepts, with their numbers of examples."""
        return self._read(listing.list_concepts)

    def examples(self, *names: Names) -> list[ExampleInfo]:
        """List the examples. This works even while the workspace's data files are damaged.

        Args:
            names: Concepts or attributes. By default, all.

        Returns:
            An entry for each like and each unlike, by concept.

        Example:
            >>> likes = [each.path for each in ws.examples("rusty") if each.holds]
        """
        from comparelearn.engine.teach.examples_file import list_examples

        chosen = flat_names(names)
        return self._read(lambda now: list_examples(now, chosen))

    def examples_csv(self, *names: Names) -> str:
        """Give the examples as a labels file, from which `teach` makes the same concepts.

        Args:
            names: Concepts or attributes. By default, all.

        Returns:
            CSV text, with the columns file, attribute, concept, holds and learner, and
            boxes if any example has one.

        Example:
            >>> with open("examples.csv", "w", encoding="utf-8") as file:
            ...     print(ws.examples_csv(), end="", file=file)
        """
        from comparelearn.engine.teach.examples_file import example_records

        chosen = flat_names(names)
        return self._read(lambda now: "\n".join(example_records(now, chosen)) + "\n")

    def rename(self, old: str, new: str, *, may_remove: Names | None = None) -> ConceptList:
        """Rename a concept or an attribute, merge it into another, or move it to an attribute.

        The concept is fitted again, since its name is part of what it is learned from.

        Args:
            old: A concept or an attribute.
            new: Its new name. If that is taken, the two are merged. `attribute:word` makes a
                concept a value of that attribute, and `word:word` makes it stand alone.
            may_remove: If given, the only concepts that may be merged away or lose their last
                like. For any other it raises `RemovalError`, and changes nothing.

        Returns:
            The concepts that are now taught. The list's `change` has the numbers of labels.

        Example:
            >>> concepts = ws.rename("rusty", "finish:rusty")
        """
        from comparelearn.engine.teach.rename import rename

        check_names_are_text(old, new)
        self._fit_marks()
        return self._run(rename, self._context, old, new, names_if_given(may_remove))

    def forget(
        self,
        name: Names,
        *,
        example: "Images | None" = None,
        attribute: str | None = None,
        keep_as_unlikes: bool = False,
    ) -> ConceptList:
        """Remove concepts or whole attributes with their examples, or only some examples.

        `undo` takes it back.

        Args:
            name: The concept or the attribute, or a list of them.
            example: Remove only these examples. Their files need not exist any more. A concept is
                removed with its last like, which is refused while it still has unlikes.
            attribute: The concept's attribute, if `name` alone is ambiguous.
            keep_as_unlikes: Keep a forgotten value's images as unlikes of the other values.

        Returns:
            The concepts that remain. The list's `change` has the number of removed labels.

        Example:
            >>> remaining = ws.forget("rusty", example="wrong.jpg")
        """
        from comparelearn.engine.teach.forget import forget

        if not (names := listed_names(name)):
            raise ComparelearnError("Name at least one concept to forget.")
        paths = [] if example is None else self._sources.files(example)
        if example is not None and not paths:  # A pattern that matched nothing must not mean all.
            raise ComparelearnError("No example is given, so nothing was forgotten.")
        if paths and keep_as_unlikes:
            raise ComparelearnError(
                f"{argument('keep_as_unlikes')} is for a whole value, not for some examples."
            )
        self._fit_marks()
        return self._run(forget, self._context, names, attribute, paths, keep_as_unlikes)
