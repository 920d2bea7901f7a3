"""The default backbone on a few sample pictures."""

import shutil

import numpy as np
import pytest

from benchmarks.samples import sample_photographs
from comparelearn import Workspace
from comparelearn.arrays import unit_rows
from comparelearn.inputs.images.decode import decode

pytestmark = pytest.mark.accuracy


def test_a_phrase_finds_its_photograph_with_nothing_taught():
    workspace, photographs = Workspace(), sample_photographs()
    workspace.index(photographs)
    for phrase, name in [
        ("a kitten", "chelsea"),
        ("an espresso", "coffee"),
        ("a motorbike", "motor"),
    ]:
        assert workspace.search(phrase)[0].path.name.startswith(name)
    assert workspace.search("a bowl of spaghetti") == []
    *_, last = workspace.search('not "a cat"', top=0, threshold=0)
    assert photographs[last.path] == "a cat"


def test_awkward_files_are_seen_as_a_viewer_shows_them(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "awkward", tmp_path / "awkward")
    folder.chmod(0o755)
    decode(folder / "upright.png").save(folder / "upright.jpg", quality=95)
    workspace = Workspace()
    skipped = {each.path.name: each.reason for each in workspace.index(folder).skipped}
    assert skipped.keys() == {"truncated.jpg", "empty.jpg", "error-page.jpg", "400-megapixels.png"}
    assert "250 megapixels" in skipped["400-megapixels.png"]
    workspace.export("index.npz")
    with np.load("index.npz") as file:
        names = [path.rpartition("/")[2] for path in file["paths"]]
        vectors = dict(zip(names, unit_rows(file["embeddings"]), strict=True))
    assert {"phone.HEIC", "png-named-jpg.JPG", "strip.png"} < vectors.keys()
    assert "._upright.png" not in vectors
    assert vectors["rotated-by-exif.jpg"] @ vectors["upright.jpg"] >= 0.98
    assert vectors["grey-16bit.png"] @ vectors["grey-8bit.png"] >= 0.98
    cutouts = (vectors[f"cutout-{colour}-under-alpha.png"] for colour in ("black", "green"))
    np.testing.assert_allclose(*cutouts, atol=1e-3)
    upright = np.asarray(decode(folder / "upright.png"), float)
    for name in ("cmyk.jpg", "cmyk-with-rgb-profile.jpg"):
        assert np.abs(decode(folder / name) - upright).mean() < 5
