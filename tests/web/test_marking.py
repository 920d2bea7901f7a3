"""Teaching by marks: the same concept as the command line's, and an undo that is exact."""

import random
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from comparelearn import Region, StoreError, Workspace
from comparelearn.store import ExampleChange, Store
from tests.drawings import draw
from tests.web.conftest import client_of, eventually, id_of, serving


def stored(workspace):
    """Every attribute with its examples and its probabilities."""

    def read(snapshot):
        everything = slice(0, len(snapshot.images))
        return {
            name: (
                each.words,
                snapshot.examples.of(name),
                each.scores.read(everything).tolist(),
            )
            for name, each in snapshot.concepts.attributes().items()
        }

    return Store(workspace.folder).read(read)


def test_marks_teach_what_the_command_line_would(indexed, photos, api, tmp_path):
    twin = Workspace(shutil.copytree(indexed.folder, tmp_path / "twin"))
    likes, unlikes = ([photos / f"{c}/bar-{n}.png" for n in range(3)] for c in ("red", "blue"))
    for path in unlikes:
        marks = api.mark("Rosy", path, False)
    assert (marks["taught"], len(marks["unlikes"]), indexed.concepts()) == (False, 3, [])
    for path in likes:
        api.mark("Rosy", path, True)
    twin.teach("rosy", like=likes, unlike=unlikes)
    assert stored(indexed) == stored(twin)


def test_the_app_follows_the_command_line(indexed, photos, api):
    revisions = {api.get("status")["revision"]}
    api.mark("rosy", photos / "red/bar-0.png", True)
    first = api.chances("rosy")
    indexed.teach("rosy", like=photos / "red/post-0.png", unlike=photos / "blue")
    assert len(api.get("lesson", name="rosy")["unlikes"]) == 20
    expected = [(id_of(h.path), h.probability) for h in indexed.search("rosy", top=0, threshold=0)]
    assert first != api.chances("rosy") == expected
    revisions.add(api.get("status")["revision"])
    indexed.drop(photos / "green")
    assert len({*revisions, api.get("status")["revision"]}) == 3
    # Undo takes back its own mark alone.
    assert api.undo("rosy")["likes"] == [id_of(photos / "red/post-0.png")]
    assert indexed.concepts()[0].counter_examples == 20


@pytest.mark.parametrize(
    "subject", [{"name": "rosy"}, {"name": "red"}, {"name": "pink", "attribute": "color"}]
)
def test_undo_leads_back_through_every_earlier_state(taught, photos, api, subject):
    paths = [photos / f"{colour}/bar-{n}.png" for colour in ("red", "blue") for n in (0, 9)]
    rng = random.Random(1)

    def state():
        marks = api.get("lesson", **subject)
        return stored(taught), marks["likes"], marks["unlikes"], marks["can_undo"]

    states = []
    for holds in [False, False, True, None, True, False, True, None, False, True]:
        states.append(state())
        api.mark(**subject, path=rng.choice(paths), holds=holds)
    for expected in reversed(states):
        api.undo(**subject)
        assert state() == expected
    assert "nothing to undo" in api.post("lesson/undo", 400, **subject)["message"]


def test_undo_restores_a_model_that_teaching_again_would_not_give(indexed, photos, api):
    indexed.teach("rosy", like=photos / "red/bar-0.png")
    indexed.drop(photos / "green")
    before = stored(indexed)
    api.mark("rosy", photos / "red/bar-1.png", True)
    api.undo("rosy")
    assert stored(indexed) == before


def test_undo_outlives_reclaim_but_never_overrules_later_teaching(indexed, photos, api):
    first, second = photos / "red/bar-0.png", photos / "red/bar-1.png"
    for path, holds in [(first, True), (second, True), (second, False)]:
        api.mark("rosy", path, holds)
    indexed.drop(photos / "blue")
    indexed.reclaim()
    assert api.undo("rosy")["likes"] == [id_of(first), id_of(second)]
    indexed.teach("rosy", unlike=second)
    before = stored(indexed)
    assert "changed elsewhere" in api.undo("rosy", 400)["message"]
    assert stored(indexed) == before


