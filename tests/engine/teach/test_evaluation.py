"""Figures for each concept, thresholds, the report, and the audit of the examples."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from comparelearn import ComparelearnError
from comparelearn.engine.teach.concept_figures import threshold_for


def relabel(table, **changes):
    """Change some rows' colour. `red_bar_0="blue"` is for red/bar-0.png."""
    rows = list(csv.reader(table.read_text().splitlines()))
    for row in rows:
        row[1] = changes.get(
            row[0].removesuffix(".png").replace("/", "_").replace("-", "_"), row[1]
        )
    table.write_text("".join(",".join(row) + "\n" for row in rows))
    return rows[1:]


def test_each_concepts_figures_are_scikit_learns(command, taught, photos):
    rows = relabel(photos / "test.csv", red_bar_6="blue", green_post_7="red", blue_bar_8="")
    found = command.json("evaluate", "--labels", photos / "test.csv", "--precision-target", 0.8)
    for column, words in ((1, ["blue", "green", "red"]), (2, ["bar", "post"])):
        known = [row for row in rows if row[column]]
        described = taught.describe(photos / row[0] for row in known)
        for word in words:
            truth, figures = [row[column] == word for row in known], found["concepts"][word]
            ranked = [hit.path for hit in taught.search(word, top=0, threshold=0)]
            hits = [each.concepts[word] >= 0.5 for each in described]
            expected = [
                *metrics.precision_recall_fscore_support(truth, hits, average="binary")[:3],
                metrics.average_precision_score(truth, [-ranked.index(e.path) for e in described]),
                sum(truth),
            ]
            assert [*figures.values()][:5] == pytest.approx(expected)
            passing = {
                hit.path for hit in taught.search(word, top=0, threshold=figures["threshold"])
            }
            precision = metrics.precision_score(truth, [e.path in passing for e in described])
            assert 0.8 <= precision == figures["precision_at_threshold"]
    assert found["confusions"]["color"] == {
        "blue": {"blue": 7, "red": 1},
        "green": {"green": 7},
        "red": {"green": 1, "red": 7},
    }
    assert {(Path(m["path"]).stem, m["given"], m["suggested"]) for m in found["mistakes"]} == {
        ("bar-6", "blue", "red"),
        ("post-7", "red", "green"),
    }


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 1e-9, 0.2, 0.21, 0.5, 0.999999, 1]), st.booleans()),
        min_size=1,
    ),
    st.sampled_from([0.3, 0.75, 1]),
)
def test_the_threshold_finds_the_most_at_the_wanted_precision(images, target):
    chances, shows = np.array([p for p, _ in images], float), np.array([s for _, s in images])
    passing = [shows[chances >= level] for level in chances]
    best = max(((p.sum(), -len(p)) for p in passing if p.mean() >= target), default=None)
    threshold = threshold_for(chances, shows, target)
    if best is None:
        assert threshold is None
    else:
        assert (shows[chances >= threshold].sum(), -(chances >= threshold).sum()) == best


def test_the_report_shows_the_mistakes_and_replaces_only_a_report(command, taught, photos):
    relabel(photos / "test.csv", red_bar_6="<b>x</b>")
    taught.rename("blue", "<b>x</b>")
    evaluate = "evaluate", "--labels", photos / "test.csv", "--report"
    for _ in range(2):
        assert "<b>x</b>  red        1" in command(*evaluate, "report.html").out
    page = Path("report.html").read_text()
    assert (page.count("data:image/jpeg"), "bar-6.png" in page, "<b>x" in page) == (1, True, False)
    assert "Choose another name" in command.refusal(*evaluate, photos / "test.csv")
    assert "at most 1" in command.refusal(*evaluate[:3], "--precision-target", 90)


def test_exported_examples_can_be_evaluated(taught, photos):
    taught.teach("warm", like=photos.glob("red/*-[0-5].png"), unlike=photos.glob("blue/*-0.png"))
    Path("examples.csv").write_text(taught.examples_csv())
    supports = {
        name: each.support for name, each in taught.evaluate("examples.csv").concepts.items()
    }
    assert supports == {each.name: each.examples for each in taught.concepts()}


