"""What a scan passes over in a real photo library, and what it remembers."""

import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from comparelearn import ComparelearnError, Workspace
from comparelearn.inputs.images import housekeeping
from comparelearn.inputs.images.folders import images_under
from comparelearn.store import Listing, Store
from tests.drawings import draw
from tests.inputs.images.makers import dng
from tests.inputs.tables.reading import taught as taught_by

KEPT = [
    "Lightroom Library.lrlibrary/3fa9/originals/2020/a.jpg",
    "Photos Library.photoslibrary/originals/0/0A.jpeg",
    "album/Previews/a.jpg",
    "album/a.jpg",
    "iPhoto Library/Masters/2009/Thumbnails/a.jpg",
    "recycled/@home/#1/resources/a.jpg",
]
HOUSEKEEPING = [
    "#recycle/album/b.jpg",
    "#snapshot/GMT+01-2024.01.01/album/a.jpg",
    "$RECYCLE.BIN/S-1-5-21-1/$R1A2B3C.jpg",
    "@Recently-Snapshot/GMT+01_2024/a.jpg",
    "Catalog Smart Previews.lrdata/0/0A1B/a.dng",
    "Lightroom Library.lrlibrary/3fa9/previews/a.jpg",
    "Photos Library.photoslibrary/resources/derivatives/0/0A_1_105_c.jpeg",
    "album/$Recycle.Bin/a.jpg",
    "album/@eaDir/a.jpg/SYNOPHOTO_THUMB_S.jpg",
    "album/@Recycle/a.jpg",
    "iPhoto Library/Thumbnails/2009/a.jpg",
    "recycled/@eaDir/a.jpg/SYNOPHOTO_THUMB_S.jpg",
]


def save(*names):
    for name in names:
        (path := Path("p", name)).parent.mkdir(parents=True, exist_ok=True)
        draw("red", "bar", len(name)).save(path, "PNG")


def indexed(workspace):
    listings = Store(workspace.folder).read(lambda now: list(now.images.listings()))
    return sorted(os.path.relpath(each.path, "p").replace(os.sep, "/") for each in listings)


def forget_sources(workspace):
    """Make the workspace remember as little as one of format 1."""
    with Store(workspace.folder).write() as snapshot:
        snapshot.sources.forget(snapshot.sources.paths(dropped=False))


def test_what_programs_keep_for_themselves_is_passed_over_and_counted(
    command, tiny_backbone, workspace
):
    save(*KEPT, *HOUSEKEEPING, "album/.@__thumb/a.jpg", "album/AlbumArtSmall.jpg", ".Trashes/a.jpg")
    save("album/clip.mp4", "clip.MP4", "album/a.jpg.xmp", "NOTES")
    report = command.json("index", "p", "--backbone", tiny_backbone)
    assert indexed(workspace) == KEPT
    once = [
        "#recycle",
        "#snapshot",
        "$RECYCLE.BIN",
        "$Recycle.Bin",
        "@Recently-Snapshot",
        "@Recycle",
    ]
    once += ["Catalog Smart Previews.lrdata", "previews", "resources", "Thumbnails"]
    once += [".xmp", "(no suffix)"]
    assert report["passed_over"] == {".mp4": 2, "@eaDir": 2} | dict.fromkeys(once, 1)
    assert "Passed over: .mp4 (2), @eaDir (2), #recycle (1), " in command("index").err


def test_the_list_is_the_documented_one():
    page = (Path(__file__).parents[3] / "docs/inputs.md").read_text(encoding="utf-8")
    lists = [*housekeeping.FOLDERS.values(), *housekeeping.LIBRARIES.values()]
    assert [name for own in lists for name in own if f"`{name}`" not in page] == []


def test_folders_of_examples_follow_the_list():
    save("cat/1.jpg", "cat/@eaDir/1.jpg/S.jpg", "dog/2.jpg", "#recycle/cat/3.jpg", "__MACOSX/a.jpg")
    assert taught_by("p") == {"p:cat": "+-", "p:dog": "-+"}
    assert images_under("p/cat") == ["p/cat/1.jpg"]
    assert images_under("p/cat/@eaDir") == ["p/cat/@eaDir/1.jpg/S.jpg"]


@pytest.mark.parametrize("named", ["#recycle", "#recycle/album", ".hidden", ".hidden/album"])
def test_a_folder_that_is_named_is_read_and_stays(workspace, named):
    save("a.jpg", f"{named}/b.jpg")
    workspace.index(f"p/{named}")
    save(f"{named}/later.jpg")
    report = workspace.index("p")
    assert (report.missing, report.removed) == (0, 0)
    assert indexed(workspace) == [f"{named}/b.jpg", f"{named}/later.jpg", "a.jpg"]


