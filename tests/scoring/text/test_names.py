import numpy as np
import pytest

from comparelearn.scoring.text import names

NOUNS, NONSENSE = np.float32([[0.6, 0, 0], [0.6, 0.4, 0]])


def direction(embedding):
    return names.name_directions(np.float32([embedding]), NOUNS, NONSENSE)[0]


def test_a_direction_is_what_sets_a_text_apart_from_nouns_and_nonsense():
    assert direction([0.6, 0, 0.8]) == pytest.approx(np.array([0, -1, 8]) / 65**0.5, abs=1e-6)
    assert direction([0.6, 0.1, 0.63**0.5]) == pytest.approx([0, 0, 1], abs=1e-6)


def test_nonsense_cannot_pass_even_on_an_image_that_suits_it_as_well_as_true_text_does():
    image = np.float32([[0.96, 0, 0.28]])
    features = {"final": image, "regions": np.rint(127 * image[:, None]).astype(np.int8)}
    real, nonsense = direction([0.6, 0, 0.8]), direction([0.6, 0.4, 0.48**0.5])
    for given in (features, {"final": image}):
        log_odds = names.name_log_odds(given, np.stack([real, nonsense]))[0]
        assert log_odds[0] > 2
        assert log_odds[1] < 0


def test_a_score_is_the_whole_images_cosine_and_the_best_regions():
    regions = np.int8([[[127, 0], [0, 127]], [[127, 0], [127, 0]]])
    features = {"final": np.float32([[3, 4], [5, 0]]), "regions": regions}
    scores = names.name_scores(features, np.float32([[0, 1]]))
    assert scores[:, 0] == pytest.approx([0.8 + names.REGION_WEIGHT, 0])
