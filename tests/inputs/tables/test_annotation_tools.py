"""Each tool's export gives the labels and the boxes that COCO's does, however it is saved again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.boxes import as_fractions, boxes_of
from tests.drawings import draw
from tests.engine.index.test_copies import png
from tests.inputs.tables.reading import column, notes, paths, read, taught, touch, write

WIDTH, HEIGHT = 200, 100
OBJECTS = {
    "a": [("dog", 20, 10, 100, 50), ("café chair", 0, 50, 50, 100)],
    "b": [("dog", 100, 0, 200, 100), ("dog", 10, 10, 30, 30)],
    "c": [],
}
NAMES = ["dog", "café chair", "unused"]
EXPECTED = {
    ("a", "dog"): ((0.1, 0.1, 0.5, 0.5),),
    ("a", "café chair"): ((0, 0.5, 0.25, 1),),
    ("b", "dog"): ((0.05, 0.1, 0.15, 0.3), (0.5, 0, 1, 1)),
    **dict.fromkeys([("b", "café chair"), ("c", "dog"), ("c", "café chair")], "no"),
}


def labels(source):
    table = read(source)
    return {
        (Path(path).stem, name): as_fractions(boxes_of(cell), path) or cell
        for name in table.vocabulary()[0].attributes
        for path, cell in zip(table.paths, table.cells[name], strict=True)
        if Path(path).exists()
    }


def images(folder):
    touch(*(f"{folder}/{name}.jpg" for name in OBJECTS))


def coco():
    images("set/images")
    annotations = [
        {"image_id": image, "category_id": name, "bbox": [x, y, right - x, bottom - y]}
        for image, own in OBJECTS.items()
        for name, x, y, right, bottom in own
    ]
    sizes = {"width": WIDTH, "height": HEIGHT}
    listed = [{"id": name, "file_name": f"{name}.jpg"} | sizes for name in OBJECTS]
    categories = [{"id": name, "name": name} for name in NAMES]
    document = {"images": listed, "categories": categories, "annotations": annotations}
    write("set/instances.json", json.dumps(document, indent=1))


def yolo_lines(own, as_outline=False):
    for name, *box in own:
        x, y, right, bottom = (
            each / side for each, side in zip(box, 2 * [WIDTH, HEIGHT], strict=True)
        )
        numbers = (x + right) / 2, (y + bottom) / 2, right - x, bottom - y
        numbers = (x, y, right, y, x, bottom) if as_outline else numbers
        yield " ".join(map(str, [NAMES.index(name), *numbers]))


def ultralytics(as_outline=False):
    images("set/images/day 1")
    write("set/data.yaml", "names:", *(f"  {n}: {name}" for n, name in enumerate(NAMES)))
    for image in "ab":  # The third is background.
        write(f"set/labels/day 1/{image}.txt", *yolo_lines(OBJECTS[image], as_outline))


def darknet():
    images("set/obj_train_data")
    write("set/obj.names", *NAMES)
    for image, own in OBJECTS.items():
        write(f"set/obj_train_data/{image}.txt", *yolo_lines(own))


def cvat():
    images("set/task 1/images")
    shapes = (
        '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>',
        '<polygon label="{0}" points="{1},{2};{3},{2};{1},{4}"/>',
    )
    elements = (
        f'<image name="{image}.jpg" width="{WIDTH}" height="{HEIGHT}">'
        + "".join(shape.format(*each) for shape, each in zip(shapes, own, strict=False))
        + "</image>"
        for image, own in OBJECTS.items()
    )
    write("set/task 1/annotations.xml", "<annotations>", *elements, "</annotations>")


def labelme():
    for image, own in OBJECTS.items():
        touch(f"set/batch {image}/{image}.jpg")
        shapes = [{"label": n, "points": [[r, b], [x, y]]} for n, x, y, r, b in own]
        document = {"shapes": shapes, "imagePath": "C:\\stale.jpg"}
        document |= {"imageWidth": WIDTH, "imageHeight": HEIGHT}
        write(f"set/batch {image}/{image}.json", json.dumps(document, indent=1))


def labelme_xml():
    images("set")
    point, size = "<pt><x>{}</x><y>{}</y></pt>", f"<nrows>{HEIGHT}</nrows><ncols>{WIDTH}</ncols>"
    for image, own in OBJECTS.items():
        objects = (
            f"<object><name>{n}</name><polygon>{(2 * point).format(*box)}</polygon></object>"
            for n, *box in own
        )
        deleted = "<object><name>café chair</name><deleted>1</deleted></object>"
        parts = f"<imagesize>{size}</imagesize>", *objects, deleted
        write(f"set/{image}.xml", "<annotation>", *parts, "</annotation>")


def open_images():
    images("set/images")
    write("set/class-descriptions.csv", *(f"/m/0{n},{name}" for n, name in enumerate(NAMES)))
    rows = [
        f"{image},xclick,/m/0{NAMES.index(n)},1,{x / WIDTH},{r / WIDTH},{y / HEIGHT},{b / HEIGHT}"
        for image, own in OBJECTS.items()
        for n, x, y, r, b in own
    ]
    rows += [f"{each},0,,,," for each in ("b,check,/m/01", "c,check,/m/00", "c,check,/m/01")]
    write("set/labels.csv", "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax", *rows)


def label_studio():
    def result(name, x, y, right, bottom):
        box = {"x": x / 2, "y": y, "width": (right - x) / 2, "height": bottom - y}
        return {"from_name": "label", "value": box | {"rectanglelabels": [name]}}

    images("set")
    wrong = {"result": [result("dog", 0, 0, 9, 9)]}
    tasks = [
        {
            "data": {"image": f"{image}.jpg"},
            "annotations": [
                {"result": [result(*each) for each in own], "ground_truth": True},
                wrong,
            ],
        }
        for image, own in OBJECTS.items()
    ]
    write("set/export.json", json.dumps(tasks, indent=1))


SAVED_AGAIN = {
    "as written": lambda text: text.encode(),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "loose lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
}
TOOLS = [coco, ultralytics, darknet, cvat, labelme, labelme_xml, open_images, label_studio]


@pytest.mark.parametrize("save", SAVED_AGAIN)
@pytest.mark.parametrize("export", TOOLS)
def test_every_tool_gives_the_same_labels_and_boxes(export, save):
    export()
    for file in (each for each in Path("set").rglob("*.*") if each.suffix != ".jpg"):
        file.write_bytes(SAVED_AGAIN[save](file.read_text(encoding="utf-8")))
    assert labels("set") == EXPECTED


@pytest.mark.parametrize("source", ["set/data.yaml", "set/labels", "set/labels/day 1", "."])
def test_yolo_from_any_of_its_parts(source):
    ultralytics(as_outline=True)
    assert labels(source) == EXPECTED


def test_yolo_keeps_its_splits_and_names_its_faults():
    touch("set/train/images/a.jpg", "set/valid/images/a.jpg", "set/test/images/a.jpg")
    write("set/train/labels/a.txt", "0 .5 .5 .2 .2")
    write("set/valid/labels/a.txt", "1\t0,5\t0,5\t0,2\t0,2")
    with pytest.raises(ComparelearnError, match=r"no data\.yaml"):
        read("set")
    write("set/data.yaml", "names: [no, '010']")
    table = read("set")
    assert [paths(table.split(each)) for each in table.usual_splits] == [
        ["set/train/images/a.jpg"],
        ["set/valid/images/a.jpg"],
    ]
    assert table.columns == {"010": ["no", "yes"], "no": ["yes", "no"]}
    write("set/train/labels/a.txt", "0 .5 .5 .2 .2", "2 .5 .5 .2 .2")
    with pytest.raises(ComparelearnError, match=r"Row 2 of .* has the class 2"):
        read("set")


def test_captions_beside_images_are_not_yolo():
    touch("pets/cat/a.jpg", "pets/dog/b.jpg")
    write("pets/cat/a.txt", "a cat on 1 mat")
    write("pets/classes.txt", "cat", "dog")
    assert taught("pets") == {"pets:cat": "+-", "pets:dog": "-+"}


def test_verified_absent_is_an_unlike_and_unverified_is_unknown():
    touch("a.jpg", "b.jpg", "c.jpg")
    rows = "a,v,dog,1", "b,v,dog,0", "b,v,cat,1.0", "c,v,cat,0", "c,v,dog,0.2"
    source = write("labels.csv", "ImageID,Source,LabelName,Confidence", *rows)
    assert taught(source) == {"cat": "?+-", "dog": "+-?"}


def test_a_list_of_images_with_their_classes():
    touch("set/dog/a 1.jpg", "set/cat/b.jpg", "set/cat/c.jpg")
    source = write("set/train_list.txt", "./dog/a 1.jpg 0", "./cat/b.jpg 1")
    assert taught(source) == {"set:cat": "-+", "set:dog": "+-"}
    write("set/val_list.txt", "./cat/c.jpg 1")
    write("set/label_list.txt", "Hound", "Tabby")
    assert taught("set") == {"set:hound": "+-", "set:tabby": "-+"}


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.xml", "<annotations><track/></annotations>", "CVAT for video"),
        ("a.json", '[{"image": "a.jpg", "annotations": [{"label": "x"}]}]', "Create ML"),
        ("a.json", '{"a.jpg1": {"filename": "a.jpg", "size": 1, "regions": []}}', "VGG"),
        ("a.tfrecord", "", "TFRecord"),
        ("labels/a.txt", "Car" + " 0" * 14, "KITTI"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, content, kind):
    touch("set/images/a.jpg")
    write(f"set/{name}", content)
    with pytest.raises(ComparelearnError, match=f"{kind}.*does not read"):
        read("set" if "/" in name else f"set/{name}")


def test_roboflows_joined_folders_name_the_doubt():
    touch(*(f"set/{s}/{c}/a.jpg" for s in ("train", "valid") for c in ("car", "dog", "dog person")))
    with pytest.raises(ComparelearnError, match="'dog person' may be one value or several tags"):
        taught("set")
    assert taught("set", tags=["set"]) == {"car": "+--", "dog": "-++", "person": "--+"}
    for split in ("train", "valid"):
        shutil.move(f"set/{split}/dog person", f"set/{split}/hot dog")
    assert "set:hot dog" in taught("set")


@pytest.mark.parametrize(
    "names",
    [
        ["train2017-00000-of-00001", "val2017-00000-of-00001"],
        ["train-00000-of-00001", "test-00000-of-00001", "extra"],
        ["train/images-00000-of-00001", "test/images-00000-of-00001"],
    ],
)
def test_no_test_shard_is_taught(names):
    for name, label in zip(names, ["learn", "hold", "stray"], strict=False):
        touch(file := f"set/{name}.parquet")
        pd.DataFrame({"image": [{"bytes": png(draw("red", "bar", 0))}], "x": [label]}).to_parquet(
            file
        )
    table = read("set")
    assert [table.split(each).columns["x"] for each in table.usual_splits] == [["learn"], ["hold"]]


def test_stray_punctuation_makes_no_new_value():
    source = column("pet", ["dog", "dog.", "cat", "'cat'", "dog?", "st. bernard jr."] * 3)
    assert {name: each[:6] for name, each in taught(source).items()} == {
        "pet:cat": "--++?-",
        "pet:dog": "++--?-",
        "pet:st. bernard jr.": "----?+",
    }
    assert notes(source) == ""
    labelme()
    (file := Path("set/batch b/b.json")).write_text(file.read_text().replace('"dog"', '"dog."'))
    assert labels("set") == EXPECTED
