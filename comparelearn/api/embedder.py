"""Turn images and texts into features with a frozen backbone, outside any workspace."""

import contextlib
import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast, get_args

import numpy as np
from PIL import Image

from comparelearn import backbones
from comparelearn.arrays import Features, Floats, View
from comparelearn.backbones import Backbone, Identity
from comparelearn.backbones.base import Encoder
from comparelearn.backbones.loading import check_precision, load_on_torch
from comparelearn.backbones.views import ViewInputs, features_of
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.engine.index.file_features import encode_files, identify
from comparelearn.errors import BackboneError, ComparelearnError
from comparelearn.inputs.images.decode import as_displayed
from comparelearn.store import BackboneRecord, Store
from comparelearn.utils.arguments import argument
from comparelearn.utils.cache import cache_folder, digest
from comparelearn.utils.paths import absolute
from comparelearn.utils.printable import list_problems
from comparelearn.utils.progress import Progress, silent

if TYPE_CHECKING:
    from comparelearn.backbones.on_torch import TorchBackbone
    from comparelearn.scoring.text.reader import TextReader

ImageLike: TypeAlias = str | os.PathLike | Image.Image  # type: ignore[type-arg]
"""Not `PathLike[str]`, which `isinstance` refuses."""


def embedding_cache(name: str, precision: str = "fp32", view: View = "crop") -> Path:
    """The folder in the user's cache that keeps the features of the backbone with this name."""
    variant = [] if (precision, view) == ("fp32", "crop") else [precision, view]
    # A folder's weights may be replaced under the same name.
    return cache_folder() / "embeddings" / digest([name, *backbones.folder_stamp(name), *variant])


