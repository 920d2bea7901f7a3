"""Load a pack's concepts into a workspace."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import FINAL, REGIONS, Features
from comparelearn.backbones import Identity
from comparelearn.backbones.names import location
from comparelearn.engine.concepts.listing import chosen_concepts, list_concepts
from comparelearn.engine.concepts.options import with_thresholds
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.concepts.recording import Recorder, some_of, with_way_back
from comparelearn.engine.context import Context, stored_precision
from comparelearn.engine.index.second_view import embed_second_view
from comparelearn.engine.packs import hub
from comparelearn.engine.packs.models import as_pack, model_file_at
from comparelearn.engine.results.teaching import ConceptInfo, PackReport
from comparelearn.engine.teach.names import check_names
from comparelearn.errors import BackboneError, ComparelearnError
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import Concept, Vocabulary, normalise
from comparelearn.store import Attribute, BackboneRecord, ExampleChange, Snapshot
from comparelearn.store.concepts import FINAL_LAYER_MODELS
from comparelearn.store.history import Change
from comparelearn.store.pack import (
    MANIFEST,
    MODELS,
    Pack,
    PackedAttribute,
    PackedBackbone,
    damaged,
    read_pack,
)
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.paths import absolute


class _Loaded(NamedTuple):
    before: Vocabulary
    after: Vocabulary
    infos: list[ConceptInfo]
    on_final_layer: list[str]
    """The attributes that got their second model."""
    change: Change | None


def load_pack(context: Context, source: str, names: Sequence[str], replace: bool) -> PackReport:
    source, pack = fetch_pack(source)
    packed = Vocabulary(Concept(a.name, w) for a in pack.manifest.attributes for w in a.words)
    chosen = packed.only(chosen_concepts(packed, names).attributes)
    attributes = [each for each in pack.manifest.attributes if each.name in chosen.attributes]
    models = _checked_models(pack, attributes, source)
    own = _own_backbone(context, pack.manifest.backbone, source)

    def check(snapshot: Snapshot) -> None:
        _check_backbone(snapshot.images.backbone() or own, own, pack.manifest.backbone, source)
        for each in attributes:
            _needs_final_layer_model(snapshot, pack, each, models[each.model])
        _check_names(snapshot.concepts.vocabulary(), chosen, replace)

    def store(snapshot: Snapshot) -> _Loaded | None:
        if any(snapshot.images.rows_in(view) < len(snapshot.images) for view in views):
            return None  # Another writer has added images meanwhile.
        check(snapshot)
        recorder, before = Recorder(snapshot), snapshot.concepts.vocabulary()
        replaced = frozenset(e for name in chosen.attributes for e in snapshot.examples.of(name))
        if snapshot.images.backbone() is None:
            snapshot.images.set_backbone(own)
        on_final_layer = _store(context, snapshot, pack, attributes, models)
        what = f"Loaded {some_of(chosen.attributes)} from {source}"
        change = recorder.record("load", what, ExampleChange(removed=replaced))
        after, infos = snapshot.concepts.vocabulary(), list_concepts(snapshot, chosen)
        return _Loaded(before, after, infos, on_final_layer, change)

    context.store.read(check)  # Before a write creates anything.
    views, without_file, loaded = sorted({each.view for each in attributes}), 0, None
    while loaded is None:
        without_file += sum(embed_second_view(context, view) for view in views)
        loaded = context.store.update(store)
    before, after, infos, on_final_layer, change = loaded
    words = {concept.word for concept in chosen} & {concept.word for concept in before}
    shared = [after.name(c) for c in after if c.word in words and after.name(c) != c.word]
    notes = [f"Attributes now share a word, so write: {', '.join(shared[:10])}."] if shared else []
    precision, taught_in = stored_precision(own), pack.manifest.backbone.precision
    if precision != taught_in:
        notes.append(
            f"The pack was taught on {taught_in} embeddings, and this workspace has "
            f"{precision} ones, so its probabilities differ a little from the author's."
        )
    if without_file:
        notes.append(
            f"The pack was taught on another view of the pictures. {without_file:,} images have no "
            "file to embed in that view, so their probabilities may differ from the author's."
        )
    if on_final_layer:
        notes.append(
            "Some images have no regions, so these are answered from whole images: "
            f"{', '.join(on_final_layer)}."
        )
    if change and not before.attributes.keys().isdisjoint(chosen.attributes):
        notes.append(with_way_back(change))
    return PackReport(source, infos, notes, change)


def _store(
    context: Context,
    snapshot: Snapshot,
    pack: Pack,
    attributes: list[PackedAttribute],
    models: dict[int, Model],
) -> list[str]:
    """Store the attributes and score the index. Returns those that got their second model."""
    files: dict[int, str] = {}
    on_final_layer = []
    for each in attributes:
        tree = pack.models[each.model]
        if _needs_final_layer_model(snapshot, pack, each, models[each.model]):
            on_final_layer.append(each.name)
            file = snapshot.concepts.save_model(tree[FINAL_LAYER_MODELS][each.name])
        else:
            file = files[each.model] = files.get(each.model) or snapshot.concepts.save_model(tree)
        snapshot.concepts.remove_attribute(each.name)
        attribute = Attribute(each.name, each.words, each.learner, view=each.view)
        thresholds = models[each.model].thresholds
        snapshot.concepts.put_attribute(with_thresholds(attribute, thresholds), file)
    Scorer().score(snapshot, [each.name for each in attributes], progress=context.progress)
    return on_final_layer


def fetch_pack(source: str) -> tuple[str, Pack]:
    if repository := hub.repository_in(source):
        return source, hub.download(repository)
    folder = absolute(source)
    if Path(folder).name not in (MANIFEST, MODELS) and (file := model_file_at(Path(folder))):
        return folder, as_pack(file)
    if not os.path.isdir(folder):
        raise ComparelearnError(
            f"There is no folder {folder}. Give a pack's folder, a saved model, or {hub.EXAMPLE}."
        )
    return folder, read_pack(Path(folder, MANIFEST), Path(folder, MODELS), folder)


def _checked_models(pack: Pack, attributes: list[PackedAttribute], source: str) -> dict[int, Model]:
    """Restore the pack's models and run each once, so that a damaged one is never stored."""
    for each in attributes:
        LEARNERS[each.learner]  # Raises for a learner that is not installed.
    try:
        models = {n: Model.from_tree(pack.models[n]) for n in {a.model for a in attributes}}
        image = {layer: np.ones((1, width)) for layer, width in pack.manifest.layers.items()}
        if REGIONS in image:
            image[REGIONS] = image[REGIONS][np.newaxis].astype(np.int8)
        for each in attributes:
            _check_model(models[each.model], each, image)
        for number, model in models.items():
            for name, tree in pack.models[number].get(FINAL_LAYER_MODELS, {}).items():
                second = Model.from_tree(tree)
                if (
                    REGIONS not in model.layers
                    or second.vocabulary != model.vocabulary.only([name])
                    or not np.isfinite(second.outcomes({FINAL: image[FINAL]})[name]).all()
                ):
                    raise ValueError(f"the second model of {name!r} does not match the first")
    except Exception as error:  # A learner's `restore` may raise anything on a foreign state.
        raise damaged(source, repr(error)) from error
    return models


