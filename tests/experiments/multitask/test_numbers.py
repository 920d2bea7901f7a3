import json
from decimal import Decimal
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from comparelearn.errors import ComparelearnError
from comparelearn.experiments.multitask.numbers import NumberError, read_numbers
from comparelearn.experiments.multitask.targets import TargetSettings, read_targets
from comparelearn.inputs.tables.read import read_table

SWAP_MARKS = str.maketrans(".,", ",.")


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1.5", "-2", "+.5", "1e3", "2.5E-1", "7."], None, [1.5, -2, 0.5, 1000, 0.25, 7]),
        (["1,5", "1,234", "1.234,5"], "comma", [1.5, 1.234, 1234.5]),
        (["1,234", "0.5", "1,234,567"], "point", [1234, 0.5, 1234567]),
        (["1 234,5", "1\N{NARROW NO-BREAK SPACE}000", "2'000"], "comma", [1234.5, 1000, 2000]),
        (["1 234.5", "2'000"], None, [1234.5, 2000]),
        (["\N{MINUS SIGN}30°", "12.5 °", "4"], None, [-30, 12.5, 4]),
        (["$5", "-$1,200.50", "$-3"], "point", [5, -1200.5, -3]),
        (["\uff11\uff12\uff0e\uff15", "\uff0d\uff13"], None, [12.5, -3]),
        (["5 kg", "0.3kg"], None, [5, 0.3]),
        (["12.345", "-1.250", "7"], "point", [12.345, -1.25, 7]),
        (["12.345", "0.250", "950"], None, [12.345, 0.25, 950]),
        (["", "N/A", "NaN", "3"], None, [np.nan, np.nan, np.nan, 3]),
    ],
)
def test_spellings(cells, decimal, expected):
    np.testing.assert_array_equal(read_numbers(cells, decimal), expected)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5", "1,234"], "may mean 1.234 or 1234"),
        (["950", "1.234"], "may mean 1.234 or 1234"),
        (["7", "12.000"], "may mean 12 or 12000"),
        (["1.5", "2,5"], "add decimal=comma"),
        (["1.200", "2,5"], "add decimal=comma"),
        (["1.5", "1,234.5"], "add decimal=point"),
        (["5 kg", "300 g"], "another unit"),
        (["900", "5k"], "another unit"),
        (["0.5", "30%"], "unit"),
        (["1", "1e99"], "limit"),
        *(
            (["1", cell], "plain")
            for cell in ["inf", "<5", "≥5", "3-4", "1/2", "10²", "1.2.3", "5-", "1_2", "1 2", "--5"]
        ),
    ],
)
def test_a_doubtful_cell_is_refused(cells, cause):
    with pytest.raises(NumberError, match=cause) as refusal:
        read_numbers(cells)
    assert refusal.value.row == 1


def test_the_option_settles_what_is_ambiguous():
    assert read_numbers(["1,234"], "point") == 1234
    assert read_numbers(["1,234"], "comma") == 1.234


@pytest.mark.parametrize("text", ["1.5", "0.123", "1234.567", "1.2345", "1,234.5"])
def test_the_other_mark_is_refused_where_it_cannot_separate_thousands(text):
    for cell, decimal in ((text, "comma"), (text.translate(SWAP_MARKS), "point")):
        with pytest.raises(NumberError, match=f"does not fit decimal={decimal}"):
            read_numbers([cell], decimal)


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), st.sampled_from(["{:.2f}", "{:,.2f}"])
)
def test_either_convention_reads_back(numbers, form):
    cells, expected = [*map(form.format, numbers)], [round(number, 2) for number in numbers]
    assert read_numbers(cells, "point").tolist() == expected
    assert read_numbers([c.translate(SWAP_MARKS) for c in cells], "comma").tolist() == expected


def table(tmp_path, **columns):
    rows = zip(*columns.values(), strict=True)
    lines = [";".join([f"{number}.png", *map(str, row)]) for number, row in enumerate(rows)]
    (tmp_path / "labels.csv").write_text("\n".join([";".join(["file", *columns]), *lines]))
    return read_table(tmp_path / "labels.csv")


def test_kinds_are_told_from_the_cells_and_said(tmp_path):
    columns = {
        "age": range(20),
        "tilt": 10 * ["0,5"] + 10 * ["2"],
        "grade": 10 * [10, 9],
        "color": 5 * ["Red", "red", "blue", ""],
        "serial": [f"x{number}" for number in range(20)],
    }
    targets, notes = read_targets(table(tmp_path, **columns), {}, "comma")
    assert {name: target.kind for name, target in targets.items()} == {
        "age": "number",
        "tilt": "number",
        "grade": "class",
        "color": "class",
    }
    assert targets["tilt"].values[[0, -1], 0].tolist() == [0.5, 2]
    assert targets["color"].classes == ("red", "blue")
    assert targets["color"].values[:4].tolist() == [0, 0, 1, -1]
    assert targets["grade"].classes == ("9", "10")
    assert "Read 'grade' as a class." in notes
    assert any("'serial'" in note and "identifier" in note for note in notes)


