import contextlib
import sqlite3
import threading

import numpy as np
import pytest

from comparelearn import StoreError, Workspace
from comparelearn.store import Store
from comparelearn.store.matrix import Matrix
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def set_version(folder):
    with contextlib.closing(sqlite3.connect(folder / "catalogue.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (set_version, "newer comparelearn"),
        (lambda folder: (folder / "catalogue.sqlite").write_bytes(b"junk" * 999), "damaged"),
        (lambda folder: (folder / "catalogue.sqlite").write_bytes(b""), "damaged"),
        (lambda folder: (folder / "catalogue.sqlite").unlink(), "damaged"),
    ],
)
def test_a_damaged_or_newer_catalogue_is_named_and_left_untouched(taught, photos, harm, message):
    harm(taught.folder)
    before = contents(taught.folder)
    with pytest.raises(StoreError, match=message):
        Workspace(taught.folder).search("red")
    with pytest.raises(StoreError, match=message):
        Workspace(taught.folder).teach("red", like=photos / "red")
    assert contents(taught.folder) == before


def test_a_failed_write_leaves_the_last_state_and_the_next_one_tidies_up(taught, photos):
    before, files = taught.search("red"), set(taught.folder.glob("data/*"))

    def fail_halfway():
        with Store(taught.folder).write() as snapshot:
            snapshot.concepts.save_model({})
            snapshot.images.append([b"digest"], {"final": np.ones((1, 48))})
            snapshot.concepts.remove_attribute("color")
            assert taught.search("red") == before
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert taught.search("red") == before
    (taught.folder / "data/notes.txt").write_text("not ours")
    taught.index(photos)
    assert set(taught.folder.glob("data/*")) == {*files, taught.folder / "data/notes.txt"}


def test_a_reader_starts_again_when_a_writer_replaces_its_files(taught, photos):
    attempts = []

    def read_slowly(snapshot):
        attempts.append(snapshot.concepts.attributes()["color"])
        if len(attempts) == 1:
            taught.forget("red")
        return attempts[-1].scores.read(slice(0, 1))

    assert Store(taught.folder).read(read_slowly).shape == (1, 3)


def test_a_second_writer_says_that_it_waits_and_then_goes_on(taught):
    waiting = threading.Event()
    second = Workspace(taught.folder, progress=lambda task, *_: "Waiting" in task and waiting.set())
    thread = threading.Thread(target=second.forget, args=["shape"])
    with Store(taught.folder).write():
        thread.start()
        assert waiting.wait(timeout=60)
    thread.join()
    assert {each.attribute for each in taught.concepts()} == {"color"}


def test_tensor_files_keep_a_tree_and_refuse_another_kind(tmp_path):
    matrix = np.arange(6, dtype=np.float16).reshape(2, 3).T
    write_tensor_file(tmp_path / "f", "pack", {"a": [matrix, {"b": np.array(3)}], "c": "text"})
    tree = read_tensor_file(tmp_path / "f", "pack")
    np.testing.assert_array_equal(tree["a"][0], matrix, strict=True)
    assert (tree["a"][1]["b"].shape, tree["c"]) == ((), "text")
    with pytest.raises(StoreError, match="holds pack, not concepts"):
        read_tensor_file(tmp_path / "f", "concepts")


def test_every_finite_half_precision_number_reads_back_exactly(tmp_path):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = np.tile(halves[np.isfinite(halves)], 2).reshape(-1, 64)
    matrix = Matrix(tmp_path / "numbers.f16", 64, "<f2")
    matrix.write(0, halves)
    assert matrix.read(slice(0, len(halves))).tobytes() == halves.astype(np.float32).tobytes()
    for rows in ([], [0], [5, 6, 7, 0, 1, 1, 900]):
        np.testing.assert_array_equal(matrix.read(np.array(rows, np.intp)), halves[rows])
