"""Fit an attribute's `Locator` from whole images, which need no box.

Each round weighs an example's regions by how well they show its value, starting from the value's
name. Fisher's discriminant of the weighted regions then gives the next round's directions. Those
that rank whole images (`discriminant.regions`) tell an object too poorly from its neighbours.
"""

from dataclasses import replace

import numpy as np
import scipy.linalg
import scipy.special

from comparelearn.arrays import FINAL, REGION_SCALE, REGIONS, Floats, Ints, best_of_regions, cosines
from comparelearn.data.labels import Examples, Name
from comparelearn.scoring.locators import CONTEXT, Locator
from comparelearn.scoring.projections import Exact
from comparelearn.scoring.subspace import Subspace

_MOST_EXAMPLES, _LEAST_A_VALUE, _REFERENCE_ROWS = 1024, 8, 256
_IMAGES_AT_ONCE = 256
_ROUNDS, _SHARPNESS = 3, 2.5
_RIDGE, _EXAMPLES_FOR_DOUBLE_RIDGE = 0.4, 400
"""In mean variances. A heavy ridge keeps the directions valid for smaller objects in scenes."""
_LIKES_TO_MATCH_NAME = 12
"""With this many, the likes count as much as a trusted name."""
_TRUST_BY_AUC = (0.6, 0.85), (0.0, 1.0)
_LEAST_SPAN = 0.5
"""Between the typical unlike and like, in standard deviations of the reference regions."""
_ALIKE_WITHIN = 1.5
"""An image is like the examples up to this many times their typical held-out distance."""
_LEAST_DISTANCE = 0.01
_RIVAL_QUANTILE, _RIVAL_MARGIN = 0.98, 0.1
_TYPICALITY_BY_RATIO = (1.2, 1.5), (1.0, 0.0)
"""By the examples' distance to their nearest indexed image, over that among the indexed images."""


