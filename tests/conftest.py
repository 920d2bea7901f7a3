import json
import os
import shutil
import sys
from pathlib import Path

import filelock
import hypothesis
import pytest

from benchmarks.processes import use_one_thread
from comparelearn import Workspace
from comparelearn.cli import run
from comparelearn.utils.cache import cache_folder, digest
from tests import drawings
from tests.by_model import labels_ignored

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


GROUPS = "install", "cluster", "accuracy", "browser"
"""The named parts of the slow tier, the longest first."""
EMBEDDING_CODE = (
    *("comparelearn/backbones/**/*.py", "comparelearn/inputs/images/*.py", "constraints.txt"),
    "comparelearn/engine/index/file_features.py",
)


def pytest_configure():
    if "PYTEST_XDIST_WORKER" in os.environ:  # Each core has a worker, so more threads would fight.
        use_one_thread()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give each group, and each other file, to one worker, so that fixtures are shared."""

    def group_of(item):
        return next((name for name in GROUPS if item.get_closest_marker(name)), None)

    for item in items:
        if group := group_of(item):
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(group or item.module.__name__))
    items.sort(key=lambda item: (*GROUPS, None).index(group_of(item)))


@pytest.fixture(scope="session")
def _run_folder(tmp_path_factory):
    """One for all the workers of this run."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def _one_folder_of_exports(_run_folder):
    """An export takes seconds, so all tests and their subprocesses share theirs."""
    with pytest.MonkeyPatch.context() as patch:
        folder = os.environ.get("COMPARELEARN_MODELS") or str(_run_folder / "models")
        patch.setenv("COMPARELEARN_MODELS", folder)
        yield


@pytest.fixture(autouse=True)
def _away_from_the_users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COMPARELEARN_WORKSPACE", raising=False)
    monkeypatch.setenv("COMPARELEARN_CACHE", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def _lasting_folder():
    """Outlives the run, until the code or the libraries that embed an image change."""
    checkout = Path(__file__).parents[1]
    sources = [file for pattern in EMBEDDING_CODE for file in sorted(checkout.glob(pattern))]
    folder = cache_folder() / "tests" / digest([file.read_text("utf-8") for file in sources])
    for earlier in {*folder.parent.glob("*")} - {folder}:
        shutil.rmtree(earlier, ignore_errors=True)
    return folder


@pytest.fixture
def lasting_cache(_away_from_the_users_files, _lasting_folder, monkeypatch):
    """Keeps a real backbone's exports and embeddings, which take minutes, for the next run."""
    monkeypatch.setenv("COMPARELEARN_CACHE", str(_lasting_folder))
    monkeypatch.delenv("COMPARELEARN_MODELS")
    return _lasting_folder


@pytest.fixture(autouse=True)
def _threads_stay_as_they_were():
    """More threads add in another order, which would fail a later test of exact results."""
    torch = sys.modules.get("torch")
    before = torch and torch.get_num_threads()
    yield
    assert not torch or torch.get_num_threads() == before


@pytest.fixture(scope="session")
def shared_data():
    if not (folder := os.environ.get("COMPARELEARN_TEST_DATA")):
        pytest.skip("COMPARELEARN_TEST_DATA does not name the folder of test data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_backbone(_run_folder):
    with filelock.FileLock(_run_folder / "tiny-clip.lock"):
        folder = _run_folder / "tiny-clip"
        return folder if folder.exists() else drawings.save_tiny_clip(folder, seed=0)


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


@pytest.fixture
def by_model():
    with labels_ignored():
        yield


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
