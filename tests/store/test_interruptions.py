"""Kills, Ctrl-C and a full disk leave the last state answering, and a rerun does the rest."""

import contextlib
import errno
import functools
import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from comparelearn import StoreError, Workspace, backbones
from comparelearn.arrays import unit_rows
from comparelearn.engine.index import committer
from comparelearn.store import Store
from tests.drawings import draw
from tests.engine.index.test_indexing import counts, exported
from tests.engine.index.test_reclaiming import example_features, ranking
from tests.store import released
from tests.store.kills import kill_at, kill_points


@pytest.fixture(autouse=True)
def _commit_after_every_batch(monkeypatch):
    monkeypatch.setattr(committer, "_COMMIT_SECONDS", -1)


@contextlib.contextmanager
def files_limited_to(size):
    """To a writer, this is a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_after_ctrl_c_a_rerun_embeds_only_the_rest(workspace, photos, tiny_backbone):
    def interrupt(task, done, total):
        if task == "Embedding" and done >= 32:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Workspace(backbone=tiny_backbone, device="cpu", progress=interrupt).index(photos)
    assert counts(workspace.index(photos)) == (28, 32, 0, 0)


def test_a_workspace_answers_on_a_disk_with_no_room_at_all(taught, photos):
    before = ranking(taught, "red")
    draw("red", "bar", 50).save(photos / "new.png")
    with files_limited_to(0):
        with pytest.raises(StoreError, match="disk may be full"):
            taught.index(photos)
        assert ranking(taught, "red") == before
    assert counts(taught.index(photos)) == (1, 60, 0, 0)


@pytest.mark.parametrize("job", ["index", "teach", "reclaim"])
def test_a_disk_that_fills_during_a_write_gets_its_space_back(taught, photos, monkeypatch, job):
    def fill_up(descriptor, room=[None]):  # noqa: B006
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        room.pop()

    taught.drop(photos / "blue")
    draw("red", "bar", 50).save(photos / "red/new.png")
    run = {
        "index": lambda: taught.index(photos / "red/new.png"),
        "teach": lambda: taught.teach("green", like=photos / "green"),
        "reclaim": taught.reclaim,
    }[job]
    before = ranking(taught, "green"), taught.concepts(), set(taught.folder.glob("data/*"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(StoreError, match="No space left"):
            run()
    assert (
        ranking(taught, "green"),
        taught.concepts(),
        set(taught.folder.glob("data/*")),
    ) == before
    run()


@pytest.fixture
def _ready_to_fork(tiny_backbone, monkeypatch):
    """One loaded backbone serves every child, on one thread, as thread pools do not fork."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    loaded = backbones.load(str(tiny_backbone), "cpu")
    monkeypatch.setattr(backbones, "load", lambda *_: loaded)
    yield
    torch.set_num_threads(threads)


def assert_same_work(actual, expected):
    for read in (exported, example_features):
        vectors, wanted = read(actual), read(expected)
        assert vectors.keys() == wanted.keys()
        for key, vector in vectors.items():
            assert np.vdot(unit_rows(vector), unit_rows(wanted[key])) >= 0.999
    assert actual.concepts() == expected.concepts()
    assert ranking(actual, "red or bar") == pytest.approx(ranking(expected, "red or bar"), abs=0.02)


@pytest.mark.slow
@pytest.mark.usefixtures("_ready_to_fork")
def test_fifty_kills_across_index_and_teach(tiny_backbone, photos):
    def work(folder):
        workspace = Workspace(folder, backbone=tiny_backbone)
        workspace.index(photos / "red", photos / "green")
        workspace.teach(labels=photos / "train.csv")
        workspace.teach("red", like=photos / "red")
        workspace.index(photos)
        return workspace

    unbroken, states = work("unbroken"), set()
    for number, point in enumerate(kill_points(lambda: work("traced"), 50)):
        folder = f"killed-{number}"
        kill_at(lambda folder=folder: work(folder), point)
        stored = Store(Path(folder)).read(lambda snapshot: len(snapshot.images))
        concepts = Workspace(folder).concepts()
        states.add((stored, sum(each.examples for each in concepts)))
        if concepts:
            assert len(concepts) == 5
            assert Workspace(folder).search("red", top=1)[0].path.parent.name == "red"
        assert_same_work(work(folder), unbroken)
    assert len(states) >= 6


@pytest.mark.slow
@pytest.mark.usefixtures("_ready_to_fork")
def test_kills_while_reclaiming(taught, photos):
    def copy(name):
        return Workspace(shutil.copytree(taught.folder, name))

    taught.drop(photos / "blue")
    for number, point in enumerate(kill_points(copy("traced").reclaim, 30)):
        killed = copy(f"killed-{number}")
        kill_at(killed.reclaim, point)
        assert_same_work(killed, taught)
        assert killed.reclaim().kept == 52
        assert len(os.listdir(killed.folder / "data")) == len(os.listdir(taught.folder / "data"))


@pytest.mark.slow
@pytest.mark.usefixtures("_ready_to_fork")
def test_kills_while_migrating():
    def migrate(folder):
        for _ in range(2):  # So that some kills come after the migration's commit.
            with Store(folder).write():
                pass

    migrate(released.copy("first"))  # What runs once in a process cannot be a point to kill at.
    versions, unbroken = set(), released.copy("unbroken")
    for number, point in enumerate(kill_points(lambda: migrate(unbroken), 80)):
        folder = released.copy(f"killed-{number}")
        kill_at(functools.partial(migrate, folder), point)
        versions.add(released.version(folder))
        released.assert_answers(Workspace(folder), 2e-6)
        migrate(folder)
        assert released.dump(folder) == released.dump(unbroken)
    assert versions == {1, 8}


@pytest.mark.slow
@pytest.mark.usefixtures("_ready_to_fork")
def test_kills_while_reindexing(tiny_backbone, photos, monkeypatch):
    def copy(name):
        return Workspace(shutil.copytree(old.folder, name))

    def state(workspace):
        return Store(workspace.folder).read(lambda now: now.images.view())

    monkeypatch.setattr(committer, "_COMMIT_SECONDS", 1e9)
    monkeypatch.setattr(committer, "_MOST_FILES_IN_A_COMMIT", 16)
    old = released.crop_workspace("old", tiny_backbone, photos)
    old.teach(labels=photos / "train.csv")
    unbroken, states = copy("unbroken"), set()
    for number, point in enumerate(kill_points(unbroken.reindex, 60)):
        killed = copy(f"killed-{number}")
        kill_at(killed.reindex, point)
        view = state(killed)
        assert_same_work(killed, old if view == "crop" else unbroken)
        states.add((view, killed.reindex().embedded))
        assert_same_work(killed, unbroken)
        assert len(os.listdir(killed.folder / "data")) == len(os.listdir(unbroken.folder / "data"))
        assert not (killed.folder / "reindex").exists()
    assert {("crop", 60), ("crop", 0), ("frame", 0)} < states
