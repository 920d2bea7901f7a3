"""Unlikes that wait for a first like are examples like any other."""

from pathlib import Path

import pytest

from comparelearn import Workspace


@pytest.fixture
def waiting(workspace, photos):
    workspace.index(photos)
    for name in ("bar-0.png", "bar-1.png"):
        workspace.queue_mark("rosy", photos / "blue" / name, False)
    workspace.fit_marks()
    return workspace


def test_they_are_listed_and_exported(waiting, command, tiny_backbone):
    assert [(each.concept, each.holds) for each in waiting.examples()] == [("rosy", False)] * 2
    Path("saved.csv").write_text(command("examples", "--csv").out)
    (other := Workspace("other", backbone=tiny_backbone)).teach(labels="saved.csv")
    assert (other.examples(), other.concepts()) == (waiting.examples(), [])


def test_they_can_be_forgotten_and_then_block_nothing(waiting, photos):
    (gone := photos / "blue/bar-0.png").unlink()
    waiting.forget("rosy", example=gone)
    waiting.reindex()
    assert len(waiting.examples()) == 1
    waiting.forget("rosy")
    assert waiting.examples() == []
    waiting.undo()
    assert len(waiting.examples()) == 1
