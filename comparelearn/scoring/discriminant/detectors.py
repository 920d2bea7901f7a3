"""A detector for each word: its log-odds against everything else in the collection.

It adds up the evidence of the word's name read as text, of the examples' direction in each layer of
the whole image, and of their direction in the image's best region.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from comparelearn.arrays import (
    FINAL,
    REGIONS,
    Floats,
    Ints,
    best_region_scores,
    take,
    unit_rows,
)
from comparelearn.data.labels import Examples
from comparelearn.logic import NO, UNKNOWN, YES
from comparelearn.scoring.discriminant.case_control import Sample
from comparelearn.scoring.discriminant.directions import (
    image_directions,
    region_directions,
)
from comparelearn.scoring.discriminant.linear import LinearMap, StandardLayer
from comparelearn.scoring.discriminant.margins import with_margin
from comparelearn.scoring.discriminant.weighing import CORRECTION, NO_NAME, judge_name, weigh
from comparelearn.scoring.folds import training_sets
from comparelearn.scoring.text.names import REGION_WEIGHT, curve_for, name_log_odds
from comparelearn.utils.progress import Progress, silent

_ANSWERED_BY_CHANCE = 2
"""Imagined examples of each class, which keep a few lucky ones from showing much skill."""
_SMALL_COLLECTION = 20
_WORDS_WITH_PROGRESS = 50
_LONE_LIKE_QUANTILE = 0.95
"""A lone like cannot be held out. Other true images are assumed to score about this high."""


@dataclass(frozen=True)
class Detectors:
    image: LinearMap
    regions: Floats | None
    """(terms, width, words). Each term adds its score on the region that suits it best."""

    @property
    def layers(self) -> list[str]:
        return [*self.image.layers, *([] if self.regions is None else [REGIONS])]

    def state(self) -> dict[str, Any]:
        return {"image": list(self.image), "regions": self.regions}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Detectors":
        return cls(LinearMap(*state["image"]), state["regions"])


@dataclass(frozen=True)
class DetectorFit:
    detectors: Detectors
    held_out: Floats
    """(examples, words): the log-odds, from directions that were fitted without the example."""
    collection: Floats
    """(images, words): the log-odds of the reference images."""
    correction: float
    """How far the collection, rather than the examples, says how common a word is."""


class _Evidence(NamedTuple):
    """One kind of score for every word."""

    examples: Floats
    """(examples, words), held out."""
    reference: Floats
    """(reference images, words)"""


def fit_detectors(
    examples: Examples, layers: list[str], only: Ints | None = None, progress: Progress = silent
) -> DetectorFit:
    """Fit the words of one attribute, on these whole-image layers and on any regions.

    Args:
        only: The columns of the words to fit. By default, all.
    """
    examples = _with_presumed_unlikes(examples)
    concepts, truth = examples.labels.vocabulary.concepts, examples.labels.truth
    columns = np.arange(len(concepts)) if only is None else only
    validation, words = _Validation(examples, columns), range(len(columns))
    features, reference = examples.features, validation.reference

    def each_word(task: str) -> Iterator[int]:
        for word in words:
            yield word
            if len(words) >= _WORDS_WITH_PROGRESS:
                progress(task, word + 1, len(words))

    names = np.zeros((len(words), features[FINAL].shape[1]), np.float32)
    if examples.names:
        names[:] = [examples.names[concepts[column]] for column in columns]
    evidence = [_Evidence(name_log_odds(features, names), name_log_odds(reference, names))]
    judged = [
        judge_name(validation.sample(word, evidence)) if examples.names else NO_NAME
        for word in each_word("Testing the names")
    ]

    of_layers = []
    for layer in layers:
        standard = StandardLayer(features, reference, layer)
        fits = image_directions(standard, truth, validation.training, columns)
        evidence.append(validation.score(np.matmul, standard.examples, standard.reference, fits))
        of_layers.append(standard.standardise.on_raw_features(fits[0], np.zeros(len(words))))

    if REGIONS in features:
        regions = features[REGIONS], reference[REGIONS]
        # Even a faint hint would decide which regions are chosen, so a doubtful name gives none.
        hints = unit_rows(names) * np.array([[max(0, 2 * n.trust - 1)] for n in judged], np.float32)
        of_regions, centre = region_directions(
            examples, reference, validation.training, hints, columns
        )
        evidence.append(
            validation.score(
                lambda r, d: best_region_scores(r, d) - centre @ d, *regions, of_regions
            )
        )

    kinds, correction = [*layers, *({REGIONS} & {*features})], validation.correction
    weights, biases = np.empty((len(evidence), len(words))), np.empty(len(words))
    for word in each_word("Weighing the evidence"):
        sample = validation.sample(word, evidence)
        weights[:, word], bias, _ = weigh(sample, kinds, judged[word], correction)
        biases[word] = with_margin(sample, weights[:, word], bias)
    totals = [
        sum(map(np.multiply, side, weights.astype(np.float32))) + biases
        for side in zip(*evidence, strict=True)
    ]

    slope, bias = curve_for(features)
    of_names = (slope * weights[0] * names.T).astype(np.float32)
    biases += bias * weights[0]
    parts = []
    for weight, of_layer in zip(weights[1:], of_layers, strict=False):
        parts.append(weight * of_layer.weights + (of_names if of_layer.layers == [FINAL] else 0))
        biases += weight * of_layer.biases
    terms = None
    if REGIONS in features:
        terms = np.array([REGION_WEIGHT * of_names, weights[-1] * of_regions[0]], np.float32)
        biases -= centre @ terms[1]
    image = LinearMap(layers, np.vstack(parts).astype(np.float32), biases)
    return DetectorFit(Detectors(image, terms), totals[0], totals[1], correction)


def skill(held_out: Floats, classes: Ints) -> float:
    """From 0 for chance to 1, how often an example's own class has the highest held-out score.

    The classes count alike. Examples of a class that has no column are left out.
    """
    count = held_out.shape[1]
    known = (classes >= 0) & (classes < count)
    gains = (held_out[known].argmax(axis=1) == classes[known]) - 1 / count
    sums, sizes = (np.bincount(classes[known], each, count) for each in (gains, None))
    return float(max(0, np.mean(sums / (sizes + _ANSWERED_BY_CHANCE)) / (1 - 1 / count)))


def _with_presumed_unlikes(examples: Examples) -> Examples:
    """If there are only likes and the collection is small, take its other images as unlikes.

    Each of a few images pushes its own score down, so they must be held out as examples are.
    """
    collection, labels = examples.collection, examples.labels
    if not collection or len(collection[FINAL]) >= _SMALL_COLLECTION or (labels.truth == NO).any():
        return examples
    places = examples.places_in_collection
    others = np.setdiff1d(np.arange(len(collection[FINAL])), [] if places is None else places)
    contrasted = replace(examples, collection=take(collection, others)).with_contrast()
    return replace(contrasted, names=examples.names)


class _Validation:
    """The folds of one attribute's examples, and the reference images that they are compared with.

    Those are the collection, together with the examples if it is small.
    """

    def __init__(self, examples: Examples, columns: Ints) -> None:
        (attribute,) = examples.labels.vocabulary.attributes
        self.training = training_sets(examples.labels.values(attribute))
        self.reference = examples.collection or take(examples.features, slice(0))
        size, places = len(self.reference[FINAL]), examples.places_in_collection
        self.correction = CORRECTION * min(1.0, size / _SMALL_COLLECTION)
        self._truth = examples.labels.truth[:, columns]
        self._places = np.full(len(examples), -1) if places is None else places.copy()
        if size < _SMALL_COLLECTION:
            outside = self._places < 0
            self._places[outside] = size + np.arange(outside.sum())
            self.reference = {
                layer: np.concatenate([self.reference[layer], values[outside]])
                for layer, values in examples.features.items()
            }

    def score(
        self, project: Callable[[Any, Floats], Floats], examples: Any, reference: Any, fits: Floats
    ) -> _Evidence:
        """Project the images on the directions of `fits`. No example meets a fit that used it."""
        own, others = project(examples, fits[0]), project(reference, fits[0])
        for used, directions in zip(self.training[1:], fits[1:], strict=True):
            own[~used] = project(examples[~used], directions)
        is_lone = (self._truth == YES) & np.all(self.training, axis=0)[:, np.newaxis]
        own = np.where(is_lone, np.quantile(others, _LONE_LIKE_QUANTILE, axis=0), own)
        others[self._places[self._places >= 0]] = own[self._places >= 0]
        return _Evidence(own, others)

    def sample(self, word: int, evidence: list[_Evidence]) -> Sample:
        """One word's part of the evidence."""
        known = self._truth[:, word] != UNKNOWN
        return Sample(
            np.column_stack([kind.examples[known, word] for kind in evidence]),
            self._truth[known, word] == YES,
            np.column_stack([kind.reference[:, word] for kind in evidence]),
        )
