"""The examples run, and the pages agree with the code."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from comparelearn import backbones
from comparelearn.api import ConceptModel, make_lessons
from comparelearn.learners import LEARNERS
from comparelearn.training.strategies import STRATEGIES
from tests import drawings
from tests.api import settings_page

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_settings_page_is_up_to_date():
    command = "Run: python -m tests.api.settings_page"
    assert settings_page.PAGE.read_text() == settings_page.render(), command


def test_the_example_of_the_pipeline_runs(photos, tiny_backbone, monkeypatch, capsys):
    drawings.draw("green", "post", 77).save("new.png")
    arguments = [photos, "new.png", "--backbone", tiny_backbone]
    monkeypatch.setattr(sys, "argv", ["pipeline.py", *map(str, arguments)])
    runpy.run_path(CHECKOUT / "examples/pipeline.py")
    *_, figures, answer = capsys.readouterr().out.splitlines()
    assert min(map(float, re.findall(r"\d\.\d+", figures))) > 0.9
    assert answer == "new.png {'color': 'green', 'shape': 'post'}"


@pytest.mark.slow
def test_the_code_of_the_python_page_runs(photos, tiny_backbone, monkeypatch):
    monkeypatch.setattr(backbones, "PAPERS_BACKBONE", str(tiny_backbone))
    for table in photos.glob("*.csv"):
        table.write_text(table.read_text().replace(",bar", ",apple").replace(",post", ",pear"))
        table.write_text(table.read_text().replace(",shape", ",kind"))
    photos.rename("grocery")
    drawings.draw("red", "bar", 77).save("photo.jpg")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.S):
        exec(code, names)


@pytest.fixture
def my_network(monkeypatch):
    for registry in (LEARNERS, STRATEGIES):
        monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    runpy.run_path(CHECKOUT / "examples/my_network.py")


def taught(strategy, **memory):
    model = ConceptModel("trunk", strategy, {"hidden": 32, "steps": 40, "memory": memory})
    for lesson in make_lessons(drawings.synthetic(4, 0), "attribute-by-attribute"):
        model.learn(lesson)
    return model


def test_the_documented_network_and_strategy_take_their_settings(my_network):
    source = (CHECKOUT / "examples/my_network.py").read_text()
    assert source in (CHECKOUT / "docs/extending.md").read_text()
    model, test = taught("noisy-replay", noise=0.5), drawings.synthetic(2, 1)
    assert model.network.trunk[0].out_features == 32
    assert model.evaluate(test)["mar"]["all"] > 0.9
    assert not torch.equal(model(test), taught("noisy-replay")(test))
    model.save("model.safetensors")
    loaded = ConceptModel.load("model.safetensors")
    assert loaded.learner.settings.memory.noise == 0.5
    assert torch.equal(loaded(test), model(test))


@pytest.mark.slow
def test_another_process_loads_a_plugins_model(my_network):
    taught("noisy-replay").save("model.safetensors")
    code = "from comparelearn.api import *; print(ConceptModel.load('model.safetensors').concepts)"
    environment = os.environ | {"COMPARELEARN_PLUGINS": str(CHECKOUT / "examples/my_network.py")}
    assert "green" in subprocess.check_output(
        [sys.executable, "-c", code], env=environment, text=True
    )
