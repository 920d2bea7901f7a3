"""A workspace of an earlier format reads as it is, and migrates with its first write."""

import hashlib
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from comparelearn import ComparelearnError, Workspace
from comparelearn.engine.concepts import refresh
from comparelearn.store import Store, checksums
from tests.drawings import draw
from tests.fixtures import make
from tests.store import released
from tests.store.test_interruptions import files_limited_to
from tests.store.test_store import contents


def facts(snapshot):
    attributes = snapshot.concepts.attributes()
    return (
        snapshot.images.backbone(),
        snapshot.images.common_layers(),
        snapshot.images.dates_taken(range(len(snapshot.images))),
        [(each, snapshot.examples.of(name)) for name, each in attributes.items()],
        snapshot.sources.paths(dropped=False),
        snapshot.file_sizes(),
    )


def columns(folder):
    with released.catalogue(folder) as db:
        query = """SELECT m.type, m.name, c.name, c.type, c.pk FROM sqlite_master AS m
                   LEFT JOIN pragma_table_info(m.name) AS c"""
        return sorted(db.execute(query), key=str)


def assert_checksums_cover_the_files(folder):
    with released.catalogue(folder) as db:
        stored = set(db.execute("SELECT * FROM checksums"))
    assert stored == {
        (path.name, start, len(block), zlib.crc32(block))
        for path in folder.glob("data/*")
        for start in range(0, path.stat().st_size, checksums.BLOCK_BYTES)
        for block in [path.read_bytes()[start : start + checksums.BLOCK_BYTES]]
    }


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_reading_changes_nothing_and_needs_no_room(version):
    folder = released.copy("old", version)
    before = contents(folder)
    released.assert_answers(Workspace(folder), 2e-6, version)
    assert len(Workspace(folder).history()) == (5 if version >= 3 else 0)
    assert contents(folder) == before
    with files_limited_to(0):
        released.assert_answers(Workspace(folder), 2e-6, version)
    assert released.version(folder) == version


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_first_change_of_an_old_workspace_can_be_undone(version):
    workspace = Workspace(released.copy("old", version))
    before = workspace.examples()
    assert workspace.forget("color").change.removed == 18
    with Store(Path("new")).write():
        assert columns(workspace.folder) == columns(Path("new"))
    workspace.undo()
    assert workspace.examples() == before


def test_a_write_migrates_to_what_a_read_saw():
    folder = released.copy("old")
    before, data = Store(folder).read(facts), contents(folder / "data")
    for each in (folder, Path("new")):
        with Store(each).write():
            pass
    assert released.version(folder) == 8
    assert columns(folder) == columns(Path("new"))
    assert (Store(folder).read(facts), contents(folder / "data")) == (before, data)
    released.assert_answers(Workspace(folder), 2e-6)
    assert_checksums_cover_the_files(folder)
    outdated = bytes(4)  # The default learner's concepts are fitted again by the next `index`.
    assert before[0].view == "crop"
    assert {each.name: (each.sketch, each.view) for each, _ in before[3]} == {
        "color": (outdated, None),
        "shape": (None, None),
        "warm": (outdated, None),
    }


def test_a_refused_write_does_not_migrate():
    folder = released.copy("old")
    with pytest.raises(ComparelearnError, match="is not an example"):
        Workspace(folder).forget("warm", example="nowhere.png")
    assert released.version(folder) == 1


def test_an_old_workspace_goes_on_embedding_the_crop(tmp_path, monkeypatch):
    monkeypatch.setattr(refresh, "_MOST_CHANGE", 1)  # Keep the released models.
    workspace = Workspace(released.copy("old"), backbone=make.save_backbone(tmp_path / "backbone"))
    workspace.drop(make.HOME / "photos")
    workspace.reclaim()
    workspace.index(make.widened(make.save_photos(Path("photos"))))
    released.assert_answers(workspace, 5e-3)


def test_checksums_follow_every_write_and_keep_showing_damage(workspace, photos, monkeypatch):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", 1000)
    for job in (
        lambda: workspace.index(photos / "red", photos / "blue"),
        lambda: workspace.teach("red", like=photos / "red"),
        lambda: workspace.index(photos),
        lambda: workspace.drop(photos / "blue"),
        workspace.reclaim,
        workspace.reindex,
    ):
        job()
        assert_checksums_cover_the_files(workspace.folder)
    (scores,) = workspace.folder.glob("data/*.f32")
    intact = scores.read_bytes()
    scores.write_bytes(bytes(len(intact)))
    draw("red", "bar", 50).save("new.png")
    workspace.index("new.png")
    scores.write_bytes(intact + scores.read_bytes()[len(intact) :])
    assert_checksums_cover_the_files(workspace.folder)


def test_the_sample_is_in_order_of_digest_whatever_the_order_of_indexing(workspace, photos):
    workspace.index(photos / "red")
    workspace.index(photos)
    workspace.drop(photos / "blue")
    files = [*photos.glob("red/*.png"), *photos.glob("green/*.png")]
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)

    def check(snapshot):
        images = snapshot.images
        assert [*map(images.digest_of, images.sample(7).tolist())] == digests[:7]
        assert images.sketch() == b"".join(digest[:4] for digest in digests)
        rows = np.flatnonzero(images.searchable())
        assert [*map(images.digest_of, images.by_digest(rows).tolist())] == digests

    Store(workspace.folder).read(check)


def test_regions_boxes_dates_and_sources_are_stored(workspace, photos):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2021:03:04 05:06:07"
    draw("red", "bar", 50).save(photos / "red/dated.jpg", exif=exif)
    workspace.index(photos / "blue", photos / "red")
    workspace.drop(photos / "blue")
    workspace.reclaim()

    def check(snapshot):
        images = snapshot.images
        assert (images.view(), images.common_layers()) == ("frame", ["final", "middle", "regions"])
        regions, boxes = images.features(slice(0, 21), ["regions", "boxes"]).values()
        assert (regions.dtype, boxes.dtype) == (np.int8, np.uint8)
        assert boxes.shape == (*regions.shape[:2], 4)
        assert np.linalg.norm(regions / 127, axis=2) == pytest.approx(1, abs=0.03)
        dates = {row: date for row, date in images.dates_taken(range(21)).items() if date}
        assert dates == {images.listing(f"{photos}/red/dated.jpg").row: "2021-03-04T05:06:07"}

    def sources():
        store = Store(workspace.folder)
        return store.read(lambda now: [now.sources.paths(dropped=d) for d in (False, True)])

    Store(workspace.folder).read(check)
    assert sources() == [[f"{photos}/red"], [f"{photos}/blue"]]
    workspace.index(photos)
    assert sources() == [[str(photos), f"{photos}/red"], [f"{photos}/blue"]]


def test_an_export_carries_its_view(taught, tiny_backbone, caplog):
    def view(folder):
        return Store(Path(folder)).read(lambda now: now.images.view())

    taught.export("frame.npz")
    np.savez("plain.npz", paths=["/a.png"], embeddings=np.eye(1, 48))
    Workspace("a").index(embeddings="frame.npz")
    Workspace("b", backbone=tiny_backbone).index(embeddings="plain.npz")
    assert (view("a"), view("b"), caplog.text) == ("frame", "crop", "")
    Workspace("b").index(embeddings="frame.npz")
    assert view("b") == "crop"
    assert "has the view 'crop' and these embeddings 'frame'" in caplog.text
    np.savez("odd.npz", paths=["/a.png"], embeddings=np.eye(1, 48), view="whole")
    with pytest.raises(ComparelearnError, match="must be"):
        taught.index(embeddings="odd.npz")
