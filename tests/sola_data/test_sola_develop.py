import numpy as np

from sola_data.denoise import merge_passes, smooth_floor
from sola_data.develop import TRACED_ALBEDOS, albedo_of, expose, paint
from sola_data.vocabulary import BRIGHTNESSES, COLORS


def test_painting_is_exact_for_light_that_meets_the_object_up_to_twice():
    never, once, twice = np.random.default_rng(0).random((3, 4, 4, 1), dtype=np.float32)

    def light(albedo):
        return never + once * np.float32(albedo) + twice * np.float32(albedo) ** 2

    for color in COLORS:
        albedo = albedo_of(color, "base")
        np.testing.assert_allclose(paint(light(TRACED_ALBEDOS), albedo), light(albedo), atol=1e-5)


def test_shades_are_ordered_and_reflect_no_more_than_they_receive():
    for color in COLORS:
        dark, base, light = (albedo_of(color, shade) for shade in ("dark", "base", "light"))
        assert dark.sum() < base.sum() < light.sum()
        assert dark.min() >= 0
        assert light.max() <= 1


def test_more_light_is_never_darker_even_far_past_white():
    ramp = np.geomspace(1e-4, 1e4, 200, dtype=np.float32)[None, :, None].repeat(3, axis=2)
    pictures = np.stack([expose(ramp, brightness) for brightness in BRIGHTNESSES]).astype(int)
    assert (np.diff(pictures, axis=0) >= 0).all()
    assert (np.diff(pictures, axis=2) >= 0).all()


def test_merging_passes_cuts_noise_and_keeps_a_reflections_edge():
    truth = np.full((32, 32, 3), 0.2, dtype=np.float32)
    truth[:, 16:] = 1.0
    passes = truth * np.random.default_rng(0).normal(1, 0.1, (4, 32, 32, 3)).astype(np.float32)
    merged = merge_passes(passes, normals=np.ones_like(truth))
    assert np.abs(merged - truth).mean() < np.abs(passes.mean(axis=0) - truth).mean() / 2
    np.testing.assert_allclose(merged[:, 15:17].mean(axis=(0, 2)), (0.2, 1.0), rtol=0.05)


def test_the_floor_loses_a_speckle_and_takes_no_colour_from_the_object():
    floor = np.ones((32, 32), dtype=bool)
    floor[:, 16:] = False
    truth = np.where(floor[..., None], np.float32([1, 1, 1]), np.float32([5, 0, 0]))
    speckled = truth.copy()
    speckled[8, 8] = 100
    np.testing.assert_allclose(smooth_floor(speckled, floor), truth, atol=0.01)
