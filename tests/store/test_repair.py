"""Damage to a data file never changes an answer in silence, and never costs an example."""

import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn import StoreError, Workspace
from comparelearn.errors import DamagedFileError
from comparelearn.store import Store, checksums
from tests.drawings import draw
from tests.fixtures import make
from tests.store import released
from tests.store.test_interruptions import files_limited_to


def zero(path, start=0, size=4096):
    content = bytearray(path.read_bytes())
    content[start : start + size] = bytes(len(content[start : start + size]))
    path.write_bytes(content)


HARMS = {
    "deleted": Path.unlink,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zeroed": lambda path: zero(path, path.stat().st_size // 2, 64),
}


def copy(workspace, name):
    return Workspace(shutil.copytree(workspace.folder, name))


def file_of(workspace, layer):
    return Store(workspace.folder).read(lambda now: now.images.matrices()[layer].path)


def chances(workspace, query="not red or bar"):
    return {hit.path: hit.probability for hit in workspace.search(query, top=0, threshold=0)}


def work(workspace, photos):
    """Commands that between them read every data file, and their answers."""
    answers = [chances(workspace)]
    workspace.index(photos, "new.png")
    workspace.teach("red", like=photos / "red")
    workspace.drop(photos / "blue/bar-9.png")
    workspace.reclaim()
    return [*answers, chances(workspace)]


@pytest.mark.parametrize("harm", HARMS)
def test_each_damaged_file_is_named_and_repaired_by_the_command_that_needs_it(
    taught, photos, caplog, harm
):
    draw("red", "bar", 50).save("new.png")
    examples, intact = taught.examples_csv(), copy(taught, "intact")
    expected = work(intact, photos)
    for name in (path.name for path in taught.folder.glob("data/*")):
        damaged = copy(taught, name)
        HARMS[harm](damaged.folder / "data" / name)
        assert damaged.examples_csv() == examples
        for actual, wanted in zip(work(damaged, photos), expected, strict=True):
            assert actual == pytest.approx(wanted, abs=1e-3)
        assert f"Repaired the damaged file {damaged.folder / 'data' / name}" in caplog.text
        assert (damaged.examples(), damaged.repair()) == (intact.examples(), [])


def test_repair_makes_the_whole_data_folder_again(command, taught):
    before, files = chances(taught), {str(path) for path in taught.folder.glob("data/*")}
    shutil.rmtree(taught.folder / "data")
    assert len(command.json("examples")) == 72
    assert {each["path"] for each in command.json("repair")} < files
    assert command("repair").out == "No file is damaged.\n"
    assert chances(taught) == pytest.approx(before, abs=1e-3)


def test_a_missing_file_is_named_by_a_command_that_does_not_need_it(taught, caplog):
    (middle := file_of(taught, "middle")).unlink()
    assert len(Workspace(taught.folder).search("red")) == 20
    assert f"Missing or cut short: {middle}" in caplog.text


def test_a_deleted_workspace_frees_its_backbone_at_once(taught, photos):
    workspace = Workspace(taught.folder)
    workspace.teach("warm", like=photos / "red")
    context = weakref.ref(workspace._context)
    del workspace
    assert context() is None


def test_a_cached_ranking_notices_damage_too(taught):
    before = taught.page("red").hits
    for path in taught.folder.glob("data/*.f32"):
        zero(path)
    assert taught.page("red").hits == before


def test_only_the_images_of_damaged_blocks_are_embedded_again(workspace, photos, monkeypatch):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", 960)  # Ten embeddings.
    workspace.index(photos)
    zero(file_of(workspace, "final"), 1000, 8)
    assert [each.summary for each in workspace.repair()] == ["Embedded 10 images again."]


def test_features_without_a_file_are_named_until_it_is_back_or_given_up(taught, photos):
    path, before, examples = photos / "blue/bar-0.png", chances(taught), taught.examples()
    path.rename("away.png")
    zero(final := file_of(taught, "final"))
    for _ in range(2):
        with pytest.raises(StoreError, match=rf"(?s){final.name} is damaged.*{path}: an example"):
            taught.teach("red")
    assert (chances(taught), taught.examples()) == (before, examples)
    given_up = copy(taught, "given up")
    assert len(given_up.reindex(drop_missing=True).dropped_examples) == 2
    assert given_up.history()[-1].summary.endswith("removed 2 labels (1 of bar, 1 of blue).")
    Path("away.png").rename(path)
    taught.teach("red")
    assert chances(taught) == pytest.approx(before, abs=1e-3)


