import errno
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from comparelearn import BackboneError, ComparelearnError, Workspace, backbones
from tests.drawings import draw


def exported(workspace):
    workspace.export("out.npz")
    with np.load("out.npz") as file:
        return dict(zip(file["paths"].tolist(), file["embeddings"], strict=True))


def counts(report):
    return report.embedded, report.unchanged, report.missing, len(report.skipped)


def test_a_second_index_embeds_nothing_and_loads_no_model(workspace, photos, monkeypatch):
    assert counts(workspace.index(photos)) == (60, 0, 0, 0)
    monkeypatch.delattr(backbones, "load")
    assert counts(Workspace(workspace.folder).index(photos)) == (0, 60, 0, 0)


def test_follows_renames_copies_changes_and_deletions(workspace, photos):
    workspace.index(photos)
    before = exported(workspace)
    (photos / "red/bar-0.png").rename(photos / "moved.PNG")
    shutil.copy(photos / "red/bar-1.png", photos / "copy.png")
    draw("blue", "post", 77).save(photos / "red/bar-2.png")
    (photos / "red/bar-3.png").unlink()
    assert counts(workspace.index(photos)) == (1, 59, 2, 0)
    after = exported(workspace)
    assert set(after) == {str(path) for path in photos.rglob("*.[pP][nN][gG]")}
    assert (after[f"{photos}/moved.PNG"] == before[f"{photos}/red/bar-0.png"]).all()
    assert (after[f"{photos}/red/bar-2.png"] != before[f"{photos}/red/bar-2.png"]).any()


def test_a_second_folder_keeps_the_first_even_if_its_name_begins_alike(workspace, photos):
    (photos / "blue").rename(photos / "red2")
    workspace.index(photos / "red2")
    assert counts(workspace.index(photos / "red")) == (20, 0, 0, 0)
    assert len(exported(workspace)) == 40


def test_a_folder_that_was_away_costs_nothing_when_it_is_back(workspace, photos, tmp_path):
    workspace.index(photos)
    photos.rename(tmp_path / "away")
    assert counts(workspace.index(photos)) == (0, 0, 60, 0)
    (tmp_path / "away").rename(photos)
    assert counts(workspace.index(photos)) == (0, 60, 0, 0)


def test_a_broken_file_is_listed_and_shifts_no_vector(workspace, photos, tiny_backbone):
    clean = Workspace("clean", backbone=tiny_backbone)
    clean.index(photos)
    (photos / "green/bar-0a.png").write_bytes(b"<html>")
    (photos / "green/bar-0b.png").write_bytes(b"")
    os.mkfifo(photos / "green/bar-0c.png")
    (photos / "green/bar-0d.png").symlink_to("nowhere")
    for _ in range(2):
        assert [skipped.reason for skipped in workspace.index(photos).skipped] == [
            "not an image in a supported format",
            "the file is empty",
            "not a regular file",
            "cannot be read: No such file or directory",
        ]
    expected = exported(clean)
    for path, vector in exported(workspace).items():
        np.testing.assert_allclose(vector, expected.pop(path), atol=1e-2)
    assert not expected


def test_hidden_files_and_link_loops_are_passed_over_and_any_name_works(workspace, photos):
    odd = [os.fsdecode(b"latin-\xe9.png"), 'it\'s "写真"\n.png']
    for seed, name in enumerate([*odd, "._hidden.png"], 100):
        draw("red", "bar", seed).save(photos / "red" / name)
    (photos / "red/loop").symlink_to(photos / "red")
    (photos / "red/up").symlink_to(photos)
    (photos / "red/linked").symlink_to(photos / "blue")
    assert counts(workspace.index(photos / "red")) == (42, 0, 0, 0)
    assert {f"{photos}/red/{name}" for name in odd} < set(exported(workspace))


def test_a_mistyped_folder_is_an_error_and_creates_nothing(workspace):
    with pytest.raises(ComparelearnError, match="no such folder"):
        workspace.index("phtoos")
    assert not workspace.folder.exists()


def test_only_index_decides_what_is_searched(workspace, photos):
    workspace.index(photos / "red")
    workspace.teach(labels=photos / "train.csv")
    workspace.describe(photos / "blue")
    assert {hit.path.parent.name for hit in workspace.search("blue", top=0, threshold=0)} == {"red"}


def test_images_indexed_after_teaching_are_scored(workspace, photos):
    workspace.teach(labels=photos / "train.csv")
    workspace.index(photos)
    assert {hit.path for hit in workspace.search("blue", top=0)} == set(photos.glob("blue/*"))


def test_an_export_serves_another_workspace_without_the_files(taught, photos):
    taught.export("all.npz")
    with np.load("all.npz", allow_pickle=False) as file:
        assert (file["embeddings"].dtype, file["embeddings"].shape) == (np.float32, (60, 48))
        assert str(file["backbone"]).startswith("local-dir:")
    assert taught.index(embeddings="all.npz").embedded == 0
    for colour in ("red", "green", "blue"):
        shutil.rmtree(photos / colour)
    other = Workspace("other")
    assert counts(other.index(embeddings="all.npz")) == (60, 0, 0, 0)
    assert counts(other.index(embeddings="all.npz")) == (0, 60, 0, 0)
    other.teach(labels=photos / "train.csv")
    assert {h.path for h in other.search("red", top=0)} == {h.path for h in taught.search("red")}


