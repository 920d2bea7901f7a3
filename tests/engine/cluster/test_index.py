import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from comparelearn import Workspace
from comparelearn.store import Store
from tests.backbones.test_precision import recorded_precision
from tests.drawings import draw
from tests.engine.cluster.machines import COMPARELEARN, HEAD, finish

pytestmark = pytest.mark.cluster


def contents(workspace):
    """Every row and every listing of a workspace."""
    features = Store(Path(workspace)).read(
        lambda now: now.images.features(slice(0, len(now.images)), now.images.matrices())
    )
    with closing(sqlite3.connect(Path(workspace, "catalogue.sqlite"))) as catalogue:
        tables = {
            table: catalogue.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall()
            for table in ("backbone", "images", "files")
        }
    return features | tables


def stored():
    return Store(Path(".comparelearn")).read(lambda now: len(now.images))


def test_the_workspace_is_that_of_a_local_run(cluster, photos, tiny_backbone, command):
    (photos / "empty.png").touch()
    (photos / "text.png").write_text("no picture")
    (photos / "cut.png").write_bytes((photos / "red/bar-0.png").read_bytes()[:500])
    shutil.copy(photos / "red/bar-1.png", photos / "copy.png")
    (photos / "dead.png").symlink_to("nowhere.png")
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2021:03:04 05:06:07"
    draw("red", "bar", 98).resize((200, 50)).save(photos / "panorama.jpg", exif=exif)
    draw("red", "bar", 99).save(photos / os.fsdecode(b"caf\xe9 & co.png"))
    index = "index", photos, "--backbone", tiny_backbone
    report = cluster.head.json(*index, "--ray", HEAD, "--workspace", "spread")
    assert report == command.json(*index, "--workspace", "local")
    assert report["embedded"] == 62
    assert {"empty.png", "text.png", "cut.png"} <= {Path(s["path"]).name for s in report["skipped"]}
    np.testing.assert_equal(contents("spread"), contents("local"))
    assert {"regions", "boxes"} < contents("spread").keys()
    assert any("2021-03-04T05:06:07" in image for image in contents("spread")["images"])
    anew = cluster.head.json("reindex", "--ray", HEAD, "--workspace", "spread")
    assert (anew["embedded"], anew["skipped"]) == (62, report["skipped"])
    np.testing.assert_equal(contents("spread"), contents("local"))


def test_stored_content_needs_no_backbone_and_other_weights_are_refused(cluster, photos, command):
    """The workers have other weights under this path, so any embedding would be refused."""
    command("index", photos, "--backbone", cluster.own / "clip", "--precision", "fp32")
    moved = photos.rename("moved")
    report = cluster.head.json("index", moved, "--ray", HEAD)
    assert (report["embedded"], report["unchanged"]) == (0, 60)
    draw("red", "bar", 99).save(moved / "new.png")
    refusal = cluster.head.refusal("index", moved, "--ray", HEAD)
    assert "machine 10.0.0." in refusal
    assert "different weights here than on the driver" in refusal
    assert len(contents(".comparelearn")["images"]) == 60


def test_workers_must_see_the_files_or_true_copies(cluster, photos, tiny_backbone, command):
    own = shutil.copytree(photos / "red", cluster.own / "red")
    index = "index", own, "--backbone", tiny_backbone
    refusal = cluster.head.refusal(*index, "--ray", HEAD)
    assert f"does not see {own}/bar-0.png" in refusal
    assert "No such file" in refusal
    shutil.copytree(photos / "red", cluster.theirs / "red")
    report = cluster.head.json(*index, "--ray", HEAD)
    assert report == {
        "embedded": 20,
        "unchanged": 0,
        "missing": 0,
        "skipped": [],
        "passed_over": {},
        "removed": 0,
        "taught_again": [],
    }
    command(*index, "--workspace", "local")
    np.testing.assert_equal(contents(".comparelearn"), contents("local"))


def test_the_job_finishes_when_a_worker_is_killed_midway(cluster, tiny_backbone, command):
    many, rng = Path("many").resolve(), np.random.default_rng(0)
    many.mkdir()
    for number in range(12_000):  # More than one round, with a copy of the first file in the last.
        pixels = rng.integers(256, size=(8, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(many / f"{number:05}.bmp")
    shutil.copy(many / "00000.bmp", many / "copy.bmp")
    index = "index", many, "--backbone", tiny_backbone
    command(*index, "--workspace", "local")
    job = cluster.head.start(*COMPARELEARN, *index, "--ray", HEAD, "--json")
    victim = cluster.workers[-1]
    while not (stored() and victim.freeze_within("embed")):
        assert job.poll() is None, finish(job)
        time.sleep(0.05)
    assert 0 < stored() < 12_000
    assert victim.attempts_to_leave() == 0
    victim.kill()
    out, err = finish(job)
    cluster.remove(victim)
    cluster.join("10.0.0.4")
    assert "will be retried" in err
    assert json.loads(out) == {
        "embedded": 12_000,
        "unchanged": 1,
        "missing": 0,
        "skipped": [],
        "passed_over": {},
        "removed": 0,
        "taught_again": [],
    }
    theirs, ours = contents(".comparelearn"), contents("local")
    # Of six million int8 values, one or two round the other way on a worker.
    assert np.abs(theirs.pop("regions").astype(int) - ours.pop("regions")).sum() <= 6
    np.testing.assert_equal(theirs, ours)


def test_a_workers_gpu_is_given_half_precision(cluster, photos, tiny_backbone, command):
    """The GPU is only claimed, so the worker falls back to fp32, which int8 would not equal."""
    index = "index", photos, "--backbone", tiny_backbone
    with_gpu = cluster.join("10.0.0.5", "--gpus", 1)
    cluster.head.json(*index, "--ray", HEAD)
    assert with_gpu.attempts_to_leave() == 0
    cluster.remove(with_gpu)
    assert recorded_precision(Workspace()) == "fp16"
    command(*index, "--precision", "fp32", "--workspace", "local")
    spread, local = (contents(each)["final"] for each in (".comparelearn", "local"))
    np.testing.assert_allclose(spread, local, rtol=1e-3, atol=1e-5)
