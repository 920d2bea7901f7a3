import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn.errors import ComparelearnError
from comparelearn.experiments.multitask.numbers import NumberError, read_numbers
from comparelearn.experiments.multitask.targets import TargetSettings, read_targets
from comparelearn.tables.read import read_table


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "-2", "+.5", "1e3", "2.5E-1", "7."], [1.5, -2, 0.5, 1000, 0.25, 7]),
        (["1,5", "1,234", "1.234,5"], [1.5, 1.234, 1234.5]),
        (["1,234", "0.5", "1,234,567"], [1234, 0.5, 1234567]),
        (["1 234,5", "1\N{NARROW NO-BREAK SPACE}000", "2'000"], [1234.5, 1000, 2000]),
        (["\N{MINUS SIGN}30°", "12.5 °", "4"], [-30, 12.5, 4]),
        (["$5", "-$1,200.50", "$-3"], [5, -1200.5, -3]),
        (["12.345", "-1.250", "7"], [12.345, -1.25, 7]),
        (["", "N/A", "NaN", "3"], [np.nan, np.nan, np.nan, 3]),
    ],
)
def test_spellings(cells, expected):
    np.testing.assert_array_equal(read_numbers(cells), expected)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5", "1,234"], "may mean 1.234 or 1234"),
        (["950", "1.234"], "may mean 1.234 or 1234"),
        (["1.5", "2,5"], "decimal point"),
        (["5 kg", "300 g"], "another unit"),
        (["900", "5k"], "another unit"),
        (["0.5", "30%"], "unit"),
        (["1", "1e99"], "limit"),
        *(
            (["1", cell], "plain")
            for cell in ["inf", "<5", "≥5", "3-4", "1/2", "10²", "1.2.3", "5-"]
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


@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), st.sampled_from(["{:.2f}", "{:,.2f}"])
)
def test_either_convention_reads_back(numbers, form):
    cells, expected = [*map(form.format, numbers)], [round(number, 2) for number in numbers]
    assert read_numbers(cells).tolist() == expected
    assert (
        read_numbers([c.translate(str.maketrans(".,", ",.")) for c in cells]).tolist() == expected
    )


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
    targets, notes = read_targets(table(tmp_path, **columns), {})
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


def test_thousands_points_survive_the_table_in_one_file_or_two(tmp_path):
    labels = table(tmp_path, grams=["12.000", "0,5", "#DIV/0!"])
    for name in ("train", "test"):
        shutil.copy(labels.source, tmp_path / f"{name}.csv")
    for copies, source in ((1, labels), (2, read_table(tmp_path))):
        grams = read_targets(source, {"grams": TargetSettings(kind="number")})[0]["grams"]
        np.testing.assert_array_equal(grams.values[:, 0], copies * [12000, 0.5, np.nan])


def test_a_mistyped_number_is_named_with_its_image(tmp_path):
    with pytest.raises(ComparelearnError, match=r"'age' of .*20\.png is '2O1'"):
        read_targets(table(tmp_path, age=[*range(20), "2O1"]), {})


def test_a_target_that_is_asked_for_must_exist_and_vary(tmp_path):
    labels = table(tmp_path, age=[3, 3, 3])
    with pytest.raises(ComparelearnError, match="one value"):
        read_targets(labels, {"Age": TargetSettings(kind="number")})
    with pytest.raises(ComparelearnError, match="no attribute column 'size'"):
        read_targets(labels, {"size": TargetSettings()})
