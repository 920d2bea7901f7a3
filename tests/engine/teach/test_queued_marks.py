"""Marks that are stored at once, and fitted afterwards."""

import hashlib
import random
import shutil

import pytest

from comparelearn import CannotUndoError, ComparelearnError, StoreError, Workspace
from comparelearn.store import Store
from comparelearn.store.mark_queue import Entries


def id_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def marks(workspace, name):
    found = workspace.marks(name)
    return set(found.likes), set(found.unlikes)


def ranking(workspace, query):
    return [(hit.path, hit.probability) for hit in workspace.search(query, top=0, threshold=0)]


@pytest.fixture
def indexed(workspace, photos):
    workspace.index(photos)
    return workspace


@pytest.fixture
def reds(photos):
    return sorted(photos.glob("red/*"))


@pytest.fixture
def blues(photos):
    return sorted(photos.glob("blue/*"))


def test_marks_need_no_lock_and_are_fitted_together(taught, blues):
    twin, tasks = Workspace(shutil.copytree(taught.folder, "twin")), []
    workspace = Workspace(taught.folder, progress=lambda *report: tasks.append(report))
    new = [path for path in blues if path.stem[-1] in "6789"]
    with Store(taught.folder).write():
        for path in new:
            workspace.queue_mark("blue", path, True)
        assert len(Workspace(taught.folder).marks("blue").likes) == 20
        assert not {each.path for each in workspace.suggest("blue", count=60)} & set(new)
        assert workspace.status().queued_marks == 8
    assert (workspace.fit_marks(), workspace.fit_marks()) == (8, 0)
    assert tasks.count(("Fitting", 0, 1)) == 1
    assert [each.added for each in workspace.history()[1:]] == [1] * 8
    twin.teach("blue", like=new)
    assert ranking(workspace, "blue") == ranking(twin, "blue")


@pytest.mark.parametrize("seed", range(3))
def test_any_marks_and_undos_give_what_a_plain_list_of_them_says(taught, photos, seed):
    """Before and after each fit, and wherever the fits fall."""
    rng, words = random.Random(seed), ["red", "pink", "teal"]
    paths = [photos / name for name in ("red/bar-0.png", "red/bar-9.png", "blue/bar-0.png")]
    state = dict(zip(paths, ["red", None, "blue"], strict=True)), set(), {}
    earlier = []
    for _ in range(30):
        if earlier and rng.random() < 0.25:
            word, state = earlier.pop()
            taught.queue_undo(word, attribute="color")
        else:
            word, path, holds = map(rng.choice, (words, paths, [True, True, False, None]))
            earlier.append((word, state))
            state = values, unlikes, taken = tuple(each.copy() for each in state)
            unlikes.discard((word, path))
            if holds and values[path] != word:
                taken[word, path], values[path] = values[path], word
            elif not holds and values[path] == word:
                values[path] = taken.get((word, path))
                unlikes.discard((values[path], path))
            if holds is False:
                unlikes.add((word, path))
            taught.queue_mark(word, path, holds, attribute="color")
        if rng.random() < 0.15:
            taught.fit_marks()
        check(taught, words, *state[:2])
    taught.fit_marks()
    check(taught, words, *state[:2])


def check(workspace, words, values, unlikes):
    for word in words:
        found = workspace.marks(word, attribute="color")
        assert not found.dropped
        for path, value in values.items():
            is_unlike = value not in (None, word) or (word, path) in unlikes
            shown = id_of(path) in found.likes, id_of(path) in found.unlikes
            assert shown == (value == word, is_unlike)


def test_a_wrong_first_like_can_be_marked_again(indexed, reds, blues):
    for path, holds in [(blues[0], False), (blues[1], True), (blues[1], False)]:
        indexed.queue_mark("rosy", path, holds)
        indexed.fit_marks()
    assert (indexed.concepts(), marks(indexed, "rosy")) == ([], (set(), {*map(id_of, blues[:2])}))
    indexed.teach("rosy", like=reds[0])
    assert indexed.concepts()[0].counter_examples == 2
    for likes, unlikes in [(0, 2), (1, 1), (0, 1), (0, 0)]:
        indexed.undo()
        assert tuple(map(len, marks(indexed, "rosy"))) == (likes, unlikes)


def test_waiting_unlikes_follow_their_images_and_teach_no_other_value(taught, photos, reds):
    before = ranking(taught, "red")
    taught.queue_mark("color:pink", reds[9], False)
    taught.fit_marks()
    assert ranking(taught, "red") == before
    taught.forget(["red", "green", "blue"])
    taught.drop(photos / "blue")
    taught.reclaim()
    taught.reindex()
    assert marks(taught, "color:pink") == (set(), {id_of(reds[9])})
    taught.forget("color")
    assert marks(taught, "color:pink") == (set(), set())


