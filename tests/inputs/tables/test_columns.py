"""What a column teaches: tags, yes and no, values, or nothing."""

import json

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn import ComparelearnError
from comparelearn.inputs.tables.tags import split_tags
from comparelearn.logic import Vocabulary
from tests import drawings
from tests.inputs.tables.reading import column, notes, read, taught, touch, write

LISTS = [["apple"], ["melon"], ["apple", "melon"], ["melon", "apple"]]
BOTH = {"apple": "+-++", "melon": "-+++"}
WRITERS = {
    **{mark: mark.join for mark in (",", ", ", ";", " ; ", "|", "\N{FULLWIDTH COMMA}")},
    "JSON": json.dumps,
    "Python": repr,
    "tuple": lambda tags: repr(tuple(tags)),
    "numpy": lambda tags: str(np.array(tags)),
    "no quotes": lambda tags: f"[{', '.join(tags)}]",
    "trailing": lambda tags: "".join(f"{tag.upper()};" for tag in tags),
    "Label Studio": lambda tags: tags[0] if len(tags) == 1 else json.dumps({"choices": tags}),
    "objects": lambda tags: json.dumps({"bbox": [[1, 2]] * len(tags), "categories": tags}),
    "Label Studio's boxes": lambda tags: json.dumps(
        [{"x": 1.5, "rectanglelabels": [tag]} for tag in tags]
    ),
}


@pytest.mark.parametrize("heading", ["tags", "fruit"])
@pytest.mark.parametrize("form", WRITERS)
def test_each_tag_is_a_concept(heading, form):
    table = column(heading, map(WRITERS[form], LISTS))
    assert taught(table) == taught(table, tags=[heading]) == taught(table, None, [heading]) == BOTH
    assert "as tags" in notes(table)


def test_spaces_separate_tags_under_a_plural_heading_and_are_asked_about_otherwise():
    cells = [*map(" ".join, LISTS)]
    assert taught(column("tags", cells)) == taught(column("Labels", cells)) == BOTH
    for joiner in ("/", " + ", " and "):
        assert taught(column("tags", map(joiner.join, LISTS))) == BOTH
    weather = ["clear primary", "haze primary", "primary water", "clear haze water"]
    assert list(taught(column("tags", weather))) == ["clear", "haze", "primary", "water"]
    table = column("fruit", cells)
    with pytest.raises(ComparelearnError, match=r"'apple melon' may be one value.*tags='fruit'"):
        taught(table)
    assert taught(table, tags=["fruit"]) == BOTH
    assert len(taught(table, tags=[])) == len(taught(table, attributes=["fruit"])) == 4
    assert "tags='fruit'" in notes(table, ["fruit"])


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("weather", ["clear primary", "haze primary", "primary water", "clear haze water"]),
        ("tags", ["haze primary", "cloudy"]),
        ("labels", ["scab", "rust", "scab rust", "powdery mildew"]),
        ("fruit", ["apple;melon", "pear;plum"]),
        ("fruit", ["apple", "melon", "apple/melon"]),
        ("target", ["16", "0", "16 0"]),
        ("target", ["[16]", "[0]", "[16, 0]"]),
    ],
)
def test_what_may_be_tags_is_never_taught_as_values_unasked(heading, cells):
    with pytest.raises(ComparelearnError, match=f"tags='{heading}'"):
        taught(column(heading, cells))


@pytest.mark.parametrize(
    "values",
    [
        ["blue", "dark blue", "dark green", "green", "light blue", "light green"],
        ["green apple", "green pepper", "red apple", "red pepper"],
        ["golden retriever", "labrador retriever", "pug"],
        ["r&b", "sofa", "tv/monitor"],
        ["lyon, france", "paris, france"],
        ["goldfish, carassius", "maillot", "maillot, tank suit", "tench, tinca tinca"],
        ["(none)", "[other]", "cat"],
    ],
)
@pytest.mark.parametrize("heading", ["kind", "labels"])
def test_values_of_several_words_stay_whole(heading, values):
    assert list(taught(column(heading, values * 2))) == [f"{heading}:{each}" for each in values]


def test_a_line_break_is_a_space_unless_the_column_has_tags():
    table = column("c", ["light\nblue", "blue", "hot dog\nblue"])
    assert list(taught(table)) == ["c:blue", "c:hot dog blue", "c:light blue"]
    assert list(taught(table, tags=["c"])) == ["blue", "hot dog", "light"]


def test_an_empty_list_says_none_and_an_empty_cell_says_nothing():
    assert taught(column("x", ['["hot dog"]', "[]", ""])) == {"hot dog": "+-?"}


@pytest.mark.parametrize("form", ["jsonl", "json", "parquet", "csv", "xlsx", "frame"])
def test_a_frames_lists_however_it_is_saved(form):
    source = frame = pd.DataFrame({"file": [f"{n}.jpg" for n in range(4)], "fruit": LISTS})
    if form in ("json", "jsonl"):
        frame.to_json(source := f"a.{form}", orient="records", lines=form == "jsonl")
    elif form != "frame":
        getattr(frame, f"to_{form}".replace("xlsx", "excel"))(source := f"a.{form}")
    assert taught(source) == BOTH


@pytest.mark.parametrize("as_ids", [False, True])
def test_a_data_sets_lists(as_ids):
    item = datasets.ClassLabel(names=["melon", "apple"]) if as_ids else datasets.Value("string")
    features = datasets.Features(image=datasets.Image(), fruit=datasets.List(item))
    images = [drawings.draw("red", "bar", n) for n in range(4)]
    data = datasets.Dataset.from_dict({"image": images, "fruit": LISTS}, features)
    data.to_parquet("a.parquet")
    assert taught(data) == taught("a.parquet") == taught(data.to_iterable_dataset()) == BOTH


