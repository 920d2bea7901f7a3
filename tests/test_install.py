"""The package as others get it: in a clean environment, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parent.parent
PHRASE_SEARCH = """
import sys
from comparelearn import Workspace
assert Workspace().search('red and "a dog"', threshold=0)
print("torch" in sys.modules)
"""


def call(*arguments):
    # Without the other tests' exports, the installed libraries must make their own.
    unset = ("PYTHONPATH", "COMPARELEARN_MODELS")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    done = subprocess.run(arguments, capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    call(sys.executable, "-m", "venv", folder)
    yield folder / "bin"
    call("rm", "-rf", folder)  # Several gigabytes, which pytest would keep for three runs.


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installs_and_works(environment, source, photos, tiny_backbone, tmp_path):
    if source == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{CHECKOUT.as_uri()}"
    call(environment / "pip", "uninstall", "--yes", "comparelearn")
    # With no constraints file, pip takes the newest versions that pyproject.toml allows.
    call(environment / "pip", "install", "--no-compile", package)
    check_installation(environment, photos, tiny_backbone)


def check_installation(environment, photos, backbone):
    """Index, teach and search with the programs in `environment`, from an empty export cache."""
    command = environment / "comparelearn"
    call(command, "index", photos, "--backbone", backbone, "--device", "cpu")
    call(command, "teach", "--labels", photos / "train.csv")
    hits = json.loads(call(command, "search", "red and not bar", "--json"))
    assert {hit["path"] for hit in hits} == set(map(str, photos.glob("red/post-*")))
    call(command, "export", "embeddings.npz")
    with np.load("embeddings.npz") as embeddings:
        assert embeddings["precision"] == "int8"
    assert call(environment / "python", "-c", PHRASE_SEARCH) == "False\n"