def test_a_file_that_is_named_stays_whatever_its_name(workspace):
    save("a.jpg", "scan.dat", ".b.jpg")
    workspace.index("p/scan.dat", "p/.b.jpg")
    assert (workspace.index("p").passed_over, len(indexed(workspace))) == ({}, 3)


@pytest.mark.parametrize("sources", [["p"], []])
def test_an_older_workspace_drops_what_is_now_passed_over(workspace, sources, caplog):
    save("a.jpg", "gone.jpg", "b/#recycle/b.jpg", ".hidden/c.jpg")
    workspace.index("p", "p/b/#recycle", "p/.hidden")
    forget_sources(workspace)
    Path("p/gone.jpg").unlink()
    report = workspace.index(*sources)
    assert (report.unchanged, report.missing, report.removed) == (2, 1, 1)
    assert indexed(workspace) == [".hidden/c.jpg", "a.jpg"]
    assert ("index('FOLDER')" in caplog.text) == (not sources)


def test_a_file_that_an_older_release_could_not_read_is_tried_again(workspace):
    save("a.jpg")
    workspace.index("p")
    with Store(workspace.folder).write() as snapshot:
        (listing,) = snapshot.images.listings()
        snapshot.images.put_listings([Listing(listing.path, listing.stamp, None, "truncated")])
    assert (workspace.index().skipped, indexed(workspace)) == ([], ["a.jpg"])


def test_index_alone_scans_all_that_was_indexed(workspace):
    with pytest.raises(ComparelearnError, match="nothing to scan again"):
        workspace.index()
    save("a/1.jpg", "b/22.jpg", "c/333.jpg", "d/4444.jpg")
    workspace.index("p/a", "p/b")
    workspace.index("p/c/333.jpg", [draw("blue", "bar", 0)])
    save("a/new.jpg", "c/unasked.jpg")
    shutil.move("p/b", "unplugged")
    report = workspace.index()
    assert (report.missing, report.passed_over) == (1, {})
    assert indexed(workspace)[1:] == ["a/1.jpg", "a/new.jpg", "c/333.jpg"]
    shutil.move("unplugged", "p/b")
    assert (workspace.index().embedded, len(indexed(workspace))) == (0, 5)
    with pytest.raises(ComparelearnError, match="No image is given"):
        workspace.index([])


def test_index_alone_leaves_imported_embeddings_alone(workspace):
    save("a.jpg")
    workspace.index("p")
    workspace.export("all.npz")
    shutil.rmtree("p")
    other = Workspace("other")
    other.index(embeddings="all.npz")
    Path("q").mkdir()
    other.index("q")
    assert (other.index().missing, indexed(other)) == (0, ["a.jpg"])


def test_a_drop_lasts_until_that_folder_is_named_again(workspace):
    save("a.jpg", "b.jpg", "private/c.jpg", "private/fine/d.jpg")
    workspace.index("p", "p/private/fine")
    workspace.drop("p/private", "p/b.jpg")
    for sources in (["p"], [], ["."]):
        assert workspace.index(*sources).passed_over == {"b.jpg": 1, "private": 1}
        assert indexed(workspace) == ["a.jpg"]
    workspace.index("p/private/fine")
    workspace.index()
    assert indexed(workspace) == ["a.jpg", "private/fine/d.jpg"]
    workspace.index("p/private")
    workspace.index("p")
    assert len(indexed(workspace)) == 3


FILES = ["#old/a.jpg", "2019/Private/a.jpg", "[2019] trip/a.jpg", "a.PNG", "private/a.jpg"]


@pytest.mark.parametrize(
    ("pattern", "excluded"),
    [
        *((each, [1, 4]) for each in ("private", "PRIVATE/", "priv*", "private/*", "*/private/*")),
        *((each, [4]) for each in ("/private", "./private", "p/private/", "{cwd}/p/private")),
        *((each, [1]) for each in ("2019", "2019/private", "20[0-9][0-9]", "2019/**/*.jpg")),
        ("**/private/**", [1, 4]),
        ("*.png", [3]),
        ("#old", [0]),
        ("[2019] trip", [2]),
    ],
)
def test_an_exclusion_lasts_until_it_is_taken_back(workspace, pattern, excluded):
    save(*FILES)
    pattern = pattern.format(cwd=Path.cwd())
    workspace.index("p")
    assert workspace.index("p", exclude=pattern).removed == len(excluded)
    for sources in ([], ["p"], ["."]):
        assert sum(workspace.index(*sources).passed_over.values()) == len(excluded)
        assert indexed(workspace) == [name for n, name in enumerate(FILES) if n not in excluded]
    assert (workspace.index(unexclude=pattern).embedded, indexed(workspace)) == (0, FILES)


def test_the_later_of_naming_and_excluding_wins(command, workspace):
    save("private/a.jpg", "private/b.png", "c.png")
    workspace.index("p", "p/private")
    command("index", "--exclude", "private", "--exclude", "*.png")
    assert indexed(workspace) == []
    workspace.index("p/private")
    workspace.index()
    assert indexed(workspace) == ["private/a.jpg"]