def test_a_forgotten_value_does_not_get_its_image_back(taught, reds):
    assert taught.queue_mark("blue", reds[0], True).other_value == "red"
    taught.forget("red")
    assert taught.queue_mark("blue", reds[0], False).other_value is None
    taught.fit_marks()
    assert "red" not in {each.name for each in taught.concepts()}


def test_each_author_undoes_their_own_and_skips_what_was_overruled(indexed, reds):
    for path, author in zip(reds, "aaba", strict=False):
        indexed.queue_mark("rosy", path, True, author=author)
    indexed.queue_mark("rosy", reds[3], False, author="b")
    with pytest.raises(CannotUndoError, match="changed elsewhere"):
        indexed.queue_undo("rosy", author="a")
    assert indexed.queue_undo("rosy", author="a").path == reds[1]
    indexed.fit_marks()
    assert marks(indexed, "rosy") == ({id_of(reds[0]), id_of(reds[2])}, {id_of(reds[3])})
    assert not indexed.marks("rosy", author="c").can_undo


def test_the_next_command_fits_what_a_stopped_program_left(indexed, reds, command):
    indexed.queue_mark("rosy", reds[0], True)
    assert [each["path"] for each in command.json("examples")] == [str(reds[0])]
    indexed.queue_mark("rosy", reds[1], True)
    indexed.forget("rosy")
    assert (indexed.fit_marks(), indexed.concepts()) == (0, [])


def test_a_kill_between_the_two_commits_repeats_nothing(indexed, reds, monkeypatch):
    for path in reds[:2]:
        indexed.queue_mark("rosy", path, True)
    with monkeypatch.context() as patch:
        patch.setattr(Entries, "settle", lambda *arguments: None)
        indexed.teach("rosy", unlike=reds[1])
    expected = {id_of(reds[0])}, {id_of(reds[1])}
    assert marks(indexed, "rosy") == expected
    assert indexed.fit_marks() == 2
    assert (marks(indexed, "rosy"), len(indexed.history())) == (expected, 3)


def test_a_mark_that_has_become_impossible_is_named_and_costs_no_other(indexed, reds, caplog):
    indexed.queue_mark("tone", reds[0], True)
    indexed.queue_mark("tone:warm", reds[1], True, author="a")
    indexed.queue_mark("rosy", reds[2], True)
    assert indexed.fit_marks() == 3
    assert [each.name for each in indexed.concepts()] == ["tone", "rosy"]
    (dropped,) = indexed.marks("tone:warm", author="a").dropped
    assert (dropped.id, "concept of its own" in dropped.problem) == (id_of(reds[1]), True)
    assert str(reds[1]) in caplog.text


def test_mistakes_store_nothing_and_damage_is_named(indexed, photos, reds):
    for call, message in [
        (lambda: indexed.queue_mark("rosy", reds[0], "no"), "True, False or None"),
        (lambda: indexed.queue_mark("rosy", "0" * 64, True), "not in the index"),
        (lambda: indexed.queue_mark("color:", reds[0], True), "1 to 200"),
        (lambda: indexed.queue_undo("rosy"), "nothing to undo"),
    ]:
        with pytest.raises(ComparelearnError, match=message):
            call()
    queue = indexed.folder / "marks.sqlite"
    assert not queue.exists()
    assert indexed.queue_mark('"16:9"', reds[0], True).word == "16:9"
    indexed.fit_marks()
    assert str(photos).encode() not in queue.read_bytes()
    queue.write_bytes(b"junk" * 1024)
    assert Workspace(indexed.folder).search('"16:9"')
    with pytest.raises(StoreError, match=r"marks\.sqlite is damaged"):
        indexed.teach("rosy", like=reds[0])


def test_a_mark_reads_no_more_examples_for_coming_after_many(indexed, photos, monkeypatch):
    def examples_read(files):
        read.clear()
        for number, file in enumerate(files):
            indexed.queue_mark("rosy", file, number % 2 == 0)
        indexed.queue_undo("rosy")
        with monkeypatch.context() as patch:  # The one fit reads them all.
            patch.setattr("comparelearn.engine.teach.fit_marks.refit", lambda *_, **__: None)
            indexed.fit_marks()
        return len(read)

    files, read = sorted(photos.glob("*/*.png")), []
    indexed.teach("rosy", like=files[0])
    monkeypatch.setattr(
        "comparelearn.store.examples.from_text", lambda text: read.append(text) or ()
    )
    first = examples_read(files[1:5])
    examples_read(files[5:56])
    assert examples_read(files[56:]) == first
