import shutil

import pytest

from comparelearn import ComparelearnError


def found(workspace, query):
    return {hit.path for hit in workspace.search(query, top=0)}


def ranking(workspace, query):
    return [(hit.path, hit.probability) for hit in workspace.search(query, top=0, threshold=0)]


def examples(workspace):
    return {each.name: (each.examples, each.counter_examples) for each in workspace.concepts()}


def test_formulas_find_exactly_the_right_images(taught, photos):
    assert found(taught, "red and not bar") == set(photos.glob("red/post-*"))
    assert found(taught, "not (red or green) or post") == {
        *photos.glob("blue/*"),
        *photos.glob("*/post-*"),
    }
    assert found(taught, "red and green") == set()


def test_top_and_threshold_cut_one_ranking(taught):
    everything = taught.search("red or bar", top=0, threshold=0)
    chances = [hit.probability for hit in everything]
    assert len(everything) == 60
    assert chances == sorted(chances, reverse=True)
    assert taught.search("red or bar") == everything[:20]
    assert taught.search("red or bar", top=0) == everything[:40]
    for hit in everything:
        neither = (1 - hit.terms["red"]) * (1 - hit.terms["bar"])
        assert hit.probability == pytest.approx(1 - neither, abs=1e-6)


def test_describe_agrees_with_search(taught):
    (hit,) = taught.search("green", top=1)
    (description,) = taught.describe(hit.path)
    assert description.concepts["green"] == pytest.approx(hit.probability)


@pytest.mark.parametrize("learner", ["discriminant", "heads"])
def test_one_concept_from_likes_and_unlikes(workspace, photos, learner):
    workspace.index(photos)
    unlike = [*photos.glob("green/*-[0-2].png"), *photos.glob("blue/*-[0-2].png")]
    workspace.teach("Warm", like=photos.glob("red/*-[0-4].png"), unlike=unlike, learner=learner)
    assert found(workspace, "warm") == set(photos.glob("red/*"))
    assert workspace.concepts()[0].learner == learner


def test_without_unlikes_the_indexed_images_are_the_negative_examples(workspace, photos):
    likes = list(photos.glob("red/*-[0-2].png"))
    with pytest.raises(ComparelearnError, match="nothing to compare"):
        workspace.teach("mine", like=likes)
    assert workspace.concepts() == []
    workspace.index(photos)
    workspace.teach("mine", like=likes)
    best = workspace.search("mine", top=20, threshold=0)
    assert {hit.path for hit in best} == set(photos.glob("red/*"))
    assert set() < found(workspace, "mine") <= set(photos.glob("red/*"))


def test_values_taught_one_by_one_exclude_each_other_and_leave_room_for_none(workspace, photos):
    workspace.index(photos)
    for colour in ("red", "green"):
        workspace.teach(colour, like=photos.glob(f"{colour}/*-[0-5].png"), attribute="color")
    assert ranking(workspace, "red and green")[0][1] == 0
    assert found(workspace, "not red and not green") == set(photos.glob("blue/*"))


def test_teaching_goes_on_after_the_example_files_are_gone(workspace, photos):
    workspace.teach("warm", like=photos / "red", unlike=photos / "green")
    shutil.rmtree(photos / "red")
    workspace.teach("warm", unlike=photos / "blue")
    workspace.forget("warm", example=photos / "red/bar-0.png")
    assert examples(workspace) == {"warm": (19, 40)}


def test_an_image_counts_once_and_its_later_label_wins(taught, photos):
    shutil.copy(photos / "red/bar-0.png", "twin.png")
    taught.teach("red", like=["twin.png", photos / "red/bar-1.png"])
    assert examples(taught)["red"] == (12, 24)
    taught.teach("green", like="twin.png")
    taught.teach("red", unlike=photos / "red/bar-1.png")
    assert (examples(taught)["red"], examples(taught)["green"]) == ((10, 26), (13, 22))


def test_teaching_one_attribute_changes_no_other(taught, photos):
    before = ranking(taught, "bar")
    taught.teach("red", like=photos / "red")
    taught.teach("odd", like=photos.glob("*/*-1.png"), unlike=photos.glob("*/*-2.png"))
    taught.forget("green")
    assert ranking(taught, "bar") == before


def test_a_forgotten_values_images_can_stay_as_unlikes_of_the_others(taught, photos):
    taught.forget("red", keep_as_unlikes=True)
    assert found(taught, "green or blue") == {*photos.glob("green/*"), *photos.glob("blue/*")}
    assert taught.interpret("red").untaught == ['"red"']
    assert [each.name for each in taught.forget("color")] == ["bar", "post"]