def test_patterns_that_cannot_apply_are_refused(workspace):
    save("a/1.jpg", "b/1.jpg")
    workspace.index("p/a", exclude="x")
    for arguments, message in [
        ({"exclude": ""}, "is empty"),
        ({"exclude": Path("p/b").resolve()}, "does not lie under"),
        ({"unexclude": "y"}, "The workspace has: x under"),
    ]:
        with pytest.raises(ComparelearnError, match=message):
            workspace.index("p/a", **arguments)
    with pytest.raises(ComparelearnError, match="applies to folders"):
        workspace.index("p/a/1.jpg", exclude="x")


def test_only_a_real_workspace_is_passed_over(workspace):
    save("text/a.jpg", "other/a.jpg")
    Path("p/text/catalogue.sqlite").write_text("mine")
    with contextlib.closing(sqlite3.connect("p/other/catalogue.sqlite")) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE photos (name)")
    workspace.index("p")
    assert indexed(workspace) == ["other/a.jpg", "text/a.jpg"]
    assert sorted(os.listdir("p/other")) == ["a.jpg", "catalogue.sqlite"]


@pytest.mark.parametrize(
    "order", ["links target links", "target links", "links target/sub links", "links more links"]
)
def test_a_linked_folder_is_listed_once(workspace, order):
    save("target/a.jpg", "target/sub/bb.jpg")
    for folder in ("links", "more"):
        Path("p", folder).mkdir()
        Path("p", folder, "link").symlink_to(Path("p/target").resolve())
    for sources in [*([f"p/{name}"] for name in order.split()), []]:
        assert workspace.index(*sources).missing == 0
        real = sorted(os.path.realpath(f"p/{path}") for path in indexed(workspace))
        assert real == [os.path.abspath(f"p/target/{name}") for name in ("a.jpg", "sub/bb.jpg")]


@pytest.mark.parametrize("spelling", ["p/links/link/private", "p/target/private"])
def test_a_drop_holds_by_either_path_of_a_linked_folder(workspace, spelling):
    save("target/a.jpg", "target/private/bb.jpg", "links/ccc.jpg")
    Path("p/links/link").symlink_to("../target")
    workspace.index("p/links")
    assert workspace.drop(spelling) == 1
    for source in ("p/links", "p/target"):
        workspace.index(source)
        assert [Path(path).name for path in indexed(workspace)] == ["ccc.jpg", "a.jpg"]


def test_a_folder_that_has_become_a_link_keeps_its_rules(workspace):
    save("a.jpg", "sub/bb.jpg", "sub/private/ccc.jpg")
    workspace.index("p", exclude="private")
    Path("p").rename("elsewhere")
    Path("p").symlink_to("elsewhere")
    assert (workspace.index().unchanged, indexed(workspace)) == (2, ["a.jpg", "sub/bb.jpg"])


@pytest.mark.parametrize("has_preview", [True, False])
def test_a_raw_file_is_indexed_as_a_near_copy_of_its_jpeg(workspace, has_preview):
    Path("p").mkdir()
    picture = draw("red", "bar", 0).resize((480, 480))
    picture.save("p/a.jpg")
    Path("p/a.DNG").write_bytes(dng(picture, picture if has_preview else None))
    draw("blue", "post", 1).save("p/b.jpg")
    assert (workspace.index("p").embedded, indexed(workspace)) == (3, ["a.DNG", "a.jpg", "b.jpg"])
    hits = workspace.search("a thing", threshold=0, distinct=True)
    assert sorted(hit.path.stem for hit in hits) == ["a", "b"]


FOLDERS = ["", "a", "a/b", "a/b/c", "a/d", "e"]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(FOLDERS)), min_size=1, max_size=6))
def test_the_nearest_folder_that_was_named_or_dropped_decides(workspace, steps):
    save(*(Path(folder, "x.jpg").as_posix() for folder in FOLDERS))
    Path("empty").mkdir(exist_ok=True)
    workspace.index("empty", *(Path("p", folder) for folder in FOLDERS))
    decided = dict.fromkeys(map(Path, FOLDERS), True)
    for is_named, folder in steps:
        with contextlib.suppress(ComparelearnError):  # Nothing is indexed there.
            (workspace.index if is_named else workspace.drop)(Path("p", folder))
            if not is_named:
                decided = {
                    p: own for p, own in decided.items() if not (own and p.is_relative_to(folder))
                }
            decided[Path(folder)] = is_named
    workspace.index()
    nearest = {f: next(p for p in Path(f, "x").parents if p in decided) for f in FOLDERS}
    assert indexed(workspace) == sorted(
        Path(f, "x.jpg").as_posix() for f in FOLDERS if decided[nearest[f]]
    )