def test_lists_of_captions_and_of_numbers_are_not_tags():
    rows = [
        json.dumps({"file": f"{n}.jpg", "box": [n, 1e-3], "said": [f"a {n}", f"b {n}"], "k": n % 2})
        for n in range(12)
    ]
    assert list(taught(write("a.jsonl", *rows))) == ["k"]


def test_a_tag_that_one_split_lacks_is_false_there():
    write("train.csv", "file,tags", "a.jpg,apple;melon", "b.jpg,melon")
    write("test.csv", "file,tags", "c.jpg,melon")
    assert read(".").split("test").columns == {"apple": ["no"], "melon": ["yes"]}


def test_a_row_for_each_tag():
    table = write("a.csv", "file,dish", "a.jpg,hot dog", "b.jpg,pizza", "a.jpg,pizza")
    assert taught(table, tags=["dish"]) == {"hot dog": "+-", "pizza": "++"}
    assert "tags='dish'" in notes(table)


def test_tags_beside_other_columns():
    rows = ["a.jpg,red,cat;dog,dog;owl", "b.jpg,blue,cat,", "c.jpg,blue,,dog"]
    table = write("a.csv", "file,color,front,back", *rows)
    assert taught(table, None, ["front", "owl"]) == {"cat": "++?", "dog": "+-+", "owl": "+?-"}
    with pytest.raises(ComparelearnError, match="'cat' is both a column and a tag"):
        read(write("b.csv", "file,cat,front,back", *rows))
    with pytest.raises(ComparelearnError, match="no attribute column 'side'"):
        read(table, tags=["side"])


@given(
    st.lists(
        st.lists(
            st.sampled_from(["a", "hot dog", "it's", "café", "b-2", "1.5"]), min_size=2, unique=True
        )
    ),
    st.sampled_from([form for form in WRITERS if form != "numpy"]),
)
def test_splitting_undoes_writing(lists, form):
    cells = [*map(WRITERS[form], lists)]
    assert [*map(split_tags(cells).get, cells)] == lists


@pytest.mark.parametrize(
    "cells", [["1", "-1"], ["+1", "\N{MINUS SIGN}1"], ["1.0", "-1.000e+00"], ["1", "(1)"]]
)
def test_signs_are_yes_and_no(cells):
    assert taught(column("Apple", [*cells, ""])) == {"apple": "+-?"}


def test_signs_beside_zero_are_ambiguous():
    table = column("apple", ["1", "-1", "0"])
    with pytest.raises(ComparelearnError, match="both -1 and 0"):
        taught(table)
    with pytest.raises(ComparelearnError, match="both -1 and 0"):
        read(table).labels(Vocabulary.of(apple=["apple"]))
    assert len(taught(table, attributes=["apple"])) == 3


@pytest.mark.parametrize("answers", [["yes", "no"], ["1", "0"], ["TRUE", "FALSE"], ["1", "-1"]])
@pytest.mark.parametrize("slip", ["?", "??", "n/a", "-", "maybe", "yse"])
def test_a_slip_among_answers_is_unknown(answers, slip):
    table = column("rusty", [*answers * 3, slip])
    assert taught(table) == {"rusty": "+-+-+-?"}
    assert f"unknown: {slip!r}" in notes(table)


@pytest.mark.parametrize("values", [["0", "1", "2"], ["no", "partly", "yes"], ["!", "?", "a"]])
def test_a_third_class_is_no_slip(values):
    assert list(taught(column("x", values * 3))) == [f"x:{value}" for value in values]


def test_a_question_mark_among_values_is_unknown():
    assert taught(column("c", ["red", "?", "blue"])) == {"c:blue": "-?+", "c:red": "+?-"}


def test_likes_alone_teach_a_concept_but_a_checklist_does_not():
    table = write("a.csv", "file,rusty,checked", "a.jpg,yes,yes", "b.jpg,,yes")
    assert taught(table) == {"rusty": "+?"}
    assert taught(column("rusty", ["yes", "yes"])) == {"rusty": "++"}


@pytest.mark.parametrize(
    "numbers",
    [["0", "0.33", "0.67", "1"], ["0", "0,33", "0,67", "1"], ["0%", "33%", "67%", "100%"]],
)
def test_measurements_are_not_classes_unasked(numbers):
    table = column("ripe", numbers * 6)
    with pytest.raises(ComparelearnError, match=r"'ripe': it holds measurements.*`attributes`"):
        taught(table)
    assert len(taught(table, attributes=["ripe"])) == 4


def test_folders_are_taken_at_their_names():
    names = ["0.5", "1.5", "a", "a b", "b"]
    touch(*(f"id/{name}/{n}.jpg" for name in names for n in range(2)))
    assert list(taught("id")) == [f"id:{name}" for name in names]


def test_a_tools_own_columns_are_passed_over_with_a_note():
    rows = [f"{n % 2 + 1},{n // 2},{n}.jpg,640,{n % 2 * 'wide' or 'narrow'}" for n in range(4)]
    table = write("a.csv", "Annotator,Lead Time,image,height,width", *rows)
    assert list(taught(table)) == ["width:narrow", "width:wide"]
    assert "'annotator', 'lead time', 'height': each looks like a tool's own" in notes(table)
    assert list(taught(table, attributes=["annotator"])) == ["annotator:1", "annotator:2"]


def test_remarks_are_neither_tags_nor_a_reason_to_refuse():
    rows = ['a.jpg,red,"ok, but dark",blurry; retake,bo', "b.jpg,blue,ok,,al"]
    table = write("a.csv", "file,color,comment,notes,reviewed_by", *rows)
    assert list(taught(table)) == ["color:blue", "color:red"]
