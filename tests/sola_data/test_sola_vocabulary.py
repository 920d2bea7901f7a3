import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from sola_data.scenes import standard_scenes, variation_scenes
from sola_data.vocabulary import ATTRIBUTES, MATERIALS, NOVEL_PAIRS, VALIDATION_PAIRS, Scene

AUTHORS_EXAMPLE = (
    "aqua_glass_cone_shade_base_stretch_normal_scale_large_brightness_bright_view_0_-2_3"
)


def test_a_name_from_the_authors_is_read():
    expected = Scene("aqua", "glass", "cone", "base", "normal", "large", "bright", "0_-2_3")
    assert Scene.parse(AUTHORS_EXAMPLE) == expected


def test_every_name_is_read_back_including_torus_knot():
    scenes = standard_scenes() + variation_scenes()
    assert [Scene.parse(scene.name) for scene in scenes] == scenes


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "expected COLOR"),
        ("holiday_photo", "expected COLOR"),
        (AUTHORS_EXAMPLE + "_depth", "unknown view"),
        (AUTHORS_EXAMPLE.replace("aqua", "pink"), "unknown color 'pink'"),
    ],
)
def test_other_names_are_refused_with_the_cause(name, cause):
    with pytest.raises(ValueError, match=cause):
        Scene.parse(name)


def test_the_splits_have_the_published_sizes():
    standard = set(standard_scenes())
    assert len(standard) == 6336
    assert Counter(scene.is_novel for scene in standard) == {False: 5094, True: 1242}
    assert Counter(scene.is_new_object for scene in standard) == {False: 5760, True: 576}
    assert len(set(variation_scenes())) == 989


def test_a_variation_is_in_no_other_split():
    for scene in variation_scenes():
        assert scene.is_variation
        assert not any([scene.is_novel, scene.is_validation, scene.is_new_object])


def test_validation_tests_every_material_and_leaves_every_word_to_train_on():
    known = [scene for scene in standard_scenes() if not scene.is_novel]
    assert not any(scene.is_validation for scene in set(standard_scenes()) - set(known))
    assert {word for pair in VALIDATION_PAIRS for word in pair} >= set(MATERIALS)
    train = [scene for scene in known if not scene.is_validation]
    for attribute, words in ATTRIBUTES.items():
        assert {getattr(scene, attribute) for scene in train} == set(words)
    for pair in NOVEL_PAIRS + VALIDATION_PAIRS:
        assert not any(set(pair) <= set(scene.words) for scene in train)


@pytest.mark.parametrize("field", ["color", "material", "shape", "brightness", "view"])
def test_variations_are_spread_evenly(field):
    counts = Counter(getattr(scene, field) for scene in variation_scenes())
    assert counts.keys() == {getattr(scene, field) for scene in standard_scenes()}
    assert max(counts.values()) <= 1.15 * min(counts.values())


def test_a_scene_cannot_hold_an_unknown_word():
    with pytest.raises(ValueError, match="unknown shape 'knot'"):
        replace(Scene.parse(AUTHORS_EXAMPLE), shape="knot")


def test_the_vocabulary_and_bundle_need_no_renderer():
    program = (
        "import sys, sola_data.bundle, sola_data.vocabulary;"
        "assert not {'mitsuba', 'trimesh', 'scipy', 'comparelearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