def test_a_word_of_two_attributes_is_named_in_full(taught, photos):
    report = taught.teach("red", like=photos / "blue", attribute="team")
    assert report.notes == ["In a query, write team:red."]
    assert taught.search("team:red and bar")[0].terms.keys() == {"team:red", "bar"}


def test_free_text_is_marked_as_untaught(taught):
    hit, *_ = taught.search('red and not "a wooden table"', threshold=0)
    assert hit.untaught == ['"a wooden table"']
    assert hit.probability == pytest.approx(hit.terms["red"] * (1 - hit.terms['"a wooden table"']))


def test_a_missing_or_broken_example_stops_teaching_and_changes_nothing(taught, photos):
    before = examples(taught)
    (photos / "red/bar-9.png").write_bytes(b"junk")
    for like, message in [(photos / "red", r"bar-9\.png: not an image"), ("x.png", "no such file")]:
        with pytest.raises(ComparelearnError, match=message):
            taught.teach("red", like=like)
    assert examples(taught) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "new", "like": "photos/red", "unlike": "photos"}, "both as like and as unlike"),
        ({"name": "color", "like": "photos/red"}, "is an attribute"),
        ({"name": "new", "unlike": "photos/red"}, "with `like`"),
        ({"name": " ", "like": "photos/red"}, "A name must have"),
        ({"name": "new", "like": "photos/red", "learner": "magic"}, "Choose from: discriminant"),
        ({"name": "new", "labels": "photos/train.csv"}, "either"),
        ({"labels": "photos/train.csv", "attributes": ["size"]}, "It has: color, shape"),
    ],
)
def test_mistakes_are_named(taught, arguments, message):
    with pytest.raises(ComparelearnError, match=message):
        taught.teach(**arguments)


def test_evaluation_counts_what_it_leaves_out(taught, photos):
    with (photos / "test.csv").open("a") as table:
        table.write("red/bar-0.png,red,\nred/bar-1.png,pink,bar\nred/bar-2.png,green,bar\n")
    result = taught.evaluate(photos / "test.csv")
    assert (result.images, result.left_out, result.seen) == (25, 2, 1)
    assert result.mar == {"color": 24 / 25, "shape": 1.0, "all": 24 / 25}
    assert "pink" in result.notes[0]


def test_contradictory_rows_are_reported_and_the_later_wins(workspace, photos):
    with (photos / "train.csv").open("a") as table:
        table.write("red/bar-0.png,green,bar\n")
    (note,) = workspace.teach(labels=photos / "train.csv").notes
    assert f"color of {photos}/red/bar-0.png" in note
    assert examples(workspace)["green"] == (13, 23)


def test_an_empty_list_of_examples_forgets_nothing(command, taught, photos):
    before = examples(taught)
    with pytest.raises(ComparelearnError, match="No example is given"):
        taught.forget("red", example=photos.glob("nothing/*"))
    command.refusal("forget", "red", "--example")
    assert examples(taught) == before


def test_a_concept_named_and_is_taught_and_says_how_to_write_it(workspace, photos):
    workspace.index(photos)
    report = workspace.teach("AND", like=photos / "red", unlike=[photos / "blue", photos / "green"])
    assert report.notes == ['In a query, write "and".']
    assert found(workspace, '"and"') == set(photos.glob("red/*"))


def test_a_value_with_one_example_is_taught_with_a_note(workspace, photos):
    with (photos / "train.csv").open("a") as table:
        table.write("red/bar-9.png,pink,bar\n")
    (note,) = workspace.teach(labels=photos / "train.csv").notes
    assert note.endswith("expect mistakes on: pink.")
    assert examples(workspace)["pink"] == (1, 36)


@pytest.mark.parametrize("job", ["teach", "evaluate"])
def test_a_row_whose_image_is_missing_is_not_dropped(taught, photos, job):
    with (photos / "test.csv").open("a") as table:
        table.write("red/gone.png,red,bar\n")
    with pytest.raises(ComparelearnError, match=r"gone\.png: no such file"):
        getattr(taught, job)(labels=photos / "test.csv")


def test_a_folder_with_a_subfolder_for_each_value_teaches(workspace, photos):
    (photos / "test.csv").unlink()
    workspace.index(photos)
    workspace.teach(labels=photos)
    assert found(workspace, "green") == set(photos.glob("green/*"))
