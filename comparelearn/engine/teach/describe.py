"""Say which concepts some images show, without storing anything of them."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from comparelearn.arrays import FINAL, Features, Floats, View
from comparelearn.engine.concepts.listing import descriptions
from comparelearn.engine.concepts.novelty import unknown_attributes
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.context import Context
from comparelearn.engine.index.committer import stacked_features
from comparelearn.engine.index.embed_files import known_row, unusable_images
from comparelearn.engine.index.file_features import ImageFile, check_file, encode_files, identify
from comparelearn.engine.index.given_images import InMemory
from comparelearn.engine.index.repair import repairing
from comparelearn.engine.results.predictions import Description, Descriptions
from comparelearn.engine.search.labelled import LabelledScores
from comparelearn.errors import ComparelearnError, StoreError
from comparelearn.store import Snapshot
from comparelearn.utils.arguments import method
from comparelearn.utils.parallel import batched

_Result = TypeVar("_Result")
_IMAGES_AT_ONCE = 64
"""Bounds memory, since those without a file are held whole."""


def describe(context: Context, images: Iterable[str | InMemory]) -> Descriptions:
    """A stored image is answered from its stored probabilities, and any other is embedded."""
    store, scorer, problems = context.store, Scorer(), dict[str, str]()

    def read(reader: Callable[[Snapshot], _Result]) -> _Result:
        """Repair here, since the images can be gone through only once."""
        return repairing(context, lambda: store.read(reader))

    attributes = store.read(_attributes)
    if not attributes:
        raise ComparelearnError(
            f"Nothing is taught in {store.folder}. Run `{method('teach')}` first."
        )
    described, done = Descriptions(attributes=attributes), 0
    for batch in batched(images, _IMAGES_AT_ONCE):
        context.progress("Describing", done, None)
        done += len(batch)
        found = read(functools.partial(_of_stored, batch))
        new = [position for position in range(len(batch)) if position not in found]
        files = _embedded(context, [batch[position] for position in new])
        problems |= {file.path: file.problem for file in files if file.problem}
        if new and not problems:
            features = stacked_features(files)
            answers = read(functools.partial(_of_new, scorer, features))
            found |= zip(new, answers, strict=True)
        if not problems:
            described += [_named(found[position], image) for position, image in enumerate(batch)]
    context.progress("Describing", done, done)
    if problems:
        raise unusable_images(problems)
    if not described:
        raise ComparelearnError("Give at least one image to describe.")
    return described


def _attributes(snapshot: Snapshot) -> dict[str, dict[str, str]]:
    taught = snapshot.concepts.vocabulary()
    return {name: {taught.name(c): c.word for c in own} for name, own in taught.attributes.items()}


def _of_stored(images: Sequence[str | InMemory], snapshot: Snapshot) -> dict[int, Description]:
    """Position -> description, for the files that the workspace has."""
    paths = {n: image for n, image in enumerate(images) if isinstance(image, str)}
    rows = {n: row for n, path in paths.items() if (row := known_row(snapshot, path)) is not None}
    if not rows:
        return {}
    listed, attributes = np.array([*rows.values()], np.intp), snapshot.concepts.attributes()
    scores = {n: LabelledScores(snapshot, a, range(len(a.words))) for n, a in attributes.items()}
    outcomes = {name: each.read(listed) for name, each in scores.items()}
    found = _described(
        snapshot,
        outcomes,
        len(rows),
        lambda view: snapshot.images.matrices(view)[FINAL].read(listed),
    )
    settled = {name: each.are_settled(listed) for name, each in scores.items()}
    for place, each in enumerate(found):
        each.labelled.extend(name for name, own in settled.items() if own[place])
        each.unknown[:] = [name for name in each.unknown if name not in each.labelled]
    return dict(zip(rows, found, strict=True))


def _embedded(context: Context, images: Sequence[str | InMemory]) -> list[ImageFile]:
    """Each image with its features or its problem. Any problem in a header stops all embedding."""
    files = [*map(_checked, images)]
    if not files or any(file.problem for file in files):
        return files
    with contextlib.closing(encode_files(context.backbone(), files, context.views())) as encoded:
        return list(encoded)


def _checked(image: str | InMemory) -> ImageFile:
    if isinstance(image, InMemory):
        return ImageFile(f"Row {image.origin.row} of {image.origin.source}", content=image.content)
    file = identify(image) if os.path.exists(image) else ImageFile(image, problem="no such file")
    if not file.problem:
        check_file(file)
    return file


def _of_new(
    scorer: Scorer, features: Mapping[View, Features], snapshot: Snapshot
) -> list[Description]:
    if not features.keys() >= {*snapshot.views()}:
        raise StoreError("Another command loaded a pack while this one ran. Run it again.")
    # Rounded as the store would, so that indexing an image does not change its answers.
    rounded = {view: _as_stored(layers) for view, layers in features.items()}
    outcomes = scorer.outcomes_of(snapshot, rounded)
    tables: dict[str, Floats] = {name: each.astype(np.float32) for name, each in outcomes.items()}
    count = len(next(iter(features.values()))[FINAL])
    return _described(snapshot, tables, count, lambda view: rounded[view][FINAL])


def _described(
    snapshot: Snapshot,
    outcomes: Mapping[str, Floats],
    count: int,
    embeddings: Callable[[View], Floats],
) -> list[Description]:
    found = descriptions(snapshot.concepts.vocabulary(), outcomes, count)
    unknown = unknown_attributes(snapshot, count, embeddings)
    return [replace(each, unknown=names) for each, names in zip(found, unknown, strict=True)]


def _as_stored(features: Features) -> Features:
    return {
        layer: values.astype(np.float16).astype(np.float32) if values.dtype.kind == "f" else values
        for layer, values in features.items()
    }


def _named(description: Description, image: str | InMemory) -> Description:
    path, origin = (None, image.origin) if isinstance(image, InMemory) else (Path(image), None)
    return replace(description, path=path, origin=origin)
