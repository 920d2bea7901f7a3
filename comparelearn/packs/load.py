"""Load a pack's concepts into a workspace."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from comparelearn import backbones
from comparelearn.arguments import argument
from comparelearn.backbones import Identity
from comparelearn.concepts.listing import list_concepts, named_concepts
from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context, stored_precision
from comparelearn.errors import BackboneError, ComparelearnError
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import Concept, Vocabulary, normalise
from comparelearn.packs import hub
from comparelearn.paths import absolute
from comparelearn.results import PackReport
from comparelearn.store import Attribute, BackboneRecord, Snapshot
from comparelearn.store.pack import (
    MANIFEST,
    MODELS,
    Pack,
    PackedAttribute,
    PackedBackbone,
    damaged,
    read_pack,
)
from comparelearn.teach.names import check_names


def load_pack(context: Context, source: str, names: Sequence[str], replace: bool) -> PackReport:
    source, pack = _fetch(source)
    packed = Vocabulary(Concept(a.name, w) for a in pack.manifest.attributes for w in a.words)
    asked = Vocabulary([c for name in names for c in named_concepts(packed, name)] or packed)
    chosen = packed.only(asked.attributes)
    attributes = [each for each in pack.manifest.attributes if each.name in chosen.attributes]
    models = _checked_models(pack, attributes, source)
    own = _own_backbone(context, pack.manifest.backbone, source)

    def check(snapshot: Snapshot) -> None:
        _check_backbone(snapshot.images.backbone() or own, own, pack.manifest.backbone, source)
        _check_layers(snapshot, pack, {each.name: models[each.model] for each in attributes})
        _check_names(snapshot.concepts.vocabulary(), chosen, replace)

    context.store.read(check)  # Before a write creates anything.
    with context.store.write() as snapshot:
        check(snapshot)
        before = snapshot.concepts.vocabulary()
        if snapshot.images.backbone() is None:
            snapshot.images.set_backbone(own)
        files = {number: snapshot.concepts.save_model(pack.models[number]) for number in models}
        for each in attributes:
            snapshot.concepts.remove_attribute(each.name)
            attribute = Attribute(each.name, each.words, each.learner, against_index=False)
            snapshot.concepts.put_attribute(attribute, files[each.model])
        context.progress("Scoring the index", 0, None)
        Scorer().score(snapshot, chosen.attributes)
        context.progress("Scoring the index", 1, 1)
        after, infos = snapshot.concepts.vocabulary(), list_concepts(snapshot, chosen)
    words = {concept.word for concept in chosen} & {concept.word for concept in before}
    shared = [after.name(c) for c in after if c.word in words and after.name(c) != c.word]
    notes = [f"Attributes now share a word, so write: {', '.join(shared[:10])}."] if shared else []
    precision, taught_in = stored_precision(own), pack.manifest.backbone.precision
    if precision != taught_in:
        notes.append(
            f"The pack was taught on {taught_in} embeddings, and this workspace has "
            f"{precision} ones, so its probabilities differ a little from the author's."
        )
    return PackReport(source, infos, notes)


def _fetch(source: str) -> tuple[str, Pack]:
    if repository := hub.repository_in(source):
        return source, hub.download(repository)
    folder = absolute(source)
    if not os.path.isdir(folder):
        raise ComparelearnError(
            f"There is no folder {folder}. Give a pack's folder, or {hub.EXAMPLE}."
        )
    return folder, read_pack(Path(folder, MANIFEST), Path(folder, MODELS), folder)


def _checked_models(pack: Pack, attributes: list[PackedAttribute], source: str) -> dict[int, Model]:
    """Restore the pack's models and run each once, so that a damaged one is never stored."""
    for each in attributes:
        LEARNERS[each.learner]  # Raises for a learner that is not installed.
    try:
        models = {n: Model.from_tree(pack.models[n]) for n in {a.model for a in attributes}}
        image = {layer: np.ones((1, width)) for layer, width in pack.manifest.layers.items()}
        for each in attributes:
            model, names = models[each.model], [each.name, *each.words]
            if (
                [concept.word for concept in model.vocabulary.attributes[each.name]] != each.words
                or names != [*map(normalise, names)]
                or not np.isfinite(model.outcomes(image)[each.name]).all()
            ):
                raise ValueError(f"the model of {each.name!r} is not as {MANIFEST} says")
    except Exception as error:  # A learner's `restore` may raise anything on a foreign state.
        raise damaged(source, repr(error)) from error
    return models


def _own_backbone(context: Context, theirs: PackedBackbone, source: str) -> BackboneRecord:
    """Return the workspace's backbone. A new one takes the pack's, unless another is asked for."""
    if theirs.name and backbones.is_folder(theirs.name):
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
        f"workspace, with {argument('folder')}."
    )


def _check_layers(snapshot: Snapshot, pack: Pack, models: dict[str, Model]) -> None:
    if not len(snapshot.images):
        return
    stored, common = snapshot.images.matrices(), snapshot.images.common_layers()
    for name, model in models.items():
        for layer in model.layers:
            if layer not in common or stored[layer].width != pack.manifest.layers[layer]:
                raise ComparelearnError(
                    f"The pack's {name!r} reads the backbone's {layer} layer, which this workspace "
                    "does not have for every image, as after indexing with "
                    f"{argument('embeddings')}. Name the other concepts to load, or index the "
                    "images themselves in a new workspace."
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
