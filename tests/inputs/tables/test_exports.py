"""What other tools write: Label Studio, Roboflow, Kaggle, COCO, VOC and Excel."""

import json
from pathlib import Path

import datasets
import openpyxl
import pytest

from comparelearn import ComparelearnError
from tests.inputs.tables.reading import notes, paths, read, taught, touch, write

SHOWN = {"a": ["apple", "apple", "melon"], "b": ["melon"], "c": []}
OBJECTS = {"apple": "+--", "melon": "++-"}
CHOICES = ["apple", "melon", "apple", "melon"]
CHOSEN = {"choice:apple": "+-+-", "choice:melon": "-+-+"}


def coco(name, stems="abc"):
    ids = {"apple": 7, "melon": 2}
    document = {
        "info": {},
        # Roboflow adds a category above all others, which no object has.
        "categories": [{"id": 0, "name": "fruit"}, *({"id": n, "name": k} for k, n in ids.items())],
        "images": [{"id": ord(stem), "file_name": f"{stem}.jpg", "width": 9} for stem in stems],
        "annotations": [
            {"image_id": ord(stem), "category_id": ids[kind], "segmentation": [[1, 2]]}
            for stem in stems
            for kind in SHOWN[stem]
        ],
    }
    return write(name, json.dumps(document, indent=1))


def voc(name, classes, filename=None, difficult=()):
    objects = (
        f"<object><name>{each}</name><difficult>{int(n >= len(classes))}</difficult>"
        "<part><name>stalk</name></part></object>"
        for n, each in enumerate([*classes, *difficult])
    )
    stated = f"<filename>{filename or Path(name).stem + '.jpg'}</filename>"
    return write(
        name, "<annotation>", stated, "<owner><name>me</name></owner>", *objects, "</annotation>"
    )


@pytest.mark.parametrize("form", ["csv", "json-min", "json"])
def test_label_studio(form):
    touch(*(f"5f0{n}-shot.jpg" for n in range(4)))
    records = [
        {"annotation_id": n, "annotator": n % 2 + 1, "choice": choice, "id": n}
        | {"image": f"/data/upload/3/5f0{n}-shot.jpg", "lead_time": 2 + n / 8}
        for n, choice in enumerate(CHOICES)
    ]
    if form == "csv":
        table = write(
            "a.csv", *(",".join(map(str, r)) for r in [records[0], *map(dict.values, records)])
        )
    elif form == "json-min":
        table = write("a.json", json.dumps(records))
    else:
        tasks = [
            {
                "data": {"image": each["image"]},
                "annotations": [
                    {"result": [{"from_name": "choice", "value": {"choices": [choice]}}], **more}
                    for choice, more in [(each["choice"], {}), ("pear", {"was_cancelled": True})]
                ],
            }
            for each in records
        ]
        table = write("a.json", json.dumps([*tasks, {"data": {"image": "x"}, "annotations": []}]))
    assert taught(table) == CHOSEN
    assert paths(read(table)) == [f"5f0{n}-shot.jpg" for n in range(4)]


@pytest.mark.parametrize("splits", [["train"], ["test", "train", "valid"]])
@pytest.mark.parametrize("form", ["one-hot", "boxes", "coco", "voc"])
def test_roboflow(form, splits):
    for folder in (Path("export", split) for split in splits):
        touch(*(folder / f"{stem}.jpg" for stem in SHOWN), "export/README.roboflow.txt")
        if form == "one-hot":
            rows = ["a.jpg, 0, 1, 1", "b.jpg, 0, 0, 1", "c.jpg, 1, 0, 0"]
            write(folder / "_classes.csv", "filename, Unlabeled, apple, melon", *rows)
        elif form == "boxes":
            rows = [f"{s}.jpg,9,{k},{n},1" for s, own in SHOWN.items() for n, k in enumerate(own)]
            write(
                folder / "_annotations.csv", "filename,width,class,xmin,ymin", *rows, "c.jpg,9,,,"
            )
        elif form == "coco":
            coco(folder / "_annotations.coco.json")
        else:
            for stem, classes in SHOWN.items():
                voc(folder / f"{stem}.xml", classes)
    assert taught("export") == taught("export/train") == OBJECTS
    table = read("export")
    for split, images in zip(table.usual_splits, ("train", splits[0]), strict=True):
        assert paths(table.split(split)) == [f"export/{images}/{stem}.jpg" for stem in SHOWN]