def _check_model(model: Model, attribute: PackedAttribute, image: Features) -> None:
    names = [attribute.name, *attribute.words]
    if (
        [each.word for each in model.vocabulary.attributes[attribute.name]] != attribute.words
        or names != [*map(normalise, names)]
        or not np.isfinite(model.outcomes(image)[attribute.name]).all()
    ):
        raise ValueError(f"the model of {attribute.name!r} is not as {MANIFEST} says")


def _own_backbone(context: Context, theirs: PackedBackbone, source: str) -> BackboneRecord:
    """Return the workspace's backbone. A new one takes the pack's, unless another is asked for."""
    if theirs.name and backbones.is_folder(theirs.name) and not _is_own_lora(theirs.name, source):
        raise damaged(source, "it names a folder as its backbone")
    record = context.store.read(lambda snapshot: snapshot.images.backbone())
    if record is None and context.asked_backbone is None:
        if theirs.name is None:
            raise BackboneError(
                f"The pack {source} was taught on a backbone in a folder. Name your copy of it "
                f"with {argument('backbone')}."
            )
        name = theirs.name
    else:
        name = context.name()
    fingerprint = record.fingerprint if record else None
    if not fingerprint and name == theirs.name:
        fingerprint = theirs.fingerprint
    elif not fingerprint and theirs.fingerprint:
        # The context would choose a precision of its own, before the pack's is recorded.
        fingerprint = backbones.load(name, context.device, "fp32").fingerprint
    precision = record.precision if record else context.asked_precision or theirs.precision
    return BackboneRecord(record.name if record else name, fingerprint, precision)


def _is_own_lora(name: str, source: str) -> bool:
    file = model_file_at(Path(source))
    return file is not None and file.parent.resolve() == Path(location(name))


def _check_backbone(
    stored: BackboneRecord, own: BackboneRecord, theirs: PackedBackbone, source: str
) -> None:
    fingerprint = stored.fingerprint or (own.fingerprint if stored.name == own.name else None)
    if Identity(stored.name, fingerprint).matches(Identity(theirs.name, theirs.fingerprint)):
        return
    other = theirs.name if theirs.name not in (None, stored.name) else "other weights"
    raise BackboneError(
        f"The pack {source} was taught on {other}, and this workspace's backbone is {stored.name}. "
        "Concepts work only on the backbone that they were taught on. Load the pack into a new "
        f"workspace, with {argument('folder')}, or move this one to that backbone with "
        f"`{method('reindex')}` and {argument('backbone', theirs.name)}."
    )


def _needs_final_layer_model(
    snapshot: Snapshot, pack: Pack, attribute: PackedAttribute, model: Model
) -> bool:
    """Whether some image lacks a layer that the model reads. Raises if it has no second model."""
    images = snapshot.images
    if not len(images):
        return False
    # Until the pack's view is complete, the workspace's own shows which layers it will have.
    view = attribute.view if images.rows_in(attribute.view) == len(images) else None
    stored, common = images.matrices(view), images.common_layers(view)
    usable = {layer for layer in common if stored[layer].width == pack.manifest.layers.get(layer)}
    if not (lacking := [layer for layer in model.layers if layer not in usable]):
        return False
    if FINAL in usable and attribute.name in pack.models[attribute.model].get(
        FINAL_LAYER_MODELS, {}
    ):
        return True
    raise ComparelearnError(
        f"The pack's {attribute.name!r} reads the backbone's {lacking[0]} layer, which this "
        "workspace does not have for every image, as after indexing with "
        f"{argument('embeddings')}. Name the other concepts to load, or index the images "
        "themselves in a new workspace."
    )


def _check_names(taught: Vocabulary, new: Vocabulary, replace: bool) -> None:
    clashing = [name for name in new.attributes if name in taught.attributes]
    if clashing and not replace:
        raise ComparelearnError(
            f"This workspace already has {', '.join(clashing)}. Name the other concepts to load, "
            f"or add {argument('replace', True)} to forget the workspace's own, with their "
            "examples."
        )
    check_names(new, taught.only(name for name in taught.attributes if name not in clashing))
