import functools
import hashlib
import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub.utils._http import default_client_factory

from comparelearn import BackboneError, ComparelearnError, StoreError, Workspace
from comparelearn.arrays import unit_rows
from comparelearn.learners import LEARNERS, Model, privacy
from comparelearn.learners.baselines import Linear
from comparelearn.learners.neural import NeuralLearner
from comparelearn.scoring import familiarity
from comparelearn.store import BackboneRecord, Store
from tests import drawings
from tests.hub import Hub

pytestmark = pytest.mark.usefixtures("by_model")  # A pack has no labels to answer by.
BUILT_IN = list(LEARNERS)


@pytest.fixture(autouse=True)
def _short_lessons(monkeypatch):
    for kind in (LEARNERS[name] for name in BUILT_IN if issubclass(LEARNERS[name], NeuralLearner)):
        short = functools.partial(kind.settings_type, rounds=1, steps=5)
        monkeypatch.setattr(kind, "settings_type", short)


@pytest.fixture(scope="module")
def _indexed(tmp_path_factory, tiny_backbone, _drawn):
    workspace = Workspace(
        tmp_path_factory.mktemp("indexed"), backbone=tiny_backbone, precision="fp32"
    )
    workspace.index(_drawn)
    return workspace.folder


@pytest.fixture
def drawn(_drawn):
    return _drawn.resolve()


@pytest.fixture
def mine(_indexed):
    return Workspace(shutil.copytree(_indexed, ".comparelearn"))


@pytest.fixture
def theirs(_indexed):
    return Workspace(shutil.copytree(_indexed, "theirs"))


@pytest.fixture
def pack(mine, drawn):
    mine.teach(labels=drawn / "train.csv")
    return Path(mine.save_pack("pack").pack)


def chances(workspace, *words):
    found = (workspace.search(word, top=0, threshold=0) for word in words)
    return np.array([[h.probability for h in sorted(hits, key=lambda h: h.path)] for hits in found])


def edit_manifest(pack, change):
    manifest = json.loads((pack / "concepts.json").read_text())
    change(manifest)
    (pack / "concepts.json").write_text(json.dumps(manifest))


def all_bytes(pack):
    return b"".join(file.read_bytes() for file in Path(pack).iterdir())


def nearest_image(file, workspace):
    """The largest cosine of a vector in the file with an image, raw or as a network scales it."""
    layers = Store(workspace.folder).read(
        lambda now: now.images.features(slice(0, len(now.images)), ["final", "middle"])
    )
    final, middle = (unit_rows(each) for each in layers.values())
    tensors = [t.astype(np.float32) for t in safetensors.numpy.load_file(file).values()]
    best = 0
    for images in (final, middle, np.hstack([final, middle])):
        width = images.shape[1]
        flat = [t for t in tensors if t.shape == (width,) and np.linalg.norm(t) < 2]
        forms = [images, *((images - c) / s for c in flat for s in flat if (s > 0).all())]
        for vectors in (t for each in tensors for t in (each, each.T) if t.shape[-1:] == (width,)):
            for form in forms:
                cosines = unit_rows(vectors.reshape(-1, width)) @ unit_rows(form).T
                best = max(best, np.abs(cosines).max(initial=0))
    return best


@pytest.mark.parametrize("learner", BUILT_IN)
def test_a_pack_answers_alike_and_holds_nothing_of_the_images(
    mine, theirs, drawn, tiny_backbone, learner
):
    mine.teach(labels=drawn / "train.csv", learner=learner)
    mine.save_pack("pack")
    theirs.load_pack("pack")
    words = "red", "blue", "bar"
    assert chances(theirs, *words) == pytest.approx(chances(mine, *words), abs=1e-6)
    assert nearest_image("pack/concepts.safetensors", mine) < 0.99
    content = all_bytes("pack")
    for private in (drawn.name, tiny_backbone.name, ".png", '"taught\\"', "exp_avg"):
        assert private.encode() not in content
    if LEARNERS[learner].shares_weights:  # The search does find them in a replay buffer.
        assert nearest_image(next(mine.folder.glob("data/*.safetensors")), mine) > 0.999


