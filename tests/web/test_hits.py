"""Searching through the API gives what the Python API gives."""

import csv
import io
import os
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from comparelearn.logic import Concept, Vocabulary, parse
from tests.web.conftest import id_of


def pages(api, size, **search):
    total = api.get("search", **search)["total"]
    found = (api.get("search", offset=n, limit=size, **search) for n in range(0, total + 9, size))
    return total, [hit for page in found for hit in page["hits"]]


def test_pages_add_up_to_the_same_search_in_python(taught, photos, api):
    mug = photos / "red/bar-0.png"
    for asked, arguments in [
        ({"q": "red and not bar"}, {"query": "red and not bar"}),
        ({"q": "blue or post", "threshold": 0}, {"query": "blue or post", "threshold": 0}),
        ({"like": id_of(mug)}, {"like": mug}),
        ({"like": id_of(mug), "q": "blue"}, {"like": mug, "query": "blue"}),
        ({"like": id_of(mug), "set": "color=blue"}, {"like": mug, "changes": {"color": "blue"}}),
    ]:
        expected = taught.search(top=0, **arguments)
        total, hits = pages(api, 7, **asked)
        assert total == len(expected) > 0
        assert [(h["id"], h["probability"], h["terms"]) for h in hits] == [
            (id_of(hit.path), hit.probability, hit.terms) for hit in expected
        ]
    assert pages(api, 25)[0] == api.get("status")["images"] == 60


def test_an_error_says_where_it_lies_and_how_to_fix_it(taught, api):
    problem = api.get("search", 400, q="'\U0001f99c' or or it's")
    assert (problem["position"], problem["as_text"]) == (7, "\"'\U0001f99c' or or it's\"")
    assert "comparelearn search" not in problem["message"]
    assert api.get("search", 400, q="red and")["position"] == 7
    assert "limit" in api.get("search", 400, q="red " * 2000)["message"]
    assert "not a taught attribute" in api.get("search", 400, like=hit(api), set="a=b")["message"]
    for wrong in ({"threshold": "nan"}, {"limit": 10**6}, {"offset": -1}, {"like": "../x"}):
        assert next(iter(wrong)) in api.get("search", 422, **wrong)["message"]


def hit(api):
    return api.get("search", limit=1)["hits"][0]["id"]


def test_concepts_come_with_spellings_that_parse_and_with_their_relations(taught, photos, api):
    for name in ("not", 'a "b" (c)'):
        taught.teach(name, like=photos / "red", unlike=photos / "blue")
    taught.teach("red", attribute="hue", like=photos / "red")
    concepts = api.get("concepts")
    vocabulary = Vocabulary(Concept(each["attribute"], each["word"]) for each in concepts)
    assert [parse(each["spelling"], vocabulary) for each in concepts] == list(vocabulary)
    reds = {id_of(path) for path in (photos / "red").iterdir()}
    assert all(set(each["examples"]) < reds for each in concepts if each["word"] == "red")
    implied = {(each["first"], each["second"]) for each in api.get("relations")["implications"]}
    assert ("color:red", "not") in implied


