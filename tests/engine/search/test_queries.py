"""Queries as people type them: how they are read, what is said about them, and where hits are."""

import numpy as np
import pytest

from comparelearn import Workspace
from comparelearn.engine.search.explaining import _around_best


def notes(workspace, query):
    return {note.query: note.text for note in workspace.interpret(query).notes}


def answers(hits):
    return [(hit.path, hit.probability) for hit in hits]


def test_an_untaught_word_is_free_text_and_is_marked(taught, command):
    hits = command.json("search", "Dogs!", "--threshold", "0")
    assert [hit["untaught"] for hit in hits] == [['"dogs"']] * 20
    assert 'as free text: "dogs"' in command("search", "dogs", "--threshold", "0").err


def test_the_command_says_how_it_read_a_query(taught, command):
    assert "Read as: red and not bar" in command("search", "red", "-bar").err
    assert "Read as: something(red and bar)" in command("search", "a red bar").err
    assert "Did you mean, with what is taught: green" in command("search", "gren").err
    assert "Read as" not in command("search", "red and not bar").err
    assert "Unknown option --tpo" in command.refusal("search", "red", "--tpo", "3")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("rde or blue", "red or blue"),
        ("Posst!", "post"),
        ("red barr", "something(red and bar)"),
        ("wobbly post", 'post and "wobbly post"'),
        ("colour:red", "red"),
    ],
)
def test_taught_names_that_are_near_are_suggested(taught, typed, meant):
    assert "Did you mean" in notes(taught, typed)[meant]


@pytest.mark.parametrize(("typed", "meant"), [("Posts!", "post"), ("red bars", "a red bar")])
def test_a_plural_finds_the_taught_concept(taught, typed, meant):
    assert taught.search(typed) == taught.search(meant) != []


def test_a_word_that_is_near_no_name_gets_no_suggestion(taught):
    assert notes(taught, "a dog on a beach") == notes(taught, "car") == notes(taught, '"rde"') == {}


def test_an_idiom_and_a_formula_each_give_the_other_reading(taught, monkeypatch):
    monkeypatch.setattr(
        "comparelearn.engine.search.free_text.is_idiom", lambda _, a, b: a == "black"
    )
    assert taught.interpret("black and white").reading == '"black and white"'
    assert '"black" and "white"' in notes(taught, "black and white")
    assert taught.interpret("cat and dog").reading == '"cat" and "dog"'
    assert '"cat and dog"' in notes(taught, "cat and dog")


@pytest.mark.parametrize("query", ["bar and post", "bar post"])
def test_two_values_of_one_attribute_say_why_and_give_the_form_for_two_objects(
    taught, query, caplog
):
    assert taught.search(query) == []
    assert "bar and post are values of shape" in caplog.text
    (two_objects,) = notes(taught, query)
    assert two_objects == "something(bar) and something(post)"
    assert notes(taught, two_objects) == {}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("red bar blue post", "something(red and bar) and something(blue and post)"),
        ("red and (green or blue)", "something(red) and (something(green) or something(blue))"),
        ("bar and post and not something(bar)", None),
    ],
)
def test_the_form_for_two_objects_keeps_their_words_together_and_can_be_true(taught, typed, meant):
    assert "are values of" in notes(taught, typed)[meant]


def test_a_list_after_without_gives_the_narrower_reading_too(taught):
    assert "(bar and not red) or blue" in notes(taught, "bar without red or blue")


def test_two_colours_describe_one_thing(taught):
    assert taught.interpret("pink and white bus").reading == '"pink and white bus"'


def test_a_contradiction_says_so(taught):
    assert "contradicts itself" in notes(taught, "red bar and not something(red)")[None]


def test_adjacent_words_use_the_teaching(taught, photos):
    hits = taught.search("red bar", top=None)
    assert {hit.path for hit in hits} == set(photos.glob("red/bar-*"))
    assert dict(answers(hits)) == pytest.approx(
        dict(answers(taught.search("something(bar & red)")))
    )
    assert [*hits[0].terms] == ["red", "bar"]
    assert not hits[0].untaught


def test_something_of_a_phrase_is_as_likely_as_the_phrase(taught):
    inside, outside = (
        {hit.path: hit.probability for hit in taught.search(query, top=None, threshold=0)}
        for query in ("something(a dog)", "a dog")
    )
    assert inside == pytest.approx(outside)


def test_without_regions_it_is_the_whole_image_and_says_so(taught, photos, tiny_backbone, caplog):
    taught.export("index.npz")
    ready = Workspace("ready", backbone=tiny_backbone)
    ready.index(embeddings="index.npz")
    ready.teach(labels=photos / "train.csv")
    hits = ready.search("red bar")
    assert answers(hits) == answers(ready.search("red and bar"))
    assert hits[0].box is None
    assert caplog.text.count("answered for the whole image") == 1


def test_a_pack_locates_as_its_source_does(taught, photos, tiny_backbone, by_model):
    taught.save_pack("pack")
    other = Workspace("other", backbone=tiny_backbone)
    other.index(photos)
    other.load_pack("pack")
    assert other.search("red bar") == taught.search("red bar")


def test_hits_have_a_box_if_something_is_sought(taught, command):
    for query in ("red", "red bar", "a dog", "red or not bar"):
        for hit in command.json("search", query, "--threshold", "0"):
            left, top, right, bottom = hit["box"]
            assert 0 <= left < right <= 1
            assert 0 <= top < bottom <= 1
    assert command.json("search", "not red")[0]["box"] is None


def test_a_box_joins_the_regions_that_touch_the_best_one_and_score_alike():
    best, alike, worse, apart = (
        [51, 51, 102, 102],
        [102, 0, 153, 102],
        [0, 0, 51, 255],
        [204] * 2 + [255] * 2,
    )
    boxes, fits = np.array([[worse, best, alike, apart]], np.uint8), np.array([[0.2, 1, 0.9, 0.99]])
    assert _around_best(boxes, fits).tolist() == [[0.2, 0, 0.6, 0.4]]


def test_a_sheet_draws_the_box_and_takes_one_hit_or_a_generator(taught, tmp_path):
    hits = taught.search("red bar", top=3)
    taught.contact_sheet((hit for hit in hits), "three.html")
    assert (tmp_path / "three.html").read_text().count('class="box"') == 3
    taught.contact_sheet(hits[0], "one.html")
    left, top, right, bottom = (100 * share for share in hits[0].box)
    inset = f"{top:.1f}% {100 - right:.1f}% {100 - bottom:.1f}% {left:.1f}%"
    assert inset in (tmp_path / "one.html").read_text()
    assert [copy.name for copy in taught.copy(hits[0], "copies")] == [hits[0].path.name]


def test_a_search_by_likeness_shows_distances(taught, photos, command):
    like = "search", "--like", photos / "red/bar-0.png", "--top", "2"
    distance = command.json(*like)[0]["distance"]
    assert command(*like).out.startswith(f"distance {distance:.3f}")
    header, first, _ = command(*like, "--csv").out.splitlines()
    assert header.endswith('"distance","xmin","ymin","xmax","ymax"')
    assert first.split(",")[-5] == str(distance)
