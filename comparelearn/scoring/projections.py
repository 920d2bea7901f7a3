"""Some images' products with directions: exact from their features, or estimated from their codes.

Phrases and locators read an image only through these, so both kinds are scored by the same code.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from comparelearn.arrays import (
    FINAL,
    REGION_SCALE,
    REGIONS,
    Features,
    Floats,
    Ints,
    project_unit_rows,
    region_scores,
)
from comparelearn.scoring.codebooks import Codebook


class Projections(Protocol):
    @property
    def has_regions(self) -> bool: ...

    def whole(self, directions: Floats) -> Floats:
        """(width, n) -> (images, n), for the final layer at unit length."""

    def regions(self, directions: Floats) -> Floats:
        """(width, n) -> (images, regions, n)"""

    def chosen_regions(self, numbers: Ints, directions: Floats) -> Floats:
        """(images,), (width, n) -> (images, n), for one region of each."""


class Exact(NamedTuple):
    features: Features

    @property
    def has_regions(self) -> bool:
        return REGIONS in self.features

    def whole(self, directions: Floats) -> Floats:
        return project_unit_rows(self.features[FINAL], directions)

    def regions(self, directions: Floats) -> Floats:
        return region_scores(self.features[REGIONS], directions)

    def chosen_regions(self, numbers: Ints, directions: Floats) -> Floats:
        chosen = self.features[REGIONS][np.arange(len(numbers)), numbers]
        return np.asarray(chosen / np.float32(REGION_SCALE) @ directions)


class Estimated(NamedTuple):
    codes: Features
    codebooks: Mapping[str, Codebook]

    @property
    def has_regions(self) -> bool:
        return REGIONS in self.codebooks

    def whole(self, directions: Floats) -> Floats:
        return self.codebooks[FINAL].products(self.codes[FINAL], directions)

    def regions(self, directions: Floats) -> Floats:
        return self.codebooks[REGIONS].products(self.codes[REGIONS], directions)

    def chosen_regions(self, numbers: Ints, directions: Floats) -> Floats:
        chosen = self.codes[REGIONS][np.arange(len(numbers)), numbers]
        return self.codebooks[REGIONS].products(chosen, directions)


class WholeOnly(NamedTuple):
    """Takes the whole image for its only region, which is a tenth of the work."""

    images: Projections

    @property
    def has_regions(self) -> bool:
        return False

    def whole(self, directions: Floats) -> Floats:
        return self.images.whole(directions)

    def regions(self, directions: Floats) -> Floats:
        return self.whole(directions)[:, np.newaxis]

    def chosen_regions(self, numbers: Ints, directions: Floats) -> Floats:
        return self.whole(directions)
