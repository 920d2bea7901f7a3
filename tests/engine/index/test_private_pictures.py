"""What was excluded, dropped or hidden stays out of the index, wherever its folder goes."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from comparelearn import ComparelearnError, StoreError, Workspace
from tests.drawings import draw, save_tiny_clip


def indexed(workspace):
    return {hit.path for hit in workspace.search("a dog", threshold=0, top=0)}


def folders_of(workspace):
    return {path.parent.name for path in indexed(workspace)}


def across_disks(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    shutil.rmtree(source)


@pytest.mark.parametrize("move", [shutil.move, across_disks, shutil.copytree])
@pytest.mark.parametrize("named", ["disk", "disk/2026"])
def test_the_rules_follow_a_folder(workspace, photos, move, named):
    workspace.index(photos, exclude="blue")
    workspace.drop(photos / "green")
    Path("disk").mkdir()
    move(photos, "disk/2026")
    workspace.index(named)
    assert folders_of(workspace) == {"red"}
    workspace.index("disk/2026", unexclude="blue")
    workspace.index("disk/2026/green")
    workspace.index()
    assert folders_of(workspace) == {"red", "green", "blue"}


def test_a_dropped_folder_or_file_that_is_renamed_stays_out(workspace, photos):
    workspace.index(photos)
    workspace.drop(photos / "green", photos / "red/bar-0.png")
    (photos / "green").rename(photos / "blue/secret")
    (photos / "red/bar-0.png").rename(photos / "red/secret.png")
    workspace.index()
    assert len(indexed(workspace)) == 39


def test_a_folder_with_the_same_names_gets_no_rules(workspace, photos):
    workspace.index(photos, exclude="blue")
    for file in photos.glob("*/*.png"):
        (folder := Path("others", file.parent.name)).mkdir(parents=True, exist_ok=True)
        draw(file.parent.name, "bar", f"other {file.name}").save(folder / file.name)
    assert workspace.index("others").embedded == 60


def test_what_apple_photos_hides_is_passed_over(workspace):
    (originals := Path("My.photoslibrary/originals/A")).mkdir(parents=True)
    (file := Path("My.photoslibrary/database/Photos.sqlite")).parent.mkdir()
    for name in "abc":
        draw("red", "bar", name).save(originals / f"{name}.png")
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as db:
        db.executescript(
            """CREATE TABLE ZASSET (ZFILENAME, ZHIDDEN, ZTRASHEDSTATE);
               INSERT INTO ZASSET VALUES ('a.png', 0, 0), ('b.png', 1, 0), ('c.png', 0, 0)"""
        )
        assert workspace.index("My.photoslibrary").embedded == 2
        db.execute("UPDATE ZASSET SET ZTRASHEDSTATE = 1 WHERE ZFILENAME = 'c.png'")
    assert workspace.index().passed_over["(hidden or deleted in Photos)"] == 2
    assert {path.name for path in indexed(workspace)} == {"a.png"}
    file.write_bytes(b"unreadable" * 100)
    assert workspace.index().removed == 1


@pytest.mark.parametrize("drop_missing", [False, True])
def test_reindex_after_a_move_names_the_way_and_drops_nothing(taught, photos, drop_missing):
    examples = len(taught.examples())
    photos.rename("moved")
    with pytest.raises(ComparelearnError, match="NEW_PLACE"):
        taught.reindex(drop_missing=drop_missing)
    taught.index("moved")
    taught.reindex()
    assert (len(taught.examples()), len(indexed(taught))) == (examples, 60)


def interrupted_reindex(workspace):
    def interrupt(task, done, total):
        if task == "Copying features":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Workspace(workspace.folder, progress=interrupt).reindex()


def test_reclaim_leaves_no_dropped_path_in_a_draft(workspace, photos):
    workspace.index(photos)
    interrupted_reindex(workspace)
    workspace.reclaim()
    assert [*workspace.folder.glob("reindex/*")]
    workspace.drop(photos / "blue")
    workspace.reclaim()
    files = [each for each in workspace.folder.rglob("*") if each.is_file()]
    assert [each for each in files if b"blue/bar-0" in each.read_bytes()] == []


@pytest.mark.parametrize("damaged", ["catalogue.sqlite", "data/*.i8"])
def test_a_damaged_draft_is_begun_again(workspace, photos, damaged):
    workspace.index(photos)
    interrupted_reindex(workspace)
    next(workspace.folder.glob(f"reindex/*/{damaged}")).write_bytes(b"junk" * 999)
    assert workspace.reindex().embedded == 60


def test_a_reindex_stops_if_another_has_changed_the_backbone(taught, tmp_path):
    other, waiting = save_tiny_clip(tmp_path / "other", seed=1), [True]

    def overtake(task, done, total):
        if task == "Scanning" and waiting and waiting.pop():
            Workspace(taught.folder).reindex(backbone=other, precision="fp32")

    with pytest.raises(StoreError, match="Another command moved the workspace"):
        Workspace(taught.folder, progress=overtake).reindex()
    assert Workspace(taught.folder, backbone=other).search("red")


def test_embeddings_without_a_backbone_need_it_named(tiny_backbone):
    np.savez("plain.npz", paths=["/a.png"], embeddings=np.eye(1, 48))
    with pytest.raises(ComparelearnError, match="does not say which backbone"):
        Workspace("new").index(embeddings="plain.npz")
    assert Workspace("new", backbone=tiny_backbone).index(embeddings="plain.npz").embedded == 1
