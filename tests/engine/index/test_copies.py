"""Images without files are listed once, under paths that exist, whatever moves."""

import io
import shutil
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from comparelearn import Workspace
from tests.drawings import COLOURS, draw
from tests.store.released import catalogue


def listed(workspace):
    hits = workspace.search("a picture", top=0, threshold=0)
    assert all(hit.path.is_file() and hit.path.is_relative_to(workspace.folder) for hit in hits)
    assert all(each.path.is_file() for each in workspace.examples())
    return sorted((Path(hit.origin.source).parent.name, hit.origin.row) for hit in hits)


def rows(folder, count):
    return [(folder, row) for row in range(count)]


def png(image):
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


@pytest.fixture
def with_data_set(workspace):
    colours = [*COLOURS] * 4
    images = [{"bytes": png(draw(c, "bar", n)), "path": None} for n, c in enumerate(colours)]
    Path("set").mkdir()
    pyarrow.parquet.write_table(pyarrow.table({"image": images, "color": colours}), "set/a.parquet")
    workspace.index("set")
    workspace.teach(labels="set/a.parquet")
    return workspace


def test_a_renamed_data_set_is_listed_once(with_data_set):
    Path("set").rename("renamed")
    assert with_data_set.index("renamed").embedded == 0
    assert listed(with_data_set) == rows("renamed", 12)
    assert len([*with_data_set.folder.glob("copies/*")]) == 1
    with_data_set.index()
    assert listed(with_data_set) == rows("renamed", 12)


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_the_copies_follow_their_workspace(with_data_set, move):
    forgotten = with_data_set.forget("red")
    moved = Workspace(move(with_data_set.folder, "elsewhere"))
    assert listed(moved) == rows("set", 12)
    moved.undo(forgotten)
    assert moved.index("set").unchanged == 12
    assert listed(moved) == rows("set", 12)


def test_a_workspace_that_never_recorded_its_place_follows_too(with_data_set):
    with catalogue(with_data_set.folder) as db:
        db.execute("DELETE FROM home")
    assert listed(Workspace(shutil.move(with_data_set.folder, "elsewhere"))) == rows("set", 12)


def test_a_list_that_grows_or_is_shuffled_lists_each_image_once(workspace):
    images = [draw("red", "bar", n) for n in range(5)]
    workspace.index(images[:4])
    workspace.mark("warm", like=workspace.search("a picture", threshold=0)[0].path)
    for again in (images, images[::-1]):
        workspace.index(again)
        assert listed(workspace) == rows("", 5)
    workspace.index([draw("blue", "bar", 0)])
    workspace.index()
    assert len(listed(workspace)) == 6
    assert workspace.drop(images[:2]) == 2
    workspace.index()
    assert len(listed(workspace)) == 4
