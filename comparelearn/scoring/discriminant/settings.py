"""The default model's settings that are not fitted."""

import pydantic

from comparelearn.settings import Settings


class DiscriminantSettings(Settings):
    """They were chosen on validation rows. The calibrator is fitted for these defaults."""

    shrinkage: pydantic.PositiveFloat = 0.15
    """The ridge of the examples' regression, where a whitened image has the length 1."""
    intercept: pydantic.NonNegativeFloat = 0.2
    """The size of that regression's constant input. At 0, the index's mean counts as an unlike."""
    whitening: pydantic.PositiveFloat = 0.01
    """A direction is damped if it holds more than this share of the index's variance."""
    whitening_images: pydantic.PositiveFloat = 4.0
    """That share grows by this over the number of images, as a small index mostly shows noise."""
    least_index: pydantic.PositiveInt = 32
    """A smaller index is filled up to this weight with the examples."""
    copy_distance: pydantic.PositiveFloat = 0.2
    """Two images count more and more as one below this share of the typical distance."""
    region_temperature: pydantic.PositiveFloat = 1.0
    """An example's regions count that score about this many standard deviations below its best."""
    name_examples: pydantic.NonNegativeFloat = 5.0
    """A name that passes the likes keeps half of the answer when there are this many of them."""
    choice_examples: pydantic.PositiveFloat = 5.0
    """With this many of each value, the regression and the detectors count alike in a choice."""
    strange_distance: pydantic.PositiveFloat = 1.3
    """An image is strange from this many times the examples' own distance from their mean."""
    drop_wrong_labels: bool = True
    """Whether examples that look like another value count as that, if an attribute has many."""
