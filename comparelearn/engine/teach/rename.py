"""Rename a concept or an attribute, merge it into another, or move a concept to an attribute."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from comparelearn.engine.concepts.listing import list_concepts
from comparelearn.engine.concepts.options import thresholds_of, with_thresholds
from comparelearn.engine.concepts.recording import Recorder
from comparelearn.engine.context import Context
from comparelearn.engine.results.teaching import ConceptList
from comparelearn.engine.teach.edit_examples import check_editable, edit_examples, pictures_of
from comparelearn.engine.teach.names import check_removals, split_name
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary, grammar, normalise
from comparelearn.store import Attribute, Example, Snapshot


def rename(context: Context, old: str, new: str, may_remove: Collection[str] | None) -> ConceptList:
    old, new = normalise(old), normalise(new)

    def write(snapshot: Snapshot) -> ConceptList:
        recorder, taught = Recorder(snapshot), snapshot.concepts.attributes()
        vocabulary = snapshot.concepts.vocabulary()
        targets = _targets(vocabulary, old, new)
        (source,), (target,) = (
            Vocabulary(targets).attributes,
            {c.attribute for c in targets.values()},
        )
        check_editable(snapshot, Vocabulary(targets.values()), [source, target], leaving=targets)
        moved = [each for each in snapshot.examples.of(source) if each.concept in targets]
        attributes = {
            target: Attribute(target, [], taught[source].learner, options=taught[source].options)
        }
        attributes |= {name: taught[name] for name in (source, target) if name in taught}
        only_renamed = {each for each, name in targets.items() if name not in vocabulary}
        kept = thresholds_of(*attributes.values())
        thresholds = kept | {targets[each]: kept[each] for each in only_renamed if each in kept}
        words = [*attributes[target].words, *(each.word for each in targets.values())]
        attributes[target] = with_thresholds(replace(attributes[target], words=words), thresholds)
        renamed = _renamed(snapshot, moved, targets, target)
        examples = edit_examples(
            context, snapshot, [*attributes.values()], remove=moved, add=renamed
        )
        if target not in taught and source not in snapshot.concepts.attributes():
            snapshot.concepts.reorder([target if name == source else name for name in taught])
        staying = Vocabulary(each for each in vocabulary if each not in only_renamed)
        check_removals(staying, snapshot.concepts.vocabulary(), may_remove)
        is_merge = any(each in vocabulary for each in targets.values())
        what = f"Merged {old} into {new}" if is_merge else f"Renamed {old} to {new}"
        return ConceptList(list_concepts(snapshot), recorder.record("rename", what, examples))

    # Refuse an unknown name first, since a write would create the workspace.
    context.store.read(lambda snapshot: _targets(snapshot.concepts.vocabulary(), old, new))
    return context.store.update(write)


def after_renames(snapshot: Snapshot, concept: Concept, since: int) -> Concept:
    """What a concept is called now, if the changes after this number have renamed it."""

    def is_meant(other: Concept) -> bool:
        """A bare word may have named a value of any attribute."""
        return other.word == concept.word and concept.attribute in (other.attribute, other.word)

    history, taught = snapshot.history, snapshot.concepts.vocabulary()
    for change in () if concept in taught else history.of_attributes(since):
        if history.first_action(change) == "rename":
            edit = history.edit_of(change.number)
            likes = {e.digest for e in edit.removed if e.holds and is_meant(e.concept)}
            names = Counter(e.concept for e in edit.added if e.holds and e.digest in likes)
            if names:
                return after_renames(snapshot, names.most_common(1)[0][0], change.number)
    return concept


def _targets(taught: Vocabulary, old: str, new: str) -> dict[Concept, Concept]:
    """Each concept that `old` names -> the concept that it becomes."""
    if old in taught.attributes and not taught.find(old):
        attribute, name = split_name(new)
        if attribute is not None:
            raise ComparelearnError(
                f"{old!r} is an attribute, so its new name cannot be attribute:word. Move its "
                "values one by one, or put a name with a colon in quotation marks."
            )
        targets = {each: Concept(name, each.word) for each in taught.attributes[old]}
    else:
        concept = grammar.look_up(old, taught)
        targets = {concept: _new_concept(taught, concept, new)}
    if all(before == after for before, after in targets.items()):
        raise ComparelearnError(f"{old!r} has that name already. Names ignore letter case.")
    return targets


def _new_concept(taught: Vocabulary, old: Concept, new: str) -> Concept:
    """A bare word keeps a value in its attribute, and merges a lone concept into a taught one."""
    attribute, word = (None, new) if new in {each.word for each in taught} else split_name(new)
    if attribute is not None:
        return Concept(attribute, word)
    if taught.attributes[old.attribute] != [Concept(old.word, old.word)]:
        return Concept(old.attribute, word)
    return grammar.look_up(word, taught) if taught.find(word) else Concept(word, word)


def _renamed(
    snapshot: Snapshot, moved: list[Example], targets: Mapping[Concept, Concept], target: str
) -> list[Example]:
    """The examples under their new names. In a merge, a like of either concept beats an unlike."""
    likes = [each for each in snapshot.examples.of(target) if each.holds]
    pictures = pictures_of(snapshot, (each.row for each in [*likes, *moved]))
    liked = {(each.concept, pictures[each.row]) for each in likes}
    renamed = (each._replace(concept=targets[each.concept]) for each in moved)
    return [each for each in renamed if (each.concept, pictures[each.row]) not in liked]
