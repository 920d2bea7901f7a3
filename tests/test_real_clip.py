"""Real CLIP on real photographs, held to the figures that the docs promise."""

import shutil

import numpy as np
import pytest

from benchmarks import set_cards
from benchmarks.free_text import sample_photographs
from comparelearn import Workspace
from comparelearn.arrays import unit_rows
from comparelearn.inputs.images.decode import decode

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cards(shared_data, tmp_path_factory):
    return set_cards.Cards(shared_data, tmp_path_factory.mktemp("cards").resolve())


@pytest.fixture(scope="module")
def from_all_rows(cards):
    return set_cards.all_rows(cards)


def test_all_training_rows(from_all_rows):
    result = from_all_rows
    assert (result["images"], result["lpr"]["k"]) == (972, 44)
    assert min(result["mar"]["all"], result["lpr"]["total"]) >= 0.98
    assert result["retrieval"]["map"] >= 0.99
    assert result["digits_passing"] <= 0.02


@pytest.mark.xfail(reason="A tenth of the striped cards from other cameras miss the threshold")
def test_all_training_rows_pass_nearly_every_matching_card(from_all_rows):
    assert from_all_rows["worst_recall"] >= 0.95


def test_sixty_rows(cards):
    result = set_cards.sixty_rows(cards)
    assert result["map"] >= 0.97
    assert result["digits_passing"] <= 0.02


def test_ten_likes_and_ten_unlikes(cards):
    assert set_cards.ten_and_ten(cards)["map"] >= 0.9


def test_a_rare_concept_from_five_likes(cards):
    assert set_cards.five_likes(cards)["map"] >= 0.8


def test_a_colour_that_was_not_taught_is_none_of_those_that_were(cards, tmp_path):
    taught = zip(cards.train.paths, cards.train.columns["color"], strict=True)
    rows = [f"{path},{colour}" for path, colour in taught if colour != "purple"]
    (tmp_path / "two.csv").write_text("\n".join(["file,color", *rows]))
    workspace = cards.workspace()
    workspace.teach(labels=tmp_path / "two.csv")
    found = {str(hit.path) for hit in workspace.search("red or green", top=0)}
    passes = np.array([path in found for path in cards.test.paths])
    is_purple = np.array(cards.test.columns["color"]) == "purple"
    assert passes[is_purple].mean() <= 0.1
    assert passes[~is_purple].mean() >= 0.95


def test_a_phrase_finds_its_photograph_with_nothing_taught():
    workspace, photographs = Workspace(), sample_photographs()
    workspace.index(photographs)
    for phrase, name in [
        ("a kitten", "chelsea"),
        ("an espresso", "coffee"),
        ("a motorbike", "motor"),
    ]:
        assert workspace.search(phrase)[0].path.name.startswith(name)
    assert workspace.search("a bowl of spaghetti") == []
    *_, last = workspace.search('not "a cat"', top=0, threshold=0)
    assert photographs[last.path] == "a cat"


def test_awkward_files_are_seen_as_a_viewer_shows_them(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "awkward", tmp_path / "awkward")
    folder.chmod(0o755)
    decode(folder / "upright.png").save(folder / "upright.jpg", quality=95)
    workspace = Workspace()
    skipped = {each.path.name: each.reason for each in workspace.index(folder).skipped}
    assert skipped.keys() == {"truncated.jpg", "empty.jpg", "error-page.jpg", "400-megapixels.png"}
    assert "250 megapixels" in skipped["400-megapixels.png"]
    workspace.export("index.npz")
    with np.load("index.npz") as file:
        names = [path.rpartition("/")[2] for path in file["paths"]]
        vectors = dict(zip(names, unit_rows(file["embeddings"]), strict=True))
    assert {"phone.HEIC", "png-named-jpg.JPG", "strip.png"} < vectors.keys()
    assert "._upright.png" not in vectors
    assert vectors["rotated-by-exif.jpg"] @ vectors["upright.jpg"] >= 0.98
    assert vectors["grey-16bit.png"] @ vectors["grey-8bit.png"] >= 0.98
    cutouts = (vectors[f"cutout-{colour}-under-alpha.png"] for colour in ("black", "green"))
    np.testing.assert_allclose(*cutouts, atol=1e-3)
    upright = np.asarray(decode(folder / "upright.png"), float)
    for name in ("cmyk.jpg", "cmyk-with-rgb-profile.jpg"):
        assert np.abs(decode(folder / name) - upright).mean() < 5
