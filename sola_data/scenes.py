"""Which images a full SOLA-style set holds."""

from __future__ import annotations

from itertools import product

from sola_data.vocabulary import (
    BRIGHTNESSES,
    COLORS,
    MATERIALS,
    SHAPES,
    STANDARD_FORM,
    VIEWS,
    Scene,
)

_VARIATION_COUNT = 989
# Shade, stretch and scale. One changes at a time, as in the authors' figure.
_VARIED_FORMS = (
    ("light", "normal", "large"),
    ("dark", "normal", "large"),
    ("base", "x", "large"),
    ("base", "y", "large"),
    ("base", "z", "large"),
    ("base", "normal", "medium"),
    ("base", "normal", "small"),
)


def standard_scenes() -> list[Scene]:
    """Every object in every brightness and view: 6,336 images."""
    return [
        Scene(color, material, shape, *STANDARD_FORM, brightness, view)
        for view, shape, material, color, brightness in product(
            VIEWS, SHAPES, MATERIALS, COLORS, BRIGHTNESSES
        )
    ]


def variation_scenes() -> list[Scene]:
    """989 images of another shade, stretch or scale, spread evenly over every word."""
    return [_variation(number) for number in range(_VARIATION_COUNT)]


def _variation(number: int) -> Scene:
    # 7 forms, 4 materials and 11 shapes share no factor, so counting through them in step meets
    # all 308 combinations. Each keeps one view, so that its three or four images share a trace.
    combination = number % (len(_VARIED_FORMS) * len(MATERIALS) * len(SHAPES))
    return Scene(
        COLORS[number // len(MATERIALS) % len(COLORS)],
        MATERIALS[number % len(MATERIALS)],
        SHAPES[number % len(SHAPES)],
        *_VARIED_FORMS[number % len(_VARIED_FORMS)],
        BRIGHTNESSES[number % len(BRIGHTNESSES)],
        VIEWS[combination // len(MATERIALS) % len(VIEWS)],
    )
