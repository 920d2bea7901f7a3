"""How the driver checks a worker's view of a file. These need no cluster."""

import dataclasses
import shutil
from pathlib import Path

import pytest

from comparelearn import ComparelearnError
from comparelearn.engine.cluster.embedding import _verified
from comparelearn.engine.index.file_features import ImageFile, identify


@pytest.fixture
def sent():
    Path("a.png").write_bytes(b"the driver's")
    return identify("a.png")


def test_a_copy_is_listed_with_the_drivers_own_times(sent):
    seen = dataclasses.replace(identify(shutil.copy("a.png", "b.png")), path="a.png", stamp="other")
    assert _verified(sent, seen, "worker") == sent


def test_other_content_under_the_same_path_is_an_error(sent):
    Path("b.png").write_bytes(b"the worker's")
    seen = dataclasses.replace(identify("b.png"), path="a.png", stamp="other")
    with pytest.raises(ComparelearnError, match=r"worker does not see a\.png.*other content"):
        _verified(sent, seen, "worker")


def test_a_workers_own_trouble_is_an_error_and_no_skipped_file(sent):
    seen = ImageFile("a.png", None, sent.digest, "cannot be read: Stale file handle")
    with pytest.raises(ComparelearnError, match="Stale file handle"):
        _verified(sent, seen, "worker")


def test_a_file_that_changes_or_goes_meanwhile_is_skipped_and_tried_again(sent):
    Path("a.png").write_bytes(b"edited")
    changed = _verified(sent, identify("a.png"), "worker")
    assert (changed.stamp, changed.problem) == (None, "changed while it was being read")
    Path("a.png").unlink()
    gone = _verified(sent, identify("a.png"), "worker")
    assert (gone.stamp, gone.problem) == (None, "cannot be read: No such file or directory")
