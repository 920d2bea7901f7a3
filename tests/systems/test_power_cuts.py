"""After a power cut, a folder holds only the names that it had when it was last synced."""

import errno
import os
import stat
from pathlib import Path

import apsw
import pyarrow
import pyarrow.parquet
import pytest

from comparelearn.utils.saving import replacing
from tests.drawings import draw
from tests.engine.index.test_copies import png


@pytest.fixture
def synced(monkeypatch):
    """The inode of each folder that was synced, with its names at that time."""
    fsync, syncs = os.fsync, []

    def noting(descriptor):
        if stat.S_ISDIR((status := os.fstat(descriptor)).st_mode):
            syncs.append((status.st_ino, set(os.listdir(descriptor))))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    return syncs


def survives(path, top, synced):
    folders = dict(synced)
    way = [each for each in (path, *path.parents) if top in each.parents]
    return all(each.name in folders.get(each.parent.stat().st_ino, ()) for each in way)


def test_no_commit_points_at_a_file_that_could_be_lost(
    workspace, photos, synced, monkeypatch, tmp_path
):
    connect, before, new, at_risk = apsw.Connection, set(), set(), []

    def check(cursor, statement, bindings):
        files = set(workspace.folder.glob("data/*"))
        if statement == "BEGIN IMMEDIATE":
            before.update(files)
        if statement == "COMMIT":
            new.update(files - before)
            at_risk.extend(each for each in files - before if not survives(each, tmp_path, synced))
        return True

    def watched(address, *options):
        db = connect(address, *options)
        if address.endswith(f"{workspace.folder}/catalogue.sqlite"):
            db.exec_trace = check
        return db

    monkeypatch.setattr(apsw, "Connection", watched)
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv")
    workspace.drop(photos / "blue")
    workspace.reclaim()
    workspace.reindex()
    assert new >= set(workspace.folder.glob("data/*")) > set()
    assert at_risk == []


def test_appending_rows_syncs_no_folder(workspace, photos, synced):
    workspace.index(photos / "red")
    synced.clear()
    assert workspace.index(photos / "blue").embedded == 20
    assert synced == []


def write_data_set(count):
    images = [{"bytes": png(draw("red", "bar", n)), "path": None} for n in range(count)]
    pyarrow.parquet.write_table(pyarrow.table({"image": images}), "a.parquet")


def test_copies_survive_without_a_sync_for_each(workspace, synced, tmp_path):
    write_data_set(30)
    workspace.index("a.parquet")
    copies = [*workspace.folder.glob("copies/*/*.png")]
    assert [survives(each, tmp_path, synced) for each in copies] == 30 * [True]
    assert len(synced) < 10


def test_a_copy_that_was_left_empty_is_made_again(workspace):
    write_data_set(3)
    workspace.index("a.parquet")
    copy = min(workspace.folder.glob("copies/*/*.png"))
    copy.write_bytes(b"")
    assert workspace.index().skipped == []
    assert copy.read_bytes() == png(draw("red", "bar", 0))


def test_a_saved_file_survives(synced, tmp_path):
    with replacing(tmp_path / "a") as file:
        file.write(b"new")
    assert survives(tmp_path / "a", tmp_path, synced)


def save_while_folders_fail(monkeypatch, function, code):
    real = getattr(os, function)

    def failing(target, *arguments):
        if os.path.isdir(target):
            raise OSError(code, os.strerror(code))
        return real(target, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, function, failing)
        with replacing(Path("a")) as file:
            file.write(b"new")


@pytest.mark.parametrize(
    ("function", "code"),
    [("open", errno.EACCES), ("fsync", errno.EINVAL), ("fsync", errno.ENOTSUP)],
    ids=["Windows", "a network drive", "a user-space file system"],
)
def test_saving_works_where_folders_cannot_be_synced(monkeypatch, function, code):
    save_while_folders_fail(monkeypatch, function, code)
    assert Path("a").read_bytes() == b"new"


def test_a_failing_disk_is_an_error(monkeypatch):
    with pytest.raises(OSError, match="Input/output error: 'a'"):
        save_while_folders_fail(monkeypatch, "fsync", errno.EIO)