def test_ready_embeddings_move_concepts_off_the_middle_layer(workspace, photos):
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv", attributes=["color"])
    vector = exported(workspace)[f"{photos}/red/bar-9.png"]
    np.savez("more.npz", paths=["/elsewhere/red.png"], embeddings=[vector])
    workspace.index(embeddings="more.npz")
    draw("red", "post", 50).save(photos / "red/later.png")
    workspace.index(photos)
    assert {"red.png", "later.png"} < {hit.path.name for hit in workspace.search("red", top=0)}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"paths": ["a"]}, "no array named 'embeddings'"),
        ({"paths": ["a", "b"], "embeddings": np.ones((1, 512))}, "one path"),
        ({"paths": np.array(["a"], object), "embeddings": np.ones((1, 512))}, "plain arrays"),
        ({"paths": ["a"], "embeddings": np.ones((1, 64))}, "have 512"),
    ],
)
def test_bad_embeddings_are_refused(arrays, message):
    np.savez("bad.npz", **arrays)
    with pytest.raises(ComparelearnError, match=message):
        Workspace(backbone="fast").index(embeddings="bad.npz")


def test_embeddings_that_are_not_numbers_are_skipped_by_name():
    np.savez("some.npz", paths=["a", "b"], embeddings=[[1.0] * 512, [np.nan] * 512])
    report = Workspace(backbone="fast").index(embeddings="some.npz")
    assert (report.embedded, [each.path.name for each in report.skipped]) == (1, ["b"])


def test_embeddings_of_another_backbone_are_refused(taught):
    np.savez("x.npz", paths=["a"], embeddings=np.ones((1, 48)), backbone="RN50/yfcc15m")
    with pytest.raises(BackboneError, match=r"tiny-clip.*RN50"):
        taught.index(embeddings="x.npz")


def test_export_replaces_an_export_but_no_other_file(taught, photos):
    np.savez("mine.npz", weights=[1])
    for other in (photos / "train.csv", shutil.make_archive("photos", "zip", photos), "mine.npz"):
        with pytest.raises(ComparelearnError, match="Choose another name"):
            taught.export(other)
    assert taught.export("out.npz") == taught.export("out.npz") == 60


def test_a_folder_that_moved_is_found_only_at_its_new_place(workspace, photos):
    workspace.index(photos / "red", photos / "blue")
    moved = (photos / "red").rename(photos / "renamed")
    copied = shutil.copytree(photos / "blue", photos / "copied")
    assert counts(workspace.index(moved, copied)) == (0, 40, 20, 0)
    assert {Path(path).parent.name for path in exported(workspace)} == {"renamed", "blue", "copied"}


def test_a_broken_file_is_tried_again_only_once_it_changes(workspace, photos, monkeypatch):
    whole = (photos / "red/bar-0.png").read_bytes()
    (photos / "red/bar-0.png").write_bytes(whole[:999])
    assert counts(workspace.index(photos)) == (59, 0, 0, 1)
    with monkeypatch.context() as patch:
        patch.delattr(Image, "open")
        assert "truncated" in workspace.index(photos).skipped[0].reason
    (photos / "red/bar-0.png").write_bytes(whole)
    assert counts(workspace.index(photos)) == (1, 59, 0, 0)


@pytest.mark.parametrize("fault", [MemoryError(), OSError(errno.EIO, "Input/output error")])
def test_a_passing_fault_is_not_held_against_the_file(workspace, photos, monkeypatch, fault):
    with monkeypatch.context() as patch:
        patch.setattr(Image, "open", Mock(side_effect=fault))
        assert counts(workspace.index(photos / "red")) == (0, 0, 0, 20)
    assert counts(workspace.index(photos / "red")) == (20, 0, 0, 0)


def test_an_unreadable_folder_is_listed_and_stops_only_teaching(workspace, photos, monkeypatch):
    def scan(folder, scandir=os.scandir):
        if folder == str(photos / "green"):
            raise PermissionError(errno.EACCES, "Permission denied", folder)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", scan)
    report = workspace.index(photos)
    assert (report.embedded, [each.path for each in report.skipped]) == (40, [photos / "green"])
    with pytest.raises(ComparelearnError, match="green: Permission denied"):
        workspace.teach("any", like=photos)


def test_a_workspace_among_the_images_is_passed_over(photos, tiny_backbone):
    workspace = Workspace(photos / "work", backbone=tiny_backbone)
    workspace.index(photos)
    draw("red", "bar", 50).save(photos / "work/thumbnail.png")
    assert counts(workspace.index(photos)) == (0, 60, 0, 0)


def test_any_iterable_of_paths_may_be_indexed(workspace, photos):
    captions = dict.fromkeys(photos.glob("red/bar-*"), "a red bar")
    assert workspace.index(captions, photos.glob("blue/bar-*")).embedded == 20
