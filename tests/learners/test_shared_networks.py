import functools

import numpy as np
import pytest
import torch

from comparelearn import ComparelearnError, Workspace
from comparelearn.arrays import arrays_in
from comparelearn.learners import LEARNERS, Model, Resources
from comparelearn.learners.networks.skills import SkillLayer, allocate
from comparelearn.learners.neural import NeuralLearner
from comparelearn.logic import YES, And, Concept, Not, Or
from comparelearn.metrics import mean_average_precision
from comparelearn.store import Store
from comparelearn.training.lessons import Lesson
from tests.drawings import synthetic, text_vectors
from tests.learners.weaknesses import expecting_failures

TRAIN, TEST = synthetic(8, seed=0), synthetic(8, seed=1)
NETWORKS = [name for name in LEARNERS if issubclass(LEARNERS[name], NeuralLearner)]
SHARED = [name for name in LEARNERS if LEARNERS[name].shares_weights]
FORMS = [
    *((name, {}) for name in NETWORKS),
    ("hypernet", {"preset": "paper"}),
    ("hypernet", {"pooled": True}),
    ("skills", {"pooled": True}),
]


def create(name, text_tower=text_vectors, **settings):
    kind = LEARNERS[name]
    return kind(kind.settings_type(**settings), Resources(0, text_tower))


@pytest.mark.parametrize(("name", "settings"), FORMS)
def test_after_two_steps_every_trainable_tensor_has_moved(name, settings):
    still = create(name, rounds=1, steps=2, learning_rate=1e-30, **settings)
    moved = create(name, rounds=1, steps=2, **settings)
    for learner in (still, moved):
        learner.learn(Lesson.of(TRAIN))
    start = dict(still.network.named_parameters())
    for key, tensor in moved.network.named_parameters():
        # A head's last bias shifts its latents and their centroid alike, so it has no gradient.
        assert key.endswith("second.bias") or (tensor - start[key]).abs().max() > 1e-6, key


def test_the_skill_layer_equals_pefts_poly():
    from peft import PolyConfig, inject_adapter_in_model

    torch.manual_seed(0)
    ours = SkillLayer(inputs=5, outputs=3, skills=4, rank=2)
    torch.nn.init.normal_(ours.up)
    config = PolyConfig(target_modules=["0"], r=2, n_tasks=2, n_skills=4, n_splits=1)
    theirs = inject_adapter_in_model(config, torch.nn.Sequential(ours.base))[0].eval()
    logits, inputs = torch.randn(2, 4), torch.randn(2, 7, 5)
    theirs.poly_lora_A["default"].data = ours.down[None].detach()
    theirs.poly_lora_B["default"].data = ours.up[None].detach()
    theirs.poly_router["default"].module_logits.data = logits
    expected = theirs(inputs, task_ids=torch.tensor([0, 1]))
    torch.testing.assert_close(ours(inputs, allocate(logits, sample=False)), expected)


def test_routing_in_training_follows_torchs_relaxed_bernoulli():
    torch.manual_seed(0)
    logits = torch.tensor([2.0, 0.0, -1.0]).expand(20_000, 3)
    gates = torch.distributions.RelaxedBernoulli(1.0, logits=logits).sample()
    expected = (gates / gates.sum(dim=1, keepdim=True)).mean(dim=0)
    torch.testing.assert_close(allocate(logits, True).mean(dim=0), expected, atol=0.01, rtol=0)


@pytest.mark.parametrize(("name", "most"), [("hypernet", 500_000), ("skills", 165_000)])
def test_sizes_on_the_default_backbone_do_not_grow_with_the_concepts(name, most):
    rng = np.random.default_rng(0)
    features = {"final": rng.normal(size=(96, 512)), "middle": rng.normal(size=(96, 1536))}
    examples = type(TRAIN)(features, TRAIN.labels)
    learner = create(name, lambda texts: text_vectors(texts, 512), rounds=1, steps=1, pooled=True)
    sizes = []
    for word in TRAIN.labels.vocabulary:
        learner.learn(Lesson([word], examples))
        sizes.append(learner.parameter_count())
    assert len(set(sizes)) == 1
    assert sum(tensor.numel() for tensor in learner.network.parameters()) == sizes[0]
    state = learner.state()
    assert sum(each.size for each in arrays_in([state["network"], state["scaling"]])) <= most