def test_a_mark_that_cannot_be_taught_is_refused(indexed, photos, api):
    like = photos / "red/bar-0.png"
    indexed.teach("rosy", like=like, unlike=photos / "blue")
    before = stored(indexed)
    assert "concept of its own" in api.mark("x", like, True, 400, attribute="rosy")["message"]
    assert "1 to 200" in api.mark(" ", like, True, 400)["message"]
    for holds in (True, False):
        assert "not in the index" in api.mark("new", photos / "train.csv", holds, 400)["message"]
    assert stored(indexed) == before
    with Store(indexed.folder).write() as snapshot:  # As a pack leaves it.
        snapshot.examples.apply(ExampleChange(removed=frozenset(snapshot.examples.of("rosy"))))
    assert "pack" in api.mark("rosy", like, True, 400)["message"]
    assert api.get("concepts")[0]["likes"] == 0
    api.post("lesson/forget", 204, name="rosy")
    assert indexed.concepts() == []


def test_a_few_rounds_of_suggestions_lead_to_the_concept(taught, photos, api):
    paths = {id_of(path): path for path in photos.rglob("*.png")}
    wanted = {each for each, path in paths.items() if path.match("green/post-*")}
    subject, seen = {"name": "shoot", "start": "green or post"}, set()
    first = [hit["id"] for hit in api.get("search", q="green or post", limit=16)["hits"]]
    assert [each["id"] for each in api.get("lesson/offers", **subject, skip=first[:8])] == first[8:]
    api.mark("shoot", photos / "green/post-0.png", True)
    assert api.get("lesson/quality", name="shoot")["quality"] is None
    for _ in range(3):
        suggested = {each["id"] for each in api.get("lesson/offers", **subject)}
        assert len(suggested - seen) == 8
        seen |= suggested
        for each in suggested:
            api.mark("shoot", paths[each], each in wanted)
    assert {hit["id"] for hit in api.get("search", q="shoot")["hits"]} == wanted
    quality = api.get("lesson/quality", name="shoot")["quality"]
    assert quality["likes"] + quality["unlikes"] == 25
    assert quality["balanced_accuracy"] > 0.8


@pytest.mark.parametrize(
    ("start", "query"),
    [("", '"dog"'), ("salt and", '"salt and"'), ("a dog", "a dog")],
)
def test_any_start_can_be_searched(api, start, query):
    assert api.get("lesson", name="dog", start=start)["query"] == query


def test_twenty_clients_search_while_one_teaches(taught, photos, api):
    api.mark("rosy", photos / "red/post-0.png", True)

    def search(number):
        query, searches = ["rosy", "rosy and not bar", 'rosy or "a post"'][number % 3], 0
        while not (teaching.done() and searches):
            assert (
                len(api.get("search", q=query, threshold=0, offset=number)["hits"]) == 60 - number
            )
            searches += 1

    with ThreadPoolExecutor(21) as pool:
        paths = [photos / f"red/bar-{n}.png" for n in range(3)]
        teaching = pool.submit(lambda: [api.mark("rosy", path, True) for path in paths])
        list(pool.map(search, range(20)))
    assert len(teaching.result()[-1]["likes"]) == 4


def test_unlikes_before_the_first_like_outlive_the_server(indexed, photos):
    with serving(indexed.folder) as url, client_of(url) as api:
        api.mark("rosy", photos / "blue/bar-0.png", False)
    with serving(indexed.folder) as url, client_of(url) as api:
        marks = api.mark("rosy", photos / "red/bar-0.png", True)
    assert marks["unlikes"] == [id_of(photos / "blue/bar-0.png")]
    assert indexed.concepts()[0].counter_examples == 1


