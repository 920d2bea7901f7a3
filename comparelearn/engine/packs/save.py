"""Save taught concepts as a pack, which holds nothing of any single image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import FINAL, REGIONS
from comparelearn.engine.concepts.fit import fit_on_final_layer, why_too_few
from comparelearn.engine.concepts.listing import chosen_concepts, list_concepts
from comparelearn.engine.context import Context, stored_precision
from comparelearn.engine.packs import hub
from comparelearn.engine.packs.model_card import model_card
from comparelearn.engine.results.teaching import PackReport
from comparelearn.errors import ComparelearnError
from comparelearn.learners import Model, privacy
from comparelearn.logic import Vocabulary
from comparelearn.store import Snapshot, TaughtAttribute
from comparelearn.store.concepts import FINAL_LAYER_MODELS
from comparelearn.store.pack import (
    CARD,
    Manifest,
    Pack,
    PackedAttribute,
    PackedBackbone,
    write_pack,
)
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import absolute
from comparelearn.utils.printable import list_problems

_MOST_CHECKED = 2000


def save_pack(context: Context, target: str, names: Sequence[str], public: bool) -> PackReport:
    repository = hub.repository_in(target)
    if public and not repository:
        raise ComparelearnError(
            f"{argument('public', True)} is for a Hub repository, as in {hub.EXAMPLE}."
        )

    def read(snapshot: Snapshot) -> tuple[Pack, PackReport]:
        chosen, notes = _chosen(snapshot.concepts.vocabulary(), names)
        report = PackReport(target, list_concepts(snapshot, chosen), notes)
        return _pack(context, snapshot, chosen), report

    pack, report = context.store.read(read)
    card = model_card(pack.manifest, target if repository else "FOLDER")
    if repository:
        context.progress("Uploading", 0, None)
        note = hub.upload(repository, pack, card, public)
        context.progress("Uploading", 1, 1)
        return PackReport(target, report.concepts, [*report.notes, note])
    folder = absolute(target)
    if not write_pack(Path(folder), pack, card):
        report.notes.append(f"Kept {CARD}, which was edited. Delete it to get a new one.")
    return PackReport(folder, report.concepts, report.notes)


def _chosen(taught: Vocabulary, names: Sequence[str]) -> tuple[Vocabulary, list[str]]:
    if not taught:
        raise ComparelearnError("Nothing is taught, so there is nothing to pack.")
    asked = chosen_concepts(taught, names)
    chosen = taught.only(name for name in taught.attributes if name in asked.attributes)
    widened = [
        n for n, values in asked.attributes.items() if len(values) < len(chosen.attributes[n])
    ]
    return chosen, [f"Packed all the values of {name}, as they share a model." for name in widened]


def _pack(context: Context, snapshot: Snapshot, chosen: Vocabulary) -> Pack:
    taught = snapshot.concepts.attributes()
    if problems := {n: why for n in chosen.attributes if (why := why_too_few(snapshot, n))}:
        heading = (
            f"A model of fewer than {privacy.FEWEST_IMAGES} images on a side gives their "
            "embeddings away. Teach more examples, or name the other concepts to pack:"
        )
        raise ComparelearnError(list_problems(heading, problems))
    files = list(dict.fromkeys(taught[name].model_file for name in chosen.attributes))
    trees = [
        _packed_tree(
            context,
            snapshot,
            [taught[n] for n in chosen.attributes if taught[n].model_file == file],
        )
        for file in files
    ]
    attributes = [
        PackedAttribute(
            name=name,
            words=taught[name].words,
            learner=taught[name].learner,
            model=files.index(taught[name].model_file),
            examples=[i.examples for i in list_concepts(snapshot, chosen.only([name]))]
            if snapshot.examples.exist_for(name)
            else None,
            view=taught[name].view or snapshot.images.view(),
        )
        for name in chosen.attributes
    ]
    stored = {n: m for view in snapshot.views() for n, m in snapshot.images.matrices(view).items()}
    widths = {n: stored[n].width for tree in trees for n in [FINAL, *tree["layers"]] if n in stored}
    if not widths:
        raise ComparelearnError(
            "No image is indexed, and every concept came from a pack. Copy that."
        )
    manifest = Manifest(backbone=_backbone(context, snapshot), layers=widths, attributes=attributes)
    return Pack(manifest, trees)


def _packed_tree(
    context: Context, snapshot: Snapshot, attributes: list[TaughtAttribute]
) -> dict[str, Any]:
    """The attributes' shared model. If it reads regions, each gets a second one that does not."""
    stored = snapshot.concepts.load_model(attributes[0].model_file)
    model = _shareable(snapshot, Model.from_tree(stored), [each.name for each in attributes])
    if REGIONS not in model.layers:
        return model.to_tree()
    second = {}
    for each in attributes:
        if snapshot.examples.exist_for(each.name):
            fitted = fit_on_final_layer(context, snapshot, each)
            second[each.name] = _shareable(snapshot, fitted, [each.name]).to_tree()
        elif each.name in stored.get(FINAL_LAYER_MODELS, {}):
            second[each.name] = stored[FINAL_LAYER_MODELS][each.name]
    return model.to_tree() | {FINAL_LAYER_MODELS: second}


def _shareable(snapshot: Snapshot, whole: Model, names: list[str]) -> Model:
    """Narrow a model to these attributes. Raises if it would reveal an image."""
    listed = ", ".join(names)
    others = ", ".join(name for name in whole.vocabulary.attributes if name not in names)
    kept = Vocabulary(concept for concept in whole.vocabulary if concept.attribute in names)
    if (model := privacy.narrowed(whole, kept)) is None:
        raise ComparelearnError(
            f"The {whole.learner.name} model of {listed} also holds what was taught of {others}, "
            f"and cannot be separated from it. Pack them together, or teach {listed} again: with "
            "another learner, or after forgetting the rest."
        )
    if privacy.has_thin_subspace(model):
        raise ComparelearnError(
            f"The index had so few images when {listed} was compared with it, that a pack would "
            "give their embeddings away. Index more images."
        )
    rows = np.unique([each.row for name in names for each in snapshot.examples.of(name)])
    rows = rows[:: 1 + len(rows) // _MOST_CHECKED]
    if len(rows) and privacy.gives_away(model, snapshot.images.features(rows, model.layers)):
        raise ComparelearnError(
            f"The {model.learner.name} model of {listed} gives the embedding of an example "
            "away. Teach it from more, and more varied, images, or with another learner."
        )
    return model


def _backbone(context: Context, snapshot: Snapshot) -> PackedBackbone:
    record = snapshot.images.backbone()
    assert record is not None
    name, fingerprint, precision = record.name, record.fingerprint, stored_precision(record)
    if not backbones.is_folder(name):
        return PackedBackbone(name=name, fingerprint=fingerprint, precision=precision)
    fingerprint = fingerprint or context.backbone().fingerprint
    return PackedBackbone(name=None, fingerprint=fingerprint, precision=precision)
