"""Marking, suggestions and the quality estimate, through `Workspace`."""

import hashlib
import shutil

import pytest

from comparelearn import CannotUndoError, ComparelearnError, UnknownImageError, Workspace


def ranking(workspace, query):
    return [(hit.path, hit.probability) for hit in workspace.search(query, top=0, threshold=0)]


def ids(paths):
    return {hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def test_marks_by_id_or_path_teach_what_teach_does(taught, photos):
    twin = Workspace(shutil.copytree(taught.folder, "twin"))
    likes, unlikes = list(photos.glob("red/bar-*")), list(photos.glob("blue/*"))
    report = taught.mark("Rosy", like=ids(likes), unlike=iter(unlikes))
    twin.teach("rosy", like=likes, unlike=unlikes)
    assert (report.added, report.removed) == (30, 0)
    assert ranking(taught, "rosy") == ranking(twin, "rosy")
    marks = twin.marks("rosy")
    assert (set(marks.likes), set(marks.unlikes)) == (ids(likes), ids(unlikes))


def test_undo_brings_back_a_value_that_lost_its_only_like(taught, photos):
    path = photos / "red/bar-9.png"
    taught.mark("pink", attribute="color", like=path)
    before = taught.concepts(), ranking(taught, "pink")
    report = taught.mark("red", like=path)
    assert (report.added, report.removed, taught.marks("pink").taught) == (1, 1, False)
    taught.undo(report)
    assert (taught.concepts(), ranking(taught, "pink")) == before
    with pytest.raises(CannotUndoError):
        taught.undo(report)


def test_suggestions_start_from_a_query_and_leave_out_marked_and_skipped_images(taught, photos):
    first = taught.suggest("sprout", start="green and post", count=10)
    assert {each.path for each in first} == set(photos.glob("green/post-*"))
    taught.mark("sprout", like=first[0].id, unlike=photos / "red/bar-0.png")
    rest = taught.suggest("sprout", skip=photos.glob("blue/*"), count=100)
    marked = {first[0].path, photos / "red/bar-0.png"}
    assert {each.path for each in rest} == {*photos.glob("red/*"), *photos.glob("green/*")} - marked


def test_the_estimate_needs_five_of_each(taught, photos):
    taught.mark("rosy", like=photos.glob("red/*"), unlike=photos.glob("blue/bar-[0-3].png"))
    assert taught.estimate_quality("rosy").quality is None
    taught.mark("rosy", unlike=photos.glob("blue/*"))
    quality = taught.estimate_quality("rosy").quality
    assert (quality.likes, quality.unlikes, quality.balanced_accuracy) == (20, 20, 1)


def test_mistakes_are_named_and_change_nothing(taught, photos):
    path, before = photos / "red/bar-0.png", taught.status()
    for call, message in [
        (lambda: taught.mark("red"), "at least one image"),
        (lambda: taught.mark("red", like=path, clear=ids([path])), "two different marks"),
        (lambda: taught.mark("new", unlike=path), "no image that shows 'new'"),
        (lambda: taught.suggest("red", count=0), "`count` must be 1 or more"),
        (lambda: taught.stream_hits("tar"), "must be 'csv' or 'zip'"),
        (lambda: taught.page(offset=-1), "`offset` must be 0 or more"),
        (lambda: taught.page(changes={"color": "red"}), "give one with `like`"),
    ]:
        with pytest.raises(ComparelearnError, match=message):
            call()
    with pytest.raises(UnknownImageError, match=r"train\.csv is not in the index"):
        taught.mark("red", like=photos / "train.csv")
    assert taught.status() == before
    assert "is an attribute" in taught.marks("color").refusal


def test_forget_takes_the_attribute_of_an_ambiguous_word(taught, photos):
    taught.mark("red", attribute="team", like=photos.glob("blue/*"))
    remaining = taught.forget("red", attribute="team")
    assert {each.attribute for each in remaining if each.name == "red"} == {"color"}
