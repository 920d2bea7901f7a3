"""The only code that knows the formats on disk. docs/formats.md describes them."""

from comparelearn.store.catalogue import Store, is_workspace
from comparelearn.store.concepts import Attribute, Example, TaughtAttribute
from comparelearn.store.images import BackboneRecord, Listing, Stamp
from comparelearn.store.snapshot import Snapshot

__all__ = [
    "Attribute",
    "BackboneRecord",
    "Example",
    "Listing",
    "Snapshot",
    "Stamp",
    "Store",
    "TaughtAttribute",
    "is_workspace",
]
