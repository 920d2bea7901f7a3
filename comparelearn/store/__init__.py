"""The only code that knows the formats on disk. docs/formats.md describes them."""

from comparelearn.store.catalogue import Store
from comparelearn.store.concepts import Attribute, TaughtAttribute
from comparelearn.store.connection import is_workspace
from comparelearn.store.examples import Example, ExampleChange
from comparelearn.store.images import BackboneRecord, Listing, Stamp
from comparelearn.store.snapshot import Snapshot

__all__ = [
    "Attribute",
    "BackboneRecord",
    "Example",
    "ExampleChange",
    "Listing",
    "Snapshot",
    "Stamp",
    "Store",
    "TaughtAttribute",
    "is_workspace",
]
