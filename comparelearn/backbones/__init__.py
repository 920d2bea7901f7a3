"""Frozen encoders, each bound to its own preprocessing. Importing this imports no torch."""

import os

from comparelearn.backbones.base import PRECISIONS, Backbone, TextEncoder
from comparelearn.backbones.download import download_if_missing
from comparelearn.backbones.downloaded import has_text_encoder
from comparelearn.backbones.identity import Identity
from comparelearn.backbones.loading import fingerprint, load, load_text_encoder
from comparelearn.backbones.names import (
    DEFAULT_BACKBONE,
    PAPERS_BACKBONE,
    embedding_width,
    folder_stamp,
    is_folder,
    resolve,
)

__all__ = [
    "DEFAULT_BACKBONE",
    "PAPERS_BACKBONE",
    "PRECISIONS",
    "Backbone",
    "Identity",
    "TextEncoder",
    "download_if_missing",
    "embedding_width",
    "fingerprint",
    "folder_stamp",
    "has_text_encoder",
    "is_folder",
    "load",
    "load_text_encoder",
    "resolve",
]

# onnxruntime sends telemetry unless this is set before its import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
