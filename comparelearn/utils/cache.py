"""Where downloads and derived files are kept."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("COMPARELEARN_CACHE") or platformdirs.user_cache_dir("comparelearn"))


def models_folder() -> Path:
    """For exported backbones."""
    return Path(os.environ.get("COMPARELEARN_MODELS") or cache_folder() / "models")


def digest(*parts: Any) -> str:
    """A name for whatever depends on these JSON values and arrays."""

    def of_array(array: Any) -> str:
        return hashlib.sha256(array.tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(parts, default=of_array).encode()).hexdigest()[:20]