@pytest.mark.parametrize("job", ["teach", "evaluate"])
def test_the_options_for_reading_labels_reach_the_reader(command, taught, photos, job):
    rows = [
        f"{c}/bar-{n}.png,x.png,{c}+bar".replace("+", " ") for c in ("red", "blue") for n in (7, 8)
    ]
    Path("tags.csv").write_text("\n".join(["photo,file,words", *rows]))
    taught.forget("color")
    taught.forget("shape")
    options = (
        "--labels",
        "tags.csv",
        "--images",
        photos,
        "--file-column",
        "photo",
        "--tags",
        "words",
    )
    taught_now = command.json("teach", *options, "--attributes", "red,blue")["concepts"]
    assert [each["examples"] for each in taught_now] == [2, 2]
    assert len(command.json(job, *options, "--attributes", "red")["concepts"]) == 1
    assert "--file-column" in command.refusal("teach", "red", "--tags", "words")


def test_audit_puts_the_flipped_labels_first(command, workspace, photos):
    relabel(photos / "train.csv", red_bar_0="blue", green_post_1="red")
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv")
    suspects = command.json("audit", "--sheet", "sheet.html")
    assert {(each["path"], each["given"], each["suggested"]) for each in suspects[:2]} == {
        (f"{photos}/red/bar-0.png", "blue", "red"),
        (f"{photos}/green/post-1.png", "red", "green"),
    }
    assert min(each["probability"] for each in suspects[:2]) > 0.5
    assert Path("sheet.html").read_text().count("data:image/jpeg") == len(suspects)
    assert [each.given for each in workspace.audit("green")] == ["red"]
    assert all(each.probability < 0.5 for each in workspace.audit("shape"))
    assert len(workspace.audit(top=1)) == 1


@pytest.mark.parametrize(
    ("name", "like", "unlike", "wrong"),
    [
        ("warm", "red/*", "blue/*", ("red/bar-9.png", False, "not warm", "warm")),
        ("warm", "red/*", "blue/*", ("blue/bar-9.png", True, "warm", "not warm")),
        ("warm", "red/*-[0-7].png", "none", ("blue/bar-9.png", True, "warm", "not warm")),
        ("red", "none", "none", ("red/bar-9.png", False, "not red", "red")),
    ],
    ids=["a wrong unlike", "a wrong like", "likes alone", "an unlike of one value"],
)
def test_audit_checks_likes_and_unlikes(taught, photos, name, like, unlike, wrong):
    path, holds, *labels = wrong
    taught.teach(name, like=photos.glob(like), unlike=photos.glob(unlike))
    taught.mark(name, **{"like" if holds else "unlike": photos / path})
    worst = taught.audit(name)[0]
    assert [worst.path, worst.given, worst.suggested] == [photos / path, *labels]


def test_audit_leaves_out_what_it_cannot_judge(taught, photos):
    taught.teach("pink", attribute="color", like=photos / "red/bar-9.png")
    assert "pink" not in [each.given for each in taught.audit()]
    taught.load_pack(taught.save_pack("pack", "shape").pack, replace=True)
    with pytest.raises(ComparelearnError, match="from a pack have no examples"):
        taught.audit("shape")


def test_an_audit_in_parts_finds_a_wrong_label(workspace, photos, monkeypatch):
    monkeypatch.setattr("comparelearn.engine.teach.audit._EXAMPLES_AT_ONCE", 25)
    workspace.teach(labels=photos / "train.csv")
    workspace.teach(labels=photos / "test.csv")
    workspace.teach("blue", like=photos / "red/bar-0.png")
    (worst,) = workspace.audit("color")
    assert (worst.path, worst.given, worst.suggested) == (photos / "red/bar-0.png", "blue", "red")