def test_coco_as_it_is_published():
    for split in ("train", "val"):
        touch(*(f"coco/{split}2017/{stem}.jpg" for stem in SHOWN))
        coco(f"coco/annotations/instances_{split}2017.json")
        write(f"coco/annotations/captions_{split}2017.json", '{"images": [], "annotations": []}')
    file = "coco/annotations/instances_val2017.json"
    assert taught(file) == taught("coco") == taught("coco/annotations") == OBJECTS
    in_val = [f"coco/val2017/{stem}.jpg" for stem in SHOWN]
    assert paths(read(file)) == paths(read("coco").split("val")) == in_val
    with pytest.raises(ComparelearnError, match="no list of 'categories'"):
        read("coco/annotations/captions_val2017.json")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace('"category_id": 7', '"category_id": "7"').encode(),
        lambda text: text.replace('"id": 7', '"id": 7.0').replace("apple", " APPLE").encode(),
    ],
)
def test_coco_saved_again(save):
    file = coco("a.json")
    file.write_bytes(save(file.read_text()))
    assert taught(file) == OBJECTS


def test_cocos_panoptic_segments_and_a_class_that_every_image_shows():
    document = json.loads(coco("a.json", "ab").read_text())
    document["annotations"] = [
        {"image_id": each["image_id"], "segments_info": [each]} for each in document["annotations"]
    ]
    assert taught(write("a.json", json.dumps(document))) == {"apple": "+-", "melon": "++"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"category_id": 7', '"category_id": 8', "category_id 8, which is not listed"),
        ('"image_id": 97', '"image_id": 1', "image_id 1, which is not listed"),
        ('"id": 98', '"id": 97', "more than one image has the id 97"),
        ('"file_name": "b.jpg"', '"name": "b.jpg"', "image number 2 lacks"),
        ('"info": {},', '"info": {}', "not valid JSON.*line 3"),
        ('"images"', '"pictures"', "neither in COCO's format"),
    ],
)
def test_a_fault_in_coco_is_named(old, new, message):
    with pytest.raises(ComparelearnError, match=message):
        read(write("a.json", coco("a.json").read_text().replace(old, new)))


def test_voc_as_it_is_published():
    for stem, classes in (SHOWN | {"d": ["melon"]}).items():
        touch(f"voc/JPEGImages/{stem}.jpg", *(f"voc/Segmentation{n}/{stem}.png" for n in "12"))
        voc(f"voc/Annotations/{stem}.xml", classes, difficult=["apple"] * (stem in "ab"))
    everything = {"apple": "+?--", "melon": "++-+"}
    assert taught("voc") == taught("voc/Annotations") == everything
    assert paths(read("voc/Annotations/b.xml")) == ["voc/JPEGImages/b.jpg"]
    write("voc/ImageSets/Main/train.txt", "a", "c")
    write("voc/ImageSets/Main/val.txt", "b")
    table = read("voc")
    assert [paths(table.split(name)) for name in table.usual_splits] == [
        ["voc/JPEGImages/a.jpg", "voc/JPEGImages/c.jpg"],
        ["voc/JPEGImages/b.jpg"],
    ]


def test_an_xml_file_finds_its_image_by_its_own_name_or_else_by_the_stated_one():
    touch("set/images/a.jpg", "set/images/b.png", "set/images/shot.jpg")
    voc("set/labels/a.xml", SHOWN["a"], "shot.jpg")
    voc("set/labels/b.xml", SHOWN["b"])
    voc("set/labels/c.xml", SHOWN["c"], "C:\\old\\shot.jpg")
    write("set/labels/settings.xml", "<settings/>")
    assert paths(read("set")) == ["set/images/a.jpg", "set/images/b.png", "set/images/shot.jpg"]
    assert taught("set") == OBJECTS


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("utf-8", "utf-8-sig"), ("utf-8", "utf-16"), ("latin-1", "latin-1"), ("latin-1", "utf-8")],
)
def test_voc_saved_again(declared, encoding):
    file = voc("a.xml", ["caf&#233;", "\n  Crème "])
    text = f'<?xml version="1.0" encoding="{declared}"?>\n{file.read_text(encoding="utf-8")}'
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert taught(file) == {"café": "+", "crème": "+"}


def test_a_fault_in_voc_is_named():
    with pytest.raises(ComparelearnError, match=r"a\.xml is not well-formed XML.*line 4"):
        read(voc("a.xml", ["salt & pepper"]))
    with pytest.raises(ComparelearnError, match="without a <name>"):
        read(voc("a.xml", [""]))
    with pytest.raises(ComparelearnError, match="not the XML of PASCAL VOC"):
        read(write("a.xml", "<labels/>"))


def test_subfolders_come_before_the_xml_files_in_them():
    for folder in ("pets/cat", "pets/dog"):
        touch(f"{folder}/1.jpg")
        voc(f"{folder}/1.xml", [f"{folder[5:]} face"])
    assert taught("pets") == {"pets:cat": "+-", "pets:dog": "-+"}
    assert taught("pets", attributes=["class"]) == {"cat face": "+-", "dog face": "-+"}


