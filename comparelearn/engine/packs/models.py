"""Turn a model that Python or an experiment saved into a pack, and a pack into such a model."""

from pathlib import Path
from typing import Any

from comparelearn import backbones
from comparelearn.arrays import FINAL, REGIONS, STATES
from comparelearn.errors import BackboneError, ComparelearnError
from comparelearn.learners import Model, Resources
from comparelearn.learners.packed import Packed
from comparelearn.learners.per_lesson import PerLesson, restore_learner
from comparelearn.store import BackboneRecord
from comparelearn.store.model_file import IN_FOLDER, SavedModel, damaged, read_model
from comparelearn.store.pack import Manifest, Pack, PackedAttribute, PackedBackbone
from comparelearn.utils.arguments import argument

RESTORING_ERRORS = LookupError, TypeError, ValueError, AttributeError, RuntimeError


def model_file_at(path: Path) -> Path | None:
    """The saved model that a path names: a file, or the folder that `save_pretrained` wrote."""
    return next((each for each in (path, path / IN_FOLDER) if each.is_file()), None)


def as_pack(file: Path) -> Pack:
    saved = read_model(file)
    if saved.backbone is None:
        raise ComparelearnError(
            f"The model {file} was trained on arrays, so it is not known which backbone it reads. "
            "Train it on images, with `load_examples` or `run`."
        )
    try:
        backbone, trees, view = _backbone(saved, file), _trees(saved.learner), saved.backbone.view
        attributes = [
            PackedAttribute(
                name=name, words=words, learner=learner, model=number, examples=None, view=view
            )
            for number, tree in enumerate(trees)
            for name, words, learner in _attributes(tree)
        ]
        layers = {n: saved.shapes[n][-1] for tree in trees for n in [FINAL, *tree["layers"]]}
    except RESTORING_ERRORS as error:
        raise damaged(file, f"its learner cannot be restored ({error!r})") from error
    if not attributes:
        raise ComparelearnError(f"The model {file} has been taught only formulas, and no words.")
    return Pack(Manifest(backbone=backbone, layers=layers, attributes=attributes), trees)


def as_model(pack: Pack, source: str, backbone: str | None) -> SavedModel:
    """`backbone` is needed if the pack was taught on one in a folder."""
    theirs, layers = pack.manifest.backbone, pack.manifest.layers
    if not (name := backbone or theirs.name):
        raise BackboneError(
            f"The pack {source} was taught on a backbone in a folder. Name your copy of it with "
            f"{argument('backbone')}."
        )
    view, *others = {each.view for each in pack.manifest.attributes}
    if others:
        raise ComparelearnError(
            f"The pack {source} reads two views of a picture. Pack the concepts of each apart."
        )
    shapes = {layer: (1,) * (layer == REGIONS) + (width,) for layer, width in layers.items()}
    record = BackboneRecord(name, theirs.fingerprint, theirs.precision, view)
    return SavedModel(Packed.of(pack.models).to_tree(), shapes, record)


def _trees(tree: dict[str, Any]) -> list[dict[str, Any]]:
    """Without what only training needs. A learner alone takes every image to be familiar."""
    if tree["learner"] == Packed.name:
        return list(tree["state"]["models"])
    if STATES in tree["layers"]:
        from comparelearn.learners.networks.lora import without_lora  # It imports torch.

        tree = without_lora(tree)
    learner = restore_learner(tree, Resources())
    learner.forget_training()
    return [Model(learner, {name: [] for name in learner.vocabulary.attributes}).to_tree()]


def _attributes(tree: dict[str, Any]) -> list[tuple[str, list[str], str]]:
    learner = Model.from_tree(tree).learner
    name = learner.kind.name if isinstance(learner, PerLesson) else learner.name
    return [(n, [c.word for c in own], name) for n, own in learner.vocabulary.attributes.items()]


def _backbone(saved: SavedModel, file: Path) -> PackedBackbone:
    """A LoRA's folder is a backbone of its own."""
    assert saved.backbone is not None
    name, fingerprint, precision = (
        saved.backbone.name,
        saved.backbone.fingerprint,
        saved.backbone.precision,
    )
    if STATES not in saved.learner["layers"]:
        public = None if backbones.is_folder(name) else name
        return PackedBackbone(name=public, fingerprint=fingerprint, precision=precision)
    if file.name != IN_FOLDER:
        raise ComparelearnError(
            f"The model {file} has a LoRA, which changes the backbone. Write both with "
            "`ConceptModel.load(file).save_pretrained(folder)`, and load that folder."
        )
    name = backbones.resolve(str(file.parent))
    return PackedBackbone(name=name, fingerprint=backbones.fingerprint(name), precision=precision)