@pytest.mark.parametrize("learner", BUILT_IN)
def test_one_attribute_goes_without_a_trace_of_the_other(mine, theirs, drawn, learner):
    mine.teach(labels=drawn / "train.csv", learner=learner)
    if learner in ("hypernet", "skills", "orthogonal", "contrastive"):
        with pytest.raises(ComparelearnError, match="also holds what was taught of color"):
            mine.save_pack("pack", "shape")
        mine.forget("color")
        with pytest.raises(ComparelearnError, match="teach shape again"):
            mine.save_pack("pack")
        mine.teach(labels=drawn / "train.csv", attributes="shape")
    report = mine.save_pack("pack", "bar")
    assert report.notes == ["Packed all the values of shape, as they share a model."]
    assert [info.name for info in theirs.load_pack("pack").concepts] == ["bar", "post"]
    assert chances(theirs, "bar") == pytest.approx(chances(mine, "bar"), abs=1e-6)
    assert b"green" not in all_bytes("pack")


def test_too_few_images_are_refused(mine, drawn, tiny_backbone):
    red, blue = sorted(drawn.glob("red/*")), sorted(drawn.glob("blue/*"))
    mine.teach("warm", like=red[:3])
    mine.teach("hot", like=red[:9], unlike=blue[:1])
    with pytest.raises(ComparelearnError, match=r"(?s)examples of warm: 3.*counter-examples: 1"):
        mine.save_pack("pack")
    small = Workspace("small", backbone=tiny_backbone, precision="fp32")
    small.index(blue[:2])
    small.teach("warm", like=red)
    with pytest.raises(ComparelearnError, match="index had so few images"):
        small.save_pack("pack")
    assert not Path("pack").exists()
    small.index(drawn)  # This teaches it again.
    small.save_pack("pack")


def test_a_network_that_began_with_two_images_does_not_keep_their_mean(mine, drawn):
    red, blue = sorted(drawn.glob("red/*")), sorted(drawn.glob("blue/*"))
    mine.teach("warm", like=red[:1], unlike=blue[:1], learner="orthogonal")
    (file,) = mine.folder.glob("data/*.safetensors")
    first = safetensors.numpy.load_file(file)["0"]
    mine.teach("warm", like=red, unlike=blue)
    mine.save_pack("pack")
    packed = safetensors.numpy.load_file("pack/concepts.safetensors").values()
    assert first.shape == (176,)
    assert not any(np.array_equal(first, tensor) for tensor in packed)


def test_a_learner_that_keeps_its_examples_is_refused(mine, drawn, monkeypatch):
    class Hoarder(Linear):
        def fit(self, examples):
            super().fit(examples)
            self.seen = examples.features["final"].T

        def state(self):
            return {"weights": self.weights, "seen": self.seen}

        def restore(self, state):
            self.weights, self.seen = state["weights"], state["seen"]

    monkeypatch.setitem(LEARNERS._entries, "linear", Hoarder)
    mine.teach(labels=drawn / "train.csv", learner="linear")
    with pytest.raises(ComparelearnError, match="gives the embedding of an example away"):
        mine.save_pack("pack")


def test_a_model_gives_away_the_one_example_that_is_unlike_the_rest():
    rng = np.random.default_rng(0)
    alike = rng.normal(size=48) + 0.03 * rng.normal(size=(6, 48))
    for others, is_given_away in ((1, True), (6, False)):
        features = {"final": np.vstack([alike[: 7 - others], rng.normal(size=(others, 48))])}
        subspace, _ = familiarity._fit_with_threshold(features["final"], np.zeros(7, int))
        model = Model(Linear(), {"x": [subspace]})
        model.learner.weights = np.zeros((49, 1))
        assert privacy.gives_away(model, features) == is_given_away


def test_a_new_workspace_scores_what_is_indexed_later(pack, mine, drawn, tiny_backbone, command):
    assert "--backbone" in command.refusal("load", pack, "--workspace", "new")
    assert not Path("new").exists()
    moved = shutil.copytree(tiny_backbone, "moved")
    loaded = command.json("load", pack, "color", "--workspace", "new", "--backbone", moved)
    assert [(c["examples"], c["loaded"]) for c in loaded["concepts"]] == [(0, True)] * 3
    assert "(pack)" in command("concepts", "--workspace", "new").out
    new = Workspace("new")
    assert new.reclaim().kept == 0
    new.index(drawn)
    assert chances(new, "red") == pytest.approx(chances(mine, "red"), abs=1e-6)


