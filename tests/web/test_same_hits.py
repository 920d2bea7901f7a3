"""The screen, the table and the zip hold the same hits under the same names."""

import csv
import io
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.web.conftest import id_of


def downloads(api, **asked):
    """The table's paths; and the zip's files by rank, with those that it had to leave out."""
    table, archive = (api.http.get(f"/api/hits.{kind}", params=asked) for kind in ("csv", "zip"))
    assert (table.status_code, archive.status_code) == (200, 200), table.text
    paths = [row["path"] for row in csv.DictReader(io.StringIO(table.content.decode("utf-8-sig")))]
    with zipfile.ZipFile(io.BytesIO(archive.content)) as files:
        names = [each.split("-", 1) for each in files.namelist() if each != "left-out.txt"]
        lost = files.read("left-out.txt").decode() if "left-out.txt" in files.namelist() else ""
    return paths, {int(rank): name for rank, name in names}, lost


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_between_the_screen_and_the_download(taught, photos, api, seed):
    rng, originals = random.Random(seed), sorted(photos.glob("*/*.png"))

    def copy_some():
        for path in rng.sample([each for each in originals if each.exists()], 15):
            shutil.copy(path, photos / rng.choice(["red", "blue"]) / f"a{rng.random()}.png")

    def delete_some():
        for path in rng.sample(sorted(photos.glob("*/*.png")), 10):
            path.unlink()

    copy_some()
    taught.index(photos)
    delete_some()
    asked = {"q": "red or bar", "distinct": seed == 3} | [{}, {"within": "red"}][seed % 2]
    first = api.get("search", **asked, limit=5)
    asked["list_id"] = first["list_id"]
    taught.teach("bar", like=[*photos.glob("green/post-*")])  # It replaces the stored scores.
    hits = [*first["hits"], *api.get("search", **asked, offset=5)["hits"]]
    shown = [Path(hit["paths"][0]) for hit in hits]
    assert len({hit["id"] for hit in hits}) == len(hits) == first["total"]
    assert all(
        path.exists() for hit in hits if hit["files"] > 1 for path in map(Path, hit["paths"])
    )
    assert not seed % 2 or {Path(p).parent.name for hit in hits for p in hit["paths"]} == {"red"}
    delete_some()
    taught.teach("red", like=[*photos.glob("blue/post-*")])
    paths, zipped, lost = downloads(api, **asked)
    assert paths == [*map(str, shown)]
    for rank, (path, hit) in enumerate(zip(shown, hits, strict=True), 1):
        assert zipped.pop(rank, None) == path.name == hit["name"] or f"{path}:" in lost
    assert not zipped


def test_a_list_is_not_handed_out_once_an_image_has_been_dropped(taught, photos, api):
    first = api.get("search", q="red")
    taught.drop(photos / "red/bar-0.png")
    asked = {"q": "red", "list_id": first["list_id"]}
    assert "out of date" in api.get("hits.zip", 400, **asked)["message"]
    renewed = api.get("search", **asked)
    assert (renewed["total"], renewed["list_id"] != first["list_id"]) == (19, True)
    assert api.get("search", q="blue", list_id=renewed["list_id"])["list_id"] != renewed["list_id"]


@pytest.mark.parametrize(
    ("query", "change", "reading"),
    [
        ("red dress", "color=blue", '"blue dress"'),
        ("yellow dress", "color=blue", '"blue dress"'),
        ("red bar", "color=blue", "something(blue and bar)"),
        ("bar and not (blue or green)", "color=blue", "bar and not (not blue or green)"),
        ("not green", "color=blue", "not green"),
        ("rosy and bar", "rosy=no", "not rosy and bar"),
        ("not rosy", "rosy=yes", "rosy"),
        ("not rosy", "rosy=no", "not rosy"),
    ],
)
def test_a_change_overrules_the_query(taught, photos, api, query, change, reading):
    taught.teach("rosy", like=photos / "red")
    like = id_of(photos / "red/bar-0.png")
    assert api.get("search", q=query, like=like, set=change)["reading"] == reading


def test_a_folder_is_found_by_its_name_and_errors_name_the_pages_fields(indexed, photos, api):
    assert [api.get("search", within=n)["total"] for n in ("Red", "photos/blue/")] == [20, 20]
    shutil.copytree(photos / "red", photos / "blue/red")
    indexed.index(photos)
    assert "2 folders are called red" in api.get("search", 400, within="red")["message"]
    for wrong in ({"since": "May"}, {"since": "2020", "until": "2019"}):
        message = api.get("search", 400, **wrong)["message"]
        assert ("Taken since" in message, "--" in message) == (True, False)