def test_marks_are_kept_while_fitting_fails(indexed, photos, api, monkeypatch):
    def fail(*arguments, **options):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr("comparelearn.engine.concepts.probabilities.Scorer.score", fail)
        api.post("lesson/mark", name="rosy", image=id_of(photos / "red/bar-0.png"), holds=True)
        assert eventually(lambda: api.get("status")["problem"]) == "The disk is full."
    assert len(api.mark("rosy", photos / "red/bar-1.png", True)["likes"]) == 2
    assert eventually(lambda: not api.get("status")["problem"])
    assert indexed.concepts()[0].examples == 2


def step(path, holds, **more):
    return {"key": uuid.uuid4().hex, "image": id_of(path), "holds": holds, **more}


def test_steps_that_are_sent_again_count_once(indexed, photos, api):
    first, second, third = (step(photos / "red/bar-0.png", each) for each in (True, False, None))
    steps = [first, second, second | {"is_undo": True}, step(photos / "train.csv", True)]
    for sent in (steps[:2], steps, steps[:1], steps[2:3]):
        answer = api.post("lesson/steps", name="rosy", steps=sent)
        api.wait_for_fit()
        assert [bool(each["refusal"]) for each in answer["outcomes"]] == [
            s is steps[3] for s in sent
        ]
    assert (answer["likes"], len(indexed.history())) == ([first["image"]], 3)
    assert api.post("lesson/steps", name="rosy", steps=[third])["likes"] == []


def test_a_box_is_taught_as_the_command_line_would(indexed, photos, api, tmp_path):
    twin = Workspace(shutil.copytree(indexed.folder, tmp_path / "twin"))
    path, box = photos / "red/bar-0.png", (0.1, 0.2, 0.6, 0.7)
    steps = [step(path, True), step(path, True, box=box)]
    api.post("lesson/steps", name="rosy", steps=steps)
    api.wait_for_fit()
    twin.teach("rosy", like=Region(path, box))
    assert stored(indexed) == stored(twin)
    api.post("lesson/steps", name="rosy", steps=[steps[1] | {"is_undo": True}])
    api.wait_for_fit()
    assert [each.boxes for each in indexed.examples()] == [()]


def test_marks_follow_a_concept_through_renames_and_their_undo(taught, photos, api):
    since = api.get("lesson", name="red")["change"]
    taught.rename("red", "rosy")
    taught.rename("color", "hue")
    old = {"name": "red", "attribute": "color", "since": since}
    answer = api.mark(**old, path=photos / "red/bar-9.png", holds=True)
    assert (answer["attribute"], answer["word"], len(answer["likes"])) == ("hue", "rosy", 13)
    assert len(taught.concepts()) == 5
    assert not api.get("lesson", name="red", since=answer["change"])["taught"]
    taught.undo(taught.rename("rosy", "pink"))
    assert api.get("lesson", **old)["word"] == "rosy"


def test_a_change_that_would_remove_concepts_names_them_and_changes_nothing(taught, api):
    before = stored(taught)
    refusal = api.post("rename", 409, old="color", new="shape", may_remove=[])
    assert refusal["removed"] == ["bar", "post"]
    assert api.post("rename", 409, old="red", new="blue", may_remove=[])["removed"] == ["red"]
    assert len(api.post("undo", 409, change=1, may_remove=["red"])["removed"]) == 5
    assert (stored(taught), len(api.get("history"))) == (before, 1)
    api.post("rename", old="red", new="rosy", may_remove=[])
    api.post("rename", old="color", new="shape", may_remove=refusal["removed"])
    assert [each["number"] for each in api.get("history", last=2)] == [3, 2]


@pytest.mark.parametrize("as_form", [False, True])
def test_an_upload_is_described_and_not_stored(taught, photos, api, as_form):
    def upload(content):
        sent = {"files": {"image": ("new.png", content)}} if as_form else {"content": content}
        return api.http.post("/api/describe", **sent)

    draw("blue", "post", "new").resize((900, 900)).save("new.bmp")
    before, (expected,) = taught.status(), taught.describe("new.bmp")
    found = upload(Path("new.bmp").read_bytes()).json()
    assert (found["values"], found["concepts"]) == (expected.values, expected.concepts)
    assert taught.status() == before
    assert [upload(each).status_code for each in (b"", b"no image")] == [400, 400]
