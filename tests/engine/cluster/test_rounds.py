"""The driver's side of indexing on a cluster, with the workers' tasks run in this process."""

import contextlib
import shutil

from comparelearn import Workspace
from comparelearn.engine.cluster import embedding
from comparelearn.engine.cluster.spreading import Done, Slots
from comparelearn.store import Store


def listings(workspace, folder):
    return Store(workspace.folder).read(lambda now: [*now.images.listings_under(str(folder))])


def test_each_content_is_sent_once_and_stored_as_in_a_local_run(workspace, photos, monkeypatch):
    sent = []

    def spread(name, work, items, slots, in_order):
        sent.extend(path for paths in items for path in paths if name == "embed")
        return (Done(number, work(item), "here") for number, item in enumerate(items))

    monkeypatch.setattr(embedding, "spread", spread)
    monkeypatch.setattr(embedding, "connected", contextlib.nullcontext)
    monkeypatch.setattr(embedding, "_MOST_FILES_IN_A_ROUND", 25)
    monkeypatch.setattr(Slots, "of_cluster", lambda use_gpus: Slots(1))
    workspace.index(photos / "green")
    for copy in ("blue/bar-0-copy.png", "red/copy.png"):  # In the same round, and in a later one.
        shutil.copy(photos / "blue/bar-0.png", photos / copy)
    for broken in ("blue/a.png", "blue/b.png"):
        (photos / broken).write_bytes(b"junk")
    local = Workspace(shutil.copytree(workspace.folder, "local"))
    report = workspace.index(photos, ray="cluster")
    assert (report.embedded, report.unchanged, len(report.skipped), len(sent)) == (40, 22, 2, 41)
    assert report == local.index(photos)
    stored, expected = listings(workspace, photos), listings(local, photos)
    assert [(each.path, each.row) for each in stored] == [(e.path, e.row) for e in expected]
