import json
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from comparelearn.backbones.preprocess import Preprocess
from comparelearn.experiments.multitask.encoders import EncoderSettings, build_encoder
from comparelearn.experiments.multitask.training import Trainer
from tests.drawings import COLOURS
from tests.experiments.multitask import samples

SMALL = ["encoder.name=cnn", "encoder.side=16", "encoder.channels=[8,16]", "encoder.hidden=32"]
COMMA = "decimal=comma"
TWO_METHODS = "methods=[domain-expansion,baseline]"


@pytest.fixture(scope="module")
def needles(tmp_path_factory):
    return samples.write_needles(tmp_path_factory.mktemp("needles"))


@pytest.fixture
def run(command, tmp_path):
    def results(config, *overrides):
        command("run", config, *overrides, "--out", tmp_path / "out")
        return json.loads((tmp_path / "out/results.json").read_text())

    return results


def assert_the_saved_weights_read_the_tilt(file):
    weights, tilts = safetensors.torch.load_file(file), np.linspace(-70, 70, 15)
    fit = Preprocess(16, 16, mean=(), std=())
    pictures = np.stack([fit(samples.needle(tilt, COLOURS["red"])) for tilt in tilts])
    pixels = torch.from_numpy(pictures).permute(0, 3, 1, 2) / 255
    settings = EncoderSettings(name="cnn", side=16, channels=[8, 16], hidden=32)
    encoder = build_encoder(settings, pixels, mixed_precision=False).eval()
    torch.nn.ModuleDict({"encoder": encoder}).load_state_dict(weights, strict=False)
    along = (encoder(pixels).detach() - weights["latent.mean"]) @ weights["axes.tilt"].T
    assert abs(np.corrcoef(along[:, 0], tilts)[0, 1]) > 0.95


def test_a_labels_file_is_learned_and_a_rerun_trains_nothing(run, needles, monkeypatch):
    overrides = [f"data={needles}", COMMA, *SMALL, "methods=[domain-expansion]"]
    overrides += ["training={epochs: 15, batch: 24, learning_rate: 0.02}"]
    results = run("multitask", *overrides)
    scores = results["runs"][0]["splits"]["test"]
    assert scores["spearman"]["tilt"] > 0.9
    assert scores["mae"]["tilt"] < 10
    assert scores["accuracy"] == {"color": 1}
    assert "Read 'tilt' as a number" in results["data"]
    assert "unknown cell" in results["data"]
    assert_the_saved_weights_read_the_tilt(Path("out", results["runs"][0]["model"]))
    monkeypatch.delattr(Trainer, "run_epoch")
    monkeypatch.setattr("comparelearn.experiments.multitask.figures.sections", lambda *_: [])
    assert run("multitask", *overrides)["runs"] == results["runs"]


@pytest.mark.slow
def test_all_methods_learn_to_compose_rotated_digits_and_give_the_documented_fields(run, tmp_path):
    pytest.importorskip("cvxpy")
    data = samples.write_digits(tmp_path / "digits.npz")
    runs = run("rotated-mnist", f"data={data}", "training.epochs=30", "objective_sets=[2,1]")[
        "runs"
    ]
    methods = ["domain-expansion", "baseline", "famo", "nash-mtl", "imtl"]
    expected = [(m, variant) for variant in ("default", "objective-set-1") for m in methods]
    assert [(each["method"], each["variant"]) for each in runs] == expected
    assert len({each["parameters"] for each in runs}) == 1
    for scores in (each["splits"]["test"] for each in runs):
        assert all(
            list(scores[k]) == ["angle"] for k in ("mae_degrees", "spearman", "spearman_whole")
        )
        assert all(list(scores[k]) == ["digit"] for k in ("accuracy", "v_score", "v_score_whole"))
        # An untrained encoder scores about 0.5 on the whole vector, and 0 on pooled axes.
        assert scores["composition"] > 0.7


@pytest.mark.slow
def test_real_digits_are_learned(run, shared_data):
    data = f"data={shared_data / 'mnist5k/mnist5k.npz'}"
    results = run("rotated-mnist", data, "training.epochs=6", "methods=[domain-expansion]")
    scores = results["runs"][0]["splits"]["test"]
    assert scores["spearman"]["angle"] > 0.7
    assert scores["accuracy"]["digit"] > 0.85


