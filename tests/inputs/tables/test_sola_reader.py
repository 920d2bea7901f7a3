import shutil
from collections import Counter

import numpy as np
import pytest

from comparelearn import ComparelearnError
from comparelearn.experiments.datasets import divide
from comparelearn.inputs.tables.read import read_table
from sola_data import layout
from sola_data.scenes import standard_scenes, variation_scenes
from sola_data.vocabulary import NEW_OBJECTS, NOVEL_PAIRS, VALIDATION_PAIRS

PAPERS_COUNTS = {
    "train": 5094,
    "novel": 1242,
    "variation": 989,
    "known_objects": 5760,
    "new_objects": 576,
}


@pytest.fixture(scope="module")
def as_shipped(tmp_path_factory):
    """Every file name of the whole set, with nothing in the files."""
    folder, scenes = tmp_path_factory.mktemp("sola"), [*standard_scenes(), *variation_scenes()]
    files = layout.name_lists(scenes) | {p: b"" for s in scenes for p in layout.image_paths(s)}
    files[f"train/{scenes[0].name}_depth.png"] = files[f"train/._{scenes[0].name}_rgba.png"] = b""
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def without_lists(as_shipped, tmp_path):
    for part in ("train", "test"):
        (tmp_path / part).symlink_to(as_shipped / part)
    return tmp_path


def objects(table, rows):
    return {tuple(words[row] for words in table.columns.values()) for row in rows}


def shows(things, pairs):
    return {thing for thing in things if any(set(pair) <= set(thing) for pair in pairs)}


@pytest.mark.parametrize("folder", ["as_shipped", "without_lists"])
def test_the_splits_have_the_papers_sizes_and_none_leaks(request, folder):
    table = read_table(request.getfixturevalue(folder))
    splits = table.splits
    assert {name: len(splits[name]) for name in PAPERS_COUNTS} == PAPERS_COUNTS
    assert len(set(table.paths)) == len(table.paths) == 6336 + 989
    assert Counter(table.columns["shape"][:6336])["torus_knot"] == 576
    assert not shows(objects(table, splits["train"]), NOVEL_PAIRS)
    assert shows(objects(table, splits["novel"]), NOVEL_PAIRS) == objects(table, splits["novel"])
    assert objects(table, splits["new_objects"]) == set(NEW_OBJECTS)
    assert objects(table, splits["known_objects"]).isdisjoint(NEW_OBJECTS)
    for training in ("train", "known_objects"):
        assert all(
            "shade_base_stretch_normal_scale_large" in table.paths[r] for r in splits[training]
        )
        assert not set(splits[training]) & set(splits["variation"])


@pytest.mark.parametrize(("train", "test"), [("train", "novel"), ("known_objects", "new_objects")])
def test_validation_is_cut_from_the_training_images_alone(as_shipped, train, test):
    table = read_table(as_shipped)
    fitted, tests = divide(table, np.arange(len(table.paths)), (train, [test]), validate=True)
    assert list(tests) == ["validation"]
    assert sorted([*fitted, *tests["validation"]]) == sorted(table.splits[train])
    assert not shows(
        objects(table, np.intersect1d(fitted, table.splits["train"])), VALIDATION_PAIRS
    )


def test_the_authors_lists_win_over_our_rules(as_shipped, without_lists):
    shutil.copytree(as_shipped / "names", without_lists / "names")
    lists = [without_lists / "names" / name for name in ("bn_n_train.txt", "bn_n_test.txt")]
    moved, *kept = lists[0].read_text().split()
    lists[0].write_bytes("\r\n".join(kept).encode("utf-8-sig"))
    lists[1].write_text(f"{lists[1].read_text()}\n {moved} \n")
    table = read_table(without_lists)
    assert (len(table.splits["train"]), len(table.splits["novel"])) == (5093, 1243)
    lists[1].write_text(moved.replace("view_", "view_9"))
    with pytest.raises(ComparelearnError, match=r"1 images .* are missing"):
        read_table(without_lists)


def test_drawn_splits_keep_groups_and_identical_pictures_together(tmp_path):
    rows = [f"{n}.png,{'ab'[n % 2]},{f'sitting {n // 5}' if n < 50 else ''}\n" for n in range(100)]
    (tmp_path / "labels.csv").write_text("file,kind,group\n" + "".join(rows))
    contents = np.r_[np.arange(75), np.arange(50, 75)]
    train, tests = divide(read_table("labels.csv"), contents, None, validate=False)
    assert sorted([*train, *tests["test"]]) == list(range(100))
    assert 10 <= len(tests["test"]) <= 40
    assert set(contents[train]).isdisjoint(contents[tests["test"]])
    assert {n // 5 for n in train if n < 50}.isdisjoint(n // 5 for n in tests["test"] if n < 50)