def test_a_dropped_image_whose_features_are_lost_is_embedded_when_it_returns(workspace, photos):
    workspace.index(photos)
    reference = photos / "red/bar-0.png"
    before = {hit.path: hit.distance for hit in workspace.search(like=reference, top=0)}
    workspace.drop(photos / "blue")
    file_of(workspace, "final").unlink()
    workspace.repair()
    assert workspace.index(photos / "blue").embedded == 20
    after = {hit.path: hit.distance for hit in workspace.search(like=reference, top=0)}
    assert after == pytest.approx(before, abs=1e-3)


def test_a_packs_damaged_model_is_named_and_loading_it_again_fixes_it(taught, photos):
    taught.load_pack(taught.save_pack("pack", "color").pack, replace=True)
    before = chances(taught)
    model = Store(taught.folder).read(lambda now: now.concepts.attributes()["color"].model_file)
    (taught.folder / "data" / model).unlink()
    with pytest.raises(StoreError, match="model of color, which came from a pack"):
        taught.repair()
    taught.load_pack("pack", replace=True)
    taught.repair()
    assert (chances(taught), taught.repair()) == (before, [])


def test_on_a_full_disk_the_damage_is_named(taught):
    for path in taught.folder.glob("data/*.f32"):
        zero(path)
    with files_limited_to(0), pytest.raises(StoreError, match=r"f32 is damaged.*may be full"):
        taught.search("red")


@pytest.mark.parametrize("harm", ["deleted", "cut short"])
def test_a_workspace_without_checksums_is_repaired_too(harm):
    workspace = Workspace(released.copy("old"))
    for path in workspace.folder.glob("data/*.f32"):
        HARMS[harm](path)
    released.assert_answers(workspace, 2e-5)
    workspace = Workspace(released.copy("without files"))
    HARMS[harm](file_of(workspace, "final"))
    for _ in range(2):
        with pytest.raises(StoreError, match=f"(?s)could not be repaired.*{make.HOME}"):
            workspace.repair()


@pytest.mark.parametrize("block", [6, 50, 65_536])
def test_any_rows_are_read_as_numpy_picks_them(tmp_path, monkeypatch, block):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", block)
    values, store = np.arange(2000, dtype=np.float16).reshape(200, 10), Store(tmp_path / "store")
    with store.write() as snapshot:
        snapshot.images.append([bytes([row]) for row in range(200)], {"final": values})
    matrix = store.read(lambda now: now.images.matrices()["final"])

    @given(st.lists(st.integers(0, 199), max_size=200), st.integers(0, 100), st.integers(0, 100))
    def check(rows, start, length):
        for chosen in (np.array(rows, np.intp), slice(start, start + length)):
            np.testing.assert_equal(matrix.read(chosen), values[chosen])

    check()


def test_a_commit_just_before_the_checksums_load_is_no_damage(tmp_path, monkeypatch):
    values, load = np.arange(60, dtype=np.float16).reshape(6, 10), checksums.ChecksumTable.of

    def append(rows):
        with Store(tmp_path / "store").write() as now:
            now.images.append([bytes([row]) for row in rows], {"final": values[rows]})

    def late(table, path):
        monkeypatch.undo()
        append([3, 4, 5])
        found = load(table, path)
        assert found.end == values.nbytes
        return found

    append([0, 1, 2])
    matrix = Store(tmp_path / "store").read(lambda now: now.images.matrices()["final"])
    monkeypatch.setattr(checksums.ChecksumTable, "of", late)
    np.testing.assert_equal(matrix.read(slice(0, 3)), values[:3])
    assert matrix.path.stat().st_size == values.nbytes


def test_a_read_fails_exactly_if_it_touches_a_changed_block(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", 50)
    values, store = np.arange(300, dtype=np.float16).reshape(30, 10), Store(tmp_path / "store")
    with store.write() as snapshot:
        snapshot.images.append([bytes([row]) for row in range(30)], {"final": values})
    matrix = store.read(lambda now: now.images.matrices()["final"])
    intact = matrix.path.read_bytes()

    @given(st.integers(0, 599), st.lists(st.integers(0, 29), max_size=6))
    def check(byte, rows):
        matrix.path.write_bytes(intact[:byte] + bytes([intact[byte] ^ 1]) + intact[byte + 1 :])
        if byte // 50 in {n // 50 for row in rows for n in range(20 * row, 20 * row + 20)}:
            with pytest.raises(DamagedFileError):
                matrix.read(np.array(rows, np.intp))
        else:
            assert matrix.read(np.array(rows, np.intp)).tolist() == values[rows].tolist()

    check()
