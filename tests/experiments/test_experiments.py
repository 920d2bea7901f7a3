import csv
import html.parser
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from comparelearn import ComparelearnError, backbones
from comparelearn.api import ConceptModel
from comparelearn.backbones.on_torch import TorchBackbone
from comparelearn.data.batches import ComparisonBatches
from comparelearn.experiments import load_config, run_experiment, trial
from comparelearn.experiments.concepts.method import Method
from comparelearn.experiments.concepts.training_run import TrainingRun
from comparelearn.experiments.config import bundled_configs
from comparelearn.learners import LEARNERS, Resources
from comparelearn.learners.neural import NeuralLearner
from comparelearn.logic import YES, Concept
from comparelearn.store import Store
from tests.drawings import synthetic, text_vectors

CHECKOUT = Path(__file__).parents[2]
QUICK = "{rounds: 2, steps: 8, pairs: 8}"
CONFIG = f"""
title: <b>Mine</b>
data: photos
seeds: [0, 1]
long_formulas: true
methods:
  discriminant: {{learner: discriminant}}
  one-by-one: {{learner: discriminant, strategy: sequential, seeds: 1}}
  heads: {{learner: heads, also_raw: raw-distance, settings: {QUICK}, seeds: 1}}
  zero-shot: {{learner: zero-shot, ranking: formulas, seeds: 1}}
  skills:
    {{learner: skills, strategy: der++, train_on: both, ranking: formulas, withheld: 0.2,
     settings: {QUICK}, seeds: 1}}
"""


@pytest.fixture
def run(command, photos, tiny_backbone):
    Path("mine.yaml").write_text(CONFIG)

    def run(*overrides, config="mine.yaml", out="out"):
        command("run", config, f"backbone={tiny_backbone}", *overrides, "--out", out)
        return json.loads(Path(out, "results.json").read_text())

    return run


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_results_and_a_self_contained_report(run, photos, command):
    for table in photos.glob("*.csv"):
        table.write_text(table.read_text().replace(",bar", ",<script>$x^{$"))
    results = run()
    runs = {(r["learner"], r["strategy"], r["variant"], r["seed"]): r for r in results["runs"]}
    assert len(runs) == len(results["runs"]) == 7
    assert {"config", "versions"} < results.keys()
    measured = runs["discriminant", "joint", "default", 1]["splits"]["test"]
    assert measured["mar"] == {"color": 1.0, "shape": 1.0, "all": 1.0}
    assert measured["lpr"] == {"k": 8, "total": 1.0, "not": 1.0, "and": 1.0, "or": 1.0}
    assert measured["confusion"]["color"] == (8 * np.eye(3)).tolist()
    assert measured["lpr_chance"] == pytest.approx(
        {"total": 8 / 17, "not": 3 / 5, "and": 1 / 6, "or": 4 / 6}
    )
    assert measured["long_formulas"]["4"]["total"] == 1.0
    apart = runs["discriminant", "sequential", "default", 0]
    assert (apart["forgetting"], apart["splits"]["test"]["mar"]["all"]) == (0, 1)
    assert apart["value_forgetting"] == 0
    first, *_, last = apart["lessons"]
    assert apart["value_accuracy"][first][0] is None
    assert apart["value_accuracy"][last] == [None] * 4 + [1]
    assert np.array_equal(np.triu(apart["accuracy_matrix"], 1), np.triu(np.full((5, 5), 0.5), 1))
    assert runs["skills", "der++", "default", 0]["splits"]["test"]["lpr_withheld"]["formulas"] == 3
    page = Page("out/report.html")
    assert not page.tags & {"script", "b", "link"}
    assert all(source.startswith(("data:image/", "#")) for source in page.sources)
    for expected in (
        "<b>Mine</b>",
        "<script>",
        "1.000 ± 0.000",
        "Worst mistakes",
        "Skill allocation",
        "value forgetting",
        "skills, der++ (trained on words and formulas)",
    ):
        assert expected in page.text


def test_another_run_embeds_nothing_and_the_same_run_trains_nothing(run, monkeypatch):
    first = run("only=[discriminant]")
    monkeypatch.delattr(backbones, "load")
    assert (
        run("only=[discriminant]", out="other")["runs"][0]["splits"] == first["runs"][0]["splits"]
    )
    monkeypatch.delattr(TrainingRun, "run")
    shutil.rmtree("out/models")
    assert run("only=[discriminant]", "seeds=[1]")["runs"] == first["runs"][1:]
    assert Path("out", first["runs"][1]["model"]).is_file()


