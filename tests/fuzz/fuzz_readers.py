"""Coverage-guided fuzzing of the readers: labels, patterns and images are read or refused.

A refusal is a ComparelearnError, and any other exception is a failure. Run it with `make fuzz`.
"""

import io
import itertools
import json
import logging
import os
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import atheris
import numpy as np
import openpyxl
import pandas as pd
import tifffile
from PIL import Image

with atheris.instrument_imports(
    include=[
        "comparelearn.inputs.tables",
        "comparelearn.inputs.images",
        "comparelearn.engine.index.exclusions",
    ]
):
    from comparelearn.engine.index.exclusions import exclusions_for
    from comparelearn.errors import ComparelearnError
    from comparelearn.inputs.images.decode import decode_with_date
    from comparelearn.inputs.tables.options import TableOptions
    from comparelearn.inputs.tables.read import read_table

from tests.inputs.images.makers import cropped_avif, dng

IMAGES = ["a.jpg", "train/b.jpg", "train/007.png", "test/b.jpg", "test/c d.NEF"]
ROWS = [["id", "tags", "ok"], ["a", "x;y", "1"], ["7", '["x"]', "-1"], ["/s/test/b.jpg", "y", "?"]]
SHEET = "xl/worksheets/sheet1.xml"
OPTIONS = [TableOptions(), TableOptions(tags=["tags"]), TableOptions(file_column="id", tags=[])]
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "007.png"}],
    "categories": [{"id": 1, "name": "x"}],
    "annotations": [{"image_id": 1, "category_id": 1}, {"image_id": 2, "segments_info": []}],
}
RESULT = {"from_name": "tags", "value": {"choices": ["x", "y"]}}
TASKS = [
    {"data": {"image": "/data/upload/1/0a1b2c3d-a.jpg"}, "annotations": [{"result": [RESULT]}]}
]
VOC = (
    "<annotation><filename>a.jpg</filename><object><name>x</name><difficult>0</difficult></object>"
)
CVAT = """<annotations><image name="a.jpg" width="9" height="9" subset="train"><tag label="x"/>
<box label="y" xtl="1" ytl="1" xbr="5" ybr="5"/><polygon label="y" points="1,2;3,4"/></image>
<image name="007.png"/></annotations>"""
LABELME = {
    "shapes": [{"label": "x", "points": [[1, 1], [4, 5]], "shape_type": "circle"}],
    "flags": {"y": True},
    "imagePath": "a.jpg",
    "imageWidth": 9,
    "imageHeight": 9,
}
EXPORT = {
    "one.txt": b"0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.5 0.1 0.5 0.5\n",
    "two.txt": b"1 0.5 0.5 0.2 0.2\n",
    "data.yaml": b"train: two.txt\nnames:\n  0: x\n  1: y\n",
}


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def workbook_parts():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    with zipfile.ZipFile(io.BytesIO(saved(book.save))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_workbook(sheet):
    def save(file):
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in (PARTS | {SHEET: sheet}).items():
                archive.writestr(name, content)

    return saved(save)


def check_labels(name, content, options):
    Path(name).write_bytes(as_workbook(content) if name.endswith(".xlsx") else content)
    table = read_table(name, options=options)
    assert all(len(cells) == len(table.files) for cells in table.cells.values())
    vocabulary, _ = table.vocabulary()
    assert table.labels(vocabulary).truth.shape == (len(table.paths), len(vocabulary))
    assert all(map(os.path.isabs, table.paths))


def check_export(name, content):
    """One file of a tool's folder is replaced."""
    for each, valid in EXPORT.items():
        Path("export", each).write_bytes(content if each == name else valid)
    table = read_table("export")
    assert table.labels(table.vocabulary()[0]).truth.shape[0] == len(table.paths)


def check_pattern(content):
    for exclusion in exclusions_for([os.getcwd()], [os.fsdecode(content)]):
        exclusion.matches(os.path.abspath("train/b.jpg"), is_folder=False)


def check_image(content):
    picture, _ = decode_with_date(io.BytesIO(content), shrink=True, least_side=8)
    assert picture.mode == "RGB"


def check_bytes(data):
    """The first byte chooses the reader and its options."""
    choice, kind = divmod(data[0] if data else 0, len(KINDS))
    try:
        if KINDS[kind] == "image":
            check_image(data[1:])
        elif KINDS[kind] == "pattern":
            check_pattern(data[1:])
        elif KINDS[kind] in EXPORT:
            check_export(KINDS[kind], data[1:])
        else:
            check_labels(f"a.{KINDS[kind]}", data[1:], OPTIONS[choice % len(OPTIONS)])
    except ComparelearnError:
        pass


def seeds():
    """Kind -> valid inputs. Few mutations of nothing would get past a format's first bytes."""
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    boxes = "file,class,xmin,ymin,difficult\na.jpg,x,1,1,0\na.jpg,y,2,2,1\n"
    picture = Image.radial_gradient("L").resize((32, 24)).convert("RGB")
    samples = np.asarray(picture)
    return {
        "csv": [
            frame.to_csv(index=False).encode(),
            b"Title\n\nfile;tags\na.jpg;x y",
            boxes.encode(),
            b"ImageID,LabelName,Confidence,XMin,YMin,XMax,YMax\na,x,1,0,0,1,1\n007,x,0,,,,\n",
        ],
        "txt": [b"a.jpg 0\ntrain/b.jpg 1\n"],
        **{name: [content] for name, content in EXPORT.items()},
        "jsonl": [frame.to_json(orient="records", lines=True).encode()],
        "json": [json.dumps(each).encode() for each in (COCO, TASKS, LABELME)],
        "xml": [f"{VOC}</annotation>".encode(), CVAT.encode()],
        "xlsx": [PARTS[SHEET]],
        "parquet": [frame.assign(tags=[["x"], ["x", "y"], []]).to_parquet(compression=None)],
        "pattern": [b"*/pri[a-z]ate/**", b"./#a b/*.png"],
        "image": [
            dng(picture, picture),
            dng(picture),
            cropped_avif(picture, 16, 16),
            saved(
                lambda file: picture.point([0] * 768).save(
                    file, "GIF", append_images=[picture], save_all=True
                )
            ),
            saved(lambda file: picture.save(file, "JPEG"))[:-2],
            saved(lambda file: picture.save(file, "JPEG", progressive=True))[:-2],
            *(
                saved(
                    lambda file, t=t: tifffile.imwrite(file, samples[:4].astype(t), photometric=2)
                )
                for t in (np.uint16, np.float32, np.float64)
            ),
        ],
    }


PARTS = workbook_parts()
KINDS = list(seeds())

if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as folder:
        names = map(str, itertools.count())
        for number, contents in enumerate(seeds().values()):
            for content, choice in itertools.product(contents, range(len(OPTIONS))):
                Path(corpus, next(names)).write_bytes(
                    bytes([choice * len(KINDS) + number]) + content
                )
        os.chdir(folder)
        for image in map(Path, [*IMAGES, "export/one.jpg", "export/two.jpg"]):
            image.parent.mkdir(exist_ok=True)
            image.touch()
        atheris.Setup([*sys.argv, corpus], check_bytes)
        atheris.Fuzz()
