import numpy as np
import pandas as pd
import pytest
import torch

from comparelearn import ComparelearnError, QueryError
from comparelearn.api import (
    ConceptModel,
    Embedder,
    comparison_batches,
    examples_from_arrays,
    load_examples,
    make_class_lessons,
    make_lesson,
    make_lessons,
)
from comparelearn.learners import LEARNERS
from comparelearn.learners.neural import NeuralLearner
from comparelearn.logic import NO, UNKNOWN, YES
from tests import drawings

TRAIN, TEST = drawings.synthetic(4, 0), drawings.synthetic(2, 1)
QUICK = {"rounds": 1, "steps": 20}


def words_of(examples, attribute):
    words = examples.labels.vocabulary.attributes[attribute]
    return np.array([words[value].word for value in examples.labels.values(attribute)])


def trained(learner="discriminant", settings=None):
    model = ConceptModel(learner, settings=settings, encode_texts=drawings.text_vectors)
    model.learn(TRAIN)
    return model


def test_a_split_has_its_own_rows_and_their_features(photos, tiny_backbone):
    embedder, table = Embedder(tiny_backbone), pd.read_csv(photos / "test.csv")
    test = load_examples(photos, "test", embedder=embedder)
    assert words_of(test, "shape").tolist() == table["shape"].tolist()
    direct = embedder.features([photos / file for file in table["file"]])
    np.testing.assert_allclose(test.features["final"], direct["final"], atol=0.01)
    only = load_examples(photos / "test.csv", attributes=["color"], embedder=embedder)
    assert list(only.labels.vocabulary.attributes) == ["color"]
    with pytest.raises(ComparelearnError, match="Choose one, as in split="):
        load_examples(photos, embedder=embedder)
    with pytest.raises(ComparelearnError, match="no split named 'tset'"):
        load_examples(photos, "tset", embedder=embedder)


def test_labels_may_be_missing_or_yes_and_no():
    table = pd.DataFrame(
        {
            "Size": [1.0, 2.0, np.nan],
            "ripe": pd.array([True, None, False], dtype="boolean"),
        }
    )
    labels = examples_from_arrays(torch.eye(3, requires_grad=True), table).labels
    assert [(c.attribute, c.word) for c in labels.vocabulary] == [
        ("size", "1"),
        ("size", "2"),
        ("ripe", "ripe"),
    ]
    assert labels.truth.tolist() == [[YES, NO, YES], [NO, YES, UNKNOWN], [UNKNOWN, UNKNOWN, NO]]


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (np.ones(2), ["a", "b"], r"shape \(images, width\)"),
        (np.ones((2, 0)), ["a", "b"], r"shape \(images, width\)"),
        ([[1], [np.nan]], ["a", "b"], "NaN"),
        ([["x"], ["y"]], ["a", "b"], "array of numbers"),
        ({"middle": np.eye(2)}, ["a", "b"], "needs the layer 'final'"),
        (np.eye(2), ["a"], "one label for each of the 2 rows"),
        (np.eye(2), {}, "one label for each"),
        (np.eye(2), ["a", "a"], "it has one value"),
    ],
)
def test_wrong_arrays_are_refused(features, labels, message):
    with pytest.raises(ComparelearnError, match=message):
        examples_from_arrays(features, labels)


def test_a_formulas_pairs_differ_in_its_truth_alone():
    true, false = comparison_batches("red and not cone", TRAIN).draw(64, np.random.default_rng(0))
    holds = (words_of(TRAIN, "color") == "red") & (words_of(TRAIN, "shape") != "cone")
    assert holds[true].all()
    assert not holds[false].any()
    assert (words_of(TRAIN, "fill")[true] == words_of(TRAIN, "fill")[false]).all()
    for wrong in ("red and cnoe", "red cone", '"a dog"'):
        with pytest.raises(QueryError) as raised:
            comparison_batches(wrong, TRAIN)
        assert "search" not in str(raised.value)


def test_mar_is_the_share_of_right_predictions():
    model, noisy = trained(), drawings.synthetic(4, 2, noise=6)
    right = {
        name: np.array([each[name] for each in model.predict(noisy)]) == words_of(noisy, name)
        for name in drawings.WORLD
    }
    measured = model.evaluate(noisy)
    assert measured["mar"]["all"] == pytest.approx(np.all([*right.values()], axis=0).mean())
    assert measured["mar"]["all"] < 1
    assert measured["mar"]["color"] == pytest.approx(right["color"].mean())
    assert model.evaluate(TEST)["lpr"]["total"] == 1


def test_a_formulas_probability_follows_from_its_words():
    model, noisy = trained(), drawings.synthetic(1, 2, noise=6)
    words = dict(zip(model.concepts, model.predict_proba(noisy).T, strict=True))
    both, either = model.predict_proba(noisy, ["red and not cone", "red or blue"]).T
    np.testing.assert_allclose(both, words["red"] * words["cube"], atol=1e-5)
    np.testing.assert_allclose(either, words["red"] + words["blue"], atol=1e-5)


def test_a_stream_is_measured_among_the_words_taught_so_far():
    model = ConceptModel("orthogonal", "der++", QUICK)
    model.learn(make_lesson(["red", "blue"], TRAIN))
    measured = model.evaluate(TEST)
    assert (measured["images"], measured["mar"]) == (16, {"color": 1, "all": 1})
    for lesson in make_lessons(TRAIN, seed=1):
        model.learn(lesson)
        assert model.evaluate(TEST)["mar"]["all"] > 0.9
    assert model.evaluate(TEST)["images"] == 24