def test_a_saved_model_classifies_the_test_images_as_the_run_reported(run, photos):
    with (photos / "test.csv").open() as file:
        rows = list(csv.DictReader(file))
    colours = ["blue", "green", "red"]
    for each in run("only=[one-by-one, skills]")["runs"]:
        model = ConceptModel.load(Path("out", each["model"]))
        answers = model.predict([photos / row["file"] for row in rows])
        confusion = confusion_matrix(
            *([e["color"] for e in x] for x in (rows, answers)), labels=colours
        )
        assert confusion.tolist() == each["splits"]["test"]["confusion"]["color"]
    assert each["buffer_bytes"] > model.learner.buffer_bytes() == 0
    assert "model" not in run("only=[discriminant]", "save_models=false", out="bare")["runs"][0]
    assert not Path("bare/models").exists()


def test_changed_labels_are_a_new_run(run, photos):
    run("only=[discriminant]")
    (photos / "test.csv").write_text((photos / "test.csv").read_text().replace(",red", ",blue"))
    assert run("only=[discriminant]")["runs"][0]["splits"]["test"]["mar"]["color"] == 16 / 24


def test_a_labels_file_with_its_own_splits_and_a_yes_or_no_column(run, photos):
    lines = [f"{path},{path.parent.name},{'bar' in path.name}," for path in photos.glob("*/*.png")]
    rows = [line + ("later" if "-9." in line else "train") for line in lines]
    shutil.copy(photos / "red/bar-0.png", "twin.png")
    Path("labels.csv").write_text(
        "\n".join(["file,color,wide,split", *rows, "twin.png,red,1,later"])
    )
    results = run("data=labels.csv", "seeds=[0]")
    assert results["runs"][0]["splits"]["later"]["mar"] == {"color": 1, "wide": 1, "all": 1}
    assert "Left out 1 test rows" in results["data"]


@pytest.mark.parametrize("name", list(bundled_configs()))
def test_every_bundled_config_is_valid(name):
    assert load_config(name, ["seeds=[4]"]).seeds == [4]


def test_an_override_reaches_one_method_though_yaml_shares_its_settings():
    Path("c.yaml").write_text(
        "methods:\n  a: &a {learner: heads, settings: {steps: 3}}\n  b: {<<: *a, variant: b}"
    )
    config = load_config("c.yaml", ["methods.a.settings.learning_rate=1e-2", "data=2024"])
    assert config.methods["a"].settings == {"steps": 3, "learning_rate": 0.01}
    assert config.methods["b"].settings == {"steps": 3}
    assert config.data == str(Path("2024").resolve())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solar"], "bundled config: .*sola"),
        (["sola", "seed=1"], "seed: unknown key. Known: kind, .*seeds, .*methods"),
        (["sola", "seeds"], "key=value"),
        (["sola", "seeds=[0"], "not valid YAML"),
        (["sola", "only=[magic]"], "must name some of: discriminant"),
        (["sola", "methods.heads.settings.stepz=1"], "stepz: unknown key. Known: pairs, .*steps"),
        (["sola", "methods.heads.settings.memory.size=1"], "memory.size: .* Known: buffer, draw"),
        (["sola", "methods.heads.lerner=x"], "heads.lerner: unknown key. Known: learner, strat"),
        (["poses", "training.epoch=1"], "training.epoch: unknown key. Known: epochs, batch"),
        (["sola", "methods.heads.settings.steps=[5, 0]"], "steps: Input should be greater than 0"),
        (["sola", "methods.heads.settings.steps=[]"], "the sweep of steps has no values"),
        (["sola", "methods.heads.strategy=magic"], "no strategy named"),
        (["sola", "methods.linear.learner=heads"], "name a `variant`"),
        (["sola", "methods.linear.train_on=formulas"], "needs a network"),
    ],
)
def test_a_wrong_config_is_refused_before_any_work(arguments, message):
    with pytest.raises(ComparelearnError, match=message):
        load_config(arguments[0], arguments[1:])


def test_methods_that_do_not_run_cannot_clash():
    clash = "methods.linear.learner=heads"
    for only in ("only=[discriminant]", "only=[linear]", "methods.linear.skip=true"):
        assert load_config("sola", [clash, only])
    with pytest.raises(ComparelearnError, match="name a `variant`"):
        load_config("sola", [clash, "only=[linear, heads]"])


def test_another_programs_results_are_not_overwritten(command, tmp_path):
    (tmp_path / "results.json").write_text("{}")
    refusal = command.refusal("run", "sola", "--out", ".")
    assert "not written by comparelearn. Choose another --out." in refusal
    with pytest.raises(ComparelearnError, match="Choose another `out`"):
        run_experiment(load_config("sola"), Path())


