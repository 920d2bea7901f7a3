"""One model serves Python, workspaces, experiments and torch."""

from pathlib import Path

import numpy as np
import pytest
import torch

from comparelearn import BackboneError, ComparelearnError, Workspace
from comparelearn.api import ConceptModel, Embedder, load_examples, make_lessons
from comparelearn.arrays import unit_rows
from comparelearn.cli import run
from comparelearn.data.labels import Examples, Labels
from comparelearn.experiments import load_config, run_experiment
from comparelearn.learners import LEARNERS, Model
from tests import drawings
from tests.api.test_saving import QUICK, model_of

TRAIN, TEST = drawings.synthetic(3, 0), drawings.synthetic(1, 1)


def searched(workspace, word, paths):
    found = {hit.path: hit.probability for hit in workspace.search(word, top=0, threshold=0)}
    return [found[path] for path in paths]


def stored_learner(workspace, attribute="color"):
    def load(now):
        return now.concepts.load_model(now.concepts.attributes()[attribute].model_file)

    return Model.from_tree(workspace._store.read(load)).learner


@pytest.mark.parametrize(
    ("learner", "strategy"), [("discriminant", None), ("skills", "der++"), ("linear", "sequential")]
)
def test_a_workspace_searches_with_a_model_from_python(photos, tiny_backbone, learner, strategy):
    train = load_examples(photos, "train", embedder=Embedder(tiny_backbone))
    model = ConceptModel(learner, strategy, QUICK if learner == "skills" else {})
    for lesson in make_lessons(train) if strategy else [train]:
        model.learn(lesson)
    model.save("model.safetensors")
    workspace, paths = Workspace(backbone=tiny_backbone, precision="fp32"), [*photos.glob("*/*-9*")]
    workspace.index(photos)
    workspace.load_pack("model.safetensors")
    expected = model.predict_proba(paths, "red and not bar")[:, 0]
    np.testing.assert_allclose(searched(workspace, "red and not bar", paths), expected, atol=0.01)
    assert workspace.describe(paths[0])


def test_a_model_of_arrays_is_refused_by_a_workspace(workspace):
    model = ConceptModel()
    model.learn(TRAIN)
    model.save("model.safetensors")
    with pytest.raises(ComparelearnError, match="trained on arrays"):
        workspace.load_pack("model.safetensors")


def test_python_answers_with_a_pack_as_its_workspace_does(taught, photos, tiny_backbone):
    taught.save_pack("pack")
    with pytest.raises(BackboneError, match="Name your copy"):
        ConceptModel.load("pack")
    model, paths = ConceptModel.load("pack", backbone=tiny_backbone), [*photos.glob("*/*-9*")]
    expected = searched(taught, "red and not bar", paths)
    np.testing.assert_allclose(
        model.predict_proba(paths, "red and not bar")[:, 0], expected, atol=0.01
    )
    features = model.embedder.features(paths)
    np.testing.assert_allclose(
        model(features).sort().values,
        np.sort(model.learner.log_odds(features)),
        rtol=1e-3,
        atol=1e-2,
    )
    model.save("again.safetensors")
    assert ConceptModel.load("again.safetensors").predict(paths) == model.predict(paths)
    with pytest.raises(ComparelearnError, match="cannot be taught more"):
        model.learn(TRAIN)


def test_an_experiment_trains_the_default_model_that_python_does(photos, tiny_backbone):
    given = [f"data={photos}", f"backbone={tiny_backbone}", "only=[discriminant]", "seeds=[0]"]
    run_experiment(load_config("sola", given), Path("out"))
    of_run, model = ConceptModel.load("out/models/discriminant-seed-0.safetensors"), ConceptModel()
    train = load_examples(photos, "train", embedder=Embedder(tiny_backbone))
    model.learn(train)
    torch.testing.assert_close(of_run(train), model(train), atol=0.05, rtol=0.01)
    assert "<svg" in next(Path("out/figures").glob("*.svg")).read_text()


@pytest.mark.parametrize(
    ("learner", "strategy"), [*((name, None) for name in LEARNERS), ("linear", "sequential")]
)
def test_an_exported_model_answers_a_batch_of_any_size_as_numpy_does(learner, strategy):
    model = model_of(learner, strategy)
    model.learn(TRAIN)
    few, more = ({n: torch.tensor(v) for n, v in each.features.items()} for each in (TEST, TRAIN))
    images = {layer: {0: torch.export.Dim.AUTO} for layer in few}
    exported = torch.export.export(model, (few,), dynamic_shapes=(images,)).module()
    columns = [*map(model.learner.vocabulary.column, sorted(model.learner.vocabulary))]
    expected = model.learner.log_odds(TRAIN.features)[:, columns]
    np.testing.assert_allclose(
        exported(more).detach().clip(-12, 12), expected.clip(-12, 12), atol=0.01
    )


