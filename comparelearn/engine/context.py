"""Load a workspace's backbone when it is needed, and refuse any other."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from comparelearn import backbones
from comparelearn.arrays import Features, Floats, View
from comparelearn.backbones import Backbone, Identity, TextEncoder
from comparelearn.backbones.base import Encoder
from comparelearn.backbones.loading import check_precision
from comparelearn.errors import BackboneError
from comparelearn.store import BackboneRecord, Snapshot, Store
from comparelearn.store.images import DEFAULT_VIEW
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.progress import Progress

if TYPE_CHECKING:
    from comparelearn.scoring.text.reader import TextReader

_TEXTS_KEPT = 10_000
_PROVISIONAL = "provisional fp32"
"""The recorded precision after a failed int8 export. The next images choose it again."""


def stored_precision(record: BackboneRecord) -> str:
    """Return the precision of a workspace's features: "int8", "fp16" or "fp32"."""
    return "fp32" if record.precision == _PROVISIONAL else record.precision


class Context:
    """A store together with its backbone, which is loaded only when something must be encoded.

    Threads may share one.
    """

    def __init__(
        self,
        store: Store,
        backbone: str | None,
        device: str | None,
        progress: Progress,
        precision: str | None = None,
        view: View = DEFAULT_VIEW,
    ) -> None:
        """`view` is for a new workspace. An existing one keeps its own."""
        check_precision(precision, device)
        self.store = store
        self.progress = progress
        self.device = device
        self.asked_backbone = backbone
        self.asked_precision = precision
        self.extra_views: list[View] = []
        """Views to embed new images in, although no concept of this store needs them."""
        self.last_sample: tuple[object, Features] = None, {}
        """The index's sample, with the work that fits have done on it. Most marks can reuse it."""
        self._view = view
        self._numbering: str | None = None
        self._loaded: Backbone | None = None
        self._fingerprint: str | None = None
        self._text_encoder: TextEncoder | None = None
        self._text_reader: TextReader | None = None
        self._texts: dict[str, Floats] = {}
        self._lock = threading.RLock()

    def name(self) -> str:
        """Return the backbone's full name. Raise if the one asked for is not the workspace's."""
        record = self._record()
        if self.asked_backbone is None:
            return record.name if record else backbones.DEFAULT_BACKBONE
        if record and self.asked_backbone == record.name:
            return record.name
        name = backbones.resolve(self.asked_backbone)
        if record and name != record.name:
            # A folder may hold the very same weights: a copy for use offline, or one that moved.
            if record.fingerprint and backbones.is_folder(name) and not self._fingerprint:
                with self._loading(name):
                    self._fingerprint = backbones.fingerprint(name)
            self._refuse_other(record, name, self._fingerprint)
        return name

    def precision(self) -> str:
        return self.backbone().precision

    def views(self) -> list[View]:
        """Return the views in which to embed new images, the workspace's own first."""
        needed = self.store.read(lambda now: now.views() if now.images.backbone() else [self._view])
        return list(dict.fromkeys([*needed, *self.extra_views]))

    def switch(self, backbone: str | None, precision: str | None) -> None:
        """Ask from now on for the backbone and precision that `reindex` was given, if any."""
        if backbone is not None:
            self.asked_backbone, self._fingerprint = backbone, None
        self.asked_precision = precision or self.asked_precision

    def backbone(self) -> Backbone:
        loaded = self._load(self.name())
        self._check(loaded)
        return loaded

    def record(self, snapshot: Snapshot, name: str, precision: str | None = None) -> None:
        """Record the backbone of new features, or raise if the workspace has another.

        Call it in every transaction that writes features, as another process may have written
        first. Give `precision` for features that this context's backbone did not make.
        """
        record, loaded = snapshot.images.backbone(), self._loaded
        fingerprint = loaded.fingerprint if loaded else self._fingerprint
        if record is None:
            precision = self._precision_to_record(precision)
            snapshot.images.set_backbone(BackboneRecord(name, fingerprint, precision, self._view))
            return
        self._refuse_other(record, name, fingerprint)
        # Follow a folder that has moved, but never replace a public name with a local copy's.
        name = name if backbones.is_folder(record.name) else record.name
        fingerprint = record.fingerprint or fingerprint
        is_open = record.precision == _PROVISIONAL and loaded is not None
        precision = self._precision_to_record(precision) if is_open else record.precision
        snapshot.images.set_backbone(BackboneRecord(name, fingerprint, precision, record.view))

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        with self._lock:
            self._record()
            if len(self._texts) > _TEXTS_KEPT:
                self._texts.clear()
            if new := [text for text in dict.fromkeys(texts) if text not in self._texts]:
                self._texts.update(zip(new, self.text_encoder().encode_texts(new), strict=True))
            return np.stack([self._texts[text] for text in texts])

    def text_reader(self) -> "TextReader":
        """For a built-in backbone, it loads the text encoder only for text that it must embed."""
        from comparelearn.scoring.text import fitted
        from comparelearn.scoring.text.reader import TextReader

        with self._lock:
            self.name()
            if self._text_reader is None:
                record = self._record()
                fingerprint = (record and record.fingerprint) or self.text_encoder().fingerprint
                known = fitted.of_backbone(fingerprint, self.encode_texts, self.progress)
                # Weakly, since a cycle would keep the backbone's memory until a collection.
                self._text_reader = TextReader(
                    functools.partial(Context.encode_texts, weakref.proxy(self)), known
                )
            return self._text_reader

    def has_text_encoder(self) -> bool:
        """Return whether text can be read without downloading the backbone."""
        return bool(self._text_encoder or self._loaded) or backbones.has_text_encoder(self.name())

    def _record(self) -> BackboneRecord | None:
        """Read the workspace's backbone, and unload ours if `reindex` may have replaced it."""
        record, numbering = self.store.read(lambda s: (s.images.backbone(), s.images.numbering()))
        if self._numbering not in (None, numbering):
            with self._lock:
                self._loaded, self._text_encoder, self._texts = None, None, {}
                self._text_reader = None
        self._numbering = numbering
        return record

    def _precision_to_record(self, given: str | None) -> str:
        loaded = self._loaded
        precision = given or (loaded.precision if loaded else "fp32")
        return (
            _PROVISIONAL if precision == "fp32" and loaded and loaded.export_failed else precision
        )

    def _wanted_precision(self) -> str | None:
        """Return the precision asked for, else the workspace's own, else None for the fastest."""
        record = self._record()
        if self.asked_precision or record is None or record.precision == _PROVISIONAL:
            return self.asked_precision
        leaves_cpu = record.precision == "int8" and self.device not in (None, "auto", "cpu")
        return "fp16" if leaves_cpu else record.precision

    def _load(self, name: str) -> Backbone:
        with self._lock:
            if self._loaded is None or self._loaded.name != name:
                with self._loading(name):
                    self._loaded = backbones.load(name, self.device, self._wanted_precision())
            return self._loaded

    def text_encoder(self) -> TextEncoder:
        with self._lock:
            self._record()
            if self._text_encoder is None:
                name = self.name()
                if self.asked_precision == "fp32" or hasattr(self._loaded, "encode_texts"):
                    encoder = cast(TextEncoder, self._load(name))
                else:
                    with self._loading(name):
                        encoder = backbones.load_text_encoder(name)
                self._check(encoder)
                self._text_encoder = encoder
            return self._text_encoder

    @contextlib.contextmanager
    def _loading(self, name: str) -> Iterator[None]:
        backbones.download_if_missing(name, self.progress)
        self.progress(f"Loading {name}", 0, None)
        yield
        self.progress(f"Loading {name}", 1, 1)

    def _check(self, encoder: Encoder) -> None:
        if record := self._record():
            self._refuse_other(record, encoder.name, encoder.fingerprint)

    def _refuse_other(self, record: BackboneRecord, name: str, fingerprint: str | None) -> None:
        if Identity(record.name, record.fingerprint).matches(Identity(name, fingerprint)):
            return
        other = name if name != record.name else f"{name} as it is now, with other weights"
        raise BackboneError(
            f"The workspace {self.store.folder} was built with the backbone {record.name}, and "
            f"cannot use {other}. Use that backbone, move the workspace to the other with "
            f"`{method('reindex')}`, or start another workspace with {argument('folder')}."
        )
