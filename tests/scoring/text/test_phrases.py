"""Typed phrases in a made-up world, where each everyday word has a direction of its own."""

import json
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logsumexp

from comparelearn.arrays import take, unit_rows
from comparelearn.scoring.projections import Exact
from comparelearn.scoring.text import fitted, phrases, siblings
from comparelearn.scoring.text.evidence import TEMPERATURE, Siblings, Word
from comparelearn.scoring.text.reader import TextReader
from comparelearn.scoring.text.values import COLOURS, MATERIALS
from comparelearn.scoring.text.vocabulary import Everyday

WIDTH = 1024
WORDS = Everyday.built_in()
FILLERS = {"a", "photo", "of", "on"}


def vector(word):
    """Kinds of one thing resemble each other, as they do in CLIP. "quokka" is not listed."""
    broader = ["animal"] if word == "quokka" else WORDS.broader(word)
    own, *shared = (
        np.random.default_rng(zlib.crc32(each.encode())).normal(size=WIDTH)
        for each in (word, *broader)
    )
    return unit_rows(own + 0.4 * sum(shared))


def encode(texts):
    return np.array([sum(map(vector, {*text.split()} - FILLERS)) for text in texts])


def images(*shown):
    """Each image has two regions, and a cosine of about 0.15 with what they show, as CLIP has."""
    regions = np.array([unit_rows(encode(each)) for each in shown])
    noise = unit_rows(np.random.default_rng(0).normal(size=regions.shape))
    regions = unit_rows(0.25 * regions + noise)
    return {"final": regions.mean(axis=1), "regions": np.rint(127 * regions).astype(np.int8)}


@pytest.fixture(scope="module")
def reader():
    curves = json.loads((fitted.FOLDER / f"{fitted.LENDER}.json").read_text())
    vectors = fitted.everyday_vectors(encode, ["{}"])
    known = fitted.Fitted(
        "", "", ["{}"], curves["with_regions"], curves["without_regions"], vectors
    )
    return TextReader(encode, known)


SCENES = images(
    *[("terrier", "grass"), ("woman", "jeans"), ("goose", "lake"), ("quokka", "grass")],
    *[("red bus", "street"), ("blue bus", "red flag"), ("red car", "street"), ("sofa", "lamp")],
)


def passing(reader, text, features=SCENES):
    return np.flatnonzero(reader.phrase(text, features).log_odds(features) > 0).tolist()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        *[("dog", [0]), ("animals", [0, 2, 3]), ("people", [1]), ("clothes", [1])],
        *[("quokka", [3]), ("walrus", [])],
        *[("vehicle", [4, 5, 6]), ("red bus", [4]), ("a blue bus", [5])],
    ],
)
def test_a_word_is_found_by_its_kinds_and_a_value_on_its_noun(reader, text, rows):
    assert passing(reader, text) == rows


def test_an_index_that_only_shows_the_word_still_passes(reader):
    assert passing(reader, "bus", take(SCENES, np.array([4, 5]))) == [0, 1]
    assert passing(reader, "bus", take(SCENES, np.array([4]))) == [0]
    assert passing(reader, "bus", take(SCENES, np.array([7]))) == []


def test_an_image_scores_the_same_alone_as_among_others(reader):
    phrase = reader.phrase("red bus", SCENES)
    alone = [phrase.log_odds(take(SCENES, slice(row, row + 1)))[0] for row in range(8)]
    np.testing.assert_allclose(alone, phrase.log_odds(SCENES), atol=1e-4)


def test_an_everyday_word_needs_no_text_encoder(reader, monkeypatch):
    monkeypatch.setattr(reader, "_encode_texts", None)
    assert passing(reader, "dogs") == [0]