def fit_locator(examples: Examples, attribute: str, subspace: Subspace, typical: float) -> Locator:
    """`subspace` is that of the examples, from which a held-out one lies `typical` far."""
    examples = examples.take(_capped(examples.labels.values(attribute)))
    values, vocabulary = examples.labels.values(attribute), examples.labels.vocabulary
    collection = examples.collection or examples.features
    reference = _without_context(collection[REGIONS][:_REFERENCE_ROWS])
    centre = reference.mean(axis=(0, 1))
    regions = _Regions(_without_context(examples.features[REGIONS], centre), reference - centre)

    names = np.zeros((len(centre), len(vocabulary)), np.float32)
    if examples.names:
        names = regions.standard(np.array([_direction(examples.names[c]) for c in vocabulary]).T)
    meant = np.log(examples.region_shares.get(attribute, np.float32(1)))
    directions = _directions(regions, values, names, meant)

    likes, unlikes = regions.best_scores(values, directions)
    lows = np.array([*map(np.mean, unlikes)])
    spans = np.maximum(np.array([*map(np.mean, likes)]) - lows, _LEAST_SPAN)
    locator = Locator(
        directions=(directions / spans).astype(np.float32),
        biases=-(centre @ directions + lows) / spans,
        examples=replace(subspace, threshold=_ALIKE_WITHIN * max(typical, _LEAST_DISTANCE)),
        rival=0.0,
        typicality=_typicality(examples.features[FINAL], collection[FINAL]),
    )
    if len(vocabulary) == 1:
        return locator
    with_value = np.flatnonzero(values < len(vocabulary))[:_MOST_EXAMPLES]
    parts = np.array_split(with_value, 1 + len(with_value) // _IMAGES_AT_ONCE)
    scores = (locator.scores(Exact({REGIONS: examples.features[REGIONS][part]})) for part in parts)
    best = np.vstack([each.max(axis=1) for each in scores])
    seconds = np.partition(best, -2, axis=1)[:, -2]
    return replace(locator, rival=float(np.quantile(seconds, _RIVAL_QUANTILE) + _RIVAL_MARGIN))


class _Regions:
    """The regions of the examples and of the reference images, each (images, regions, width)."""

    def __init__(self, examples: Floats, reference: Floats) -> None:
        self.examples, self.reference = examples, reference
        self._covariance = _second_moments(reference)

    def standard(self, directions: Floats) -> Floats:
        """Scale each column to a variance of 1 among the reference regions."""
        variances = np.sum(directions * (self._covariance @ directions), axis=0)
        return np.asarray(directions / np.sqrt(np.maximum(variances, 1e-12)), np.float32)

    def own_scores(self, values: Ints, directions: Floats) -> Floats:
        """(examples, regions): for the example's value, or if it has none, for the nearest."""
        has_none = values == directions.shape[1]
        scores = np.vecdot(self.examples, directions.T[np.where(has_none, 0, values), np.newaxis])
        scores[has_none] = (self.examples[has_none] @ directions).max(axis=2, initial=-np.inf)
        return np.asarray(scores)

    def best_scores(self, values: Ints, directions: Floats) -> tuple[list[Floats], list[Floats]]:
        """For each value, the best region's score in its likes, and in its unlikes.

        The reference images stand in for unlikes if there are none.
        """
        own, each = self.own_scores(values, directions).max(axis=1), range(directions.shape[1])
        likes = [own[values == value] for value in each]
        if (values == values[0]).all():
            return likes, [(self.reference @ directions).max(axis=1)[:, 0]]
        # The first example of each value is among them, so every value has an unlike.
        firsts = np.unique(values, return_index=True)[1][:2]
        rows = np.union1d(firsts, np.arange(min(len(values), _MOST_EXAMPLES)))
        best = _best_products(self.examples[rows], directions)
        return likes, [best[values[rows] != value, value] for value in each]


def _directions(regions: _Regions, values: Ints, names: Floats, meant: Floats) -> Floats:
    """(width, values), each with a variance of about 1 among the reference regions.

    `meant` is the log of how far any boxes point at each example's regions.
    """
    count, points = names.shape[1], regions.examples
    members = (values == np.arange(values.max() + 1)[:, np.newaxis]).astype(np.float32)
    sizes = members.sum(axis=1, keepdims=True)
    aucs = [*map(_auc, *regions.best_scores(values, names))]
    trust = np.interp(aucs, *_TRUST_BY_AUC).astype(np.float32)
    name_share = trust * _LIKES_TO_MATCH_NAME / (_LIKES_TO_MATCH_NAME + sizes[:count, 0])
    # A value is set against all regions of the other examples, and the reference mean, 0, as one
    # more. Against their subjects alone, the plainest value would settle on the background.
    wholes = points.mean(axis=1)
    background = (wholes.sum(axis=0) - members[:count] @ wholes) / (len(values) - sizes[:count] + 1)
    even = np.full(points.shape[:2], 1 / points.shape[1], np.float32)
    overall = _covariance(points, np.broadcast_to(wholes.mean(axis=0), wholes.shape), even)
    directions = names * trust
    for _ in range(_ROUNDS):
        scores = regions.own_scores(values, directions)
        spread = scores[values < count].std() + 1e-9
        weights = scipy.special.softmax(_SHARPNESS / spread * scores + meant, axis=1)
        means = members @ (weights[:, np.newaxis] @ points)[:, 0] / sizes
        gaps = means[:count] - background
        within = _covariance(points, means[values], weights)
        scatter = overall + within + (count > 1) * _second_moments(gaps)
        ridge = _RIDGE * (1 + _EXAMPLES_FOR_DOUBLE_RIDGE / len(values)) * scatter.diagonal().mean()
        scatter[np.diag_indices_from(scatter)] += ridge + 1e-9
        fitted = regions.standard(scipy.linalg.cho_solve(scipy.linalg.cho_factor(scatter), gaps.T))
        directions = (1 - name_share) * fitted + name_share * names
    return directions


def _direction(name: Name) -> Floats:
    return name.region if name.region.any() else name.whole


def _best_products(points: Floats, directions: Floats) -> Floats:
    products = points.reshape(-1, points.shape[2]) @ directions
    return best_of_regions(products.reshape(*points.shape[:2], -1))


def _capped(values: Ints) -> Ints:
    """The first rows of each value, so that many examples cost no more than a thousand do."""
    classes = np.unique(values[values >= 0])
    most = max(_LEAST_A_VALUE, _MOST_EXAMPLES // len(classes))
    return np.sort(np.concatenate([np.flatnonzero(values == each)[:most] for each in classes]))


def _without_context(regions: Ints, centre: Floats | float = 0.0) -> Floats:
    vectors = regions / np.float32(REGION_SCALE)
    vectors -= CONTEXT * vectors.mean(axis=1, keepdims=True) + centre
    return np.asarray(vectors)


def _second_moments(points: Floats) -> Floats:
    rows = points.reshape(-1, points.shape[-1])
    return np.asarray(rows.T @ rows / len(rows))


def _covariance(points: Floats, centres: Floats, weights: Floats) -> Floats:
    """That of the regions around their images' centres. In parts, as a copy could take 200 MB."""
    total = np.zeros((points.shape[2],) * 2, np.float32)
    for start in range(0, len(points), _IMAGES_AT_ONCE):
        part = slice(start, start + _IMAGES_AT_ONCE)
        deviations = points[part] - centres[part, np.newaxis]
        deviations *= np.sqrt(weights[part, :, np.newaxis])
        rows = deviations.reshape(-1, points.shape[2])
        total += rows.T @ rows
    return total / len(points)


def _auc(likes: Floats, unlikes: Floats) -> float:
    """The chance that a like scores above an unlike."""
    return float(np.mean(likes[:, np.newaxis] > unlikes))


def _typicality(examples: Floats, collection: Floats) -> float:
    if len(collection) < 2:
        return 1.0

    def distance(images: Floats) -> float:
        """To the second nearest indexed image, as the nearest may be the image itself."""
        nearest = np.partition(cosines(images[:_REFERENCE_ROWS], collection), -2, axis=1)[:, -2]
        return float(np.median(1 - nearest)) + 1e-6

    return float(np.interp(distance(examples) / distance(collection), *_TYPICALITY_BY_RATIO))
