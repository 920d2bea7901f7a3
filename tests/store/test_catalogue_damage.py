"""A damaged, lost or outdated catalogue is noticed, and `repair` brings back every example."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from comparelearn import StoreError, Workspace
from comparelearn.store import Store, database, machines
from comparelearn.utils import saving
from tests.drawings import draw
from tests.store import released
from tests.store.test_store import contents

SECTOR = 512


def readers(workspace):
    return (
        lambda: [(h.path, round(h.probability, 4)) for h in workspace.search("red and bar", top=0)],
        workspace.examples,
        workspace.concepts,
    )


def answers(workspace):
    return [read() for read in readers(workspace)]


def overwrite(file, start, content):
    with file.open("r+b") as stream:
        stream.seek(start)
        stream.write(content)


def check_sectors(taught, step):
    expected, intact = answers(taught), (taught.folder / "catalogue.sqlite").read_bytes()
    starts = [n for n in range(0, len(intact), SECTOR) if any(intact[n : n + SECTOR])]
    refusals = 0
    for start in starts[::step]:
        shutil.rmtree("copy", ignore_errors=True)
        folder = shutil.copytree(taught.folder, Path("copy"))
        overwrite(folder / "catalogue.sqlite", start, bytes(SECTOR))
        for read, answer in zip(readers(Workspace(folder)), expected, strict=True):
            try:
                assert read() == answer, start
            except StoreError as error:
                refusals += "repair" in str(error)
        assert [each.path.name for each in Workspace(folder).repair()] == ["catalogue.sqlite"], (
            start
        )
        assert answers(Workspace(folder)) == expected, start
    assert refusals


def test_a_bad_sector_changes_no_answer(taught):
    check_sectors(taught, step=17)


@pytest.mark.slow
def test_no_sector_does(taught):
    check_sectors(taught, step=1)


@pytest.mark.parametrize("kept", [None, 0, 0.5, 0.999])
def test_a_catalogue_that_is_gone_or_cut_short(taught, photos, command, kept):
    draw("red", "bar", 50).save(gone := Path("gone \udcff.png"))
    taught.teach("red", like=gone)
    taught.index(photos, exclude="green")
    gone.unlink()
    expected, file = answers(taught), taught.folder / "catalogue.sqlite"
    file.unlink() if kept is None else os.truncate(file, int(kept * file.stat().st_size))
    assert "comparelearn repair" in command.refusal("search", "red")
    assert "rebuilt" in command("repair").out
    assert answers(Workspace(taught.folder)) == expected
    assert taught.repair() == []
    taught.reclaim()
    assert answers(taught) == expected
    assert not [*taught.folder.glob("*damaged*")]


@pytest.mark.parametrize("change", ["teach", "index", "reclaim"])
def test_an_older_catalogue_destroys_nothing(taught, photos, change):
    taught.drop(photos / "blue")
    older = (file := taught.folder / "catalogue.sqlite").read_bytes()
    draw("red", "bar", 50).save(photos / "red/new.png")
    {
        "teach": lambda: taught.teach("red", like=photos / "red"),
        "index": taught.index,
        "reclaim": taught.reclaim,
    }[change]()
    taught.index()
    expected = answers(taught)
    file.write_bytes(older)
    before = contents(taught.folder)
    for job in (*readers(Workspace(taught.folder)), taught.index, taught.reclaim):
        with pytest.raises(StoreError, match="older than its other files"):
            job()
    assert contents(taught.folder) == before
    taught.repair()
    assert answers(taught) == expected


def test_an_older_catalogue_of_a_released_format_destroys_nothing():
    folder = released.copy("old", 4)
    for file in [*folder.glob("data/*")]:  # As that release's `reclaim` would.
        file.rename(file.with_stem(file.stem[::-1]))
    before = contents(folder)
    with pytest.raises(StoreError, match="older than its other files"):
        Workspace(folder).search("red")
    assert contents(folder) == before


def test_intact_pages_spare_the_embedding_and_keep_the_history(taught):
    history, count = taught.history(), Store(taught.folder).read(lambda now: len(now.images))
    with released.catalogue(taught.folder) as db:
        page = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'examples'").get
    overwrite(taught.folder / "catalogue.sqlite", 4096 * (page - 1), bytes(SECTOR))
    assert taught.repair()
    assert Store(taught.folder).read(lambda now: len(now.images)) == count
    assert taught.history() == history


def test_the_plain_copy_is_text_and_is_repaired_too(taught, photos):
    intact = (copy := taught.folder / "teaching.jsonl").read_text()
    assert f'"word":"red","holds":1,"path":"{photos}/red/bar-0.png"' in intact
    overwrite(copy, 2000, bytes(SECTOR))
    assert [each.path for each in taught.repair()] == [copy]
    assert copy.read_text().splitlines()[1:] == intact.splitlines()[1:]
    overwrite(copy, 2000, bytes(SECTOR))
    overwrite(taught.folder / "catalogue.sqlite", 0, bytes(SECTOR))
    before = contents(taught.folder)
    with pytest.raises(StoreError, match="backup"):
        taught.repair()
    assert contents(taught.folder) == before


def test_a_migrated_catalogue_gets_checksums_and_a_plain_copy():
    workspace = Workspace(released.copy("old", 4))
    workspace.forget("warm")
    with released.catalogue(workspace.folder) as db:
        assert database.has_checksums(db)
        database.check_structure(db)
    examples = workspace.examples()
    (workspace.folder / "catalogue.sqlite").unlink()
    workspace.repair()
    assert workspace.examples() == examples


def test_sqlite_is_free_of_the_wal_reset_bug():
    with database.connect(":memory:") as db:
        assert [*map(int, db.execute("SELECT sqlite_version()").get.split("."))] >= [3, 51, 3]


def test_macos_flushes_the_drive(monkeypatch, workspace):
    import fcntl

    calls = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
        with saving.replacing(Path("a")):
            pass
    assert calls == [51, 51]  # The file, and its folder.
    with Store(workspace.folder)._connector.connect(create=True) as db:
        assert db.execute("PRAGMA fullfsync").get == 1


def test_a_second_machine_is_refused_while_the_first_is_at_work(taught, monkeypatch):
    with contextlib.ExitStack() as at_work:
        with monkeypatch.context() as patch:
            patch.setattr(machines, "_this_machine", lambda: "another")
            at_work.enter_context(Store(taught.folder).write())
        with pytest.raises(StoreError, match="Another machine"):
            taught.search("red")
    assert taught.search("red")
    assert len([*taught.folder.glob("*.machines/*")]) == 1


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("folder", [".comparelearn", "."])
def test_git_adds_nothing_of_a_workspace(photos, tiny_backbone, monkeypatch, folder):
    Path("project/data").mkdir(parents=True)
    monkeypatch.chdir("project")
    Path("data/mine.csv").touch()
    Path(".gitignore").write_text("*.log")
    workspace = Workspace(folder, backbone=tiny_backbone)
    workspace.index(photos / "red", [draw("blue", "bar", 0)])
    workspace.queue_mark("rosy", photos / "red/bar-0.png", True)
    Path("a.log").touch()
    staged = subprocess.check_output("git init -q && git add . && git ls-files", shell=True)
    assert staged.split() == [b".gitignore", b"data/mine.csv"]
