"""A search's hits as CSV, as NUL-separated paths, on a contact sheet and as copies."""

import base64
import csv
import io
import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.drawings import draw

ODD_NAMES = ['=1+1, "a"\n<img src=x onerror=y>.png', os.fsdecode(b"latin-\xe9.png"), "写真.png"]
ODD_WORD = "=<script>../x"


@pytest.fixture
def odd(workspace, photos):
    for seed, name in enumerate(ODD_NAMES, 100):
        draw("red", "bar", seed).save(photos / "red" / name)
    workspace.index(photos)
    workspace.teach(ODD_WORD, like=photos / "red", unlike=[photos / "green", photos / "blue"])
    return {str(path) for path in (photos / "red").iterdir()}


def printed(*options, **environment):
    search = [sys.executable, "-m", "comparelearn", "search", ODD_WORD, "--top", "0", *options]
    return os.fsdecode(subprocess.check_output(search, env=os.environ | environment))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_any_name_survives_the_outputs_for_programs(odd):
    assert set(printed("--print0").split("\0")) == {*odd, ""}
    header, *rows = csv.reader(io.StringIO(printed("--csv"), newline=""))
    assert header == ["path", "probability", f"P({ODD_WORD})", "xmin", "ymin", "xmax", "ymax"]
    assert {row[0] for row in rows} == odd
    assert all(float(row[1]) == pytest.approx(float(row[2])) for row in rows)
    assert r"\u5199\u771f.png" in printed(PYTHONIOENCODING="cp1252")


def test_a_search_without_hits_prints_the_csv_header(command, taught):
    header = command("search", "red and blue", "--csv").out
    assert header == '"path","probability","P(red)","P(blue)","xmin","ymin","xmax","ymax"\r\n'
    assert "Choose one" in command.refusal("search", "red", "--csv", "--json")


def test_a_contact_sheet_shows_the_pictures_and_keeps_names_as_text(command, odd, photos):
    (photos / "red/bar-0.png").unlink()
    command("search", ODD_WORD, "--top", 0, "--sheet", "hits.html")
    page = Page("hits.html")
    assert "script" not in dict(page.tags)
    assert all(text in page.text for text in (ODD_WORD, "<img src=x", "the file is not there"))
    sources = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(sources) == len(odd) - 1
    for source in sources:
        picture = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2])))
        np.testing.assert_allclose(picture.getpixel((16, 16)), (220, 30, 30), atol=25)


def test_a_contact_sheet_replaces_only_another(command, taught):
    for query in ("red", "red and blue"):
        command("search", query, "--sheet", "hits.html")
    assert "No image matches" in Page("hits.html").text
    Path("mine.html").write_text("<p>mine")
    assert "another name" in command.refusal("search", "red", "--sheet", "mine.html")
    assert Path("mine.html").read_text() == "<p>mine"


def test_copies_overwrite_nothing_and_a_rerun_adds_none(command, taught, photos, tmp_path):
    (picked := tmp_path / "picked").mkdir()
    (picked / "bar-0.png").write_bytes(b"mine")
    (picked / "bar-1.png").symlink_to(tmp_path / "nowhere")
    for _ in range(2):
        command("search", "bar", "--top", 0, "--copy-to", picked)
    copies = sorted(path.read_bytes() for path in picked.iterdir() if path.exists())
    assert copies == sorted([b"mine", *(path.read_bytes() for path in photos.glob("*/bar-*"))])
    assert (picked / "bar-0.png").read_bytes() == b"mine"
    assert not (tmp_path / "nowhere").exists()


def test_a_hit_that_cannot_be_copied_is_named_and_the_rest_are_copied(command, taught, photos):
    (photos / "red/bar-3.png").unlink()
    assert "bar-3.png: No such file" in command.refusal("search", "red", "--copy-to", "new/picked")
    assert len(os.listdir("new/picked")) == 19
