"""Say how far a query's hits can be trusted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from comparelearn.engine.results.checking import Check
from comparelearn.engine.results.searching import Hit
from comparelearn.engine.search.filters import Date, Filters
from comparelearn.engine.search.matches import Search
from comparelearn.engine.search.ranking import check_threshold
from comparelearn.errors import ComparelearnError, QueryError
from comparelearn.inputs.tables.options import TableOptions
from comparelearn.logic import Concept
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import PathLike, Paths
from comparelearn.workspace.arguments import (
    check_at_least,
    check_precision_target,
    chosen_columns,
    column_names,
)
from comparelearn.workspace.marking import Marking

if TYPE_CHECKING:
    from comparelearn.engine.check.checker import Checker


class Checking(Marking):
    def check(
        self,
        query: str,
        *,
        ask: Callable[[Hit], bool | None] | None = None,
        answers: Mapping[Any, bool | None] | None = None,
        labels: Any = None,
        count: int = 100,
        seed: int = 0,
        threshold: float = 0.5,
        within: Paths | None = None,
        since: Date | None = None,
        until: Date | None = None,
        precision_target: float | None = None,
        save: bool = False,
        keep: bool = False,
        attributes: Sequence[str] | None = None,
        split: str | None = None,
        images: PathLike | None = None,
        file_column: str | None = None,
        tags: Sequence[str] | None = None,
    ) -> Check:
        """Estimate how many images truly match a query, and the precision and recall of its hits.

        It draws a random sample from both sides of the threshold. With the same seed, a larger
        sample begins with the smaller one. A taught word's own examples need no answer.

        Args:
            query: As for `search`.
            ask: Says whether a hit truly matches, or gives None to skip it. It may raise
                StopIteration to end early.
            answers: Image's id or path -> an answer that is known already. Those that are not in
                the sample are ignored. Without `ask`, the result lists the images that lack one.
            labels: In place of `ask`, a table as for `evaluate`, with a column or a value for each
                word of the query, or one yes/no column for all of it.
            count: The number of answers to use.
            seed: Decides the sample.
            threshold, within, since, until: As for `search`.
            precision_target: Also find the lowest threshold that reaches this precision.
            save: For a taught word, rescale its probabilities so that this threshold becomes 0.5.
            keep: For a taught word, make examples of the answers, after the figures are found.
                A saved threshold is then moved, so that as many images pass as before.
            attributes, split, images, file_column, tags: How `labels` is read, as for `evaluate`.

        Returns:
            The figures, each with a 95% interval.

        Example:
            >>> result = ws.check("rusty", ask=lambda hit: "rust" in hit.path.name, count=50)
            >>> at_least, at_most = result.precision.low, result.matches.high
        """
        from comparelearn.engine.check.checker import Checker

        check_at_least(1, count=count)
        check_at_least(0, seed=seed)
        check_precision_target(precision_target)
        check_threshold(threshold)
        _check_choices(query, ask, answers, labels, precision_target, save)
        table = None
        if labels is not None:
            options = TableOptions(images, file_column, column_names(tags))
            table = self._sources.table(labels, options).split(split)
        search = Search(query, threshold, None, Filters.of(within, since, until, distinct=False))
        checker = Checker(self._searcher, search, count, seed, table, chosen_columns(attributes))
        concept = self._word_to_change(checker, keep) if save or keep else None
        given = checker.asking(self._read, ask, answers or {}) if ask else answers or {}
        result = self._read(lambda now: checker.result(now, given, precision_target))
        return self._acting_on(result, concept, save, keep) if concept else result

    def _word_to_change(self, checker: "Checker", keep: bool) -> Concept:
        """Refuse before the first question, so that no answer is given in vain."""
        self._fit_marks()
        if not (concept := self._read(checker.concept)):
            raise ComparelearnError(
                f"{argument('keep' if keep else 'save', True)} is for a query that is one taught "
                f"word, and {checker.search.query!r} is not."
            )
        if keep and (refusal := self.marks(concept.word, attribute=concept.attribute).refusal):
            raise ComparelearnError(refusal)
        return concept

    def _acting_on(self, result: Check, concept: Concept, save: bool, keep: bool) -> Check:
        from comparelearn.engine.check import save_threshold as saving

        changes, notes = [], [*result.notes]
        threshold = (
            result.proposed.threshold if save and result.answered and result.proposed else None
        )
        if save and threshold is None:
            notes.append("No threshold was saved.")
        if keep and result.answered:
            like, unlike = (
                [file for file, holds in result.answers.items() if holds is side]
                for side in (True, False)
            )
            passing = self._read(
                lambda now: saving.count_passing(now, concept, threshold, [*like, *unlike])
            )
            word, attribute = concept.word, concept.attribute
            changes.append(self.mark(word, like=like, unlike=unlike, attribute=attribute).change)
            notes.append("The figures are from before the answers were taught.")
            if passing is not None:  # The new model's probabilities are on another scale.
                threshold = self._read(lambda now: saving.threshold_passing(now, concept, passing))
        if threshold is not None:
            changes.append(self._run(saving.save_threshold, self._context, concept, threshold))
        return replace(result, notes=notes, changes=[*filter(None, changes)])


def _check_choices(
    query: str, ask: object, answers: object, labels: object, target: float | None, save: bool
) -> None:
    if not query.strip():
        raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")
    if (ask is None) == (labels is None) and (ask is not None or answers is None):
        raise ComparelearnError(
            f"Give the answers with either {argument('ask')} or {argument('labels')}."
        )
    if save and target is None:
        raise ComparelearnError(
            f"{argument('save', True)} keeps the threshold that reaches a precision. Give that, as "
            f"in {argument('precision_target', 0.9)}."
        )
