import os
import zipfile
from collections import Counter
from importlib import resources

import numpy as np
import pytest
from PIL import Image

from sola_data.bundle import bundled_scenes, pack, unpack
from sola_data.vocabulary import ATTRIBUTES, Scene

NAME_LISTS = {
    "train": "bn_train",
    "test": "bn_test",
    "novel_train": "bn_n_train",
    "novel_test": "bn_n_test",
}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("bundle") / "new" / "folder")


def listed(folder, split):
    names = (folder / "names" / f"{NAME_LISTS[split]}.txt").read_text().splitlines()
    return [Scene.parse(name) for name in names]


def test_the_bundle_is_small_and_holds_the_chosen_scenes(unpacked):
    assert len((resources.files("sola_data") / "bundle.zip").read_bytes()) < 8_000_000
    assert set(listed(unpacked, "train") + listed(unpacked, "test")) == set(bundled_scenes())


@pytest.mark.parametrize("split", NAME_LISTS)
def test_each_folder_matches_its_list_and_shows_every_word(unpacked, split):
    scenes = listed(unpacked, split)
    assert set(os.listdir(unpacked / split)) == {f"{scene.name}_rgba.webp" for scene in scenes}
    for attribute, words in ATTRIBUTES.items():
        assert {getattr(scene, attribute) for scene in scenes} == set(words)


def test_no_split_leaks(unpacked):
    assert all(scene.is_variation for scene in listed(unpacked, "test"))
    assert all(scene.is_novel for scene in listed(unpacked, "novel_test"))
    assert not any(s.is_novel or s.is_variation for s in listed(unpacked, "novel_train"))


@pytest.mark.parametrize("setting", ["brightness", "view"])
def test_no_word_can_be_told_from_light_or_view(unpacked, setting):
    train = listed(unpacked, "novel_train")
    for word in {word for scene in train for word in scene.words}:
        counts = Counter(getattr(scene, setting) for scene in train if word in scene.words)
        assert max(counts.values()) <= 1.25 * min(counts.values())


def test_the_pictures_show_the_colours_that_they_are_named_for(unpacked):
    strongest_channel = {"red": 0, "green": 1, "blue": 2}
    for scene in listed(unpacked, "train")[::5]:
        if scene.color in strongest_channel:
            with Image.open(unpacked / "train" / f"{scene.name}_rgba.webp") as image:
                assert image.size == (224, 224)
                assert np.mean(image, axis=(0, 1)).argmax() == strongest_channel[scene.color]


def test_unpacking_again_restores_what_is_missing_and_touches_nothing_else(unpacked):
    lost, kept = sorted((unpacked / "novel_test").iterdir())[:2]
    content, written = lost.read_bytes(), kept.stat().st_mtime_ns
    lost.unlink()
    assert unpack(unpacked) == unpacked
    assert (lost.read_bytes(), kept.stat().st_mtime_ns) == (content, written)


def test_a_different_file_is_never_overwritten(tmp_path):
    theirs = tmp_path / "names" / "bn_train.txt"
    theirs.parent.mkdir()
    theirs.write_text("their own list")
    with pytest.raises(ValueError, match=r"bn_train\.txt differs"):
        unpack(tmp_path)
    assert theirs.read_text() == "their own list"
    assert set(tmp_path.rglob("*")) == {theirs, theirs.parent}


def test_packing_keeps_the_picture_and_refuses_an_unfinished_render(tmp_path):
    scene = bundled_scenes()[0]
    with pytest.raises(ValueError, match="finish the render"):
        pack(tmp_path, tmp_path / "small.zip", [scene])
    original = Image.radial_gradient("L").convert("RGB")
    (tmp_path / "train").mkdir()
    original.save(tmp_path / "train" / f"{scene.name}_rgba.png")
    pack(tmp_path, tmp_path / "small.zip", [scene])
    with zipfile.ZipFile(tmp_path / "small.zip") as zipped:
        packed = Image.open(zipped.open(f"train/{scene.name}_rgba.webp"))
        assert np.abs(np.asarray(packed, dtype=int) - np.asarray(original)).mean() < 1
