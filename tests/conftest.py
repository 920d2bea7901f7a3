import json
import os
import shutil
from pathlib import Path

import hypothesis
import pytest

from comparelearn import Workspace
from comparelearn.cli import run
from tests import drawings

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _one_folder_of_exports(tmp_path_factory):
    """An export takes seconds, so all tests and their subprocesses share theirs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "COMPARELEARN_MODELS",
            os.environ.get("COMPARELEARN_MODELS") or str(tmp_path_factory.mktemp("models")),
        )
        yield


@pytest.fixture(autouse=True)
def _away_from_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COMPARELEARN_WORKSPACE", raising=False)
    monkeypatch.setenv("COMPARELEARN_CACHE", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def shared_data():
    if not (folder := os.environ.get("COMPARELEARN_TEST_DATA")):
        pytest.skip("COMPARELEARN_TEST_DATA does not name the folder of test data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    return drawings.save_tiny_clip(tmp_path_factory.mktemp("tiny-clip"), seed=0)


@pytest.fixture(scope="session")
def _drawn(tmp_path_factory):
    return drawings.draw_collection(tmp_path_factory.mktemp("drawn"))


@pytest.fixture
def photos(_drawn, tmp_path):
    """A folder of its own: 3 colours x 2 shapes x 10, with train.csv and test.csv."""
    return shutil.copytree(_drawn, tmp_path.resolve() / "photos")


@pytest.fixture
def workspace(tmp_path, tiny_backbone):
    """Where the command line looks by default."""
    return Workspace(tmp_path / ".comparelearn", backbone=tiny_backbone)


@pytest.fixture
def taught(workspace, photos):
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv")
    return workspace


class Command:
    """Runs the command line in this process."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, status=0):
        self._capsys.readouterr()
        actual = run([str(argument) for argument in arguments])
        captured = self._capsys.readouterr()
        assert actual == status, captured.err
        return captured

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").out)

    def refusal(self, *arguments):
        captured = self(*arguments, status=2)
        assert captured.out == ""
        return captured.err


@pytest.fixture
def command(capsys):
    return Command(capsys)
