import subprocess
import sys

import pytest

from tests.drawings import draw


def test_every_command_prints_its_documented_json(command, photos, tiny_backbone):
    indexed = command.json("index", "photos", "--backbone", tiny_backbone)
    assert indexed == {
        "embedded": 60,
        "unchanged": 0,
        "missing": 0,
        "skipped": [],
        "passed_over": {".csv": 2},
        "removed": 0,
        "taught_again": [],
    }
    taught = command.json("teach", "--labels", "photos/train.csv", "--attributes", "color, Shape")
    assert taught["concepts"] == command.json("concepts")
    expected = {"name": "blue", "attribute": "color", "examples": 12, "learner": "discriminant"}
    assert taught["concepts"][0].items() >= expected.items()
    (hit,) = command.json("search", "red & bar", "--top", 1)
    assert hit["path"].startswith(f"{photos}/red/bar-")
    assert hit["probability"] == pytest.approx(hit["terms"]["red"] * hit["terms"]["bar"])
    (described,) = command.json("describe", "photos/blue/post-9.png")
    assert [word for word, p in described["concepts"].items() if p > 0.5] == ["blue", "post"]
    result = command.json("evaluate", "--labels", "photos/test.csv")
    assert (result["images"], result["mar"]["all"], result["retrieval"]) == (24, 1.0, {"map": 1.0})
    assert result["lpr"] == {"k": 8, "total": 1.0, "not": 1.0, "and": 1.0, "or": 1.0}
    assert len(command.json("forget", "shape")) == 3
    assert command.json("export", "out.npz")["images"] == 60


def test_likes_and_unlikes_take_several_paths(command, taught):
    arguments = ["cool", "--like", "photos/blue", "photos/green", "--unlike", "photos/red"]
    (concept,) = command.json("teach", *arguments)["concepts"]
    assert (concept["examples"], concept["counter_examples"]) == (40, 20)


def test_the_workspace_comes_from_the_option_then_the_environment(command, taught, monkeypatch):
    monkeypatch.setenv("COMPARELEARN_WORKSPACE", "elsewhere")
    assert command.json("concepts") == []
    assert len(command.json("concepts", "--workspace", ".comparelearn")) == 5


def test_a_search_without_hits_succeeds_and_says_how_to_see_more(command, taught):
    captured = command("search", "red and green")
    assert captured.out == ""
    assert "--threshold 0" in captured.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "red and"], "position 8"),
        (["search", "color:gren"], "Did you mean green"),
        (["search", "red", "--top", "many"], "many"),
        (["search", "red", "--threshold", "50"], "from 0 to 1"),
        (["search", "a dog", "--workspace", "new"], "Run `comparelearn index"),
        (["search", "red", "--workspace", "photos/train.csv"], "must be a folder"),
        (["index", "photos", "--embeddings", "a.npz"], "either folders"),
        (["index", ""], "empty"),
        (["evaluate", "--labels", "nope.csv"], "do not exist"),
        (["forget", "red", "--example", "photos/red/bar-9.png"], "is not an example"),
        (["serach", "red"], "serach"),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cause(command, taught, arguments, message):
    assert message in command.refusal(*arguments)


def test_names_cannot_steer_the_terminal(command, taught, photos):
    draw("red", "bar", 50).save(photos / "\x1b[2J\n[bold].png")
    command("index", photos)
    lines = command("search", "red", "--top", 0).out.splitlines()
    assert len(lines) == 21
    assert any(line.endswith(r"/\x1b[2J\n[bold].png") for line in lines)


def test_searching_taught_words_and_rescanning_import_no_model_library(taught):
    program = """
import sys
from comparelearn.cli import run
assert run(["search", "red and not bar"]) == run(["index", "photos"]) == 0
print({"torch", "open_clip", "scipy", "sklearn"}.intersection(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "/red/post-" in output
    assert output.endswith("set()\n")
