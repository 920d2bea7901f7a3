"""A change of a file's metadata costs no embedding, and its examples follow it."""

import hashlib
import shutil
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin

from comparelearn import ComparelearnError, Workspace
from comparelearn.engine.index import file_features, same_picture
from tests.drawings import draw
from tests.engine.teach.test_teaching import examples
from tests.store import released


def tag(path, text="holiday", turn=1):
    """Change the metadata and leave the pixels, as a photo manager does."""
    exif = Image.Exif()
    exif[0x010E], exif[0x0112] = text, turn
    if path.suffix == ".jpg":
        block, content = exif.tobytes(), path.read_bytes()
        segment = b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block
        path.write_bytes(content[:2] + segment + content[2:])
    else:
        with Image.open(path) as picture:
            picture.copy().save(path, exif=exif, lossless=True, pnginfo=PngImagePlugin.PngInfo())
    return path


def id_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_a_tagged_like_that_is_taught_as_an_unlike_counts_once(taught, photos, monkeypatch, suffix):
    draw("red", "bar", 50).save(path := Path(f"new.{suffix}"), lossless=True)
    taught.teach("warm", like=[path, photos / "red"])
    monkeypatch.delattr(file_features, "ViewInputs")  # Nothing can be embedded now.
    taught.teach("warm", unlike=tag(path))
    assert examples(taught)["warm"] == (20, 1)
    taught.undo()
    assert examples(taught)["warm"] == (21, 0)


@pytest.mark.parametrize("listed_at_once", [0, 1000], ids=["a small job", "a large job"])
def test_indexed_examples_follow_their_tagged_and_renamed_files(
    taught, photos, monkeypatch, listed_at_once
):
    monkeypatch.setattr(same_picture, "_PICTURES_IN_A_LOOKUP", listed_at_once)
    before = {hit.path.name: hit.probability for hit in taught.search("red", top=0)}
    first = tag(photos / "red/bar-0.png")
    forgotten = taught.forget("post", example=photos / "red/post-0.png")
    moved = tag(photos / "red/post-0.png").rename(photos / "post-0.png")
    report = taught.index(photos)
    assert (report.embedded, report.unchanged, report.missing) == (0, 60, 1)
    assert {id_of(first), id_of(moved)} <= set(taught.marks("red").likes)
    after = {hit.path.name: hit.probability for hit in taught.search("red", top=0)}
    assert after == pytest.approx(before, abs=0.02)
    assert taught.reclaim(missing=True).removed == 2
    taught.undo(forgotten)
    assert id_of(moved) in taught.marks("post").likes


def test_a_tagged_copy_is_the_same_example(taught, photos):
    original = photos / "red/bar-0.png"
    twin = tag(Path(shutil.copy(original, "twin.png")))
    with pytest.raises(ComparelearnError, match="the same picture as"):
        taught.teach("warm", like=original, unlike=twin)
    taught.teach("green", like=twin)
    assert (examples(taught)["red"][0], examples(taught)["green"][0]) == (11, 13)
    taught.forget("green", example=original)
    assert examples(taught)["green"][0] == 12


def test_metadata_that_turns_the_picture_makes_another_image(taught, photos):
    path = tag(photos / "red/bar-0.png", turn=6)
    assert taught.index(photos).embedded == 1
    assert id_of(path) not in taught.marks("bar").likes


def test_reindex_and_repair_recognise_a_tagged_file_without_a_scan(taught, photos):
    before = taught.examples()
    tag(photos / "red/bar-0.png")
    damaged = Workspace(shutil.copytree(taught.folder, "damaged"))
    shutil.rmtree(damaged.folder / "data")
    damaged.repair()
    assert taught.reindex().dropped_examples == []
    assert taught.examples() == damaged.examples() == before
    assert taught.undo().removed == 72


def test_an_example_from_an_earlier_format_follows_too(taught, photos):
    with released.catalogue(taught.folder) as db:
        db.execute("UPDATE images SET picture = NULL")
    taught.teach("red", unlike=tag(photos / "red/bar-0.png"))
    assert examples(taught)["red"] == (11, 25)
