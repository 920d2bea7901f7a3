"""`run` on an .npz of features, which also keeps the tests of sweeps and logs quick."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

from comparelearn import ComparelearnError, backbones
from comparelearn.api import ConceptModel
from comparelearn.experiments import load_config, run_experiment
from comparelearn.experiments.concepts.method import Method
from comparelearn.learners import LEARNERS
from comparelearn.learners.baselines import Linear
from comparelearn.settings import Settings

PIXELS, DIGITS = (each[:400] for each in load_digits(return_X_y=True))
SPLIT = np.where(np.arange(400) < 300, "train", "test")


def run(method, *overrides, **arrays):
    np.savez("digits.npz", **(arrays or {"features": PIXELS, "labels": DIGITS, "split": SPLIT}))
    Path("mine.yaml").write_text(f"data: digits.npz\nmethods:\n  mine: {method}")
    run_experiment(load_config("mine.yaml", overrides), Path("out"))
    return json.loads(Path("out/results.json").read_text())


def test_features_of_any_width_need_no_backbone_and_give_a_model_for_such_features(monkeypatch):
    monkeypatch.delattr(backbones, "load")
    results = run("{learner: discriminant}")
    assert results["config"]["backbone"] is None
    assert "300 training images, 100 test" in results["data"]
    [only] = results["runs"]
    answers = ConceptModel.load(Path("out", only["model"])).predict(PIXELS[300:])
    accuracy = np.mean([int(each["labels"]) for each in answers] == DIGITS[300:])
    assert only["splits"]["test"]["mar"]["all"] == pytest.approx(accuracy)
    assert accuracy > 0.85


def test_each_further_array_is_an_attribute_and_a_fifth_is_held_out():
    size = np.where(DIGITS < 5, b"low", b"high")
    arrays = {"embeddings": PIXELS, "odd": DIGITS % 2 == 1, "Size": size, "backbone": "any"}
    results = run("{learner: linear}", **arrays, paths=np.arange(400).astype(str))
    assert list(results["runs"][0]["splits"]["test"]["mar"]) == ["odd", "size", "all"]
    assert "320 training images, 80 test" in results["data"]


def test_a_learner_that_reads_text_says_so_and_can_be_given_a_backbone(tiny_backbone):
    method = "{learner: hypernet, settings: {rounds: 1, steps: 2}}"
    with pytest.raises(ComparelearnError, match=r"hypernet reads .* as text.*backbone="):
        run(method)
    assert run(method, f"backbone={tiny_backbone}")["config"]["backbone"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": PIXELS, "y": DIGITS}, "needs an array `features`.* It has: x, y"),
        ({"features": PIXELS, "labels": DIGITS[1:]}, r"shape \(400,\).*`labels` \(399,\)"),
        ({"features": PIXELS[:, 0], "labels": DIGITS}, r"shape \(images, width\)"),
        ({"features": PIXELS * np.nan, "labels": DIGITS}, "NaN"),
        ({"features": PIXELS, "labels": DIGITS.astype(object)}, "plain arrays"),
        ({"features": PIXELS, "labels": DIGITS, "middle": PIXELS[1:]}, "number of rows"),
    ],
)
def test_a_wrong_file_is_explained(arrays, message):
    with pytest.raises(ComparelearnError, match=message):
        run("{learner: discriminant}", **arrays)


def test_a_sweep_gives_the_runs_that_its_values_give_alone():
    swept = run("{learner: linear, variant: c, settings: {inverse_penalty: [1e-4, 1]}}")["runs"]
    assert [each["variant"] for each in swept] == [
        "c, inverse_penalty=0.0001",
        "c, inverse_penalty=1",
    ]
    assert len({each["model"] for each in swept}) == 2
    with open("out/tables/mar-on-test.csv", encoding="utf-8-sig") as file:
        table = {row["method"]: float(row["all"]) for row in csv.DictReader(file)}
    assert table == {f"linear ({e['variant']})": e["splits"]["test"]["mar"]["all"] for e in swept}
    alone = run("{learner: linear, settings: {inverse_penalty: 1e-4}}")["runs"][0]
    assert alone["splits"] == swept[0]["splits"] != swept[1]["splits"]


def test_a_sweep_crosses_nested_settings_and_leaves_a_setting_that_takes_a_list(monkeypatch):
    settings = {"steps": [1, 2], "rounds": 1, "memory": {"alpha": [0, 0.5], "draw": 3}}
    methods = Method(learner="orthogonal", settings=settings, also_raw="raw").sweep().values()
    chosen = [each.learner_settings() for each in methods]
    assert [(s.steps, s.memory.alpha) for s in chosen] == [(1, 0), (1, 0.5), (2, 0), (2, 0.5)]
    assert {(s.rounds, s.memory.draw) for s in chosen} == {(1, 3)}
    assert [*methods][1].variants() == [
        "steps=1, memory.alpha=0.5",
        "raw, steps=1, memory.alpha=0.5",
    ]

    class Widths(Settings):
        widths: list[int] = [1]

    monkeypatch.setattr(Linear, "settings_type", Widths)
    assert LEARNERS["linear"] is Linear
    for given, labels in ([1, 2], [""]), ([[1], [2, 3]], ["widths=[1]", "widths=[2, 3]"]):
        assert list(Method(learner="linear", settings={"widths": given}).sweep()) == labels


def test_tensorboard_gets_every_step_of_a_network():
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    method = "{learner: orthogonal, strategy: der++, settings: {rounds: 1, steps: 3}}"
    run(method, "tensorboard=true")
    events = reader.EventAccumulator("out/tensorboard/mine-seed-0").Reload()
    assert [each.step for each in events.Scalars("loss")] == list(range(30))
    assert [each.value for each in events.Scalars("lesson")] == np.repeat(range(10), 3).tolist()
    assert events.Scalars("strategy_loss")[-1].value > 0
