"""A renamed concept is the one that teaching under the new name would have made."""

import shutil

import pytest

from comparelearn import ComparelearnError, Workspace
from tests.engine.teach.test_history import state
from tests.engine.teach.test_teaching import examples


def names(workspace):
    return [f"{each.attribute}:{each.name.split(':', 1)[-1]}" for each in workspace.concepts()]


def test_a_corrected_name_answers_as_if_it_had_been_typed_right(command, taught, photos):
    twin = Workspace(shutil.copytree(taught.folder, "twin"))
    for workspace, name in ((taught, "wram"), (twin, "warm")):
        workspace.teach(name, like=photos / "red", unlike=photos / "blue")
        workspace.teach("last", like=photos / "green")
    assert command.json("rename", "Wram", "WARM") == command.json("concepts")
    assert state(taught) == state(twin)


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("red", "rouge", {"color:red", "color:rouge"}),
        ("red", "bar", {"color:red", "color:bar"}),
        ("red", "red:red", {"color:red", "red:red"}),
        ("color:red", "team:reds", {"color:red", "team:reds"}),
        ("warm", "mood:warm", {"warm:warm", "mood:warm"}),
        ("warm", "warm:very", {"warm:warm", "warm:very"}),
        ("warm", "red", {"warm:warm"}),
        ("warm", 'ratio:"16:9"', {"warm:warm", "ratio:9"}),
        ("shape", "form", {"shape:bar", "shape:post", "form:bar", "form:post"}),
    ],
)
def test_what_a_new_name_means(taught, photos, old, new, changed):
    taught.teach("warm", like=photos / "red")
    before = names(taught)
    taught.rename(old, new)
    assert set(names(taught)).symmetric_difference(before) == changed


def test_in_a_merge_a_like_of_either_concept_beats_an_unlike(taught, photos):
    taught.teach("dog", like=photos.glob("red/bar-*"), unlike=photos.glob("red/post-[01].png"))
    taught.teach("dogs", like=photos.glob("red/post-*"), unlike=[photos / "red/bar-0.png"])
    taught.teach("dogs", unlike=photos / "blue")
    change = taught.rename("dogs", "dog").change
    assert examples(taught)["dog"] == (20, 20)
    assert "moved 30 labels, and removed 3" in change.summary


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rde", "red", "not a taught concept. Did you mean red"),
        ("red", "Red", "has that name already"),
        ("red", " ", "A name must have"),
        ("red", "team:", "A name must have"),
        ("color", "a:b", "is an attribute"),
        ("red", "shape:shape", "is an attribute"),
    ],
)
def test_a_refused_name_changes_nothing(taught, old, new, message):
    with pytest.raises(ComparelearnError, match=message):
        taught.rename(old, new)
    assert len(taught.history()) == 1


def test_a_packs_concept_is_neither_renamed_nor_merged_into(taught):
    taught.load_pack(taught.save_pack("pack", "color").pack, replace=True)
    for old, new in (("red", "rouge"), ("bar", "color:red")):
        with pytest.raises(ComparelearnError, match="came from a pack"):
            taught.rename(old, new)
