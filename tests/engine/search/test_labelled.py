"""A search answers a labelled image by its label."""

import pytest

from tests.by_model import labels_ignored


def found(workspace, query):
    return {hit.path for hit in workspace.search(query, top=0)}


def test_a_label_wins_over_what_the_image_looks_like(taught, photos):
    odd, kept = photos / "blue/bar-9.png", photos / "red/bar-9.png"
    taught.teach("warm", like=[*photos.glob("red/*-[0-7].png"), odd], unlike=kept)
    assert odd in found(taught, "warm")
    assert odd in found(taught, "warm and blue")
    assert odd not in found(taught, "not warm")
    assert kept in found(taught, "red and not warm")
    assert [each.values["warm"] for each in taught.describe([odd, kept])] == ["warm", None]
    taught.forget("warm", example=odd)
    assert odd not in found(taught, "warm")


def test_a_value_rules_out_the_others_and_an_unlike_only_its_own(taught, photos):
    odd, unliked = photos / "blue/bar-9.png", photos / "blue/post-9.png"
    taught.teach("red", like=odd, unlike=unliked)
    assert odd in found(taught, "red")
    assert odd not in found(taught, "blue or green")
    (by_label,) = taught.describe(unliked)
    with labels_ignored():
        red, blue = (taught.describe(unliked)[0].concepts[word] for word in ("red", "blue"))
    assert by_label.concepts["red"] == pytest.approx(0, abs=2e-6)
    assert by_label.concepts["blue"] == pytest.approx(blue / (1 - red), abs=1e-4)


def test_evaluate_still_asks_the_model(taught, photos, tmp_path):
    odd = photos / "blue/bar-9.png"
    taught.teach("red", like=odd)
    (tmp_path / "odd.csv").write_text(f"file,color\n{odd},red\n{photos}/green/bar-9.png,green\n")
    assert [each.path for each in taught.evaluate("odd.csv").mistakes] == [odd]