@pytest.mark.slow
def test_poses_run_on_an_adapter(run, tiny_backbone):
    pytest.importorskip("mitsuba")
    size = "poses={categories: 10, models: 2, views: 10, side: 16}"
    results = run("poses", size, f"backbone={tiny_backbone}", TWO_METHODS, "training.epochs=2")
    assert "not of ShapeNet" in results["data"]
    assert [list(each["axes"].values()) for each in results["runs"][::2]] == [
        [1, 1, 1, 9, 1],
        5 * [1],
    ]
    assert list(results["runs"][0]["splits"]["test"]["spearman"]) == [
        "azimuth",
        "elevation",
        "roll",
    ]


@pytest.mark.slow
def test_gaze_is_learned_from_files_of_its_format(run, tmp_path):
    pytest.importorskip("h5py")
    for person, colour in enumerate(["red", "blue"]):
        yaws = np.random.default_rng(person).uniform(-60, 60, 60)
        radians = np.radians(np.column_stack([yaws / 4, yaws]))
        faces = [samples.needle(yaw, colour) for yaw in yaws]
        samples.write_person(tmp_path / f"p0{person}.mat", faces, radians)
    training = "training={epochs: 25, batch: 24, learning_rate: 0.02}"
    results = run("gaze", f"data={tmp_path}", "gaze.side=24", *SMALL, TWO_METHODS, training)
    scores = results["runs"][0]["splits"]["test"]
    assert scores["mae_degrees"]["gaze"] < 8
    assert scores["accuracy"] == {"person": 1}


@pytest.mark.slow
def test_a_users_words_stay_text_in_the_report(run, needles, tmp_path):
    odd = needles.with_name("odd.csv")
    odd.write_text(needles.read_text().replace("color", r"<b>$\x{$").replace("red", "<i>"))
    run("multitask", f"data={odd}", COMMA, *SMALL, TWO_METHODS, "training.epochs=1")
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<i>" not in page


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["multitask"], "Name a labels file"),
        (["gaze"], "data=FOLDER"),
        (["rotated-mnist", "data=absent.npz"], "absent.npz"),
        (["rotated-mnist", "data=absent.npz", "encoder.name=adapter"], "new angle at each use"),
        (["rotated-mnist", "data=absent.npz", "targets.slant=number"], "targets.slant"),
        (["poses", "poses.categories=[02691156]", "poses.views=1"], "poses.views"),
        (["multitask", "data={needles}", COMMA, *SMALL, "encoder.latent=2"], "encoder.latent=3"),
        (["multitask", "data={needles}"], "add decimal=comma"),
        (["multitask", "data={needles}", "targets.color=number"], "not a plain number"),
        (["multitask", "data={needles}", "targets.tilt=direction"], "[pitch, yaw]"),
        (["multitask", "data={needles}", COMMA, *SMALL, "training.learning_rate=1e30"], "diverged"),
    ],
)
def test_mistakes_are_named(command, needles, arguments, cause):
    arguments = [each.format(needles=needles) for each in arguments]
    assert cause in command.refusal("run", *arguments, TWO_METHODS, "--out", "out")


def test_a_missing_extra_gives_the_install_line_before_any_work(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchjd.scalarization", None)
    assert "pip install '.[multitask]'" in command.refusal("run", "multitask", "--out", "out")


def test_without_its_solver_nash_mtl_is_left_out_unless_it_is_named(command, needles, monkeypatch):
    pytest.importorskip("torchjd.aggregation")
    monkeypatch.setitem(sys.modules, "ecos", None)
    run = "run", "multitask", f"data={needles}", COMMA, *SMALL, "training.epochs=1", "--out", "out"
    assert "pip install '.[nash-mtl]'" in command.refusal(*run, "methods=[nash-mtl]")
    assert "Leaving out nash-mtl" in command(*run).err
    runs = json.loads(Path("out/results.json").read_text())["runs"]
    assert [each["method"] for each in runs] == ["domain-expansion", "baseline", "famo", "imtl"]


@pytest.mark.slow
def test_one_target_is_enough_for_every_method(run, needles):
    pytest.importorskip("cvxpy")
    overrides = *SMALL, "targets.tilt=degrees", "training.epochs=8", "training.batch=16"
    runs = run("multitask", f"data={needles}", COMMA, *overrides)["runs"]
    assert [each["splits"]["test"]["spearman"]["tilt"] > 0.7 for each in runs] == 5 * [True]
