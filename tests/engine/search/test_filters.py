"""Narrowing a search by folder and date, collapsing copies, and files that have gone since."""

import datetime
import os
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageEnhance
from skimage import data

from comparelearn import ComparelearnError
from comparelearn.engine.search import matches
from comparelearn.engine.search.near_copies import Likeness, Originals
from tests.drawings import draw


def names(hits):
    return sorted(hit.path.name for hit in hits)


def test_a_folder_keeps_only_the_files_under_it(taught, photos, command):
    shutil.copytree(photos / "red", photos / "reddish")
    taught.index(photos)
    hits = command.json(
        "search", "bar", "--in", photos / "red", "--in", "photos/blue/", "--top", "0"
    )
    wanted = [*photos.glob("red/bar-*"), *photos.glob("blue/bar-*")]
    assert sorted(hit["path"] for hit in hits) == sorted(map(str, wanted))
    assert taught.page("bar", within=photos / "red", limit=1).total == 10
    assert "No indexed image is in the folder" in command.refusal("search", "bar", "--in", "phots")
    with pytest.raises(ComparelearnError, match="names no folder"):
        taught.search("bar", within=[])


@pytest.fixture
def dated(workspace, tmp_path):
    """Files are named by when they were taken. Those with an EXIF date have another file time."""
    (folder := tmp_path / "dated").mkdir()
    for seed, taken in enumerate(["2023:12:31 23:59:59", "2024:06:15 18:30:00"]):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        draw("red", "bar", seed).save(folder / f"{taken[:4]}.jpg", exif=exif)
    for year in (2021, 2025):  # Two files of one content.
        draw("blue", "bar", 0).save(path := folder / f"{year}.png")
        os.utime(path, (time := datetime.datetime(year, 3, 1, 12).timestamp(), time))
    workspace.index(folder)
    return workspace


@pytest.mark.parametrize(
    ("period", "years"),
    [
        ({"since": 2024}, [2024, 2025]),
        ({"until": "2023"}, [2021, 2023]),
        ({"until": datetime.date(2023, 12, 31), "since": "2023/12"}, [2023]),
        ({"since": "2024-6-15", "until": "2024-06-15"}, [2024]),
        ({"since": "2024-06-15 18:31"}, [2025]),
        ({"until": datetime.datetime(2023, 12, 31, 23, 59, 58)}, [2021]),
        ({"since": "2026"}, []),
    ],
)
def test_a_period_goes_by_exif_and_else_by_the_files_time(dated, period, years):
    assert [int(name[:4]) for name in names(dated.search(**period))] == years


def test_ready_embeddings_get_their_dates_from_the_files(dated, tiny_backbone, command):
    dated.export("index.npz")
    command("index", "--embeddings", "index.npz", "--workspace", "ready")
    hits = command.json("search", "--since", "2024", "--until", "2024", "--workspace", "ready")
    assert [os.path.basename(hit["path"]) for hit in hits] == ["2024.jpg"]


@pytest.mark.parametrize("date", ["06/07/2024", "2024-13", "2024-02-30", "yesterday", ""])
def test_a_date_that_is_ambiguous_or_wrong_is_refused(dated, command, date):
    assert "with the year first" in command.refusal("search", "dog", "--since", date)


def test_a_period_that_ends_before_it_starts_is_refused(dated, command):
    assert "is after --until" in command.refusal("search", "--since", "2025", "--until", "2024")


EDITS = {
    "smaller": lambda picture: picture.resize((picture.width // 3, picture.height // 3)),
    "brighter": lambda picture: ImageEnhance.Brightness(picture).enhance(1.15),
    "cropped": lambda picture: picture.crop((20, 10, picture.width - 15, picture.height - 12)),
}


def test_near_copies_are_told_from_other_pictures_with_the_same_embedding(tmp_path):
    originals, added = Originals(20, width=2), {}
    cat = data.chelsea()
    photographs = {"cat": cat, "coffee": data.coffee(), "mirrored": cat[:, ::-1], "ear": cat[:200]}
    for name, pixels in photographs.items():
        for edit, change in {"original": Image.Image.copy, **EDITS}.items():
            change(Image.fromarray(pixels)).save(
                path := tmp_path / f"{name}-{edit}.jpg", quality=70
            )
            added[name, edit] = originals.add(Likeness.of(np.ones(2), [str(path)]))
    assert added == {(name, edit): edit == "original" for name, edit in added}


def test_distinct_gives_the_best_of_each_picture(workspace, tmp_path, monkeypatch, command):
    (folder := tmp_path / "album").mkdir()
    for name, pixels in {"cat": data.chelsea(), "coffee": data.coffee()}.items():
        Image.fromarray(pixels).save(folder / f"{name}-1.png")
        shutil.copy(folder / f"{name}-1.png", folder / f"{name}-2.png")
        EDITS["smaller"](Image.fromarray(pixels)).save(folder / f"{name}-3.jpg")
    workspace.index(folder)
    everything = [hit.path for hit in workspace.search("a dog", threshold=0)]
    best = {path.stem[:-2]: path for path in reversed(everything)}
    hits = command.json("search", "a dog", "--threshold", "0", "--distinct", "--top", "2")
    assert {hit["path"] for hit in hits} == {*map(str, best.values())}
    assert workspace.page(distinct=True).total == 2
    assert len(workspace.search(like=folder / "cat-1.png", distinct=True)) == 1
    shutil.rmtree(folder)  # Without the files, the embeddings decide.
    assert len(workspace.search(distinct=True)) < 6
    monkeypatch.setattr(matches, "MAX_DISTINCT", 3)
    assert "at most 3 images" in command.refusal("search", "--distinct", "--top", "0")


def test_a_file_that_is_gone_or_replaced_is_marked(taught, photos, command):
    (photos / "red/bar-0.png").unlink()
    shutil.copy(photos / "blue/post-0.png", photos / "red/bar-1.png")
    os.utime(photos / "red/bar-2.png", (0, 0))
    stale = {hit.path.name: hit.stale for hit in taught.search("red and bar") if hit.stale}
    assert stale == {"bar-0.png": "missing", "bar-1.png": "changed"}
    printed = command("search", "red and bar")
    assert "(file missing)" in printed.out
    assert "gone or changed: 2" in printed.err
