"""Results go out in the forms that labels come in."""

import csv
import io
from pathlib import Path

import pytest
from PIL import Image

from comparelearn import ComparelearnError, Workspace
from tests.drawings import draw


def records(printed):
    return [*csv.DictReader(io.StringIO(printed.out))]


def test_a_searchs_table_has_the_boxes(taught, command):
    rows = records(command("search", "red", "--csv"))
    boxes = [tuple(float(row[side]) for side in ("xmin", "ymin", "xmax", "ymax")) for row in rows]
    assert boxes == [hit.box for hit in taught.search("red")] != []


def test_describe_tells_labels_from_predictions(taught, photos, command):
    taught.teach("blue", unlike=photos / "red/bar-8.png")  # It may still be red or green.
    images = [photos / f"red/bar-{number}.png" for number in (0, 8, 9)]
    rows = records(command("describe", *images, "--csv"))
    assert [row["color source"] for row in rows] == ["label", "prediction", "prediction"]


def test_an_imagefolder_loads_in_datasets_and_teaches(taught, photos, tiny_backbone, tmp_path):
    datasets = pytest.importorskip("datasets")
    draw("blue", "post", 50).save("test-1.tif")
    given = [photos / "red", photos / "green", "test-1.tif", draw("blue", "bar", 51)]
    described = taught.describe(given, imagefolder="out")
    loaded = datasets.load_dataset("imagefolder", data_dir="out", cache_dir=str(tmp_path / "cache"))
    assert [*loaded] == ["train"]
    assert list(loaded["train"]["color"]) == [each.values["color"] for each in described]
    assert loaded["train"][40]["image"].tobytes() == Image.open("test-1.tif").tobytes()
    assert str(tmp_path) not in Path("out/train/metadata.jsonl").read_text()
    report = Workspace("other", backbone=tiny_backbone).teach(labels="out")
    assert {each.attribute for each in report.concepts} == {"color", "shape"}


def test_an_imagefolder_replaces_nothing_and_is_whole_or_absent(taught, photos):
    with pytest.raises(ComparelearnError, match="not an empty folder"):
        taught.describe(photos / "red", imagefolder=photos)
    before = {*Path().iterdir()}
    with pytest.raises(ComparelearnError, match="cannot be used"):
        taught.describe(photos / "red", b"no image", imagefolder="out")
    assert {*Path().iterdir()} == before