def save_frame(frame, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    suffix = Path(path).suffix
    if suffix == ".jsonl":
        Path(path).write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    else:
        getattr(frame, {".xlsx": "to_excel"}.get(suffix, f"to_{suffix[1:]}"))(path, index=False)
    return path


def with_images(frame):
    images = [Image.new("L", (1, 1), row) for row in range(len(frame))]
    return datasets.Dataset.from_dict({"image": images, "grams": frame["grams"].tolist()})


def source_by_route(route, grams):
    """Labels with the column `grams`, once in each split."""
    frame = pd.DataFrame({"file": [f"{n}/a.png" for n in range(len(grams))], "grams": grams})
    kind, _, suffix = route.partition(".")
    if kind == "file":
        return save_frame(frame, route)
    if kind == "frame":
        return frame
    if kind == "dataset":
        return with_images(frame)
    if kind == "stream":
        return with_images(frame).to_iterable_dataset()
    if kind == "saved":
        with_images(frame).save_to_disk("set")
    if kind in ("metadata", "subfolders"):
        save_frame(frame, f"set/metadata.{suffix}")
    for file in frame["file"] if kind == "subfolders" else []:
        Path("set", file).parent.mkdir()
        Path("set", file).touch()
    for split in ("train", "test"):
        if kind == "lists":
            save_frame(frame, f"set/{split}.csv")
        if kind == "splits":
            save_frame(frame, f"set/{split}/metadata.{suffix}")
        if kind == "shards":
            with_images(frame).to_parquet(f"set/{split}.parquet")
    return "set"


TEXT_ROUTES = ["file.csv", "metadata.csv", "subfolders.csv", "splits.csv", "lists"]
TYPED_ROUTES = [
    *("file.jsonl", "file.parquet", "file.xlsx", "metadata.jsonl", "subfolders.parquet"),
    *("splits.parquet", "shards", "saved", "dataset", "stream", "frame"),
]


def read_grams(labels, decimal):
    labels = labels.split("test" if labels.splits else None)
    target = read_targets(labels, {"grams": TargetSettings()}, decimal)[0]["grams"]
    assert target.kind == "number"
    return target.values[:, 0]


@pytest.mark.parametrize("route", TEXT_ROUTES + TYPED_ROUTES)
def test_thousands_in_text_are_read_or_refused_by_every_route(route):
    labels = read_table(source_by_route(route, ["12.000", "950", "#DIV/0!"]))
    np.testing.assert_array_equal(read_grams(labels, "comma"), [12000, 950, np.nan])
    with pytest.raises(ComparelearnError, match=r"'12\.000', which may mean 12 or 12000"):
        read_grams(labels, None)


@pytest.mark.parametrize("route", TYPED_ROUTES)
def test_a_value_stored_as_a_number_ignores_the_decimal_mark(route):
    labels = read_table(source_by_route(route, [1.234, 950.0, 12.0]))
    for decimal in (None, "point", "comma"):
        assert read_grams(labels, decimal).tolist() == [1.234, 950, 12]


def test_a_decimal_column_ignores_the_decimal_mark():
    labels = read_table(source_by_route("file.parquet", [Decimal("12.000"), Decimal("1.250")]))
    assert read_grams(labels, "comma").tolist() == [12, 1.25]


def test_subfolders_keep_their_names_as_labels_and_can_be_read_as_numbers():
    for name in ("12.000", "950"):
        Path("grams", name).mkdir(parents=True)
        Path("grams", name, "a.png").touch()
    labels = read_table("grams")
    assert labels.columns == {"grams": ["12.000", "950"]}
    assert read_grams(labels, "comma").tolist() == [12000, 950]


def test_a_mistyped_number_is_named_with_its_image(tmp_path):
    with pytest.raises(ComparelearnError, match=r"'age' of .*20\.png is '2O1'"):
        read_targets(table(tmp_path, age=[*range(20), "2O1"]), {})


def test_a_target_that_is_asked_for_must_exist_and_vary(tmp_path):
    labels = table(tmp_path, age=[3, 3, 3])
    with pytest.raises(ComparelearnError, match="one value"):
        read_targets(labels, {"Age": TargetSettings(kind="number")})
    with pytest.raises(ComparelearnError, match="no attribute column 'size'"):
        read_targets(labels, {"size": TargetSettings()})
