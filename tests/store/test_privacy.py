"""No other account can read a workspace, or the copies and features of a user's images."""

import os
import stat

import pytest

from comparelearn import Workspace
from comparelearn.api.embedder import Embedder
from comparelearn.store.copies import Copies, Encoded, Source
from comparelearn.utils.cache import cache_folder
from tests.drawings import draw

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions")


@pytest.fixture(autouse=True)
def _generous_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def readable_by_others(path):
    """The files at or under a path that another account can get to and read."""
    if not stat.S_IMODE(path.stat().st_mode) & 0o077:
        return []
    return (
        [f for each in path.iterdir() for f in readable_by_others(each)]
        if path.is_dir()
        else [path]
    )


def fill(workspace, photos):
    workspace.index(photos / "red", [draw("blue", "bar", 0)])
    workspace.queue_mark("rosy", photos / "red/bar-0.png", True)
    workspace.fit_marks()


def test_a_new_workspace_and_an_old_one_at_its_next_write(workspace, photos):
    fill(workspace, photos)
    assert stat.S_IMODE(workspace.folder.stat().st_mode) == 0o700
    for path in [workspace.folder, *workspace.folder.rglob("*")]:
        path.chmod(0o755)
    Workspace(workspace.folder).search("rosy")
    assert readable_by_others(workspace.folder)
    workspace.teach("rosy", like=photos / "red/bar-1.png")
    assert stat.S_IMODE(workspace.folder.stat().st_mode) == 0o700


def test_a_folder_that_is_not_only_a_workspace_keeps_its_permissions(photos, tiny_backbone):
    before = set(readable_by_others(photos))
    fill(Workspace(photos, backbone=tiny_backbone), photos)
    assert set(readable_by_others(photos)) == before


def test_the_caches(photos, tiny_backbone):
    Embedder(tiny_backbone).cached_features([str(photos / "red/bar-0.png")])
    Copies(cache_folder()).add(Source("images"), [Encoded(b"a picture", ".png")])
    assert {each.name for each in cache_folder().iterdir()} >= {"embeddings", "copies"}
    assert readable_by_others(cache_folder()) == []
