"""Windows' network paths and file times, emulated."""

import contextlib
import ctypes
import os
import sqlite3
import struct
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from comparelearn import backbones
from comparelearn.inputs.images.folders import stamp
from comparelearn.store.uris import sqlite_uri
from comparelearn.utils import change_times
from tests.drawings import draw


def test_sqlite_opens_a_database_on_a_network_drive(tmp_path):
    """Linux reads //tmp/x as /tmp/x, so the first folder stands in for the server."""
    file = tmp_path / "50% #1? é.sqlite"
    on_server = PureWindowsPath(f"/{file}")
    assert on_server.drive.startswith("\\\\")
    with contextlib.closing(sqlite3.connect(f"{sqlite_uri(on_server)}?mode=rwc", uri=True)) as db:
        db.execute("CREATE TABLE t (x)")
    assert file.stat().st_size


def test_a_drive_letter_is_written_as_sqlite_documents_it():
    path = PureWindowsPath(r"C:\Documents and Settings\fred\Desktop\data.db")
    assert sqlite_uri(path) == "file:///C:/Documents%20and%20Settings/fred/Desktop/data.db"


def test_stamps_elsewhere_are_those_that_workspaces_have_stored():
    (file := Path("a.bin")).write_bytes(b"12345")
    os.utime(file, ns=(1, 2_000))
    changed = file.stat().st_ctime_ns
    assert stamp("a.bin") == f"5 2000 {changed}"
    assert backbones.folder_stamp(f"local-dir:{Path.cwd()}") == [("a.bin", 5, changed)]


@pytest.fixture
def windows(monkeypatch):
    """`st_ctime` is a creation time that never changes, and kernel32 knows the change time."""
    stat, disk = os.stat, SimpleNamespace(keeps_change_times=True, handles={})

    def windows_stat(*arguments, **options):
        status = stat(*arguments, **options)
        times = {"st_mtime": status.st_mtime, "st_mtime_ns": status.st_mtime_ns, "st_ctime_ns": 7}
        return os.stat_result(tuple(status), times)

    def create_file(path, access, *_):
        assert not access & 0x8000_0001, "reading the content would fetch a file from the cloud"
        handle = id(path)
        disk.handles[handle] = path
        return handle

    def get_information(handle, kind, buffer, size):
        ticks = (stat(disk.handles[handle]).st_ctime_ns + 11_644_473_600 * 10**9) // 100
        basic_info = struct.pack("<qqqqI4x", 1, 2, 3, ticks * disk.keeps_change_times, 0x20)
        assert (kind, size) == (0, len(basic_info))
        ctypes.memmove(buffer, basic_info, size)

    kernel32 = SimpleNamespace(
        CreateFileW=create_file,
        GetFileInformationByHandleEx=get_information,
        CloseHandle=lambda handle: disk.handles.pop(handle),
    )
    monkeypatch.setattr(os, "stat", windows_stat)
    monkeypatch.setattr(ctypes, "WinDLL", lambda _: kernel32, raising=False)
    monkeypatch.setattr(change_times, "sys", SimpleNamespace(platform="win32"))
    change_times._kernel32.cache_clear()
    yield disk
    change_times._kernel32.cache_clear()
    assert not disk.handles


def test_a_replacement_of_the_same_size_and_date_is_noticed(workspace, windows):
    draw("red", "bar", 0).save("a.bmp")
    before = os.stat("a.bmp")
    workspace.index("a.bmp")
    assert workspace.index().embedded == 0
    draw("blue", "bar", 0).save("a.bmp")
    os.utime("a.bmp", ns=(0, before.st_mtime_ns))
    assert os.stat("a.bmp").st_size == before.st_size
    assert workspace.index().embedded == 1
    assert 0 <= os.lstat("a.bmp").st_ctime_ns - int(stamp("a.bmp").split()[2]) < 100


@pytest.mark.parametrize("keeps_change_times", [True, False])
def test_weights_that_are_overwritten_get_a_new_stamp(windows, keeps_change_times):
    windows.keeps_change_times = keeps_change_times
    (file := Path("model.bin")).write_bytes(b"old")
    before, name = os.lstat(file).st_ctime_ns, f"local-dir:{Path.cwd()}"
    old = backbones.folder_stamp(name)
    while os.lstat(file).st_ctime_ns < before + 10**7:
        file.write_bytes(b"new")
    assert backbones.folder_stamp(name) != old


def test_a_workspace_that_remembers_a_folder_of_windows_goes_on_indexing(workspace, photos):
    workspace.index(photos / "red")
    with workspace._store.write() as snapshot:
        snapshot.sources.remember(["C:\\photos"], dropped=False)
    assert workspace.index(photos / "blue").embedded == 20
