"""Narrowing a search by folder and date, collapsing copies, and files that have gone since."""

import datetime
import os
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageEnhance
from skimage import data

from comparelearn import ComparelearnError
from comparelearn.engine.search import matches
from comparelearn.engine.search.near_copies import Grouping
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
    "cropped by 9%": lambda picture: picture.crop(
        np.multiply(picture.size * 2, 2 * [0.09] + 2 * [0.91]).tolist()
    ),
}


def groups_of(pictures):
    """The groups of some pictures that all have one embedding, by their names."""
    names, grouping = [*pictures], Grouping(np.ones((len(pictures), 2)))
    for name, picture in pictures.items():
        picture.save(f"{name}.jpg", quality=70)
    return [
        [names[each] for each in grouping.group_of(place, lambda n: [f"{names[n]}.jpg"])]
        for place in range(len(names))
        if not grouping.is_grouped(place)
    ]


def test_near_copies_are_told_from_other_pictures_with_the_same_embedding():
    cat = data.chelsea()
    photographs = {"cat": cat, "coffee": data.coffee(), "mirrored": cat[:, ::-1], "ear": cat[:200]}
    pictures = {
        f"{name}-{edit}": change(Image.fromarray(pixels))
        for name, pixels in photographs.items()
        for edit, change in {"original": Image.Image.copy, **EDITS}.items()
    }
    groups = groups_of(pictures)
    assert [group[0] for group in groups] == [f"{name}-original" for name in photographs]
    assert [{name.partition("-")[0] for name in group} for group in groups] == [
        {n} for n in photographs
    ]


def solar_cell(seed, is_cracked=False):
    blotches = np.random.default_rng(seed).normal(160, 6, (14, 14)).astype(np.float32)
    cell = Image.fromarray(blotches).resize((300, 300)).convert("RGB")
    pen = ImageDraw.Draw(cell)
    for height in (0, 50, 150, 250, 300):
        pen.line([(0, height), (300, height)], fill="#222", width=10)
    if is_cracked:
        pen.line([(80, 70), (120, 100), (170, 130)], fill="#777", width=2)
    return cell


def test_parts_of_one_design_are_different_pictures():
    cells = {str(seed): solar_cell(seed) for seed in range(4)}
    cells |= {"cracked": solar_cell(0, is_cracked=True), "small": solar_cell(0).reduce(2)}
    order = "small", "cracked", *"0123"
    assert groups_of({n: cells[n] for n in order}) == [
        ["0", "small"],
        ["cracked"],
        *map(list, "123"),
    ]


def test_distinct_gives_the_largest_file_of_each_picture(workspace, tmp_path, monkeypatch, command):
    (folder := tmp_path / "album").mkdir()
    for name, pixels in {"cat": data.chelsea(), "coffee": data.coffee()}.items():
        Image.fromarray(pixels).save(folder / f"{name}-1.png")
        shutil.copy(folder / f"{name}-1.png", folder / f"{name}-2.png")
        EDITS["smaller"](Image.fromarray(pixels)).save(folder / f"{name}-3.jpg")
    workspace.index(folder)
    everything = workspace.search("a dog", threshold=0)
    best = {hit.path.stem[:-2]: hit.probability for hit in reversed(everything)}
    hits = command.json("search", "a dog", "--threshold", "0", "--distinct", "--top", "2")
    assert {hit["path"]: (hit["probability"], hit["copies"]) for hit in hits} == {
        f"{folder}/{name}-1.png": (chance, [f"{folder}/{name}-{end}" for end in ("2.png", "3.jpg")])
        for name, chance in best.items()
    }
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
