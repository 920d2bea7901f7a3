"""`teach`, `forget` and marks follow the same rules."""

import pytest

from comparelearn import ComparelearnError
from comparelearn.engine.teach.edit_examples import attributes_to_edit, edit_examples
from comparelearn.logic import Concept
from comparelearn.store import Example, ExampleChange

WAYS_TO_LOSE_A_LIKE = {
    "teach another value": lambda workspace, path: workspace.teach("red", like=path),
    "forget it": lambda workspace, path: workspace.forget("pink", example=path),
    "mark another value": lambda workspace, path: workspace.mark("red", like=path),
    "clear its mark": lambda workspace, path: workspace.mark("pink", clear=path),
}


@pytest.fixture
def only_like(taught, photos):
    taught.teach("pink", attribute="color", like=photos / "red/bar-9.png")
    return photos / "red/bar-9.png"


@pytest.mark.parametrize("way", WAYS_TO_LOSE_A_LIKE)
def test_a_concept_is_removed_with_its_last_like(taught, only_like, way):
    WAYS_TO_LOSE_A_LIKE[way](taught, only_like)
    assert {each.name for each in taught.concepts()} == {"red", "green", "blue", "bar", "post"}


@pytest.mark.parametrize("way", WAYS_TO_LOSE_A_LIKE)
def test_the_last_like_stays_while_there_are_unlikes(taught, photos, only_like, way):
    taught.teach("pink", unlike=photos / "blue/bar-9.png")
    before = taught.concepts()
    with pytest.raises(ComparelearnError, match="no image that shows 'pink'"):
        WAYS_TO_LOSE_A_LIKE[way](taught, only_like)
    assert taught.concepts() == before


def test_teach_says_which_concept_it_removed(taught, only_like):
    assert taught.teach("red", like=only_like).notes == [
        "Forgot pink: no example of it is left.",
        "Taught red: added 1 label, and removed 1 label of pink. `undo()` takes that back.",
    ]


def test_the_change_lists_what_was_replaced_and_its_reverse_restores_it(taught):
    context = taught._context
    with context.store.write() as snapshot:
        color, before = attributes_to_edit(snapshot, ["color"]), snapshot.examples.of("color")
        first, second, *_ = (each for each in before if each.concept.word == "red")
        green = Example(Concept("color", "green"), first.row, True, first.path)
        change = edit_examples(context, snapshot, color, add=[green, second])
        assert change == ExampleChange(removed={first}, added={green})
        edit_examples(context, snapshot, color, remove=change.added, add=change.removed)
        assert snapshot.examples.of("color") == before
