"""`examples --csv` is a labels file that makes the same concepts."""

import csv
import io
import os
import shutil
from pathlib import Path

import openpyxl
import pytest

from comparelearn import ComparelearnError, Workspace
from comparelearn.logic import normalise
from tests.drawings import draw
from tests.engine.index.test_same_picture import tag

AWKWARD = [
    *("=1+1", "+a", "-b", "@c", "'quoted", "007", "1.0", "1/2", "sept2", "true", "yes", "no"),
    *("?", "#n/a", "a,b", "a;b|c", 'say "hi"', "not red", "x:y", "[1]", "狗", "file", "split"),
]


@pytest.fixture
def fresh(workspace, photos):
    """A second workspace with the same index."""
    workspace.index(photos)
    return Workspace(shutil.copytree(workspace.folder, "fresh"))


def answers(workspace, photos):
    return workspace.concepts(), workspace.examples(), workspace.describe(photos)


def exported(command, *names):
    Path("examples.csv").write_text(command("examples", *names, "--csv").out, "utf-8")
    return Path("examples.csv")


def test_tables_likes_unlikes_and_clicks_come_back_the_same(command, fresh, workspace, photos):
    draw("red", "bar", 50).save("outside.png")
    workspace.teach(labels=photos / "train.csv")
    workspace.teach("red", unlike=photos.glob("blue/bar-[05-9].png"))
    workspace.teach("only likes", like=["outside.png", *photos.glob("green/post-*")])
    workspace.teach("solo", attribute="one value", like=photos / "red", learner="linear")
    for number in range(3):
        workspace.mark("clicked", like=photos / f"red/bar-{number}.png")
        workspace.mark("clicked", unlike=photos / f"green/bar-{number}.png")
    fresh.teach(labels=exported(command))
    assert answers(fresh, photos) == answers(workspace, photos)


def test_awkward_names_come_back_and_stay_text(command, fresh, workspace, photos):
    files = sorted(photos.rglob("*.png"))
    rows = [
        [path, "'=kind", f"'{name}", "yes"] for path, name in zip(files, AWKWARD * 2, strict=False)
    ]
    with open("given.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["file", "attribute", "concept", "holds"], *rows])
    workspace.teach(labels="given.csv")
    assert {each.name for each in workspace.concepts()} == {*map(normalise, AWKWARD)}
    for name in ("group", "1", "-x"):
        workspace.teach(name, like=photos / "red", unlike=photos / "blue")
    table = exported(command)
    fresh.teach(labels=table)
    assert answers(fresh, photos) == answers(workspace, photos)
    _, *rows = csv.reader(io.StringIO(table.read_text("utf-8")))
    for cell in (cell for _, *cells in rows for cell in cells):
        assert cell[0] == "'" or (cell[0].isalpha() and cell not in ("true", "sept2"))


def test_awkward_file_names_come_back(command, fresh, workspace, photos):
    names = ["a,b.png", "two\nlines.png", 'q".png', "100%41.png", "end .png ", "back\\slash.png"]
    paths = [Path(name).absolute() for name in [*names, os.fsdecode(b"caf\xe9.png")]]
    for number, path in enumerate(paths):
        draw("red", "bar", 50 + number).save(path, "PNG")
    workspace.teach("odd", like=paths)
    fresh.teach(labels=exported(command))
    assert answers(fresh, photos) == answers(workspace, photos)


def test_the_file_follows_images_that_the_index_has_seen_move(command, workspace, photos):
    workspace.index(photos)
    workspace.teach("warm", like=photos / "red")
    (photos / "red").rename(photos / "rouge")
    workspace.index(photos)
    assert {each.path for each in workspace.examples()} == set(photos.glob("rouge/*"))


def test_the_export_names_the_files_that_would_teach_something_else(taught, photos, caplog):
    tag(photos / "red/bar-0.png")
    draw("blue", "post", 50).save(photos / "red/bar-1.png")
    (photos / "red/bar-2.png").unlink()
    taught.drop(photos / "red")
    assert len(taught.examples_csv("red").splitlines()) == 13
    assert caplog.messages[-1].splitlines()[1:] == [
        f"  {photos}/red/bar-1.png: the file has changed",
        f"  {photos}/red/bar-2.png: the file is gone",
    ]


def test_an_edited_workbook_of_it_replaces_the_examples(command, taught, photos):
    book, before = openpyxl.Workbook(), taught.examples()
    for row in csv.reader(io.StringIO(exported(command, "color").read_text())):
        if row[2] != "blue":
            book.active.append([True if cell == "yes" else cell for cell in [*row[:4], "ok"]])
    book.save("edited.xlsx")
    taught.teach(labels="edited.xlsx", replace=True)
    assert taught.examples() == [each for each in before if each.concept != "blue"]


def test_the_column_of_attributes_is_optional(taught, photos):
    rows = [f"{photos}/red/bar-0.png,warm,yes", f"{photos}/blue/bar-0.png,warm,no"]
    Path("short.csv").write_text("\n".join(["file,concept,holds", *rows]))
    taught.teach(labels="short.csv")
    assert [each.holds for each in taught.examples("warm")] == [True, False]


def test_the_list_names_each_like_and_unlike(command, taught, photos):
    taught.teach("red", unlike=photos / "blue/bar-9.png")
    likes = [{"path": str(p), "concept": "red", "holds": True} for p in photos.glob("red/*-[0-5]*")]
    unlike = {"path": str(photos / "blue/bar-9.png"), "concept": "red", "holds": False}
    listed = [*sorted(likes, key=lambda e: e["path"]), unlike]
    assert command.json("examples", "red") == [each | {"boxes": []} for each in listed]
    assert len(command("examples", "shape", "red").out.splitlines()) == 36 + 13
    assert "Choose one" in command.refusal("examples", "--csv", "--json")


def test_a_row_without_an_answer_is_named(taught, photos):
    Path("bad.csv").write_text(f"file,attribute,concept,holds\n{photos}/red/bar-0.png,,red,maybe\n")
    with pytest.raises(ComparelearnError, match=r"bar-0\.png .* yes or no under holds"):
        taught.teach(labels="bad.csv")