@pytest.mark.parametrize(
    "names",
    [
        ("train_set", "test_set"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("training-data", "my eval", "val2017"),
        ("data/train", "data/dev"),
        ("train1", "train2", "testing"),
    ],
)
def test_split_folders_are_those_that_datasets_finds(names):
    touch(*(f"fruit/{name}/{kind}/1.jpg" for name in names for kind in ("apple", "melon")))
    root = str(Path("fruit").resolve())
    patterns = datasets.data_files.get_data_patterns(root)
    theirs = datasets.data_files.DataFilesDict.from_patterns(patterns, root)
    table = read("fruit")
    assert len(table.splits) == len(theirs)
    for split, files in theirs.items():
        assert set(table.split(str(split)).paths) == set(files)
    assert set(taught("fruit")) == {"fruit:apple", "fruit:melon"}
    assert table.split(table.usual_splits[0]).paths == sorted(theirs["train"])


def test_a_folder_beside_the_splits_is_left_out():
    touch(*(f"s/seg_{split}/{kind}/1.jpg" for split in ("train", "test") for kind in "ab"))
    touch("s/seg_pred/1.jpg", "s/#recycle/1.jpg")
    assert paths(read("s").split("Seg_Train")) == ["s/seg_train/a/1.jpg", "s/seg_train/b/1.jpg"]
    assert len(read("s").paths) == 4


def test_a_split_without_labels_is_left_out():
    touch("s/train/a/1.jpg", "s/train/b/1.jpg", "s/test/1.jpg")
    assert (taught("s"), notes("s")[:13]) == ({"s:a": "+-", "s:b": "-+"}, "Left out test")


def test_a_stray_table_does_not_stop_a_folder_with_one_value():
    touch("color/red/1.jpg")
    write("color/info.json", "{}")
    assert read("color").columns == {"color": ["red"]}


def test_masks_among_the_annotations_are_not_the_images():
    touch("pets/images/a.jpg", "pets/annotations/trimaps/a.png")
    voc("pets/annotations/xmls/a.xml", ["cat"])
    assert paths(read("pets")) == paths(read("pets/annotations/xmls")) == ["pets/images/a.jpg"]


def test_values_with_a_splits_word_stay_values():
    names = ["bullet train", "cat", "dog", "owl", "test_tube"]
    touch(*(f"thing/{name}/1.jpg" for name in names))
    assert list(taught("thing")) == [f"thing:{name}" for name in names]


def test_metadata_in_split_folders_of_any_name():
    for split in ("seg_train", "seg_test"):
        touch(f"set/{split}/0.jpg", f"set/{split}/1.jpg")
        write(f"set/{split}/metadata.csv", "file_name,kind", "0.jpg,apple", "1.jpg,melon")
    table = read("set")
    assert [paths(table.split(name))[0] for name in table.usual_splits] == [
        "set/seg_train/0.jpg",
        "set/seg_test/0.jpg",
    ]


def test_a_kaggle_folder():
    touch(*(f"k/{split}_images/{n}.jpg" for split in ("train", "test") for n in range(4)))
    rows = [f"{n},{choice}" for n, choice in enumerate(CHOICES)]
    write("k/labels.csv", "id,choice", *rows)
    assert taught("k", images="k/train_images") == CHOSEN
    write("k/sample_submission.csv", "id,choice", "0,apple")
    with pytest.raises(ComparelearnError, match=r"several tables: labels\.csv, sample_sub"):
        read("k")
    Path("k/labels.csv").rename("k/train.csv")
    assert (taught("k"), paths(read("k"))[0]) == (CHOSEN, "k/train_images/0.jpg")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_worksheet_is_not_read(state):
    book = openpyxl.Workbook()
    for sheet, kinds in ((book.active, ["old"] * 4), (book.create_sheet(), CHOICES)):
        for row in [("file", "choice"), *((f"{n}.jpg", kind) for n, kind in enumerate(kinds))]:
            sheet.append(row)
    book.worksheets[0].sheet_state, book.active = state, 1
    book.save("a.xlsx")
    assert taught("a.xlsx") == CHOSEN


def test_a_merged_cell_labels_each_of_its_rows():
    book = openpyxl.Workbook()
    for row in [["Fruit"], ["file", "ripe", "kind"], *([f"{n}.jpg"] for n in range(6))]:
        book.active.append(row)
    for cells, value in {"A1:C1": "Fruit", "C3:C5": "apple", "C7:C10": "melon", "B4:B5": 1}.items():
        book.active[cells.partition(":")[0]] = value
        book.active.merge_cells(cells)
    book.save("a.xlsx")
    assert taught("a.xlsx") == {"ripe": "?++???", "kind:apple": "+++?--", "kind:melon": "---?++"}
    assert notes("a.xlsx") == ""