def test_another_backbone_is_refused(pack, theirs, tmp_path):
    other = drawings.save_tiny_clip(tmp_path / "other", seed=1)
    with pytest.raises(BackboneError, match="other weights"):
        Workspace("new", backbone=other, precision="fp32").load_pack(pack)
    with Store(theirs.folder).write() as snapshot:
        snapshot.images.set_backbone(BackboneRecord("ViT-B-16/openai", None, "fp32"))
    edit_manifest(pack, lambda m: m["backbone"].update(name="ViT-L-14/openai", fingerprint=None))
    with pytest.raises(BackboneError, match="taught on ViT-L-14/openai"):
        theirs.load_pack(pack)
    Workspace("new").load_pack(pack)
    assert Store(Path("new")).read(lambda now: now.images.backbone()).name == "ViT-L-14/openai"
    edit_manifest(pack, lambda m: m["backbone"].update(name="ViT-B-16/openai"))
    assert len(theirs.load_pack(pack).concepts) == 5


def test_a_clash_loses_nothing_unless_asked(pack, theirs, drawn):
    theirs.teach("color", like=drawn / "red", unlike=drawn / "blue")
    theirs.teach("bar", like=drawn / "green", unlike=drawn / "blue")
    before = theirs.concepts()
    with pytest.raises(ComparelearnError, match="already has color"):
        theirs.load_pack(pack)
    assert theirs.concepts() == before
    report = theirs.load_pack(pack, replace=True)
    shared, replaced = report.notes
    assert shared == "Attributes now share a word, so write: bar:bar, shape:bar."
    assert replaced.endswith("removed 40 labels of color. `undo()` takes that back.")
    assert {info.attribute: info.examples for info in theirs.concepts()} == {
        "bar": 20,
        "color": 0,
        "shape": 0,
    }


def test_loaded_concepts_survive_all_else(mine, theirs, drawn):
    mine.teach(labels=drawn / "train.csv", learner="orthogonal")
    theirs.load_pack(mine.save_pack("pack").pack)
    before, image = chances(theirs, "red", "bar"), drawn / "red/bar-0.png"
    for change in (
        lambda: theirs.teach("red", like=image),
        lambda: theirs.teach("pink", attribute="color", like=image),
        lambda: theirs.teach(labels=drawn / "test.csv"),
        lambda: theirs.forget("red"),
        lambda: theirs.forget("color", example=image),
    ):
        with pytest.raises(ComparelearnError, match="came from a pack"):
            change()
    assert len(theirs.search(like=image, changes={"color": "blue"})) == 20
    assert theirs.evaluate(drawn / "test.csv") == mine.evaluate(drawn / "test.csv")
    theirs.teach("warm", like=drawn / "red", unlike=drawn / "blue", learner="orthogonal")
    theirs.index(extra := drawings.draw("red", "bar", seed=99))
    theirs.drop(extra)
    assert theirs.reclaim().removed == 1
    np.savez("ready.npz", paths=["a.png"], embeddings=np.ones((1, 48)))
    with pytest.raises(ComparelearnError, match="color, shape would have to be taught again"):
        theirs.index(embeddings="ready.npz")
    assert np.array_equal(chances(theirs, "red", "bar"), before)
    assert len(theirs.save_pack("again").concepts) == 6
    assert [info.name for info in theirs.forget("color")] == ["bar", "post", "warm"]


def test_a_workspace_without_the_middle_layer_takes_only_what_it_can_score(mine, theirs, drawn):
    mine.teach(labels=drawn / "train.csv", attributes="color")
    mine.teach(labels=drawn / "train.csv", attributes="shape", learner="orthogonal")
    mine.save_pack("pack")
    np.savez("ready.npz", paths=["a.png"], embeddings=np.ones((1, 48)))
    theirs.index(embeddings="ready.npz")
    with pytest.raises(ComparelearnError, match="'shape' reads the backbone's middle layer"):
        theirs.load_pack("pack")
    assert len(theirs.load_pack("pack", "color").concepts) == 3


def swap_models(pack):
    safetensors.numpy.save_file({"x": np.zeros(1)}, pack / "concepts.safetensors")
    digest = hashlib.sha256((pack / "concepts.safetensors").read_bytes()).hexdigest()
    edit_manifest(pack, lambda m: m["sha256"].update({"concepts.safetensors": digest}))


