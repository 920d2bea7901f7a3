"""Keep a workspace to one backbone."""

from collections.abc import Sequence

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import Floats
from comparelearn.backbones import Backbone
from comparelearn.errors import BackboneError
from comparelearn.progress import Progress
from comparelearn.store import BackboneRecord, Snapshot, Store


class Binding:
    """A store together with its backbone, which is loaded only when something must be encoded."""

    def __init__(
        self,
        store: Store,
        backbone: str | None,
        device: str | None,
        progress: Progress,
        precision: str | None = None,
    ) -> None:
        self.store = store
        self.progress = progress
        self._asked = backbone
        self._device = device
        self._loaded: Backbone | None = None
        self._texts: dict[str, Floats] = {}

    def name(self) -> str:
        """The backbone in use. Refuses one that was asked for and is not the workspace's."""
        record = self.store.read(lambda snapshot: snapshot.images.backbone())
        if self._asked is None:
            return record.name if record else backbones.DEFAULT_BACKBONE
        name = backbones.resolve(self._asked)
        if record and name != record.name:
            # A folder may hold the very same weights: a copy for use offline, or one that moved.
            may_be_same = record.fingerprint and backbones.is_folder(name)
            self._refuse_other(record, name, self._load(name).fingerprint if may_be_same else None)
        return name

    def backbone(self) -> Backbone:
        loaded = self._load(self.name())
        if record := self.store.read(lambda snapshot: snapshot.images.backbone()):
            self._refuse_other(record, loaded.name, loaded.fingerprint)
        return loaded

    def record(self, snapshot: Snapshot, name: str) -> None:
        """Called by every writer of features, as another may have come first."""
        record = snapshot.images.backbone()
        fingerprint = self._loaded.fingerprint if self._loaded else None
        if record is None:
            snapshot.images.set_backbone(BackboneRecord(name, fingerprint, "fp32"))
            return
        self._refuse_other(record, name, fingerprint)
        # A folder is followed when it moves. A public name outlives any copy of its weights.
        name = name if backbones.is_folder(record.name) else record.name
        fingerprint = record.fingerprint or fingerprint
        snapshot.images.set_backbone(BackboneRecord(name, fingerprint, record.precision))

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        if new := [text for text in dict.fromkeys(texts) if text not in self._texts]:
            self._texts.update(zip(new, self.backbone().encode_texts(new), strict=True))
        return np.stack([self._texts[text] for text in texts])

    def _load(self, name: str) -> Backbone:
        if self._loaded is None or self._loaded.name != name:
            self.progress(f"Loading {name}", 0, None)
            self._loaded = backbones.load(name, self._device)
            self.progress(f"Loading {name}", 1, 1)
        return self._loaded

    def _refuse_other(self, record: BackboneRecord, name: str, fingerprint: str | None) -> None:
        comparable = record.fingerprint and fingerprint
        if record.fingerprint == fingerprint if comparable else record.name == name:
            return
        other = name if name != record.name else f"{name} as it is now, with other weights"
        raise BackboneError(
            f"The workspace {self.store.folder} was built with the backbone {record.name}, and "
            f"cannot use {other}. Keep to its own, or start another with --workspace."
        )
