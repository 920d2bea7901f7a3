import itertools
import json

import numpy as np
import pytest

from comparelearn.experiments.binding.scenes import Images
from sola_data import bundle
from sola_data.arrangements import SIZES, arrangements, scene_of


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return Images.under(bundle.unpack(tmp_path_factory.mktemp("bundle")))


def test_no_example_is_in_a_scene_and_none_is_novel(images):
    groups = [{*images.examples}, {*images.validation}, {*images.test}]
    assert all(a.isdisjoint(b) for a, b in itertools.combinations(groups, 2))
    assert not any(scene_of(each).is_novel for each in images.examples + images.validation)


def test_scenes_follow_their_seed_and_show_each_object_in_its_box(images):
    def made(seed):
        return list(itertools.islice(arrangements(images.test, seed), 40))

    scenes = made(0)
    assert scenes == made(0) != made(1)
    assert {len(each.objects) for each in scenes} == {2, 3, 4}
    assert {each.picture.size for each in scenes} == set(SIZES)
    for scene in scenes:
        red, green, _ = np.asarray(scene.picture, int).transpose(2, 0, 1)
        elsewhere = np.ones(red.shape, bool)
        for each in scene.objects:
            left, top, right, bottom = np.rint(
                np.multiply(each.box, scene.picture.size * 2)
            ).astype(int)
            assert elsewhere[top:bottom, left:right].all()
            elsewhere[top:bottom, left:right] = False
            if each.scene.color == "red":
                assert (red - green)[top:bottom, left:right].max() > 40
        assert (abs(red - green)[elsewhere] > 40).sum() < 0.002 * red.size


def test_the_config_reports_every_method(command, tiny_backbone, tmp_path):
    settings = "scenes=10", "examples=60", "negations=2", "seeds=[0,1]", f"backbone={tiny_backbone}"
    results = command.json("run", "binding", *settings, "--out", "out")
    assert len(results["runs"]) == 2 * 5
    assert all(0 < run["splits"]["scenes"]["map"] <= 1 for run in results["runs"])
    assert results == json.loads((tmp_path / "out/results.json").read_text())
    assert "not SOLA" in (tmp_path / "out/report.html").read_text()


@pytest.mark.accuracy
@pytest.mark.usefixtures("lasting_cache")
def test_real_clip_binds_colours_to_shapes(command):
    results = command.json("run", "binding", "seeds=[0]", "methods=[one-region]", "--out", "out")
    figures = results["runs"][0]["splits"]["scenes"]
    assert figures["map"] >= 0.9
    assert figures["among_both_words"] >= 0.9
    assert figures["and_not"] >= 0.85
