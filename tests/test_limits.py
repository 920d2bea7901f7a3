"""Input past each limit is refused by a process with little memory and no slow import."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest
from openpyxl.xml.constants import SHEET_MAIN_NS
from PIL import Image

from comparelearn import ComparelearnError, Hit, Workspace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
from comparelearn.cli import run
status = run(sys.argv[1:])
print(status, *{"torch", "scipy", "sklearn"}.intersection(sys.modules))
"""
ROW = '<row><c t="inlineStr"><is><t>a.png</t></is></c><c><v>1</v></c></row>'


def capped(*arguments):
    """The exit status followed by any slow import, and the messages."""
    command = [sys.executable, "-c", CAPPED, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1], result.stderr


def text(make):
    return lambda path: path.write_text(make())


def workbook(row, times, stated_size="", headings=("file", "a")):
    cells = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in headings)
    dimension = stated_size and f'<dimension ref="{stated_size}"/>'

    def save(path):
        openpyxl.Workbook().save("empty.xlsx")
        with (
            zipfile.ZipFile("empty.xlsx") as empty,
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        ):
            for name in empty.namelist():
                content = empty.read(name)
                if "/worksheets/" in name:
                    rows = f"<sheetData><row>{cells}</row>{row * times}</sheetData>"
                    content = f'<worksheet xmlns="{SHEET_MAIN_NS}">{dimension}{rows}</worksheet>'
                book.writestr(name, content)

    return save


def parquet(rows, columns):
    table = {name: np.zeros(rows, np.int8) for name in ["file", *map(str, range(columns))]}
    return lambda path: pyarrow.parquet.write_table(pyarrow.table(table), path)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(10**10)


def table(rows, columns, values):
    header = ",".join(["file", *(f"c{n}" for n in range(columns))])
    lines = [f"{n}.png" + f",v{n % values}" * columns for n in range(rows)]
    return "\n".join([header, *lines])


def coco(images, classes):
    return json.dumps(
        {
            "images": [{"id": n, "file_name": f"{n}.jpg"} for n in range(images)],
            "categories": [{"id": n, "name": f"c{n}"} for n in range(classes)],
            "annotations": [{"image_id": n, "category_id": n} for n in range(classes)],
        }
    )


LABELS = {
    "bytes.csv": (sparse, "100,000,000 bytes"),
    "rows.csv": (text(lambda: "file,a\n" + "a,b\n" * 200_001), "200,000 rows"),
    "rows.jsonl": (text(lambda: '{"file": "a", "a": "b"}\n' * 200_001), "200,000 rows"),
    "rows.parquet": (parquet(200_001, 1), "200,000 rows"),
    "rows.xlsx": (workbook(ROW, 200_001, "A1:B200002"), "row 200,002, past the limit of 200,000"),
    "understated.xlsx": (workbook(ROW, 200_001, "A1"), "200,000 rows"),
    "cells.xlsx": (workbook(ROW, 501, headings=["file", *range(9_999)]), "5,000,000 cells"),
    "bomb.xlsx": (workbook(" ", 100_000_001), "100,000,000 bytes unpacked"),
    "columns.csv": (text(lambda: "file" + ",a" * 10_000_000), "16,384 columns"),
    "columns.jsonl": (text(lambda: "{" + '"a":1,' * 1_000_000 + '"b":1}'), "16,384 columns"),
    "cells.csv": (text(lambda: table(1, 10_000, 1) + "\na.png" * 100_000), "5,000,000 cells"),
    "cells.jsonl": (
        text(lambda: "".join(f'{{"file": "a", "c{n}": 1}}\n' for n in range(10_000))),
        "5,000,000 cells",
    ),
    "cells.parquet": (parquet(100_000, 50), "5,000,000 cells"),
    "rows.json": (text(lambda: json.dumps([{"id": "a", "a": 1}] * 200_001)), "200,000 rows"),
    "coco.json": (text(lambda: coco(200_001, 1)), "200,000 rows"),
    "classes.json": (text(lambda: coco(1001, 1001)), "1,000 tags"),
    "cells.json": (text(lambda: coco(5001, 1000)), "5,000,000 cells"),
    "objects.json": (text(lambda: f"[{'{},' * 5_000_000}{{}}]"), "5,000,000 objects and lists"),
    "bytes.xml": (sparse, "100,000,000 bytes"),
    "ids.csv": (text(lambda: "id,a\n" + "a,b\n" * 200_001), "200,000 rows"),
    "tags.csv": (text(lambda: table(5005, 1, 1001).replace("c0", "tags") + ";a"), "1,000 tags"),
    "concepts.csv": (text(lambda: table(10, 1001, 2)), "2,000 concepts"),
    "values.csv": (text(lambda: table(10_010, 1, 1001)), "the limit is 1,000"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LABELS)
def test_labels(name):
    save, limit = LABELS[name]
    save(Path(name))
    outcome, message = capped("teach", "--labels", name)
    assert (outcome, limit in message) == ("2", True), message


TANGLE = " and ".join(f'("{n}" or "{n * 7 % 61}" or not "{n * 11 % 59}")' for n in range(90))


@pytest.mark.parametrize(
    ("query", "limit"),
    [("a " * 2001, "limit is 4,000"), ("!" * 51 + '"a"', "50 levels"), (TANGLE, "30,000 steps")],
    ids=["length", "depth", "cost"],
)
def test_queries(query, limit):
    outcome, message = capped("search", query)
    assert (outcome, limit in message) == ("2", True), message


@pytest.mark.parametrize(
    ("size", "limit"),
    [((16_000, 16_000), "250 megapixels"), ((1, 1_000_001), "1,000,000 pixels a side")],
)
def test_pictures(size, limit):
    Image.new("1", size).save("large.png", compress_level=1)
    outcome, message = capped("index", "large.png")
    assert outcome == "0"
    (line,) = message.splitlines()
    assert limit in line


def test_contact_sheets():
    with pytest.raises(ComparelearnError, match="contact sheet is 2,000"):
        Workspace().contact_sheet([Hit(Path("/a.png"), 1.0, {}, [])] * 2001, "hits.html")


DECODING = """
import re, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from comparelearn.inputs.images.decode import decode
def middle(_):
    picture = decode(Path(sys.argv[1]), shrink=True)
    return picture.getpixel((picture.width // 2, picture.height // 2))
(colour,) = set(ThreadPoolExecutor(8).map(middle, range(3)))
print(*colour, re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("name", "mode"), [("phone.jpg", "RGB"), ("cutout.png", "RGBA")])
def test_200_megapixels_on_several_threads_take_the_memory_of_one_picture(name, mode):
    Image.new(mode, (16_320, 12_240), "teal").save(name, compress_level=1)
    output = subprocess.check_output([sys.executable, "-c", DECODING, name])
    *colour, peak_kilobytes = map(int, output.split())
    np.testing.assert_allclose(colour, (0, 128, 128), atol=5)
    assert peak_kilobytes < 1_300_000
