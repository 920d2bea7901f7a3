"""Each kind of table gives one result, however a person or a spreadsheet saves it again."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tests.inputs.tables.reading import paths, read, taught, touch

FILES = ["train/001.jpg", "train/002.jpg", "train/010.jpg"]
BOTH = {"apple": "+-+", "café au lait": "-++"}
TABLES = {
    "ids and tags": ["id|tags", "001|apple", "002|café au lait", "010|apple; café au lait"],
    "signs": ["image_id|Apple|Café au lait", "001.jpg|1|-1", "002.jpg|-1|1", "010.jpg|1|1"],
    "one-hot": ["filename|apple|café au lait", "001.jpg|1|0", "002.jpg|0|1", "010.jpg|1|1"],
    "Label Studio": [
        "annotator|choice|id|image|lead_time",
        "1|apple|10|/data/upload/3/0a1b2c3d-001.jpg|2.5",
        "2|café au lait|1|/data/upload/3/1a1b2c3d-002.jpg|3",
        '1|{"choices": ["apple", "café au lait"]}|2|/data/upload/3/2a1b2c3d-010.jpg|4.25',
    ],
    "boxes": [
        "filename|class|xmin|ymin",
        *("001.jpg|apple|1|1", "002.jpg|café au lait|1|2"),
        *("010.jpg|apple|3|4", "010.jpg|café au lait|5|6"),
    ],
}


def as_text(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    Path("a.csv").write_bytes(text.getvalue().encode(encoding))
    return "a.csv"


def with_numbers(rows):
    """A spreadsheet takes what looks like a number for one, and so drops leading zeros."""
    frame = pd.read_csv(as_text(rows))
    return [[*frame], *map(list, frame.itertuples(index=False))]


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in [["Fruit, 2026"], [], *with_numbers(rows)]:
        book.active.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def as_json(rows):
    headings, *body = with_numbers(rows)
    Path("a.json").write_text(json.dumps([dict(zip(headings, r, strict=True)) for r in body]))
    return "a.json"


def through_pandas(rows, name):
    getattr(pd.read_csv(as_text(rows)), f"to_{name[2:]}")(name)
    return name


SAVERS = {
    "plain": as_text,
    "CSV UTF-8": lambda rows: as_text(with_numbers(rows), "utf-8-sig"),
    "semicolons": lambda rows: as_text([["sep=", ""], *rows], delimiter=";"),
    "Unicode text": lambda rows: as_text(rows, "utf-16", delimiter="\t"),
    "all quoted": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "upper case": lambda rows: as_text([[*map(str.upper, rows[0])], *rows[1:]]),
    "columns reversed": lambda rows: as_text([row[::-1] for row in rows]),
    "titles and gaps": lambda rows: as_text([["Fruit"], *(r for row in rows for r in ([], row))]),
    "empty columns": lambda rows: as_text([["", *row, "", ""] for row in rows]),
    "header repeated": lambda rows: as_text([*rows[:2], rows[0], *rows[2:]]),
    "pandas' CSV": lambda rows: through_pandas(rows, "a.csv"),
    "Parquet": lambda rows: through_pandas(rows, "a.parquet"),
    "workbook": as_workbook,
    "JSON": as_json,
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("kind", TABLES)
def test_the_result_is_the_same(kind, saver):
    touch(*FILES)
    file = SAVERS[saver]([line.split("|") for line in TABLES[kind]])
    assert (paths(read(file)), taught(file)) == (FILES, BOTH)