@functools.cache
def withheld_formulas(name, words_first):
    """-> the scores and the truth, (test images, 2), of an AND and an OR that were not taught."""
    words = TRAIN.labels.vocabulary.attributes
    pairs = [(a, b) for a in words["color"] for b in words["shape"] + words["fill"]]
    formulas = [*map(And, pairs), *map(Or, pairs), *map(Not, TRAIN.labels.vocabulary)]
    withheld = [And(pairs[0]), Or(pairs[5])]
    learner = create(name, rounds=2, steps=60, pooled=True)
    if words_first:
        learner.learn(Lesson.of(TRAIN))
    learner.learn(Lesson([formula for formula in formulas if formula not in withheld], TRAIN))
    truth = np.column_stack([TEST.labels.of(formula) == YES for formula in withheld])
    return learner.formula_scores(TEST.features, withheld), truth


# Composing the words is all but exact on these features. A network that answers a formula as a
# whole must reach this mAP and this accuracy.
ON_WITHHELD_FORMULAS = {"hypernet": 0.9, "skills": 0.9}


@pytest.mark.parametrize("name", ON_WITHHELD_FORMULAS)
def test_withheld_formulas_are_ranked_after_a_lesson_of_words(name):
    scores, truth = withheld_formulas(name, words_first=True)
    assert mean_average_precision(scores, truth) > ON_WITHHELD_FORMULAS[name]


@pytest.mark.parametrize("name", ON_WITHHELD_FORMULAS)
def test_withheld_formulas_are_ranked_from_other_formulas_alone(name):
    scores, truth = withheld_formulas(name, words_first=False)
    assert mean_average_precision(scores, truth) > ON_WITHHELD_FORMULAS[name]


@pytest.mark.parametrize("words_first", [True, False])
@pytest.mark.parametrize("name", ON_WITHHELD_FORMULAS)
def test_withheld_formulas_are_judged_true_or_false(name, words_first):
    scores, truth = withheld_formulas(name, words_first=words_first)
    assert ((scores > 0) == truth).mean(axis=0).min() > ON_WITHHELD_FORMULAS[name]


@pytest.mark.parametrize("name", SHARED)
def test_adding_tasks_for_new_words_and_negations_leaves_the_old_answers(name):
    learner, (red, *_) = (
        create(name, rounds=1, steps=20),
        TRAIN.labels.vocabulary.attributes["color"],
    )
    learner.learn(Lesson([red], TRAIN))
    beside_others = learner.formula_scores(TEST.features, [red, Not(red), Concept("shape", "cube")])
    np.testing.assert_allclose(beside_others[:, :1], learner.scores(TEST.features), atol=0.02)


def test_a_late_attribute_leaves_the_old_axes_where_they_were():
    learner, words = create("orthogonal", rounds=2, steps=10), TRAIN.labels.vocabulary.attributes
    learner.learn(Lesson(words["color"], TRAIN))
    before = learner.network.pooling.axes("color")
    learner.learn(Lesson(words["shape"], TRAIN))
    assert torch.equal(learner.network.pooling.axes("color"), before)
    assert (learner.network.pooling.axes("shape") @ before.T).abs().max() < 1e-5


def test_running_out_of_axes_is_a_clear_error():
    with pytest.raises(ComparelearnError, match=r"all are taken. Teach 'fill'"):
        create("orthogonal", latent=4).learn(Lesson.of(TRAIN))


