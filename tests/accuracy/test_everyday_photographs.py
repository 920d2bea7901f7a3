"""Real CLIP on cluttered photographs, held to the figures that the docs promise."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks import locating
from benchmarks.samples import ABSENT, NONSENSE
from tests.accuracy.conftest import assert_reaches

pytestmark = pytest.mark.accuracy


@pytest.fixture
def voc(scorecard):
    return scorecard.card("voc").data


@pytest.mark.parametrize(
    ("part", "floors", "and_not", "both"),
    [
        ("typed", {"mAP": 0.865, "F1": 0.70}, 0.69, 0.43),
        ("5 likes", {"mAP": 0.89, "F1": 0.77, "worst_recall": 0.28}, 0.74, 0.52),
        ("whole table", {"mAP": 0.915, "F1": 0.85, "worst_recall": 0.4}, 0.85, 0.69),
    ],
)
def test_words_and_logic(scorecard, part, floors, and_not, both):
    assert_reaches(scorecard.figures("voc", part), **floors)
    assert_reaches(scorecard.figures("voc", part, f"{part}: AND NOT"), mAP=and_not)
    assert_reaches(scorecard.figures("voc", part, f"{part}: AND"), mAP=both)


def test_the_whole_table_is_calibrated(scorecard):
    assert scorecard.figures("voc", "whole table")["calibration"] < 0.05


@pytest.mark.parametrize("phrases", [ABSENT, NONSENSE], ids=["absent", "nonsense"])
def test_what_matches_nothing_finds_next_to_nothing(voc, phrases):
    workspace = voc.workspace()
    hits = [workspace.search(f'"{phrase}"', top=0) for phrase in phrases]
    assert np.mean([*map(len, hits)]) <= 0.005 * len(voc.test.paths)
    sure = {hit.path.name for each in hits for hit in each if hit.probability >= 0.9}
    penguin, waterfall = "004221.jpg", "005107.jpg"  # They do show those. The second is a weir.
    assert sure == ({penguin, waterfall} if phrases is ABSENT else set())


def test_a_table_of_three_animals_does_not_make_every_image_one_of_them(voc, tmp_path):
    words = "dog", "bird", "cat"
    rows = [f"{voc.train.paths[n]},{w}" for w in words for n in voc.train.draw(w, 10, 0, 0)[0]]
    (tmp_path / "animals.csv").write_text("\n".join(["file,animal", *rows]))
    workspace = voc.workspace()
    workspace.teach(labels=tmp_path / "animals.csv")
    found = {str(hit.path) for hit in workspace.search(" or ".join(words), top=0)}
    true = set(voc.test.paths[sum(voc.test.truth[word] == 1 for word in words) > 0])
    assert len(found & true) >= 0.85 * max(len(found), len(true))


@pytest.mark.parametrize("size", [(1600, 400), (1080, 2340)], ids=["panorama", "screenshot"])
def test_a_subject_at_the_edge_of_a_long_picture_is_found(voc, size, tmp_path):
    workspace, side, found = voc.workspace(), min(*size, max(size) // 4), []
    (ground,) = workspace.search("an empty field", top=1, threshold=0)
    for word in ("cat", "dog", "bus", "horse", "aeroplane"):
        for number, row in enumerate(voc.train.draw(word, 4, 0, seed=0)[0]):
            page = ImageOps.fit(Image.open(ground.path), size)
            subject = ImageOps.fit(Image.open(voc.train.paths[row]), (side, side))
            page.paste(subject, (size[0] - side, size[1] - side) if number % 2 else (0, 0))
            page.save(path := tmp_path.resolve() / f"{word}-{number}.jpg")
            workspace.index(path)
            found.append(path in {hit.path for hit in workspace.search(f"a {word}", top=0)})
    assert np.mean(found) >= 0.75


def test_a_hits_box_is_on_its_subject(voc):
    assert locating.boxes(voc, draws=1)["the box's centre"] >= 0.78


def test_one_region_beats_the_whole_image_on_mosaics(scorecard):
    figures = locating.mosaics(scorecard.card("grocery").data)
    assert figures["one region"] >= figures["whole image"] + 0.07


@pytest.mark.parametrize(
    ("query", "reading"),
    [
        ("black and white", '"black and white"'),
        ("fish and chips", '"fish and chips"'),
        ("cat and dog", '"cat" and "dog"'),
        ("bicycle and person", '"bicycle" and "person"'),
    ],
)
def test_an_idiom_is_told_from_two_things(voc, query, reading):
    assert voc.workspace().interpret(query).reading == reading
