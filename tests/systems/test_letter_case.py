"""A file system that ignores letter case and Unicode form, as that of macOS does, emulated."""

import builtins
import contextlib
import io
import os
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from comparelearn.utils.paths import absolute
from tests.drawings import draw
from tests.engine.index.test_copies import png
from tests.engine.index.test_libraries import forget_sources, indexed, save

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Été") for form in ("NFC", "NFD"))


@pytest.fixture
def ignoring_case(monkeypatch, tmp_path):
    listdir, scandir = os.listdir, os.scandir

    def key(name):
        return unicodedata.normalize("NFC", name).lower()

    def found(path):
        full = Path.cwd() / path if isinstance(path, str | Path) else None
        if full is None or not full.is_relative_to(tmp_path):
            return path
        place = tmp_path
        for part in full.relative_to(tmp_path).parts:
            with contextlib.suppress(OSError):
                part = next((name for name in listdir(place) if key(name) == key(part)), part)
            place /= part
        return str(place)

    def finding(function):
        return lambda path=".", *rest, **options: function(
            path if options.get("dir_fd") else found(path), *rest, **options
        )

    def scan(folder="."):
        """Entries' paths start with the folder as it was typed."""
        if isinstance(folder, int) or found(folder) == os.path.abspath(folder):
            return scandir(folder)
        with scandir(found(folder)) as entries:
            fields = ("name", "is_dir", "is_file", "is_symlink", "stat")
            return contextlib.nullcontext(
                [
                    SimpleNamespace(
                        path=os.path.join(folder, each.name),
                        **{field: getattr(each, field) for field in fields},
                    )
                    for each in entries
                ]
            )

    for module, names in {os: ("stat", "lstat", "listdir", "readlink"), io: ("open",)}.items():
        for name in names:
            monkeypatch.setattr(module, name, finding(getattr(module, name)))
    monkeypatch.setattr(builtins, "open", io.open)
    monkeypatch.setattr(os, "scandir", scan)
    is_folder = os.path.isdir  # It must also find a link's target under any spelling.
    monkeypatch.setattr(os.path, "isdir", lambda path: is_folder(os.path.realpath(path)))


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("album", "Album"),
        (COMPOSED, DECOMPOSED),
        (DECOMPOSED, COMPOSED.lower()),
        ("Фото", "фото"),
        ("Straße", "straße"),
        ("한글", unicodedata.normalize("NFD", "한글")),
    ],
)
def test_a_folder_is_listed_once_under_its_own_name(workspace, ignoring_case, name, typed):
    save(f"{name}/a.jpg")
    for sources in ([f"P/{typed}"], [f"p/{name}"], [f"p/{typed}/A.JPG"], []):
        workspace.index(*sources)
        assert indexed(workspace) == [f"{name}/a.jpg"]


def test_names_that_differ_in_case_stay_apart_where_the_disk_tells_them_apart(workspace):
    save("album/a.jpg", "Album/a.jpg", "Album/A.jpg")
    workspace.index("p/album", "p/Album/a.jpg", "p/Album/A.jpg")
    workspace.index()
    assert indexed(workspace) == ["Album/A.jpg", "Album/a.jpg", "album/a.jpg"]
    assert absolute("P/album") == os.path.abspath("P/album")


def test_drops_patterns_and_filters_take_any_spelling(workspace, ignoring_case):
    save("a.jpg", "trip/bb.jpg", "private/ccc.jpg", "drafts/dddd.jpg")
    workspace.index("p", exclude=[os.path.abspath("P/Drafts")])
    workspace.drop("P/PRIVATE")
    workspace.index("P")
    assert indexed(workspace) == ["a.jpg", "trip/bb.jpg"]
    hits = workspace.search("a picture", threshold=0, within="P/Trip")
    assert [hit.path for hit in hits] == [Path.cwd() / "p/trip/bb.jpg"]


def test_examples_and_ready_embeddings_get_the_indexed_paths(workspace, ignoring_case):
    save("red/a.jpg", "red/bb.jpg", "ccc.jpg")
    Path("labels.csv").write_text("file,look\nP/Red/A.jpg,plain\nP/CCC.JPG,odd\n")
    workspace.index("p")
    workspace.teach("red", like="P/RED", unlike="p/Ccc.jpg")
    workspace.teach(labels="Labels.csv")
    np.savez("ready.npz", paths=["P/Red/BB.jpg"], embeddings=np.ones((1, 48)))
    workspace.index(embeddings="ready.npz")
    files = ["ccc.jpg", "red/a.jpg", "red/bb.jpg"]
    assert {each.path for each in workspace.examples()} == {Path.cwd() / "p" / f for f in files}
    assert indexed(workspace) == files


def test_a_link_that_spells_its_target_otherwise_adds_nothing(workspace, ignoring_case):
    save("album/a.jpg")
    Path("p/link").symlink_to("ALBUM")
    workspace.index("p/link", "p")
    assert indexed(workspace) == ["album/a.jpg"]


@pytest.mark.parametrize("sources", [[], ["p/album"], ["p/Album"]])
def test_a_folder_renamed_in_case_keeps_its_rules_and_examples(workspace, ignoring_case, sources):
    save("album/a.jpg", "album/bb.gif", "album/private/ccc.jpg")
    workspace.index("p/album", exclude=["*.gif"])
    workspace.drop("p/album/private")
    draw("blue", "bar", 0).save("blue.jpg")
    workspace.teach("red", like="p/album/a.jpg", unlike="blue.jpg")
    os.rename("p/album", "p/Album")
    report = workspace.index(*sources)
    assert (report.embedded, report.missing, indexed(workspace)) == (0, 0, ["Album/a.jpg"])
    examples = {os.path.relpath(each.path) for each in workspace.examples()}
    assert examples == {"p/Album/a.jpg", "blue.jpg"}


@pytest.mark.parametrize("source", ["p", "p/A.jpg"])
def test_a_file_renamed_in_case_is_listed_once(workspace, ignoring_case, source):
    save("a.jpg")
    workspace.index("p")
    os.rename("p/a.jpg", "p/A.jpg")
    assert (workspace.index(source).embedded, indexed(workspace)) == (0, ["A.jpg"])


def test_a_workspace_without_sources_loses_its_old_spelling(workspace, ignoring_case):
    save("album/a.jpg")
    workspace.index("p/album")
    forget_sources(workspace)
    os.rename("p/album", "p/Album")
    assert (workspace.index("p/album").embedded, indexed(workspace)) == (0, ["Album/a.jpg"])


def test_a_data_set_renamed_in_case_is_listed_once(workspace, ignoring_case):
    Path("set").mkdir()
    images = [{"bytes": png(draw("red", "bar", n)), "path": None} for n in range(3)]
    pyarrow.parquet.write_table(pyarrow.table({"image": images}), "set/a.parquet")
    workspace.index("set")
    os.rename("set", "Set")
    for sources in ([], ["set"]):
        workspace.index(*sources)
        assert len(indexed(workspace)) == 3
