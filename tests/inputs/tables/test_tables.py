import json
import unicodedata

import openpyxl
import pyarrow.parquet
import pytest

from comparelearn import ComparelearnError
from comparelearn.inputs.tables.read import read_table
from comparelearn.logic import NO, UNKNOWN, YES, Vocabulary

ROWS = [
    ["file", "code", "rusty"],
    ["in/café.png", "007", "yes"],
    ["in/b c.png", "NA", "no"],
    ["in/c.png", "None", ""],
    ["in/d.png", "no", "no"],
]
CLEAN = "\n".join(map(",".join, ROWS)) + "\n"
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


@pytest.fixture(autouse=True)
def _files(tmp_path):
    (tmp_path / "in").mkdir()
    for row in ROWS[1:]:
        (tmp_path / row[0]).touch()


def assert_reads_as_clean(path):
    table = read_table(path)
    assert table.paths == [str(path.parent.resolve() / row[0]) for row in ROWS[1:]]
    vocabulary, notes = table.vocabulary()
    assert (vocabulary, notes) == (
        Vocabulary.of(code=["007", "na", "no", "none"], rusty=["rusty"]),
        [],
    )
    labels = table.labels(vocabulary)
    assert labels.values("code").tolist() == [0, 1, 3, 2]
    assert labels.truth[:, -1].tolist() == [YES, NO, UNKNOWN, NO]


SAVED_AS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and CRLF": CLEAN.replace(",", ";").replace("\n", "\r\n").encode(),
    "carriage returns": CLEAN.replace("\n", "\r").encode(),
    "title": ('My "labels", 2026\n\n' + CLEAN).encode(),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,\n\n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "quoted": "\n".join(", ".join(f'"{cell}"' for cell in row) for row in ROWS).encode(),
    "upper case": CLEAN.upper().encode(),
    "backslashes": CLEAN.replace("in/", ".\\in\\").encode(),
    "file_name": CLEAN.replace("file", "file_name").encode(),
    "path": CLEAN.replace("file", "Path").encode(),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "true and false": CLEAN.replace(",yes\n", ",TRUE\n").replace(",no\n", ",0\n").encode(),
    "pandas' floats": CLEAN.replace(",yes\n", ",1.0\n").replace(",no\n", ",0.0\n").encode(),
    "full width": CLEAN.replace("007", "\uff10\uff10\uff17").encode(),
    "a formula's error": CLEAN.replace("None,", "None,#N/A").encode(),
    "invisible padding": CLEAN.replace("yes", "yes\0").replace("NA", "\u200bNA").encode(),
    "row numbers": "".join(
        f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.split("\n")[:-1])
    ).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_text_as_people_save_it(tmp_path, form):
    (tmp_path / "labels.csv").write_bytes(SAVED_AS[form])
    assert_reads_as_clean(tmp_path / "labels.csv")


def test_json_lines(tmp_path):
    lines = [json.dumps({k: v for k, v in record.items() if v}) for record in RECORDS]
    (tmp_path / "labels.jsonl").write_text("\n\n".join(lines).replace('"yes"', "true"))
    assert_reads_as_clean(tmp_path / "labels.jsonl")


def test_parquet(tmp_path):
    columns = pyarrow.Table.from_pylist(RECORDS).to_pydict() | {"rusty": [1.0, 0.0, None, 0.0]}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "labels.parquet")
    assert_reads_as_clean(tmp_path / "labels.parquet")


def test_a_workbook_with_a_cover_sheet_and_a_padded_number(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in [["Labels"], [], *ROWS]:
        sheet.append(row)
    sheet["B4"], sheet["B4"].number_format = 7, "000"
    book.save(tmp_path / "labels.XLSX")
    assert_reads_as_clean(tmp_path / "labels.XLSX")


@pytest.mark.parametrize("last_row", [100_000, 1_048_576])
def test_formatted_empty_rows_of_a_workbook_are_ignored(tmp_path, last_row):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active.cell(last_row, 2).number_format = "000"
    book.save(tmp_path / "labels.xlsx")
    assert_reads_as_clean(tmp_path / "labels.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "not UTF-8"),
        ("a.csv", b"", "no header"),
        ("a.csv", b"name,color\na,red", "named 'file'"),
        ("a.csv", b"file,color\n", "no rows"),
        ("a.csv", b"id,color\n", "no header with rows"),
        ("a.csv", b"file color\na red", "only one column"),
        ("a.csv", b"file,color,Color\na,b,c", "two columns named 'color'"),
        ("a.csv", b"file,color\na,red\nb,red,dark", "Row 3 .* more cells"),
        ("a.csv", b"file,color\n,red", "Row 2 .* names no file"),
        ("a.csv", b'file,color\na,"red\nb,green\n', "Row 2 .* quotation mark"),
        ("a.jsonl", b'{"file": "a"}\n[1]', "Row 2 .* JSON object"),
        ("a.parquet", b"junk", "Parquet"),
        ("a.xlsx", b"junk", "workbook"),
        ("a.ods", b"junk", "Save it as .xlsx"),
        ("a.csv", b"file,a,b\nx,1,2\nfile,b,a\ny,3,4", "Row 3 .* second header"),
        ("a.jsonl", b'{"file": "\\ud800", "a": 1}', "no file name can have"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ComparelearnError, match=message):
        list(read_table(name).paths)


def test_columns_that_teach_nothing_are_passed_over_with_a_note(tmp_path):
    rows = [f"{n}.png,id{n},card,{n % 2 * 'dark' or 'pale'},train,g{n % 3}\n" for n in range(30)]
    (tmp_path / "a.csv").write_text("file,id,kind,tone,split,group\n" + "".join(rows))
    vocabulary, notes = read_table("a.csv").vocabulary()
    assert list(vocabulary.attributes) == ["tone"]
    assert "'id'" in notes[0]
    assert "one value" in notes[1]
    assert len(read_table("a.csv").vocabulary(["id"])[0]) == 30


def test_a_folder_with_a_subfolder_for_each_value(photos):
    (photos / "test.csv").unlink()
    table = read_table(photos)
    assert table.vocabulary()[0] == Vocabulary.of(photos=["blue", "green", "red"])
    pairs = zip(table.paths, table.columns["photos"], strict=True)
    assert all(f"/{word}/" in path for path, word in pairs)