class Embedder:
    """A frozen backbone, with a precision and a view. It is loaded when it is first needed.

    Args:
        backbone: Any name or folder that `Workspace` takes. By default, CLIP ViT-B/32.
        precision: "fp32", "fp16" or "int8".
        view: "crop" for the backbone's standard centre crop, or "frame" for the whole picture.
        device: "cpu", "cuda" or "mps". By default, the best one available.
        progress: Called with a task's name, the steps done, and the steps in all.

    Example:
        features = Embedder(precision="int8").features(["a.jpg", "b.jpg"])
        features["final"].shape  # (2, 512)
    """

    def __init__(
        self,
        backbone: str | os.PathLike[str] | None = None,
        precision: str = "fp32",
        view: View = "crop",
        device: str | None = None,
        progress: Progress = silent,
    ) -> None:
        check_precision(precision or "", device)
        if view not in get_args(View):
            raise BackboneError(f"{argument('view')} is 'crop' or 'frame', not {view!r}.")
        self.precision, self.view, self.device, self.progress = precision, view, device, progress
        self._asked = os.fspath(backbone or backbones.PAPERS_BACKBONE)
        self._fingerprint: str | None = None

    @classmethod
    def of(
        cls,
        record: BackboneRecord,
        backbone: str | os.PathLike[str] | None = None,
        device: str | None = None,
    ) -> "Embedder":
        """The embedder that made some features. `backbone` names a copy of the same weights."""
        embedder = cls(backbone or record.name, record.precision, record.view, device)
        embedder._fingerprint = record.fingerprint
        return embedder

    @functools.cached_property
    def name(self) -> str:
        """The backbone's full name."""
        return backbones.resolve(self._asked)

    def record(self) -> BackboneRecord:
        """What identifies the features. It never loads the backbone."""
        name = vars(self).get("name", self._asked)  # Resolving fails for a folder that has moved.
        return BackboneRecord(name, self._fingerprint, self.precision, self.view)

    def features(self, images: ImageLike | Iterable[ImageLike]) -> Features:
        """Embed files or PIL images, without the cache.

        Returns:
            Layer name -> an array with a row for each image.
        """
        images = [images] if isinstance(images, ImageLike) else list(images)
        if not images:
            raise ComparelearnError("There are no images to embed.")
        if wrong := [type(each).__name__ for each in images if not isinstance(each, ImageLike)]:
            raise ComparelearnError(f"An image is a path or a PIL image, not a {wrong[0]}.")
        paths = {n: absolute(e) for n, e in enumerate(images) if not isinstance(e, Image.Image)}
        of_path = self._of_files(list(dict.fromkeys(paths.values())))
        rows = [
            self._of_picture(each) if isinstance(each, Image.Image) else of_path[paths[number]]
            for number, each in enumerate(images)
        ]
        return {layer: np.stack([row[layer] for row in rows]) for layer in rows[0]}

    def cached_features(self, paths: Sequence[str]) -> Features:
        """As `features`, but each file is embedded only once, and kept in the user's cache."""
        store = self._context.store
        with store.same_rows():
            rows = rows_of(self._context, [*map(absolute, paths)])
            record, features = store.read(
                lambda s: (s.images.backbone(), s.images.features(rows, s.images.common_layers()))
            )
        assert record is not None
        self._check(record)
        return features

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        """Return the backbone's (texts, width) text embeddings."""
        self._check(self._context.text_encoder())
        return self._context.encode_texts(texts)

    def text_reader(self) -> "TextReader":
        return self._context.text_reader()

    def on_torch(self) -> "TorchBackbone":
        """The backbone as a torch model in fp32, whatever the precision of the features."""
        return (
            cast("TorchBackbone", self._backbone()) if self.precision == "fp32" else self._in_fp32
        )

    def frozen_states(self, images: Sequence[ImageLike], blocks: int, cached: bool) -> Floats:
        """What a LoRA in this many of the last MLPs reads. Only files can be `cached`."""
        from comparelearn.api import frozen_states  # It imports open_clip, which is slow.

        if self.view != "crop":
            raise ComparelearnError(f"A LoRA needs {argument('view', 'crop')}.")
        if cached:
            paths = [*map(str, images)]
            return frozen_states.cached_states(self.on_torch(), paths, blocks, self.progress)
        given = [each if isinstance(each, Image.Image) else Path(absolute(each)) for each in images]
        return frozen_states.states_of(self.on_torch(), given, blocks)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the loaded backbone out of a copy."""
        return {
            name: each for name, each in vars(self).items() if name not in ("_context", "_in_fp32")
        }

    @functools.cached_property
    def _in_fp32(self) -> "TorchBackbone":
        self._check(backbone := load_on_torch(self.name, self.device))
        return backbone

    @functools.cached_property
    def _context(self) -> Context:
        store = Store(embedding_cache(self.name, self.precision, self.view), self.progress)
        return Context(store, self.name, self.device, self.progress, self.precision, self.view)

    def _backbone(self) -> Backbone:
        backbone = self._context.backbone()
        self._check(backbone)
        return backbone

    def _check(self, found: Encoder | BackboneRecord) -> None:
        if self._fingerprint not in (None, found.fingerprint):
            raise BackboneError(
                f"The backbone {found.name} has other weights than those that the model was "
                f"trained on. Load the model with {argument('backbone')} set to a copy of those."
            )
        self._fingerprint = found.fingerprint

    def _of_files(self, paths: list[str]) -> dict[str, Features]:
        files = [*map(identify, paths)]
        if files and not any(file.problem for file in files):
            with contextlib.closing(encode_files(self._backbone(), files, [self.view])) as encoded:
                files = list(encoded)
        if problems := {file.path: file.problem for file in files if file.problem}:
            heading = f"{len(problems):,} of the images cannot be used:"
            raise ComparelearnError(list_problems(heading, problems))
        return {file.path: file.features[self.view] for file in files if file.features}

    def _of_picture(self, image: Image.Image) -> Features:
        backbone = self._backbone()
        inputs = ViewInputs(as_displayed(image), backbone.preprocess, [self.view])
        outputs = backbone.encode_images(np.stack(inputs.pixels), self.view == "frame")
        return features_of([inputs], outputs, backbone.region_head)[0][self.view]


def same_features(one: BackboneRecord, other: BackboneRecord) -> bool:
    """Whether two records describe the same weights, precision and view."""
    weights = [Identity(each.name, each.fingerprint) for each in (one, other)]
    return Identity.matches(*weights) and (one.precision, one.view) == (other.precision, other.view)