def test_the_table_is_the_command_lines(taught, api, command):
    query = 'red and not "=1+1"'
    answer = api.http.get("/api/hits.csv", params={"q": query, "threshold": 0})
    printed = command("search", query, "--top", 0, "--threshold", 0, "--csv").out
    rows = list(csv.reader(io.StringIO(answer.content.decode("utf-8-sig"))))
    assert [row[:-2] for row in rows] == list(csv.reader(io.StringIO(printed)))
    cells = [cell for row in csv.reader(io.StringIO(printed)) for cell in row]
    assert len(cells) == 61 * 8
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_the_table_has_a_ranked_row_for_each_hit_and_is_utf_8(workspace, photos, api):
    latin = (photos / "red/bar-0.png").rename(photos / os.fsdecode(b"caf\xe9.png"))
    copy = shutil.copy(photos / "red/bar-1.png", photos / "a-copy.png")
    workspace.index(photos)
    table = api.http.get("/api/hits.csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [int(row["rank"]) for row in rows] == list(range(1, api.get("search")["total"] + 1))
    assert {row["path"]: row["files"] for row in rows if row["files"] != "1"} == {str(copy): "2"}
    assert latin.as_uri() in {row["path"] for row in rows}


@pytest.mark.parametrize("stem", ["x" * 249, "\u732b" * 83, "x" + "\U0001f99c" * 62])
def test_the_zip_unpacks_whatever_the_length_of_a_name(workspace, photos, api, tmp_path, stem):
    path = (photos / "red/bar-0.png").rename(photos / "red" / f"{stem}.png")
    workspace.index(photos / "red")
    zipfile.ZipFile(io.BytesIO(api.http.get("/api/hits.zip").content)).extractall("out")
    (unpacked,) = tmp_path.glob(f"out/*-{stem[:20]}*.png")
    assert unpacked.read_bytes() == path.read_bytes()


def test_a_relation_counts_the_images_that_its_search_shows(indexed, photos, api):
    for name, likes in {
        "one": "red/bar-0.png",
        "two": "red/*-1.png",
        "three": "*/bar-2.png",
    }.items():
        indexed.teach(name, like=list(photos.glob(likes)))
    chances = [indexed.image(path).concepts for path in photos.rglob("*.png")]
    found = api.get("relations")
    relations = [*found["implications"], *found["exclusions"], *found["overlaps"]]
    assert relations
    for each in relations:
        pair = each["first"], each["second"]
        page = api.get("search", q=" and ".join(pair), showing=pair, threshold=0)
        both = sum(min(image[name] for name in pair) >= 0.5 for image in chances)
        assert page["total"] == each["both"] == both


def test_folders_are_listed_from_the_one_that_holds_them_all(indexed, photos, api):
    assert api.get("folders") == [str(photos / name) for name in ("", "blue", "green", "red")]
    assert indexed.folders(most=1) == [photos]
    assert api.get("search", within=[photos / "red", photos / "blue"])["total"] == 40


def test_the_zip_holds_the_hits_in_order_and_lists_what_is_missing(workspace, photos, api):
    (photos / "red/bar-0.png").rename(photos / os.fsdecode(b"..\\up\n\xff.png"))
    workspace.index(photos)
    ids = [each["id"] for each in api.get("search")["hits"]]
    gone = photos / "blue/post-3.png"
    kept = {id_of(path): path.read_bytes() for path in photos.rglob("*.png") if path != gone}
    gone.unlink()
    with zipfile.ZipFile(io.BytesIO(api.http.get("/api/hits.zip").content)) as archive:
        *names, last = archive.namelist()
        assert [archive.read(name) for name in names] == [
            kept[each] for each in ids if each in kept
        ]
        assert archive.read(last).decode().startswith(f"{gone}: the file is gone")
    assert names == sorted(names)
    assert all(name.isprintable() and not {"/", "\\"} & set(name) for name in names)
    assert (
        len(zipfile.ZipFile(io.BytesIO(api.http.get("/api/hits.zip?top=3").content)).filelist) == 3
    )


def test_with_copies_every_form_of_the_hits_names_the_same_file(workspace, photos):
    for copy in ("blue/a-outside.png", "red/a-deleted.png"):
        shutil.copy(photos / "red/bar-0.png", photos / copy)
    workspace.index(photos)
    (photos / "red/a-deleted.png").unlink()
    asked = {"within": photos / "red"}
    shown = [hit.paths[0] for hit in workspace.page(**asked).hits]
    assert set(shown) == set(photos.glob("red/*"))
    table, archive = (b"".join(workspace.stream_hits(kind, **asked)) for kind in ("csv", "zip"))
    rows = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    assert [row["path"] for row in rows] == [*map(str, shown)]
    names = zipfile.ZipFile(io.BytesIO(archive)).namelist()
    assert [name.partition("-")[2] for name in names] == [path.name for path in shown]
    assert [hit.path for hit in workspace.search(**asked, top=0) if not hit.stale] == shown


class TestPictures:
    @staticmethod
    def fetch(api, image):
        return api.http.get(f"/api/images/{image}/thumbnail")

    @pytest.mark.parametrize("suffix", ["tiff", "heic"])
    def test_what_browsers_cannot_show_becomes_a_small_jpeg(self, workspace, tmp_path, api, suffix):
        path = tmp_path / "scans" / f"scan.{suffix}"
        path.parent.mkdir()
        Image.new("RGB", (800, 400), "blue").save(path)
        workspace.index(path.parent)
        picture = Image.open(io.BytesIO(self.fetch(api, id_of(path)).content))
        assert (picture.format, picture.size) == ("JPEG", (400, 200))
        assert picture.getpixel((9, 9)) == pytest.approx((0, 0, 255), abs=8)
        assert list(path.parent.iterdir()) == [path]

    def test_only_unchanged_indexed_files_and_examples_are_served(self, indexed, photos, api):
        swapped, touched, gone, piped = (photos / f"red/bar-{n}.png" for n in range(4))
        example = photos / "green/bar-0.png"
        ids = {path: id_of(path) for path in (swapped, touched, gone, piped, example)}
        indexed.teach("leafy", like=example)
        indexed.drop(photos / "green")
        swapped.write_bytes((photos / "blue/bar-0.png").read_bytes())
        os.utime(touched, (1, 1))
        gone.unlink()
        piped.unlink()
        os.mkfifo(piped)
        served = [path for path, each in ids.items() if self.fetch(api, each).status_code == 200]
        assert served == [touched, example]
        assert self.fetch(api, id_of(photos / "green/bar-1.png")).status_code == 404
        example.write_bytes((photos / "green/bar-1.png").read_bytes())
        assert self.fetch(api, ids[example]).status_code == 404
        assert api.get(f"images/{ids[example]}")["paths"] == []
        assert self.fetch(api, "0" * 64).status_code == 404

    def test_an_id_outlives_the_renumbering_of_rows(self, indexed, photos, api):
        image = id_of(photos / "red/post-9.png")
        before = self.fetch(api, image).content
        indexed.drop(photos / "blue")
        assert indexed.reclaim().removed == 20
        assert self.fetch(api, image).content == before
        assert api.get("search")["total"] == 40

    def test_ready_embeddings_do_not_hand_out_a_file_that_is_no_image(
        self, workspace, api, tmp_path
    ):
        (tmp_path / "notes.png").write_text("private words")
        np.savez(tmp_path / "ready.npz", paths=["notes.png"], embeddings=np.ones((1, 48)))
        workspace.index(embeddings=tmp_path / "ready.npz")
        assert self.fetch(api, hit(api)).status_code == 404
        assert b"private words" not in api.http.get("/api/hits.zip").content
