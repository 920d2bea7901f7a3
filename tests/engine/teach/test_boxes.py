"""Boxes on the examples: given, stored, exported, undone and used."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from comparelearn import ComparelearnError, Region, Workspace
from comparelearn.learners import LEARNERS, Model
from comparelearn.scoring.discriminant.fitting import Fit
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from comparelearn.utils.boxes import region_shares
from tests.scoring.test_evidence import THINGS, examples

BOX, OTHER = (0.25, 0.125, 0.75, 0.5), (0.0, 0.5, 0.5, 1.0)


def boxes(workspace, name="mine"):
    return {each.path.name: each.boxes for each in workspace.examples(name) if each.holds}


def chances(workspace):
    hits = workspace.search("mine", top=0, threshold=0)
    return [hit.probability for hit in sorted(hits, key=lambda hit: hit.path)]


@pytest.fixture
def likes(workspace, photos):
    workspace.index(photos)
    return sorted(photos.glob("red/bar-[0-4].png"))


def test_a_box_is_part_of_a_label(workspace, likes):
    workspace.teach("mine", like=likes)
    before = chances(workspace)
    report = workspace.teach("mine", like=[Region(likes[0], BOX), Region(likes[0], box=OTHER)])
    assert (report.change.added, report.change.removed) == (1, 1)
    workspace.rename("mine", "other")
    assert boxes(workspace, "other")["bar-0.png"] == (OTHER, BOX)
    workspace.undo()
    assert chances(workspace) != before
    workspace.undo()
    assert set(boxes(workspace).values()) == {()}
    assert chances(workspace) == pytest.approx(before, abs=1e-6)


def test_reclaiming_space_keeps_the_boxes(workspace, likes, photos):
    workspace.teach("mine", like=Region(likes[0], BOX))
    workspace.drop(photos / "blue")
    assert workspace.reclaim().removed == 20
    assert boxes(workspace) == {"bar-0.png": (BOX,)}


def test_exported_examples_teach_the_same(workspace, likes, photos, tiny_backbone):
    workspace.teach("mine", like=[Region(likes[0], BOX), Region(likes[0], OTHER), *likes[1:]])
    Path("examples.csv").write_text(workspace.examples_csv())
    other = Workspace("other", backbone=tiny_backbone)
    other.index(photos)
    other.teach(labels="examples.csv")
    assert boxes(other) == boxes(workspace)
    assert chances(other) == pytest.approx(chances(workspace), abs=1e-6)


def test_the_command_pairs_boxes_with_likes(workspace, likes, command):
    text = [",".join(map(str, each)) for each in (BOX, OTHER)]
    command("teach", "mine", "--like", *likes[:2], "--box", text[0], "--box", text[1])
    assert [*boxes(workspace).values()] == [(BOX,), (OTHER,)]
    assert "0.25 0.125 0.75 0.5" in command("examples").out
    assert "2 boxes for 5 likes" in command.refusal(
        "teach", "mine", "--like", *likes, "--box", text[0], "--box", text[1]
    )
    assert "--like" in command.refusal("search", "mine", "--box", text[0])


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((10, 20, 100, 200), "fractions"),
        ((0.5, 0.1, 0.2, 0.9), "left below right"),
        ((0, 0, float("nan"), 1), "fractions"),
        ((0.1, 0.2, 0.3), "four numbers"),
        (None, "four numbers"),
    ],
)
def test_a_wrong_box_is_refused(box, cause):
    with pytest.raises(ComparelearnError, match=cause):
        Region("a.jpg", box)


def test_an_unlike_takes_no_box(workspace, likes):
    with pytest.raises(ComparelearnError, match="takes a Region"):
        workspace.teach("mine", like=likes[1:], unlike=Region(likes[0], BOX))


def test_a_search_by_a_part_finds_that_part_in_another_place(workspace, photos):
    red, blue = (Image.open(photos / name) for name in ("red/bar-0.png", "blue/post-0.png"))
    both = Image.new("RGB", (64, 32))
    both.paste(red), both.paste(blue, (32, 0))
    workspace.index(photos)
    for box, colour in [((0, 0.3, 0.5, 0.7), "red"), ((0.65, 0, 0.85, 1), "blue")]:
        assert workspace.search(like=Region(both, box), top=1)[0].path.parent.name == colour


def write_coco(path):
    document = {
        "images": [{"id": 1, "file_name": str(path), "width": 64, "height": 32}],
        "categories": [{"id": 1, "name": "Mine"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": bbox}
            for bbox in ([16, 4, 32, 12], [-3, 16, 35, 20], [5, 5, 0, 0])
        ],
    }
    Path("labels.json").write_text(json.dumps(document))
    return "labels.json"


def write_voc(path):
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(
        f"<object><name>mine</name><bndbox>{sides.format(*each)}</bndbox></object>"
        for each in ((16, 4, 48, 16), (0, 16, 32, 32))
    )
    size = "<size><width>64</width><height>32</height></size>"
    path.with_suffix(".xml").write_text(f"<annotation>{size}{objects}</annotation>")
    return path.parent


def write_label_studio(path):
    results = [
        {"from_name": "label", "value": dict(zip(["x", "y", "width", "height"], each, strict=True))}
        for each in ((25, 12.5, 50, 37.5), (0, 50, 50, 50))
    ]
    for each in results:
        each["value"]["rectanglelabels"] = ["mine"]
    task = {"data": {"image": str(path)}, "annotations": [{"result": results}]}
    Path("labels.json").write_text(json.dumps([task]))
    return "labels.json"


def write_rows(header, *rows):
    def write(path):
        lines = [f"file,class,{header}", *(f"{path},mine,{row}" for row in rows)]
        Path("labels.csv").write_text("\n".join(lines))
        return "labels.csv"

    return write


WRITERS = {
    "COCO": write_coco,
    "VOC": write_voc,
    "Label Studio": write_label_studio,
    "corners": write_rows("xmin,ymin,xmax,ymax", "16,4,48,16", "0,16,32,32", ",,,"),
    "sizes": write_rows("x,y,w,h", '"16,0",4,\uff13\uff12\uff0e\uff10,12', "0,16,32,16"),
    "centres": write_rows("x_center,y_center,width,height", ".5,.3125,.5,.375", ".25,.75,.5,.5"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_boxes(workspace, likes, tmp_path, name):
    """The picture is stored on its side, as phones do."""
    (path := tmp_path.resolve() / "own/picture.jpg").parent.mkdir()
    exif = Image.Exif()
    exif[274] = 6
    Image.open(likes[0]).resize((32, 64)).save(path, exif=exif)
    workspace.teach(labels=WRITERS[name](path))
    assert boxes(workspace) == {"picture.jpg": (OTHER, BOX)}


def test_a_column_that_varies_within_an_image_is_that_of_its_largest_box(workspace, likes):
    rows = [(0, "0,0,8,8,dull"), (0, "8,4,24,16,bright"), (0, "0,0,32,32,"), (1, "0,16,16,32,dull")]
    lines = ["file,class,xmin,ymin,xmax,ymax,tone", *(f"{likes[n]},bar,{row}" for n, row in rows)]
    Path("labels.csv").write_text("\n".join(lines))
    assert any("varies within an image" in n for n in workspace.teach(labels="labels.csv").notes)
    workspace.teach(labels="labels.csv", attributes=["tone"])
    found = [(each.concept, each.boxes) for each in workspace.examples("tone")]
    assert found == [("bright", (BOX,)), ("dull", (OTHER,))]


def test_a_region_counts_by_its_overlap_with_a_box():
    regions = np.array([[0, 0, 255, 255], [0, 0, 255, 51], [0, 0, 102, 51], [0, 204, 255, 255]])
    shares = region_shares(regions, [(0, 0, 0.4, 0.2)])
    assert shares == pytest.approx([0.08**2, 0.4**2, 1, 0], abs=0.004)


def test_boxes_point_the_direction_at_their_thing():
    given = examples(3, 0)
    shows = given.features["regions"] @ THINGS[0]
    boxed = replace(given, region_shares={"thing": 0.003 + (shows == shows.max(1, keepdims=True))})
    for direction in (
        lambda each: Fit(each, DiscriminantSettings()).regions.terms.regions[0],
        lambda each: Model.fit(LEARNERS["discriminant"](), each).locators["thing"].directions,
    ):
        plain, pointed = (direction(each)[:, 0] for each in (given, boxed))
        cosines = [each @ THINGS[0] / np.linalg.norm(each) for each in (plain, pointed)]
        assert cosines[1] > cosines[0] + 0.1