def test_the_log_odds_are_those_of_a_softmax():
    rng = np.random.default_rng(0)
    own, everyday, whole = (unit_rows(rng.normal(size=(n, 8))) for n in (2, 5, 3))
    rivalry = np.float32([1, 0, 0.25, 1, 0])
    scores = Word(own, everyday, rivalry, own[0], own[0]).scores(Exact({"final": whole}))
    expected = logsumexp(TEMPERATURE * whole @ own.T, axis=1)
    expected -= logsumexp(TEMPERATURE * whole @ everyday.T, axis=1, b=rivalry)
    np.testing.assert_allclose(scores[:, 0], expected, atol=1e-3)
    margins = Siblings(np.eye(3, dtype="f"), None).evidence(
        Exact({"final": np.float32([[0.8, 0, 0.6]])})
    )
    assert margins[0] == pytest.approx([0.2 * TEMPERATURE] * 2)


@pytest.mark.parametrize("rivals", [3, 200])
def test_a_pruned_word_scores_images_like_its_own_as_the_whole_one_does(rivals):
    rng = np.random.default_rng(0)
    own, everyday = (unit_rows(rng.normal(size=(n, WIDTH))) for n in (20, rivals))
    word = Word(own, everyday, rng.random(rivals), own[0], own[0])
    like = own[5] + everyday[2] + everyday[1]
    seen, unseen = unit_rows(0.02 * like + rng.normal(size=(2, 50, WIDTH)) / 300 + 1 / 32)
    pruned = word.pruned(seen)
    assert len(pruned.own) + len(pruned.everyday) < 20
    found, expected = (each.scores(Exact({"final": unseen})) for each in (pruned, word))
    np.testing.assert_allclose(found, expected, atol=0.2)


def test_pruned_siblings_keep_the_closest_rival():
    texts, whole = np.eye(12, dtype="f"), np.zeros((1, 12), "f")
    whole[0, [0, 9]] = 0.8, 0.6
    pruned = Siblings(texts, None).pruned(whole)
    assert len(pruned.texts) < len(texts) / 2
    assert pruned.evidence(Exact({"final": whole}))[0] == pytest.approx([0.2 * TEMPERATURE] * 2)


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=4))
def test_independent_factors_multiply(factors):
    (joined,) = phrases.of_all([np.array([each]) for each in factors])
    assert expit(joined) == pytest.approx(np.prod(expit(factors)), rel=1e-9)
    assert joined <= min(factors) + 1e-9


def test_the_box_of_a_value_and_a_noun_is_on_the_one_that_has_both(reader):
    features = images(("blue bus", "red bus"), ("red bus", "blue bus"), ("red flag", "red bus"))
    places = reader.phrase("red bus", features).places(Exact(features))
    assert places.argmax(axis=1).tolist() == [1, 0, 1]


def test_a_blurry_part_does_not_make_a_picture_blurry(reader):
    features = images(("blurry", "blurry"), ("in sharp focus", "in sharp focus"))
    phrase, before = reader.phrase("blurry", features), passing(reader, "blurry", features)
    features["regions"][1, 0] = features["regions"][0, 0]
    assert before == passing(reader, "blurry", features) == [0]
    assert not phrase.places(Exact(features)).any()


@pytest.mark.parametrize(("value", "usual"), [("blue", COLOURS), ("metal", MATERIALS)])
def test_a_values_siblings_need_one_text_and_fixed_prompts_none(value, usual, monkeypatch):
    """The noun is taken out of those that the prediction is fitted on."""
    known = fitted.shipped(
        json.loads(next(fitted.FOLDER.glob("*SigLIP2*.json")).read_bytes())["fingerprint"]
    )
    monkeypatch.setattr(siblings, "_NOUNS", [noun for noun in siblings._NOUNS if noun != "truck"])
    asked = []

    def encode(texts):
        asked.extend(texts)
        return np.array([known.fixed[text.replace("van", "truck")] for text in texts])

    reader = TextReader(encode, known)
    reader.parts("green")
    ((_, found),) = reader.parts(f"{value} van")[1]
    assert asked == [f"a photo of a {value} van"]
    others = (each for each in usual if each != value)
    exact = np.array([known.fixed[f"a photo of a {each} truck"] for each in (value, *others)])
    np.testing.assert_allclose(found.texts[0], exact[0], atol=1e-6)
    for axis in (0, 1):
        assert [*(found.texts @ exact.T).argmax(axis=axis)] == [*range(len(usual))]
