"""SOLA's words, the file names made from them, and the combinations that its splits withhold."""

from __future__ import annotations

import re
from dataclasses import dataclass

COLORS = ("brown", "green", "blue", "aqua", "purple", "red", "yellow", "white")
MATERIALS = ("rubber", "metal", "plastic", "glass")
SHAPES = (
    "cube",
    "cylinder",
    "sphere",
    "cone",
    "torus",
    "gear",
    "torus_knot",
    "sponge",
    "spot",
    "teapot",
    "suzanne",
)
BRIGHTNESSES = ("dim", "normal", "bright")
# A view is named after the camera's position, x_y_z with z up.
VIEWS = ("0_3_2", "-2_-2_2", "-2_2_2", "1.5_-1.5_3", "1.5_1.5_3", "0_-2_3")
SHADES = ("base", "light", "dark")
STRETCHES = ("normal", "x", "y", "z")
SCALES = ("small", "medium", "large")

ATTRIBUTES: dict[str, tuple[str, ...]] = {"color": COLORS, "material": MATERIALS, "shape": SHAPES}

# The shade, stretch and scale of every image outside the variation split.
STANDARD_FORM = ("base", "normal", "large")

# The first five are read from the authors' figure. The other four are our choice, and give the
# published counts: 5,094 train and 1,242 novel images.
NOVEL_PAIRS = (
    ("yellow", "cone"),
    ("white", "cylinder"),
    ("aqua", "rubber"),
    ("glass", "sphere"),
    ("purple", "teapot"),
    ("green", "metal"),
    ("red", "metal"),
    ("plastic", "cube"),
    ("glass", "torus_knot"),
)

# Ours, not SOLA's: cut from train like the novel pairs, so that tuning never sees the novel split.
VALIDATION_PAIRS = (
    ("blue", "plastic"),
    ("brown", "glass"),
    ("rubber", "torus"),
    ("metal", "suzanne"),
    ("red", "gear"),
    ("green", "spot"),
)

# Withheld by Calanzone and Merlo for their logic experiments.
NEW_OBJECTS = (
    ("aqua", "glass", "spot"),
    ("aqua", "glass", "suzanne"),
    ("aqua", "metal", "torus"),
    ("blue", "glass", "cone"),
    ("blue", "glass", "spot"),
    ("blue", "plastic", "torus_knot"),
    ("blue", "rubber", "cylinder"),
    ("blue", "rubber", "sponge"),
    ("brown", "glass", "suzanne"),
    ("brown", "metal", "sponge"),
    ("green", "metal", "cube"),
    ("green", "metal", "gear"),
    ("green", "plastic", "gear"),
    ("green", "rubber", "cylinder"),
    ("purple", "glass", "spot"),
    ("purple", "metal", "teapot"),
    ("purple", "plastic", "cube"),
    ("purple", "plastic", "cylinder"),
    ("purple", "rubber", "sphere"),
    ("red", "glass", "cone"),
    ("red", "metal", "torus"),
    ("red", "plastic", "sphere"),
    ("red", "rubber", "sphere"),
    ("red", "rubber", "spot"),
    ("white", "metal", "gear"),
    ("white", "plastic", "torus"),
    ("white", "rubber", "torus_knot"),
    ("yellow", "glass", "sphere"),
    ("yellow", "metal", "torus"),
    ("yellow", "plastic", "cylinder"),
    ("yellow", "plastic", "torus_knot"),
    ("yellow", "rubber", "torus"),
)

_WORDS_OF_FIELD = {
    **ATTRIBUTES,
    "shade": SHADES,
    "stretch": STRETCHES,
    "scale": SCALES,
    "brightness": BRIGHTNESSES,
    "view": VIEWS,
}
# The shape runs up to "_shade_", because `torus_knot` holds an underscore.
_BASE_NAME = re.compile(
    r"(?P<color>[^_]+)_(?P<material>[^_]+)_(?P<shape>.+)_shade_(?P<shade>[^_]+)"
    r"_stretch_(?P<stretch>[^_]+)_scale_(?P<scale>[^_]+)_brightness_(?P<brightness>[^_]+)"
    r"_view_(?P<view>.+)"
)


@dataclass(frozen=True)
class Scene:
    """What one image shows. A word outside the vocabulary raises ValueError."""

    color: str
    material: str
    shape: str
    shade: str
    stretch: str
    scale: str
    brightness: str
    view: str

    def __post_init__(self) -> None:
        for field, words in _WORDS_OF_FIELD.items():
            word = getattr(self, field)
            if word not in words:
                raise ValueError(f"unknown {field} {word!r}: SOLA has {', '.join(words)}")

    @classmethod
    def parse(cls, base_name: str) -> Scene:
        """Read a SOLA file name given without its `_rgba.png`."""
        match = _BASE_NAME.fullmatch(base_name)
        if match is None:
            raise ValueError(
                f"{base_name!r} is not a SOLA name: expected COLOR_MATERIAL_SHAPE_shade_..."
                "_stretch_..._scale_..._brightness_..._view_X_Y_Z"
            )
        try:
            return cls(**match.groupdict())
        except ValueError as error:
            raise ValueError(f"{base_name!r} is not a SOLA name: {error}") from None

    @property
    def name(self) -> str:
        """The file name without its `_rgba.png`, as the authors' name lists hold it."""
        return (
            f"{self.color}_{self.material}_{self.shape}_shade_{self.shade}_stretch_{self.stretch}"
            f"_scale_{self.scale}_brightness_{self.brightness}_view_{self.view}"
        )

    @property
    def words(self) -> tuple[str, str, str]:
        """The colour, material and shape, which together name the object."""
        return self.color, self.material, self.shape

    @property
    def is_variation(self) -> bool:
        """Whether shade, stretch or scale is varied. Such an image is in no other split."""
        return (self.shade, self.stretch, self.scale) != STANDARD_FORM

    @property
    def is_novel(self) -> bool:
        """Whether the image is in the novel-composition split."""
        return not self.is_variation and self._shows_any(NOVEL_PAIRS)

    @property
    def is_validation(self) -> bool:
        """Whether the image is in the validation split, which holds no novel image."""
        return not self.is_variation and not self.is_novel and self._shows_any(VALIDATION_PAIRS)

    @property
    def is_new_object(self) -> bool:
        """Whether the image is in the logic experiments' test split, which may overlap novel."""
        return not self.is_variation and self.words in NEW_OBJECTS

    def _shows_any(self, pairs: tuple[tuple[str, str], ...]) -> bool:
        return any(first in self.words and second in self.words for first, second in pairs)
