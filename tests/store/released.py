"""Workspaces as earlier releases made them."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from comparelearn import Workspace
from comparelearn.engine.context import Context
from comparelearn.engine.index import scan
from comparelearn.store import Store, database
from comparelearn.utils.progress import silent
from tests.by_model import labels_ignored
from tests.fixtures import make

FIXTURES = Path(make.__file__).parent


def copy(name, format_version=1):
    return shutil.copytree(FIXTURES / f"workspace-{format_version}", Path(name).absolute())


def assert_answers(workspace, tolerance, format_version=1):
    expected = json.loads((FIXTURES / f"workspace-{format_version}.json").read_text())
    with labels_ignored():
        found = make.answers(workspace)
    for word, chances in found.items():
        assert chances == pytest.approx(expected[word], abs=tolerance), word


def catalogue(folder):
    return database.connect(str(folder / "catalogue.sqlite"))


def version(folder):
    with catalogue(folder) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def dump(folder):
    """The catalogue as SQL, with a placeholder for the workspace's own path."""
    home = bytes(folder.resolve()).hex().upper()
    with contextlib.closing(sqlite3.connect(folder / "catalogue.sqlite")) as db:
        lines = (line for line in db.iterdump() if 'INTO "commits"' not in line)
        return [line.replace(home, "HOME") for line in lines]


def crop_workspace(folder, backbone, photos, precision=None):
    """An index of centre crops, as a workspace of format 1 has."""
    context = Context(
        Store(Path(folder).absolute()), str(backbone), None, silent, precision, "crop"
    )
    scan.index(context, scan.Request([str(photos)]))
    return Workspace(folder)