def test_wrong_labels_are_the_stated_share_and_always_the_same_images():
    labels, red = synthetic(200, seed=0).labels, Concept("color", "red")
    batches = ComparisonBatches(red, labels, wrong=0.2)
    similar, dissimilar = batches.draw(5000, np.random.default_rng(0))
    is_red = labels.of(red) == YES
    assert is_red[dissimilar].mean() == pytest.approx(0.2, abs=0.03)
    assert is_red[dissimilar].sum() == (~is_red[similar]).sum()
    assert not set(similar[is_red[similar]]) & set(dissimilar[is_red[dissimilar]])


class Stopped(Exception):
    pass


class StopsAt(trial.Checkpoint):
    def __init__(self, path, count):
        super().__init__(path)
        self.left = count

    def save_if_due(self, state):
        self.left -= 1
        if not self.left:
            self._saved = -np.inf
            super().save_if_due(state)
            raise Stopped


def finish(name, checkpoint):
    """Word by word under DER++, in three short rounds a lesson."""
    is_network = issubclass(LEARNERS[name], NeuralLearner)
    settings = {"rounds": 3, "steps": 2, "pairs": 4, "memory": {"buffer": 30, "draw": 8}}
    method = Method(learner=name, strategy="der++", settings=settings if is_network else {})
    test = synthetic(2, seed=1)
    training = TrainingRun(method, synthetic(4, seed=0), Resources(3, text_vectors), checkpoint)
    training.run(test)
    return [
        training.learner.log_odds(test.features).tolist(),
        training.accuracy_matrix,
        training.value_accuracies,
    ]


@pytest.mark.slow
def test_every_learner_resumes_in_a_new_process_exactly(tmp_path):
    for name in LEARNERS:
        with pytest.raises(Stopped):  # For a network, this is within its second lesson.
            finish(name, StopsAt(tmp_path / name, 5))
    program = """
import json, sys
from tests.experiments.test_experiments import *
print(json.dumps({n: finish(n, trial.Checkpoint(Path(sys.argv[1], n))) for n in LEARNERS}))
"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], cwd=CHECKOUT)
    for name, resumed in json.loads(output).items():
        assert resumed == finish(name, trial.Checkpoint(tmp_path / "unbroken")), name


@pytest.mark.slow
def test_the_documented_plugin_runs_from_outside_the_package(photos, tiny_backbone, tmp_path):
    example = CHECKOUT / "examples/my_methods.py"
    assert example.read_text() in (CHECKOUT / "docs/extending.md").read_text()
    Path("mine.yaml").write_text(
        f"data: photos\nbackbone: {tiny_backbone}\nmethods:\n"
        "  mine: {learner: nearest-mean}\n"
        f"  replayed: {{learner: orthogonal, strategy: outputs-only, settings: {QUICK}}}\n"
    )
    program = f"""
from comparelearn.cli import run
assert run(["run", "mine.yaml", "--out", "out"]) == 0
assert run(["index", "photos", "--backbone", "{tiny_backbone}"]) == 0
assert run(["teach", "--labels", "photos", "--learner", "nearest-mean"]) == 0
assert run(["search", "blue", "--top", "1"]) == 0
"""
    environment = os.environ | {"COMPARELEARN_PLUGINS": shutil.copy(example, tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "/photos/blue/" in output.splitlines()[-1]
    mine, replayed = json.loads(Path("out/results.json").read_text())["runs"]
    assert mine["splits"]["test"]["mar"]["color"] > 0.9
    assert replayed["buffer_bytes"] > 0


@pytest.mark.accuracy
def test_the_demo_with_real_clip(command, lasting_cache, monkeypatch):
    forward = TorchBackbone.encode_images

    @joblib.Memory(lasting_cache, verbose=0).cache(ignore=["backbone"])
    def remembered(backbone, weights, *arguments, **options):
        return forward(backbone, *arguments, **options)

    def encode(backbone, *arguments, **options):
        return remembered(
            backbone, (backbone.fingerprint, backbone.precision), *arguments, **options
        )

    monkeypatch.setattr(TorchBackbone, "encode_images", encode)
    monkeypatch.setenv("COMPARELEARN_WORKSPACE", "users-own")
    output = command("demo", "--out", "my demo").out
    assert not Path("users-own").exists()
    record = Store(Path("my demo/workspace").resolve()).read(lambda now: now.images.backbone())
    assert record.name == backbones.PAPERS_BACKBONE
    best, *_ = json.loads(Path("my demo/results.json").read_text())["runs"]
    mar = best["splits"]["novel"]["mar"]
    assert (best["learner"], best["variant"]) == ("discriminant", "default")
    assert mar["color"] >= 0.95
    assert mar["material"] >= 0.70
    assert mar["shape"] >= 0.95
    assert "not SOLA itself" in Page("my demo/report.html").text
    suggested = subprocess.run(
        ["bash", "-e"],
        input=output.partition("Try next:")[2],
        text=True,
        capture_output=True,
        check=True,
    )
    assert "/green_" in suggested.stdout