def test_a_class_incremental_stream_shows_each_image_once(photos, tiny_backbone):
    (photos / "kinds.csv").write_text(
        "file,kind\n"
        + "".join(f"{p},{p.parent.name} {p.stem[:3]}\n" for p in sorted(photos.glob("*/*.png")))
    )
    examples = load_examples(photos / "kinds.csv", embedder=Embedder(tiny_backbone))
    model, seen = ConceptModel("nearest-class-mean"), []
    for lesson in make_class_lessons(examples, 2, seed=3):
        model.learn(lesson)
        seen.append((len(lesson.examples), model.evaluate(examples)["images"]))
    assert seen == [(20, 20), (20, 40), (20, 60)]
    assert model.predict(drawings.draw("red", "bar", 50)) == [{"kind": "red bar"}]


def test_test_examples_need_not_show_every_word():
    kept = words_of(TEST, "color") != "green"
    labels = {name: words_of(TEST, name)[kept] for name in drawings.WORLD}
    features = TEST.take(kept).features
    assert trained().evaluate(examples_from_arrays(features, labels))["mar"]["all"] == 1
    with pytest.raises(ComparelearnError, match="no labels for color, shape, fill"):
        trained().evaluate(examples_from_arrays(features, {"colour": labels["color"]}))


def test_a_network_learns_whole_formulas():
    lessons = make_lessons(TRAIN, "attribute-by-attribute", formulas=True)
    # 7 negations, and an AND and an OR for each of 16 pairs of words.
    assert sum(len(lesson.formulas) for lesson in lessons) == 7 + 7 + 2 * 16
    model = ConceptModel("hypernet", "der++", encode_texts=drawings.text_vectors)
    for lesson in lessons:
        model.learn(lesson)
    assert model.evaluate(TEST, whole_formulas=True)["lpr"]["total"] > 0.9


def test_a_closed_form_takes_a_stream_only_under_a_strategy():
    with pytest.raises(ComparelearnError, match="takes only one lesson"):
        trained().learn(TRAIN)
    model = ConceptModel(strategy="sequential")
    for lesson in make_lessons(TRAIN):
        model.learn(lesson)
    assert model.evaluate(TEST)["mar"]["all"] == 1


@pytest.mark.parametrize("name", [n for n in LEARNERS if issubclass(LEARNERS[n], NeuralLearner)])
def test_a_network_is_a_differentiable_module(name):
    model = trained(name, QUICK)
    features = {n: torch.tensor(each, requires_grad=True) for n, each in TEST.features.items()}
    log_odds, order = model(features), np.argsort(model.learner.vocabulary.concepts)
    expected = model.learner.log_odds(TEST.features)[:, order]
    np.testing.assert_allclose(log_odds.detach(), expected, atol=1e-3, rtol=1e-3)
    log_odds.sum().backward()
    assert features["final"].grad.any()
    assert any(each.grad is not None and each.grad.any() for each in model.parameters())
    with pytest.raises(ComparelearnError, match="CPU in float32"):
        model.double().predict(TEST)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ConceptModel("orthogonl"), "no learner named"),
        (lambda: ConceptModel("orthogonal", "der"), "no strategy named"),
        (lambda: ConceptModel(strategy="der"), "no strategy named"),
        (lambda: ConceptModel("orthogonal", settings={"step": 3}), r"step: unknown[^$]*steps"),
        (lambda: ConceptModel("orthogonal", settings={"steps": 0}), "greater than 0"),
        (lambda: ConceptModel().predict(TEST), "not had a lesson"),
        (lambda: ConceptModel().save("model"), "not had a lesson"),
        (lambda: ConceptModel().learn(make_lessons(TRAIN)), "one lesson, or examples"),
        (lambda: trained().evaluate("test.csv"), "load_examples"),
        (lambda: trained().predict(np.ones((1, 5))), "width 48, and these have width 5"),
        (lambda: trained().predict("photo.jpg"), "trained on arrays"),
        (lambda: trained().predict([]), "no images"),
        (lambda: trained().predict(np.ones((8, 8, 3))), "fromarray"),
        (lambda: trained().predict(None), "takes files, PIL images, or features"),
        (lambda: Embedder().features(["a.jpg", None]), "not a NoneType"),
        (lambda: Embedder().features("absent.jpg"), "1 of the images"),
        (lambda: trained("orthogonal", QUICK)(np.ones((1, 48))), "middle layer"),
        (lambda: make_lessons(TRAIN, "shuffled"), "word-by-word"),
        (lambda: make_class_lessons(TRAIN, 2), "one attribute"),
        (lambda: make_class_lessons(TRAIN, 1, order=["red", "blue"]), "at least 2"),
        (lambda: make_class_lessons(TRAIN, 2, order=["red", "bleu"]), "not a taught concept"),
        (lambda: make_lesson([], TRAIN), "at least one"),
        (lambda: Embedder(view="whole"), "'crop' or 'frame'"),
        (lambda: Embedder(precision="fp8"), "int8, fp16, fp32"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(ComparelearnError, match=message):
        mistake()
