"""Some images' products with directions: exact from their features, or estimated from their codes.

Phrases and locators read an image only through these, so both kinds are scored by the same code.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from comparelearn.arrays import FINAL, REGIONS, Features, Floats, project_unit_rows, region_scores
from comparelearn.scoring.codebooks import Codebook


class Projections(Protocol):
    def whole(self, directions: Floats) -> Floats:
        """(width, n) -> (images, n), for the final layer at unit length."""

    def regions(self, directions: Floats) -> Floats:
        """(width, n) -> (images, regions, n)"""


class Exact(NamedTuple):
    features: Features

    def whole(self, directions: Floats) -> Floats:
        return project_unit_rows(self.features[FINAL], directions)

    def regions(self, directions: Floats) -> Floats:
        return region_scores(self.features[REGIONS], directions)


class Estimated(NamedTuple):
    codes: Features
    codebooks: Mapping[str, Codebook]

    def whole(self, directions: Floats) -> Floats:
        return self.codebooks[FINAL].products(self.codes[FINAL], directions)

    def regions(self, directions: Floats) -> Floats:
        return self.codebooks[REGIONS].products(self.codes[REGIONS], directions)


class WholeOnly(NamedTuple):
    """Takes the whole image for its only region, which is a tenth of the work."""

    images: Projections

    def whole(self, directions: Floats) -> Floats:
        return self.images.whole(directions)

    def regions(self, directions: Floats) -> Floats:
        return self.whole(directions)[:, np.newaxis]
