"""Which column names the images, and which file each of its cells names."""

import itertools
import os
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comparelearn import ComparelearnError
from comparelearn.inputs.tables import file_finder
from tests.inputs.tables.reading import paths, read, taught, touch, write

KINDS = {"label:apple": "+-+-", "label:melon": "-+-+"}
FILES = ["train/c000e.jpg", "train/c001e.JPG", "train/deep/000012.png", "train/b c.v2.webp"]


def labels(heading, cells, name="labels.csv", above=()):
    rows = (f"{cell},{('apple', 'melon')[n % 2]}" for n, cell in enumerate(cells))
    return write(name, *above, f"{heading},label", *rows)


@pytest.mark.parametrize("heading", ["Image ID", "file", ""])
@pytest.mark.parametrize(
    "spell",
    [
        lambda file: Path(file).stem,
        lambda file: Path(file).name,
        lambda file: Path(file).stem.lstrip("0").upper(),
        lambda file: file.rpartition(".")[0],
        lambda file: f"/kaggle/input/fruit/{file}",
        lambda file: "C:\\Users\\me\\" + Path(file).name,
        lambda file: f"/data/upload/3/cb044c20-{Path(file).name}",
        lambda file: f"/data/local-files/?d=fruit/{file.replace(' ', '%20')}",
        lambda file: f"https://example.org/{Path(file).name.replace(' ', '%20')}?signed=a/b",
    ],
)
def test_a_cell_need_not_have_the_suffix_or_the_right_folder(heading, spell):
    touch(*FILES, "train/c000e.NEF", "train/@eaDir/c000e.jpg/c000e.jpg")
    table = labels(heading, map(spell, FILES))
    assert (paths(read(table)), taught(table)) == (FILES, KINDS)


@pytest.mark.parametrize("above", [["My labels"], ["Exported, 2026", ""], ["Made by,me"], [",,"]])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_an_unusual_header_is_found_below_titles(above, delimiter):
    touch(*FILES)
    table = labels("id", (Path(file).stem for file in FILES), above=above)
    table.write_text(table.read_text().replace(",", delimiter))
    assert (paths(read(table)), taught(table)) == (FILES, KINDS)


@pytest.mark.parametrize("first_label", ["apple", "rare"])
def test_a_first_row_whose_image_is_missing_is_not_taken_for_the_header(first_label):
    touch("c1.jpg", "c2.jpg", "c3.jpg")
    table = read(write("a.csv", "id,label", f"c0,{first_label}", "c1,pear", "c2,apple", "c3,pear"))
    assert (list(table.cells), paths(table)) == (["label"], ["c0", "c1.jpg", "c2.jpg", "c3.jpg"])


def test_a_label_called_path_does_not_make_its_row_the_header():
    touch("c0.jpg", "c1.jpg", "c2.jpg")
    table = write("a.csv", "id,scene", "c0,road", "c1,path", "c2,road")
    assert taught(table) == {"scene:path": "-+-", "scene:road": "+-+"}


def test_a_file_without_a_header_is_refused():
    touch("a.jpg", "b.jpg")
    with pytest.raises(ComparelearnError, match="no header above row 1"):
        read(write("a.csv", "a.jpg,apple", "b.jpg,melon"))


def test_numbers_in_other_columns_do_not_pass_for_names():
    touch(*(f"{n}.jpg" for n in range(6)))
    by_name = write("a.csv", "row,shot,kind", *(f"{n},{5 - n}.jpg,{n % 3}" for n in range(6)))
    by_number = write("b.csv", "kind,shot", *(f"{n % 3},{5 - n}" for n in range(6)))
    assert paths(read(by_name)) == paths(read(by_number)) == [f"{5 - n}.jpg" for n in range(6)]
    by_stem = write("d.csv", ",shot,ripe", "0,p1,1", "1,p0,0")
    touch("p0.jpg", "p1.jpg")
    assert paths(read(by_stem)) == ["p1.jpg", "p0.jpg"]
    gone = write("c.csv", "row,file,kind", *(f"{n},gone{n}.jpg,{n % 3}" for n in range(6)))
    assert paths(read(gone)) == [f"gone{n}.jpg" for n in range(6)]


def test_a_usual_heading_that_names_no_file_gives_way():
    touch("a1.jpg", "b2.jpg")
    table = write("a.csv", "id,image,kind", "a1,sharp,apple", "b2,blurred,melon")
    assert paths(read(table)) == ["a1.jpg", "b2.jpg"]


