import json
import shutil
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from comparelearn.utils.cache import cache_folder
from tests.engine.cluster.machines import HEAD
from tests.experiments.multitask import samples

pytestmark = pytest.mark.cluster

PLUGINS = Path(__file__).parents[3] / "examples/my_methods.py"
QUICK = "{rounds: 2, steps: 8, pairs: 8}"
CONCEPTS = f"""
data: photos
seeds: [0, 1]
methods:
  plugin: {{learner: nearest-mean}}
  zero-shot: {{learner: zero-shot}}
  stream: {{learner: hypernet, strategy: outputs-only, settings: {QUICK}}}
"""
NEEDLES = ["encoder.name=cnn", "encoder.side=16", "encoder.channels=[8]", "training.epochs=2"]
NEEDLES += ["decimal=comma"]


def without_times(results):
    runs = [{k: v for k, v in run.items() if not k.endswith("seconds")} for run in results["runs"]]
    return results | {"runs": runs}


def results_in(folder):
    return json.loads(Path(folder, "results.json").read_text())


def test_plugins_reach_the_workers_and_only_the_rest_is_run(cluster, photos, tiny_backbone):
    plugins = shutil.copy(PLUGINS, cluster.own)  # Where the workers cannot see it.
    Path("mine.yaml").write_text(CONCEPTS)

    def run(out, *arguments):
        arguments = "run", "mine.yaml", f"backbone={tiny_backbone}", "--out", out, *arguments
        cache = Path(f"{out}-cache").resolve()
        return cluster.head.json(*arguments, COMPARELEARN_PLUGINS=plugins, COMPARELEARN_CACHE=cache)

    local = run("local")
    Path("spread/checkpoints").mkdir(parents=True)
    finished = Path(shutil.copy(next(Path("local/checkpoints").iterdir()), "spread/checkpoints"))
    before = finished.stat().st_mtime_ns
    spread = run("spread", "--ray", HEAD)
    assert len(spread["runs"]) == len(list(finished.parent.iterdir())) == 6
    assert without_times(spread) == without_times(local)
    assert finished.stat().st_mtime_ns == before
    for each in spread["runs"]:
        here, there = (Path(out, each["model"]).read_bytes() for out in ("local", "spread"))
        assert here == there


def test_the_other_kinds_and_a_workers_mistake(cluster, command, photos, tiny_backbone, tmp_path):
    """In one connection, since each new one has every worker import torch again."""
    needles = samples.write_needles(tmp_path, count=60)
    quick = "heads={rounds: 1, steps: 2}", "decoder_steps=2"
    configs = {
        "composition": ["data=photos", f"backbone={tiny_backbone}", "seeds=[0]", *quick],
        "multitask": [f"data={needles}", *NEEDLES, "seeds=[0,1]", "methods=[domain-expansion]"],
        # The workers have other weights under this path.
        "sola": ["data=photos", f"backbone={cluster.own / 'clip'}", "only=[zero-shot]"],
    }
    with threadpool_limits(1):  # As a task has, since more threads add in another order.
        for name, overrides in configs.items():
            command("run", name, *overrides, "--out", f"local/{name}")
    lines = [["run", name, *more, "--out", name, "--ray", HEAD] for name, more in configs.items()]
    program = f"""
from comparelearn.cli import run
from comparelearn.engine.cluster.connection import connected
with connected({HEAD!r}):
    statuses = [*map(run, {lines!r})]
print(statuses)
"""
    out, err = cluster.head.run(sys.executable, "-c", program, COMPARELEARN_CACHE=cache_folder())
    assert out == "[0, 0, 2]\n", err
    assert "different weights here than on the driver" in err
    for name in ("composition", "multitask"):
        assert without_times(results_in(name)) == without_times(results_in(f"local/{name}"))