@pytest.fixture
def short_training(monkeypatch):
    """The defaults are sized for real CLIP."""

    def shortened(self, settings=None, resources=None):
        original(self, settings or self.settings_type(rounds=1, steps=120, pairs=12), resources)

    original = NeuralLearner.__init__
    monkeypatch.setattr(NeuralLearner, "__init__", shortened)


def found(workspace, query):
    return {hit.path for hit in workspace.search(query, top=0)}


def stored_learner(workspace):
    def load(snapshot):
        return snapshot.concepts.load_model(snapshot.concepts.attributes()["color"].model_file)

    return Model.from_tree(Store(workspace.folder).read(load)).learner


# The tiny CLIP's text tower is random, so it tells the zero-shot baseline nothing.
FROM_EXAMPLES = [name for name in LEARNERS if name != "zero-shot"]
MISSES_SHAPE = {
    "heads": "Learns colour, but hardly shape, which a linear probe finds",
    "contrastive": "Gets the shape of some new images wrong, where a linear probe gets them all",
    "nearest-class-mean": "Colour dominates the distances, so it mistakes some shapes",
}


@pytest.mark.parametrize("name", FROM_EXAMPLES)
@pytest.mark.usefixtures("short_training")
def test_every_learner_works_in_teach(workspace, photos, name):
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv", learner=name)
    assert found(workspace, "not (green or blue)") == set(photos.glob("red/*"))


@pytest.mark.parametrize("name", expecting_failures(FROM_EXAMPLES, MISSES_SHAPE))
@pytest.mark.usefixtures("short_training")
def test_every_learner_tells_the_shapes_apart_on_the_tiny_clip(workspace, photos, name):
    """They are linearly separable in its final embedding, so no image may be wrong."""
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv", learner=name)
    assert found(workspace, "bar") == set(photos.glob("*/bar-*"))
    assert found(workspace, "red and not bar") == set(photos.glob("red/post-*"))


@pytest.mark.parametrize("name", SHARED)
def test_a_later_teach_continues_with_the_buffer_and_clip_stays_frozen(tiny_backbone, photos, name):
    """It trains until it has converged. Before that, one image lies so near 0.5 that the CPU's
    rounding decides it."""
    learner = {"learner": name, "settings": {"steps": 400}}
    workspace = Workspace(backbone=tiny_backbone, precision="fp32")
    workspace.index(photos)
    clip = workspace._context.backbone().model
    weights = {key: tensor.clone() for key, tensor in clip.state_dict().items()}
    workspace.teach(labels=photos / "train.csv", attributes=["color"], **learner)
    assert all(torch.equal(tensor, weights[key]) for key, tensor in clip.state_dict().items())
    assert stored_learner(workspace).trainer.strategy.buffer.truth.shape == (36, 3)
    later = Workspace(workspace.folder)
    later.teach(labels=photos / "train.csv", attributes=["shape"], **learner)
    trainer = stored_learner(later).trainer
    assert (trainer.lessons_done, trainer.strategy.buffer.truth.shape) == (2, (36, 5))
    assert found(later, "red and not bar") == set(photos.glob("red/post-*"))
    assert later.evaluate(photos / "test.csv").mar["all"] == 1


@pytest.mark.usefixtures("short_training")
def test_a_shared_network_takes_a_new_value_and_starts_afresh_when_one_is_forgotten(
    workspace, photos
):
    workspace.index(photos)
    table = (photos / "train.csv").read_text().splitlines()
    (photos / "some.csv").write_text("\n".join(line for line in table if "blue" not in line))
    workspace.teach(labels=photos / "some.csv", learner="orthogonal")
    workspace.teach("blue", like=photos.glob("blue/*-[0-5].png"), attribute="color")
    assert found(workspace, "blue") == set(photos.glob("blue/*"))
    workspace.forget("green")
    assert Concept("color", "green") not in stored_learner(workspace).vocabulary
    assert found(workspace, "red and bar") == set(photos.glob("red/bar-*"))