def named_things(words, seed):
    """An image is its word's text, and noise."""
    rng, values = np.random.default_rng(seed), np.repeat(words, 30).tolist()
    images = unit_rows(last_word(values)) + 0.15 * rng.normal(size=(len(values), 64))
    return Examples({"final": images.astype(np.float32)}, Labels.from_columns({"kind": values}))


def last_word(texts):
    return drawings.text_vectors([text.removesuffix(" in kind").split()[-1] for text in texts], 64)


@pytest.mark.parametrize("learner", ["hypernet", "skills", "zero-shot"])
def test_a_learner_that_reads_text_answers_an_untaught_word(learner):
    model = ConceptModel(
        learner, settings={} if learner == "zero-shot" else QUICK, encode_texts=last_word
    )
    model.learn(named_things(["cat", "cow", "dog"], 0))
    model.save("model")
    test, model = (
        named_things(["cat", "owl"], 1),
        ConceptModel.load("model", encode_texts=last_word),
    )
    owl, cat, neither = model.predict_proba(test, ["owl", "cat", "not (owl or cat)"]).T
    assert np.mean((owl > 0.5) == (test.labels.values("kind") == 1)) > 0.95
    np.testing.assert_allclose(neither, (1 - owl) * (1 - cat), atol=1e-5)
    assert model.concepts == ["cat", "cow", "dog"]


def test_another_learner_refuses_an_untaught_word():
    model = model_of("orthogonal")
    model.learn(TRAIN)
    with pytest.raises(ComparelearnError, match="purple"):
        model.predict_proba(TEST, ["purple"])


@pytest.mark.parametrize("seed", range(3))
def test_zero_shot_in_any_order_chooses_the_nearest_text(seed):
    words = ["cat", "cow", "dog"]
    train, model = (
        named_things(words, 0),
        ConceptModel("zero-shot", "sequential", encode_texts=last_word),
    )
    for lesson in make_lessons(train, seed=seed):
        model.learn(lesson)
    images = np.random.default_rng(0).normal(size=(200, 64))
    nearest = (images @ unit_rows(last_word(words)).T).argmax(axis=1)
    assert [each["kind"] for each in model.predict(images)] == [words[n] for n in nearest]


def test_a_model_of_two_data_sets_is_evaluated_on_each():
    words, model = TRAIN.labels.vocabulary, ConceptModel("nearest-class-mean")
    sets = {name: TRAIN.only(words.only([name])) for name in ("color", "shape")}
    for each in sets.values():
        model.learn(each)
    assert {name: [*model.evaluate(each)["mar"]] for name, each in sets.items()} == {
        "color": ["color", "all"],
        "shape": ["shape", "all"],
    }


def test_teach_keeps_its_options_through_edits_undo_and_an_export(workspace, photos, tiny_backbone):
    workspace.index(photos)
    options = "--learner orthogonal --strategy er-ace --set steps=3 --set memory.buffer=7 --seed 4"
    assert run(["teach", "--labels", str(photos / "train.csv"), *options.split()]) == 0

    def chosen(workspace):
        trainer = stored_learner(workspace).trainer
        return (
            trainer.strategy.name,
            trainer.settings.steps,
            len(trainer.strategy.buffer),
            trainer.seed,
        )

    workspace.teach("red", like=photos / "red/bar-9.png")
    assert chosen(workspace) == ("er-ace", 3, 7, 4)
    workspace.teach("red", seed=5, strategy="replay")
    assert chosen(workspace) == ("replay", 3, 7, 5)
    workspace.undo()
    assert chosen(workspace) == ("er-ace", 3, 7, 4)
    Path("examples.csv").write_text(workspace.examples_csv())
    (other := Workspace("other", backbone=tiny_backbone)).teach(labels="examples.csv")
    assert chosen(other) == ("er-ace", 3, 7, 4)
    workspace.teach("red", learner="discriminant", settings={"shrinkage": 0.5})
    assert stored_learner(workspace).settings.shrinkage == 0.5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"strategy": "der++"}, "takes no"),
        ({"settings": {"stepz": 1}}, "stepz: unknown key"),
        ({"seed": -1}, "seed"),
        ({"learner": "skills", "strategy": "dur"}, "no strategy named 'dur'"),
        ({"learner": "skills", "settings": {"adapter": "lora"}}, "cannot train one"),
    ],
)
def test_teach_refuses_wrong_options_before_it_embeds(workspace, photos, given, message):
    with pytest.raises(ComparelearnError, match=message):
        workspace.teach(labels=photos / "train.csv", **given)
    assert not workspace.folder.exists()