SPOILERS = {
    "is not a concept pack": lambda p: (p / "concepts.json").unlink(),
    "another program's": lambda p: (p / "concepts.json").write_text("[1]"),
    "is not JSON": lambda p: (p / "concepts.json").write_text("{"),
    "is missing, or not the file": lambda p: (p / "concepts.safetensors").write_bytes(b"cut"),
    "not a file of comparelearn's": swap_models,
    "newer comparelearn": lambda p: edit_manifest(p, lambda m: m.update(version=3, layers=0)),
    "in concepts.json, layers": lambda p: edit_manifest(p, lambda m: m.pop("layers")),
    "damaged: ValueError": lambda p: edit_manifest(p, lambda m: m["layers"].update(final=7)),
    "is not as": lambda p: edit_manifest(p, lambda m: m["attributes"][0]["words"].reverse()),
    "no learner named 'x'": lambda p: edit_manifest(
        p, lambda m: m["attributes"][0].update(learner="x")
    ),
    "names a folder": lambda p: edit_manifest(
        p, lambda m: m["backbone"].update(name="local-dir:/x")
    ),
}


def test_a_damaged_pack_is_named_and_changes_nothing(pack, theirs, command):
    for number, (message, spoil) in enumerate(SPOILERS.items()):
        spoil(copy := shutil.copytree(pack, Path(f"copy{number}")))
        assert message in command.refusal("load", copy, "--workspace", theirs.folder)
    assert "hf-hub:OWNER" in command.refusal("load", "owner/repository")
    assert theirs.concepts() == []


def test_saving_replaces_only_its_own_files(pack, mine, drawn):
    mine.teach("<b>|[x](y)", like=drawn / "red", unlike=drawn / "blue")
    mine.save_pack(pack)
    assert r"| \<b\>\|\[x\](y) | 20 | discriminant |" in (pack / "README.md").read_text()
    (pack / "README.md").write_text("Mine")
    assert "edited" in mine.save_pack(pack).notes[0]
    (pack / "concepts.json").unlink()
    with pytest.raises(ComparelearnError, match="not part of a pack"):
        mine.save_pack(pack)
    assert (pack / "README.md").read_text() == "Mine"
    with pytest.raises(StoreError):
        mine.load_pack(pack)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    settings = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": False}
    # Xet has a network client of its own, and the mock must not get the user's token.
    settings |= {"HF_HUB_DISABLE_XET": True, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
    for name, value in settings.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    hub = Hub()
    huggingface_hub.set_client_factory(hub.client)
    yield hub
    huggingface_hub.set_client_factory(default_client_factory)


def test_a_pack_travels_through_the_hub(pack, mine, theirs, hub, command):
    command("pack", "owner/colours")
    assert hub.requests == []
    assert "is private" in command("pack", "hf-hub:owner/colours").err
    assert "is private" in command("pack", "hf-hub:owner/colours", "--public").err
    assert "is public" in command("pack", "hf-hub:owner/open", "--public").err
    card = huggingface_hub.ModelCard(hub.files["owner/colours"]["README.md"].decode())
    assert card.data.library_name == "comparelearn"
    assert "comparelearn load hf-hub:owner/colours" in card.text
    theirs.load_pack("hf-hub:owner/colours@main")
    assert chances(theirs, "red") == pytest.approx(chances(mine, "red"), abs=1e-6)


def test_the_hubs_refusals_are_explained(pack, hub, command):
    hub.files["owner/model"], hub.private["owner/model"] = {"README.md": b"Mine"}, False
    assert "is not a pack" in command.refusal("pack", "hf-hub:owner/model")
    assert hub.files["owner/model"] == {"README.md": b"Mine"}
    for place in ("hf-hub:owner/model", "hf-hub:owner/absent"):
        assert "Cannot download a pack" in command.refusal("load", place)
    for place in ("hf-hub:colours", "https://hub.invalid/owner/colours"):
        assert "hf-hub:OWNER/REPOSITORY" in command.refusal("pack", place)
    hub.is_reachable = False
    assert "Cannot upload to owner/new" in command.refusal("pack", "hf-hub:owner/new")


def test_a_public_repository_needs_the_flag_and_keeps_an_edited_card(pack, hub, command):
    command("pack", "hf-hub:owner/open", "--public")
    hub.files["owner/open"]["README.md"] = b"Mine"
    hub.files["owner/open"]["concepts.safetensors"] = b"Earlier"
    assert "--public" in command.refusal("pack", "hf-hub:owner/open")
    assert hub.files["owner/open"]["concepts.safetensors"] == b"Earlier"
    assert "Kept its README.md" in command("pack", "hf-hub:owner/open", "--public").err
    assert hub.files["owner/open"]["README.md"] == b"Mine"
    assert hub.files["owner/open"]["concepts.safetensors"] != b"Earlier"
