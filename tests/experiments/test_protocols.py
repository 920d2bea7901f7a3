"""Ablations, compositional zero-shot learning, and streams from several data sets."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import torch

from comparelearn import ComparelearnError
from comparelearn.api import ConceptModel, make_lesson
from comparelearn.experiments import load_config, run_experiment
from comparelearn.experiments.ablation import studies
from comparelearn.experiments.ablation.experiment import paired_interval
from comparelearn.inputs.tables.pair_splits import NAME
from comparelearn.metrics import compositional
from tests import drawings

SHORT = "{steps: 3, pairs: 4}"


def save_features(name, examples, attributes):
    labels, words = examples.labels, examples.labels.vocabulary.attributes
    columns = {n: [words[n][value].word for value in labels.values(n)] for n in attributes}
    np.savez(name, features=examples.features["final"], **columns)
    return name


def results_of(config, *overrides):
    findings = run_experiment(load_config(config, overrides), Path("out"))
    return findings, json.loads(Path("out/results.json").read_bytes())["runs"]


def test_the_paired_interval_is_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 5))
    expected = scipy.stats.ttest_rel(first, second).confidence_interval()
    assert paired_interval(first - second) == pytest.approx(expected)


def test_an_ablation_pairs_its_runs_by_seed():
    data = save_features("all.npz", drawings.synthetic(8, 0), ["color", "shape"])
    short = (f"comparisons.{key}.method.settings.steps=3" for key in ("pooling", "der-small"))
    findings, runs = results_of(
        "ablation", f"data={data}", "only=[pooling, der-small]", "seeds=[0, 1]", *short
    )
    sides = [f"{key}, {side}" for key in ("pooling", "der-small") for side in ("with", "without")]
    assert [(run["seed"], run["variant"]) for run in runs] == [
        (n, s) for n in (0, 1) for s in sides
    ]
    assert [run["strategy"] for run in runs[:4]] == ["sequential", "sequential", "der++", "replay"]
    edits, row = [run["edits"] for run in runs], findings.sections[0].blocks[0].rows[2]
    assert row[5].mean == pytest.approx((edits[0] - edits[1] + edits[4] - edits[5]) / 2)


def test_confounded_images_mostly_show_pairs_that_no_test_image_does():
    every = drawings.synthetic(20, 0, world={"color": [*"rgb"], "shape": [*"xyz"]})
    train, test = studies.confounded(every, every, 0.05, np.random.default_rng(0))
    pairs = [
        3 * each.labels.values("color") + each.labels.values("shape") for each in (train, test)
    ]
    assert len(set(pairs[1])) == 6
    assert 0 < np.isin(*pairs).mean() < 0.2


@pytest.mark.parametrize("seed", range(5))
def test_the_curve_of_seen_and_unseen_is_that_of_trying_every_bias(seed):
    rng, is_seen = np.random.default_rng(seed), np.arange(7) < 4
    truth = np.arange(40) % 7
    scores = rng.normal(size=(40, 7)) + 1.5 * np.eye(7)[truth]
    right = np.array(
        [(scores + b * ~is_seen).argmax(axis=1) == truth for b in np.arange(-9, 9, 1e-3)]
    )
    seen, unseen = (right[:, side[truth]].mean(axis=1) for side in (is_seen, ~is_seen))
    found = compositional.summary(*compositional.seen_and_unseen(scores, truth, is_seen))
    expected = (
        seen[0],
        unseen[-1],
        max(2 * seen * unseen / (seen + unseen)),
        np.diff(unseen) @ seen[1:],
    )
    assert [*found.values()] == pytest.approx(expected, abs=0.003)


def test_czsl_reads_the_layout_of_mit_states(photos, tiny_backbone):
    (folder := Path("pairs")).mkdir()
    photos.rename(folder / "images")
    records = [
        {"image": f"{colour}/{shape}-{n}.png", "attr": colour, "obj": shape, "set": "train"}
        for colour in ("red", "green", "blue")
        for shape in ("bar", "post")
        for n in range(10)
    ]
    for number, each in enumerate(records):
        each["set"] = "test" if number < 10 or number % 10 > 7 else "train"
    records += [{"image": "absent.png", "attr": "NA", "obj": "bar", "set": "train"}]
    torch.save(records, folder / f"metadata_{NAME}.t7")
    (folder / NAME).mkdir()
    for split in ("train", "val", "test"):
        pairs = {f"{e['attr']} {e['obj']}\n" for e in records[:-1] if e["set"] == split}
        (folder / NAME / f"{split}_pairs.txt").write_text("".join(pairs))
    findings, (_, run) = results_of(
        "czsl", "data=pairs", f"backbone={tiny_backbone}", "only=[zero-shot, linear]"
    )
    assert "40 training images, 20 test. 10 test images show an unseen pair." in findings.data
    assert run["worlds"]["open"]["unseen"] == 1
    assert run["worlds"]["open"]["seen"] > 0.8
    (folder / f"metadata_{NAME}.t7").write_text("image,attr")
    with pytest.raises(ComparelearnError, match="must list dictionaries"):
        results_of("czsl", "data=pairs", f"backbone={tiny_backbone}")


def test_attributes_may_come_from_different_data_sets(tiny_backbone):
    first = save_features("colours.npz", drawings.synthetic(10, 0), ["color"])
    second = save_features("shapes.npz", drawings.synthetic(10, 1), ["shape"])
    method = (
        f"{{learner: hypernet, strategy: der++, scenario: separate-attributes, settings: {SHORT}}}"
    )
    _, [run] = results_of(
        *("streams", f"data={first}", f"more_data=[{second}]", f"backbone={tiny_backbone}"),
        *("seeds=[0]", f"methods.own={method}", "methods.own.buffer_share=0.05", "only=[own]"),
    )
    assert {name: [*each["mar"]] for name, each in run["splits"].items()} == {
        "test of colours": ["color", "all"],
        "test of shapes": ["shape", "all"],
    }
    assert (len(run["lessons"]), run["buffer_images"], run["buffer_share"]) == (2, 9, 9 / 192)
    model = ConceptModel.load(Path("out", run["model"]))
    assert run["parameters"] == sum(each.numel() for each in model.parameters())
    more = drawings.synthetic(2, 2)
    model.learn(make_lesson("dots", more))  # It needs the text encoder that the config named.
    assert "dots" in model.concepts
