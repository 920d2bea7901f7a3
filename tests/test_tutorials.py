"""The tutorials run as they are written, on the real CLIP, and give what their text promises."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("lasting_cache")]

TUTORIALS = Path(__file__).parents[1] / "docs/tutorials"


def blocks(page, language):
    text = (TUTORIALS / page).read_text(encoding="utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert {each for each, _ in found} == {language}
    return [code for _, code in found]


def run_in_python(page):
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    return names


def run_in_shell(code):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command, environment = ["sh", "-ec", code], os.environ | {"PATH": path}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def hits_in(output):
    """The colour, material and shape of each, from its file's name."""
    return re.findall(r"renders/test/([a-z]+)_([a-z]+)_(\w+?)_shade", output)


def test_search_and_teach():
    outputs = map(run_in_shell, blocks("search-and-teach.md", "sh"))
    indexed, teapots, typed, taught, measured, combined, undone = outputs
    assert indexed.startswith("176 embedded")
    assert [shape for *_, shape in hits_in(teapots)] == ["teapot"] * 3
    assert not {color for color, *_ in hits_in(teapots)} & {"red", "blue"}
    assert Path("teapots.html").exists()

    assert len([*Path("renders/test").glob("*_sponge_*")]) == 16
    assert [shape for *_, shape in hits_in(typed)].count("sponge") <= 2
    assert re.search(r"sponge +sponge +11 +0", taught)
    shapes = [shape for *_, shape in hits_in(taught)]
    assert shapes.count("sponge") >= max(11, len(shapes) - 3)

    assert float(re.search(r"MAR color +([\d.]+)", measured)[1]) > 0.95
    assert [shape for *_, shape in hits_in(combined)].count("sponge") >= 6
    assert not {color for color, *_ in hits_in(combined)} & {"green", "white"}
    assert re.findall(r"^(\w+) .* discriminant", undone, re.MULTILINE) == ["sponge"]


def test_adapters():
    names = run_in_python("adapters.md")
    assert len(names["train"]) + len(names["test"]) == 1339
    assert names["before"]["color"] > 0.85
    assert names["before"]["material"] < 0.5
    assert names["after"]["color"] > 0.97
    assert names["after"]["material"] > 0.85
    labels = [Path(path).name.split("_")[:2] for path in names["best"]]
    assert all(each in (["red", "metal"], ["red", "glass"]) for each in labels)
    assert names["answer"] == [dict(zip(("color", "material"), labels[0], strict=True))]


def test_continual():
    names = run_in_python("continual.md")
    assert (len(names["lessons"]), len(names["train"])) == (4, 1132)
    assert names["plain"][0] > 0.95
    assert names["plain"][-1] < 0.5
    assert min(names["replayed"]) > 0.9
