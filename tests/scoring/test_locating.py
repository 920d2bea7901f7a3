"""Locators, on made-up regions in which each word has a direction of its own."""

import itertools

import numpy as np
import pytest

from comparelearn.arrays import unit_rows
from comparelearn.data.labels import Examples, Labels
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import Circuit, parse
from comparelearn.logic.variables import InRegion, Throughout
from comparelearn.scoring.projections import Exact
from tests.drawings import text_vectors

COLORS, SHAPES, REGIONS = ["blue", "green", "red"], ["cone", "cube", "ring"], 6
OBJECTS = [*itertools.product(COLORS, SHAPES)]


def features_of(scenes, seed):
    """Each object fills one region, in a random place. -> the features, and those places."""
    rng = np.random.default_rng(seed)
    places = np.array([rng.permutation(REGIONS) for _ in scenes])
    texts = np.full((len(scenes), REGIONS), "ground ground", object)
    for row, own, objects in zip(texts, places, scenes, strict=True):
        row[own[: len(objects)]] = [" ".join(("thing", *each)) for each in objects]
    regions = text_vectors(texts.ravel()).reshape(len(scenes), REGIONS, -1)
    regions += 0.5 * rng.normal(size=regions.shape)
    stored = np.rint(127 * unit_rows(regions)).astype(np.int8)
    return {"final": regions.mean(axis=1), "regions": stored}, places


def taught(learner, collection):
    singles = OBJECTS * 8
    labels = Labels.from_columns(
        dict(zip(["color", "shape"], zip(*singles, strict=True), strict=True))
    )
    examples = Examples(features_of([[each] for each in singles], 0)[0], labels, collection)
    return Model.from_tree(Model.fit(LEARNERS[learner](), examples).to_tree())


def located(model, features):
    whole = model.outcomes(features)
    return {
        name: each.locate(whole[name], Exact(features), range(len(each.biases)))
        for name, each in model.locators.items()
    }


@pytest.mark.parametrize("learner", ["discriminant", "linear"])
def test_words_taught_on_single_objects_bind_in_scenes(learner):
    scenes = [*itertools.permutations(OBJECTS, 2)]
    features, places = features_of(scenes, 1)
    model = taught(learner, features if learner == "discriminant" else None)
    found = located(model, features)
    outcomes = {Throughout(name): each.throughout for name, each in found.items()}
    outcomes |= {InRegion(name): each.in_region for name, each in found.items()}
    for table in outcomes.values():
        np.testing.assert_allclose(table.sum(axis=-1), 1, atol=1e-6)
    for pair in OBJECTS:
        circuit = Circuit(parse(" ".join(pair), model.vocabulary), model.vocabulary, REGIONS)
        assert (circuit.log_odds(outcomes) > 0).tolist() == [pair in scene for scene in scenes]
    for row, (first, second) in enumerate(scenes):
        if first[0] != second[0]:
            assert found["color"].scores[row, :, COLORS.index(first[0])].argmax() == places[row, 0]


def test_the_whole_image_decides_for_one_like_the_examples():
    features, _ = features_of([[each] for each in OBJECTS * 4], 2)
    varies = located(taught("discriminant", features), features)["color"].throughout[:, -1]
    assert np.median(varies) < 0.2