def test_two_columns_of_images_are_settled_by_name():
    touch("a.jpg", "b.jpg", "masks/a.png", "masks/b.png")
    table = write("a.csv", "photo,mask,kind", "a.jpg,a.png,apple", "b.jpg,b.png,melon")
    with pytest.raises(ComparelearnError, match=r"both 'photo' and 'mask'.*`file_column`"):
        read(table)
    assert paths(read(table, file_column="Mask")) == ["masks/a.png", "masks/b.png"]
    with pytest.raises(ComparelearnError, match="no column 'picture'"):
        read(table, file_column="picture")


def test_two_files_that_fit_are_named_and_settled_by_their_folder():
    touch("train/1.jpg", "test/1.jpg", "train/2.jpg", "test/2.jpg")
    table = labels("id", "12", "train.csv")
    with pytest.raises(ComparelearnError, match=r"test/1\.jpg and .*train/1\.jpg.*`images`"):
        paths(read(table))
    assert paths(read(table, images="train")) == ["train/1.jpg", "train/2.jpg"]
    labels("id", "21", "test.csv")
    assert paths(read(".")) == ["train/1.jpg", "train/2.jpg", "test/2.jpg", "test/1.jpg"]


def test_images_elsewhere_need_their_folder():
    touch("pictures/a1.jpg", "pictures/b2.jpg")
    table = labels("id", ["a1", "b2"], "tables/labels.csv")
    with pytest.raises(ComparelearnError, match=r"no column names images under .*tables.*`images`"):
        read(table)
    assert paths(read(table, images="pictures")) == ["pictures/a1.jpg", "pictures/b2.jpg"]
    with pytest.raises(ComparelearnError, match="no folder of images"):
        read(table, images="pitcures")


@pytest.mark.parametrize("root", ["", "/server/"])
def test_another_rows_file_does_not_stand_in_for_a_missing_one(root):
    touch("dogs/1.jpg")
    found = read(labels("file", [f"{root}cats/1.jpg", f"{root}dogs/1.jpg"])).paths
    assert found == [os.path.abspath(f"{root}cats/1.jpg"), os.path.abspath("dogs/1.jpg")]


def test_where_names_repeat_a_missing_file_stays_missing(caplog):
    touch("train/2.jpg", "test/1.jpg")
    table = labels("file", ["train/1.jpg", "train/2.jpg"])
    assert paths(read(table)) == ["test/1.jpg", "train/2.jpg"]
    assert "train/1.jpg is " in caplog.text
    touch("test/2.jpg")
    assert paths(read(table)) == ["train/1.jpg", "train/2.jpg"]


def test_two_cells_that_one_file_fits_are_named():
    touch("1.jpg")
    with pytest.raises(ComparelearnError, match=r"'/a/1\.jpg' and '/b/1\.jpg' are different"):
        paths(read(labels("file", ["/a/1.jpg", "/b/1.jpg"])))


def test_a_list_of_examples_keeps_its_paths_and_cells():
    touch("1.jpg")
    rows = ["/gone/1.jpg,kind,a,yes", '/gone/2.jpg,kind,"a, b",yes']
    table = read(write("examples.csv", "file,attribute,concept,holds", *rows))
    assert (table.paths, table.cells["concept"]) == (["/gone/1.jpg", "/gone/2.jpg"], ["a", "a, b"])


def test_a_dataframe_follows_the_same_rule():
    touch(*FILES)
    frame = pd.DataFrame({"id": [Path(f).stem for f in FILES], "label": ["apple", "melon"] * 2})
    assert (paths(read(frame, images="train")), taught(frame)) == (FILES, KINDS)


PATHS = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map("/".join)


@settings(max_examples=60)
@given(st.sets(PATHS, min_size=1, max_size=8), PATHS)
def test_the_files_with_the_longest_common_end_fit(stems, cell):
    def common(stem):
        pairs = zip(stem.split("/")[::-1], cell.split("/")[::-1], strict=False)
        return len([*itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)])

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        touch(*(root / f"{stem}.jpg" for stem in stems))
        found = file_finder.FileFinder(root).fits([f"/server/{cell}"]).get(f"/server/{cell}", [])
    best = max(map(common, stems))
    assert set(found) == {f"{root}/{stem}.jpg" for stem in stems if common(stem) == best > 0}


def test_the_folder_is_walked_once_and_only_if_a_path_is_wrong(monkeypatch):
    walks = []
    find_images = file_finder.find_images
    monkeypatch.setattr(file_finder, "find_images", lambda *a: walks.append(a) or find_images(*a))
    touch(*FILES)
    assert (paths(read(labels("file", FILES))), len(walks)) == (FILES, 0)
    assert (paths(read(labels("id", (Path(f).stem for f in FILES)))), len(walks)) == (FILES, 1)
